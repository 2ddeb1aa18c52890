// A bucket as a file store. A file is a key with its ETag, so any change to an object makes it another file.
import { posix } from "node:path";
import { Fault, isAccessDenied } from "../../core/fault.ts";
import type { OutputWriter } from "../../engine/output-writer.ts";
import { isStaging, MAX_FILES } from "../../files/listing.ts";
import type { StoreAddress } from "../../files/locations.ts";
import type { RollingSpec } from "../../files/rolling.ts";
import type { Entry, FileAccess, FileStore, Lister, StagedFolder } from "../../files/store.ts";
import type { Bucket, StoredObject } from "./bucket.ts";
import { CopiedFolder } from "./copied-folder.ts";
import { entryOf, etagOf, folderEntry, Level, Trees } from "./entries.ts";
import { keyOf, nameOf, pathOf, prefixOf } from "./keys.ts";
import { firstAt, pagesOf, readObject } from "./objects.ts";

/** The faults that a reply with no body gives, whatever its cause. */
const VAGUE = new Set(["AccessDenied", "AuthenticationFailed", "WrongServer"]);

function commonStart(texts: string[]): string {
  const sorted = texts.toSorted();
  const [first = "", last = ""] = [sorted[0], sorted.at(-1)];
  let length = 0;
  while (length < first.length && first[length] === last[length]) length++;
  // Half of a surrogate pair cannot be sent.
  return first.slice(0, length).replace(/[\uD800-\uDBFF]$/, "");
}

export class ObjectStore implements FileStore {
  readonly #bucket: Bucket;

  constructor(bucket: Bucket) {
    this.#bucket = bucket;
  }

  /** A policy may allow listing only below some prefix, and the store tells that refusal from one of the credentials. */
  async probe(): Promise<string | undefined> {
    try {
      await this.#bucket.list({ prefix: "", limit: 1, oneLevel: true });
      return undefined;
    } catch (error) {
      if (!isAccessDenied(error)) throw error;
      return "The store knows the credentials, which may not list from the top. A sync will say if its own path is refused.";
    }
  }

  async status(path: string): Promise<Entry | undefined> {
    const [key, name] = [keyOf(path), posix.basename(path)];
    if (prefixOf(path) === "") return folderEntry("", 0);
    let wasRefused = false as boolean;
    const object = await this.#head(key).catch((error: unknown): undefined => {
      if (!(error instanceof Fault) || !VAGUE.has(error.reason)) throw error;
      wasRefused = true;
    });
    const entry = object && entryOf(posix.basename(key), object);
    if (entry && (entry.length > 0 || entry.type === "folder")) return entry;

    const below = await firstAt(this.#bucket, `${key}/`).catch((error: unknown) => {
      if (!entry || !isAccessDenied(error)) throw error;
    });
    if (below) return folderEntry(name, below.modified);
    // S3 answers 403 for a missing key to those who may list only some prefixes. If the key is there, a read will say why.
    const listed = wasRefused ? await firstAt(this.#bucket, key) : undefined;
    return listed?.key === key ? entryOf(posix.basename(key), listed) : entry;
  }

  async *list(folder: string): AsyncGenerator<Entry> {
    const [prefix, level] = [prefixOf(folder), new Level()];
    for await (const { objects, prefixes } of pagesOf(this.#bucket, { prefix, oneLevel: true })) {
      for (const object of objects) {
        const entry = entryOf(object.key.slice(prefix.length), object);
        // An empty file waits for the last page, since it can turn out to be a folder's marker.
        if (entry && entry.length > 0) yield entry;
        else level.add(entry);
      }
      for (const below of prefixes) {
        const name = nameOf(below.slice(prefix.length, -1));
        // A prefix has no time, and that of a job's staging folder tells whether the job has died.
        level.add(folderEntry(name, isStaging(name) ? await this.#newestBelow(below) : 0));
      }
    }
    yield* level.entries();
  }

  /**
   * Among several folders there may be far more keys than in them. So it gives up once it has made as many requests as
   * there are folders, and the walk then costs at most twice what it would have.
   */
  async listTrees(folders: string[]): Promise<Lister | undefined> {
    const prefixes = folders.map(prefixOf);
    const trees = new Trees(prefixes);
    let pagesLeft = folders.length > 1 ? folders.length : Infinity;
    try {
      for await (const { objects, next } of pagesOf(this.#bucket, { prefix: commonStart(prefixes) })) {
        for (const object of objects) trees.add(object);
        if (next && (--pagesLeft === 0 || trees.size > 2 * MAX_FILES)) return undefined;
      }
    } catch (error) {
      if (folders.length === 1 || !isAccessDenied(error)) throw error;
      return undefined;
    }
    return trees;
  }

  hasAmbiguousIds(): Promise<boolean> {
    return Promise.resolve(false);
  }

  access(): FileAccess {
    return {
      open: (file) => ({
        path: file.path,
        length: file.length,
        read: (from, to) => readObject(this.#bucket, { key: keyOf(file.path), etag: etagOf(file) }, from, to),
      }),
      find: async (file) => {
        const now = await this.status(file.path);
        const { path, fileId } = file;
        return now?.fileId === fileId ? { path, fileId, length: now.length, modified: now.modified } : undefined;
      },
      isInTrash: () => Promise.resolve(false),
    };
  }

  stage(path: string, owner: string): StagedFolder {
    return new CopiedFolder(this.#bucket, path, owner);
  }

  async roll(spec: RollingSpec, identity: string): Promise<OutputWriter> {
    return new (await import("./rolling-objects.ts")).RollingObjects(this.#bucket, spec, identity);
  }

  address(): Promise<StoreAddress> {
    const { address } = this.#bucket;
    return Promise.resolve({
      ...address,
      pathOf(location, names) {
        // A bare path is on the writer's default file system, which a bucket seldom is.
        const found = location.scheme ? address.pathOf(location, names) : undefined;
        return found && pathOf(found.slice(1));
      },
    });
  }

  /** A key that ends in `/` is a folder's marker. */
  #head(key: string): Promise<StoredObject | undefined> {
    return key === "" || key.endsWith("/") ? Promise.resolve(undefined) : this.#bucket.head(key);
  }

  async #newestBelow(prefix: string): Promise<number> {
    const { objects } = await this.#bucket.list({ prefix });
    return Math.max(0, ...objects.map(({ modified }) => modified));
  }

  [Symbol.dispose](): void {
    this.#bucket[Symbol.dispose]();
  }
}
