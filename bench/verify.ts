// `tributary verify` of a file against the index that was loaded from it.
import { range } from "../src/core/collections.ts";
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { lakeConnection, uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { syncManifests, tributary, TWO_SHARDS } from "./loads.ts";
import { builds, interleave, measureProcess, medianOf, printResults, RECORDS } from "./measure.ts";
import { expectedOf, weblogLines } from "./weblogs.ts";

export async function verify(stack, front, rounds) {
  const [count, name] = [RECORDS / 2, uniqueName()];
  console.log(`## verify: ${count} JSON lines\n`);
  const [search, hdfs] = [searchAdmin(stack.elasticsearch), hdfsAdmin(stack.hdfs)];
  await hdfs.put(`/${name}/hits.json`, weblogLines(count).join("\n"));
  const spec = { source: { connection: "lake", path: `/${name}` } };

  /** Each build verifies what it has loaded itself. */
  const loaded = new Map();
  async function load() {
    const index = `${name}-${loaded.size}`;
    const manifests = syncManifests(front, "HdfsToEsSync", [lakeConnection(stack.hdfs.url)], spec, index);
    await search.call("PUT", `/${index}`, { settings: TWO_SHARDS, mappings: expectedOf(range(1)).mappings });
    await tributary(manifests);
    loaded.set(builds.current, JSON.stringify(manifests));
  }
  const Tributary = () =>
    measureProcess([`${builds.current}/dist/cli/main.js`, "verify", "-f", "-"], { input: loaded.get(builds.current) });
  const results = await interleave({ Tributary }, rounds, async (contender) => {
    if (!loaded.has(builds.current)) await load();
    return contender();
  });
  printResults(results);
  for (const [label, runs] of Object.entries(results)) {
    console.log(`${label}: ${(count / medianOf(runs, "cpu")).toFixed(0)} records a CPU second`);
  }
  await search.deleteIndices(name);
  await hdfs.remove(`/${name}`);
}
