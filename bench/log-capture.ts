// `capture: Log`: the delay of a change, the load on the database, two peers, and the memory that a backlog takes.
import { setTimeout as sleep } from "node:timers/promises";
import { range, sum } from "../src/core/collections.ts";
import { startDebezium } from "../test/stack/debezium.ts";
import { serverPid } from "../test/stack/processes.ts";
import { DATABASES } from "../test/support/database.ts";
import { resource } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { catalogue, FIVE_TABLES, mixedChange, ONE_TABLE, productChange } from "./catalogue.ts";
import {
  caughtUp,
  databaseCpu,
  megabytesOf,
  startLogSync,
  startTributary,
  steadyChanges,
  watchChanges,
} from "./following.ts";
import { syncManifests } from "./loads.ts";
import { cpuOf, printTarget, RECORDS, settings } from "./measure.ts";
import { followWithPgsync } from "./peers/pgsync-following.ts";

/** Twenty seconds of them, at the full size. */
const CHANGES = Math.max(1000, RECORDS / 100);
const PEER_LIMIT_MS = 15_000;

const percent = (cores) => `${(100 * cores).toFixed(0)}%`;

/** A catalogue whose index, which has the database's name, goes with it. */
async function opened(stack, ...given) {
  const database = await catalogue(...given);
  const search = searchAdmin(stack.elasticsearch);
  return {
    ...database,
    async isLoaded() {
      // An index that is just being created has no shard to ask.
      const ask = (method, what) => search.call(method, `/${database.name}/${what}`).catch(() => undefined);
      await ask("POST", "_refresh");
      return (await ask("GET", "_count"))?.count >= database.products;
    },
    async [Symbol.asyncDispose]() {
      await database[Symbol.asyncDispose]();
      await search.deleteIndices(database.name);
    },
  };
}

export async function logLatency(stack, front) {
  for (const dialect of DATABASES) {
    await using database = await opened(stack, dialect, 2 * CHANGES);
    const unmarked = (...given) => mixedChange(...given).replace("change-", "before-");
    const alone = await steadyChanges(database, front, CHANGES / 4, unmarked, []);
    await using sync = startLogSync(database, front, FIVE_TABLES);
    await caughtUp(sync);
    const { rate, median, p99, cores, megabytes, databaseCores } = await steadyChanges(
      database,
      front,
      CHANGES,
      mixedChange,
      [sync.pid],
    );
    const before = databaseCpu(database);
    await sleep(5000);
    console.log(
      `${dialect}: ${rate.toFixed(0)} changes a second to a document of five tables, with ${percent(cores[0])} of a core and ${megabytes[0].toFixed(0)} MB`,
    );
    console.log(
      `${dialect}: the database uses ${percent(databaseCores)} of a core, ${percent(alone.databaseCores)} for the same writes with no sync, and ${percent((databaseCpu(database) - before) / 5)} with an idle sync`,
    );
    printTarget(`${dialect}: ms from commit to acknowledged write, median`, median, 25);
    printTarget(`${dialect}: ms from commit to acknowledged write, 99th percentile`, p99, 120);
  }
}

/** No Kafka Connect sink for Elasticsearch is to be had, so a StreamIngest takes the topic to the index. */
async function throughDebezium(stack, front, connector) {
  await using database = await opened(stack, "postgres", CHANGES, { isJoined: false });
  const { name } = database;
  await using running = new AsyncDisposableStack();
  running.use(
    await startDebezium(name, stack, name, { [name]: { "table.include.list": "public.products", ...connector } }),
  );
  const connection = resource("Connection", "events", { kafka: { brokers: [stack.kafka.plain] } });
  const kafka = { connection: "events", group: name, topics: [`${name}.public.products`], envelope: "Debezium" };
  const sink = running.use(
    startTributary(syncManifests(front, "StreamIngest", [connection], { source: { kafka } }, name)),
  );
  await sink.until(database.isLoaded);
  return await steadyChanges(database, front, CHANGES, productChange, [serverPid(name), serverPid("kafka"), sink.pid]);
}

