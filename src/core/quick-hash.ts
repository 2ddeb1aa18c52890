// A 52-bit hash of texts, for work on every row, where a call into `node:crypto` would cost more than the row itself.
// It tells changes apart, and does not resist someone who looks for collisions.
import { hash } from "node:crypto";

/** From this length on, SHA-256 is the quicker. */
const LONG_TEXT = 512;
const RANGE = 2 ** 52;

function avalanche(lane: number): number {
  lane = Math.imul(lane ^ (lane >>> 16), 0x85ebca6b);
  lane = Math.imul(lane ^ (lane >>> 13), 0xc2b2ae35);
  return lane ^ (lane >>> 16);
}

function mixFirst(lane: number, word: number): number {
  lane = Math.imul(lane ^ word, 0x9e3779b1);
  return (lane << 15) | (lane >>> 17);
}

function mixSecond(lane: number, word: number): number {
  lane = Math.imul(lane + word, 0x27d4eb2f);
  return (lane << 13) | (lane >>> 19);
}

function joined(first: number, second: number): number {
  first = avalanche(first + avalanche(second));
  return (first >>> 12) * 2 ** 32 + (avalanche(second ^ first) >>> 0);
}

/** Hashes one list of texts after another, and does no work again for the first texts that a list shares with the last. */
export class QuickHasher {
  readonly #texts: (string | null)[] = [];
  /** The two lanes at the start, and after each text. */
  readonly #lanes: number[];

  constructor(seed: number) {
    this.#lanes = [seed | 0, ~seed];
  }

  hashOf(texts: readonly (string | null)[]): number {
    const last = this.#texts;
    const lanes = this.#lanes;
    let index = 0;
    while (index < texts.length && index < last.length && texts[index] === last[index]) index++;
    let first = (lanes[2 * index] ?? 0) | 0;
    let second = (lanes[2 * index + 1] ?? 0) | 0;
    if (last.length > texts.length) last.length = texts.length;
    for (; index < texts.length; index++) {
      const given = (last[index] = texts[index] ?? null);
      const text = given === null ? "" : given.length < LONG_TEXT ? given : hash("sha256", given, "base64");
      // The length comes first, and then two characters at a time.
      let word = given === null ? -1 : given.length;
      for (let position = 0; ; position += 2) {
        first = mixFirst(first, word);
        second = mixSecond(second, word);
        if (position >= text.length) break;
        word = text.charCodeAt(position) | (position + 1 < text.length ? text.charCodeAt(position + 1) << 16 : 0);
      }
      lanes[2 * index + 2] = first;
      lanes[2 * index + 3] = second;
    }
    return joined(first, second);
  }
}

export const quickHash = (seed: number, texts: readonly (string | null)[]): number =>
  new QuickHasher(seed).hashOf(texts);

/** Spares decoding the bytes. It has nothing to do with the hash of their text. */
export function quickHashOfBytes(seed: number, given: Buffer): number {
  const bytes = given.length < 4 * LONG_TEXT ? given : hash("sha256", given, "buffer");
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let first = mixFirst(seed, given.length);
  let second = mixSecond(~seed, given.length);
  for (let position = 0, { length } = bytes; position < length; position += 4) {
    const word = position + 4 <= length ? view.getInt32(position, true) : bytes.readIntLE(position, length - position);
    first = mixFirst(first, word);
    second = mixSecond(second, word);
  }
  return joined(first, second);
}

/** One hash of several, whatever their order. */
export const hashOfBoth = (first: number, second: number): number =>
  first + second < RANGE ? first + second : first + second - RANGE;
