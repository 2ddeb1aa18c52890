import avro from "avsc";
import * as fc from "fast-check";
import protobuf from "protobufjs";
import { expect, test } from "vitest";
import { unwrapped } from "../../src/connectors/kafka/connect-schema.ts";
import { compile as compileAvro } from "../../src/connectors/kafka/registry/avro.ts";
import { compile as compileJson } from "../../src/connectors/kafka/registry/json-schema.ts";
import { compile as compileProtobuf } from "../../src/connectors/kafka/registry/protobuf.ts";
import { isUnavailable, mayHoldUnavailable } from "../../src/connectors/kafka/unavailable.ts";
import { Fault } from "../../src/core/fault.ts";

const FIRST = Buffer.of(0);
const proto3 = (text) => compileProtobuf(`syntax = "proto3"; ${text}`, []);
const jsonOf = (schema, ...bytes) =>
  JSON.stringify(schema.decode(Buffer.concat([FIRST, Buffer.from(bytes.flat())])).value);
const refusal = (text) => expect.objectContaining({ blame: "record", message: expect.stringContaining(text) });
const within = (field, bytes) => [
  ...protobuf.Writer.create()
    .uint32(8 * field + 2)
    .bytes(Buffer.from(bytes))
    .finish(),
];

test("a Protobuf type's name is looked up from the inside out, never in a neighbour", () => {
  const schema = proto3(`package p;
    message A { message Inner { message T { string wrong = 1; } } T t = 1; }
    message T { int32 right = 1; }`);
  expect(jsonOf(schema, within(1, [8, 5]))).toBe('{"t":{"right":5}}');
});

test("proto2 has defaults, groups, extensions and required fields, and its text must be UTF-8 too", () => {
  const schema = compileProtobuf(
    `import "google/protobuf/descriptor.proto";
     extend google.protobuf.FieldOptions { optional bool private = 5000; }
     message A {
       required int32 id = 1; optional string text = 2 [(private) = true]; optional int64 size = 3 [default = -7];
       optional bytes mark = 4 [default = "abcd"]; optional group Part = 5 { optional bool on = 1; } extensions 10 to 20;
     }
     extend A { optional int32 more = 10; }`,
    [],
  );
  expect(JSON.parse(jsonOf(schema, [8, 0], [43, 8, 1, 44], [80, 9]))).toEqual({
    ...{ id: 0, text: null, size: -7, mark: btoa("abcd"), part: { on: true }, more: 9 },
  });
  expect(() => jsonOf(schema)).toThrow(refusal("missing required 'id'"));
  expect(() => jsonOf(schema, [8, 1], within(2, [0xff]))).toThrow(refusal("does not fit its schema"));
});

test("names that JavaScript's objects have are plain fields and keys", () => {
  const schema = proto3("message A { string constructor = 1; optional int32 toString = 2; map<string, bytes> m = 3; }");
  expect(jsonOf(schema, within(3, within(1, [...Buffer.from("__proto__")])))).toBe(
    '{"constructor":"","toString":null,"m":{"__proto__":""}}',
  );
});

test("a schema that does not parse, or lacks a type, is the record's fault each time", () => {
  expect(() => proto3("message {")).toThrow(refusal("It is not valid Protobuf (illegal"));
  const schema = proto3("message A { B b = 1; } message B { A a = 1; Missing m = 2; }");
  for (let time = 0; time < 2; time++) expect(() => jsonOf(schema)).toThrow(refusal("'Missing'"));
});

test("a short message cannot become a vast or a deep document", () => {
  const fields = Array.from({ length: 100 }, (_, n) => `int32 f${n} = ${n + 1};`).join(" ");
  const wide = proto3(`message A { repeated B b = 1; } message B { ${fields} }`);
  expect(() => wide.decode(Buffer.from(`00${"0a00".repeat(30_000)}`, "hex"))).toThrow(refusal("longer than the limit"));

  const deep = proto3("message A { google.protobuf.Any any = 1; }");
  let bytes = [];
  for (let depth = 0; depth < 200; depth++) bytes = within(1, [...within(1, [47, 65]), ...within(2, bytes)]);
  expect(() => jsonOf(deep, bytes)).toThrow(refusal("nested more than"));
});

