// The messages that stand for one value, such as a time or a decimal, and are indexed as that value.
import { invalidRecord } from "../../core/fault.ts";
import type { Value } from "../../core/json.ts";
import type { ColumnType } from "../../core/records.ts";
import { parseDecimal } from "../decimal-text.ts";
import { decimalOf, instantOf, signedBigEndian, timeOfDay } from "../exact-values.ts";

export interface WellKnown {
  /** Absent where it varies. `OF_FIELD` is the type of the message's only field. */
  type?: ColumnType | typeof OF_FIELD;
  /** From the values of its fields, in the order of their numbers. */
  valueOf: (fields: Value[]) => Value;
}

export const OF_FIELD = "ofField";
const BILLION = 1e9;

const wholeNumbers = (fields: Value[]): number[] => fields.map((field) => Number(JSON.stringify(field)));
const padded = (number: number, digits: number): string => String(number).padStart(digits, "0");
const textOf = (value: Value | undefined): string => (typeof value === "string" ? value : "");

function timestamp(fields: Value[]): Value {
  const [seconds = 0, nanos = 0] = wholeNumbers(fields);
  // Some writers give a time before 1970 with negative nanoseconds.
  const carried = Math.floor(nanos / BILLION);
  return instantOf(seconds + carried, nanos - carried * BILLION);
}

function duration([seconds = 0, nanos = 0]: Value[]): Value {
  const total = BigInt(JSON.stringify(seconds)) * BigInt(BILLION) + BigInt(JSON.stringify(nanos));
  const digits = String(total < 0n ? -total : total).padStart(10, "0");
  const fraction = `.${digits.slice(-9)}`.replace(/\.?(000)+$/, "");
  return `${total < 0n ? "-" : ""}${digits.slice(0, -9)}${fraction}s`;
}

/** A zero leaves that part out, as in a card's expiry or a birthday. */
function date(fields: Value[]): Value {
  const [year = 0, ...rest] = wholeNumbers(fields);
  const monthAndDay = rest.filter(Boolean).map((part) => `-${padded(part, 2)}`);
  if (year === 0 && monthAndDay.length === 0) return null;
  return (year === 0 ? "-" : padded(year, 4)) + monthAndDay.join("");
}

function time(fields: Value[]): Value {
  const [hours = 0, minutes = 0, seconds = 0, nanos = 0] = wholeNumbers(fields);
  const fraction = timeOfDay(BigInt(nanos), 9).slice("00:00:00".length);
  return [hours, minutes, seconds].map((part) => padded(part, 2)).join(":") + fraction;
}

/** An empty one is zero. */
function decimalText([text]: Value[]): Value {
  const number = parseDecimal(textOf(text) || "0");
  if (number === undefined) throw invalidRecord("A google.type.Decimal holds no number.");
  return number;
}

function decimalBytes([unscaled, , scale]: Value[]): Value {
  return decimalOf(signedBigEndian(Buffer.from(textOf(unscaled), "base64")), Number(scale));
}

const onlyField = ([value = null]: Value[]): Value => value;
const WRAPPED = ["Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes"];

export const WELL_KNOWN = new Map<string, WellKnown>([
  ...WRAPPED.map((name): [string, WellKnown] => [
    `.google.protobuf.${name}Value`,
    { type: OF_FIELD, valueOf: onlyField },
  ]),
  [".google.protobuf.Struct", { valueOf: onlyField }],
  [".google.protobuf.ListValue", { valueOf: onlyField }],
  [".google.protobuf.Value", { valueOf: onlyField }],
  [".google.protobuf.FieldMask", { type: "text", valueOf: ([paths]) => (paths as string[]).join() }],
  [".google.protobuf.Timestamp", { type: "date", valueOf: timestamp }],
  [".google.protobuf.Duration", { type: "text", valueOf: duration }],
  [".google.type.Date", { type: "date", valueOf: date }],
  [".google.type.TimeOfDay", { type: "text", valueOf: time }],
  [".google.type.Decimal", { type: "number", valueOf: decimalText }],
  [".confluent.type.Decimal", { type: "number", valueOf: decimalBytes }],
]);

function counted(count: (parts: number[]) => number): WellKnown {
  return { type: "integer", valueOf: (fields) => count(wholeNumbers(fields)) };
}

const millisOf = (seconds: number, nanos: number): number => 1000 * seconds + Math.floor(nanos / 1e6);

/** As Kafka Connect counts them: a date in days since 1970, and the others in milliseconds. */
export const WITH_COUNTED_TIMES = new Map<string, WellKnown>([
  ...WELL_KNOWN,
  [".google.protobuf.Timestamp", counted(([seconds = 0, nanos = 0]) => millisOf(seconds, nanos))],
  [
    ".google.type.Date",
    counted(([year = 0, month = 0, day = 0]) => new Date(0).setUTCFullYear(year, month - 1, day) / 864e5),
  ],
  [
    ".google.type.TimeOfDay",
    counted(([hours = 0, minutes = 0, seconds = 0, nanos = 0]) =>
      millisOf(3600 * hours + 60 * minutes + seconds, nanos),
    ),
  ],
]);
