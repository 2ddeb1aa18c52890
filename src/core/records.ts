import type { Document } from "./json.ts";

/** Records as slices of one buffer, decoded on demand. Decoding throws a Fault that blames the record. */
export interface Records {
  readonly count: number;
  /** The same on every replay. */
  id(record: number): string;
  /** Where the record came from; `meta` in expressions. */
  meta(record: number): Document;
  /** What a dead letter keeps. */
  raw(record: number): Buffer;
  /** Set when `raw` is only the beginning of the record. */
  readonly truncated?: boolean;
  document(record: number): Document;
  /** The record's own bytes, checked to be one JSON object on one line. Absent for other formats. */
  json?: (record: number) => Buffer;
}
