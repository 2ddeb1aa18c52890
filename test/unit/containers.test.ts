// Parquet, ORC and Avro: values, splitting and bad input.
import avro from "avsc";
import * as fc from "fast-check";
import { parquetWriteBuffer } from "hyparquet-writer";
import { deflateRawSync } from "node:zlib";
import { expect, test } from "vitest";
import { range } from "../../src/core/collections.ts";
import { fileKey } from "../../src/files/split-state.ts";
import { openRecordFile } from "../../src/formats/record-file.ts";
import { readRows } from "../../src/tables/shared/rows.ts";
import {
  avroBlock,
  avroBlocks,
  avroFile,
  avroHeader,
  avroRecord,
  fixture,
  parquetFile,
  typesRow,
} from "../support/container-files.ts";
import { numbered } from "../support/manifests.ts";
import { decoded, readAll, readTexts, recordsOf, storedFile } from "../support/memory-files.ts";
import { playRun } from "../support/split-run.ts";

const SEED = 20_240_331;
const refusal = (cause) => ({ blame: "file", message: expect.stringMatching(cause) });
/** Parquet holds instants, where ORC holds what the writer's clock showed. New York was 4:56:02 behind before 1883, or 5:00 to older Java. */
const INSTANTS = ["2024-07-01T05:30:00.123456Z", "1960-01-01T05:00:00.500Z", "1000-01-01T04:56:02Z"];

test.for([["types.orc"], ["types.parquet", INSTANTS], ["legacy.parquet", INSTANTS.with(2, "1000-01-01T05:00:00Z")]])(
  "every value that Spark wrote to %s is exact",
  async ([name, times]) => {
    expect(await readTexts(fixture(name))).toEqual(range(300).map((n) => typesRow(n, times)));
  },
);

test("an ORC union gives the chosen value, and Parquet may be under brotli, as pyarrow writes them", async () => {
  const choices = [
    (n) => (n % 9 === 0 ? null : 2n ** 63n - 1n - BigInt(n)),
    (n) => `"text ${n}"`,
    (n) => JSON.stringify({ tags: Array(n % 4).fill("a") }),
  ];
  const rows = range(300).map((n) => `{"n":${n},"choice":${choices[n % 3](n)}}`);
  expect(await readTexts(fixture("union.orc"))).toEqual(rows);
  expect(await readAll(fixture("brotli.parquet"))).toEqual(numbered(300));
});

test("nanosecond timestamps and unsigned integers keep every digit", async () => {
  const nanoseconds = { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "NANOS" };
  const schema = [
    { name: "root", num_children: 2 },
    { name: "at", type: "INT64", repetition_type: "REQUIRED", logical_type: nanoseconds },
    { name: "big", type: "INT64", repetition_type: "REQUIRED", converted_type: "UINT_64" },
  ];
  const columnData = [
    { name: "at", data: [1_711_848_600_123_456_789n, -1n] },
    { name: "big", data: [2n ** 64n - 1n, 0n] },
  ];

  expect(await readTexts(parquetWriteBuffer({ schema, columnData }))).toEqual([
    '{"at":"2024-03-31T01:30:00.123456789Z","big":18446744073709551615}',
    '{"at":"1969-12-31T23:59:59.999999999Z","big":0}',
  ]);
});

test.for([
  ["legacyINT96", { day: "1000-01-01", at: "1000-01-06T05:00:00Z" }],
  ["legacyDateTime", { day: "1000-01-06", at: "1000-01-01T05:00:00Z" }],
])("Spark's calendars for dates and for INT96 are told apart in a file without %s", async ([mark, expected]) => {
  const text = fixture("legacy.parquet").toString("latin1").replace(mark, mark.toUpperCase());
  const rows = JSON.stringify(await readAll(Buffer.from(text, "latin1")));

  for (const value of Object.values(expected)) expect(rows).toContain(`"${value}"`);
});

