// How the entries of the key index are stored: a few to a page, which is found by their keys' names and their ids.
import { hash } from "node:crypto";
import type { ParentRows } from "../../connectors/jdbc/parent-rows.ts";
import { at } from "../../core/collections.ts";
import type { Address } from "../../engine/ports.ts";
import { type Entry, termOf } from "../../state/store.ts";
import type { LastWrite } from "../sync/compare.ts";

/** One state document for each key would double the cost of a load, and a whole page is read to look up one key. */
export const ENTRIES_PER_PAGE = 32;

const NUMBERS_BYTES = 16;

export interface KeyWrite extends LastWrite {
  /** Of the rows that the document was made from. */
  rowsDigest?: number;
}

export interface KeyEntry extends Address {
  /** A digest of the names of the key's columns. Entries made under other columns match no row. */
  keyedBy: string;
  name: string;
  cells: string[];
  /** Absent from entries that an earlier release stored, until their rows are next swept or written. */
  lastWrite?: KeyWrite;
}

/** A value for each entry, or just one if they all have the same. */
type Values<T> = T[];

/**
 * A sweep reads every page twice, so most of it is kept in a few long strings, which are quick to parse.
 * `ids` and `cells` are null where they only repeat the name.
 */
interface Columns {
  /** Separated by commas, unless one has a comma of its own. */
  names: string | string[];
  keyedBy: Values<string>;
  indices: Values<string>;
  ids: Values<string | null>;
  cells: Values<string[] | null>;
  routings: Values<string | null>;
  /** Separated by spaces, and empty for an entry that has no last write. */
  digests: string;
  held: Values<string | null>;
  /** In base64, two doubles for each entry: its version, and the digest of its rows or NaN. */
  numbers: string;
}

/** An earlier release stored a list of these, 200 to a page. */
type Tuple = [
  keyedBy: string,
  index: string,
  name: string,
  id: string | null,
  cells: string[] | null,
  routing: string | null,
  digest?: string,
  version?: number,
  held?: string,
];

export type KeyPage = Columns | Tuple[];
export type PackedPage = Entry<KeyPage> & { terms: string[] };

export const rankOf = (pageName: string): number => parseInt(pageName.slice(0, 13), 16);

/** Unless it has a name, it is named by its keys and addresses, so that a replay overwrites it. */
export function packPage(entries: KeyEntry[], name?: string): PackedPage {
  function column<T>(valueOf: (entry: KeyEntry) => T | undefined): Values<T | null> {
    const first = valueOf(at(entries, 0));
    return entries.every((entry) => valueOf(entry) === first)
      ? [first ?? null]
      : entries.map((entry) => valueOf(entry) ?? null);
  }
  const names = entries.map((entry) => entry.name);
  const addresses = {
    names: names.some((each) => each.includes(",")) ? names : names.join(),
    keyedBy: column((entry) => entry.keyedBy) as string[],
    indices: column((entry) => entry.index) as string[],
    ids: column((entry) => (entry.id === entry.name ? undefined : entry.id)),
    cells: column((entry) => (entry.cells.length === 1 && entry.cells[0] === entry.name ? undefined : entry.cells)),
    routings: column((entry) => entry.routing),
  };
  const numbers = Buffer.allocUnsafe(NUMBERS_BYTES * entries.length);
  entries.forEach(({ lastWrite }, place) => {
    numbers.writeDoubleLE(lastWrite?.version ?? 0, NUMBERS_BYTES * place);
    numbers.writeDoubleLE(lastWrite?.rowsDigest ?? NaN, NUMBERS_BYTES * place + 8);
  });
  const value: Columns = {
    ...addresses,
    digests: entries.map(({ lastWrite }) => lastWrite?.digest ?? "").join(" "),
    held: column(({ lastWrite }) => lastWrite?.held),
    numbers: numbers.toString("base64"),
  };
  name ??= hash("sha256", JSON.stringify(addresses)).slice(0, 24);
  const terms = names.map(termOf);
  for (const entry of entries) if (entry.id !== entry.name) terms.push(termOf(entry.id));
  return { name, value, terms, rank: rankOf(name) };
}

