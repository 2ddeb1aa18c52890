import { isBlamedOn } from "../core/fault.ts";
import type { Document } from "../core/json.ts";
import type { Records } from "../core/records.ts";
import type { PieceLimits, ReadOptions } from "../formats/reader.ts";
import { openRecordFile } from "../formats/record-file.ts";
import { HEAD_BYTES, type StoredFile, withCachedHead } from "../formats/stored-file.ts";
import { documentIds, endingOf, type SplitState, type Start, type Task, type TrackedFile } from "./split-state.ts";
import type { FileAccess } from "./store.ts";

export interface Reader extends ReadOptions {
  files: FileAccess;
  cuts: PieceLimits;
  load: string;
  /** Whether this is the load's first run. */
  isLoad?: boolean;
  /** Set for an Iceberg or Delta table, whose data files are read through it. */
  openDataFile?: (task: Task, reader: Reader) => OpenTask;
  /** Set once reading a table has stalled: whether a later snapshot has removed or changed a data file. */
  isOutdated?: (file: TrackedFile) => boolean;
}

/** Reads a task from its start, or from a cursor. It is called once. */
export type OpenTask = (saved?: Cursor) => AsyncGenerator<Step, void>;

export interface Cursor extends Start {
  split: number;
  ending: string;
}

export interface Step {
  records?: Records;
  /** The size of the records. */
  bytes: number;
  splits: SplitState[];
  /** Where to resume, and how many of the task's stored bytes that leaves behind. Absent once the task is over. */
  next?: { cursor: Cursor; bytesDone: number };
}

class TaskReader {
  readonly #task: Task;
  readonly #reader: Reader;
  #cursor: Cursor;

  constructor(task: Task, reader: Reader, cursor: Cursor) {
    this.#task = task;
    this.#reader = reader;
    this.#cursor = cursor;
  }

  async *steps(stored: StoredFile): AsyncGenerator<Step, void> {
    const { file, to, bytes } = this.#task;
    const { cuts } = this.#reader;
    const opened = await openRecordFile(stored, this.#reader);
    const { splittable } = opened;
    const modified = new Date((await this.#reader.files.writtenAt?.(file)) ?? file.modified).toJSON();
    const splitOf = (offset: number): number => (splittable ? Math.floor(offset / cuts.splitSize) : 0);
    const firstByte = Math.max(this.#task.start?.offset ?? 0, this.#task.from * cuts.splitSize);

    const span = { from: this.#cursor.split * cuts.splitSize, to: to * cuts.splitSize };
    for await (const piece of opened.pieces(this.#cursor, span, cuts)) {
      const split = splitOf(piece.offset);
      const splits = this.#leaveSplitsBefore(Math.min(split, to), splittable);
      if (split >= to) {
        yield { bytes: 0, splits };
        return;
      }

      const { ordinal } = this.#cursor;
      const unfinished =
        this.#cursor.unfinished ?? (piece.provisional ? { split, offset: piece.offset, ordinal } : undefined);
      const isOurs = split === this.#cursor.split;
      this.#cursor = { ...this.#cursor, unfinished, ...piece.next, ordinal: ordinal + (isOurs ? piece.count : 0) };
      if (!isOurs) continue;

      const idOf = documentIds(file.key, split);
      const bytesDone = Math.min(bytes, Math.max(0, piece.storedOffset - firstByte));
      const records = piece.records((record) => idOf(ordinal + record));
      const meta = (record: number): Document => ({ ...records.meta(record), modified });
      yield {
        records: { ...records, meta, isLoad: this.#reader.isLoad },
        bytes: piece.bytes,
        splits: [...splits, this.splitState("reading")],
        next: { cursor: this.#cursor, bytesDone },
      };
    }
    yield { bytes: 0, splits: this.#leaveSplitsBefore(to, splittable) };
  }

  splitState(state: SplitState["state"], details?: Partial<SplitState>): SplitState {
    const { split, ordinal, ending } = this.#cursor;
    const [{ file, suspects }, { load }] = [this.#task, this.#reader];
    return { file, load, ending, split, state, issued: ordinal, suspects: suspects[split] ?? [], ...details };
  }

  #leaveSplitsBefore(next: number, seekable: boolean): SplitState[] {
    const splits = [];
    while (this.#cursor.split < next) {
      const { split, offset, row, ordinal, unfinished } = this.#cursor;
      const endsFile = !seekable || (split + 1) * this.#reader.cuts.splitSize >= this.#task.file.length;
      const resume = unfinished ?? { split, offset, row, ordinal };
      const canResume = seekable && resume.split === split && resume.offset >= split * this.#reader.cuts.splitSize;
      const details = {
        last: endsFile,
        resume: canResume ? { offset: resume.offset, row: resume.row, ordinal: resume.ordinal } : undefined,
      };
      splits.push(endsFile || unfinished ? this.splitState("open", details) : this.splitState("closed"));
      this.#cursor = { ...this.#cursor, split: split + 1, ordinal: 0 };
    }
    return splits;
  }
}

/** A file that is deleted or rewritten under the reader ends its task early, and the next pass deals with it. */
async function* readFile(
  task: Task,
  saved: Cursor | undefined,
  reader: Reader,
  open: () => Promise<StoredFile>,
): AsyncGenerator<Step, void> {
  let taskReader;
  try {
    const stored = await open();
    const ending = await (reader.files.digest?.(task.file) ?? endingOf(stored));
    if ((saved?.ending ?? task.digest ?? ending) !== ending) return;
    const cursor = saved ?? { offset: 0, ordinal: 0, ...task.start, split: task.from, ending };
    taskReader = new TaskReader(task, reader, cursor);
    yield* taskReader.steps(stored);
  } catch (error) {
    if (taskReader && isBlamedOn("file", error)) {
      yield { bytes: 0, splits: [taskReader.splitState("failed", { problem: error.message })] };
      return;
    }
    const now = await reader.files.find(task.file).catch(() => task.file);
    if (now && now.length >= task.file.length) throw error;
  }
}

/** Begins at once with what a small file needs fetched, since the round trips for one take longer than its records. */
export function fetchedIfSmall<T>({ file }: Task, fetch: () => Promise<T>): () => Promise<T> {
  if (file.length > HEAD_BYTES) return fetch;
  const fetched = fetch();
  // A failed prefetch is ignored here; the error is thrown when the reader reaches that file.
  fetched.catch(() => undefined);
  return () => fetched;
}

export function openTask(task: Task, reader: Reader): OpenTask {
  if (reader.openDataFile) return reader.openDataFile(task, reader);
  const open = fetchedIfSmall(task, () => withCachedHead(reader.files.open(task.file)));
  return (saved) => readFile(task, saved, reader, open);
}
