// From stored state to status. Nothing here reads the clock, so unchanged state gives an unchanged status.
import { faultOutcome, type Outcome } from "../../api/conditions.ts";
import type { Counters } from "../../api/sync.ts";
import { timestamp } from "../../core/time.ts";
import { plural } from "../../core/units.ts";
import type { KnownIndices } from "../../elasticsearch/target-indices.ts";
import { addCounters } from "../../engine/counters.ts";
import type { Snapshot } from "../../tables/table.ts";
import { deletedAmong } from "../sync/differences.ts";
import { describeLoad, lossMessage, startOverMessage } from "../sync/loads.ts";
import type { Observed, StatusInput } from "../sync/runs.ts";
import type { FilePlan } from "./plan.ts";
import type { HdfsToEsSyncStatus } from "./schema.ts";
import { type RunState, type ShareCheckpoints, type Tally, tallyOf } from "./state.ts";

type Status = HdfsToEsSyncStatus;

export interface Observation extends Observed {
  runState?: RunState;
  checkpoints: ShareCheckpoints;
  indices?: KnownIndices;
  /** How many documents keep an earlier form because their new one was rejected. */
  stale?: number;
}

function progressOf(runState: RunState, checkpoints: ShareCheckpoints, done: Tally): Status["progress"] {
  const bytesTotal = runState.earlierPasses.bytes + runState.plan.bytes;
  const asOf =
    runState.finishedAt ?? Math.max(runState.startedAt, ...checkpoints.map((checkpoint) => checkpoint?.savedAt ?? 0));
  const elapsed = asOf - runState.startedAt;
  const canEstimate = !runState.finishedAt && elapsed > 0 && done.bytes > 0;
  return {
    filesDone: done.files,
    filesTotal: runState.earlierPasses.files + runState.plan.files,
    bytesDone: done.bytes,
    bytesTotal,
    percent: runState.finishedAt ? 100 : Math.floor((100 * done.bytes) / Math.max(1, bytesTotal)),
    recordsPerSecond: elapsed > 0 ? Math.round((1000 * done.counters.read) / elapsed) : 0,
    estimatedFinishTime: canEstimate ? timestamp(runState.startedAt + (elapsed * bytesTotal) / done.bytes) : undefined,
  };
}

function snapshotsOf({ table }: RunState): Pick<Status, "snapshot" | "pendingSnapshot"> {
  const shown = ({ id, committedAt }: Pick<Snapshot, "id" | "committedAt">): Status["snapshot"] => ({
    id,
    commitTime: committedAt === undefined ? undefined : timestamp(committedAt),
  });
  const isPending = table && (table.outcome !== "mirrored" || table.mirrored?.id !== table.snapshot.id);
  return {
    snapshot: table?.mirrored && shown(table.mirrored),
    pendingSnapshot: isPending ? shown(table.snapshot) : undefined,
  };
}

function sourceOf({ source }: FilePlan, { table, matchedFiles }: RunState): string {
  if (!table) return `the path matches ${plural(matchedFiles, "file")}`;
  if (table.snapshot.id === undefined) return "the table has no snapshot yet";
  return `the index mirrors ${source.delta ? "version" : "snapshot"} ${table.snapshot.id}, of ${plural(matchedFiles, "file")}`;
}

/** The ways in which the index is known to hold what the files no longer do. */
function degradation({ untracked, pendingFolder }: RunState, stale = 0): Outcome["degraded"] {
  const all = [
    stale > 0 && {
      reason: "StaleDocuments",
      message: `The index keeps an earlier form of ${plural(stale, "document")}, since the new form was rejected. Fix the files, or replay the dead letters.`,
    },
    pendingFolder !== undefined && {
      reason: "RewriteUnfinished",
      message: `The index keeps the documents of earlier files of ${pendingFolder}, until the job that writes there has finished and its files are loaded.`,
    },
    untracked !== undefined && {
      reason: "UntrackedDocuments",
      message: `An earlier release loaded ${untracked} and kept no record of its ids, so documents that it no longer gives may remain. Delete the index, or delete those that "tributary verify" lists and reset the sync.`,
    },
  ].filter((each) => each !== false);
  return all[0] && { reason: all[0].reason, message: all.map(({ message }) => message).join(" ") };
}

function finished(plan: FilePlan, runState: RunState, counters: Counters): Outcome<never> {
  const { failures, failedFiles, replacement, load } = runState;
  if (failedFiles > 0) {
    const named = failures.map(({ path, problem }) => `${path}: ${problem}`).join(" ");
    const kept = runState.table ? " No document is deleted until the whole snapshot can be read." : "";
    const message = `${plural(failedFiles, "file")} could not be read to the end. ${named}${kept}`;
    return { state: "stalled", reason: "FileUnreadable", message };
  }
  if (replacement?.awaitsApproval) {
    const { read, filtered, deadLettered } = counters;
    const problem = `${deadLettered} of ${plural(read - filtered, "record")} were rejected, so the earlier index still serves.`;
    const remedy = `Fix the files or the spec, or set spec.approveLoad to "${load.id}" to swap this load in without them.`;
    return { state: "stalled", reason: "ReplacementNeedsApproval", message: `${problem} ${remedy}` };
  }
  const message = `${plural(counters.written, "record")} written; ${sourceOf(plan, runState)}.${lossMessage(counters)}`;
  return { state: "ready", reason: plan.schedule ? "WaitingForSchedule" : "Completed", message };
}

export function fileOutcome(
  plan: FilePlan,
  { runState, checkpoints, indices = new Map(), outdated, nextRunAt, stale }: Observation,
  { run, fault, previous }: StatusInput<Status>,
): Outcome<Status> {
  const starting = { state: "working", reason: "Starting", message: "Listing the files." } as const;
  if (!runState) return fault ? faultOutcome(fault) : starting;

  const done = tallyOf(runState, checkpoints);
  const { load, events } = describeLoad(runState.load, previous?.load);
  const counters = addCounters(runState.earlierRuns, done.counters);
  const next = run === undefined && plan.schedule ? nextRunAt : undefined;
  const status: Status = {
    counters,
    load,
    deletedIndices: deletedAmong(indices),
    ...snapshotsOf(runState),
    progress: progressOf(runState, checkpoints, done),
    run: {
      number: runState.run,
      startTime: timestamp(runState.startedAt),
      finishTime: runState.finishedAt ? timestamp(runState.finishedAt) : undefined,
      counters: done.counters,
    },
    ...(runState.finishedAt &&
      runState.failedFiles === 0 &&
      !runState.replacement?.awaitsApproval && { lastSuccessTime: timestamp(runState.finishedAt) }),
    nextRunTime: next ? timestamp(next) : undefined,
  };

  const conclude = (): Outcome<never> => {
    if (fault) return faultOutcome(fault);
    if (outdated) return starting;
    if (runState.finishedAt) return finished(plan, runState, counters);
    // Only the first run of a load leaves the index incomplete. Later ones keep it current, which is health.
    const wasWhole = runState.table
      ? runState.table.mirrored !== undefined
      : runState.earlierRuns.read > 0 || load.cause === "FilesChanged";
    const isKeepingUp = wasWhole && plan.schedule !== undefined;
    return {
      state: isKeepingUp ? "ready" : "working",
      reason: "Running",
      message: `Loading files.${isKeepingUp ? "" : startOverMessage(load)}`,
    };
  };
  return { ...conclude(), status, events, degraded: degradation(runState, stale) };
}
