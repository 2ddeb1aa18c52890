// Streams in which a later record replaces an earlier one. The events have the form that test/long/debezium.test.ts meets.
import avro from "avsc";
import { expect, test } from "vitest";
import { range } from "../../src/core/collections.ts";
import { feedSource } from "../support/feed-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { counters, resource } from "../support/manifests.ts";
import { openSync } from "../support/sync.ts";
import { startWebServer } from "../support/web-server.ts";

const MARK = "__debezium_unavailable_value";
const event = (op, after, table = "posts") => ({
  key: JSON.stringify({ id: after.id }),
  value: JSON.stringify({ op, after, source: { name: "shop", db: "db", schema: "public", table } }),
});

test("keeps what an update leaves out, deletes what stops passing a filter, and keeps a second table out", async () => {
  const sync = await openSync(kafkaSource);
  const copy = `${sync.name}-copy`;
  sync.spec = {
    kafka: { envelope: "Debezium" },
    batch: { maxRecords: 2 },
    transforms: [{ filter: "doc.n > 0" }, { set: { length: "size(doc.body)" } }, { rename: { body: "text" } }],
    outputs: [{ name: "copy", index: { connection: "search", index: copy } }],
  };
  await sync.send([1, 2, 3].map((id) => event("c", { id, n: 1, body: "old" })));
  await sync.run();
  const updates = [
    [1, 2, MARK],
    [1, 3, MARK],
    [2, 2, "newer"],
    [3, 0, MARK],
    [2, 3, MARK],
    [4, 0, MARK],
    [5, 1, MARK],
    [5, 0, "gone"],
  ];
  await sync.send(updates.map(([id, n, body]) => event("u", { id, n, body })));

  expect((await sync.run()).counters).toMatchObject({ read: 11, written: 7, filtered: 3, deadLettered: 1 });
  const documents = { 1: { id: 1, n: 3, text: "old", length: 3 }, 2: { id: 2, n: 3, text: "newer", length: 5 } };
  expect(await sync.search.byId(sync.name)).toEqual(documents);
  expect(await sync.search.byId(copy)).toEqual(documents);
  expect(await sync.deadLetters()).toMatchObject([
    { reason: "ValueUnavailable", message: expect.stringContaining("ALTER TABLE public.posts REPLICA IDENTITY FULL") },
  ]);
  expect(await sync.command("verify")).toMatchObject({ exitCode: 0 });

  await sync.send([event("c", { id: 1, n: 9, body: "comment" }, "comments")]);
  expect((await sync.runToFailure()).ready).toMatchObject({
    reason: "TablesCollide",
    message: expect.stringMatching(/public\.posts.*public\.comments/),
  });
  expect(await sync.search.byId(sync.name)).toEqual(documents);
});

test("finds an omitted value in an earlier fetch, while the fetches that are done with are freed", async () => {
  const sync = await openSync(kafkaSource);
  // The index does not get the body, so only the earlier message can supply it.
  const transforms = [{ set: { length: "size(doc.body)" } }, { remove: ["body"] }];
  sync.spec = { kafka: { envelope: "Debezium" }, batch: { maxBytes: "256Ki" }, transforms };
  const [count, behind, size] = [24, 8, 300_000];
  for (const id of range(count)) {
    const update = id >= behind ? [event("u", { id: id - behind, n: 2, body: MARK })] : [];
    await sync.send([event("c", { id, n: 1, body: "x".repeat(size + id) }), ...update]);
  }

  await sync.run();

  const documents = range(count).map((id) => [id, { id, n: id < count - behind ? 2 : 1, length: size + id }]);
  expect(await sync.search.byId(sync.name)).toEqual(Object.fromEntries(documents));
});

test("takes no value from a document that is older than a rejected update", async () => {
  const sync = await openSync(kafkaSource);
  sync.spec = { kafka: { envelope: "Debezium" }, maxFailedPercent: 100 };
  await sync.send([event("c", { id: 1, n: 1, body: "old" }), event("u", { id: 1, n: "many", body: "new" })]);
  await sync.run();
  await sync.send([event("u", { id: 1, n: 2, body: MARK })]);

  await sync.run();

  expect(await sync.documents()).toEqual([{ id: 1, n: 1, body: "old" }]);
  expect((await sync.deadLetters()).map(({ reason }) => reason)).toEqual(["DocumentRejected", "ValueUnavailable"]);
});

