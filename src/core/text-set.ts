import { randomInt } from "node:crypto";
import { hashOfBoth, quickHash, quickHashOfBytes } from "./quick-hash.ts";

const [EMPTY, DELETED] = [0, -1];
const MAX_LOAD = 0.75;
const LEAST_SLOTS = 1024;

/**
 * A set that keeps only a hash of each text, in 11 to 22 bytes. Among n texts, it wrongly finds another with a chance of
 * n in 2^52, and unrelated sets do not err alike.
 */
export class TextSet {
  size = 0;
  readonly #seed: number;
  #slots = new Float64Array(LEAST_SLOTS);
  #deleted = 0;

  /** Give `like` to make an empty set that can be added to that one. */
  constructor(like?: TextSet) {
    this.#seed = like ? like.#seed : randomInt(2 ** 31);
  }

  /** With `bytes`, the member is the two together. */
  add(text: string, bytes?: Buffer): void {
    this.#makeRoom(1);
    this.#insert(this.#markOf(text, bytes));
  }

  addAll(other: TextSet): void {
    if (other.#seed !== this.#seed) throw new Error("The two sets hash differently.");
    // Marks come in the order of their slots, and would pile up in a table that grew meanwhile.
    this.#makeRoom(other.size);
    for (const mark of other.#slots) if (mark > EMPTY) this.#insert(mark);
  }

  has(text: string): boolean {
    return this.#slots[this.#slotOf(this.#markOf(text))] !== EMPTY;
  }

  /** Says whether the text was there. */
  delete(text: string, bytes?: Buffer): boolean {
    const slot = this.#slotOf(this.#markOf(text, bytes));
    if (this.#slots[slot] === EMPTY) return false;
    [this.#slots[slot], this.size, this.#deleted] = [DELETED, this.size - 1, this.#deleted + 1];
    return true;
  }

  #insert(mark: number): void {
    const slot = this.#slotOf(mark);
    if (this.#slots[slot] === mark) return;
    this.#slots[slot] = mark;
    this.size++;
  }

  #makeRoom(count: number): void {
    const marks = this.#slots;
    if (this.size + this.#deleted + count <= MAX_LOAD * marks.length) return;
    const needed = 2 ** Math.ceil(Math.log2((this.size + count) / MAX_LOAD));
    this.#slots = new Float64Array(Math.max(needed, 2 * marks.length));
    this.#deleted = 0;
    for (const mark of marks) if (mark > EMPTY) this.#slots[this.#slotOf(mark)] = mark;
  }

  #markOf(text: string, bytes?: Buffer): number {
    const ofText = quickHash(this.#seed, [text]);
    return (bytes ? hashOfBoth(ofText, quickHashOfBytes(~this.#seed, bytes)) : ofText) + 1;
  }

  /** Where the mark is, or else where it belongs. */
  #slotOf(mark: number): number {
    const [slots, mask] = [this.#slots, this.#slots.length - 1];
    let slot = mark & mask;
    while (slots[slot] !== EMPTY && slots[slot] !== mark) slot = (slot + 1) & mask;
    return slot;
  }
}
