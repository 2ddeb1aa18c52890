// Compares one file with the state of its splits, and says what to read and what to clean up.
import { isDeepStrictEqual } from "node:util";
import { range } from "../core/collections.ts";
import { PackedList } from "../core/packed.ts";
import { partitionsIn } from "../formats/hive/partitions.ts";
import type { ReadOptions } from "../formats/reader.ts";
import { takesFolderColumns } from "../formats/record-file.ts";
import { contentOf } from "../formats/text-file.ts";
import type { Layout } from "./rewrites.ts";
import { endingOf, fileKey, type SplitState, type Task, type TrackedFile } from "./split-state.ts";
import { type FileAccess, type FileRef, type FileStore, ignoreNotFound } from "./store.ts";

export interface DiffContext {
  store: Pick<FileStore, "status">;
  files: FileAccess;
  source: ReadOptions & { onFileReplaced: "Replace" | "Keep"; waitForSuccess?: boolean };
  splitSize: number;
  scope: string;
  load: string;
  /** Every version written so far is at or below this, and every later one above. */
  floor: number;
  layout: Layout;
  hasAmbiguousIds: boolean;
  /** Whether the index is to hold the listed files alone, as under `mode: Replace`. */
  mirrors: boolean;
  /** Whether the spec may match other files than at the last pass. */
  isEdited: boolean;
  /** Whether the run ends with this pass, whatever is left to read. */
  isLastPass: boolean;
}

export interface Diff<Split> {
  tasks: PackedList<Task>;
  failures: PackedList<{ path: string; problem: string }>;
  /** Paths that have been read in part, or whose earlier content is still in the index. */
  unsettled: PackedList<string>;
  /** Splits whose documents and states are to be deleted. */
  retired: PackedList<Split>;
  /** Splits whose states alone are to be deleted. */
  forgotten: PackedList<Split>;
  /** Splits whose stale ranges and leaving rows are to be cleaned up, and whose states are to take the file's new path and time. */
  refreshed: PackedList<{ saved: Split; file: TrackedFile }>;
  /** Splits of vanished files, whose states are to be stored as they are here. */
  marked: PackedList<Split>;
  /** The keys of the files whose documents are to go, now or once their successors are loaded. */
  outgoing: PackedList<string>;
  /** The rewritten folders whose earlier documents cannot go yet. */
  pending: Set<string>;
  /** A file that is to be read again for a new load, and whose earlier documents are not in the document index. */
  untracked?: string;
}

export function emptyDiff<Split>(): Diff<Split> {
  return {
    tasks: new PackedList(),
    failures: new PackedList(),
    unsettled: new PackedList(),
    retired: new PackedList(),
    forgotten: new PackedList(),
    refreshed: new PackedList(),
    marked: new PackedList(),
    outgoing: new PackedList(),
    pending: new Set(),
  };
}

/** The splits of one file, between two rewrites in place. */
export interface Generation<Split> {
  splits: Split[];
  latest: Split;
}

export function generationsOf<Split extends SplitState>(splits: Split[]): Generation<Split>[] {
  const age = ({ file }: Split, other: Split): number =>
    file.length - other.file.length || file.modified - other.file.modified;
  return [...Map.groupBy(splits, ({ file }) => file.key).values()].map((group) => ({
    splits: group,
    latest: group.reduce((latest, saved) => (age(saved, latest) > 0 ? saved : latest)),
  }));
}

const isUnchanged = (now: FileRef, then: FileRef): boolean =>
  now.length === then.length && now.modified === then.modified;

export async function onlyGrew(now: FileRef, { file: then, ending }: SplitState, files: FileAccess): Promise<boolean> {
  if (isUnchanged(now, then)) return true;
  const start = { ...now, length: then.length };
  return now.length >= then.length && ending === (await (files.digest?.(start) ?? endingOf(files.open(start))));
}

/** Every pod then reads the same content, or none, so an edit during the run cannot hide behind a later split's digest. */
async function digestToRead(now: FileRef, latest: SplitState | undefined, files: FileAccess): Promise<Task["digest"]> {
  if (!files.digest) return undefined;
  if (latest && isUnchanged(now, latest.file)) return latest.ending;
  return files.digest(now).catch(ignoreNotFound);
}

/** Whether a rename put the file under other `key=value` folders, which gives its records other columns. */
async function changedPartition(now: FileRef, then: FileRef, { files, source }: DiffContext): Promise<boolean> {
  if (now.path === then.path || isDeepStrictEqual(partitionsIn(now.path), partitionsIn(then.path))) return false;
  return takesFolderColumns(files.open(now), source);
}

/** How 0.1 refused Parquet, zstd and the like. Such a file has not changed, but can now be read. */
const wasUnknownFormat = ({ problem }: SplitState): boolean =>
  problem?.includes("only text, plain or gzipped") === true;

/** Whether the file was read to what was then its end. */
function wasReadWhole(splits: SplitState[], load: string): boolean {
  const current = splits.filter((saved) => saved.load === load).sort((first, second) => first.split - second.split);
  const isGapless = current.every(
    ({ split, state }, position) => split === position && (state === "closed" || state === "open"),
  );
  return isGapless && current.at(-1)?.last === true;
}

type SplitRange = Pick<Task, "from" | "to" | "start" | "bytes">;

