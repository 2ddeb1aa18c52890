import { randomInt } from "node:crypto";
import { quickHash } from "./quick-hash.ts";

const [EMPTY, DELETED] = [0, -1];
const MAX_LOAD = 0.75;

/**
 * A set that keeps only a hash of each text, in 11 to 22 bytes. Among n texts, it wrongly finds another with a chance of
 * n in 2^52, and no two sets err alike.
 */
export class TextSet {
  size = 0;
  readonly #seed = randomInt(2 ** 31);
  #slots = new Float64Array(1024);
  #deleted = 0;

  add(text: string): void {
    const mark = this.#markOf(text);
    const slot = this.#slotOf(mark);
    if (this.#slots[slot] === mark) return;
    this.#slots[slot] = mark;
    if (++this.size + this.#deleted <= MAX_LOAD * this.#slots.length) return;
    const marks = this.#slots;
    this.#slots = new Float64Array(2 * marks.length);
    this.#deleted = 0;
    for (const each of marks) if (each > EMPTY) this.#slots[this.#slotOf(each)] = each;
  }

  has(text: string): boolean {
    return this.#slots[this.#slotOf(this.#markOf(text))] !== EMPTY;
  }

  /** Says whether the text was there. */
  delete(text: string): boolean {
    const slot = this.#slotOf(this.#markOf(text));
    if (this.#slots[slot] === EMPTY) return false;
    [this.#slots[slot], this.size, this.#deleted] = [DELETED, this.size - 1, this.#deleted + 1];
    return true;
  }

  #markOf(text: string): number {
    return quickHash(this.#seed, [text]) + 1;
  }

  /** Where the mark is, or else where it belongs. */
  #slotOf(mark: number): number {
    const [slots, mask] = [this.#slots, this.#slots.length - 1];
    let slot = mark & mask;
    while (slots[slot] !== EMPTY && slots[slot] !== mark) slot = (slot + 1) & mask;
    return slot;
  }
}
