import { sum } from "../core/collections.ts";
import type { Column, ColumnType } from "../core/records.ts";

/** A few named types that each use the next twice would describe billions of fields. */
export const MAX_TYPED_FIELDS = 10_000;

const fieldsIn = (type: ColumnType | undefined): number =>
  typeof type === "object" ? sum(type, (column) => 1 + fieldsIn(column.type)) : 0;

/** The columns of one structure. Nested structures past the limit lose their types. */
export function boundedColumns(columns: Column[]): Column[] {
  let room = MAX_TYPED_FIELDS;
  return columns.map(({ name, type }) => ({
    name,
    type: typeof type === "object" && (room < 0 || (room -= fieldsIn(type)) < 0) ? undefined : type,
  }));
}
