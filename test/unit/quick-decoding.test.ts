// Each quick way to decode or encode, against the plain way that it stands in for.
import * as fc from "fast-check";
import { isUtf8 } from "node:buffer";
import { expect, test } from "vitest";
import { connectJson } from "../../src/connectors/kafka/connect-json.ts";
import { unwrapped } from "../../src/connectors/kafka/connect-schema.ts";
import { ExactNumber, numberOf, parseExact, parseRecordJson } from "../../src/core/json.ts";
import { compileChanges } from "../../src/engine/addressing.ts";
import { shortestFloat } from "../../src/formats/decimal-digits.ts";
import { decimalOf, doubleOf, timestampOf, unscaledOf } from "../../src/formats/exact-values.ts";
import { JsonWriter } from "../../src/formats/json-writer.ts";
import { jsonMessages, jsonValueOf } from "../../src/formats/messages.ts";
import { compileExpression } from "../../src/transforms/expression.ts";

const seeded = (numRuns) => ({ seed: 20_270_102, numRuns });

/** A result as text that tells an exact number from a double, or else the error. */
function outcomeOf(compute) {
  try {
    return JSON.stringify(compute(), function (key, value) {
      if (this[key] instanceof ExactNumber) return `exactly ${this[key].text}`;
      return Buffer.isBuffer(this[key]) ? this[key].toString() : Object.is(value, -0) ? "minus zero" : value;
    });
  } catch (error) {
    return `${error.reason}: ${error.message}`;
  }
}

const NUMBER = fc.oneof(
  fc.stringMatching(/^-?(0|[1-9]\d{0,19})(\.\d{1,19})?([eE][+-]?\d{1,3})?$/),
  fc.stringMatching(/^-?0\.0{4,7}\d{1,9}$/),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  fc.constantFrom("-0", "0", "1e999", "10.50", "999999999999999", "9007199254740993", "0.000001", "1e21", "1e+21"),
);
const NAME = fc.constantFrom("id", "\\u0069d", "a", "a.b", "b", "1", "0", "é", "\\u00e9", "__proto__", "_id", "t");
const TEXT = fc.oneof(
  fc.constantFrom('"x"', '"1.0"', '":1.0,"', '"\\\\"', '"\\",1.0"', '"2024-03-31T01:30:00Z"', '"\\u0078"', '"[1e999]"'),
  fc.string({ unit: "binary", maxLength: 4 }).map((text) => JSON.stringify(text)),
);
const GAP = fc.constantFrom("", "", " ", "\t");
const { value: JSON_TEXT, object: OBJECT_TEXT } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, NUMBER, TEXT, fc.constantFrom("true", "false", "null"), tie("list"), tie("object")),
  list: fc.array(tie("value"), { maxLength: 3 }).map((items) => `[${items}]`),
  object: fc
    .array(fc.tuple(NAME, GAP, tie("value")), { maxLength: 6 })
    .map((fields) => `{${fields.map(([name, gap, value]) => `${gap}"${name}"${gap}:${gap}${value}${gap}`)}}`),
}));

const EDIT = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom("", "1.0", ...'{}[]":,\\-+.0e'));
const oftenDamaged = (texts) =>
  fc
    .tuple(texts, fc.option(EDIT, { freq: 2 }))
    .map(([text, edit]) => (edit ? [...text].toSpliced(edit[0] % text.length, edit[1], edit[2]).join("") : text));

test("parsing keeps the same numbers as a reviver would, and fails in the same words", async () => {
  const revive = (_, value, { source }) => (typeof value === "number" ? numberOf(source) : value);
  const property = fc.property(oftenDamaged(JSON_TEXT), (text) => {
    expect(outcomeOf(() => parseExact(text))).toBe(outcomeOf(() => JSON.parse(text, revive)));
  });
  await fc.assert(property, { ...seeded(5000), examples: [["{1.0:2}"], ["[01.0]"], ["[[1e999,1.0]]"]] });
});

test("an exact number does not count as a level of nesting", () => {
  const nested = (levels) => `${"[".repeat(levels)}"[[",1.0${"]".repeat(levels)}`;
  expect(JSON.stringify(parseRecordJson(nested(100)))).toBe(nested(100));
  expect(() => parseRecordJson(nested(101))).toThrow(/nested more than 100/);
});

function written(write) {
  const json = new JsonWriter(1);
  write(json);
  return json.bytes.toString();
}

