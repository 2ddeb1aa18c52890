// How the operator keeps an EsIndex's table in a real metastore. test/long has Hive's queries on such tables.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Metastore } from "../../src/connectors/hive/metastore.ts";
import { PARQUET } from "../../src/tables/hive/serdes.ts";
import { startMetastore } from "../stack/spark.ts";
import { readStack } from "../stack/stack.ts";
import { cli } from "../support/cli.ts";
import { openNamespace } from "../support/cluster.ts";
import { hdfsAdmin } from "../support/hdfs.ts";
import { lakeConnection, resource, searchConnection } from "../support/manifests.ts";

let server, admin;
beforeAll(async () => {
  server = await startMetastore();
  admin = await Metastore.open({ name: "admin", uris: [server.uri] }, undefined, { timeout: 120_000 });
}, 600_000);
afterAll(async () => {
  admin?.[Symbol.dispose]();
  await server?.[Symbol.asyncDispose]();
});

const metastoreAt = (uri) => resource("Connection", "metastore", { hive: { uris: [uri] } });
const columnsOf = async (table) => (await admin.table(table))?.columns.map(({ name, type }) => `${name} ${type}`);
const withCode = (type) => ({ properties: { code: { type } } });

async function open(uri = server.uri) {
  const namespace = await openNamespace();
  const { name } = namespace;
  const manifests = (spec) => [
    ...searchConnection(namespace.server),
    metastoreAt(uri),
    resource("EsIndex", name, {
      ...{ connection: "search", mappings: withCode("keyword"), hive: { connection: "metastore", table: name } },
      ...spec,
    }),
  ];
  return {
    ...namespace,
    manifests,
    deploy: (spec) => namespace.apply(manifests(spec)),
    /** A call that times out gives the same reason, so it waits for the cause too. */
    isNotReadyFor: (cause) =>
      namespace.reaches("EsIndex", "HiveTableNotReady", name, { message: expect.stringContaining(cause) }),
  };
}

test("the table follows the mapping, is repaired, and is left alone while nothing differs", async () => {
  const index = await open();
  const { name } = index;
  const diff = async (spec) => (await cli(["diff", "-n", name], index.manifests(spec))).stdout;
  expect(await diff()).toContain(`Hive table "default.${name}": creates it with _id string, code string`);

  await index.deploy();
  expect((await index.reaches("EsIndex", "InSync")).hive).toMatchObject({ table: `default.${name}`, columns: 2 });
  expect(await diff()).toBe(`EsIndex/${name}/${name}: unchanged\n`);
  expect(await diff({ mappings: withCode("long") })).toContain("changes the column code to bigint");
  const made = await admin.table(name);
  expect(JSON.stringify(made)).not.toContain(index.server.password);

  const parameters = {
    ...made.parameters,
    comment: "mine",
    "es.resource": "other",
    "es.net.http.auth.pass": "hunter2",
  };
  await admin.alterTable(name, { ...made, columns: made.columns.slice(0, 1), parameters });
  await expect.poll(() => admin.table(name)).toMatchObject({ columns: made.columns });
  // The metastore adds the others.
  const kept = { comment: "mine", numFiles: "0", totalSize: "0", transient_lastDdlTime: expect.any(String) };
  expect((await admin.table(name)).parameters).toEqual({ ...made.parameters, ...kept });

  await index.search.call("PUT", `/${name}/_doc/1`, { code: "7", anExtra: true });
  await expect.poll(() => columnsOf(name)).toEqual(["_id string", "code string", "an_extra boolean"]);
  await index.patch("EsIndex", { mappings: withCode("long") });
  await expect.poll(() => columnsOf(name)).toEqual(["_id string", "code bigint", "an_extra boolean"]);
  expect((await admin.table(name)).parameters).toMatchObject(kept);

  await index.reaches("EsIndex", "InSync");
  const said = async () => (await index.events()).map(({ message }) => message);
  await expect.poll(async () => (await said()).filter((message) => message.startsWith("Altered"))).toHaveLength(3);
  expect((await said()).join()).not.toContain("hunter2");
  await admin.dropTable(name);
  await expect.poll(() => columnsOf(name)).toHaveLength(3);
});

test.for([
  ["Delete", undefined],
  ["Retain", ["_id string", "code string"]],
])("under %s, a former table and that of a deleted resource follow the policy", async ([deletionPolicy, left]) => {
  const index = await open();
  const [first, second] = [index.name, `${index.name}_2`];
  await index.deploy({ deletionPolicy });
  await index.reaches("EsIndex", "InSync");

  await index.patch("EsIndex", { hive: { table: second } });
  expect((await index.reaches("EsIndex", "InSync")).hive.table).toBe(`default.${second}`);
  expect([await columnsOf(first), await columnsOf(second)]).toEqual([left, ["_id string", "code string"]]);

  await index.kubectl("delete", "esindex", index.name);
  expect(await columnsOf(second)).toEqual(left);
});

test("under Delete, a move to another Connection of the same metastore keeps the table", async () => {
  const index = await open();
  const { name } = index;
  await index.deploy({ deletionPolicy: "Delete" });
  await index.reaches("EsIndex", "InSync");
  const made = await admin.table(name);
  await admin.alterTable(name, { ...made, parameters: { ...made.parameters, comment: "mine" } });

  await index.apply([resource("Connection", "renamed", { hive: { uris: [server.uri] } })]);
  await index.patch("EsIndex", { hive: { connection: "renamed" } });

  expect((await index.reaches("EsIndex", "InSync")).hive.connection).toBe("renamed");
  expect((await admin.table(name)).parameters.comment).toBe("mine");
});

test("someone else's table is neither altered nor dropped", async () => {
  const [index, rival] = [await open(), await open()];
  const columns = [{ name: "id", type: "int" }];
  const plain = { ...PARQUET, type: "MANAGED_TABLE", location: "", partitionColumns: [], serdeParameters: {} };
  await admin.createTable(`${index.name}_plain`, { ...plain, columns, parameters: {} });
  await rival.deploy();
  await rival.reaches("EsIndex", "InSync");

  for (const table of [`${index.name}_plain`, rival.name]) {
    const before = await admin.table(table);
    await index.deploy({ deletionPolicy: "Delete", hive: { connection: "metastore", table } });
    const status = await index.isNotReadyFor("TableNotOwned");
    await index.kubectl("delete", "esindex", index.name);

    expect(status.hive).toBeUndefined();
    expect(await admin.table(table)).toEqual(before);
  }
});

test("a metastore that is down shows in status, and holds up no sync", async () => {
  const [index, { hdfs }] = [await open("thrift://127.0.0.1:1"), readStack()];
  const path = `/tests/${index.name}`;
  onTestFinished(() => hdfsAdmin(hdfs).remove(path));
  await hdfsAdmin(hdfs).put(`${path}/a.json`, '{"code":"a"}\n');
  const sync = { source: { connection: "lake", path }, target: { indexRef: index.name } };

  await index.apply([...index.manifests(), lakeConnection(hdfs.url), resource("HdfsToEsSync", index.name, sync)]);

  await index.isNotReadyFor("cannot reach the metastore");
  await expect.poll(() => index.search.sources(index.name)).toEqual([{ code: "a" }]);
  await index.apply([metastoreAt(server.uri)]);
  await index.reaches("EsIndex", "InSync");
  await index.patch("EsIndex", { hive: null });
  expect((await index.reaches("EsIndex", "InSync")).hive).toBeUndefined();
});
