// What the SQL source needs from a database. Every value travels as the database's own text.
import { Fault } from "../../core/fault.ts";
import type { Value } from "../../core/json.ts";
import type { Column as SourceColumn } from "../../core/records.ts";

export type Cell = string | null;
export type Row = Cell[];

export interface Column extends SourceColumn {
  /** unordered: sorted one way and compared another, or inexact, so that paging by it would skip rows. */
  kind: "integer" | "number" | "money" | "instant" | "localTime" | "date" | "unordered" | "other";
  /** Set if it is unordered only because it is inexact, so that its values still sort as numbers. */
  isFloat?: boolean;
  /** May throw a Fault that blames the record. */
  decode(text: string): Value;
  /** The type that the driver must bind a value as, where the database would otherwise compare it inexactly. */
  bindAs?: string;
}

/** Pieces of SQL text, and the values to bind between them. A value never becomes text. */
export type Sql = (string | { column: Column; text: string })[];

/** The database refuses a value, which may be a parameter or may come from a row. */
export class BadValue extends Fault {}

export interface Clock {
  now: number;
  /** The smallest UTC offset of the database's own zone around now, in milliseconds. */
  offset: number;
  /** The start of each open transaction by its id, or why they cannot be seen. */
  transactions: Map<string, number> | { unseenBecause: string };
}

/** How a database spells what keyset paging needs. It is used whenever a statement is built. */
export interface Paging {
  /** Whether `(a, b) > (x, y)` can use an index. If not, the comparison is written out column by column. */
  comparesRows: boolean;
  /** Makes a SELECT give at most `rows` rows, after it has skipped `offset`. */
  limit: (select: Sql, rows: number, offset?: number) => Sql;
  /** A time in UTC, to the millisecond, as text that can be bound to a date or timestamp column. */
  timeText: (milliseconds: number) => string;
  /** A whole number from 0 to 2^32 that depends on the values of these columns, of whatever types. */
  hash: (columns: string[]) => string;
}

/**
 * One open connection, as a dialect's driver provides it. Its methods are called one at a time. Each statement must be
 * its own read-only transaction, and each failure a Fault. `path` is the spec's field to blame for invalid SQL.
 */
export interface Session {
  /** Quotes a table's or a column's name. */
  identifier: (name: string) => string;
  /** Looks up the types of a SELECT's columns. Called for the query and each entry of `changes`, before they are read. */
  describe(select: Sql, path: string): Promise<Column[]>;
  /** Hands over each row as it arrives: not keeping them all halves the cost of a load. `onRow` never throws. */
  eachRow(select: Sql, path: string, onRow: (row: Row) => void): Promise<void>;
  /** The planner's estimate, which status shows progress against. Called when a load begins. */
  estimateRows(select: Sql, path: string): Promise<number>;
  /** Called before each poll, and by a Connection's probe. */
  clock(): Promise<Clock>;
  /** Logs out. Called once, unless the socket is already closed; the caller then closes the socket. */
  close(): Promise<void>;
}

/** A session as readers use it, with a timeout on each statement. */
export interface Database extends Paging, Omit<Session, "close">, AsyncDisposable {
  rows(select: Sql, path: string): Promise<Row[]>;
}
