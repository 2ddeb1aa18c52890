// Deletes the documents and dead letters of records that no longer exist, then updates the split states.
import { indicesOf } from "../../api/target.ts";
import { chunks } from "../../core/collections.ts";
import { applyOperations } from "../../elasticsearch/bulk.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { type Hit, refresh, scroll } from "../../elasticsearch/documents.ts";
import { addressOf } from "../../engine/ports.ts";
import type { Diff } from "../../files/comparison.ts";
import { documentIds, placeOf, splitPrefix, type SplitState, type StaleRange } from "../../files/split-state.ts";
import { DeadLetterStore } from "../../state/dead-letter-store.ts";
import { type FileWork, openIndices } from "./context.ts";
import type { DocumentEntry, EntryPage } from "./document-index.ts";
import { isWithin, type OpenIndex, unlessOptional } from "./indices.ts";
import { rereaderOf } from "./restore.ts";
import type { CurrentLoad, StoredSplit } from "./state.ts";
import { deleteOf, withdraw } from "./withdrawal.ts";

type StaleRecords = StaleRange & { saved: SplitState };

const SPLITS_AT_ONCE = 5000;
const ENTRIES_AT_ONCE = 50_000;

const prefixOf = ({ file, split }: SplitState): string => splitPrefix(file.key, split);

function* idsOf(ranges: StaleRecords[]): Generator<string> {
  for (const { saved, from, to } of ranges) {
    const idOf = documentIds(saved.file.key, saved.split);
    for (let ordinal = from; ordinal < to; ordinal++) yield idOf(ordinal);
  }
}

interface Searched {
  search: SearchClient;
  indices: string;
  /** The id that a record's default id has there. */
  idIn?: (id: string) => string;
  /** Narrows down the documents that their versions show to be stale. */
  staleAmong?: (hits: Hit[], floor: number) => Promise<Hit[]>;
}

/** Searches for the default ids, since only the index knows which exist, and under what name and routing. */
async function deleteStale(
  ranges: StaleRecords[],
  { search, indices, idIn = (id) => id, staleAmong }: Searched,
): Promise<void> {
  if (ranges.length === 0) return;
  await refresh(search, indices);
  for (const [floor, group] of Map.groupBy(ranges, (each) => each.floor)) {
    for (const ids of chunks(idsOf(group), 5000)) {
      for await (const hits of scroll(search, indices, { query: { ids: { values: ids.map(idIn) } }, _source: false })) {
        const old = hits.filter(({ _version }) => _version <= floor);
        const stale = (await staleAmong?.(old, floor)) ?? old;
        const deletes = stale.map((hit) => ({ ...deleteOf(hit), version: floor }));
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

  constructor(work: FileWork, current: CurrentLoad, retired: Iterable<SplitState>) {
    this.#retired = new Set(Iterator.from(retired).map(prefixOf));
    this.#work = work;
    this.#current = current;
    this.#indices = openIndices(work, current);
  }

  /** For records that are gone. */
  async retire(ranges: StaleRecords[]): Promise<void> {
    await this.#inEachIndex(({ search, target }) => deleteStale(ranges, { search, indices: indicesOf(target) }));
    await this.#deleteDeadLetters(ranges);
  }

  /** For records that were read again, and may have given other documents or none. */
  async recheck(ranges: StaleRecords[]): Promise<void> {
    const { documentIndex } = this.#work.state;
    await this.#inEachIndex(async ({ search, target, output, tracksDocuments, takesEverything }) => {
      const searched = { search, indices: indicesOf(target) };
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
      return own.some(({ from, to, floor }) => ordinal >= from && ordinal < to && version <= floor);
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
    for await (const page of state.documentIndex.pagesOf([...bySplit.keys()])) {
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

/** Every step can be repeated, and is derived from the split states, so a crash leaves the rest to the next pass. */
export async function cleanUp(
  work: FileWork,
  current: CurrentLoad,
  diff: Diff<StoredSplit>,
  floor: number,
): Promise<void> {
  const { state } = work;
  const cleaner = new CleanUp(work, current, diff.retired);
  const stored = ({ stored, ...saved }: StoredSplit) => ({ ...stored, value: { ...saved, listedAt: undefined } });
  for (const splits of chunks(diff.marked, SPLITS_AT_ONCE)) await state.putSplits(splits.map(stored));

  // What was read again comes first, so that a withdrawn document is restored from a record's latest form.
  for (const some of chunks(diff.refreshed, SPLITS_AT_ONCE)) {
    const ranges = some.flatMap(({ saved }) => saved.suspects.map((suspects) => ({ saved, ...suspects })));
    await cleaner.withdrawTracked(ranges);
    await cleaner.recheck(ranges);
    await state.putSplits(
      some.map(({ saved, file }) => {
        const updated = saved.file.length === file.length ? file : { ...saved.file, path: file.path };
        return stored({ ...saved, file: updated, suspects: [], gone: undefined });
      }),
    );
  }

  for (const splits of chunks(diff.retired, SPLITS_AT_ONCE)) {
    const ranges = splits.map((saved) => ({
      saved,
      floor,
      from: 0,
      to: Math.max(saved.issued, ...saved.suspects.map(({ to }) => to)),
    }));
    const marked = await state.markRetiring(splits);
    await cleaner.withdrawTracked(ranges.map((each) => ({ ...each, to: Infinity })));
    await cleaner.retire(ranges);
    await state.removeSplits(marked);
  }
  for (const splits of chunks(diff.forgotten, SPLITS_AT_ONCE)) {
    await state.documentIndex.forgetSplits(splits.map(prefixOf));
    await state.removeSplits(splits);
  }
}
