// The interfaces between the delivery loop (deliver.ts) and what it connects: a source yields Batches, a Sink writes
// their Changes, and a Claim stores the checkpoints.
//
// For each batch, the loop calls `Claim.reserveVersions` and then `Sink.write`. Several writes may be in flight, but
// batches are committed one at a time, in the order they were read. A commit stores the dead letters, sends the
// records to the outputs, and then calls `Batch.settle`, `Claim.save` and `Batch.acknowledge`.
//
// If any call throws, no later batch is committed, and the worker reads again from the last checkpoint. So every
// method may see the same records more than once.
import type { Counters } from "../api/sync.ts";
import type { Fault } from "../core/fault.ts";
import type { Column, Records, Traceable } from "../core/records.ts";

/** Records that are written together and covered by one checkpoint. A batch with none only stores its position. */
export interface Batch<Position, Part extends Traceable = Records> {
  /** Runs of records in source order, such as one for each file or partition. */
  parts: Part[];
  /** Where reading resumes once this batch is committed. */
  resumeAt: Position;
  /** Whether it ends a pass over the source. `maxFailedPercent` then applies however few records have failed. */
  last: boolean;
  /** Whether the claimed unit of work has no more records, ever. It is stored with the checkpoint. */
  done?: boolean;
  /** Set if the source must not be asked for the next batch until this one is committed. */
  alone?: boolean;
  /**
   * Set if it may be written although `concurrency` earlier batches are not committed, as long as fewer await a reply.
   * The bulk that fills the server's indexing buffer is answered late, and would otherwise leave the server idle.
   */
  mayRunAhead?: boolean;
  /** Whether the worker ends after this batch, so that outputs must flush and close. Defaults to `done`. */
  closing?: boolean;
  /**
   * Called once every record is written or stored as a dead letter, just before the checkpoint. The source stores
   * here whatever state of its own must not lag behind the checkpoint.
   */
  settle?: () => Promise<void>;
  /**
   * Called just after the checkpoint, with the records that the transforms or the target rejected. The source may now
   * acknowledge the batch to its broker or sender. If the worker dies first, this is never called.
   */
  acknowledge?: (deadLetters: DeadLetter[]) => Promise<void>;
}

/** What one record does to the target: it writes or deletes one document. */
export interface Change {
  /** Higher for a record that was read later, so that an old write loses. It also identifies the record in its batch. */
  version: number;
  index: string;
  id: string;
  routing?: string;
  /** The document as one line of JSON, or undefined for a delete. */
  source?: Buffer | string;
  /** The fields of `source`, if the source has a schema. Changes with the same schema share one array. */
  columns?: readonly Column[];
  /** Marks the delete that a filtered record makes, in case an earlier state of that record passed the filter. */
  isFiltered?: boolean;
}

/** A record that failed because of its own content, and so would fail again. */
export interface Rejection {
  /** The `version` of the record's Change. */
  version: number;
  fault: Fault;
}

/** The result of one write. Each change is counted exactly once. */
export interface Receipt {
  written: number;
  /** Changes that lost to a newer document or, under `action: Create`, to an existing one. */
  superseded: number;
  rejections: Rejection[];
}

export interface Sink {
  /** Set if the writes carry no version, so that only their order keeps old from beating new. Calls then never overlap. */
  readonly sequential: boolean;
  /**
   * Called for each batch, even an empty one, or for each portion of one that has grown. `changes` transforms the
   * records as it is iterated, so iterate it once, to its end.
   * It resolves once each change is durable, superseded or rejected, and throws on any other failure.
   */
  write(changes: Iterable<Change>): Promise<Receipt>;
}

/** A rejected record, with the means to read its bytes and its origin. */
export interface DeadLetter extends Rejection {
  records: Traceable;
  /** Its index in `records`. */
  record: number;
  /** The name of the output that rejected it. Absent if the transforms or the target did. */
  output?: string;
  /** The id to store it under, in place of the record's own. */
  id?: string;
  /** Of a record that was split: the pieces that failed, by their `meta.item`. Empty if the record itself did. */
  items?: string[];
}

/** What a checkpoint stores. */
export interface Progress<Position> {
  position: Position;
  /** Totals so far, not increments. */
  counters: Counters;
  /** The last version that the counters include. Undefined after an empty batch, which keeps the stored value. */
  countedThrough?: number;
  done: boolean;
}

/** One worker's exclusive right to read a unit of a source. Its methods throw on finding that another has it. */
export interface Claim<Position> {
  /** The totals as of the last `save`. */
  readonly counters: Counters;
  /**
   * Called before each batch is written, perhaps while an earlier `save` is in flight. It reserves `count` consecutive
   * versions, above any that this or an earlier holder has used, and returns the first.
   */
  reserveVersions(count: number): Promise<number>;
  /** Called once for each batch, in order. It stores the position and the counters in one atomic write. */
  save(progress: Progress<Position>): Promise<void>;
}

export type Address = Pick<Change, "index" | "id" | "routing">;

/** A key that is equal for two changes of the same document. */
export const addressOf = ({ index, id, routing }: Address): string => JSON.stringify([index, id, routing]);
