import { isIP } from "node:net";
import type { Conversion } from "../api/transforms.ts";
import { excerpt, invalidRecord } from "../core/fault.ts";
import { numberOf, type Value } from "../core/json.ts";

const NUMBER = /^([+-]?)(\d*)(?:\.(\d*))?([eE][+-]?\d+)?$/;
const HEXADECIMAL = /^([+-]?)(0x[\da-f]{1,32})$/i;
const BOOLEANS = new Map([
  ...["true", "t", "yes", "y", "1"].map((word) => [word, true] as const),
  ...["false", "f", "no", "n", "0"].map((word) => [word, false] as const),
]);
/** A spreadsheet writes a number of this many digits with an exponent, and only its first digits. */
const ROUNDED_DIGITS = 12;
const MAX_EXPONENT = 400;

/** The same number in decimal digits, if it is hexadecimal or a truth value. */
function inDecimal(text: string): string {
  const [, sign = "", hexadecimal] = HEXADECIMAL.exec(text) ?? [];
  if (hexadecimal) return sign + String(BigInt(hexadecimal));
  return /^(true|false)$/i.test(text) ? String(Number(text.length === 4)) : text;
}

/** The digits before and after the point once the exponent is applied, and how many zeros that added. */
function shifted(whole: string, fraction: string, exponent: string): [string, string, number] | undefined {
  const shift = Number(exponent.slice(1));
  if (Math.abs(shift) > MAX_EXPONENT) return undefined;
  const point = Math.max(0, whole.length + shift);
  const digits = (whole.padStart(-shift, "0") + fraction).padEnd(point, "0");
  return [digits.slice(0, point), digits.slice(point), shift - fraction.length];
}

const signed = (sign: string, digits: string): string => (sign === "-" ? "-" : "") + (digits.replace(/^0+/, "") || "0");

/** Rewrites a number in JSON's syntax, keeping every digit. */
function toNumber(text: string, type: "integer" | "float", wasText: boolean): Value | undefined {
  const [, sign = "", whole = "", fraction = "", exponent = ""] = NUMBER.exec(inDecimal(text)) ?? [];
  if (whole + fraction === "") return undefined;
  if (type === "float") return numberOf(`${signed(sign, whole)}.${fraction || "0"}${exponent}`);
  const [before, after = "", zeros = 0] = shifted(whole, fraction, exponent) ?? [];
  if (before === undefined || !/^0*$/.test(after)) return undefined;
  // 1.000 is one in London and a thousand in Lisbon.
  const isAmbiguous = exponent === "" ? fraction.length === 3 : zeros > 0 && before.length >= ROUNDED_DIGITS;
  return wasText && isAmbiguous ? undefined : numberOf(signed(sign, before));
}

/** A number with its fraction cut off. Any other text is given back as it is. */
export function truncated(text: string): string {
  if (!/[.eE]/.test(text)) return text;
  const [, sign = "", whole = "", fraction = "", exponent = ""] = NUMBER.exec(text.trim()) ?? [];
  const [before] = (whole + fraction === "" ? undefined : shifted(whole, fraction, exponent)) ?? [];
  return before === undefined ? text : signed(/[1-9]/.test(before) ? sign : "", before);
}

const HINTS: [RegExp, string][] = [
  [
    /^[+-]?[\d.]+e[+-]?\d+$/i,
    "It has an exponent, and a spreadsheet that writes one drops digits. Convert it to float.",
  ],
  [/^[+-]?\d*\.(?!\d{3}$)\d+$/, "It has a fraction. Convert it to float."],
  [/[\p{Sc}%]/u, "Remove its currency or percent sign first, with `set` and replace()."],
  [/^\(.*\)$|\d-$/, "A negative number must begin with a minus sign."],
  [/\d[.,'’\s]\d/, "Separators are never guessed: remove them first with `set` and replace()."],
  [/^(#?n\/?a|null|none|nan|\\N|-+)$/i, "If it stands for no value, set the field to null first, under a `when`."],
];

const numberHint = (text: string): string | undefined =>
  HINTS.find(([pattern]) => pattern.test(text.slice(0, 80)))?.[1];

function toAddress(text: string): string {
  // The index refuses an address that names its interface, as fe80::1%eth0 does.
  if (isIP(text) !== 0) return text.replace(/%.*/, "");
  throw invalidRecord(`${JSON.stringify(excerpt(text, 80))} is not an IP address.`);
}

/** A string as it is, and any other value as JSON. */
export const asText = (value: Value): string => (typeof value === "string" ? value : JSON.stringify(value));

/** Changes a value, or each value of a list. Null stays null. */
export function itemByItem(change: (value: Value) => Value): (value: Value) => Value {
  const each = (value: Value): Value =>
    Array.isArray(value) ? value.map(each) : value === null ? null : change(value);
  return each;
}

/** Blank text becomes null. */
export function convert(value: Value, type: Conversion): Value {
  const text = asText(value);
  if (type === "string") return text;
  if (type === "integer" && /^[1-9]\d{0,14}$/.test(text)) return Number(text);
  if (text.trim() === "") return null;
  if (type === "ip") return toAddress(text.trim());

  const converted =
    type === "boolean"
      ? BOOLEANS.get(
          text
            .trim()
            .toLowerCase()
            .replace(/(?<=^[01])\.0+$/, ""),
        )
      : toNumber(text.trim().replace(/^\u2212/, "-"), type, typeof value === "string");
  if (converted !== undefined) return converted;
  const hint = type === "boolean" ? `Those are ${[...BOOLEANS.keys()].join(", ")}.` : numberHint(text.trim());
  const problem = `${JSON.stringify(excerpt(text, 80))} is not ${type === "integer" ? "an" : "a"} ${type}.`;
  throw invalidRecord(hint ? `${problem} ${hint}` : problem);
}
