// Loads into an index with one replica on two nodes, timed until it is green and searchable.
import { range } from "../src/core/collections.ts";
import { startSearchCluster } from "../test/stack/search.ts";
import { resource, searchConnection, uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { LIMIT, limitOfFile } from "./limit.ts";
import { assertHolds, tributary, untilFull } from "./loads.ts";
import { interleave, printRatio, printResults, RECORDS, timed, watchServers } from "./measure.ts";
import { startFront } from "./search-front.ts";
import { expectedOf, weblogLines } from "./weblogs.ts";

export const REPLICATED = { number_of_shards: 2, number_of_replicas: 1 };
export const LEAN = { number_of_shards: 2, number_of_replicas: 0, refresh_interval: -1 };
export const BY_HAND = ", lean by hand";

let running;

export async function stopTwoNodes() {
  for (const each of [running?.front, running?.watched]) each?.[Symbol.dispose]();
  await running?.stop();
  running = undefined;
}

/** Has the JVMs compile the code of both ways to replicate, so that no contender pays for that. */
async function warmUp({ search, front }) {
  const [load, { mappings }] = [limitOfFile(weblogLines(RECORDS / 2), front), expectedOf(range(1))];
  for (const settings of [REPLICATED, REPLICATED, LEAN]) {
    const index = uniqueName();
    await search.call("PUT", `/${index}`, { settings, mappings });
    await load(index);
    await untilReplicated(search, index, settings === LEAN);
    await search.deleteIndices(index);
  }
}

/** The cluster runs on for the next benchmark, unless that needs the other server. */
export async function twoNodes(server) {
  if (running?.server === server) return running;
  await stopTwoNodes();
  const cluster = await startSearchCluster(server, [{}, {}]);
  running = { ...cluster, server, search: searchAdmin(cluster.nodes[0]), front: await startFront(cluster.nodes[0]) };
  running.watched = watchServers(cluster.nodes.map(({ name }) => name));
  await running.search.call("GET", "/_cluster/health?wait_for_nodes=2&timeout=2m");
  await warmUp(running);
  return running;
}

export async function untilReplicated(search, index, isLean) {
  if (isLean) {
    await search.call("POST", `/${index}/_flush`);
    await search.setSettings(index, { number_of_replicas: 1, refresh_interval: null });
  }
  await search.call("GET", `/_cluster/health/${index}?wait_for_status=green&timeout=10m`);
  await search.call("POST", `/${index}/_refresh`);
}

/** Adds the time that the index then takes to be green and searchable to a contender's result. */
export async function withReplicas(result, search, index, isLean) {
  const rest = await timed(() => untilReplicated(search, index, isLean));
  return { ...result, ...Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, result[key] + value])) };
}

/**
 * Tributary creates its own EsIndex, within its time. The peer gets an index with its replica, and then one that is made
 * lean by hand, as the limit's is. `goal` is the most of the peer's usual time that Tributary should take.
 */
export async function replicatedContest(cluster, rounds, expected, { limit, sync, peer }, goal) {
  const { search, front } = cluster;
  const [{ mappings, count }, [kind, connections, spec], [peerName, runPeer]] = [expected, sync, peer];
  const into = (settings, contender) => async (index) => {
    await search.call("PUT", `/${index}`, { settings, mappings });
    const result = await contender(index, (signal) => untilFull(search, index, count, signal));
    return withReplicas(result, search, index, settings === LEAN);
  };
  async function ours(index) {
    const result = await tributary([
      ...searchConnection(front),
      ...connections,
      resource("EsIndex", index, { connection: "search", settings: REPLICATED, mappings }),
      resource(kind, index, { ...spec, target: { indexRef: index } }),
    ]);
    return withReplicas(result, search, index, false);
  }
  const contenders = {
    [LIMIT]: into(LEAN, limit),
    Tributary: ours,
    [peerName]: into(REPLICATED, runPeer),
    [peerName + BY_HAND]: into(LEAN, runPeer),
  };
  async function checked(contender) {
    const index = uniqueName();
    const result = await contender(index);
    await assertHolds(search, index, expected);
    await search.deleteIndices(index);
    return result;
  }

  // The first sync on a cluster creates the state index, and makes requests that the servers have yet to compile.
  const results = await interleave(contenders, rounds, checked, cluster.hasServedSync ? 0 : 2);
  cluster.hasServedSync = true;
  printResults(results);
  printRatio(results, "wall", peerName, goal);
  printRatio(results, "wall", peerName + BY_HAND, 1);
  return results;
}
