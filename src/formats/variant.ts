// Parquet's Variant: JSON with more types, in a binary form. Parts of it may be "shredded" into columns of their own.
import { at } from "../core/collections.ts";
import { invalidRecord, isBlamedOn } from "../core/fault.ts";
import { type Document, isDocument, nestedTooDeeply, setOwn, type Value } from "../core/json.ts";
import { MAX_NESTING, MAX_RECORD_BYTES } from "../core/limits.ts";
import { recordTooLarge } from "../core/records.ts";
import { ByteReader } from "./byte-reader.ts";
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
} from "./exact-values.ts";

const [PRIMITIVE, SHORT_TEXT, OBJECT] = [0, 1, 2];

const unsigned = (reader: ByteReader, size: number): number => reader.bytes.readUIntLE(reader.skip(size), size);
const signed = (reader: ByteReader, size: number): bigint =>
  signedBigEndian(Uint8Array.from(reader.take(size)).reverse());
const sized = (reader: ByteReader): Buffer => reader.take(unsigned(reader, 4));

type Read = (reader: ByteReader) => Value;

const integer =
  (size: number): Read =>
  (reader) =>
    integerOf(signed(reader, size));
const timestamp =
  (digits: number): Read =>
  (reader) =>
    timestampOf(signed(reader, 8), digits);
const decimal =
  (size: number): Read =>
  (reader) => {
    const scale = reader.byte();
    return decimalOf(signed(reader, size), scale);
  };

/** By their type ids. A timestamp with no zone is taken to be in UTC. */
const PRIMITIVES: Read[] = [
  () => null,
  () => true,
  () => false,
  ...[1, 2, 4, 8].map(integer),
  (reader) => doubleOf(reader.take(8).readDoubleLE()),
  ...[4, 8, 16].map(decimal),
  (reader) => dateOf(reader.take(4).readInt32LE()),
  ...[6, 6].map(timestamp),
  (reader) => floatOf(reader.take(4).readFloatLE()),
  (reader) => base64Of(sized(reader)),
  (reader) => utf8Of(sized(reader)),
  (reader) => timeOfDay(signed(reader, 8), 6),
  ...[9, 9].map(timestamp),
  (reader) => uuidOf(reader.take(16)),
];

function numbers(reader: ByteReader, count: number, size: number): number[] {
  const list = new ByteReader(reader.take(count * size));
  return Array.from({ length: count }, () => unsigned(list, size));
}

class VariantReader {
  readonly #names: Buffer;
  readonly #offsets: number[];
  /** Values may overlap, so a few bytes can describe any number of them. */
  #room = MAX_RECORD_BYTES;

  constructor(metadata: Buffer) {
    const reader = new ByteReader(metadata);
    const header = reader.byte();
    if ((header & 0x0f) !== 1) throw invalidRecord(`A variant is of the unknown version ${header & 0x0f}.`);
    const size = (header >> 6) + 1;
    this.#offsets = numbers(reader, unsigned(reader, size) + 1, size);
    this.#names = reader.take(at(this.#offsets, this.#offsets.length - 1));
  }

  /** From a group's `value` and `typed_value`. Undefined if it has neither, as a field that an object lacks has not. */
  shredded(group: Value): Value | undefined {
    const { value = null, typed_value: typed = null } = isDocument(group) ? group : {};
    const rest = typeof value === "string" ? this.#value(new ByteReader(Buffer.from(value, "base64")), 0) : undefined;
    if (typed === null) return rest;
    if (Array.isArray(typed)) return typed.map((item) => this.shredded(item) ?? null);
    if (!isDocument(typed)) return typed;
    const object = isDocument(rest) ? rest : {};
    for (const [name, field] of Object.entries(typed)) {
      const item = this.shredded(field);
      if (item !== undefined) setOwn(object, name, item);
    }
    return object;
  }

  #value(reader: ByteReader, depth: number): Value {
    const [start, first] = [reader.position, reader.byte()];
    const [basic, header] = [first & 3, first >> 2];
    if (basic === PRIMITIVE || basic === SHORT_TEXT) {
      const read = basic === PRIMITIVE ? PRIMITIVES[header] : () => utf8Of(reader.take(header));
      if (!read) throw invalidRecord(`A variant holds a value of the unknown type ${header}.`);
      const value = read(reader);
      this.#spend(reader.position - start);
      return value;
    }
    if (depth >= MAX_NESTING) throw nestedTooDeeply();
    const isLarge = (header >> (basic === OBJECT ? 4 : 2)) & 1;
    const count = unsigned(reader, isLarge ? 4 : 1);
    this.#spend(2 + count);
    const ids = basic === OBJECT ? numbers(reader, count, ((header >> 2) & 3) + 1) : undefined;
    const offsets = numbers(reader, count + 1, (header & 3) + 1).slice(0, -1);
    const items = offsets.map((offset) =>
      this.#value(new ByteReader(reader.bytes, reader.position + offset), depth + 1),
    );
    if (!ids) return items;
    const object: Document = {};
    ids.forEach((id, index) => setOwn(object, this.#name(id), at(items, index)));
    return object;
  }

  #name(id: number): string {
    const name = this.#names.subarray(at(this.#offsets, id), at(this.#offsets, id + 1));
    this.#spend(name.length);
    return utf8Of(name);
  }

  #spend(bytes: number): void {
    if ((this.#room -= bytes) < 0) throw recordTooLarge();
  }
}

/** `group` is the variant's column as a file's reader gives it, with its bytes in Base64. It blames the record for damage. */
export function variantOf(group: Value): Value {
  try {
    return new VariantReader(Buffer.from((group as Document).metadata as string, "base64")).shredded(group) ?? null;
  } catch (error) {
    throw isBlamedOn("record", error) ? error : invalidRecord("A variant is truncated or corrupt.");
  }
}
