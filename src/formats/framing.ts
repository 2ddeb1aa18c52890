// Cuts a byte stream into records. Where the cuts fall depends only on the bytes, never on how they arrive.
import { MAX_RECORD_BYTES, OVERSIZE_EXCERPT_BYTES } from "../core/limits.ts";
import { ByteWindow } from "./byte-reader.ts";
import type { PieceLimits } from "./reader.ts";

export const [TAB, LF, CR, SPACE] = [0x09, 0x0a, 0x0d, 0x20];

/** Finds the boundaries of records in one text format. */
export interface Framing {
  /** Moves past what stands between the previous record's end, at `boundary`, and the next record. */
  findStart(bytes: Buffer, boundary: number): number;
  /** The index at which a record ends, or -1 if more bytes are needed. `final` means that none will come. */
  findEnd(bytes: Buffer, start: number, final: boolean, boundary?: number): number;
  /** The length of the newline at that index, or 0 where records need none. */
  endBytes: 0 | 1;
  /** Called to skip one record without holding it. The result takes its bytes part by part, and answers as `findEnd` does. */
  skipRecord(): (part: Buffer, final: boolean) => number;
  /** How many bytes beyond a record it may take to find its end. Each part of a skipped record repeats that many. */
  lookahead?: number;
  /** Blank lines and the like, which are not records and are not counted. */
  isIgnored(bytes: Buffer, start: number, end: number): boolean;
  /** Whether a newline can stand inside a record, so that a reader cannot start at an arbitrary offset. */
  multiline: boolean;
}

/** A run of records, as the index in `bytes` at which each starts and ends. */
export interface Frames {
  bytes: Buffer;
  /** The stream offsets of `bytes[0]` and of what follows the last record. */
  offset: number;
  next: number;
  starts: number[];
  ends: number[];
  /** Set if only the end of the stream ended the last record. */
  provisional: boolean;
  /** One record past the size limit, of which only the beginning is held. */
  oversize?: boolean;
  /** Memory that only earlier Frames use, and that can be freed once they are done with. */
  freeable?: ArrayBufferLike;
}

export function isBlank(bytes: Buffer, start: number, end: number, filler = SPACE): boolean {
  for (let at = start; at < end; at++) {
    const byte = bytes[at];
    if (byte !== SPACE && byte !== TAB && byte !== CR && byte !== filler) return false;
  }
  return true;
}

export function lineFraming(newline: number): Framing {
  return {
    findStart: pastByteOrderMark,
    findEnd(bytes, start, final) {
      const end = bytes.indexOf(newline, start);
      return end < 0 && final ? bytes.length : end;
    },
    endBytes: 1,
    skipRecord: () => (part) => part.indexOf(newline),
    isIgnored: isBlank,
    multiline: false,
  };
}

/** Checked at every record, because concatenated files have a byte order mark at every seam. */
function pastByteOrderMark(bytes: Buffer, at: number): number {
  return bytes[at] === 0xef && bytes[at + 1] === 0xbb && bytes[at + 2] === 0xbf ? at + 3 : at;
}

export function cutFrames(
  bytes: Buffer,
  offset: number,
  framing: Framing,
  limits: PieceLimits,
  final: boolean,
): Frames {
  const [starts, ends]: [number[], number[]] = [[], []];
  const limit = Math.min(bytes.length, limits.maxBytes, limits.splitSize - (offset % limits.splitSize));
  let at = 0;
  while (at < limit && starts.length < limits.maxRecords) {
    const start = framing.findStart(bytes, at);
    const newline = framing.findEnd(bytes, start, final, at);
    if (newline < 0 || newline - at > MAX_RECORD_BYTES) break;
    const end = newline > start && bytes[newline - 1] === CR ? newline - 1 : newline;
    if (!framing.isIgnored(bytes, start, end)) {
      starts.push(start);
      ends.push(end);
    }
    at = Math.min(newline + framing.endBytes, bytes.length);
  }
  return { bytes, offset, next: offset + at, starts, ends, provisional: final };
}

/** Moves past the end of a record, holding only its beginning. */
async function discardRecord(window: ByteWindow, framing: Framing): Promise<Frames> {
  const { offset } = window;
  const bytes = Buffer.from(window.bytes.subarray(0, OVERSIZE_EXCERPT_BYTES));
  const findEnd = framing.skipRecord();
  let end;
  while ((end = findEnd(window.bytes, window.ended)) < 0 && !window.ended) {
    window.drop(window.bytes.length - (framing.lookahead ?? 0));
    await window.grow();
  }
  window.drop(end < 0 ? window.bytes.length : end + framing.endBytes);
  return {
    bytes,
    offset,
    next: window.offset,
    starts: [0],
    ends: [bytes.length],
    provisional: end < 0,
    oversize: true,
  };
}

/** `midLine` says that the stream begins inside a line, which then gives an empty Frames. */
export async function* frames(
  chunks: AsyncIterable<Buffer>,
  { offset, midLine }: { offset: number; midLine: boolean },
  framing: Framing,
  limits: PieceLimits,
): AsyncGenerator<Frames> {
  await using window = new ByteWindow(chunks, offset);
  if (midLine) yield { ...(await discardRecord(window, framing)), starts: [], ends: [] };
  const decidedWithin = MAX_RECORD_BYTES + (framing.lookahead ?? 0);
  let final = false;
  let held: ArrayBufferLike | undefined;
  while (window.bytes.length > 0 || !window.ended) {
    const cut = cutFrames(window.bytes, window.offset, framing, limits, final);
    if (cut.next > window.offset) {
      window.drop(cut.next - window.offset);
      const freeable = held === cut.bytes.buffer ? undefined : held;
      held = cut.bytes.buffer;
      yield { ...cut, freeable };
    } else if (window.bytes.length > (final ? MAX_RECORD_BYTES : decidedWithin)) {
      yield await discardRecord(window, framing);
    } else if (window.ended) {
      final = true;
    } else {
      await (window.bytes.length > MAX_RECORD_BYTES ? window.fill(decidedWithin + 1) : window.grow());
    }
  }
}
