// Why something is not followed by key, in the words of status and `tributary explain`.
import type { Obstacle } from "./catalog.ts";

export const VARIES: Obstacle = {
  message: "Its value can change when no row does. Store the value in a column, or apply it when searching.",
};
export const HIDES_TABLES: Obstacle = {
  message: "It may read tables that its definition does not show. Name each of them in spec.source.changes.",
};

/** Each completes "Any change starts a sweep, because". */
export const BECAUSE = {
  unlinked: "no equality of columns ties its rows to the whole key",
  window: "a window function reads rows of other documents",
  limit: "a LIMIT or OFFSET chooses among rows of other documents",
  distinctOn: "DISTINCT ON chooses among rows of other documents",
  grouping: "an aggregate reads rows of other documents",
  recursion: "a recursive query reads it",
  or: "it is joined by an OR",
  outerJoin: "an outer join keeps its rows whether or not they match",
  nullable: "a NULL in it could change the result of IN or NOT IN for every document; use EXISTS",
  mixedTypes:
    "the branches of a set operation or a full join differ in type, or merge values that are spelt differently",
  comparison: "it is joined on columns that differ in type or collation, or whose type cannot be looked up",
  keyType: "the log may not spell its key as the query does",
  collation: "rows whose keys differ only in ways that the collation ignores are merged",
  security: "row-level security decides which of its rows the query sees",
  sample: "TABLESAMPLE chooses among all its rows",
};
