import { identityOf, type Resource } from "../../api/resource.ts";
import type { SyncSpec } from "../../api/sync.ts";
import { NO_TARGET, type Target, type TargetSpec } from "../../api/target.ts";
import type { SearchEndpoint } from "../../elasticsearch/endpoint.ts";
import { compileChanges } from "../../engine/addressing.ts";
import { embeddedFields } from "../../transforms/embedded-fields.ts";
import { checkOutputs, type OutputPlan, referencesOf, refuseMovingDocuments, resolveOutput } from "./outputs.ts";
import { checkTarget, type Namespace, resolveEndpoint, resolveTarget } from "./references.ts";
import type { SyncSpecWithOutputs } from "./schema.ts";
import { connectionsOfSteps, resolveSteps, type StepsPlan } from "./step-inputs.ts";

const MAX_EMBEDDED_RECORDS = 1000;

/** A sync with its references resolved: all that a worker needs, as JSON. It names Secrets and holds none. */
export interface SyncPlan
  extends StepsPlan, Pick<SyncSpec, "onError" | "maxFailedPercent" | "batch" | "maxRecordsPerSecond"> {
  kind: string;
  identity: string;
  /** Holds the state, and the target if there is one. */
  search: SearchEndpoint;
  target: Target;
  outputs: OutputPlan[];
  /** Whether a later record can have the id of an earlier one. */
  idsRepeat: boolean;
  /** Whether to store a tombstone for each delete, so that replaying an older dead letter cannot undo one. */
  notesDeletes: boolean;
}

export type AnySync = Omit<SyncSpecWithOutputs, "target"> & { target?: TargetSpec; state?: { connection: string } };

export function checkSync({ transforms, target = NO_TARGET, outputs }: AnySync): void {
  compileChanges(transforms, target);
  embeddedFields(transforms);
  checkTarget(target, "spec.target");
  checkOutputs(outputs);
}

/** The names of the Connections and indices that a sync writes to, or that its steps name. */
export function destinationsOf({ target, state, outputs = [], transforms }: Partial<AnySync>): (string | undefined)[] {
  return [
    target?.connection,
    target?.indexRef,
    state?.connection,
    ...outputs.flatMap(referencesOf),
    ...connectionsOfSteps(transforms),
  ];
}

/** The target, and the cluster that holds the state and the dead letters. */
async function resolveTargetAndCluster(
  { target, state }: AnySync,
  namespace: Namespace,
): Promise<Pick<SyncPlan, "target" | "search">> {
  if (target) return resolveTarget(target, namespace, "spec.target");
  const search = await resolveEndpoint(namespace, "elasticsearch", state?.connection ?? "", "spec.state.connection");
  return { target: NO_TARGET, search };
}

/** Changes the target, and each output that is an index. */
function withEachIndex(plan: SyncPlan, change: (index: Target) => Target): SyncPlan {
  const outputs = plan.outputs.map((output) => (output.index ? { ...output, index: change(output.index) } : output));
  return { ...plan, target: change(plan.target), outputs };
}

/** For a sync whose later records replace or delete the documents of earlier ones, which must then be found again. */
export function withUpdates(plan: SyncPlan): SyncPlan {
  refuseMovingDocuments(plan.outputs);
  return withEachIndex(plan, (index) => ({ ...index, hasUpdates: index.action !== "Create" }));
}

/** For a sync of rows. A row gives the whole of each column, so a key that has left one must leave the document too. */
export function withWholeColumns(plan: SyncPlan): SyncPlan {
  return withEachIndex(plan, (index) => (index.action === "Upsert" ? { ...index, replacesFields: true } : index));
}

/** Tells the target and the outputs that are indices which of their fields hold vectors. */
function withEmbedded(plan: SyncPlan): SyncPlan {
  const embedded = embeddedFields(plan.transforms);
  if (!embedded) return plan;
  // A vector is many times the size of its text, and a slow server must not put a checkpoint off for long.
  const batch = { ...plan.batch, maxRecords: Math.min(plan.batch.maxRecords, MAX_EMBEDDED_RECORDS) };
  return withEachIndex({ ...plan, batch }, (index) => ({ ...index, embedded }));
}

export async function resolveSyncPlan(sync: Resource<AnySync, unknown>, namespace: Namespace): Promise<SyncPlan> {
  const { transforms, outputs, onError, maxFailedPercent, batch, maxRecordsPerSecond } = sync.spec;
  const own = await resolveTargetAndCluster(sync.spec, namespace);
  const resolved = await Promise.all(outputs.map((output, position) => resolveOutput(output, position, namespace)));
  const plan = withEmbedded({
    kind: sync.kind,
    identity: identityOf(namespace.installation, sync),
    ...own,
    outputs: resolved,
    idsRepeat: true,
    notesDeletes: false,
    ...(await resolveSteps(transforms, namespace)),
    onError,
    maxFailedPercent,
    maxRecordsPerSecond,
    // A batch goes out at once, so it may hold no more than a second's worth.
    batch: { ...batch, maxRecords: Math.min(batch.maxRecords, maxRecordsPerSecond ?? Infinity) },
  });
  return own.target.deleteWhen || own.target.action === "Upsert" ? withUpdates(plan) : plan;
}

export async function resolveStateCluster(
  { spec }: { spec: AnySync },
  namespace: Namespace,
): Promise<SyncPlan["search"]> {
  return (await resolveTargetAndCluster(spec, namespace)).search;
}

/** The Connections that a sync writes to, or that its steps name. */
export const endpointsOf = ({ search, outputs, stepEndpoints }: SyncPlan): unknown[] => [
  search,
  outputs.map(({ endpoints }) => endpoints),
  stepEndpoints,
];
