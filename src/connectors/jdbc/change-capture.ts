import type { Reset } from "../../api/requests.ts";

/**
 * Says, when it is polled, which documents may have changed. The sync reads each again from the query, so a key
 * too many costs a read and does no harm, and a key too few is left to the sweep. A key is the text of its columns, in
 * the order of `source.key`, and one list holds at most KEYS_PER_STATEMENT of them.
 *
 * A worker opens one for each attempt, and never makes two calls at once. `Position` and `Range` are stored in the
 * checkpoint as JSON, and mean nothing to the sync.
 */
export interface ChangeCapture<Position, Range> {
  /**
   * Called before any row is read, with the stored position unless a load begins. It gives a position from which
   * `changes` finds whatever a read that begins now may miss. `hasGap` says that some changes since `stored` cannot be
   * found, as when the spec names another table, and makes the sync sweep.
   */
  start(stored?: Position): Promise<{ position: Position; hasGap: boolean }>;
  /**
   * Called every `source.interval` once the load is complete, with the last position that it gave. It ends when it has
   * caught up. A position is stored only after the keys that came with it, and all earlier ones, have been delivered.
   */
  changes(from: Position): AsyncIterable<{ keys: string[][]; position: Position }>;
  /**
   * Called for a reset to a time or a cursor value. It gives what to read again, or throws a refusal. The position
   * does not move, so a reset can skip nothing.
   */
  rangesFor(reset: Reset): Promise<Range[]>;
  /** Called between calls to `changes`, for one page of a range. `rest` is what remains of it, if anything. */
  keysIn(range: Range): Promise<{ keys: string[][]; rest?: Range }>;
}
