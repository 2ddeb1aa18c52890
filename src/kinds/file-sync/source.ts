// How a plan's files are reached, compared and read. Default ids depend on all three, so a run and `verify` share them.
import type { ReadSecret } from "../../api/connection.ts";
import { isBlamedOn } from "../../core/fault.ts";
import type { Column, Records } from "../../core/records.ts";
import type { Timeouts } from "../../core/servers.ts";
import { amountOf } from "../../core/units.ts";
import type { DiffContext } from "../../files/comparison.ts";
import type { TrackedFile } from "../../files/split-state.ts";
import { type FileRef, type FileStore, isNotFound } from "../../files/store.ts";
import { openTask, type Reader } from "../../files/task-reader.ts";
import { openRecordFile } from "../../formats/record-file.ts";
import { withCachedHead } from "../../formats/stored-file.ts";
import { type KeyContext, trackedFileOf } from "../../tables/diff.ts";
import { hiveTable } from "../../tables/hive/table.ts";
import { openTable } from "../../tables/open.ts";
import type { Snapshot, VersionedTable } from "../../tables/table.ts";
import { dataFileOpener } from "../../tables/task-reader.ts";
import type { Matches } from "./matching.ts";
import type { FilePlan, Source } from "./plan.ts";
import type { RunState, TableProgress } from "./state.ts";

/** Bounds the cost of a mistyped name in a sync of many files. */
const MAX_SAMPLED_FILES = 200;
const FIRST_RECORD = { splitSize: Infinity, maxBytes: 2 ** 16, maxRecords: 1 };

/** Called for each attempt. A Hive table's folders, format and columns are filled into the plan. */
export async function openSource(
  plan: FilePlan,
  store: FileStore,
  readSecret: ReadSecret,
  timeouts: Timeouts,
): Promise<Source> {
  const { source, hive, catalog } = plan;
  if (source.iceberg ?? source.delta) {
    const table = await openTable(source, { store, catalog, readSecret, timeouts, timeZone: source.timeZone });
    return { plan, store, table };
  }
  if (!hive || !source.hive) return { plan, store };
  const snapshot = await hiveTable(source.hive, hive, readSecret, timeouts).snapshot(store);
  const { format, partitionColumns, columns: tableColumns, folders } = snapshot;
  return { plan: { ...plan, folders, tableColumns, source: { ...source, format, partitionColumns } }, store };
}

export function keyContextOf({ scope, target }: FilePlan, snapshot: Snapshot): KeyContext {
  return { snapshot, scope, keysOnSchema: target.action === "Create" };
}

export async function diffContextOf(
  { plan, store }: Source,
  runState: RunState | undefined,
  { listing, layout }: Matches,
): Promise<Omit<DiffContext, "load" | "floor" | "isLastPass">> {
  const hasAmbiguousIds =
    runState?.isFederated ??
    (new Set(listing.values().map(({ fileId }) => fileId)).size < listing.length ||
      (await store.hasAmbiguousIds(listing)));
  return {
    store,
    files: store.access(hasAmbiguousIds),
    source: plan.source,
    splitSize: amountOf(plan.source.splitSize),
    scope: plan.scope,
    layout,
    hasAmbiguousIds,
    mirrors: plan.replaces !== undefined,
    isEdited: runState?.trigger !== plan.runHash,
  };
}

/** `pinned` is needed for an Iceberg or Delta table. */
export function readerOf(
  { plan, store, table }: Source,
  load: string,
  {
    isFederated = false,
    table: pinned,
  }: { isFederated?: boolean; table?: Pick<TableProgress, "snapshot" | "formerColumns"> },
): Reader {
  const { source, batch, tableColumns } = plan;
  const { format, partitionColumns, timeZone, splitSize } = source;
  const cuts = { splitSize: amountOf(splitSize), maxBytes: amountOf(batch.maxBytes), maxRecords: batch.maxRecords };
  const openDataFile = table && pinned && dataFileOpener(table.reader(pinned.snapshot), pinned.formerColumns);
  return {
    files: store.access(isFederated),
    format,
    partitionColumns,
    timeZone,
    tableColumns,
    cuts,
    load,
    openDataFile,
  };
}

/** For `verify` and `preview`, which read the table as it is now, and not as the last run saw it. */
export async function currentSnapshot(
  source: Source,
  table: VersionedTable,
): Promise<{ snapshot: Snapshot; files: AsyncIterable<TrackedFile>; reader: Reader }> {
  const snapshot = await table.current();
  const context = keyContextOf(source.plan, snapshot);
  async function* files(): AsyncGenerator<TrackedFile> {
    for await (const file of table.reader(snapshot).files()) yield trackedFileOf(file, context);
  }
  return { snapshot, files: files(), reader: readerOf(source, "", { table: { snapshot } }) };
}

/** All the records of one file, as far as it can be read. */
export async function* recordsOf(
  file: TrackedFile,
  reader: Reader,
  onUnreadable: (problem: string) => void,
): AsyncGenerator<Records> {
  const to = Math.max(1, Math.ceil(file.length / reader.cuts.splitSize));
  const task = { file, from: 0, to, suspects: {}, bytes: file.length, fileShare: 1 };
  for await (const { records, splits } of openTask(task, reader)()) {
    if (records) yield records;
    const problem = splits.find(({ state }) => state === "failed")?.problem;
    if (problem) onUnreadable(problem);
  }
}

/** The newest file first, and then others spread evenly over time, since a schema changes over time. */
function sampleOf(listing: FileRef[]): FileRef[] {
  const stride = Math.ceil(listing.length / MAX_SAMPLED_FILES);
  return listing
    .toSorted((first, second) => second.modified - first.modified)
    .filter((_, index) => index % stride === 0 || index === listing.length - 1);
}

/**
 * The columns of the listed files, for checking a sync's steps before it reads them. It opens a file only when its schema
 * is asked for. Undefined stands for a file whose records have no schema.
 */
export async function* schemasOf(
  { plan, store }: Source,
  listing: FileRef[],
): AsyncGenerator<readonly Column[] | undefined> {
  if (plan.tableColumns) {
    yield [...plan.tableColumns, ...(plan.source.partitionColumns ?? [])].map(({ name }) => ({ name }));
    return;
  }
  for (const file of sampleOf(listing)) {
    try {
      const opened = await openRecordFile(await withCachedHead(store.access(false).open(file)), plan.source);
      for await (const piece of opened.pieces({ offset: 0 }, { from: 0, to: Infinity }, FIRST_RECORD)) {
        if (piece.count === 0) continue;
        yield piece.records(() => "").columnsOf?.(0);
        break;
      }
    } catch (error) {
      // A file that is unreadable or gone is dealt with when its turn comes to be read.
      if (!isBlamedOn("file", error) && !isNotFound(error)) throw error;
    }
  }
}
