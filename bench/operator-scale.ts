// The chart's operator with 2,000 resources: its memory, how soon it notices an edit, and what it does while idle.
import { setTimeout as sleep } from "node:timers/promises";
import { chunks, range } from "../src/core/collections.ts";
import { KINDS } from "../src/kinds/registry.ts";
import { installChart, restartOperator, restrictedNamespace } from "../test/stack/chart.ts";
import { api } from "../test/support/cluster.ts";
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { jsonLines, ready, uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { median, printTarget, timed } from "./measure.ts";
import { PASSES, probeOperator } from "./operator-probe.ts";
import { copyState, deleteState, RECORD, teamOf } from "./scale-mix.ts";

const RESOURCES = Number(process.env.BENCH_RESOURCES ?? 2000);
const PER_TEAM = 40;
const RESYNC_SECONDS = 30;
const EDITS = 20;

const GROUP_PATH = "/apis/tributary.dev/v1alpha1";
const PLURALS = Object.fromEntries(KINDS.map(({ kind, plural }) => [kind, plural]));
const collectionOf = ({ kind, metadata: { namespace } }) =>
  kind === "Secret"
    ? `/api/v1/namespaces/${namespace}/secrets`
    : `${GROUP_PATH}/namespaces/${namespace}/${PLURALS[kind]}`;
const pathOf = (object) => `${collectionOf(object)}/${object.metadata.name}`;

async function create(objects) {
  for (const some of chunks(objects, 8)) {
    await Promise.all(some.map((object) => api("POST", collectionOf(object), { ...object, reason: undefined })));
  }
}

/** Polls until `missing` gives nothing. */
async function until(missing, interval) {
  const deadline = Date.now() + 300_000;
  for (let left = await missing(); left; left = await missing()) {
    if (Date.now() > deadline) throw new Error(`Still waiting for ${left}.`);
    await sleep(interval);
  }
}

async function settle(objects) {
  for (const object of objects.filter(({ reason }) => reason)) {
    await until(async () => {
      const condition = ready(await api("GET", pathOf(object)));
      return condition?.reason !== object.reason && `${pathOf(object)}, which says ${JSON.stringify(condition)}`;
    }, 500);
  }
}

/** One load and one export really run, and the others are given their state. */
async function populate(teams, search) {
  const objects = teams.flat();
  const ofKind = (...kinds) => objects.filter(({ kind }) => kinds.includes(kind));
  await create(ofKind("Secret", "Connection"));
  for (const [original, ...others] of [ofKind("HdfsToEsSync"), ofKind("EsToHdfsSync")]) {
    await create([original]);
    await settle([original]);
    await copyState(search, original, others);
    await create(others);
  }
  await create(ofKind("EsIndex", "JdbcSync", "StreamIngest"));
  await settle(objects);
}

/** From sending an edit until status is about it. Each spec is checked again, and none calls for a run. */
async function editSeconds(teams, maxRecords) {
  const loads = teams.flat().filter(({ kind }) => kind === "HdfsToEsSync");
  return Array.fromAsync(range(EDITS), async (n) => {
    const path = pathOf(loads[Math.floor((n * loads.length) / EDITS)]);
    const { wall } = await timed(async () => {
      const { generation } = (await api("PATCH", path, { spec: { batch: { maxRecords: maxRecords + n } } })).metadata;
      await until(async () => (await api("GET", path)).status.observedGeneration !== generation && path, 20);
    });
    return wall;
  });
}

async function removeTeams(namespaces) {
  for (const name of namespaces) await api("DELETE", `/api/v1/namespaces/${name}`);
  for (const name of namespaces) await until(async () => (await api("GET", `/api/v1/namespaces/${name}`)) && name, 500);
}

function report({ idle, edits, peaks }) {
  const isLease = (write) => write.includes("/leases");
  const writes = idle.writes.filter((write) => !isLease(write));
  const perSecond = (count) => (count / idle.wall).toFixed(1);
  console.log(`\nIdle for ${idle.wall.toFixed(0)} s: ${(idle.cpu / idle.wall).toFixed(2)} cores;`);
  console.log(`${perSecond(idle.passes)} passes and ${perSecond(idle.reads)} API reads a second.`);
  console.log(`The Lease was renewed ${idle.writes.filter(isLease).length} times, which is counted apart.`);
  for (const write of writes.slice(0, 10)) console.log(`  ${write}`);
  printTarget("Per cent of a core while idle", (100 * idle.cpu) / idle.wall, 5);
  printTarget("Other API writes while idle", writes.length, 0);
  for (const [when, seconds] of Object.entries(edits)) {
    printTarget(
      `Seconds to notice an edit ${when}: median ${median(seconds).toFixed(2)}, slowest`,
      Math.max(...seconds),
      2,
    );
  }
  for (const [when, { own, children }] of Object.entries(peaks)) {
    printTarget(`Peak MB ${when}, ${children.toFixed(0)} of them for checking specs`, own + children, 300);
  }
  console.log();
}

export async function operatorScale(stack) {
  const shared = uniqueName();
  const namespaces = range(Math.ceil(RESOURCES / PER_TEAM)).map((n) => `${shared}-${n}`);
  const teams = namespaces.map((namespace) => teamOf(stack, shared, namespace));
  const count = teams.flat().filter(({ reason }) => reason).length;
  console.log(`## The operator, with ${count} resources in ${namespaces.length} namespaces\n`);
  const [search, hdfs] = [searchAdmin(stack.elasticsearch), hdfsAdmin(stack.hdfs)];
  const step = async (name, work) => console.log(`  ${name}: ${(await timed(work)).wall.toFixed(0)} s`);

  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(() => hdfs.remove(`/${shared}`));
  cleanUp.defer(() => search.deleteIndices(shared));
  // All their names would not fit in one request.
  for (const name of namespaces) cleanUp.defer(() => search.deleteIndices(`${name}-`));
  cleanUp.defer(() => deleteState(search, shared));
  cleanUp.defer(() => step("removed", () => removeTeams(namespaces)));
  await hdfs.put(`/${shared}/in/hits.json`, jsonLines([RECORD]));
  await hdfs.chmod(`/${shared}`, "777");
  for (const name of namespaces) await api("POST", "/api/v1/namespaces", restrictedNamespace(name));
  await installChart({ resync: `${RESYNC_SECONDS}s`, replicas: 1 });
  await restartOperator();

  using first = await probeOperator(stack.kubernetes.auditLog);
  await step("created and settled", () => populate(teams, search));
  const peaks = { "while they are created": first.peakMegabytes() };
  // An empty index grows by a few bytes at its first flush, which status would rightly show.
  await search.call("POST", `/${shared}*/_flush`);

  await restartOperator();
  using second = await probeOperator(stack.kubernetes.auditLog);
  const isBehind = async () => (await second.totalOf(PASSES)) < count;
  await until(async () => (await second.totalOf(PASSES)) < 100 && "the first passes", 200);
  const edits = { "while catching up after a restart": await editSeconds(teams, 1000) };
  await step("caught up", () =>
    until(
      async () => ((await isBehind()) || (await second.totalOf("tributary_operator_queue_length")) > 0) && "the queue",
      2000,
    ),
  );
  await sleep(2000);

  const idle = await second.during(() => sleep((RESYNC_SECONDS + 5) * 1000));
  if (idle.passes < count) throw new Error(`Only ${idle.passes} passes were made within a resync.`);
  edits["at rest"] = await editSeconds(teams, 2000);
  peaks["since the restart"] = second.peakMegabytes();
  report({ idle, edits, peaks });
}
