import { MAX_RECORD_BYTES } from "../core/limits.ts";
import { absorb } from "../core/memory.ts";

const USUAL_BYTES = 256 * 1024;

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
    return this.#extend(Math.min(MAX_RECORD_BYTES + 1, Math.max(USUAL_BYTES, 2 * this.bytes.length)));
  }

  /** False if the stream ends short of that many bytes. */
  async fill(count: number): Promise<boolean> {
    if (this.bytes.length < count && !this.ended) await this.#extend(Math.max(USUAL_BYTES, count));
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

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#chunks.return?.();
  }
}
