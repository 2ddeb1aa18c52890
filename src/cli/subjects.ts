// What `verify` and `diff` look at: the resources in some files, or one that is named in a cluster.
import type { Kind } from "../api/resource.ts";
import { type Document, isDocument } from "../core/json.ts";
import { connectionKind } from "../kinds/connection/schema.ts";
import { descriptorOf, SYNC_KINDS } from "../kinds/registry.ts";
import type { Namespace } from "../kinds/sync/references.ts";
import { type AnyResource, Manifests } from "./manifests.ts";
import type { ClusterOptions } from "./operations/cluster.ts";
import { parseSyncName, theOne } from "./operations/naming.ts";

/** The fields in which Connections keep their servers' addresses. */
const ADDRESS_FIELDS = ["url", "urls", "namenodes", "brokers", "uris", "endpoint"];

export interface SubjectOptions extends ClusterOptions {
  sync?: string;
  filename?: string[];
  installation: string;
  /** Each is CONNECTION=ADDRESS. */
  via?: string[];
}

export interface Subject {
  resource: AnyResource;
  namespace: Namespace;
}

function withAddresses(connection: AnyResource, addresses: string[]): AnyResource {
  const spec = structuredClone(connection.spec) as Document;
  for (const settings of Object.values(spec).filter(isDocument)) {
    for (const field of ADDRESS_FIELDS.filter((each) => each in settings)) {
      settings[field] = Array.isArray(settings[field]) ? addresses : (addresses.at(-1) ?? "");
    }
  }
  return { ...connection, spec };
}

/** A cluster's own names seldom resolve outside it, so the user may give other addresses, such as forwarded ports. */
function reachedVia(namespace: Namespace, via: string[] = []): Namespace {
  const given = Map.groupBy(via, (pair) => pair.slice(0, Math.max(0, pair.indexOf("="))));
  for (const name of given.keys()) {
    if (!namespace.find(connectionKind, name)) {
      throw new Error(`--via takes CONNECTION=ADDRESS, and there is no Connection ${JSON.stringify(name)}.`);
    }
  }
  return {
    ...namespace,
    find(kind, name) {
      const [found, pairs] = [namespace.find(kind, name), kind === connectionKind ? given.get(name) : undefined];
      const addresses = pairs?.map((pair) => pair.slice(name.length + 1));
      return found && addresses ? withAddresses(found, addresses) : found;
    },
  };
}

/** Files, if any are given, hold edits that have not been applied: they take the place of what the cluster has. */
async function inCluster(text: string, options: SubjectOptions, kinds: Kind[]): Promise<Subject> {
  const cluster = new (await import("./operations/cluster.ts")).Cluster(options);
  const found = await cluster.syncs(parseSyncName(text, kinds));
  // A sync and its EsIndex often share a name. Only the sync's status names the installation.
  const syncs = found.filter(({ kind }) => SYNC_KINDS.some((each) => each.kind === kind));
  const live = theOne(syncs.length > 0 ? syncs : found, text, cluster.place);
  const applied = await cluster.namespaceOf(live, options.installation);
  if (!options.filename) return { resource: live, namespace: applied };

  const { name, namespace } = live.metadata;
  const edits = (await Manifests.read(options.filename, namespace)).namespace(namespace, applied.installation);
  return {
    resource: edits.find(descriptorOf(live).crd, name) ?? live,
    namespace: {
      ...applied,
      find: (kind, name) => edits.find(kind, name) ?? applied.find(kind, name),
      readSecret: (reference) => edits.readSecret(reference).catch(() => applied.readSecret(reference)),
    },
  };
}

async function inFiles({ filename, namespace, installation }: SubjectOptions): Promise<Subject[]> {
  if (!filename) throw new Error("Name a resource of the cluster, or give manifests with -f.");
  const manifests = await Manifests.read(filename, namespace);
  return manifests.resources.map((resource) => ({
    resource,
    namespace: manifests.namespace(resource.metadata.namespace, installation),
  }));
}

/** `kinds` are those that a name may refer to. */
export async function subjectsOf(options: SubjectOptions, kinds: Kind[]): Promise<Subject[]> {
  const found = options.sync === undefined ? await inFiles(options) : [await inCluster(options.sync, options, kinds)];
  return found.map(({ resource, namespace }) => ({ resource, namespace: reachedVia(namespace, options.via) }));
}
