// Converts JSON values into CEL's and back.
import { type Document, ExactNumber, isSpelledWhole, numberOf, setOwn, type Value } from "../core/json.ts";

/** A map that an expression makes is a plain object. */
export const isMap = (value: unknown): value is object =>
  value instanceof Map ||
  (typeof value === "object" &&
    value !== null &&
    [null, Object.prototype].includes(Object.getPrototypeOf(value) as object | null));

export const entriesOf = (map: object): [unknown, unknown][] => (map instanceof Map ? [...map] : Object.entries(map));

const significantDigits = (text: string): string => text.replace(/e.*|\D/gi, "").replace(/^0+|(?<!0)0+$/g, "");
/** Whether two spellings of one double are different numbers, which 1.5 and 1.50 are not. */
const differ = (a: string, b: string): boolean => a !== b && significantDigits(a) !== significantDigits(b);

/** The fractions passed to an expression, so that one which comes out unchanged is not rounded. */
export class Fractions {
  readonly #plain: number[] = [];
  #plainSet: Set<number> | undefined;
  /** By their doubles. Null stands for several numbers that round to the same one. */
  readonly #exact = new Map<number, ExactNumber | null>();

  /** Gives the double to compute with. */
  add(fraction: number | ExactNumber): number {
    if (typeof fraction === "number") return (this.#plain.push(fraction), fraction);
    const double = Number(fraction.text);
    const other = this.#exact.get(double);
    if (other === undefined) this.#exact.set(double, fraction);
    else if (other && differ(other.text, fraction.text)) this.#exact.set(double, null);
    return double;
  }

  exactOf(double: number): ExactNumber | undefined {
    const exact = this.#exact.get(double);
    if (exact === null || (exact && differ(exact.text, String(double)) && this.#hasPlain(double))) {
      throw new Error("it gives one of several numbers that a double cannot tell apart; copy that with a plain path");
    }
    return exact;
  }

  #hasPlain(double: number): boolean {
    // Made late, since few records need it and a vector has hundreds of fractions.
    this.#plainSet ??= new Set(this.#plain);
    return this.#plainSet.has(double);
  }
}

/** Integers of any size stay exact; fractions compute as doubles. */
export function toCel(value: Value, fractions: Fractions): unknown {
  if (typeof value === "number") {
    if (Number.isSafeInteger(value)) return BigInt(value);
    // A larger one stands for the digits that it is spelled with, which the double only comes close to.
    return isSpelledWhole(value) ? BigInt(String(value)) : fractions.add(value);
  }
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => toCel(item, fractions));
  if (value instanceof ExactNumber) return /^-?\d+$/.test(value.text) ? BigInt(value.text) : fractions.add(value);
  // A Map, because the library misreads an object with a field called `constructor`.
  return new Map(Object.entries(value).map(([field, item]) => [field, toCel(item, fractions)]));
}

function documentOf(entries: Iterable<[unknown, unknown]>, fractions: Fractions): Document {
  const document: Document = {};
  for (const [field, item] of entries) setOwn(document, String(field), fromCel(item, fractions));
  return document;
}

export function fromCel(value: unknown, fractions: Fractions): Value {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "bigint") return numberOf(value.toString());
  if (typeof value === "number" && Number.isFinite(value)) {
    // A whole double keeps its point, or a dynamic mapping would take the field for an integer.
    return fractions.exactOf(value) ?? (isSpelledWhole(value) ? new ExactNumber(`${value}.0`) : value);
  }
  if (Array.isArray(value)) return value.map((item) => fromCel(item, fractions));
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (isMap(value)) return documentOf(entriesOf(value), fractions);
  throw new Error("the result has no JSON form; it may be infinite, a duration, a uint or an optional");
}
