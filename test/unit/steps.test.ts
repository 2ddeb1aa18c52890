// The steps and functions that stand in for Logstash's filters.
import * as fc from "fast-check";
import { DateTime } from "luxon";
import { describe, expect, test } from "vitest";
import { parseExact } from "../../src/core/json.ts";
import { compilePieces } from "../../src/engine/pieces.ts";
import { compileColumns } from "../../src/transforms/columns.ts";
import { compileTransforms } from "../../src/transforms/transforms.ts";
import { city, mmdb } from "../support/mmdb.ts";
import { stepsWith } from "../support/steps.ts";

const CONTENTS = {
  key: "Jefe",
  cities: mmdb({ "192.0.2.0/24": city("Lisboa"), "2001:db8/32": city("Sintra") }),
  old: mmdb({ "32.0.0.0/8": city("Braga") }, 4),
  networks: mmdb({ "192.0.2.0/24": { autonomous_system_number: 64500, autonomous_system_organization: "Example" } }),
};
const META = { timestamp: "2025-01-02T03:00:00.000Z" };

async function apply(doc, step, { contents = CONTENTS, meta = META } = {}) {
  const transform = compileTransforms(await stepsWith([step].flat(), contents));
  return JSON.parse(JSON.stringify(transform(parseExact(JSON.stringify(doc)), () => meta)));
}

/** What a step adds to a document whose field `m` it reads. */
async function extracted(m, operation, options = {}) {
  const doc = await apply({ m }, { [operation]: { field: "m", ...options } });
  expect(doc.m).toEqual(m);
  delete doc.m;
  return doc;
}

const blaming = (blame, message) => expect.objectContaining({ blame, message: expect.stringContaining(message) });

test.for([
  ["a=1 b=\"two words\" c=[x y] junk d= e='' f = 6", {}, { a: "1", b: "two words", c: "x y", d: "e=''", f: "6" }],
  ["a=1 a=2 a=3", {}, { a: ["1", "2", "3"] }],
  ['a="x \\" y" b="open', {}, { a: 'x \\" y', b: '"open' }],
  ["?q=a=b&empty=&n=1", { fieldSplit: "&?" }, { q: "a=b", n: "1" }],
  ["a.b=1 __proto__=2", { target: "t" }, { t: { "a.b": "1", ["__proto__"]: "2" } }],
  ["a:1, b:<2>", { valueSplit: ":", fieldSplit: ",", trimKey: " ", brackets: false }, { a: "1", b: "<2>" }],
  ["a=>1 | b=>x|y", { fieldSplitPattern: " \\| ", valueSplitPattern: "=>" }, { a: "1", b: "x|y" }],
  ["a=1 b=2; c=3", { includeKeys: ["a", "b"], excludeKeys: ["a"], prefix: "p_", trimValue: ";" }, { p_b: "2" }],
  ["nothing here", {}, {}],
  ["x".repeat(50_000), {}, {}],
])("kv %#", async ([text, options, expected]) => {
  expect(await extracted(text, "kv", options)).toEqual(expected);
});

test.for([
  ["[%{a}] %{[b][c]}: %{rest}", "[x] y z: the: end", { a: "x", b: { c: "y z" }, rest: "the: end" }],
  ["%{t} %{+t} %{+t}|%{} %{?skipped} %{z}", "Jan 2 10:00|a b c", { t: "Jan 2 10:00", z: "c" }],
  ["%{+n/2} %{+n/1}", "Silva Ana", { n: "Ana Silva" }],
  ["%{a->} %{b}", "x     y", { a: "x", b: "y" }],
  ["%{a},%{b},%{c}", "x,,", { a: "x", b: "", c: "" }],
  ["%{?k}=%{&k} %{*j}=%{&j};", "user.id=7 b=8; more", { "user.id": "7", b: "8" }],
])("dissect's %s", async ([pattern, text, expected]) => {
  expect(await extracted(text, "dissect", { pattern })).toEqual(expected);
});

