// A million documents move to a new mapping: the server's own `_reindex`, and Tributary at rest and under writes.
// It runs on OpenSearch, because the stack's Elasticsearch has no `_reindex`.
import { once } from "node:events";
import http from "node:http";
import { resource, searchConnection, uniqueName } from "../test/support/manifests.ts";
import { startOutsideWriter } from "../test/support/outside-writer.ts";
import { searchAdmin } from "../test/support/search.ts";
import { bulkBodies, replay } from "./limit.ts";
import { tributary } from "./loads.ts";
import { interleave, medianOf, printRatio, printResults, printTarget, RECORDS, timed } from "./measure.ts";

const [REINDEX, AT_REST, UNDER_WRITES] = ["_reindex", "Tributary", "Tributary, under 1,000 writes a second"];

const indexWith = (type) => ({
  settings: { number_of_shards: 2, number_of_replicas: 0 },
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

export async function migration({ opensearch: server }, _front, rounds) {
  console.log(`## Migrating ${RECORDS} documents on OpenSearch\n`);
  const search = searchAdmin(server);
  const [original, name] = [uniqueName(), uniqueName()];
  const ids = Array.from({ length: RECORDS }, (_, n) => `d${n}`);
  const count = async (index) => {
    await search.call("POST", `/${index}/_refresh`);
    return (await search.call("GET", `/${index}/_count`)).count;
  };
  async function expectCount(index, expected) {
    if ((await count(index)) !== expected) throw new Error(`${index} does not hold ${expected} documents.`);
  }

  const migrate = () =>
    tributary([
      ...searchConnection(server),
      resource("EsIndex", name, { connection: "search", adopt: true, ...indexWith("long") }),
    ]);

  const contenders = {
    async [REINDEX]() {
      const result = await timed(async () => {
        await search.call("PUT", `/${name}-000002`, indexWith("long"));
        const dest = { index: `${name}-000002`, version_type: "external" };
        await reindex(server, { source: { index: name }, dest });
      });
      await expectCount(`${name}-000002`, RECORDS);
      return result;
    },
    async [AT_REST]() {
      const result = await migrate();
      await expectCount(`${name}-000002`, RECORDS);
      return result;
    },
    async [UNDER_WRITES]() {
      const writer = startOutsideWriter(search, name, Object.fromEntries(ids.map((id) => [id, true])), {
        batch: 50,
        everyMs: 50,
      });
      const result = await migrate().finally(writer.stop);
      const { model, longestBlockMs, perSecond } = await writer.stop();
      await expectCount(`${name}-000002`, Object.keys(model).length);
      return { ...result, blocked: longestBlockMs / 1000, perSecond };
    },
  };

  /** Each contender starts from a clone, which takes no time to make. */
  async function fromClone(contender) {
    const settings = { "index.blocks.write": null, number_of_replicas: 0 };
    await search.call("POST", `/${original}/_clone/${name}-000001`, { settings, aliases: { [name]: {} } });
    await search.call("GET", `/_cluster/health/${name}?wait_for_status=green`);
    return contender().finally(() => search.deleteIndices(name));
  }

  try {
    await search.call("PUT", `/${original}`, indexWith("keyword"));
    await replay(
      bulkBodies(ids.values().map((id, n) => [id, JSON.stringify(documentOf(n))])),
      `${server.url}/${original}`,
    );
    await search.call("PUT", `/${original}/_block/write`);
    await search.call("POST", `/${original}/_flush`);
    const results = await interleave(contenders, rounds, fromClone);

    printResults(results);
    const busy = results[UNDER_WRITES];
    printRatio(results, "wall", REINDEX, 1.5);
    printTarget("Longest wait of a write, in seconds", Math.max(...busy.map(({ blocked }) => blocked)), 2);
    console.log(`The writer reached ${medianOf(busy, "perSecond").toFixed(0)} writes a second.\n`);
  } finally {
    await search.deleteIndices(original);
  }
}