test("types that each use the next twice give a bounded list of columns", () => {
  const levels = Array.from({ length: 60 }, (_, n) => n);
  const messages = levels.map((n) => `message M${n} { M${n + 1} a = 1; M${n + 1} b = 2; }`);
  const twice = (n) => ({ properties: { a: { $ref: `#/$defs/${n + 1}` }, b: { $ref: `#/$defs/${n + 1}` } } });
  const schemas = [
    proto3(`${messages.join(" ")} message M60 {}`),
    compileJson(JSON.stringify({ ...twice(0), $defs: levels.map(twice) }), []),
  ];
  for (const schema of schemas) expect(JSON.stringify(schema.columnsOf(FIRST)).length).toBeLessThan(2e6);
});

test("any bytes are a document or a dead letter", async () => {
  const schema = proto3(`message A {
    google.protobuf.Timestamp a = 1; google.type.TimeOfDay b = 2; confluent.type.Decimal c = 3; google.protobuf.Value d = 4;
    google.protobuf.Duration e = 5; google.type.Decimal f = 6; map<fixed64, A> g = 7; google.protobuf.Any h = 8; }`);
  const inner = fc.array(fc.oneof(fc.constantFrom(8, 16, 24, 32, 10, 1, 255), fc.nat(255)), { maxLength: 14 });
  const check = fc.property(fc.integer({ min: 1, max: 8 }), inner, (field, bytes) => {
    try {
      JSON.parse(jsonOf(schema, within(field, bytes)));
    } catch (error) {
      expect(error).toBeInstanceOf(Fault);
    }
  });
  await fc.assert(check, { seed: 1, numRuns: 2000 });
});

test.for([["int"], [["null", "int"]], [["long", "null"]], [{ type: "int", logicalType: "date" }]])(
  "Debezium's placeholder is found in an Avro array of %j",
  ([items]) => {
    const schema = { type: "array", items };
    const data = avro.Type.forSchema(schema).toBuffer([...Buffer.from("__debezium_unavailable_value")]);
    expect(mayHoldUnavailable(Buffer.concat([Buffer.alloc(5), data]))).toBe(true);
    expect(isUnavailable(compileAvro(JSON.stringify(schema), []).decode(data).value)).toBe(true);
  },
);

test("Debezium's placeholder is found among Protobuf's dates", () => {
  const days = [...Buffer.from("__debezium_unavailable_value")].map((day) => new Date(day * 864e5));
  const data = days.flatMap((day) => within(1, [8, 178, 15, 16, day.getUTCMonth() + 1, 24, day.getUTCDate()]));
  expect(mayHoldUnavailable(Buffer.from([0, ...data]))).toBe(true);
  expect(isUnavailable(JSON.parse(jsonOf(proto3("message A { repeated google.type.Date d = 1; }"), data)).d)).toBe(
    true,
  );
});

test("timeFormat Number leaves the counts of Avro and of Kafka Connect, and still reads decimals", () => {
  const fields = [{ name: "day", type: { type: "int", logicalType: "date" } }];
  const text = JSON.stringify({ type: "record", name: "R", fields });
  const bytes = avro.Type.forSchema(JSON.parse(text)).toBuffer({ day: 3 });
  expect(compileAvro(text, []).decode(bytes).value).toEqual({ day: "1970-01-04" });
  expect(compileAvro(text, [], "Number").decode(bytes).value).toEqual({ day: 3 });

  const price = { field: "price", name: "org.apache.kafka.connect.data.Decimal", parameters: { scale: "2" } };
  const schema = { fields: [price, { field: "at", type: "int64", name: "io.debezium.time.MicroTimestamp" }] };
  expect(unwrapped({ schema, payload: { price: "+y4=", at: 5 } }, "Number").value).toEqual({ price: -12.34, at: 5 });
});
