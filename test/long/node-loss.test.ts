// Elasticsearch on three nodes with replicas, while shards move and a node is killed.
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { countDocuments } from "../../src/elasticsearch/documents.ts";
import { asJson } from "../contract/records.ts";
import { startServerAgain, stopServer } from "../stack/processes.ts";
import { startSearchCluster } from "../stack/search.ts";
import { openExport } from "../support/export.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSourceWith } from "../support/kafka-source.ts";
import { byNumber, counters, numbered, uniqueName } from "../support/manifests.ts";
import { afterWith, BEFORE, openIndex } from "../support/migration.ts";
import { startOutsideWriter } from "../support/outside-writer.ts";
import { startProxy } from "../support/proxy.ts";
import { openClient } from "../support/search-client.ts";
import { searchAdmin } from "../support/search.ts";
import { recordSource } from "../support/sql-source.ts";
import { openSync } from "../support/sync.ts";

const REPLICATED = { number_of_replicas: 1, "index.unassigned.node_left.delayed_timeout": 0 };
const ROWS = numbered(3000);

let cluster, killed;

beforeAll(async () => {
  // The cluster would otherwise move back the shards that a test moves.
  const settings = { "cluster.routing.rebalance.enable": "none" };
  cluster = await startSearchCluster("elasticsearch", [settings, settings, settings]);
}, 600_000);
afterAll(() => cluster?.stop());
afterEach(async () => {
  if (killed) await startServerAgain(killed.name);
  killed = undefined;
});

/**
 * Chooses the node to kill, which is the master or is not. A sync's Connection lists every node. Its first URL is a
 * proxy to a node that stays up, which is also how the test itself looks on.
 */
async function chooseNodes(killsMaster) {
  const health = () => searchAdmin(cluster.nodes[0]).call("GET", "/_cluster/health");
  await expect
    .poll(() => health().catch(String), { timeout: 200_000 })
    .toMatchObject({ number_of_nodes: 3, status: "green" });
  const [{ node: master }] = await searchAdmin(cluster.nodes[0]).call("GET", "/_cat/master?format=json");
  const victim = cluster.nodes.find(({ name }) => (name === master) === killsMaster);
  const [first, other] = cluster.nodes.filter((node) => node !== victim);
  const admin = searchAdmin(first);
  const copiesOf = (indices) => admin.call("GET", `/_cat/shards/${indices}?format=json`);
  const settled = (indices) =>
    admin.call("GET", `/_cluster/health/${indices}?wait_for_status=green&wait_for_no_relocating_shards&timeout=2m`);

  /** Begins to move each primary to the node that has no copy of its shard, if `wants` that node. */
  async function movePrimaries(indices, wants = () => true) {
    await settled(indices);
    const copies = await copiesOf(indices);
    const commands = copies
      .filter(({ prirep }) => prirep === "p")
      .flatMap(({ index, shard, node }) => {
        const holders = copies.filter((copy) => copy.index === index && copy.shard === shard).map((copy) => copy.node);
        const free = cluster.nodes.find(({ name }) => !holders.includes(name) && wants(name));
        return free ? [{ move: { index, shard: Number(shard), from_node: node, to_node: free.name } }] : [];
      });
    await admin.call("POST", "/_cluster/reroute?metric=none", { commands });
    return commands.length;
  }

  /** Moves primaries round until the victim has one of each index. */
  async function loadVictim(indices) {
    for (const index of indices) {
      const has = async () =>
        (await copiesOf(index)).some(({ prirep, node }) => prirep === "p" && node === victim.name);
      while ((await settled(index)) && !(await has())) {
        if (await movePrimaries(index, (name) => name === victim.name)) continue;
        // The victim has a replica of every shard, and must give one up first.
        const [copies, nodes] = [await copiesOf(index), [first.name, other.name]];
        const primary = copies.find(({ shard, prirep }) => shard === "0" && prirep === "p");
        const move = { index, shard: 0, from_node: victim.name, to_node: nodes.find((name) => name !== primary.node) };
        await admin.call("POST", "/_cluster/reroute?metric=none", { commands: [{ move }] });
      }
    }
  }

  const kill = () => stopServer((killed = victim).name);
  return {
    server: { url: first.url, otherUrls: [victim.url, other.url] },
    victim,
    admin,
    movePrimaries,
    loadVictim,
    settled,
    kill,
  };
}

/** Holds one request of each of several syncs until all have come and `prepare` is done, then sends them as `disturb` runs. */
function disturbDuring(requests, { prepare, disturb }) {
  const arrivals = requests.map(() => Promise.withResolvers());
  const prepared = Promise.all(arrivals.map(({ promise }) => promise)).then(prepare);
  requests.forEach(([proxy, n, matches], each) => {
    void proxy
      .onNth(n, matches, async (_, pass) => (arrivals[each].resolve(), await prepared, pass()))
      .catch(() => undefined);
  });
  return prepared.then(disturb);
}

