// Polls one entry of `changes` for the keys of the parents that it touches.
import type { Reset } from "../../../api/requests.ts";
import { at, chunks, sum } from "../../../core/collections.ts";
import { diagnose, invalidSpec, refused } from "../../../core/fault.ts";
import { amountOf } from "../../../core/units.ts";
import type { Clock, Column, Database, Sql } from "../database.ts";
import type { SqlSourceSpec } from "../schema.ts";
import { bound, columnNamed, columnsOf, KEYS_PER_STATEMENT, Keyset, sql, subquery, where } from "../sql.ts";
import { readTime } from "../values.ts";
import { BUCKETS, SeenBuckets, SeenRows } from "./seen.ts";
import {
  type CursorState,
  type Lateness,
  lowestValue,
  numberWindow,
  type TimeWindow,
  timeWindow,
  type Window,
} from "./window.ts";

/** Large, because rows that share one cursor value are sorted again for each page. */
const SCAN_ROWS = 20_000;
const MAX_NULL_CURSORS = 10_000;
/** How far below its newest value a numeric cursor starts, for transactions that were open at the time. */
const NUMBER_HEAD_START = 1000;
/** From this many unsettled rows on, a poll first asks which buckets of them have changed. */
const MANY_ROWS = 2000;

const pathOf = (place: number): string => `spec.source.changes[${place}]`;
const isNumeric = ({ kind }: Column): boolean => kind === "integer" || kind === "number";

/** The unsettled rows, by a count and a checksum of each bucket. */
interface Summary {
  changed: number[];
  unchanged: Set<string>;
  count: number;
  /** The highest cursor value. */
  newest: string;
}

export class Cursor {
  readonly #database: Database;
  readonly #path: string;
  readonly #from: string;
  readonly #lateness: Lateness;
  readonly #column: Column;
  readonly #cursor: Keyset;
  readonly #key: Keyset;
  readonly #order: Keyset;
  readonly #bucket: string;
  readonly #seen = { rows: new SeenBuckets(), summaries: new SeenRows(), withoutCursor: new SeenRows() };
  /** Whether the last poll met many rows, none of which was past. So it is all day with a cursor that is a date. */
  #hasManyUnsettled = false;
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
    this.#order = new Keyset(database, [this.#column, ...key]);
    this.#bucket = `${this.#order.hash} % ${BUCKETS}`;
    if (!isNumeric(this.#column) && !["instant", "localTime", "date"].includes(this.#column.kind)) {
      throw invalidSpec(`${path}.cursor`, `"${this.#column.name}" is neither a timestamp nor a number.`);
    }
  }

