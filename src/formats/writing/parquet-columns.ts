// Cuts rows into Parquet's columns, with their definition and repetition levels. The library's own code for this walks
// each row again for every column, so its time grows with the square of the depth.
import type { SchemaElement } from "hyparquet-writer";
import { sum } from "../../core/collections.ts";
import { type Document, ExactNumber, getOwn, type Value } from "../../core/json.ts";
import { parseUnscaled } from "../decimal-text.ts";
import type { ColumnType, Member } from "./columns.ts";

const PLAIN_TYPES = { boolean: "BOOLEAN", int: "INT32", bigint: "INT64", double: "DOUBLE" } as const;
/** What the length, the number itself or a null takes. */
const VALUE_BYTES = 8;

interface Entries {
  values: unknown[];
  definitionLevels: number[];
  /** Empty for a column that lies in no list. */
  repetitionLevels: number[];
}

export const noEntries = (): Entries => ({ values: [], definitionLevels: [], repetitionLevels: [] });

/** One column of the row group that is being gathered. */
export interface Leaf {
  /** From the schema's root down to the column. */
  path: SchemaElement[];
  isRepeated: boolean;
  entries: Entries;
}

/** A field of the schema. Every field is optional. */
export interface Shredder {
  /** Its own and those within it, depth first. */
  elements: SchemaElement[];
  leaves: Leaf[];
  /** Gives about how many bytes the value takes. */
  add: (value: Value, repetition: number) => number;
}

function elementOf({ name, type }: Member): SchemaElement {
  const named = { name, repetition_type: "OPTIONAL" } as const;
  switch (type.kind) {
    case "array":
      return { ...named, converted_type: "LIST", num_children: 1 };
    case "struct":
      return { ...named, num_children: type.fields.length };
    case "decimal": {
      const { precision, scale } = type;
      const length = Math.ceil((precision * Math.log2(10) + 1) / 8);
      return {
        ...named,
        type: "FIXED_LEN_BYTE_ARRAY",
        type_length: length,
        converted_type: "DECIMAL",
        precision,
        scale,
      };
    }
    case "timestamp":
      return { ...named, type: "INT64", converted_type: "TIMESTAMP_MICROS" };
    case "string":
    case "text":
    case "any":
      return { ...named, type: "BYTE_ARRAY", converted_type: "UTF8" };
    default:
      return { ...named, type: PLAIN_TYPES[type.kind] };
  }
}

function microsecondsOf(text: string): bigint {
  const [whole = "", fraction = ""] = text.split(".");
  return BigInt(Date.parse(`${whole.replace(" ", "T")}Z`)) * 1000n + BigInt(fraction.padEnd(6, "0"));
}

function stored(value: Value, type: ColumnType): unknown {
  if (value === null || typeof value === "boolean") return value;
  if (typeof value === "string") return type.kind === "timestamp" ? microsecondsOf(value) : value;
  const number = value instanceof ExactNumber ? value.text : (value as number);
  if (type.kind === "decimal") return parseUnscaled(String(number), type.scale);
  return type.kind === "bigint" ? BigInt(number) : Number(number);
}

/** A null or an empty list has one entry in each column within it. */
function addNothing(leaves: Leaf[], definition: number, repetition: number): number {
  for (const leaf of leaves) addEntry(leaf, null, definition, repetition);
  return VALUE_BYTES * leaves.length;
}

function addEntry({ entries, isRepeated }: Leaf, value: unknown, definition: number, repetition: number): void {
  entries.values.push(value);
  entries.definitionLevels.push(definition);
  if (isRepeated) entries.repetitionLevels.push(repetition);
}

/** `outer` runs from the schema's root to the field's parent. The values must have been fitted to the field's type. */
export function shredderOf(member: Member, outer: SchemaElement[]): Shredder {
  const [{ type }, element] = [member, elementOf(member)];
  const path = [...outer, element];
  // The definition level of a null, and the repetition level of the innermost list around the field.
  const absent = outer.length - 1;
  const lists = sum(outer, ({ repetition_type }) => Number(repetition_type === "REPEATED"));

  if (type.kind === "array") {
    const list: SchemaElement = { name: "list", repetition_type: "REPEATED", num_children: 1 };
    const { elements, leaves, add: addItem } = shredderOf({ name: "element", type: type.of }, [...path, list]);
    const add: Shredder["add"] = (value, repetition) => {
      const items = value as Value[] | null;
      if (!items?.length) return addNothing(leaves, items ? absent + 1 : absent, repetition);
      return items.reduce<number>(
        (bytes, item, place) => bytes + addItem(item, place === 0 ? repetition : lists + 1),
        VALUE_BYTES,
      );
    };
    return { elements: [element, list, ...elements], leaves, add };
  }

  if (type.kind === "struct") {
    const fields = type.fields.map((field) => ({ name: field.name, ...shredderOf(field, path) }));
    const leaves = fields.flatMap((field) => field.leaves);
    const add: Shredder["add"] = (value, repetition) => {
      if (value === null) return addNothing(leaves, absent, repetition);
      let bytes = VALUE_BYTES;
      for (const field of fields) bytes += field.add(getOwn(value as Document, field.name) ?? null, repetition);
      return bytes;
    };
    return { elements: [element, ...fields.flatMap((field) => field.elements)], leaves, add };
  }

  const leaf: Leaf = { path, isRepeated: lists > 0, entries: noEntries() };
  const add: Shredder["add"] = (value, repetition) => {
    addEntry(leaf, stored(value, type), value === null ? absent : absent + 1, repetition);
    return VALUE_BYTES + (typeof value === "string" ? Buffer.byteLength(value) : 0);
  };
  return { elements: [element], leaves: [leaf], add };
}