test.for([
  [{}, "0000-12-30"],
  [{ "org.apache.spark.version": "3.5.1" }, "0000-12-30"],
  [{ "org.apache.spark.version": "3.5.1", "org.apache.spark.legacyDateTime": "" }, "0001-01-01"],
  [{ "org.apache.spark.version": "2.4.8" }, "0001-01-01"],
  [{ "writer.proleptic": "false" }, "0001-01-01"],
])("in Avro and Parquet marked %j, the first day of the Julian year 1 is %s", async ([marks, day]) => {
  const [days, millis] = [-719_164, -719_164 * 86_400_000];
  const schema = avroRecord({
    day: { type: "int", logicalType: "date" },
    at: { type: "long", logicalType: "timestamp-millis" },
    local: { type: "long", logicalType: "local-timestamp-millis" },
  });
  const row = avro.Type.forSchema(schema).toBuffer({ day: days, at: millis, local: millis });
  const timestamp = (name, isAdjustedToUTC) => ({
    ...{ name, type: "INT64", repetition_type: "REQUIRED" },
    logical_type: { type: "TIMESTAMP", isAdjustedToUTC, unit: "MILLIS" },
  });
  const parquet = parquetWriteBuffer({
    schema: [
      { name: "root", num_children: 3 },
      { name: "day", type: "INT32", repetition_type: "REQUIRED", converted_type: "DATE" },
      timestamp("at", true),
      timestamp("local", false),
    ],
    columnData: [{ name: "day", data: [days] }, ...["at", "local"].map((name) => ({ name, data: [BigInt(millis)] }))],
    kvMetadata: Object.entries(marks).map(([key, value]) => ({ key, value })),
  });

  for (const file of [Buffer.concat([avroHeader(schema, "null", marks), avroBlock(1, row)]), parquet]) {
    expect(await readAll(file)).toEqual([{ day, at: `${day}T00:00:00Z`, local: "0000-12-30T00:00:00Z" }]);
  }
});

test("a bad Avro value or map key fails only its row, and none if its column is not wanted", async () => {
  const at = { type: "long", logicalType: "timestamp-millis" };
  const schema = avroRecord({ at, tags: { type: "map", values: at }, n: "int" });
  const [latest, badKey] = ["feffffffffffffffff01", "0202ff0000"];
  const rows = Buffer.from(`${latest}0002` + `00${badKey}04` + "000006", "hex");
  const file = Buffer.concat([avroHeader(schema), avroBlock(3, rows)]);

  expect(await readAll(file)).toEqual([
    expect.stringContaining("is no date"),
    "A text value is not valid UTF-8.",
    { at: "1970-01-01T00:00:00Z", tags: {}, n: 3 },
  ]);
  const fields = [{ name: "n", storedNames: ["n"], type: { kind: "integer" } }];
  const wanted = await Array.fromAsync(readRows(storedFile(file), { format: "avro", fields }));
  expect(wanted.flat()).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
});

const RECORDS = fc.nat(60).map((count) => numbered(count));
const PER_BLOCK = fc.integer({ min: 1, max: 20 });
const CODEC = fc.constantFrom("null", "deflate", "snappy", "zstandard");
const ways = (maxRecords) =>
  fc.record({
    splitSize: fc.integer({ min: 7, max: 900 }),
    pods: fc.integer({ min: 1, max: 5 }),
    maxRecords,
    chunkSize: fc.integer({ min: 50, max: 5000 }),
  });
const FEW = fc.integer({ min: 1, max: 9 });

async function expectEachOnce(content, records, way) {
  const written = await playRun(new Map(), new Map(), content, {}, way);
  expect(written.map(([, document]) => document)).toEqual(records);
  const ids = written.map(([id]) => id);
  expect(ids).toEqual([...new Set(ids)].sort());
  // Ids must not depend on who read a row, or on where a batch ended.
  expect(await playRun(new Map(), new Map(), content, {}, { ...way, pods: 1, maxRecords: 1000 })).toEqual(written);
  const replans = [1, 2].map((batches) => ({ pods: batches + 1, batches }));
  expect((await playRun(new Map(), new Map(), content, {}, { ...way, replans })).sort()).toEqual(written.toSorted());
}

test("however Parquet and Avro are split, shared and resumed, each row is read once, under the same id", async () => {
  const write = fc.constantFrom((records, size) => parquetFile(records, size), avroFile);
  const property = fc.asyncProperty(write, RECORDS, PER_BLOCK, CODEC, ways(FEW), (fileOf, records, size, codec, way) =>
    expectEachOnce(fileOf(records, size, codec), records, way),
  );
  await fc.assert(property, { seed: SEED, numRuns: 80 });
});

test("however ORC is split, shared and resumed, each row is read once, under the same id", async () => {
  const records = range(300).map((n) => JSON.parse(typesRow(n)));
  const property = fc.asyncProperty(ways(fc.integer({ min: 30, max: 120 })), (way) =>
    expectEachOnce(fixture("types.orc"), records, way),
  );
  await fc.assert(property, { seed: SEED, numRuns: 12 });
});

