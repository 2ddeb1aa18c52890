// PostgreSQL's log, on servers that these tests may reconfigure, fill and fail over.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { connectPostgres, removeServer, startPostgresReplica } from "../stack/databases.ts";
import { serverPid, startServerAgain, stopServer } from "../stack/processes.ts";
import { openShop, ownServer } from "../support/shop.ts";

/** Sets a setting that needs no restart, until the test ends. */
async function configure(server, name, value) {
  async function alter(statement) {
    const admin = await connectPostgres(server);
    await admin.query(`ALTER SYSTEM ${statement}`);
    await admin.query("SELECT pg_reload_conf()");
    await admin.end();
    await sleep(200);
  }
  await alter(`SET ${name} = '${value}'`);
  const reset = () => alter(`RESET ${name}`);
  onTestFinished(reset);
  return reset;
}

const statementIn = ({ message }) => /run: (.*)$/i.exec(message)[1];

async function writeLog(shop, segments) {
  for (let written = 0; written < segments; written++) {
    await shop.sql("INSERT INTO unrelated VALUES (1, 'filler'); SELECT pg_switch_wal()");
  }
}

describe("on the shared server", () => {
  test("publishes no table whose writes would then fail, and takes out one that loses its key", async () => {
    const shop = await openShop("postgres");
    await shop.sql("ALTER TABLE variants DROP CONSTRAINT variants_pkey");
    const running = await shop.follow();
    expect(await shop.published()).toEqual(["brands", "products"]);
    await shop.sql("UPDATE variants SET size = 'L'");

    await shop.sql("ALTER TABLE brands DROP CONSTRAINT brands_pkey");
    await expect.poll(shop.published).toEqual(["products"]);
    await shop.sql("UPDATE brands SET name = name");
    await shop.converges();

    const { tables, degraded } = await running.stop();
    expect(degraded.reason).toBe("TablesNotFollowed");
    expect(tables.find(({ name }) => name === "public.variants")).toMatchObject({
      followedBy: "None",
      advice: expect.arrayContaining([expect.stringContaining("REPLICA IDENTITY")]),
    });
  });

  test("follows partitions as they come and go, rewritten columns, and rows with unsent values", async () => {
    const shop = await openShop("postgres");
    await shop.sql(`CREATE TABLE notes (id int PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (2 * n) STORED, body text) PARTITION BY RANGE (id);
      ALTER TABLE notes ALTER body SET STORAGE EXTERNAL;
      CREATE TABLE low PARTITION OF notes FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF notes FOR VALUES FROM (10) TO (20);
      INSERT INTO notes (id, n, body) VALUES (1, 1, repeat('x', 5000)), (2, 2, ''), (11, 3, '')`);
    const query = "SELECT id, twice, length(body) AS length, body < 'y' AS early FROM notes";
    shop.spec = { source: { query, fold: {} }, reconcile: { enabled: false, maxDeletePercent: 100 } };
    const running = await shop.follow();
    async function equalsAfter(statement) {
      await shop.sql(statement);
      await expect.poll(shop.indexed).toEqual(Object.fromEntries((await shop.sql(query)).map((row) => [row.id, row])));
    }

    await equalsAfter("UPDATE notes SET n = 5 WHERE id = 1; UPDATE notes SET id = 12 WHERE id = 2");
    expect(running.output.stderr).not.toContain("Sweeping");
    await equalsAfter("ALTER TABLE notes DETACH PARTITION high");
    await equalsAfter("ALTER TABLE notes ALTER body TYPE text USING 'z'");
    await equalsAfter(
      "CREATE TABLE more PARTITION OF notes FOR VALUES FROM (20) TO (30); INSERT INTO notes (id, n) VALUES (21, 1)",
    );
    await equalsAfter("UPDATE notes SET n = 7 WHERE id = 21");
    expect(await shop.published()).toEqual(["low", "more"]);
  });

  test("acknowledges nothing before its checkpoint, and lets go of the log of other tables", async () => {
    const shop = await openShop("postgres");
    await shop.follow();
    const acknowledged = async (lsn) =>
      (
        await shop.sql(
          `SELECT confirmed_flush_lsn >= '${lsn}' AS is FROM pg_replication_slots WHERE database = current_database()`,
        )
      )[0].is;
    const commit = async (statement) => (
      await shop.sql(statement),
      (await shop.sql("SELECT pg_current_wal_lsn() AS lsn"))[0].lsn
    );
    const { promise: released, resolve: release } = Promise.withResolvers();
    shop.proxy.on(shop.isCheckpoint, (_, pass) => released.then(() => pass()));

    const change = await commit("UPDATE products SET name = 'changed' WHERE id = 1");
    await sleep(3000);
    expect(await acknowledged(change)).toBe(false);
    release();
    await expect.poll(() => acknowledged(change)).toBe(true);

    const unrelated = await commit("INSERT INTO unrelated VALUES (1, 'filler')");
    await expect.poll(() => acknowledged(unrelated)).toBe(true);
  });

  test("sweeps after its slot is dropped, or is made anew by someone else", async () => {
    const shop = await openShop("postgres");
    await shop.run();
    const [{ slot_name: slot }] = await shop.slots();
    for (const [why, more] of [
      ["the slot is gone", ""],
      ["the slot is ahead", `, pg_create_logical_replication_slot('${slot}', 'pgoutput')`],
    ]) {
      await shop.sql(`UPDATE brands SET name = '${why}'`);
      await shop.sql(`SELECT pg_drop_replication_slot('${slot}')${more}`);
      const running = await shop.follow();
      expect(await shop.indexed()).toEqual(await shop.expected());
      expect((await running.stop()).log.message).toContain(why);
      await expect.poll(shop.slots).toMatchObject([{ active: false }]);
    }
  });
});

