// Compares a snapshot of an Iceberg or Delta table with the stored states of its data files.
import { digest } from "../core/digest.ts";
import { unreadableFile } from "../core/fault.ts";
import { PackedList } from "../core/packed.ts";
import { type Diff, emptyDiff } from "../files/comparison.ts";
import { fileKey, type SplitState, type Task, type TrackedFile } from "../files/split-state.ts";
import type { DataFile, Snapshot } from "./table.ts";

/** What decides the keys of a snapshot's files, and so their rows' default ids. */
export interface KeyContext {
  snapshot: Snapshot;
  scope: string;
  /** Set under `action: Create`, which never writes over a document. Another schema then makes each file another one. */
  keysOnSchema: boolean;
}

interface SnapshotContext extends KeyContext {
  load: string;
  /** Every version written so far is at or below this, and every later one above. */
  floor: number;
  /** Whether this snapshot's tasks have been read. Only then do failures count, and is anything cleaned up. */
  wasRead: boolean;
}

/** As much of a file's state as is kept unpacked, since there is one for every file. */
interface Known {
  /** Absent unless the file was read to its end, or failed, as this load and this schema call for. */
  outcome?: "closed" | "failed";
  deletes?: string;
  isListed: boolean;
}

export function trackedFileOf(
  { path, length, modified, deletes, details }: DataFile,
  { snapshot: { tableId, schema }, scope, keysOnSchema }: KeyContext,
): TrackedFile {
  const identity = { fileId: digest([tableId, path, length, keysOnSchema ? schema : ""]), generation: 0 };
  const key = fileKey(scope, identity);
  return { path, length, modified, ...identity, key, isTracked: true, table: { schema, deletes, details } };
}

/** A task for every row of a file that is not deleted. */
function wholeTask(file: TrackedFile): Task {
  return { file, from: 0, to: 1, suspects: {}, bytes: file.length, fileShare: 1 };
}

function outcomeOf({ file, load, state }: SplitState, context: SnapshotContext): Known["outcome"] {
  const isCurrent = load === context.load && file.table?.schema === context.snapshot.schema;
  return isCurrent && (state === "closed" || state === "failed") ? state : undefined;
}

/** What the task of a file needs to know of its earlier reading. */
function historyOf(saved: SplitState, context: SnapshotContext): Pick<Task, "suspects" | "earlier"> {
  const { issued, deleted, leaving, suspects } = saved;
  const outcome = outcomeOf(saved, context);
  if (outcome === "closed") {
    return { suspects: { 0: suspects }, earlier: { issued, deleted, leaving, reading: "current" } };
  }
  const again = issued > 0 ? [{ from: 0, to: issued, floor: context.floor }] : [];
  return { suspects: { 0: again }, earlier: { issued, reading: outcome ?? "outdated" } };
}

/** `left` is what an interrupted plan of this load had yet to read. `matchedFiles` counts the snapshot's files. */
export async function diffSnapshot<Split extends SplitState>(
  files: AsyncIterable<DataFile>,
  splitStates: AsyncIterable<Split>,
  left: Iterable<Task>,
  context: SnapshotContext,
): Promise<{ found: Diff<Split>; matchedFiles: number }> {
  const found = emptyDiff<Split>();
  const [states, known] = [new PackedList<Split>(), new Map<string, Known>()];
  for await (const saved of splitStates) {
    states.push(saved);
    known.set(saved.file.key, {
      outcome: outcomeOf(saved, context),
      deletes: saved.file.table?.deletes,
      isListed: false,
    });
  }
  // A task that was not begun is planned again like any other.
  const begun = new Map<string, Task>();
  for (const task of left) if (task.start) begun.set(task.file.key, task);

  const planned = new PackedList<Task>();
  const changed = new Set<string>();
  let matchedFiles = 0;
  for await (const listed of files) {
    matchedFiles++;
    const file = trackedFileOf(listed, context);
    const [own, unfinished] = [known.get(file.key), begun.get(file.key)];
    // Each of the two entries would undo the other's reading, pass after pass.
    if (own?.isListed && own.deletes !== listed.deletes) {
      throw unreadableFile(`${file.path}: The table lists it twice, with different deletes. Repair the table.`);
    }
    if (own) own.isListed = true;
    const isRead = own?.outcome === "closed" || (own?.outcome === "failed" && context.wasRead);
    if (
      unfinished?.file.table?.schema === context.snapshot.schema &&
      unfinished.file.table.deletes === listed.deletes
    ) {
      planned.push(unfinished);
    } else if (!isRead || own.deletes !== listed.deletes) {
      planned.push(wholeTask(file));
      if (own) changed.add(file.key);
    }
  }

  const histories = new Map<string, ReturnType<typeof historyOf>>();
  const [removed, dirty] = [new PackedList<Split>(), new PackedList<Split>()];
  for (const saved of states) {
    const { file, state, problem = "", suspects, leaving } = saved;
    if (!known.get(file.key)?.isListed) removed.push(saved);
    else if (changed.has(file.key)) histories.set(file.key, historyOf(saved, context));
    else if (state === "failed") found.failures.push({ path: file.path, problem });
    else if (suspects.length > 0 || leaving !== undefined) dirty.push(saved);
  }
  for (const task of planned) found.tasks.push({ ...task, ...histories.get(task.file.key) });

  // A row that was updated or compacted is in another file now, so nothing goes until every file has been read.
  if (context.wasRead && found.tasks.length + found.failures.length === 0) {
    found.retired = removed;
    for (const saved of dirty) found.refreshed.push({ saved, file: saved.file });
  }
  return { found, matchedFiles };
}
