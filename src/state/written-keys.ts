// Which documents a sync has written, and for which keys. It is all that lets one be deleted after its row is gone,
// and what keeps a sync from deleting anyone else's. An entry is stored before its document is written.
import { hash } from "node:crypto";
import { chunks } from "../core/collections.ts";
import type { SearchClient } from "../elasticsearch/client.ts";
import { addressOf } from "../engine/address.ts";
import type { Change } from "../engine/ports.ts";
import { type Entry, StateTable, type Stored } from "./store.ts";

/** One state document per key would double the cost of a load, and a huge one would be slow to look into. */
const ENTRIES_PER_PAGE = 200;

export interface Written extends Pick<Change, "index" | "id" | "routing"> {
  /** A digest of the key's columns. Entries made under other columns match no row. */
  keyedBy: string;
  name: string;
  cells: string[];
}

/** `id` and `cells` are null where they only repeat the name. */
type Packed = [
  keyedBy: string,
  index: string,
  name: string,
  id: string | null,
  cells: string[] | null,
  routing: string | null,
];

export const identityOfEntry = (entry: Written): string =>
  JSON.stringify([entry.keyedBy, entry.name, addressOf(entry)]);

const termOf = (text: string): string => (/^[a-z0-9]{1,24}$/.test(text) ? text : hash("sha256", text).slice(0, 12));

function pack({ keyedBy, index, name, id, cells, routing }: Written): Packed {
  return [
    keyedBy,
    index,
    name,
    id === name ? null : id,
    cells.length === 1 && cells[0] === name ? null : cells,
    routing ?? null,
  ];
}

function unpack([keyedBy, index, name, id, cells, routing]: Packed): Written {
  return { keyedBy, index, name, id: id ?? name, cells: cells ?? [name], routing: routing ?? undefined };
}

function pageOf(entries: Written[], name?: string): { name: string; value: Packed[]; terms: string[]; rank: number } {
  const value = entries.map(pack);
  // Named by its content, so that a replay overwrites it.
  name ??= hash("sha256", JSON.stringify(value)).slice(0, 24);
  const terms = entries.flatMap((entry) =>
    entry.id === entry.name ? [termOf(entry.id)] : [termOf(entry.id), termOf(entry.name)],
  );
  return { name, value, terms, rank: parseInt(name.slice(0, 13), 16) };
}

export class WrittenKeys {
  readonly #table: StateTable<Packed[]>;
  #isSearchable = false;

  /** A sync starts a new `book` for each target. */
  constructor(client: SearchClient, identity: string, book: string) {
    this.#table = new StateTable(client, identity, `keys${book}`);
  }

  async add(entries: Written[]): Promise<void> {
    if (entries.length > 0) this.#isSearchable = false;
    await this.#table.putAll([...chunks(entries, ENTRIES_PER_PAGE)].map((page) => pageOf(page)));
  }

  /** Every entry whose key's name, or whose document's id, is among the given texts. */
  async find(texts: string[]): Promise<Written[]> {
    const wanted = new Set(texts);
    const found = new Map<string, Written>();
    for await (const { value } of this.#pagesWith(texts)) {
      for (const entry of value.map(unpack)) {
        if (wanted.has(entry.name) || wanted.has(entry.id)) found.set(identityOfEntry(entry), entry);
      }
    }
    return [...found.values()];
  }

  async remove(entries: Written[]): Promise<void> {
    const unwanted = new Set(entries.map(identityOfEntry));
    const [emptied, thinned] = [[], []] as [Stored<Packed[]>[], Entry<Packed[]>[]];
    for await (const page of this.#pagesWith(entries.map(({ id }) => id))) {
      const kept = page.value.map(unpack).filter((entry) => !unwanted.has(identityOfEntry(entry)));
      if (kept.length === 0) emptied.push(page);
      else if (kept.length < page.value.length) thinned.push({ ...pageOf(kept, page.name), revision: page.revision });
    }
    if (entries.length > 0) this.#isSearchable = false;
    await this.#table.putAll(thinned);
    await this.#table.removeAll(emptied);
  }

  /** A few pages of entries, in an order that a restart can resume. `next` is absent at the end. */
  async after(rank: number): Promise<{ entries: Written[]; next?: number }> {
    const pages = await this.#pagesAfter(rank);
    const last = pages.at(-1);
    return { entries: pages.flatMap(({ value }) => value.map(unpack)), next: last && pageOf([], last.name).rank };
  }

  async clear(): Promise<void> {
    for (let pages; (pages = await this.#pagesAfter(-1)).length > 0; this.#isSearchable = false) {
      await this.#table.removeAll(pages);
    }
  }

  async #pagesAfter(rank: number): Promise<Stored<Packed[]>[]> {
    await this.#refresh();
    return this.#table.ranked(rank, 10);
  }

  async *#pagesWith(texts: string[]): AsyncGenerator<Stored<Packed[]>> {
    if (texts.length > 0) await this.#refresh();
    for (const some of chunks(texts, 10_000)) yield* this.#table.matching({ terms: { terms: some.map(termOf) } });
  }

  async #refresh(): Promise<void> {
    if (!this.#isSearchable) await this.#table.refresh();
    this.#isSearchable = true;
  }
}
