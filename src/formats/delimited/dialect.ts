// Quoting, at the level of bytes (where a row ends) and of text (where its fields end).
import { excerpt, invalidRecord } from "../../core/fault.ts";
import { MAX_RECORD_BYTES } from "../../core/limits.ts";
import { CR, type Framing, isBlank, lineFraming, SPACE } from "../framing.ts";

export interface Dialect {
  delimiter: string;
  /** Empty when fields are never quoted. */
  quote: string;
  escape: string;
  newline: number;
  /** Set if a space after a delimiter is padding and not part of the field. `columns` is the header's width. */
  padded?: { columns: number };
}

/** Within so many bytes, a loop finds a quote sooner than a call into Node does. */
const NEARBY_BYTES = 24;

/** Gives -1 if there is none. It reads bytes and text alike. As in Hive, a quote may be doubled under any `escape`. */
function closingQuote(
  row: Buffer | string,
  open: number,
  quote: number,
  escape: number,
  nextQuote: (from: number) => number,
): number {
  for (let at = nextQuote(open + 1); at >= 0; at = nextQuote(at + 1)) {
    if (escape !== quote) {
      let before = at - 1;
      while (codeAt(row, before) === escape) before--;
      if ((at - before) % 2 === 0) continue;
    }
    if (codeAt(row, at + 1) !== quote) return at;
    at++;
  }
  return -1;
}

const codeAt = (row: Buffer | string, at: number): number | undefined =>
  typeof row === "string" ? row.charCodeAt(at) : row[at];

/** It remembers its last long search, so that rows with no quotes do not each search the rest of the buffer. */
function quoteFinder(quote: number): (bytes: Buffer, from: number) => number {
  let last: { bytes: Buffer; from: number; found: number } | undefined;
  return (bytes, from) => {
    if (last?.bytes === bytes && from >= last.from && (last.found < 0 || from <= last.found)) return last.found;
    const end = Math.min(bytes.length, from + NEARBY_BYTES);
    for (let at = from; at < end; at++) if (bytes[at] === quote) return at;
    last = { bytes, from, found: bytes.indexOf(quote, end) };
    return last.found;
  };
}

/**
 * A row whose end was not found. A later row that is within quotes at one of the same newlines reads on just as this one
 * did, so it can skip ahead. Otherwise each of its lines would scan all the rest.
 */
interface UnfinishedRow {
  bytes: Buffer;
  start: number;
  /** The last quote that closed a field of several lines. */
  lastClose: number;
  /** The index that a row must be allowed to reach, to get any further. */
  needed: number;
}

/**
 * A quote opens a field only at the field's start. One that never closes properly spoils its own line alone:
 * the row ends at that line's newline, and does not swallow the rows below.
 */
function quotedRowEnd({ newline, ...dialect }: Dialect): Framing["findEnd"] {
  const [quote, escape] = [dialect.quote.charCodeAt(0), dialect.escape.charCodeAt(0)];
  const delimiter = Buffer.from(dialect.delimiter);
  function isDelimiterAt(bytes: Buffer, at: number): boolean {
    for (let index = 0; index < delimiter.length; index++) if (bytes[at + index] !== delimiter[index]) return false;
    return true;
  }
  const startsField = (bytes: Buffer, at: number): boolean =>
    isDelimiterAt(bytes, at - delimiter.length - (dialect.padded && bytes[at - 1] === SPACE ? 1 : 0));
  const [plain, findQuote] = [lineFraming(newline), quoteFinder(quote)];
  let unfinished: UnfinishedRow | undefined;

  return (bytes, start, final) => {
    const firstLineEnd = plain.findEnd(bytes, start, final);
    const limit = Math.min(bytes.length, start + MAX_RECORD_BYTES - 3);
    let [lineEnd, lastClose] = [firstLineEnd, -1];
    /** `needed` is -1 if what was sought is not in the bytes. */
    function giveUp(needed: number): number {
      unfinished = { bytes, start, lastClose, needed: needed >= 0 ? needed : final ? Infinity : bytes.length };
      return final || limit < bytes.length || needed === Infinity ? firstLineEnd : -1;
    }
    for (let at = findQuote(bytes, start); at >= 0 && at < lineEnd; at = findQuote(bytes, at + 1)) {
      if (at > start && !startsField(bytes, at)) continue;
      at = closingQuote(bytes, at, quote, escape, (from) => findQuote(bytes, from));
      if (at < 0 || at >= limit) return giveUp(at);
      if (at < lineEnd) continue;
      if (unfinished?.bytes === bytes && start >= unfinished.start && at <= unfinished.lastClose) {
        if (limit < unfinished.needed) return firstLineEnd;
        at = unfinished.lastClose;
      }
      lastClose = at;
      lineEnd = plain.findEnd(bytes, at, final);
      if (lineEnd < 0 || lineEnd > limit) return giveUp(lineEnd);
      const endsRow = at + 1 === lineEnd || (at + 2 === lineEnd && bytes[at + 1] === CR);
      if (!endsRow && !isDelimiterAt(bytes, at + 1)) return giveUp(Infinity);
    }
    return lineEnd;
  };
}

