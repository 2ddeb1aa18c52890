// What the syncs that work in numbered runs have in common.
import type { Outcome } from "../../api/conditions.ts";
import type { ScheduleSpec } from "../../api/sync.ts";
import type { Diagnosis } from "../../core/fault.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import type { SyncPass } from "./reconcile.ts";
import type { PendingRequests } from "./requests/handler.ts";

export interface Observed {
  runState?: { run: number; finishedAt?: number };
  /** Whether the stored run was for another spec, for an index that is gone, or before a reset. */
  outdated: boolean;
  /** Whether a trigger asks for a run after the stored one. */
  isTriggered?: boolean;
  /** When a schedule or a retry calls for the run after the stored one. */
  nextRunAt?: number;
}

export interface StatusInput<Status> {
  /** The run that is due or under way. */
  run?: number;
  /** What keeps it from moving. */
  fault?: Diagnosis;
  previous?: Partial<Status>;
}

/** How one kind's stored state is read, and becomes status. */
export interface Runs<Plan, Observation extends Observed, Status> {
  /** Goes into the name of each Job. */
  jobName: string;
  observe: (plan: Plan, search: SearchClient, pending: PendingRequests) => Promise<Observation>;
  outcome: (plan: Plan, observed: Observation, statusInput: StatusInput<Status>) => Outcome<Status>;
}

/** The number of the run that should be under way, if any. */
function dueRun({ runState, outdated, isTriggered, nextRunAt = Infinity }: Observed, now: number): number | undefined {
  if (!runState || outdated) return (runState?.run ?? 0) + 1;
  if (!runState.finishedAt) return runState.run;
  return isTriggered || now >= nextRunAt ? runState.run + 1 : undefined;
}

export const PROGRESS_INTERVAL_MS = 1000;

/** Keeps one Job at the run that is due, so that runs never overlap. */
export async function observeRuns<
  Plan extends { parallelism: number; schedule?: ScheduleSpec },
  Observation extends Observed,
  Status,
>(
  { jobName, observe, outcome }: Runs<Plan, Observation, Status>,
  { sync, plan, host: { workers }, search, pending, workload }: SyncPass<{ status?: Partial<Status> }, Plan>,
): Promise<Outcome<Status>> {
  const observed = await observe(plan, search, pending);
  const due = dueRun({ ...observed, isTriggered: workers.wantsRun || observed.isTriggered }, Date.now());
  if (due === undefined) await workers.stopJobs(observed.runState?.run);
  const job =
    due === undefined
      ? undefined
      : await workers.runJob({ ...workload, name: jobName, run: due, pods: plan.parallelism });

  // The stored run may still be that of the last `tributary run`.
  const outdated = observed.outdated || (workers.wantsRun && observed.runState?.run !== job?.run);
  const isBusy = due !== undefined || Object.keys(pending).length > 0;
  return {
    ...outcome(plan, { ...observed, outdated }, { ...job, previous: sync.status }),
    requeueAfter: isBusy ? PROGRESS_INTERVAL_MS : observed.nextRunAt && observed.nextRunAt - Date.now(),
    isSettled: !isBusy,
    isScheduled: plan.schedule !== undefined,
  };
}
