import avro from "avsc";
import kafkajs from "kafkajs";
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { asJson, producePlain } from "../contract/records.ts";
import { kafkaCommand } from "../stack/kafka.ts";
import { readStack } from "../stack/stack.ts";
import { cli } from "../support/cli.ts";
import { kafkaConnection, kafkaSourceWith } from "../support/kafka-source.ts";
import { byNumber, counters, numbered, ready, resource, secret, secretKey } from "../support/manifests.ts";
import { openSync } from "../support/sync.ts";
import { startWebServer } from "../support/web-server.ts";

const open = (settings) => openSync(kafkaSourceWith(settings));
const reasonsOf = async (sync) => (await sync.deadLetters()).map(({ reason }) => reason);

test("reads every codec, as the broker itself writes it", async () => {
  const sync = await open();
  for (const [position, codec] of ["gzip", "snappy", "lz4", "zstd"].entries()) {
    await sync.createTopic(`${sync.name}-${codec}`, { config: { "compression.type": codec } });
    const values = asJson(numbered(3000, 3000 * position));
    // Kafka's own producer, since the other one speaks no protocol that allows zstd.
    const [java, ...rest] = kafkaCommand(
      "org.apache.kafka.tools.ConsoleProducer",
      "--bootstrap-server",
      readStack().kafka.plain,
      "--topic",
      `${sync.name}-${codec}`,
    );
    if (codec === "zstd") execFileSync(java, rest, { input: values.join("\n") });
    else {
      await sync.send(
        values.map((value) => ({ value })),
        `${sync.name}-${codec}`,
      );
    }
  }
  sync.spec.kafka = { topicPattern: `${sync.name}-.*` };

  await sync.run();

  expect(byNumber(await sync.documents())).toEqual(numbered(12_000));
});

test("dead-letters what does not decode, with its bytes, and moves on", async () => {
  const sync = await open();
  const values = [
    '{"n":0}',
    "not json",
    Buffer.of(0xff, 0x00),
    "[1]",
    "",
    '{\n  "n": 1\n}\n{"delete":{}}',
    '\uFEFF{\r\n  "n": 2\r\n}\n',
    null,
  ];
  await sync.send(
    [...values, ...asJson(numbered(5, 3))].map((value) => ({ key: '{"a":1}', value, headers: { token: "private" } })),
  );
  sync.spec = {
    kafka: { keyFormat: "json" },
    transforms: [{ filter: "meta.key.a == 1 && meta.headers.token == 'private'" }],
  };

  expect((await sync.run()).counters).toEqual(counters({ read: 13, written: 7, deadLettered: 5, filtered: 1 }));
  expect(byNumber(await sync.documents()).map(({ n }) => n)).toEqual([0, 2, 3, 4, 5, 6, 7]);
  expect((await sync.deadLetters()).slice(0, 2)).toMatchObject([
    { reason: "InvalidRecord", raw: "not json", position: { topic: sync.name, partition: 0, offset: 1 } },
    { rawBase64: "/wA=" },
  ]);
});

test.for([{ kafka: { idFromKey: true } }, { target: { idExpression: "meta.key" } }])(
  "deletes on a tombstone with %j",
  async ({ kafka, target }) => {
    const sync = await open();
    const pairs = [
      ["a", "one"],
      ["b", "two"],
      ["keep", "three"],
      ["a", null],
      ["b", "four"],
      ["keep", null],
    ];
    await sync.send(pairs.map(([key, value]) => ({ key, value })));
    const transforms = [{ filter: "!(meta.tombstone && meta.key == 'keep')" }, { filter: "doc.message != ''" }];
    sync.spec = { kafka: { ...kafka, valueFormat: "text" }, target, transforms };

    expect((await sync.run()).counters).toEqual(counters({ read: 6, written: 5, filtered: 1 }));
    expect(await sync.search.byId(sync.name)).toEqual({ b: { message: "four" }, keep: { message: "three" } });
  },
);