test.for([
  ['1,"a ""b"", c",,""', { columns: ["n", "s.t"] }, { n: "1", s: { t: 'a "b", c' }, column3: null, column4: "" }],
  ['"x\ny"||z||\r\n', { separator: "||", skipEmpty: true }, { column1: "x\ny", column2: "z" }],
  ["a,b\r", {}, { column1: "a", column2: "b" }],
  ['"a"\tb', { separator: "\t", quote: "", target: "t" }, { t: { column1: '"a"', column2: "b" } }],
])("csv %j", async ([text, options, expected]) => {
  expect(await extracted(text, "csv", options)).toEqual(expected);
});

test.for(["a\nb", "a\n\nb", "a\rb"])("csv refuses %j, and drops no row", async (text) => {
  await expect(extracted(text, "csv")).rejects.toEqual(blaming("record", "more than one row"));
});

test.for([
  [{ kv: { field: "m", target: "m" } }, { m: "a=1" }, { m: { a: "1" } }],
  [{ kv: { field: "m" } }, { m: ["a=1", "a=2 b=3"] }, { m: ["a=1", "a=2 b=3"], a: ["1", "2"], b: ["3"] }],
  [
    { dedot: {} },
    { l: { "app.io/name": "x", app: "y" }, a: [{ "b.c": 1 }] },
    { l: { "app_io/name": "x", app: "y" }, a: [{ b_c: 1 }] },
  ],
  [
    { dedot: { fields: ["l"], recursive: false } },
    { "a.b": 1, l: { "c.d": { "e.f": 2 } } },
    { "a.b": 1, l: { c_d: { "e.f": 2 } } },
  ],
  [{ dedot: { nest: true } }, { "a.b": 1, a: { c: 2 }, "a.d.e": 3 }, { a: { b: 1, c: 2, d: { e: 3 } } }],
  [{ rename: { "a\\.b": "a.b" } }, { "a.b": 1 }, { a: { b: 1 } }],
  [{ set: { "a.b\\.c": "1" } }, {}, { a: { "b.c": 1 } }],
  [{ set: { ".": 'doc.a.flatten("_").only(["b_c"])' } }, { a: { b: { c: 1 }, d: 2 } }, { b_c: 1 }],
  [
    { parseJson: { field: "m", target: ".", keepField: true, shallow: true } },
    { m: '{"a":{}}', a: { b: 1 } },
    { m: '{"a":{}}', a: {} },
  ],
  [
    { mask: { fields: ["a", "b", "c.d"], keepLast: 4 } },
    { a: 4111222233334444, b: "1234", "c.d": "😀12345", c: { d: [null, "x"] } },
    { a: "************4444", b: "****", "c.d": "**2345", c: { d: [null, "*"] } },
  ],
  [
    { mask: { fields: ["a", "n"], pattern: "\\d{4,}", replacement: "[card]" } },
    { a: "paid 41112222 on 12", n: 7 },
    { a: "paid [card] on 12", n: 7 },
  ],
  // The second test case of RFC 4231.
  [
    { hash: { fields: ["a"], connection: "key" } },
    { a: { b: "what do ya want for nothing?" } },
    { a: { b: "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843" } },
  ],
  [{ dictionary: { field: "a", entries: { 404: { text: "gone" } } } }, { a: 404 }, { a: { text: "gone" } }],
  [
    { dictionary: { field: "a", target: "b", entries: { x: 1 } } },
    { a: "constructor", b: 0 },
    { a: "constructor", b: 0 },
  ],
  [{ dictionary: { field: "a", entries: { x: 1 }, default: "doc.d" } }, { a: ["x", "y"], d: 9 }, { a: [1, 9], d: 9 }],
  [
    {
      dictionary: {
        field: "a",
        patterns: [
          { pattern: "^5", value: "bad" },
          { pattern: ".", value: "ok" },
        ],
      },
    },
    { a: [503, 205] },
    { a: ["bad", "ok"] },
  ],
  [
    { convert: { a: "integer" } },
    { a: ["1.230000e+02", "0x7b", "1e3", "true", false, "-1500E-2"] },
    { a: [123, 123, 1000, 1, 0, -15] },
  ],
  [
    { convert: { a: "boolean", b: "ip" } },
    { a: ["1.0", "0.0"], b: " fe80::1%eth0" },
    { a: [true, false], b: "fe80::1" },
  ],
  [
    { convert: { a: "integer", b: "integer" }, tagOnFailure: ["x", "y"], failureField: "f" },
    { a: "1", b: "no", tags: "x" },
    { a: "1", b: "no", tags: ["x", "y"], f: true },
  ],
  [{ convert: { a: "integer" }, tagOnFailure: ["x"] }, { a: "1" }, { a: 1 }],
  [{ filter: "doc.a", when: "doc.b", tagOnFailure: [] }, {}, {}],
])("%j", async ([step, doc, expected]) => {
  expect(await apply(doc, step)).toEqual(expected);
});

