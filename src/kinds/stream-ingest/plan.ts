import { NO_TARGET, type Target } from "../../api/target.ts";
import type { SourceKeys } from "../../connectors/connector.ts";
import { type Endpoints, sourceTypes } from "../../connectors/registry.ts";
import type { ScanContext } from "../../connectors/streams/ports.ts";
import { digest } from "../../core/digest.ts";
import { invalidSpec } from "../../core/fault.ts";
import { amountOf } from "../../core/units.ts";
import { compileChanges } from "../../engine/addressing.ts";
import { fieldsReadBy, readsDocument } from "../../transforms/expression.ts";
import { refuseSplit } from "../../transforms/split.ts";
import type { WorkerContext } from "../host.ts";
import { connectionsOf, resolveEndpoints } from "../sync/endpoints.ts";
import { checkSync, resolveSyncPlan, type SyncPlan, withUpdates, withWholeColumns } from "../sync/plan.ts";
import type { Namespace } from "../sync/references.ts";
import { WORKER_TIMEOUT_MS } from "../sync/retry.ts";
import type { StreamIngest } from "./schema.ts";

export interface StreamPlan extends SyncPlan {
  kind: "StreamIngest";
  /** Under the name of the source's type, the spec as its planner has resolved it. */
  source: Record<string, object>;
  endpoints: Partial<Endpoints>;
  maxWait: string;
  /** Set if a batch need not wait that long, once it has a request of each sender. */
  countsSenders: boolean;
  /** Changes when documents go to another place, where none of the earlier ones are. */
  destination: string;
}

const plannerOf = await sourceTypes.loadAll((type) => type.loadPlanner?.());

/** The fields of `meta` that are the same for all messages with one key. */
const FIXED_FOR_A_KEY = new Set(["topic", "key", "partition"]);

/** An update or a delete must reach the index and the shard that hold the document. */
function refuseMovingDocuments({ isChangeLog, stableFields = "meta.key" }: SourceKeys, target: Target): void {
  const problem = "so an update could leave two documents for one key, and a delete could miss.";
  const ifImmutable = isChangeLog ? "" : " If records never change, set action: Create.";
  if (target.dated) {
    const remedy = `Use an EsIndex that is not dated.${ifImmutable}`;
    throw invalidSpec("spec.target.indexRef", `names dated indices, ${problem} ${remedy}`);
  }
  for (const field of ["indexExpression", "routingExpression"] as const) {
    const expression = target[field];
    if (expression === undefined || expression === target.idExpression) continue;
    const readsFixedMeta = fieldsReadBy(expression, "meta")?.every((name) => FIXED_FOR_A_KEY.has(name));
    if (readsFixedMeta && !readsDocument(expression)) continue;
    const remedy = `Compute it from ${stableFields} alone.${ifImmutable}`;
    throw invalidSpec(`spec.target.${field}`, `reads what can change, ${problem} ${remedy}`);
  }
}

/** Throws if the source cannot be written to this target. */
function checkSource(source: StreamIngest["spec"]["source"], target: Target): SourceKeys {
  const { type, spec } = sourceTypes.chosenIn(source);
  plannerOf(type)?.check?.(spec, target, `spec.source.${type.name}`);
  const keys = plannerOf(type)?.keysOf?.(spec, target) ?? {};
  const hasUpdates = keys.hasUpdates && target.action !== "Create";
  if (hasUpdates) refuseMovingDocuments(keys, target);
  return { ...keys, hasUpdates };
}

/** Everything that can be found wrong with no server. */
export function checkStream({ spec }: StreamIngest): void {
  const { source, target = NO_TARGET } = spec;
  checkSync(spec);
  if (!spec.target && spec.outputs.length === 0) {
    throw invalidSpec("spec.outputs", "must name an output, since there is no target.");
  }
  const { givesIds, hasUpdates } = checkSource(source, target);
  if (hasUpdates) {
    const problem =
      "a later message replaces or deletes one document for its key, and would leave the other pieces behind.";
    refuseSplit(spec.transforms, `${problem} If records never change, set action: Create.`);
  }
  if (!givesIds && !target.idExpression && (target.deleteWhen ?? target.action === "Upsert")) {
    throw invalidSpec(
      "spec.target.idExpression",
      "is required with deleteWhen or Upsert, since a message's default id matches no other.",
    );
  }
}

export async function resolveStreamPlan(ingest: StreamIngest, namespace: Namespace): Promise<StreamPlan> {
  const { type, spec } = sourceTypes.chosenIn(ingest.spec.source);
  const endpoints = await resolveEndpoints(namespace, "spec.source", connectionsOf({ type, spec }));
  const shared = await resolveSyncPlan(ingest, namespace);
  const { target } = shared;
  const { hasUpdates, isChangeLog } = checkSource(ingest.spec.source, target);
  const sync = { ...ingest.metadata, installation: namespace.installation, target };
  const isPushed = "portOf" in type;
  const keyed = hasUpdates ? withUpdates(shared) : shared;
  return {
    ...(isChangeLog ? withWholeColumns(keyed) : keyed),
    // One sender's bad records must not stop the others, and a stall would also keep out any good ones.
    ...(isPushed && { maxFailedPercent: 100 }),
    kind: "StreamIngest",
    idsRepeat: target.idExpression !== undefined,
    notesDeletes: true,
    source: { [type.name]: plannerOf(type)?.resolve?.(spec, endpoints, sync) ?? spec },
    endpoints,
    maxWait: ingest.spec.batch.maxWait ?? (isPushed ? "10ms" : "250ms"),
    countsSenders: isPushed && ingest.spec.batch.maxWait === undefined,
    // An edit to an expression applies from then on, as one to a transform does.
    destination: digest([target.index ?? target.dated?.name ?? Boolean(target.indexExpression)]),
  };
}

/** For reading the source outside a worker. */
export function scanContextOf(
  { identity, transforms, target, batch }: StreamPlan,
  { readSecret, signal }: Pick<WorkerContext, "readSecret" | "signal">,
): ScanContext {
  const [timeouts, toChange] = [{ timeout: WORKER_TIMEOUT_MS, signal }, compileChanges(transforms, target)];
  return { identity, readSecret, timeouts, target, toChange, maxBytes: amountOf(batch.maxBytes) };
}
