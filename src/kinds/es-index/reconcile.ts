// Reconciles both forms of EsIndex: one index behind an alias, or a template for a series.
import { faultOutcome, type Outcome, type ResourceEvent } from "../../api/conditions.ts";
import { secretsIn } from "../../api/connection.ts";
import { identityOf } from "../../api/resource.ts";
import { Fault } from "../../core/fault.ts";
import type { Timeouts } from "../../core/servers.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { refresh, search } from "../../elasticsearch/documents.ts";
import { moveState } from "../../state/move.ts";
import type { ReconcilerOf } from "../descriptor.ts";
import type { Host } from "../host.ts";
import { isWritable, type Namespace, resolveEndpoint, withVectorUse } from "../sync/references.ts";
import { PROGRESS_INTERVAL_MS } from "../sync/runs.ts";
import { abandonLeanLoads, abandonMigration, AliasedIndex, type IndexOutcome } from "./aliased.ts";
import { liveTableOf } from "./hive/load.ts";
import { resolveMigrationPlan } from "./migration/plan.ts";
import { deleteOwnedIndex } from "./owned-index.ts";
import { aliasOf, type EsIndex, type esIndexKind, type EsIndexStatus, isSeries } from "./schema.ts";
import { deleteSeries, ensureSeries } from "./series.ts";

/** The finalizer gives up on these faults. Waiting would not help, and would hold up the deletion of a namespace. */
const KEEPS_INDEX = new Set(["ReferenceNotFound", "SecretNotFound", "IndexNotOwned", "BreakingChange", "InvalidSpec"]);

/** Acts on an EsIndex with a client for its Connection, under the identity that it owns indices by. */
export async function onOwnCluster<Result>(
  index: EsIndex,
  namespace: Namespace,
  timeouts: Timeouts,
  act: (client: SearchClient, index: EsIndex, owner: string) => Promise<Result>,
): Promise<Result> {
  const endpoint = await resolveEndpoint(namespace, "elasticsearch", index.spec.connection, "spec.connection");
  using client = new SearchClient(endpoint, namespace.readSecret, timeouts);
  return await act(client, index, identityOf(namespace.installation, index));
}

/** Creates or updates what an EsIndex declares. `status.index` is set for as long as the resource owns it. */
export function ensureIndex(
  client: SearchClient,
  resource: EsIndex,
  owner: string,
  isLocal = false,
  done: ResourceEvent[] = [],
): Promise<IndexOutcome> {
  return isSeries(resource)
    ? ensureSeries(client, resource, owner)
    : new AliasedIndex(client, resource, owner, isLocal, done).ensure();
}

export function deleteIndex(client: SearchClient, resource: EsIndex, owner: string): Promise<void> {
  return (isSeries(resource) ? deleteSeries : deleteOwnedIndex)(client, resource, owner);
}

async function release(client: SearchClient, index: EsIndex, owner: string): Promise<ResourceEvent> {
  const alias = aliasOf(index);
  if (index.status?.migration) await abandonMigration(client, index.status.migration.alias, owner);
  if (index.status?.leanLoad) await abandonLeanLoads(client, index.status.leanLoad.alias, owner);
  if (index.spec.deletionPolicy === "Retain") {
    const message = `"${alias}" goes on serving as it is.`;
    return { type: "Normal", reason: index.status?.migration ? "MigrationCancelled" : "LeanLoadEnded", message };
  }
  await deleteIndex(client, index, owner);
  return { type: "Normal", reason: "Deleted", message: `Deleted the index behind "${alias}".` };
}

async function releaseOrKeep(index: EsIndex, { namespace, timeouts }: Host): Promise<ResourceEvent> {
  try {
    return await onOwnCluster(index, namespace, timeouts, release);
  } catch (error) {
    if (!(error instanceof Fault) || !KEEPS_INDEX.has(error.reason)) throw error;
    return { type: "Warning", reason: "IndexKept", message: `The index was not deleted. ${error.message}` };
  }
}

async function reconcile(
  index: EsIndex,
  { namespace, timeouts, workers }: Host,
  done: ResourceEvent[],
): Promise<Outcome<EsIndexStatus>> {
  const found = await onOwnCluster(withVectorUse(index, namespace), namespace, timeouts, (...given) =>
    ensureIndex(...given, namespace.isLocal, done),
  );
  const table = await liveTableOf(index, namespace, timeouts);
  const { migration, ...outcome } = await (table?.reconcile(found) ?? found);
  if (!migration) {
    await workers.removeJobs();
    return { ...outcome, isSettled: !table && !outcome.status?.leanLoad };
  }
  // Pods start only once the status has called for the finalizer, which lifts whatever block they leave.
  if (!index.status?.migration?.to) return { ...outcome, requeueAfter: 0 };

  const stateIndex = await onOwnCluster(index, namespace, timeouts, (client, resource, identity) => {
    const hasRunBefore = async (): Promise<boolean> => {
      await refresh(client, migration.target);
      return (await search(client, migration.target, { size: 1, _source: false })).length > 0;
    };
    return moveState({ resource, identity, search: client, hasRunBefore });
  });
  const plan = await resolveMigrationPlan(index, migration, namespace);
  const { fault } = await workers.runJob({
    plan,
    secrets: secretsIn(plan.search),
    worker: index.spec.migration.worker,
    name: "copy",
    run: Number(migration.target.split("-").at(-1)),
    pods: plan.parallelism,
    mayEndEarly: true,
  });
  const status = { ...outcome.status, stateIndex };
  return { ...outcome, ...(fault && faultOutcome(fault)), status, requeueAfter: PROGRESS_INTERVAL_MS };
}

export const reconciler: ReconcilerOf<typeof esIndexKind> = {
  references: ({ connection, hive }) => [connection, hive?.connection],
  reconcile,
  unobserved: () => ({ health: undefined }),
  isUsable: isWritable,
  isChangedBySyncs: true,
  finalizer: {
    isNeeded: ({ spec, status }) =>
      spec.deletionPolicy === "Delete" || (status?.migration?.to ?? status?.leanLoad) !== undefined,
    async run(index, host) {
      const ofTables = (await (await liveTableOf(index, host.namespace, host.timeouts))?.finalize()) ?? [];
      const ofIndex = await releaseOrKeep(index, host);
      const events = [ofIndex, ...ofTables];
      const worst = events.find(({ type }) => type === "Warning") ?? ofIndex;
      return { ...worst, message: events.map(({ message }) => message).join(" ") };
    },
  },
};
