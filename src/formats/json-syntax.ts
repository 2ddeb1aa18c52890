// Checks JSON's syntax without building anything, for records that go to the index as they are.
// Each function takes the position of a token, and gives the one after it, or INVALID.
import { isUtf8 } from "node:buffer";
import { type Document, parseExact, setOwn } from "../core/json.ts";
import { MAX_NESTING } from "../core/limits.ts";

const INVALID = -1;
const [QUOTE, BACKSLASH, COMMA, COLON, MINUS, PLUS, POINT] = [0x22, 0x5c, 0x2c, 0x3a, 0x2d, 0x2b, 0x2e];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY, ZERO, NINE] = [0x7b, 0x7d, 0x5b, 0x5d, 0x30, 0x39];
const [LOWER_E, UPPER_E] = [0x65, 0x45];
const [LOWER_F, LOWER_T, LOWER_U] = [0x66, 0x74, 0x75];

function tableOf(characters: string): Uint8Array {
  const table = new Uint8Array(256);
  for (const byte of Buffer.from(characters)) table[byte] = 1;
  return table;
}

const [SHORT_ESCAPES, HEX_DIGITS] = [tableOf('"\\/bfnrt'), tableOf("0123456789abcdefABCDEF")];

/** Where the fields of the object that was checked last are. Whoever wants a few of them then needs no second pass. */
let checked: Buffer | undefined;
/** For each top-level field: where its name begins and ends, with the quotes, and where its value begins and ends. */
const places: number[] = [];
let placeCount = 0;

/** The bits of every byte in the current line's strings. A line of ASCII needs no look at its encoding. */
let stringBits = 0;
/** Where the last escape was seen, and whether a top-level name of the current line has one. */
let [lastEscape, hasEscapedName] = [-1, false];

const byteAt = (bytes: Buffer, at: number): number => (at < bytes.length ? (bytes[at] ?? 0) : 0);

function pastSpace(bytes: Buffer, from: number): number {
  let at = from;
  for (let byte = byteAt(bytes, at); byte === 0x20 || byte === 0x09 || byte === 0x0d;) byte = byteAt(bytes, ++at);
  return at;
}

function pastWord(bytes: Buffer, at: number, word: string): number {
  for (let index = 0; index < word.length; index++) {
    if (byteAt(bytes, at + index) !== word.charCodeAt(index)) return INVALID;
  }
  return at + word.length;
}

function pastEscape(bytes: Buffer, at: number): number {
  lastEscape = at;
  const kind = byteAt(bytes, at + 1);
  if (kind !== LOWER_U) return SHORT_ESCAPES[kind] ? at + 2 : INVALID;
  for (let digit = at + 2; digit < at + 6; digit++) if (!HEX_DIGITS[byteAt(bytes, digit)]) return INVALID;
  return at + 6;
}

function pastString(bytes: Buffer, from: number): number {
  if (byteAt(bytes, from) !== QUOTE) return INVALID;
  for (let at = from + 1, bits = 0; at !== INVALID;) {
    const byte = byteAt(bytes, at);
    if (byte === QUOTE) {
      stringBits |= bits;
      return at + 1;
    }
    bits |= byte;
    if (byte < 0x20) break;
    at = byte === BACKSLASH ? pastEscape(bytes, at) : at + 1;
  }
  return INVALID;
}

function pastDigits(bytes: Buffer, from: number): number {
  let at = from;
  for (let byte = byteAt(bytes, at); byte >= ZERO && byte <= NINE;) byte = byteAt(bytes, ++at);
  return at === from ? INVALID : at;
}

function pastNumber(bytes: Buffer, from: number): number {
  let at = byteAt(bytes, from) === MINUS ? from + 1 : from;
  at = byteAt(bytes, at) === ZERO ? at + 1 : pastDigits(bytes, at);
  if (at !== INVALID && byteAt(bytes, at) === POINT) at = pastDigits(bytes, at + 1);
  if (at === INVALID || (byteAt(bytes, at) !== LOWER_E && byteAt(bytes, at) !== UPPER_E)) return at;
  const sign = byteAt(bytes, at + 1);
  return pastDigits(bytes, sign === PLUS || sign === MINUS ? at + 2 : at + 1);
}