test("wherever an append cuts an Avro file, the index ends as if the file had been read whole", async () => {
  const property = fc.asyncProperty(
    RECORDS,
    PER_BLOCK,
    ways(FEW),
    fc.nat(),
    fc.boolean(),
    async (records, size, way, cut, isClean) => {
      const whole = avroFile(records, size);
      const part = isClean
        ? avroFile(records.slice(0, size * (cut % 4)), size)
        : whole.subarray(0, 4 + (cut % whole.length));
      const [ledger, index] = [new Map(), new Map()];
      await playRun(ledger, index, part, {}, way);
      await playRun(ledger, index, whole, {}, way);

      expect(index).toEqual(new Map(await playRun(new Map(), new Map(), whole, {}, way)));
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 80 });
});

test("a file that an earlier release refused for its format is read", async () => {
  const content = parquetFile(numbered(3));
  const file = {
    path: "/a",
    fileId: "1",
    length: content.length,
    modified: content.length,
    generation: 0,
    key: fileKey("test", { fileId: "1", generation: 0 }),
  };
  const problem = "It is a Parquet file; only text, plain or gzipped, can be read. Narrow spec.source.path.";
  const ledger = new Map([[0, { file, split: 0, load: "load", state: "failed", problem, issued: 0, suspects: [] }]]);

  const written = await playRun(ledger, new Map(), content, {}, { splitSize: 1000, pods: 1, maxRecords: 9 });

  expect(written.map(([, document]) => document)).toEqual(numbered(3));
});

test("a reader resumes deep inside a row group", async () => {
  const file = await openRecordFile(storedFile(parquetFile(numbered(25_000), 25_000)), { format: {} });
  const cuts = { maxRecords: 9, maxBytes: Infinity };

  const pieces = await Array.fromAsync(file.pieces({ offset: 4, row: 24_998 }, { from: 0, to: Infinity }, cuts));

  expect(pieces.flatMap((piece) => decoded(piece.records(String)))).toEqual(numbered(2, 24_998));
});

const SAMPLES = {
  Parquet: () => fixture("legacy.parquet"),
  ORC: () => fixture("types.orc"),
  Avro: () => avroFile(numbered(50), 50, "deflate"),
};

test.for(Object.keys(SAMPLES))("a truncated %s file is never taken for a whole one", async (format) => {
  const whole = SAMPLES[format]();
  // Avro has no footer, so a file that ends between two blocks is a whole one.
  const lengths = range(whole.length).filter(
    (length) => length > 3 && length !== avroHeader(undefined, "deflate").length,
  );
  for (const length of lengths.filter((length) => length % 7 === 0 || length > whole.length - 300)) {
    await expect(
      readAll(whole.subarray(0, length), { [format.toLowerCase()]: {} }),
      `${length} bytes`,
    ).rejects.toMatchObject({ blame: "file" });
  }
});

test("whichever bytes are damaged, a reader ends, and blames nothing but the file", async () => {
  const files = [
    parquetFile(numbered(40), 15, { codec: "UNCOMPRESSED" }),
    avroFile(numbered(40), 15),
    fixture("types.orc"),
  ];
  const damage = fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 0x7f, 0x80, 0xff, 0x15)), {
    minLength: 1,
    maxLength: 4,
  });
  const property = fc.asyncProperty(fc.constantFrom(...files), damage, async (whole, changes) => {
    const bytes = Buffer.from(whole);
    for (const [place, byte] of changes) bytes[place % bytes.length] = byte;
    await recordsOf(storedFile(bytes)).catch((error) => expect(error).toMatchObject({ blame: "file" }));
  });
  await fc.assert(property, { seed: SEED, numRuns: 600 });
});

test("a value with no JSON form rejects its own row alone", async () => {
  const texts = [Buffer.from("a"), Buffer.from([0xff]), Buffer.from("c")];
  const schema = [
    { name: "root", num_children: 1 },
    { name: "text", type: "BYTE_ARRAY", repetition_type: "REQUIRED", converted_type: "ENUM" },
  ];
  const sized = Buffer.concat(texts.flatMap((text) => [Buffer.of(2), text]));
  const files = [
    ...["PLAIN", "RLE_DICTIONARY"].map((encoding) =>
      parquetWriteBuffer({ schema, columnData: [{ name: "text", data: texts, encoding }] }),
    ),
    Buffer.concat([avroHeader(avroRecord({ text: "string" })), avroBlock(3, sized)]),
  ];

  for (const file of files) {
    expect(await readAll(file, {})).toEqual([{ text: "a" }, "A text value is not valid UTF-8.", { text: "c" }]);
  }
});

