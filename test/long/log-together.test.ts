// Log capture with the other features of a sync, and with what others do to its database.
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { connectTo } from "../../src/connectors/jdbc/connect.ts";
import { guardSlot } from "../../src/connectors/jdbc/postgres/slots.ts";
import { startPgBouncer } from "../stack/databases.ts";
import { stopServer } from "../stack/processes.ts";
import { createDatabase, jdbcConnection } from "../support/database.ts";
import { openInitDatabase } from "../support/init.ts";
import { resource } from "../support/manifests.ts";
import { addWebhook, refuseLarge, runWith } from "../support/requests.ts";
import { openShop } from "../support/shop.ts";
import { sqlSource } from "../support/sql-source.ts";
import { openSync } from "../support/sync.ts";

const LOG = { capture: "Log", keepSlot: true };

test("notices that someone has changed its publication", async () => {
  const shop = await openShop("postgres");
  const running = await shop.follow();
  const [{ slot_name: name }] = await shop.slots();

  for (const [place, edit] of ["DROP TABLE brands", "SET (publish = 'insert')"].entries()) {
    await shop.sql(`ALTER PUBLICATION ${name} ${edit}`);
    await shop.sql(`UPDATE brands SET name = 'renamed ${place}'`);
    await shop.converges();
  }

  expect((await running.stop()).log.message).toContain("the publication has been changed");
});

/** The same sync with state and an index of its own, as on a developer's machine. */
function openTwin({ name, access }, { database = name, ...source }) {
  const manifests = (spec) => [
    ...jdbcConnection("postgres", access.server, database, access.options),
    resource("JdbcSync", name, { ...spec, source: { connection: "db", capture: "Log", key: ["id"], ...source } }),
  ];
  return openSync(() => ({ manifests }), "opensearch");
}

test("is not disturbed by a run of the same name with another query", async () => {
  const shop = await openShop("postgres");
  const running = await shop.follow();
  const twin = await openTwin(shop, { query: "SELECT id, name FROM products", keepSlot: false });

  await twin.run();
  await shop.sql("UPDATE brands SET name = 'renamed'");

  await shop.converges();
  expect((await running.stop()).lastSweep).toBeUndefined();
});

test("leaves alone a slot of its name that is read in another database", async () => {
  const shop = await openShop("postgres");
  const other = await createDatabase("postgres", `${shop.name}x`);
  onTestFinished(other[Symbol.asyncDispose]);
  await other.sql("CREATE TABLE products (id int PRIMARY KEY)");
  await shop.follow();
  const [{ active_pid }] = await shop.slots();
  const twin = await openTwin(shop, { database: `${shop.name}x`, query: "SELECT id FROM products", keepSlot: true });

  expect((await twin.runToFailure()).ready.reason).toBe("SlotInUse");
  expect(await shop.slots()).toMatchObject([{ active_pid }]);
});

test("leaves no session waiting for a table that a migration has locked", async () => {
  const shop = await openShop("postgres");
  await shop.run();
  const [{ slot_name: name }] = await shop.slots();
  const { jdbc } = shop.manifests().find(({ spec }) => spec?.jdbc).spec;
  const timeouts = { timeout: 30_000, signal: AbortSignal.timeout(60_000) };
  await using database = await connectTo({ ...jdbc, name: "db" }, async () => shop.access.server.password, timeouts);
  const migration = await shop.session();
  await migration("ALTER TABLE brands DROP CONSTRAINT brands_pkey");
  await migration("BEGIN; LOCK brands");

  expect((await guardSlot(database, name, Infinity)).advice).toContain(`${name} DROP TABLE ONLY public.brands`);
  expect(await shop.sql("SELECT FROM pg_locks WHERE relation = 'brands'::regclass AND NOT granted")).toEqual([]);

  await migration("COMMIT");
  await guardSlot(database, name, Infinity);
  expect(await shop.published()).toEqual(["products", "variants"]);
});

