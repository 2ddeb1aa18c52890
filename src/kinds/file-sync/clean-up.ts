// Deletes the documents and dead letters of records that no longer exist, then updates the split states.
import type { Counters } from "../../api/sync.ts";
import { indicesOf } from "../../api/target.ts";
import { chunks } from "../../core/collections.ts";
import { applyOperations } from "../../elasticsearch/bulk.ts";
import { type Hit, refresh, scroll } from "../../elasticsearch/documents.ts";
import { addressOf } from "../../engine/ports.ts";
import type { Diff } from "../../files/comparison.ts";
import { RowSet } from "../../files/row-set.ts";
import {
  documentIds,
  placeOf,
  splitPrefix,
  type SplitState,
  type StaleRange,
  type TrackedFile,
} from "../../files/split-state.ts";
import { DeadLetterStore } from "../../state/dead-letter-store.ts";
import { claimLost } from "../../state/fence.ts";
import { type FileWork, openIndices } from "./context.ts";
import type { DocumentEntry, EntryPage } from "./document-index.ts";
import { MessageOutputs } from "./followers.ts";
import { type Followers, isWithin, type OpenIndex, unlessOptional } from "./indices.ts";
import { rereaderOf } from "./restore.ts";
import { type CurrentLoad, splitEntryOf, type StoredSplit } from "./state.ts";
import { deleteOf, withdraw } from "./withdrawal.ts";

/** `rows` narrows the range down to the deleted rows of a table's file. */
type StaleRecords = StaleRange & { saved: SplitState; rows?: RowSet };

const SPLITS_AT_ONCE = 5000;
/** Each holds a bitmap of its rows while it is cleaned up. */
const DATA_FILES_AT_ONCE = 200;
const ENTRIES_AT_ONCE = 50_000;

const prefixOf = ({ file, split }: SplitState): string => splitPrefix(file.key, split);

function* idsOf(ranges: StaleRecords[]): Generator<string> {
  for (const { saved, from, to, rows } of ranges) {
    const idOf = documentIds(saved.file.key, saved.split);
    if (rows) yield* Iterator.from(rows).map(idOf);
    else for (let ordinal = from; ordinal < to; ordinal++) yield idOf(ordinal);
  }
}

interface Searched extends Pick<OpenIndex, "search" | "followers"> {
  indices: string;
  /** The id that a record's default id has there. */
  idIn?: (id: string) => string;
  /** Narrows down the documents that their versions show to be stale. */
  staleAmong?: (hits: Hit[], floor: number) => Promise<Hit[]>;
}

/** Searches for the default ids, since only the index knows which exist, and under what name and routing. */
async function deleteStale(
  ranges: StaleRecords[],
  { search, followers, indices, idIn = (id) => id, staleAmong }: Searched,
): Promise<void> {
  if (ranges.length === 0) return;
  await refresh(search, indices);
  for (const [floor, group] of Map.groupBy(ranges, (each) => each.floor)) {
    for (const ids of chunks(idsOf(group), 5000)) {
      for await (const hits of scroll(search, indices, { query: { ids: { values: ids.map(idIn) } }, _source: false })) {
        const old = hits.filter(({ _version }) => _version <= floor);
        const stale = (await staleAmong?.(old, floor)) ?? old;
        const deletes = stale.map((hit) => ({ ...deleteOf(hit), version: floor }));
        await followers?.sendDeletes(deletes.map((each) => ({ ...each, place: each.id })));
        await applyOperations(search, deletes);
      }
    }
  }
}

class CleanUp {
  readonly #work: FileWork;
  readonly #current: CurrentLoad;
  readonly #indices: OpenIndex[];
  /** The splits that this pass retires. No document can be restored from one. */
  readonly #retired: Set<string>;

  constructor(work: FileWork, current: CurrentLoad, retired: Iterable<SplitState>, followers?: Followers) {
    this.#retired = new Set(Iterator.from(retired).map(prefixOf));
    this.#work = work;
    this.#current = current;
    this.#indices = openIndices(work, current).map((index) => (index.output === "" ? { ...index, followers } : index));
  }

  /** For records that are gone. */
  async retire(ranges: StaleRecords[]): Promise<void> {
    await this.#inEachIndex((index) => deleteStale(ranges, { ...index, indices: indicesOf(index.target) }));
    await this.#deleteDeadLetters(ranges);
  }

