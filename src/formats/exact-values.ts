// The values of binary formats as JSON, digit for digit.
import { isUtf8 } from "node:buffer";
import { at, range } from "../core/collections.ts";
import { type Fault, invalidRecord } from "../core/fault.ts";
import { ExactNumber, isSpelledWhole, numberOf, type Value } from "../core/json.ts";
import { memoized } from "../core/memoized.ts";
import type { FromLocal } from "../core/zones.ts";
import { powerOfTen, shortestFloat } from "./decimal-digits.ts";

const DAY_SECONDS = 86_400;
/** The range of a Date. */
const MAX_SECONDS = 8.64e12;

export const integerOf = (value: bigint): Value => numberOf(value.toString());

export function wholeNumberOf(value: number | bigint): Value {
  const number = Number(value);
  return Number.isSafeInteger(number) ? number : integerOf(BigInt(value));
}

/** A whole number keeps its point, or a dynamic mapping would take the field for an integer. NaN has no JSON form. */
export function doubleOf(value: number): Value {
  if (!Number.isFinite(value)) return String(value);
  return isSpelledWhole(value) ? new ExactNumber(Object.is(value, -0) ? "-0.0" : `${value}.0`) : value;
}

export const floatOf = (value: number): Value => doubleOf(shortestFloat(value));

/** From a JSON array of 32-bit floats. Whole ones keep their point, since a field is mapped as a vector by its first. */
export const vectorOf = (text: string): Value =>
  (JSON.parse(text) as number[]).map((item) => floatOf(Math.fround(item)));

export function signedBigEndian(bytes: Uint8Array): bigint {
  return bytes.length === 0 ? 0n : BigInt.asIntN(8 * bytes.length, BigInt(`0x${Buffer.from(bytes).toString("hex")}`));
}

/** A decimal's digits, from the same form. */
export function unscaledOf(bytes: Buffer): number | bigint {
  if (bytes.length === 0) return 0;
  // Most values are small, whatever their column's width, and their first bytes only repeat the sign.
  const start = Math.max(0, bytes.length - 6);
  const low = bytes.readIntBE(start, bytes.length - start);
  let signs = 0;
  while (signs < start && bytes[signs] === (low < 0 ? 0xff : 0)) signs++;
  return signs === start ? low : signedBigEndian(bytes);
}

/** `unscaled` must be whole. */
export function decimalOf(unscaled: number | bigint, scale: number): Value {
  if (Math.abs(scale) > 1000) throw invalidRecord(`A decimal has a scale of ${scale}.`);
  if (scale <= 0) return scale === 0 ? wholeNumberOf(unscaled) : integerOf(BigInt(unscaled) * 10n ** BigInt(-scale));
  // A double keeps up to 15 digits, and has no exponent from a millionth on.
  if (typeof unscaled === "number" && Math.abs(unscaled) < 1e15 && scale <= 6 && unscaled % 10 !== 0) {
    return unscaled / powerOfTen(scale);
  }
  const digits = (unscaled < 0 ? -unscaled : unscaled).toString().padStart(scale + 1, "0");
  const text = `${unscaled < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
  return digits.endsWith("0") ? new ExactNumber(text) : numberOf(text);
}

const TWO_DIGITS = range(60).map((value) => String(value).padStart(2, "0"));
/** From `00:00:` to `23:59:`. */
const MINUTES = TWO_DIGITS.slice(0, 24).flatMap((hour) => TWO_DIGITS.map((minute) => [hour, minute, ""].join(":")));
/** Formatting a date is slow, and a file's rows mostly lie within a few years. */
const dayText = memoized((day: number) => new Date(day * DAY_SECONDS * 1000).toISOString().slice(0, -14), 20_000);

function dayOf(seconds: number): number {
  if (!(Math.abs(seconds) <= MAX_SECONDS)) throw invalidRecord(`${seconds} seconds from 1970 is no date.`);
  return Math.floor(seconds / DAY_SECONDS);
}

export const dateOf = (days: number): string => dayText(dayOf(days * DAY_SECONDS));

function fractionOf(nanoseconds: number): string {
  if (nanoseconds === 0) return "";
  const digits = nanoseconds % 1e6 === 0 ? 3 : nanoseconds % 1e3 === 0 ? 6 : 9;
  return `.${String(nanoseconds / powerOfTen(9 - digits)).padStart(digits, "0")}`;
}

/** RFC 3339, with as many groups of three digits as the fraction needs. */
export function instantOf(seconds: number, nanoseconds: number): string {
  const day = dayOf(seconds);
  const rest = (Math.floor(seconds) - day * DAY_SECONDS) | 0;
  return `${dayText(day)}T${at(MINUTES, (rest / 60) | 0)}${at(TWO_DIGITS, rest % 60)}${fractionOf(nanoseconds)}Z`;
}

/** `digits` is 3 for milliseconds since 1970, 6 for microseconds and 9 for nanoseconds. */
export function timestampOf(ticks: number | bigint, digits: number, fromLocal?: FromLocal): string {
  const perSecond = powerOfTen(digits);
  const isSmall = typeof ticks === "number" && ticks >= 0;
  const rest = isSmall ? ticks % perSecond : (Number(BigInt(ticks) % BigInt(perSecond)) + perSecond) % perSecond;
  const seconds = isSmall ? (ticks - rest) / perSecond : Number((BigInt(ticks) - BigInt(rest)) / BigInt(perSecond));
  return instantOf(fromLocal ? fromLocal(seconds) : seconds, rest * powerOfTen(9 - digits));
}

export const timeOfDay = (ticks: number | bigint, digits: number): string => timestampOf(ticks, digits).slice(11, -1);

export const uuidOf = (bytes: Uint8Array): string =>
  Buffer.from(bytes)
    .toString("hex")
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");

export const base64Of = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64");

export const notUtf8 = (): Fault => invalidRecord("A text value is not valid UTF-8.");

export function utf8Within(bytes: Buffer, start: number, end: number): string {
  const text = bytes.toString(undefined, start, end);
  if (text.includes("\uFFFD") && !isUtf8(bytes.subarray(start, end))) throw notUtf8();
  return text;
}

export const utf8Of = (bytes: Buffer): string => utf8Within(bytes, 0, bytes.length);

const FIRST_GREGORIAN_DAY = -141_427;
/** 1 March of the year 0, by the Julian calendar. */
const JULIAN_EPOCH = -719_470;

/**
 * Older Java writers count the days before October 1582 by the Julian calendar, which shifts a date like 0001-01-01.
 * This gives the day, counted from 1970, that has the same date in the Gregorian calendar.
 */
function fromJulian(days: number): number {
  if (days >= FIRST_GREGORIAN_DAY) return days;
  const century = Math.floor((4 * (days - JULIAN_EPOCH) + 3) / 146_100);
  return days + 2 - century + Math.floor(century / 4);
}

/** `digits` is 0 for seconds since 1970, 3 for milliseconds, and so on. */
export function ticksFromJulian(ticks: bigint, digits: number): bigint {
  if (ticks >= 0n) return ticks;
  const perDay = 86_400n * 10n ** BigInt(digits);
  const day = Number((ticks + 1n) / perDay) - 1;
  return ticks + perDay * BigInt(fromJulian(day) - day);
}

export function dateConverter(isJulian: boolean): (days: number | bigint) => string {
  return (days) => dateOf(isJulian ? fromJulian(Number(days)) : Number(days));
}
