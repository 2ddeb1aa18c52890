// What each pod of an export does: take the snapshot if nobody has, write its slice, and publish if it is the last.
import { randomUUID } from "node:crypto";
import { setFlagsFromString } from "node:v8";
import { diagnose, isBlamedOn } from "../../core/fault.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { NOTHING_COUNTED } from "../../engine/counters.ts";
import { ClaimedEntry } from "../../state/claim.ts";
import { checkTakeover, superseded } from "../../state/fence.ts";
import type { Stored } from "../../state/store.ts";
import type { Task, WorkerContext } from "../host.ts";
import { openStore } from "../sync/endpoints.ts";
import { retry, WORKER_TIMEOUT_MS } from "../sync/retry.ts";
import { withAllMisfits } from "./misfits.ts";
import type { ExportPlan, ExportWork } from "./plan.ts";
import { failRun, publish } from "./publish.ts";
import { SliceWriter } from "./slice-writer.ts";
import { takeSnapshot } from "./snapshot.ts";
import { ExportState, type RunState, type Snapshot } from "./state.ts";

const MAX_SNAPSHOTS = 3;
/** Like a bad record, these are not cured by waiting with the same snapshot. */
const FATAL = new Set(["SnapshotExpired", "SearchIncomplete", "ExportIncomplete", "InvalidSpec"]);
const UNREAD = { owner: "", files: [], counters: NOTHING_COUNTED, done: false, seen: 0, savedAt: 0 };

class ExportPod {
  readonly #work: ExportWork;
  readonly #id = randomUUID();
  /** For each snapshot whose slice this pod has claimed: the most hits that it has read. */
  readonly #furthest = new Map<string, number>();

  constructor(work: ExportWork) {
    this.#work = work;
  }

  /** Returns once the run needs nothing more of this pod. */
  async attempt(onProgress: () => void): Promise<void> {
    const { state, run, plan } = this.#work;
    for (;;) {
      const stored = await state.runState();
      if (!stored || stored.value.run < run) await takeSnapshot(this.#work, stored);
      else if (stored.value.run > run || stored.value.trigger !== plan.runHash) throw superseded();
      else if (stored.value.finishedAt) return;
      else {
        const isNeeded = await this.#step(stored, onProgress).catch((error: unknown) => this.#recover(stored, error));
        if (!isNeeded) return;
      }
    }
  }

  /** Says whether the run may need more of this pod. */
  async #step(stored: Stored<RunState>, onProgress: () => void): Promise<boolean> {
    const { state, pod } = this.#work;
    const { snapshot, publisher } = stored.value;
    await this.#writeSlice(snapshot, onProgress);
    const slices = (await state.slicesOf(snapshot)).filter(({ done }) => done);
    // The run may have moved on to a snapshot that needs this pod again.
    if (slices.length < snapshot.slices) return (await state.runState())?.value.snapshot.id !== snapshot.id;
    if (publisher === undefined) await state.swapRunState({ ...stored.value, publisher: pod }, stored.revision);
    else if (publisher === pod) await publish(this.#work, stored, slices);
    else return false;
    return true;
  }

  async #writeSlice(snapshot: Snapshot, onProgress: () => void): Promise<void> {
    const { state, pod } = this.#work;
    const stored = await state.slices.get(String(pod));
    // In this order, the claim cannot overwrite a later snapshot's slice.
    await state.confirm(snapshot);
    const slice = stored?.value.snapshot === snapshot.id ? stored.value : { snapshot: snapshot.id, ...UNREAD };
    const returning = this.#furthest.has(snapshot.id);
    checkTakeover({ id: this.#id, returning }, [slice.owner]);
    if (slice.done) return;

    const checkpoint = new ClaimedEntry(state.slices, String(pod), { ...slice, owner: this.#id }, stored?.revision);
    const writer = new SliceWriter(this.#work, snapshot, checkpoint, (seen) => {
      // Reading again up to the same fault is no progress.
      if (seen <= (this.#furthest.get(snapshot.id) ?? -1)) return;
      this.#furthest.set(snapshot.id, seen);
      onProgress();
    });
    await writer.write();
  }

  async #recover(stored: Stored<RunState>, error: unknown): Promise<true> {
    const isMisfit = isBlamedOn("record", error) && error.reason === "ValueDoesNotFit";
    const fault = diagnose(isMisfit ? await withAllMisfits(this.#work, stored.value.snapshot, error) : error);
    if (fault.blame !== "record" && !FATAL.has(fault.reason)) throw error;
    const canStartOver = fault.reason === "SnapshotExpired" && stored.value.snapshot.attempt < MAX_SNAPSHOTS;
    await (canStartOver ? takeSnapshot(this.#work, stored) : failRun(this.#work, stored, fault));
    return true;
  }
}

export async function runExportWorker(task: Task<ExportPlan>, context: WorkerContext): Promise<void> {
  // With the tighter heap that suits a load, an export takes half as much CPU again, and no less memory.
  setFlagsFromString("--heap-growing-percent=100");
  const { readSecret, report, signal } = context;
  const { plan } = task;
  const timeouts = { timeout: WORKER_TIMEOUT_MS, signal };
  using search = new SearchClient(plan.search, readSecret, timeouts);
  using cluster = new SearchClient(plan.cluster, readSecret, timeouts);
  using store = await openStore(plan.store, readSecret, timeouts);
  const [folder, state] = [store.stage(plan.target.path, plan.identity), new ExportState(search, plan.identity)];
  const pod = new ExportPod({ ...task, search, cluster, store, folder, state, context });
  await retry((onProgress) => pod.attempt(onProgress), report, signal);
}
