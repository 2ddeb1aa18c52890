// The binlogs of MySQL and MariaDB, on servers that these tests may reconfigure and purge.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { connectTo } from "../../src/connectors/jdbc/connect.ts";
import { openLog } from "../../src/connectors/jdbc/mysql/log.ts";
import { connectMysql } from "../stack/databases.ts";
import { jdbcConnection } from "../support/database.ts";
import { followsTheLog } from "../support/log-capture.ts";
import { openShop, ownServer } from "../support/shop.ts";

/** A value of each type, and whether only MariaDB has it. */
const TYPES = [
  ["bigint unsigned", "18446744073709551615"],
  ["decimal(20, 4)", "-12.5"],
  ["varchar(20) CHARACTER SET latin1", "'café'"],
  ["char(8)", "'a 😀'"],
  ["binary(4)", "X'00ff'"],
  ["date", "'2024-02-29'"],
  ["datetime(6)", "'2024-02-29 01:02:03'"],
  ["datetime(3)", "'2024-02-29 01:02:03.120'"],
  ["timestamp(6)", "'2024-02-29 01:02:03.000040'"],
  ["time(2)", "'101:02:03.5'"],
  ["year", "2024"],
  ["uuid", "'123e4567-e89b-12d3-a456-426614174000'", true],
  ["inet6", "'2001:db8::ff00:42:8329'", true],
];

