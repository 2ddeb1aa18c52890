// Deletion vectors, which Iceberg stores exactly as Delta does: a 64-bit Roaring bitmap, with its length and a checksum.
import { crc32 } from "node:zlib";
import { range, sum } from "../../core/collections.ts";
import { RowSet } from "../../files/row-set.ts";
import { ByteReader } from "../../formats/byte-reader.ts";
import { decoding } from "../../formats/limits.ts";

const FORMAT = "deletion vector";
const MAGIC = 1_681_511_377;
/** The length before a stored vector, and the checksum after it. */
export const FRAME_BYTES = 8;

const [WITHOUT_RUNS, WITH_RUNS] = [12_346, 12_347];
/** A bitmap that has runs lists its containers' offsets only if it has this many. */
const OFFSETS_FROM = 4;
const MAX_ARRAY = 4096;
const CONTAINER_ROWS = 2 ** 16;

const short = (reader: ByteReader): number => reader.bytes.readUInt16LE(reader.skip(2));

function readContainer(reader: ByteReader, count: number, hasRuns: boolean, add: (low: number) => void): void {
  if (hasRuns) {
    for (let runs = short(reader); runs > 0; runs--) {
      const [first, more] = [short(reader), short(reader)];
      for (let low = first; low <= first + more; low++) add(low);
    }
  } else if (count <= MAX_ARRAY) {
    for (let left = count; left > 0; left--) add(short(reader));
  } else {
    reader.take(CONTAINER_ROWS / 8).forEach((byte, place) => {
      for (let bit = 0; byte >> bit !== 0; bit++) if ((byte >> bit) & 1) add(8 * place + bit);
    });
  }
}

/** One 32-bit bitmap, of no more than `most` values. */
function readBitmap(reader: ByteReader, most: number, add: (value: number) => void): void {
  const cookie = reader.uint32();
  const mayHaveRuns = (cookie & 0xffff) === WITH_RUNS;
  const count = mayHaveRuns ? (cookie >>> 16) + 1 : cookie === WITHOUT_RUNS ? reader.uint32() : Infinity;
  if (count > CONTAINER_ROWS) throw new Error("it is no Roaring bitmap");
  const runFlags = reader.take(mayHaveRuns ? Math.ceil(count / 8) : 0);
  const containers = range(count).map(() => ({ high: short(reader), size: short(reader) + 1 }));
  if (sum(containers, ({ size }) => size) > most) throw new Error("it holds more rows than the table declares");
  if (!mayHaveRuns || count >= OFFSETS_FROM) reader.skip(4 * count);
  containers.forEach(({ high, size }, index) => {
    const hasRuns = (((runFlags[index >> 3] ?? 0) >> (index & 7)) & 1) === 1;
    readContainer(reader, size, hasRuns, (low) => add(high * CONTAINER_ROWS + low));
  });
}

/** `cardinality` is how many rows the table says that it deletes. */
export function parseVector(bytes: Buffer, cardinality: number): RowSet {
  return decoding(FORMAT, () => {
    const [reader, rows] = [new ByteReader(bytes), new RowSet()];
    if (reader.uint32() !== MAGIC) throw new Error("it is not in the portable format");
    let [left, last] = [cardinality, -1];
    for (let bitmaps = reader.uint32() + 2 ** 32 * reader.uint32(); bitmaps > 0; bitmaps--) {
      const base = 2 ** 32 * reader.uint32();
      readBitmap(reader, left, (value) => {
        if (base + value <= last || --left < 0) throw new Error("its rows are out of order, or too many");
        rows.add((last = base + value));
      });
    }
    if (left !== 0) throw new Error("it holds fewer rows than the table declares");
    return rows;
  });
}

export function parseFramedVector(frame: Buffer, cardinality: number): RowSet {
  return decoding(FORMAT, () => {
    const vector = frame.subarray(4, -4);
    if (frame.length < FRAME_BYTES || frame.readUInt32BE() !== vector.length) throw new Error("its length is wrong");
    if (frame.readUInt32BE(frame.length - 4) !== crc32(vector)) throw new Error("it fails its checksum");
    return parseVector(vector, cardinality);
  });
}
