import { expect, onTestFinished } from "vitest";
import { openNamespace } from "./cluster.ts";
import { resource, searchConnection } from "./manifests.ts";
import { startProxy } from "./proxy.ts";

/** An EsIndex and a sync into it, under the operator, with a fault proxy in front of Elasticsearch. */
export async function openClusterSync(openSource, kind) {
  const namespace = await openNamespace();
  const { name, server } = namespace;
  const proxy = await startProxy(server.url);
  onTestFinished(() => proxy[Symbol.dispose]());
  const source = await openSource(name);
  const isBulk = ({ url }) => url.startsWith(`/${name}/_bulk`);

  return {
    ...namespace,
    ...source,
    proxy,
    isBulk,
    deploy: (spec = {}, indexSpec = {}) =>
      namespace.apply([
        ...searchConnection({ ...server, url: proxy.url }),
        resource("EsIndex", name, { connection: "search", ...indexSpec }),
        ...source.manifests({ target: { indexRef: name }, batch: { maxRecords: 100 }, ...spec }),
      ]),
    edit: (spec) => namespace.patch(kind, spec),
    says: (reason) => namespace.reaches(kind, reason),
    status: async () => (await namespace.get(kind)).status,
    documents: () => namespace.search.sources(name),
    /** Waits for three resyncs in a row with no write. The index's size goes on changing for a while after a load. */
    async expectToFallSilent() {
      const probes = () => proxy.requests.filter(({ url }) => url === "/_cluster/health").length;
      let last = { writes: 0, probes: 0 };
      const silentProbes = () => {
        const writes = namespace.operatorWrites().length;
        if (writes !== last.writes) last = { writes, probes: probes() };
        return writes > 0 ? probes() - last.probes : 0;
      };
      await expect.poll(silentProbes).toBeGreaterThan(3);
    },
    /** Holds every bulk request after the first few, until the function that it returns is called. */
    holdBulksAfter(count) {
      const { promise, resolve } = Promise.withResolvers();
      let seen = 0;
      proxy.on(
        (request) => isBulk(request) && ++seen > count,
        (_, pass) => promise.then(() => pass()),
      );
      return resolve;
    },
  };
}
