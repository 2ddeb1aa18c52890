import { at, range } from "./collections.ts";
import { Fault } from "./fault.ts";
import type { Document } from "./json.ts";
import { MAX_RECORD_BYTES } from "./limits.ts";
import { formatBytes } from "./units.ts";

/** A list has the type of its elements, as in a search index. */
export type ColumnType =
  | "boolean"
  /** Fits 64 signed bits. */
  | "integer"
  /** Fits 64 unsigned bits. */
  | "unsigned"
  /** Floats, decimals, and whole numbers that may pass 64 bits. */
  | "number"
  | "text"
  /** A date or a timestamp, as ISO 8601 text. */
  | "date"
  /** Bytes, as Base64. */
  | "binary"
  /** An IP address, as text. */
  | "ip"
  /** An object with `lat` and `lon`. */
  | "geoPoint"
  /** A structure with known fields. */
  | readonly Column[];

/** A field of a record, as the source's own schema declares it. */
export interface Column {
  name: string;
  /** Absent where the schema does not say, as for a CSV header, a JSON column or a map. */
  type?: ColumnType;
}

/** What the engine needs to count records and to store one as a dead letter. `record` is an index below `count`. */
export interface Traceable {
  readonly count: number;
  /** The default document id. It is the same each time the record is read. */
  id(record: number): string;
  /** The id of the record's dead letter, for a source whose `id` comes from the content and so may repeat or throw. */
  place?: (record: number) => string;
  /** Where the record came from; `meta` in expressions. */
  meta(record: number): Document;
  raw(record: number): Buffer;
  /** Set when `raw` is only the beginning of the record. */
  readonly truncated?: boolean;
  /** Whether the records belong to a first load or a reload, for a source that can tell. */
  readonly isLoad?: boolean;
  /** Whether each is the latest state of its key, so that one which a filter drops must delete the key's document. */
  readonly isState?: boolean;
  /** Called after these records' checkpoint, to free the memory of earlier ones. */
  releaseEarlier?: () => void;
  /** Set if these are the pieces of split records. Every other method then describes the record that was split. */
  pieceOf?: (record: number) => TracedPiece;
}

/** One of the records that `split` steps make of a record. */
export interface Piece {
  /** Its place in each list that was split, as in `3` or `3.0`. Absent if the record was left whole. */
  item?: string;
  /** Its document after the last `split`. Undefined if it was filtered out. Each read may make it anew. */
  readonly result: Document | Fault | undefined;
}

export interface TracedPiece extends Piece {
  /** The record that it came from. */
  records: Records;
  record: number;
  /** How many pieces of that record come before it. */
  rank: number;
}

export type RecordKind = "write" | "delete" | "skip";

/** Records that are decoded on demand. Decoding throws a Fault that blames the record. */
export interface Records extends Traceable {
  document(record: number): Document;
  /** The fast path: the record as one line of valid JSON, with no document built. Absent if the format has none. */
  json?: (record: number) => Buffer | string;
  /** The fields that `document` can hold, if the source has a schema or a header. Equal schemas share one array. */
  columnsOf?: (record: number) => readonly Column[] | undefined;
  /** For sources whose records are not all documents. A delete's `document` is whatever is known of the old one. */
  kindOf?: (record: number) => RecordKind;
}

/** Some records of `source`, by their numbers there. */
export const someOf = (source: Records, numbers: number[]): Records =>
  renumbered(source, numbers.length, (record) => at(numbers, record));

/** `count` records, each of which is the record of `source` that `numberOf` gives. */
export function renumbered(source: Records, count: number, numberOf: (record: number) => number): Records {
  const ofSource =
    <T>(read: (record: number) => T) =>
    (record: number): T =>
      read.call(source, numberOf(record));
  const { truncated, isLoad, isState, releaseEarlier, place, json, columnsOf, kindOf } = source;
  return {
    count,
    truncated,
    isLoad,
    isState,
    releaseEarlier,
    id: ofSource((record) => source.id(record)),
    raw: ofSource((record) => source.raw(record)),
    document: ofSource((record) => source.document(record)),
    meta: ofSource((record) => source.meta(record)),
    place: place && ofSource(place),
    json: json && ofSource(json),
    columnsOf: columnsOf && ofSource(columnsOf),
    kindOf: kindOf && ofSource(kindOf),
  };
}

export function recordTooLarge(): Fault {
  return new Fault(
    "record",
    "RecordTooLarge",
    `The record is longer than the limit of ${formatBytes(MAX_RECORD_BYTES)}.`,
  );
}

/** The id for a key of several parts. */
export const joinedKey = (parts: string[]): string => parts.map((part) => part.replace(/[\\:]/g, "\\$&")).join(":");

const LAST_DIGITS = range(1000).map((number) => String(number).padStart(3, "0"));

/** Makes ids of a prefix and a zero-padded number. For speed, all but the last three digits are cached between calls. */
export function numberedIds(prefix: string, digits: number): (number: number) => string {
  let [thousands, head] = [-1, ""];
  return (number) => {
    const rest = number % 1000;
    if (number - rest !== thousands) {
      thousands = number - rest;
      head = prefix + String(thousands / 1000).padStart(digits - 3, "0");
    }
    return head + at(LAST_DIGITS, rest);
  };
}
