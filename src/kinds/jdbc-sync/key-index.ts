// The key index: which documents a sync has written, and for which keys. It lets a document be deleted after its row
// is gone, and keeps a sync from deleting anyone else's. An entry is stored before its document is written.
import { hash } from "node:crypto";
import type { ParentRows } from "../../connectors/jdbc/parent-rows.ts";
import { chunks } from "../../core/collections.ts";
import { digest } from "../../core/digest.ts";
import { TextSet } from "../../core/text-set.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { addressOf } from "../../engine/ports.ts";
import { StateTable, type Stored } from "../../state/store.ts";
import {
  ENTRIES_PER_PAGE,
  type KeyEntry,
  type KeyPage,
  type KeyWrite,
  type PackedPage,
  packPage,
  PageMatcher,
  rankOf,
  sizeOf,
  unpackPage,
} from "./key-page.ts";
import { KeyPages } from "./key-pages.ts";
import type { SqlPlan } from "./plan.ts";

const PAGES_PER_WRITE = 200;
const COPIED_AT_ONCE = 5000;
/** These take 16 MB. The keys of any further page are looked for in the database. */
const MAX_WHOLE_PAGES = 1_500_000;

export const identityOfEntry = (entry: KeyEntry): string =>
  JSON.stringify([entry.keyedBy, entry.name, addressOf(entry)]);

const versionOf = (entry: KeyEntry | undefined): number => entry?.lastWrite?.version ?? 0;

const amendmentName = (entry: KeyEntry): string => hash("sha256", identityOfEntry(entry)).slice(0, 24);

export class KeyIndex {
  /** The `keyedBy` of the entries that the plan makes. */
  readonly keyedBy: string;
  readonly #pages: KeyPages;
  /** Later writes of single keys. Writing a whole page for each would make scattered updates slower. */
  readonly #amendments: StateTable<KeyWrite>;
  /** On the pages that `after` last read. A key that came after the load may have a page to itself. */
  #entriesPerPage = ENTRIES_PER_PAGE;
  /** By name. A page never gains a key, so none of theirs had vanished when the sweep began. */
  #wholePages = new TextSet();

  constructor(client: SearchClient, { identity, source }: SqlPlan, id: string) {
    this.keyedBy = digest(source.key).slice(0, 6);
    this.#pages = new KeyPages(new StateTable(client, identity, `keys${id}`));
    this.#amendments = new StateTable(client, identity, `writes${id}`);
  }

  /** `pages` are further entries, which the caller has already packed. */
  add(entries: KeyEntry[], pages: PackedPage[] = []): Promise<void> {
    return this.#pages.put([...pages, ...chunks(entries, ENTRIES_PER_PAGE).map((page) => packPage(page))]);
  }

