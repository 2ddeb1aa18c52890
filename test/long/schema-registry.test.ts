// Protobuf and JSON Schema, as Confluent's serializers write them, with a real registry.
import { afterAll, beforeAll, expect, test } from "vitest";
import { write } from "../stack/processes.ts";
import { serialize, startSchemaRegistry } from "../stack/schema-registry.ts";
import { readStack } from "../stack/stack.ts";
import { openInit } from "../support/init.ts";
import { kafkaSource, openTopic } from "../support/kafka-source.ts";
import { counters, resource } from "../support/manifests.ts";
import { refuseLarge, runWith } from "../support/requests.ts";
import { scratchFolder } from "../support/scratch.ts";
import { openSync } from "../support/sync.ts";

const DRAFT_7 = "http://json-schema.org/draft-07/schema#";

let registry;
beforeAll(async () => {
  registry = await startSchemaRegistry();
});
afterAll(() => registry?.[Symbol.asyncDispose]());

async function open(kafka, files) {
  const [sync, folder] = [await openSync(kafkaSource), scratchFolder()];
  for (const [name, content] of Object.entries(files)) {
    write(
      `${folder}/${name}`,
      typeof content === "string" ? content : JSON.stringify({ $schema: DRAFT_7, ...content }),
    );
  }
  sync.access.manifests.push(resource("Connection", "registry", { schemaRegistry: { url: registry.url } }));
  sync.spec.kafka = { schemaRegistry: "registry", ...kafka };
  const message = ([schema, value, settings]) => ({
    subject: `${sync.name}-${schema}`,
    schema,
    value: typeof value === "string" ? value : JSON.stringify(value),
    settings,
  });
  return Object.assign(sync, {
    serialize: (...messages) => serialize(registry, folder, messages.map(message)),
    async sourceTexts() {
      const hits = await sync.search.hits(sync.name);
      return Promise.all(hits.map(({ _id }) => sync.search.text("GET", `/${sync.name}/_source/${_id}`)));
    },
    async typesOf(...fields) {
      const [{ mappings }] = Object.values(await sync.search.call("GET", `/${sync.name}/_mapping/field/${fields}`));
      return fields.map((field) => Object.values(mappings[field].mapping)[0].type);
    },
    messages: async () => (await sync.deadLetters()).map((deadLetter) => deadLetter.message),
  });
}

