// Queries that are slow to give their first row, however few rows are asked for.
import { describe, expect, onTestFinished, test } from "vitest";
import { connectTo } from "../../src/connectors/jdbc/connect.ts";
import { ParentQuery } from "../../src/connectors/jdbc/parents.ts";
import { range } from "../../src/core/collections.ts";
import { startPgBouncer } from "../stack/databases.ts";
import { stopServer } from "../stack/processes.ts";
import { createDatabase, jdbcConnection } from "../support/database.ts";
import { uniqueName } from "../support/manifests.ts";
import { sqlSource } from "../support/sql-source.ts";
import { inFullSuite } from "../support/suite.ts";
import { openSync } from "../support/sync.ts";
import { startTcpProxy } from "../support/tcp-proxy.ts";

const PAUSE = { postgres: "pg_sleep(0.08)::text", mysql: "SLEEP(0.08)" };
const slowQuery = (dialect) =>
  `SELECT t.* FROM t JOIN (SELECT ${PAUSE[dialect]} AS paused LIMIT 1) AS p ON paused IS NOT NULL`;
const SCHEMA = "CREATE TABLE t (id int, child varchar(200), modified_at TIME NULL, PRIMARY KEY (id, child))";
const SOURCE = { key: ["id"], fold: { children: { column: "child" } }, maxChildren: 10 };
const PAGE = { maxBytes: 2 ** 20, maxRecords: 50 };

const childrenOf = (id) => range(1 + (id % 3)).map((child) => `${child}`.padEnd(150, "-"));
const rowsOf = (count) => range(count).flatMap((id) => childrenOf(id).map((child) => ({ id, child })));
const expected = range(2000).map((id) => ({ id, children: childrenOf(id), modified_at: null }));

describe.each(["postgres", ...inFullSuite("mysql")])("from %s", (dialect) => {
  /** `secondPort` gives the port of each connection after the first. */
  async function open(secondPort = ({ port }) => port) {
    const name = uniqueName();
    const { server, sql, insert, ...database } = await createDatabase(dialect, name);
    onTestFinished(database[Symbol.asyncDispose]);
    await sql(SCHEMA);
    await insert("t", rowsOf(2000));
    const statements = { count: 0 };
    async function connect(port, signal) {
      const endpoint = { name, ...jdbcConnection(dialect, { ...server, port }, name).at(-1).spec.jdbc };
      const opened = await connectTo(endpoint, async () => server.password, { timeout: 60_000, signal });
      onTestFinished(opened[Symbol.asyncDispose]);
      return { ...opened, eachRow: (...call) => (statements.count++, opened.eachRow(...call)) };
    }
    const query = await ParentQuery.open(
      await connect(server.port),
      { ...SOURCE, query: slowQuery(dialect) },
      (parent) => ({ ...parent, bytes: 100 }),
      {
        connectAgain: async (signal) => connect(await secondPort(server), signal),
      },
    );
    onTestFinished(() => query[Symbol.dispose]());
    return { query, sql, statements, name };
  }

  async function documentsOf(query, size = PAGE, onPage = () => undefined) {
    const documents = [];
    let after;
    do {
      const { items, next } = await query.page(after, size);
      documents.push(...items.map(({ document }) => document));
      await onPage(documents.length);
      after = next;
    } while (after);
    return documents;
  }

  test("forty pages take a few statements, whose transactions do not wait for the reader", async () => {
    const { query, sql, statements } = await open();
    const busy = {
      postgres:
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND xact_start IS NOT NULL AND pid <> pg_backend_pid() AND backend_type = 'client backend'",
      mysql:
        "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND command <> 'Sleep' AND id <> CONNECTION_ID()",
    };
    const untilIdle = (count) => count > 200 && count < 300 && expect.poll(() => sql(busy[dialect])).toEqual([]);

    expect(await documentsOf(query, PAGE, untilIdle)).toEqual(expected);
    expect(statements.count).toBeLessThan(6);
  });

  test("a page holds no older form of a parent than was read by its key", async () => {
    const { query, sql } = await open();
    let isChanged = false;
    async function change(count) {
      if (count < 500 || isChanged) return;
      isChanged = true;
      await sql("INSERT INTO t (id, child) VALUES (1500, 'new'); DELETE FROM t WHERE id = 1501");
      await Array.fromAsync(
        query.withKeys(
          ["1500", "1501", "1502"].map((id) => query.keyset.keyOf([id])),
          PAGE,
        ),
      );
    }

    expect(await documentsOf(query, PAGE, change)).toEqual(expected.toSpliced(1500, 2));
  });

  test("every parent comes whole when the second connection is cut, or refused", async () => {
    let proxy;
    const { query } = await open(async (server) => {
      if (proxy) throw new Error("Too many connections");
      proxy = await startTcpProxy(server, { cutAfterBytes: 300_000, times: 1, how: "resets" });
      onTestFinished(proxy[Symbol.dispose]);
      return proxy.port;
    });

    expect(await documentsOf(query, { ...PAGE, maxRecords: 200 })).toEqual(expected);
    expect(proxy.cuts()).toBe(1);
  });

  test("a few statements tell which of many keys are gone, and a key that comes later is not", async () => {
    const { query, sql, statements } = await open();
    const keys = range(20_000).map((id) => query.keyset.keyOf([String(id)]));

    expect(await query.goneAmong(keys)).toEqual(keys.slice(2000));
    expect(statements.count).toBeLessThan(6);

    await sql("INSERT INTO t (id, child) VALUES (2000, 'new')");
    await Array.fromAsync(query.withKeys([keys[2000]], PAGE));
    expect(await query.goneAmong(keys)).toEqual(keys.slice(2001));
  });
});

async function openSlowSync(dialect, spec) {
  const sync = await openSync(sqlSource(dialect, SCHEMA, { ...SOURCE, query: slowQuery(dialect) }));
  await sync.insert("t", rowsOf(300));
  return Object.assign(sync, { spec: { batch: { maxRecords: 20 }, ...spec } });
}

test.for(["postgres", ...inFullSuite("mysql")])(
  "on %s, a sweep does not undo what a poll wrote after it had read ahead",
  async (dialect) => {
    const source = { changes: [{ table: "t", key: ["id"], cursor: "modified_at" }] };
    const sync = await openSlowSync(dialect, { source, reconcile: { maxDocumentsPerSecond: 200 } });
    await sync.run();
    const isStep = ({ url }) => url.startsWith(`/${sync.name}/_mget`);
    void sync.proxy.onNth(6, isStep, async (_, pass) => {
      await sync.sql("UPDATE t SET child = 'new', modified_at = NOW WHERE id = 297");
      return pass();
    });
    const written = [];
    sync.proxy.on(sync.isBulk, ({ body }, pass) => (written.push(body.toString().includes('"new"')), pass()));

    const { lastSweep } = await sync.run();

    expect(written).toEqual([true]);
    expect(lastSweep).toMatchObject({ compared: 299, differing: 0, deleted: 0 });
  },
);

test.for(inFullSuite(1))("loads, sweeps and verifies through a PgBouncer pool of %i", async (size) => {
  const sync = await openSlowSync("postgres");
  onTestFinished(() => stopServer(sync.name));
  sync.access.server = await startPgBouncer(sync.name, sync.access.server, size);
  await sync.run();
  await sync.sql("DELETE FROM t WHERE id = 200; UPDATE t SET child = 'new' WHERE id = 297");

  expect((await sync.command("verify")).stdout).toBe("differing 297 (in children)\nextra 200\n");
  expect((await sync.run()).lastSweep).toMatchObject({ compared: 299, missing: 0, differing: 1, deleted: 1 });
});