test.for([
  ["the key's columns", "string(doc.id)", { written: 5, deadLettered: 0 }, [3]],
  ["another column", "doc.slug", { written: 4, deadLettered: 1 }, [1, 3]],
])("accounts for a tombstone whose delete event is gone, with ids from %s", async ([, idExpression, counted, left]) => {
  const sync = await openSync(kafkaSource);
  sync.spec = { kafka: { envelope: "Debezium" }, target: { idExpression }, batch: { maxRecords: 1 } };
  const row = (id) => ({ id, slug: `post-${id}` });
  const key = (id) => JSON.stringify({ id });
  const deletion = (id) => ({ key: key(id), value: JSON.stringify({ op: "d", before: row(id) }) });
  await sync.send([1, 2, 3].map((id) => event("c", row(id))));
  // An aborted transaction leaves the gap that compaction would, and at once.
  const producer = sync.client.producer({ transactionalId: sync.name, idempotent: true, maxInFlightRequests: 1 });
  await producer.connect();
  const transaction = await producer.transaction();
  await transaction.send({ topic: sync.name, messages: [deletion(1)] });
  await transaction.abort();
  await producer.disconnect();
  await expect.poll(() => sync.admin.fetchTopicOffsets(sync.name)).toMatchObject([{ high: "5" }]);
  await sync.send([{ key: key(1), value: null }, deletion(2), { key: key(2), value: null }]);

  expect((await sync.run()).counters).toEqual(counters({ read: 6, filtered: 1, ...counted }));
  expect((await sync.documents()).map(({ id }) => id).sort()).toEqual(left);
});

test("takes an unchanged column from the index after the stream has been idle", async () => {
  const sync = await openSync(kafkaSource);
  sync.spec = { kafka: { envelope: "Debezium" } };
  await sync.send([event("c", { id: 1, n: 1, body: "old" })]);
  await sync.run();
  // It is Flowing once it has made a checkpoint with no records.
  const running = await sync.follow();

  await sync.send([event("u", { id: 1, n: 2, body: MARK })]);

  await expect.poll(sync.documents).toEqual([{ id: 1, n: 2, body: "old" }]);
  await running.stop();
});

test("replaces a row's own columns whole under Upsert", async () => {
  const sync = await openSync(kafkaSource);
  sync.spec = { kafka: { envelope: "Debezium" }, target: { action: "Upsert" } };
  await sync.send([event("c", { id: 1, labels: { a: 1, b: 2 } }), event("u", { id: 1, labels: { a: 1 } })]);

  await sync.run();

  expect(await sync.documents()).toEqual([{ id: 1, labels: { a: 1 } }]);
});

test("replaces them whole in an index output too", async () => {
  const sync = await openSync(kafkaSource);
  const index = `${sync.name}-copy`;
  const outputs = [{ name: "copy", index: { connection: "search", index, action: "Upsert" } }];
  sync.spec = { kafka: { envelope: "Debezium" }, outputs };
  await sync.send([event("c", { id: 1, labels: { a: 1, b: 2 } }), event("u", { id: 1, labels: { a: 1 } })]);

  await sync.run();

  expect(await sync.search.sources(index)).toEqual([{ id: 1, labels: { a: 1 } }]);
});

test.each([{ envelope: "Debezium" }, { idFromKey: true }])(
  "refuses to update through an alias that has rolled over, with %j",
  async (kafka) => {
    const sync = await openSync(kafkaSource);
    sync.spec = { kafka };
    await sync.search.call("PUT", `/${sync.name}-000001`, { aliases: { [sync.name]: { is_write_index: true } } });
    await sync.send([event("c", { id: 1, name: "old" })]);
    await sync.run();
    await sync.search.call("POST", `/${sync.name}/_rollover`);
    await sync.send([event("u", { id: 1, name: "new" })]);

    expect((await sync.runToFailure()).ready.message).toContain("stands for several indices");
    expect(await sync.documents()).toHaveLength(1);
  },
);

