// Avro's container: a header, then blocks that each end in its sync marker. A split finds its first block by it.
import { crc32 } from "node:zlib";
import { excerpt } from "../../core/fault.ts";
import type { Value } from "../../core/json.ts";
import { ByteReader, ByteWindow, Truncated } from "../byte-reader.ts";
import { type Decompress, deflate, snappy, uncompressed, unknownCodec, zstd } from "../compression/blocks.ts";
import { bzip2 } from "../compression/bzip2.ts";
import type { Block, Container, DecodeOptions } from "../container.ts";
import { hasJulianDays } from "../julian-days.ts";
import {
  checkCount,
  checkSize,
  corrupt,
  decoding,
  MAX_FOOTER_BYTES,
  MAX_PAGE_BYTES,
  maxAvroBlockBytes,
} from "../limits.ts";
import type { RowState } from "../row-values.ts";
import { HEAD_BYTES, readRange, type StoredFile } from "../stored-file.ts";
import { avroColumns, AvroTypes, storedTypeOf } from "./schema.ts";

const MARKER_BYTES = 16;
/** Two longs. */
const BLOCK_HEADER_BYTES = 20;

const checkedSnappy: Decompress = (bytes, most) => {
  const output = snappy(bytes.subarray(0, -4), most);
  if (crc32(output) !== bytes.readUInt32BE(bytes.length - 4)) throw new Error("a block fails its checksum");
  return output;
};
const CODECS = new Map(Object.entries({ null: uncompressed, deflate, snappy: checkedSnappy, zstandard: zstd, bzip2 }));

interface Header {
  metadata: Map<string, string>;
  marker: Buffer;
  length: number;
}

/** Undefined if it goes on past these bytes. */
function parseHeader(bytes: Buffer): Header | undefined {
  const reader = new ByteReader(bytes, 4);
  const text = (): string => reader.take(checkSize("a header", reader.signed(), MAX_FOOTER_BYTES)).toString();
  const metadata = new Map<string, string>();
  try {
    for (let count; (count = reader.signed()) !== 0;) {
      if (count < 0) reader.signed();
      for (count = Math.abs(count); count > 0; count--) metadata.set(text(), text());
    }
    return { metadata, marker: reader.take(MARKER_BYTES), length: reader.position };
  } catch (error) {
    if (error instanceof Truncated) return undefined;
    throw error;
  }
}

async function readHeader(file: StoredFile): Promise<Header> {
  for (let length = HEAD_BYTES; ; length *= 2) {
    const bytes = await readRange(file, 0, Math.min(file.length, checkSize("a header", length, MAX_FOOTER_BYTES)));
    const header = decoding("Avro", () => parseHeader(bytes));
    if (header) return header;
    if (length >= file.length) throw corrupt("Avro", "it ends inside its header");
  }
}

/** False if no block starts before `limit`. */
async function movePastMarker(window: ByteWindow, marker: Buffer, limit: number): Promise<boolean> {
  let found;
  while ((found = window.bytes.indexOf(marker)) < 0) {
    window.drop(Math.max(0, window.bytes.length - MARKER_BYTES));
    if (window.ended || window.offset >= limit) return false;
    await window.grow();
  }
  window.drop(found + MARKER_BYTES);
  return true;
}

async function takeBlock(window: ByteWindow, marker: Buffer): Promise<{ rows: number; bytes: Buffer }> {
  await window.fill(BLOCK_HEADER_BYTES);
  const reader = new ByteReader(window.bytes);
  const rows = decoding("Avro", () => checkCount("a block", reader.signed()));
  const end = decoding("Avro", () => checkSize("a block", reader.signed(), MAX_PAGE_BYTES)) + reader.position;
  if (!(await window.fill(end + MARKER_BYTES))) throw corrupt("Avro", "it ends inside a block");
  if (!marker.equals(window.bytes.subarray(end, end + MARKER_BYTES))) throw corrupt("Avro", "a block lacks its marker");
  return { rows, bytes: window.take(end + MARKER_BYTES).subarray(reader.position, end) };
}

export async function open(file: StoredFile, { fromLocal, wanted, isProleptic }: DecodeOptions): Promise<Container> {
  const { metadata, marker, length } = await readHeader(file);
  const codec = metadata.get("avro.codec") ?? "null";
  const decompress = CODECS.get(codec);
  if (!decompress) throw unknownCodec(excerpt(codec, 40));

  let current: RowState;
  const types = new AvroTypes({
    guard: (read) => (reader, depth) => current.value(() => read(reader, depth)),
    fromLocal,
    isJulian: !isProleptic && hasJulianDays(metadata),
    wanted,
  });
  const read = decoding("Avro", () => types.compile(JSON.parse(metadata.get("avro.schema") ?? "null")));

  const rowReader = (bytes: Buffer, rows: number, row: RowState): (() => Value) => {
    const reader = new ByteReader(decompress(bytes, maxAvroBlockBytes(bytes.length)));
    let left = rows;
    return () => {
      current = row;
      const value = read(reader, 1);
      if (--left === 0 && reader.remaining > 0) throw new Error("a block holds more than its records");
      return value;
    };
  };

  async function* blocks(from: number, to: number): AsyncGenerator<Block> {
    const first = Math.max(from, length) - MARKER_BYTES;
    await using window = new ByteWindow(file.read(first, file.length), first);
    if (!(await movePastMarker(window, marker, to))) return;
    while (window.offset < Math.min(to, file.length)) {
      const start = window.offset;
      const { rows, bytes } = await takeBlock(window, marker);
      yield { start, end: window.offset, rows, open: (row) => rowReader(bytes, rows, row) };
    }
  }

  return { columns: avroColumns(read), storedType: () => storedTypeOf(read), blocks };
}
