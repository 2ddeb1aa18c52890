// A backlog of JSON messages from Kafka into a two-shard index; then the same while the index stalls; then lone messages.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../src/core/collections.ts";
import { root } from "../test/stack/processes.ts";
import { kafkaConnection } from "../test/support/kafka-source.ts";
import { uniqueName } from "../test/support/manifests.ts";
import { startProxy } from "../test/support/proxy.ts";
import { searchAdmin } from "../test/support/search.ts";
import { LIMIT, limitOf } from "./limit.ts";
import { contest, syncInto, syncManifests } from "./loads.ts";
import { median, printPeak, printRatio, printTarget, RECORDS, timed } from "./measure.ts";
import { rsyslog, TUNED } from "./peers/rsyslog.ts";
import { filledTopic } from "./topics.ts";
import { replicatedContest, twoNodes } from "./two-nodes.ts";
import { expectedOf, weblog, weblogLines } from "./weblogs.ts";

const PARTITIONS = 4;
const LONE_MESSAGES = 20;
const sourceOf = (topic) => ({ kafka: { connection: "events", topics: [topic] } });

/** Runs a continuous sync behind a proxy for as long as `watch` takes. */
async function following({ elasticsearch }, topic, watch) {
  const index = uniqueName();
  using proxy = await startProxy(elasticsearch.url);
  const child = spawn(`${root}/dist/cli/main.js`, ["run", "-f", "-"], { stdio: ["pipe", "ignore", "ignore"] });
  const [search, spec] = [{ ...elasticsearch, url: proxy.url }, { source: sourceOf(topic) }];
  child.stdin.end(JSON.stringify(syncManifests(search, "StreamIngest", [kafkaConnection()], spec, index)));
  const megabytes = () =>
    (Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) * 1024) / 1e6;
  try {
    await watch({ proxy, megabytes, isBulk: ({ url }) => url.startsWith(`/${index}/_bulk`) });
  } finally {
    child.kill("SIGKILL");
    await searchAdmin(elasticsearch).deleteIndices(index);
  }
}

async function whileStalled({ proxy, megabytes, isBulk }) {
  proxy.on(isBulk, () => new Promise(() => undefined));
  await sleep(10_000);
  const early = megabytes();
  await sleep(30_000);
  console.log(`Resident MB 10 s and 40 s into a stall: ${early.toFixed(0)} and ${megabytes().toFixed(0)}`);
  printTarget("Memory's growth while stalled", megabytes() / early, 1.05);
}

async function loneMessages(send, { proxy, isBulk }) {
  const delays = [];
  for (let message = 0; message <= LONE_MESSAGES; message++) {
    const written = proxy.onNth(1, isBulk, (_, pass) => pass());
    delays.push((await timed(() => Promise.all([send(JSON.stringify(weblog(message))), written]))).wall);
    // Every other message finds the worker's ceiling lapsed, as after a long silence.
    await sleep(message % 2 ? 2200 : 300);
  }
  // The first also waited for the worker to start.
  console.log(`A lone message, produced to written: median ${median(delays.slice(1)).toFixed(2)} s`);
  printTarget("The slowest, in seconds", Math.max(...delays.slice(1)), 1);
}

/** The limit and the peer, for a topic that holds these lines. */
function rivalsOf(stack, front, { topic, share }, lines) {
  const idOf = (n) => `0123456789ab-${Math.floor(n / share)}-${String(n % share).padStart(12, "0")}`;
  console.log(`${RECORDS} JSON messages from ${PARTITIONS} partitions of Kafka:`);
  return {
    limit: limitOf(
      lines.map((line, n) => [idOf(n), line]),
      front,
    ),
    peer: (settings) => (index, until) => rsyslog({ broker: stack.kafka.plain, topic, front, index, settings }, until),
  };
}

export async function replicatedKafka(stack, _front, rounds) {
  const [cluster, lines] = [await twoNodes("elasticsearch"), weblogLines(RECORDS)];
  await using backlog = await filledTopic(stack, PARTITIONS, lines);
  const { limit, peer } = rivalsOf(stack, cluster.front, backlog, lines);
  const sync = ["StreamIngest", [kafkaConnection()], { source: sourceOf(backlog.topic) }];
  const contenders = { limit, sync, peer: ["rsyslog, tuned", peer(TUNED)] };
  return await replicatedContest(cluster, rounds, expectedOf(range(RECORDS)), contenders, 1 / 2);
}

export async function kafkaLoad(stack, front, rounds) {
  const lines = weblogLines(RECORDS);
  await using backlog = await filledTopic(stack, PARTITIONS, lines);
  await using quiet = await filledTopic(stack, 1, []);
  const [{ topic }, { limit, peer }] = [backlog, rivalsOf(stack, front, backlog, lines)];

  const results = await contest({ stack, front, rounds }, expectedOf(range(RECORDS)), {
    [LIMIT]: limit,
    Tributary: syncInto(front, "StreamIngest", [kafkaConnection()], { source: sourceOf(topic) }),
    rsyslog: peer(),
    "rsyslog, tuned": peer(TUNED),
  });
  printRatio(results, "wall", LIMIT, 1.15);
  for (const key of ["wall", "cpu"]) printRatio(results, key, "rsyslog, tuned", 1);
  printPeak(results, 300);

  await following(stack, topic, whileStalled);
  await following(stack, quiet.topic, (sync) => loneMessages(quiet.send, sync));
  return results;
}
