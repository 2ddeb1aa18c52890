import { Fault, invalidRecord, messageOf } from "./fault.ts";
import { MAX_NESTING } from "./limits.ts";

declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

/** A number that a JavaScript double would respell or round, such as 1.0 or 9223372036854775807. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toJSON(): unknown {
    return JSON.rawJSON(this.text);
  }
}

export type Value = null | boolean | string | number | ExactNumber | Value[] | Document;
export interface Document {
  [field: string]: Value;
}

export function isDocument(value: unknown): value is Document {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** `text` must be a JSON number. */
export function numberOf(text: string): number | ExactNumber {
  const number = Number(text);
  return String(number) === text ? number : new ExactNumber(text);
}

/** Whether JSON spells a number with no point and no exponent. */
export const isSpelledWhole = (value: number): boolean => Number.isInteger(value) && Math.abs(value) < 1e21;

export function getOwn<T = Value>(document: Record<string, T>, field: string): T | undefined {
  return Object.hasOwn(document, field) ? document[field] : undefined;
}

/** Plain assignment would take the field `__proto__` for the prototype. */
export function setOwn(document: Document, field: string, value: Value): void {
  if (field !== "__proto__") document[field] = value;
  else Object.defineProperty(document, field, { value, enumerable: true, writable: true, configurable: true });
}

/**
 * Gives a function that makes documents with these fields, all null. Filling one in is quicker than adding each field,
 * which for more than a few also leaves a hash table that is slow to read.
 */
export function blankDocuments(fields: readonly string[]): () => Document {
  const blank = Object.fromEntries(fields.map((field) => [field, null]));
  return () => ({ ...blank });
}

/** Objects merge field by field; anything else is replaced. */
export function merge(base: Document, patch: Document): Document {
  const merged = { ...base };
  for (const [field, value] of Object.entries(patch)) {
    const old = getOwn(base, field);
    setOwn(merged, field, isDocument(old) && isDocument(value) ? merge(old, value) : value);
  }
  return merged;
}

export const nestedTooDeeply = (): Fault => invalidRecord(`The record is nested more than ${MAX_NESTING} levels deep.`);

const [QUOTE, PLUS, MINUS, POINT, ZERO, NINE, BACKSLASH] = [0x22, 0x2b, 0x2d, 0x2e, 0x30, 0x39, 0x5c];
const [UPPER_E, LOWER_E, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x45, 0x65, 0x5b, 0x5d, 0x7b, 0x7d];
const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
/** A double keeps every decimal of so many digits. */
export const DOUBLE_DIGITS = 15;

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

/** True of most numbers that a double spells the same, which spares converting them. It takes none with an exponent. */
function isPlainNumber(text: string, start: number, point: number, end: number): boolean {
  const first = text.charCodeAt(start) === MINUS ? start + 1 : start;
  if (point < 0) {
    // Times in microseconds have one digit more, and are still below 2^53.
    const mostDigits = DOUBLE_DIGITS + Number(text.charCodeAt(first) < NINE);
    return end - first <= mostDigits && (first === start || text.charCodeAt(first) !== ZERO);
  }
  if (end - first > DOUBLE_DIGITS + 1 || text.charCodeAt(end - 1) === ZERO) return false;
  // Below a millionth, a double is spelled with an exponent.
  return end - point <= 7 || text.charCodeAt(point + 6) !== ZERO || !text.startsWith("0.000000", first);
}

/**
 * Rewrites each number that a double would respell as `[1e999,"its text"]`, for `restoreExact` to find after parsing.
 * Nothing else can parse to an infinity, since every number that would is rewritten. Invalid JSON stays invalid.
 */
function markExact(text: string, maxDepth: number): string {
  let marked = "";
  let copied = 0;
  for (let at = 0, depth = 0; at < text.length; at++) {
    let code = text.charCodeAt(at);
    if (code === QUOTE) {
      at = closingQuote(text, at);
    } else if (code === OPEN_ARRAY || code === OPEN_OBJECT) {
      if (++depth > maxDepth) throw nestedTooDeeply();
    } else if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) {
      depth--;
    } else if (code === MINUS || (code >= ZERO && code <= NINE)) {
      let end = at + 1;
      let point = -1;
      let hasExponent = false;
      for (; end < text.length; end++) {
        code = text.charCodeAt(end);
        if (code >= ZERO && code <= NINE) continue;
        if (code === POINT) point = end;
        else if (code === LOWER_E || code === UPPER_E || code === PLUS || code === MINUS) hasExponent = true;
        else break;
      }
      if (hasExponent || !isPlainNumber(text, at, point, end)) {
        const number = text.slice(at, end);
        if (String(Number(number)) !== number && JSON_NUMBER.test(number)) {
          marked += `${text.slice(copied, at)}[1e999,"${number}"]`;
          copied = end;
        }
      }
      at = end - 1;
    }
  }
  return copied === 0 ? text : marked + text.slice(copied);
}

function restoreExact(value: Value[] | Document): Value {
  if (Array.isArray(value)) {
    if (value[0] === Infinity) return new ExactNumber(value[1] as string);
    for (let index = 0; index < value.length; index++) {
      const item = value[index];
      if (typeof item === "object" && item !== null) value[index] = restoreExact(item as Document);
    }
  } else {
    for (const field in value) {
      const item = value[field];
      if (typeof item === "object" && item !== null) setOwn(value, field, restoreExact(item as Document));
    }
  }
  return value;
}

/** A reviver could keep the numbers too, but makes parsing several times slower. */
function parseMarked(text: string, marked: string): Value {
  if (marked.length === text.length) return JSON.parse(text) as Value;
  try {
    return restoreExact(JSON.parse(marked) as Document);
  } catch (error) {
    // This throws the error that quotes the text as it was given.
    JSON.parse(text);
    throw error;
  }
}

export const parseExact = (text: string): Value => parseMarked(text, markExact(text, Infinity));

/** Parses a record's JSON, blaming the record for whatever is wrong with it. */
export function parseRecordJson(text: string): Value {
  const marked = markExact(text, text.length <= 2 * MAX_NESTING ? Infinity : MAX_NESTING);
  try {
    return parseMarked(text, marked);
  } catch (error) {
    throw invalidRecord(`Not valid JSON: ${messageOf(error)}.`);
  }
}
