// Checks JSON's syntax without building anything, for records that go to the index as they are.
// Each function takes the position of a token, and gives the one after it, or INVALID.
import { isUtf8 } from "node:buffer";
import { MAX_NESTING } from "../core/limits.ts";

const INVALID = -1;
const [QUOTE, BACKSLASH, COMMA, COLON, MINUS, PLUS, POINT] = [0x22, 0x5c, 0x2c, 0x3a, 0x2d, 0x2b, 0x2e];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY, ZERO, NINE] = [0x7b, 0x7d, 0x5b, 0x5d, 0x30, 0x39];
const [LOWER_E, UPPER_E] = [0x65, 0x45];
const LITERALS = ["true", "false", "null"].map((word) => Buffer.from(word));
const SHORT_ESCAPES = new Set(Buffer.from('"\\/bfnrt'));

/** The bits of every byte in the current line's strings. A line of ASCII needs no look at its encoding. */
let stringBits = 0;

const byteAt = (bytes: Buffer, at: number): number => (at < bytes.length ? (bytes[at] ?? 0) : 0);

function pastSpace(bytes: Buffer, from: number): number {
  let at = from;
  for (let byte = byteAt(bytes, at); byte === 0x20 || byte === 0x09 || byte === 0x0d;) byte = byteAt(bytes, ++at);
  return at;
}

function pastLiteral(bytes: Buffer, at: number): number {
  const literal = LITERALS.find((word) => word.every((byte, index) => byteAt(bytes, at + index) === byte));
  return literal ? at + literal.length : INVALID;
}

function pastEscape(bytes: Buffer, at: number): number {
  if (SHORT_ESCAPES.has(byteAt(bytes, at + 1))) return at + 2;
  return /^u[0-9a-fA-F]{4}/.test(bytes.toString("latin1", at + 1, at + 6)) ? at + 6 : INVALID;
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

function pastName(bytes: Buffer, from: number): number {
  const end = pastString(bytes, from);
  const colon = end === INVALID ? bytes.length : pastSpace(bytes, end);
  return byteAt(bytes, colon) === COLON ? pastSpace(bytes, colon + 1) : INVALID;
}

function pastMembers(bytes: Buffer, from: number, close: number, depth: number): number {
  if (depth > MAX_NESTING) return INVALID;
  let at = pastSpace(bytes, from + 1);
  if (byteAt(bytes, at) === close) return at + 1;
  for (;;) {
    if (close === CLOSE_OBJECT) at = pastName(bytes, at);
    if (at !== INVALID) at = pastValue(bytes, at, depth);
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
  return first <= NINE ? pastNumber(bytes, at) : pastLiteral(bytes, at);
}

/** Whether the bytes are one JSON object, in UTF-8, on one line and within the nesting limit. */
export function isJsonObject(bytes: Buffer): boolean {
  stringBits = 0;
  const start = pastSpace(bytes, 0);
  const end = byteAt(bytes, start) === OPEN_OBJECT ? pastValue(bytes, start, 0) : INVALID;
  return end !== INVALID && pastSpace(bytes, end) === bytes.length && (stringBits < 0x80 || isUtf8(bytes));
}
