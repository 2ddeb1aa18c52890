// What one pass of a run finds in the source: plain files, or a snapshot of an Iceberg or Delta table.
import { digest } from "../../core/digest.ts";
import { Fault } from "../../core/fault.ts";
import type { Column } from "../../core/records.ts";
import { type Diff, emptyDiff } from "../../files/comparison.ts";
import { diff } from "../../files/diff.ts";
import { storedId, type Task, type TrackedFile } from "../../files/split-state.ts";
import type { Reader } from "../../files/task-reader.ts";
import { diffSnapshot } from "../../tables/diff.ts";
import type { Snapshot, VersionedTable } from "../../tables/table.ts";
import type { FileWork } from "./context.ts";
import { matchingFiles } from "./matching.ts";
import type { Source } from "./plan.ts";
import { currentSnapshot, diffContextOf, keyContextOf, schemasOf } from "./source.ts";
import type { RunState, StoredSplit, TableProgress } from "./state.ts";

/** A file that is appended to all the time must not keep a run from ending. */
const MAX_PASSES = 4;

/** What the sync has done so far. */
interface History {
  splits: AsyncIterable<StoredSplit>;
  /** What an interrupted plan of this load had yet to read. */
  left: Iterable<Task>;
  load: string;
  floor: number;
  /** This pass's number in its run. */
  pass: number;
}

interface Compared extends Pick<RunState, "matchedFiles" | "isFederated" | "table"> {
  found: Diff<StoredSplit>;
  /** Whether the run ends once the diff has been cleaned up. There are then no tasks. */
  endsRun: boolean;
}

/** One look at the source. Its methods are called in this order, at most once each. */
export interface Pass {
  /** The columns of the source's records, for checking the transforms. */
  schemas(): AsyncIterable<readonly Column[] | undefined> | Iterable<readonly Column[]>;
  /** Under `mode: Replace`: a digest that changes with the source's content. */
  contentDigest(): string;
  compare(history: History): Promise<Compared>;
}

async function filePass(work: FileWork, runState: RunState | undefined): Promise<Pass> {
  const matches = await matchingFiles(work, runState);
  const { listing, isWithheld } = matches;
  return {
    schemas: () => schemasOf(work, listing),
    contentDigest() {
      if (listing.length > 0) {
        return digest(listing.map(({ path, fileId, length, modified }) => [path, storedId(fileId), length, modified]));
      }
      const problem = "The source has no files, and mode: Replace never swaps in an empty index.";
      throw new Fault("environment", "NoFilesFound", problem);
    },
    async compare({ splits, left, load, floor, pass }) {
      async function* unwithheld(): AsyncGenerator<StoredSplit> {
        for await (const saved of splits) if (!isWithheld(saved.file)) yield saved;
      }
      const isLastPass = pass > MAX_PASSES;
      const context = { ...(await diffContextOf(work, runState, matches)), load, floor, isLastPass };
      const found = await diff(listing, unwithheld(), left, context);
      if (isLastPass) {
        found.tasks = emptyDiff().tasks;
        for (const path of found.unsettled) {
          found.failures.push({ path, problem: "It was replaced every time that it was read." });
        }
      }
      const isFederated = context.hasAmbiguousIds || undefined;
      return { found, matchedFiles: listing.length, isFederated, endsRun: found.tasks.length === 0 };
    },
  };
}

const digestOf = ({ tableId, id, schema }: Snapshot): string => digest([tableId, id, schema]);

function pathsOf(columns: readonly Column[]): string[][] {
  return columns.flatMap(({ name, type }) => [
    [name],
    ...(typeof type === "object" ? pathsOf(type).map((path) => [name, ...path]) : []),
  ]);
}

function formerColumnsOf({ snapshot, formerColumns = [] }: TableProgress, { columns }: Snapshot): string[][] {
  const current = new Set(pathsOf(columns).map(digest));
  return [...formerColumns, ...pathsOf(snapshot.columns)].filter((path) => !current.has(digest(path)));
}

/**
 * A snapshot takes two passes. The first only plans its tasks, and stores the snapshot with them. Several pods may do that
 * at once, each with another snapshot, so nothing is deleted until the second, which works from the one that was stored.
 */
async function tablePass(work: FileWork, table: VersionedTable, runState: RunState | undefined): Promise<Pass> {
  const { plan, run, startedAt, dropsSnapshot } = work;
  const stored = runState?.table;
  const pinned = runState?.run === run && !stored?.outcome && !dropsSnapshot ? stored : undefined;
  const takenAt = pinned?.takenAt ?? Date.now();
  const snapshot = pinned?.snapshot ?? (await table.current());
  const isCurrent = async (): Promise<boolean> => digestOf(await table.current()) === digestOf(snapshot);

  async function compare({ splits, left, load, floor, pass }: History): Promise<Compared> {
    const isSameLoad = runState?.load.id === load;
    if (isSameLoad && stored?.outcome === "mirrored" && digestOf(stored.snapshot) === digestOf(snapshot)) {
      return { found: emptyDiff(), matchedFiles: runState.matchedFiles, table: stored, endsRun: true };
    }
    const wasRead = isSameLoad && pinned !== undefined;
    const context = { ...keyContextOf(plan, snapshot), load, floor, wasRead };
    const { found, matchedFiles } = await diffSnapshot(table.reader(snapshot).files(), splits, left, context);
    // Under Replace the earlier index serves, whatever becomes of this load.
    const mirrored = plan.replaces || (isSameLoad && found.failures.length === 0) ? stored?.mirrored : undefined;
    const formerColumns = stored && plan.target.action === "Upsert" ? formerColumnsOf(stored, snapshot) : undefined;
    const progress = { snapshot, takenAt, mirrored, formerColumns };
    if (!wasRead || found.tasks.length > 0) return { found, matchedFiles, table: progress, endsRun: false };

    // A missing file may have expired with its snapshot, so a later snapshot is tried.
    if (found.failures.length > 0) {
      const endsRun = pass > MAX_PASSES || (await isCurrent());
      return { found, matchedFiles, table: { ...progress, outcome: "failed" }, endsRun };
    }
    // A run that was resumed goes on to what was committed meanwhile. Any other ends, however busy the table is.
    const endsRun = takenAt >= startedAt || (await isCurrent());
    return { found, matchedFiles, table: { snapshot, takenAt, mirrored, outcome: "mirrored" }, endsRun };
  }

  return { schemas: () => [snapshot.columns], contentDigest: () => digestOf(snapshot), compare };
}

/**
 * A data file never changes, so rows that stall a sync can be mended only in a later snapshot. If there is one, this gives
 * the test for the files to give up on. They then count as failed, and the next pass takes that snapshot.
 */
export async function outdatedSince(
  pinned: Snapshot,
  source: Source,
  table: VersionedTable,
): Promise<Reader["isOutdated"]> {
  const { snapshot, files } = await currentSnapshot(source, table);
  if (digestOf(snapshot) === digestOf(pinned)) return undefined;
  const formOf = (file: TrackedFile): string => digest([file.key, file.table?.schema, file.table?.deletes]);
  const current = new Set(await Array.fromAsync(files, formOf));
  return (file) => !current.has(formOf(file));
}

export function beginPass(work: FileWork, runState: RunState | undefined): Promise<Pass> {
  return work.table ? tablePass(work, work.table, runState) : filePass(work, runState);
}
