// What the sync needs from a database's log, whichever database it is.
import { Fault } from "../../../core/fault.ts";
import type { RowChange, TableName } from "./row-change.ts";

/** A point between two transactions. It is stored in the checkpoint. */
export interface LogPosition {
  /** Identifies the log. `at` means nothing in another one, as after a failover. */
  source: string;
  /** As the database writes it. */
  at: string;
}

export interface LogChunk {
  changes: RowChange[];
  /** Why rows have changed that `changes` does not list. It holds no value of a row. */
  sweep?: string;
  /** Set if the log shows that some definition has changed, which may not be one of ours. */
  hasDdl: boolean;
  /** The end of the last whole transaction, if the chunk reaches one. */
  position?: LogPosition;
  /** Set if it ends within a transaction. */
  isPartial: boolean;
  /** Set if more was waiting than one chunk holds. */
  isFull: boolean;
}

export interface LogRequest {
  /** For the slot and the publication. */
  name: string;
  /** With the columns to give, or all if there is no list. */
  tables: (TableName & { columns?: string[] })[];
  /** Where to go on from. Without it, reading begins at the end of the log. */
  stored?: LogPosition;
  /** Supervised: the operator drops the slot if it grows. Unsupervised: only the server's own limit can. */
  slot: "Supervised" | "Unsupervised" | "Temporary";
  /** Told if opening has to wait for other sessions. */
  onWait: (fault: Fault) => void;
  signal: AbortSignal;
}

/** One open log. Its methods share the connection that reads the rows, and so are called one at a time. */
export interface ChangeLog extends Disposable {
  /** Everything before it is visible to queries, and everything after it will be read. */
  readonly start: LogPosition;
  /** Why `start` is not the stored position, if there was one. */
  readonly gap?: string;
  /** If not, the catalog must be looked at regularly. */
  readonly showsDdl: boolean;
  /**
   * Gives what has arrived, without waiting, and only of transactions that a query can already see. It throws LogGap if
   * the log cannot be read on from the last position.
   */
  read(): Promise<LogChunk>;
  /** Resolves when `read` may have changes to give, or after the given time. */
  wait(milliseconds: number, signal: AbortSignal): Promise<void>;
  /** Where the log ends now: every commit before `time` lies before `order`. It throws if the server is no longer fit. */
  end(): Promise<{ order: bigint; time: number }>;
  orderOf(position: LogPosition): bigint;
  /** Called after each checkpoint. The database may then drop its log up to the position. */
  acknowledge(position: LogPosition): void;
}

/** The server or the user is not set up for log capture. The remedy is the exact setting or statement. */
export const logNotAvailable = (problem: string, remedy: string): Fault =>
  new Fault("spec", "LogNotAvailable", `capture: Log cannot be used, because ${problem}. ${remedy}`);

/** The sync gives up its position, begins again at the end of the log, and sweeps. */
export const logGap = (why: string): Fault => new Fault("environment", "LogGap", why);

export const isLogGap = (error: unknown): error is Fault => error instanceof Fault && error.reason === "LogGap";
