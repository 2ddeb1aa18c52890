// What the benchmarks of a load share: the contest over fresh indices, and one worker's ceiling.
import { setTimeout as sleep } from "node:timers/promises";
import { resource, searchConnection, uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { builds, interleave, measureProcess, printResults } from "./measure.ts";

export const TWO_SHARDS = { number_of_shards: 2, number_of_replicas: 0 };
const CEILING = "Tributary, into a sink that only acknowledges";

export const tributary = (manifests) =>
  measureProcess([`${builds.current}/dist/cli/main.js`, "run", "--once", "-o", "json", "-f", "-"], {
    input: JSON.stringify(manifests),
  });

export const syncManifests = (search, kind, connections, spec, index) => [
  ...searchConnection(search),
  ...connections,
  resource(kind, index, { ...spec, target: { connection: "search", index } }),
];

/** A contender that runs one sync with its defaults. */
export const syncInto = (front, kind, connections, spec) => (index) =>
  tributary(syncManifests(front, kind, connections, spec, index));

export async function intoSink(front, index, contender, count) {
  const received = front.swallow(index);
  const result = await contender(index);
  if (received() !== count) throw new Error(`The sink got ${received()} of ${count} documents.`);
  return result;
}

/** With `count` documents, whose `sums` are as given, and the `sample` among them. */
export async function assertHolds(search, index, { count, sums, sample }) {
  await search.call("POST", `/${index}/_refresh`);
  const aggs = Object.fromEntries(Object.keys(sums).map((field) => [field, { sum: { field } }]));
  const all = await search.call("POST", `/${index}/_search`, { size: 0, track_total_hits: true, aggs });
  const filter = Object.keys(sums).map((field) => ({ term: { [field]: sample[field] } }));
  const { hits } = await search.call("POST", `/${index}/_search`, {
    size: 1000,
    query: { bool: { filter } },
    _source: Object.keys(sample),
  });
  const spelling = (document) =>
    JSON.stringify(
      Object.entries(document)
        .map(([name, value]) => [name, [value].flat().sort()])
        .sort(),
    );
  const isEqual =
    all.hits.total.value === count &&
    Object.entries(sums).every(([field, sum]) => all.aggregations[field].value === sum) &&
    hits.hits.some(({ _source }) => spelling(_source) === spelling(sample));
  if (!isEqual) throw new Error(`${index} does not hold the source's documents.`);
}

/** For a contender that never exits. */
export async function untilFull(search, index, count, signal) {
  const indexed = async () =>
    (await search.call("GET", `/${index}/_stats/indexing`))._all.primaries.indexing.index_total;
  while ((await indexed()) < count) await sleep(100, undefined, { signal });
}

/** Gives each contender a fresh index, and a function that waits until it is full. It must then hold what is expected. */
export async function contest({ stack, front, rounds }, expected, contenders) {
  const [search, { mappings, count }] = [searchAdmin(stack.elasticsearch), expected];
  const results = await interleave(
    { ...contenders, [CEILING]: contenders.Tributary },
    rounds,
    async (contender, name) => {
      const index = uniqueName();
      await search.call("PUT", `/${index}`, { settings: TWO_SHARDS, mappings });
      const result = await (name === CEILING
        ? intoSink(front, index, contender, count)
        : contender(index, (signal) => untilFull(search, index, count, signal)));
      if (name !== CEILING) await assertHolds(search, index, expected);
      await search.call("DELETE", `/${index}`);
      return result;
    },
  );
  printResults(results);
  return results;
}
