// From a stored value and its column's annotation to JSON.
import type { SchemaElement } from "hyparquet";
import type { Value } from "../../core/json.ts";
import type { ColumnType } from "../../core/records.ts";
import type { FromLocal } from "../../core/zones.ts";
import {
  base64Of,
  dateConverter,
  decimalOf,
  doubleOf,
  floatOf,
  instantOf,
  integerOf,
  ticksFromJulian,
  timeOfDay,
  timestampOf,
  unscaledOf,
  utf8Of,
  uuidOf,
  wholeNumberOf,
} from "../exact-values.ts";
import { instantConverter } from "../julian-days.ts";
import { decimalType } from "../reader.ts";
import type { Physical } from "./encodings.ts";

/** What a column's values mean beyond its annotation, which depends on the file's writer and on the spec. */
export interface Conventions {
  isJulian: boolean;
  isInt96Julian: boolean;
  /** Whether INT96 holds local time, and not UTC. */
  isInt96Local: boolean;
  binaryAsString: boolean;
  fromLocal: FromLocal;
}

interface Converter<T> {
  type: ColumnType;
  convert: (raw: T) => Value;
}

const DIGITS: Record<string, number> = { MILLIS: 3, MICROS: 6, NANOS: 9 };
const JULIAN_DAY_OF_1970 = 2_440_588n;
/** Until about the year 4700, which takes no arithmetic with bigints. */
const USUAL_DAYS = 1_000_000;
/** The calendar repeats every 400 years. */
const CYCLE_SECONDS = 146_097 * 86_400;

/** Nanoseconds and a Julian day. Spark's 64-bit microseconds can overflow as it writes them, so they wrap here too. */
function int96(bytes: Buffer, { isInt96Julian, isInt96Local, fromLocal }: Conventions): string {
  const [day, ofDay] = [bytes.readInt32LE(8) - Number(JULIAN_DAY_OF_1970), bytes.readUIntLE(0, 6)];
  if (day >= 0 && day < USUAL_DAYS && bytes.readUInt16LE(6) === 0) {
    const seconds = day * 86_400 + Math.floor(ofDay / 1e9);
    return instantOf(isInt96Local ? fromLocal(seconds) : seconds, ofDay % 1e9);
  }
  const nanoseconds = bytes.readBigInt64LE(0);
  const days = BigInt(bytes.readInt32LE(8)) - JULIAN_DAY_OF_1970;
  const ticks = 1000n * BigInt.asIntN(64, days * 86_400_000_000n + nanoseconds / 1000n) + (nanoseconds % 1000n);
  const cycles = Math.trunc(Number(ticks) / 1e9 / CYCLE_SECONDS);
  if (cycles < 600) {
    return timestampOf(isInt96Julian ? ticksFromJulian(ticks, 9) : ticks, 9, isInt96Local ? fromLocal : undefined);
  }
  // Past the last year that a Date can hold.
  const nearer = timestampOf(ticks - BigInt(cycles * CYCLE_SECONDS) * 1_000_000_000n, 9);
  return `+${Number(nearer.slice(0, 4)) + 400 * cycles}${nearer.slice(4)}`;
}

function ofIntegers(element: SchemaElement, { isJulian, fromLocal }: Conventions): Converter<number | bigint> {
  const { type, logical_type: logical, converted_type: converted } = element;
  const [kind, unit = ""] =
    logical && "unit" in logical ? [logical.type, logical.unit] : (converted?.split("_") ?? [logical?.type]);
  const digits = DIGITS[unit] ?? 0;
  if (kind === "DATE") return { type: "date", convert: dateConverter(isJulian) };
  if (kind === "TIME") return { type: "text", convert: (ticks) => timeOfDay(ticks, digits) };
  if (kind === "TIMESTAMP") {
    const isLocal = logical?.type === "TIMESTAMP" && !logical.isAdjustedToUTC;
    return {
      type: "date",
      convert: isLocal ? (ticks) => timestampOf(ticks, digits, fromLocal) : instantConverter(isJulian, digits),
    };
  }
  if (kind === "UINT" || (logical?.type === "INTEGER" && !logical.isSigned)) {
    const bits = type === "INT32" ? 32 : 64;
    return {
      type: bits === 64 ? "unsigned" : "integer",
      convert: (raw) => (raw >= 0 ? wholeNumberOf(raw) : integerOf(BigInt.asUintN(bits, BigInt(raw)))),
    };
  }
  return { type: "integer", convert: wholeNumberOf };
}

function ofBytes(annotation: string | undefined): Converter<Buffer> {
  if (annotation === "UUID") return { type: "text", convert: uuidOf };
  if (annotation === "FLOAT16") {
    return {
      type: "number",
      convert: (bytes) => floatOf(new DataView(bytes.buffer, bytes.byteOffset, 2).getFloat16(0, true)),
    };
  }
  return /^(STRING|UTF8|ENUM|JSON)$/.test(annotation ?? "")
    ? { type: "text", convert: utf8Of }
    : { type: "binary", convert: base64Of };
}

function chosenConverter(element: SchemaElement, conventions: Conventions): Converter<never> {
  const { type, logical_type: logical, converted_type: converted } = element;
  const annotation = logical?.type ?? converted;
  if (annotation === "DECIMAL") {
    const { precision, scale = 0 } = logical?.type === "DECIMAL" ? logical : element;
    return {
      type: decimalType(precision, scale),
      convert: (raw: Buffer | number | bigint) => decimalOf(typeof raw === "object" ? unscaledOf(raw) : raw, scale),
    };
  }
  if (type === "INT96") return { type: "date", convert: (raw: Buffer) => int96(raw, conventions) };
  if (type === "BOOLEAN") return { type: "boolean", convert: Boolean };
  if (type === "FLOAT") return { type: "number", convert: floatOf };
  if (type === "DOUBLE") return { type: "number", convert: doubleOf };
  if (type === "INT32" || type === "INT64") return ofIntegers(element, conventions);
  return ofBytes(annotation ?? (type === "BYTE_ARRAY" && conventions.binaryAsString ? "STRING" : undefined));
}

export const converterOf = chosenConverter as (element: SchemaElement, conventions: Conventions) => Converter<Physical>;
