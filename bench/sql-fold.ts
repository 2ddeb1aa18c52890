// 200,000 parents with a million children: the first load, the delay of a change, and the cost of an idle poll.
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { root } from "../test/stack/processes.ts";
import { createDatabase, DATABASES, jdbcConnection } from "../test/support/database.ts";
import { resource, searchConnection, uniqueName } from "../test/support/manifests.ts";
import { startProxy } from "../test/support/proxy.ts";
import { searchAdmin } from "../test/support/search.ts";
import { idlePollTimes } from "./idle-poll.ts";
import { bulkBodies, replay } from "./limit.ts";
import { interleave, measureProcess, median, medianOf, printResults, printTarget } from "./measure.ts";

const PARENTS = 200_000;
const CHILDREN_EACH = 5;
const CHANGES = 600;
const INTERVAL_SECONDS = 1;
const WORDS = "river stone light paper garden window harbour engine winter market letter bridge forest signal".split(
  " ",
);

const INDEX = {
  settings: { number_of_shards: 2, number_of_replicas: 0 },
  mappings: {
    properties: {
      id: { type: "long" },
      title: { type: "text" },
      author: { type: "keyword" },
      comments: { type: "text" },
    },
  },
};
const SOURCE = {
  connection: "db",
  query: `SELECT p.id, p.title, a.name AS author, c.id AS comment_id, c.body
    FROM posts p JOIN authors a ON a.id = p.author_id LEFT JOIN comments c ON c.post_id = p.id`,
  key: ["id"],
  fold: { comments: { column: "body", distinctBy: ["comment_id"] } },
  changes: [
    { table: "posts", key: ["id"], cursor: "modified_at" },
    { table: "comments", key: ["post_id"], cursor: "modified_at" },
  ],
  interval: `${INTERVAL_SECONDS}s`,
};

const sentence = (n, words) =>
  Array.from(
    { length: words },
    (_, word) => `${WORDS[(n * (word + 3)) % WORDS.length]}${(n * 31 + word * 17) % 503}`,
  ).join(" ");
const commentIds = (post) => Array.from({ length: CHILDREN_EACH }, (_, child) => post * CHILDREN_EACH + child);
const documentOf = (id) => ({
  id,
  title: sentence(id, 6),
  author: `author ${id % 1000}`,
  comments: commentIds(id).map((n) => sentence(n, 10)),
});

async function seeded(dialect, name, parents) {
  const database = await createDatabase(dialect, name);
  const ids = Array.from({ length: parents }, (_, id) => id);
  const modified = "modified_at TIME DEFAULT '2020-01-01 00:00:00'";
  await database.sql(`CREATE TABLE authors (id int PRIMARY KEY, name text);
    CREATE TABLE posts (id int PRIMARY KEY, author_id int, title text, ${modified});
    CREATE TABLE comments (id int PRIMARY KEY, post_id int, body text, ${modified})`);
  await database.insert(
    "authors",
    ids.slice(0, 1000).map((id) => ({ id, name: `author ${id}` })),
  );
  await database.insert(
    "posts",
    ids.map((id) => ({ id, author_id: id % 1000, title: sentence(id, 6) })),
  );
  await database.insert(
    "comments",
    ids.flatMap((post_id) => commentIds(post_id).map((id) => ({ id, post_id, body: sentence(id, 10) }))),
  );
  await database.sql(`CREATE INDEX by_post ON comments (post_id); CREATE INDEX posts_by_time ON posts (modified_at);
    CREATE INDEX comments_by_time ON comments (modified_at)`);
  await database.sql(dialect === "postgres" ? "VACUUM ANALYZE" : "ANALYZE TABLE authors, posts, comments");
  return { ...database, dialect, name };
}

function manifestsFor({ dialect, server, name }, front, index) {
  const sync = resource("JdbcSync", index, { source: SOURCE, target: { connection: "search", index } });
  return JSON.stringify([...searchConnection(front), ...jdbcConnection(dialect, server, name), sync]);
}

const RUN = [`${root}/dist/cli/main.js`, "run", "-f", "-"];

