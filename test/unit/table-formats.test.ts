// Tables that Spark and Iceberg's Java API wrote. Unless a test states the rows, they are those that Spark read.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { range } from "../../src/core/collections.ts";
import { parseExact } from "../../src/core/json.ts";
import { CACHE_BYTES } from "../../src/tables/iceberg/deletes.ts";
import { asTexts, memoryStore, plan, readRecorded, recorded } from "../support/table-reading.ts";

const RECORDINGS = [
  ...["types", "evolution", "imported", "positions", "equality", "partitions"].map((name) => `iceberg-${name}`),
  ...["types", "evolution", "log"].map((name) => `delta-${name}`),
];
const documentsOf = async (step, context) => (await readRecorded(step, context)).rows.map((row) => JSON.parse(row));

describe.each(RECORDINGS)("%s", (name) => {
  const steps = Object.entries(recorded(name)).filter(([, { rows }]) => rows);
  test.each(steps)("reads what Spark reads: %s", async (_, step) => {
    expect((await readRecorded(step)).rows).toEqual(step.rows);
  });
});

test.each([1, 200])("equality deletes take the same rows when their cache has only %i bytes", async (bytes) => {
  const steps = Object.values(recorded("iceberg-equality"));
  const readSteps = () => Array.fromAsync(steps, async (step) => (await readRecorded(step)).rows);
  const expected = await readSteps();
  const limit = vi.spyOn(CACHE_BYTES, "keys", "get").mockReturnValue(bytes);
  onTestFinished(() => limit.mockRestore());

  expect(await readSteps()).toEqual(expected);
});

test.each([
  ["iceberg-types", "parquet"],
  ["delta-types", "types"],
])("the column types of %s give the mappings, even before it has a row", async (name, step) => {
  const types = {
    ...{ id: "integer", flag: "boolean", n: "integer", f: "number", d: "number", price: "number", huge: "number" },
    ...{
      day: "date",
      at: "date",
      local: "date",
      text: "text",
      bytes: "binary",
      list: [{ name: "a", type: "integer" }],
    },
    ...{ names: undefined, byNumber: undefined },
    nested: [
      { name: "x", type: "text" },
      { name: "y", type: [{ name: "z", type: "number" }] },
    ],
  };
  const [empty, filled] = [await readRecorded(recorded(name).empty), await readRecorded(recorded(name)[step])];
  expect(empty.snapshot.columns).toEqual(Object.entries(types).map(([name, type]) => ({ name, type })));
  expect(filled.snapshot).toMatchObject({ schema: empty.snapshot.schema, tableId: empty.snapshot.tableId });
  expect(filled.snapshot.id).not.toBe(empty.snapshot.id);
});

test.each([
  ...["parquet", "orc", "avro"].map((format) => [
    "iceberg-types",
    format,
    "2024-03-31T01:30:00.123456Z",
    "10:00:00.120",
  ]),
  ["delta-types", "types", "2024-03-31T01:30:00.123456Z", "10:00:00.120"],
  // Spark writes a partition's instant in its session's zone, and does not say which that was.
  ["delta-types", "partitions", expect.stringMatching(/^2024-07-01T1[02]:00:00.123456Z$/), "10:00:00"],
])("timeZone moves only timestamps that have no zone: %s, %s", async (name, step, at, time) => {
  const rows = await documentsOf(recorded(name)[step], { timeZone: "Europe/Berlin" });
  expect(rows.find((row) => row.local)).toMatchObject({ at, local: `2024-07-01T${time}Z` });
});

test("an Iceberg snapshot's id keeps every digit", async () => {
  for (const step of Object.values(recorded("iceberg-positions"))) {
    const folder = `${step.source.iceberg.path}/metadata`;
    const metadata = step.files.get(`${folder}/v${step.files.get(`${folder}/version-hint.text`)}.metadata.json`);
    const { snapshot } = await plan(step.source, { store: memoryStore(step.files) });
    expect(snapshot.id).toBe(/"current-snapshot-id" ?: ?(\d+)/.exec(metadata)[1]);
  }
});

