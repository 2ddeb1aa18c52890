// One column of a row group, decompressed a page at a time and decoded a value at a time.
import type { ColumnMetaData, SchemaElement } from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";
import { crc32 } from "node:zlib";
import { isBlamedOn } from "../../core/fault.ts";
import type { Value } from "../../core/json.ts";
import { discard } from "../../core/memory.ts";
import { ByteReader } from "../byte-reader.ts";
import * as codecs from "../compression/blocks.ts";
import { utf8Of } from "../exact-values.ts";
import type { JsonWriter } from "../json-writer.ts";
import { checkCount, checkSize, MAX_PAGE_BYTES, type MemoryBudget } from "../limits.ts";
import {
  checkedIndex,
  type Dictionary,
  dictionaryOf,
  mapped,
  type ReadValue,
  withWriter,
  writerOf,
  type WriteValue,
} from "../row-values.ts";
import {
  dataReaderOf,
  type Entries,
  Hybrid,
  lengthPrefixed,
  type Physical,
  physicalValues,
  plainEntries,
  writeText,
} from "./encodings.ts";
import { type Conventions, converterOf } from "./values.ts";

export interface Leaf {
  element: SchemaElement;
  /** Its maximum definition and repetition levels. */
  definition: number;
  repetition: number;
  isInVariant?: boolean | undefined;
}

type PageHeader = ReturnType<typeof parquetHeader>;

const CODECS: Record<string, codecs.Decompress> = {
  UNCOMPRESSED: codecs.uncompressed,
  SNAPPY: codecs.snappy,
  GZIP: codecs.gzip,
  ZSTD: codecs.zstd,
  BROTLI: codecs.brotli,
  LZ4: codecs.parquetLz4,
  LZ4_RAW: codecs.lz4,
};

const NO_LEVELS = new Hybrid(new ByteReader(Buffer.alloc(0)), 0);

export class Column {
  /** The levels of the entry that comes next. */
  definition = 0;
  repetition = 0;
  hasEnded = false;
  readonly #pages: ByteReader;
  readonly #leaf: Leaf;
  readonly #convert: (raw: Physical) => Value;
  readonly #budget: MemoryBudget;
  readonly #decompress: codecs.Decompress;
  #dictionary?: { count: number; entries: Entries; valueAt: Dictionary };
  #leftInChunk: number;
  #leftInPage = 0;
  #pageBytes = 0;
  /** The current data page, decompressed. */
  #page?: Buffer;
  #definitions = NO_LEVELS;
  #repetitions = NO_LEVELS;
  /** A page of only nulls may hold nothing more, so its values are opened when the first is wanted. */
  #openValues: () => ReadValue = () => () => null;
  #read?: () => Value;
  #write?: WriteValue;

  constructor(
    pages: ByteReader,
    { codec, num_values }: ColumnMetaData,
    leaf: Leaf,
    { budget, conventions }: { budget: MemoryBudget; conventions: Conventions },
  ) {
    const decompress = CODECS[codec];
    if (!decompress) throw codecs.unknownCodec(codec);
    this.#decompress = decompress;
    this.#pages = pages;
    this.#leftInChunk = Number(num_values);
    this.#leaf = leaf;
    // A variant's own bytes are never text.
    const binaryAsString = conventions.binaryAsString && !leaf.isInVariant;
    this.#convert = converterOf(leaf.element, { ...conventions, binaryAsString }).convert;
    this.#budget = budget;
    this.skip();
  }

