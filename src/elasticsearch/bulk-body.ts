import { at } from "../core/collections.ts";

export interface Operation {
  action: "index" | "create" | "delete";
  index: string;
  id: string;
  routing?: string;
  /** An external version, below which the write is refused. A bigint where it can pass 2^53. */
  version?: number | bigint;
  /** Instead of a version: the revision that the document must still have. */
  revision?: Revision;
  source?: Buffer | string;
}

export interface Revision {
  _seq_no: number;
  _primary_term: number;
}

const [NEWLINE, QUOTE, ZERO, BACKSLASH] = [0x0a, 0x22, 0x30, 0x5c];
const opening = (action: string): Buffer => Buffer.from(`{"${action}":{"_id":`);
const OPENINGS = { index: opening("index"), create: opening("create"), delete: opening("delete") };
const VERSION = ',"version_type":"external_gte","version":';
const CLOSING = Buffer.from("}}\n");

/** The bytes of a bulk request. Sources are spliced in, never parsed, and nothing is kept per item but numbers. */
export class BulkBody {
  /** The index in the request's path. Leaving it out of each item saves the server work. */
  defaultIndex = "";
  readonly indices = new Set<string>();
  readonly #items: number[] = [];
  readonly #tags: number[] = [];
  readonly #ends: number[] = [];
  #count = 0;
  #bytes: Buffer;
  #length = 0;
  #millions = { value: 0, text: Buffer.alloc(0) };

  constructor(capacity = 4096) {
    this.#bytes = Buffer.allocUnsafe(capacity);
  }

  /** Each item's position. */
  get items(): readonly number[] {
    this.#items.length = this.#count;
    return this.#items;
  }

  /** The number that the caller gave an item. */
  tagOf(item: number): number {
    return at(this.#tags, item);
  }

  /** Keeps its memory for the next request. */
  clear(): void {
    [this.#count, this.#length, this.defaultIndex] = [0, 0, ""];
    this.indices.clear();
  }

  add({ action, index, id, routing, version, revision, source }: Operation, tag = this.#count): void {
    if (index !== this.defaultIndex) this.indices.add(index);
    this.defaultIndex ||= index;
    this.#append(OPENINGS[action]);
    this.#appendQuoted(id);
    if (index !== this.defaultIndex) this.#append(`,"_index":${JSON.stringify(index)}`);
    if (routing !== undefined) this.#append(`,"routing":${JSON.stringify(routing)}`);
    if (revision) this.#append(`,"if_seq_no":${revision._seq_no},"if_primary_term":${revision._primary_term}`);
    if (version !== undefined) this.#appendVersion(version);
    this.#append(CLOSING);
    if (source !== undefined) {
      this.#append(source);
      this.#bytes[this.#length++] = NEWLINE;
    }
    const item = this.#count++;
    this.#items[item] = item;
    this.#ends[item] = this.#length;
    this.#tags[item] = tag;
  }

  /** The request for some of the items, given in order. */
  bytesOf(items: readonly number[]): Buffer {
    if (items.length === this.#count) return this.#bytes.subarray(0, this.#length);
    return Buffer.concat(items.map((item) => this.#bytes.subarray(this.#ends[item - 1] ?? 0, at(this.#ends, item))));
  }

  /** As many of the items as fit, and at least one. */
  firstWithin(items: readonly number[], limit: number): { items: readonly number[]; bytes: number } {
    if (items.length === this.#count && this.#length <= limit) return { items, bytes: this.#length };
    let [count, bytes] = [0, 0];
    for (const item of items) {
      const size = at(this.#ends, item) - (this.#ends[item - 1] ?? 0);
      if (count > 0 && bytes + size > limit) break;
      count++;
      bytes += size;
    }
    return { items: items.slice(0, count), bytes };
  }

  idsOf(items: readonly number[]): string[] {
    return items.map((item) => {
      const start = this.#ends[item - 1] ?? 0;
      const line = this.#bytes.toString("utf8", start, this.#bytes.indexOf(NEWLINE, start));
      return at(Object.values(JSON.parse(line) as Record<string, { _id: string }>), 0)._id;
    });
  }

  /** Leaves room for one byte more. */
  #append(piece: Buffer | string): void {
    if (typeof piece === "string") {
      this.#reserve(3 * piece.length);
      this.#length += this.#bytes.write(piece, this.#length);
    } else {
      this.#reserve(piece.length);
      this.#bytes.set(piece, this.#length);
      this.#length += piece.length;
    }
  }

  // These two write bytes directly. Building each action line as a string would take a quarter of a load's CPU.

  #appendQuoted(text: string): void {
    this.#reserve(text.length + 2);
    const bytes = this.#bytes;
    let end = this.#length;
    bytes[end++] = QUOTE;
    for (let position = 0; position < text.length; position++) {
      const code = text.charCodeAt(position);
      if (code < 0x20 || code > 0x7e || code === QUOTE || code === BACKSLASH) return this.#append(JSON.stringify(text));
      bytes[end++] = code;
    }
    bytes[end++] = QUOTE;
    this.#length = end;
  }

  /** Consecutive versions differ only in their last digits, so the rest is encoded once. */
  #appendVersion(version: number | bigint): void {
    if (typeof version === "bigint" || version < 1e6) return this.#append(`${VERSION}${version}`);
    let low = (version % 1e6) | 0;
    if (version - low !== this.#millions.value) {
      this.#millions = { value: version - low, text: Buffer.from(`${VERSION}${version - low}`) };
    }
    this.#append(this.#millions.text);
    for (let place = this.#length - 1; low > 0; place--, low = (low / 10) | 0) this.#bytes[place] = ZERO + (low % 10);
  }

  #reserve(count: number): void {
    const most = this.#length + count + 1;
    if (most <= this.#bytes.length) return;
    const larger = Buffer.allocUnsafe(Math.max(most, 2 * this.#bytes.length));
    this.#bytes.copy(larger, 0, 0, this.#length);
    this.#bytes = larger;
  }
}