test("a whole double of any size is not spelled as an integer", () => {
  expect(JSON.stringify([3, -1e20, 1e21].map(doubleOf))).toBe("[3.0,-100000000000000000000.0,1e+21]");
});

test("the writer spells every value as JSON.stringify does", async () => {
  const decimal = fc.tuple(fc.maxSafeInteger(), fc.nat(16), fc.integer({ min: -24, max: 6 }));
  const value = fc.oneof(
    JSON_TEXT.map(parseExact),
    fc.double(),
    fc.float().map(shortestFloat),
    decimal.map(([whole, digits, exponent]) => Number(`${String(whole).slice(0, digits + 2)}e${exponent}`)),
    fc.string({ unit: fc.constantFrom(...'ab"\\\n\x7fé日', "🌊", "\ud800"), maxLength: 100, size: "max" }),
    fc.string({ maxLength: 100, size: "max" }),
  );
  const property = fc.property(fc.array(value), (values) => {
    expect(written((json) => json.value(values))).toBe(JSON.stringify(values));
  });
  await fc.assert(property, {
    ...seeded(2000),
    examples: [[[1e-6, 1e9, 999_999_999.5, 1e15, 0.1 + 0.2, 0.9999999999, -0]]],
  });
});

test("stored text is written as its string would be, or not at all", async () => {
  const piece = fc.oneof(
    { weight: 9, arbitrary: fc.string({ unit: "binary" }) },
    { weight: 1, arbitrary: fc.uint8Array() },
  );
  const property = fc.property(
    fc.array(fc.oneof(piece, fc.string(), fc.constant("é".repeat(130))), { maxLength: 3 }),
    (pieces) => {
      const [text, json] = [Buffer.concat(pieces.map((each) => Buffer.from(each))), new JsonWriter(1)];
      const write = () => json.utf8(Buffer.concat([Buffer.of(0xff), text, Buffer.of(0xff)]), 1, text.length + 1);
      if (isUtf8(text)) write();
      else expect(write).toThrow(/not valid UTF-8/);
      expect(json.bytes.toString()).toBe(isUtf8(text) ? JSON.stringify(text.toString()) : "");
    },
  );
  await fc.assert(property, seeded(2000));
});

test("a float gets the digits that toPrecision finds", async () => {
  const plainly = (value) =>
    [6, 7, 8, 9]
      .map((digits) => Number(value.toPrecision(digits)))
      .find((short) => value && Math.fround(short) === value);
  const bits = fc.noBias(fc.integer()).map((word) => new Float32Array(Int32Array.of(word).buffer)[0]);
  const halves = fc.integer().map((whole) => Math.fround(whole / 64));
  const property = fc.property(fc.array(fc.oneof(bits, halves, fc.float()), { minLength: 50 }), (values) => {
    expect(values.map(shortestFloat)).toEqual(values.map((value) => plainly(value) ?? value));
  });
  await fc.assert(property, seeded(500));
});

test("decimals and times come out the same from a number as from a bigint", async () => {
  const count = fc.oneof(fc.maxSafeInteger(), fc.integer({ min: -2000, max: 2000 }));
  const property = fc.property(
    count,
    fc.integer({ min: -2, max: 18 }),
    fc.constantFrom(3, 6, 9),
    (whole, scale, digits) => {
      expect(outcomeOf(() => decimalOf(whole, scale))).toBe(outcomeOf(() => decimalOf(BigInt(whole), scale)));
      expect(outcomeOf(() => timestampOf(whole, digits))).toBe(outcomeOf(() => timestampOf(BigInt(whole), digits)));
      if (Math.abs(whole) <= 8.64e15) expect(timestampOf(whole, 3)).toBe(new Date(whole).toJSON().replace(".000", ""));
      const hex = BigInt.asUintN(128, BigInt(whole)).toString(16).padStart(32, "0");
      expect(BigInt(unscaledOf(Buffer.from(hex, "hex")))).toBe(BigInt(whole));
    },
  );
  await fc.assert(property, seeded(2000));
});

test("Debezium's times come out the same from a number as from its exact text", async () => {
  const name = fc.constantFrom("Date", "Timestamp", "MicroTimestamp", "NanoTimestamp", "Time", "MicroDuration");
  const count = fc.oneof(fc.maxSafeInteger(), fc.integer(), fc.constantFrom(2_145_042_906, -2_147_472_692));
  const property = fc.property(name, count, (type, whole) => {
    const decoded = (payload) => () => unwrapped({ schema: { name: `io.debezium.time.${type}` }, payload }, "ISO8601");
    expect(outcomeOf(decoded(whole))).toBe(outcomeOf(decoded(new ExactNumber(String(whole)))));
  });
  await fc.assert(property, seeded(2000));
});

