import type { Column } from "../../../core/records.ts";
import type { Decoded } from "../connect-schema.ts";
import type { TimeFormat } from "../schema.ts";

/** A schema's text, with the name by which another refers to it. */
export interface SchemaFile {
  name: string;
  text: string;
}

/** One registered schema, ready for use. `data` is what follows the schema's id in a message. */
export interface Compiled {
  decode: (data: Buffer) => Decoded;
  columnsOf: (data: Buffer) => readonly Column[] | undefined;
  /** False if it has no array that Debezium may have left out. */
  hasArrays: boolean;
  /** Whether `data` is the JSON of the decoded value, as it stands. */
  isVerbatim?: boolean;
}

/** `references` come in an order in which each refers only to earlier ones. Throws a Fault that blames the record. */
export type Compile = (schema: string, references: SchemaFile[], timeFormat: TimeFormat) => Compiled;
