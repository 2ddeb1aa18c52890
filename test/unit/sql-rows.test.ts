// The quick ways in which rows are decoded, hashed and folded, against plain ones.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compileFolding } from "../../src/connectors/jdbc/fold.ts";
import { splitRows } from "../../src/connectors/jdbc/postgres/data-rows.ts";
import { quickHash, QuickHasher } from "../../src/core/quick-hash.ts";

const SEEDED = { seed: 20_270_102, numRuns: 500 };
const CELL = fc.oneof(
  fc.constantFrom(null, "", "1", "2", "11", "é", "twelve bytes", "thirteen byte", "x".repeat(600)),
  fc.string({ unit: "binary" }),
);
const ROW = fc.array(CELL, { maxLength: 4 });

const int32 = (value) => Buffer.from(Int32Array.of(value).buffer).reverse();
const message = (type, body) => Buffer.concat([Buffer.from(type), int32(body.length + 4), body]);

function dataRow(row) {
  const cells = row.flatMap((cell) =>
    cell === null ? int32(-1) : [int32(Buffer.byteLength(cell)), Buffer.from(cell)],
  );
  return message("D", Buffer.concat([Buffer.of(0, row.length), ...cells]));
}

test("PostgreSQL's rows and other messages come out in order, wherever the chunks end", async () => {
  const other = fc.uint8Array().map((body) => message("N", body));
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 5000 })), { minLength: 1 });
  const property = fc.property(
    fc.array(fc.oneof(ROW, ROW, other), { maxLength: 30, size: "max" }),
    sizes,
    (sent, sizes) => {
      const [bytes, received] = [Buffer.concat(sent.map((each) => (Array.isArray(each) ? dataRow(each) : each))), []];
      const take = splitRows(
        // Whoever takes a row may change it.
        (row) => (received.push([...row]), row.fill("changed")),
        (each) => received.push(each),
      );
      for (let at = 0, turn = 0; at < bytes.length; turn++) {
        take(bytes.subarray(at, (at += sizes[turn % sizes.length])));
      }
      expect(received).toEqual(sent);
    },
  );
  await fc.assert(property, SEEDED);
});

test("a row's hash does not depend on the rows before it", async () => {
  const property = fc.property(fc.integer(), fc.array(ROW, { minLength: 20 }), (seed, rows) => {
    const hasher = new QuickHasher(seed);
    expect(rows.map((row) => hasher.hashOf(row))).toEqual(rows.map((row) => quickHash(seed, row)));
  });
  await fc.assert(property, SEEDED);
});

test("the hashes that earlier releases stored still match", () => {
  const hashes = [quickHash(2 ** 32 - 5, ["1", "é日🌊", null, ""]), quickHash(2 ** 31 - 1, ["x".repeat(600), "odd"])];
  expect(hashes).toEqual([3337822173221466, 282085757005332]);
});

test("a fold keeps each child once and in order, among few children or many", async () => {
  const columns = ["id", "child"].map((name) => ({ name, kind: "integer", decode: Number }));
  const fold = { children: { column: "child", distinctBy: ["child"] } };
  const { begin } = compileFolding({ fold, maxChildren: 100 }, columns, [columns[0]]);
  const property = fc.property(fc.array(fc.nat(30), { minLength: 1, maxLength: 80, size: "max" }), (children) => {
    const [first, ...rest] = children.map((child) => ["1", String(child)]);
    const accumulator = begin(first);
    for (const row of rest) accumulator.add(row);
    expect(accumulator.result()).toEqual({ id: 1, children: [...new Set(children)].sort((one, other) => one - other) });
  });
  await fc.assert(property, SEEDED);
});
