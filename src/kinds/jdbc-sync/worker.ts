// What a JdbcSync's one pod does.
import { randomUUID } from "node:crypto";
import type { Load } from "../../api/sync.ts";
import { randomId } from "../../core/digest.ts";
import { invalidSpec } from "../../core/fault.ts";
import { log } from "../../core/log.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { describeIndices, discontinuity } from "../../elasticsearch/lineage.ts";
import { prepareTarget } from "../../elasticsearch/target-indices.ts";
import { deliver } from "../../engine/deliver.ts";
import { UnitClaim } from "../../state/claim.ts";
import { superseded } from "../../state/fence.ts";
import { RequestStore } from "../../state/request-store.ts";
import { ensureStateIndex } from "../../state/store.ts";
import { refuseNoOpSteps } from "../../transforms/columns.ts";
import type { Report, Task, WorkerContext } from "../host.ts";
import { Destinations } from "../sync/delivery.ts";
import { causeOfNewLoad, LoadWatch, newLoad } from "../sync/loads.ts";
import { declarationOf } from "../sync/replacing.ts";
import { untilRequested } from "../sync/requests/watch.ts";
import { retry, WORKER_TIMEOUT_MS } from "../sync/retry.ts";
import { ChangeDetector } from "./change-detector.ts";
import { type OpenQuery, openQuery, type SqlContext } from "./context.ts";
import { KeyIndexSink } from "./key-index-sink.ts";
import { KeyIndex } from "./key-index.ts";
import { revisionOf, type SqlPlan } from "./plan.ts";
import { openPollCapture } from "./poll-source.ts";
import { carryKeysOver, replaceIfDue, swappingIn } from "./replacement.ts";
import type { Capture } from "./source.ts";
import { SQL_UNIT, sqlCheckpoints, type SqlPosition } from "./state.ts";

/** What outlives an attempt. */
interface Worker extends Pick<SqlContext, "search" | "once" | "signal"> {
  id: string;
  destinations: Destinations;
  requests: RequestStore;
  watch: LoadWatch;
  report: Report;
}

type Attempt = Worker & Omit<SqlContext, "changeDetector"> & { capture: Capture };

/** Each row would look missing whenever it is read, and would be doubled after a rollover. */
async function refuseDataStream(search: SearchClient, { target: { index } }: SqlPlan): Promise<void> {
  if (!index || !Object.values(await describeIndices(search, index)).some((each) => each.data_stream)) return;
  const problem = `"${index}" is a data stream, whose documents cannot be read by id, replaced or deleted.`;
  const remedy = "Write to an index, and give the data stream an `index` output with action: Create.";
  throw invalidSpec("spec.target", `${problem} ${remedy}`);
}

/** The capture starts before any row is read, so that it finds whatever changes during the load. */
async function startOfLoad(attempt: Attempt, cause: Load["cause"], keyIndexId?: string): Promise<SqlPosition> {
  const { plan, query, capture } = attempt;
  return {
    load: newLoad(cause, Date.now()),
    recipe: plan.specHash,
    destination: plan.destination,
    declaration: plan.replaces && declarationOf(plan.replaces),
    revision: revisionOf(plan),
    book: keyIndexId ?? randomId(),
    polledAt: Date.now(),
    ...(await capture.start()),
    loading: { rows: 0, estimatedRows: await query.estimateRows(), intoEmptyBook: !keyIndexId, done: false },
    sweptAt: 0,
    approvalCode: randomId(),
  };
}

/** The stored position, or else that of a new load, which it stores. */
async function startingPosition(attempt: Attempt, isReset: boolean): Promise<SqlPosition> {
  const { plan, search, query, claim, watch } = attempt;
  const [saved, { index }] = [claim.position, plan.target];
  const isSpecChanged = saved?.recipe !== plan.specHash;
  if (isSpecChanged) await refuseNoOpSteps(plan.transforms, [query.folding.fields]);
  await replaceIfDue(plan, search, saved, isReset);
  const lineage = await prepareTarget(search, plan);
  await refuseDataStream(search, plan);
  const change = index ? discontinuity(claim.targets.get(index) ?? [], lineage) : undefined;
  // A restored index still holds documents of the keys that were written, so it keeps its key index.
  const isSameIndex = saved?.destination === plan.destination && change !== "TargetReplaced";
  // Under Replace, a reset has itself just replaced the target.
  const replaced = isReset && plan.replaces ? "Reset" : "TargetReplaced";
  const known = (saved && (isSameIndex ? change : replaced)) ?? watch.causeFor(saved?.load);
  const cause = causeOfNewLoad(saved && { isSpecChanged }, lineage, known);
  if (saved && !cause && !isReset) {
    watch.hasSeenState = true;
    return attempt.capture.resume({ ...saved, revision: revisionOf(plan) });
  }

  if (saved) log.warn({ cause: cause ?? "Reset" }, "Starting over");
  const { book, servingBook } = !saved || isSameIndex ? { ...saved } : await carryKeysOver(plan, search, saved);
  const position = { ...(await startOfLoad(attempt, cause ?? "Reset", book)), servingBook };
  for (const old of [saved?.book, saved?.servingBook]) {
    if (old && old !== book && old !== servingBook) await new KeyIndex(search, plan, old).clear();
  }
  const size = { records: Math.max(1, position.loading.estimatedRows) };
  await attempt.destinations.leanLoad.begin(size, plan.replaces && index);
  await claim.startOver(position, index ? [[index, lineage]] : []);
  watch.hasSeenState = true;
  return position;
}

