// Holds what has arrived from a log until it is read. A database sends a commit before queries can see it, so a
// transaction stays here until they can.
import type { LogChunk, LogPosition } from "./change-log.ts";
import type { RowChange } from "./row-change.ts";

/** A chunk is about this large. The connection is paused while twice as much is waiting. */
const CHUNK_ROWS = 1000;
const CHUNK_BYTES = 4 * 2 ** 20;
const LONGEST_VISIBILITY_PAUSE_MS = 100;
/** Both databases are asked to send something every few seconds. */
const SILENCE_MS = 120_000;

interface Entry<Transaction> {
  /** Absent from an entry that only gives a position. */
  transaction?: Transaction;
  changes?: RowChange[];
  bytes?: number;
  sweep?: string;
  isDdl?: boolean;
  position?: LogPosition;
}

export interface LogConnection<Transaction> {
  /** Asks the database what queries can see now. The test is used only on transactions that arrived before the call. */
  visibility(): Promise<(transaction: Transaction) => boolean>;
  pause(): void;
  resume(): void;
  onSilence(error: Error): void;
}

const rowsIn = ({ changes, transaction }: Entry<unknown>): number =>
  changes?.length ?? (transaction === undefined ? 0 : 1);

export class LogQueue<Transaction> {
  readonly #connection: LogConnection<Transaction>;
  readonly #entries: Entry<Transaction>[] = [];
  #rows = 0;
  #bytes = 0;
  #isPaused = false;
  #isPartial = false;
  #heardAt = Date.now();
  /** How many reads in a row have stopped at a transaction that was not yet visible. */
  #invisibleReads = 0;
  #failure?: Error;
  #wake?: () => void;

  constructor(connection: LogConnection<Transaction>) {
    this.#connection = connection;
  }

  /** Called for each message, even one that adds nothing. */
  heard(): void {
    this.#heardAt = Date.now();
  }

  add(entry: Entry<Transaction> & { transaction: Transaction }): void {
    if (this.#failure) return;
    this.#entries.push(entry);
    this.#rows += rowsIn(entry);
    this.#bytes += entry.bytes ?? 0;
    if (!this.#isPaused && this.#holds(2)) {
      this.#isPaused = true;
      this.#connection.pause();
    }
    if (this.#invisibleReads === 0) this.#wake?.();
  }

  /** Called between transactions. It wakes nobody, since on a busy server most are of other tables. */
  reach(position: LogPosition): void {
    const last = this.#entries.at(-1);
    if (this.#failure) return;
    if (last) last.position = position;
    else this.#entries.push({ position });
  }

  /** The first failure is thrown by the next `read`. */
  fail(error: Error): void {
    this.#failure ??= error;
    this.#wake?.();
  }

  async read(): Promise<LogChunk> {
    if (!this.#isPaused && Date.now() - this.#heardAt > SILENCE_MS) {
      this.#connection.onSilence(new Error(`no reply within ${SILENCE_MS / 1000} seconds`));
    }
    if (this.#failure) throw this.#failure;
    const isFull = this.#holds(1);
    const entries = this.#entries.splice(0, await this.#countReadable());
    const chunk: LogChunk = { changes: [], hasDdl: false, isPartial: false, isFull: isFull && entries.length > 0 };
    for (const entry of entries) {
      for (const change of entry.changes ?? []) chunk.changes.push(change);
      chunk.sweep ??= entry.sweep;
      chunk.hasDdl ||= entry.isDdl === true;
      chunk.position = entry.position ?? chunk.position;
      this.#isPartial = !entry.position;
      this.#rows -= rowsIn(entry);
      this.#bytes -= entry.bytes ?? 0;
    }
    if (this.#isPaused && !this.#holds(2)) {
      this.#isPaused = false;
      this.heard();
      this.#connection.resume();
    }
    return { ...chunk, isPartial: this.#isPartial };
  }

  async wait(milliseconds: number, signal: AbortSignal): Promise<void> {
    const isHeldUp = this.#invisibleReads > 0;
    if (this.#failure ?? (signal.aborted || (this.#rows > 0 && !isHeldUp))) return;
    const pause = isHeldUp ? Math.min(LONGEST_VISIBILITY_PAUSE_MS, 2 ** (this.#invisibleReads - 1)) : Infinity;
    const { promise, resolve } = Promise.withResolvers<undefined>();
    const wake = (this.#wake = () => resolve(undefined));
    const timer = setTimeout(wake, Math.max(0, Math.min(milliseconds, pause)));
    signal.addEventListener("abort", wake);
    await promise;
    clearTimeout(timer);
    signal.removeEventListener("abort", wake);
  }

  #holds(chunks: number): boolean {
    return this.#rows >= chunks * CHUNK_ROWS || this.#bytes >= chunks * CHUNK_BYTES;
  }

  /** A chunk ends with a whole transaction, unless the first one alone fills it or is still arriving. */
  async #countReadable(): Promise<number> {
    const arrived = this.#entries.length;
    if (this.#rows === 0) return arrived;
    const isVisible = await this.#connection.visibility();
    let [count, whole, rows, bytes] = [0, 0, 0, 0];
    for (const entry of this.#entries.slice(0, arrived)) {
      if (rows > 0 && (rows + rowsIn(entry) > CHUNK_ROWS || bytes >= CHUNK_BYTES)) break;
      if (entry.transaction !== undefined && !isVisible(entry.transaction)) {
        this.#invisibleReads = rows > 0 ? 1 : this.#invisibleReads + 1;
        return count;
      }
      [count, rows, bytes] = [count + 1, rows + rowsIn(entry), bytes + (entry.bytes ?? 0)];
      if (entry.position) whole = count;
    }
    this.#invisibleReads = 0;
    return whole || count;
  }
}
