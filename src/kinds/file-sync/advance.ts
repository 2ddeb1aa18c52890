// The one step between plans: it starts a run, adds a pass to it, starts it over, or ends it.
import type { Load } from "../../api/sync.ts";
import { at, sum } from "../../core/collections.ts";
import { randomId } from "../../core/digest.ts";
import { Fault } from "../../core/fault.ts";
import { log } from "../../core/log.ts";
import type { PackedList } from "../../core/packed.ts";
import { amountOf } from "../../core/units.ts";
import { addCounters, NOTHING_COUNTED } from "../../engine/counters.ts";
import { STALL_DEAD_LETTER } from "../../engine/failure-policy.ts";
import type { Diff } from "../../files/comparison.ts";
import { divide, leftOf } from "../../files/shares.ts";
import type { SplitState, Task } from "../../files/split-state.ts";
import { closeUnit } from "../../state/claim.ts";
import { DeadLetterStore } from "../../state/dead-letter-store.ts";
import { microseconds } from "../../state/fence.ts";
import type { Accepted } from "../../state/request-store.ts";
import { ensureStateIndex, type Stored } from "../../state/store.ts";
import { refuseNoOpSteps } from "../../transforms/columns.ts";
import { newLoad } from "../sync/loads.ts";
import { cleanUp } from "./clean-up.ts";
import { type FileWork, openIndices } from "./context.ts";
import { destinationOf, promoted } from "./destination.ts";
import { filePass } from "./file-pass.ts";
import { checkKnownIndices, knownIndicesOf } from "./indices.ts";
import { reorder } from "./restore.ts";
import { countStale } from "./stale.ts";
import { type ReadPlan, type RunState, type ShareCheckpoints, type StoredSplit, tallyOf, unitOf } from "./state.ts";
import { mayEndWithCommit, tablePass } from "./table-pass.ts";

const NAMED_FAILURES = 5;
const NOTHING_DONE = { counters: NOTHING_COUNTED, files: 0, bytes: 0 };

type TasksByPod = Map<number, PackedList<Task>>;
type RunProgress = Pick<RunState, "load" | "kept" | "earlierRuns" | "startedAt" | "pass" | "earlierPasses">;

/** Reasons for a new load that the run state itself does not show. */
export interface Restart {
  cause?: Load["cause"];
  reset?: Accepted<"reset">;
}

function keptThrough({ load, kept = [] }: RunState, time: string | undefined): RunState["kept"] {
  if (time === undefined) return undefined;
  return [...kept, { load: load.id, before: Infinity }].map((each) => ({
    ...each,
    before: Math.min(each.before, Date.parse(time)),
  }));
}

function loadOf(saved: SplitState, { load, kept }: RunProgress): string {
  return kept?.some((each) => each.load === saved.load && saved.file.modified < each.before) ? load.id : saved.load;
}

function nextProgress(
  run: number,
  runState: RunState | undefined,
  checkpoints: ShareCheckpoints,
  { cause, reset }: Restart,
  now: number,
): RunProgress {
  const fresh = { startedAt: now, pass: 1, earlierPasses: NOTHING_DONE };
  if (!runState || cause) {
    return {
      ...fresh,
      earlierRuns: NOTHING_COUNTED,
      load: newLoad(cause ?? "FirstLoad", now, reset?.id),
      kept: runState && cause === "Reset" ? keptThrough(runState, reset?.request.time) : undefined,
    };
  }
  const { load, kept, earlierRuns, startedAt, pass } = runState;
  const tally = tallyOf(runState, checkpoints);
  if (runState.run !== run) return { ...fresh, load, kept, earlierRuns: addCounters(earlierRuns, tally.counters) };
  return { load, kept, earlierRuns, startedAt, pass: pass + 1, earlierPasses: tally };
}

function planOf(tasksByPod: TasksByPod, tasks: PackedList<Task>, floor: number, previous?: ReadPlan): ReadPlan {
  const sequence = Math.max((previous?.sequence ?? 0) + 1, Math.floor(Date.now() / 1000));
  const shares = [...tasksByPod].map(([pod, own]) => ({ pod, tasks: own.length }));
  const files = Math.round(sum(tasks, ({ fileShare }) => fileShare));
  return { id: `${sequence}-${randomId()}`, sequence, floor, shares, files, bytes: sum(tasks, ({ bytes }) => bytes) };
}

async function leftBy({ state }: FileWork, plan: ReadPlan, checkpoints: ShareCheckpoints): Promise<Iterable<Task>> {
  const left = await Array.fromAsync(plan.shares.entries(), ([place, { pod }]) =>
    // Another planner has won, or the plan is lost, and the split states alone must do.
    leftOf(state.share(plan, pod), checkpoints[place]?.position).catch((error: unknown) => {
      if (error instanceof Fault && error.reason === "PlanLost") return [];
      throw error;
    }),
  );
  return left.values().flatMap((tasks) => tasks);
}

/** A file whose documents are to be withdrawn although the document index lacks their ids. */
function untrackedIn({ plan }: FileWork, found: Diff<StoredSplit>, cause?: Load["cause"]): string | undefined {
  if (![plan.target, ...plan.outputs.map(({ index }) => index)].some((target) => target?.idExpression)) {
    return undefined;
  }
  const retired = Iterator.from(found.retired).find(({ file, issued }) => !file.isTracked && issued > 0);
  return retired?.file.path ?? (cause === "SpecChanged" ? found.untracked : undefined);
}

