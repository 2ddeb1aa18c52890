// Converts JSON values into CEL's and back.
import { type Document, ExactNumber, isSpelledWhole, numberOf, setOwn, type Value } from "../core/json.ts";

/** A map that an expression makes is a plain object. */
export const isMap = (value: unknown): value is object =>
  value instanceof Map ||
  (typeof value === "object" &&
    value !== null &&
    [null, Object.prototype].includes(Object.getPrototypeOf(value) as object | null));

export const entriesOf = (map: object): [unknown, unknown][] => (map instanceof Map ? [...map] : Object.entries(map));

/** The exact text of each fraction passed to an expression, so that one which comes out unchanged is not rounded. */
export type ExactNumbers = Map<number, ExactNumber>;

/** Integers of any size stay exact; fractions compute as doubles. */
export function toCel(value: Value, exact: ExactNumbers): unknown {
  if (typeof value === "number") {
    if (Number.isSafeInteger(value)) return BigInt(value);
    // A larger one stands for the digits that it is spelled with, which the double only comes close to.
    return isSpelledWhole(value) ? BigInt(String(value)) : value;
  }
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => toCel(item, exact));
  if (value instanceof ExactNumber) {
    if (/^-?\d+$/.test(value.text)) return BigInt(value.text);
    exact.set(Number(value.text), value);
    return Number(value.text);
  }
  // A Map, because the library misreads an object with a field called `constructor`.
  return new Map(Object.entries(value).map(([field, item]) => [field, toCel(item, exact)]));
}

function documentOf(entries: Iterable<[unknown, unknown]>, exact: ExactNumbers): Document {
  const document: Document = {};
  for (const [field, item] of entries) setOwn(document, String(field), fromCel(item, exact));
  return document;
}

export function fromCel(value: unknown, exact: ExactNumbers): Value {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "bigint") return numberOf(value.toString());
  if (typeof value === "number" && Number.isFinite(value)) {
    // A whole double keeps its point, or a dynamic mapping would take the field for an integer.
    return exact.get(value) ?? (isSpelledWhole(value) ? new ExactNumber(`${value}.0`) : value);
  }
  if (Array.isArray(value)) return value.map((item) => fromCel(item, exact));
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (isMap(value)) return documentOf(entriesOf(value), exact);
  throw new Error("the result has no JSON form; it may be infinite, a duration, a uint or an optional");
}
