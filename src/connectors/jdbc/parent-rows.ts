// Gathers a query's rows into parents. A parent is the rows that share a key, which make one document.
import { type Fault, invalidRecord, isBlamedOn } from "../../core/fault.ts";
import type { Document } from "../../core/json.ts";
import { hashOfBoth, type QuickHasher } from "../../core/quick-hash.ts";
import type { Column as SourceColumn } from "../../core/records.ts";
import type { Column, Row } from "./database.ts";
import type { Accumulator, Folding } from "./fold.ts";
import type { Key, Keyset } from "./sql.ts";

/** Two one-to-many joins multiply, so this is well above the limit on children. */
export const MAX_ROWS_PER_PARENT = 250_000;
/** A parent's rows are folded only when its document is asked for, unless they take more room than this. */
const MAX_UNFOLDED_BYTES = 65_536;
/** Stands for the field's name and the punctuation, so that a row weighs about as much as its document. */
const BYTES_PER_CELL = 12;

export interface Parent {
  key: Key;
  rows: number;
  /** Of its rows as the database gave them, in any order. */
  rowsDigest: number;
  /** With a `fault`, this is the first row as it is, for a dead letter. */
  document: Document;
  /** What the query says about the fields of `document`. */
  columns?: readonly SourceColumn[];
  fault?: Fault;
}

/** What all the parents of one query share. */
export interface RowLayout {
  columns: Column[];
  keyset: Keyset;
  keyPositions: number[];
  folding: Folding;
  /** Makes each row's part of `rowsDigest`. */
  hasher: QuickHasher;
}

export const tooManyRows = (): Fault =>
  invalidRecord(`More than ${MAX_ROWS_PER_PARENT} rows have this key. Aggregate one of the joins in the query.`);

function bytesOf(row: Row): number {
  let bytes = 0;
  for (const cell of row) bytes += BYTES_PER_CELL + (cell?.length ?? 0);
  return bytes;
}

/** A parent whose document has not been made. A sweep never makes that of a parent whose digest it knows. */
export class ParentRows {
  readonly key: Key;
  readonly first: Row;
  rows = 1;
  bytes: number;
  rowsDigest: number;
  readonly #layout: RowLayout;
  #fault?: Fault;
  #unfolded?: Row[];
  #accumulator?: Accumulator<Document>;

  constructor(layout: RowLayout, first: Row, rejected?: { key: Key; fault: Fault }) {
    this.key = rejected?.key ?? layout.keyset.keyOf(layout.keyPositions.map((position) => first[position] ?? ""));
    this.first = first;
    this.bytes = bytesOf(first);
    this.#layout = layout;
    this.rowsDigest = layout.hasher.hashOf(first);
    this.#fault = rejected?.fault;
  }

  add(row: Row): void {
    if (++this.rows > MAX_ROWS_PER_PARENT) return void (this.#fault ??= tooManyRows());
    this.rowsDigest = hashOfBoth(this.rowsDigest, this.#layout.hasher.hashOf(row));
    this.bytes += bytesOf(row);
    if (this.bytes > MAX_UNFOLDED_BYTES) this.#folded().add(row);
    else (this.#unfolded ??= []).push(row);
  }

  toParent(): Parent {
    const { key, rows, rowsDigest, first } = this;
    const { columns, folding } = this.#layout;
    try {
      if (this.#fault) throw this.#fault;
      return { key, rows, rowsDigest, document: this.#folded().result(), columns: folding.fields };
    } catch (fault) {
      if (!isBlamedOn("record", fault)) throw fault;
      const document = Object.fromEntries(columns.map(({ name }, position) => [name, first[position] ?? null]));
      return { key, rows, rowsDigest, document, fault };
    }
  }

  #folded(): Accumulator<Document> {
    const accumulator = (this.#accumulator ??= this.#layout.folding.begin(this.first));
    if (this.#unfolded) for (const row of this.#unfolded) accumulator.add(row);
    this.#unfolded = undefined;
    return accumulator;
  }
}

/** Takes rows in key order, and hands over each parent once a row of the next has come, or `end` is called. */
export function gatherParents(
  layout: RowLayout,
  onParent: (parent: ParentRows) => void,
): { add: (row: Row) => void; end: () => void } {
  let open: ParentRows | undefined;
  function end(): void {
    if (open) onParent(open);
    open = undefined;
  }
  function hasSameKey(row: Row, other: Row): boolean {
    for (const position of layout.keyPositions) if (row[position] !== other[position]) return false;
    return true;
  }
  function add(row: Row): void {
    if (open && hasSameKey(row, open.first)) return open.add(row);
    end();
    open = new ParentRows(layout, row);
  }
  return { add, end };
}
