import { deflateRawSync, inflateRawSync } from "node:zlib";
import { unreadableFile } from "../core/fault.ts";

/** Bounds the bitmap at 128 MiB, whatever position a damaged file declares. */
const MAX_ROWS = 2 ** 30;

/** Some rows of one data file, by their position in it, counted from 0. */
export class RowSet implements Iterable<number> {
  #bits: Uint8Array = new Uint8Array(0);

  static from(rows: Iterable<number>): RowSet {
    const set = new RowSet();
    for (const row of rows) set.add(row);
    return set;
  }

  /** The reverse of `encode`. */
  static decode(text: string | undefined): RowSet {
    const set = new RowSet();
    if (text !== undefined) set.#bits = inflateRawSync(Buffer.from(text, "base64"));
    return set;
  }

  get isEmpty(): boolean {
    return this.#bits.every((byte) => byte === 0);
  }

  add(row: number): void {
    if (!(row >= 0 && row < MAX_ROWS)) throw unreadableFile(`It has a deleted row outside the first ${MAX_ROWS}.`);
    const place = row >> 3;
    if (place >= this.#bits.length) {
      const grown = new Uint8Array(Math.min(MAX_ROWS / 8, 2 * place + 1));
      grown.set(this.#bits);
      this.#bits = grown;
    }
    this.#bits[place] = this.#byte(place) | (1 << (row & 7));
  }

  has(row: number): boolean {
    return (this.#byte(row >> 3) & (1 << (row & 7))) !== 0;
  }

  without(other: RowSet): RowSet {
    const rest = new RowSet();
    rest.#bits = Uint8Array.from(this.#bits, (byte, place) => byte & ~other.#byte(place));
    return rest;
  }

  /** Short text for the state index. Undefined if the set is empty. */
  encode(): string | undefined {
    const length = this.#bits.findLastIndex((byte) => byte !== 0) + 1;
    return length > 0 ? deflateRawSync(this.#bits.subarray(0, length)).toString("base64") : undefined;
  }

  /** In ascending order. */
  *[Symbol.iterator](): Generator<number> {
    for (let place = 0; place < this.#bits.length; place++) {
      for (let byte = this.#byte(place), row = 8 * place; byte !== 0; byte >>= 1, row++) if (byte & 1) yield row;
    }
  }

  #byte(place: number): number {
    return this.#bits[place] ?? 0;
  }
}
