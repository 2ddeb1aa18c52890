// A pass over one snapshot of an Iceberg or Delta table, and when that snapshot is given up for a later one.
import { digest } from "../../core/digest.ts";
import { diagnose } from "../../core/fault.ts";
import type { Column } from "../../core/records.ts";
import { emptyDiff } from "../../files/comparison.ts";
import type { TrackedFile } from "../../files/split-state.ts";
import type { Reader } from "../../files/task-reader.ts";
import { diffSnapshot } from "../../tables/diff.ts";
import type { Snapshot, VersionedTable } from "../../tables/table.ts";
import type { FileWork } from "./context.ts";
import { type Compared, type History, MAX_PASSES, type Pass } from "./pass.ts";
import type { Source } from "./plan.ts";
import { currentSnapshot, keyContextOf } from "./source.ts";
import type { RunState, TableProgress } from "./state.ts";

/** With the time, since a Delta table that was copied, or restored from a backup, gives one number to other commits. */
const digestOf = ({ tableId, id, committedAt, schema }: Snapshot): string => digest([tableId, id, committedAt, schema]);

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
export async function tablePass(work: FileWork, table: VersionedTable, runState: RunState | undefined): Promise<Pass> {
  const { plan, run, startedAt, dropsSnapshot } = work;
  const stored = runState?.table;
  const unfinished = runState?.run === run && !stored?.outcome ? stored : undefined;
  const now = Date.now();
  const snapshot = unfinished && !dropsSnapshot ? unfinished.snapshot : await table.current();
  // Planning the same snapshot afresh would pass for progress, and so hide a fault that ends each of its clean-ups.
  const pinned = unfinished && digestOf(unfinished.snapshot) === digestOf(snapshot) ? unfinished : undefined;
  const takenAt = pinned?.takenAt ?? now;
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

const OF_ONE_FILE = new Set(["FileUnreadable", "FileArchived", "AccessDenied"]);

/** Whether a fault may lie in the rows or files of one snapshot, and so be gone from a later one. */
export function mayEndWithCommit(error: unknown): boolean {
  const { blame, reason } = diagnose(error);
  return blame === "spec" || OF_ONE_FILE.has(reason);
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
