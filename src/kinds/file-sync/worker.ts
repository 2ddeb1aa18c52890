// What each pod of a run does: plan if nobody has, read its share, and end the run if it is the last.
import { randomUUID } from "node:crypto";
import type { Counters } from "../../api/sync.ts";
import type { Records } from "../../core/records.ts";
import { timestamp } from "../../core/time.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { compileChanges } from "../../engine/addressing.ts";
import { addCounters } from "../../engine/counters.ts";
import { deliver } from "../../engine/deliver.ts";
import { readShare, type SharePosition } from "../../files/shares.ts";
import type { Reader } from "../../files/task-reader.ts";
import { UnitClaim } from "../../state/claim.ts";
import { superseded } from "../../state/fence.ts";
import { RequestStore } from "../../state/request-store.ts";
import type { Stored } from "../../state/store.ts";
import type { WorkerContext } from "../host.ts";
import { Destinations } from "../sync/delivery.ts";
import { openStore } from "../sync/endpoints.ts";
import { LoadWatch } from "../sync/loads.ts";
import { retry, WORKER_TIMEOUT_MS } from "../sync/retry.ts";
import { advance, type Restart } from "./advance.ts";
import { type FileWork, openIndices } from "./context.ts";
import { targetOf } from "./indices.ts";
import type { Source } from "./plan.ts";
import { openSource, readerOf } from "./source.ts";
import { FileState, type RunState, tallyOf, unitOf } from "./state.ts";
import { mayEndWithCommit, outdatedSince } from "./table-pass.ts";
import { withTracking } from "./tracking.ts";

class FilePod {
  #work: FileWork;
  readonly #requests: RequestStore;
  readonly #id = randomUUID();
  readonly #watch = new LoadWatch();
  /** The run state under which this pod holds, or held, an unfinished share. */
  #reading?: RunState;
  /** Set once this pod has stalled on the table's snapshot that was taken then, and has found a later one. */
  #outdated?: { takenAt: number; isOutdated: Reader["isOutdated"] };

  constructor(work: FileWork) {
    this.#work = work;
    this.#requests = new RequestStore(work.search, work.plan.identity);
  }

  /** Returns once the run needs nothing more of this pod. */
  async attempt(source: Source, onProgress: () => void): Promise<void> {
    this.#work = { ...this.#work, ...source };
    const { state, run, pod } = this.#work;
    for (;;) {
      const stored = await state.runState();
      const runState = stored?.value;
      const cause = this.#watch.causeFor(runState?.load);
      if (runState) this.#assertCurrent(runState);
      const reset = await this.#requests.dueReset(runState?.load.id);
      if (!runState || runState.run < run || cause) {
        await this.#advance(stored, { cause, reset: reset?.value });
        continue;
      }
      if (runState.finishedAt) return;

      const checkpoints = await state.checkpointsOf(runState.plan);
      const unfinished = runState.plan.shares.filter((_, share) => !checkpoints[share]?.done).map((share) => share.pod);
      const history = addCounters(runState.earlierRuns, tallyOf(runState, checkpoints).counters);
      if (unfinished.includes(pod)) await this.#readShare(runState, history, onProgress);
      // The share ended while this pod was in trouble. Claiming it tells a lost reply from a successor.
      else if (this.#reading?.plan.id === runState.plan.id) await this.#claim(runState);
      else if (unfinished.length > 0) return;
      else await this.#advance(stored);
    }
  }

  async #advance(stored: Stored<RunState> | undefined, restart?: Restart): Promise<void> {
    const work = this.#work;
    // It stays set only if this pass throws.
    this.#work = { ...work, dropsSnapshot: true };
    await advance(work, stored, restart);
    this.#work = { ...work, dropsSnapshot: false };
  }