export async function logDebezium(stack, front) {
  const results = {};
  {
    await using database = await opened(stack, "postgres", CHANGES, { isJoined: false });
    await using sync = startLogSync(database, front, ONE_TABLE);
    await caughtUp(sync);
    results.Tributary = await steadyChanges(database, front, CHANGES, productChange, [sync.pid]);
  }
  if (settings.hasPeers) {
    results.Debezium = await throughDebezium(stack, front, {});
    results["Debezium, polling every 10 ms"] = await throughDebezium(stack, front, { "poll.interval.ms": 10 });
  }
  console.log("One table. Debezium's figures are those of Kafka Connect + the broker + a StreamIngest as the sink.\n");
  console.log(
    "| Contender | Changes a second | Median ms | 99th percentile ms | CPU | MB | Database CPU |\n|---|---|---|---|---|---|---|",
  );
  const whole = (value) => value.toFixed(0);
  for (const [name, { rate, median, p99, cores, megabytes, databaseCores }] of Object.entries(results)) {
    const cells = [...[rate, median, p99].map(whole), cores.map(percent).join(" + "), megabytes.map(whole).join(" + ")];
    console.log(`| ${[name, ...cells, percent(databaseCores)].join(" | ")} |`);
  }
  const { Tributary: ours, ...peers } = results;
  for (const [name, peer] of Object.entries(peers)) {
    printTarget(`Median delay, Tributary over ${name}`, ours.median / peer.median, 1 / 2);
    printTarget(`CPU, Tributary over ${name}`, ours.cores[0] / sum(peer.cores, Number), 1 / 3);
    printTarget(`Memory, Tributary over ${name}`, ours.megabytes[0] / sum(peer.megabytes, Number), 1 / 3);
  }
}

/** The follower is frozen while the changes are committed, each alone, and is then timed as it works them off. */
async function changesPerSecond(stack, front, follow) {
  await using database = await opened(stack, "postgres", CHANGES);
  await using follower = await follow(database);
  await follower.until(database.isLoaded);
  using acknowledged = watchChanges(front);
  // This one shows that it has gone from loading to following.
  await database.sql(`UPDATE variants SET name = 'change-${CHANGES}' WHERE id = ${2 * CHANGES - 1}`);
  await follower.until(() => acknowledged.delete(CHANGES));
  follower.signal("SIGSTOP");
  for (const number of range(CHANGES)) await database.sql(mixedChange(number, CHANGES));
  const began = performance.now();
  const delivered = () => acknowledged.size - Number(acknowledged.has(CHANGES));
  follower.signal("SIGCONT");
  await follower.until(() => delivered() === CHANGES || performance.now() > began + PEER_LIMIT_MS);
  return (1000 * delivered()) / (performance.now() - began);
}

export async function logPgsync(stack, front) {
  const ours = await changesPerSecond(stack, front, (database) => startLogSync(database, front, FIVE_TABLES));
  console.log(`Tributary: ${ours.toFixed(0)} changes a second to a document of five tables`);
  for (const mode of settings.hasPeers ? ["the log", "triggers and Redis"] : []) {
    const theirs = await changesPerSecond(stack, front, (database) => followWithPgsync(database, front, mode));
    console.log(`PGSync, with ${mode}: ${theirs.toFixed(0)} changes a second`);
    printTarget(`Changes a second, PGSync with ${mode} over Tributary`, theirs / ours, 1 / 5);
  }
}

/** Each row of a table is changed ten times while the sync is down. */
async function backlog(stack, front, dialect, isOneTransaction) {
  const rows = RECORDS / 10;
  await using database = await opened(stack, dialect, rows, { isJoined: false });
  {
    await using first = startLogSync(database, front, ONE_TABLE);
    await caughtUp(first);
  }
  if (isOneTransaction) await database.sql("BEGIN");
  for (let done = 0; done < RECORDS; done += 100) {
    await database.sql(
      `UPDATE products SET name = 'edition ${done}' WHERE id >= ${done % rows} AND id < ${(done % rows) + 100}`,
    );
  }
  await database.sql(`${isOneTransaction ? "COMMIT;" : ""} INSERT INTO products VALUES (${rows}, 0, 'change-0')`);

  using acknowledged = watchChanges(front);
  const [began, databaseBefore] = [performance.now(), databaseCpu(database)];
  await using sync = startLogSync(database, front, ONE_TABLE);
  await sync.until(() => acknowledged.has(0));
  const what = `${dialect}: ${RECORDS} changes in ${isOneTransaction ? "one transaction" : "transactions of 100"}`;
  const seconds = [(performance.now() - began) / 1000, cpuOf(sync.pid).own, databaseCpu(database) - databaseBefore];
  const [wall, cpu, ofDatabase] = seconds.map((value) => value.toFixed(1));
  console.log(`${what}: ${wall} s, with ${cpu} s of our CPU and ${ofDatabase} s of the database's`);
  printTarget(`${what}, peak MB`, megabytesOf(sync.pid, "VmHWM"), 250);
}

export async function logBacklog(stack, front) {
  for (const dialect of DATABASES) await backlog(stack, front, dialect, false);
}

export async function logTransaction(stack, front) {
  for (const dialect of DATABASES) await backlog(stack, front, dialect, true);
}
