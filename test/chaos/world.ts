// Seven syncs and five indices under the operator, and the traffic into their sources.
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { connectPostgres } from "../stack/databases.ts";
import { setUser } from "../stack/search.ts";
import { readStack } from "../stack/stack.ts";
import { OBJECT_STORES } from "../support/buckets.ts";
import { openNamespace } from "../support/cluster.ts";
import { createDatabase, jdbcConnection } from "../support/database.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaConnection, openTopic } from "../support/kafka-source.ts";
import { lakeConnection, resource, searchConnection } from "../support/manifests.ts";
import { seededRandom } from "../support/random.ts";
import { startLink } from "./link.ts";

export const SYNCS = {
  files: "HdfsToEsSync",
  rows: "JdbcSync",
  log: "JdbcSync",
  events: "StreamIngest",
  export: "EsToHdfsSync",
  objects: "HdfsToEsSync",
  archive: "EsToHdfsSync",
};
const KEYS = 300;
const MAPPINGS = { dynamic: false, properties: { n: { type: "long" } } };

function manifestsOf(name, folder) {
  const common = (index) => ({
    target: { indexRef: index },
    transforms: [{ filter: "!has(doc.skip) || doc.skip != true" }],
    batch: { maxRecords: 40 },
  });
  const keyed = (index, idExpression) => ({ ...common(index), target: { indexRef: index, idExpression } });
  const index = { connection: "search", settings: { number_of_shards: 1, number_of_replicas: 0 }, mappings: MAPPINGS };
  // By default, no load as small as these is lean.
  const lean = { leanLoads: { when: "Always" } };
  return [
    ...["files", "objects", "rows", "log", "events"].map((each) =>
      resource("EsIndex", each, { ...index, name: `${name}-${each}`, ...(each !== "objects" && lean) }),
    ),
    ...Object.entries({ files: "lake", objects: "inbox" }).map(([sync, connection]) =>
      resource(SYNCS[sync], sync, {
        ...keyed(sync, "doc.id"),
        source: { connection, path: `${folder}/in` },
        schedule: { cron: "*/10 * * * * *" },
      }),
    ),
    resource(SYNCS.rows, "rows", {
      ...common("rows"),
      source: {
        connection: "db",
        query: "SELECT id, n, big, text, skip FROM items",
        key: ["id"],
        changes: [{ table: "items", key: ["id"], cursor: "modified_at" }],
      },
      reconcile: { interval: "10s", maxDeletePercent: 100 },
    }),
    resource(SYNCS.log, "log", {
      ...common("log"),
      source: {
        connection: "db",
        capture: "Log",
        query: "SELECT i.id, i.n, i.big, i.text, i.skip, s.label FROM items i JOIN shelves s ON s.id = i.shelf_id",
        key: ["id"],
      },
      reconcile: { enabled: false, maxDeletePercent: 100 },
    }),
    resource(SYNCS.events, "events", {
      ...keyed("events", "meta.key"),
      source: { kafka: { connection: "events", topics: [name] } },
      // Makes the backlog last. The traffic is a sixth of this, so the sync still catches up after an outage.
      maxRecordsPerSecond: 400,
    }),
    ...Object.entries({ export: "lake", archive: "outbox" }).map(([sync, connection]) =>
      resource(SYNCS[sync], sync, {
        source: { connection: "search", index: `${name}-files` },
        target: { connection, path: `${folder}/out`, maxFileSize: "64Ki" },
        parallelism: 2,
        schedule: { cron: "*/20 * * * * *" },
      }),
    ),
  ];
}

