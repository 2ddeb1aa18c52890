// Fencing. A worker stamps no version above the ceiling in its checkpoint, and its successor starts above that.
import type { Counters } from "../api/sync.ts";
import { Fault } from "../core/fault.ts";
import { sleep } from "../core/time.ts";
import type { Revision } from "../elasticsearch/bulk-body.ts";
import type { Lineage } from "../elasticsearch/lineage.ts";
import { NOTHING_COUNTED } from "../engine/counters.ts";
import type { Claim, Progress } from "../engine/ports.ts";
import type { StateTable } from "./store.ts";

/** How far ahead of the clock a ceiling is set, and so how long a successor waits. */
const LEAD_MICROS = 2_000_000;
const NOBODY = "";

export interface Checkpoint<Position> extends Progress<Position | undefined> {
  owner: string;
  ceiling: number;
  savedAt: number;
  /** The indices that the position was reached in. */
  targets: [string, Lineage][];
}

type Checkpoints<Position> = Pick<StateTable<Checkpoint<Position>>, "get" | "swap">;

export const microseconds = (): number => Date.now() * 1000;

const UNREAD = {
  owner: NOBODY,
  ceiling: 0,
  position: undefined,
  counters: NOTHING_COUNTED,
  countedThrough: 0,
  done: false,
  savedAt: 0,
  targets: [],
};

export function superseded(): Fault {
  return new Fault("environment", "Superseded", "Another worker has taken over this one's work.");
}

function claimLost(): Fault {
  return new Fault("environment", "ClaimLost", "The checkpoint was changed or deleted by someone else.");
}

/** Waits out a predecessor's ceiling, so that versions stay true to the clock unless the clocks disagree. */
async function outlast(ceiling: number): Promise<void> {
  if (ceiling > microseconds()) await sleep(Math.min(LEAD_MICROS, ceiling - microseconds()) / 1000 + 1);
}

/** Ends a unit where it stands, fencing whoever holds it. */
export async function closeUnit<Position>(
  checkpoints: Checkpoints<Position>,
  unit: string,
): Promise<Checkpoint<Position>> {
  for (;;) {
    const stored = await checkpoints.get(unit);
    if (stored?.value.done) return stored.value;
    const closed = { ...UNREAD, ...stored?.value, owner: NOBODY, done: true };
    if (await checkpoints.swap(unit, closed, stored?.revision)) return closed;
  }
}

export interface Claimant {
  id: string;
  /** Whether this worker has held the unit before. It then never takes it back from a successor. */
  returning: boolean;
  /** Every version must be above this. */
  floor: number;
}

export class UnitClaim<Position> implements Claim<Position> {
  /** Changed in place by the sink, and stored with each checkpoint. */
  readonly targets: Map<string, Lineage>;
  readonly #checkpoints: Checkpoints<Position>;
  readonly #unit: string;
  readonly #inherited: Checkpoint<Position>;
  #saved: Checkpoint<Position>;
  #revision: Revision | undefined;
  #lastStamp: number;
  #writing = Promise.resolve();

  private constructor(
    checkpoints: Checkpoints<Position>,
    unit: string,
    saved: Checkpoint<Position>,
    revision?: Revision,
  ) {
    this.targets = new Map(saved.targets);
    this.#checkpoints = checkpoints;
    this.#unit = unit;
    this.#inherited = saved;
    this.#saved = saved;
    this.#revision = revision;
    this.#lastStamp = saved.ceiling;
  }

  /** Undefined if the unit is done. */
  static async take<Position>(
    checkpoints: Checkpoints<Position>,
    unit: string,
    claimant: Claimant,
  ): Promise<UnitClaim<Position> | undefined> {
    const stored = await checkpoints.get(unit);
    const saved: Checkpoint<Position> = stored?.value ?? UNREAD;
    if (claimant.returning && saved.owner !== claimant.id && saved.owner !== NOBODY) throw superseded();
    if (saved.done) return undefined;

    const ceiling = Math.max(saved.ceiling, claimant.floor);
    const claim = new UnitClaim(checkpoints, unit, { ...saved, owner: claimant.id, ceiling }, stored?.revision);
    await claim.#write(() => ({}));
    await outlast(ceiling);
    return claim;
  }

  get position(): Position | undefined {
    return this.#saved.position;
  }

  get counters(): Counters {
    return this.#saved.counters;
  }

  async stamp(count: number): Promise<number> {
    const first = Math.max(this.#lastStamp + 1, microseconds());
    this.#lastStamp = first + count - 1;
    if (this.#lastStamp > this.#saved.ceiling) await this.#write(() => ({ ceiling: this.#nextCeiling() }));
    return first;
  }

  /** Proves the claim anew if the clock has passed its ceiling, after which a successor may be writing. */
  async confirm(): Promise<void> {
    if (microseconds() > this.#saved.ceiling) await this.#write(() => ({ ceiling: this.#nextCeiling() }));
  }

  /** Whether a version is one that an earlier holder may have written after its last checkpoint. */
  wasLeftUncounted(version: number): boolean {
    return version > this.#inherited.countedThrough && version <= this.#inherited.ceiling;
  }

  startOver(position: Position, targets: [string, Lineage][]): Promise<void> {
    this.targets.clear();
    for (const [name, lineage] of targets) this.targets.set(name, lineage);
    return this.save({ position, counters: NOTHING_COUNTED, countedThrough: this.#lastStamp, done: false });
  }

  save(progress: Progress<Position>): Promise<void> {
    return this.#write(() => {
      const ceiling = progress.done ? this.#lastStamp : this.#nextCeiling();
      return { ...progress, ceiling, savedAt: Date.now(), targets: [...this.targets] };
    });
  }

  #nextCeiling(): number {
    return Math.max(this.#saved.ceiling, this.#lastStamp, microseconds() + LEAD_MICROS);
  }

  /** Writes go one at a time. After one fails its outcome is unknown, so all later ones fail too. */
  #write(change: () => Partial<Checkpoint<Position>>): Promise<void> {
    return (this.#writing = this.#writing.then(async () => {
      const next = { ...this.#saved, ...change() };
      this.#revision = await this.#checkpoints.swap(this.#unit, next, this.#revision);
      if (!this.#revision) throw claimLost();
      this.#saved = next;
    }));
  }
}
