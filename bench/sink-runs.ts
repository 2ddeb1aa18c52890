// The client's own cost of one input: a whole worker, into a sink that only acknowledges, less its start-up.
import { mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { chunks, range } from "../src/core/collections.ts";
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { lakeConnection, resource, searchConnection, uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { intoSink, tributary } from "./loads.ts";

export function sinkRuns(stack, front) {
  const folder = mkdtempDisposableSync(`${tmpdir()}/tributary-bench-`);
  const search = searchAdmin(stack.elasticsearch);
  const [hdfs, remote, uploaded] = [hdfsAdmin(stack.hdfs), `/bench/${uniqueName()}`, new Set()];
  const pathOf = (name) => `${folder.path}/${name}`;

  /** `count` is how many documents must arrive. */
  async function run(kind, connection, { target, ...spec }, count) {
    const index = uniqueName();
    await search.call("PUT", `/${index}`, { settings: { number_of_replicas: 0 } });
    const sync = resource(kind, index, { ...spec, target: { connection: "search", index, ...target } });
    const load = () => tributary([...searchConnection(front), connection, sync]);
    return intoSink(front, index, load, count).finally(() => search.call("DELETE", `/${index}`));
  }

  return {
    pathOf,
    run,
    writeLines(name, count, lineOf) {
      for (const some of chunks(range(count), 1000)) {
        writeFileSync(pathOf(name), some.map((n) => `${lineOf(n)}\n`).join(""), { flag: "a" });
      }
    },
    /** It reads from HDFS, as every release can. */
    async runFile(name, count, { format = name.endsWith(".json") ? { jsonLines: {} } : undefined, ...spec } = {}) {
      const path = `${remote}/${name}`;
      if (!uploaded.has(name)) await hdfs.put(path, readFileSync(pathOf(name)));
      uploaded.add(name);
      const source = { connection: "lake", path, format };
      return run("HdfsToEsSync", lakeConnection(stack.hdfs.url), { ...spec, source }, count);
    },
    async [Symbol.asyncDispose]() {
      folder.remove();
      if (uploaded.size > 0) await hdfs.remove(remote);
    },
  };
}

/** The same on every run, and spread evenly from 0 to 1. */
export const scattered = (n) => (Math.imul(Math.imul(n ^ (n >>> 15), 0x2c1b3c6d) >>> 3, 0x297a2d39) >>> 0) / 2 ** 32;
