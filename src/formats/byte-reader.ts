import { MAX_RECORD_BYTES } from "../core/limits.ts";
import { absorb } from "../core/memory.ts";

/** Thrown past the end of the bytes. Each format turns it into a Fault that blames the record or the file. */
export class Truncated extends Error {
  constructor() {
    super("it ends too early");
  }
}

/** Reads the variable-length integers that Avro, Kafka, ORC and Protocol Buffers share. */
export class ByteReader {
  readonly bytes: Buffer;
  position: number;

  constructor(bytes: Buffer, position = 0) {
    this.bytes = bytes;
    this.position = position;
  }

  get remaining(): number {
    return this.bytes.length - this.position;
  }

  byte(): number {
    const byte = this.bytes[this.position++];
    if (byte === undefined) throw new Truncated();
    return byte;
  }

  /** Moves past some bytes, and gives where they begin. */
  skip(count: number): number {
    if (!(count >= 0 && count <= this.remaining)) throw new Truncated();
    return (this.position += count) - count;
  }

  take(count: number): Buffer {
    return this.bytes.subarray(this.skip(count), this.position);
  }

  /** Little-endian. */
  uint32(): number {
    return (this.byte() | (this.byte() << 8) | (this.byte() << 16) | (this.byte() << 24)) >>> 0;
  }

  /** Exact up to 2^53. */
  unsigned(): number {
    const first = this.byte();
    if (first < 0x80) return first;
    for (let value = first & 0x7f, weight = 128; weight < 2 ** 70; weight *= 128) {
      const byte = this.byte();
      value += (byte & 0x7f) * weight;
      if (byte < 0x80) return value;
    }
    throw new Truncated();
  }

  /** Zigzag-encoded, and exact up to 2^52. */
  signed(): number {
    const value = this.unsigned();
    return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
  }

  bigUnsigned(): bigint {
    for (let value = 0n, shift = 0n; shift < 140n; shift += 7n) {
      const byte = this.byte();
      value |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw new Truncated();
  }

  bigSigned(): bigint {
    const value = this.bigUnsigned();
    return (value >> 1n) ^ -(value & 1n);
  }
}

const MIN_WINDOW_BYTES = 256 * 1024;

/** The unread front of a stream, as one buffer. A buffer that was handed out is never written again. */
export class ByteWindow implements AsyncDisposable {
  bytes: Buffer = Buffer.alloc(0);
  /** The stream offset of `bytes[0]`. */
  offset: number;
  /** Whether the stream has nothing beyond `bytes`. */
  ended = false;
  readonly #chunks: AsyncIterator<Buffer>;

  constructor(chunks: AsyncIterable<Buffer>, offset: number) {
    this.#chunks = chunks[Symbol.asyncIterator]();
    this.offset = offset;
  }

  /** Doubles the window, so that a long record is copied and scanned a bounded number of times. */
  grow(): Promise<void> {
    return this.#extend(Math.min(MAX_RECORD_BYTES + 1, Math.max(MIN_WINDOW_BYTES, 2 * this.bytes.length)));
  }

  /** False if the stream ends short of that many bytes. */
  async fill(count: number): Promise<boolean> {
    if (this.bytes.length < count && !this.ended) await this.#extend(Math.max(MIN_WINDOW_BYTES, count));
    return this.bytes.length >= count;
  }

  async #extend(wanted: number): Promise<void> {
    const parts = [this.bytes];
    for (let length = this.bytes.length; length < wanted && !this.ended;) {
      const next = await this.#chunks.next();
      if (next.done) {
        this.ended = true;
      } else {
        parts.push(next.value);
        length += next.value.length;
      }
    }
    this.bytes = absorb(parts);
  }

  drop(count: number): void {
    this.bytes = this.bytes.subarray(count);
    this.offset += count;
  }

  take(count: number): Buffer {
    const taken = this.bytes.subarray(0, count);
    this.drop(count);
    return taken;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#chunks.return?.();
  }
}
