// A queue of texts that may outgrow memory. They are compressed, and past a few megabytes go to a temporary file.
import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { constants, zstdCompressSync, zstdDecompressSync } from "node:zlib";

const FASTEST = { params: { [constants.ZSTD_c_compressionLevel]: 1 } };

export class Spool implements Disposable {
  readonly #limits: { memory: number; disk: number };
  readonly #folder: string;
  readonly #queue: (Buffer | { offset: number; length: number })[] = [];
  #inMemory = 0;
  #onDisk = 0;
  #file?: number;

  /** The limits are in compressed bytes. */
  constructor(limits: { memory: number; disk: number }, folder = tmpdir()) {
    this.#folder = folder;
    this.#limits = limits;
  }

  /** False if there is no room for it, in which case nothing more may be pushed. */
  push(text: string): boolean {
    const bytes = zstdCompressSync(text, FASTEST);
    if (this.#inMemory + bytes.length <= this.#limits.memory) {
      // A copy, since zlib gives a view of a larger buffer.
      this.#queue.push(Buffer.from(bytes));
      this.#inMemory += bytes.length;
      return true;
    }
    if (this.#onDisk + bytes.length > this.#limits.disk || !this.#append(bytes)) return false;
    this.#queue.push({ offset: this.#onDisk, length: bytes.length });
    this.#onDisk += bytes.length;
    return true;
  }

  shift(): string | undefined {
    const first = this.#queue.shift();
    if (!first) return undefined;
    const bytes = Buffer.isBuffer(first) ? first : Buffer.allocUnsafe(first.length);
    if (Buffer.isBuffer(first)) this.#inMemory -= first.length;
    else readSync(this.#file ?? -1, bytes, 0, first.length, first.offset);
    return zstdDecompressSync(bytes).toString();
  }

  [Symbol.dispose](): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
    this.#queue.length = 0;
  }

  #append(bytes: Buffer): boolean {
    try {
      if (this.#file === undefined) {
        const path = join(this.#folder, `tributary-${randomUUID()}`);
        this.#file = openSync(path, "wx+", 0o600);
        // With no name, it cannot outlive the process.
        unlinkSync(path);
      }
      writeFileSync(this.#file, bytes);
      return true;
    } catch {
      // The folder is full, or cannot be written.
      return false;
    }
  }
}
