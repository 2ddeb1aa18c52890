// Most files of a large folder were read whole and have not changed. They are set aside as the ledger streams past.
import { fileKey, type SplitNote } from "./ledger.ts";
import type { ListedFile } from "./listing.ts";
import type { Surveyor } from "./survey.ts";

type Rules = Pick<Surveyor, "scope" | "load" | "left">;

/** Whether a survey would find nothing to do about the file, if this were its only note. */
function settles({ file, ...note }: SplitNote, now: ListedFile, { scope, load, left }: Rules): boolean {
  const isWhole = note.split === 0 && note.last === true && note.state === "open";
  const isUnchanged = file.path === now.path && file.length === now.length && file.modified === now.modified;
  const isOurs = note.load === load && file.key === fileKey(scope, file.fileId, file.generation);
  return isWhole && isUnchanged && isOurs && note.suspects.length === 0 && !left?.has(file.key);
}

/** The files and notes that a survey has to compare. It finds the same in them as in all. */
export async function withoutSettled<Note extends SplitNote>(
  listing: ListedFile[],
  readLedger: () => AsyncIterable<Note>,
  rules: Rules,
  disputed = new Set<ListedFile>(),
): Promise<{ listing: ListedFile[]; notes: Note[] }> {
  const open = new Map(listing.values().map((file) => [file.fileId, file]));
  const notes = [];
  for await (const note of readLedger()) {
    const file = open.get(note.file.fileId);
    if (file && !disputed.has(file) && settles(note, file, rules)) open.delete(file.fileId);
    else notes.push(note);
  }

  // Another note may bear on a file whose own has been dropped, such as that of a file which it overwrote.
  const [ids, paths] = [new Set(notes.map(({ file }) => file.fileId)), new Set(notes.map(({ file }) => file.path))];
  const wanted = listing.filter(({ fileId, path }) => !open.has(fileId) && (ids.has(fileId) || paths.has(path)));
  if (wanted.length > 0) return withoutSettled(listing, readLedger, rules, disputed.union(new Set(wanted)));
  return { listing: [...open.values()], notes };
}
