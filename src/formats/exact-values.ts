// The values of binary formats as JSON, digit for digit.
import { isUtf8 } from "node:buffer";
import { invalidRecord } from "../core/fault.ts";
import { ExactNumber, numberOf, type Value } from "../core/json.ts";
import type { FromLocal } from "../core/zones.ts";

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
  return Number.isSafeInteger(value) ? new ExactNumber(Object.is(value, -0) ? "-0.0" : `${value}.0`) : value;
}

/** The shortest decimal that is the same 32-bit float: 1.1, and not 1.100000023841858. */
export function shortestFloat(value: number): number {
  for (let digits = 6; digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (value !== 0 && Math.fround(short) === value) return short;
  }
  return value;
}

export const floatOf = (value: number): Value => doubleOf(shortestFloat(value));

/** From a JSON array of 32-bit floats. Whole ones keep their point, since a field is mapped as a vector by its first. */
export const vectorOf = (text: string): Value =>
  (JSON.parse(text) as number[]).map((item) => floatOf(Math.fround(item)));

export function signedBigEndian(bytes: Uint8Array): bigint {
  return bytes.length === 0 ? 0n : BigInt.asIntN(8 * bytes.length, BigInt(`0x${Buffer.from(bytes).toString("hex")}`));
}

export function decimalOf(unscaled: bigint, scale: number): Value {
  if (Math.abs(scale) > 1000) throw invalidRecord(`A decimal has a scale of ${scale}.`);
  if (scale <= 0) return integerOf(unscaled * 10n ** BigInt(-scale));
  const digits = (unscaled < 0n ? -unscaled : unscaled).toString().padStart(scale + 1, "0");
  return numberOf(`${unscaled < 0n ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`);
}

const twoDigits = (value: number): string => (value < 10 ? `0${value}` : String(value));
/** Formatting a date is slow, and neighbouring rows mostly have the same one. */
const latest = { day: NaN, text: "" };

function upToSeconds(seconds: number): string {
  if (!(Math.abs(seconds) <= MAX_SECONDS)) throw invalidRecord(`${seconds} seconds from 1970 is no date.`);
  const day = Math.floor(seconds / DAY_SECONDS);
  if (day !== latest.day) {
    latest.day = day;
    latest.text = new Date(day * DAY_SECONDS * 1000).toISOString().slice(0, -13);
  }
  const rest = Math.floor(seconds) - day * DAY_SECONDS;
  return `${latest.text}${twoDigits(Math.floor(rest / 3600))}:${twoDigits(Math.floor(rest / 60) % 60)}:${twoDigits(rest % 60)}`;
}

export const dateOf = (days: number): string => upToSeconds(days * DAY_SECONDS).slice(0, -9);

/** RFC 3339, with as many groups of three digits as the fraction needs. */
export function instantOf(seconds: number, nanoseconds: number): string {
  const fraction =
    nanoseconds === 0
      ? ""
      : `.${String(nanoseconds)
          .padStart(9, "0")
          .replace(/(000)+$/, "")}`;
  return `${upToSeconds(seconds)}${fraction}Z`;
}

/** `digits` is 3 for milliseconds since 1970, 6 for microseconds and 9 for nanoseconds. */
export function timestampOf(ticks: bigint, digits: number, fromLocal?: FromLocal): string {
  const perSecond = BigInt(10 ** digits);
  const rest = ((ticks % perSecond) + perSecond) % perSecond;
  const seconds = Number((ticks - rest) / perSecond);
  return instantOf(fromLocal ? fromLocal(seconds) : seconds, Number(rest) * 10 ** (9 - digits));
}

export const timeOfDay = (ticks: bigint, digits: number): string => timestampOf(ticks, digits).slice(11, -1);

export const uuidOf = (bytes: Uint8Array): string =>
  Buffer.from(bytes)
    .toString("hex")
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");

export const base64Of = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64");

export function utf8Of(bytes: Buffer): string {
  const text = bytes.toString();
  if (text.includes("\uFFFD") && !isUtf8(bytes)) throw invalidRecord("A text value is not valid UTF-8.");
  return text;
}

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