describe.each(["mysql", "mariadb"])("from the binlog of %s", (flavor) => {
  const server = ownServer(flavor, ["--innodb-buffer-pool-size=64M", "--loose-performance-schema=OFF"]);
  const open = (count) => openShop("mysql", count, server);
  // Where the machine has Debian's MariaDB, that stands in for MySQL.
  const isMariadb = async (shop) => (await shop.sql("SELECT version() AS version"))[0].version.includes("MariaDB");

  async function configure(shop, name, value) {
    const [{ before }] = await shop.sql(`SELECT @@global.${name} AS \`before\``);
    const set = async (to) => {
      const admin = await connectMysql(server);
      await admin.query(`SET GLOBAL ${name} = ?`, [to]).finally(() => admin.end());
    };
    await set(value);
    onTestFinished(() => set(before));
    return () => set(before);
  }

  if (flavor === "mariadb") followsTheLog(open);

  test("gives a value of every type in the text that a query gives", async () => {
    const shop = await open();
    const hasOwnTypes = await isMariadb(shop);
    const types = TYPES.filter(([, , isOwn]) => !isOwn || hasOwnTypes);
    await shop.sql(`CREATE TABLE typed (${types.map(([type], place) => `c${place} ${type}`)})`);
    const endpoint = { name: "db", ...jdbcConnection("mysql", server, shop.name)[1].spec.jdbc };
    await using database = await connectTo(endpoint, async () => server.password, { timeout: 60_000 });
    const tables = [{ schema: shop.name, name: "typed" }];
    using log = await openLog(database, { tables, signal: new AbortController().signal, onWait: () => undefined });

    await shop.sql(`INSERT INTO typed VALUES (${types.map(([, value]) => value)})`);

    const logged = async () => (await log.read()).changes.map(({ after }) => [...after.values()]);
    const rows = [];
    await expect.poll(async () => rows.push(...(await logged()))).toBe(1);
    expect(rows).toEqual(await database.rows(["SELECT * FROM typed"], ""));
  });

  test("stalls with each statement that the server or the user lacks, and goes on once it is run", async () => {
    const shop = await open();
    await shop.sql(
      `CREATE USER ${shop.name} IDENTIFIED BY '${server.password}'; GRANT SELECT ON ${shop.name}.* TO ${shop.name}`,
    );
    shop.access.options.username = shop.name;
    await configure(shop, "binlog_row_metadata", "MINIMAL");
    await configure(shop, "binlog_format", "MIXED");
    const lacks = [/binlog_format = 'ROW'.*binlog_row_metadata = 'FULL'/, /GRANT REPLICATION SLAVE/];
    if (!(await isMariadb(shop))) lacks.push(/GRANT PROCESS/);
    for (const lacking of lacks) {
      const { ready } = await shop.runToFailure();
      expect(ready).toMatchObject({ reason: "LogNotAvailable", message: expect.stringMatching(lacking) });
      await shop.sql(/Run: (.*;)/.exec(ready.message)[1]);
    }
    await shop.follow();
    await shop.sql("UPDATE brands SET name = 'renamed'");
    await shop.converges();
  });

  test("sweeps after the binlog has been purged, and after it has been reset and has grown again", async () => {
    const shop = await open();
    const reset = (await isMariadb(shop)) ? "RESET MASTER" : "RESET BINARY LOGS AND GTIDS";
    const lose = {
      purged: async () => {
        await shop.sql("FLUSH BINARY LOGS");
        const files = async () => (await shop.sql("SHOW BINARY LOGS")).map((row) => row.Log_name);
        const last = (await files()).at(-1);
        await expect.poll(() => shop.sql(`PURGE BINARY LOGS TO '${last}'`).then(files)).toEqual([last]);
        await shop.sql(reset);
      },
      "reset|cannot read": () => shop.sql(`${reset}; INSERT INTO unrelated VALUES (1, repeat('x', 9000))`),
    };
    await shop.sql("FLUSH BINARY LOGS");
    await shop.run();
    for (const [why, loseLog] of Object.entries(lose)) {
      await shop.sql(`UPDATE brands SET name = '${why}'`);
      await loseLog();
      const running = await shop.follow();
      expect(await shop.indexed()).toEqual(await shop.expected());
      expect((await running.stop()).log.message).toMatch(new RegExp(why));
    }
  });

  test("passes over nothing that a session logs in its own way", async () => {
    const shop = await open();
    await shop.sql(
      "ALTER TABLE brands ADD details json; UPDATE brands SET details = json_object('long', repeat('x', 500), 'n', 1)",
    );
    const running = await shop.follow();
    const settings = ["binlog_format = STATEMENT", "binlog_row_image = MINIMAL"];
    if (!(await isMariadb(shop))) {
      settings.push("binlog_transaction_compression = ON", "binlog_row_value_options = PARTIAL_JSON");
    }

    for (const setting of settings) {
      const session = await shop.session();
      await session(`SET ${setting}`);
      await session(`UPDATE brands SET name = '${setting}', details = json_replace(details, '$.n', ${setting.length})`);
      await shop.converges();
    }
    expect(JSON.stringify(await running.stop())).not.toContain("STATEMENT");
  });

  test("follows cascades, a rotation and XA transactions, and rows from before an ALTER", async () => {
    const shop = await open();
    await shop.sql(`CREATE TABLE sizes (size varchar(10) PRIMARY KEY); INSERT INTO sizes VALUES ('M'), ('L');
      ALTER TABLE variants ADD FOREIGN KEY (size) REFERENCES sizes (size) ON DELETE CASCADE`);
    const first = await shop.follow();
    const xa = await shop.session();
    await xa("XA START 'x'; UPDATE products SET name = 'prepared' WHERE id = 1; XA END 'x'; XA PREPARE 'x'");
    await shop.sql("FLUSH BINARY LOGS; UPDATE products SET name = 'rotated' WHERE id = 2");
    await shop.converges();
    await xa("XA COMMIT 'x'");
    await shop.converges();
    expect(first.output.stderr).not.toContain("Sweeping");
    await shop.sql("DELETE FROM sizes WHERE size = 'M'");
    await shop.converges();

    await first.stop();
    await shop.sql("UPDATE products SET name = 'early' WHERE id = 3; ALTER TABLE products MODIFY name text FIRST");
    await shop.follow();
    await shop.converges();
  });

  test.for(flavor === "mysql" ? ["without", "with"] : ["with"])(
    "waits for a commit that it has been sent and cannot yet see, %s GTIDs",
    async (gtids) => {
      const shop = await open();
      if (await isMariadb(shop)) {
        await configure(shop, "rpl_semi_sync_master_timeout", 1500);
        await configure(shop, "rpl_semi_sync_master_wait_point", "AFTER_SYNC");
      } else if (gtids === "with") {
        const modes = ["OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"].map((mode) => `SET GLOBAL gtid_mode = ${mode}`);
        await shop.sql(`SET GLOBAL enforce_gtid_consistency = ON; ${modes.join("; ")}`);
      }
      const running = await shop.follow();
      await ((await isMariadb(shop))
        ? configure(shop, "rpl_semi_sync_master_enabled", 1)
        : configure(shop, "binlog_group_commit_sync_delay", 1_000_000));

      const began = Date.now();
      await shop.sql("UPDATE products SET name = 'late' WHERE id = 1");
      expect(Date.now() - began).toBeGreaterThan(900);

      await shop.converges();
      await sleep(200);
      expect((await running.stop()).lastSweep).toBeUndefined();
    },
  );
});
