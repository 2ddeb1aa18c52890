// Finds which of some keys a query no longer gives, without running the query for each thousand of them.
import { chunks } from "../../core/collections.ts";
import { TextSet } from "../../core/text-set.ts";
import type { Database, Row } from "./database.ts";
import { type Key, KEYS_PER_STATEMENT, type Keyset, sql, where } from "./sql.ts";
import type { TimedStatements } from "./timed-statements.ts";

/** These take 32 MB. More are remembered only for a query so slow that it would take far longer to ask about them. */
const MAX_REMEMBERED = 3_000_000;

interface KeyedQuery {
  database: Database;
  statements: TimedStatements;
  keyset: Keyset;
  from: string;
  path: string;
}

/** It lasts for one sweep. A key that vanishes after the sweep has seen it is left to the next. */
export class QueryKeys {
  readonly #query: KeyedQuery;
  readonly #seen = new TextSet();
  /** all: every key has been read by one statement. tooMany: that statement met its limit. */
  #listed?: "all" | "tooMany";

  constructor(query: KeyedQuery) {
    this.#query = query;
  }

  /** To be called with each key that is read afresh, or one that came after they were all listed would seem gone. */
  note({ name }: Key): void {
    if (this.#listed === "all" || this.#seen.size < this.#capacity) this.#seen.add(name);
  }

  async goneAmong<Each extends Key>(keys: Each[]): Promise<Each[]> {
    const { statements, keyset, from } = this.#query;
    const isUnseen = ({ name }: Key): boolean => !this.#seen.has(name);
    const gone: Each[] = [];
    for (const some of chunks(keys.filter(isUnseen), KEYS_PER_STATEMENT)) {
      if (!this.#listed && statements.rowsWorthReading > 0) await this.#listAll();
      const given = new Set<string>();
      if (this.#listed !== "all") {
        const select = sql`SELECT DISTINCT ${keyset.list} FROM ${from} ${where(keyset.among(some))}`;
        await statements.eachRow(select, (row) => given.add(this.#nameOf(row)));
      }
      gone.push(...some.filter((key) => isUnseen(key) && !given.has(key.name)));
    }
    return gone;
  }

  get #capacity(): number {
    return Math.max(MAX_REMEMBERED, this.#query.statements.rowsWorthReading);
  }

  async #listAll(): Promise<void> {
    const { database, keyset, from, path } = this.#query;
    const select = sql`SELECT DISTINCT ${keyset.list} FROM ${from} ${where(keyset.present)}`;
    const limit = this.#capacity;
    let rows = 0;
    await database.eachRow(database.limit(select, limit), path, (row) => {
      rows++;
      this.#seen.add(this.#nameOf(row));
    });
    this.#listed = rows < limit ? "all" : "tooMany";
  }

  #nameOf(row: Row): string {
    return this.#query.keyset.keyOf(row as string[]).name;
  }
}