test("applies Debezium's events, with and without their schemas", async () => {
  const sync = await open();
  const fields = [
    { field: "price", name: "org.apache.kafka.connect.data.Decimal", parameters: { scale: "2" } },
    { field: "at", name: "io.debezium.time.MicroTimestamp" },
  ];
  const wrapped = (payload) => ({ schema: { fields: [{ field: "after", fields }] }, payload });
  const events = [
    [{ id: 1 }, { op: "r", after: { id: 1, v: "old" } }],
    [{ id: 2 }, { op: "c", after: { id: 2 } }],
    [wrapped({ id: 1 }), wrapped({ op: "u", after: { id: 1, price: "+y4=", at: 1_711_848_600_123_456 } })],
    [{ id: 2 }, { op: "d", before: { id: 2 }, after: null }],
    [{ id: 2 }, null],
    [
      { id: 3, line: "a:b" },
      { op: "c", after: { id: 3 } },
    ],
    [null, { op: "t" }],
  ];
  await sync.send(
    events.map(([key, value]) => ({ key: key && JSON.stringify(key), value: value && JSON.stringify(value) })),
  );
  sync.spec.kafka = { envelope: "Debezium" };

  await sync.run();

  expect(await sync.search.byId(sync.name)).toEqual({
    1: { id: 1, price: -12.34, at: "2024-03-31T01:30:00.123456Z" },
    "3:a\\:b": { id: 3 },
  });
  expect(await sync.deadLetters()).toMatchObject([{ message: expect.stringContaining("truncated") }]);
});

test("unwrapSchema types a value by the schema that it comes with, and takes any other as it is", async () => {
  const sync = await open();
  const fields = [{ field: "day", type: "int32", name: "org.apache.kafka.connect.data.Date" }];
  await sync.produce(asJson([{ schema: { fields }, payload: { day: 3 } }, { payload: "plain" }]));
  sync.spec.kafka = { unwrapSchema: true };

  await sync.run();

  expect(await sync.documents()).toEqual([{ day: "1970-01-04" }, { payload: "plain" }]);
});

test("reads Avro exactly, waits for the registry, and dead-letters an unknown schema and corrupt data", async () => {
  const sync = await open();
  const money = { type: "fixed", name: "shop.Money", size: 16, logicalType: "decimal", precision: 38, scale: 9 };
  const order = (price) => ({
    type: "record",
    name: "Order",
    namespace: "shop",
    fields: [
      { name: "id", type: "long" },
      { name: "price", type: ["null", price] },
      { name: "at", type: { type: "long", logicalType: "timestamp-micros" } },
      { name: "weights", type: { type: "map", values: { type: "array", items: "float" } } },
    ],
  });
  const long = avro.types.LongType.__with({
    fromBuffer: (bytes) => bytes.readBigInt64LE(),
    toBuffer: (value) => Buffer.from(BigInt64Array.of(value).buffer),
    fromJSON: BigInt,
    toJSON: Number,
    isValid: (value) => typeof value === "bigint",
    compare: (first, second) => Number(first - second),
  });
  const data = avro.Type.forSchema(order(money), {
    registry: { long },
    typeHook: (schema) => (schema.type === "long" ? long : undefined),
  }).toBuffer({
    id: 9_223_372_036_854_775_807n,
    price: Buffer.from(12_345_678_901_234_567_890_123_456_789n.toString(16).padStart(32, "0"), "hex"),
    at: 1_711_848_600_123_456n,
    weights: { a: [1.1, 2] },
  });
  const framed = (id, bytes) => ({ value: Buffer.concat([Buffer.of(0, 0, 0, 0, id), bytes]) });
  await sync.send([framed(1, data), framed(9, data), framed(1, data.subarray(0, 20)), { value: "{}" }]);

  const registry = await startWebServer(({ url }) =>
    url === "/schemas/types" ? { body: '["AVRO"]' } : { status: 503 },
  );
  sync.access.manifests.push(resource("Connection", "registry", { schemaRegistry: { url: registry.url } }));
  sync.spec.kafka = { valueFormat: "avro", schemaRegistry: "registry" };
  const running = sync.start();
  await running.says("ServerUnavailable");
  expect(await sync.deadLetters()).toEqual([]);
  const schemas = {
    "/schemas/ids/1": {
      schema: JSON.stringify(order("Money")),
      references: [{ name: "shop.Money", subject: "money", version: 2 }],
    },
    "/subjects/money/versions/2": { schema: JSON.stringify(money) },
  };
  registry.answer = ({ url }) => ({
    status: schemas[url] ? 200 : 404,
    body: JSON.stringify(schemas[url] ?? { error_code: 40_403 }),
  });
  await running.succeeds();

  const [{ _id }] = await sync.search.hits(sync.name);
  expect(await sync.search.text("GET", `/${sync.name}/_source/${_id}`)).toBe(
    '{"id":9223372036854775807,"price":12345678901234567890.123456789,"at":"2024-03-31T01:30:00.123456Z","weights":{"a":[1.1,2.0]}}',
  );
  expect(await reasonsOf(sync)).toEqual(["InvalidRecord", "InvalidRecord", "InvalidRecord"]);
});