  /** For records that were read again, and may have given other documents or none. */
  async recheck(ranges: StaleRecords[]): Promise<void> {
    const { documentIndex } = this.#work.state;
    await this.#inEachIndex(async ({ search, followers, target, output, tracksDocuments, takesEverything }) => {
      const searched = { search, followers, indices: indicesOf(target) };
      // Only Index gives a document that is read again a new version. Otherwise the document index must tell.
      if (target.action === "Index") return takesEverything ? deleteStale(ranges, searched) : undefined;
      if (!tracksDocuments || !takesEverything) return;
      await documentIndex.refresh();
      const staleAmong = async (hits: Hit[], floor: number): Promise<Hit[]> => {
        const wanted = new Set<string>();
        for await (const entries of documentIndex.entriesFor(hits.map(({ _id }) => _id))) {
          for (const entry of entries) {
            if (entry.output === output && entry.version > floor) wanted.add(addressOf({ ...entry, index: "" }));
          }
        }
        return hits.filter(({ _id: id, _routing: routing }) => !wanted.has(addressOf({ index: "", id, routing })));
      };
      const tracked = ranges.filter(({ saved }) => saved.file.isTracked);
      await deleteStale(tracked, { ...searched, staleAmong });
    });
    await this.#deleteDeadLetters(ranges);
  }

  /** Deals with the documents that the document index has for these records. */
  async withdrawTracked(ranges: StaleRecords[]): Promise<void> {
    if (ranges.length === 0) return;
    const { state } = this.#work;
    const bySplit = Map.groupBy(ranges, ({ saved }) => prefixOf(saved));
    const isStale = ({ place, version }: Pick<DocumentEntry, "place" | "version">): boolean => {
      const { split, ordinal } = placeOf(place);
      const own = bySplit.get(split) ?? [];
      return own.some(
        ({ from, to, floor, rows }) =>
          ordinal >= from && ordinal < to && version <= floor && rows?.has(ordinal) !== false,
      );
    };
    const isWithdrawn = (entry: DocumentEntry): boolean =>
      isStale(entry) || this.#retired.has(placeOf(entry.place).split);
    const rereader = rereaderOf(this.#work, this.#current);
    // A rejected record that its file no longer has leaves nothing stale.
    const rejected = [];
    for await (const { value, ...stored } of state.rejectedUpdates.all()) if (isStale(value)) rejected.push(stored);
    await state.rejectedUpdates.removeAll(rejected);

    let [pages, count] = [[] as EntryPage[], 0];
    const flush = async (): Promise<void> => {
      const entries = pages.flatMap((page) => page.entries.filter(isStale));
      await this.#inEachIndex((index) => {
        const names = new Set(entries.filter(({ output }) => output === index.output).map((entry) => entry.index));
        for (const name of names) if (!isWithin(index, name)) names.delete(name);
        const own = entries.filter((entry) => entry.output === index.output && names.has(entry.index));
        return withdraw(own, index, { ...rereader, isWithdrawn });
      });
      await state.documentIndex.remove(pages, isStale, this.#current.load.id);
      [pages, count] = [[], 0];
    };
    await state.documentIndex.refresh();
    const splits = ranges.map(({ saved, rows }) => ({ split: prefixOf(saved), rows }));
    for await (const page of state.documentIndex.pagesOf(splits)) {
      if (!page.entries.some(isStale)) continue;
      pages.push(page);
      if ((count += page.entries.length) >= ENTRIES_AT_ONCE) await flush();
    }
    await flush();
  }

  async #deleteDeadLetters(ranges: StaleRecords[]): Promise<void> {
    const { plan, search } = this.#work;
    const deadLetters = new DeadLetterStore(search, plan.identity);
    for (const prefix of ["", ...plan.outputs.map(({ name }) => `${name}/`)]) {
      await deleteStale(ranges, { search, indices: deadLetters.index, idIn: (id) => deadLetters.idOf(prefix + id) });
    }
  }

  async #inEachIndex(step: (index: OpenIndex) => Promise<void>): Promise<void> {
    for (const index of this.#indices) await unlessOptional(index, () => step(index));
  }
}

/**
 * Every step can be repeated, and is derived from the split states, so a crash leaves the rest to the next pass. `plan` is
 * the id of the plan that has just been read. It returns the counts of what it sent to outputs.
 */
export async function cleanUp(
  work: FileWork,
  current: CurrentLoad,
  diff: Diff<StoredSplit>,
  { floor, plan }: { floor: number; plan?: string },
): Promise<Counters> {
  const { state, table } = work;
  let files = new Map<string, TrackedFile>();
  async function confirm(): Promise<void> {
    if ((await state.runState())?.value.plan.id !== plan) throw claimLost();
  }
  await using outputs = new MessageOutputs(work, { floor, confirm, fileOf: (key) => files.get(key) });
  const hasFollowers = table && work.plan.outputs.some(({ index }) => !index);
  const cleaner = new CleanUp(work, current, diff.retired, hasFollowers ? outputs : undefined);
  for (const splits of chunks(diff.marked, SPLITS_AT_ONCE)) await state.putSplits(splits.map(splitEntryOf));

  // What was read again comes first, so that a withdrawn document is restored from a record's latest form.
  for (const some of chunks(diff.refreshed, table ? DATA_FILES_AT_ONCE : SPLITS_AT_ONCE)) {
    files = new Map(some.map(({ file }) => [file.key, file]));
    const ranges = some.flatMap(({ saved }) => saved.suspects.map((suspects) => ({ saved, ...suspects })));
    const deleted = some.flatMap(({ saved }) =>
      saved.leaving === undefined ? [] : { saved, floor, from: 0, to: Infinity, rows: RowSet.decode(saved.leaving) },
    );
    await cleaner.withdrawTracked([...ranges, ...deleted]);
    await cleaner.recheck(ranges);
    await cleaner.retire(deleted);
    await state.putSplits(
      some.map(({ saved, file }) => {
        const updated = saved.file.length === file.length ? file : { ...saved.file, path: file.path };
        return splitEntryOf({ ...saved, file: updated, suspects: [], leaving: undefined, gone: undefined });
      }),
    );
  }

  for (const splits of chunks(diff.retired, SPLITS_AT_ONCE)) {
    files = new Map(splits.map(({ file }) => [file.key, file]));
    const ranges = splits.map((saved) => ({
      saved,
      floor,
      from: 0,
      to: Math.max(saved.issued, ...saved.suspects.map(({ to }) => to)),
    }));
    const marked = await state.markRetiring(splits);
    // A later snapshot may have these files again. If it is planned after this check, its passes see the marks.
    if (table) await confirm();
    await cleaner.withdrawTracked(ranges.map((each) => ({ ...each, to: Infinity })));
    await cleaner.retire(ranges);
    await state.removeSplits(marked);
  }
  for (const splits of chunks(diff.forgotten, SPLITS_AT_ONCE)) {
    await state.documentIndex.forgetSplits(splits.map(prefixOf));
    await state.removeSplits(splits);
  }
  await outputs.flush();
  return outputs.counters;
}