test("refuses keyed records into dated indices", async () => {
  const sync = await openSync(kafkaSource);
  sync.others = [resource("EsIndex", sync.name, { connection: "search", dated: { field: "at", period: "Day" } })];
  sync.spec = { kafka: { idFromKey: true }, target: { connection: undefined, index: undefined, indexRef: sync.name } };

  expect((await sync.start().result()).stderr).toContain("names dated indices");
});

test("reads Avro by its connect.name, and mends rows that Kafka Connect took out of their envelopes", async () => {
  const sync = await openSync(kafkaSource);
  const named = (type, name) => ({ type, "connect.name": `io.debezium.${name}` });
  const decimal = {
    ...named("record", "data.VariableScaleDecimal"),
    name: "VariableScaleDecimal",
    namespace: "io.debezium.data",
    fields: [
      { name: "scale", type: "int" },
      { name: "value", type: "bytes" },
    ],
  };
  const fields = {
    day: ["null", named("int", "time.Date")],
    price: decimal,
    tax: ["null", "io.debezium.data.VariableScaleDecimal"],
    days: { type: "array", items: named("int", "time.Date") },
    weight: "double",
  };
  const schema = {
    type: "record",
    name: "Value",
    fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
  };
  const registry = await startWebServer(({ url }) => ({
    body: JSON.stringify(url === "/schemas/types" ? ["AVRO"] : { schema: JSON.stringify(schema) }),
  }));
  const price = { scale: 1, value: Buffer.of(15) };
  const message = (key, days, weight) => ({
    key,
    value: Buffer.concat([
      Buffer.of(0, 0, 0, 0, 1),
      avro.Type.forSchema(schema).toBuffer({ day: 19_813, price, tax: price, days, weight }),
    ]),
  });
  await sync.send([
    message("a", [1], 1),
    message("b", [1], 1),
    message("a", [...Buffer.from(MARK)], 2),
    message("b", [], 0),
  ]);
  sync.access.manifests.push(resource("Connection", "registry", { schemaRegistry: { url: registry.url } }));
  sync.spec = {
    kafka: { valueFormat: "avro", schemaRegistry: "registry", idFromKey: true },
    transforms: [{ filter: "doc.weight > 0.0" }],
  };

  await sync.run();

  expect(await sync.search.byId(sync.name)).toEqual({
    a: { day: "2024-03-31", price: 1.5, tax: 1.5, days: ["1970-01-02"], weight: 2 },
  });
});

test("dead-letters a tombstone that Create cannot apply", async () => {
  const sync = await openSync(kafkaSource);
  await sync.send([..."abcdef"].map((key) => ({ key, value: "{}" })).concat({ key: "a", value: null }));
  sync.spec = { kafka: { idFromKey: true }, target: { action: "Create" } };

  expect((await sync.run()).counters).toEqual(counters({ read: 7, written: 6, deadLettered: 1 }));
});

test.for([
  [{ json: { id: "id" } }, {}],
  [{ json: {} }, { idExpression: "doc.id" }],
])("follows a polled item that returns to an earlier form, with %j", async ([feed, target]) => {
  const sync = await openSync(feedSource);
  sync.spec = { feed, target, transforms: [{ filter: "doc.state != 'spam'" }] };
  const publish = (state) => (sync.web.answer = () => ({ body: JSON.stringify([{ id: "a", state }]) }));
  publish("open");
  const running = await sync.follow();

  for (const state of ["open", "closed", "open"]) {
    publish(state);
    await expect.poll(sync.documents).toEqual([{ id: "a", state }]);
  }
  publish("spam");
  if (feed.json.id) await expect.poll(sync.documents).toEqual([]);
  const asked = sync.web.requests.length;
  await expect.poll(() => sync.web.requests.length).toBeGreaterThan(asked + 1);

  expect((await running.stop()).counters).toEqual(counters({ read: 4, written: 3, filtered: 1 }));
});
