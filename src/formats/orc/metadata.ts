// ORC's metadata: Protocol Buffers messages, and a schema whose types refer to their children by position.
import { at } from "../../core/collections.ts";
import { MAX_NESTING } from "../../core/limits.ts";
import type { ColumnType } from "../../core/records.ts";
import { ByteReader } from "../byte-reader.ts";
import { decimalType, unionType } from "../reader.ts";
import { plainType, type StoredType } from "../stored-schema.ts";

/** A Protocol Buffers message, by field number. ORC's metadata needs only integers, text and messages. */
export class Message {
  readonly #fields = new Map<number, (number | Buffer)[]>();

  constructor(bytes: Buffer) {
    for (const reader = new ByteReader(bytes); reader.remaining > 0;) {
      const tag = reader.unsigned();
      const [field, wireType] = [Math.floor(tag / 8), tag % 8];
      const length = wireType === 2 ? reader.unsigned() : { 1: 8, 5: 4 }[wireType];
      if (wireType !== 0 && length === undefined) throw new Error("its metadata does not parse");
      const value = length === undefined ? reader.unsigned() : reader.take(length);
      const values = this.#fields.get(field);
      if (values) values.push(value);
      else this.#fields.set(field, [value]);
    }
  }

  number(field: number, absent = 0): number {
    return this.numbers(field).at(-1) ?? absent;
  }

  /** Packed or not. */
  numbers(field: number): number[] {
    return (this.#fields.get(field) ?? []).flatMap((value) => {
      if (typeof value === "number") return value;
      const numbers = [];
      for (const reader = new ByteReader(value); reader.remaining > 0;) numbers.push(reader.unsigned());
      return numbers;
    });
  }

  texts(field: number): string[] {
    return this.#buffers(field).map(String);
  }

  messages(field: number): Message[] {
    return this.#buffers(field).map((bytes) => new Message(bytes));
  }

  #buffers(field: number): Buffer[] {
    return (this.#fields.get(field) ?? []).filter((value) => typeof value !== "number");
  }
}

export interface OrcType {
  kind: number;
  children: number[];
  names: string[];
  precision: number;
  scale: number;
  /** The column's id in its Iceberg table. */
  fieldId?: number;
}

/** The field numbers are those of `Type` in orc_proto.proto. */
export function orcTypeOf(type: Message): OrcType {
  const [kind, children, names] = [type.number(1), type.numbers(2), type.texts(3)];
  const id = type.messages(7).find((attribute) => attribute.texts(1)[0] === "iceberg.id");
  const fieldId = id && Number(id.texts(2)[0]);
  return { kind, children, names, precision: type.number(5), scale: type.number(6), fieldId };
}

// prettier-ignore
export const KINDS = [
  "boolean", "byte", "short", "int", "long", "float", "double", "string", "binary", "timestamp",
  "list", "map", "struct", "union", "decimal", "date", "varchar", "char", "instant",
] as const;

// prettier-ignore
const PRIMITIVES: Partial<Record<string, ColumnType>> = {
  boolean: "boolean", binary: "binary", float: "number", double: "number",
  byte: "integer", short: "integer", int: "integer", long: "integer",
  string: "text", varchar: "text", char: "text",
  date: "date", timestamp: "date", instant: "date",
};

/** Throws unless the types form a tree. */
export function rootTypeOf(types: OrcType[]): ColumnType | undefined {
  let visited = 0;
  function typeOf(id: number, depth: number): ColumnType | undefined {
    // Types are numbered in the order of this walk, which also rules out a cycle.
    if (id !== visited++ || depth > MAX_NESTING) throw new Error("its schema is not a tree, or is too deep");
    const { kind, children, names, precision, scale } = at(types, id);
    const inner = children.map((child) => typeOf(child, depth + 1));
    switch (KINDS[kind]) {
      case "struct":
        return inner.map((type, index) => ({ name: at(names, index), type }));
      case "list":
      case "union":
        return unionType(inner);
      case "decimal":
        return decimalType(precision, scale);
      default:
        return PRIMITIVES[KINDS[kind] ?? ""];
    }
  }
  return typeOf(0, 0);
}

/** `rootTypeOf` must have checked the types. */
export function storedTypeOf(types: OrcType[], id = 0): StoredType {
  const { kind: code, children, names, scale } = at(types, id);
  const kind = KINDS[code];
  const inner = (index: number): StoredType => storedTypeOf(types, at(children, index));
  switch (kind) {
    case "struct": {
      const fields = children.map((child, index) => ({
        name: at(names, index),
        id: at(types, child).fieldId,
        type: inner(index),
      }));
      return { kind, fields };
    }
    case "list":
      return { kind, element: inner(0) };
    case "map":
      return { kind, key: inner(0), value: inner(1) };
    case "decimal":
      return { kind, scale };
    case "float":
    case "double":
    case "date":
    case "timestamp":
      return { kind };
    default:
      return kind === "instant" ? { kind: "timestamp" } : plainType(PRIMITIVES[kind ?? ""]);
  }
}
