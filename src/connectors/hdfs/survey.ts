// Matches a listing with the ledger. Both are cut into the same portions, so that few notes are unpacked at a time.
import { chunks } from "../../core/collections.ts";
import { Bins } from "../../core/packed.ts";
import { Comparison, type Reading, readingsOf, type Survey, type Surveyor } from "./comparison.ts";
import { fileKey, type SplitNote, type Task, type TrackedFile } from "./ledger.ts";
import type { ListedFile } from "./listing.ts";

const PORTIONS = 128;

const byFileId = (tasks: Task[]): Map<number, Task[]> => Map.groupBy(tasks, ({ file }) => file.fileId);

/** Finds a file's portion by one of its fields. A first load never asks, and so builds no index. */
function finder(portions: ListedFile[][], field: "fileId" | "path") {
  let index: Map<number | string, number> | undefined;
  return (wanted: ListedFile): number | undefined => {
    index ??= new Map(portions.values().flatMap((files, place) => files.map((file) => [file[field], place] as const)));
    return index.get(wanted[field]);
  };
}

/** `left` is what an interrupted plan of this load had yet to read. */
export async function survey<Note extends SplitNote>(
  listing: ListedFile[],
  ledger: AsyncIterable<Note>,
  left: Iterable<Task>,
  surveyor: Surveyor,
): Promise<Survey<Note>> {
  const comparison = new Comparison<Note>(surveyor);
  const portions = [...chunks(listing, listing.length / PORTIONS)];
  const [portionById, portionByPath] = [finder(portions, "fileId"), finder(portions, "path")];
  const isInScope = ({ key, fileId, generation }: TrackedFile): boolean =>
    key === fileKey(surveyor.scope, fileId, generation);

  const unread = new Bins<number | undefined, Task>();
  for (const task of left) unread.add(portionById(task.file), task);

  const [own, unlisted] = [new Bins<number, Note>(), new Bins<string, Note>()];
  for await (const note of ledger) {
    const portion = isInScope(note.file) ? portionById(note.file) : undefined;
    if (portion === undefined) unlisted.add(note.file.key.charAt(0), note);
    else own.add(portion, note);
  }

  const replaced = new Bins<number, Reading<Note>>();
  const leftElsewhere = byFileId(unread.unpack(undefined));
  for (const bin of unlisted.keys()) {
    for (const reading of readingsOf(unlisted.unpack(bin))) {
      const { file } = reading.latest;
      const portion = portionByPath(file);
      const elsewhere = portion !== undefined && isInScope(file) ? await surveyor.files.find(file) : undefined;
      if (elsewhere) await comparison.rotated(elsewhere, reading, leftElsewhere.get(file.fileId) ?? []);
      else if (portion === undefined) comparison.survey.forgotten.pushAll(reading.notes);
      else replaced.add(portion, reading);
    }
  }

  for (const [portion, files] of portions.entries()) {
    const ownById = Map.groupBy(readingsOf(own.unpack(portion)), ({ latest }) => latest.file.fileId);
    const replacedByPath = Map.groupBy(replaced.unpack(portion), ({ latest }) => latest.file.path);
    const leftById = byFileId(unread.unpack(portion));
    for (const file of files) {
      await comparison.file(file, {
        own: ownById.get(file.fileId) ?? [],
        replaced: replacedByPath.get(file.path) ?? [],
        left: leftById.get(file.fileId) ?? [],
      });
    }
  }
  return comparison.survey;
}
