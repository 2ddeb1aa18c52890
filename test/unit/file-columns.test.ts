// The columns that files declare, and what a table or the spec says of their values.
import avro from "avsc";
import { parquetWriteBuffer } from "hyparquet-writer";
import { expect, test } from "vitest";
import { avroColumns, AvroTypes } from "../../src/formats/avro/schema.ts";
import { checkSourceTimeZone } from "../../src/formats/record-file.ts";
import { avroBlock, avroHeader, avroRecord, fixture } from "../support/container-files.ts";
import { decoded, recordsOf, storedFile } from "../support/memory-files.ts";

const declared = (types) => Object.entries(types).map(([name, type]) => ({ name, type }));
const byName = (columns) =>
  columns && Object.fromEntries(columns.map(({ name, type }) => [name, Array.isArray(type) ? byName(type) : type]));

async function read(content, { path, ...source } = {}) {
  const parts = await recordsOf({ ...storedFile(content), path }, source);
  expect(parts.at(-1).columnsOf?.(0)).toBe(parts[0].columnsOf?.(0));
  return { columns: byName(parts[0].columnsOf?.(0)), rows: parts.flatMap((records) => decoded(records)) };
}

/** Each column is its schema elements, then its one value. */
function parquet(columns) {
  const entries = Object.entries(columns);
  const schema = entries.flatMap(([name, [element, ...rest]]) => [{ name, ...element }, ...rest.slice(0, -1)]);
  return Buffer.from(
    parquetWriteBuffer({
      schema: [
        { name: "root", num_children: entries.length },
        ...schema.map((element) => ({ repetition_type: "OPTIONAL", ...element })),
      ],
      columnData: entries.map(([name, parts]) => ({ name, data: [parts.at(-1)] })),
    }),
  );
}

test.for(["types.parquet", "types.orc"])("%s gives the type of each column", async (name) => {
  expect((await read(fixture(name))).columns).toStrictEqual({
    ...{ n: "integer", outlier: "integer", patched: "integer", falling: "integer", flag: "boolean" },
    ...{ ratio: "number", exact: "number", price: "number", text: "text", bytes: "binary" },
    ...{ day: "date", time: "date", lists: "integer", nested: undefined },
  });
});

test.for([undefined, true])("a Parquet variant gives its JSON and no type, with shredding: %s", async (shredding) => {
  const data = [{ user: "Zoë", tags: ["a", 1.5], place: { n: 2 } }, { user: 7 }, "text", null];
  const file = parquetWriteBuffer({ columnData: [{ name: "event", type: "VARIANT", data, shredding }] });

  for (const binaryAsString of [false, true]) {
    expect(await read(Buffer.from(file), { format: { parquet: { binaryAsString } } })).toEqual({
      columns: { event: undefined },
      rows: data.map((event) => ({ event })),
    });
  }
});

test("an Avro schema gives its columns, through unions, lists and a record that holds itself", () => {
  const decimal = (precision, scale) => ({ type: "bytes", logicalType: "decimal", precision, scale });
  const schema = avroRecord({
    id: decimal(18, 0),
    wide: decimal(19, 0),
    either: ["null", "long", "double"],
    mixed: ["string", "long"],
    at: ["null", { type: "long", logicalType: "timestamp-micros" }],
    clock: { type: "int", logicalType: "time-millis" },
    items: { type: "array", items: { ...avroRecord({ sku: "string", parent: ["null", "r"] }), name: "item" } },
    scores: { type: "map", values: "int" },
  });

  expect(byName(avroColumns(new AvroTypes().compile(schema)))).toStrictEqual({
    ...{ id: "integer", wide: "number", either: "number", mixed: undefined, at: "date", clock: "text" },
    ...{ items: { sku: "text", parent: undefined }, scores: undefined },
  });
  expect(byName(avroColumns(new AvroTypes().compile({ type: "array", items: avroRecord({ a: "int" }) })))).toEqual({
    value: { a: "integer" },
  });
});

test("text gives the columns of its header, its declaration and its folders, and JSON gives none", async () => {
  const folders = { path: "/t/day=2024-01-02/a", partitionColumns: declared({ day: "date" }) };
  const hiveText = { columns: declared({ n: "decimal(9)", place: "array<struct<city:varchar(9),at:timestamp>>" }) };

  expect(
    (await read("Total, Name\n1, x\n", { ...folders, format: { delimited: { header: true } } })).columns,
  ).toStrictEqual({
    Total: undefined,
    Name: undefined,
    day: "date",
  });
  expect((await read("1\n", { path: folders.path, format: { hiveText } })).columns).toEqual({
    n: "integer",
    place: { city: "text", at: "date" },
    day: "text",
  });
  expect((await read("{}", folders)).columns).toBeUndefined();
});

