// The encoders of the text formats, and the choice of an encoder for a file.
import { promisify } from "node:util";
import { gzip, zstdCompress } from "node:zlib";
import { at } from "../../core/collections.ts";
import type { Value } from "../../core/json.ts";
import { LF } from "../framing.ts";
import type { Column } from "./columns.ts";
import { delimitedLine } from "./delimited.ts";
import { type Codec, codecOf, type Encoder, type FileFormat } from "./encoder.ts";
import { hiveTextLine } from "./hive-text.ts";

const COMPRESSORS: Partial<Record<Codec, (bytes: Buffer) => Promise<Buffer>>> = {
  gzip: promisify(gzip),
  zstd: promisify(zstdCompress),
};

/** Each chunk is a gzip member or a zstd frame of its own. */
function textEncoder(lineOf: (values: Value[]) => string, codec: Codec): Encoder {
  let [chunk, size] = [Buffer.alloc(0), 0];
  return {
    chunkBytes: 2 ** 20,
    add(row) {
      const line = Array.isArray(row) ? lineOf(row) : row;
      const bytes = Buffer.byteLength(line) + 1;
      if (size + bytes > chunk.length) chunk = Buffer.concat([chunk], 2 * (size + bytes));
      if (typeof line === "string") chunk.write(line, size);
      else chunk.set(line, size);
      chunk[(size += bytes) - 1] = LF;
      return bytes;
    },
    async flush() {
      const bytes = Buffer.from(chunk.subarray(0, size));
      size = 0;
      return (await COMPRESSORS[codec]?.(bytes)) ?? bytes;
    },
    end: () => Promise.resolve(Buffer.alloc(0)),
  };
}

export async function openEncoder(file: FileFormat, columns: Column[] = []): Promise<Encoder> {
  const [{ parquet, delimited, hiveText }, codec] = [file.format, codecOf(file)];
  if (parquet) return (await import("./parquet.ts")).parquetEncoder(columns, codec);
  if (hiveText) return textEncoder((row) => hiveTextLine(row, columns), codec);
  const names = columns.map(({ name }) => name);
  if (delimited) {
    const encoder = textEncoder(delimitedLine(delimited.delimiter), codec);
    if (delimited.header) encoder.add(names);
    return encoder;
  }
  const keys = names.map((name) => `${JSON.stringify(name)}:`);
  const objectOf = (row: Value[]): string =>
    `{${keys.map((key, index) => key + JSON.stringify(at(row, index))).join()}}`;
  return textEncoder(objectOf, codec);
}
