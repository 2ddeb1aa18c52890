import type { Outcome } from "../../api/conditions.ts";
import type { ReconcilerOf } from "../descriptor.ts";
import { destinationsOf, endpointsOf, resolveStateCluster } from "../sync/plan.ts";
import { reconcileSync, type SyncSteps } from "../sync/reconcile.ts";
import { withThroughput } from "../sync/throughput.ts";
import { describeRequest } from "./describe-request.ts";
import { resolveSqlPlan, type SqlPlan } from "./plan.ts";
import type { JdbcSync, jdbcSyncKind, JdbcSyncStatus } from "./schema.ts";
import { readCheckpoint } from "./state.ts";
import { sqlOutcome } from "./status.ts";

const [PROGRESS_INTERVAL_MS, BRIEF_INTERVAL_MS] = [2000, 400];
const FEW_ROWS = 50_000;

/** Nothing wakes the operator when a load ends, and a small one takes less than the usual interval. */
function endsSoon({ state, status }: Outcome<JdbcSyncStatus>): boolean {
  const { rowsDone = 0, rowsEstimated = 0 } = status?.progress ?? {};
  return state === "working" && Math.max(rowsDone, rowsEstimated) < FEW_ROWS;
}

/** A lag that was 0 before the trouble began must not go on saying so. */
function withoutLag({ spec: { source }, status }: JdbcSync): Partial<JdbcSyncStatus> {
  // A pass that fails may have started a worker, and so a slot.
  const log = status?.log ?? (source.capture === "Log" ? { connection: source.connection } : undefined);
  return {
    throughput: undefined,
    cursors: status?.cursors?.map((cursor) => ({ ...cursor, lagSeconds: undefined })),
    log: log && { ...log, lagSeconds: undefined },
  };
}

/** Status keeps `log` until the slot has been dropped. */
const mayHaveSlot = ({ spec, status }: JdbcSync): boolean => spec.source.capture === "Log" || status?.log !== undefined;

const steps: SyncSteps<JdbcSync, SqlPlan, JdbcSyncStatus> = {
  whileSuspended(sync) {
    const { throughput, cursors } = withoutLag(sync);
    return { status: { throughput, cursors } };
  },
  resolveStateCluster,
  resolve: resolveSqlPlan,
  targetOf: ({ target }) => target,
  endpointsOf: (plan) => [plan.jdbc, ...endpointsOf(plan)],
  describeRequest,
  readProgress: async (plan, search) => (await readCheckpoint(plan, search))?.position && {},
  async observe({ sync: { status: previous }, plan, host, search, workload }) {
    const { isRunning, fault } = await host.workers.runDeployment({
      ...workload,
      replicas: 1,
    });
    const checkpoint = await readCheckpoint(plan, search);
    const outcome = sqlOutcome(plan, checkpoint, { fault, isRunning, previous, now: Date.now() });
    return {
      ...withThroughput(outcome, previous),
      requeueAfter: isRunning && endsSoon(outcome) ? BRIEF_INTERVAL_MS : PROGRESS_INTERVAL_MS,
    };
  },
  // A row that is read again takes its dead letter with it.
  withdrawals: ({ lastSweep, counters }) => [lastSweep, counters?.read],
};

export const reconciler: ReconcilerOf<typeof jdbcSyncKind> = {
  references: (spec) => [spec.source.connection, ...destinationsOf(spec)],
  async reconcile(sync, host, done) {
    const reconcile = (): Promise<Outcome<JdbcSyncStatus>> => reconcileSync(steps, sync, host);
    return mayHaveSlot(sync) ? (await import("./log/reconcile.ts")).withSlot(sync, host, done, reconcile) : reconcile();
  },
  unobserved: withoutLag,
  finalizer: {
    isNeeded: mayHaveSlot,
    run: async (sync, host) => (await import("./log/reconcile.ts")).finalize(sync, host),
  },
};