  #assertCurrent(runState: RunState): void {
    const { run, plan } = this.#work;
    this.#watch.hasSeenState = true;
    const wasFinishedForUs =
      this.#reading?.load.id === runState.load.id && this.#reading.plan.id !== runState.plan.id && !runState.finishedAt;
    if (runState.run > run || (runState.run === run && runState.trigger !== plan.runHash) || wasFinishedForUs) {
      throw superseded();
    }
  }

  async #claim(runState: RunState): Promise<UnitClaim<SharePosition> | undefined> {
    const { state, pod } = this.#work;
    const returning = this.#reading?.plan.id === runState.plan.id;
    const claimant = { id: this.#id, returning, floor: runState.plan.floor };
    const claim = await UnitClaim.take(state.checkpoints, unitOf(runState.plan, pod), claimant);
    this.#reading = claim && runState;
    return claim;
  }

  async #readShare(runState: RunState, history: Counters, onCheckpoint: () => void): Promise<void> {
    const { plan, state, pod, destinations } = this.#work;
    const target = targetOf(plan, runState.replacement);
    const claim = await this.#claim(runState);
    // The checkpoints of a replaced plan are deleted, so a claim on one proves nothing.
    if (!claim || (await state.runState())?.value.plan.id !== runState.plan.id) {
      this.#reading = undefined;
      return;
    }
    if (target.index) claim.targets.set(target.index, runState.target);
    for (const [name, lineage] of runState.indices ?? []) {
      if (!claim.targets.has(name)) claim.targets.set(name, lineage);
    }

    const isOutdated = this.#outdated?.takenAt === runState.table?.takenAt ? this.#outdated?.isOutdated : undefined;
    const reader = { ...readerOf(this.#work, runState.load.id, runState), isOutdated };
    const isLoad = runState.earlierRuns.read === 0 && runState.load.startTime === timestamp(runState.startedAt);
    const toChange = compileChanges(plan.transforms, target);
    const delivery = destinations.deliveryFor<SharePosition, Records>(claim, {
      history,
      onCheckpoint,
      target,
      toChange,
    });
    try {
      await deliver(
        () => readShare(state.share(runState.plan, pod), claim.position, { ...reader, isLoad }),
        await withTracking(delivery, this.#work, openIndices(this.#work, runState), {
          load: runState.load.id,
          unit: unitOf(runState.plan, pod),
        }),
      );
    } catch (error) {
      // The first time, the stall is not reported before the later snapshot has had its chance.
      if (mayEndWithCommit(error) && (await this.#findOutdated(runState)) && !isOutdated) return;
      this.#watch.noteReplaced(runState.load, error);
    }
    this.#reading = undefined;
  }

  /** Returns whether the source is a table that has moved on from the run's snapshot. */
  async #findOutdated({ table: pinned }: RunState): Promise<boolean> {
    const { table } = this.#work;
    if (!table || !pinned) return false;
    const isOutdated = await outdatedSince(pinned.snapshot, this.#work, table);
    this.#outdated = { takenAt: pinned.takenAt, isOutdated };
    return isOutdated !== undefined;
  }
}

export async function runFileWorker(
  assignment: Pick<FileWork, "plan" | "run" | "pod">,
  workerContext: WorkerContext,
): Promise<void> {
  const { readSecret, report, signal } = workerContext;
  const [{ plan }, startedAt] = [assignment, Date.now()];
  const timeouts = { timeout: WORKER_TIMEOUT_MS, signal };
  using search = new SearchClient(plan.search, readSecret, timeouts);
  using store = await openStore(plan.store, readSecret, timeouts);
  await using destinations = await Destinations.open(plan, search, workerContext);
  using clients = new DisposableStack();
  const outputClients = new Map<string, SearchClient>();
  for (const { name, endpoints } of plan.outputs) {
    if (endpoints.elasticsearch) {
      outputClients.set(name, clients.use(new SearchClient(endpoints.elasticsearch, readSecret, timeouts)));
    }
  }
  const state = new FileState(search, plan.identity);
  const pod = new FilePod({
    ...assignment,
    search,
    store,
    destinations,
    outputClients,
    state,
    workerContext,
    startedAt,
  });
  const attempt = async (onProgress: () => void): Promise<void> =>
    pod.attempt(await openSource(plan, store, readSecret, timeouts), onProgress);
  await retry(attempt, report, signal);
}
