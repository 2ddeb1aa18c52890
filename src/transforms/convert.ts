import { isIP } from "node:net";
import type { Conversion } from "../api/transforms.ts";
import { excerpt, invalidRecord } from "../core/fault.ts";
import { numberOf, type Value } from "../core/json.ts";

const NUMBER = /^([+-]?)(\d*)(?:\.(\d*))?([eE][+-]?\d+)?$/;
const BOOLEANS = new Map([
  ...["true", "t", "yes", "y", "1"].map((word) => [word, true] as const),
  ...["false", "f", "no", "n", "0"].map((word) => [word, false] as const),
]);

/** Rewrites a number in JSON's syntax, keeping every digit. */
function toNumber(text: string, type: "integer" | "float", wasText: boolean): Value | undefined {
  const [, sign, whole = "", fraction = "", exponent = ""] = NUMBER.exec(text) ?? [];
  if (whole + fraction === "") return undefined;
  const integer = (sign === "-" ? "-" : "") + (whole.replace(/^0+/, "") || "0");
  if (type === "float") return numberOf(`${integer}.${fraction || "0"}${exponent}`);
  // 1.000 is one in London and a thousand in Lisbon.
  const isWhole = exponent === "" && /^0*$/.test(fraction) && !(wasText && fraction.length === 3);
  return isWhole ? numberOf(integer) : undefined;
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

/** Blank text becomes null. */
export function convert(value: Value, type: Conversion): Value {
  const text = asText(value);
  if (type === "string") return text;
  if (text.trim() === "") return null;
  if (type === "ip") return toAddress(text.trim());

  const converted =
    type === "boolean"
      ? BOOLEANS.get(text.trim().toLowerCase())
      : toNumber(text.trim().replace(/^\u2212/, "-"), type, typeof value === "string");
  if (converted !== undefined) return converted;
  const hint = type === "boolean" ? `Those are ${[...BOOLEANS.keys()].join(", ")}.` : numberHint(text.trim());
  const problem = `${JSON.stringify(excerpt(text, 80))} is not ${type === "integer" ? "an" : "a"} ${type}.`;
  throw invalidRecord(hint ? `${problem} ${hint}` : problem);
}