test("logs in by each SASL mechanism and by certificate, names what is wrong with a login, and needs three ACLs", async () => {
  const sync = await open();
  const { sasl, certified, plain, username, password, ca, client } = readStack().kafka;
  const key = (name) => secretKey("kafka", name);
  const login = (mechanism, name = "password") => ({
    brokers: [sasl],
    tls: { ca: key("ca") },
    sasl: { mechanism, username, password: key(name) },
  });
  const cases = {
    plain: [login("PLAIN"), "Connected"],
    scram256: [login("SCRAM-SHA-256"), "Connected"],
    scram512: [login("SCRAM-SHA-512"), "Connected"],
    certified: [
      { brokers: ["127.0.0.1:1", certified], tls: { ca: key("ca"), cert: key("cert"), key: key("key") } },
      "Connected",
    ],
    "wrong-plain": [login("PLAIN", "wrong"), "AuthenticationFailed"],
    "wrong-scram": [login("SCRAM-SHA-512", "wrong"), "AuthenticationFailed"],
    untrusted: [{ ...login("PLAIN"), tls: {} }, "TLSFailed"],
    "no-tls": [{ brokers: [certified] }, "TLSFailed"],
    "not-tls": [{ brokers: [plain], tls: {} }, "TLSFailed"],
    "no-login": [{ brokers: [sasl], tls: { ca: key("ca") } }, "Unreachable"],
  };
  const secrets = secret("kafka", { password, wrong: "wrong-password", ca, ...client });
  const connections = Object.entries(cases).map(([name, [kafka]]) => resource("Connection", name, { kafka }));

  const { stdout, stderr } = await cli(
    ["run", "--once", "-o", "json", "--give-up-after=1ms"],
    [secrets, ...connections],
  );
  expect(JSON.parse(stdout).map((each) => ready(each).reason)).toEqual(
    Object.values(cases).map(([, reason]) => reason),
  );
  expect(stdout + stderr).not.toMatch(new RegExp(`${password}|wrong-password`));

  sync.access.manifests = [secrets, kafkaConnection(login("SCRAM-SHA-512"))];
  const expectAllOnce = await producePlain(sync);
  const copy = `${sync.name}-copy`;
  await sync.createTopic(copy);
  sync.spec.outputs = [{ name: "copy", kafka: { connection: "events", topic: copy } }];
  expect((await sync.runToFailure()).ready.reason).toBe("AccessDenied");

  const { TOPIC, GROUP } = kafkajs.AclResourceTypes;
  const { READ, WRITE } = kafkajs.AclOperationTypes;
  const allow = (operation, resourceType, resourceName) => ({
    operation,
    resourceType,
    resourceName,
    resourcePatternType: kafkajs.ResourcePatternTypes.LITERAL,
    permissionType: kafkajs.AclPermissionTypes.ALLOW,
    principal: `User:${username}`,
    host: "*",
  });
  await sync.admin.createAcls({
    acl: [allow(READ, TOPIC, sync.name), allow(READ, GROUP, sync.name), allow(WRITE, TOPIC, copy)],
  });
  const outcome = await sync.run();
  const { outputs, ...own } = outcome.counters;
  await expectAllOnce({ ...outcome, counters: own });
  expect(await sync.messagesIn(copy)).toHaveLength(outputs.copy.sent);
});
