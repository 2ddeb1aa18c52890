// What earlier polls saw of the unsettled rows. It only saves work: a row that it forgets is read again.
import type { Row } from "../database.ts";

/** Rows fall into buckets by a hash that the database computes, so that a poll can ask for only some of them. */
export const BUCKETS = 256;
const MAX_SEEN_ROWS = 200_000;
/** A column that keeps whole seconds takes the same value again if its row is written twice in one. */
const UNSTABLE_MS = 2000;

export class SeenRows {
  readonly #capacity: number;
  #earlier = new Map<string, number>();
  #current = new Map<string, number>();

  constructor(capacity = MAX_SEEN_ROWS) {
    this.#capacity = capacity;
  }

  needsReading(row: Row): boolean {
    const id = JSON.stringify(row);
    const firstSeen = this.#earlier.get(id) ?? Date.now();
    const isStable = Date.now() - firstSeen > UNSTABLE_MS;
    // Zero marks a row that has been read once more since it became stable, and need not be again.
    if (this.#current.size < this.#capacity) this.#current.set(id, isStable ? 0 : firstSeen);
    return firstSeen !== 0;
  }

  /** Forgets the rows that this poll did not see. */
  endPoll(): void {
    [this.#earlier, this.#current] = [this.#current, new Map<string, number>()];
  }
}

export class SeenBuckets {
  readonly #buckets = new Map<string, SeenRows>();

  needsReading(bucket: string, row: Row): boolean {
    const seen = this.#buckets.get(bucket) ?? new SeenRows(MAX_SEEN_ROWS / BUCKETS);
    this.#buckets.set(bucket, seen);
    return seen.needsReading(row);
  }

  /** A poll that left out some buckets knows nothing new of their rows. */
  endPoll(skipped: Set<string>): void {
    for (const [bucket, seen] of this.#buckets) if (!skipped.has(bucket)) seen.endPoll();
  }
}
