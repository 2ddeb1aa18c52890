// A local folder as a file store. Unlike HDFS's, its files are edited in the middle, and cannot be opened by their ids.
import { createHash } from "node:crypto";
import type { BigIntStats } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { posix } from "node:path";
import { Fault, isAccessDenied } from "../../core/fault.ts";
import { discard, handOver } from "../../core/memory.ts";
import { RenamedFolder } from "../../files/staging.ts";
import type { Entry, FileAccess, FileRef, FileStore, StagedFolder } from "../../files/store.ts";
import { fileGone } from "../../files/store.ts";
import type { StoredFile } from "../../formats/stored-file.ts";
import { Disk, idOf } from "./disk.ts";

const CHUNK_BYTES = 256 * 1024;
const TAIL_BYTES = 4096;
/** Bounds the search for a renamed file, since the folder may be a whole home directory. */
const MAX_SEARCHED = 100_000;
const MAX_CACHED_DIGESTS = 1000;
/** A file that has been given such a name, or put in such a folder, was thrown away and not rotated. */
const DISCARDED = /^\.|\.(bak|orig|tmp)$/i;

/** By a file's id, length and time of change. All pods are in one process, and so hash a file that they share once. */
const digests = new Map<string, Promise<string>>();

function changed(path: string): Fault {
  return new Fault("environment", "FileChanged", `${path} was edited while it was read. The sync reads it again.`);
}

async function bytesAt(handle: FileHandle, from: number, to: number): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafeSlow(to - from), 0, to - from, from);
  return bytesRead === buffer.length ? buffer : buffer.subarray(0, bytesRead);
}

/** Reads one file, and throws rather than give some bytes from before an edit and some from after it. */
class GuardedReader {
  readonly #file: FileRef;
  #seen?: { stats: BigIntStats; tail: Buffer };

  constructor(file: FileRef) {
    this.#file = file;
  }

  async *read(handle: FileHandle, from: number, to: number): AsyncGenerator<Buffer> {
    await this.#check(handle);
    for (let offset = from; offset < to;) {
      const chunk = await bytesAt(handle, offset, Math.min(to, offset + CHUNK_BYTES));
      if (chunk.length === 0) throw changed(this.#file.path);
      await this.#check(handle);
      offset += chunk.length;
      yield handOver(chunk);
    }
  }

  /** Lets what looks like an append pass. The next pass compares the whole digest, and so finds any that was not one. */
  async #check(handle: FileHandle): Promise<void> {
    const [{ path, length }, seen] = [this.#file, this.#seen];
    const stats = await handle.stat({ bigint: true });
    if (stats.mtimeNs === seen?.stats.mtimeNs) return;
    const tail = await bytesAt(handle, Math.max(0, length - TAIL_BYTES), length);
    if (seen && !(stats.size > seen.stats.size && tail.equals(seen.tail))) throw changed(path);
    this.#seen = { stats, tail };
  }
}

class FolderAccess implements FileAccess {
  readonly remembersDeleted = true;
  readonly #disk: Disk;
  /** For each folder that a search has listed: its files' paths by id, and the folders in it. */
  readonly #searched = new Map<string, { files: Map<string, string>; folders: string[] }>();

  constructor(disk: Disk) {
    this.#disk = disk;
  }

  open(file: FileRef): StoredFile {
    const [reader, open] = [new GuardedReader(file), () => this.#open(file)];
    return {
      path: file.path,
      length: file.length,
      async *read(from, to) {
        await using handle = await open();
        yield* reader.read(handle, from, to);
      },
    };
  }

  async digest(file: FileRef): Promise<string> {
    await using handle = await this.#open(file);
    async function compute(): Promise<string> {
      const hash = createHash("sha256");
      for await (const chunk of new GuardedReader(file).read(handle, 0, file.length)) {
        hash.update(chunk);
        discard(chunk);
      }
      return hash.digest("hex").slice(0, 16);
    }
    if (file.length <= CHUNK_BYTES) return await compute();

    const key = `${file.fileId}/${file.length}/${(await handle.stat({ bigint: true })).ctimeNs}`;
    const digest = digests.get(key) ?? compute();
    if (digests.size >= MAX_CACHED_DIGESTS) digests.clear();
    digests.set(key, digest);
    return await digest.catch((error: unknown) => {
      digests.delete(key);
      throw error;
    });
  }

  async writtenAt(file: FileRef): Promise<number> {
    await using handle = await this.#open(file);
    return (await handle.stat()).mtimeMs;
  }

  async find(file: FileRef): Promise<FileRef | undefined> {
    const now = (await this.#entryAt(file.path, file)) ?? (await this.#entryAt(await this.#search(file), file));
    return now && { path: file.path, fileId: file.fileId, length: now.length, modified: now.modified };
  }

  /** A rename changes a file's time. If that is as it was, a link on its path has been pointed at another file instead. */
  async isInTrash(file: FileRef): Promise<boolean> {
    return (
      (await this.#disk.status(file.path))?.isAlias === true && (await this.find(file))?.modified === file.modified
    );
  }

  async #entryAt(path: string | undefined, { fileId }: FileRef): Promise<Entry | undefined> {
    const entry = path === undefined ? undefined : await this.#disk.status(path);
    return entry?.fileId === fileId ? entry : undefined;
  }

  /** The id is checked on the open file, since another can take the path at any moment. */
  async #open(file: FileRef): Promise<FileHandle> {
    const openAt = async (path: string | undefined): Promise<FileHandle | undefined> => {
      const handle = path === undefined ? undefined : await this.#disk.open(path);
      if (handle && idOf(await handle.stat({ bigint: true })) === file.fileId) return handle;
      await handle?.close();
      return undefined;
    };
    const handle = (await openAt(file.path)) ?? (await openAt(await this.#search(file)));
    if (!handle) throw fileGone(file.path);
    return handle;
  }

  /** Where a file that has left its path went. It looks beside that path first, and then from the top down. */
  async #search({ path, fileId }: FileRef): Promise<string | undefined> {
    const queue = new Set([posix.dirname(path), "/"]);
    let count = 0;
    for (const folder of queue) {
      const { files, folders } = this.#searched.get(folder) ?? (await this.#listForSearch(folder));
      if (files.has(fileId) || (count += files.size + folders.length) > MAX_SEARCHED) return files.get(fileId);
      for (const below of folders) queue.add(below);
    }
    return undefined;
  }

  async #listForSearch(folder: string): Promise<{ files: Map<string, string>; folders: string[] }> {
    const found = { files: new Map<string, string>(), folders: [] as string[] };
    try {
      for await (const { name, type, fileId, isAlias } of this.#disk.list(folder)) {
        if (isAlias || DISCARDED.test(name)) continue;
        if (type === "file") found.files.set(fileId, posix.join(folder, name));
        if (type === "folder") found.folders.push(posix.join(folder, name));
      }
    } catch (error) {
      if (!isAccessDenied(error)) throw error;
    }
    this.#searched.set(folder, found);
    return found;
  }
}

export class FolderStore extends Disk implements FileStore {
  /** True on a file system that keeps no times of birth, where a new file can get the very id of a deleted one. */
  hasAmbiguousIds(listing: FileRef[]): Promise<boolean> {
    return Promise.resolve(listing.some(({ fileId }) => fileId.endsWith("-0")));
  }

  access(): FileAccess {
    return new FolderAccess(this);
  }

  stage(path: string, owner: string): StagedFolder {
    return new RenamedFolder(this, path, owner);
  }

  [Symbol.dispose](): void {
    // Each read closes its own file.
  }
}