test("reads ahead from the host that it follows, and tries no other of the URL's", async () => {
  const { name, access } = await openShop("mysql");
  const { host, port, password } = access.server;
  let callers = 0;
  const first = createServer((socket) => (callers++, socket.destroy())).listen(0, host);
  onTestFinished(() => void first.close());
  await once(first, "listening");
  const { jdbc } = jdbcConnection("mysql", { host, port: `${first.address().port},${host}:${port}` }, name).at(-1).spec;
  const signal = AbortSignal.timeout(60_000);
  await using database = await connectTo({ ...jdbc, name }, async () => password, { timeout: 30_000, signal });

  await using again = await database.connectAgain(signal);

  expect([await again.rows(["SELECT count(*) FROM products"], ""), callers]).toEqual([[["20"]], 1]);
});

test("writes over a late bulk of its predecessor, although the row has changed back", async () => {
  const shop = await openShop("postgres");
  const doomed = await shop.follow();
  const [sent, released] = [Promise.withResolvers(), Promise.withResolvers()];
  // A digest that is slow to be stored is lost with its worker, if the bulk has not waited for it.
  const isDigest = ({ url, body }) => url.includes("_bulk") && body.includes("/writes");
  const digest = shop.proxy.onNth(1, isDigest, async (_, pass) =>
    (await Promise.race([sent.promise.then(() => true), sleep(1000)])) ? undefined : pass(),
  );
  const late = shop.proxy.onNth(1, shop.isBulk, (_, pass) => {
    sent.resolve();
    return released.promise.then(() => pass());
  });
  await shop.sql("UPDATE products SET name = 'passing' WHERE id = 1");
  await sent.promise;
  await doomed.kill();
  await shop.sql("UPDATE products SET name = 'product 1' WHERE id = 1");
  await shop.run();

  released.resolve();
  await Promise.all([digest, late]);

  expect(await shop.indexed()).toEqual(await shop.expected());
});

test("misses nothing when it returns to polling with sweeps off", async () => {
  const shop = await openShop("mysql");
  await shop.run();
  await shop.sql("UPDATE brands SET name = 'renamed'; DELETE FROM products WHERE id = 3");
  const changes = [{ table: "products", key: ["id"], cursor: "visits" }];
  shop.spec.source = { capture: "Poll", changes };

  const { lastSweep } = await shop.run();

  expect(await shop.indexed()).toEqual(await shop.expected());
  expect((await shop.run()).lastSweep).toEqual(lastSweep);
});

test("fills an index with a computed name again when it is deleted", async () => {
  const shop = await openShop("postgres");
  shop.spec.target = {
    indexExpression: `"${shop.name}-" + doc.brand`,
    allowedIndices: [`${shop.name}-*`],
    createIndex: true,
  };
  await shop.follow();
  const ids = (brand) => shop.search.byId(`${shop.name}-${brand}*`).then(Object.keys);
  await shop.sql("UPDATE products SET brand_id = 1 WHERE id = 2");
  await expect.poll(() => ids("first")).toEqual(["1", "2"]);

  await shop.search.call("DELETE", `/${shop.name}-first`);

  await expect.poll(() => ids("first")).toEqual(["1", "2"]);
  expect(await ids("second")).toHaveLength(18);
});

test("quotes no value of a row that the query cannot convert", async () => {
  const shop = await openShop("postgres");
  shop.spec.source = { query: "SELECT id, name::int AS n FROM products", fold: {} };

  const { ready, stderr } = await shop.runToFailure();

  expect(ready.message).toContain("invalid input syntax for type integer");
  expect(ready.message + stderr).not.toContain("product 1");
});

const ODD = {
  postgres: {
    setup: "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);",
    types: { text: "text COLLATE loose", time: "timestamptz(3)", id: "uuid" },
    quoted: (text) => text,
  },
  mysql: {
    setup: "",
    types: { text: "varchar(40)", time: "datetime(3)", id: "char(36)" },
    quoted: (text) => text.replaceAll('"', "`"),
  },
};