  take(): Value {
    this.#checkPresent();
    let value;
    try {
      value = (this.#read ??= this.#openValues())();
    } catch (error) {
      throw this.#movePast(error);
    }
    this.skip();
    return value;
  }

  /** Like `take`. A column is either taken from or written from. */
  write(json: JsonWriter): void {
    this.#checkPresent();
    try {
      (this.#write ??= writerOf(this.#openValues()))(json);
    } catch (error) {
      throw this.#movePast(error);
    }
    this.skip();
  }

  /** Moves to the next entry. */
  skip(): void {
    if (this.hasEnded) throw new Error(`column "${this.#leaf.element.name}" ends before its row group`);
    if (this.#leftInChunk-- <= 0) {
      this.hasEnded = true;
      this.definition = -1;
      this.repetition = 0;
      return;
    }
    while (this.#leftInPage === 0) this.#turnPage();
    this.#leftInPage--;
    this.definition = this.#definitions.next();
    this.repetition = this.#repetitions.next();
  }

  #checkPresent(): void {
    if (this.definition !== this.#leaf.definition) {
      throw new Error(`column "${this.#leaf.element.name}" is out of step`);
    }
  }

  #movePast(error: unknown): unknown {
    if (isBlamedOn("record", error)) this.skip();
    return error;
  }

  #turnPage(): void {
    const cursor = dataReaderOf(this.#pages);
    const header = parquetHeader(cursor);
    this.#pages.position = cursor.offset;
    const bytes = this.#pages.take(header.compressed_page_size);
    if (header.crc !== undefined && header.crc >>> 0 !== crc32(bytes)) throw new Error("a page fails its checksum");

    this.#budget.release(this.#pageBytes);
    if (this.#page) discard(this.#page);
    this.#page = undefined;
    this.#budget.take(checkSize("a page", header.uncompressed_page_size, MAX_PAGE_BYTES));
    this.#pageBytes = header.dictionary_page_header ? 0 : header.uncompressed_page_size;
    if (!header.dictionary_page_header) return this.#startDataPage(header, bytes);

    const count = checkCount("a dictionary", header.dictionary_page_header.num_values);
    const page = this.#expand(bytes, header.uncompressed_page_size);
    const entries = plainEntries(page, this.#leaf.element, count);
    const valueAt = dictionaryOf(count, page.bytes.length, (index) => this.#convert(entries.at(index)));
    this.#dictionary = { count, entries, valueAt };
  }

  #startDataPage(header: PageHeader, bytes: Buffer): void {
    const { data_page_header: older, data_page_header_v2: newer, uncompressed_page_size: size } = header;
    const page = older ?? newer;
    if (!page) return;
    this.#leftInPage = checkCount("a page", page.num_values);
    let reader = newer ? new ByteReader(bytes) : this.#expand(bytes, size);
    const levels = (maxLevel: number, length?: number, encoding = "RLE"): Hybrid => {
      if (maxLevel > 0 && encoding !== "RLE") throw new Error(`its levels have the obsolete encoding ${encoding}`);
      const sized = length === undefined ? undefined : reader.take(length);
      return maxLevel === 0
        ? NO_LEVELS
        : new Hybrid(new ByteReader(sized ?? lengthPrefixed(reader)), 32 - Math.clz32(maxLevel));
    };
    const { definition, repetition } = this.#leaf;
    this.#repetitions = levels(repetition, newer?.repetition_levels_byte_length, older?.repetition_level_encoding);
    this.#definitions = levels(definition, newer?.definition_levels_byte_length, older?.definition_level_encoding);
    if (newer?.is_compressed) reader = this.#expand(bytes.subarray(reader.position), size - reader.position);

    this.#page = reader.bytes;
    this.#read = this.#write = undefined;
    this.#openValues = () => this.#values(reader, page.encoding, page.num_values);
  }

  #values(reader: ByteReader, encoding: string, maxValues: number): ReadValue {
    const { element } = this.#leaf;
    const isText = this.#convert === utf8Of && element.type === "BYTE_ARRAY";
    if (!encoding.endsWith("DICTIONARY")) {
      const [next, convert] = [physicalValues(reader, encoding, element, maxValues), this.#convert];
      const write: WriteValue =
        isText && encoding === "PLAIN" ? (json) => writeText(reader, json) : (json) => json.value(convert(next()));
      return withWriter(mapped(next, convert), write);
    }
    const indices = new Hybrid(reader, reader.byte());
    if (!this.#dictionary) throw new Error("a column lacks its dictionary");
    const { count, entries, valueAt } = this.#dictionary;
    const write: WriteValue = isText
      ? (json) => writeText(entries.seek(checkedIndex(indices.next(), count)), json)
      : (json) => json.value(valueAt(indices.next()));
    return withWriter(() => valueAt(indices.next()), write);
  }

  #expand(bytes: Buffer, size: number): ByteReader {
    const page = size === 0 ? bytes.subarray(0, 0) : this.#decompress(bytes, size);
    if (page.length !== size) throw new Error("a page is not of its declared size");
    return new ByteReader(page);
  }
}
