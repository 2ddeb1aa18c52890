// How a command reaches a sync's dead letters: through manifests, or through the cluster's own Connection and Secret.
import { identityOf } from "../../api/resource.ts";
import { validated } from "../../api/validate.ts";
import { at } from "../../core/collections.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { descriptorOf } from "../../kinds/registry.ts";
import { type AnySync, resolveStateCluster } from "../../kinds/sync/plan.ts";
import type { Namespace } from "../../kinds/sync/references.ts";
import type { Sync } from "../../kinds/sync/schema.ts";
import { DeadLetterStore } from "../../state/dead-letter-store.ts";
import { assertMoved } from "../../state/move.ts";
import { type AnyResource, Manifests } from "../manifests.ts";
import { type ClusterOptions, Cluster } from "./cluster.ts";
import { parseSyncName, theOne } from "./naming.ts";

const TIMEOUT_MS = 30_000;

export interface AccessOptions extends ClusterOptions {
  sync?: string;
  filename?: string[];
  installation: string;
  searchUrl?: string;
}

export interface Located {
  sync: Sync;
  namespace: Namespace;
}

export async function syncsInFiles(filename: string[], options: AccessOptions): Promise<Located[]> {
  const [manifests, { kinds, name }] = [await Manifests.read(filename, options.namespace), parseSyncName(options.sync)];
  const isWanted = ({ metadata }: AnyResource): boolean =>
    (name ?? metadata.name) === metadata.name && (options.namespace ?? metadata.namespace) === metadata.namespace;
  return kinds.flatMap((kind) =>
    manifests.resources
      .filter((resource) => resource.kind === kind.kind && isWanted(resource))
      .map((resource) => ({
        sync: validated(kind, resource) as Sync,
        namespace: manifests.namespace(resource.metadata.namespace, options.installation),
      })),
  );
}

export async function locateSync(options: AccessOptions & { sync: string }): Promise<Located> {
  if (options.filename) {
    const found = await syncsInFiles(options.filename, options);
    const sync = theOne(
      found.map((each) => each.sync),
      options.sync,
      "the manifests",
    );
    return { ...at(found, 0), sync };
  }
  const cluster = new Cluster(options);
  const sync = await cluster.sync(options.sync);
  return { sync, namespace: await cluster.namespaceOf(sync, options.installation) };
}

export const hasDeadLetters = (sync: Sync): boolean => "workOnDeadLetters" in descriptorOf(sync);

/** It needs no Connection or Secret but those of the cluster that holds the sync's state. */
export async function withDeadLetterStore<T>(
  { sync, namespace }: Located,
  { searchUrl }: AccessOptions,
  signal: AbortSignal,
  read: (store: DeadLetterStore) => Promise<T>,
): Promise<T> {
  if (!hasDeadLetters(sync)) throw new Error(`${sync.kind} makes no dead letters.`);
  const endpoint = await resolveStateCluster({ spec: sync.spec as AnySync }, { ...namespace, onlyReads: true });
  const reached = searchUrl === undefined ? endpoint : { ...endpoint, url: searchUrl, urls: undefined };
  using search = new SearchClient(reached, namespace.readSecret, { timeout: TIMEOUT_MS, signal });
  const identity = identityOf(namespace.installation, sync);
  if (!sync.status?.stateIndex) await assertMoved(search, identity);
  return await read(new DeadLetterStore(search, identity));
}