test.for([
  [{ dissect: { field: "m", pattern: "%{a}|%{b}" } }, "x", 'dissect, field "m": The delimiter "|" is missing'],
  [{ csv: { field: "m" } }, '"x', "is never closed"],
  [{ csv: { field: "m" } }, '"x"y', "Text follows the closing quote"],
  [{ csv: { field: "m" } }, "x\ny", "more than one row"],
  [{ kv: { field: "m" } }, 5, 'kv, field "m": It is not text'],
  [{ dedot: {} }, { "a.b": 1, a_b: 2 }, 'Two fields would be called "a_b"'],
  [{ dedot: { nest: true } }, { "a.b": 1, a: 2 }, 'Two fields would be called "a"'],
  [{ convert: { m: "integer" } }, "15e-1", "is not an integer"],
  [{ convert: { m: "integer" } }, "1e999999999", "is not an integer"],
  [{ set: { ".": "doc.m" } }, 1, "did not give a map"],
  [
    { geoip: { field: "m", target: "t", database: { connection: "cities", path: "a" } } },
    "448.0.2.1",
    "is not an IP address",
  ],
])("%j blames the record %j", async ([step, m, message]) => {
  await expect(apply({ m }, step)).rejects.toEqual(blaming("record", message));
});

test.for([
  [{ dissect: { field: "m", pattern: "%{a}%{b}" } }, "dissect.pattern: has two keys with no delimiter"],
  [{ dissect: { field: "m", pattern: "%{&a}" } }, "no %{?name}"],
  [{ kv: { field: "m", fieldSplitPattern: "(" } }, "kv.fieldSplitPattern: a group has no )"],
  [{ mask: { fields: ["m"] }, tagOnFailure: ["x"] }, "cannot go on after a failure"],
  [{ set: { a: 'doc.m.replaceMatches("[", "")' } }, "set.a: a class has no ]"],
  [
    { geoip: { field: "m", target: "t", properties: ["city"], database: { connection: "cities", path: "a" } } },
    '"city" is none of',
  ],
])("%j blames the spec", async ([step, message]) => {
  await expect(apply({}, step)).rejects.toEqual(blaming("spec", message));
});

