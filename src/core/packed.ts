// Lists that may have an entry for each of a million files. They are kept deflated, a page at a time.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { free } from "./memory.ts";

const PAGE = 100;
/** With room for a whole page, the result lies in zlib's own buffer. */
const ZLIB = { level: 1, chunkSize: 2 ** 18 };

/** zlib holds on to its buffers until the next tick, which a loop over many pages puts off. */
function textOf(result: Buffer, encoding: BufferEncoding): string {
  const text = result.toString(encoding);
  free(result.buffer);
  return text;
}

/** Holds plain JSON data, and may give back copies. */
export class PackedList<T> implements Iterable<T> {
  readonly #pages: string[] = [];
  #tail: T[] = [];

  get length(): number {
    return this.#pages.length * PAGE + this.#tail.length;
  }

  push(item: T): void {
    if (this.#tail.push(item) < PAGE) return;
    this.#pages.push(textOf(deflateRawSync(JSON.stringify(this.#tail), ZLIB), "latin1"));
    this.#tail = [];
  }

  pushAll(items: Iterable<T>): void {
    for (const item of items) this.push(item);
  }

  *[Symbol.iterator](): Generator<T> {
    for (const page of this.#pages) {
      yield* JSON.parse(textOf(inflateRawSync(Buffer.from(page, "latin1"), ZLIB), "utf8")) as T[];
    }
    yield* this.#tail;
  }
}

/** Sorts more than could be held unpacked into a hundred bins or so, each of which can be. */
export class Bins<Key, T> {
  readonly #lists = new Map<Key, PackedList<T>>();

  keys(): Iterable<Key> {
    return this.#lists.keys();
  }

  add(key: Key, item: T): void {
    const list = this.#lists.get(key) ?? new PackedList<T>();
    this.#lists.set(key, list);
    list.push(item);
  }

  unpack(key: Key): T[] {
    return [...(this.#lists.get(key) ?? [])];
  }
}
