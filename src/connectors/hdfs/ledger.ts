// What a sync remembers about files: one note per split. A record belongs to the split in which it starts.
import { digest } from "../../core/digest.ts";
import { numberedIds } from "../../core/records.ts";
import type { Place } from "../../formats/record-file.ts";
import type { ListedFile } from "./listing.ts";

export interface TrackedFile extends ListedFile {
  /** Counts the times that the file was truncated and rewritten in place. */
  generation: number;
  /** The start of its documents' default ids. */
  key: string;
}

/** A record boundary, with the number of records that its split has before it. */
export interface Mark extends Place {
  ordinal: number;
}

export interface Start extends Mark {
  /** The first record that the end of the file cut short, which must be read again after an append. */
  unfinished?: Mark & { split: number };
}

/** Ordinals whose documents are stale unless they were written again, with a version above `floor`. */
export interface Suspects {
  from: number;
  to: number;
  floor: number;
}

export interface SplitNote {
  /** As it was when the split was read. */
  file: TrackedFile;
  ending: string;
  split: number;
  load: string;
  /** open: read to the end of the file, so an append adds to it. */
  state: "reading" | "closed" | "open" | "failed";
  /** No document has this ordinal or a later one. Stored before the documents are written. */
  issued: number;
  /** Where to go on after an append. */
  resume?: Mark;
  /** Whether the file had no later split. */
  last?: boolean;
  problem?: string;
  suspects: Suspects[];
}

/** Consecutive splits of one file, for one pod. */
export interface Task {
  file: TrackedFile;
  from: number;
  /** Exclusive. */
  to: number;
  /** A boundary in split `from`, to start at, or before it, to scan from. */
  start?: Start;
  suspects: Record<number, Suspects[]>;
  bytes: number;
  /** This task's part of all the reading that the file needs. */
  fileShare: number;
}

/** `scope` keeps apart the files of two syncs or two clusters that write to one index. */
export function fileKey(scope: string, fileId: number, generation: number): string {
  return digest([scope, fileId, generation]).slice(0, 15);
}

/** Ids are numbered, not hashed: they sort in source order, and those of a replaced file can be listed to delete them. */
export function documentIds(key: string, split: number): (ordinal: number) => string {
  return numberedIds(`${key}-${String(split).padStart(4, "0")}-`, 7);
}