async function unreadRange(file: TrackedFile, splits: SplitState[], context: DiffContext): Promise<SplitRange> {
  const { files, source, splitSize, load } = context;
  const current = new Map(splits.filter((saved) => saved.load === load).map((saved) => [saved.split, saved]));
  const isSplit = file.length > splitSize && (await contentOf(files.open(file), source.format)).content.seekable;
  const to = isSplit ? Math.ceil(file.length / splitSize) : 1;
  const from = range(to).find((split) => current.get(split)?.state !== "closed") ?? to - 1;
  const start = current.get(from)?.resume;
  return { from, to, start, bytes: file.length - (start?.offset ?? from * splitSize) };
}

function staleRangesIn(
  { from, to, start }: SplitRange,
  splits: SplitState[],
  wasCleanedUp: boolean,
  floor: number,
): Task["suspects"] {
  const suspects: Task["suspects"] = {};
  for (const saved of splits.filter(({ split }) => split >= from && split < to)) {
    const again = { from: saved.split === from ? (start?.ordinal ?? 0) : 0, to: saved.issued, floor };
    const all = [...(wasCleanedUp ? [] : saved.suspects), ...(again.to > again.from ? [again] : [])];
    if (all.length > 0) suspects[saved.split] = all;
  }
  return suspects;
}

/** What bears on one file. */
interface History<Split> {
  /** The generations of this very file, and those of files that it overwrote. */
  own: Generation<Split>[];
  replaced: Generation<Split>[];
  /** What an interrupted plan of this load left. Its checkpoints, unlike the split states, match the counters. */
  left: Task[];
  /** Whether another file has, or had, this one's id. */
  isIdTaken?: boolean;
}

export class Comparison<Split extends SplitState> {
  readonly diff = emptyDiff<Split>();
  readonly #context: DiffContext;

  constructor(context: DiffContext) {
    this.#context = context;
  }

  /** Returns whether the file has been read to its end. */
  async file(listed: FileRef, { own, replaced, left, isIdTaken }: History<Split>): Promise<boolean> {
    const { files, scope, load, source, mirrors, floor } = this.#context;
    const newest = own.toSorted((first, second) => second.latest.file.generation - first.latest.file.generation)[0];
    // Taken first, so that an edit just after it is seen either by `onlyGrew` or by the reader.
    const digest = await digestToRead(listed, newest?.latest, files);
    const isSame =
      newest &&
      !newest.splits.some(wasUnknownFormat) &&
      (await onlyGrew(listed, newest.latest, files)) &&
      !(await changedPartition(listed, newest.latest.file, this.#context));
    const continued = isSame ? newest : undefined;
    const generation = newest ? newest.latest.file.generation + (continued ? 0 : 1) : 0;
    const origin = newest ? newest.latest.file.origin : isIdTaken ? listed.path : undefined;
    const splits = continued?.splits ?? [];
    const isTracked = splits.every((saved) => saved.file.isTracked);
    const isReadAfresh = splits.every((saved) => saved.load !== load);
    if (isReadAfresh && !isTracked) this.diff.untracked ??= listed.path;
    const file: TrackedFile = {
      ...listed,
      generation,
      origin,
      key: fileKey(scope, { fileId: listed.fileId, generation, origin }),
      isTracked: isReadAfresh || splits.some((saved) => saved.file.isTracked) || undefined,
    };
    const obsolete = [...own, ...replaced].flatMap((each) => (each === continued ? [] : each.splits));

    // Old documents go only once the new ones are all in.
    const isWhole = wasReadWhole(splits, load);
    const replaces = mirrors || source.onFileReplaced === "Replace";
    if (replaces) this.diff.outgoing.pushAll(new Set(obsolete.map((saved) => saved.file.key)));
    if (isWhole) (replaces ? this.diff.retired : this.diff.forgotten).pushAll(obsolete);
    for (const saved of isWhole ? splits : []) {
      const isTouched = saved.file.length === file.length && saved.file.modified !== file.modified;
      // An earlier load cut the file into more splits.
      if (saved.load !== load) this.diff.retired.push(saved);
      else if (saved.suspects.length > 0 || saved.file.path !== file.path || isTouched || saved.gone) {
        this.diff.refreshed.push({ saved, file });
      }
    }

    const atThisLength = splits.filter((saved) => saved.load === load && saved.file.length === file.length);
    const problem = atThisLength.find(({ state }) => state === "failed")?.problem;
    const isUpToDate =
      isWhole &&
      splits.every((saved) => saved.load !== load || saved.state === "closed" || saved.file.length === file.length);
    if (problem !== undefined) this.diff.failures.push({ path: file.path, problem });
    else {
      const ranges: SplitRange[] = left.filter((task) => task.file.key === file.key && isUnchanged(file, task.file));
      if (ranges.length === 0 && !isUpToDate) ranges.push(await unreadRange(file, splits, this.#context));
      for (const unread of ranges) {
        const suspects = staleRangesIn(unread, splits, isWhole, floor);
        this.diff.tasks.push({ ...unread, file, suspects, fileShare: 1 / ranges.length, digest });
      }
      if (!isWhole && splits.length + obsolete.length > 0) this.diff.unsettled.push(file.path);
    }
    return isWhole;
  }

  /** A file that was rotated out of the glob is read to its end, then forgotten. */
  async rotated(now: FileRef, generation: Generation<Split>, left: Task[]): Promise<void> {
    const apart = new Comparison<Split>(this.#context);
    await apart.file(now, { own: [generation], replaced: [], left });
    this.diff.tasks.pushAll(apart.diff.tasks);
    this.diff.refreshed.pushAll(apart.diff.refreshed);
    if (apart.diff.tasks.length + apart.diff.refreshed.length === 0) this.diff.forgotten.pushAll(generation.splits);
  }
}
