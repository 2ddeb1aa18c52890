// JSON values into CEL and back. Integers of any size stay exact; fractions compute as doubles.
import { type Document, ExactNumber, numberOf, setOwn, type Value } from "../core/json.ts";

/** The spelling of each fraction that went in, so that one which comes out untouched is not rounded. */
export type Spellings = Map<number, ExactNumber>;

export function toCel(value: Value, spellings: Spellings): unknown {
  if (typeof value === "number") return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => toCel(item, spellings));
  if (value instanceof ExactNumber) {
    if (/^-?\d+$/.test(value.text)) return BigInt(value.text);
    spellings.set(Number(value.text), value);
    return Number(value.text);
  }
  // A Map, because the library misreads an object with a field called `constructor`.
  return new Map(Object.entries(value).map(([field, item]) => [field, toCel(item, spellings)]));
}

function documentOf(entries: Iterable<[unknown, unknown]>, spellings: Spellings): Document {
  const document: Document = {};
  for (const [field, item] of entries) setOwn(document, String(field), fromCel(item, spellings));
  return document;
}

export function fromCel(value: unknown, spellings: Spellings): Value {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "bigint") return numberOf(value.toString());
  if (typeof value === "number" && Number.isFinite(value)) {
    // A whole double keeps its point, or a dynamic mapping would take the field for an integer.
    return spellings.get(value) ?? (Number.isSafeInteger(value) ? new ExactNumber(`${value}.0`) : value);
  }
  if (Array.isArray(value)) return value.map((item) => fromCel(item, spellings));
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (value instanceof Map) return documentOf(value, spellings);
  if (typeof value === "object" && [null, Object.prototype].includes(Object.getPrototypeOf(value) as object | null)) {
    return documentOf(Object.entries(value), spellings);
  }
  throw new Error("the result has no JSON form; it may be infinite, a duration, a uint or an optional");
}