test.for([
  ['" a ".trim() + "--b-".trim("-") + "éCOLE x".capitalize()', "abÉcole x"],
  ['"a,b".split(",").join("+") + [1, 2.5, true].join()', "a+b12.5true"],
  ['"2024-03".replaceMatches(r"(\\d+)-(?<m>\\d+)", r"\\k<m>/\\1 $1")', "03/2024 $1"],
  ['["A1", 2].lower().replaceMatches("[0-9]", "")', ["a", 2]],
  [
    '["a1b22".splitMatches("[0-9]+"), "a1b22".findAll("[0-9]+"), "ab".find("[0-9]")]',
    [["a", "b", ""], ["1", "22"], ""],
  ],
  ['"a%20%C3%A9+100% %FF".urlDecode() + "é/".urlEncode()', "a é+100% %FF%C3%A9%2F"],
  ['"é".base64Encode() + "w6k=".base64Decode() + "aéé".truncateBytes(4)', "w6k=éaé"],
  ['["abc".md5(), "abc".sha1()]', ["900150983cd24fb0d6963f7d28e17f72", "a9993e364706816aba3e25717850c26c9cd0d89d"]],
  [
    '["".murmur3(), "hello".murmur3(), "The quick brown fox jumps over the lazy dog".murmur3()]',
    [0, 0x248bfa47, 0x2e4ff723],
  ],
  ['["10.1.2.3", "11.0.0.1", "::ffff:10.0.0.1", "x"].map(a, a.inCidr("10.0.0.0/8"))', [true, false, true, false]],
  ["[[3, 1], [1], 2].flatten().distinct().sort()", [1, 2, 3]],
  ['toJson(doc.o.merge({"b": [1]}))', '{"a":1,"b":[1]}'],
  [
    '[toText(doc.?x, "-"), toText(doc.?l, "-"), toText(doc.o), toText(doc.?n.?a, "null")]',
    ["-", "1,x", '{"a":1}', "null"],
  ],
  [
    "[toList(doc.?x), toList(doc.n), toList(1), appended(doc.?x, 1), appended(doc.?l, 2)]",
    [[], [], [1], 1, [1, "x", 2]],
  ],
  ['toInt([" 1,234.9", "-0.5", "0x10", true, null, 2.7])', [1234, 0, 16, 1, null, 2]],
  ['[toDouble("1,000.5"), toBool(["Y", "0.0", "", "maybe"])]', [1000.5, [true, false, false, "maybe"]]],
])("%s", async ([expression, expected]) => {
  expect((await apply({ o: { a: 1 }, l: [1, "x"], n: null }, { set: { result: expression } })).result).toEqual(
    expected,
  );
});

describe("dates", () => {
  const date = async (m, format, options = {}, others = {}) =>
    (await apply({ m, ...others }, { date: { field: "m", formats: [format], ...options } })).m;

  test.for([
    ["Dec 31 23:58:00", "2024-12-31T23:58:00Z"],
    ["Jan  2 09:00:00", "2025-01-02T09:00:00Z"],
    ["Jan 9 09:00:00", "2024-01-09T09:00:00Z"],
    ["Feb 29 00:00:00", "2024-02-29T00:00:00Z"],
  ])("%s is in the last year that is not after its message", async ([text, expected]) => {
    expect(await date(text, "MMM d HH:mm:ss")).toBe(expected);
  });

  test.for(["MMM d HH:mm:ss", "MMM d HH:mm:ss.SSS Z", "d MMMM"])(
    "%s refuses a text that it does not fit",
    async (format) => {
      await expect(date("soon", format)).rejects.toEqual(blaming("record", "is not a date"));
    },
  );

  test("a format with no year leaves other spellings to the next, and tries each form of an offset", async () => {
    expect(await date("2020-05-06", "", { formats: ["MMM d HH:mm:ss", "ISO8601"] })).toBe("2020-05-06T00:00:00Z");
    expect(await date("3 March 10:00 +05:30", "d MMMM HH:mm Z")).toBe("2024-03-03T04:30:00Z");
  });

  test("takes the year from yearFrom, and says so if a record has no time", async () => {
    expect(await date("29 February", "d MMMM", { yearFrom: "doc.at" }, { at: "2023-06-01" })).toBe(
      "2020-02-29T00:00:00Z",
    );
    await expect(apply({ m: "1 May" }, { date: { field: "m", formats: ["d MMM"] } }, { meta: {} })).rejects.toEqual(
      blaming("record", "Set yearFrom"),
    );
  });

  test.for([
    ["Asia/Tokyo", "2024-07-01T03:00:00Z"],
    ["-03:30", "2024-07-01T15:30:00Z"],
    ["UTC+2", "2024-07-01T10:00:00Z"],
    ["PDT", "2024-07-01T19:00:00Z"],
    [null, "2024-07-01T11:00:00Z"],
  ])("in the zone %s that a field names", async ([zone, expected]) => {
    const options = { timeZoneField: "zone", timeZone: "Europe/Lisbon" };
    expect(await date("2024-07-01 12:00:00", "ISO8601", options, { zone })).toBe(expected);
  });

  test("refuses a zone that a field names wrongly", async () => {
    await expect(date("2024-07-01", "ISO8601", { timeZoneField: "z" }, { z: "Mars" })).rejects.toThrow(
      "zone or offset",
    );
  });

  test.for(["EEE, dd MMM yyyy HH:mm:ss.SSS ZZZ", "d/M/yyyy H:m:s.SSS z", "yyyy-MM-dd'T'HH:mm:ss.SSSZZ"])(
    "reads back what Luxon writes as %s",
    async (format) => {
      const transform = compileTransforms(await stepsWith([{ date: { field: "m", formats: ["ISO8601", format] } }]));
      const zones = fc.constantFrom("Asia/Kathmandu", "America/Phoenix", "UTC");
      const property = fc.property(fc.integer({ min: -3e11, max: 5e12 }), zones, (milliseconds, zone) => {
        const m = DateTime.fromMillis(milliseconds, { zone }).toFormat(format, { locale: "en-US" });
        fc.pre(!format.endsWith("z") || milliseconds > 6e11);
        expect(transform({ m }, () => ({})).m).toBe(new Date(milliseconds).toISOString());
      });
      await fc.assert(property, { seed: 19, numRuns: 300 });
    },
  );

  test.for(["Mon 02 Jan 2024", "Wed 31 Apr 2024", "Wed 29 Feb 2023"])("%s does not exist", async (text) => {
    await expect(date(text, "EEE dd MMM yyyy")).rejects.toThrow("no such day");
  });
});

