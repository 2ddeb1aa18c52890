// The decimal digits of floating-point numbers, by arithmetic. Going through text takes five to thirty times as long.
import { range } from "../core/collections.ts";

/** The last power of ten that a double holds exactly. To multiply or divide by one of these rounds only once. */
export const MAX_EXACT_POWER = 22;
const POWERS = Float64Array.from(range(2 * MAX_EXACT_POWER + 2), (index) => Number(`1e${index - MAX_EXACT_POWER}`));

export const powerOfTen = (exponent: number): number => POWERS[exponent + MAX_EXACT_POWER] ?? NaN;

/** The power of ten of a positive number's first digit. The number must lie between 1e-22 and 1e22. */
export function exponentOf(size: number): number {
  let exponent = 0;
  while (size >= powerOfTen(exponent + 1)) exponent++;
  while (size < powerOfTen(exponent)) exponent--;
  return exponent;
}

/** Undefined where arithmetic might round otherwise than `toPrecision`: near a tie, or far from 1. */
function quicklyRounded(size: number, exponent: number, digits: number): number | undefined {
  const decimals = digits - 1 - exponent;
  const power = powerOfTen(Math.abs(decimals));
  const scaled = decimals < 0 ? size / power : size * power;
  const whole = Math.floor(scaled + 0.5);
  if (!(Math.abs(whole - scaled) < 0.4999)) return undefined;
  return decimals < 0 ? whole * power : whole / power;
}

/** The shortest decimal that is the same 32-bit float: 1.1, and not 1.100000023841858. */
export function shortestFloat(value: number): number {
  if (value === 0) return value;
  const size = Math.abs(value);
  const exponent = size >= 1e-14 && size < 1e22 ? exponentOf(size) : undefined;
  for (let digits = 6; digits <= 9; digits++) {
    const quick = exponent === undefined ? undefined : quicklyRounded(size, exponent, digits);
    const short = quick ?? Number(size.toPrecision(digits));
    if (Math.fround(short) === size) return value < 0 ? -short : short;
  }
  return value;
}
