// Reads Protobuf messages as exact JSON. The library decodes the bytes, and its objects are converted here.
import protobuf from "protobufjs";
import { excerpt, Fault, invalidRecord, messageOf } from "../../core/fault.ts";
import { type Document, isDocument, nestedTooDeeply, numberOf, setOwn, type Value } from "../../core/json.ts";
import { MAX_NESTING, MAX_RECORD_BYTES } from "../../core/limits.ts";
import { type ColumnType, recordTooLarge } from "../../core/records.ts";
import { boundedColumns } from "../bounded-columns.ts";
import { base64Of, doubleOf, floatOf } from "../exact-values.ts";
import type { ProtobufSchema } from "./schema.ts";
import { OF_FIELD, type WellKnown } from "./well-known.ts";

/** An empty message takes two bytes and gives all its fields, so the size of the bytes does not bound the document's. */
const MAX_FIELDS = MAX_RECORD_BYTES / 8;

/** How far the conversion of one record has come. */
interface Progress {
  depth: number;
  fields: number;
}

interface Converter {
  /** `raw` is what the library decoded. */
  convert: (raw: never, progress: Progress) => Value;
  /** Absent where it varies, and where a message refers to itself. */
  type?: ColumnType;
}

interface FieldConverter extends Converter {
  /** In the library's object. */
  key: string;
  name: string;
  /** Stands for a field that is not in the bytes. Undefined leaves it out. */
  unset: unknown;
}

export interface MessageReader {
  read: (bytes: Buffer) => Value;
  type?: ColumnType;
}

interface Long {
  toNumber(): number;
  toString(): string;
}

function long(raw: Long): Value {
  const number = raw.toNumber();
  return Number.isSafeInteger(number) ? number : numberOf(raw.toString());
}

const unchanged = (raw: Value): Value => raw;

const SCALARS = new Map<string, Converter>();
for (const [names, type, convert] of [
  ["int32 sint32 sfixed32 uint32 fixed32", "integer", unchanged],
  ["int64 sint64 sfixed64", "integer", long],
  ["uint64 fixed64", "unsigned", long],
  ["double", "number", doubleOf],
  ["float", "number", floatOf],
  ["bool", "boolean", unchanged],
  ["string", "text", unchanged],
  // The library's empty bytes are a plain array.
  ["bytes", "binary", (raw: Uint8Array) => (raw.length === 0 ? "" : base64Of(raw))],
] as const) {
  for (const name of names.split(" ")) SCALARS.set(name, { type, convert });
}

/** The library checks the text of proto3 only, and would replace what is invalid in proto2's. */
class StrictReader extends protobuf.BufferReader {
  override string(): string {
    return this.stringVerify();
  }
}

function enumOf({ fullName, valuesById }: protobuf.Enum): Converter {
  if (fullName === ".google.protobuf.NullValue") return { convert: () => null };
  return { type: "text", convert: (number: number) => valuesById[number] ?? String(number) };
}

function listOf({ type, convert }: Converter): Converter {
  return { type, convert: (items: never[], progress) => items.map((item) => convert(item, progress)) };
}

function mapOf(keyType: string, values: Converter): Converter {
  const [isLong, isUnsigned] = [keyType.endsWith("64"), SCALARS.get(keyType)?.type === "unsigned"];
  // The library keeps a 64-bit key as its eight bytes, unless the entry left it out as zero.
  const keyOf = (key: string): string =>
    isLong && key.length === 8 ? (protobuf.util.longFromHash(key, isUnsigned) as unknown as Long).toString() : key;
  function convert(entries: Record<string, never>, progress: Progress): Value {
    const document: Document = {};
    for (const [key, raw] of Object.entries(entries)) setOwn(document, keyOf(key), values.convert(raw, progress));
    return document;
  }
  return { convert };
}

function unsetValueOf(field: protobuf.Field): unknown {
  const declared: unknown = field.getOption("default");
  // An `optional` field of proto3 is kept as a oneof of its own.
  if (field.partOf && !field.getOption("proto3_optional")) return undefined;
  if (declared === undefined) return field.hasPresence ? null : field.defaultValue;
  return field.bytes ? Buffer.from(declared as string) : field.defaultValue;
}

