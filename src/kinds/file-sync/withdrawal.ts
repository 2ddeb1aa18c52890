// Undoes what withdrawn records did to the documents in the document index. A document that another record also writes takes that one's form.
import { indicesOf } from "../../api/target.ts";
import { at } from "../../core/collections.ts";
import { applyOperations } from "../../elasticsearch/bulk.ts";
import { type Hit, refresh } from "../../elasticsearch/documents.ts";
import { type Address, addressOf, type Change } from "../../engine/ports.ts";
import { placeOf } from "../../files/split-state.ts";
import type { DocumentEntry } from "./document-index.ts";
import { documentsAt, entryOf, isWithin, type OpenIndex } from "./indices.ts";
import { type Rereader, restore } from "./restore.ts";

const THINNED_ABOVE = 20;
/** Each update by someone else adds one to a document's version. */
const UPDATES_BY_OTHERS = 1000;

interface Withdrawal extends Rereader {
  isWithdrawn: (entry: DocumentEntry) => boolean;
}

/** What one document needs. */
interface Repair {
  /** Its copies that must not stay as they are. An alias that rolls over can hold several. */
  stale: Hit[];
  /** The remaining record that is to be written again, with the version to write it under. */
  restore?: DocumentEntry;
  /** The remaining record that becomes the document's creator. */
  nextCreator?: DocumentEntry;
  /** Set if no copy is left: the last of the withdrawn records. */
  deleted?: DocumentEntry;
}

const byVersion = (first: DocumentEntry, second: DocumentEntry): number => first.version - second.version;
const fileOf = ({ place }: DocumentEntry): string => placeOf(place).key;

/** Under Index a document's version tells which record wrote it. Both lists are in order of version. */
function versionedRepair(withdrawn: DocumentEntry[], remaining: DocumentEntry[], hits: Hit[]): Repair {
  const [last, survivor] = [at(withdrawn, withdrawn.length - 1), remaining.at(-1)];
  const authorIn = (entries: DocumentEntry[], { _version }: Hit): number =>
    entries.findLast(({ version }) => version <= _version)?.version ?? 0;
  const stale = hits.filter(
    (hit) => hit._version <= last.version + UPDATES_BY_OTHERS && authorIn(withdrawn, hit) >= authorIn(remaining, hit),
  );
  // A later record that left the only copy as it was has been rejected, which status reports.
  if (survivor && survivor.version > last.version) return { stale: stale.length < hits.length ? stale : [] };
  const isLost = hits.length > 0 ? stale.length === hits.length : last.effect === "deletes";
  const version = Math.max(last.version, ...stale.map(({ _version }) => _version));
  return { stale, restore: survivor && isLost ? { ...survivor, version } : undefined };
}

function unversionedRepair(
  withdrawn: DocumentEntry[],
  remaining: DocumentEntry[],
  hits: Hit[],
  isCreate: boolean,
): Repair {
  const creator = withdrawn.find(({ effect }) => effect === "makes");
  const survivor = remaining.at(isCreate ? 0 : -1);
  if (!survivor) return { stale: creator ? hits : [] };
  const nextCreator = creator && survivor.effect === "joins" ? { ...survivor, effect: "makes" as const } : undefined;
  if (!isCreate) {
    const wasOverwritten = withdrawn.some(({ version }) => version > survivor.version);
    return { stale: [], nextCreator, restore: wasOverwritten ? survivor : undefined };
  }
  // A file that is only read again leaves its own documents alone, as Create promises.
  const isReplaced = creator && creator.version < survivor.version && fileOf(creator) !== fileOf(survivor);
  return isReplaced ? { stale: hits, nextCreator, restore: survivor } : { stale: [], nextCreator };
}

export function deleteOf({ _index, _id, _routing }: Hit): Address & { action: "delete" } {
  return { action: "delete", index: _index, id: _id, routing: _routing };
}

/** A document that has been written since it was found has another revision, and stays. */
async function remove({ search }: OpenIndex, hits: Hit[]): Promise<void> {
  const deletes = hits.map((hit) => ({ ...deleteOf(hit), revision: hit }));
  await applyOperations(search, deletes);
}

