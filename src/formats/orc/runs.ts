// ORC's streams, and their run-length encodings as functions that give one value after another.
import { at } from "../../core/collections.ts";
import { type ByteReader, Truncated } from "../byte-reader.ts";
import type { Decompress } from "../compression/blocks.ts";
import type { JsonWriter } from "../json-writer.ts";
import { checkSize, MAX_BLOCK_BYTES, MAX_FOOTER_BYTES, type MemoryBudget } from "../limits.ts";

export interface Compression {
  decompress: Decompress;
  chunkBytes: number;
}

/** One stream of a stripe, decompressed a chunk at a time. */
export class Stream {
  readonly #stored: ByteReader;
  readonly #compression?: Compression;
  readonly #budget?: MemoryBudget;
  #chunk: Buffer = Buffer.alloc(0);
  #position = 0;

  constructor(stored: ByteReader, compression: Compression | undefined, budget?: MemoryBudget) {
    this.#stored = stored;
    this.#compression = compression;
    this.#budget = budget;
  }

  byte(): number {
    while (this.#position === this.#chunk.length) this.#nextChunk();
    return this.#chunk[this.#position++] ?? 0;
  }

  take(count: number, limit = MAX_BLOCK_BYTES): Buffer {
    checkSize("a value", count, limit);
    if (this.#position + count <= this.#chunk.length) {
      return this.#chunk.subarray(this.#position, (this.#position += count));
    }
    const bytes = Buffer.allocUnsafe(count);
    for (let filled = this.#chunk.copy(bytes, 0, this.#position); filled < count; filled += this.#position) {
      this.#nextChunk();
      this.#position = this.#chunk.copy(bytes, filled);
    }
    return bytes;
  }

  /** Like `take`, for a text that goes straight to JSON. */
  writeText(count: number, json: JsonWriter): void {
    if (!(count >= 0 && this.#position + count <= this.#chunk.length)) return json.utf8(this.take(count), 0, count);
    json.utf8(this.#chunk, this.#position, (this.#position += count));
  }

  float(bytes: 4 | 8): number {
    const isWithin = this.#position + bytes <= this.#chunk.length;
    const source = isWithin ? this.#chunk : this.take(bytes);
    const start = isWithin ? (this.#position += bytes) - bytes : 0;
    return bytes === 4 ? source.readFloatLE(start) : source.readDoubleLE(start);
  }

  /** For metadata. */
  whole(): Buffer {
    const chunks = [];
    for (let length = 0; this.#stored.remaining > 0;) {
      this.#nextChunk();
      checkSize("a footer", (length += this.#chunk.length), MAX_FOOTER_BYTES);
      chunks.push(this.#chunk);
    }
    return Buffer.concat(chunks);
  }

  #nextChunk(): void {
    const stored = this.#stored;
    if (stored.remaining === 0) throw new Truncated();
    this.#position = 0;
    if (!this.#compression) {
      this.#chunk = stored.take(stored.remaining);
      return;
    }
    const header = stored.bytes.readUIntLE(stored.skip(3), 3);
    const [bytes, isOriginal] = [stored.take(header >> 1), (header & 1) === 1];
    this.#budget?.release(this.#chunk.length);
    this.#chunk = isOriginal ? bytes : this.#compression.decompress(bytes, this.#compression.chunkBytes);
    this.#budget?.take(this.#chunk.length);
  }
}

/** A number wherever that is exact, since those are several times faster. */
export type Integer = number | bigint;

const WIDE = [26, 28, 30, 32, 40, 48, 56, 64];
const widthOf = (code: number): number => (code < 24 ? code + 1 : at(WIDE, code - 24));
const closestWidth = (bits: number): number => (bits <= 24 ? bits : (WIDE.find((width) => width >= bits) ?? 64));

/** Wraps at 64 bits, as the writer's arithmetic did. */
function add(first: Integer, second: Integer): Integer {
  if (typeof first === "number" && typeof second === "number" && Number.isSafeInteger(first + second)) {
    return first + second;
  }
  return BigInt.asIntN(64, BigInt(first) + BigInt(second));
}

export function unzigzag(value: Integer): Integer {
  if (typeof value === "bigint") return (value >> 1n) ^ -(value & 1n);
  return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
}

/** Up to 128 bits, for decimals. */
export function varint(stream: Stream): Integer {
  let low = 0;
  for (let weight = 1; weight < 2 ** 49; weight *= 128) {
    const byte = stream.byte();
    low += (byte & 0x7f) * weight;
    if (byte < 0x80) return low;
  }
  for (let value = BigInt(low), shift = 49n; shift < 140n; shift += 7n) {
    const byte = stream.byte();
    value |= BigInt(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  throw new Truncated();
}

/** Highest bit first, from the start of a byte. */
function unpack(stream: Stream, count: number, width: number): Integer[] {
  let [byte, unused] = [0, 0];
  const bits = (wanted: number): number => {
    let value = 0;
    for (let left = wanted; left > 0;) {
      if (unused === 0) {
        byte = stream.byte();
        unused = 8;
      }
      const taken = Math.min(unused, left);
      unused -= taken;
      left -= taken;
      value = value * (1 << taken) + ((byte >> unused) & ((1 << taken) - 1));
    }
    return value;
  };
  const values: Integer[] = [];
  while (values.length < count) {
    values.push(width <= 48 ? bits(width) : (BigInt(bits(width - 32)) << 32n) | BigInt(bits(32)));
  }
  return values;
}

function flattenRuns<T>(nextRun: () => ArrayLike<T>): () => T {
  let [run, index] = [[] as ArrayLike<T>, 0];
  return () => {
    if (index === run.length) {
      run = nextRun();
      index = 0;
    }
    return at(run, index++);
  };
}

export function byteRuns(stream: Stream): () => number {
  return flattenRuns(() => {
    const control = stream.byte();
    return control < 0x80 ? Buffer.alloc(control + 3, stream.byte()) : stream.take(0x100 - control);
  });
}

export function booleanRuns(stream: Stream): () => boolean {
  const next = byteRuns(stream);
  let [byte, unused] = [0, 0];
  return () => {
    if (unused === 0) {
      byte = next();
      unused = 8;
    }
    return ((byte >> --unused) & 1) === 1;
  };
}

function extendByDeltas(values: Integer[], count: number, step: (index: number) => Integer): Integer[] {
  while (values.length < count) values.push(add(at(values, values.length - 1), step(values.length)));
  return values;
}

type Decode = (stored: Integer) => Integer;

function firstVersionRun(stream: Stream, decode: Decode): Integer[] {
  const control = stream.byte();
  if (control >= 0x80) return Array.from({ length: 0x100 - control }, () => decode(varint(stream)));
  const delta = (stream.byte() << 24) >> 24;
  return extendByDeltas([decode(varint(stream))], control + 3, () => delta);
}

/** Narrow offsets from a base, with the high bits of a few outliers in a separate patch list. */
function patchedRun(stream: Stream, count: number, width: number): Integer[] {
  const [third, fourth] = [stream.byte(), stream.byte()];
  const [baseBits, patchWidth] = [8 * ((third >> 5) + 1), widthOf(third & 31)];
  const stored = BigInt(at(unpack(stream, 1, baseBits), 0));
  const magnitude = BigInt.asUintN(baseBits - 1, stored);
  const base = magnitude === stored ? magnitude : -magnitude;
  const values = unpack(stream, count, width);
  let index = 0;
  for (const entry of unpack(stream, fourth & 31, closestWidth(patchWidth + (fourth >> 5) + 1)).map(BigInt)) {
    index += Number(entry >> BigInt(patchWidth));
    values[index] = BigInt(at(values, index)) | (BigInt.asUintN(patchWidth, entry) << BigInt(width));
  }
  const quickBase = baseBits <= 48 ? Number(base) : base;
  return values.map((value) => add(quickBase, value));
}

function secondVersionRun(stream: Stream, decode: Decode): Integer[] {
  const header = stream.byte();
  const [kind, code] = [header >> 6, (header >> 1) & 31];
  if (kind === 0) {
    return new Array<Integer>((header & 7) + 3).fill(decode(at(unpack(stream, 1, 8 * ((header >> 3) + 1)), 0)));
  }
  const count = (((header & 1) << 8) | stream.byte()) + 1;
  if (kind === 1) return unpack(stream, count, widthOf(code)).map(decode);
  if (kind === 2) return patchedRun(stream, count, widthOf(code));

  const [first, delta] = [decode(varint(stream)), unzigzag(varint(stream))];
  if (code === 0) return extendByDeltas([first], count, () => delta);
  const steps = unpack(stream, count - 2, widthOf(code));
  return extendByDeltas([first, add(first, delta)], count, (index) =>
    delta < 0 ? -at(steps, index - 2) : at(steps, index - 2),
  );
}

export function integerRuns(stream: Stream, version: 1 | 2, isSigned: boolean): () => Integer {
  const [run, decode] = [
    version === 1 ? firstVersionRun : secondVersionRun,
    isSigned ? unzigzag : (stored: Integer) => stored,
  ];
  return flattenRuns(() => run(stream, decode));
}
