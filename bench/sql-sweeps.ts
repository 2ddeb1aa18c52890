// How loads and sweeps grow for queries that cannot be paged by an index, and what a sweep costs beside its load.
import { setTimeout as sleep } from "node:timers/promises";
import { range, sum } from "../src/core/collections.ts";
import { serverPid } from "../test/stack/processes.ts";
import { createDatabase, DATABASES, jdbcConnection } from "../test/support/database.ts";
import { uniqueName } from "../test/support/manifests.ts";
import { startProxy } from "../test/support/proxy.ts";
import { searchAdmin } from "../test/support/search.ts";
import { syncInto } from "./loads.ts";
import { cpuOf, printTarget, RECORDS } from "./measure.ts";

const SHAPES = {
  "A join to an aggregate subquery":
    "SELECT p.id, p.name, o.total FROM products p LEFT JOIN (SELECT product_id, sum(amount) AS total FROM orders GROUP BY product_id) o ON o.product_id = p.id",
  "A window function": "SELECT id, name, rank() OVER (PARTITION BY stock ORDER BY price DESC) AS place FROM products",
  "GROUP BY the key":
    "SELECT p.id, p.name, sum(o.amount) AS total FROM products p LEFT JOIN orders o ON o.product_id = p.id GROUP BY p.id, p.name",
  "A computed key": "SELECT concat(id, '') AS id, name FROM products",
  "A plain table": "SELECT * FROM products",
};
const UNTHROTTLED = { interval: "1h", maxDocumentsPerSecond: 10_000_000 };
const SCATTERED = RECORDS / 100;

async function seeded(dialect, rows, ordersEach) {
  const name = uniqueName();
  const database = await createDatabase(dialect, name);
  await database.sql(`CREATE TABLE digits (n int);
    CREATE TABLE products (id int PRIMARY KEY, name varchar(40), price decimal(10, 2), stock int, modified_at TIME NULL);
    CREATE TABLE orders (id int PRIMARY KEY, product_id int, amount int)`);
  await database.insert(
    "digits",
    range(1000).map((n) => ({ n })),
  );
  const numbers = (count) =>
    `(SELECT a.n * 1000 + b.n AS n FROM digits a, digits b WHERE a.n < ${count / 1000}) AS numbers WHERE n < ${count}`;
  await database.sql(`INSERT INTO products
    SELECT n, concat('product number ', n), n % 1000 + 0.25, n % 77, '2020-01-01 00:00:00' FROM ${numbers(rows)};
    INSERT INTO orders SELECT n, n % ${rows}, n % 9 FROM ${numbers(ordersEach * rows)};
    CREATE INDEX by_product ON orders (product_id); CREATE INDEX by_time ON products (modified_at)`);
  await database.sql(dialect === "postgres" ? "VACUUM ANALYZE" : "ANALYZE TABLE products, orders");
  return { ...database, connections: jdbcConnection(dialect, database.server, name) };
}

/** An index that maps nothing, so that the time goes to the database and to Tributary. */
async function bareIndex(stack) {
  const [name, search] = [uniqueName(), searchAdmin(stack.elasticsearch)];
  await search.call("PUT", `/${name}`, { settings: { number_of_replicas: 0 }, mappings: { dynamic: false } });
  return { name, [Symbol.asyncDispose]: () => search.deleteIndices(name) };
}

function runOnce(front, { connections }, index, source, reconcile = UNTHROTTLED) {
  const spec = { source: { connection: "db", key: ["id"], ...source }, reconcile };
  return syncInto(front, "JdbcSync", connections, spec)(index.name);
}

function assertUnchanged({ output }, rows) {
  const { compared, missing, differing, deleted } = JSON.parse(output).at(-1).status.lastSweep;
  if (compared !== rows || missing + differing + deleted > 0) {
    throw new Error("The sweep did not find the rows as loaded.");
  }
}

/** PostgreSQL's count includes a connection's process once that has ended. */
async function withDatabaseCpu(dialect, work) {
  const cpuNow = () => sum(Object.values(cpuOf(serverPid(dialect))), Number);
  const before = cpuNow();
  const result = await work();
  await sleep(100);
  return { ...result, database: cpuNow() - before };
}

export async function sqlShapes(stack, front) {
  const sizes = [RECORDS / 40, RECORDS / 10];
  for (const dialect of DATABASES) {
    await using small = await seeded(dialect, sizes[0], 3);
    await using large = await seeded(dialect, sizes[1], 3);
    console.log(
      `\n| ${dialect}: database CPU s | ${["Load", "Sweep"].flatMap((what) => sizes.map((size) => `${what} of ${size}`)).join(" | ")} |`,
    );
    console.log("|---|---|---|---|---|");
    const growths = [];
    for (const [shape, query] of Object.entries(SHAPES)) {
      const [loads, sweeps] = [[], []];
      for (const [position, database] of [small, large].entries()) {
        await using index = await bareIndex(stack);
        const run = () => withDatabaseCpu(dialect, () => runOnce(front, database, index, { query }));
        loads.push((await run()).database);
        const sweep = await run();
        assertUnchanged(sweep, sizes[position]);
        sweeps.push(sweep.database);
      }
      console.log(`| ${shape} | ${[...loads, ...sweeps].map((seconds) => seconds.toFixed(2)).join(" | ")} |`);
      growths.push((loads[1] + sweeps[1]) / (loads[0] + sweeps[0]));
    }
    // Quadratic growth would be 16.
    printTarget(
      `\n${dialect}: the most that four times the rows multiply the database's CPU by`,
      Math.max(...growths),
      6,
    );
  }
}

export async function sqlSweep(stack, front) {
  await using database = await seeded("postgres", RECORDS, 0);
  await using index = await bareIndex(stack);
  const source = {
    query: SHAPES["A plain table"],
    changes: [{ table: "products", key: ["id"], cursor: "modified_at" }],
  };
  // With one row ahead of the rest, polls have no others to read again.
  await database.sql("UPDATE products SET modified_at = '2021-01-01' WHERE id = 0");
  const load = await runOnce(front, database, index, source);
  const sweep = await runOnce(front, database, index, source);
  assertUnchanged(sweep, RECORDS);
  for (const [what, { wall, cpu, megabytes }] of Object.entries({ load, sweep })) {
    console.log(
      `The ${what} of ${RECORDS} rows: ${wall.toFixed(1)} s, ${cpu.toFixed(1)} client CPU s, ${megabytes.toFixed(0)} MB`,
    );
  }
  printTarget("Client CPU, the sweep over the load", sweep.cpu / load.cpu, 0.5);

  await database.sql(`UPDATE products SET stock = -1, modified_at = NOW WHERE id % ${RECORDS / SCATTERED} = 1`);
  using proxy = await startProxy(front.url);
  let bytes = 0;
  proxy.on(
    ({ url }) => /_search|_mget/.test(url),
    async (_, pass) => {
      const reply = await pass();
      bytes += reply.body.length;
      return reply;
    },
  );
  await runOnce(proxy, database, index, source, { enabled: false });
  printTarget(`Kilobytes read for each of ${SCATTERED} scattered updates`, bytes / SCATTERED / 1000, 2.5);
}