/** Keeps the entries that a repair can depend on, since one id may have millions: the first and last of each kind, and each copy's author. */
function thinned(entries: DocumentEntry[], hits: Hit[], { isWithdrawn }: Withdrawal): DocumentEntry[] {
  const kinds = Map.groupBy(entries.sort(byVersion), (entry) => `${isWithdrawn(entry)} ${entry.effect}`);
  const kept = [...kinds.values()].flatMap((kind) => [
    kind[0],
    kind.at(-1),
    ...hits.map(({ _version }) => kind.findLast(({ version }) => version <= _version)),
  ]);
  return [...new Set(kept)].filter((entry) => entry !== undefined);
}

/**
 * An output knows a document only by its id. So it is not told of the delete where a row's update has only moved its
 * document to another index or shard. `live` are the entries that stay.
 */
async function unlessMoved(
  deleted: DocumentEntry[],
  live: DocumentEntry[],
  index: OpenIndex,
): Promise<DocumentEntry[]> {
  const [gone, ids] = [new Set(deleted.map(addressOf)), new Set(deleted.map(({ id }) => id))];
  const others = live.filter((entry) => ids.has(entry.id) && !gone.has(addressOf(entry)));
  const documents = await documentsAt(index, others);
  const kept = new Set(others.filter((entry) => documents.has(addressOf(entry))).map(({ id }) => id));
  return deleted.filter(({ id }) => !kept.has(id));
}

/** Can be repeated until the entries are taken out of the document index. */
export async function withdraw(entries: DocumentEntry[], index: OpenIndex, withdrawal: Withdrawal): Promise<void> {
  if (entries.length === 0) return;
  const { state, reader, isWithdrawn } = withdrawal;
  const { action } = index.target;
  await refresh(index.search, indicesOf(index.target));
  const documents = await documentsAt(index, entries);
  // Most documents of a rewritten partition have been overwritten by its new files, and need no look-up in the document index.
  const doubtful = entries.filter((entry) => {
    const hits = documents.get(addressOf(entry));
    if (action !== "Index") return true;
    return hits
      ? hits.some(({ _version }) => _version <= entry.version + UPDATES_BY_OTHERS)
      : entry.effect === "deletes";
  });

  // After the search, so that whoever wrote a document that it found is in the document index.
  await state.documentIndex.refresh();
  const byAddress = new Map(doubtful.map((entry) => [addressOf(entry), [] as DocumentEntry[]]));
  const live = new Map<string, DocumentEntry>();
  for await (const related of state.documentIndex.entriesFor(doubtful.map(({ id }) => id))) {
    for (const entry of related.filter(({ output }) => output === index.output)) {
      const address = addressOf(entry);
      const known = byAddress.get(address);
      if (index.followers && !isWithdrawn(entry) && isWithin(index, entry.index)) live.set(address, entry);
      if (known && known.push(entry) > THINNED_ABOVE) {
        byAddress.set(address, thinned(known, documents.get(address) ?? [], withdrawal));
      }
    }
  }
  const repairs = [...byAddress].flatMap(([address, known]) => {
    const { withdrawn, remaining = [] } = Object.groupBy(known.sort(byVersion), (entry) =>
      isWithdrawn(entry) ? "withdrawn" : "remaining",
    );
    const hits = documents.get(address) ?? [];
    if (!withdrawn) return [];
    const repair =
      action === "Index"
        ? versionedRepair(withdrawn, remaining, hits)
        : unversionedRepair(withdrawn, remaining, hits, action === "Create");
    const isDeleted = hits.length > 0 && repair.stale.length === hits.length && !repair.restore;
    return { ...repair, deleted: isDeleted ? withdrawn.at(-1) : undefined };
  });

  const successors = repairs.flatMap(({ nextCreator, restore }) => (action === "Index" ? restore : nextCreator) ?? []);
  await state.documentIndex.add(successors, reader.load);
  const restored = repairs.flatMap((repair) => repair.restore ?? []);
  const stale = repairs.flatMap((repair) => repair.stale);
  if (action !== "Create") await restore(restored, index, withdrawal);
  else if (stale.some(({ _index }) => _index.startsWith(".ds-"))) {
    // A data stream cannot write over a document, which must go just before its successor comes.
    const copiesOf = (change: Change): Hit[] => documents.get(addressOf(entryOf(index, change, ""))) ?? [];
    await restore(restored, index, withdrawal, (changes) => remove(index, changes.flatMap(copiesOf)));
  } else await restore(restored, { ...index, target: { ...index.target, action: "Index" } }, withdrawal);
  const deleted = repairs.flatMap((repair) => repair.deleted ?? []);
  await index.followers?.sendDeletes(await unlessMoved(deleted, [...live.values()], index));
  await remove(index, stale);
}
