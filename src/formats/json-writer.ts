// Writes JSON as UTF-8, byte for byte as `JSON.stringify` would. With it, a reader of columns needs no object for a row,
// no string for a text value and none for most numbers.
import { isUtf8 } from "node:buffer";
import { DOUBLE_DIGITS, ExactNumber, type Value } from "../core/json.ts";
import { exponentOf, powerOfTen } from "./decimal-digits.ts";
import { notUtf8 } from "./exact-values.ts";

const [QUOTE, MINUS, POINT, ZERO, COLON, BACKSLASH] = [0x22, 0x2d, 0x2e, 0x30, 0x3a, 0x5c];
export const [COMMA, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x2c, 0x5b, 0x5d, 0x7b, 0x7d];
/** From this length on, a call into Node is quicker than a loop. */
const LONG_TEXT = 64;
/** So many digits fit a 32-bit integer, whose arithmetic is the quickest. */
const SMALL_DIGITS = 9;
const MAX_NUMBER_BYTES = 32;
/** `copy` moves so many bytes at a time, and may run past the end of what it copies. */
const WORD_BYTES = 4;

export class JsonWriter {
  length = 0;
  #bytes: Buffer<ArrayBuffer>;
  #view: DataView;

  constructor(capacity = 256) {
    this.#bytes = Buffer.allocUnsafeSlow(capacity + WORD_BYTES);
    this.#view = new DataView(this.#bytes.buffer);
  }

  /** What has been written. Its memory is shared with no other Buffer, and is freed when the writer outgrows it. */
  get bytes(): Buffer {
    return this.#bytes.subarray(0, this.length);
  }

  /** Begins again, and gives back the memory beyond `keptBytes`. */
  clear(keptBytes: number): void {
    this.length = 0;
    if (this.#bytes.length > keptBytes + WORD_BYTES) this.#resize(keptBytes + WORD_BYTES);
  }

  byte(code: number): void {
    this.#reserve(1)[this.length++] = code;
  }

  /** Writes what is JSON already. */
  raw(text: string): void {
    this.length += this.#reserve(3 * text.length).write(text, this.length);
  }

  /** Copies a part of what another writer has written. */
  copy(source: JsonWriter, start: number, end: number): void {
    const bytes = this.#reserve(end - start);
    const shift = this.length - start;
    const from = source.#view;
    const to = this.#view;
    if (end - start >= 4 * LONG_TEXT) source.#bytes.copy(bytes, this.length, start, end);
    else for (let at = start; at < end; at += WORD_BYTES) to.setInt32(at + shift, from.getInt32(at, true), true);
    this.length = end + shift;
  }

  value(value: Value): void {
    if (typeof value === "number") return this.#number(value);
    if (typeof value === "string") return this.#string(value);
    if (typeof value === "boolean") return this.#ascii(value ? "true" : "false");
    if (value === null) return this.#ascii("null");
    if (value instanceof ExactNumber) return this.#ascii(value.text);
    if (Array.isArray(value)) {
      this.byte(OPEN_ARRAY);
      for (let index = 0; index < value.length; index++) {
        if (index > 0) this.byte(COMMA);
        this.value(value[index] ?? null);
      }
      return this.byte(CLOSE_ARRAY);
    }
    this.byte(OPEN_OBJECT);
    const start = this.length;
    for (const field in value) {
      if (this.length > start) this.byte(COMMA);
      this.#string(field);
      this.byte(COLON);
      this.value(value[field] ?? null);
    }
    this.byte(CLOSE_OBJECT);
  }

  /** Writes stored text as a string. If it is not UTF-8, this writes nothing and throws a Fault that blames the record. */
  utf8(source: Buffer, start: number, end: number): void {
    if (end - start >= 4 * LONG_TEXT) return this.#anyUtf8(source.subarray(start, end));
    const bytes = this.#reserve(end - start + 2);
    let length = this.length;
    let bits = 0;
    bytes[length++] = QUOTE;
    for (let at = start; at < end; at++) {
      const byte = source[at] ?? 0;
      if (byte < 0x20 || byte === QUOTE || byte === BACKSLASH) return this.#anyUtf8(source.subarray(start, end));
      bits |= byte;
      bytes[length++] = byte;
    }
    if (bits >= 0x80 && !isUtf8(source.subarray(start, end))) throw notUtf8();
    bytes[length++] = QUOTE;
    this.length = length;
  }

  /** Only ASCII is ever escaped, so the other bytes can pass through as if each were a character. */
  #anyUtf8(text: Buffer): void {
    if (!isUtf8(text)) throw notUtf8();
    const quoted = JSON.stringify(text.toString("latin1"));
    this.length += this.#reserve(quoted.length).write(quoted, this.length, "latin1");
  }

