// Divides a plan among pods, and reads one pod's share. Small files are gathered into one batch, and large ones span many.
import { at, range, sum } from "../core/collections.ts";
import { PackedList } from "../core/packed.ts";
import type { Records } from "../core/records.ts";
import type { Batch } from "../engine/ports.ts";
import type { SplitState, Task } from "./split-state.ts";
import { type Cursor, type OpenTask, openTask, type Reader, type Step } from "./task-reader.ts";

/** Opening a file takes about as long as loading this many bytes. */
const FILE_COST = 64 * 1024;
const MAX_SPLITS = 500;
const FILES_AHEAD = 4;
/** A batch of fewer records may be a few huge ones, of which no more should be held than must be. */
const MANY_RECORDS = 1000;
/** So that progress shows, and is saved, while many small files trickle in. */
const MAX_WAIT_MS = 2000;

function slice(task: Task, from: number, to: number, splitSize: number): Task {
  if (from === task.from && to === task.to) return task;
  const edge = (split: number): number =>
    Math.min(task.file.length, Math.max(split * splitSize, task.start?.offset ?? 0));
  // The last slice takes the rest, since a compressed file's offsets are not its bytes.
  const bytes = to === task.to ? task.bytes - (edge(from) - edge(task.from)) : edge(to) - edge(from);
  const suspects = Object.fromEntries(
    Object.entries(task.suspects).filter(([split]) => Number(split) >= from && Number(split) < to),
  );
  const start = task.start && from > task.from ? { ...task.start, ordinal: 0 } : task.start;
  const fileShare = (task.fileShare * (to - from)) / (task.to - task.from);
  return { ...task, from, to, start, bytes, suspects, fileShare };
}

/** Divides the work into consecutive shares of about equal size. Some may be empty. */
export function divide(tasks: PackedList<Task>, count: number, splitSize: number): PackedList<Task>[] {
  const shares = range(count).map(() => new PackedList<Task>());
  const total = sum(tasks, ({ bytes }) => bytes + FILE_COST);
  let before = 0;
  for (const task of tasks) {
    const splits = task.to - task.from;
    const cost = (task.bytes + FILE_COST) / splits;
    const byShare = Map.groupBy(range(splits), (split) =>
      Math.floor(((before + (split + 0.5) * cost) / total) * count),
    );
    for (const [share, own] of byShare) {
      at(shares, share).push(slice(task, task.from + at(own, 0), task.from + at(own, 0) + own.length, splitSize));
    }
    before += task.bytes + FILE_COST;
  }
  return shares;
}

export interface SharePosition {
  task: number;
  cursor?: Cursor;
  /** Of the tasks before `task`. */
  files: number;
  bytes: number;
  /** Of `task` itself. */
  taskBytes: number;
}

export interface Share {
  tasksFrom(task: number): AsyncIterable<Task>;
  saveSplits(splits: SplitState[]): Promise<void>;
}

class PendingBatch {
  readonly parts: Records[] = [];
  /** The splits that are still being read. They are saved before the batch is written, so that `issued` covers it. */
  readonly ahead = new Map<string, SplitState>();
  readonly finished: SplitState[] = [];
  readonly #startedAt = Date.now();
  #bytes = 0;
  #count = 0;

  hasRoomFor({ bytes, records }: Step, { maxBytes, maxRecords }: Reader["cuts"]): boolean {
    if (this.parts.length + this.finished.length === 0) return true;
    if (this.finished.length >= MAX_SPLITS) return false;
    if (!records) return true;
    return (
      this.#bytes + bytes <= maxBytes &&
      this.#count + records.count <= maxRecords &&
      Date.now() - this.#startedAt < MAX_WAIT_MS
    );
  }

  add({ records, bytes, splits }: Step): void {
    if (records) this.parts.push(records);
    this.#bytes += bytes;
    this.#count += records?.count ?? 0;
    for (const saved of splits) {
      if (saved.state === "reading") this.ahead.set(`${saved.file.key}/${saved.split}`, saved);
      else this.finished.push(saved);
    }
  }

  async toBatch(share: Share, resumeAt: SharePosition, last: boolean): Promise<Batch<SharePosition>> {
    await share.saveSplits([...this.ahead.values()]);
    const settle = (): Promise<void> => share.saveSplits(this.finished);
    return { parts: this.parts, resumeAt, last, done: last, settle, mayRunAhead: this.#count >= MANY_RECORDS };
  }
}

/** Opens the next tasks while one is read. */
async function* openingAhead(tasks: AsyncIterable<Task>, reader: Reader): AsyncGenerator<[Task, OpenTask]> {
  const ahead: [Task, OpenTask][] = [];
  for await (const task of tasks) {
    if (ahead.push([task, openTask(task, reader)]) > FILES_AHEAD) yield* ahead.splice(0, 1);
  }
  yield* ahead;
}

export async function* readShare(
  share: Share,
  saved: SharePosition | undefined,
  reader: Reader,
): AsyncGenerator<Batch<SharePosition>> {
  let position = saved ?? { task: 0, files: 0, bytes: 0, taskBytes: 0 };
  let pending = new PendingBatch();
  for await (const [task, read] of openingAhead(share.tasksFrom(position.task), reader)) {
    const after = {
      task: position.task + 1,
      files: position.files + task.fileShare,
      bytes: position.bytes + task.bytes,
      taskBytes: 0,
    };
    for await (const step of read(position.cursor)) {
      if (!pending.hasRoomFor(step, reader.cuts)) {
        yield await pending.toBatch(share, position, false);
        pending = new PendingBatch();
      }
      pending.add(step);
      if (step.next) position = { ...position, cursor: step.next.cursor, taskBytes: step.next.bytesDone };
    }
    position = after;
  }
  yield await pending.toBatch(share, position, true);
}

/** What a share's checkpoint has not counted, and so what the plan that replaces it must read. */
export async function leftOf(share: Share, position: SharePosition | undefined): Promise<PackedList<Task>> {
  const left = new PackedList<Task>();
  for await (const task of share.tasksFrom(position?.task ?? 0)) {
    if (position?.cursor && left.length === 0) {
      const { split, offset, row, ordinal, unfinished } = position.cursor;
      const start = { offset, row, ordinal, unfinished };
      left.push({ ...task, from: split, start, bytes: task.bytes - position.taskBytes });
    } else left.push(task);
  }
  return left;
}
