import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseExact } from "../../src/core/json.ts";
import { fieldsOf, splitHits } from "../../src/elasticsearch/hit-page.ts";
import { declaredType, hiveTypeOf, mappedFields } from "../../src/formats/writing/columns.ts";
import { rowOf } from "../../src/formats/writing/fit.ts";
import { cli } from "../support/cli.ts";
import { resource } from "../support/manifests.ts";

test("a source keeps its text, and loses the comments and line breaks that it was sent with", () => {
  const source = '{ /**/ "a": "é/*", // "}\r\n "b": /* * ] */ 1.0 }';
  const { hits } = splitHits(
    Buffer.from(`{"hits":{"hits":[{"_id":"日","_source":${source},"sort":[1]},{"_id":"2"}]}}`),
  );
  expect(hits.map((hit) => [fieldsOf(hit), hit.source?.toString()])).toEqual([
    ['{"_id":"日","_source":null,"sort":[1]}', '{"a":"é/*","b":1.0}'],
    ['{"_id":"2"}', undefined],
  ]);
});

test("a reply splits into its hits whatever their sources hold, and never when it is cut short", async () => {
  const text = fc.oneof(fc.string(), fc.constantFrom("_source", '"hits":[', '"_source":', "\\", "/*", "}]"));
  const source = fc.dictionary(text, fc.oneof(text, fc.jsonValue()));
  const hits = fc.array(fc.record({ _id: text, source, indent: fc.constantFrom(0, 2) }), { maxLength: 5 });
  await fc.assert(
    fc.property(hits, fc.nat(), (sent, cut) => {
      const written = sent.map(
        ({ _id, source, indent }) =>
          `{"_id":${JSON.stringify(_id)},"_source":${JSON.stringify(source, null, indent)},"sort":[1]}`,
      );
      const reply = `{"hits":{"hits":[${written.join()}]}}`;
      const { envelope, hits: found } = splitHits(Buffer.from(reply));
      expect(envelope).toBe('{"hits":{"hits":[]}}');
      expect(found.map((hit) => [JSON.parse(fieldsOf(hit))._id, String(hit.source)])).toEqual(
        sent.map(({ _id, source }) => [_id, JSON.stringify(source)]),
      );
      expect(() => JSON.parse(splitHits(Buffer.from(reply.slice(0, cut % reply.length))).envelope)).toThrow();
    }),
    { seed: 6, numRuns: 300 },
  );
});

const fit = (type, json) =>
  JSON.stringify(rowOf(parseExact(`{"v":${json}}`), [{ name: "v", from: "v", type: declaredType(type) }], true)[0]);

test.for([
  ["int", '"12"', "12"],
  ["bigint", "9.223372036854775807e18", "9223372036854775807"],
  ["double", "0.10000000000000001", "0.1"],
  ["decimal(38,9)", "12345678901234567890.123456789", "12345678901234567890.123456789"],
  ["timestamp", '"2024-03-31T03:30:00.123456000+02:00"', '"2024-03-31 01:30:00.123456"'],
  ["timestamp", '"2024-03-31T03:30:00Z"', '"2024-03-31 03:30:00"'],
  ["array<int>", "1", "[1]"],
  ["string", "[1.0]", '"[1.0]"'],
])("%s takes %s", ([type, json, expected]) => expect(fit(type, json)).toBe(expected));

test.for([
  ["int", "2147483648"],
  ["int", "[1]"],
  ["bigint", "1.5"],
  ["bigint", "9223372036854775808"],
  ["double", "9007199254740993"],
  ["double", "1e-999"],
  ["decimal(4,2)", "1.234"],
  ["decimal(4,2)", "123"],
  ["timestamp", '"2024-03-31T01:30:00.123456789Z"'],
  ["array<int>", "[[1]]"],
])("%s refuses %s", ([type, json]) => expect(() => fit(type, json)).toThrow(/The field "v" holds/));

test("indices that disagree get a type that holds both, and an unmapped field is not dropped", () => {
  const mappings = [
    { a: { type: "integer" }, b: { type: "long" }, c: { properties: { x: { type: "ip" } } } },
    {
      a: { type: "long" },
      b: { type: "keyword" },
      c: { properties: { "y-z": { type: "date", format: "epoch_second" } } },
    },
  ];
  const columns = mappedFields(
    mappings.map((properties) => ({ properties })),
    [],
  ).map((field) => ({ ...field, from: field.name }));
  expect(columns.map(({ type }) => hiveTypeOf(type))).toEqual(["bigint", "string", "struct<x:string,`y-z`:bigint>"]);
  expect(() => rowOf({ c: { other: 1 } }, columns, false)).toThrow('"c.other" has no place');
});

test("validate names what is wrong with an export", async () => {
  const cases = {
    "spec.source.index": { source: { index: "logs,tributary-state" } },
    "spec.target.path": { target: { path: "/exports/.." } },
    "spec.target.compression": { target: { compression: "snappy" } },
    "spec.target.columns": { target: { columns: [{ name: "a" }, { name: "a" }] } },
  };
  const manifests = [...Object.values(cases), {}].map(({ source, target }, n) =>
    resource("EsToHdfsSync", `e${n}`, {
      source: { connection: "search", index: "logs-*", ...source },
      target: { connection: "lake", path: "/exports/logs/", ...target },
    }),
  );
  const { exitCode, stdout, stderr } = await cli(["validate"], manifests);
  expect(exitCode).toBe(1);
  expect(stderr.match(/spec\.\w+\.\w+/g)).toEqual(Object.keys(cases));
  expect(stdout).toMatch(/e4 is valid/);
});
