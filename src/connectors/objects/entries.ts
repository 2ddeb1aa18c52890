// Objects as the files and folders of a listing.
import { hash } from "node:crypto";
import { posix } from "node:path";
import { isHidden } from "../../files/listing.ts";
import type { Entry, FileRef, Lister } from "../../files/store.ts";
import type { StoredObject } from "./bucket.ts";
import { nameOf, prefixOf } from "./keys.ts";

/** How EMR and the older Hadoop clients mark a folder. */
const FOLDER_SUFFIX = "_$folder$";
const KEY_DIGEST_LENGTH = 16;

/** A key may be long, and the path has it already, so the id has only its digest. */
const idOf = ({ key, etag }: StoredObject): string =>
  // `join` copies, where a template would keep alive the page of XML that the ETag was cut from.
  [hash("sha256", key, "base64url").slice(0, KEY_DIGEST_LENGTH), etag].join(":");

export const etagOf = ({ fileId }: FileRef): string => fileId.slice(KEY_DIGEST_LENGTH + 1);

export function folderEntry(name: string, modified: number): Entry {
  return { name, type: "folder", fileId: "", length: 0, modified };
}

/** `part` is the last part of the object's key. It is empty for the marker of the folder itself, which is no entry. */
export function entryOf(part: string, object: StoredObject): Entry | undefined {
  const { length, modified, isFolder } = object;
  if (part === "" || part === FOLDER_SUFFIX) return undefined;
  if (part.endsWith(FOLDER_SUFFIX)) return folderEntry(nameOf(part.slice(0, -FOLDER_SUFFIX.length)), modified);
  if (isFolder) return folderEntry(nameOf(part), modified);
  return { name: nameOf(part), type: "file", fileId: idOf(object), length, modified };
}

/** One folder's entries. A folder is there once, however it is marked, and has the time of the newest key below it. */
export class Level {
  #files: Entry[] = [];
  /** Absent in a folder that has none, since a tree may have as many of those as files. */
  #folders?: Map<string, Entry>;

  add(entry: Entry | undefined): void {
    if (entry?.type !== "file") {
      if (entry && entry.modified >= (this.#folders?.get(entry.name)?.modified ?? 0)) {
        (this.#folders ??= new Map<string, Entry>()).set(entry.name, entry);
      }
    } else if (this.#files.length > 0) this.#files.push(entry);
    // V8 gives an empty array room for 17 items at the first push, and many folders hold just one file.
    else this.#files = [entry];
  }

  /** An empty object with a folder's name is that folder's marker. */
  entries(): Entry[] {
    const files = this.#files.filter(({ name, length }) => length > 0 || !this.#folders?.has(name));
    return [...files, ...(this.#folders?.values() ?? [])];
  }
}

/** The trees below some folders, as one listing with no delimiter showed them. */
export class Trees implements Lister {
  /** How many files it holds. */
  size = 0;
  readonly #tops: Set<string>;
  /** By the folders' prefixes. */
  readonly #levels = new Map<string, Level>();
  /** For the folder that was last asked about, since a glob asks for names in one folder after another. */
  #named?: { prefix: string; entries: Map<string, Entry> };

  constructor(prefixes: string[]) {
    this.#tops = new Set(prefixes);
  }

  add(object: StoredObject): void {
    // The parts that are kept of it would otherwise keep its whole page alive.
    const [key, { modified }] = [structuredClone(object.key), object];
    let [isWanted, isInHidden] = [false, false];
    for (let start = 0, end = 0; end >= 0; start = end + 1) {
      const prefix = key.slice(0, start);
      end = key.indexOf("/", start);
      if (this.#tops.has(prefix)) [isWanted, isInHidden] = [true, false];
      if (!isWanted || isInHidden) continue;
      const level = this.#levels.get(prefix) ?? new Level();
      this.#levels.set(prefix, level);
      if (end < 0) {
        level.add(entryOf(key.slice(start), object));
        this.size++;
      } else {
        const name = nameOf(key.slice(start, end));
        level.add(folderEntry(name, modified));
        isInHidden = isHidden(name);
      }
    }
  }

  status(path: string): Promise<Entry | undefined> {
    const name = posix.basename(path);
    if (this.#levels.has(prefixOf(path))) return Promise.resolve(folderEntry(name, 0));
    const prefix = prefixOf(posix.dirname(path));
    if (this.#named?.prefix !== prefix) {
      this.#named = {
        prefix,
        entries: new Map(
          this.#levels
            .get(prefix)
            ?.entries()
            .map((each) => [each.name, each]),
        ),
      };
    }
    return Promise.resolve(this.#named.entries.get(name));
  }

  // eslint-disable-next-line @typescript-eslint/require-await -- It stands in for a store.
  async *list(folder: string): AsyncGenerator<Entry> {
    yield* this.#levels.get(prefixOf(folder))?.entries() ?? [];
  }
}
