// Polls one entry of `changes` for the keys of the parents that it touches.
import type { Reset } from "../../../api/requests.ts";
import { at, chunks } from "../../../core/collections.ts";
import { diagnose, invalidSpec, refused } from "../../../core/fault.ts";
import { amountOf } from "../../../core/units.ts";
import type { Clock, Column, Database, Row, Sql } from "../database.ts";
import type { SqlSourceSpec } from "../schema.ts";
import { bound, columnNamed, KEYS_PER_STATEMENT, Keyset, sql, subquery, where } from "../sql.ts";
import { readTime } from "../values.ts";
import { type CursorState, type Lateness, lowestValue, numberWindow, type TimeWindow, timeWindow } from "./window.ts";

/** Large, because rows that share one cursor value are sorted again for each page. */
const SCAN_ROWS = 20_000;
const MAX_NULL_CURSORS = 10_000;
/** How far below its newest value a numeric cursor starts, for transactions that were open at the time. */
const NUMBER_HEAD_START = 1000;
const MAX_SEEN_ROWS = 200_000;
/** A column that keeps whole seconds takes the same value again if its row is written twice in one. */
const UNSTABLE_MS = 2000;

const pathOf = (place: number): string => `spec.source.changes[${place}]`;
const isNumeric = ({ kind }: Column): boolean => kind === "integer" || kind === "number";

/** The unsettled rows that earlier polls saw. It only saves work: a row that it forgets is read again. */
class SeenCache {
  #earlier = new Map<string, number>();
  #current = new Map<string, number>();

