// Hive's own driver and Elastic's storage handler, on the tables that EsIndexes keep.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { startHive } from "../stack/hive-driver.ts";
import { root } from "../stack/processes.ts";
import { startMetastore, startMetastore3 } from "../stack/spark.ts";
import { readStack } from "../stack/stack.ts";
import { hdfsAdmin } from "../support/hdfs.ts";
import { inProcess } from "../support/in-process.ts";
import { lakeConnection, ready, resource, searchConnection, uniqueName } from "../support/manifests.ts";
import { jsonReply, startProxy } from "../support/proxy.ts";
import { searchAdmin } from "../support/search.ts";

const { elasticsearch, opensearch, hdfs } = readStack();
const search = searchAdmin(elasticsearch);
const servers = new AsyncDisposableStack();
let metastore, hive, front;

/** The handler that can be had is of version 7.6.2, which refuses any later server. */
async function startFront(server) {
  const proxy = servers.use(await startProxy(server.url, false));
  proxy.on(
    ({ url }) => url === "/",
    () => jsonReply(200, { cluster_name: "test", cluster_uuid: "test", version: { number: "7.6.2" } }),
  );
  return proxy;
}

beforeAll(async () => {
  [metastore, front] = [servers.use(await startMetastore()), await startFront(elasticsearch)];
  // The login is the session's, and in no table.
  const login = { "es.net.http.auth.user": elasticsearch.username, "es.net.http.auth.pass": elasticsearch.password };
  hive = servers.use(startHive(metastore, login));
}, 600_000);
afterAll(() => servers.disposeAsync());

/** Runs the manifests to their end, and gives the status of their EsIndex. */
async function run(manifests, { server = elasticsearch, uri = metastore.uri } = {}) {
  const connections = [...searchConnection(server), resource("Connection", "metastore", { hive: { uris: [uri] } })];
  const args = ["run", "--once", "-o", "json", "--give-up-after=20s"];
  const { exitCode, stdout, stderr } = await inProcess(args, [...connections, ...manifests]);
  expect(exitCode, stderr).toBe(0);
  const index = JSON.parse(stdout).find(({ kind }) => kind === "EsIndex");
  return { ...index.status, ...ready(index) };
}

function openTable(where = {}) {
  const [name, admin] = [uniqueName(), searchAdmin(where.server ?? elasticsearch)];
  onTestFinished(() => admin.deleteIndices(name));
  return {
    name,
    apply: (properties, table, { others = [], ...spec } = {}) =>
      run(
        [
          resource("EsIndex", name, {
            ...{ connection: "search", mappings: { properties }, ...spec },
            hive: { connection: "metastore", table: name, urls: [(where.front ?? front).url], ...table },
          }),
          ...others,
        ],
        where,
      ),
    put: (id, document, index = name) => admin.call("PUT", `/${index}/_doc/${id}?refresh`, document),
    source: (id) => admin.text("GET", `/${name}/_source/${encodeURIComponent(id)}`),
    columns: async () =>
      (await hive.query(`DESCRIBE ${name}`)).map(([column, type]) => `${column.trim()} ${type.trim()}`),
    rows: async (columns = "*") => (await hive.query(`SELECT ${columns} FROM ${name}`)).sort(),
  };
}

const typed = (types) => Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type }]));

test("examples/weblogs/live takes an INSERT, and answers SELECTs with the loaded lines too", async () => {
  const example = (file) => readFileSync(`${root}/examples/weblogs/${file}`, "utf8");
  const manifestsIn = (file) => parseAllDocuments(example(file)).map((document) => document.toJS());
  await search.deleteIndices("weblogs");
  onTestFinished(() => search.deleteIndices("weblogs"));
  await hdfsAdmin(hdfs).put("/weblogs/access.json", example("data/access.json"));
  const lines = example("data/access.json").trim().split("\n");
  const where = { server: { ...elasticsearch, url: front.url } };

  await run([lakeConnection(hdfs.url), ...manifestsIn("load.yaml")], where);
  const status = await run(manifestsIn("live/index.yaml"), where);
  const results = await Array.fromAsync(example("live/queries.sql").split(";\n").filter(Boolean), hive.query);

  expect(status.hive).toEqual({ connection: "metastore", table: "default.weblogs_live", columns: 6 });
  expect(results).toEqual([
    [],
    [["by-hand", "2026-03-02 09:01:40", "GET /gone.html HTTP/1.1"]],
    [[String(lines.length + 1), String(lines.reduce((total, line) => total + JSON.parse(line).size, 0))]],
  ]);
  expect((await search.byId("weblogs"))["by-hand"]).toEqual({
    "@timestamp": 1772442100,
    clientip: "203.0.113.9",
    request: "GET /gone.html HTTP/1.1",
    status: 410,
    size: 0,
  });
  expect((await hive.query("SHOW TBLPROPERTIES weblogs_live")).join()).not.toContain(elasticsearch.password);
}, 600_000);

