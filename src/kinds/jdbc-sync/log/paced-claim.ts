// At fifty small batches a second, a checkpoint for each would be a large part of the work. A batch may go without, since
// the log is acknowledged only up to a checkpoint, and what was written after one is read and counted again.
import type { Counters } from "../../../api/sync.ts";
import type { Claim, Progress } from "../../../engine/ports.ts";
import type { SqlPosition } from "../state.ts";

export class PacedClaim implements Claim<SqlPosition> {
  readonly #claim: Claim<SqlPosition>;
  readonly #skipped = new WeakSet<SqlPosition>();
  #unsaved?: Progress<SqlPosition>;

  constructor(claim: Claim<SqlPosition>) {
    this.#claim = claim;
  }

  get counters(): Counters {
    return (this.#unsaved ?? this.#claim).counters;
  }

  /** Gives a copy of the position that `save` keeps only in memory. */
  withoutCheckpoint(position: SqlPosition): SqlPosition {
    const copy = { ...position };
    this.#skipped.add(copy);
    return copy;
  }

  reserveVersions(count: number): Promise<number> {
    return this.#claim.reserveVersions(count);
  }

  async save(progress: Progress<SqlPosition>): Promise<void> {
    this.#unsaved = { ...progress, countedThrough: progress.countedThrough ?? this.#unsaved?.countedThrough };
    if (!this.#skipped.has(progress.position)) await this.#claim.save(this.#unsaved);
  }
}
