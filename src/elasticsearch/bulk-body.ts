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

const NEWLINE = 0x0a;

/** The bytes of a bulk request. Sources are spliced in, never parsed, and nothing is kept per item but two numbers. */
export class BulkBody {
  /** The index in the request's path. Leaving it out of each item saves the server work. */
  defaultIndex = "";
  readonly indices = new Set<string>();
  /** The caller's number for each item. */
  readonly tags: number[] = [];
  readonly #ends: number[] = [];
  #bytes: Buffer;
  #length = 0;

  constructor(memory: Buffer = Buffer.allocUnsafe(4096)) {
    this.#bytes = memory;
  }

  /** For the next body to use, once this one has been delivered. */
  get memory(): Buffer {
    return this.#bytes;
  }

  add({ action, index, id, routing, version, revision, source }: Operation, tag = this.tags.length): void {
    this.defaultIndex ||= index;
    this.indices.add(index);
    let line = `{"${action}":{"_id":${JSON.stringify(id)}`;
    if (index !== this.defaultIndex) line += `,"_index":${JSON.stringify(index)}`;
    if (routing !== undefined) line += `,"routing":${JSON.stringify(routing)}`;
    if (version !== undefined) line += `,"version":${version},"version_type":"external_gte"`;
    if (revision) line += `,"if_seq_no":${revision._seq_no},"if_primary_term":${revision._primary_term}`;
    this.#appendLine(`${line}}}`);
    if (source !== undefined) this.#appendLine(source);
    this.#ends.push(this.#length);
    this.tags.push(tag);
  }

  /** The request for some of the items, given in order. */
  bytesOf(items: number[]): Buffer {
    if (items.length === this.#ends.length) return this.#bytes.subarray(0, this.#length);
    return Buffer.concat(items.map((item) => this.#bytes.subarray(this.#ends[item - 1] ?? 0, at(this.#ends, item))));
  }

  idOf(item: number): string {
    const start = this.#ends[item - 1] ?? 0;
    const action = JSON.parse(this.#bytes.toString("utf8", start, this.#bytes.indexOf(NEWLINE, start))) as Record<
      string,
      { _id: string }
    >;
    return at(Object.values(action), 0)._id;
  }

  #appendLine(line: Buffer | string): void {
    const most = this.#length + 1 + (typeof line === "string" ? 3 * line.length : line.length);
    if (most > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(most, 2 * this.#bytes.length));
      this.#bytes.copy(larger, 0, 0, this.#length);
      this.#bytes = larger;
    }
    if (typeof line === "string") {
      this.#length += this.#bytes.write(line, this.#length);
    } else {
      this.#bytes.set(line, this.#length);
      this.#length += line.length;
    }
    this.#bytes[this.#length++] = NEWLINE;
  }
}