test("every type, name, object and array reads equal, and is written back equal", async () => {
  const table = openTable();
  const properties = {
    ...typed({ big: "long", small: "short", tiny: "byte", n: "integer", ratio: "double", half: "half_float" }),
    ...typed({ on: "boolean", raw: "binary", at: "date", tags: "keyword", empty: "keyword", "preço-€": "keyword" }),
    ...typed({ userName: "text", user_name: "keyword", 名前: "keyword", _col1: "keyword", "a,b": "keyword" }),
    place: { properties: { ...typed({ ZIP: "integer", n: "keyword", point: "geo_point" }) } },
    items: { type: "nested", properties: typed({ sku: "keyword", Sizes: "integer" }) },
  };
  const document = {
    ...{ at: "2026-03-02T09:00:00.123Z", big: "9223372036854775807", _col1: "c", empty: "", half: 1.5 },
    ...{
      items: [{ Sizes: [1, 2], sku: "a" }],
      n: 7,
      on: true,
      place: { ZIP: 11010, n: "Santos" },
      "preço-€": "ação 🌊",
    },
    ...{ ratio: 0.1, raw: "aGk=", small: 300, tags: ["x", "y"], tiny: -3, userName: "A", user_name: "B", 名前: "C" },
  };
  const exactly = (value) => JSON.stringify(value).replace(/"(\d{19})"/, "$1");

  const status = await table.apply(properties, { arrayFields: ["tags", "items.Sizes"] });
  await table.put("1", exactly({ ...document, "a,b": "x", place: { ...document.place, point: [1, 2.5] } }));
  await table.put("2", { tags: "one", items: { sku: "b", Sizes: 3 }, at: 1772442000000, place: null });
  await table.put("3", { tags: [], items: [] });

  expect(status.hive.omitted).toEqual([expect.stringMatching(/^a,b: /), "place.point: a geo_point has no Hive type"]);
  const columns = await table.columns();
  const names = columns.map((column) => column.split(" ")[0]);
  const [full, single, none] = (await table.rows()).map((row) =>
    Object.fromEntries(row.map((value, n) => [names[n], value])),
  );
  const [camel, japanese] = [/^user_name_\w{6}$/, /^field_\w{6}$/].map((pattern) =>
    names.find((name) => pattern.test(name)),
  );
  expect(full).toEqual({
    ...{
      _id: "1",
      col1: "c",
      at: "2026-03-02 09:00:00.123",
      big: "9223372036854775807",
      empty: "",
      half: "1.5",
      n: "7",
    },
    ...{ items: '[{"sizes":[1,2],"sku":"a"}]', on: "true", place: '{"zip":11010,"n":"Santos"}', preco_: "ação 🌊" },
    ...{
      ratio: "0.1",
      raw: "hi",
      small: "300",
      tags: '["x","y"]',
      tiny: "-3",
      user_name: "B",
      [camel]: "A",
      [japanese]: "C",
    },
  });
  expect(single).toMatchObject({
    tags: '["one"]',
    items: '[{"sizes":[3],"sku":"b"}]',
    at: "2026-03-02 09:00:00",
    place: "NULL",
  });
  expect(none).toMatchObject({ tags: "[]", items: "[]", n: "NULL" });

  const copied = names.slice(1).map((name) => `\`${name}\``);
  await hive.query(`INSERT INTO TABLE ${table.name} SELECT 'a "copy"', ${copied} FROM ${table.name} WHERE n = 7`);
  const copy = await table.source('a "copy"');
  expect(copy).toContain('"big":9223372036854775807');
  expect({ ...JSON.parse(copy), big: document.big }).toEqual(document);
}, 600_000);

