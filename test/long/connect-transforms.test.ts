// An imported sink gives the index, id and document that Connect's own converters and transforms lead to.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { local, root, write } from "../stack/processes.ts";
import { chainOf, connect, SINK } from "../support/imported.ts";
import { scratchFolder } from "../support/scratch.ts";

const JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter";
const WITH_SCHEMAS = { "key.converter": JSON_CONVERTER, "value.converter.schemas.enable": "true" };
const predicate = (type, more = {}) => ({
  predicates: "p",
  "predicates.p.type": `org.apache.kafka.connect.transforms.predicates.${type}`,
  ...more,
});

const VALUE = {
  id: 7,
  s: "Text",
  f: 2.75,
  yes: true,
  none: null,
  list: [1, { a: 2 }],
  o: { p: { q: 1 }, e: "x" },
  "a.b": 1,
  ms: 1617357600123,
  day: "2021-04-02",
  n: "12",
};
const struct = (fields, more) => ({
  type: "struct",
  fields: Object.entries(fields).map(([field, type]) => ({ field, optional: true, ...type })),
  ...more,
});
const ROW = struct(
  {
    id: { type: "int32" },
    at: { type: "int64", name: "org.apache.kafka.connect.data.Timestamp" },
    micro: { type: "int64", name: "io.debezium.time.MicroTimestamp" },
    price: { type: "bytes", name: "org.apache.kafka.connect.data.Decimal", parameters: { scale: "2" } },
  },
  { name: "db.t.Value" },
);
const row = { id: 7, at: 1617357600123, micro: 1617357600123456, price: "BNI=" };
const key = { schema: struct({ id: { type: "int32" } }), payload: { id: 7 } };
const envelope = struct(
  {
    before: ROW,
    after: ROW,
    op: { type: "string" },
    source: struct({ table: { type: "string" }, db: { type: "string" } }),
  },
  { name: "db.t.Envelope" },
);
const event = (payload) => ({
  key,
  payload: { schema: envelope, payload: { source: { table: "t", db: "db" }, ...payload } },
});
const ID = ["ExtractField$Key", { field: "id" }];
const DEBEZIUM = {
  ...WITH_SCHEMAS,
  "behavior.on.null.values": "delete",
  ...chainOf(["io.debezium.transforms.ExtractNewRecordState"], ID),
};
const mode = (name) => ({ "transforms.t0.delete.tombstone.handling.mode": name });
const time = (settings) => chainOf(["TimestampConverter$Value", settings]);

