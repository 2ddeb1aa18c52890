// What the groups of a Parquet schema stand for: lists, maps, variants and structs.
import type { SchemaTree } from "hyparquet";
import { MAX_NESTING } from "../../core/limits.ts";
import type { ColumnType } from "../../core/records.ts";
import { named } from "../hive/table-rows.ts";
import type { HiveType } from "../hive/types.ts";
import { plainType, type StoredType, type Wanted } from "../stored-schema.ts";
import { converterOf, type Conventions } from "./values.ts";

type Nesting =
  | { kind: "leaf" | "struct" | "variant" }
  /** In older files the repeated field is itself the element, and does not wrap it. */
  | { kind: "list"; element: SchemaTree; isWrapped: boolean }
  | { kind: "map"; key: SchemaTree; value?: SchemaTree };

export const isRepeated = ({ element }: SchemaTree): boolean => element.repetition_type === "REPEATED";
const annotationOf = ({ element }: SchemaTree): string | undefined =>
  element.logical_type?.type ?? element.converted_type;

export function nestingOf(node: SchemaTree): Nesting {
  if (node.path.length > MAX_NESTING) throw new Error(`its schema is more than ${MAX_NESTING} levels deep`);
  const [child, other] = node.children;
  if (!child) return { kind: "leaf" };
  if (annotationOf(node) === "VARIANT") return { kind: "variant" };
  const annotation = isRepeated(child) && !other ? annotationOf(node) : undefined;
  const [first, second, third] = child.children;
  if (annotation === "LIST") {
    const isTuple = child.element.name === "array" || child.element.name === `${node.element.name}_tuple`;
    return first && !second && !isRepeated(first) && !isTuple
      ? { kind: "list", element: first, isWrapped: true }
      : { kind: "list", element: child, isWrapped: false };
  }
  return annotation?.startsWith("MAP") && first && !third
    ? { kind: "map", key: first, value: second }
    : { kind: "struct" };
}

export function typeOf(node: SchemaTree, conventions: Conventions): ColumnType | undefined {
  const nesting = nestingOf(node);
  // Arrow gives a column that held only nulls an arbitrary physical type.
  if (annotationOf(node) === "NULL") return undefined;
  if (nesting.kind === "leaf") return converterOf(node.element, conventions).type;
  if (nesting.kind === "list") return typeOf(nesting.element, conventions);
  if (nesting.kind === "map" || nesting.kind === "variant") return undefined;
  return node.children.map((child) => ({ name: child.element.name, type: typeOf(child, conventions) }));
}

function leafType(node: SchemaTree, conventions: Conventions): StoredType {
  const { type, logical_type: logical, scale = 0 } = node.element;
  const annotation = annotationOf(node);
  if (annotation === "DECIMAL") return { kind: "decimal", scale: logical?.type === "DECIMAL" ? logical.scale : scale };
  if (type === "FLOAT" || type === "DOUBLE") return { kind: type === "FLOAT" ? "float" : "double" };
  const converted = typeOf(node, conventions);
  return converted === "date" ? { kind: annotation === "DATE" ? "date" : "timestamp" } : plainType(converted);
}

export function storedTypeOf(node: SchemaTree, conventions: Conventions): StoredType {
  const ofField = (field: SchemaTree): StoredType => {
    const type = storedTypeOf(field, conventions);
    return isRepeated(field) ? { kind: "list", element: type } : type;
  };
  const nesting = nestingOf(node);
  if (nesting.kind === "leaf") return leafType(node, conventions);
  if (nesting.kind === "variant") return { kind: "other" };
  if (nesting.kind === "list") return { kind: "list", element: storedTypeOf(nesting.element, conventions) };
  if (nesting.kind === "map") {
    return {
      kind: "map",
      key: ofField(nesting.key),
      value: nesting.value ? ofField(nesting.value) : { kind: "other" },
    };
  }
  const fields = node.children.map((child) => ({
    name: child.element.name,
    id: child.element.field_id,
    type: ofField(child),
  }));
  return { kind: "struct", fields };
}

/** The schema less the fields that are not wanted. A struct keeps one field at least, whose levels say when it is null. */
export function pruned(node: SchemaTree, wanted: Wanted): SchemaTree {
  if (nestingOf(node).kind !== "struct") return node;
  const kept = node.children.filter(({ path, element }) => wanted(path, element.field_id));
  return {
    ...node,
    children: kept.length > 0 ? kept.map((child) => pruned(child, wanted)) : node.children.slice(0, 1),
  };
}

export const leavesOf = (node: SchemaTree): SchemaTree[] =>
  node.children.length === 0 ? [node] : node.children.flatMap(leavesOf);

/** Impala and older writers store text as unmarked bytes. This marks the columns that a table says are text or bytes. */
export function markAsDeclared(node: SchemaTree | undefined, declared: HiveType | undefined): void {
  if (!node || !declared) return;
  // A list has the type of its elements, however many levels of the schema it takes.
  if (declared.kind === "array") return markAsDeclared(node, declared.element);
  const nesting = nestingOf(node);
  if (nesting.kind === "list") {
    markAsDeclared(nesting.element, declared);
  } else if (nesting.kind === "map" && declared.kind === "map") {
    markAsDeclared(nesting.key, declared.key);
    markAsDeclared(nesting.value, declared.value);
  } else if (nesting.kind === "struct" && declared.kind === "struct") {
    for (const child of node.children) markAsDeclared(child, named(declared.fields, child.element.name)?.type);
  } else if (node.element.type === "BYTE_ARRAY" && /^(STRING|UTF8|)$/.test(annotationOf(node) ?? "")) {
    if (declared.kind !== "string" && declared.kind !== "binary") return;
    node.element.logical_type = undefined;
    node.element.converted_type = declared.kind === "string" ? "UTF8" : undefined;
  }
}
