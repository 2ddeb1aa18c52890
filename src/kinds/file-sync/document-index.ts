// Which documents each file wrote, where their ids do not say. An entry is stored before its document is written.
import { hash } from "node:crypto";
import { at, chunks } from "../../core/collections.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import type { Address } from "../../engine/ports.ts";
import { placeOf } from "../../files/split-state.ts";
import { StateTable, type Stored, termOf } from "../../state/store.ts";

/** One state document per record would double the cost of a load, and a huge one would be slow to look into. */
const ENTRIES_PER_PAGE = 500;
const TERMS_PER_QUERY = 50_000;
/** Pages can be found by blocks of this many records, so that a few deleted rows need not fetch all of a large file's. */
const RECORDS_PER_BLOCK = 2000;

/** What one record of a file did to one document. */
export interface DocumentEntry extends Address {
  /** The name of the `index` output that it went to, or "" for the target. */
  output: string;
  /** The record's default id, which names its file, its split and its number there. */
  place: string;
  version: number;
  /** joins: under Create or Upsert, the document was there before, and so may be another writer's. */
  effect: "makes" | "joins" | "deletes";
  /** The share that read it, unless it was written again later. */
  unit?: string;
}

const EFFECTS = ["makes", "joins", "deletes"] as const;

/** Entries that differ only in their record. Each row is its ordinal, its version less `base`, its effect, id and routing. */
interface Page extends Pick<DocumentEntry, "output" | "index" | "unit"> {
  /** The start of its records' default ids. */
  split: string;
  base: number;
  rows: [number, number, number, string, string?][];
}

export interface EntryPage extends Omit<Stored<Page>, "value"> {
  entries: DocumentEntry[];
}

function blocksOf(split: string, ordinals: Iterable<number>): string[] {
  const blocks = new Set(Iterator.from(ordinals).map((ordinal) => Math.floor(ordinal / RECORDS_PER_BLOCK)));
  return Array.from(blocks, (block) => `block/${split}${block}`);
}

function packed(entries: DocumentEntry[], load: string): { value: Page; terms: string[] } {
  const { output, index, unit, place, version: base } = at(entries, 0);
  const { split } = placeOf(place);
  const rows = entries.map(({ place, version, effect, id, routing }): Page["rows"][number] => {
    const row = [Number(place.slice(split.length)), version - base, EFFECTS.indexOf(effect), id] as const;
    return routing === undefined ? [...row] : [...row, routing];
  });
  const blocks = blocksOf(
    split,
    rows.map(([ordinal]) => ordinal),
  );
  const terms = [`split/${split}`, `load/${load}`, `unit/${unit ?? ""}`, ...blocks, ...entries.map(({ id }) => id)].map(
    termOf,
  );
  return { value: { output, index, unit, split, base, rows }, terms };
}

/** The entries that can share pages. Most belong with the one before, which is quicker to check than to look up. */
function groupsOf(entries: DocumentEntry[]): Map<string, DocumentEntry[]> {
  let last: (Pick<DocumentEntry, "output" | "index" | "unit"> & { split: string; key: string }) | undefined;
  return Map.groupBy(entries, ({ output, index, unit, place }) => {
    if (last?.output !== output || last.index !== index || last.unit !== unit || !place.startsWith(last.split)) {
      const { split } = placeOf(place);
      last = { output, index, unit, split, key: `${output}/${index}/${unit ?? ""}/${split}` };
    }
    return last.key;
  });
}

function unpacked({ value: { output, index, unit, split, base, rows }, ...stored }: Stored<Page>): EntryPage {
  const entries = rows.map(([ordinal, version, effect, id, routing]) => ({
    output,
    index,
    unit,
    id,
    routing,
    place: split + String(ordinal).padStart(7, "0"),
    version: base + version,
    effect: at(EFFECTS, effect),
  }));
  return { ...stored, entries };
}

export class DocumentIndex {
  readonly #table: StateTable<Page>;

  constructor(client: SearchClient, identity: string) {
    this.#table = new StateTable(client, identity, "written");
  }

  async add(entries: DocumentEntry[], load: string): Promise<void> {
    const groups = groupsOf(entries);
    const pages = groups.values().flatMap((group) => chunks(group, ENTRIES_PER_PAGE).map((some) => packed(some, load)));
    await this.#table.putAll(
      pages.map((page) => ({ ...page, name: hash("sha256", JSON.stringify(page.value)).slice(0, 24) })).toArray(),
    );
  }

  /** Searches see only what was added before this. */
  refresh(): Promise<void> {
    return this.#table.refresh();
  }

  /** The pages of some splits, each named by the start of its default ids. `rows` narrows down those of a table's file. */
  pagesOf(splits: { split: string; rows?: Iterable<number> }[]): AsyncGenerator<EntryPage> {
    const texts = splits.flatMap(({ split, rows }) => (rows ? blocksOf(split, rows) : `split/${split}`));
    return this.#pagesWith([...new Set(texts)]);
  }

  /** The pages of one share of a plan. The caller may take its time over each, since no search is left open. */
  async *pagesOfUnit(unit: string): AsyncGenerator<EntryPage> {
    const names = await Array.fromAsync(this.#pagesWith([`unit/${unit}`]), ({ name }) => name);
    for (const some of chunks(names, 100)) {
      for (const page of await this.#table.getAll(some)) if (page) yield unpacked(page);
    }
  }

  /** The entries for documents with these ids, in any index, a page at a time. `units` narrows them to some shares. */
  async *entriesFor(ids: string[], units?: string[]): AsyncGenerator<DocumentEntry[]> {
    const wanted = new Set(ids);
    for await (const { entries } of this.#pagesWith([...wanted], units)) {
      yield entries.filter(({ id }) => wanted.has(id));
    }
  }

  /** Takes some entries off their pages. */
  async remove(pages: EntryPage[], isUnwanted: (entry: DocumentEntry) => boolean, load: string): Promise<void> {
    const rest = pages.flatMap(({ entries }) => entries.filter((entry) => !isUnwanted(entry)));
    await this.add(rest, load);
    await this.#table.removeAll(pages);
  }

  forgetSplits(splits: string[]): Promise<void> {
    return this.#forget(this.pagesOf(splits.map((split) => ({ split }))));
  }

  forgetLoad(load: string): Promise<void> {
    return this.#forget(this.#pagesWith([`load/${load}`]));
  }

  async #forget(pages: AsyncIterable<EntryPage>): Promise<void> {
    await this.refresh();
    await this.#table.removeAll(await Array.fromAsync(pages, ({ name }) => ({ name })));
  }

  async *#pagesWith(texts: string[], units?: string[]): AsyncGenerator<EntryPage> {
    const anyOf = (some: string[]): object => ({ terms: { terms: some.map(termOf) } });
    const within = units ? [anyOf(units.map((unit) => `unit/${unit}`))] : [];
    for (const some of chunks(texts, TERMS_PER_QUERY)) {
      for await (const page of this.#table.matching({ bool: { filter: [anyOf(some), ...within] } })) {
        yield unpacked(page);
      }
    }
  }
}
