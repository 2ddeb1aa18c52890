// The stored pages of a key index. A search finds only what was written before the last refresh, which is too slow to
// wait for at each change. So the pages written since are remembered, and read by their names.
import { chunks } from "../../core/collections.ts";
import { type StateTable, type Stored, termOf } from "../../state/store.ts";
import { type KeyPage, type PackedPage, rankOf } from "./key-page.ts";

const PAGES_PER_READ = 500;
const TERMS_PER_SEARCH = 10_000;
/** Past this many, as in a load, the next lookup refreshes the index. */
const MAX_RECENT = 10_000;

interface RecentPages {
  /** Each with its place in the order in which they were first written. */
  names: Map<string, number>;
  byTerm: Map<string, string[]>;
}

const noPages = (): RecentPages => ({ names: new Map(), byTerm: new Map() });

/** A lookup finds every page whose write had ended when it began, whatever else is in flight. */
export class KeyPages {
  readonly #table: StateTable<KeyPage>;
  /** Undefined while there may be others, which only a refresh brings to light. */
  #recent?: RecentPages;
  #refreshed = Promise.resolve();

  constructor(table: StateTable<KeyPage>) {
    this.#table = table;
  }

  async put(pages: PackedPage[]): Promise<void> {
    await this.#table.putAll(pages);
    for (const { name, terms } of pages) this.#remember(name, terms);
  }

  async remove(pages: Stored<KeyPage>[]): Promise<void> {
    await this.#table.removeAll(pages);
    for (const { name } of pages) this.#remember(name, []);
  }

  /** The pages that may have one of the texts as a key's name or as an id. */
  async *holding(texts: string[]): AsyncGenerator<Stored<KeyPage>> {
    for (const terms of chunks(texts.map(termOf), TERMS_PER_SEARCH)) {
      const { names, byTerm } = await this.#recentPages();
      const filter = { terms: { terms } };
      const recentNames = new Set(byTerm.size === 0 ? [] : terms.flatMap((term) => byTerm.get(term) ?? []));
      // What a search gives of these may be outdated. Those that are written from now on are taken as it gives them.
      const recentCount = names.size;
      const [first, recent] = await Promise.all([
        this.#table.ranked(-1, PAGES_PER_READ, filter),
        this.#table.getAll([...recentNames]),
      ]);
      for (const page of recent) if (page) yield page;
      for (let found = first; ;) {
        for (const page of found) if ((names.get(page.name) ?? Infinity) >= recentCount) yield page;
        const last = found[PAGES_PER_READ - 1];
        if (!last) break;
        found = await this.#table.ranked(rankOf(last.name), PAGES_PER_READ, filter);
      }
    }
  }

  /** The next pages in the order of their ranks. */
  async after(rank: number, count = PAGES_PER_READ): Promise<Stored<KeyPage>[]> {
    if (this.#recent?.names.size) this.#recent = undefined;
    await this.#recentPages();
    return this.#table.ranked(rank, Math.min(count, PAGES_PER_READ));
  }

  #remember(name: string, terms: string[]): void {
    if (!this.#recent) return;
    const { names, byTerm } = this.#recent;
    if (!names.has(name)) names.set(name, names.size);
    for (const term of terms) byTerm.set(term, [...(byTerm.get(term) ?? []).filter((other) => other !== name), name]);
    if (names.size + byTerm.size > MAX_RECENT) this.#recent = undefined;
  }

  async #recentPages(): Promise<RecentPages> {
    if (!this.#recent) [this.#recent, this.#refreshed] = [noPages(), this.#table.refresh()];
    const recent = this.#recent;
    await this.#refreshed;
    return recent;
  }
}
