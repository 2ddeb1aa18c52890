// Tables that other engines describe, put straight into a real metastore.
import { parquetWriteBuffer } from "hyparquet-writer";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Metastore } from "../../src/connectors/hive/metastore.ts";
import { HIVE_TEXT, PARQUET } from "../../src/tables/hive/serdes.ts";
import { startHttpfs } from "../stack/hdfs.ts";
import { startMetastore } from "../stack/spark.ts";
import { readStack } from "../stack/stack.ts";
import { fileSource } from "../support/file-source.ts";
import { resource } from "../support/manifests.ts";
import { openSync } from "../support/sync.ts";

let server;
beforeAll(async () => {
  server = await startMetastore();
}, 600_000);
afterAll(() => server[Symbol.asyncDispose]());

const COLUMNS = [
  { name: "city", type: "string" },
  { name: "at", type: "timestamp" },
  { name: "price", type: "double" },
];

async function openTable({ fileSystem = readStack().hdfs.rpc, ...table }, source = {}) {
  const hive = { uris: [server.uri], user: "hdfs" };
  const sync = await openSync(fileSource);
  const name = sync.name.replaceAll("-", "_");
  await sync.hdfs.mkdir(sync.folder);
  using metastore = await Metastore.open({ name: "metastore", ...hive }, undefined, { timeout: 120_000 });
  await metastore.createTable(name, {
    ...{ ...PARQUET, type: "EXTERNAL_TABLE", location: fileSystem + sync.folder, columns: COLUMNS },
    ...{ partitionColumns: [], serdeParameters: {}, ...table, parameters: { EXTERNAL: "TRUE", ...table.parameters } },
  });
  sync.others = [resource("Connection", "metastore", { hive })];
  sync.spec = { source: { path: undefined, hive: { connection: "metastore", table: name }, ...source } };
  return sync;
}

test("Impala's strings, a byte delimiter and timestamps with no zone load as the table means them", async () => {
  const timeZone = "Europe/Lisbon";
  const [parquet, text] = [
    await openTable({}, { timeZone }),
    await openTable({ ...HIVE_TEXT, serdeParameters: { "field.delim": "-2" } }, { timeZone }),
  ];
  const local = { type: "TIMESTAMP", isAdjustedToUTC: false, unit: "MILLIS" };
  const file = parquetWriteBuffer({
    schema: [
      { name: "schema", num_children: 3 },
      { name: "city", type: "BYTE_ARRAY", repetition_type: "OPTIONAL" },
      { name: "at", type: "INT64", logical_type: local, repetition_type: "OPTIONAL" },
      { name: "price", type: "INT32", repetition_type: "OPTIONAL" },
    ],
    columnData: [
      { name: "city", data: [new TextEncoder().encode("Évora")] },
      { name: "at", data: [BigInt(Date.UTC(2024, 6, 1, 12))] },
      { name: "price", data: [3] },
    ],
  });
  await parquet.put("a.parq", Buffer.from(file));
  await text.put("a", Buffer.concat([Buffer.from("Évora"), Buffer.from("\xfe2024-07-01 12:00:00\xfe3\n", "latin1")]));

  for (const sync of [parquet, text]) {
    const previewed = await sync.command("preview");
    await sync.run();
    expect([JSON.parse(previewed.stdout)]).toEqual(await sync.documents());
    expect(await sync.documents()).toEqual([{ city: "Évora", at: "2024-07-01T11:00:00Z", price: 3 }]);
    const [{ mappings }] = Object.values(await sync.search.call("GET", `/${sync.name}/_mapping`));
    expect(mappings.properties.price.type).toBe("double");
  }
});

test("a table on a cluster of another name is refused, through HttpFS too, until fileSystem says that it is the same", async () => {
  const { rpc } = readStack().hdfs;
  const alias = rpc.replace("127.0.0.1", "localhost");
  const sync = await openTable({ ...HIVE_TEXT, fileSystem: alias });
  await sync.put("a", "Faro\n");
  const refusal = (verb) => ({
    reason: "TableOnOtherCluster",
    message: expect.stringContaining(`files on ${alias}, but Connection "lake" ${verb} ${rpc}.`),
  });

  expect((await sync.runToFailure()).ready).toMatchObject(refusal("is"));
  await using httpfs = await startHttpfs();
  sync.namenodes[0] = httpfs.url;
  expect((await sync.runToFailure()).ready).toMatchObject(refusal("is taken to be"));

  sync.spec.source.hive.fileSystem = alias;
  await sync.run();
  expect(await sync.documents()).toEqual([{ city: "Faro", at: null, price: null }]);
});

test.for([
  ["Delta Lake", { parameters: { "delta.minReaderVersion": "1" } }],
  ["Iceberg", { parameters: { "spark.sql.sources.provider": "parquet", table_type: "ICEBERG" } }],
  ["Hudi", { serdeParameters: { "hoodie.query.as.ro.table": "false" } }],
])("a table of %s that looks like plain Parquet is refused by name", async ([name, table]) => {
  expect((await (await openTable(table)).runToFailure()).ready).toMatchObject({
    reason: "TableUnsupported",
    message: expect.stringContaining(`stored by ${name}`),
  });
});