/** Gives the results of both. A run that ends before the request that a disturbance waits for fails, and does not hang. */
function together(disturbances, runs) {
  const missed = Promise.all(runs).then(async () => {
    await sleep(30_000, undefined, { ref: false });
    throw new Error("The runs ended before they were disturbed.");
  });
  return Promise.all([Promise.race([disturbances, missed]), ...runs]);
}

test("loads and an export lose and double nothing while shards move and the master is killed", async () => {
  const { server, admin, victim, movePrimaries, loadVictim, settled, kill } = await chooseNodes(true);
  const sources = [fileSource, kafkaSourceWith({ numPartitions: 2 }), recordSource("postgres")];
  const syncs = await Array.fromAsync(sources, (source) => openSync(source, "elasticsearch", server));
  for (const sync of syncs) {
    await admin.call("PUT", `/${sync.name}`, { settings: { number_of_shards: 3, ...REPLICATED } });
    await sync.produce(asJson(ROWS));
    sync.spec.batch = { maxRecords: 100, concurrency: 1 };
  }
  // One of them talks to the node that dies.
  using toVictim = await startProxy(victim.url);
  Object.assign(syncs[1], { proxy: toVictim, login: { url: toVictim.url, otherUrls: [server.url] } });
  const exported = await openExport("elasticsearch", server);
  await admin.call("PUT", `/${exported.name}`, { settings: { number_of_shards: 3, ...REPLICATED } });
  await exported.add(ROWS);
  const fragile = uniqueName();
  await admin.call("PUT", `/${fragile}`, { settings: { number_of_shards: 3, number_of_replicas: 0 } });
  await loadVictim([fragile]);

  const indices = [...[...syncs, exported].map(({ name }) => name), "tributary-state-default"];
  const nth = (n) => [...syncs.map((sync) => [sync.proxy, n, sync.isBulk]), [exported.proxy, n, exported.isPage]];
  const disturbances = Promise.all([
    disturbDuring(nth(3), { prepare: () => settled(indices), disturb: () => movePrimaries(indices) }),
    disturbDuring(nth(11), { prepare: () => loadVictim(indices), disturb: kill }),
  ]);
  const exporting = exported.run({ source: { pageSize: 100 } }, { giveUpAfter: "5m" });
  const [[moved], , ...outcomes] = await together(disturbances, [exporting, ...syncs.map((sync) => sync.run())]);

  expect(moved).toBe(13);
  for (const [each, sync] of syncs.entries()) {
    expect(outcomes[each].counters).toEqual(counters({ read: ROWS.length, written: ROWS.length }));
    expect(byNumber(await sync.documents())).toEqual(ROWS);
  }
  expect(byNumber(await exported.folder.documents())).toEqual(ROWS);

  // With the dead node listed first, and with a shard that has no copy left.
  const [files] = syncs;
  files.login = { url: victim.url, otherUrls: [server.url] };
  expect(await files.command("verify")).toMatchObject({ exitCode: 0 });
  await expect(countDocuments(openClient(server), fragile)).rejects.toMatchObject({ blame: "environment" });
  await admin.call("DELETE", `/${fragile}`);
}, 600_000);

test("a migration keeps every write and delete while shards move and a node with its snapshots is killed", async () => {
  const { server, admin, movePrimaries, loadVictim, settled, kill } = await chooseNodes(false);
  const index = await openIndex("elasticsearch", server);
  const replicated = (spec) => ({ ...spec, settings: { ...spec.settings, ...REPLICATED } });
  await index.run(replicated(BEFORE));
  const [source, target] = [`${index.name}-000001`, `${index.name}-000002`];
  const writer = startOutsideWriter(admin, index.name, await index.seed(4000), { batch: 20, everyMs: 200 });
  onTestFinished(() => writer.stop().then(() => undefined));

  const nth = (n) => [[index.proxy, n, index.isCopy]];
  const isSnapshot = ({ url }) => url.includes("/_pit?");
  const disturbances = Promise.all([
    disturbDuring(nth(1), { prepare: () => settled([source, target]), disturb: () => movePrimaries([source, target]) }),
    // By now each shard has had its first snapshot.
    disturbDuring([[index.proxy, 3, isSnapshot]], {
      prepare: () => loadVictim([source, target, "tributary-state-default"]),
    }).then(() => disturbDuring([[index.proxy, 2, ({ url }) => url.startsWith("/_search?")]], { disturb: kill })),
  ]);
  const [[moved], outcome] = await together(disturbances, [index.run(replicated(afterWith({})))]);

  expect(moved).toBe(5);
  expect(outcome).toMatchObject({ reason: "InSync", index: target });
  const { model } = await writer.stop();
  expect(await admin.byId(index.name)).toEqual(model);
}, 600_000);
