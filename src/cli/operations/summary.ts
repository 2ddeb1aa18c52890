// One row of the status table, from whichever fields each kind's status has.
import { type Outcome, degradedCondition, isObserved, readyCondition, stateOf } from "../../api/conditions.ts";
import { type Lag, type LagStatus, statusLags } from "../../api/lag.ts";
import type { StreamIngestStatus } from "../../kinds/stream-ingest/schema.ts";
import type { Sync } from "../../kinds/sync/schema.ts";

type AnyStatus = LagStatus &
  Partial<
    Pick<StreamIngestStatus, "throughput" | "deadLetters" | "counters" | "requests"> & {
      progress: { recordsPerSecond?: number };
      run: { finishTime?: string };
      inSyncAsOf: string;
    }
  >;

export interface Summary {
  namespace: string;
  kind: string;
  name: string;
  state: Outcome["state"] | "degraded" | "unseen";
  reason?: string;
  /** Absent where all is well. */
  cause?: string;
  read?: number;
  recordsPerSecond?: number;
  lag?: Lag;
  deadLetters?: number;
  inSyncAsOf?: string;
}

function causeOf(sync: Sync, state: Summary["state"]): string | undefined {
  if (state === "unseen") return "The operator has not yet seen the latest spec.";
  if (state === "waiting" || state === "stalled") return readyCondition(sync)?.message;
  const pending = Object.entries(sync.status?.requests ?? {}).find(([, { phase }]) => phase === "Pending");
  return pending ? `Pending ${pending[0]}: ${pending[1].message}` : degradedCondition(sync)?.message;
}

export function summaryOf(sync: Sync): Summary {
  const [status, state] = [
    (sync.status ?? {}) as AnyStatus,
    (isObserved(sync) ? stateOf(sync) : undefined) ?? "unseen",
  ] as const;
  // A run's rate is its average, which outlasts it.
  const isRunning = (state === "ready" || state === "working") && !status.run?.finishTime;
  return {
    namespace: sync.metadata.namespace,
    kind: sync.kind,
    name: sync.metadata.name,
    state: state === "ready" && degradedCondition(sync) ? "degraded" : state,
    reason: readyCondition(sync)?.reason,
    cause: causeOf(sync, state),
    read: status.counters?.read,
    recordsPerSecond:
      status.throughput?.recordsPerSecond ?? (isRunning ? status.progress?.recordsPerSecond : undefined),
    lag: statusLags(status)[0],
    deadLetters: status.deadLetters?.count,
    inSyncAsOf: status.inSyncAsOf,
  };
}