  /** `place` is the entry's index in `source.changes`. */
  static async open(database: Database, source: SqlSourceSpec, place: number): Promise<Cursor> {
    const { table, query = "" } = at(source.changes, place);
    const from = table ? `${table.split(".").map(database.identifier).join(".")} AS q` : subquery(query);
    const path = `${pathOf(place)}.${table ? "table" : "query"}`;
    return new Cursor(database, source, place, from, await columnsOf(database, from, path));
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

    const lowerBound = this.#lowerBound(saved, clock, times);
    const summary = this.#hasManyUnsettled ? await this.#summarize(lowerBound, window) : undefined;
    let [count, isAnyPast] = [0, false];
    for await (const rows of this.#scan(lowerBound, summary?.changed)) {
      const keys = [];
      for (const row of rows) {
        const cursor = at(row, 0);
        // Where buckets were left out, other rows with this value may not have been read.
        if (cursor !== previous && !summary) finishValue();
        previous = cursor;
        const isPast = window.isPast(cursor);
        if (isPast || this.#seen.rows.needsReading(at(row, row.length - 1), row)) keys.push(row.slice(1, -2));
        isAnyPast ||= isPast;
      }
      count += rows.length;
      yield { keys, state };
    }
    if (summary) state = { ...state, value: summary.newest };
    else finishValue();
    this.#hasManyUnsettled = !isAnyPast && (summary?.count ?? count) >= MANY_ROWS;
    this.#seen.rows.endPoll(summary?.unchanged ?? new Set());
    this.#seen.summaries.endPoll();

    const nullKeys = await this.#withoutCursor();
    if (!nullKeys) {
      state.message = `${state.message ?? ""} More than ${MAX_NULL_CURSORS} rows have a null cursor and are left to the sweep; poll a query with COALESCE.`;
    }
    for (const keys of chunks(nullKeys ?? [], KEYS_PER_STATEMENT)) yield { keys, state };
    this.#seen.withoutCursor.endPoll();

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
    return { keys: rows.map((row) => row.slice(1, -2)), next: rows[KEYS_PER_STATEMENT - 1]?.slice(0, -2) };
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

  /** Undefined if a row is past, since every row must then be read for the cursor to move. */
  async #summarize(lowerBound: Sql, window: Window): Promise<Summary | undefined> {
    const [{ list }, { hash }] = [this.#cursor, this.#order];
    const hashed = sql`SELECT ${list} AS c, ${hash} AS h FROM ${this.#from} ${where(lowerBound, this.#key.present)}`;
    const select = sql`SELECT h % ${BUCKETS}, MIN(c), MAX(c), COUNT(*), SUM(h) FROM (${hashed}) AS s GROUP BY 1 ORDER BY 3`;
    const rows = await this.#rows(select, BUCKETS);
    const newest = rows.at(-1)?.[2];
    if (newest === undefined || rows.some((row) => window.isPast(at(row, 1)))) return undefined;
    const { changed = [], unchanged = [] } = Object.groupBy(rows, (row) =>
      this.#seen.summaries.needsReading(row) ? "changed" : "unchanged",
    );
    return {
      changed: changed.map((row) => Number(row[0])),
      unchanged: new Set(unchanged.map((row) => at(row, 0))),
      count: sum(rows, (row) => Number(row[3])),
      newest,
    };
  }

  /**
   * Rows of cursor, key, count and bucket, from the given buckets or from all. The count shows when a new row has the
   * same cursor and key as one already seen.
   */
  async *#scan(lowerBound: Sql, buckets?: number[]): AsyncGenerator<string[][]> {
    if (buckets?.length === 0) return;
    const wanted = buckets ? sql`(${lowerBound}) AND ${this.#bucket} IN (${buckets.join()})` : lowerBound;
    for (let after: string[] | undefined; ;) {
      const rows = await this.#page(wanted, after, SCAN_ROWS);
      yield* chunks(rows, KEYS_PER_STATEMENT);
      if (rows.length < SCAN_ROWS) return;
      after = at(rows, SCAN_ROWS - 1).slice(0, -2);
    }
  }

  #page(lowerBound: Sql, after: string[] | undefined, limit: number): Promise<string[][]> {
    const { list } = this.#order;
    const condition = where(lowerBound, this.#key.present, after && this.#order.after(after));
    const select = sql`SELECT ${list}, COUNT(*), MIN(${this.#bucket}) FROM ${this.#from} ${condition} GROUP BY ${list}`;
    return this.#rows(sql`${select} ORDER BY ${list}`, limit);
  }

  /** The keys of new rows whose cursor is null, as it often is until the first update. Undefined if there are too many. */
  async #withoutCursor(): Promise<string[][] | undefined> {
    const select = sql`SELECT ${this.#key.list} FROM ${this.#from} ${where(this.#cursor.absent, this.#key.present)}`;
    const rows = await this.#rows(select, MAX_NULL_CURSORS + 1);
    if (rows.length > MAX_NULL_CURSORS) return undefined;
    const groups = [...Map.groupBy(rows, (row) => JSON.stringify(row)).values()];
    return groups
      .filter((group) => this.#seen.withoutCursor.needsReading([...at(group, 0), String(group.length)]))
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
