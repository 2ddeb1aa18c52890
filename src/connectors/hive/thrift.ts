// Thrift's binary protocol. Structs are read by field number, so no generated code is needed.
import { at } from "../../core/collections.ts";
import { MAX_NESTING } from "../../core/limits.ts";
import { ByteReader, Truncated } from "../../formats/byte-reader.ts";
import { signedBigEndian } from "../../formats/exact-values.ts";

const TYPE = {
  stop: 0,
  bool: 2,
  byte: 3,
  double: 4,
  i16: 6,
  i32: 8,
  i64: 10,
  string: 11,
  struct: 12,
  map: 13,
  set: 14,
  list: 15,
};
const WIDTHS = new Map([
  [TYPE.bool, 1],
  [TYPE.byte, 1],
  [TYPE.i16, 2],
  [TYPE.i32, 4],
  [TYPE.i64, 8],
  [TYPE.double, 8],
]);
const [CALL, EXCEPTION] = [0x8001_0001, 3];

/** A value to write: its type, and its bytes. */
export type Encoded = [type: number, bytes: Buffer];
export interface Struct {
  [field: number]: ThriftValue | undefined;
}
export type ThriftValue = number | string | Struct | ThriftValue[] | Map<ThriftValue, ThriftValue>;

function bigEndian(value: number, width: number): Buffer {
  const bytes = Buffer.alloc(width);
  bytes.writeUIntBE(value < 0 ? value + 2 ** (8 * width) : value, 0, width);
  return bytes;
}

const joined = (type: number, ...parts: Buffer[]): Encoded => [type, Buffer.concat(parts)];
const bytesOf = ([, bytes]: Encoded): Buffer => bytes;
const listOf = (type: number, items: Encoded[]): Encoded =>
  joined(TYPE.list, Buffer.of(type), bigEndian(items.length, 4), ...items.map(bytesOf));

export const thrift = {
  bool: (value: boolean): Encoded => [TYPE.bool, Buffer.of(Number(value))],
  i16: (value: number): Encoded => [TYPE.i16, bigEndian(value, 2)],
  i32: (value: number): Encoded => [TYPE.i32, bigEndian(value, 4)],
  string: (text: string): Encoded => joined(TYPE.string, bigEndian(Buffer.byteLength(text), 4), Buffer.from(text)),
  i32s: (values: number[]): Encoded => listOf(TYPE.i32, values.map(thrift.i32)),
  strings: (texts: string[]): Encoded => listOf(TYPE.string, texts.map(thrift.string)),
  structs: (items: Encoded[]): Encoded => listOf(TYPE.struct, items),
  properties: (map: Record<string, string>): Encoded =>
    joined(
      TYPE.map,
      Buffer.of(TYPE.string, TYPE.string),
      bigEndian(Object.keys(map).length, 4),
      ...Object.entries(map).flat().map(thrift.string).map(bytesOf),
    ),
  struct: (fields: Record<number, Encoded>): Encoded =>
    joined(
      TYPE.struct,
      ...Object.entries(fields).flatMap(([id, [type, bytes]]) => [Buffer.of(type), bigEndian(Number(id), 2), bytes]),
      Buffer.of(TYPE.stop),
    ),
};

export function callMessage(method: string, parameters: Record<number, Encoded>): Buffer {
  return Buffer.concat([
    bigEndian(CALL, 4),
    ...[thrift.string(method), thrift.i32(0), thrift.struct(parameters)].map(bytesOf),
  ]);
}

function readValue(reader: ByteReader, type: number, depth: number): ThriftValue {
  const count = (): number => reader.bytes.readUInt32BE(reader.skip(4));
  const inner = (innerType: number): ThriftValue => readValue(reader, innerType, depth + 1);
  const width = WIDTHS.get(type);
  if (width) return Number(signedBigEndian(reader.take(width)));
  if (type === TYPE.string) return reader.take(count()).toString();
  if (depth > MAX_NESTING || type < TYPE.struct || type > TYPE.list) throw new Error("its reply is not Thrift");
  if (type === TYPE.struct) {
    const struct: Struct = {};
    for (let field; (field = reader.byte()) !== TYPE.stop;) {
      struct[reader.bytes.readInt16BE(reader.skip(2))] = inner(field);
    }
    return struct;
  }
  const [types, length] = [[...reader.take(type === TYPE.map ? 2 : 1)], count()];
  if (length > reader.remaining) throw new Truncated();
  const items = Array.from({ length }, () => types.map(inner));
  return type === TYPE.map ? new Map(items as [ThriftValue, ThriftValue][]) : items.map((item) => at(item, 0));
}

/** Undefined until the bytes hold all of it. Field 0 is the result, and any other a declared exception. */
export function readReply(bytes: Buffer): Struct | undefined {
  const reader = new ByteReader(bytes);
  try {
    const header = reader.take(4);
    if (header.readUInt16BE() !== CALL >>> 16) throw new Error("its reply is not Thrift");
    readValue(reader, TYPE.string, 0);
    reader.skip(4);
    const struct = readValue(reader, TYPE.struct, 0) as Struct;
    return header[3] === EXCEPTION ? { [-1]: struct } : struct;
  } catch (error) {
    if (error instanceof Truncated) return undefined;
    throw error;
  }
}
