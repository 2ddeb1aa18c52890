// `lookup` in whole syncs. lookup-keys.test.ts has what a key matches in a database.
import { describe, expect, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { indexAll, openExport } from "../support/export.ts";
import { folderSource } from "../support/folder-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { httpSource } from "../support/listener-source.ts";
import { CUSTOMERS, openLookupDatabase, tierLookup } from "../support/lookup.ts";
import { byNumber, counters, jsonLines, numbered, resource, secret, secretKey } from "../support/manifests.ts";
import { addWebhook, refuseExtra, runWith } from "../support/requests.ts";
import { sqlSource } from "../support/sql-source.ts";
import { inFullSuite, IS_FULL_SUITE } from "../support/suite.ts";
import { openSync } from "../support/sync.ts";

async function withCustomers(source = folderSource, schema = CUSTOMERS) {
  const [sync, crm] = [await openSync(source), await openLookupDatabase(schema)];
  sync.others.push(...crm.connection());
  return Object.assign(sync, { crm });
}

const clicks = (...ids) => ids.map((customer_id, n) => ({ n, customer_id }));
const tiers = async (sync) => byNumber(await sync.documents()).map(({ customer }) => customer && customer.tier);
const typesIn = async ({ search, name }, field) => {
  const { properties } = (await search.call("GET", `/${name}/_mapping`))[name].mappings.properties[field];
  return Object.fromEntries(Object.entries(properties).map(([own, { type }]) => [own, type]));
};

test("an Upsert that leaves out the key keeps the stored match, and one with a null key removes it", async () => {
  const sync = await withCustomers();
  sync.spec = { transforms: [tierLookup()], target: { action: "Upsert", idExpression: "doc.n" } };
  await sync.produce(asJson([...clicks(1, 1), { n: 0, price: 5 }, { n: 1, customer_id: null }]));

  await sync.run();

  expect(await tiers(sync)).toEqual(["gold", null]);
});

test("a miss is null, filtered or a dead letter, which a replay looks up again", async () => {
  const sync = await withCustomers();
  const web = await addWebhook(sync, { includeLoads: true });
  const where = (kind, onMiss) => ({ ...tierLookup({ onMiss }), when: `doc.kind == "${kind}"` });
  sync.spec.transforms = [
    where("a", "SetNull"),
    where("b", "Filter"),
    where("c", "DeadLetter"),
    { ...where("d", "DeadLetter"), tagOnFailure: ["unknown"] },
  ];
  const records = ["a", "b", "c", "d"].flatMap((kind) =>
    [1, 3, undefined].map((customer_id) => ({ kind, customer_id })),
  );
  await sync.produce(asJson(records.map((record, n) => ({ n, ...record }))));

  const status = await sync.run();

  expect(status.counters).toMatchObject(counters({ read: 12, written: 8, filtered: 2, deadLettered: 2 }));
  expect(status.ready.message).toMatch("Looked-up values are as of when each record was read.");
  expect(await tiers(sync)).toEqual(["gold", null, undefined, "gold", "gold", "gold", undefined, undefined]);
  expect(byNumber(await sync.documents()).at(-1).tags).toEqual(["unknown"]);
  expect((await sync.deadLetters()).map(({ reason }) => reason)).toEqual(["LookupMissed", "LookupMissed"]);

  await sync.crm.sql("INSERT INTO customers VALUES (3, 'new', '')");
  expect((await runWith(sync, "replay")).deadLetters.count).toBe(1);
  expect(web.received().at(-1)).toEqual({ n: 7, kind: "c", customer_id: 3, customer: { tier: "new" } });
});

test("lookups stand before, between and after splits, and give the id and the routing", async () => {
  const sync = await withCustomers(
    folderSource,
    `${CUSTOMERS}; CREATE TABLE lines (cart int, sku text, parts int[]); CREATE TABLE parts (id int, code text, since timestamptz, price numeric);
    INSERT INTO lines VALUES (1, 'a', '{1,2}'), (1, 'b', '{3}'), (2, 'a', '{9}');
    INSERT INTO parts VALUES (1, 'p1', NULL, 1), (2, 'p2', NULL, 2), (3, 'p3', NULL, 3)`,
  );
  const from = (table, key, target, more) => ({
    lookup: { connection: "crm", query: `SELECT * FROM ${table}`, key, target, ...more },
  });
  sync.spec = {
    transforms: [
      from("lines", { cart: "doc.cart" }, "line", { matches: "All", fields: ["parts"] }),
      { split: { field: "line" } },
      from("customers", { id: "doc.customer_id" }, ".", { fields: ["tier"] }),
      { split: { field: "line.parts", target: "part" } },
      from("parts", { id: "doc.part" }, "part", { onMiss: "DeadLetter" }),
      { keep: ["tier", "part"] },
    ],
    target: { idExpression: "doc.part.code", routingExpression: "doc.tier" },
  };
  sync.put("a.json", jsonLines([1, 2, 3].map((cart) => ({ cart, customer_id: cart }))));
  const addresses = async () => (await sync.search.hits(sync.name)).map(({ _id, _routing }) => `${_id} ${_routing}`);

  expect((await sync.run()).counters).toEqual(counters({ read: 5, written: 3, filtered: 1, deadLettered: 1 }));
  expect(await addresses()).toEqual(["p1 gold", "p2 gold", "p3 gold"]);
  expect(await typesIn(sync, "part")).toMatchObject({
    id: "long",
    since: expect.stringMatching(/^date/),
    price: "double",
  });
  const { stdout } = await sync.command("preview", "--steps", "--limit=1");
  expect(stdout).toMatch('# 4 lookup: {"cart":1,"customer_id":1,"line":{},"tier":"gold","part":{"id":3,');

  await sync.crm.sql("INSERT INTO parts VALUES (9, 'p9', NULL, 9)");
  await runWith(sync, "replay");
  expect(await sync.command("verify")).toMatchObject({ exitCode: 0, stdout: "" });

  // A file's records are not read again, so only `verify` shows that a row has changed since.
  await sync.crm.sql("UPDATE parts SET price = 4 WHERE id = 3");
  await sync.run();
  expect(await sync.command("verify")).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/^differing p3 .*\n$/),
  });
});

