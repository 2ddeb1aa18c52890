// A file's rows as a Hive table shows them.
import { isDeepStrictEqual } from "node:util";
import type { HiveColumn } from "../../api/format.ts";
import { isBlamedOn } from "../../core/fault.ts";
import { blankDocuments, type Document, getOwn, isDocument, setOwn, type Value } from "../../core/json.ts";
import type { Column, ColumnType } from "../../core/records.ts";
import type { FromLocal } from "../../core/zones.ts";
import type { Shape } from "../reader.ts";
import { columnsOf, columnTypeOf, type HiveField, type HiveType, parseHiveType } from "./types.ts";
import { primitiveReader } from "./values.ts";

type Convert = (value: Value) => Value;

/** An unknown type, such as `timestamp with local time zone`, becomes `void`, and the file's own type applies. */
export function fieldsOf(columns: HiveColumn[]): HiveField[] {
  return columns.map(({ name, type }) => {
    try {
      return { name, type: parseHiveType(type) };
    } catch (error) {
      if (!isBlamedOn("spec", error)) throw error;
      return { name, type: { kind: "void" } };
    }
  });
}

/** Hive matches names in any case. */
export function named<T extends { name: string }>(items: readonly T[], name: string): T | undefined {
  const folded = name.toLowerCase();
  return items.find((item) => item.name === name) ?? items.find((item) => item.name.toLowerCase() === folded);
}

/** Fills in the table's columns from a file's row. Hive matches names in any case, and its old ORC files have only positions. */
function asTableRow(columns: string[], row: Document, result: Document): Document {
  let folded: Map<string, Value> | undefined;
  columns.forEach((name, position) => {
    let value = getOwn(row, name);
    if (value === undefined) {
      folded ??= new Map(Object.entries(row).map(([field, item]) => [field.toLowerCase(), item]));
      value = folded.get(name.toLowerCase()) ?? folded.get(`_col${position}`);
    }
    setOwn(result, name, value ?? null);
  });
  return result;
}

/** A column may have been widened since a file was written. Otherwise the file's own type applies. */
function widened(stored: ColumnType | undefined, declared: ColumnType | undefined): ColumnType | undefined {
  if (typeof stored === "object") {
    if (typeof declared !== "object") return stored;
    return stored.map(({ name, type }) => ({ name, type: widened(type, named(declared, name)?.type) }));
  }
  const isWider = declared === "text" || (declared === "number" && stored === "integer");
  return stored && isWider ? declared : stored;
}

/** For Parquet, ORC and Avro, whose files have types of their own. */
export function typedTableRows(fields: HiveField[]): Shape {
  const names = fields.map(({ name }) => name);
  const blank = blankDocuments(names);
  return {
    document: (row) => asTableRow(names, row, blank()),
    appends: (own) => (isDeepStrictEqual(own, names) ? {} : undefined),
    columns: (own = []) =>
      fields.map(({ name, type }, position): Column => {
        const [stored, declared] = [named(own, name) ?? named(own, `_col${position}`), columnTypeOf(type)];
        return { name, type: stored ? widened(stored.type, declared) : declared };
      }),
  };
}

function eachField(converterFor: (name: string) => Convert | undefined): Convert {
  return (value) => {
    if (!isDocument(value)) return value;
    for (const [name, item] of Object.entries(value)) {
      const convert = converterFor(name);
      if (convert) setOwn(value, name, convert(item));
    }
    return value;
  };
}

/** Undefined for a type that holds no timestamp. */
function timestampsIn(type: HiveType, column: string | undefined, fromLocal: FromLocal): Convert | undefined {
  if (type.kind === "timestamp") {
    const read = primitiveReader(type.kind, column ?? "", fromLocal);
    // Other writers give a zone or a count of milliseconds, which an index reads as they are.
    return (value) => (typeof value === "string" && /^[\d-]{10}[ T][\d:.]{8,}$/.test(value) ? read(value) : value);
  }
  if (type.kind === "array") {
    const convert = timestampsIn(type.element, column, fromLocal);
    return convert && ((value) => (Array.isArray(value) ? value.map(convert) : value));
  }
  if (type.kind === "map") {
    const convert = timestampsIn(type.value, column, fromLocal);
    return convert && eachField(() => convert);
  }
  if (type.kind !== "struct") return undefined;
  const timed = type.fields.flatMap(({ name, type: own }) => {
    const convert = timestampsIn(own, column ?? name, fromLocal);
    return convert ? { name, convert } : [];
  });
  return timed.length > 0 ? eachField((name) => named(timed, name)?.convert) : undefined;
}

/** For Hive's JsonSerDe, which writes a timestamp as `2024-03-31 01:30:00`, and bytes in more than one way. */
export function jsonTableRows(fields: HiveField[], fromLocal: FromLocal): Shape {
  const names = fields.map(({ name }) => name);
  const blank = blankDocuments(names);
  const convert = timestampsIn({ kind: "struct", fields }, undefined, fromLocal) ?? ((row) => row);
  const withoutBytes = (columns: readonly Column[]): Column[] =>
    columns.map(({ name, type }) => ({
      name,
      type: typeof type === "object" ? withoutBytes(type) : type === "binary" ? undefined : type,
    }));
  return {
    document: (row) => convert(asTableRow(names, row, blank())) as Document,
    columns: () => withoutBytes(columnsOf(fields)),
  };
}