function documentOf(fields: FieldConverter[], raw: Record<string, unknown>, progress: Progress): Document {
  if (++progress.depth > MAX_NESTING) throw nestedTooDeeply();
  if ((progress.fields += fields.length) > MAX_FIELDS) throw recordTooLarge();
  const document: Document = {};
  for (const { key, name, unset, convert } of fields) {
    const value = Object.hasOwn(raw, key) ? raw[key] : unset;
    if (value !== undefined) document[name] = value === null ? null : convert(value as never, progress);
  }
  progress.depth--;
  return document;
}

/** Gives a Fault that blames the record for whatever the library throws. */
export function blamingRecord<Result>(problem: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof Fault ? error : invalidRecord(`${problem} (${excerpt(messageOf(error), 200)}).`);
  }
}

export class ProtobufMessages {
  readonly #schema: ProtobufSchema;
  readonly #wellKnown: Map<string, WellKnown>;
  readonly #converters = new Map<protobuf.Type, Converter>();

  constructor(schema: ProtobufSchema, wellKnown: Map<string, WellKnown>) {
    this.#wellKnown = wellKnown;
    this.#schema = schema;
  }

  readerOf(message: protobuf.Type): MessageReader {
    const { convert, type } = blamingRecord("Its Protobuf schema is not valid", () => this.#converterOf(message));
    const read = (bytes: Buffer): Value =>
      blamingRecord("The Protobuf data does not fit its schema", () =>
        convert(message.decode(new StrictReader(bytes)) as never, { depth: 0, fields: 0 }),
      );
    return { read, type };
  }

  #converterOf(message: protobuf.Type): Converter {
    const known = this.#converters.get(message);
    if (known) return known;
    if (message.fullName === ".google.protobuf.Any") return this.#anyOf(message);

    // Stored before its fields are compiled, since they may refer to it.
    const [fields, wellKnown] = [[] as FieldConverter[], this.#wellKnown.get(message.fullName)];
    const converter: Converter = {
      convert(raw: Record<string, unknown>, progress) {
        const document = documentOf(fields, raw, progress);
        return wellKnown ? wellKnown.valueOf(Object.values(document)) : document;
      },
    };
    this.#converters.set(message, converter);
    try {
      // By number, since the order of a key's fields makes its id, and a registry may reorder the declarations.
      const ordered = message.setup().fieldsArray.toSorted((first, second) => first.id - second.id);
      fields.push(...ordered.map((field) => this.#fieldOf(field)));
    } catch (error) {
      // Others may already refer to this unfinished converter.
      this.#converters.clear();
      throw error;
    }
    if (!wellKnown) converter.type = boundedColumns(fields);
    else converter.type = wellKnown.type === OF_FIELD ? fields[0]?.type : wellKnown.type;
    return converter;
  }

  #fieldOf(field: protobuf.Field): FieldConverter {
    const { resolvedType, type, name: key } = field;
    let converter = SCALARS.get(type) ?? { convert: unchanged };
    if (resolvedType instanceof protobuf.Type) converter = this.#converterOf(resolvedType);
    if (resolvedType instanceof protobuf.Enum) converter = enumOf(resolvedType);
    if (field instanceof protobuf.MapField) converter = mapOf(field.keyType, converter);
    else if (field.repeated) converter = listOf(converter);
    return { ...converter, key, name: (field.declaringField ?? field).name, unset: unsetValueOf(field) };
  }

  /** As in Protobuf's own JSON form. What it holds stays as bytes if the schema does not have that message. */
  #anyOf(any: protobuf.Type): Converter {
    const [urlKey = "", bytesKey = ""] = [1, 2].map((id) => any.fieldsById[id]?.name);
    const convert = (raw: Record<string, unknown>, progress: Progress): Value => {
      const [url, bytes] = [String(raw[urlKey]), Buffer.from(raw[bytesKey] as Uint8Array)];
      const held = this.#schema.message(`.${url.slice(url.lastIndexOf("/") + 1)}`);
      if (!held) return { "@type": url, value: base64Of(bytes) };
      if (++progress.depth > MAX_NESTING) throw nestedTooDeeply();
      const value = this.#converterOf(held).convert(held.decode(new StrictReader(bytes)) as never, progress);
      progress.depth--;
      return isDocument(value) && !this.#wellKnown.has(held.fullName) && held !== any
        ? { "@type": url, ...value }
        : { "@type": url, value };
    };
    return { convert };
  }
}
