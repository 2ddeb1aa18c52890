// Parquet's encodings, as functions that give one stored value after another.
import type { SchemaElement } from "hyparquet";
import { deltaBinaryUnpack } from "hyparquet/src/delta.js";
import { unreadableFile } from "../../core/fault.ts";
import { ByteReader, Truncated } from "../byte-reader.ts";
import type { JsonWriter } from "../json-writer.ts";

export type Physical = boolean | number | bigint | Buffer;
type Next<T = Physical> = () => T;

const MAX_RUN = 2 ** 30 - 1;
const WIDTHS: Record<string, number> = { INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8, INT96: 12 };
const widthOf = ({ type, type_length = 0 }: SchemaElement): number => WIDTHS[type ?? ""] ?? type_length;

/** A reader's position, in the form that hyparquet takes. */
export function dataReaderOf({ bytes, position }: ByteReader): { view: DataView; offset: number } {
  return { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: position };
}

export const lengthPrefixed = (reader: ByteReader): Buffer => reader.take(reader.uint32());

/** Lowest bit first. */
class BitReader {
  readonly #reader: ByteReader;
  #bits = 0;
  #count = 0;

  constructor(reader: ByteReader) {
    this.#reader = reader;
  }

  take(width: number): number {
    if (width > 22) return this.take(16) | (this.take(width - 16) << 16);
    for (; this.#count < width; this.#count += 8) this.#bits |= this.#reader.byte() << this.#count;
    const value = this.#bits & ((1 << width) - 1);
    this.#bits >>= width;
    this.#count -= width;
    return value;
  }
}

/** The RLE/bit-packing hybrid: runs of one value, mixed with bit-packed groups of eight. */
export class Hybrid {
  readonly #reader: ByteReader;
  readonly #packed: BitReader;
  readonly #width: number;
  #left = 0;
  /** Negative in a bit-packed run. */
  #repeated = 0;

  constructor(reader: ByteReader, width: number) {
    this.#reader = reader;
    this.#packed = new BitReader(reader);
    this.#width = width;
  }

