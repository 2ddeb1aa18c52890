// What an HdfsToEsSync stores: its run state, the current plan's tasks and checkpoints, and the state of each split.
import type { Counters, Load } from "../../api/sync.ts";
import { chunks, range, sum } from "../../core/collections.ts";
import { Fault } from "../../core/fault.ts";
import { PackedList } from "../../core/packed.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import type { Lineage } from "../../elasticsearch/lineage.ts";
import { addCounters } from "../../engine/counters.ts";
import type { Address } from "../../engine/ports.ts";
import type { Share, SharePosition } from "../../files/shares.ts";
import { type SplitState, storedId, type Task, type TrackedFile } from "../../files/split-state.ts";
import type { Checkpoint } from "../../state/claim.ts";
import { type Entry, StateTable, type Stored } from "../../state/store.ts";
import type { Snapshot } from "../../tables/table.ts";
import { DocumentIndex } from "./document-index.ts";

const RUN_STATE = "head";
const TASKS_PER_PAGE = 500;

/** Immutable once the run state names it. */
export interface ReadPlan {
  id: string;
  /** Rises from plan to plan, even across a lost state index. */
  sequence: number;
  /** Every earlier write has a version at or below this. */
  floor: number;
  /** The pods, by completion index, that have work. */
  shares: { pod: number; tasks: number }[];
  files: number;
  bytes: number;
}

export interface Tally {
  counters: Counters;
  files: number;
  bytes: number;
}

/** How far a sync of an Iceberg or Delta table is. */
export interface TableProgress {
  /** The snapshot that every pod of the plan reads, and when it was the table's current one. */
  snapshot: Snapshot;
  takenAt: number;
  /** Unset until its files have been read, and any clean-up is done. */
  outcome?: "mirrored" | "failed";
  /** The last snapshot that the index equalled, unless the load has started over or a file has failed since. */
  mirrored?: Pick<Snapshot, "id" | "committedAt">;
  /** Under Upsert, which removes no field: the paths of dropped or renamed columns, which rows must set to null. */
  formerColumns?: string[][];
}

export interface RunState {
  load: Load;
  /** The plan's `specHash`: another one calls for a new load. */
  recipe: string;
  /** The plan's `runHash`: another one calls for a new run. */
  trigger: string;
  target: Lineage;
  /** The computed indices, and those of outputs, that earlier plans of this load wrote to. */
  indices?: [string, Lineage][];
  /** Under `mode: Replace`: this load's own index, and digests of the files and the EsIndex that it began with. */
  replacement?: {
    index: string;
    files: string;
    declaration?: string;
    isServing: boolean;
    awaitsApproval?: true;
    /** Dead letters up to this version are those of earlier loads. */
    deadLettersUpTo?: number;
  };
  /** After a reset to a time: the earlier loads whose reading of the files that are older than `before` still stands. */
  kept?: { load: string; before: number }[];
  /** The load's counters before this run. */
  earlierRuns: Counters;

  run: number;
  startedAt: number;
  finishedAt?: number;
  /** A run makes another pass, with another plan, when files changed during the last. */
  pass: number;
  earlierPasses: Tally;
  plan: ReadPlan;
  matchedFiles: number;
  failedFiles: number;
  /** The first few of them. */
  failures: { path: string; problem: string }[];
  /** Set for good once the store's file ids prove ambiguous, as they do behind an HDFS router. */
  isFederated?: true;
  /** A rewritten folder whose earlier documents the run had to leave. */
  pendingFolder?: string;
  /** Whether the run ended with documents whose new form was rejected. */
  hasStale?: true;
  /** A file whose earlier documents were withdrawn, but are not in the document index and so could not be deleted. */
  untracked?: string;
  table?: TableProgress;
}

/** A rejected record with an id of its own. The document with that id is stale while its version is lower than `below`. */
export interface RejectedUpdate extends Address {
  /** The record's default id, and the version that it was read under. */
  place: string;
  version: number;
  below: number;
}

