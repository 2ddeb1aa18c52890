// What a sync remembers about files: one state for each split. A record belongs to the split in which it starts.
import { hash } from "node:crypto";
import { digest } from "../core/digest.ts";
import { numberedIds } from "../core/records.ts";
import type { Place } from "../formats/reader.ts";
import { readRange, type StoredFile } from "../formats/stored-file.ts";
import type { FileRef } from "./store.ts";

const ENDING_BYTES = 4096;

export interface TrackedFile extends FileRef {
  /** Counts the times that the file was truncated and rewritten in place. */
  generation: number;
  /** The start of its documents' default ids. */
  key: string;
  /** The path at which it was first seen, if another file had its id by then. */
  origin?: string;
  /** Absent where it was read by a release that did not record the ids that `idExpression` gave. */
  isTracked?: true;
  /** Of a data file of an Iceberg or Delta table: its snapshot's `schema`, and what the snapshot says of the file. */
  table?: { schema: string; deletes?: string; details: unknown };
}

/** Of a table's data file, each as an encoded RowSet. */
export interface DeletedRows {
  /** The rows that were left out when it was last read. */
  deleted?: string;
  /** Those of them that an earlier reading wrote, and whose documents have yet to be cleaned up. */
  leaving?: string;
}

/** A record boundary, with the number of records that its split has before it. */
interface Boundary extends Place {
  ordinal: number;
}

export interface Start extends Boundary {
  /** The first record that the end of the file cut short, which must be read again after an append. */
  unfinished?: Boundary & { split: number };
}

/** Ordinals whose documents are stale unless they were written again, with a version above `floor`. */
export interface StaleRange {
  from: number;
  to: number;
  floor: number;
}

export interface SplitState extends DeletedRows {
  /** As it was when the split was read. */
  file: TrackedFile;
  /** The digest of the file up to that length, from its store or else from `endingOf`. */
  ending: string;
  split: number;
  load: string;
  /** open: read to the end of the file, so an append adds to it. */
  state: "reading" | "closed" | "open" | "failed";
  /** No document has this ordinal or a later one. Stored before the documents are written. */
  issued: number;
  /** Where to go on after an append. */
  resume?: Boundary;
  /** Whether the file had no later split. */
  last?: boolean;
  problem?: string;
  /**
   * Set once the file is no longer listed. Its documents go when its partition is written again (awaited), only when a new
   * file takes its name (remembered), or never (kept).
   */
  gone?: "awaited" | "remembered" | "kept";
  /** Set once its documents are being deleted. */
  isRetiring?: true;
  /** The stale ranges: records that are being read again, whose earlier documents have yet to be cleaned up. */
  suspects: StaleRange[];
}

/** Consecutive splits of one file, for one pod. */
export interface Task {
  file: TrackedFile;
  from: number;
  /** Exclusive. */
  to: number;
  /** A boundary in split `from`, to start at, or before it, to scan from. */
  start?: Start;
  /** The stale ranges, by split. */
  suspects: Record<number, StaleRange[]>;
  bytes: number;
  /** This task's part of all the reading that the file needs. */
  fileShare: number;
  /** The store's digest of the file when it was planned. If the file no longer has it, the task is dropped. */
  digest?: string;
  /**
   * What is known of a table's data file that was read before. If that reading is `current`, only the rows that it left
   * out, and that are no longer deleted, are written.
   */
  earlier?: DeletedRows & { issued: number; reading: "current" | "outdated" | "failed" };
}

/** A digest of the last bytes, which later tells an append from a truncate and rewrite. */
export async function endingOf(file: StoredFile): Promise<string> {
  return hash("sha256", await readRange(file, Math.max(0, file.length - ENDING_BYTES), file.length)).slice(0, 16);
}

/** A file id as it is stored and hashed. One that is a whole number, as HDFS's are, is a JSON number there. */
export function storedId(fileId: string): string | number {
  return /^\d+$/.test(fileId) && String(Number(fileId)) === fileId ? Number(fileId) : fileId;
}

/** `scope` keeps apart the files of two syncs or two clusters that write to one index. */
export function fileKey(
  scope: string,
  { fileId, generation, origin }: Pick<TrackedFile, "fileId" | "generation" | "origin">,
): string {
  return digest([scope, storedId(fileId), generation, ...(origin ? [origin] : [])]).slice(0, 15);
}

/** The start of the default ids of one split's records. */
export const splitPrefix = (key: string, split: number): string => `${key}-${String(split).padStart(4, "0")}-`;

/** Takes a default id apart. `split` is the split's prefix, and `number` its place in the file. */
export function placeOf(id: string): { key: string; split: string; number: number; ordinal: number } {
  const [first, last] = [id.indexOf("-"), id.lastIndexOf("-")];
  return {
    key: id.slice(0, first),
    split: id.slice(0, last + 1),
    number: Number(id.slice(first + 1, last)),
    ordinal: Number(id.slice(last + 1)),
  };
}

/** Ids are numbered, not hashed: they sort in source order, and those of a replaced file can be listed to delete them. */
export function documentIds(key: string, split: number): (ordinal: number) => string {
  return numberedIds(splitPrefix(key, split), 7);
}