test("a dead letter holds no value that is hidden, whether it is the key or was looked up", async () => {
  const sync = await withCustomers();
  const allow = await refuseExtra(sync);
  sync.spec.maxFailedPercent = 100;
  sync.others.push(
    secret("keys", { key: "long and random" }),
    resource("Connection", "key", { hashKey: { key: secretKey("keys", "key") } }),
  );
  sync.spec.transforms = [
    tierLookup({
      query: "SELECT * FROM customers",
      key: { mail: "doc.mail" },
      fields: ["tier", "mail"],
      onMiss: "DeadLetter",
    }),
    { convert: { "customer.tier": "integer" }, when: "doc.n == 2" },
    { hash: { fields: ["mail", "customer.mail"], connection: "key" } },
    { mask: { fields: ["customer.tier"], keepFirst: 1 } },
  ];
  await sync.produce(
    asJson([
      { n: 0, mail: "ana@example.com", extra: { a: 1 } },
      { n: 1, mail: "cy@example.com" },
      { n: 2, mail: "bo@example.com" },
    ]),
  );

  await sync.run();
  await allow();
  await runWith(sync, "replay");

  expect(await tiers(sync)).toEqual(["g***"]);
  const deadLetters = await sync.deadLetters();
  expect(deadLetters).toHaveLength(2);
  expect(JSON.stringify(deadLetters)).not.toMatch(/@example|silver/);
});