async function firstLoad(databases, search, front, rounds) {
  const bodies = bulkBodies(Array.from({ length: PARENTS }, (_, id) => [id, JSON.stringify(documentOf(id))]));
  const contenders = { "The limit": (index) => replay(bodies, `${front.url}/${index}`) };
  for (const database of databases) {
    contenders[`Tributary, ${database.dialect}`] = (index) =>
      measureProcess([...RUN, "--once"], manifestsFor(database, front, index));
  }
  const results = await interleave(contenders, rounds, async (contender) => {
    const index = uniqueName();
    await search.call("PUT", `/${index}`, INDEX);
    const result = await contender(index);
    await search.call("POST", `/${index}/_refresh`);
    const [{ count }, last] = [
      await search.call("GET", `/${index}/_count`),
      await search.text("GET", `/${index}/_source/${PARENTS - 1}`),
    ];
    if (count !== PARENTS || last !== JSON.stringify(documentOf(PARENTS - 1))) {
      throw new Error("The index does not hold the database's documents.");
    }
    await search.call("DELETE", `/${index}`);
    return result;
  });

  printResults(results);
  for (const [name, runs] of Object.entries(results).slice(1)) {
    printTarget(
      `${name}: wall time over the limit's`,
      medianOf(runs, "wall") / medianOf(results["The limit"], "wall"),
      1.3,
    );
    printTarget(`${name}: peak MB`, Math.max(...runs.map(({ megabytes }) => megabytes)), 256);
  }
}

/** From each commit to the server's reply to the first bulk that holds it, at about twenty changes a second. */
async function changeDelay(database, search, front) {
  const index = uniqueName();
  await search.call("PUT", `/${index}`, INDEX);
  await measureProcess([...RUN, "--once"], manifestsFor(database, front, index));
  const [committed, acknowledged] = [new Map(), new Map()];
  using proxy = await startProxy(front.url);
  proxy.on(
    ({ url }) => url.startsWith(`/${index}/_bulk`),
    async ({ body }, pass) => {
      const reply = await pass();
      for (const [mark] of body.toString().matchAll(/change-\d+/g)) {
        if (!acknowledged.has(mark)) acknowledged.set(mark, performance.now());
      }
      return reply;
    },
  );
  const worker = spawn(RUN[0], RUN.slice(1), { stdio: ["pipe", "ignore", "pipe"] });
  using running = new DisposableStack();
  running.defer(() => worker.kill());
  worker.stdin.end(manifestsFor(database, proxy, index));
  for await (const text of worker.stderr.iterator({ destroyOnReturn: false })) if (text.includes("CaughtUp")) break;

  for (let change = 0; change < CHANGES; change++) {
    await database.sql(
      `UPDATE comments SET body = 'change-${change}', modified_at = NOW WHERE id = ${(change * 7919) % (PARENTS * CHILDREN_EACH)}`,
    );
    committed.set(`change-${change}`, performance.now());
    await sleep(50);
  }
  for (let waited = 0; waited < 300 && acknowledged.size < CHANGES; waited++) await sleep(100);
  const delays = [...committed]
    .map(([mark, time]) => ((acknowledged.get(mark) ?? Infinity) - time) / 1000)
    .sort((first, second) => first - second);
  console.log(`${database.dialect}: commit to acknowledged write, median: ${median(delays).toFixed(2)} s`);
  printTarget(
    `${database.dialect}: commit to acknowledged write, 99th percentile`,
    delays[Math.floor(CHANGES * 0.99)],
    INTERVAL_SECONDS + 1,
  );
}

export async function sqlFold(stack, front, rounds) {
  const search = searchAdmin(stack.elasticsearch);
  await using cleanUp = new AsyncDisposableStack();
  const databases = await Array.fromAsync(DATABASES, async (dialect) =>
    cleanUp.use(await seeded(dialect, "bench", PARENTS)),
  );
  console.log(`${PARENTS} parents with ${PARENTS * CHILDREN_EACH} children:`);
  await firstLoad(databases, search, front, rounds);

  for (const large of databases) {
    await using small = await seeded(large.dialect, "bench_small", PARENTS / 100);
    const [smallMs, largeMs] = await idlePollTimes([small, large], SOURCE);
    console.log(
      `${large.dialect}: an idle poll takes ${smallMs.toFixed(1)} ms, and ${largeMs.toFixed(1)} ms with a hundred times the rows`,
    );
    printTarget(`${large.dialect}: the one over the other`, largeMs / smallMs, 1.5);
    await changeDelay(large, search, front);
  }
}
