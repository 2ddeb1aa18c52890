// A two-shard index to JSON lines on HDFS, with two readers each.
import { chunks, range, sum } from "../src/core/collections.ts";
import { exportedFolder, indexAll } from "../test/support/export.ts";
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { lakeConnection, resource, searchConnection, uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { tributary, TWO_SHARDS } from "./loads.ts";
import { interleave, printRatio, printResults, RECORDS, timed } from "./measure.ts";
import { esHadoop } from "./peers/es-hadoop.ts";
import { weblog } from "./weblogs.ts";

const BARE = "A bare sliced search";
const PAGE = 10_000;
const documentOf = (n) => ({ ...weblog(n), size: n });

async function assertHoldsEveryDocument(folder) {
  const sizes = (await folder.lines()).map((line) => JSON.parse(line).size);
  if (sizes.length !== RECORDS || sum(sizes, Number) !== sum(range(RECORDS), Number)) {
    throw new Error("The folder does not hold the index's documents.");
  }
}

/** Fetches every page, and reads only its last hit's place. */
async function bareSearch(search, index) {
  const { id } = await search.call("POST", `/${index}/_pit?keep_alive=5m`);
  async function readSlice(slice) {
    const request = {
      pit: { id },
      slice: { id: slice, max: 2 },
      size: PAGE,
      sort: ["_shard_doc"],
      track_total_hits: false,
    };
    for (let after; ;) {
      const page = await search.text("POST", "/_search", { ...request, search_after: after });
      after = /"sort":\[(\d+)\]\}\]\}\}$/.exec(page.slice(-60))?.slice(1);
      if (!after) return;
    }
  }
  await Promise.all([0, 1].map(readSlice));
  await search.call("DELETE", "/_pit", { id });
}

export async function exportIndex(stack, front, rounds) {
  const [search, hdfs, index] = [searchAdmin(stack.elasticsearch), hdfsAdmin(stack.hdfs), uniqueName()];
  const job = esHadoop("export", front);
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(() => search.deleteIndices(index));
  // Nothing is searched for, so no field need be indexed.
  await search.call("PUT", `/${index}`, { settings: TWO_SHARDS, mappings: { dynamic: false } });
  for (const numbers of chunks(range(RECORDS), 20_000)) {
    await indexAll(stack.elasticsearch, index, numbers.map(documentOf), numbers[0]);
  }
  await search.call("POST", `/${index}/_refresh`);
  console.log(`${RECORDS} documents, to JSON lines on HDFS:`);

  const peer = (tuning) => (path) =>
    job(stack.hdfs.rpc + path, { "es.resource": index, "es.output.json": true, "dfs.replication": 1, ...tuning });
  const contenders = {
    [BARE]: () => timed(() => bareSearch(searchAdmin(front), index)),
    Tributary: (path) =>
      tributary([
        ...searchConnection(front),
        lakeConnection(stack.hdfs.url),
        resource("EsToHdfsSync", uniqueName(), {
          source: { connection: "search", index },
          target: { connection: "lake", path },
          parallelism: 2,
        }),
      ]),
    "ES-Hadoop": peer(),
    "ES-Hadoop, tuned": peer({ "es.scroll.size": 5000 }),
  };
  const results = await interleave(contenders, rounds, async (contender, name) => {
    const path = `/tests/${uniqueName()}`;
    const result = await contender(path);
    if (name !== BARE) await assertHoldsEveryDocument(exportedFolder(stack.hdfs, path));
    await hdfs.remove(path);
    return result;
  });

  printResults(results);
  printRatio(results, "wall", BARE, 1.15);
  printRatio(results, "wall", "ES-Hadoop, tuned", 1);
  printRatio(results, "cpu", "ES-Hadoop, tuned", 1 / 3);
  return results;
}
