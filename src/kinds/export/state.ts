import type { Counters } from "../../api/sync.ts";
import { range } from "../../core/collections.ts";
import type { Diagnosis } from "../../core/fault.ts";
import type { Revision } from "../../elasticsearch/bulk-body.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import type { PagedPointInTime } from "../../elasticsearch/point-in-time.ts";
import type { ExportedFile } from "../../files/store.ts";
import type { Column } from "../../formats/writing/columns.ts";
import { claimLost } from "../../state/fence.ts";
import { StateTable, type Stored } from "../../state/store.ts";
import type { Published } from "./schema.ts";

/** All that the pods of a run must agree on. It never changes; a run whose point in time is lost takes another. */
export interface Snapshot {
  id: string;
  takenAt: number;
  /** How many snapshots the run has taken, counting this one. */
  attempt: number;
  /** Absent if there is no index. */
  pit?: PagedPointInTime;
  hits: number;
  slices: number;
  path: string;
  /** Absent where documents are written whole. */
  columns?: Column[];
}

export interface RunState {
  run: number;
  /** The plan's `runHash` when the run began. */
  trigger: string;
  startedAt: number;
  snapshot: Snapshot;
  /** The pod that publishes, once every slice is done. */
  publisher?: number;
  finishedAt?: number;
  /** Why the run ended with nothing published. */
  failure?: Diagnosis;
  /** How many runs in a row have failed. */
  failures: number;
  published?: Published;
  /** Whether the last run to end published what this spec asks for. */
  isCurrent: boolean;
}

/** A slice's completed files, and the position and counters that go with them. */
export interface Slice {
  snapshot: string;
  owner: string;
  files: ExportedFile[];
  /** The sort values of the last hit in those files, as JSON. */
  after?: string;
  counters: Counters;
  done: boolean;
  /** Hits read, those of the unfinished file included. */
  seen: number;
  savedAt: number;
}

export class ExportState {
  readonly slices: StateTable<Slice>;
  readonly #runStates: StateTable<RunState>;

  constructor(client: SearchClient, identity: string) {
    this.slices = new StateTable(client, identity, "slice");
    this.#runStates = new StateTable(client, identity, "export");
  }

  runState(): Promise<Stored<RunState> | undefined> {
    return this.#runStates.get("head");
  }

  /** False if someone else wrote first. */
  async swapRunState(runState: RunState, revision: Revision | undefined): Promise<boolean> {
    return (await this.#runStates.swap("head", runState, revision)) !== undefined;
  }

  /** Throws ClaimLost if the run has ended, or has taken another snapshot. */
  async confirm({ id }: Snapshot): Promise<void> {
    const current = (await this.runState())?.value;
    if (current?.snapshot.id !== id || current.finishedAt) throw claimLost();
  }

  /** The slices that some pod has claimed. */
  async slicesOf({ id, slices }: Snapshot): Promise<Slice[]> {
    const stored = await this.slices.getAll(range(slices).map(String));
    return stored.flatMap((slice) => (slice?.value.snapshot === id ? [slice.value] : []));
  }
}
