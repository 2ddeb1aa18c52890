// What each pod of a StreamIngest does.
import type { Load } from "../../api/sync.ts";
import { indicesOf } from "../../api/target.ts";
import { sourceTypes } from "../../connectors/registry.ts";
import type { CheckpointDelta, StreamBatch, StreamSource } from "../../connectors/streams/ports.ts";
import { digest, randomId } from "../../core/digest.ts";
import { getOwn } from "../../core/json.ts";
import { log } from "../../core/log.ts";
import type { Records } from "../../core/records.ts";
import { abortedAfter, delayed } from "../../core/time.ts";
import { amountOf } from "../../core/units.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { incarnationsIn, type Lineage } from "../../elasticsearch/lineage.ts";
import { prepareTarget, TargetIndices } from "../../elasticsearch/target-indices.ts";
import { compileChanges } from "../../engine/addressing.ts";
import { NOTHING_COUNTED } from "../../engine/counters.ts";
import { deliver } from "../../engine/deliver.ts";
import { DeadLetterContents } from "../../state/dead-letter-content.ts";
import { LEASE_MICROS, microseconds } from "../../state/fence.ts";
import { type Accepted, RequestStore } from "../../state/request-store.ts";
import { ensureStateIndex, type Stored } from "../../state/store.ts";
import type { Task, WorkerContext } from "../host.ts";
import { Destinations } from "../sync/delivery.ts";
import { causeOfNewLoad, LoadWatch, newLoad } from "../sync/loads.ts";
import { untilRequested } from "../sync/requests/watch.ts";
import { GRACE_MS, retry, WORKER_TIMEOUT_MS } from "../sync/retry.ts";
import { withOneTablePerIndex } from "./change-events/one-table.ts";
import { completedBatches } from "./change-events/unchanged-columns.ts";
import type { StreamPlan } from "./plan.ts";
import { StreamClaim, type StreamState, StreamStore, type StreamWorker } from "./state.ts";

class StreamPod {
  readonly #plan: StreamPlan;
  readonly #search: SearchClient;
  readonly #source: StreamSource;
  readonly #destinations: Destinations;
  readonly #store: StreamStore;
  readonly #requests: RequestStore;
  readonly #worker: StreamWorker = { id: randomId(), hasHeld: false };
  readonly #watch = new LoadWatch();

  constructor(plan: StreamPlan, search: SearchClient, source: StreamSource, destinations: Destinations) {
    this.#plan = plan;
    this.#search = search;
    this.#source = source;
    this.#destinations = destinations;
    this.#store = new StreamStore(search, plan.identity);
    this.#requests = new RequestStore(search, plan.identity);
  }