export function rowFraming(dialect: Dialect): Framing {
  // A spreadsheet saves an empty row as a run of delimiters.
  const filler = Buffer.byteLength(dialect.delimiter) === 1 ? dialect.delimiter.charCodeAt(0) : undefined;
  return {
    ...lineFraming(dialect.newline),
    isIgnored: (bytes, start, end) => isBlank(bytes, start, end, filler),
    ...(dialect.quote !== "" && { findEnd: quotedRowEnd(dialect), multiline: true }),
  };
}

function badQuoting(row: string, at: number, problem: string): Error {
  const remedy = 'Set escape if quotes are not doubled, or quote: "" if they are ordinary text.';
  return invalidRecord(`The field at ${JSON.stringify(excerpt(row.slice(at), 40))} ${problem}. ${remedy}`);
}

function splitter({ delimiter, quote, escape, padded }: Dialect): (row: string) => string[] {
  const pairs = [escape + quote, escape + escape, quote + quote];
  const escaped = new RegExp(pairs.map((pair) => RegExp.escape(pair)).join("|"), "g");
  const [quoteCode, escapeCode] = [quote.charCodeAt(0), escape.charCodeAt(0)];

  function quotedField(row: string, start: number, close: number, end: number): string {
    const inner = row.slice(start + 1, close);
    if (close + 1 === end || row.slice(close + 1, end).trim() === "") {
      if (escape !== quote) return inner.replace(escaped, (pair) => pair.slice(1));
      return inner.includes(quote) ? inner.split(quote + quote).join(quote) : inner;
    }
    if (inner.includes(delimiter) || inner.endsWith("\\")) {
      throw badQuoting(row, start, "goes on after its closing quote");
    }
    // Such as a headline that begins with a quotation.
    return row.slice(start, end);
  }

  return (row) => {
    const fields = [];
    for (let start = 0, end; start <= row.length; start = end + delimiter.length) {
      if (padded && start > 0 && row.charCodeAt(start) === SPACE) start++;
      const isQuoted = start < row.length && row.charCodeAt(start) === quoteCode;
      const close = isQuoted
        ? closingQuote(row, start, quoteCode, escapeCode, (from) => row.indexOf(quote, from))
        : start;
      if (close < 0) throw badQuoting(row, start, "opens a quote that never closes");
      end = row.indexOf(delimiter, close);
      if (end < 0) end = row.length;
      fields.push(isQuoted ? quotedField(row, start, close, end) : row.slice(start, end));
    }
    return fields;
  };
}

export function fieldSplitter(dialect: Dialect): (row: string) => string[] {
  const [{ padded }, split] = [dialect, splitter(dialect)];
  if (!padded) return split;
  // In a row with too many fields, a delimiter with no space is a value's own, as in 1,000.
  const splitAtSpaces = splitter({ ...dialect, delimiter: `${dialect.delimiter} `, padded: undefined });
  return (row) => {
    const fields = split(row);
    return fields.slice(padded.columns).some(Boolean) ? splitAtSpaces(row) : fields;
  };
}
