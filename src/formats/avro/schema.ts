// Compiles a writer's schema into a function that reads its values as exact JSON.
import { excerpt, invalidRecord } from "../../core/fault.ts";
import { blankDocuments, type Document, isDocument, nestedTooDeeply, setOwn, type Value } from "../../core/json.ts";
import { MAX_NESTING } from "../../core/limits.ts";
import type { Column, ColumnType } from "../../core/records.ts";
import type { FromLocal } from "../../core/zones.ts";
import { boundedColumns } from "../bounded-columns.ts";
import { ByteReader, Truncated } from "../byte-reader.ts";
import {
  base64Of,
  dateConverter,
  decimalOf,
  doubleOf,
  floatOf,
  integerOf,
  timeOfDay,
  timestampOf,
  unscaledOf,
  utf8Within,
  uuidOf,
} from "../exact-values.ts";
import { instantConverter } from "../julian-days.ts";
import { decimalType, rowColumns, unionType } from "../reader.ts";
import { plainType, type StoredField, type StoredType, type Wanted } from "../stored-schema.ts";

export interface ReadAvro {
  (reader: ByteReader, depth: number): Value;
  /** The type of the values that it reads. Absent where a record refers to itself. */
  type?: ColumnType;
  /** Whether it can give a list, whose elements then have that type. */
  isList?: boolean;
  /** Set where `type` does not say enough. */
  stored?: StoredType;
  /** Moves past a value without building it. Absent where reading it is as cheap. */
  skip?: (reader: ByteReader, depth: number) => unknown;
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
  fields?: { name: string; type: unknown; "field-id"?: number }[];
  items?: unknown;
  values?: unknown;
}

interface AvroOptions {
  /** Wraps the reading of each primitive value. */
  guard?: (read: ReadAvro) => ReadAvro;
  /** Without it, a timestamp with no zone is in UTC. */
  fromLocal?: FromLocal;
  isJulian?: boolean;
  wanted?: Wanted;
}

/** Only items of no size, such as nulls, can outnumber the bytes that are left. */
const MAX_EMPTY_ITEMS = 1000;

const typed = (type: ColumnType | undefined, read: ReadAvro, isList = false): ReadAvro =>
  Object.assign(read, { type, isList });

const described = (read: ReadAvro, details: Pick<ReadAvro, "stored" | "skip">): ReadAvro =>
  Object.assign(read, details);

export const storedTypeOf = ({ stored, type }: ReadAvro): StoredType => stored ?? plainType(type);
const skipperOf = (read: ReadAvro): NonNullable<ReadAvro["skip"]> => read.skip ?? read;
const skipBytes = (reader: ByteReader): number => reader.skip(reader.signed());

/** The fields of the documents that a compiled schema gives. A record gives the same array each time. */
export const avroColumns = ({ type, isList }: ReadAvro): readonly Column[] | undefined => rowColumns(type, isList);

const bytesOf = (reader: ByteReader): Buffer => reader.take(reader.signed());
const string = (reader: ByteReader): string => utf8Within(reader.bytes, skipBytes(reader), reader.position);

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

/** It converts nothing, so that a bad value in a column that is not wanted does no harm. */
function primitiveSkipper({ type, size = 0 }: Schema): ReadAvro["skip"] {
  if (type === "bytes" || type === "string") return skipBytes;
  if (type === "int" || type === "long") return (reader) => reader.unsigned();
  return type === "fixed" ? (reader) => reader.skip(size) : undefined;
}

/** What `type` leaves open about a primitive. */
function detailsOf(schema: Schema, read: ReadAvro): Pick<ReadAvro, "stored" | "skip"> {
  const [{ type, logicalType, scale = 0 }, skip] = [schema, primitiveSkipper(schema) ?? read];
  if (type === "float" || type === "double") return { skip, stored: { kind: type } };
  if (read.type === "date") return { skip, stored: { kind: logicalType === "date" ? "date" : "timestamp" } };
  const isDecimal = logicalType === "decimal" && (type === "bytes" || type === "fixed");
  return { skip, stored: isDecimal ? { kind: "decimal", scale } : undefined };
}

const DIGITS: Record<string, number> = { millis: 3, micros: 6, nanos: 9 };