function entryOfTuple([keyedBy, index, name, id, cells, routing, digest, version = 0, held]: Tuple): KeyEntry {
  const lastWrite = digest === undefined ? undefined : { digest, version, held };
  return { keyedBy, name, cells: cells ?? [name], index, id: id ?? name, routing: routing ?? undefined, lastWrite };
}

const namesIn = ({ names }: Columns): string[] => (Array.isArray(names) ? names : names.split(","));
const valueAt = <T>(values: Values<T>, place: number): T => at(values, values.length === 1 ? 0 : place);

export function unpackPage(page: KeyPage): KeyEntry[] {
  if (Array.isArray(page)) return page.map(entryOfTuple);
  const [digests, numbers] = [page.digests.split(" "), Buffer.from(page.numbers, "base64")];
  return namesIn(page).map((name, place) => {
    const digest = at(digests, place);
    const rowsDigest = numbers.readDoubleLE(NUMBERS_BYTES * place + 8);
    const lastWrite = {
      digest,
      version: numbers.readDoubleLE(NUMBERS_BYTES * place),
      held: valueAt(page.held, place) ?? undefined,
      rowsDigest: Number.isNaN(rowsDigest) ? undefined : rowsDigest,
    };
    return {
      keyedBy: valueAt(page.keyedBy, place),
      name,
      cells: valueAt(page.cells, place) ?? [name],
      index: valueAt(page.indices, place),
      id: valueAt(page.ids, place) ?? name,
      routing: valueAt(page.routings, place) ?? undefined,
      lastWrite: digest ? lastWrite : undefined,
    };
  });
}

/** It takes no unpacking. */
export const sizeOf = (page: KeyPage): number =>
  Array.isArray(page) ? page.length : Buffer.byteLength(page.numbers, "base64") / NUMBERS_BYTES;

/** Where a key's document was written, and under which version. */
export interface Written extends Address {
  version: number;
}

/** One step of a sweep. It makes as few objects as it can, since it runs for every row. */
export class PageMatcher {
  readonly names: string[];
  /** For each parent, a write that was made from the very rows that it has now, if a page holds one. */
  readonly writes: (Written | undefined)[];
  /** For each parent, 1 if it is on a page that holds only keys of these parents. */
  readonly onWholePage: Uint8Array;
  readonly #parents: readonly ParentRows[];
  readonly #keyedBy: string;
  readonly #positions = new Map<string, number>();

  constructor(parents: readonly ParentRows[], keyedBy: string) {
    this.names = parents.map(({ key }) => key.name);
    this.writes = new Array<Written | undefined>(parents.length).fill(undefined);
    this.onWholePage = new Uint8Array(parents.length);
    this.#parents = parents;
    this.#keyedBy = keyedBy;
    this.names.forEach((name, position) => this.#positions.set(name, position));
  }

  /** True if all of the page's entries are of these parents. */
  match(page: KeyPage): boolean {
    if (Array.isArray(page) || page.keyedBy.some((each) => each !== this.#keyedBy)) return false;
    const numbers = Buffer.from(page.numbers, "base64");
    const positions = namesIn(page).map((name, place) => {
      const position = this.#positions.get(name) ?? -1;
      if (position < 0 || numbers.readDoubleLE(NUMBERS_BYTES * place + 8) !== this.#parents[position]?.rowsDigest) {
        return position;
      }
      this.writes[position] = {
        index: valueAt(page.indices, place),
        id: valueAt(page.ids, place) ?? at(this.names, position),
        routing: valueAt(page.routings, place) ?? undefined,
        version: numbers.readDoubleLE(NUMBERS_BYTES * place),
      };
      return position;
    });
    if (positions.includes(-1)) return false;
    for (const position of positions) this.onWholePage[position] = 1;
    return true;
  }
}
