import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { transforms } from "../../src/api/transforms.ts";
import { parseExact } from "../../src/core/json.ts";
import { compileTransforms } from "../../src/transforms/transforms.ts";

const compile = (...steps) => compileTransforms(transforms.parse(steps));
const apply = (json, ...steps) =>
  JSON.stringify(compile(...steps)(parseExact(json), () => ({ path: "/a", offset: 7 })));
const evaluate = (expression, json = "{}") =>
  apply(json, { set: { result: expression } }, { keep: ["result"] }).slice(10, -1);

test("every spelling of a number is written back as it was read", async () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,24})?([eE][+-]?\d{1,3})?$/);
  const property = fc.property(number, number, (first, second) => {
    const json = `{"a":${first},"b":[${second}]}`;
    expect(JSON.stringify(parseExact(json.replaceAll(/[:,[]/g, "$& ")))).toBe(json);
    expect(evaluate("doc.a", json)).toBe(first);
  });
  await fc.assert(property, { seed: 20_240_331, numRuns: 2000 });
});

test.for(["1.100000000000000002", "1.100000000000000000", "1.1"])(
  "a copied number never gets the digits of its neighbour, %s",
  (net) => {
    const json = `{"sum":{"gross":1.100000000000000001,"net":${net},"fee":2.50,"tax":25e-1,"tip":2.5}}`;
    for (const field of ["gross", "net"]) {
      expect(() => evaluate(`doc.sum.?${field}.orValue(0)`, json)).toThrow("a double cannot tell apart");
    }
    expect(evaluate("doc.sum.net", json)).toBe(net);
    expect(evaluate("[doc.sum.fee, doc.sum.gross * 2]", json)).toBe("[2.50,2.2]");
  },
);

describe("expressions", () => {
  test.for([
    ["doc.status / 100", '{"status":503}', "5"],
    ["doc.price * 2 + 1", '{"price":1.5}', "4.0"],
    ["doc.id - 1", '{"id":9223372036854775807}', "9223372036854775806"],
    ["doc.nanos / 1000000", '{"nanos":1617357600123000000}', "1617357600123"],
    ["[doc.id == 1234567890123456800, doc.id + 1]", '{"id":1234567890123456800}', "[true,1234567890123456801]"],
    ["[doc.a * 2.0, doc.b * 2]", '{"a":1e17,"b":1e+21}', "[200000000000000000.0,2e+21]"],
    ["doc.a > 1 && doc.b == 2", '{"a":1.5,"b":2.0}', "true"],
    ['doc["@t"] + doc.constructor', '{"@t":"a","constructor":"b"}', '"ab"'],
    ['meta.path + ":" + string(meta.offset)', "{}", '"/a:7"'],
    ['"ÃB".lowerAscii() + "ÃB".lower() + ("ãb") . upperAscii()', "{}", '"ÃbãbãB"'],
    ['"a.b.c".replace(".", "$&")', "{}", '"a$&b$&c"'],
    ['["x.matches(", "Y"].filter(s, s.matches("(?i)^y$"))', "{}", '["Y"]'],
    ['{"size": size(doc), "maybe": doc.?absent.orValue(null)}', '{"a":1,"b":2}', '{"size":2,"maybe":null}'],
  ])("%s", ([expression, json, expected]) => {
    expect(evaluate(expression, json)).toBe(expected);
  });

  test("a pattern that would backtrack for years is matched", () => {
    expect(evaluate('doc.a.matches("^(a+)+$")', `{"a":"${"a".repeat(200)}!"}`)).toBe("false");
  });

  test("a missing field blames the record, and lists the fields that it has", () => {
    expect(() => evaluate("doc.title", '{"Title":1}')).toThrow(/set.result: No such key: title. The record has: Title/);
  });
});

