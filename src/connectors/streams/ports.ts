// What a stream's source and the worker that runs it know of each other. A "unit" is what one pod reads at a time, such
// as a partition.
import type { ReadSecret } from "../../api/connection.ts";
import type { Reset } from "../../api/requests.ts";
import type { BatchSpec, Load } from "../../api/sync.ts";
import type { Target } from "../../api/target.ts";
import type { Records, Traceable } from "../../core/records.ts";
import type { Timeouts } from "../../core/servers.ts";
import type { ToChange } from "../../engine/addressing.ts";
import type { Batch, Change, DeadLetter } from "../../engine/ports.ts";

/** Each unit's position, in a JSON form that is the source's own. */
export type SavedCursors = Record<string, unknown>;

/** One pod's reader of a stream. It lives as long as the worker, so its connections outlast a failed attempt. */
export interface StreamSource extends AsyncDisposable {
  /** Set if an update may lack its unchanged columns. The worker then restores them; see RowRecords. */
  readonly omitsUnchangedColumns?: boolean;
  /** Set if ids are database keys. The worker then refuses to write two tables to one index. */
  readonly hasTableKeys?: boolean;
  /**
   * Called when there is no checkpoint, or the checkpoint no longer applies. It gives the first cursors, and may correct
   * the cause from what the server knows. Absent for a source that cannot be read again.
   */
  begin?(load: NewLoad): Promise<{ cause: Load["cause"]; cursors: SavedCursors }>;
  /** About how many of the records that were there when the load began are yet to be read. Given with `begin`. */
  leftToLoad?(cursors: SavedCursors): number;
  /** Called between attempts, for a reset. It gives the cursors to go on from, or throws a refusal. */
  rewind?(reset: Reset, saved: SavedCursors, targetDigest: string): Promise<SavedCursors>;
  /** Called between attempts, for a trigger. The next attempt then polls without waiting. */
  pollNow?(): void;
  /** Called when the worker is told to stop, for a source with senders. The worker goes on until they have left. */
  drain?(): Promise<void>;
  /**
   * One attempt. It must stop waiting once `failed` aborts. The worker calls it again after a fault, and after it ends
   * with any batch but a `closing` one. What was not checkpointed by then must be delivered again.
   */
  read(lease: PartitionLease, failed: AbortSignal): AsyncIterable<StreamBatch>;
}

export interface NewLoad {
  cause: Load["cause"];
  targetDigest: string;
  /** When the sync first started, if that is still known. */
  since?: number;
}

/** One attempt's access to the checkpoint that all pods of a sync share. */
export interface PartitionLease {
  /** Changes when the target is replaced, which voids any position that was stored outside the checkpoint. */
  readonly targetDigest: string;
  /** The last inbox entry of this worker that the checkpoint covers. */
  readonly sequence: number;
  readonly cursors: SavedCursors;
  /**
   * Called at the start of an attempt, by a source that has cursors. `assign` gets the latest ones and chooses this pod's
   * units, whose previous owners can then store nothing more. `neverRetake` is for a source with no group to say who owns
   * a unit: a worker that has lost it ends, rather than take it back from its successor.
   */
  acquire<Cursor>(
    assign: (saved: Record<string, Cursor | undefined>) => Promise<Assignment<Cursor>>,
    neverRetake?: boolean,
  ): Promise<Record<string, Cursor>>;
}

export interface Assignment<Cursor> {
  /** The units to take, and where to read each from. */
  cursors: Record<string, Cursor>;
  /** Units that no longer exist. */
  gone?: string[];
  /** Becomes `status.note`. */
  note?: string;
}

/** What a batch changes in the shared checkpoint. */
export interface CheckpointDelta {
  cursors?: SavedCursors;
  /** The last of this worker's inbox entries that the batch covers. */
  sequence?: number;
  /** Messages that wait in the source. */
  backlog?: number;
  /** Becomes `status.note`. */
  note?: string;
  /** Gives up this worker's units, so that their next owner need not wait for its version lease to end. */
  release?: boolean;
}

export type StreamBatch = Batch<CheckpointDelta>;

/** Records that may be a database's rows. */
export interface RowRecords extends Records {
  /** The row's table, as it is named in SQL, and the connector and database that have it. */
  tableOf?: (record: number) => { name: string; origin: string } | undefined;
  /** The columns that hold Debezium's placeholder in place of their value. */
  unavailableOf?: (record: number) => string[];
  /** The columns whose null may mean the same, since Debezium has no placeholder for their type. */
  doubtfulOf?: (record: number) => string[];
}

/** Reads messages outside a worker, as today's spec would, and moves no cursor. */
export interface MessageReader extends Partial<AsyncDisposable> {
  /** Called for each dead letter, with the one message that it holds. */
  decode(message: Traceable): RowRecords | Promise<RowRecords>;
  /** Called before the message's change is written. True if the source holds a later delete of the same document. */
  isDeletedLater?(message: Traceable, change: Change): Promise<boolean>;
  /** Called once by `tributary verify`, with the time at which the sync first started. */
  scan?(since: number | undefined): Promise<SourceScan>;
}

/** All that the source still holds for a sync. */
export interface SourceScan {
  /** The records of each partition, in order. They are read one partition after another. */
  partitions: AsyncIterable<Records>[];
  /** Called after they were read: whether the source has dropped older records. */
  hasExpired(): Promise<boolean>;
}

export interface ClientContext {
  /** Names the sync, across installations and namespaces. */
  identity: string;
  readSecret: ReadSecret;
  timeouts: Timeouts;
}

export interface ScanContext extends ClientContext {
  timeouts: Timeouts & { signal: AbortSignal };
  target: Target;
  /** Applies the sync's transforms and addressing to a record. */
  toChange: ToChange;
  /** How many bytes to ask the server for at once. */
  maxBytes: number;
}

export interface StreamContext extends ClientContext {
  /** Stays the same when this pod's process restarts. */
  instanceId: string;
  /** Where to listen. */
  address: string;
  /** Whether new senders may still be sent here for a while after the worker is told to stop. */
  isBehindService?: boolean;
  target: Target;
  batch: Omit<BatchSpec, "maxBytes"> & { maxBytes: number; maxWait: number; countsSenders?: boolean };
  /** Why a record was rejected, in words that quote nothing which the transforms hide. */
  causeOf: (deadLetter: DeadLetter) => string;
  /** Whether to stop once caught up. */
  once: boolean;
  /** Asks the source to hand over what it has received, and to end with a `closing` batch. */
  stopping: AbortSignal;
}
