// What one pass of a run finds in the source: plain files, or a snapshot of an Iceberg or Delta table.
import type { Column } from "../../core/records.ts";
import type { Diff } from "../../files/comparison.ts";
import type { Task } from "../../files/split-state.ts";
import type { RunState, StoredSplit } from "./state.ts";

/** A file that is appended to all the time must not keep a run from ending. */
export const MAX_PASSES = 4;

/** What the sync has done so far. */
export interface History {
  splits: AsyncIterable<StoredSplit>;
  /** What an interrupted plan of this load had yet to read. */
  left: Iterable<Task>;
  load: string;
  floor: number;
  /** This pass's number in its run. */
  pass: number;
}

export interface Compared extends Pick<RunState, "matchedFiles" | "isFederated" | "table"> {
  found: Diff<StoredSplit>;
  /** Whether the run ends once the diff has been cleaned up. There are then no tasks. */
  endsRun: boolean;
}

/** One look at the source. Its methods are called in this order, at most once each. */
export interface Pass {
  /** The columns of the source's records, for checking the transforms. */
  schemas(): AsyncIterable<readonly Column[] | undefined> | Iterable<readonly Column[]>;
  /** Under `mode: Replace`: a digest that changes with the source's content. */
  contentDigest(): string;
  compare(history: History): Promise<Compared>;
}