function logical(schema: Schema, { fromLocal, isJulian = false }: AvroOptions): ReadAvro | undefined {
  const { type, logicalType = "", precision, scale = 0, size = 0 } = schema;
  if (type === "bytes" || type === "fixed") {
    const read = type === "bytes" ? bytesOf : (reader: ByteReader) => reader.take(size);
    if (logicalType === "decimal") {
      return typed(decimalType(precision, scale), (reader) => decimalOf(unscaledOf(read(reader)), scale));
    }
    return logicalType === "uuid" && size === 16 ? typed("text", (reader) => uuidOf(read(reader))) : undefined;
  }
  if (type !== "int" && type !== "long") return undefined;
  if (logicalType === "date") {
    const dateOf = dateConverter(isJulian);
    return typed("date", (reader) => dateOf(reader.signed()));
  }
  const [, local, kind, unit = ""] = /^(local-)?(timestamp|time)-(millis|micros|nanos)$/.exec(logicalType) ?? [];
  const digits = DIGITS[unit] ?? 0;
  if (kind === "time") return typed("text", (reader) => timeOfDay(reader.bigSigned(), digits));
  if (local) return typed("date", (reader) => timestampOf(reader.bigSigned(), digits, fromLocal));
  const instantOf = instantConverter(isJulian, digits);
  return kind ? typed("date", (reader) => instantOf(reader.bigSigned())) : undefined;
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
  readonly #options: AvroOptions;
  /** The names of the fields that lead to the type that is being compiled. */
  readonly #path: string[] = [];

  constructor(options: AvroOptions = {}) {
    this.#options = options;
  }

  compile(schema: unknown, namespace = ""): ReadAvro {
    if (typeof schema === "string") {
      const primitive = PRIMITIVES.get(schema);
      if (primitive) return this.#guard(primitive, { type: schema });
      const read = this.#named.get(`${namespace}.${schema}`) ?? this.#named.get(schema);
      if (!read) throw invalidRecord(`Its Avro schema names the unknown type "${excerpt(schema, 80)}".`);
      return read;
    }
    if (Array.isArray(schema)) {
      const branches = schema.map((branch) => this.compile(branch, namespace));
      const filled = branches.filter((_, index) => schema[index] !== "null");
      const union = typed(
        unionType(filled.map(({ type }) => type)),
        (reader, depth) => choice(branches, reader)(reader, depth),
        filled.some(({ isList }) => isList),
      );
      const skippers = branches.map(skipperOf);
      return described(union, {
        stored: filled.length === 1 ? filled[0]?.stored : undefined,
        skip: (reader, depth) => choice(skippers, reader)(reader, depth),
      });
    }
    if (!isDocument(schema)) throw invalidRecord("Its Avro schema is not valid.");
    return this.#complex(schema as unknown as Schema, namespace);
  }

  #guard(read: ReadAvro, schema: Schema): ReadAvro {
    return described(typed(read.type, this.#options.guard?.(read) ?? read), detailsOf(schema, read));
  }

  #complex(schema: Schema, outer: string): ReadAvro {
    const { type, name = "", symbols = [], size = 0 } = schema;
    const fullName = name.includes(".") ? name : [schema.namespace ?? outer, name].filter(Boolean).join(".");
    const named = (read: ReadAvro): ReadAvro => (this.#named.set(fullName, read), read);

    if (type === "enum") {
      return named(
        this.#guard(
          typed("text", (reader) => choice(symbols, reader)),
          schema,
        ),
      );
    }
    if (type === "fixed") {
      return named(
        this.#guard(logical(schema, this.#options) ?? typed("binary", (reader) => base64Of(reader.take(size))), schema),
      );
    }
    if (type === "array") return arrayOf(this.compile(schema.items, outer));
    if (type === "map") return mapOf(this.compile("string"), this.compile(schema.values, outer));
    if (type !== "record" && type !== "error") {
      const read = logical(schema, this.#options);
      return read ? this.#guard(read, schema) : this.compile(type, outer);
    }

    // Named before its fields are compiled, since they may refer to it.
    const fields: RecordField[] = [];
    const record = named(recordOf(fields));
    const stored: StoredField[] = [];
    const namespace = fullName.split(".").slice(0, -1).join(".");
    for (const { name, type, "field-id": id } of schema.fields ?? []) {
      this.#path.push(name);
      const [isWanted, read] = [this.#options.wanted?.(this.#path, id) ?? true, this.compile(type, namespace)];
      this.#path.pop();
      fields.push({ name, read, isWanted });
      if (isWanted) stored.push({ name, id, type: storedTypeOf(read) });
    }
    const kept = fields.filter(({ isWanted }) => isWanted);
    const columns = boundedColumns(kept.map(({ name, read: { type } }) => ({ name, type })));
    return described(typed(columns, record), { stored: { kind: "struct", fields: stored } });
  }
}

interface RecordField {
  name: string;
  read: ReadAvro;
  isWanted: boolean;
}

/** `fields` is filled in before the first record is read. */
function recordOf(fields: RecordField[]): ReadAvro {
  let blank: (() => Document) | undefined;
  const readFields: ReadAvro = (reader, depth) => {
    if (depth > MAX_NESTING) throw nestedTooDeeply();
    blank ??= blankDocuments(fields.filter(({ isWanted }) => isWanted).map(({ name }) => name));
    const document = blank();
    for (const { name, read, isWanted } of fields) {
      if (isWanted) setOwn(document, name, read(reader, depth + 1));
      else skipperOf(read)(reader, depth + 1);
    }
    return document;
  };
  return described(readFields, {
    skip(reader, depth) {
      if (depth > MAX_NESTING) throw nestedTooDeeply();
      for (const { read } of fields) skipperOf(read)(reader, depth + 1);
    },
  });
}

function arrayOf(read: ReadAvro): ReadAvro {
  const readItems: ReadAvro = (reader, depth) => {
    const items: Value[] = [];
    eachItem(reader, () => items.push(read(reader, depth + 1)));
    return items;
  };
  return described(typed(read.type, readItems, true), {
    stored: { kind: "list", element: storedTypeOf(read) },
    skip: (reader, depth) => eachItem(reader, () => skipperOf(read)(reader, depth + 1)),
  });
}

function mapOf(readKey: ReadAvro, read: ReadAvro): ReadAvro {
  const readEntries: ReadAvro = (reader, depth) => {
    const document: Document = {};
    eachItem(reader, () => setOwn(document, readKey(reader, depth) as string, read(reader, depth + 1)));
    return document;
  };
  return described(readEntries, {
    stored: { kind: "map", key: { kind: "text" }, value: storedTypeOf(read) },
    skip: (reader, depth) => eachItem(reader, () => (skipBytes(reader), skipperOf(read)(reader, depth + 1))),
  });
}
