// HDFS as a file store. A rename keeps a file's id and an overwrite changes it, so reading by id never mixes two files.
import { posix } from "node:path";
import { isAccessDenied } from "../../core/fault.ts";
import type { OutputWriter } from "../../engine/output-writer.ts";
import type { RollingSpec } from "../../files/rolling.ts";
import { RenamedFolder } from "../../files/staging.ts";
import type { Entry, FileAccess, FileRef, FileStore, StagedFolder } from "../../files/store.ts";
import { fileGone, isNotFound } from "../../files/store.ts";
import type { StoredFile } from "../../formats/stored-file.ts";
import { HdfsClient } from "./client.ts";

/** How many files of a listing are tried by id, to learn whether a router serves them. */
const SAMPLES = 4;

const byId = ({ fileId }: FileRef): string => `/.reserved/.inodes/${fileId}`;

async function atPath(hdfs: HdfsClient, file: FileRef): Promise<Entry | undefined> {
  const entry = await hdfs.status(file.path);
  return entry?.fileId === file.fileId ? entry : undefined;
}

/**
 * Whether the file's id leads to it, or undefined if it has left its path. Each nameservice behind a router numbers its
 * own files, and the router takes an id to its default one, or to none. A snapshot of a deleted file has only a path too.
 */
async function isReachedById(hdfs: HdfsClient, file: FileRef): Promise<boolean | undefined> {
  const agrees = (entry: Entry | undefined, { length, modified }: Entry | FileRef): boolean =>
    entry?.length === length && entry.modified === modified;
  const before = await hdfs.status(byId(file));
  if (agrees(before, file)) return true;
  const now = await atPath(hdfs, file);
  // The file may be growing, so it is looked up by id both before and after it is looked up by path.
  return now && [before, await hdfs.status(byId(file))].some((each) => agrees(each, now));
}

class HdfsAccess implements FileAccess {
  readonly #hdfs: HdfsClient;
  readonly #isFederated: boolean;
  /** A router mounts whole folders, so one file answers for the others in its folder. */
  #last?: { folder: string; isReachedById: Promise<boolean | undefined> };

  constructor(hdfs: HdfsClient, isFederated: boolean) {
    this.#hdfs = hdfs;
    this.#isFederated = isFederated;
  }

  open(file: FileRef): StoredFile {
    return { path: file.path, length: file.length, read: (from, to) => this.#read(file, from, to) };
  }

  async find(file: FileRef): Promise<FileRef | undefined> {
    const now =
      (await atPath(this.#hdfs, file)) ??
      ((await this.#goesById(file)) ? await this.#hdfs.status(byId(file)) : undefined);
    return now && { path: file.path, fileId: file.fileId, length: now.length, modified: now.modified };
  }

  /** Looks in the trash of the file's owner, if the Connection's user may. */
  async isInTrash(file: FileRef): Promise<boolean> {
    const trash = `/user/${(await this.#hdfs.status(byId(file)))?.owner ?? ""}/.Trash`;
    try {
      for await (const checkpoint of this.#hdfs.list(trash)) {
        // By id, since the trash renames a file whose name it already has.
        const folder = posix.join(trash, checkpoint.name, posix.dirname(file.path));
        for await (const { fileId } of this.#hdfs.list(folder)) if (fileId === file.fileId) return true;
      }
    } catch (error) {
      if (!isAccessDenied(error)) throw error;
    }
    return false;
  }

  async *#read(file: FileRef, from: number, to: number): AsyncGenerator<Buffer, void> {
    try {
      if (await this.#goesById(file)) return yield* this.#hdfs.read(byId(file), from, to);
    } catch (error) {
      if (!isNotFound(error)) throw error;
    }
    if (!(await atPath(this.#hdfs, file))) throw fileGone(file.path);
    yield* this.#hdfs.read(file.path, from, to);
  }

  async #goesById(file: FileRef): Promise<boolean> {
    if (this.#isFederated) return false;
    const folder = posix.dirname(file.path);
    if (this.#last?.folder !== folder) this.#last = { folder, isReachedById: isReachedById(this.#hdfs, file) };
    try {
      return (await this.#last.isReachedById) ?? true;
    } catch (error) {
      this.#last = undefined;
      throw error;
    }
  }
}

export class HdfsStore extends HdfsClient implements FileStore {
  /** True behind a router, whose nameservices each number their own files. */
  async hasAmbiguousIds(listing: FileRef[]): Promise<boolean> {
    const step = Math.ceil(listing.length / SAMPLES);
    const samples = listing.filter((_, place) => place % step === 0);
    return (await Promise.all(samples.map((file) => isReachedById(this, file)))).includes(false);
  }

  access(hasAmbiguousIds: boolean): FileAccess {
    return new HdfsAccess(this, hasAmbiguousIds);
  }

  stage(path: string, owner: string): StagedFolder {
    return new RenamedFolder(this, path, owner);
  }

  async roll(spec: RollingSpec, identity: string): Promise<OutputWriter> {
    return new (await import("./rolling-files.ts")).RollingFiles(this, spec, identity);
  }
}
