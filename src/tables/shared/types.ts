// A table's schema, in terms that Iceberg and Delta share. It is plain JSON, since it is stored with a snapshot.
import { MAX_NESTING } from "../../core/limits.ts";
import type { Column, ColumnType } from "../../core/records.ts";
import { decimalType } from "../../formats/reader.ts";
import { unsupported } from "./faults.ts";

const PRIMITIVES = {
  boolean: "boolean",
  integer: "integer",
  float: "number",
  double: "number",
  date: "date",
  time: "text",
  /** With no zone. */
  timestamp: "date",
  instant: "date",
  text: "text",
  uuid: "text",
  binary: "binary",
  variant: undefined,
  /** A column that has only ever held nulls. */
  void: undefined,
  /** Whatever the file holds. */
  any: undefined,
} satisfies Record<string, ColumnType | undefined>;

export type Primitive = keyof typeof PRIMITIVES;

export type TableType =
  | { kind: Primitive }
  | { kind: "decimal"; precision: number; scale: number }
  | { kind: "list"; element: TableType }
  | { kind: "map"; key: TableType; value: TableType }
  | { kind: "struct"; fields: TableField[] };

export interface TableField {
  name: string;
  type: TableType;
  /** Finds the column in a file that has field ids. */
  id?: number;
  /** Find it in any other file. */
  storedNames?: string[];
  /** As JSON text, its value in files that lack it. */
  initial?: string;
  /** Set if a file that lacks it is unreadable. */
  isNeeded?: boolean;
}

function columnTypeOf(type: TableType): ColumnType | undefined {
  if (type.kind === "decimal") return decimalType(type.precision, type.scale);
  if (type.kind === "list") return columnTypeOf(type.element);
  if (type.kind === "struct") return columnsOf(type.fields);
  return type.kind === "map" ? undefined : PRIMITIVES[type.kind];
}

export const columnsOf = (fields: TableField[]): Column[] =>
  fields.map(({ name, type }) => ({ name, type: columnTypeOf(type) }));

/** The fields of a struct, or of the structs that a list or a map holds. */
export function fieldsIn(type: TableType): TableField[] {
  if (type.kind === "list") return fieldsIn(type.element);
  if (type.kind === "map") return [...fieldsIn(type.key), ...fieldsIn(type.value)];
  return type.kind === "struct" ? type.fields : [];
}

/** At any depth, each with the fields that lead to it. The field itself comes last. */
export function pathsIn(fields: TableField[], outer: TableField[] = []): TableField[][] {
  return fields.flatMap((field) => [[...outer, field], ...pathsIn(fieldsIn(field.type), [...outer, field])]);
}

export const allFields = (fields: TableField[]): TableField[] =>
  fields.flatMap((field) => [field, ...allFields(fieldsIn(field.type))]);

export function parseDecimalType(name: string): TableType | undefined {
  const [, precision, scale] = /^decimal\s*\(\s*(\d\d?)\s*,\s*(-?\d\d?)\s*\)$/.exec(name) ?? [];
  return precision ? { kind: "decimal", precision: Number(precision), scale: Number(scale) } : undefined;
}

/** Called for a schema's JSON before anything recurses into it. */
export function checkDepth(json: unknown, depth = 0): void {
  if (typeof json !== "object" || json === null) return;
  if (depth > 2 * MAX_NESTING) throw unsupported("The table's schema is nested too deeply. Flatten it.");
  for (const inner of Object.values(json)) checkDepth(inner, depth + 1);
}
