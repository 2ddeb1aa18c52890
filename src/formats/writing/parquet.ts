import { ByteWriter, ParquetWriter, type SchemaElement } from "hyparquet-writer";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { at } from "../../core/collections.ts";
import { type Document, ExactNumber, type Value } from "../../core/json.ts";
import type { ColumnType, Member } from "./columns.ts";
import type { Codec, Encoder } from "./encoder.ts";
import { unscaled } from "./fit.ts";

const CODECS = { none: "UNCOMPRESSED", snappy: "SNAPPY", gzip: "GZIP", zstd: "ZSTD" } as const;
const PLAIN_TYPES = { boolean: "BOOLEAN", int: "INT32", bigint: "INT64", double: "DOUBLE" } as const;
/** A row group is held in memory as objects, which take several times its size. */
const ROW_GROUP_BYTES = 8 * 2 ** 20;
/** What the length or the number itself takes. */
const VALUE_BYTES = 8;

function elementsOf({ name, type }: Member): SchemaElement[] {
  const named = { name, repetition_type: "OPTIONAL" } as const;
  switch (type.kind) {
    case "array":
      return [
        { ...named, converted_type: "LIST", num_children: 1 },
        { name: "list", repetition_type: "REPEATED", num_children: 1 },
        ...elementsOf({ name: "element", type: type.of }),
      ];
    case "struct":
      return [{ ...named, num_children: type.fields.length }, ...type.fields.flatMap(elementsOf)];
    case "decimal": {
      const { precision, scale } = type;
      const length = Math.ceil((precision * Math.log2(10) + 1) / 8);
      return [
        { ...named, type: "FIXED_LEN_BYTE_ARRAY", type_length: length, converted_type: "DECIMAL", precision, scale },
      ];
    }
    case "timestamp":
      return [{ ...named, type: "INT64", converted_type: "TIMESTAMP_MICROS" }];
    case "string":
    case "text":
    case "any":
      return [{ ...named, type: "BYTE_ARRAY", converted_type: "UTF8" }];
    default:
      return [{ ...named, type: PLAIN_TYPES[type.kind] }];
  }
}

function microsecondsOf(text: string): bigint {
  const [whole = "", fraction = ""] = text.split(".");
  return BigInt(Date.parse(`${whole.replace(" ", "T")}Z`)) * 1000n + BigInt(fraction.padEnd(6, "0"));
}

/** Takes values that have been fitted to their columns. */
export function parquetEncoder(columns: Member[], codec: Codec): Encoder {
  const bytes = new ByteWriter();
  const writer = new ParquetWriter({
    writer: bytes,
    schema: [{ name: "root", num_children: columns.length }, ...columns.flatMap(elementsOf)],
    codec: CODECS[codec],
    compressors: { GZIP: (page) => gzipSync(page), ZSTD: (page) => zstdCompressSync(page) },
  });
  const columnData = columns.map(({ name }) => ({ name, data: [] as unknown[] }));
  let rowBytes = 0;

  function stored(value: Value, type: ColumnType): unknown {
    rowBytes += VALUE_BYTES;
    if (value === null || typeof value === "boolean") return value;
    if (typeof value === "string") {
      rowBytes += Buffer.byteLength(value);
      return type.kind === "timestamp" ? microsecondsOf(value) : value;
    }
    if (type.kind === "array") return (value as Value[]).map((element) => stored(element, type.of));
    if (type.kind === "struct") {
      // The copy has its fields already, so even `__proto__` can be assigned.
      const struct: Record<string, unknown> = { ...(value as Document) };
      for (const field of type.fields) struct[field.name] = stored((struct[field.name] ?? null) as Value, field.type);
      return struct;
    }
    const number = value instanceof ExactNumber ? value.text : (value as number);
    if (type.kind === "decimal") return unscaled(String(number), type.scale);
    return type.kind === "bigint" ? BigInt(number) : Number(number);
  }

  function drained(): Buffer {
    const written = Buffer.from(bytes.getBuffer());
    bytes.index = 0;
    return written;
  }

  return {
    chunkBytes: ROW_GROUP_BYTES,
    add(row) {
      rowBytes = 0;
      columns.forEach(({ type }, index) => at(columnData, index).data.push(stored(at(row, index), type)));
      return rowBytes;
    },
    async flush() {
      await writer.write({ columnData, rowGroupSize: at(columnData, 0).data.length });
      for (const column of columnData) column.data = [];
      return drained();
    },
    async end() {
      await writer.finish();
      return drained();
    },
  };
}