export type CurrentLoad = Pick<RunState, "load" | "replacement" | "isFederated" | "table">;
/** One per share; undefined until its pod has started. */
export type ShareCheckpoints = (Checkpoint<SharePosition> | undefined)[];
export type StoredSplit = SplitState & { stored: Omit<Stored<SplitState>, "value"> };

export const unitOf = (plan: ReadPlan, pod: number): string => `${plan.id}/${pod}`;
const splitName = ({ file, split }: { file: { key: string }; split: number }): string => `${file.key}/${split}`;

/** Later plans, then later records, win, so neither a replay nor a frozen worker can take a split's state back. */
function splitVersion({ sequence }: ReadPlan, { issued, state }: SplitState): bigint {
  return (BigInt(sequence) << 31n) + BigInt(Math.min(issued, 2 ** 30 - 2) * 2 + (state === "reading" ? 0 : 1));
}

/** A split's state or a task as the state index has it, where a file id may be a number: see `storedId`. */
type AsStored<T> = Omit<T, "file"> & { file: Omit<TrackedFile, "fileId"> & { fileId: string | number } };

const toStored = <T extends SplitState | Task>(value: T): AsStored<T> => ({
  ...value,
  file: { ...value.file, fileId: storedId(value.file.fileId) },
});

const fromStored = <T extends SplitState | Task>(value: AsStored<T>): T =>
  ({ ...value, file: { ...value.file, fileId: String(value.file.fileId) } }) as T;

const unpacked = ({ value, ...stored }: Stored<AsStored<SplitState>>): StoredSplit => ({
  ...fromStored<SplitState>(value),
  stored,
});

/** For writing a split's state over the revision that was read. */
export function splitEntryOf({ stored, ...saved }: StoredSplit): Entry<SplitState> {
  return { ...stored, value: { ...saved, listedAt: undefined } as SplitState };
}

export class FileState {
  readonly checkpoints: StateTable<Checkpoint<SharePosition>>;
  readonly documentIndex: DocumentIndex;
  readonly rejectedUpdates: StateTable<RejectedUpdate>;
  readonly #runStates: StateTable<RunState>;
  readonly #splits: StateTable<AsStored<SplitState>>;
  readonly #tasks: StateTable<AsStored<Task>[]>;

  constructor(client: SearchClient, identity: string) {
    this.checkpoints = new StateTable(client, identity, "checkpoint");
    this.#splits = new StateTable(client, identity, "split");
    this.documentIndex = new DocumentIndex(client, identity);
    this.rejectedUpdates = new StateTable(client, identity, "rejected");
    this.#runStates = new StateTable(client, identity, "run");
    this.#tasks = new StateTable(client, identity, "tasks");
  }

  runState(): Promise<Stored<RunState> | undefined> {
    return this.#runStates.get(RUN_STATE);
  }

  /** Changes the run state outside of a plan. Undefined if another pod has changed it first. */
  async amend(runState: Stored<RunState>, changes: Partial<RunState>): Promise<Stored<RunState> | undefined> {
    const value = { ...runState.value, ...changes };
    const revision = await this.#runStates.swap(RUN_STATE, value, runState.revision);
    return revision && { ...runState, value, revision };
  }

  async splitStateOf(key: string, split: number): Promise<SplitState | undefined> {
    const stored = await this.#splits.get(splitName({ file: { key }, split }));
    return stored && fromStored<SplitState>(stored.value);
  }