  #string(text: string): void {
    if (text.length >= LONG_TEXT) return this.raw(JSON.stringify(text));
    const bytes = this.#reserve(text.length + 2);
    let length = this.length;
    bytes[length++] = QUOTE;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code < 0x20 || code >= 0x80 || code === QUOTE || code === BACKSLASH) return this.raw(JSON.stringify(text));
      bytes[length++] = code;
    }
    bytes[length++] = QUOTE;
    this.length = length;
  }

  #ascii(text: string): void {
    const bytes = this.#reserve(text.length);
    const start = this.length;
    for (let at = 0; at < text.length; at++) bytes[start + at] = text.charCodeAt(at);
    this.length += text.length;
  }

  /** Of all decimals of up to 15 digits, at most one is a given double. So if one is found, it is the shortest. */
  #number(value: number): void {
    const size = Math.abs(value);
    // Outside this range, a number has an exponent or too many digits.
    if (!(size >= 1e-6 && size < 1e15)) return this.#ascii(JSON.stringify(value));
    const exponent = exponentOf(size);
    if (Math.floor(size) === size) return this.#decimal(value < 0, size, exponent + 1, 0);
    for (let digits = SMALL_DIGITS; digits <= DOUBLE_DIGITS; digits += DOUBLE_DIGITS - SMALL_DIGITS) {
      const decimals = digits - 1 - exponent;
      const scaled = Math.floor(size * powerOfTen(decimals) + 0.5);
      if (decimals > 0 && scaled / powerOfTen(decimals) === size) {
        return this.#decimal(value < 0, scaled, Math.max(digits, decimals + 1), decimals);
      }
    }
    this.#ascii(String(value));
  }

  /** Writes `count` digits of a whole number, with a point before the last `decimals`, less the zeros at their end. */
  #decimal(isNegative: boolean, whole: number, count: number, decimals: number): void {
    const bytes = this.#reserve(MAX_NUMBER_BYTES);
    if (isNegative) bytes[this.length++] = MINUS;
    const start = this.length;
    let end = start + count + (decimals > 0 ? 1 : 0);
    const point = decimals > 0 ? end - 1 - decimals : -1;
    const high = whole < 1e9 ? 0 : Math.floor(whole / 1e9);
    let rest = (whole - high * 1e9) | 0;
    for (let at = end - 1, written = 0; at >= start; at--) {
      if (at === point) bytes[at--] = POINT;
      if (written++ === SMALL_DIGITS) rest = high | 0;
      const next = (rest / 10) | 0;
      bytes[at] = ZERO + rest - 10 * next;
      rest = next;
    }
    if (decimals > 0) while (bytes[end - 1] === ZERO) end--;
    this.length = end;
  }

  #reserve(count: number): Buffer {
    const needed = this.length + count + WORD_BYTES;
    return needed <= this.#bytes.length ? this.#bytes : this.#resize(Math.max(needed, 2 * this.#bytes.length));
  }

  #resize(capacity: number): Buffer {
    this.#bytes = Buffer.from(this.#bytes.buffer.transferToFixedLength(capacity));
    this.#view = new DataView(this.#bytes.buffer);
    return this.#bytes;
  }
}
