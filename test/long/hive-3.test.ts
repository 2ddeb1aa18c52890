// A Hive 3 metastore, over TLS, whose tables Spark writes and reads.
import { afterAll, beforeAll, expect, test } from "vitest";
import { Metastore } from "../../src/connectors/hive/metastore.ts";
import { PARQUET } from "../../src/tables/hive/serdes.ts";
import { sparkSql, startMetastore3 } from "../stack/spark.ts";
import { openExport } from "../support/export.ts";
import { fileSource } from "../support/file-source.ts";
import { resource, secret, secretKey } from "../support/manifests.ts";
import { openSync } from "../support/sync.ts";

let server;
beforeAll(async () => {
  server = await startMetastore3();
  await sparkSql(
    [
      "CREATE DATABASE sales",
      "CREATE TABLE sales.orders (id BIGINT, tags ARRAY<STRING>) PARTITIONED BY (day STRING) STORED AS ORC",
      "INSERT INTO sales.orders PARTITION (day = '2020/01') VALUES (1, ARRAY('a'))",
      "INSERT INTO sales.orders PARTITION (day = '2020/02') VALUES (2, NULL)",
    ],
    server,
  );
}, 600_000);
afterAll(() => server?.[Symbol.asyncDispose]());

const connection = (tls = { ca: secretKey("metastore", "ca") }) => [
  secret("metastore", { ca: server.ca }),
  resource("Connection", "metastore", { hive: { uris: [server.securedUri], user: "hdfs", ...(tls && { tls }) } }),
];

async function openTable(table, tls) {
  const sync = await openSync(fileSource);
  sync.others = connection(tls);
  sync.spec = {
    source: { path: undefined, hive: { connection: "metastore", table } },
    target: { idExpression: "doc.id" },
  };
  return sync;
}

test("reads a partitioned table", async () => {
  const sync = await openTable("sales.orders");

  await sync.run();

  expect(await sync.documents()).toEqual([
    { id: 1, tags: ["a"], day: "2020/01" },
    { id: 2, tags: null, day: "2020/02" },
  ]);
});

test("names a table that is missing, and one that is transactional for inserts only", async () => {
  const endpoint = { name: "metastore", uris: [server.uri], user: "hdfs" };
  using metastore = await Metastore.open(endpoint, undefined, { timeout: 120_000 });
  await metastore.createTable("sales.inserts", {
    ...{ ...PARQUET, type: "MANAGED_TABLE", location: "", columns: [{ name: "id", type: "int" }] },
    ...{ partitionColumns: [], serdeParameters: {} },
    parameters: { transactional: "true", transactional_properties: "insert_only" },
  });
  const readyOf = async (table) => (await (await openTable(table)).runToFailure()).ready;

  expect(await readyOf("sales.absent")).toMatchObject({ reason: "TableNotFound" });
  expect(await readyOf("absent.orders")).toMatchObject({ reason: "TableNotFound" });
  expect(await readyOf("sales.inserts")).toMatchObject({
    reason: "TableUnsupported",
    message: expect.stringContaining("is transactional"),
  });
});

test.for([
  ["a certificate that is not trusted", {}, /certificate/],
  ["a Connection with no TLS", null, /TLS/],
])("names the fault of %s", async ([, tls, cause]) => {
  const { stderr } = await (await openTable("sales.orders", tls)).runToFailure();
  expect(stderr.split("\n").find((line) => line.startsWith("Connection/metastore"))).toMatch(cause);
});

test("registers an export, and again after its format and a column's type have changed", async () => {
  const [first, second] = [await openExport(), await openExport()];
  await first.create({ id: { type: "keyword" } });
  await first.add([{ id: "a" }]);
  await second.create({ id: { type: "long" }, text: { type: "keyword" } });
  await second.add([{ id: 7, text: "Évora" }]);
  function register(table, { name }, format) {
    const target = { format: { [format]: {} }, hive: { connection: "metastore", table } };
    return [{ source: { index: name }, target }, { others: connection() }];
  }

  expect(await first.fail(...register("sales.orders", first, "parquet"))).toMatchObject({ reason: "TableNotOwned" });
  await first.run(...register("sales.exported", first, "hiveText"));
  await first.run(...register("sales.exported", first, "parquet"));
  await first.run(...register("sales.exported", second, "parquet"));

  expect(await sparkSql(["SELECT * FROM sales.exported"], server)).toEqual(['[{"id":7,"text":"Évora"}]']);
}, 600_000);
