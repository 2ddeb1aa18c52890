// A million documents move to a new mapping: the server's own `_reindex`, and Tributary at rest and under writes.
// It runs on OpenSearch, because the stack's Elasticsearch has no `_reindex`.
import { once } from "node:events";
import http from "node:http";
import { resource, searchConnection, uniqueName } from "../test/support/manifests.ts";
import { startOutsideWriter } from "../test/support/outside-writer.ts";
import { searchAdmin } from "../test/support/search.ts";
import { bulkBodies, replay } from "./limit.ts";
import { tributary, TWO_SHARDS } from "./loads.ts";
import { interleave, medianOf, printRatio, printResults, printTarget, RECORDS, timed } from "./measure.ts";
import { BY_HAND, LEAN, REPLICATED, twoNodes, withReplicas } from "./two-nodes.ts";

const [REINDEX, AT_REST, UNDER_WRITES] = ["_reindex", "Tributary", "Tributary, under 1,000 writes a second"];

const indexWith = (type, settings) => ({
  settings,
  mappings: { properties: { code: { type }, request: { type: "text" }, clientip: { type: "ip" } } },
});

const documentOf = (n) => ({
  code: String((n * 7919) % 50_000),
  request: `GET /images/section${n % 97}/p${n % 9973}.gif HTTP/1.0`,
  clientip: `10.${n % 251}.${n % 241}.${n % 239}`,
});

/** OpenSearch's reply has more headers than `fetch` accepts. */
async function reindex({ url }, body) {
  const options = { method: "POST", headers: { "content-type": "application/json" }, maxHeaderSize: 2 ** 24 };
  const request = http.request(`${url}/_reindex?refresh=true&slices=auto`, options).end(JSON.stringify(body));
  const [reply] = await once(request, "response");
  await reply.toArray();
}

/** An index to migrate, and the ways to do so. `settings` are those of each generation. */
async function original(server, settings) {
  const search = searchAdmin(server);
  const [source, name] = [uniqueName(), uniqueName()];
  const [ids, target] = [Array.from({ length: RECORDS }, (_, n) => `d${n}`), `${name}-000002`];
  await search.call("PUT", `/${source}`, indexWith("keyword", TWO_SHARDS));
  await replay(bulkBodies(ids.values().map((id, n) => [id, JSON.stringify(documentOf(n))])), `${server.url}/${source}`);
  await search.call("PUT", `/${source}/_block/write`);
  await search.call("POST", `/${source}/_flush`);

  const index = resource("EsIndex", name, { connection: "search", adopt: true, ...indexWith("long", settings) });
  return {
    name,
    target,
    ids,
    search,
    migrate: () => tributary([...searchConnection(server), index]),
    reindex: (into) =>
      timed(async () => {
        await search.call("PUT", `/${target}`, indexWith("long", into));
        await reindex(server, { source: { index: name }, dest: { index: target, version_type: "external" } });
      }),
    /** Each contender starts from a clone, which takes little time to make. It may say what `count` it should leave. */
    async fromClone(contender) {
      const clone = { settings: { "index.blocks.write": null, ...settings }, aliases: { [name]: {} } };
      await search.call("POST", `/${source}/_clone/${name}-000001`, clone);
      await search.call(
        "GET",
        `/_cluster/health/${name}?wait_for_status=green&wait_for_no_relocating_shards&timeout=5m`,
      );
      try {
        const { count = RECORDS, ...result } = await contender();
        await search.call("POST", `/${target}/_refresh`);
        const found = (await search.call("GET", `/${target}/_count`)).count;
        if (found !== count) throw new Error(`${target} holds ${found} documents, and not ${count}.`);
        return result;
      } finally {
        await search.deleteIndices(name);
      }
    },
    [Symbol.asyncDispose]: () => search.deleteIndices(source),
  };
}

export async function migration({ opensearch }, _front, rounds) {
  console.log(`## Migrating ${RECORDS} documents on OpenSearch\n`);
  await using index = await original(opensearch, TWO_SHARDS);
  async function underWrites() {
    const documents = Object.fromEntries(index.ids.map((id) => [id, true]));
    const writer = startOutsideWriter(index.search, index.name, documents, { batch: 50, everyMs: 50 });
    const result = await index.migrate().finally(writer.stop);
    const { model, longestBlockMs, perSecond } = await writer.stop();
    return { ...result, count: Object.keys(model).length, blocked: longestBlockMs / 1000, perSecond };
  }
  const contenders = {
    [REINDEX]: () => index.reindex(TWO_SHARDS),
    [AT_REST]: index.migrate,
    [UNDER_WRITES]: underWrites,
  };
  const results = await interleave(contenders, rounds, index.fromClone);

  printResults(results);
  const busy = results[UNDER_WRITES];
  printRatio(results, "wall", REINDEX, 1.5);
  printTarget("Longest wait of a write, in seconds", Math.max(...busy.map(({ blocked }) => blocked)), 2);
  console.log(`The writer reached ${medianOf(busy, "perSecond").toFixed(0)} writes a second.\n`);
}

export async function replicatedMigration(_stack, _front, rounds) {
  const { nodes } = await twoNodes("opensearch");
  console.log(`Migrating ${RECORDS} documents on two nodes of OpenSearch:`);
  await using index = await original(nodes[0], REPLICATED);
  const toGreen = (copy, isLean) => async () => withReplicas(await copy(), index.search, index.target, isLean);
  const contenders = {
    [REINDEX]: toGreen(() => index.reindex(REPLICATED), false),
    [AT_REST]: toGreen(index.migrate, false),
    [REINDEX + BY_HAND]: toGreen(() => index.reindex(LEAN), true),
  };
  const results = await interleave(contenders, rounds, index.fromClone);
  printResults(results);
  printRatio(results, "wall", REINDEX, 1);
  printRatio(results, "wall", REINDEX + BY_HAND, 1.5);
  return results;
}