  /** True if the worker is done. False after a rebalance, a request, or when the sync must start over. */
  async attempt(onProgress: () => void): Promise<boolean> {
    const [plan, search, source] = [this.#plan, this.#search, this.#source];
    const { target, transforms } = plan;
    await ensureStateIndex(search, plan.identity);
    const lineage = await prepareTarget(search, plan);
    // A data stream's lineage is left out, because it changes with each rollover.
    const targetDigest = digest([
      plan.destination,
      target.action === "Create" || lineage.length > 1 ? [] : incarnationsIn(lineage),
    ]);
    const stored = await this.#currentState(lineage, targetDigest);
    if (!stored) return false;
    await this.#takeTrigger();

    const claim = new StreamClaim(this.#store, stored, this.#worker, { targetDigest, index: target.index });
    const indices = new TargetIndices(search, target, { known: claim.targets });
    const confirmTarget = async (): Promise<void> => {
      if (target.index) await indices.prepare(target.index);
    };
    function batchesOf(failed: AbortSignal): AsyncIterable<StreamBatch> {
      const batches = source.read(claim, failed);
      return source.omitsUnchangedColumns ? completedBatches(batches, search, plan, failed) : batches;
    }
    let isDone = false;
    async function* read(failed: AbortSignal): AsyncGenerator<StreamBatch> {
      for await (const batch of batchesOf(failed)) {
        isDone = batch.closing ?? false;
        // With no write, nothing else would notice a replaced target.
        const settle = (): Promise<void> => confirmTarget().then(batch.settle);
        yield batch.parts.length > 0 ? batch : { ...batch, settle };
      }
    }
    const onCheckpoint = (): void => {
      this.#destinations.leanLoad.noteCheckpoint((source.leftToLoad?.(claim.cursors) ?? 0) === 0);
      onProgress();
    };
    const awaited = ([source.rewind && "reset", source.pollNow && "trigger"] as const).filter((action) => !!action);
    try {
      const toChange = compileChanges(transforms, target);
      const options = { history: stored.value.counters, onCheckpoint, toChange };
      const delivery = this.#destinations.deliveryFor<CheckpointDelta, Records>(claim, options);
      await deliver<CheckpointDelta, Records>(
        (failed) => untilRequested(read(failed), this.#requests, awaited),
        source.hasTableKeys && indicesOf(target) ? withOneTablePerIndex(delivery, claim) : delivery,
      );
      return isDone;
    } catch (error) {
      this.#watch.noteReplaced(stored.value.load, error);
      return false;
    }
  }

  async #takeTrigger(): Promise<void> {
    const [trigger] = this.#source.pollNow ? await this.#requests.pending("trigger") : [];
    if (!trigger) return;
    this.#source.pollNow?.();
    await this.#requests.close(trigger);
  }

  /** Stores a new load, which fences every pod of the old one. The next attempt finds it, and closes the request. */
  async #reset(reset: Stored<Accepted<"reset">>, stored: Stored<StreamState>, targetDigest: string): Promise<void> {
    const old = stored.value;
    const { id, request } = reset.value;
    const cursors = await this.#requests.unlessRefused(reset, async () =>
      this.#source.rewind?.(request, old.cursors, targetDigest),
    );
    if (!cursors) return;
    const [load, ceiling] = [newLoad("Reset", Date.now(), id), Math.max(old.ceiling, microseconds() + LEASE_MICROS)];
    await this.#store.swap(
      { ...old, load, ceiling, cursors, counters: NOTHING_COUNTED, owners: {}, tables: undefined, note: undefined },
      stored,
    );
  }

  #causeOfNewLoad(state: StreamState | undefined, lineage: Lineage): Load["cause"] | undefined {
    const { destination, target } = this.#plan;
    const stored = state && {
      isSpecChanged: this.#source.begin !== undefined && state.destination !== destination,
      lineage: target.index === undefined ? undefined : getOwn(state.targets, target.index)?.[0],
    };
    return causeOfNewLoad(stored, lineage, this.#watch.causeFor(state?.load));
  }

  /** The checkpoint to read from, after starting a new load if one is due. Undefined if the caller must ask again. */
  async #currentState(lineage: Lineage, targetDigest: string): Promise<Stored<StreamState> | undefined> {
    const stored = await this.#store.get();
    const [old, now, { destination, target }] = [stored?.value, Date.now(), this.#plan];
    const found = this.#causeOfNewLoad(old, lineage);
    this.#watch.hasSeenState ||= stored !== undefined;
    const reset = this.#source.rewind && (await this.#requests.dueReset(old?.load.id));
    if (!found && stored && reset) return this.#reset(reset, stored, targetDigest).then(() => undefined);
    if (!found) return stored;

    const beginning = await this.#source.begin?.({ cause: found, targetDigest, since: old?.since });
    const { cause, cursors } = beginning ?? { cause: found, cursors: {} };
    if (cause !== "FirstLoad") log.warn({ cause }, "Starting a new load");
    await this.#destinations.leanLoad.begin({ records: this.#source.leftToLoad?.(cursors) });
    const state: StreamState = {
      load: newLoad(cause, now),
      destination,
      since: old?.since ?? now,
      counters: NOTHING_COUNTED,
      ceiling: Math.max(old?.ceiling ?? 0, cause === "FirstLoad" ? 0 : microseconds() + LEASE_MICROS),
      targets: target.index ? { [target.index]: [lineage, now] } : {},
      cursors,
      owners: {},
      workers: old?.workers ?? {},
    };
    const begun = await this.#store.swap(state, stored);
    this.#watch.hasSeenState ||= begun !== undefined;
    return reset ? undefined : begun;
  }
}

/** When told to stop, it drains its source, and then gets GRACE_MS to write what it has already received. */
export async function runStreamWorker(
  { plan, ...task }: Task<StreamPlan>,
  workerContext: WorkerContext,
): Promise<void> {
  const { readSecret, report, signal } = workerContext;
  let drain: (() => Promise<void> | undefined) | undefined = undefined;
  const stopping = abortedAfter(signal, () => drain?.());
  const timeouts = { timeout: WORKER_TIMEOUT_MS, signal: delayed(stopping, GRACE_MS) };
  const [maxBytes, maxWait] = [amountOf(plan.batch.maxBytes), amountOf(plan.maxWait)];
  const batch = { ...plan.batch, maxBytes, maxWait, countsSenders: plan.countsSenders };
  using search = new SearchClient(plan.search, readSecret, timeouts);
  await using destinations = await Destinations.open(plan, search, { ...workerContext, signal: stopping });
  const { type, spec } = sourceTypes.chosenIn(plan.source);
  const contents = new DeadLetterContents(plan);
  await using source = await type.open(spec, plan.endpoints, {
    ...task,
    identity: plan.identity,
    target: plan.target,
    readSecret,
    timeouts,
    batch,
    causeOf: (deadLetter) => contents.causeOf(deadLetter),
    stopping,
  });
  drain = () => source.drain?.();
  const pod = new StreamPod(plan, search, source, destinations);
  await retry(
    async (onProgress) => {
      while (!(await pod.attempt(onProgress))) stopping.throwIfAborted();
    },
    report,
    stopping,
  );
}
