// Reads the tasks of an Iceberg or Delta table. A data file is one split, so a record's ordinal is its row's position,
// which is also what the table's deletes name.
import { setImmediate } from "node:timers/promises";
import { at, range } from "../core/collections.ts";
import { isBlamedOn, unreadableFile } from "../core/fault.ts";
import { type Document, getOwn, isDocument, setOwn } from "../core/json.ts";
import { type Records, someOf } from "../core/records.ts";
import { RowSet } from "../files/row-set.ts";
import { documentIds, type SplitState, type Task, type TrackedFile } from "../files/split-state.ts";
import { type Cursor, fetchedIfSmall, type OpenTask, type Reader, type Step } from "../files/task-reader.ts";
import type { Piece, Place, RecordFile } from "../formats/reader.ts";
import type { DataFile, SnapshotReader } from "./table.ts";

/** What a task has to write. */
interface Reading {
  deleted: RowSet;
  isWanted: (position: number) => boolean;
  /** Absent if no row is wanted. */
  rows?: RecordFile;
}

function dataFileOf({ path, length, modified, table }: TrackedFile): DataFile {
  return { path, length, modified, deletes: table?.deletes, details: table?.details };
}

async function* piecesOf(rows: RecordFile, from: Place, { cuts }: Reader): AsyncGenerator<Piece> {
  for await (const piece of rows.pieces(from, { from: 0, to: Infinity }, { ...cuts, splitSize: Infinity })) {
    yield piece;
    // A long run of rows that are not wanted waits for no server, and must not block the event loop.
    await setImmediate();
  }
}

async function prepare({ file, earlier }: Task, snapshot: SnapshotReader): Promise<Reading> {
  const dataFile = dataFileOf(file);
  const deleted = dataFile.deletes === undefined ? new RowSet() : await snapshot.deletedRows(dataFile);
  if (earlier?.reading !== "current") {
    return { deleted, isWanted: (position) => !deleted.has(position), rows: await snapshot.open(dataFile) };
  }
  // Only a rollback brings deleted rows back.
  const revived = RowSet.decode(earlier.deleted).without(deleted);
  const rows = revived.isEmpty ? undefined : await snapshot.open(dataFile);
  return { deleted, isWanted: (position) => revived.has(position), rows };
}

/** The rows of a piece that are at some positions. The piece's first row is at `first`. */
function rowsAt(positions: number[], piece: Piece, first: number, { key, path, modified }: TrackedFile): Records {
  const [idOf, time] = [documentIds(key, 0), new Date(modified).toJSON()];
  const all = piece.records((record) => idOf(first + record));
  const meta = (record: number): Document => ({
    path,
    offset: piece.offset,
    row: at(positions, record),
    modified: time,
  });
  if (positions.length === piece.count) return { ...all, meta };
  return {
    ...someOf(
      all,
      positions.map((position) => position - first),
    ),
    meta,
  };
}

function setNull(document: Document, [name = "", ...rest]: string[]): void {
  const inner = getOwn(document, name);
  if (rest.length === 0) setOwn(document, name, inner ?? null);
  else if (isDocument(inner)) setNull(inner, rest);
}

function withNulls(records: Records, paths: string[][]): Records {
  if (paths.length === 0) return records;
  function document(record: number): Document {
    const own = records.document(record);
    for (const path of paths) setNull(own, path);
    return own;
  }
  return { ...records, document, json: undefined };
}

async function* readDataFile(
  task: Task,
  saved: Cursor | undefined,
  reader: Reader,
  { open, cleared }: { open: () => Promise<Reading>; cleared: string[][] },
): AsyncGenerator<Step, void> {
  const { file, earlier, bytes, suspects } = task;
  let cursor = saved ?? { offset: 0, ordinal: 0, ...task.start, split: 0, ending: "" };
  function stateOf(state: SplitState["state"], details?: Partial<SplitState>): SplitState {
    const issued = Math.max(cursor.ordinal, earlier?.issued ?? 0);
    return { file, load: reader.load, ending: "", split: 0, state, issued, suspects: suspects[0] ?? [], ...details };
  }

  try {
    if (reader.isOutdated?.(file)) throw unreadableFile("A later snapshot has removed or changed it.");
    const { deleted, isWanted, rows } = await open();
    // Every run tries a damaged file again, and must not write the rows before the damage each time.
    if (rows && earlier?.reading === "failed" && cursor.ordinal === 0) {
      await Array.fromAsync(piecesOf(rows, cursor, reader), () => undefined);
    }
    for await (const piece of rows ? piecesOf(rows, cursor, reader) : []) {
      const first = cursor.ordinal;
      const positions = range(piece.count)
        .map((record) => first + record)
        .filter(isWanted);
      cursor = { ...cursor, ...piece.next, ordinal: first + piece.count };
      if (positions.length === 0) continue;
      yield {
        records: { ...withNulls(rowsAt(positions, piece, first, file), cleared), isLoad: reader.isLoad },
        bytes: Math.ceil((piece.bytes * positions.length) / piece.count),
        splits: [stateOf("reading")],
        next: { cursor, bytesDone: Math.min(bytes, piece.storedOffset) },
      };
    }
    const cleanedUp = RowSet.decode(earlier?.deleted).without(RowSet.decode(earlier?.leaving));
    const leaving = earlier && deleted.without(cleanedUp).encode();
    yield { bytes: 0, splits: [stateOf("closed", { last: true, deleted: deleted.encode(), leaving })] };
  } catch (error) {
    if (!isBlamedOn("file", error)) throw error;
    yield { bytes: 0, splits: [stateOf("failed", { problem: error.message })] };
  }
}

/** `cleared` are the paths of former columns, which each row is to have as null. */
export function dataFileOpener(snapshot: SnapshotReader, cleared: string[][] = []): Reader["openDataFile"] {
  return (task, reader): OpenTask => {
    const fetch = (): Promise<Reading> => prepare(task, snapshot);
    // Deletes can take much memory however small their data file is, so they are read for one file at a time.
    const open = task.file.table?.deletes === undefined ? fetchedIfSmall(task, fetch) : fetch;
    return (saved) => readDataFile(task, saved, reader, { open, cleared });
  };
}
