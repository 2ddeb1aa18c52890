// Lean loads on two nodes, one of which is killed while it has the only copy of a shard. Starting a node is slow, so
// each kill meets several loads at once, in both of their phases.
import { afterAll, beforeAll, expect, test } from "vitest";
import { startServerAgain, stopServer } from "../stack/processes.ts";
import { startSearchCluster } from "../stack/search.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSourceWith } from "../support/kafka-source.ts";
import { AS_DECLARED, DECLARED, holdNth, leanInspector, openLeanSync, ROWS, STEPS } from "../support/lean.ts";
import { byNumber } from "../support/manifests.ts";
import { AFTER, BEFORE, openIndex } from "../support/migration.ts";
import { searchAdmin } from "../support/search.ts";
import { recordSource } from "../support/sql-source.ts";

const kafka = kafkaSourceWith({ numPartitions: 2 });
let cluster, server, victim, admin;

beforeAll(async () => {
  cluster = await startSearchCluster("elasticsearch", [{}, { "node.roles": ["data"] }]);
  [server, victim] = cluster.nodes;
  admin = searchAdmin(server);
  await admin.call("GET", "/_cluster/health?wait_for_nodes=2&timeout=3m");
}, 600_000);
afterAll(() => cluster?.stop());

const healthOf = async (index) => (await admin.call("GET", `/_cluster/health/${index}`)).status;

/** Moves a primary of the index to the victim, unless one is there. */
async function loadVictim(index) {
  const copies = await admin.call("GET", `/_cat/shards/${index}?format=json`);
  expect(copies.map(({ prirep }) => prirep)).toEqual(["p", "p"]);
  if (copies.some(({ node }) => node === victim.name)) return;
  const move = { index: copies[0].index, shard: 0, from_node: server.name, to_node: victim.name };
  await admin.call("POST", "/_cluster/reroute?metric=none", { commands: [{ move }] });
  await admin.call("GET", `/_cluster/health/${index}?wait_for_no_relocating_shards`);
}

/** A write to a shard that has no node would otherwise be refused only after a minute. */
const hurryRefusals = (proxy) => proxy.on(STEPS.writing, ({ url }, pass) => pass({ url: `${url}&timeout=2s` }));

/** Both the worker and a pass may put the settings back, so every such request is held. */
function holdAt(proxy, phase) {
  if (phase === "loading") return holdNth(proxy, 2, STEPS.writing);
  const [arrived, released] = [Promise.withResolvers(), Promise.withResolvers()];
  proxy.on(STEPS.restoring, async (_, pass) => (arrived.resolve(released.resolve), await released.promise, pass()));
  return arrived.promise;
}

/** Each of these starts a load, and resolves once that is held in a phase with a shard on the victim. */
async function heldSync(source, phase, reloadAfter, target) {
  const sync = await openLeanSync(source, { server, target, leanLoads: { when: "Always", reloadAfter } });
  const held = holdAt(sync.proxy, phase);
  hurryRefusals(sync.proxy);
  const [running, index] = [sync.run(), `${sync.name}-00000${target ? 2 : 1}`];
  const release = await Promise.race([held, running]);
  await loadVictim(index);
  async function ended() {
    const outcome = await running;
    expect(await sync.leanState()).toEqual(AS_DECLARED);
    await sync.expectSearchable();
    expect(byNumber(await sync.documents())).toEqual(ROWS);
    return outcome;
  }
  return { ...sync, index, release, ended };
}

async function heldMigration(phase, reloadAfter) {
  const index = await openIndex("elasticsearch", server);
  await index.run({ ...BEFORE, settings: DECLARED });
  const model = await index.seed(2000);
  await admin.call("GET", `/_cluster/health/${index.name}?wait_for_status=green`);
  await admin.call("POST", `/${index.name}/_refresh`);
  const held = holdAt(index.proxy, phase);
  hurryRefusals(index.proxy);
  const running = index.run({ ...AFTER, settings: DECLARED, leanLoads: { when: "Always", reloadAfter } });
  const release = await Promise.race([held, running]);
  await loadVictim(`${index.name}-000002`);
  async function ended() {
    expect(await running).toMatchObject({ reason: "InSync", index: `${index.name}-000002` });
    expect(await leanInspector(admin, index.name).leanState()).toEqual(AS_DECLARED);
    expect(await admin.byId(index.name)).toEqual(model);
    return running;
  }
  return { name: index.name, release, ended };
}

async function killVictim() {
  await admin.call("GET", "/_cluster/health/tributary-*?wait_for_status=green");
  await stopServer(victim.name);
  await admin.call("GET", "/_cluster/health?wait_for_nodes=1");
}

test("a node that restarts costs no reload, and each index is green before it is Ready", async () => {
  const loads = await Promise.all([
    heldSync(fileSource, "loading"),
    heldSync(kafka, "replicating"),
    heldMigration("loading"),
  ]);
  await killVictim();
  for (const { release } of loads) release();
  await startServerAgain(victim.name);

  const [files, stream] = await Promise.all(
    loads.map(async ({ name, ended }) => {
      const outcome = await ended();
      expect(await healthOf(name)).toBe("green");
      return outcome;
    }),
  );
  expect([files.load.cause, stream.load.cause]).toEqual(["FirstLoad", "FirstLoad"]);
  expect(files.stderr).toContain("IndexRed");
}, 600_000);

test("a node that is gone, or a shard that is started empty, costs only a reload", async () => {
  const loads = await Promise.all([
    heldSync(fileSource, "loading", "1h"),
    heldSync(fileSource, "replicating", "1s"),
    heldSync(kafka, "loading", "1s"),
    heldSync(kafka, "replicating", "1s"),
    heldSync(recordSource("postgres"), "loading", "1s"),
    heldSync(recordSource("postgres"), "replicating", "1s"),
    heldSync(fileSource, "loading", "1s", { mode: "Replace" }),
    heldSync(fileSource, "replicating", "1s", { mode: "Replace" }),
    heldMigration("loading", "1s"),
    heldMigration("replicating", "1s"),
  ]);
  await killVictim();
  const [emptied, setAside] = loads;
  const copies = await admin.call("GET", `/_cat/shards/${emptied.index}?format=json`);
  const commands = copies
    .filter(({ state }) => state === "UNASSIGNED")
    .map(({ index, shard }) => ({
      allocate_empty_primary: { index, shard, node: server.name, accept_data_loss: true },
    }));
  await admin.call("POST", "/_cluster/reroute?metric=none", { commands });
  for (const { release } of loads) release();

  const outcomes = await Promise.all(loads.map(({ ended }) => ended()));
  for (const { stderr } of outcomes) expect(stderr).toContain("lost a shard");
  // It may hold what other clients wrote, and has its replica again as soon as the node is back.
  expect(await setAside.leanState(setAside.index)).toEqual(AS_DECLARED);
}, 600_000);
