// A sync's pass looks after its own lean load, since under `tributary run` the EsIndex has had its passes by then.
import { type Outcome, readyCondition } from "../../api/conditions.ts";
import type { SyncStatus } from "../../api/sync.ts";
import type { Target } from "../../api/target.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { tendLoadOf } from "../es-index/lean-loads.ts";
import type { Host, Plan } from "../host.ts";
import { resolveIndex } from "./references.ts";
import type { Sync } from "./schema.ts";

/** A sync is never Ready while the index that it serves lacks replicas, so one that stays Ready need not look. */
function staysReady(sync: Sync, { state, reason, status }: Outcome<SyncStatus>): boolean {
  const wasReady = readyCondition(sync)?.status === "True";
  return wasReady && state === "ready" && reason !== "Running" && status?.load?.id === sync.status?.load?.id;
}

/** Gives the outcome with what it should say of a lean load. */
export async function withLeanLoad<Status>(
  outcome: Outcome<Status>,
  { sync, plan, host, search }: { sync: Sync; plan: Plan; host: Host; search: SearchClient },
  { indexRef }: Target,
): Promise<Outcome<Status>> {
  if (!indexRef || staysReady(sync, outcome)) return outcome;
  const resource = resolveIndex(host.namespace, indexRef, "spec.target.indexRef");
  const isOver = outcome.state === "stalled";
  const tended = await tendLoadOf(search, resource, plan.identity, isOver);
  if (!tended) return outcome;
  if (tended.phase === "Lost") host.workers.runAgain?.();
  const [lean, events] = [tended.outcome, [...(outcome.events ?? []), ...tended.events]];
  if (!lean) return outcome;
  const requeueAfter = lean.requeueAfter ?? outcome.requeueAfter;
  const outranks = lean.state === "waiting" ? !isOver : outcome.state === "ready" && tended.isServing;
  const said = outranks ? lean : { message: `${outcome.message} ${lean.message}` };
  return { ...outcome, ...said, events, requeueAfter };
}
