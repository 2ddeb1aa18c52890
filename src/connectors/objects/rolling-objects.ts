// An object cannot be appended to, so each batch is a hidden object of its own, a piece, named by its offset in its file.
// A file is published by joining its pieces under a name that only their first offset decides, if that name is free.
//
// Any writer may do so at any time. The published object's length says which pieces it holds, and those are then deleted,
// the first one last. So a piece that came too late is published as another file, and none is published twice.
import { buffer } from "node:stream/consumers";
import { chunksBySize } from "../../core/collections.ts";
import { type OpenFile, type RollingSpec, RollingWriter } from "../../files/rolling.ts";
import { isNotFound } from "../../files/store.ts";
import type { Bucket, StoredObject } from "./bucket.ts";
import { prefixOf } from "./keys.ts";
import { firstAt, objectsBelow, readObject, removeAll, writeObject } from "./objects.ts";

const PIECE = /\/(?<name>[^/]+)\/(?<offset>\d+)\.(?<header>\d+)$/;
/** Pieces are fetched together, up to this many bytes, where even the smallest counts for a sixteenth. */
const READ_AHEAD_BYTES = 4 * 2 ** 20;

/** Each piece begins with the header, since any may turn out to be the first of a file. Offsets leave the header out. */
interface Piece extends StoredObject {
  name: string;
  offset: number;
  header: number;
}

const endOf = ({ offset, length, header }: Piece): number => offset + length - header;

export class RollingObjects extends RollingWriter {
  readonly #bucket: Bucket;

  constructor(bucket: Bucket, spec: RollingSpec, identity: string) {
    super(bucket, spec, identity);
    this.#bucket = bucket;
  }

  protected async write(lines: string): Promise<void> {
    if (lines === "") return;
    const file = this.open ?? this.newFile();
    const [header, bytes] = [this.header ? this.encoded(this.header) : Buffer.alloc(0), this.encoded(lines)];
    const key = `${prefixOf(this.staging)}${file.name}/${file.length}.${header.length}`;
    await this.#bucket.put(key, Buffer.concat([header, bytes]));
    this.open = { ...file, length: file.length + bytes.length };
  }

  protected publish({ name }: OpenFile): Promise<void> {
    return this.#publishPieces(name);
  }

  protected async recover(idleMs: number): Promise<void> {
    const now = Date.now();
    for (const [name, pieces] of Map.groupBy(await this.#pieces(""), (piece) => piece.name)) {
      if (!pieces.every(({ modified }) => now - modified > idleMs)) continue;
      await this.#publishPieces(name, true);
    }
  }

  async #publishPieces(name: string, wasAbandoned = false): Promise<void> {
    const bucket = this.#bucket;
    for (;;) {
      const pieces = await this.#pieces(`${name}/`);
      const [first] = pieces;
      if (!first) return;
      const key =
        prefixOf(this.folder) + (first.offset > 0 ? name.replace(/\.\w+(\.gz)?$/, `-${first.offset}$&`) : name);
      const published = (await this.#find(key)) ?? (await this.#join(pieces, key));
      if (!published) continue;
      if (wasAbandoned) await bucket.abortUploads(key);
      const held = pieces.filter((piece) => endOf(piece) <= first.offset + published.length - first.header);
      await removeAll(bucket, held.slice(1));
      await bucket.remove(first.key);
    }
  }

  /** Undefined if another writer was at the same pieces. They are then listed again. */
  async #join(pieces: Piece[], key: string): Promise<{ length: number } | undefined> {
    const bucket = this.#bucket;
    const gap = pieces.findIndex((piece, place) => piece.offset !== endOf(pieces[place - 1] ?? piece) && place > 0);
    const run = gap < 0 ? pieces : pieces.slice(0, gap);
    const read = (piece: Piece) => buffer(readObject(bucket, piece, piece === run[0] ? 0 : piece.header, piece.length));
    let length = 0;
    async function* content(): AsyncGenerator<Buffer> {
      for (const group of chunksBySize(run, READ_AHEAD_BYTES, (piece) =>
        Math.max(piece.length, READ_AHEAD_BYTES / 16),
      )) {
        for (const bytes of await Promise.all(group.map(read))) {
          length += bytes.length;
          yield bytes;
        }
      }
    }
    try {
      return (await writeObject(bucket, key, content(), null)) ? { length } : undefined;
    } catch (error) {
      // Only another writer's work explains a piece that is gone. Otherwise this would list and fail without end.
      if (isNotFound(error) && ((await this.#find(key)) || !(await this.#find(run[0]?.key ?? key)))) return undefined;
      throw error;
    }
  }

  /** By a listing, since S3 may refuse a HEAD of a missing key. */
  async #find(key: string): Promise<StoredObject | undefined> {
    const object = await firstAt(this.#bucket, key);
    return object?.key === key ? object : undefined;
  }

  async #pieces(below: string): Promise<Piece[]> {
    const objects = await objectsBelow(this.#bucket, prefixOf(this.staging) + below);
    return objects
      .flatMap((object) => {
        const { name, offset, header } = PIECE.exec(object.key)?.groups ?? {};
        return name ? [{ ...object, name, offset: Number(offset), header: Number(header) }] : [];
      })
      .sort((first, second) => first.offset - second.offset);
  }
}