/** Writes that fail are dropped. The checker reads the sources back, so it needs no account of them. */
function startTraffic({ hdfs, buckets, folder, topic, sql }, seed) {
  const { below } = seededRandom("traffic", seed);
  let [n, isOver] = [0, false];
  const values = () => ({ n: ++n, big: `${9_000_000_000_000_000_000n + BigInt(n)}`, text: `ação "${n}" 🌊\n` });
  function line(id) {
    const { big, ...rest } = values();
    const kind = below(40);
    if (kind === 0) return `{"id":"${id}","n":${rest.n},`;
    return JSON.stringify({
      id,
      ...rest,
      big: JSON.rawJSON(big),
      ...(kind === 1 && { n: "no number" }),
      skip: kind === 2,
    });
  }

  const writers = [
    async function files() {
      const name = `part-${n}.json`;
      await hdfs.put(`${folder}/in/_${name}`, Array.from({ length: 120 }, () => `${line(`line-${n}`)}\n`).join(""));
      await hdfs.rename(`${folder}/in/_${name}`, `${folder}/in/${name}`);
      await sleep(2500);
    },
    async function objects() {
      await buckets.inbox.put(
        `${folder}/in/part-${n}.json`,
        Array.from({ length: 120 }, () => `${line(`line-${n}`)}\n`).join(""),
      );
      await sleep(2500);
    },
    async function events() {
      const keys = Array.from({ length: 25 }, () => (below(3) ? `key-${below(KEYS)}` : `once-${++n}`));
      await topic.send(keys.map((key) => ({ key, value: below(10) ? line(key) : null })));
    },
    async function rows() {
      const { n: value, big, text } = values();
      const id = below(4) ? below(KEYS) : KEYS + value;
      await sql(
        `INSERT INTO items SELECT id, $2, $3, $4, $5, now(), id % 10 FROM generate_series($1::int, $1::int + 4) AS id
         ON CONFLICT (id) DO UPDATE SET n = $2, big = $3, text = $4, skip = $5, modified_at = now()`,
        [id, value, big, text, below(20) === 0],
      );
      await sql("DELETE FROM items WHERE id = $1", [below(KEYS)]);
      if (below(5) === 0) await sql("UPDATE shelves SET label = $2 WHERE id = $1", [below(10), text]);
    },
  ];
  const writing = writers.map(async (write) => {
    while (!isOver) await Promise.all([write().catch(() => undefined), sleep(400)]);
  });
  return async function stop() {
    isOver = true;
    await Promise.all(writing);
  };
}

/** A stream's load is lean until it has read what its topic held at the start. */
async function sendBacklog(topic, count) {
  for (let first = 0; first < count; first += 1000) {
    const messages = Array.from({ length: Math.min(1000, count - first) }, (_, place) => ({
      key: `early-${place}`,
      value: JSON.stringify({ id: `early-${place}`, n: first + place }),
    }));
    await topic.send(messages);
  }
}

/**
 * `reachable` takes a namespace and manifests, and gives manifests whose addresses its pods can reach. `backlog` is how
 * many messages the topic begins with.
 */
export async function openWorld(seed, reachable, backlog) {
  const stack = readStack();
  const namespace = await openNamespace();
  const { name } = namespace;
  const [{ hdfs, folder }, topic] = [fileSource(name), await openTopic(name, { numPartitions: 6 })];
  onTestFinished((await createDatabase("postgres", name))[Symbol.asyncDispose]);
  // Connects each time, since the server is restarted.
  async function sql(text, values) {
    const client = await connectPostgres(stack.postgres, name);
    return (await client.query(text, values).finally(() => client.end())).rows;
  }
  await sql(
    `CREATE TABLE items (id int PRIMARY KEY, n bigint, big bigint, text text, skip bool, modified_at timestamptz, shelf_id int);
     CREATE TABLE shelves (id int PRIMARY KEY, label text); INSERT INTO shelves SELECT generate_series(0, 9), 'new'`,
  );
  await sql(`CREATE USER ${name} REPLICATION PASSWORD 'first' IN ROLE admin, pg_read_all_stats`);
  setUser(name, "first");
  await hdfs.mkdir(`${folder}/in`);
  await hdfs.chmod(folder, "777");

  const links = {
    search: await startLink(new URL(stack.elasticsearch.url)),
    db: await startLink({ hostname: stack.postgres.host, port: stack.postgres.port }),
    lake: await startLink(new URL(stack.hdfs.url)),
  };
  // Odd seeds read from S3 and export to Azure, and even ones the other way round.
  const [buckets, bucketConnections] = [{}, []];
  for (const [place, { shared, admin, connection }] of Object.values(OBJECT_STORES).entries()) {
    const [role, server] = [(place + Number(seed)) % 2 === 1 ? "inbox" : "outbox", await shared()];
    const url = new URL(server.url);
    [buckets[role], links[role]] = [await admin(server), await startLink(new URL(url))];
    url.port = links[role].port;
    bucketConnections.push(...connection({ ...server, url: url.href }, {}, role));
    onTestFinished(() => buckets[role].remove(folder));
  }
  const login = { username: name, password: "first" };
  const manifests = [
    ...searchConnection({ ...stack.elasticsearch, ...login, url: `https://127.0.0.1:${links.search.port}` }),
    ...jdbcConnection("postgres", { host: "127.0.0.1", port: links.db.port, ...login }, name, login),
    lakeConnection(`http://127.0.0.1:${links.lake.port}`),
    ...bucketConnections,
    kafkaConnection(),
    ...manifestsOf(name, folder),
  ];
  await sendBacklog(topic, backlog);
  await namespace.apply(await reachable(name, manifests));
  // Before the links close, since the operator needs the database to drop the replication slot.
  onTestFinished(() => namespace.kubectl("delete", "tributary", "--all"));

  const sources = { hdfs, buckets, folder, topic, sql };
  const stopTraffic = startTraffic(sources, seed);
  onTestFinished(stopTraffic);
  return { ...namespace, ...sources, links, stopTraffic };
}
