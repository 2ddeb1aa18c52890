// Compiles a writer's schema into a function that reads its values as exact JSON.
import { excerpt, invalidRecord } from "../../core/fault.ts";
import { type Document, isDocument, nestedTooDeeply, setOwn, type Value } from "../../core/json.ts";
import { MAX_NESTING } from "../../core/limits.ts";
import type { Column, ColumnType } from "../../core/records.ts";
import type { FromLocal } from "../../core/zones.ts";
import { boundedColumns } from "../bounded-columns.ts";
import { ByteReader, Truncated } from "../byte-reader.ts";
import {
  base64Of,
  dateOf,
  decimalOf,
  doubleOf,
  floatOf,
  integerOf,
  signedBigEndian,
  timeOfDay,
  timestampOf,
  utf8Of,
  uuidOf,
} from "../exact-values.ts";
import { decimalType, rowColumns, unionType } from "../reader.ts";

export interface ReadAvro {
  (reader: ByteReader, depth: number): Value;
  /** The type of the values that it reads. Absent where a record refers to itself. */
  type?: ColumnType;
  /** Whether it can give a list, whose elements then have that type. */
  isList?: boolean;
}

interface Schema {
  type: unknown;
  name?: string;
  namespace?: string;
  logicalType?: string;
  precision?: number;
  scale?: number;
  size?: number;
  symbols?: string[];
  fields?: { name: string; type: unknown }[];
  items?: unknown;
  values?: unknown;
}

/** Only items of no size, such as nulls, can outnumber the bytes that are left. */
const MAX_EMPTY_ITEMS = 1000;

const typed = (type: ColumnType | undefined, read: ReadAvro, isList = false): ReadAvro =>
  Object.assign(read, { type, isList });

/** The fields of the documents that a compiled schema gives. A record gives the same array each time. */
export const avroColumns = ({ type, isList }: ReadAvro): readonly Column[] | undefined => rowColumns(type, isList);

const bytesOf = (reader: ByteReader): Buffer => reader.take(reader.signed());
const string = (reader: ByteReader): string => utf8Of(bytesOf(reader));

function long(reader: ByteReader): Value {
  const start = reader.position;
  const value = reader.signed();
  if (reader.position - start < 8) return value;
  reader.position = start;
  return integerOf(reader.bigSigned());
}

const PRIMITIVES = new Map<unknown, ReadAvro>([
  ["null", () => null],
  ["boolean", typed("boolean", (reader) => reader.byte() !== 0)],
  ["int", typed("integer", long)],
  ["long", typed("integer", long)],
  ["float", typed("number", (reader) => floatOf(reader.bytes.readFloatLE(reader.skip(4))))],
  ["double", typed("number", (reader) => doubleOf(reader.bytes.readDoubleLE(reader.skip(8))))],
  ["bytes", typed("binary", (reader) => base64Of(bytesOf(reader)))],
  ["string", typed("text", string)],
]);

const DIGITS: Record<string, number> = { millis: 3, micros: 6, nanos: 9 };

function logical(schema: Schema, fromLocal?: FromLocal): ReadAvro | undefined {
  const { type, logicalType = "", precision, scale = 0, size = 0 } = schema;
  if (type === "bytes" || type === "fixed") {
    const read = type === "bytes" ? bytesOf : (reader: ByteReader) => reader.take(size);
    if (logicalType === "decimal") {
      return typed(decimalType(precision, scale), (reader) => decimalOf(signedBigEndian(read(reader)), scale));
    }
    return logicalType === "uuid" && size === 16 ? typed("text", (reader) => uuidOf(read(reader))) : undefined;
  }
  if (type !== "int" && type !== "long") return undefined;
  if (logicalType === "date") return typed("date", (reader) => dateOf(reader.signed()));
  const [, local, kind, unit = ""] = /^(local-)?(timestamp|time)-(millis|micros|nanos)$/.exec(logicalType) ?? [];
  const [digits = 0, zone] = [DIGITS[unit], local ? fromLocal : undefined];
  if (kind === "time") return typed("text", (reader) => timeOfDay(reader.bigSigned(), digits));
  return kind ? typed("date", (reader) => timestampOf(reader.bigSigned(), digits, zone)) : undefined;
}