describe("Iceberg's equality deletes", () => {
  const steps = recorded("iceberg-equality");
  const idsIn = async (step) => (await documentsOf(steps[step])).map(({ id }) => id).sort((a, b) => a - b);

  test("still apply once their column is dropped, and not to a new column of its name", async () => {
    expect(await idsIn("by a dropped column")).toEqual([1, 2, 4, 11, 14]);
  });

  test("match a nested column, and a null struct as a null", async () => {
    expect(await idsIn("by a nested column")).toEqual([2, 11, 14]);
  });

  test("leave a file unchanged whose bounds rule their keys out", async () => {
    const { files, snapshot } = await readRecorded(steps["a key within one file's bounds"]);
    expect(files.map(({ deletes }) => deletes !== undefined)).toEqual([false, true]);
    expect(snapshot.identifierColumns).toEqual(["id"]);
  });
});

test.each([
  ["iceberg-positions", "vectors beside position deletes", "manifests rewritten"],
  ["iceberg-equality", "global, null and two-column keys, in parquet", "manifests rewritten"],
  ["delta-types", "partitions", "partitions in a checkpoint"],
  ["delta-log", "vectors", "restored after a checkpoint in parts"],
])("metadata that is written anew changes no file's deletes: %s", async (name, ...steps) => {
  const [before, after] = await Promise.all(
    steps.map(async (step) => {
      const { files } = await readRecorded(recorded(name)[step]);
      return Object.fromEntries(files.map(({ path, deletes }) => [path, deletes]));
    }),
  );
  expect(after).toEqual(before);
});

test.each(["iceberg", "delta"])("a deletion vector of %s gives its arrays, bitmaps and runs", async (format) => {
  const { source, files } = recorded("large-vectors")[format];
  const planned = await plan(source, { store: memoryStore(files) });
  const isDeleted = (n) => n === 3 || (n >= 65_536 && n <= 90_000 && n % 3 === 0) || (n >= 140_000 && n <= 280_000);
  expect([...(await planned.reader.deletedRows(planned.files[0]))].join()).toBe(
    range(300_000).filter(isDeleted).join(),
  );
});

describe("Iceberg's version 3", () => {
  const steps = recorded("iceberg-v3");

  test("has times, UUIDs and nanoseconds in Parquet, ORC and Avro", async () => {
    const values = {
      time: "23:59:59.000001",
      uuid: "f79c3e09-677c-4bbd-a479-3f349cb785e7",
      fixed: "AP8=",
      timestamp_ns: "2024-07-01T12:00:00.123456789Z",
      timestamptz_ns: "2024-07-01T12:00:00.000000001Z",
      unknown: null,
    };
    expect(await documentsOf(steps["rare types"])).toEqual([0, 1, 2].map((id) => ({ id, ...values })));
  });

  test("gives a column's default to the rows from before it, and not to later nulls", async () => {
    const { rows } = await readRecorded(steps.defaults, { timeZone: "Europe/Berlin" });
    const expected =
      '{"id":1,"long":9007199254740993,"float":1.1,"decimal":14.20,"string":"old","boolean":true,"date":"2017-11-16",' +
      '"timestamp":"2017-07-16T20:31:00Z","timestamptz":"2017-07-16T22:31:08.123456Z","binary":"AP8="}';
    const later = Object.fromEntries(Object.keys(JSON.parse(expected)).map((name) => [name, null]));
    expect(rows).toEqual(asTexts([parseExact(expected), { ...later, id: 2 }]));
  });

  test("has variants in Parquet and Avro, and shredded", async () => {
    const variants = [
      '{"a":1,"b":{"c":"text","d":"2024-02-29"},"list":[1,-2]}',
      '{"a":"no number","b":{"c":null,"more":true},"extra":1.10,"list":[300,null]}',
      '{"b":5}',
      "[9223372036854775807,-12345678901234567890.123,1234567890.12,false]",
      '[1.1,2.0,"01:02:03.000004","AP8=","f79c3e09-677c-4bbd-a479-3f349cb785e7"]',
      '["2024-01-01T00:00:00.000001Z","2024-01-01T00:00:00Z","1969-12-31T23:59:59.999999999Z"]',
      JSON.stringify(["2024-01-01T00:00:00.000000001Z", "é".repeat(200), Array(300).fill(true)]),
      "null",
    ];
    const expected = variants.flatMap((variant, id) => Array(3).fill({ id, variant: parseExact(variant) }));
    expect((await readRecorded(steps.variants)).rows).toEqual(asTexts(expected));
  });
});