const messagesOf = (text) =>
  jsonMessages({ count: 1, id: () => "place", meta: () => ({ topic: "t" }), raw: () => Buffer.from(text) });

test.for([
  [[], { idExpression: "doc.id" }],
  [[], { idExpression: "doc['é']", routingExpression: "meta.topic", deleteWhen: "has(doc.a)" }],
  [[{ filter: "has(doc.a.b)", when: "has(doc.a)" }], {}],
  [[{ filter: "doc.size() > 2" }], {}],
  [[], { index: undefined, dated: { name: "i", field: "a.b", period: "Day", formats: ["ISO8601", "UNIX"] } }],
])("parsing only the fields that are read changes nothing: %j %j", async ([transforms, target]) => {
  const toChange = compileChanges(transforms, { index: "i", ...target });
  const property = fc.property(oftenDamaged(OBJECT_TEXT), fc.boolean(), (text, isState) => {
    const records = { ...messagesOf(text), isState };
    // JSON that comes as a string is parsed whole.
    const whole = { ...records, json: (record) => records.json(record).toString() };
    expect(outcomeOf(() => toChange(records, 0, 1))).toBe(outcomeOf(() => toChange(whole, 0, 1)));
  });
  await fc.assert(property, seeded(1000));
});

test("an id is taken from a record without parsing the rest", () => {
  const records = { ...messagesOf('{"id":1,"a":[1.0],"id":2.50}'), document: expect.unreachable };
  expect(compileChanges([], { index: "i", idExpression: "doc.id" })(records, 0, 1).id).toBe("2.50");
});

test("a filter that fails and goes on leaves its tag on JSON too", () => {
  const toChange = compileChanges([{ filter: "doc.missing > 1", tagOnFailure: ["odd"] }], { index: "i" });
  expect(String(toChange(messagesOf('{"a":1}'), 0, 1).source)).toBe('{"a":1,"tags":["odd"]}');
});

test.for(["ISO8601", "Number"])(
  "a Connect schema that has been seen before reads the same, under %s",
  async (timeFormat) => {
    const fieldOf = (field, name) => ({ field, type: "int64", name: `io.debezium.time.${name}` });
    const schemas = [
      null,
      {
        type: "struct",
        fields: [fieldOf("a", "Date"), { field: "b", type: "struct", fields: [fieldOf("id", "Time")] }],
      },
      {
        type: "struct",
        fields: [fieldOf("a", "Date"), { field: "a", type: "array", items: fieldOf("", "Timestamp") }],
      },
    ].map((schema) => JSON.stringify(schema));
    const ending = fc.constantFrom("}", "}", "} ", ',"schema":{}}', ',"payload":1}', ',"more":1}');
    const message = fc
      .tuple(fc.constantFrom(...schemas), JSON_TEXT, ending)
      .map(([schema, payload, end]) => `{"schema":${schema},"payload":${payload}${end}`);
    const property = fc.property(oftenDamaged(message), (text) => {
      const bytes = Buffer.from(text);
      const plainly = outcomeOf(() => unwrapped(jsonValueOf(bytes), timeFormat));
      expect(outcomeOf(() => connectJson(timeFormat).decode(bytes))).toBe(plainly);
    });
    await fc.assert(property, seeded(1500));

    const decode = (payload) =>
      connectJson(timeFormat).decode(Buffer.from(`{"schema":${schemas[1]},"payload":${payload}}`));
    expect(decode("{}").schema).toBe(decode('{"a":1}').schema);
  },
);

test.for(['doc.a == "x"', 'doc.a.b != "x"', 'doc["é"] != "1.0"'])("%s gives what CEL itself does", async (source) => {
  const [quick, plain] = [source, `true ? (${source}) : false`].map((each) => compileExpression(each, "filter"));
  const property = fc.property(OBJECT_TEXT.map(parseExact), (doc) => {
    expect(outcomeOf(() => quick(doc))).toBe(outcomeOf(() => plain(doc)));
  });
  await fc.assert(property, {
    ...seeded(500),
    examples: [[{ a: "x" }], [{ a: { b: "x" }, é: "1.0" }], [{ a: { b: "y" } }]],
  });
});