describe("on a server of its own", () => {
  const server = ownServer("postgres", { max_replication_slots: 2, max_wal_senders: 3, wal_sender_timeout: "3s" });
  async function open() {
    const shop = await openShop("postgres", 20, server);
    await configure(server, "max_slot_wal_keep_size", "1GB");
    return shop;
  }

  test("stalls with each statement that a plain reader lacks, and goes on once it is run", async () => {
    const shop = await openShop("postgres", 20, server);
    shop.access.options.username = "blind";
    for (const lacking of ["ALTER ROLE blind REPLICATION", "max_slot_wal_keep_size", "CREATE PUBLICATION"]) {
      const { ready } = await shop.runToFailure();
      expect(ready).toMatchObject({ reason: "LogNotAvailable", message: expect.stringContaining(lacking) });
      for (const statement of statementIn(ready).split(";")) await shop.sql(statement);
    }
    await shop.follow();
    await shop.sql("UPDATE brands SET name = 'renamed'");
    await shop.converges();
  });

  test("says that the server does not limit its slots, and waits for a free one", async () => {
    const shop = await openShop("postgres", 20, server);
    await configure(server, "max_slot_wal_keep_size", "-1");
    shop.spec.source = { keepSlot: false };
    await shop.sql(
      "SELECT pg_create_logical_replication_slot(name, 'pgoutput') FROM unnest('{one,two}'::name[]) AS name",
    );
    const running = shop.start([]);
    await running.says(/NoFreeSlot.*All 2 .* max_replication_slots = 12/);

    await shop.sql("SELECT pg_drop_replication_slot('one')");

    await running.says("CaughtUp");
    expect((await running.stop()).log.message).toContain("ALTER SYSTEM SET max_slot_wal_keep_size");
  });

  test("waits for a commit that it has been sent and cannot yet see", async () => {
    const shop = await open();
    const running = await shop.follow();
    const release = await configure(server, "synchronous_standby_names", "absent");

    const committed = (await shop.session())("UPDATE products SET name = 'late' WHERE id = 1");
    await sleep(1500);
    await release();
    await committed;

    await shop.converges();
    expect((await running.stop()).lastSweep).toBeUndefined();
  });

  test("never stays a synchronous standby", async () => {
    const shop = await open();
    const running = await shop.follow();
    await configure(server, "synchronous_standby_names", "*");

    expect((await running.result()).ready).toMatchObject({
      reason: "LogNotAvailable",
      message: expect.stringContaining("standby"),
    });
    expect(await shop.sql("SELECT FROM pg_stat_replication")).toEqual([]);
  });

  test("keeps its connection while it does not read, and gives up a slot that passes maxRetainedLog", async () => {
    const shop = await open();
    shop.spec.source = { maxRetainedLog: "40Mi" };
    await shop.follow();
    const [{ active_pid }] = await shop.slots();
    const { promise: released, resolve: release } = Promise.withResolvers();
    shop.proxy.on(shop.isBulk, (_, pass) => released.then(() => pass()));

    await shop.sql(
      "UPDATE brands SET name = 'renamed'; INSERT INTO variants SELECT 99, n FROM generate_series(1, 9000) n",
    );
    await sleep(5000);
    expect(await shop.slots()).toMatchObject([{ active_pid }]);
    await writeLog(shop, 4);
    await expect.poll(shop.slots).toEqual([]);
    await shop.sql("DELETE FROM products WHERE id = 3");
    release();

    await shop.converges();
  });

  test("sweeps after the server has invalidated its slot", async () => {
    const shop = await open();
    await shop.run();
    await configure(server, "max_slot_wal_keep_size", "16MB");
    await shop.sql("UPDATE brands SET name = 'renamed'");
    await writeLog(shop, 4);
    await shop.sql("CHECKPOINT");
    expect(await shop.slots()).toMatchObject([{ wal_status: "lost" }]);

    const running = await shop.follow();

    expect(await shop.indexed()).toEqual(await shop.expected());
    expect((await running.stop()).log.message).toContain("dropped log that the slot needed");
  });

  test("lets the primary shut down, and follows a failover that loses commits", async () => {
    const shop = await open();
    const name = `${server.name}-standby`;
    const standby = await startPostgresReplica(name, server);
    onTestFinished(() => removeServer(name));
    shop.access.server = { ...standby, port: `${standby.port},${server.host}:${server.port}` };
    await shop.follow();
    const promoted = await connectPostgres(standby, shop.name);
    await promoted.query("ALTER SYSTEM SET primary_conninfo = ''");
    await promoted.query("SELECT pg_reload_conf()");
    await expect.poll(async () => (await promoted.query("SELECT FROM pg_stat_wal_receiver")).rowCount).toBe(0);
    await shop.sql("UPDATE products SET name = 'lost' WHERE id = 1");
    await shop.converges();

    const pid = serverPid(server.name);
    process.kill(pid, "SIGINT");
    await expect.poll(() => Promise.try(() => process.kill(pid, 0)).catch(() => false)).toBe(false);
    await stopServer(server.name);
    await promoted.query("SELECT pg_promote()");
    await promoted.query("UPDATE products SET name = 'after' WHERE id = 2");

    await expect.poll(shop.indexed).toMatchObject({ 1: { name: "product 1" }, 2: { name: "after" } });
    await promoted.end();
    await startServerAgain(server.name);
    await expect
      .poll(() =>
        connectPostgres(server).then(
          (client) => client.end().then(() => true),
          () => false,
        ),
      )
      .toBe(true);
  });
});

describe("on a server that keeps no logical log", () => {
  const server = ownServer("postgres", { wal_level: "replica" });

  test("stalls with the setting", async () => {
    const { ready } = await (await openShop("postgres", 20, server)).runToFailure();
    expect(ready).toMatchObject({
      reason: "LogNotAvailable",
      message: expect.stringContaining("SET wal_level = logical"),
    });
  });
});