export async function advance(
  work: FileWork,
  previous: Stored<RunState> | undefined,
  { cause: lostCause, reset }: Restart = {},
): Promise<void> {
  const { plan, run, pod, search, state } = work;
  const runState = previous?.value;
  const began = Date.now();
  const pass = await (work.table ? tablePass(work, work.table, runState) : filePass(work, runState));
  // Once for each spec: a column may later leave the files with no mistake in the steps.
  if (runState?.recipe !== plan.specHash) await refuseNoOpSteps(plan.transforms, pass.schemas());
  await ensureStateIndex(search, plan.identity);
  const written = knownIndicesOf(plan, runState, runState ? await state.checkpointsOf(runState.plan) : []);
  const lostIndex = runState?.recipe === plan.specHash ? await checkKnownIndices(plan, search, written) : undefined;
  const knownCause = lostCause ?? lostIndex ?? (reset && plan.replaces && "Reset");
  const { lineage: target, replacement, ...destination } = await destinationOf(work, runState, pass, knownCause);
  // Any other cause reads every file again, and so does all that a reset asks.
  const cause = destination.cause ?? (reset && "Reset");

  const checkpoints = await Promise.all(
    runState?.plan.shares.map((share) => closeUnit(state.checkpoints, unitOf(runState.plan, share.pod))) ?? [],
  );
  const floor = Math.max(microseconds(), runState?.plan.floor ?? 0, ...checkpoints.map(({ ceiling }) => ceiling));
  const progress = nextProgress(run, runState, checkpoints, { cause, reset }, began);
  const isSameLoad = runState?.load.id === progress.load.id;
  if (isSameLoad) {
    await reorder(work, runState).catch((error: unknown) => {
      // The files of a snapshot that is given up may be gone, or be those of another table.
      const isGivenUp = work.table && work.dropsSnapshot;
      if (!isGivenUp || !(mayEndWithCommit(error) || runState.trigger !== plan.runHash)) throw error;
    });
  }
  if (!isSameLoad && progress.load.cause !== "FirstLoad") log.warn({ cause: progress.load.cause }, "Starting over");

  // A fresh index holds nothing of earlier loads. An output's index is not swapped, so for it their splits still count.
  const startsEmpty = replacement !== undefined && !plan.outputs.some(({ index }) => index);
  if (startsEmpty && runState && !isSameLoad) await state.forgetLoad(runState.load.id);
  async function* readSplits(): AsyncGenerator<StoredSplit> {
    for await (const saved of state.allSplits()) {
      if (startsEmpty && saved.load !== progress.load.id) continue;
      yield { ...saved, load: loadOf(saved, progress) };
    }
  }
  const left = isSameLoad ? await leftBy(work, runState.plan, checkpoints) : [];
  const history = { splits: readSplits(), left, load: progress.load.id, floor, pass: progress.pass };
  const { found, matchedFiles, isFederated, table, endsRun } = await pass.compare(history);
  // A fresh index has no such documents, and a reset is how a user says that they have been dealt with.
  const isClean = cause !== undefined && (cause === "TargetReplaced" || cause === "Reset" || replacement !== undefined);
  const untracked = isClean ? undefined : (runState?.untracked ?? untrackedIn(work, found, cause));
  // Stored first, since the clean-up removes the split states that show it.
  if (previous && untracked && !runState?.untracked) {
    previous = await state.amend(previous, { untracked });
    if (!previous) return;
  }
  const current = { load: progress.load, replacement, isFederated, table };
  const outputs = await cleanUp(work, current, found, { floor, plan: runState?.plan.id });
  const earlierPasses = { ...progress.earlierPasses, counters: addCounters(progress.earlierPasses.counters, outputs) };

  const { tasks, failures } = found;
  // After the first pass the other pods have exited.
  const shares =
    progress.pass === 1
      ? divide(tasks, plan.parallelism, amountOf(plan.source.splitSize)).entries()
      : [[pod, tasks] as const];
  const tasksByPod = new Map([...shares].filter(([, own]) => own.length > 0));
  // An empty share leaves the next pass to this pod alone, so that outputs are not sent each delete by every pod.
  if (!endsRun && tasksByPod.size === 0) tasksByPod.set(pod, tasks);

  // A delivery clears it too, but there is none if the file that the sync stalled on has gone.
  if (runState && endsRun) await new DeadLetterStore(search, plan.identity).withdraw([STALL_DEAD_LETTER]);

  const [pendingFolder] = endsRun ? found.pending : [];
  const mayHaveStale = runState && endsRun && plan.target.idExpression;
  const stale = mayHaveStale ? await countStale(state, at(openIndices(work, current), 0), true) : 0;
  const counters = addCounters(progress.earlierRuns, earlierPasses.counters);
  const isWhole = endsRun && failures.length === 0;
  const serving = isWhole ? await promoted(work, replacement, progress.load, counters) : replacement;
  const isMirrored = table?.outcome === "mirrored" && serving?.isServing !== false;

  const fresh = replacement?.isServing === false ? replacement.index : undefined;
  if (tasks.length === 0) await work.destinations.leanLoad.end(fresh);
  else await work.destinations.leanLoad.begin({ bytes: sum(tasks, ({ bytes }) => bytes) }, fresh);

  const next: RunState = {
    ...progress,
    earlierPasses,
    recipe: plan.specHash,
    trigger: plan.runHash,
    target,
    indices: cause ? [] : [...written],
    replacement: serving,
    run,
    finishedAt: endsRun ? Date.now() : undefined,
    plan: planOf(tasksByPod, tasks, floor, runState?.plan),
    matchedFiles,
    failedFiles: failures.length,
    failures: Iterator.from(failures).take(NAMED_FAILURES).toArray(),
    isFederated,
    pendingFolder,
    hasStale: (endsRun ? stale > 0 : runState?.hasStale) || undefined,
    untracked,
    table: isMirrored
      ? { ...table, mirrored: { id: table.snapshot.id, committedAt: table.snapshot.committedAt } }
      : table,
  };
  await state.publish(next, tasksByPod, previous);
}
