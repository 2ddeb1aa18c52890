// An index that is being migrated, and the outsiders who use it meanwhile.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { readStack } from "../stack/stack.ts";
import { startCli } from "./cli.ts";
import { inProcess } from "./in-process.ts";
import { ready, resource, searchConnection } from "./manifests.ts";
import { startOutsideWriter } from "./outside-writer.ts";
import { openProxiedSearch } from "./proxied-search.ts";

export const withCode = (type) => ({ properties: { code: { type } } });
export const BEFORE = { settings: { number_of_shards: 2, number_of_replicas: 0 }, mappings: withCode("keyword") };
export const AFTER = {
  settings: { number_of_shards: 3, number_of_replicas: 0 },
  mappings: withCode("long"),
  // Nothing is timed, so a slow machine must not put the swap off.
  migration: { maxWriteBlock: "1m" },
};
export const afterWith = (migration) => ({ ...AFTER, migration: { ...AFTER.migration, ...migration } });

export function indexInspector(search, name) {
  const all = () => search.call("GET", `/${name}*?flat_settings=true`);
  const serving = async () => Object.entries(await search.call("GET", `/${name}?flat_settings=true`))[0];
  return {
    all,
    names: async () => Object.keys(await all()).sort(),
    serving: async () => (await serving())[0],
    isBlocked: async () => (await serving())[1].settings["index.blocks.write"] === "true",
    /** All that a migration must keep. */
    contents: async (index = name) =>
      (await search.hits(index)).map(({ _id, _routing, _version, _source }) => ({ _id, _routing, _version, _source })),
    async seed(count) {
      const lines = Array.from({ length: count }, (_, n) => `{"index":{"_id":"seed-${n}"}}\n{"code":"${n}"}\n`);
      expect((await search.call("POST", `/${name}/_bulk`, lines.join(""))).errors).toBe(false);
      return Object.fromEntries(lines.map((_, n) => [`seed-${n}`, { code: String(n) }]));
    },
    /** Writes, deletes and searches until `stop`, which gives what the index should hold of those documents. */
    useMeanwhile(documents) {
      const writer = startOutsideWriter(search, name, documents, { batch: 20, everyMs: 200 });
      const failedSearches = [];
      let isOver = false;
      const reading = (async () => {
        for (; !isOver; await sleep(100)) {
          const reply = await search.call("GET", `/${name}/_search?size=3`).catch(String);
          if (reply?._shards?.failed !== 0) failedSearches.push(reply);
        }
      })();
      onTestFinished(async () => {
        isOver = true;
        await writer.stop().catch(() => undefined);
      });
      return async function stop() {
        isOver = true;
        await reading;
        expect(failedSearches).toEqual([]);
        return (await writer.stop()).model;
      };
    },
  };
}

export async function openIndex(serverName, server = readStack()[serverName]) {
  const { name, search, proxy } = await openProxiedSearch(server);
  const manifests = (spec, others = []) => [
    ...searchConnection({ ...server, url: proxy.url }),
    ...others,
    resource("EsIndex", name, { connection: "search", ...spec }),
  ];
  const start = (spec, args = ["--once"], others = []) =>
    startCli(["run", "-o", "json", ...args], manifests(spec, others));
  return {
    name,
    search,
    proxy,
    ...indexInspector(search, name),
    start,
    async run(spec, ...args) {
      const { stdout, stderr } = await inProcess(["run", "-o", "json", "--once", ...args], manifests(spec));
      const result = JSON.parse(stdout).at(-1);
      return { ...result.status, ...ready(result), stderr };
    },
    diff: (spec, ...args) => startCli(["diff", ...args], manifests(spec)).ended,
    isCopy: ({ url }) => url.includes("-tributary-copy-") && url.includes("/_bulk"),
    isBlock: ({ url }) => url.endsWith("/_block/write"),
    isSwap: ({ url, body }) => url === "/_aliases" && body.includes("is_write_index"),
  };
}
