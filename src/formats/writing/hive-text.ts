import { at } from "../../core/collections.ts";
import { ExactNumber, isDocument, type Value } from "../../core/json.ts";
import type { ColumnType, Member } from "./columns.ts";
import { refuse } from "./fit.ts";

const NULL = "\\N";
const SEPARATORS = "\x01\x02\x03\x04\x05\x06\x07\x08";
const SPECIAL = new RegExp(`[${SEPARATORS}\\\\\r\n]`, "g");
const ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r" };

type Report = (problem: string) => void;

function joined(cells: string[], level: number, report: Report): string {
  if (level >= SEPARATORS.length) report("is nested too deeply for Hive text");
  return cells.join(SEPARATORS.charAt(level));
}

function cell(value: Value, type: ColumnType, level: number, report: Report): string {
  if (value === null) return NULL;
  if (typeof value === "string") return value.replace(SPECIAL, (special) => ESCAPES[special] ?? `\\${special}`);
  if (Array.isArray(value) && type.kind === "array") {
    const cells = value.map((element) => cell(element, type.of, level + 1, report));
    if (cells.length === 1 && (cells[0] === "" || cells[0] === NULL)) {
      report("holds an array of one empty value, which Hive text cannot tell from none");
    }
    return joined(cells, level, report);
  }
  if (isDocument(value) && type.kind === "struct") {
    const cells = type.fields.map((field) => cell(value[field.name] ?? null, field.type, level + 1, report));
    return joined(cells, level, report);
  }
  return value instanceof ExactNumber ? value.text : JSON.stringify(value);
}

/** Hive's LazySimpleSerDe with its default separators, `escape.delim` \ and `serialization.escape.crlf`. */
export function hiveTextLine(row: Value[], columns: Member[], report = refuse): string {
  const cells = columns.map(({ name, type }, index) =>
    cell(at(row, index), type, 1, (problem) => report({ field: name, problem, remedy: "Use Parquet." })),
  );
  return cells.join(SEPARATORS.charAt(0));
}
