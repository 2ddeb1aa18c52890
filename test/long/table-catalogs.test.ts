// Tables that Spark keeps in HDFS and registers in a Hive metastore, and deletes that are too many to hold in memory.
import { afterAll, beforeAll, expect, test } from "vitest";
import { HdfsStore } from "../../src/connectors/hdfs/store.ts";
import { range } from "../../src/core/collections.ts";
import { startMetastore } from "../stack/spark.ts";
import { readStack } from "../stack/stack.ts";
import { startSparkWriter } from "../stack/table-writers.ts";
import { hdfsAdmin } from "../support/hdfs.ts";
import { lakeConnection, resource, uniqueName } from "../support/manifests.ts";
import { plan } from "../support/table-reading.ts";
import { expectSameRows, openTableSync } from "../support/table-source.ts";

const folder = `/tests/${uniqueName()}`;
let metastore, spark;

beforeAll(async () => {
  metastore = await startMetastore();
  const settings = { "spark.sql.catalogImplementation": "hive", "spark.hadoop.hive.metastore.uris": metastore.uri };
  spark = startSparkWriter({ warehouse: readStack().hdfs.rpc + folder, metastore, settings });
}, 600_000);
afterAll(async () => {
  await Promise.all([spark, metastore].map((server) => server[Symbol.asyncDispose]()));
  await hdfsAdmin(readStack().hdfs).remove(folder);
});

test.for([
  ["iceberg", "hive.default.iceberg", "'write.delete.mode'='merge-on-read', 'write.metadata.compression-codec'='gzip'"],
  ["delta", "default.delta", "'delta.enableDeletionVectors'='true'"],
])(
  "a table of %s is found through the metastore, which source.hive says to do",
  async ([format, table, properties]) => {
    const { url, rpc } = readStack().hdfs;
    await spark.sql(
      `CREATE TABLE ${table} USING ${format} PARTITIONED BY (city) LOCATION '${rpc}${folder}/${format} 1' TBLPROPERTIES (${properties})
      AS SELECT id, concat('São Paulo: ', id % 2, '%') city FROM range(10)`,
      `DELETE FROM ${table} WHERE id = 3`,
    );
    const connections = [lakeConnection(url), resource("Connection", "hms", { hive: { uris: [metastore.uri] } })];
    const sync = await openTableSync({ connections, source: { connection: "lake" } });

    sync.spec.source = { hive: { connection: "hms", table: format } };
    const { message } = (await sync.runToFailure()).ready;
    expect(message).toContain(`set spec.source.${format}: {catalog: hms, table: default.${format}}`);

    const other = format === "delta" ? "iceberg" : "delta";
    sync.spec.source = { [other]: { catalog: "hms", table: `default.${format}` } };
    expect((await sync.runToFailure()).ready.message).toMatch(new RegExp(`is no ${other} table`, "i"));

    sync.spec.source = { [format]: { catalog: "hms", table: `default.${format}` } };
    await sync.run();
    expectSameRows(await sync.documents(), await spark.read(table));
    expect(await sync.documents()).toHaveLength(9);
  },
);

async function deletedFrom(name) {
  using store = new HdfsStore({ name: "lake", namenodes: [readStack().hdfs.url], user: "hdfs" }, undefined, {
    timeout: 120_000,
  });
  const { files, reader } = await plan({ iceberg: { path: `${folder}/db/${name}` } }, { store });
  const deleted = [];
  for (const file of files) deleted.push([...(await reader.deletedRows(file))]);
  return deleted;
}

test("equality deletes with more keys than the cache holds are applied in parts, each by its own age", async () => {
  const keyOf = (n) => String(n).padEnd(4000, "-");
  const rowsOf = (numbers) => numbers.map((n) => ({ key: keyOf(n) }));
  const table = "lake.db.keys";
  await spark.sql(`CREATE TABLE ${table} (key STRING) USING iceberg`);
  await spark.commit(table, { inserts: rowsOf([0, 1, 9_000, 14_999, 15_000]) });
  await spark.commit(table, { inserts: rowsOf([0, 7_000, 14_999]), deletes: rowsOf(range(7_500)), equality: ["key"] });
  await spark.commit(table, { deletes: rowsOf(range(7_500).map((n) => 7_500 + n)), equality: ["key"] });
  expect(await deletedFrom("keys")).toEqual([[0, 1, 2, 3], [2]]);
});

test("a file of more position deletes than the cache holds is read again for each data file", async () => {
  const [table, rows] = ["lake.db.positions", 1_100_000];
  const insert = `INSERT INTO ${table} SELECT id != 5 FROM range(${rows})`;
  await spark.sql(
    `CREATE TABLE ${table} (doomed BOOLEAN) USING iceberg
      TBLPROPERTIES ('write.delete.mode'='merge-on-read', 'write.delete.granularity'='partition')`,
    ...[insert, insert, `DELETE FROM ${table} WHERE doomed`],
  );
  expect(await spark.sql(`SELECT record_count FROM ${table}.delete_files`)).toEqual([{ record_count: 2 * (rows - 1) }]);
  const summary = (deleted) => [deleted.length, deleted[5], deleted.at(-1)];
  expect((await deletedFrom("positions")).map(summary)).toEqual(Array(2).fill([rows - 1, 6, rows - 1]));
});