test("an outage waits and names the Connection, and a worker that waits for it stops when told", async () => {
  const sync = await withCustomers();
  await sync.produce(asJson(clicks(1, 2)));
  const waiters = () => sync.crm.sql("SELECT pid FROM pg_locks WHERE NOT granted AND relation = 'gate'::regclass");
  await sync.crm.sql(
    "CREATE TABLE gate (); CREATE FUNCTION passes() RETURNS bool LANGUAGE plpgsql AS 'BEGIN PERFORM FROM gate; RETURN true; END'",
  );
  sync.spec.transforms = [tierLookup({ query: "SELECT id, tier FROM customers WHERE passes()" })];
  const holder = await sync.crm.session();
  await holder("BEGIN; LOCK gate");
  const blocked = sync.start([]);
  await expect.poll(waiters).toHaveLength(1);

  blocked.terminate();
  await blocked.ended;

  await holder(
    "CREATE OR REPLACE FUNCTION passes() RETURNS bool LANGUAGE plpgsql AS 'BEGIN RAISE too_many_connections; END'; COMMIT",
  );
  const running = sync.start();
  await running.says(/ServerUnavailable.*Connection \\?"crm/);
  expect(await sync.documents()).toEqual([]);
  await holder("CREATE OR REPLACE FUNCTION passes() RETURNS bool LANGUAGE sql AS 'SELECT true'");
  expect((await running.succeeds()).counters).toEqual(counters({ read: 2, written: 2 }));
  expect(await tiers(sync)).toEqual(["gold", "silver"]);
});

describe.each([["postgres", "Poll"], ...inFullSuite(["postgres", "Log"], ["mysql", "Poll"])])(
  "rows of %s, by %s",
  (dialect, capture) => {
    const source = sqlSource(dialect, "CREATE TABLE clicks (n int PRIMARY KEY, customer_id int)", {
      query: "SELECT * FROM clicks",
      key: ["n"],
      capture,
    });

    test("a sweep brings in what has changed in the rows that were looked up, whatever is cached", async () => {
      const sync = await withCustomers(source);
      const cache = { ttl: "1h" };
      sync.spec = {
        transforms: [tierLookup({ onMiss: "DeadLetter", cache }), { filter: "doc.customer.tier != 'gone'" }],
        reconcile: { interval: "300ms" },
      };
      await sync.insert("clicks", clicks(1, 2, 3));
      const running = await sync.follow();
      expect(await tiers(sync)).toEqual(["gold", "silver"]);

      await sync.crm.sql(
        "UPDATE customers SET tier = CASE id WHEN 1 THEN 'gone' ELSE 'gold' END; INSERT INTO customers VALUES (3, 'new', '')",
      );
      await expect.poll(() => tiers(sync)).toEqual(["gold", "new"]);
      await sync.insert("clicks", [{ n: 3, customer_id: 2 }]);
      await expect.poll(() => tiers(sync)).toEqual(["gold", "new", "gold"]);

      await running.says("Changes to what it looks up wait for a sweep.");
      await running.stop();
      expect(await sync.deadLetters()).toEqual([]);
      expect(await sync.command("verify")).toMatchObject({ exitCode: 0, stdout: "" });
    });

    test("a row that the index rejected for its match is written once that has changed", async () => {
      const sync = await withCustomers(source);
      const properties = { customer: { properties: { tier: { type: "integer" } } } };
      await sync.search.call("PUT", `/${sync.name}`, { mappings: { properties } });
      sync.spec = { transforms: [tierLookup()], maxFailedPercent: 100 };
      await sync.insert("clicks", clicks(1, 2));
      await sync.run();
      await sync.crm.sql("UPDATE customers SET tier = '7' WHERE id = 1");
      sync.spec.requests = { trigger: { token: "1" } };

      expect((await sync.run()).counters).toEqual(counters({ read: 3, written: 1, deadLettered: 2 }));

      expect([await tiers(sync), (await sync.deadLetters()).length]).toEqual([["7"], 1]);
    });

    test.runIf(IS_FULL_SUITE)("a new load uses no match from before it", async () => {
      const sync = await withCustomers(source);
      sync.spec = { transforms: [tierLookup({ cache: { ttl: "1h" } })] };
      sync.spec.reconcile = { interval: "1h" };
      await sync.insert("clicks", clicks(1));
      const running = await sync.follow();
      await sync.crm.sql("UPDATE customers SET tier = 'new'");

      await sync.search.call("DELETE", `/${sync.name}`);

      await expect.poll(() => tiers(sync), { timeout: 30_000 }).toHaveLength(1);
      expect(await tiers(sync)).toEqual(["new"]);
      running.kill();
    });

    test("pages are cut where the matches make them large, and lose no row", async () => {
      const sync = await withCustomers(source);
      const query = "SELECT id, repeat('x', id / 40 * 20000) AS tier FROM generate_series(0, 99) AS id";
      sync.spec = { transforms: [tierLookup({ query, key: { id: "doc.n" } })], batch: { maxBytes: "64Ki" } };
      await sync.insert("clicks", clicks(...Array(100).fill(1)));
      const bulks = [];
      sync.proxy.on(sync.isBulk, (request, pass) => (bulks.push(request.body.length), pass()));

      await sync.run();
      const { counters: counted, lastSweep } = await sync.run();

      expect(counted).toEqual(counters({ read: 100, written: 100 }));
      expect(lastSweep).toMatchObject({ compared: 100, missing: 0, differing: 0 });
      expect((await tiers(sync)).map(({ length }) => length)).toEqual(
        numbered(100).map(({ n }) => Math.floor(n / 40) * 20000),
      );
      expect(Math.max(...bulks)).toBeLessThan(400_000);
    });
  },
);

test("change events find their documents by a looked-up id, to delete them and to restore a large value", async () => {
  const sync = await withCustomers(kafkaSource);
  const event = (op, row) => ({
    key: JSON.stringify({ id: row.id }),
    value: JSON.stringify({ op, [op === "d" ? "before" : "after"]: row, source: { name: "s", db: "d", table: "t" } }),
  });
  sync.spec = {
    kafka: { envelope: "Debezium" },
    transforms: [
      tierLookup({ key: { id: "doc.id" } }),
      // A delete has no such field, and must not fail for it.
      tierLookup({ key: { id: "doc.friend" }, target: "other", onMiss: "DeadLetter" }),
    ],
    target: { idExpression: "doc.customer.tier" },
  };
  await sync.send([1, 2].map((id) => event("c", { id, friend: 1, body: "long" })));
  await sync.run();
  await sync.send([
    event("u", { id: 1, friend: 2, body: "__debezium_unavailable_value" }),
    event("d", { id: 2 }),
    { key: '{"id":2}', value: null },
  ]);

  expect((await sync.run()).counters.deadLettered).toBe(0);

  expect(await sync.search.byId(sync.name)).toEqual({
    gold: { id: 1, friend: 2, body: "long", customer: { tier: "gold" }, other: { tier: "silver" } },
  });
  expect(await sync.command("verify")).toMatchObject({ exitCode: 0, stdout: "" });
});

test.for(inFullSuite("http"))("%s senders get their records looked up, and hear of a miss", async () => {
  const sync = await withCustomers(httpSource);
  sync.spec.transforms = [tierLookup({ onMiss: "DeadLetter" }), { remove: ["customer_id"] }];
  await sync.produce(asJson(clicks(2, 3)));

  expect((await sync.run()).counters).toEqual(counters({ read: 2, written: 1, deadLettered: 1 }));
  expect(await tiers(sync)).toEqual(["silver"]);
});

test("an export looks up, across pages and files", async () => {
  const [exported, crm] = [await openExport(), await openLookupDatabase()];
  await exported.create();
  await exported.add(clicks(...numbered(90).map(({ n }) => 1 + (n % 3))));

  const spec = {
    source: { pageSize: 20 },
    target: { maxFileSize: "1Ki" },
    transforms: [tierLookup({ onMiss: "Filter" })],
  };
  const status = await exported.run(spec, { others: crm.connection() });

  expect(status.counters).toMatchObject({ read: 90, written: 60, filtered: 30 });
  expect(await tiers(exported.folder)).toEqual(Array(30).fill(["gold", "silver"]).flat());
});

describe.each(["elasticsearch", ...inFullSuite("opensearch")])("in an index of %s", (server) => {
  async function withProducts() {
    const sync = await openSync(folderSource, server);
    const index = `${sync.name}-products`;
    const properties = {
      code: { type: "long" },
      sku: { type: "keyword" },
      name: { type: "text" },
      at: { type: "date" },
      ip: { type: "ip" },
      maker: { properties: { id: { type: "long" } } },
      note: { type: "keyword", index: false, doc_values: false },
    };
    await sync.search.call("PUT", `/${index}`, { settings: { number_of_shards: 2 }, mappings: { properties } });
    await indexAll({ ...sync.login, url: sync.proxy.url }, index, [
      '{"code":9223372036854775807,"sku":"a","price":1.10,"at":"2024-01-01","ip":"192.0.2.1"}',
      '{"code":9223372036854775806,"sku":"a","price":2.50,"at":"2024-02-01"}',
    ]);
    await sync.search.call("POST", `/${index}/_refresh`);
    const step = (key, target, more) => ({
      lookup: { connection: "search", index, key, target, fields: ["price"], ...more },
    });
    return Object.assign(sync, { step });
  }

  test("keys and values stay exact, and a key of the wrong type misses", async () => {
    const sync = await withProducts();
    sync.spec = {
      transforms: [
        sync.step({ code: "doc.code", sku: "doc.sku" }, "byCode", { fields: ["price", "ip"] }),
        sync.step({ _id: "doc.ids" }, "byId"),
        sync.step({ sku: "doc.sku" }, "latest", { matches: "First", orderBy: ["at desc"] }),
        sync.step({ sku: "doc.sku" }, "all", { matches: "All" }),
        { ...sync.step({ sku: "doc.sku" }, "one"), failureField: "several" },
        { remove: ["code", "sku", "ids"] },
      ],
      target: { idExpression: "doc.n" },
    };
    await sync.produce(['{"n":0,"code":9223372036854775807,"sku":"a","ids":[1,"",0]}', '{"n":1,"code":"x","sku":"*"}']);

    await sync.run();

    const [low, high] = ['{"price":1.10}', '{"price":2.50}'];
    expect(await Array.fromAsync([0, 1], (id) => sync.search.text("GET", `/${sync.name}/_source/${id}`))).toEqual([
      `{"n":0,"byCode":{"price":1.10,"ip":"192.0.2.1"},"byId":[${high},null,${low}],"latest":${high},"all":[${low},${high}],"several":true}`,
      '{"n":1,"byCode":null,"latest":null,"all":[],"one":null}',
    ]);
    expect(await typesIn(sync, "byCode")).toEqual({ price: "double", ip: "ip" });
  });

  test("what would make every record miss stops the sync, as does another namespace's index", async () => {
    const sync = await withProducts();
    await sync.produce(['{"sku":"a"}']);
    async function failure(key, more) {
      sync.spec.transforms = [sync.step(key, "product", more)];
      const { ready } = await sync.runToFailure();
      return `${ready.reason} ${ready.message}`;
    }

    expect(await failure({ name: "doc.sku" })).toMatch(/^InvalidSpec .* as text, which matches by words/);
    expect(await failure({ maker: "doc.sku" })).toMatch(/^InvalidSpec .* as object, which no key can equal/);
    expect(await failure({ note: "doc.sku" })).toMatch(/^InvalidSpec .* does not index "note"/);
    expect(await failure({ skew: "doc.sku" })).toMatch(/^InvalidSpec .* has no field "skew"/);
    expect(await failure({ sku: "doc.sku" }, { index: `${sync.name}-none*` })).toMatch(
      /^TargetMissing Connection "search"/,
    );
    await sync.search.call("PUT", `/${sync.name}-products/_mapping`, {
      _meta: { tributary: { owner: "t/other/EsIndex/p" } },
    });
    expect(await failure({ sku: "doc.sku" }, { index: `${sync.name}-p*` })).toMatch(/^IndexNotShared/);
    expect(await sync.documents()).toEqual([]);
  });
});