describe("geoip", () => {
  const geoip = (m, connection, options = {}) =>
    extracted(m, "geoip", { target: "client", database: { connection, path: "a" }, ...options });

  test("gives ECS fields, legacy ones, or only some", async () => {
    const location = { lat: 38.72, lon: -9.14 };

    expect(await geoip("192.0.2.7", "cities")).toEqual({
      client: {
        ip: "192.0.2.7",
        geo: {
          continent_code: "EU",
          country_iso_code: "PT",
          country_name: "Portugal",
          region_iso_code: "PT-11",
          region_name: "Lisbon",
          city_name: "Lisboa",
          timezone: "Europe/Lisbon",
          location,
        },
      },
    });
    expect((await geoip("2001:db8::1", "cities", { names: "Legacy" })).client).toMatchObject({
      city_name: "Sintra",
      country_code2: "PT",
      latitude: 38.72,
      location,
    });
    expect(await geoip("::ffff:192.0.2.7", "networks", { properties: ["as.number"] })).toEqual({
      client: { as: { number: 64500 } },
    });
  });

  test("takes a country with no names, and blames the spec for a database of another layout", async () => {
    const placed = (record) =>
      apply(
        { ip: "192.0.2.1" },
        { geoip: { field: "ip", target: "at", database: { connection: "own", path: "/a.mmdb" } } },
        { contents: { own: mmdb({ "192.0.2.0/24": record }) } },
      );

    expect((await placed({ country: { iso_code: "PT" } })).at.geo).toEqual({ country_iso_code: "PT" });
    await expect(placed({ country: "Portugal" })).rejects.toThrow(blaming("spec", "is not laid out as MaxMind's"));
  });

  test("leaves an unknown address alone, or tags it", async () => {
    const step = { geoip: { field: "m", target: "t", database: { connection: "cities", path: "a" } } };

    expect(await geoip("10.0.0.1", "cities")).toEqual({});
    // Its first byte is 32, as that of the database's one network is.
    expect(await geoip("2001:db8::1", "old")).toEqual({});
    expect(await apply({ m: "10.0.0.1" }, { ...step, tagOnFailure: ["x"] })).toEqual({ m: "10.0.0.1", tags: ["x"] });
  });
});

test("userAgent gives ECS fields or legacy ones", async () => {
  const header =
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0.6099.71 Safari/537.36";

  expect(await extracted(header, "userAgent")).toEqual({
    user_agent: {
      name: "Chrome",
      version: "120.0.6099.71",
      os: { name: "Mac OS X", version: "10.15.7", full: "Mac OS X 10.15.7" },
      device: { name: "Mac" },
    },
  });
  expect(await extracted("x".repeat(100_000), "userAgent", { names: "Legacy", target: "." })).toEqual({
    name: "Other",
    os: "Other",
    os_name: "Other",
    os_full: "Other",
    device: "Other",
  });
});

