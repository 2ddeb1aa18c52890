// test/long/connect-transforms.test.ts compares the transforms with Connect's own classes.
import { expect, test } from "vitest";
import { importKafkaConnect } from "../../src/cli/importers/connect/connectors.ts";
import { chainOf, connect, imported } from "../support/imported.ts";

const JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter";
const UNWRAP = ["io.debezium.transforms.ExtractNewRecordState", { "drop.tombstones": "false" }];
const OF_WORKER = {
  "bootstrap.servers": undefined,
  "key.converter": undefined,
  "value.converter": undefined,
  "value.converter.schemas.enable": undefined,
};
const wrapped = (payload) => ({ schema: { type: "struct", fields: [] }, payload });

test("a key and a value come out of the JSON converter's wrapper", async () => {
  const { consume, left } = connect({ "key.converter": JSON_CONVERTER, "value.converter.schemas.enable": undefined });

  const message = { topic: "a", key: { schema: { type: "int32" }, payload: 7 }, payload: wrapped({ n: 1 }) };
  expect([await consume(message), left]).toEqual([[{ index: "a", id: "7", doc: { n: 1 } }], []]);
});

test.for([
  [{ topics: "Big,_b" }, ["big", "b"]],
  [{ topics: "Big,_b", "topic.index.map": "Big:mapped" }, ["mapped", "b"]],
])("with %j each topic has Connect's index", async ([settings, indices]) => {
  const { consume, left } = connect(settings);

  const written = await consume(...["Big", "_b"].map((topic) => ({ topic, key: "k", payload: {} })));
  expect([written.map(({ index }) => index), left]).toEqual([indices, []]);
});

test("what only the worker knows is a blank, until its file is given", () => {
  const sink = { ...OF_WORKER, "key.ignore": "true", "connection.username": "${file:/etc/es:user}" };
  const worker =
    "bootstrap.servers=k:9092\nvalue.converter=io.confluent.connect.avro.AvroConverter\nvalue.converter.schema.registry.url=http://r\nrest.port=1";
  const [alone, both] = [connect(sink), connect(sink, worker)];

  expect(alone.blanks.map((text) => text.split(" is ")[0])).toEqual(["Kafka's address", "value.converter", "the user"]);
  expect([alone.left, both.left, both.blanks.length]).toEqual([[], [], 1]);
  expect(both.spec.source.kafka).toMatchObject({
    valueFormat: "avro",
    schemaRegistry: "job-registry",
    timeFormat: "Number",
  });
  expect(both.connections["job-kafka"].kafka.brokers).toEqual(["k:9092"]);
});

test("a Strimzi resource is read like the connector that it declares", () => {
  const text = `kind: KafkaConnector
metadata: { name: shop }
spec:
  class: io.confluent.connect.elasticsearch.ElasticsearchSinkConnector
  tasksMax: 2
  config: { topics: a, connection.url: "http://es:9200", key.ignore: true }`;

  expect(imported(importKafkaConnect, text)).toMatchObject({
    left: [],
    spec: { replicas: 2, source: { kafka: { group: "connect-shop" } } },
  });
});

test("a key that comes from the value outlasts ReplaceField, whatever its field is called", async () => {
  const { consume, left } = connect(
    chainOf(
      ["ValueToKey", { fields: "meta_id" }],
      ["ReplaceField$Value", { include: "n" }],
      ["ExtractField$Key", { field: "meta_id" }],
    ),
  );

  const written = await consume({ topic: "a", key: "k", payload: { meta_id: 7, n: 1 } });
  expect([written, left]).toEqual([[{ index: "a", id: "7", doc: { n: 1 } }], []]);
});

const ROWS = {
  ...OF_WORKER,
  topics: "db.public.items",
  "behavior.on.null.values": "delete",
  ...chainOf(UNWRAP, ["ExtractField$Key", { field: "sku" }]),
};

test("Debezium's events are unwrapped, and its deletes applied", async () => {
  const { consume, left } = connect(ROWS);
  const event = (payload) => ({ topic: "db.public.items", key: wrapped({ sku: 5 }), payload: wrapped(payload) });

  expect(await consume(event({ op: "c", after: { sku: 5, n: 1 } }), event({ op: "d", before: { sku: 5 } }))).toEqual([
    { index: "db.public.items", id: "5", doc: { sku: 5, n: 1 } },
    { index: "db.public.items", id: "5", doc: undefined },
  ]);
  expect(left).toEqual([]);
  const keeping = connect({ ...ROWS, "behavior.on.null.values": "ignore" });
  expect(await keeping.consume(event({ op: "c", after: { sku: 5 } }), event({ op: "d", before: { sku: 5 } }))).toEqual([
    { index: "db.public.items", id: "5", doc: { sku: 5 } },
  ]);
});

test("a Debezium source and its sink become a JdbcSync for each table that reaches the sink", () => {
  const source = {
    "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
    "database.hostname": "pg",
    "database.user": "etl",
    "database.password": "hunter2",
    "database.dbname": "shop",
    "topic.prefix": "db",
    "table.include.list": "public.Items,public.orders,public.unread",
    ...chainOf(["RegexRouter", { regex: "db\\.public\\.(.*)", replacement: "$1" }]),
  };
  const { syncs, left, connections } = connect({ ...ROWS, topics: "Items,orders" }, JSON.stringify(source));

  expect(left).toEqual([]);
  expect(syncs).toMatchObject([
    {
      kind: "JdbcSync",
      spec: {
        source: { query: 'SELECT * FROM "public"."Items"', key: ["sku"], capture: "Log" },
        target: { index: "items" },
      },
    },
    { kind: "JdbcSync", spec: { target: { index: "orders" } } },
  ]);
  expect(Object.keys(connections)).toEqual(["job-database", "job-search"]);
  expect(JSON.stringify(connections)).not.toContain("hunter2");
});
