// hyparquet parses the footer and page headers. Rows are decoded here, since its own reader holds a whole row group
// as objects, rounds decimals and timestamps, and believes any count that a file declares.
import type { ColumnMetaData, FileMetaData, RowGroup, SchemaTree } from "hyparquet";
import { parquetMetadata, parquetSchema } from "hyparquet/src/metadata.js";
import { at } from "../../core/collections.ts";
import { unreadableFile } from "../../core/fault.ts";
import type { ByteReader } from "../byte-reader.ts";
import type { Container, DecodeOptions } from "../container.ts";
import { hasJulianDays, hasJulianInt96 } from "../julian-days.ts";
import { checkSize, corrupt, decoding, MAX_FOOTER_BYTES, MemoryBudget } from "../limits.ts";
import { type Group, type GroupFormat, listedGroups } from "../row-groups.ts";
import type { ReadValue, RowState } from "../row-values.ts";
import { readRange, type StoredFile } from "../stored-file.ts";
import { Column } from "./column.ts";
import { rowReader } from "./rows.ts";
import { leavesOf, markAsDeclared, pruned, storedTypeOf, typeOf } from "./schema.ts";
import type { Conventions } from "./values.ts";

const TRAILER_BYTES = 8;
/** A page usually takes up to a megabyte. */
const FORMAT: GroupFormat = { name: "Parquet", shares: 6 };

async function readFooter(file: StoredFile): Promise<Buffer> {
  const trailer = await readRange(file, Math.max(0, file.length - TRAILER_BYTES), file.length);
  const magic = trailer.toString("latin1", 4);
  if (magic === "PARE") throw unreadableFile("It is an encrypted Parquet file. Write it without encryption.");
  if (magic !== "PAR1") throw corrupt("Parquet", "it has no footer");
  const length = checkSize("a footer", trailer.readUInt32LE(), MAX_FOOTER_BYTES) + TRAILER_BYTES;
  if (length > file.length) throw corrupt("Parquet", "its footer is longer than the file");
  return readRange(file, file.length - length, file.length);
}

function extentOf(chunk: ColumnMetaData): { start: number; end: number } {
  // Some writers give 0 for a page that is not there.
  const offsets = [chunk.dictionary_page_offset, chunk.data_page_offset].map(Number).filter((offset) => offset > 0);
  const start = Math.min(...offsets);
  return { start, end: start + Number(chunk.total_compressed_size) };
}

function conventionsOf({ created_by, key_value_metadata = [] }: FileMetaData, options: DecodeOptions): Conventions {
  const { binaryAsString, fromLocal, isProleptic } = options;
  const marks = new Map(key_value_metadata.map(({ key, value }) => [key, value]));
  return {
    isJulian: !isProleptic && hasJulianDays(marks),
    isInt96Julian: !isProleptic && hasJulianInt96(marks),
    // Hive and Spark, which write through parquet-mr, convert to UTC. Impala does not.
    isInt96Local: created_by?.startsWith("parquet-mr") !== true,
    binaryAsString,
    fromLocal,
  };
}

function groupOf({ columns, num_rows }: RowGroup, schema: SchemaTree, conventions: Conventions): Group {
  const chunks = columns.map(({ meta_data, file_path, crypto_metadata }) => {
    if (meta_data && !file_path && !crypto_metadata) return { ...meta_data, ...extentOf(meta_data) };
    throw unreadableFile("Some of its columns are encrypted or in other files. Write it as plain Parquet.");
  });
  const start = chunks.reduce((least, chunk) => Math.min(least, chunk.start), Infinity);
  const end = chunks.reduce((most, chunk) => Math.max(most, chunk.end), 0);
  const rows = Number(num_rows);
  function open(readers: ByteReader[], row: RowState): ReadValue {
    const [budget, remaining] = [new MemoryBudget(end - start), chunks.entries()];
    return rowReader(schema, rows, row, (leaf) => {
      const [position = 0, chunk] = remaining.next().value ?? [];
      if (!chunk) throw new Error("a row group lacks a column");
      return new Column(at(readers, position), chunk, leaf, { budget, conventions });
    });
  }
  const ranges = chunks.map((chunk) => ({ start: chunk.start, end: chunk.end }));
  return { start, end, rows, footerBytes: 0, layout: () => ({ columns: ranges, open }) };
}

/** The row groups, with only the chunks of the columns that `kept` has. */
function narrowed(groups: RowGroup[], whole: SchemaTree, kept: SchemaTree): RowGroup[] {
  const leaves = new Set(leavesOf(kept));
  const isKept = leavesOf(whole).map((leaf) => leaves.has(leaf));
  return groups.map((group) => ({ ...group, columns: group.columns.filter((_, index) => isKept[index]) }));
}

export async function open(file: StoredFile, options: DecodeOptions): Promise<Container> {
  const { table, wanted } = options;
  const footer = await readFooter(file);
  return decoding("Parquet", () => {
    const metadata = parquetMetadata(footer, { geoparquet: false });
    const whole = parquetSchema(metadata);
    const schema = wanted ? pruned(whole, wanted) : whole;
    if (table) markAsDeclared(schema, { kind: "struct", fields: table });
    const conventions = conventionsOf(metadata, options);
    const rowGroups = wanted ? narrowed(metadata.row_groups, whole, schema) : metadata.row_groups;
    const groups = rowGroups.map((group) => groupOf(group, schema, conventions));
    const columns = schema.children.map((child) => ({ name: child.element.name, type: typeOf(child, conventions) }));
    return { ...listedGroups(FORMAT, file, groups), columns, storedType: () => storedTypeOf(schema, conventions) };
  });
}
