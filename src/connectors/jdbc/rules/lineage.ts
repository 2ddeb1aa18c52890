// What the analysis of a query finds: each place where it reads a table, and which rows there can matter.
import type { Obstacle, Relation, Routine, TableColumn, ValueType } from "./catalog.ts";

/** One place where a table is read. A table that is named twice has two, and so has one in a view that is. */
export interface Scan {
  relation: Relation;
  /** The columns that are read here. Absent if any may be. */
  reads?: Set<string>;
  /** Why no rule can be sound for it. */
  barredBecause?: string;
  /** The likeliest reason, should no rule be found. */
  hint?: string;
}

/** A column that a value is copied from. */
export interface Origin {
  scan: Scan;
  column: TableColumn;
  /** Set if the value is one element of the column's array. */
  isElement?: boolean;
}

/** Literal text and columns, joined together. */
export type Spelling = (string | TableColumn)[];

/**
 * A scan to which a filter on a value can be pushed down: to get the rows where the value is x, it is enough to read
 * those rows of the scan whose `spelling` is x.
 */
export interface Target {
  scan: Scan;
  spelling: Spelling;
  /** Set if the value is the column itself, and so compares as the column does. */
  column?: TableColumn;
  /** Set if rows with equal values have been merged or compared on the way, whatever their text. */
  isMerged?: boolean;
  /** Set if the value comes from other scans too, as in a UNION. */
  isShared?: boolean;
  /** Why the filter cannot be pushed down after all. Such a target only serves to explain a sweep. */
  blockedBecause?: string;
}

/** What is known of an expression. */
export interface Value {
  targets: Target[];
  /** Unless it is null, it is a value of one of these. Absent if it may be anything. */
  origins?: Origin[];
  type?: ValueType;
  isNullable: boolean;
  /** The text of a constant, or null for NULL. */
  literal?: string | null;
  /** Notes that the result depends on it. A column that a subquery selects counts only once something uses it. */
  read(): void;
}

/** The query's result stays the same if the target's scan keeps only rows whose column is among the origins' values. */
export interface Equality {
  target: Target;
  origins: Origin[];
}

export interface Lineage {
  scans: Scan[];
  equalities: Equality[];
  /** By name, whatever can change a document with no change to a scanned table. */
  unfollowed: Map<string, Obstacle>;
  /** The views and functions that were looked into. */
  consulted: Set<Relation | Routine>;
}

export const UNKNOWN: Value = { targets: [], isNullable: true, read: () => undefined };

export const columnsIn = (spelling: Spelling): TableColumn[] => spelling.filter((part) => typeof part !== "string");

export const blocked = (value: Value, because: string): Value => ({
  ...value,
  targets: value.targets.map((target) => ({ ...target, blockedBecause: target.blockedBecause ?? because })),
});
