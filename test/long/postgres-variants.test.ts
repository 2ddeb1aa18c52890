// What the stack's PostgreSQL lacks: pgvector, other locales' money, and a clock that is about to be put back.
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { connectPostgres, removeServer, startPostgres } from "../stack/databases.ts";
import { local } from "../stack/processes.ts";
import { jdbcConnection } from "../support/database.ts";
import { resource, uniqueName } from "../support/manifests.ts";
import { openSync } from "../support/sync.ts";

const serverName = `postgres-${uniqueName()}`;
let server;
beforeAll(async () => {
  server = await startPostgres(serverName, { tool: "pgvector", env: { LOCPATH: local("locales") } });
});
afterAll(() => removeServer(serverName));

/** A sync of the table `items`, in a database with one setting of its own. */
async function openTable(setting, schema, source) {
  return openSync(async (name) => {
    const admin = await connectPostgres(server);
    await admin.query(`CREATE DATABASE ${name}`);
    await admin.query(`ALTER DATABASE ${name} SET ${setting}`).finally(() => admin.end());
    const client = await connectPostgres(server, name);
    onTestFinished(() => client.end());
    await client.query(schema);
    const read = { connection: "db", query: "SELECT * FROM items", key: ["id"], interval: "200ms", ...source };
    return {
      sql: (text) => client.query(text),
      manifests: (spec) => [
        ...jdbcConnection("postgres", server, name),
        resource("JdbcSync", name, { ...spec, source: read }),
      ],
    };
  });
}

test("pgvector's vectors are lists of numbers, and a long one can be searched by similarity", async () => {
  const long = (first) => Array.from({ length: 384 }, (_, n) => (n === 0 ? first : first / 4));
  const sync = await openTable(
    "jit = off",
    `CREATE EXTENSION vector;
     CREATE TABLE items (id int PRIMARY KEY, embedding vector(384), half halfvec(2), sparse sparsevec(5));
     INSERT INTO items VALUES (1, '[${long(1)}]', '[1,-0.5]', '{2:1.5}/5'), (2, '[${long(-2)}]', NULL, NULL)`,
  );

  await sync.run();

  expect(await sync.documents()).toEqual([
    { id: 1, embedding: long(1), half: [1, -0.5], sparse: "{2:1.5}/5" },
    { id: 2, embedding: long(-2), half: null, sparse: null },
  ]);
  const knn = { field: "embedding", query_vector: long(-1), k: 1, num_candidates: 2 };
  expect((await sync.search.call("POST", `/${sync.name}/_search`, { knn })).hits.hits).toMatchObject([{ _id: "2" }]);
});

test.for([
  ["de_DE", [1234567.89, -0.05]],
  ["ja_JP", [1234567, -5]],
  ["ar_KW", [1234567.891, -0.005]],
])("money in the locale %s keeps its value, also as a key", async ([locale, amounts]) => {
  const rows = amounts.map((amount) => `((${amount})::numeric, ARRAY[(${amount})::numeric::money])`);
  const sync = await openTable(
    `lc_monetary = '${locale}.UTF-8'`,
    `CREATE TABLE items (id money PRIMARY KEY, prices money[]); INSERT INTO items VALUES ${rows}`,
  );
  sync.spec.batch = { maxRecords: 1 };

  await sync.run();

  const documents = (await sync.documents()).toSorted((first, second) => second.id - first.id);
  expect(documents).toEqual(amounts.map((amount) => ({ id: amount, prices: [amount] })));
});

test("a cursor of local times misses no change when the database's clock is put back", async () => {
  // A POSIX rule for a zone whose summer time, an hour ahead of UTC, began months ago and ends in a few seconds.
  const change = Math.ceil(Date.now() / 1000) * 1000 + 20_000;
  const summerTime = new Date(change + 3_600_000);
  const dayOfYear = Math.floor((summerTime - Date.UTC(summerTime.getUTCFullYear())) / 86_400_000);
  const zone = `STD0DST,${(dayOfYear + 180) % 365},${dayOfYear}/${summerTime.toISOString().slice(11, 19)}`;
  const sync = await openTable(
    `timezone = '${zone}'`,
    "CREATE TABLE items (id int PRIMARY KEY, at timestamp DEFAULT localtimestamp); INSERT INTO items VALUES (1)",
    { changes: [{ table: "items", key: ["id"], cursor: "at" }] },
  );
  sync.spec.reconcile = { enabled: false };
  const running = await sync.follow();

  await sleep(change + 1000 - Date.now());
  await sync.sql("INSERT INTO items VALUES (2)");

  await expect.poll(sync.documents).toHaveLength(2);
  const [before, after] = await sync.documents();
  expect(Date.parse(after.at)).toBeLessThan(Date.parse(before.at));
  await running.stop();
});
