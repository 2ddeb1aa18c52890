import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseHiveType } from "../../src/formats/hive/types.ts";
import { addressProperties, changesBetween, defineTable } from "../../src/kinds/es-index/hive/definition.ts";
import { checkLiveTable } from "../../src/kinds/es-index/hive/schema.ts";
import { resource } from "../support/manifests.ts";

const index = resource("EsIndex", "logs", {});
const define = (properties, existing, hive = {}) =>
  defineTable({ index, hive, owner: "me", urls: ["http://search:9200"], mappings: [{ properties }] }, existing);
const keywords = (names) => Object.fromEntries(names.map((name) => [name, { type: "keyword" }]));

/** As the handler resolves each column. */
function fieldsOf({ columns, parameters }) {
  const aliases = new Map(parameters["es.mapping.names"].split(",").map((pair) => pair.split(":")));
  return columns.map(({ name }) => [name, aliases.get(name) ?? name]);
}

test("each field has a column of its own or is named as omitted, and keeps its column as others come", async () => {
  const name = fc.string({ unit: fc.constantFrom(..."aAbá_-@ 1,:名"), minLength: 1, maxLength: 3 });
  const property = fc.property(fc.uniqueArray(name, { maxLength: 30 }), fc.nat(30), (names, count) => {
    const { table: before } = define(keywords(names.slice(0, count)));
    const { table, omitted } = define(keywords(names), before);
    const [id, ...fields] = fieldsOf(table);

    expect(id).toEqual(["_id", "_metadata._id"]);
    expect([...fields.map(([, field]) => field), ...omitted.map(({ path }) => path)].sort()).toEqual(names.toSorted());
    expect(new Set(fields.map(([column]) => column)).size).toBe(fields.length);
    for (const [column] of fields) expect(column).toMatch(/^[a-z0-9]\w*$/);
    expect(fieldsOf(table).slice(0, before.columns.length)).toEqual(fieldsOf(before));
    expect(changesBetween(table, define(keywords(names), table).table)).toEqual([]);
  });
  await fc.assert(property, { seed: 20_260_302, numRuns: 300 });
});

test("a dotted name in a manifest is a path, and a member never takes a column's name", () => {
  const properties = { ...keywords(["a.b", "a.uid", "a._id", "${env.HOME}"]), alias: { type: "alias" }, none: {} };
  const { table, omitted } = define(properties, undefined, { columnNames: { _id: "uid" } });

  expect(table.columns.map(({ name }) => name)).toEqual(["uid", "a"]);
  const members = parseHiveType(table.columns[1].type).fields.map(({ name }) => name);
  expect(members).toEqual(["id", "b", expect.stringMatching(/^uid_\w{6}$/)]);
  expect(omitted.map(({ path }) => path)).toEqual(["${env", "none"]);
});

test("a URL's default port and its path are spelt out for the handler", () => {
  expect(addressProperties(["https://a/search/", "https://b:9243/search"])).toEqual({
    "es.nodes": "https://a:443,https://b:9243",
    "es.net.ssl": "true",
    "es.nodes.path.prefix": "/search",
  });
  expect(() => addressProperties(["https://a", "http://b"])).toThrow("one scheme");
});

test.for([
  [{ "es.net.http.auth.pass": "hunter2" }, "may hold a secret"],
  [{ "es.net.ssl.truststore.pass": "hunter2" }, "may hold a secret"],
  [{ "es.net.http.header.Authorization": "hunter2" }, "may hold a secret"],
  [{ "es.net.ssl.truststore.location": "https://me:hunter2@host/store" }, "may hold a secret"],
  [{ "es.resource.write": "other" }, "cannot be set"],
  [{ "tributary.owner": "other" }, "must be a setting"],
])("the property %j is refused", ([properties, problem]) => {
  const check = () => checkLiveTable({ properties }, "logs");
  expect(check).toThrow(problem);
  expect(check).not.toThrow("hunter2");
});

test("other properties reach the table", () => {
  const properties = {
    "es.net.http.auth.user": "hive",
    "es.keystore.location": "hdfs:///keys",
    "es.nodes.wan.only": "false",
  };
  checkLiveTable({ properties }, "logs");
  expect(define({}, undefined, { properties }).table.parameters).toMatchObject(properties);
});