test.for([
  [{ set: { a: "doc.b", b: "doc.a", "c.d": "1" } }, '{"a":1,"b":2}', '{"a":2,"b":1,"c":{"d":1}}'],
  [{ rename: { a: "b", b: "a", absent: "z", "x.y": "y" } }, '{"a":1,"b":2,"x":{"y":3}}', '{"x":{},"b":1,"a":2,"y":3}'],
  [{ rename: { a: "__proto__.polluted" } }, '{"a":1}', '{"__proto__":{"polluted":1}}'],
  [{ remove: ["a.b", "c.d", "absent.x"] }, '{"a.b":1,"c":{"d":1,"e":2}}', '{"c":{"e":2}}'],
  [{ keep: ["a.b", "c.d"] }, '{"a.b":1,"c":{"d":1,"e":2},"f":3}', '{"a.b":1,"c":{"d":1}}'],
  [{ lowercaseNames: {} }, '{"ID":1,"User":{"Name":2}}', '{"id":1,"user":{"Name":2}}'],
  [{ filter: "doc.a > 1" }, '{"a":1}', undefined],
  [{ filter: "false", when: "has(doc.b)" }, '{"a":1}', '{"a":1}'],
  [
    { convert: { a: "integer", b: "integer", c: "integer" } },
    '{"a":" +007 ","b":"9223372036854775807","c":["2.0",""]}',
    '{"a":7,"b":9223372036854775807,"c":[2,null]}',
  ],
  [
    { convert: { a: "float", b: "float", c: "boolean", d: "string" } },
    '{"a":".50","b":3,"c":"YES","d":1.10}',
    '{"a":0.50,"b":3.0,"c":true,"d":"1.10"}',
  ],
  [{ parseJson: { field: "a" } }, '{"a":"[1.0]"}', '{"a":[1.0]}'],
  [{ parseJson: { field: "a", target: "." } }, '{"a":"{\\"b\\":2}","c":3}', '{"c":3,"b":2}'],
  [
    { grok: { field: "m", patterns: ["^x", "%{ID:[u][id]:int} (?<rest>.*)"], definitions: { ID: "\\d+" } } },
    '{"m":"12 ok"}',
    '{"m":"12 ok","u":{"id":12},"rest":"ok"}',
  ],
])("%j", ([step, json, expected]) => {
  expect(apply(json, step)).toBe(expected);
});

test("a copy is not changed with its original", () => {
  expect(apply('{"a":{"x":1}}', { set: { b: "doc.a" } }, { remove: ["a.x"] })).toBe('{"a":{},"b":{"x":1}}');
});

describe("a text with many keys", () => {
  const pairs = Array.from({ length: 30_000 }, (_, n) => `k${n}=v`);
  const kv = { kv: { field: "m", target: "t.u" } };

  // Copying the target for each key would take minutes.
  test("fills its target, and leaves a copy of that as it was", () => {
    const doc = JSON.parse(
      apply(JSON.stringify({ m: pairs.join(" "), t: { u: { a: 1 } } }), { set: { b: "doc.t" } }, kv),
    );

    expect([Object.keys(doc.t.u).length, doc.b]).toEqual([30_001, { u: { a: 1 } }]);
  });

  test("is refused if it is a list", () => {
    expect(() => apply(JSON.stringify({ m: pairs.slice(0, 1001) }), kv)).toThrow("more than 1000 different fields");
  });
});