function pastField(bytes: Buffer, from: number, depth: number): number {
  const nameEnd = pastString(bytes, from);
  const colon = nameEnd === INVALID ? bytes.length : pastSpace(bytes, nameEnd);
  if (byteAt(bytes, colon) !== COLON) return INVALID;
  if (depth === 1 && lastEscape > from) hasEscapedName = true;
  const start = pastSpace(bytes, colon + 1);
  const end = pastValue(bytes, start, depth);
  if (depth > 1) return end;
  places[placeCount++] = from;
  places[placeCount++] = nameEnd;
  places[placeCount++] = start;
  places[placeCount++] = end;
  return end;
}

function pastMembers(bytes: Buffer, from: number, close: number, depth: number): number {
  if (depth > MAX_NESTING) return INVALID;
  let at = pastSpace(bytes, from + 1);
  if (byteAt(bytes, at) === close) return at + 1;
  for (;;) {
    at = close === CLOSE_OBJECT ? pastField(bytes, at, depth) : pastValue(bytes, at, depth);
    if (at === INVALID) return INVALID;
    at = pastSpace(bytes, at);
    if (byteAt(bytes, at) !== COMMA) return byteAt(bytes, at) === close ? at + 1 : INVALID;
    at = pastSpace(bytes, at + 1);
  }
}

function pastValue(bytes: Buffer, at: number, depth: number): number {
  const first = byteAt(bytes, at);
  if (first === QUOTE) return pastString(bytes, at);
  if (first === OPEN_OBJECT) return pastMembers(bytes, at, CLOSE_OBJECT, depth + 1);
  if (first === OPEN_ARRAY) return pastMembers(bytes, at, CLOSE_ARRAY, depth + 1);
  if (first <= NINE) return pastNumber(bytes, at);
  return pastWord(bytes, at, first === LOWER_T ? "true" : first === LOWER_F ? "false" : "null");
}

/** Whether the bytes are one JSON object, in UTF-8, on one line and within the nesting limit. */
export function isJsonObject(bytes: Buffer): boolean {
  stringBits = placeCount = 0;
  lastEscape = -1;
  hasEscapedName = false;
  const start = pastSpace(bytes, 0);
  const end = byteAt(bytes, start) === OPEN_OBJECT ? pastValue(bytes, start, 0) : INVALID;
  const isValid = end !== INVALID && pastSpace(bytes, end) === bytes.length && (stringBits < 0x80 || isUtf8(bytes));
  checked = isValid ? bytes : undefined;
  return isValid;
}

function isName(bytes: Buffer, start: number, end: number, name: Buffer): boolean {
  if (end - start !== name.length) return false;
  for (let index = 1; index < name.length - 1; index++) if (bytes[start + index] !== name[index]) return false;
  return true;
}

function holdsEscape(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (bytes[at] === BACKSLASH) return true;
  return false;
}

/**
 * Gives a function that finds some top-level fields, and hands over where each one's value begins and ends. A field that
 * is there twice is found twice. The function returns false, having found none, unless `isJsonObject` holds.
 */
export function fieldFinder(
  fields: readonly string[],
): (bytes: Buffer, onField: (field: string, start: number, end: number) => void) => boolean {
  const wanted = fields.map((field) => ({ field, name: Buffer.from(JSON.stringify(field)) }));
  function fieldAt(bytes: Buffer, start: number, end: number): string | undefined {
    if (hasEscapedName && holdsEscape(bytes, start, end)) {
      const field = JSON.parse(bytes.toString("utf8", start, end)) as string;
      return fields.includes(field) ? field : undefined;
    }
    for (const { field, name } of wanted) if (isName(bytes, start, end, name)) return field;
    return undefined;
  }
  return (bytes, onField) => {
    if (bytes !== checked && !isJsonObject(bytes)) return false;
    for (let place = 0; place < placeCount; place += 4) {
      const field = fieldAt(bytes, places[place] ?? 0, places[place + 1] ?? 0);
      if (field !== undefined) onField(field, places[place + 2] ?? 0, places[place + 3] ?? 0);
    }
    return true;
  };
}

/** Gives a function that parses only some top-level fields. That gives undefined unless `isJsonObject` holds. */
export function partialParser(fields: readonly string[]): (bytes: Buffer) => Document | undefined {
  const find = fieldFinder(fields);
  return (bytes) => {
    const document: Document = {};
    const isObject = find(bytes, (field, start, end) => {
      const isPlainText = bytes[start] === QUOTE && !holdsEscape(bytes, start, end);
      const text = isPlainText ? bytes.toString("utf8", start + 1, end - 1) : bytes.toString("utf8", start, end);
      setOwn(document, field, isPlainText ? text : parseExact(text));
    });
    return isObject ? document : undefined;
  };
}