  async *allSplits(): AsyncGenerator<StoredSplit> {
    for await (const stored of this.#splits.all()) yield unpacked(stored);
  }

  putSplits(entries: Entry<SplitState>[]): Promise<void> {
    return this.#splits.putAll(entries.map((entry) => ({ ...entry, value: toStored(entry.value) })));
  }

  /**
   * Marks splits as unread before their documents are deleted, and gives those that nobody else has changed. After a crash
   * their file may be back, as after a table's rollback or an upload of old content, and must not then pass for loaded.
   */
  async markRetiring(splits: StoredSplit[]): Promise<StoredSplit[]> {
    const marks = { state: "reading", resume: undefined, isRetiring: true } as const;
    await this.putSplits(splits.map((saved) => splitEntryOf({ ...saved, ...marks })));
    const current = await this.#splits.getAll(splits.map(({ stored }) => stored.name));
    return current.flatMap((stored) => (stored?.value.isRetiring ? unpacked(stored) : []));
  }

  removeSplits(splits: StoredSplit[]): Promise<void> {
    return this.#splits.removeAll(splits.map(({ stored }) => stored));
  }

  async checkpointsOf(plan: ReadPlan): Promise<ShareCheckpoints> {
    const stored = await this.checkpoints.getAll(plan.shares.map(({ pod }) => unitOf(plan, pod)));
    return stored.map((checkpoint) => checkpoint?.value);
  }

  /** Stores a plan's tasks, then the run state that names it. Of several pods that plan at once, one wins. */
  async publish(
    runState: RunState,
    tasksByPod: Map<number, Iterable<Task>>,
    previous?: Stored<RunState>,
  ): Promise<void> {
    const { plan } = runState;
    const pages = tasksByPod.entries().flatMap(([pod, tasks]) =>
      chunks(tasks, TASKS_PER_PAGE).map((some, page) => ({
        name: `${unitOf(plan, pod)}/${page}`,
        value: some.map(toStored),
      })),
    );
    for (const some of chunks(pages, 8)) await this.#tasks.putAll(some);
    if (!(await this.#runStates.swap(RUN_STATE, runState, previous?.revision))) return;
    // Before a first plan there are only those of pods that lost to it, which the plan that ends the run removes.
    if (!previous && !runState.finishedAt) return;

    // A plan with a higher sequence may be about to be published.
    const isOutdated = (name: string): boolean => parseInt(name) <= plan.sequence && !name.startsWith(plan.id);
    await Promise.all([this.#tasks, this.checkpoints].map((table) => table.removeNamed(isOutdated)));
  }

  async forgetLoad(load: string): Promise<void> {
    const places = new PackedList<StoredSplit["stored"]>();
    for await (const { value, ...place } of this.#splits.all()) if (value.load === load) places.push(place);
    await this.documentIndex.forgetLoad(load);
    await this.#splits.removeAll(places);
  }

  share(plan: ReadPlan, pod: number): Share {
    const count = plan.shares.find((share) => share.pod === pod)?.tasks ?? 0;
    const table = this.#tasks;
    return {
      async *tasksFrom(first) {
        if (first >= count) return;
        for (const page of range(Math.ceil(count / TASKS_PER_PAGE)).slice(Math.floor(first / TASKS_PER_PAGE))) {
          const stored = await table.get(`${unitOf(plan, pod)}/${page}`);
          if (!stored) throw new Fault("environment", "PlanLost", "The run's plan is missing from the state index.");
          yield* stored.value.slice(Math.max(0, first - page * TASKS_PER_PAGE)).map(fromStored<Task>);
        }
      },
      saveSplits: (splits) =>
        this.putSplits(
          splits.map((saved) => ({ name: splitName(saved), value: saved, version: splitVersion(plan, saved) })),
        ),
    };
  }
}

/** What the run has done: its earlier passes, and the checkpoints of this one. */
export function tallyOf({ earlierPasses }: RunState, checkpoints: ShareCheckpoints): Tally {
  const started = checkpoints.filter((checkpoint) => checkpoint !== undefined);
  const positions = started.flatMap(({ position }) => position ?? []);
  return {
    counters: addCounters(earlierPasses.counters, ...started.map(({ counters }) => counters)),
    // A file that pods share is counted in fractions, whose sum can fall just short.
    files: earlierPasses.files + Math.floor(sum(positions, ({ files }) => files) + 1e-9),
    bytes: earlierPasses.bytes + sum(positions, ({ bytes, taskBytes }) => bytes + taskBytes),
  };
}
