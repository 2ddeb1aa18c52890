// What a database's log says about one row. The readers of the logs give these, and the rules turn them into keys.
import type { Cell } from "../database.ts";

/** As the catalog spells it. In MySQL the schema is the database. */
export interface TableName {
  schema: string;
  name: string;
}

/**
 * Values by column name, each in the text that `Session.eachRow` would give for it. A column is absent if the log does
 * not carry it: it is outside the replica identity, an unchanged TOAST value, or generated. Absent never means NULL.
 */
export type RowImage = ReadonlyMap<string, Cell>;

export interface RowChange {
  /** The table as the reader was asked for it. A row of a partition or a child table comes under that name too. */
  table: TableName;
  /** Undefined for an insert. For an update that left the replica identity as it was, it holds just those columns. */
  before?: RowImage;
  /** Undefined for a delete. */
  after?: RowImage;
}
