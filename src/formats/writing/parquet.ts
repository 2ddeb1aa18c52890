import { ByteWriter, ParquetWriter } from "hyparquet-writer";
import { writeColumn } from "hyparquet-writer/src/column.js";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { at, sum } from "../../core/collections.ts";
import type { Member } from "./columns.ts";
import type { Codec, Encoder } from "./encoder.ts";
import { type Leaf, noEntries, shredderOf } from "./parquet-columns.ts";

const CODECS = { none: "UNCOMPRESSED", snappy: "SNAPPY", gzip: "GZIP", zstd: "ZSTD" } as const;
/** A row group is held in memory as lists of values, which take several times its size. */
const ROW_GROUP_BYTES = 8 * 2 ** 20;
const PAGE_BYTES = 2 ** 20;

function writeLeaf(
  { writer, codec, compressors }: ParquetWriter,
  { path, entries }: Leaf,
): ReturnType<typeof writeColumn> {
  const names = path.slice(1).map(({ name }) => name);
  const schema = { columnName: names.join("."), element: at(path, names.length), schemaPath: path };
  return writeColumn({
    writer,
    column: { ...schema, codec, compressors, pageSize: PAGE_BYTES, stats: true, columnIndex: false, offsetIndex: true },
    pageData: { ...entries, maxDefinitionLevel: names.length },
  });
}

/** Writes the leaves' entries, lists them for the file's footer, and empties them. */
function writeGroup(file: ParquetWriter, leaves: Leaf[], rows: number): void {
  const start = file.writer.offset;
  const columns = leaves.map((leaf) => {
    const written = writeLeaf(file, leaf);
    leaf.entries = noEntries();
    file.pendingIndexes.push(written);
    return written.chunk;
  });
  file.num_rows += BigInt(rows);
  file.row_groups.push({
    columns,
    num_rows: BigInt(rows),
    total_byte_size: BigInt(sum(columns, ({ meta_data }) => Number(meta_data?.total_uncompressed_size ?? 0))),
    total_compressed_size: BigInt(file.writer.offset - start),
  });
}

/** Takes values that have been fitted to their columns. */
export function parquetEncoder(columns: Member[], codec: Codec): Encoder {
  const root = { name: "root", num_children: columns.length };
  const fields = columns.map((column) => shredderOf(column, [root]));
  const leaves = fields.flatMap((field) => field.leaves);
  const bytes = new ByteWriter();
  const file = new ParquetWriter({
    writer: bytes,
    schema: [root, ...fields.flatMap(({ elements }) => elements)],
    codec: CODECS[codec],
    compressors: { GZIP: (page) => gzipSync(page), ZSTD: (page) => zstdCompressSync(page) },
  });
  let rows = 0;

  function drained(): Buffer {
    const written = Buffer.from(bytes.getBuffer());
    bytes.index = 0;
    return written;
  }

  return {
    chunkBytes: ROW_GROUP_BYTES,
    add(row) {
      rows++;
      return fields.reduce((rowBytes, { add }, index) => rowBytes + add(at(row, index), 0), 0);
    },
    flush() {
      if (rows > 0) writeGroup(file, leaves, rows);
      rows = 0;
      return Promise.resolve(drained());
    },
    async end() {
      await file.finish();
      return drained();
    },
  };
}
