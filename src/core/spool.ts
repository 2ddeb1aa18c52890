import { constants, zstdCompressSync, zstdDecompressSync } from "node:zlib";

const FASTEST = { params: { [constants.ZSTD_c_compressionLevel]: 1 } };

/** A bounded queue of texts, which it holds compressed. */
export class Spool implements Disposable {
  readonly #queue: Buffer[] = [];
  #room: number;

  /** The limit is in compressed bytes. */
  constructor(limit: number) {
    this.#room = limit;
  }

  /** False if there is no room for it, in which case nothing more may be pushed. */
  push(text: string): boolean {
    const bytes = zstdCompressSync(text, FASTEST);
    if (bytes.length > this.#room) return false;
    // A copy, since zlib gives a view of a larger buffer.
    this.#queue.push(Buffer.from(bytes));
    this.#room -= bytes.length;
    return true;
  }

  shift(): string | undefined {
    const bytes = this.#queue.shift();
    this.#room += bytes?.length ?? 0;
    return bytes && zstdDecompressSync(bytes).toString();
  }

  [Symbol.dispose](): void {
    this.#queue.length = 0;
  }
}
