// The schema that a Parquet, ORC or Avro file was written with. Iceberg and Delta match it to a table's current schema.
import type { ColumnType } from "../core/records.ts";

export interface StoredField {
  name: string;
  /** The id that the column has in its table, which outlasts a rename. */
  id?: number;
  type: StoredType;
}

/** What the file's reader gives for a column. `text` includes times of day and UUIDs that are marked as such. */
export type StoredType =
  | { kind: "struct"; fields: StoredField[] }
  | { kind: "list"; element: StoredType }
  | { kind: "map"; key: StoredType; value: StoredType }
  | { kind: "decimal"; scale: number }
  | { kind: "boolean" | "integer" | "float" | "double" | "date" | "timestamp" | "text" | "binary" | "other" };

/** For a column whose type needs no closer look. */
export function plainType(type: ColumnType | undefined): StoredType {
  return { kind: type === "boolean" || type === "integer" || type === "text" || type === "binary" ? type : "other" };
}

/**
 * Whether to decode a field, given the names that lead to it. A reader may decode a field that is not wanted: ORC's
 * does, and Parquet's does inside lists and maps.
 */
export type Wanted = (path: string[], id: number | undefined) => boolean;
