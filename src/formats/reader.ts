// What the readers of all file formats share: their interfaces, and the rules for their columns' types.
// record-file.ts picks the reader for a file.
import type { FormatSpec, HiveColumn } from "../api/format.ts";
import type { Document } from "../core/json.ts";
import type { Column, ColumnType, Records } from "../core/records.ts";

/** What the spec and the table say about how to read a file. */
export interface ReadOptions {
  format: FormatSpec;
  partitionColumns?: HiveColumn[];
  /** The zone of timestamps that have none. The default is UTC. */
  timeZone?: string;
  /** The columns of the Hive table that the files belong to, less its partition columns. */
  tableColumns?: HiveColumn[];
}

/** Where a record starts: in text at an offset, and in a container `row` rows into the block at an offset. */
export interface Place {
  offset: number;
  row?: number;
}

/** Consecutive records that all start in one split. */
export interface Piece {
  /** Where the first record, or its block, starts. This decides which split they belong to. */
  offset: number;
  /** Where reading resumes after them. */
  next: Place;
  count: number;
  /** Their size, decompressed. */
  bytes: number;
  /** About how far into the stored file they end. */
  storedOffset: number;
  /** Set if only the end of the file ended the last record, so that appending to the file could change it. */
  provisional: boolean;
  records(id: Records["id"]): Records;
}

export interface RecordFile {
  /** False if it can only be read from its start, as compressed text must be. */
  readonly splittable: boolean;
  /**
   * Called once for each split, and again to resume one. `known` is the start of the file or some piece's `next`. It
   * yields every record from there on that starts within `span`, and perhaps some on either side, which the caller skips.
   */
  pieces(known: Place, span: { from: number; to: number }, limits: PieceLimits): AsyncIterable<Piece>;
}

/** Where one piece ends and the next begins. */
export interface PieceLimits {
  /** No piece holds records that start on both sides of a multiple of this. */
  splitSize: number;
  maxRecords: number;
  maxBytes: number;
  /** About how much of a large row group or stripe to hold at a time. */
  heldBytes?: number;
}

/** Fits a file's records to its Hive table, or adds the columns of its partition folders. */
export interface Shape {
  document: (own: Document) => Document;
  /** From the columns of the file itself, which are undefined where it has no schema. */
  columns: (own: readonly Column[] | undefined) => readonly Column[] | undefined;
  /** What `document` sets in every record that has these fields, in this order. Undefined if it does anything else. */
  appends?: (fields: string[]) => Document | undefined;
}

export function combined(first: Shape | undefined, second: Shape | undefined): Shape | undefined {
  if (!first || !second) return first ?? second;
  return {
    document: (own) => second.document(first.document(own)),
    columns: (own) => second.columns(first.columns(own)),
    appends(fields) {
      const earlier = first.appends?.(fields);
      const later = earlier && second.appends?.([...fields, ...Object.keys(earlier)]);
      return later && { ...earlier, ...later };
    },
  };
}

/** Whole numbers of up to 18 digits fit 64 bits. */
export const decimalType = (precision: number | undefined, scale: number): ColumnType =>
  scale === 0 && precision !== undefined && precision > 0 && precision <= 18 ? "integer" : "number";

/** The type that fits every branch of a union, if there is one. */
export function unionType(branches: (ColumnType | undefined)[]): ColumnType | undefined {
  const distinct = new Set(branches);
  if (distinct.has("number")) distinct.delete("integer");
  return distinct.size === 1 ? [...distinct][0] : undefined;
}

/** A row that is a list or a scalar becomes `{value: ...}`. With no type it may be a map, whose fields are unknown. */
export function rowColumns(type: ColumnType | undefined, isList = false): readonly Column[] | undefined {
  return isList || typeof type === "string" ? [{ name: "value", type }] : type;
}
