// Finds, adds and drops columns by a step's dotted name, as Field does in a document.
import type { Column, ColumnType } from "../core/records.ts";
import { Field, POSITION, unescaped } from "./field.ts";

export type Columns = readonly Column[];

const isStructure = (type?: ColumnType): type is Columns => typeof type === "object";
const column = (name: string, type?: ColumnType): Column => (type ? { name, type } : { name });

/** The column that holds a name, and the name within it. A schema does not show lists, so list positions are skipped. */
function parentOf(columns: Columns, name: string): { parent: Column; rest: string; isElement: boolean } | undefined {
  for (const { key, rest } of new Field(name).splits) {
    const parent = columns.find((other) => other.name === key);
    if (!parent) continue;
    const parts = rest.name.split(".");
    const fields = isStructure(parent.type) ? parent.type : [];
    const first = parts.findIndex((part) => !POSITION.test(part) || fields.some((field) => field.name === part));
    return { parent, rest: first < 0 ? "" : parts.slice(first).join("."), isElement: first !== 0 };
  }
  return undefined;
}

/** Undefined if no record can have the field. `only` is the schema with every other field left out. */
export function lookUp(columns: Columns, name: string): { type?: ColumnType; only: Columns } | undefined {
  const exact = columns.find((other) => other.name === unescaped(name));
  if (exact) return { type: exact.type, only: [exact] };
  const { parent, rest = "" } = parentOf(columns, name) ?? {};
  if (!parent) return undefined;
  if (!parent.type || rest === "") return { type: parent.type, only: [parent] };
  const found = isStructure(parent.type) ? lookUp(parent.type, rest) : undefined;
  return found && { type: found.type, only: [column(parent.name, found.only)] };
}

function replaced(columns: Columns, old: Column, type?: ColumnType): Columns {
  return columns.map((other) => (other === old ? column(old.name, type) : other));
}

export function withColumn(columns: Columns, name: string, type?: ColumnType): Columns {
  const exact = columns.find((other) => other.name === unescaped(name));
  if (exact) return replaced(columns, exact, type);
  const within = parentOf(columns, name);
  if (!within) {
    const [split] = new Field(name).splits;
    return [
      ...columns,
      split ? column(split.key, withColumn([], split.rest.name, type)) : column(unescaped(name), type),
    ];
  }
  const { parent, rest, isElement } = within;
  const inner = isStructure(parent.type) ? withColumn(parent.type, rest, type) : undefined;
  const changed = replaced(columns, parent, rest === "" ? type : inner);
  return isElement ? unionOf(columns, changed) : changed;
}

export function withoutColumn(columns: Columns, name: string): Columns {
  const others = columns.filter((other) => other.name !== unescaped(name));
  const within = parentOf(others, name);
  if (!within || within.isElement || !isStructure(within.parent.type)) return others;
  return replaced(others, within.parent, withoutColumn(within.parent.type, within.rest));
}

/** The columns of records that have one schema or the other. A column that they type differently has no type. */
export function unionOf(first: Columns, second: Columns): Columns {
  const types = new Map(first.map(({ name, type }) => [name, type]));
  for (const { name, type } of second) {
    const other = types.has(name) ? types.get(name) : type;
    if (other === type) types.set(name, type);
    else types.set(name, isStructure(other) && isStructure(type) ? unionOf(other, type) : undefined);
  }
  return [...types].map(([name, type]) => column(name, type));
}

/** `Order ID`, `orderId` and `order_id` fold alike, but `_id` and `id` do not. */
const folded = (name: string): string =>
  name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s\p{Cf}]|(?<=[\p{L}\d])[_-](?=[\p{L}\d])|\.-?\d+(?=\.|$)/gu, "");

/** The dotted names of the columns that differ from a name, or from its beginning, only in letter case or spacing. */
export function similarNames(columns: Columns, name: string, prefix = ""): string[] {
  const wanted = folded(name);
  return columns.flatMap((other) => {
    const path = prefix + other.name;
    if (wanted === folded(path)) return [path];
    if (!wanted.startsWith(`${folded(path)}.`)) return [];
    if (isStructure(other.type)) return similarNames(other.type, name, `${path}.`);
    return other.type ? [] : [path];
  });
}
