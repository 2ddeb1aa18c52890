// Decimal numbers from text, digit for digit.
import { numberOf, type Value } from "../core/json.ts";

/** It takes spellings that JSON does not, such as `+.5` and `007`. Undefined if the text is no number. */
export function parseDecimal(text: string): Value | undefined {
  const [, sign, whole = "", fraction, exponent = ""] = /^(?:\+|(-))?(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i.exec(text) ?? [];
  if (!whole && !fraction) return undefined;
  return numberOf(`${sign ?? ""}${whole.replace(/^0+/, "") || "0"}${fraction ? `.${fraction}` : ""}${exponent}`);
}

export const NUMBER_TEXT = /^([+-]?)(\d+)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?$/;

/** A number times ten to the scale, if that is whole. */
export function parseUnscaled(text: string, scale: number): bigint | undefined {
  const [, sign = "", whole, fraction = "", exponent = "0"] = NUMBER_TEXT.exec(text) ?? [];
  if (whole === undefined || text.length > 1000) return undefined;
  const [digits, shift] = [BigInt(sign + whole + fraction), scale + Number(exponent) - fraction.length];
  const factor = 10n ** BigInt(Math.abs(shift));
  if (shift >= 0) return digits * factor;
  return digits % factor === 0n ? digits / factor : undefined;
}
