// The columns that `key=value` folders give to the records below them.
import { unescape } from "node:querystring";
import type { HiveColumn } from "../../api/format.ts";
import { invalidSpec, isBlamedOn, unreadableFile } from "../../core/fault.ts";
import { setOwn, type Value } from "../../core/json.ts";
import { type FromLocal, localTimesIn } from "../../core/zones.ts";
import type { Shape } from "../reader.ts";
import { columnTypeOf, type HivePrimitive, isPrimitive, parseHiveType } from "./types.ts";
import { primitiveReader } from "./values.ts";

const PATH = "spec.source.partitionColumns";
const NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__";

/** Outermost first. */
export function partitionsIn(path: string): { key: string; text: string }[] {
  return path
    .split("/")
    .slice(0, -1)
    .flatMap((folder) => {
      const cut = folder.indexOf("=");
      return cut > 0 ? { key: unescape(folder.slice(0, cut)), text: unescape(folder.slice(cut + 1)) } : [];
    });
}

/** Hive folds names to lower case, and Spark does not. */
export function partitionText(path: string, column: string): string | undefined {
  return partitionsIn(path).findLast(({ key }) => key.toLowerCase() === column.toLowerCase())?.text;
}

function kindOf({ type }: HiveColumn, index: number): HivePrimitive {
  const parsed = parseHiveType(type, `${PATH}[${index}].type`);
  if (isPrimitive(parsed)) return parsed.kind;
  throw invalidSpec(`${PATH}[${index}].type`, `a folder's name cannot hold a value of type ${parsed.kind}.`);
}

export function checkPartitionColumns(columns: HiveColumn[] = []): void {
  columns.forEach(kindOf);
}

function declaredValue(path: string, column: HiveColumn, index: number, fromLocal?: FromLocal): Value {
  const text = partitionText(path, column.name);
  if (text === undefined) throw unreadableFile(`It is in no folder "${column.name}=…". Move it, or change ${PATH}.`);
  try {
    return text === NULL_PARTITION ? null : primitiveReader(kindOf(column, index), column.name, fromLocal)(text);
  } catch (error) {
    throw isBlamedOn("record", error)
      ? unreadableFile(`${error.message} Rename its folder, or change ${PATH}.`)
      : error;
  }
}

/** A declared column replaces a field of the same name. An undeclared one, which is only text, does not. */
export function folderShape(path: string, declared: HiveColumn[] | undefined, timeZone?: string): Shape | undefined {
  const fromLocal = localTimesIn(timeZone);
  const all =
    declared ?? [...new Set(partitionsIn(path).map(({ key }) => key))].map((name) => ({ name, type: "string" }));
  if (all.length === 0) return undefined;
  const values = all.map((column, index) => ({
    key: column.name,
    value: declaredValue(path, column, index, fromLocal),
  }));
  return {
    document(document) {
      for (const { key, value } of values) if (declared || !Object.hasOwn(document, key)) setOwn(document, key, value);
      return document;
    },
    appends: (fields) =>
      Object.fromEntries(
        values.filter(({ key }) => declared ?? !fields.includes(key)).map(({ key, value }) => [key, value]),
      ),
    columns(own) {
      if (!own) return undefined;
      const byName = new Map(own.map((column) => [column.name, column]));
      for (const { name, type } of all) {
        if (declared || !byName.has(name)) byName.set(name, { name, type: columnTypeOf(parseHiveType(type)) });
      }
      return [...byName.values()];
    },
  };
}
