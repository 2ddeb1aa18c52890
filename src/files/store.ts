// What a sync and an export need from a place that holds files. Paths are absolute within the store, and use `/`.
import { Fault } from "../core/fault.ts";
import type { Body } from "../core/http.ts";
import type { OutputWriter } from "../engine/output-writer.ts";
import type { StoredFile } from "../formats/stored-file.ts";
import type { StoreAddress } from "./locations.ts";
import type { RollingSpec } from "./rolling.ts";

/** A file as a listing saw it. */
export interface FileRef {
  path: string;
  /**
   * What tells this file from an earlier or later one at the same path, such as an inode, or a key with its ETag. It goes
   * into default document ids. If it outlasts a rename or an append, what has been read is not read again.
   */
  fileId: string;
  length: number;
  /** In milliseconds since 1970. A file whose id, length and time are unchanged is taken to be unchanged. */
  modified: number;
}

/** One name in a folder. */
export interface Entry extends Omit<FileRef, "path"> {
  name: string;
  type: "file" | "folder" | "other";
  /** Set if it was reached through a link. A listing that meets one file twice keeps the path without one. */
  isAlias?: boolean;
}

/**
 * Opened once by each worker, and by `verify`. A store only speaks its protocol: globs, splits, change detection and
 * retries are the planner's. Every method throws a Fault if the store cannot be reached or refuses.
 */
export interface FileStore extends Disposable {
  /** What is at a path, or undefined if nothing is. Called for the fixed parts of a glob, and for `_SUCCESS` markers. */
  status(path: string): Promise<Entry | undefined>;
  /** One level of a folder; a missing folder is empty. Called for each folder that a glob reaches, on every pass. */
  list(folder: string): AsyncIterable<Entry>;
  /**
   * Whether two files may have one id, at once or one after the other. Called after each listing that has no id twice,
   * until it says so; from then on the sync matches files by path and content too.
   */
  hasAmbiguousIds(listing: FileRef[]): Promise<boolean>;
  /** Called for each pass and each share, with the answer of `hasAmbiguousIds`. The result may cache where files are. */
  access(hasAmbiguousIds: boolean): FileAccess;
  /** Called by each worker of an export, with its target path and its identity. */
  stage(path: string, owner: string): StagedFolder;
  /** Called once for an output of rolling files, whose writer disposes of the store. A local-only store needs none. */
  roll?(spec: RollingSpec, identity: string): Promise<OutputWriter>;
  /** Called before a table is read or registered. Give the result to `locator`, to turn the table's URIs into paths. */
  address(): Promise<StoreAddress>;
  /**
   * Given by a store that lists a whole tree in few requests. It is called before several folders are walked, or one is
   * walked to the bottom. The result answers for those folders and all below them, less what is inside hidden folders.
   * It is undefined if listing each folder would be cheaper.
   */
  listTrees?(folders: string[]): Promise<Lister | undefined>;
}

export type Lister = Pick<FileStore, "status" | "list" | "listTrees">;

/** Reaches files that were listed earlier, and may since have been changed, moved or deleted. */
export interface FileAccess {
  /**
   * The file's first `file.length` bytes. It makes no request until they are read. A read never gives the bytes of another
   * file that has taken the path; if this one is gone, it throws a Fault with the reason FileNotFound.
   */
  open(file: FileRef): StoredFile;
  /**
   * The file as it is now, wherever it is, under the path that it had; undefined if it is gone. Called after a failed
   * read, and when another file has taken its path: one that is still found was rotated, and keeps its documents.
   */
  find(file: FileRef): Promise<FileRef | undefined>;
  /** Called for such a file that was found. True means that it was thrown away, and so was replaced and not rotated. */
  isInTrash(file: FileRef): Promise<boolean>;
  /**
   * A digest of all the first `file.length` bytes, from a store whose files can be edited in the middle. It is called when
   * a new or changed file is planned, and before each task. Without it, the last 4 KiB tell an append from a rewrite.
   */
  digest?(file: FileRef): Promise<string>;
  /** When the file's content was written, from a store whose `modified` also moves with a copy. Called for each task. */
  writtenAt?(file: FileRef): Promise<number>;
  /**
   * Set where a file may be missing for a while and then come back under its name, as when an editor saves it. The sync
   * then keeps the state of deleted files, so that the new file's documents still replace the old.
   */
  readonly remembersDeleted?: boolean;
}

export interface ExportedFile {
  name: string;
  records: number;
  bytes: number;
}

export const MANIFEST_FORMAT = 1;

/** Stored beside an export's files as `_manifest.json`. It says whose export the folder is, and all that it holds. */
export interface ExportManifest {
  format: number;
  /** The sync's identity. */
  owner: string;
  snapshot: string;
  snapshotTime: string;
  index: string;
  hits: number;
  records: number;
  fileFormat: object;
  compression: string;
  /** With Hive's type names. JSON lines have them only where every value was held to a type. */
  columns?: { name: string; type: string }[];
  files: ExportedFile[];
}

export type Register = (folder: string) => Promise<void>;

/**
 * An export's target folder. Each snapshot's files are written where no reader sees them, and then published together.
 * Several pods use it at once, and any call may be repeated after a crash.
 */
export interface StagedFolder {
  /** Called before a run begins. Throws if the folder holds anything but this owner's export, and names its snapshot. */
  inspect(): Promise<{ snapshot?: string } | undefined>;
  /** Called before a run begins: the snapshots that have staged files, which the run then discards. */
  stagedSnapshots(): Promise<string[]>;
  /** Called for each file, under a name that is never used twice. It resolves once the file is durable. */
  write(snapshot: string, name: string, body: Body): Promise<void>;
  /**
   * Called once every slice is written. It makes the manifest's files, and no others, the folder's content; a reader who
   * follows `_SUCCESS` or the manifest never sees a mix of two runs. It calls `confirm` just before the switch, which
   * throws if the snapshot is no longer the one to publish. For an export with a table, it calls `register` with the
   * folder that the table is to read, which holds this run's files alone.
   */
  publish(manifest: ExportManifest, confirm: () => Promise<void>, register?: Register): Promise<void>;
  /** Called after a snapshot was published or has failed. Removes what it staged, and undoes a half-finished switch. */
  discard(snapshot: string): Promise<void>;
}

export const fileGone = (path: string): Fault => new Fault("environment", "FileNotFound", `${path} is gone.`);
export const isNotFound = (error: unknown): boolean => error instanceof Fault && error.reason === "FileNotFound";

export function ignoreNotFound(error: unknown): undefined {
  if (!isNotFound(error)) throw error;
}
