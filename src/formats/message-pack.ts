// MessagePack, as Fluentd writes it: text may be typed as bytes, and bytes as text.
import { invalidRecord } from "../core/fault.ts";
import { type Document, nestedTooDeeply, setOwn, type Value } from "../core/json.ts";
import { MAX_NESTING } from "../core/limits.ts";
import { formatBytes } from "../core/units.ts";
import { ByteReader, Truncated } from "./byte-reader.ts";
import { base64Of, doubleOf, floatOf, instantOf, integerOf, utf8Of } from "./exact-values.ts";
import { keyText } from "./map-keys.ts";

type Kind = "map" | "array" | "bytes" | "extension" | "scalar";

export interface Head {
  kind: Kind;
  /** The items of an array, the pairs of a map, or else the bytes that follow. */
  size: number;
}

/** By first byte from 0xc4: the kind, the width of the size field, and the bytes that follow besides. */
const WIDE_HEADS: [Kind, number, number][] = [
  ...[1, 2, 4].map((width): [Kind, number, number] => ["bytes", width, 0]),
  ...[1, 2, 4].map((width): [Kind, number, number] => ["extension", width, 1]),
  ...[4, 8, 1, 2, 4, 8, 1, 2, 4, 8].map((size): [Kind, number, number] => ["scalar", 0, size]),
  ...[1, 2, 4, 8, 16].map((size): [Kind, number, number] => ["extension", 0, size + 1]),
  ...[1, 2, 4].map((width): [Kind, number, number] => ["bytes", width, 0]),
  ...[2, 4].map((width): [Kind, number, number] => ["array", width, 0]),
  ...[2, 4].map((width): [Kind, number, number] => ["map", width, 0]),
];

export function readHead(reader: ByteReader): Head {
  const first = reader.byte();
  if (first >= 0x80 && first < 0xa0) return { kind: first < 0x90 ? "map" : "array", size: first & 0x0f };
  if (first >= 0xa0 && first < 0xc0) return { kind: "bytes", size: first & 0x1f };
  const [kind, width, extra] = WIDE_HEADS[first - 0xc4] ?? ["scalar", 0, 0];
  return { kind, size: extra + (width && reader.bytes.readUIntBE(reader.skip(width), width)) };
}

/** Skips one head and its payload, and returns how many nested values follow it. */
function skipHead(reader: ByteReader): number {
  const { kind, size } = readHead(reader);
  if (kind === "map" || kind === "array") return kind === "map" ? 2 * size : size;
  reader.skip(size);
  return 0;
}

/** The next value, undecoded. */
export function takeValue(reader: ByteReader): Buffer {
  const start = reader.position;
  for (let pending = 1; pending > 0; pending--) pending += skipHead(reader);
  return reader.bytes.subarray(start, reader.position);
}

/**
 * Gives a function that takes a stream's next bytes and yields the values that they complete, scanning each byte once.
 * It throws at a value longer than `maxBytes()`.
 */
export function valueSplitter(maxBytes: () => number): (chunk: Buffer) => Generator<Buffer> {
  let [memory, start, scanned, end, pending] = [Buffer.alloc(0), 0, 0, 0, 1];
  return function* (chunk) {
    if (end + chunk.length > memory.length) {
      // Values that were handed out keep the old memory.
      const larger = Buffer.allocUnsafe(2 * (end - start) + chunk.length);
      memory.copy(larger, 0, start, end);
      [memory, scanned, end, start] = [larger, scanned - start, end - start, 0];
    }
    end += chunk.copy(memory, end);
    const reader = new ByteReader(memory.subarray(0, end), scanned);
    for (let inside; reader.remaining > 0 && (inside = skipHeadIfWhole(reader)) !== undefined;) {
      scanned = reader.position;
      if ((pending += inside - 1) > 0) continue;
      if (scanned - start > maxBytes()) break;
      yield memory.subarray(start, scanned);
      [start, pending] = [scanned, 1];
    }
    if (end - start > maxBytes()) throw new RangeError(`A message is larger than ${formatBytes(maxBytes())}.`);
    // An idle connection must not hold on to the memory of its last value.
    if (start === end) [memory, start, scanned, end] = [Buffer.alloc(0), 0, 0, 0];
  };
}

function skipHeadIfWhole(reader: ByteReader): number | undefined {
  try {
    return skipHead(reader);
  } catch (error) {
    if (error instanceof Truncated) return undefined;
    throw error;
  }
}

function scalar(first: number, payload: Buffer): Value {
  if (first < 0x80 || first >= 0xe0) return (first << 24) >> 24;
  if (first === 0xc1) throw invalidRecord("Not valid MessagePack.");
  if (first < 0xc4) return first === 0xc0 ? null : first === 0xc3;
  if (first < 0xcc) return first === 0xca ? floatOf(payload.readFloatBE()) : doubleOf(payload.readDoubleBE());
  const isSigned = first >= 0xd0;
  if (payload.length === 8) return integerOf(isSigned ? payload.readBigInt64BE() : payload.readBigUInt64BE());
  return isSigned ? payload.readIntBE(0, payload.length) : payload.readUIntBE(0, payload.length);
}

/** Extension 0 is Fluentd's time. */
function extension(payload: Buffer): Value {
  if (payload[0] !== 0 || payload.length !== 9) return base64Of(payload.subarray(1));
  return instantOf(payload.readUInt32BE(1), payload.readUInt32BE(5) % 1e9);
}

export function readValue(reader: ByteReader, depth = 0): Value {
  const first = reader.bytes[reader.position] ?? 0;
  const { kind, size } = readHead(reader);
  if (kind === "scalar") return scalar(first, reader.take(size));
  if (kind === "bytes") return utf8Of(reader.take(size));
  if (kind === "extension") return extension(reader.take(size));
  if (depth >= MAX_NESTING) throw nestedTooDeeply();
  if (size > reader.remaining) throw new Truncated();
  if (kind === "array") return Array.from({ length: size }, () => readValue(reader, depth + 1));
  const document: Document = {};
  for (let pair = 0; pair < size; pair++) {
    setOwn(document, keyText(readValue(reader, depth + 1)), readValue(reader, depth + 1));
  }
  return document;
}