  needsReading(row: Row): boolean {
    const id = JSON.stringify(row);
    const firstSeen = this.#earlier.get(id) ?? Date.now();
    const isStable = Date.now() - firstSeen > UNSTABLE_MS;
    // Zero marks a row that has been read once more since it became stable, and need not be again.
    if (this.#current.size < MAX_SEEN_ROWS) this.#current.set(id, isStable ? 0 : firstSeen);
    return firstSeen !== 0;
  }

  endPoll(): void {
    [this.#earlier, this.#current] = [this.#current, new Map<string, number>()];
  }
}

export class Cursor {
  readonly #database: Database;
  readonly #path: string;
  readonly #from: string;
  readonly #lateness: Lateness;
  readonly #column: Column;
  readonly #cursor: Keyset;
  readonly #key: Keyset;
  readonly #seenCache = new SeenCache();
  /** The newest value that `Window.isPast` and has been read. It is ahead of `settled` while a transaction stays open. */
  #passed?: string;
  /** The transactions that were open at the last poll, and when each began. */
  #open = new Map<string, number>();

  private constructor(database: Database, source: SqlSourceSpec, place: number, from: string, columns: Column[]) {
    const [spec, path, { overlap, timeZone }] = [at(source.changes, place), pathOf(place), source];
    this.#database = database;
    this.#path = path;
    this.#from = from;
    this.#lateness = { overlap: overlap === undefined ? undefined : amountOf(overlap), timeZone };
    this.#column = columnNamed(columns, spec.cursor ?? "", `${path}.cursor`);
    this.#cursor = new Keyset(database, [this.#column]);
    const key = spec.key.map((name, index) => columnNamed(columns, name, `${path}.key[${index}]`));
    this.#key = new Keyset(database, key);
    if (!isNumeric(this.#column) && !["instant", "localTime", "date"].includes(this.#column.kind)) {
      throw invalidSpec(`${path}.cursor`, `"${this.#column.name}" is neither a timestamp nor a number.`);
    }
  }

  /** `place` is the entry's index in `source.changes`. */
  static async open(database: Database, source: SqlSourceSpec, place: number): Promise<Cursor> {
    const { table, query = "" } = at(source.changes, place);
    const from = table ? `${table.split(".").map(database.identifier).join(".")} AS q` : subquery(query);
    const path = `${pathOf(place)}.${table ? "table" : "query"}`;
    const columns = await database.describe(database.limit(sql`SELECT * FROM ${from}`, 0), path);
    return new Cursor(database, source, place, from, columns);
  }

  /** A state from which polls find whatever a read that begins now may miss. */
  async start(clock: Clock): Promise<CursorState> {
    const window = this.#timeWindow(clock);
    const { list, present } = this.#cursor;
    const below = window && sql`${list} < ${this.#time(window.horizon)}`;
    const select = sql`SELECT ${list} FROM ${this.#from} ${where(present, below)} ORDER BY ${list} DESC`;
    const [row] = await this.#rows(select, 1, window ? 0 : NUMBER_HEAD_START);
    return { settled: row?.[0], value: row?.[0] };
  }

  /**
   * Yields at least once. A row is reported when first seen, and once more when its value is past, since it may have
   * been written again with the same one. `clock` must have been read before this call.
   */
  async *poll(saved: CursorState, clock: Clock): AsyncGenerator<{ keys: string[][]; state: CursorState }> {
    const times = this.#timeWindow(clock);
    const window = times ?? numberWindow(saved, clock, this.#lateness);
    let state: CursorState = { ...saved, guarantee: window.guarantee, message: window.message };
    let previous: string | undefined;
    // Only a later value, or the end, shows that all the rows with a value have been read.
    const finishValue = (): void => {
      if (previous === undefined) return;
      if (window.isPast(previous)) this.#passed = previous;
      state = { ...state, value: previous, settled: window.isSettled(previous) ? previous : state.settled };
    };

    for await (const rows of this.#scan(this.#lowerBound(saved, clock, times))) {
      const keys = [];
      for (const row of rows) {
        const cursor = at(row, 0);
        if (cursor !== previous) finishValue();
        previous = cursor;
        if (window.isPast(cursor) || this.#seenCache.needsReading(row)) keys.push(row.slice(1, -1));
      }
      yield { keys, state };
    }
    finishValue();

    const nullKeys = await this.#withoutCursor();
    if (!nullKeys) {
      state.message = `${state.message ?? ""} More than ${MAX_NULL_CURSORS} rows have a null cursor and are left to the sweep; poll a query with COALESCE.`;
    }
    for (const keys of chunks(nullKeys ?? [], KEYS_PER_STATEMENT)) yield { keys, state };
    this.#seenCache.endPoll();

    const needsNewPending = !state.pending || window.isSettled(state.pending.value);
    const unsettled = state.value === state.settled ? undefined : state.value;
    if (!times && needsNewPending) {
      state = { ...state, pending: unsettled === undefined ? undefined : { value: unsettled, since: clock.now } };
    }
    yield { keys: [], state };
  }

  /** The value that a reset to a time or a cursor value reads from. `name` is this entry's, for a refusal. */
  async boundFor({ time, cursor = "" }: Reset, clock: Clock, name: string): Promise<string> {
    const isNumber = isNumeric(this.#column);
    const isInteger = this.#column.kind === "integer";
    if (time !== undefined && !isNumber) {
      return this.#database.timeText(lowestValue(this.#column, { ...clock, now: Date.parse(time) }, this.#lateness));
    }
    const [number, pattern] = isInteger ? ["an integer", /^-?\d+$/] : ["a number", /^-?\d+(\.\d+)?$/];
    const example = isNumber ? number : "a time as status.cursors spells it, such as 2026-01-31 00:00:00";
    const misfit = refused(
      `The cursor of ${name} is ${example}. Give such a cursor value, or name other cursors with "only".`,
    );
    if (isNumber ? !pattern.test(cursor) : !readTime(cursor)) throw misfit;
    // A value out of the column's range would otherwise fail every attempt from now on.
    await this.keysFrom(cursor).catch((error: unknown) => {
      throw diagnose(error).reason === "ServerRefused" ? misfit : error;
    });
    return cursor;
  }

  /** One page of the keys whose cursor is at or above a value. `next` is absent on the last. */
  async keysFrom(value: string, after?: string[]): Promise<{ keys: string[][]; next?: string[] }> {
    const lowerBound = sql`${this.#cursor.list} >= ${bound(this.#column, value)}`;
    const rows = await this.#page(lowerBound, after, KEYS_PER_STATEMENT);
    return { keys: rows.map((row) => row.slice(1, -1)), next: rows[KEYS_PER_STATEMENT - 1]?.slice(0, -1) };
  }

  /** A poll starts after `#passed`, unless a transaction has ended since the last: then as far back as it could write. */
  #lowerBound({ settled }: CursorState, { transactions }: Clock, times?: TimeWindow): Sql {
    const open = transactions instanceof Map ? transactions : new Map<string, number>();
    const ended = this.#open
      .entries()
      .filter(([id]) => !open.has(id))
      .map(([, began]) => began)
      .toArray();
    this.#open = open;
    const above = (value?: string): Sql => (value === undefined ? this.#cursor.present : this.#cursor.after([value]));
    const earliest = times?.earliest(Math.min(...ended)) ?? Infinity;
    if (this.#passed === undefined || !times?.reaches(earliest, this.#passed)) return above(this.#passed ?? settled);
    return sql`${above(settled)} AND ${this.#cursor.list} >= ${this.#time(earliest)}`;
  }

  /** Rows of cursor, key and count. The count shows when a new row has the same cursor and key as one already seen. */
  async *#scan(lowerBound: Sql): AsyncGenerator<string[][]> {
    for (let after: string[] | undefined; ;) {
      const rows = await this.#page(lowerBound, after, SCAN_ROWS);
      yield* chunks(rows, KEYS_PER_STATEMENT);
      if (rows.length < SCAN_ROWS) return;
      after = at(rows, SCAN_ROWS - 1).slice(0, -1);
    }
  }

  #page(lowerBound: Sql, after: string[] | undefined, limit: number): Promise<string[][]> {
    const order = new Keyset(this.#database, [this.#column, ...this.#key.columns]);
    const condition = where(lowerBound, this.#key.present, after && order.after(after));
    const select = sql`SELECT ${order.list}, COUNT(*) FROM ${this.#from} ${condition} GROUP BY ${order.list}`;
    return this.#rows(sql`${select} ORDER BY ${order.list}`, limit);
  }

  /** The keys of new rows whose cursor is null, as it often is until the first update. Undefined if there are too many. */
  async #withoutCursor(): Promise<string[][] | undefined> {
    const select = sql`SELECT ${this.#key.list} FROM ${this.#from} ${where(this.#cursor.absent, this.#key.present)}`;
    const rows = await this.#rows(select, MAX_NULL_CURSORS + 1);
    if (rows.length > MAX_NULL_CURSORS) return undefined;
    const groups = [...Map.groupBy(rows, (row) => JSON.stringify(row)).values()];
    return groups
      .filter((group) => this.#seenCache.needsReading([null, ...at(group, 0), String(group.length)]))
      .map((group) => at(group, 0));
  }

  #timeWindow(clock: Clock): TimeWindow | undefined {
    return isNumeric(this.#column) ? undefined : timeWindow(this.#column, clock, this.#lateness);
  }

  #time(milliseconds: number): Sql {
    return bound(this.#column, this.#database.timeText(milliseconds));
  }

  /** Every statement here excludes nulls from the columns that it selects. */
  #rows(select: Sql, limit: number, offset?: number): Promise<string[][]> {
    return this.#database.rows(this.#database.limit(select, limit, offset), this.#path) as Promise<string[][]>;
  }
}
