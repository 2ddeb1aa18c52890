// One export under test: an index, a folder, and fault proxies in front of the real servers.
import { expect, onTestFinished } from "vitest";
import { basicAuth } from "../stack/search.ts";
import { readStack } from "../stack/stack.ts";
import { startCli } from "./cli.ts";
import { hdfsAdmin } from "./hdfs.ts";
import { startInProcess } from "./in-process.ts";
import { lakeConnection, ready, resource, searchConnection, uniqueName } from "./manifests.ts";
import { startProxy } from "./proxy.ts";
import { searchAdmin } from "./search.ts";

/** Indexes documents, or their JSON text, under the ids 0, 1 and so on. It does not refresh. */
export async function indexAll(server, index, documents, firstId = 0) {
  const body = documents
    .map((doc, n) => `{"index":{"_id":"${firstId + n}"}}\n${typeof doc === "string" ? doc : JSON.stringify(doc)}\n`)
    .join("");
  const headers = { ...basicAuth(server), "content-type": "application/x-ndjson" };
  const reply = await (await fetch(`${server.url}/${index}/_bulk`, { method: "POST", headers, body })).json();
  if (reply.errors !== false) throw new Error(JSON.stringify(reply).slice(0, 2000));
}

/** Reads an exported folder back. It shares no code with the product's client. */
export function exportedFolder({ url }, path) {
  const get = (at, op) => fetch(`${url}/webhdfs/v1${at}?op=${op}&user.name=hdfs`);
  const bytes = async (name) => Buffer.from(await (await get(`${path}/${name}`, "OPEN")).arrayBuffer());
  const list = async (at) =>
    (await (await get(at, "LISTSTATUS")).json()).FileStatuses?.FileStatus.map((file) => file.pathSuffix);
  const parts = async () => Promise.all((await list(path)).filter((name) => !name.startsWith("_")).map(bytes));
  const lines = async () =>
    Buffer.concat(await parts())
      .toString()
      .split("\n")
      .slice(0, -1);
  return {
    path,
    bytes,
    parts,
    lines,
    names: () => list(path),
    neighbours: () => list(path.replace(/\/[^/]+$/, "")),
    documents: async () => (await lines()).map((line) => JSON.parse(line)),
    manifest: async () => JSON.parse(await bytes("_manifest.json")),
  };
}

export async function openExport(serverName = "elasticsearch", server = readStack()[serverName]) {
  const [name, stack] = [uniqueName(), readStack()];
  const [search, hdfs] = [searchAdmin(server), hdfsAdmin(stack.hdfs)];
  const [proxy, nameNode] = await Promise.all([startProxy(server.url), startProxy(stack.hdfs.url)]);
  const folder = exportedFolder(stack.hdfs, `/tests/${name}/out`);
  onTestFinished(async () => {
    for (const each of [proxy, nameNode]) each[Symbol.dispose]();
    await Promise.all([search.deleteIndices(name), hdfs.remove(`/tests/${name}`)]);
  });
  const connections = [...searchConnection({ ...server, url: proxy.url }), lakeConnection(nameNode.url)];

  function launch(start, { source, target, ...spec } = {}, { as = name, others = [], giveUpAfter = "5m" } = {}) {
    const sync = resource("EsToHdfsSync", as, {
      ...spec,
      source: { connection: "search", index: name, ...source },
      target: { connection: "lake", path: folder.path, ...target },
    });
    const process = start(
      ["run", "-o", "json", "--once", `--give-up-after=${giveUpAfter}`],
      [...connections, ...others, sync],
    );
    async function exits(code) {
      const { exitCode, stdout, stderr } = await process.ended;
      expect(exitCode, stderr).toBe(code);
      const last = JSON.parse(stdout).at(-1);
      return { ...last.status, ...ready(last), stderr };
    }
    return { ...process, exits };
  }

  return {
    name,
    server,
    search,
    hdfs,
    proxy,
    nameNode,
    folder,
    connections,
    start: (...args) => launch(startCli, ...args),
    run: (...args) => launch(startInProcess, ...args).exits(0),
    fail: (spec, options) => launch(startInProcess, spec, { giveUpAfter: "10s", ...options }).exits(1),
    isPage: ({ url, body }) => url.startsWith("/_search?") && body.includes('"sort"'),
    create: (properties = {}, index = name) =>
      search.call("PUT", `/${index}`, {
        settings: { number_of_shards: 3, number_of_replicas: 0 },
        mappings: { properties },
      }),
    add: (documents, firstId = 0, index = name) => indexAll(server, index, documents, firstId),
  };
}