test("dedot blames a record whose keys would nest too deeply together", () => {
  const json = `${`{"${"a.".repeat(99)}a":`.repeat(99)}1${"}".repeat(99)}`;

  expect(() => apply(json, { dedot: { nest: true } })).toThrow(expect.objectContaining({ blame: "record" }));
});

test("reads an Apache log line", () => {
  const message = '2001:db8::1 - ana [10/Oct/2024:13:55:36 -0700] "GET /a?b=1 HTTP/1.1" 200 2326 "-" "curl/8"';
  const steps = [
    { grok: { field: "message", patterns: ["%{COMBINEDAPACHELOG}"] } },
    { date: { field: "timestamp", formats: ["dd/MMM/yyyy:HH:mm:ss Z"] } },
  ];

  expect(JSON.parse(apply(JSON.stringify({ message }), ...steps))).toMatchObject({
    clientip: "2001:db8::1",
    auth: "ana",
    timestamp: "2024-10-10T20:55:36Z",
    request: "/a?b=1",
    response: "200",
    agent: '"curl/8"',
  });
});

test.for([
  ["2024-03-31T01:30:00.123456789+01:00", {}, "2024-03-31T00:30:00.123456789Z"],
  ["2024-03-31 01:30:00,5 UTC", {}, "2024-03-31T01:30:00.5Z"],
  ["2024-07-01 12:00", { timeZone: "Europe/Lisbon" }, "2024-07-01T11:00:00Z"],
  ["2024-07-01", {}, "2024-07-01T00:00:00Z"],
  [1711848600.25, { formats: ["UNIX"] }, "2024-03-31T01:30:00.25Z"],
  [-1, { formats: ["UNIX_MS"] }, "1969-12-31T23:59:59.999Z"],
  [1711848600123, { formats: ["UNIX", "UNIX_MS"] }, "2024-03-31T01:30:00.123Z"],
  ["Sun, 31 Mar 2024 01:30:00 -0300", { formats: ["RFC2822"] }, "2024-03-31T04:30:00Z"],
  ["1/2/2024 01:30:00.000123", { formats: ["d/M/yyyy HH:mm:ss.SSSSSS"] }, "2024-02-01T01:30:00.000123Z"],
  ["5 MARÇO 2024", { formats: ["d MMMM yyyy"], locale: "pt-BR" }, "2024-03-05T00:00:00Z"],
  [" ", {}, null],
])("the date %j with %j", ([value, options, expected]) => {
  expect(JSON.parse(apply(JSON.stringify({ value }), { date: { field: "value", ...options } })).value).toBe(expected);
});

test.for([
  [{ convert: { a: "integer" } }, "1.5", "is not an integer"],
  [{ convert: { a: "integer" } }, "1.000", "Separators are never guessed"],
  [{ convert: { a: "float" } }, "1,5", "Separators are never guessed"],
  [{ date: { field: "a" } }, "01/02/2024", "is not a date in ISO8601"],
  [{ date: { field: "a" } }, "2024-02-30", "is not a date"],
  [{ date: { field: "a" } }, "12:30", "is not a date"],
  [{ parseJson: { field: "a" } }, "{", "Not valid JSON"],
  [{ grok: { field: "a", patterns: ["%{INT:n}"] } }, "none", "No pattern matches"],
  [{ set: { "a.b": "1" } }, "text", '"a" is not an object'],
  [{ set: { b: "1.0 / 0.0" } }, "", "no JSON form"],
])("%j blames the record %j", ([step, a, message]) => {
  expect(() => apply(JSON.stringify({ a }), step)).toThrow(
    expect.objectContaining({ blame: "record", message: expect.stringContaining(message) }),
  );
});

test.for([
  [{ filter: "doc.a +" }, "filter: "],
  [{ filter: '"text"' }, "filter: gives string, but must give bool"],
  [{ set: { a: "hello" } }, "set.a: Unknown variable: hello. Write a field as doc.name"],
  [{ filter: 'doc.a.matches("(")' }, "filter: "],
  [{ remove: ["a"], when: "1" }, "when: gives int"],
  [{ date: { field: "a", timeZone: "Mars/Base" } }, "date.timeZone: "],
  [{ date: { field: "a", formats: ["%Y-%m-%d"] } }, "date.formats[0]: "],
  [{ grok: { field: "a", patterns: ["%{NOPE:x}"] } }, "grok.patterns[0]: no pattern is called NOPE"],
  [{ grok: { field: "a", patterns: ["%{A}"], definitions: { A: "%{A}" } } }, "grok.patterns[0]: A refers to itself"],
])("%j blames the spec, by the field's path", ([step, message]) => {
  expect(() => compile(step)).toThrow(
    expect.objectContaining({ blame: "spec", message: expect.stringContaining(`spec.transforms[0].${message}`) }),
  );
});