const CASES = [
  [chainOf(["ReplaceField$Value", { exclude: "s,a.b", renames: "f:g,o:x.y" }])],
  [chainOf(["ReplaceField$Value", { include: "id,s,absent", renames: "id:s,s:id" }])],
  [
    chainOf([
      "InsertField$Value",
      {
        "topic.field": "t",
        "partition.field": "p!",
        "offset.field": "s",
        "timestamp.field": "ts",
        "static.field": "k",
        "static.value": "5",
      },
    ]),
  ],
  [chainOf(["MaskField$Value", { fields: "id,s,f,yes,none,list,o,absent" }])],
  [chainOf(["MaskField$Value", { fields: "id,s,f", replacement: "9" }])],
  [
    chainOf([
      "Cast$Value",
      { spec: "id:string,f:int32,n:int64,yes:int8,s:boolean,ms:float64,none:string,a.b:boolean,absent:int32" },
    ]),
  ],
  [chainOf(["Flatten$Value"])],
  [chainOf(["Flatten$Value", { delimiter: "_" }])],
  [chainOf(["ExtractField$Value", { field: "o" }])],
  [chainOf(["HoistField$Value", { field: "all" }])],
  [
    { "value.converter": SINK["key.converter"], ...chainOf(["HoistField$Value", { field: "line" }]) },
    { payload: "a b" },
  ],
  [chainOf(["ValueToKey", { fields: "id" }], ID, ["ReplaceField$Value", { include: "s" }])],
  [
    chainOf(
      ["ValueToKey", { fields: "s" }],
      ["ExtractField$Key", { field: "s" }],
      ["ExtractField$Value", { field: "o" }],
    ),
  ],
  [time({ field: "ms", "target.type": "string", format: "yyyy-MM-dd'T'HH:mm:ss.SSSX" })],
  [time({ field: "ms", "target.type": "string", format: "dd MMM yy Z" })],
  [time({ field: "id", "target.type": "string", format: "yyyy-MM-dd HH:mm:ss", "unix.precision": "seconds" })],
  [time({ field: "day", "target.type": "unix", format: "yyyy-MM-dd" })],
  ...["none", "absent"].map((field) => [time({ field, "target.type": "unix" })]),
  [
    chainOf(
      ["RegexRouter", { regex: "shop\\.(.*)", replacement: "Idx-$1" }],
      ["InsertField$Value", { "topic.field": "t" }],
    ),
  ],
  [chainOf(["RegexRouter", { regex: "shop", replacement: "never" }])],
  [{ "key.ignore": "true", ...chainOf(["TimestampRouter", { "timestamp.format": "yyyy.MM" }]) }],
  [
    {
      ...predicate("RecordIsTombstone"),
      "behavior.on.null.values": "delete",
      ...chainOf(["Filter", { predicate: "p" }]),
    },
    { payload: null },
  ],
  [{ "behavior.on.null.values": "delete" }, { payload: null }],
  ...["shop.*", "shop"].flatMap((pattern) => [
    [
      {
        ...predicate("TopicNameMatches", { "predicates.p.pattern": pattern }),
        ...chainOf(["Filter", { predicate: "p", negate: "true" }]),
      },
    ],
    [
      {
        ...predicate("TopicNameMatches", { "predicates.p.pattern": pattern }),
        ...chainOf(["ReplaceField$Value", { predicate: "p", exclude: "s" }]),
      },
    ],
  ]),
  [
    { ...WITH_SCHEMAS, ...chainOf(ID) },
    { key, payload: { schema: ROW, payload: row } },
  ],
  [
    {
      ...WITH_SCHEMAS,
      ...chainOf(ID, ["TimestampConverter$Value", { field: "at", "target.type": "string", format: "yyyy-MM-dd" }]),
    },
    { key, payload: { schema: ROW, payload: row } },
  ],
  ...[
    {},
    mode("drop"),
    mode("rewrite"),
    mode("rewrite-with-tombstone"),
    { "transforms.t0.add.fields": "op,table:t,source.db" },
  ].flatMap((settings) =>
    [event({ op: "u", after: row }), event({ op: "d", before: row })].map((message) => [
      { ...DEBEZIUM, ...settings },
      message,
    ]),
  ),
  ...["drop", "rewrite", "rewrite-with-tombstone"].map((name) => [
    { ...DEBEZIUM, ...mode(name) },
    { key, payload: null },
  ]),
  [
    { ...DEBEZIUM, "value.converter.schemas.enable": "false" },
    { key, payload: { op: "c", after: { id: 7 } } },
  ],
].map(([settings, message]) => ({
  settings: { ...SINK, topics: "shop.items", ...settings },
  message: { topic: "shop.items", partition: 2, offset: 31, ts: 1617357600456, key: "k", payload: VALUE, ...message },
}));

test("each chain of transforms gives what Connect's classes give", async () => {
  const cases = write(`${scratchFolder()}/cases.json`, JSON.stringify(CASES));
  const classPath = `${local("kafka")}/*:${local("debezium")}/*`;
  const { stdout } = await promisify(execFile)("java", [
    "-cp",
    classPath,
    `${root}/test/stack/java/ConnectChain.java`,
    cases,
  ]);
  const results = JSON.parse(stdout);

  expect(results).toHaveLength(CASES.length);
  for (const [n, { settings, message }] of CASES.entries()) {
    const [{ consume, left }, real] = [connect(settings), results[n]];
    const id = settings["key.ignore"] ? `${real.topic}+2+31` : real?.key;
    const expected = real ? [{ index: real.topic.toLowerCase(), id, doc: real.value ?? undefined }] : [];
    const written = await consume(message).catch((error) => error.message);
    expect.soft({ left, written }, JSON.stringify(settings).slice(-300)).toEqual({ left: [], written: expected });
  }
});