test("a batch keeps no document for each piece, which would take a hundred times its size", async () => {
  const split = compilePieces([{ split: { field: "l", target: "n" } }]);
  const piece = (await split({ count: 1, document: () => ({ a: 1, l: [7] }), meta: () => ({}) })).pieceOf(0);

  expect(piece.result).toEqual({ a: 1, n: 7 });
  expect(piece.result).not.toBe(piece.result);
});

describe("a dictionary's file", () => {
  const lookUp = async (path, table) => {
    const steps = await stepsWith([{ dictionary: { field: "m", file: { connection: "table", path } } }], { table });
    return JSON.stringify(compileTransforms(steps)({ m: "007" }, () => ({})).m);
  };

  test.for([
    ["a.csv", '\ufeff007,"Bond, J"\r\n\r\n7,x\r\n', '"Bond, J"'],
    ["a.csv", "7,x,\r,,\r  \r007,Bond,\r", '"Bond"'],
    ["a.json", '{"007": {"n": 9223372036854775807}}', '{"n":9223372036854775807}'],
    ["a.yml.gz", "007: [9223372036854775807, no]\n7: x", '[9223372036854775807,"no"]'],
  ])("%s is read", async ([path, table, expected]) => {
    expect(await lookUp(path, table)).toBe(expected);
  });

  test.for([
    ["a.csv", "a,b,secret", "row 1 is not a key and a value with a comma between them"],
    ["a.csv", "a,b\nc;secret", "row 2 is not a key and a value with a comma between them"],
    ["a.csv", 'a,"secret', "it is not CSV whose quotes each enclose a whole cell"],
    ["a.csv", "\ufeff\r\n", "it is empty"],
    ["a.csv", "", "it is empty"],
    ["a.json", '{"secret', "it is not a JSON object"],
    ["a.yaml", "- secret", "it is not a YAML mapping"],
  ])("%s holding %j is refused, and not quoted", async ([path, table, message]) => {
    await expect(lookUp(path, table)).rejects.toThrow(new Error(message));
  });
});

describe("columns", () => {
  const after = async (steps, ...source) => compileColumns(await stepsWith(steps, CONTENTS))(...source);
  const geoip = {
    field: "m",
    target: "c",
    properties: ["geo.location"],
    database: { connection: "cities", path: "a" },
  };

  test("addresses and points have their types even where the source has no schema", async () => {
    const steps = [
      { geoip },
      { rename: { "c.geo": "place" } },
      { convert: { a: "ip", b: "ip" } },
      { mask: { fields: ["b"] } },
    ];

    expect(await after(steps)).toEqual([
      { name: "a", type: "ip" },
      { name: "place.location", type: "geoPoint" },
    ]);
    expect(await after([{ convert: { a: "integer" } }])).toBeUndefined();
  });

  test.for([
    [{ hash: { fields: ["n"], connection: "key" } }, { n: "text", "a.b": "date" }],
    [
      { convert: { n: "boolean" }, tagOnFailure: ["x"] },
      { n: undefined, "a.b": "date", tags: undefined },
    ],
    [{ dedot: {} }, { n: "integer", a_b: "date" }],
    [{ dictionary: { field: "n", entries: {} } }, { n: undefined, "a.b": "date" }],
    [{ split: { field: "n", target: "item" } }, { "a.b": "date", item: "integer" }],
    [{ dissect: { field: "n", pattern: "%{n} %{x}" } }, { n: undefined, "a.b": "date", x: undefined }],
  ])("after %j", async ([step, expected]) => {
    const columns = await after(
      [step],
      [
        { name: "n", type: "integer" },
        { name: "a.b", type: "date" },
      ],
    );

    expect(Object.fromEntries(columns.map(({ name, type }) => [name, type]))).toStrictEqual(expected);
  });
});