test("dates that the handler would misread come as they are stored", async () => {
  const table = openTable();
  const date = (format) => ({ type: "date", format });

  await table.apply({ a: date("epoch_second"), b: date("dd/MM/yyyy"), c: date(), d: { type: "date_nanos" } });
  await table.put("1", { a: 1772442000, b: "02/03/2026", c: "2026-03-02", d: "2026-03-02T09:00:00.123456789Z" });

  expect(await table.rows()).toEqual([
    ["1", "1772442000", "02/03/2026", "2026-03-02", "2026-03-02T09:00:00.123456789Z"],
  ]);
});

test("the table follows a new field, a migration and a Replace", async () => {
  const table = openTable();
  await table.apply(typed({ code: "keyword", z: "keyword" }));
  await table.put("1", { code: "41", z: "last", Code: "other" });

  await table.apply(typed({ code: "keyword", z: "keyword" }));
  expect(await table.rows()).toEqual([["1", "41", "last", "other"]]);

  const migrated = typed({ code: "long", z: "keyword" });
  expect((await table.apply(migrated)).index).toBe(`${table.name}-000002`);
  expect((await table.columns()).slice(0, 3)).toEqual(["_id string", "code bigint", "z string"]);
  expect(await table.rows("count(*), sum(code + 1)")).toEqual([["1", "42"]]);

  const folder = `/tests/${table.name}`;
  onTestFinished(() => hdfsAdmin(hdfs).remove(folder));
  await hdfsAdmin(hdfs).put(`${folder}/a.json`, '{"code":7,"isNew":true}\n');
  const sync = resource("HdfsToEsSync", table.name, {
    source: { connection: "lake", path: folder },
    target: { indexRef: table.name, mode: "Replace" },
  });
  await table.apply(migrated, {}, { others: [lakeConnection(hdfs.url), sync] });
  expect(await table.rows("code, is_new")).toEqual([["7", "true"]]);
});

test("dated indices read as one table, which takes no INSERT", async () => {
  const table = openTable();
  const apply = () => table.apply(typed({ at: "date" }), {}, { dated: { field: "at" } });
  onTestFinished(() => search.call("DELETE", `/_index_template/${table.name}`));

  await apply();
  expect(await table.rows()).toEqual([]);
  await table.put("1", { at: "2026-03-01T00:00:00Z", early: 1 }, `${table.name}-2026.03.01`);
  await table.put("2", { at: "2026-03-02T00:00:00Z", late: 2 }, `${table.name}-2026.03.02`);
  await apply();

  expect(await table.rows("early, late")).toEqual([
    ["1", "NULL"],
    ["NULL", "2"],
  ]);
  await expect(hive.query(`INSERT INTO TABLE ${table.name} SELECT * FROM ${table.name}`)).rejects.toThrow();
}, 600_000);

test("a data stream on OpenSearch takes an INSERT, and gives it back", async () => {
  const table = openTable({ server: opensearch, front: await startFront(opensearch) });
  onTestFinished(async () => {
    for (const part of ["_data_stream", "_index_template"]) {
      await searchAdmin(opensearch).call("DELETE", `/${part}/${table.name}`);
    }
  });

  await table.apply(typed({ "@timestamp": "date" }), {}, { dataStream: {} });
  await hive.query(`INSERT INTO TABLE ${table.name} SELECT 'a', CAST('2026-03-02 09:00:00' AS TIMESTAMP)`);

  expect(await table.rows()).toEqual([["a", "2026-03-02 09:00:00"]]);
}, 600_000);

test("a wide object fits, and a Hive 3 metastore takes a table and a change of type", async () => {
  await using third = await startMetastore3();
  const wide = {
    properties: typed(Object.fromEntries(Array.from({ length: 400 }, (_, n) => [`memberNumber${n}`, "keyword"]))),
  };

  for (const table of [openTable(), openTable({ uri: third.uri })]) {
    await table.apply({ code: { type: "keyword" }, wide });
    expect(await table.apply({ code: { type: "boolean" }, wide })).toMatchObject({
      reason: "InSync",
      hive: { columns: 3 },
    });
  }
}, 600_000);