function eachItem(reader: ByteReader, read: () => void): void {
  for (let count, allowed = reader.remaining + MAX_EMPTY_ITEMS; (count = reader.signed()) !== 0;) {
    // A negative count is followed by the block's size.
    if (count < 0) reader.signed();
    if ((allowed -= count = Math.abs(count)) < 0) throw new Truncated();
    while (count-- > 0) read();
  }
}

function choice<T>(options: T[], reader: ByteReader): T {
  const chosen = options[reader.signed()];
  if (chosen === undefined) throw invalidRecord("The Avro data does not fit its schema.");
  return chosen;
}

/** The named types of one schema and of those that it refers to. */
export class AvroTypes {
  readonly #named = new Map<string, ReadAvro>();
  readonly #guard: (read: ReadAvro) => ReadAvro;
  readonly #fromLocal?: FromLocal;

  /** `guard` wraps the reading of each primitive value. Without `fromLocal`, a timestamp with no zone is in UTC. */
  constructor(guard = (read: ReadAvro) => read, fromLocal?: FromLocal) {
    this.#guard = (read) => typed(read.type, guard(read));
    this.#fromLocal = fromLocal;
  }

  compile(schema: unknown, namespace = ""): ReadAvro {
    if (typeof schema === "string") {
      const primitive = PRIMITIVES.get(schema);
      if (primitive) return this.#guard(primitive);
      const read = this.#named.get(`${namespace}.${schema}`) ?? this.#named.get(schema);
      if (!read) throw invalidRecord(`Its Avro schema names the unknown type "${excerpt(schema, 80)}".`);
      return read;
    }
    if (Array.isArray(schema)) {
      const branches = schema.map((branch) => this.compile(branch, namespace));
      const filled = branches.filter((_, index) => schema[index] !== "null");
      return typed(
        unionType(filled.map(({ type }) => type)),
        (reader, depth) => choice(branches, reader)(reader, depth),
        filled.some(({ isList }) => isList),
      );
    }
    if (!isDocument(schema)) throw invalidRecord("Its Avro schema is not valid.");
    return this.#complex(schema as unknown as Schema, namespace);
  }

  #complex(schema: Schema, outer: string): ReadAvro {
    const { type, name = "", symbols = [], size = 0 } = schema;
    const fullName = name.includes(".") ? name : [schema.namespace ?? outer, name].filter(Boolean).join(".");
    const named = (read: ReadAvro): ReadAvro => (this.#named.set(fullName, read), read);

    if (type === "enum") return named(this.#guard(typed("text", (reader) => choice(symbols, reader))));
    if (type === "fixed") {
      return named(this.#guard(logical(schema) ?? typed("binary", (reader) => base64Of(reader.take(size)))));
    }
    if (type === "array") return arrayOf(this.compile(schema.items, outer));
    if (type === "map") return mapOf(this.compile(schema.values, outer));
    if (type !== "record" && type !== "error") {
      const read = logical(schema, this.#fromLocal);
      return read ? this.#guard(read) : this.compile(type, outer);
    }

    // Named before its fields are compiled, since they may refer to it.
    const fields: { name: string; read: ReadAvro }[] = [];
    const record = named(recordOf(fields));
    const namespace = fullName.split(".").slice(0, -1).join(".");
    for (const field of schema.fields ?? []) {
      fields.push({ name: field.name, read: this.compile(field.type, namespace) });
    }
    const columns = boundedColumns(fields.map(({ name, read: { type } }) => ({ name, type })));
    return typed(columns, record);
  }
}

function recordOf(fields: { name: string; read: ReadAvro }[]): ReadAvro {
  return (reader, depth) => {
    if (depth > MAX_NESTING) throw nestedTooDeeply();
    const document: Document = {};
    for (const { name, read } of fields) setOwn(document, name, read(reader, depth + 1));
    return document;
  };
}

function arrayOf(read: ReadAvro): ReadAvro {
  const readItems: ReadAvro = (reader, depth) => {
    const items: Value[] = [];
    eachItem(reader, () => items.push(read(reader, depth + 1)));
    return items;
  };
  return typed(read.type, readItems, true);
}

function mapOf(read: ReadAvro): ReadAvro {
  return (reader, depth) => {
    const document: Document = {};
    eachItem(reader, () => setOwn(document, string(reader), read(reader, depth + 1)));
    return document;
  };
}
