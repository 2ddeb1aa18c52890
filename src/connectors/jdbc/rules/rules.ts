// What log capture asks of a query: which tables to watch, and which documents a changed row touches.
import type { Cell } from "../database.ts";

export interface TableName {
  /** On MySQL, the database. */
  schema: string;
  name: string;
}

/** By column name, each as the text that `Database` gives for it. A column that the log did not carry is left out. */
export type RowImage = Record<string, Cell | undefined>;

/**
 * An insert has no `before`, and a delete no `after`. An update has both: its `before` holds the old values that are
 * known, and a column that its `after` lacks has not changed.
 */
export interface RowChange {
  /** A partition goes by its own name. */
  table: TableName;
  before?: RowImage;
  after?: RowImage;
}

/** How one table is followed, as status and `tributary explain` show it. */
export interface TableReport {
  /** `schema.name`. Something that is not a table, such as `now()`, is named as the query spells it. */
  name: string;
  /** Sweep: at least some of its changes start a sweep. None: only the periodic sweep finds its changes. */
  followed: "Key" | "Sweep" | "None";
  /** The way to the key, or why there is none. */
  message: string;
  /** Statements that would improve it. */
  advice?: string[];
}

export interface WatchedTable extends TableName {
  /** The columns that matter. Absent if all do. */
  columns?: string[];
}

export interface Touched {
  /** Why the keys may not be all, so that a sweep must begin after these changes. It holds no value of a row. */
  sweep?: string;
  /**
   * Pages of at most KEYS_PER_STATEMENT keys, those that need no look-up first. No statement is open between pages,
   * so the caller may use the connection meanwhile, or give up and sweep.
   */
  keys: AsyncIterable<string[][]>;
}

/** An entry of `source.changes`. One with no `cursor` is a rule. */
export interface StatedRule {
  table?: string;
  key: string[];
  cursor?: string;
  /** Gives `key`, for the rows whose columns `match` those of the changed row. */
  query?: string;
  /** From a column of `table` to a column of `query`. */
  match?: Record<string, string>;
}

export interface Rules {
  tables: TableReport[];
  /** The tables whose changes `touched` needs, with partitions in place of their parents. Each is safe to publish. */
  watched: WatchedTable[];
  /** Of the catalog's facts. If rules derived later have another, documents may have changed with no row in the log. */
  fingerprint: string;
  /** The changes must already be visible to the connection. Those of tables that are not watched are ignored. */
  touched(changes: Iterable<RowChange>): Touched;
}