const BYTES = { type: "BYTE_ARRAY" };
const LISBON = new TextEncoder().encode("Lisbon");
const impalas = () =>
  parquet({
    City: [BYTES, LISBON],
    photo: [BYTES, LISBON],
    stops: [
      { converted_type: "LIST", num_children: 1 },
      { name: "list", repetition_type: "REPEATED", num_children: 1 },
      { name: "element", num_children: 1 },
      { name: "name", ...BYTES },
      [{ name: LISBON }],
    ],
    price: [{ type: "INT32" }, 3],
    dropped: [{ type: "INT32" }, 1],
  });

test("a table's types decide which of Parquet's unmarked bytes are text", async () => {
  const types = {
    city: "string",
    photo: "binary",
    stops: "array<struct<name:varchar(9)>>",
    price: "double",
    added: "date",
  };

  expect(await read(impalas(), { format: { parquet: {} }, tableColumns: declared(types) })).toEqual({
    columns: { city: "text", photo: "binary", stops: { name: "text" }, price: "number", added: "date" },
    rows: [{ city: "Lisbon", photo: "TGlzYm9u", stops: [{ name: "Lisbon" }], price: 3, added: null }],
  });
});

test("a column of a Hive type that is not known keeps the file's", async () => {
  expect(await read(impalas(), { tableColumns: declared({ price: "interval_year_month" }) })).toEqual({
    columns: { price: "integer" },
    rows: [{ price: 3 }],
  });
});

test("with no table, binaryAsString decides", async () => {
  expect(await read(impalas())).toMatchObject({ columns: { City: "binary" }, rows: [{ City: "TGlzYm9u" }] });
  expect(await read(impalas(), { format: { parquet: { binaryAsString: true } } })).toMatchObject({
    columns: { City: "text" },
    rows: [{ City: "Lisbon", stops: [{ name: "Lisbon" }] }],
  });
});

const timeZone = "America/New_York";
const [CLOCK, INSTANT] = ["2024-07-01T01:30:00.123Z", "2024-07-01T05:30:00.123Z"];

test("timeZone moves the timestamps that have no zone, and no others", async () => {
  const stamp = (isAdjustedToUTC) => [
    { type: "INT64", logical_type: { type: "TIMESTAMP", isAdjustedToUTC, unit: "MILLIS" } },
    BigInt(Date.parse(CLOCK)),
  ];
  const long = (logicalType) => ({ type: "long", logicalType });
  const schema = avroRecord({ local: long("local-timestamp-millis"), utc: long("timestamp-millis") });
  const row = avro.Type.forSchema(schema).toBuffer({ local: Date.parse(CLOCK), utc: Date.parse(CLOCK) });

  for (const file of [
    parquet({ local: stamp(false), utc: stamp(true) }),
    Buffer.concat([avroHeader(schema), avroBlock(1, row)]),
  ]) {
    expect((await read(file, { timeZone })).rows).toEqual([{ local: INSTANT, utc: CLOCK }]);
  }
  expect((await read(fixture("types.orc"), { timeZone })).rows[0]).toMatchObject({
    time: "2024-07-01T05:30:00.123456Z",
    day: "2024-02-29",
  });
});

test("INT96 is in UTC where Spark or Hive wrote it, and in timeZone where Impala did", async () => {
  const sparks = fixture("legacy.parquet");
  const relabelled = Buffer.from(sparks);
  relabelled.write("impala    ", sparks.lastIndexOf("parquet-mr"));

  expect((await read(sparks, { timeZone })).rows[0].time).toBe("2024-07-01T05:30:00.123456Z");
  expect((await read(relabelled, { timeZone })).rows[0].time).toBe("2024-07-01T09:30:00.123456Z");
});

test("in Hive text and its folders, a repeated hour is the first, and a skipped one moves on", async () => {
  const { rows } = await read("2024-11-03 01:30:00\n2024-03-10 02:30:00\n", {
    path: "/t/hour=2024-01-01 00%3A00%3A00/a",
    partitionColumns: declared({ hour: "timestamp" }),
    format: { hiveText: { columns: declared({ at: "timestamp" }) } },
    timeZone,
  });

  expect(rows).toEqual(
    ["2024-11-03T05:30:00Z", "2024-03-10T07:30:00Z"].map((at) => ({ at, hour: "2024-01-01T05:00:00Z" })),
  );
});

test("a zone is refused where it is unknown, or would do nothing", () => {
  expect(() => checkSourceTimeZone({ format: {}, timeZone: "Mars/Base" })).toThrow("not a time zone");
  expect(() => checkSourceTimeZone({ format: { text: {} }, timeZone })).toThrow("Set timeZone on the date step");
});

test("a table of JSON has its timestamps read as any other table's", async () => {
  const line = JSON.stringify({
    AT: "2024-07-01 01:30:00.123",
    visits: [{ at: "2024-07-01 01:30:00.123" }, { at: CLOCK }],
    extra: 1,
  });
  const tableColumns = declared({ at: "timestamp", visits: "array<struct<at:timestamp>>" });

  expect(await read(line, { format: { jsonLines: {} }, tableColumns, timeZone })).toEqual({
    columns: { at: "date", visits: { at: "date" } },
    rows: [{ at: INSTANT, visits: [{ at: INSTANT }, { at: CLOCK }] }],
  });
});