  next(): number {
    if (this.#width === 0) return 0;
    while (this.#left === 0) this.#beginRun();
    this.#left--;
    return this.#repeated < 0 ? this.#packed.take(this.#width) : this.#repeated;
  }

  #beginRun(): void {
    const reader = this.#reader;
    const header = reader.unsigned();
    const isPacked = header % 2 === 1;
    const size = (this.#width + 7) >> 3;
    // These are whole numbers, and V8 keeps them as such only if it is told. No page has more values.
    this.#left = Math.min(isPacked ? 4 * (header - 1) : header / 2, MAX_RUN) | 0;
    this.#repeated = isPacked ? -1 : Math.min(reader.bytes.readUIntLE(reader.skip(size), size), MAX_RUN) | 0;
  }
}

/** A number wherever that is exact, since those are several times faster. */
function int64At(view: DataView, at: number): number | bigint {
  const number = view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
  return Number.isSafeInteger(number) ? number : view.getBigInt64(at, true);
}

/** Writes a BYTE_ARRAY that holds text. */
export function writeText(reader: ByteReader, json: JsonWriter): void {
  const start = reader.skip(reader.uint32());
  json.utf8(reader.bytes, start, reader.position);
}

function plain(reader: ByteReader, element: SchemaElement): Next {
  const [{ view }, width] = [dataReaderOf(reader), widthOf(element)];
  switch (element.type) {
    case "BOOLEAN": {
      const bits = new BitReader(reader);
      return () => bits.take(1) === 1;
    }
    case "INT32":
      return () => view.getInt32(reader.skip(4), true);
    case "INT64":
      return () => int64At(view, reader.skip(8));
    case "FLOAT":
      return () => view.getFloat32(reader.skip(4), true);
    case "DOUBLE":
      return () => view.getFloat64(reader.skip(8), true);
    case "BYTE_ARRAY":
      return () => lengthPrefixed(reader);
    default:
      return () => reader.take(width);
  }
}

/** A dictionary's values, which are wanted in any order. */
export interface Entries {
  at: (index: number) => Physical;
  /** Gives the page, positioned at an entry. */
  seek: (index: number) => ByteReader;
}

export function plainEntries(reader: ByteReader, element: SchemaElement, count: number): Entries {
  const [next, width] = [plain(reader, element), widthOf(element)];
  const isBoolean = element.type === "BOOLEAN";
  if (!isBoolean && count * (element.type === "BYTE_ARRAY" ? 4 : width) > reader.remaining) throw new Truncated();
  const starts = element.type === "BYTE_ARRAY" ? new Uint32Array(count) : undefined;
  for (let index = 0; starts && index < count; index++) {
    starts[index] = reader.position;
    reader.skip(reader.uint32());
  }
  function seek(index: number): ByteReader {
    reader.position = starts?.[index] ?? index * width;
    return reader;
  }
  const bitAt = (index: number): boolean => ((reader.bytes.readUInt8(index >> 3) >> (index & 7)) & 1) === 1;
  return { seek, at: isBoolean ? bitAt : (index) => (seek(index), next()) };
}

function deltas<T extends number | bigint>(
  reader: ByteReader,
  maxValues: number,
  make: (count: number) => ArrayLike<T> & (Int32Array | BigInt64Array),
): Next<T> {
  const header = new ByteReader(reader.bytes, reader.position);
  const [blockSize, miniBlocks, count] = [header.unsigned(), header.unsigned(), header.unsigned()];
  if (count > maxValues || miniBlocks > blockSize || miniBlocks > reader.remaining + 2 ** 16) throw new Truncated();
  const [values, cursor] = [make(count), dataReaderOf(reader)];
  deltaBinaryUnpack(cursor, count, values);
  reader.position = cursor.offset;
  let index = 0;
  return () => {
    const value = (values as ArrayLike<T>)[index++];
    if (value === undefined) throw new Truncated();
    return value;
  };
}

const smallDeltas = (reader: ByteReader, maxValues: number): Next<number> =>
  deltas<number>(reader, maxValues, (count) => new Int32Array(count));

function deltaLengths(reader: ByteReader, maxValues: number): Next<Buffer> {
  const length = smallDeltas(reader, maxValues);
  return () => reader.take(length());
}

function sharedPrefixes(reader: ByteReader, maxValues: number): Next<Buffer> {
  const [prefixLength, suffix] = [smallDeltas(reader, maxValues), deltaLengths(reader, maxValues)];
  let previous = Buffer.alloc(0);
  return () => (previous = Buffer.concat([new ByteReader(previous).take(prefixLength()), suffix()]));
}

/** The first bytes of all values, then their second bytes, and so on. */
function byteStreamSplit(reader: ByteReader, element: SchemaElement): Next {
  const split = reader.take(reader.remaining);
  const [joined, width] = [Buffer.alloc(split.length), widthOf(element)];
  const count = split.length / width;
  if (!Number.isInteger(count)) throw new Truncated();
  for (let part = 0; part < width; part++) {
    for (let index = 0; index < count; index++) joined[index * width + part] = split[part * count + index] ?? 0;
  }
  return plain(new ByteReader(joined), element);
}

/** `maxValues` is how many values the page can hold. */
export function physicalValues(reader: ByteReader, encoding: string, element: SchemaElement, maxValues: number): Next {
  switch (encoding) {
    case "PLAIN":
      return plain(reader, element);
    case "RLE": {
      const runs = new Hybrid(new ByteReader(lengthPrefixed(reader)), 1);
      return () => runs.next() === 1;
    }
    case "DELTA_BINARY_PACKED":
      return element.type === "INT32"
        ? smallDeltas(reader, maxValues)
        : deltas<bigint>(reader, maxValues, (count) => new BigInt64Array(count));
    case "DELTA_LENGTH_BYTE_ARRAY":
      return deltaLengths(reader, maxValues);
    case "DELTA_BYTE_ARRAY":
      return sharedPrefixes(reader, maxValues);
    case "BYTE_STREAM_SPLIT":
      return byteStreamSplit(reader, element);
    default:
      throw unreadableFile(
        `Column "${element.name}" has the encoding ${encoding}, which cannot be read. Write it with another.`,
      );
  }
}
