import * as fc from "fast-check";
import { ByteWriter, ParquetWriter } from "hyparquet-writer";
import { expect, test } from "vitest";
import { shredderOf } from "../../src/formats/writing/parquet-columns.ts";
import { parquetEncoder } from "../../src/formats/writing/parquet.ts";

const SCALARS = { string: fc.string({ maxLength: 2 }), int: fc.integer(), boolean: fc.boolean() };

const { members: MEMBERS } = fc.letrec((tie) => ({
  type: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(...Object.keys(SCALARS)).map((kind) => ({ kind })),
    tie("type").map((of) => ({ kind: "array", of })),
    tie("members").map((fields) => ({ kind: "struct", fields })),
  ),
  members: fc
    .array(tie("type"), { minLength: 1, maxLength: 3 })
    .map((types) => types.map((type, place) => ({ name: ["a", "list", "constructor"][place], type }))),
}));

function valuesOf({ kind, of, fields }) {
  const struct = fields && fc.record(Object.fromEntries(fields.map(({ name, type }) => [name, valuesOf(type)])));
  return fc.option(struct ?? (of ? fc.array(valuesOf(of), { maxLength: 3 }) : SCALARS[kind]));
}

function byLibrary(columns, groups) {
  const [writer, root] = [new ByteWriter(), { name: "root", num_children: columns.length }];
  const file = new ParquetWriter({
    writer,
    schema: [root, ...columns.flatMap((column) => shredderOf(column, [root]).elements)],
  });
  for (const rows of groups) {
    file.write({ columnData: columns.map(({ name }, place) => ({ name, data: rows.map((row) => row[place]) })) });
  }
  file.finish();
  return Buffer.from(writer.getBuffer());
}

test("nested rows give the same file as the library makes of them", async () => {
  const tables = MEMBERS.chain((columns) => {
    const row = fc.tuple(...columns.map(({ type }) => valuesOf(type)));
    return fc.tuple(fc.constant(columns), fc.array(fc.array(row), { maxLength: 3 }));
  });
  const property = fc.asyncProperty(tables, async ([columns, groups]) => {
    const [encoder, chunks] = [parquetEncoder(columns, "snappy"), []];
    for (const rows of groups) {
      for (const row of rows) encoder.add(row);
      chunks.push(await encoder.flush());
    }
    chunks.push(await encoder.end());
    expect(Buffer.concat(chunks).toString("hex")).toBe(byLibrary(columns, groups).toString("hex"));
  });
  await fc.assert(property, { seed: 20_270_102, numRuns: 300 });
});

test("a null struct counts once for each column in it, so that sparse rows cannot fill the memory", () => {
  const fields = Array.from({ length: 1000 }, (_, place) => ({ name: `f${place}`, type: { kind: "int" } }));
  const encoder = parquetEncoder([{ name: "sparse", type: { kind: "struct", fields } }], "none");

  expect(encoder.add([null])).toBe(8000);
});
