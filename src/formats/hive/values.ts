// Hive's primitive values, from the text that it writes in files and folder names.
import { DateTime } from "luxon";
import { excerpt, invalidRecord } from "../../core/fault.ts";
import type { Value } from "../../core/json.ts";
import type { FromLocal } from "../../core/zones.ts";
import { parseDecimal } from "../decimal-text.ts";
import { doubleOf, instantOf, integerOf } from "../exact-values.ts";
import type { HivePrimitive } from "./types.ts";

type Parse = (text: string, fromLocal?: FromLocal) => Value | undefined;

function integer(text: string): Value | undefined {
  if (!/^[+-]?\d{1,40}$/.test(text)) return undefined;
  return text.length < 16 ? Number(text) : integerOf(BigInt(text));
}

function double(text: string): Value | undefined {
  return /^(NaN|-?Infinity)$/.test(text) || parseDecimal(text) !== undefined ? doubleOf(Number(text)) : undefined;
}

function timestamp(text: string, fromLocal?: FromLocal): string | undefined {
  const match = /^(\d{4})-(\d\d)-(\d\d)(?:[ T](\d\d):(\d\d):(\d\d)(?:\.(\d{1,9}))?)?$/.exec(text);
  if (!match) return undefined;
  const part = (group: number): number => Number(match[group] ?? 0);
  const time = DateTime.utc(part(1), part(2), part(3), part(4), part(5), part(6));
  if (!time.isValid) return undefined;
  return instantOf(fromLocal?.(time.toSeconds()) ?? time.toSeconds(), Number((match[7] ?? "").padEnd(9, "0")));
}

const PARSERS: Record<Exclude<HivePrimitive, "string" | "binary">, Parse> = {
  boolean: (text) => (/^(true|false)$/i.test(text) ? text.length === 4 : undefined),
  tinyint: integer,
  smallint: integer,
  int: integer,
  bigint: integer,
  float: double,
  double,
  decimal: parseDecimal,
  date: (text) => (text.length === 10 ? timestamp(text)?.slice(0, 10) : undefined),
  timestamp,
  void: () => null,
};

/** Hive reads a value that does not fit its type as null. That would lose it, so here it is a fault. */
export function primitiveReader(kind: HivePrimitive, column: string, fromLocal?: FromLocal): (text: string) => Value {
  // Hive writes binary values in Base64, as Elasticsearch takes them.
  if (kind === "string" || kind === "binary") return (text) => text;
  const parse = PARSERS[kind];
  return (text) => {
    const trimmed = text.trim();
    const value = trimmed === "" ? null : parse(trimmed, fromLocal);
    if (value !== undefined) return value;
    throw invalidRecord(`Column "${column}" holds ${JSON.stringify(excerpt(text, 80))}, which is no ${kind}.`);
  };
}
