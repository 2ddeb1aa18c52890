import { at } from "../../core/collections.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { discontinuity, readLineage } from "../../elasticsearch/lineage.ts";
import { catalogOf } from "../../tables/open.ts";
import type { ReconcilerOf } from "../descriptor.ts";
import { destinationsOf, endpointsOf, resolveStateCluster } from "../sync/plan.ts";
import { reconcileSync, type SyncSteps } from "../sync/reconcile.ts";
import type { PendingRequests } from "../sync/requests/handler.ts";
import { observeRuns } from "../sync/runs.ts";
import { nextTick } from "../sync/schedule.ts";
import { describeRequest } from "./describe-request.ts";
import { isRedeclared } from "./destination.ts";
import { checkKnownIndices, knownIndicesOf, targetOf, writtenIndices } from "./indices.ts";
import { type FilePlan, resolveFilePlan } from "./plan.ts";
import type { HdfsToEsSync, hdfsToEsSyncKind, HdfsToEsSyncStatus } from "./schema.ts";
import { countStale } from "./stale.ts";
import { FileState, type RunState } from "./state.ts";
import { fileOutcome, type Observation } from "./status.ts";

/** How soon a sync with no schedule looks again at files that it could not read, that were being written, or whose load awaits approval. */
const FAILED_FILES_RETRY_MS = 60_000;

async function observeFiles(plan: FilePlan, search: SearchClient, pending: PendingRequests): Promise<Observation> {
  const state = new FileState(search, plan.identity);
  const runState = (await state.runState())?.value;
  if (!runState) return { checkpoints: [], outdated: true };
  const checkpoints = await state.checkpointsOf(runState.plan);
  // A new plan deletes the old one's checkpoints, which would read as a fall to zero.
  if (checkpoints.includes(undefined) && (await state.runState())?.value.plan.id !== runState.plan.id) {
    return observeFiles(plan, search, pending);
  }

  const { index } = targetOf(plan, runState.replacement);
  const indices = knownIndicesOf(plan, runState, checkpoints);
  // Running pods see to a replaced target themselves.
  const isTargetGone =
    runState.finishedAt &&
    ((index && discontinuity(runState.target, await readLineage(search, index))) ||
      (await checkKnownIndices(plan, search, indices)));
  const isReset = pending.reset !== undefined && pending.reset.id !== runState.load.id;
  const isApproved =
    runState.replacement?.awaitsApproval === true &&
    plan.approveLoad === runState.load.id &&
    runState.finishedAt !== undefined &&
    runState.failedFiles === 0;
  const outdated =
    runState.trigger !== plan.runHash || isReset || isApproved || isRedeclared(plan, runState) || Boolean(isTargetGone);
  return {
    runState,
    checkpoints,
    indices,
    outdated,
    stale: runState.hasStale && (await countStale(state, { ...at(writtenIndices(plan, runState), 0), search })),
    isTriggered: pending.trigger?.run === runState.run,
    nextRunAt: nextRunAt(plan, runState),
  };
}

function nextRunAt({ schedule }: FilePlan, runState: RunState): number | undefined {
  const { startedAt, finishedAt, failedFiles, pendingFolder, replacement } = runState;
  if (schedule) return nextTick(schedule, startedAt);
  const hasWorkLeft = failedFiles > 0 || pendingFolder || replacement?.awaitsApproval;
  return finishedAt && hasWorkLeft ? finishedAt + FAILED_FILES_RETRY_MS : undefined;
}

const steps: SyncSteps<HdfsToEsSync, FilePlan, HdfsToEsSyncStatus> = {
  whileSuspended: () => ({ status: { nextRunTime: undefined } }),
  resolveStateCluster,
  resolve: resolveFilePlan,
  targetOf: ({ target }) => target,
  endpointsOf: (plan) => [plan.store, plan.hive, plan.catalog, ...endpointsOf(plan)],
  describeRequest,
  async readProgress({ identity }, search) {
    const runState = (await new FileState(search, identity).runState())?.value;
    return runState && { run: runState.run, load: runState.load.id };
  },
  observe: (pass) => observeRuns({ jobName: "run", observe: observeFiles, outcome: fileOutcome }, pass),
  withdrawals: ({ run }) => [run?.number, run?.finishTime],
};

export const reconciler: ReconcilerOf<typeof hdfsToEsSyncKind> = {
  references: (spec) => [
    spec.source.connection,
    spec.source.hive?.connection,
    catalogOf(spec.source)?.name,
    ...destinationsOf(spec),
  ],
  reconcile: (sync, host) => reconcileSync(steps, sync, host),
};