test("a row past the record limit is rejected alone", async () => {
  const records = numbered(3).with(1, { n: 1, text: "x".repeat(2 ** 24) });

  expect(await readAll(avroFile(records), {})).toEqual(records.with(1, expect.stringContaining("limit of 16.0MiB")));
});

function changed(bytes, change) {
  const copy = Buffer.from(bytes);
  change(copy);
  return copy;
}
const GIBIBYTE = [0x80, 0x80, 0x80, 0x80, 0x04];
const orcEndingIn = (...postscript) =>
  Buffer.from([...Buffer.from("ORC\0"), ...postscript, 0x82, 0xf4, 3, 3, ...Buffer.from("ORC"), postscript.length + 7]);
const nulls = { type: "array", items: { type: "array", items: "null" } };

test.for([
  [
    "a Parquet footer",
    () => changed(parquetFile([]), (bytes) => bytes.writeUInt32LE(2 ** 30, bytes.length - 8)),
    /footer of 1.0GiB, past the limit of 32/,
  ],
  [
    "a Parquet page",
    () => changed(parquetFile(numbered(50)), (bytes) => bytes.set([...GIBIBYTE.with(4, 0x08), 0x15, 0, 0], 7)),
    /page of 1.0GiB, past the limit of 512/,
  ],
  ["an ORC footer", () => orcEndingIn(0x08, ...GIBIBYTE), /footer of 1.0GiB, past the limit/],
  ["an ORC chunk", () => orcEndingIn(0x08, 1, 0x10, 1, 0x18, ...GIBIBYTE), /chunk of 1.0GiB, past the limit/],
  [
    "an Avro block",
    () => Buffer.concat([avroHeader(), avroBlock(1, Buffer.alloc(9), 2 ** 40)]),
    /block of 1.0TiB, past the limit/,
  ],
  [
    "an Avro count",
    () => Buffer.concat([avroHeader("null"), avroBlock(2 ** 40, Buffer.alloc(0))]),
    /values, past the limit/,
  ],
  [
    "a snappy length",
    () => Buffer.concat([avroHeader("null", "snappy"), avroBlock(1, Buffer.from([...GIBIBYTE, 0, 0, 0, 0]))]),
    /block of 1.0GiB/,
  ],
  [
    "a deflated block",
    () => Buffer.concat([avroHeader("null", "deflate"), avroBlock(1, deflateRawSync(Buffer.alloc(2 ** 26 + 1)))]),
    /block expands, past the limit/,
  ],
  [
    "lists of nulls",
    () => Buffer.concat([avroHeader(nulls), avroBlock(1, Buffer.from(`a09c01${"d00f00".repeat(10_000)}00`, "hex"))]),
    /row expands, past the limit/,
  ],
])("%s past its limit is refused", async ([, file, cause]) => {
  await expect(readAll(file(), {})).rejects.toMatchObject(refusal(cause));
});

test.for([
  [{ orc: {} }, () => parquetFile([]), /It is Parquet, not ORC/],
  [{ parquet: {} }, () => "{}\n", /It is not Parquet/],
  [{ jsonLines: {} }, () => avroFile([]), /an Avro file, not text/],
  [{}, () => avroHeader("null", "xz"), /compressed with xz/],
  [{}, () => changed(fixture("types.parquet"), (bytes) => (bytes[60] ^= 1)), /fails its checksum/],
  [{}, () => Buffer.concat([avroHeader(), avroBlocks(numbered(3)).fill(4, 0, 1)]), /more than its records/],
])("with the format %j, a wrong file is refused with its cause", async ([format, file, cause]) => {
  await expect(readAll(file(), format)).rejects.toMatchObject(refusal(cause));
});

test("text that begins like a container is still text, and a file of no bytes holds no rows", async () => {
  expect(await readAll('ORCHIDS\n{"a":1}\n', {})).toEqual([expect.stringContaining("Not valid JSON"), { a: 1 }]);
  expect(await readAll("", { orc: {} })).toEqual([]);
});