test.for(Object.keys(ODD))(
  "%s: follows odd keys through Upsert, ids, filters, dead letters and a webhook",
  async (dialect) => {
    const { setup, types, quoted } = ODD[dialect];
    const key = `"Code" ${types.text}, "At" ${types.time}, "Price" decimal(8, 2), "Ref" ${types.id}`;
    const schema = `${setup}
    CREATE TABLE "Order Lines" (${key}, slug varchar(20), state varchar(9), n int, PRIMARY KEY ("Code", "At", "Price", "Ref"));
    CREATE TABLE "Notes" (${key}, note varchar(20), PRIMARY KEY ("Code", "At", "Price", "Ref", note))`;
    const source = {
      ...LOG,
      query: quoted(`SELECT l.*, t.note FROM "Order Lines" l LEFT JOIN "Notes" t USING ("Code", "At", "Price", "Ref")`),
      key: ["Code", "At", "Price", "Ref"],
      fold: { notes: { column: "note" } },
      timeZone: "Asia/Kolkata",
    };
    const sync = await openSync(sqlSource(dialect, quoted(schema), source));
    const [allow, hook] = [await refuseLarge(sync), await addWebhook(sync, { includeLoads: false })];
    Object.assign(sync.spec, {
      reconcile: { enabled: false },
      transforms: [{ filter: "doc.state != 'hidden'" }],
      target: { action: "Upsert", idExpression: "doc.slug", deleteWhen: "doc.state == 'gone'" },
    });
    const rest = "'2024-03-01 10:00:00.120', 1.50, '00000000-0000-0000-0000-00000000000a'";
    const sql = (text, ...values) => sync.sql(quoted(text), values);
    const odd = "a:b\\'é,\"";
    for (const [code, slug] of [
      [odd, "odd"],
      ["b", "b"],
      ["c", "c"],
      ["d", "d"],
      ["e", "e"],
    ]) {
      await sql(`INSERT INTO "Order Lines" VALUES (?, ${rest}, ?, 'open', 1)`, code, slug);
    }
    const running = await sync.follow();
    const indexed = () => sync.search.byId(sync.name);
    const ids = async () => Object.keys(await indexed()).sort();
    expect(hook.received()).toEqual([]);

    await sql(`INSERT INTO "Notes" VALUES (?, ${rest}, 'first')`, odd.toUpperCase());
    await expect.poll(indexed).toMatchObject({ odd: { notes: ["first"] } });
    await sql(`UPDATE "Order Lines" SET "Code" = 'B' WHERE slug = 'b'`);
    await expect.poll(indexed).toMatchObject({ b: { Code: "B" } });
    await sql(`UPDATE "Order Lines" SET slug = 'moved', "Price" = 2 WHERE slug = 'b'`);
    await sql(`UPDATE "Order Lines" SET state = 'hidden' WHERE slug = 'c'`);
    await sql(`UPDATE "Order Lines" SET state = 'gone' WHERE slug = 'd'`);
    await sql(`UPDATE "Order Lines" SET n = 500 WHERE slug = 'e'`);
    await sql(`DELETE FROM "Order Lines" WHERE slug = 'odd'`);
    await expect.poll(ids).toEqual(["e", "moved"]);
    await expect.poll(sync.deadLetters).toHaveLength(1);
    await sleep(2000);
    expect((await running.stop()).lastSweep).toBeUndefined();

    await allow();
    const { deadLetters, result } = await runWith(sync, "replay");
    expect([deadLetters.count, result.message]).toEqual([0, expect.stringContaining("1 written")]);
    expect(await indexed()).toMatchObject({ e: { n: 500 }, moved: { Price: 2 } });
    expect(hook.received()).toEqual(expect.arrayContaining([expect.objectContaining({ slug: "e", n: 500 })]));
    const { exitCode, stdout } = await sync.command("verify");
    expect(exitCode, stdout).toBe(0);
  },
);

test("init polls through a pooler, and for a table that the log cannot show", async () => {
  const schema = `CREATE TABLE plain (id int PRIMARY KEY); CREATE TABLE coded (code int NOT NULL UNIQUE);
    CREATE TABLE parts (id int PRIMARY KEY, plain_id int REFERENCES plain)`;
  const { name, server, url, init } = await openInitDatabase("postgres", schema, "follower");
  const direct = await init(url, "--table", "plain", "--table", "coded");
  expect(["plain", "coded"].map((table) => direct.syncOf(table).source.capture)).toEqual(["Log", undefined]);
  expect(direct.stderr).toMatch(/parts REPLICA IDENTITY FULL[^]*coded REPLICA IDENTITY FULL/);

  onTestFinished(() => stopServer(name));
  const pooler = await startPgBouncer(name, server, 2);
  const pooled = await init(url.replace(`:${server.port}/`, `:${pooler.port}/`), "--table", "plain");

  expect([pooled.syncOf("plain").source.capture, pooled.stderr]).toEqual([
    undefined,
    expect.stringContaining("pooler"),
  ]);
});