  /** Replaces the last writes of entries that are already stored, unless theirs are later. */
  async amend(entries: KeyEntry[]): Promise<void> {
    await this.#amendments.putAll(
      entries.flatMap((entry) => {
        const { lastWrite: value } = entry;
        return value ? { name: amendmentName(entry), value, version: value.version } : [];
      }),
    );
  }

  /** Like `amend`, but rewrites the pages. That is cheaper for neighbouring keys, as a load reads them. */
  async amendPages(entries: KeyEntry[]): Promise<void> {
    const names = new Set(entries.map(({ name }) => name));
    const updates = new Map(entries.map((entry) => [identityOfEntry(entry), entry]));
    const updated = (entry: KeyEntry): KeyEntry => {
      const update = names.has(entry.name) ? updates.get(identityOfEntry(entry)) : undefined;
      return update && versionOf(update) >= versionOf(entry) ? update : entry;
    };
    const pages: PackedPage[] = [];
    for await (const { name, value, revision } of this.#pages.holding([...names])) {
      pages.push({ ...packPage(unpackPage(value).map(updated), name), revision });
      if (pages.length === PAGES_PER_WRITE) await this.#pages.put(pages.splice(0));
    }
    await this.#pages.put(pages);
  }

  /**
   * The entries of some keys, with their last writes. To name those that are `expected` saves a round trip, but then the
   * last write of any other may be outdated.
   */
  async ofKeys(names: string[], expected?: KeyEntry[]): Promise<KeyEntry[]> {
    const wanted = new Set(names);
    const [found, early] = await Promise.all([this.find(names), expected && this.#lastWrites(expected)]);
    const entries = found.filter(({ keyedBy, name }) => keyedBy === this.keyedBy && wanted.has(name));
    const lastWrites = early ?? (await this.#lastWrites(entries));
    if (lastWrites.size === 0) return entries;
    return entries.map((entry) => {
      const lastWrite = lastWrites.get(amendmentName(entry));
      return lastWrite && lastWrite.version >= versionOf(entry) ? { ...entry, lastWrite } : entry;
    });
  }

  /** Called as a sweep begins. */
  forgetWholePages(): void {
    this.#wholePages = new TextSet();
  }

  /** Looks up one step of a sweep, and remembers the pages whose keys were all in it. */
  async match(parents: ParentRows[]): Promise<PageMatcher> {
    const matcher = new PageMatcher(parents, this.keyedBy);
    for await (const { name, value } of this.#pages.holding(matcher.names)) {
      if (matcher.match(value) && this.#wholePages.size < MAX_WHOLE_PAGES) this.#wholePages.add(name);
    }
    return matcher;
  }

  /** Every entry whose key's name, or whose document's id, is among the given texts. Its `lastWrite` may be outdated. */
  async find(texts: string[]): Promise<KeyEntry[]> {
    const wanted = new Set(texts);
    const found = new Map<string, KeyEntry>();
    for await (const { value } of this.#pages.holding(texts)) {
      for (const entry of unpackPage(value)) {
        if (!wanted.has(entry.name) && !wanted.has(entry.id)) continue;
        // A load that was resumed may have put one entry on two pages.
        const identity = identityOfEntry(entry);
        if (versionOf(entry) >= versionOf(found.get(identity))) found.set(identity, entry);
      }
    }
    return [...found.values()];
  }

  async remove(entries: KeyEntry[]): Promise<void> {
    await this.#amendments.removeAll(entries.map((entry) => ({ name: amendmentName(entry) })));
    const unwanted = new Set(entries.map(identityOfEntry));
    const [emptied, thinned] = [[], []] as [Stored<KeyPage>[], PackedPage[]];
    for await (const page of this.#pages.holding(entries.map(({ id }) => id))) {
      const all = unpackPage(page.value);
      const kept = all.filter((entry) => !unwanted.has(identityOfEntry(entry)));
      if (kept.length === 0) emptied.push(page);
      else if (kept.length < all.length) thinned.push({ ...packPage(kept, page.name), revision: page.revision });
    }
    await Promise.all([this.#pages.put(thinned), this.#pages.remove(emptied)]);
  }

  /**
   * Goes through about `count` entries, in an order that a restart can resume. It leaves out the pages whose keys `match`
   * has all seen. `next` is absent at the end.
   */
  async after(rank: number, count: number): Promise<{ entries: KeyEntry[]; examined: number; next?: number }> {
    const entries: KeyEntry[] = [];
    let next;
    let [examined, pages] = [0, 0];
    for (const { name, value } of await this.#pages.after(rank, Math.ceil(count / this.#entriesPerPage))) {
      if (!this.#wholePages.has(name)) entries.push(...unpackPage(value));
      examined += sizeOf(value);
      next = rankOf(name);
      this.#entriesPerPage = examined / ++pages;
      if (examined >= count) break;
    }
    return { entries, examined, next };
  }

  /** Takes over the entries of another key index, as those of documents in `index` whose content is unknown. */
  async copyFrom(other: KeyIndex, index: string): Promise<void> {
    for (
      let step = await other.after(-1, COPIED_AT_ONCE);
      step.next !== undefined;
      step = await other.after(step.next, COPIED_AT_ONCE)
    ) {
      const entries = step.entries.map((entry) => ({ ...entry, index, lastWrite: undefined }));
      const known = new Set((await this.find(entries.map(({ id }) => id))).map(identityOfEntry));
      await this.add(entries.filter((entry) => !known.has(identityOfEntry(entry))));
    }
  }

  async clear(): Promise<void> {
    await this.#amendments.removeNamed(() => true);
    for (let pages; (pages = await this.#pages.after(-1)).length > 0;) await this.#pages.remove(pages);
  }

  /** By the names of the amendments. */
  async #lastWrites(entries: KeyEntry[]): Promise<Map<string, KeyWrite>> {
    const amendments = await this.#amendments.getAll(entries.map(amendmentName));
    return new Map(amendments.flatMap((each) => (each ? [[each.name, each.value]] : [])));
  }
}