/** Stores a pending trigger or reset in the position, then closes it. After a crash between the two, both are repeated. */
async function requestedPosition(attempt: Attempt): Promise<SqlPosition> {
  const { requests, capture, claim } = attempt;
  const [trigger, reset] = await requests.pending("trigger", "reset");
  const isToStart = reset !== undefined && (reset.value.request.time ?? reset.value.request.cursor) === undefined;
  let position = await startingPosition(attempt, isToStart);
  const rereading =
    reset && !isToStart && (await requests.unlessRefused(reset, () => capture.rangesFor(reset.value.request)));
  if (rereading) position = { ...position, rereading };
  if (trigger) position = { ...position, sweep: undefined, sweptAt: 0 };
  if (trigger ?? rereading) await claim.save({ position, counters: claim.counters, done: false });
  if (trigger) await requests.close(trigger);
  if (reset && (isToStart || rereading)) await requests.close(reset);
  return position;
}

/** Returns false if the target was replaced, so that the sync must start over. */
async function runAttempt(worker: Worker, opened: OpenQuery, onCheckpoint: () => void): Promise<boolean> {
  const [{ id, search, watch, once }, { plan }] = [worker, opened];
  using capture = await (plan.source.capture === "Log"
    ? (await import("./log/capture.ts")).openLogCapture(opened, worker)
    : openPollCapture(opened, once));
  await ensureStateIndex(search, plan.identity);
  const claimant = { id, returning: watch.hasSeenState, floor: 0 };
  const claim = await UnitClaim.take(sqlCheckpoints(search, plan.identity), SQL_UNIT, claimant);
  if (!claim) throw superseded();
  const attempt = { ...worker, ...opened, capture, claim };
  const position = await requestedPosition(attempt);

  const changeDetector = new ChangeDetector(plan, search, position.book, (version) => claim.wasLeftUncounted(version));
  const reading = capture.read({ ...attempt, changeDetector }, position);
  const batches: typeof reading.batches = (failed) =>
    untilRequested(reading.batches(failed), worker.requests, ["trigger", "reset"]);
  const keySink = new KeyIndexSink({ ...attempt, changeDetector });
  const { toChange, beforeSend } = keySink;
  const delivery = worker.destinations.deliveryFor(claim, {
    history: claim.counters,
    onCheckpoint() {
      worker.destinations.leanLoad.noteCheckpoint(claim.position?.loading.done ?? false);
      onCheckpoint();
    },
    toChange,
    beforeSend,
  });
  try {
    const sink = keySink.around(delivery.sink);
    await deliver(batches, { ...delivery, sink, claim: swappingIn(reading.claim, plan, search, position) });
    return true;
  } catch (error) {
    watch.noteReplaced(position.load, error);
    return false;
  }
}

export async function runSqlWorker({ plan, once }: Task<SqlPlan>, context: WorkerContext): Promise<void> {
  const { readSecret, report, signal } = context;
  using search = new SearchClient(plan.search, readSecret, { timeout: WORKER_TIMEOUT_MS, signal });
  await using destinations = await Destinations.open(plan, search, context);
  const requests = new RequestStore(search, plan.identity);
  const worker = { id: randomUUID(), once, search, destinations, requests, watch: new LoadWatch(), report, signal };
  async function connectAndRun(onProgress: () => void): Promise<void> {
    await using connection = new AsyncDisposableStack();
    const opened = await openQuery(plan, context, connection);
    let isOver = false;
    while (!isOver) isOver = await runAttempt(worker, opened, onProgress);
  }
  try {
    await retry(connectAndRun, report, signal);
  } finally {
    if (plan.slot === "Temporary") await (await import("./log/slot.ts")).cleanUpTemporarySlot(plan, readSecret);
  }
}