async function register(subject, schema, references = []) {
  const reply = await fetch(`${registry.url}/subjects/${subject}/versions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ schemaType: "PROTOBUF", schema, references }),
  });
  return (await reply.json()).id;
}

const header = (id) => Buffer.of(0, 0, 0, id >> 8, id & 0xff);
const underId = (id, bytes) => Buffer.concat([header(id), bytes.subarray(5)]);
const imports = (...files) => files.map((file) => `import "${file}.proto";`).join(" ");
const WELL_KNOWN = ["any", "duration", "field_mask", "struct", "timestamp", "wrappers"];

const SHOP = {
  "units.proto": 'syntax = "proto3"; package units; message Weight { float kilos = 1; }',
  "parcel.proto": `syntax = "proto3"; package shop; ${imports("units")} message Parcel { units.Weight weight = 1; }`,
  "order.proto": `
    syntax = "proto3";
    package shop;
    ${imports("parcel", "units", ...WELL_KNOWN.map((name) => `google/protobuf/${name}`))}
    message Unused { message Line { bool other = 1; } }
    enum State { NEW = 0; PAID = 1; }
    message Order {
      message Line { string sku = 1; repeated Line parts = 2; }
      int64 order_id = 1; uint64 serial = 2; sint64 debt = 3; fixed32 zone = 4; double price = 5; bool is_gift = 6;
      string note = 7; bytes scan = 8; State state = 9; optional int32 rating = 10;
      repeated Line lines = 11; repeated sfixed64 codes = 12; Parcel parcel = 13;
      map<string, units.Weight> weights = 14; map<sint64, State> states = 15;
      oneof payer { string email = 16; int32 account = 17; }
      google.protobuf.Timestamp at = 18; google.protobuf.Duration took = 19; google.protobuf.Int64Value limit = 20;
      google.protobuf.Struct extra = 21; google.protobuf.FieldMask mask = 22; google.protobuf.Any cause = 23;
    }`,
};

const FULL_ORDER = {
  order_id: "9223372036854775807",
  serial: "18446744073709551615",
  debt: "-9007199254740993",
  zone: 4294967295,
  price: 2,
  is_gift: true,
  note: "Évora 🙂",
  scan: "AP8=",
  state: "PAID",
  rating: 0,
  lines: [{ sku: "a", parts: [{ sku: "b" }] }],
  codes: ["-1", "9007199254740993"],
  parcel: { weight: { kilos: 1.1 } },
  weights: { box: {} },
  states: { "-9007199254740993": 7, 0: "NEW" },
  account: 0,
  at: "1969-12-31T23:59:59.123456789Z",
  took: "-0.500s",
  limit: "0",
  extra: { list: [1.5, null, { a: "b" }] },
  mask: "note,parcel.weight",
  cause: { "@type": "type.googleapis.com/units.Weight", kilos: 0.5 },
};
const FULL_SOURCE =
  '{"order_id":9223372036854775807,"serial":18446744073709551615,"debt":-9007199254740993,"zone":4294967295,' +
  '"price":2.0,"is_gift":true,"note":"Évora 🙂","scan":"AP8=","state":"PAID","rating":0,' +
  '"lines":[{"sku":"a","parts":[{"sku":"b","parts":[]}]}],"codes":[-1,9007199254740993],' +
  '"parcel":{"weight":{"kilos":1.1}},"weights":{"box":{"kilos":0.0}},"states":{"0":"NEW","-9007199254740993":"7"},' +
  '"account":0,"at":"1969-12-31T23:59:59.123456789Z","took":"-0.500s","limit":0,' +
  '"extra":{"list":[1.5,null,{"a":"b"}]},"mask":"note,parcel.weight",' +
  '"cause":{"@type":"type.googleapis.com/units.Weight","kilos":0.5}}';
const EMPTY_SOURCE =
  '{"order_id":0,"serial":0,"debt":0,"zone":0,"price":0.0,"is_gift":false,"note":"","scan":"","state":"NEW",' +
  '"rating":null,"lines":[],"codes":[],"parcel":null,"weights":{},"states":{},"at":null,"took":null,"limit":null,' +
  '"extra":null,"mask":null,"cause":null}';

test("Protobuf is read exactly, from descriptors and from .proto text, and its types decide the mappings", async () => {
  const sync = await open({ valueFormat: "protobuf" }, SHOP);
  // A list of a number and an object fits no mapping, and this build of the server has no `unsigned_long`.
  const properties = { extra: { enabled: false }, serial: { type: "keyword" } };
  await sync.search.call("PUT", `/${sync.name}`, { mappings: { properties } });
  const values = await sync.serialize(
    ["shop.Order", {}],
    ["shop.Order", FULL_ORDER],
    ["shop.Order.Line", { sku: "c" }],
  );
  const [units, parcel] = ["units", "parcel"].map((name) => ({ name: `${name}.proto`, subject: name, version: 1 }));
  await register("units", SHOP["units.proto"]);
  await register("parcel", SHOP["parcel.proto"], [units]);
  const asText = await register("order", SHOP["order.proto"], [parcel, units]);
  await sync.produce([...values, ...values.map((bytes) => underId(asText, bytes))]);

  await sync.run();

  expect(await sync.messages()).toEqual([]);
  const sources = [EMPTY_SOURCE, FULL_SOURCE, '{"sku":"c","parts":[]}'];
  expect(await sync.sourceTexts()).toEqual([...sources, ...sources]);
  expect(await sync.typesOf("order_id", "price", "at", "scan", "limit", "parcel.weight.kilos")).toEqual([
    ...["long", "double", "date", "text", "long", "double"],
  ]);
  expect(await sync.command("verify")).toMatchObject({ exitCode: 0 });
});

const time = { hours: 24, minutes: 1, seconds: 2, nanos: 500_000_000 };
const date = { year: 2024, month: 3, day: 31 };
const named = (...fields) => Object.fromEntries(fields.map((field) => [field, field]));
const GOOGLE_TYPES = {
  calendar_period: ["CalendarPeriod", "YEAR"],
  color: ["Color", { red: 0.1, green: 0.2, blue: 0.3, alpha: 0.4 }],
  date: ["Date", date, "2024-03-31"],
  datetime: ["DateTime", { ...date, ...time, time_zone: named("id", "version") }],
  dayofweek: ["DayOfWeek", "SUNDAY"],
  decimal: ["Decimal", { value: "+.50" }, 0.5],
  expr: ["Expr", named("expression", "title", "description", "location")],
  fraction: ["Fraction", { numerator: 1, denominator: 3 }],
  interval: ["Interval", { start_time: "2024-01-01T00:00:00Z", end_time: "2025-01-01T00:00:00Z" }],
  latlng: ["LatLng", { latitude: 38.5, longitude: -7.9 }],
  localized_text: ["LocalizedText", named("text", "language_code")],
  money: ["Money", { currency_code: "EUR", units: 1, nanos: 2 }],
  month: ["Month", "DECEMBER"],
  phone_number: ["PhoneNumber", { short_code: named("region_code", "number"), extension: "1" }],
  postal_address: [
    "PostalAddress",
    {
      ...named("region_code", "language_code", "postal_code", "sorting_code", "administrative_area", "locality"),
      ...{ ...named("sublocality", "organization"), revision: 1, address_lines: ["a"], recipients: ["b"] },
    },
  ],
  quaternion: ["Quaternion", { x: 1.5, y: 2.5, z: 3.5, w: 4.5 }],
  timeofday: ["TimeOfDay", time, "24:01:02.500"],
};

test("Google's common types need no reference, and may have one", async () => {
  const entries = Object.entries(GOOGLE_TYPES);
  const fields = entries.map(([file, [type]], n) => `google.type.${type} ${file} = ${n + 1};`);
  const text = `syntax = "proto3"; ${imports(...entries.map(([file]) => `google/type/${file}`))} message All { ${fields.join(" ")} }`;
  const sync = await open(
    { valueFormat: "protobuf" },
    { "all.proto": text, "some.proto": text.replace("All", "Same") },
  );
  const sent = Object.fromEntries(entries.map(([file, [, value]]) => [file, value]));
  await sync.produce(await sync.serialize(["All", sent], ["Same", sent, { "skip.known.types": false }]));

  await sync.run();

  const expected = Object.fromEntries(entries.map(([file, [, value, indexed = value]]) => [file, indexed]));
  expect(await sync.documents()).toEqual([expected, expected]);
});

const ROW = `syntax = "proto3"; message Key { int64 shop = 1; string code = 2; } message Row { int32 n = 1; string secret = 2; }`;

test("what cannot be decoded or indexed is a dead letter, and is replayed under its Protobuf key", async () => {
  const kafka = { valueFormat: "protobuf", keyFormat: "protobuf", idFromKey: true };
  const sync = await open(kafka, { "row.proto": ROW, "n.json": { type: "object" } });
  const allow = await refuseLarge(sync);
  const [small, large, json, ...keys] = await sync.serialize(
    ["Row", { n: 1, secret: "kept" }],
    ["Row", { n: 300, secret: "private" }],
    ["n.json", { n: 2 }],
    ...Array.from({ length: 9 }, (_, n) => ["Key", { shop: "9007199254740993", code: n ? `k${n}` : "" }]),
  );
  const later = (await register("latest", `${ROW} // The registry gives the next schema the next id.`)) + 1;
  const values = [small, large, underId(later, small), small.subarray(0, -1), json, '{"n":1}'];
  values.push(Buffer.concat([small.subarray(0, 5), Buffer.of(2, 10)]), small, null);
  await sync.send(values.map((value, n) => ({ key: keys[Math.min(n, 7)], value })));
  await sync.send([{ key: underId(later, keys[8]), value: small }]);

  expect((await sync.run()).counters).toEqual(counters({ read: 10, written: 3, deadLettered: 7 }));
  expect(await sync.messages()).toEqual([
    expect.stringContaining("out of range for a byte"),
    `Schema ${later}: The registry does not know it.`,
    expect.stringMatching(/^The Protobuf data does not fit its schema \(index out of range/),
    expect.stringContaining("Its format is jsonSchema, but the spec's valueFormat or keyFormat is protobuf."),
    expect.stringContaining("It does not begin with a schema's id"),
    "Its Protobuf schema has no message at the indexes [5].",
    `Schema ${later}: The registry does not know it.`,
  ]);

  await allow();
  expect(await register("later", ROW)).toBe(later);
  const { result } = await runWith(sync, "replay");

  expect(result.message).toContain("3 written, 0 superseded, 0 filtered, 4 failed again");
  expect(await sync.search.byId(sync.name)).toEqual({
    "9007199254740993:": { n: 1, secret: "kept" },
    "9007199254740993:k1": { n: 300, secret: "private" },
    "9007199254740993:k2": { n: 1, secret: "kept" },
    "9007199254740993:k8": { n: 1, secret: "kept" },
  });
});

test.for([
  ["protobuf", "Row"],
  ["jsonSchema", "row.json"],
])("a dead letter of %s keeps no field that is removed, and is replayed", async ([valueFormat, schema]) => {
  const sync = await open({ valueFormat }, { "row.proto": ROW, "row.json": { type: "object" } });
  const allow = await refuseLarge(sync);
  sync.spec.transforms = [{ remove: ["secret"] }];
  await sync.produce(await sync.serialize([schema, { n: 1 }], [schema, { n: 300, secret: "private" }]));
  await sync.run();
  const [{ raw, rawBase64, ...rest }] = await sync.deadLetters();
  expect(`${raw}${Buffer.from(rawBase64 ?? "", "base64")}${JSON.stringify(rest)}`).not.toContain("private");

  await allow();
  await runWith(sync, "replay");

  expect(await sync.documents()).toEqual([{ n: 1 }, { n: 300 }]);
});

test("JSON Schema's values stay as they were sent, and its types and references decide the mappings", async () => {
  const stamp = { $defs: { at: { type: "string", format: "date-time" } } };
  const properties = {
    id: { type: "integer" },
    code: { type: "string" },
    seen: { oneOf: [{ type: "null" }, { $ref: "stamp.json#/$defs/at" }] },
    stock: { type: "array", items: { allOf: [{ $ref: "#/$defs/count" }] } },
    parent: { $ref: "#" },
  };
  const count = { type: "object", properties: { left: { type: ["integer", "null"] } } };
  const files = { "stamp.json": stamp, "item.json": { type: "object", properties, $defs: { count } } };
  const sync = await open({ valueFormat: "jsonSchema" }, files);
  const sent = '{"id":9223372036854775807,"code":"2024-01-01","seen":null,"stock":[{"left":1}],"undeclared":1.5}';
  const [value] = await sync.serialize(["item.json", sent]);
  const framed = (text) => Buffer.concat([value.subarray(0, 5), Buffer.from(text)]);
  await sync.produce([value, framed('{\n  "id": 2\n}'), framed('{"id":'), framed("[1]")]);

  expect((await sync.run()).counters).toEqual(counters({ read: 4, written: 2, deadLettered: 2 }));

  expect(await sync.sourceTexts()).toEqual([sent, '{"id":2}']);
  expect(await sync.typesOf("id", "code", "seen", "stock.left", "undeclared")).toEqual([
    ...["long", "text", "date", "long", "double"],
  ]);
});

// Confluent's converters for Kafka Connect are not on Maven Central, so these schemas follow their source.
const optional = (schema) => ({ oneOf: [{ type: "null" }, schema] });
const connectRow = optional({
  type: "object",
  title: "shop.posts.Value",
  properties: {
    id: { type: "integer", "connect.type": "int32" },
    price: optional({
      ...{ type: "string", title: "org.apache.kafka.connect.data.Decimal" },
      ...{ "connect.type": "bytes", "connect.parameters": { scale: "2" } },
    }),
    at: optional({ type: "integer", title: "org.apache.kafka.connect.data.Timestamp", "connect.type": "int64" }),
    body: optional({ type: "string" }),
  },
});
const CHANGE_EVENTS = {
  "key.json": { type: "object", properties: { id: { type: "integer" } } },
  "envelope.json": { type: "object", properties: { before: connectRow, after: connectRow, op: { type: "string" } } },
  "confluent/types/decimal.proto": `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
  "posts.proto": `
    syntax = "proto3";
    ${imports("confluent/types/decimal", "google/protobuf/timestamp", "google/protobuf/wrappers")}
    message Envelope {
      message Value { int32 id = 1; confluent.type.Decimal price = 2; google.protobuf.Timestamp at = 3; google.protobuf.StringValue body = 4; }
      Value before = 1; Value after = 2; string op = 3;
    }
    message Key { int32 id = 1; }`,
};

test.for([
  ["protobuf", "Key", "Envelope", { price: { value: "+y4=", scale: 2 }, at: "2024-03-31T01:30:00.123Z" }],
  ["jsonSchema", "key.json", "envelope.json", { price: "+y4=", at: 1_711_848_600_123 }],
])("Debezium's events in %s are applied", async ([valueFormat, key, envelope, typed]) => {
  const sync = await open({ valueFormat, envelope: "Debezium" }, CHANGE_EVENTS);
  const events = [
    [1, { op: "c", after: { id: 1, body: "long" } }],
    [2, { op: "c", after: { id: 2 } }],
    [1, { op: "u", after: { id: 1, ...typed, body: "__debezium_unavailable_value" } }],
    [2, { op: "d", before: { id: 2 } }],
  ];
  const bytes = await sync.serialize(
    ...events.flatMap(([id, event]) => [
      [key, { id }],
      [envelope, event],
    ]),
  );
  await sync.send(events.map((_, n) => ({ key: bytes[2 * n], value: bytes[2 * n + 1] })));

  await sync.run();

  const row = { id: 1, price: -12.34, at: "2024-03-31T01:30:00.123Z", body: "long" };
  expect(await sync.search.byId(sync.name)).toEqual({ 1: row });
  expect(await sync.typesOf("id", "price", "at")).toEqual(["long", "double", "date"]);

  sync.spec.kafka.timeFormat = "Number";
  sync.spec.target = { index: `${sync.name}-counted` };
  await sync.run();
  expect(await sync.search.byId(`${sync.name}-counted`)).toEqual({ 1: { ...row, at: 1_711_848_600_123 } });
});

test("`init` finds a topic's format by its registry, and asks for one if none is given", async () => {
  const { name, init, attempt, documents } = openInit();
  const id = await register(name, 'syntax = "proto3"; message Click { int32 count = 1; }');
  await (await openTopic(name)).send([{ value: Buffer.concat([header(id), Buffer.of(0, 8, 7)]) }]);
  const url = `kafka://${readStack().kafka.plain}/${name}`;
  expect(await attempt(url)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("--registry") });

  const { run, syncOf } = await init(url, "--registry", registry.url);
  await run();

  expect(syncOf(name).source.kafka.valueFormat).toBe("protobuf");
  expect(Object.values(await documents(name))).toEqual([{ count: 7 }]);
});
