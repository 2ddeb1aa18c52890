// JSON that is not one object a line: an array of objects, or objects that are indented or follow each other directly.
import { CR, type Framing, LF, SPACE, TAB } from "./framing.ts";

const [QUOTE, BACKSLASH, COMMA, COLON] = [0x22, 0x5c, 0x2c, 0x3a];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = [0x7b, 0x7d, 0x5b, 0x5d];
/** Skipped between records, an array's brackets too, so that resuming needs no state. The last three are a BOM. */
const SEPARATORS = new Set([SPACE, TAB, LF, CR, COMMA, OPEN_ARRAY, CLOSE_ARRAY, 0xef, 0xbb, 0xbf]);
/** Deeper levels are only counted, so that a run of brackets takes no memory. */
const TRACKED_LEVELS = 128;

function pastSeparators(bytes: Buffer, from: number): number {
  let at = from;
  while (SEPARATORS.has(bytes[at] ?? 0)) at++;
  return at;
}

/** Moves to the next byte that may end a string or begin an escape, or else to the last one. */
function pastPlainText(bytes: Buffer, from: number): number {
  let at = from;
  for (; at < bytes.length - 1; at++) {
    const byte = bytes[at] ?? 0;
    if (byte === QUOTE || byte === BACKSLASH || byte < SPACE) break;
  }
  return at;
}

/** Finds the end of one record by its brackets, in bytes that may come in several parts. */
class RecordScanner {
  /** Whether the record has been seen not to be JSON. */
  isBroken = false;
  readonly #brackets: number[] = [];
  #depth = 0;
  #first?: number;
  #previous = 0;
  #inString = false;
  #isEscaped = false;
  /** The blanks since the last line break, or Infinity once the line has anything else. */
  #indent = Infinity;
  #ownIndent = 0;

  /** The index after the record, or -1 if it goes on past these bytes. */
  scan(bytes: Buffer, from: number): number {
    for (let at = from; at < bytes.length; at++) {
      if (this.#inString && !this.#isEscaped) at = pastPlainText(bytes, at);
      const byte = bytes[at] ?? 0;
      if (byte === LF || byte === CR) {
        // No string holds a line break, so a missing quote spoils only its own line.
        this.isBroken ||= this.#inString;
        this.#inString = this.#isEscaped = false;
        this.#indent = 0;
        if (this.#first !== undefined && this.#depth === 0) return at;
      } else if (this.#inString) {
        this.#inString = this.#isEscaped || byte !== QUOTE;
        this.#isEscaped = !this.#isEscaped && byte === BACKSLASH;
      } else if (byte === SPACE || byte === TAB) {
        this.#indent++;
      } else if (this.#first === undefined && SEPARATORS.has(byte)) {
        this.#indent = Infinity;
      } else if (this.#endsBefore(byte)) {
        this.isBroken = true;
        return at;
      } else if (this.#endsWith(byte)) {
        return at + 1;
      }
    }
    return -1;
  }

  /** A record that was cut short ends where the next begins: at a brace that starts a line and cannot be a value. */
  #endsBefore(byte: number): boolean {
    if (this.#depth === 0) return byte === COMMA || byte === CLOSE_ARRAY;
    if (byte !== OPEN_OBJECT || this.#indent > this.#ownIndent) return false;
    const previous = this.#previous;
    const isInArray = this.#brackets[this.#depth - 1] === OPEN_ARRAY;
    return !(previous === COLON || previous === OPEN_ARRAY || (previous === COMMA && isInArray));
  }

  #endsWith(byte: number): boolean {
    if (this.#first === undefined) {
      this.#first = byte;
      this.#ownIndent = this.#indent === Infinity ? 0 : this.#indent;
    }
    this.#previous = byte;
    this.#indent = Infinity;
    if (byte === QUOTE) {
      this.#inString = true;
    } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      if (this.#depth < TRACKED_LEVELS) this.#brackets[this.#depth] = byte;
      this.#depth++;
    } else if ((byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) && this.#depth > 0) {
      return --this.#depth === 0 && this.#first === OPEN_OBJECT;
    }
    return false;
  }
}

export const JSON_VALUES: Framing = {
  findStart: pastSeparators,
  findEnd(bytes, start, final, boundary = start) {
    const end = new RecordScanner().scan(bytes, boundary);
    return end < 0 && final ? bytes.length : end;
  },
  endBytes: 0,
  skipRecord() {
    const scanner = new RecordScanner();
    return (bytes) => scanner.scan(bytes, 0);
  },
  isIgnored: (_, start, end) => start >= end,
  multiline: true,
};

/**
 * Decided by the first record alone, so that the answer stands once that record is whole, however the file grows.
 * JSON lines whose first line is damaged stay JSON lines.
 */
export function isJsonLines(head: Buffer): boolean {
  const text = head.toString("latin1");
  // A comment or a Markdown fence above the JSON becomes a dead letter in either layout.
  const start = /^(\xef\xbb\xbf)?([ \t\r\n]*(\/\/|#|```).*[\r\n]){0,20}[ \t\r\n]*/.exec(text)?.[0].length ?? 0;
  if (/^(\[[ \t]*([{\]\r\n]|$)|\{[ \t]*[\r\n])/.test(text.slice(start))) return false;
  if (head[start] !== OPEN_OBJECT) return true;

  const scanner = new RecordScanner();
  const end = scanner.scan(head, start);
  if (scanner.isBroken) return true;
  const spansLines = /[\r\n]/.test(text.slice(start, end < 0 ? undefined : end));
  return !spansLines && (end < 0 || !/^[ \t]*[{,]/.test(text.slice(end)));
}
