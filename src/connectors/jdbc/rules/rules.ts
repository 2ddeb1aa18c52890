// What log capture asks of a query: which tables to watch, and which documents a changed row touches.
import type { RowChange, TableName } from "../log/row-change.ts";
import type { TableStatus } from "../schema.ts";

export interface WatchedTable extends TableName {
  /** The columns that matter. Absent if all do. */
  columns?: string[];
}

export interface Found {
  /** Each once. They may be more than KEYS_PER_STATEMENT. */
  keys: string[][];
  /** What remains to be asked. Memory stays flat if these are run before any that were found earlier. */
  lookups: Lookup[];
}

/**
 * Runs one statement, which gives one page. The changes that led to it must be visible to the connection by then.
 * It may run any time later.
 */
export type Lookup = () => Promise<Found>;

export interface Touched extends Found {
  /** Why the keys may not be all, so that a sweep must begin after these changes. It holds no value of a row. */
  sweep?: string;
}

export interface Rules {
  /** For status. Something that is not a table, such as `now()`, is named as the query spells it. */
  tables: TableStatus[];
  /** The tables whose changes `touched` needs, by the names that the query or its views use. */
  watched: WatchedTable[];
  /** False if documents can change with no row in the log, so that only the periodic sweep finds it. */
  isComplete: boolean;
  /** Of the catalog's facts. If rules derived later have another, documents may have changed with no row in the log. */
  fingerprint: string;
  /** Asks the database nothing. Changes of tables that are not watched are ignored. */
  touched(changes: Iterable<RowChange>): Touched;
}
