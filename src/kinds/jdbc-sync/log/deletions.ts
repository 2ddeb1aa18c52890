// The deletion guard, for rows that the log shows to be gone. A few are deleted at once. More are held until their
// transaction has been read, and are then deleted only if a sweep would need no approval for them. Otherwise they are
// left to a sweep, which counts them and asks.
import { type Key, sql, subquery } from "../../../connectors/jdbc/sql.ts";
import type { SqlContext } from "../context.ts";

/** As many as a sweep deletes from any table that they do not empty. */
const FEW = 10;
/** Bounds the memory. A sweep deletes more than this. */
const MAX_HELD = 100_000;

export class HeldDeletions {
  readonly #sql: SqlContext;
  readonly #held = new Map<string, Key>();
  #hasOverflowed = false;

  constructor(sql: SqlContext) {
    this.#sql = sql;
  }

  get isEmpty(): boolean {
    return this.#held.size === 0 && !this.#hasOverflowed;
  }

  /** Takes keys that the query no longer gives, and gives those that may be deleted now. */
  async admit(gone: Key[], isPartOfMore: boolean): Promise<Key[]> {
    const { plan, changeDetector } = this.#sql;
    const percent = plan.reconcile.maxDeletePercent;
    if (gone.length === 0 || percent === 100) return gone;
    const allowsFew = percent > 0 && !isPartOfMore;
    if (allowsFew && gone.length === 1) return gone;
    // A row that the query leaves out looks gone each time that it changes.
    const written = new Set(
      (await changeDetector.keyIndex.ofKeys(gone.map(({ name }) => name))).map(({ name }) => name),
    );
    if (allowsFew && written.size <= FEW && (written.size <= 1 || (await this.#givesAtLeast(1)))) return gone;
    for (const key of gone) if (written.has(key.name) && !this.#hasOverflowed) this.#held.set(key.name, key);
    this.#hasOverflowed ||= this.#held.size > MAX_HELD;
    if (this.#hasOverflowed) this.#held.clear();
    return gone.filter(({ name }) => !written.has(name));
  }

  /** Gives the held keys if they may be deleted, and otherwise undefined. */
  async release(): Promise<Key[] | undefined> {
    const [keys, hasOverflowed] = [[...this.#held.values()], this.#hasOverflowed];
    const percent = this.#sql.plan.reconcile.maxDeletePercent;
    this.#held.clear();
    this.#hasOverflowed = false;
    if (hasOverflowed || percent === 0) return undefined;
    if (keys.length === 1) return keys;
    const mustRemain = keys.length <= FEW ? 1 : Math.ceil((keys.length * (100 - percent)) / percent);
    return (await this.#givesAtLeast(mustRemain)) ? keys : undefined;
  }

  /** Its cost grows with the number asked for, and not with the table. */
  async #givesAtLeast(documents: number): Promise<boolean> {
    const { database, query, plan } = this.#sql;
    const keys = sql`SELECT DISTINCT ${query.keyset.list} FROM ${subquery(plan.source.query)}`;
    return (await database.rows(database.limit(keys, 1, documents - 1), "spec.source.query")).length > 0;
  }
}
