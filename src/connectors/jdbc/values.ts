// From a database's text to JSON, digit for digit.
import { numberOf, type Value } from "../../core/json.ts";
import type { ColumnType } from "../../core/records.ts";
import { localTimesIn } from "../../core/zones.ts";

const TIMESTAMP = /^(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d:\d\d)(\.\d+)?(?:([+-])(\d\d)(?::(\d\d))?(?::(\d\d))?)?)?$/;
/** A valid time with no offset from UTC, which needs only to be spelt otherwise. */
const PLAIN_TIMESTAMP =
  /^\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8]) (?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:\+00)?$/;

/** NaN and the infinities have no JSON number, and stay text. */
export function decodeNumber(text: string): Value {
  return /^-?\d/.test(text) ? numberOf(text) : text;
}

/** Every whole number of so many digits fits 64 signed bits. */
const LONG_DIGITS = 18;

export const decimalType = (precision: number, scale: number): ColumnType =>
  scale === 0 && precision <= LONG_DIGITS ? "integer" : "number";

/** As `geo_point` reads it. */
export const pointOf = (x: Value, y: Value): Value => ({ lon: x, lat: y });
export const POINT: ColumnType = [
  { name: "lon", type: "number" },
  { name: "lat", type: "number" },
];

/** Negative if the first is less, even where a double cannot tell them apart. NaN if either is. */
export function compareNumbers(first: string, second: string): number {
  if (first === second) return 0;
  const difference = Number(first) - Number(second);
  if (difference !== 0) return difference;
  const scaled = (text: string): bigint => {
    const [whole = "", fraction = ""] = text.split(".");
    return BigInt(whole + fraction.padEnd(first.length + second.length, "0"));
  };
  return Number(scaled(first) - scaled(second));
}

/** Whole seconds as milliseconds, with the text's own offset applied, and the fraction apart. */
export function readTime(text: string): { milliseconds: number; fraction: string } | undefined {
  const [, date, time = "00:00:00", fraction = "", sign, hours = 0, minutes = 0, seconds = 0] =
    TIMESTAMP.exec(text) ?? [];
  const offset = (sign === "-" ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  const milliseconds = Date.parse(`${date ?? ""}T${time}Z`) - offset;
  return Number.isNaN(milliseconds) ? undefined : { milliseconds, fraction };
}

/** Gives RFC 3339 in UTC. What is not a point in time, such as `infinity`, stays as it is. */
export function timestampDecoder(timeZone?: string): (text: string) => string {
  const fromLocal = localTimesIn(timeZone);
  const inUtc = timeZone === undefined || timeZone === "UTC" ? PLAIN_TIMESTAMP : undefined;
  return (text) => {
    if (inUtc?.test(text)) return `${text.slice(0, 10)}T${text.slice(11, text.endsWith("+00") ? -3 : undefined)}Z`;
    const time = readTime(text);
    if (!time) return text;
    return `${new Date(1000 * fromLocal(time.milliseconds / 1000)).toISOString().slice(0, -5)}${time.fraction}Z`;
  };
}
