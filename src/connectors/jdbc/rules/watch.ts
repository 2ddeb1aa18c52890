import type { Relation } from "./catalog.ts";
import type { Route } from "./routes.ts";

/** One rule: which changes to a table matter, and what follows from them. A table may have several. */
export interface Watch {
  relation: Relation;
  /** The columns whose update matters. Absent if any does. */
  columns?: ReadonlySet<string>;
  /** The way to the keys, or why there is none. */
  route: Route | string;
  /** Set if it stands for what a foreign key does to another table, which no insert sets off. */
  cascade?: { onDelete: boolean };
  isStated?: boolean;
}
