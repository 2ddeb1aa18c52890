// Reads many pages of a query by one statement, on a connection of its own, and keeps the rows until they are asked for.
// It never waits for its reader, so its transaction lasts only as long as the database takes to send them.
import { Fault } from "../../core/fault.ts";
import { log } from "../../core/log.ts";
import { usableMemory } from "../../core/memory-limit.ts";
import { Spool } from "../../core/spool.ts";
import type { Database, Row, Sql } from "./database.ts";
import { gatherParents, type ParentRows, type RowLayout } from "./parent-rows.ts";

/** In compressed bytes, which hold several times as much. */
const MAX_SPOOLED = 128 * 2 ** 20;
const CHUNK_CHARACTERS = 128 * 1024;
/** How long the rows may keep coming. Those after that are left to another statement. */
const MAX_TRANSFER_MS = 120_000;
/** A longer list costs more memory than it is worth, and the rows are read again. */
const MAX_OVERTAKEN = 250_000;

/** Opens another connection, which the signal closes. */
export type ConnectAgain = (signal: AbortSignal) => Promise<Database>;

export class ReadAhead implements Disposable {
  /** Whether the statement gave all the rows that it could have, rather than stop at a limit or fail. */
  isComplete = false;
  readonly #spool = new Spool(Math.min(MAX_SPOOLED, usableMemory() / 6));
  readonly #stop = new AbortController();
  /** The keys that have been read again since this began, with the digests of their rows. */
  readonly #overtaken = new Map<string, number | undefined>();
  readonly #gather: ReturnType<typeof gatherParents>;
  #ready: ParentRows[] = [];
  #isOver = false;
  #wake?: () => void;

  /** `select` is in key order, and gives at most `limit` rows. */
  constructor(connect: ConnectAgain, layout: RowLayout, select: Sql, limit: number, path: string) {
    this.#gather = gatherParents(layout, (parent) => this.#ready.push(parent));
    void this.#fill(connect, select, limit, path)
      .catch((error: unknown) => {
        // Paging goes on without it, and reports whatever is really wrong.
        const reason = error instanceof Fault ? error.reason : "UnexpectedError";
        if (!this.#stop.signal.aborted) log.warn({ reason }, "Could not read ahead, so pages are read one by one");
      })
      .finally(() => {
        this.#isOver = true;
        this.#wake?.();
      });
  }

  /** To be called with each key that another statement reads, since what is kept here may be older. */
  noteRead(name: string, rowsDigest?: number): void {
    if (this.#overtaken.size < MAX_OVERTAKEN) this.#overtaken.set(name, rowsDigest);
    else this[Symbol.dispose]();
  }

  /** Whether a later statement found the parent changed or gone. To write it would put old over new. */
  isOutdated({ key, rowsDigest }: ParentRows): boolean {
    return this.#overtaken.has(key.name) && this.#overtaken.get(key.name) !== rowsDigest;
  }

  /** Hands over the next parents for as long as `take` returns true. False if there are no more. */
  async read(take: (parent: ParentRows) => boolean): Promise<boolean> {
    for (;;) {
      const last = this.#ready.findIndex((parent) => !take(parent));
      this.#ready = last < 0 ? [] : this.#ready.slice(last + 1);
      if (last >= 0) return true;
      const chunk = this.#spool.shift();
      if (chunk !== undefined) {
        for (const row of JSON.parse(chunk) as Row[]) this.#gather.add(row);
      } else if (!this.#isOver) {
        await new Promise<void>((resolve) => (this.#wake = resolve));
      } else {
        // Where the statement stopped short, its last parent may have more rows.
        if (this.isComplete) this.#gather.end();
        if (this.#ready.length === 0) return false;
      }
    }
  }

  [Symbol.dispose](): void {
    this.#stop.abort();
    this.#spool[Symbol.dispose]();
    this.#ready = [];
    this.isComplete = false;
  }

  async #fill(connect: ConnectAgain, select: Sql, limit: number, path: string): Promise<void> {
    const { signal } = this.#stop;
    let chunk: Row[] = [];
    let [characters, rows, deadline] = [0, 0, 0];
    const flush = (): void => {
      deadline ||= Date.now() + MAX_TRANSFER_MS;
      if (!signal.aborted && (Date.now() > deadline || !this.#spool.push(JSON.stringify(chunk)))) this.#stop.abort();
      [chunk, characters] = [[], 0];
      this.#wake?.();
    };
    await using database = await connect(signal);
    await database.eachRow(select, path, (row) => {
      rows++;
      chunk.push(row);
      for (const cell of row) characters += 4 + (cell?.length ?? 0);
      if (characters >= CHUNK_CHARACTERS) flush();
    });
    flush();
    this.isComplete = rows < limit && !signal.aborted;
  }
}
