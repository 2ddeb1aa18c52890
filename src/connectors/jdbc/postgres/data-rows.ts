// Decodes the rows in PostgreSQL's replies, and leaves every other message to `pg`. Its own parser calls into Node for
// each cell, which was a quarter of a load's CPU, although a join repeats most cells from one row to the next.
import type { Cell, Row } from "../database.ts";

const DATA_ROW = 0x44;
/** A message's type, and then its length, which counts itself. */
const HEADER_BYTES = 5;
/** V8 copies a part of a string only if it is shorter than this. A longer part would keep the whole string alive. */
const COPIED_LENGTH = 13;

/** A larger buffer holds one long row, of which a second copy is not worth its few short cells. */
const MAX_CUT_BYTES = 2 ** 17;

const int32At = (bytes: Buffer, at: number): number =>
  ((bytes[at] ?? 0) << 24) | ((bytes[at + 1] ?? 0) << 16) | ((bytes[at + 2] ?? 0) << 8) | (bytes[at + 3] ?? 0);

function messageLength(bytes: Buffer, at: number): number {
  const length = 1 + int32At(bytes, at + 1);
  // Whatever sent a shorter one is not PostgreSQL, which `pg` then reports.
  return Math.max(HEADER_BYTES, length);
}

/** The rows within one buffer. A cell that equals the one above it becomes the same string. */
class RowDecoder {
  readonly #bytes: Buffer;
  /** The whole buffer, from which short cells of ASCII are cut. */
  #latin1?: string;
  /** The last row's cells, and where the length of each is. */
  readonly #cells: Cell[] = [];
  readonly #starts: number[] = [];

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  /** Undefined if its cells run past its end. */
  rowAt(from: number, to: number): Row | undefined {
    const bytes = this.#bytes;
    const cells = this.#cells;
    const starts = this.#starts;
    const row = new Array<Cell>(((bytes[from] ?? 0) << 8) | (bytes[from + 1] ?? 0));
    for (let column = 0, at = from + 2; column < row.length; column++) {
      const length = int32At(bytes, at);
      const end = at + 4 + Math.max(0, length);
      if (end > to) return undefined;
      if (column === starts.length || !this.#repeats(starts[column] ?? 0, at, end)) {
        cells[column] = length < 0 ? null : this.#text(at + 4, end);
        starts[column] = at;
      }
      row[column] = cells[column] ?? null;
      at = end;
    }
    return row;
  }

  #repeats(earlier: number, start: number, end: number): boolean {
    const bytes = this.#bytes;
    // Ids differ at their ends.
    if (bytes[end - 1] !== bytes[earlier + end - 1 - start]) return false;
    for (let at = start; at < end; at++) if (bytes[at] !== bytes[earlier + at - start]) return false;
    return true;
  }

  #text(start: number, end: number): string {
    const bytes = this.#bytes;
    let bits = end - start < COPIED_LENGTH && bytes.length <= MAX_CUT_BYTES ? 0 : 0x80;
    for (let at = start; at < end && bits < 0x80; at++) bits |= bytes[at] ?? 0;
    if (bits >= 0x80) return bytes.toString(undefined, start, end);
    return (this.#latin1 ??= bytes.toString("latin1")).slice(start, end);
  }
}

/** Gives a function that takes a connection's bytes as they come. It hands over rows and other messages in order. */
export function splitRows(onRow: (row: Row) => void, onOther: (message: Buffer) => void): (chunk: Buffer) => void {
  /** The beginning of a message that the chunks so far have not completed. */
  let parts: Buffer[] = [];
  let held = 0;
  let wanted = HEADER_BYTES;

  function takeWhole(bytes: Buffer): void {
    const decoder = new RowDecoder(bytes);
    let at = 0;
    for (; at + HEADER_BYTES <= bytes.length; at += wanted) {
      wanted = messageLength(bytes, at);
      if (at + wanted > bytes.length) break;
      const row = bytes[at] === DATA_ROW ? decoder.rowAt(at + HEADER_BYTES, at + wanted) : undefined;
      if (row) onRow(row);
      else onOther(bytes.subarray(at, at + wanted));
    }
    held = bytes.length - at;
    parts = held > 0 ? [bytes.subarray(at)] : [];
    if (held < HEADER_BYTES) wanted = HEADER_BYTES;
  }

  return (chunk) => {
    let rest = chunk;
    while (held > 0 && rest.length > 0) {
      const part = rest.subarray(0, wanted - held);
      rest = rest.subarray(part.length);
      parts.push(part);
      if ((held += part.length) === wanted) takeWhole(Buffer.concat(parts));
    }
    if (rest.length > 0) takeWhole(rest);
  };
}
