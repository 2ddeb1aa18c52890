import { faultOutcome, type Outcome } from "../../api/conditions.ts";
import { sum } from "../../core/collections.ts";
import { timestamp } from "../../core/time.ts";
import { plural } from "../../core/units.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { addCounters } from "../../engine/counters.ts";
import type { ReconcilerOf } from "../descriptor.ts";
import { reconcileSync, type SyncSteps } from "../sync/reconcile.ts";
import { resolveEndpoint } from "../sync/references.ts";
import type { PendingRequests } from "../sync/requests/handler.ts";
import type { Observed, StatusInput } from "../sync/runs.ts";
import { observeRuns } from "../sync/runs.ts";
import { nextTick } from "../sync/schedule.ts";
import { connectionsOfSteps } from "../sync/step-inputs.ts";
import { type ExportPlan, resolveExportPlan } from "./plan.ts";
import type { EsToHdfsSync, esToHdfsSyncKind, EsToHdfsSyncStatus } from "./schema.ts";
import { describeRequest } from "./schema.ts";
import { ExportState, type RunState, type Slice } from "./state.ts";

const FIRST_RETRY_MS = 60_000;
const LONGEST_RETRY_MS = 3_600_000;

interface ExportObservation extends Observed {
  runState?: RunState;
  slices: Slice[];
}

async function observeExport(
  plan: ExportPlan,
  search: SearchClient,
  { trigger }: PendingRequests,
): Promise<ExportObservation> {
  const state = new ExportState(search, plan.identity);
  const runState = (await state.runState())?.value;
  if (!runState) return { slices: [], outdated: true };
  return {
    runState,
    slices: await state.slicesOf(runState.snapshot),
    outdated: runState.trigger !== plan.runHash,
    isTriggered: trigger?.run === runState.run,
    nextRunAt: nextRunAt(plan, runState),
  };
}

function nextRunAt(
  { schedule }: ExportPlan,
  { startedAt, finishedAt, failure, failures }: RunState,
): number | undefined {
  const tick = schedule && nextTick(schedule, startedAt);
  if (!failure || !finishedAt) return tick;
  return Math.min(tick ?? Infinity, finishedAt + Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (failures - 1)));
}

function progressOf({ snapshot, finishedAt, failure }: RunState, slices: Slice[]): EsToHdfsSyncStatus["progress"] {
  const hitsDone = sum(slices, ({ seen }) => seen);
  const elapsed = Math.max(snapshot.takenAt, ...slices.map(({ savedAt }) => savedAt)) - snapshot.takenAt;
  return {
    hitsDone,
    hitsTotal: snapshot.hits,
    percent: finishedAt && !failure ? 100 : Math.floor((100 * hitsDone) / Math.max(1, snapshot.hits)),
    recordsPerSecond: elapsed > 0 ? Math.round((1000 * hitsDone) / elapsed) : 0,
  };
}

function finished({ schedule }: ExportPlan, { failure, published }: RunState): Outcome<never> {
  if (failure) return faultOutcome({ ...failure, message: `The run failed and published nothing. ${failure.message}` });
  const { records = 0, files = 0, path = "" } = published ?? {};
  const message = `${plural(records, "record")} exported to ${path}, in ${plural(files, "file")}.`;
  return { state: "ready", reason: schedule ? "WaitingForSchedule" : "Completed", message };
}

/** It does not read the clock, so unchanged state gives an unchanged status. */
function exportOutcome(
  plan: ExportPlan,
  { runState, slices, outdated, nextRunAt }: ExportObservation,
  { run, fault }: StatusInput<EsToHdfsSyncStatus>,
): Outcome<EsToHdfsSyncStatus> {
  const starting = { state: "working", reason: "Starting", message: "Opening a point in time." } as const;
  if (!runState) return fault ? faultOutcome(fault) : starting;

  const next = run === undefined ? nextRunAt : undefined;
  const status: EsToHdfsSyncStatus = {
    counters: addCounters(...slices.map(({ counters }) => counters)),
    progress: progressOf(runState, slices),
    run: {
      number: runState.run,
      startTime: timestamp(runState.startedAt),
      finishTime: runState.finishedAt ? timestamp(runState.finishedAt) : undefined,
    },
    published: runState.published,
    nextRunTime: next ? timestamp(next) : undefined,
  };

  const conclude = (): Outcome<never> => {
    if (fault) return faultOutcome(fault);
    if (outdated) return starting;
    if (runState.finishedAt && (run ?? runState.run) === runState.run) return finished(plan, runState);
    // The sync stays Ready while a scheduled run renews a good export.
    const isKeepingUp = plan.schedule && runState.isCurrent;
    const restart =
      !runState.finishedAt && runState.snapshot.attempt > 1
        ? " The run started over because its point in time expired."
        : "";
    return { state: isKeepingUp ? "ready" : "working", reason: "Running", message: `Exporting hits.${restart}` };
  };
  return { ...conclude(), status };
}

const steps: SyncSteps<EsToHdfsSync, ExportPlan, EsToHdfsSyncStatus> = {
  whileSuspended: () => ({ status: { nextRunTime: undefined } }),
  resolveStateCluster: ({ spec }, namespace) =>
    resolveEndpoint(namespace, "elasticsearch", (spec.state ?? spec.source).connection, "spec"),
  resolve: resolveExportPlan,
  endpointsOf: ({ search, cluster, store, hive, stepEndpoints }) => [search, cluster, store, hive, stepEndpoints],
  describeRequest,
  async readProgress({ identity }, search) {
    const runState = (await new ExportState(search, identity).runState())?.value;
    return runState && { run: runState.run };
  },
  observe: (pass) => observeRuns({ jobName: "export", observe: observeExport, outcome: exportOutcome }, pass),
};

export const reconciler: ReconcilerOf<typeof esToHdfsSyncKind> = {
  references: ({ source, target, state, transforms }) => [
    source.connection,
    target.connection,
    target.hive?.connection,
    state?.connection,
    ...connectionsOfSteps(transforms),
  ],
  reconcile: (sync, host) => reconcileSync(steps, sync, host),
};
