// Parquet and ORC as they are loaded: written straight from columns, through windows. The reference builds each row's
// object from a group that is held whole.
import * as fc from "fast-check";
import { parquetWriteBuffer } from "hyparquet-writer";
import { expect, test } from "vitest";
import { range, sum } from "../../src/core/collections.ts";
import { JsonWriter } from "../../src/formats/json-writer.ts";
import { CONTAINERS, openRecordFile, shapeOf } from "../../src/formats/record-file.ts";
import { RowState, withWriter } from "../../src/formats/row-values.ts";
import { structReader } from "../../src/formats/structs.ts";
import { fixture, parquetFile } from "../support/container-files.ts";
import { numbered } from "../support/manifests.ts";
import { storedFile } from "../support/memory-files.ts";

const SEED = 20_270_102;

async function plainRows(content, format, { path = "", ...options } = {}) {
  const { open } = await CONTAINERS[format].load();
  const container = await open(storedFile(content), { fromLocal: (seconds) => seconds, binaryAsString: false });
  const [shape, rows] = [shapeOf(path, { format: {}, ...options }, true), []];
  for await (const block of container.blocks(0, Infinity)) {
    const row = new RowState();
    const read = block.open(row);
    for (let left = block.rows; left > 0; left--) {
      row.begin();
      const document = read();
      rows.push([JSON.stringify(shape?.document(document) ?? document), row.fault?.message]);
    }
  }
  return rows;
}

function faultOf(records, record) {
  try {
    records.json(record);
  } catch ({ message }) {
    return message;
  }
}

/** Like the engine, it releases each piece once it is done with it. */
async function loadedRows(stored, limits, { row = 0, ...options } = {}) {
  const file = await openRecordFile(stored, { format: {}, ...options });
  const [cuts, span, rows] = [
    { splitSize: Infinity, maxBytes: 2 ** 20, maxRecords: 50, ...limits },
    { from: 0, to: Infinity },
    [],
  ];
  const { value: first } = row > 0 ? await file.pieces({ offset: 0 }, span, cuts).next() : {};
  for await (const piece of file.pieces({ offset: first?.offset ?? 0, row }, span, cuts)) {
    const records = piece.records(String);
    records.releaseEarlier();
    rows.push(...range(records.count).map((record) => [String(records.raw(record)), faultOf(records, record)]));
  }
  return rows;
}

const LIMITS = fc.record({
  heldBytes: fc.oneof(fc.integer({ min: 6, max: 5000 }), fc.constant(Infinity)),
  maxRecords: fc.integer({ min: 1, max: 400 }),
  maxBytes: fc.integer({ min: 1, max: 50_000 }),
});

test.for(["types.parquet", "legacy.parquet", "brotli.parquet", "types.orc", "union.orc"])(
  "%s gives the same rows however little of it is held",
  async (name) => {
    const expected = await plainRows(fixture(name), name.split(".")[1]);
    const property = fc.asyncProperty(LIMITS, fc.nat(20), async (limits, row) => {
      expect(await loadedRows(storedFile(fixture(name)), limits, { row })).toEqual(expected.slice(row));
    });
    await fc.assert(property, { seed: SEED, numRuns: 12 });
  },
);

const VALUES = {
  INT32: fc.integer(),
  INT64: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
  FLOAT: fc.float(),
  DOUBLE: fc.double(),
  BOOLEAN: fc.boolean(),
  STRING: fc.oneof(fc.string({ unit: "binary" }), fc.string(), fc.constant("long ".repeat(600))),
};
const COLUMN = fc
  .constantFrom(...Object.keys(VALUES))
  .chain((type) =>
    fc.record({ type: fc.constant(type), values: fc.array(fc.option(VALUES[type]), { minLength: 1, maxLength: 9 }) }),
  );
const PLACES = fc.constantFrom(
  {},
  { path: "/day=1/part" },
  { path: "/c0=x/7=y/part" },
  { path: "/c0=1/day=2/part", partitionColumns: ["day", "c0"].map((name) => ({ name, type: "int" })) },
  { path: "/day=1/part", tableColumns: ["c0", "c1"].map((name) => ({ name, type: "void" })) },
);

test("narrow and wide rows are the same, with bad text, numbers for names, folders and tables", async () => {
  const columns = fc
    .constantFrom(1, 2, 3, 20)
    .chain((count) => fc.array(COLUMN, { minLength: count, maxLength: count }));
  const names = fc.constantFrom("c1", "c1", "5", '"é"');
  const property = fc.asyncProperty(
    columns,
    names,
    LIMITS,
    PLACES,
    fc.boolean(),
    async (all, second, limits, place, isBad) => {
      const columnData = all.map(({ type, values }, position) => ({
        name: position === 1 ? second : `c${position}`,
        type,
        data: range(150).map((n) => values[(n * n) % values.length]),
      }));
      if (isBad) {
        columnData.push({ name: "bad", type: "STRING", data: range(150).map((n) => (n % 7 ? `${n}` : "SPOILT")) });
      }
      const content = Buffer.from(
        parquetWriteBuffer({ columnData, codec: "UNCOMPRESSED", pageSize: 100, statistics: false }),
      );
      for (let at; (at = content.indexOf("SPOILT")) >= 0;) content[at] = 0xff;

      const expected = await plainRows(content, "parquet", place);
      expect(expected.filter(([, fault]) => fault)).toHaveLength(isBad ? 22 : 0);
      expect(await loadedRows({ ...storedFile(content), path: place.path }, limits, place)).toEqual(expected);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 60 });
});

test.for([
  [
    "is read once, and never whole",
    2000,
    (reads, length) => Math.max(...reads) <= 20_000 && sum(reads, Number) < 1.05 * length,
  ],
  ["is read whole if a page outgrows its window", 10 ** 6, (reads, length) => Math.max(...reads) > 0.9 * length],
])("a large row group %s", async ([, pageSize, isExpected]) => {
  const rows = numbered(20_000);
  const [stored, reads] = [storedFile(parquetFile(rows, rows.length, { pageSize })), []];
  const read = (from, to) => (reads.push(to - from), stored.read(from, to));

  const loaded = await loadedRows({ ...stored, read }, { heldBytes: 20_000 });

  expect(loaded.map(([text]) => text)).toEqual(rows.map((row) => JSON.stringify(row)));
  expect(isExpected(reads, stored.length)).toBe(true);
});

test("a wide row does not decode ahead without bound where later values are huge", () => {
  let decodedBytes = 0;
  const fieldOf = (name) => {
    const values = ["small", "x".repeat(2 ** 20)].values();
    const read = () => values.next().value;
    return { name: `c${name}`, read: withWriter(read, (json) => (json.value(read()), (decodedBytes += json.length))) };
  };
  const json = new JsonWriter();

  structReader(new RowState(), range(100).map(fieldOf), 2).write(json);

  expect(new Set(Object.values(JSON.parse(json.bytes)))).toEqual(new Set(["small"]));
  expect(decodedBytes).toBeLessThan(20 * 2 ** 20);
});
