// The files of a table. They are never edited, so one that is missing or changes is damage, and no reason to plan again.
import { Fault, isBlamedOn, unreadableFile } from "../../core/fault.ts";
import { requireMemory } from "../../core/memory-limit.ts";
import { locator, type TableNaming } from "../../files/locations.ts";
import { type Entry, type FileAccess, type FileStore, isNotFound } from "../../files/store.ts";
import { checkSize } from "../../formats/limits.ts";
import { HEAD_BYTES, readRange, type StoredFile, withCachedHead } from "../../formats/stored-file.ts";

/** How many small files are fetched at once. */
const FETCHED_AHEAD = 8;
/** A metadata file or a deletion vector, which is held in memory whole. */
export const MAX_HELD_BYTES = 256 * 2 ** 20;

export interface TableFile extends StoredFile {
  path: string;
  modified: number;
}

export class TableFiles {
  readonly store: FileStore;
  readonly #access: FileAccess;
  readonly #naming: TableNaming;
  #pathOf?: (uri: string) => string;

  constructor(store: FileStore, naming: TableNaming) {
    this.store = store;
    this.#access = store.access(true);
    this.#naming = naming;
  }

  /** The store's path for a location that a table or its catalog gives. It throws if that lies elsewhere. */
  async locate(uri: string): Promise<string> {
    this.#pathOf ??= locator(await this.store.address(), this.#naming);
    return below("", this.#pathOf(uri));
  }

  /** Like `locate`, but undefined if the location lies elsewhere. */
  find(uri: string): Promise<string | undefined> {
    return this.locate(uri).catch((error: unknown) => {
      if (isBlamedOn("spec", error)) return undefined;
      throw error;
    });
  }

  async status(path: string): Promise<Entry | undefined> {
    const entry = await this.store.status(path);
    return entry?.type === "file" ? entry : undefined;
  }

  /** Its faults do not name the file. `declared` is the length that the table gives for it. */
  async open(path: string, declared?: number): Promise<TableFile> {
    const entry = await this.status(path);
    if (!entry) throw missing();
    if (declared !== undefined && entry.length !== declared) {
      throw unreadableFile(`It has ${entry.length} bytes, but the table lists it with ${declared}. Restore it.`);
    }
    const { fileId, length, modified } = entry;
    const stored = this.#access.open({ path, fileId, length, modified });
    const file = { path, length, read: (from: number, to: number) => unchanged(stored.read(from, to)) };
    return { ...(length > 0 && length <= HEAD_BYTES ? await withCachedHead(file) : file), path, modified };
  }
}

/** Joins a folder and the rest of a path from a table's metadata, which must not lead out of it. */
export function below(folder: string, rest: string): string {
  if (/(^|\/)\.\.(\/|$)/.test(rest)) throw unreadableFile("The table names a file by a path that has .. in it.");
  return folder + rest;
}

const missing = (): Fault =>
  unreadableFile("It is missing, though the table lists it. Restore it, or repair the table.");

async function* unchanged(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  try {
    yield* chunks;
  } catch (error) {
    if (!isNotFound(error) && !(error instanceof Fault && error.reason === "FileChanged")) throw error;
    throw unreadableFile("It was changed or deleted while it was read. A table's files must never be edited.");
  }
}

export function readHeld(file: StoredFile, from = 0, length = file.length): Promise<Buffer> {
  if (!(from >= 0 && length >= 0 && from + length <= file.length)) throw unreadableFile("It is truncated. Restore it.");
  requireMemory(`In ${file.path ?? "a file"}, a table's metadata`, checkSize("metadata", length, MAX_HELD_BYTES));
  return readRange(file, from, from + length);
}

/** Starts on several items at once, and gives each with its result in order. A failure is thrown in its turn. */
export async function* fetchedAhead<T, R>(items: Iterable<T>, fetch: (item: T) => Promise<R>): AsyncGenerator<[T, R]> {
  const started: Promise<[T, R]>[] = [];
  for (const item of items) {
    const result = fetch(item).then((value): [T, R] => [item, value]);
    result.catch(() => undefined);
    const oldest = started.push(result) > FETCHED_AHEAD ? started.shift() : undefined;
    if (oldest) yield await oldest;
  }
  for (const result of started) yield await result;
}
