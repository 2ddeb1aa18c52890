import { at, range, sum } from "../../core/collections.ts";
import type { Task } from "./ledger.ts";

/** Opening a file takes about as long as loading this many bytes. */
const FILE_COST = 64 * 1024;

function slice(task: Task, from: number, to: number, splitSize: number): Task {
  const { file } = task;
  const first = from === task.from ? file.length - task.bytes : from * splitSize;
  const bytes = (to === task.to ? file.length : to * splitSize) - first;
  const suspects = Object.fromEntries(
    Object.entries(task.suspects).filter(([split]) => Number(split) >= from && Number(split) < to),
  );
  const start = task.start && from > task.from ? { ...task.start, ordinal: 0 } : task.start;
  return { ...task, from, to, start, bytes, suspects, fileShare: task.bytes === 0 ? 1 : bytes / task.bytes };
}

/** Divides the work into consecutive shares of about equal size. Some may be empty. */
export function divide(tasks: Task[], count: number, splitSize: number): Task[][] {
  const shares = range(count).map((): Task[] => []);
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
