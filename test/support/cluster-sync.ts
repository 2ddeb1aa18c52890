import { onTestFinished } from "vitest";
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
