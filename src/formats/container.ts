// What Parquet, ORC and Avro share: blocks of rows, each of which belongs to the split in which it starts.
import { setImmediate } from "node:timers/promises";
import { at } from "../core/collections.ts";
import { type Fault, isBlamedOn } from "../core/fault.ts";
import { type Document, isDocument, parseExact } from "../core/json.ts";
import { MAX_RECORD_BYTES, OVERSIZE_EXCERPT_BYTES } from "../core/limits.ts";
import { type Column, type Records, recordTooLarge } from "../core/records.ts";
import type { FromLocal } from "../core/zones.ts";
import type { HiveField } from "./hive/types.ts";
import { JsonWriter } from "./json-writer.ts";
import { decoding } from "./limits.ts";
import type { Piece, PieceLimits, RecordFile, Shape } from "./reader.ts";
import { type ReadValue, RowState, type WriteValue } from "./row-values.ts";
import type { StoredType, Wanted } from "./stored-schema.ts";
import { keepsOrder } from "./structs.ts";
import type { Windows } from "./windows.ts";

const SKIPPED_AT_ONCE = 10_000;
/** About how much of a large row group or stripe is held at a time. */
const HELD_BYTES = 16 * 2 ** 20;

export interface Block {
  start: number;
  end: number;
  rows: number;
  /** Returns a function that reads the next row each time it is called. */
  open(row: RowState): ReadValue;
  /** Set if only a part of the block is held. It can then be opened only once. */
  windows?: Windows;
}

/** What the spec and the metastore say about values whose meaning the file does not give. */
export interface DecodeOptions {
  fromLocal: FromLocal;
  binaryAsString: boolean;
  /** The columns of the Hive table that the file belongs to. */
  table?: HiveField[];
  wanted?: Wanted;
  /** Set if days are counted by the Gregorian calendar whatever the file says, as Iceberg counts them. */
  isProleptic?: boolean;
}

/** An open Parquet, ORC or Avro file. */
export interface Container {
  columns?: readonly Column[];
  /** The type of a row as it is decoded. */
  storedType(): StoredType;
  /**
   * The blocks that start from `from` up to `to`, in order. Each is valid until the next is asked for. With `heldBytes`,
   * a block that is much larger than that may come with `windows`, which the caller must refill.
   */
  blocks(from: number, to: number, heldBytes?: number): AsyncIterable<Block>;
}

/** Rows wait as JSON, which is smaller than objects and is what a bulk request needs. */
class Rows {
  readonly json: JsonWriter;
  readonly #ends: number[] = [];
  readonly #faults = new Map<number, Fault>();
  /** Their size before any was cut. */
  bytes = 0;
  #isCut = false;

  constructor(json: JsonWriter) {
    this.json = json;
  }

  get count(): number {
    return this.#ends.length;
  }

  /** Called once a row has been written. */
  endRow(fault: Fault | undefined): void {
    const start = this.#ends.at(-1) ?? 0;
    const size = this.json.length - start;
    const problem = size > MAX_RECORD_BYTES ? recordTooLarge() : fault;
    if (problem) this.#faults.set(this.count, problem);
    if (size > MAX_RECORD_BYTES) {
      const excerpt = this.json.bytes.toString("utf8", start, start + 4 * OVERSIZE_EXCERPT_BYTES);
      this.json.length = start;
      this.json.raw(excerpt.slice(0, OVERSIZE_EXCERPT_BYTES));
      this.#isCut = true;
    }
    this.#ends.push(this.json.length);
    this.bytes += size;
  }

  records(id: Records["id"], meta: Records["meta"]): Records {
    const { bytes } = this.json;
    const raw = (record: number): Buffer =>
      bytes.subarray(record === 0 ? 0 : this.#ends[record - 1], at(this.#ends, record));
    const json = (record: number): Buffer => {
      const fault = this.#faults.get(record);
      if (fault) throw fault;
      return raw(record);
    };
    const document = (record: number): Document => parseExact(json(record).toString()) as Document;
    return { count: this.count, truncated: this.#isCut, id, meta, json, raw, document };
  }
}

/** Where the shape allows, a row goes straight from its columns to JSON. */
function rowWriter(read: ReadValue, shape?: Shape): WriteValue {
  const { fields, write } = read;
  const added = fields && (shape ? shape.appends?.(fields) : {});
  const names = fields && added && [...fields, ...Object.keys(added)];
  if (!write || !names || fields.length === 0 || !keepsOrder(names)) {
    return (json) => {
      const value = read();
      const document = isDocument(value) ? value : { value };
      json.value(shape?.document(document) ?? document);
    };
  }
  if (names.length === fields.length) return write;
  const ending = new JsonWriter();
  ending.raw(`,${JSON.stringify(added).slice(1)}`);
  return (json) => {
    write(json);
    // In place of the closing brace.
    json.length--;
    json.copy(ending, 0, ending.length);
  };
}

interface FileDetails {
  /** Of its format. */
  name: string;
  path: string;
  shape?: Shape;
  columnsOf: Records["columnsOf"];
}

/** One reading of a file, from block to block. */
class Pieces {
  readonly #file: FileDetails;
  readonly #limits: PieceLimits;
  /** The JSON of the last piece. The next is about as large. */
  #last?: JsonWriter;
  /** Those of pieces that are done with. Fresh memory costs a page fault for every few rows. */
  readonly #spare: JsonWriter[] = [];

  constructor(file: FileDetails, limits: PieceLimits) {
    this.#file = file;
    this.#limits = limits;
  }

  async *of(block: Block, skipped: number): AsyncGenerator<Piece> {
    const { name, shape } = this.#file;
    const { maxRecords, maxBytes } = this.#limits;
    const row = new RowState();
    const write = decoding(name, () => rowWriter(block.open(row), shape));
    let done = 0;

    /** Adds rows until there are enough, or more of the file must be read first. */
    function addRows(rows: Rows, isFull: () => boolean): void {
      do {
        row.begin();
        write(rows.json);
        rows.endRow(row.fault);
      } while (++done < block.rows && !isFull() && !block.windows?.areLow);
    }

    while (done < block.rows) {
      const [rows, first] = [new Rows(this.#emptyWriter()), done];
      const last = first < skipped ? Math.min(skipped, first + SKIPPED_AT_ONCE) : first + maxRecords;
      const isFull = (): boolean => done === last || rows.bytes >= maxBytes;
      do {
        if (block.windows?.areLow) await block.windows.refill();
        decoding(name, () => addRows(rows, isFull));
      } while (done < block.rows && !isFull());
      // A long resume must not block the event loop.
      if (first < skipped) await setImmediate(this.#spare.push(rows.json));
      else yield this.#piece(block, rows, first);
    }
  }

  #emptyWriter(): JsonWriter {
    const size = Math.ceil(1.1 * (this.#last?.length ?? 0));
    const json = this.#spare.pop() ?? new JsonWriter(size);
    json.clear(2 * Math.max(size, this.#limits.maxBytes));
    return json;
  }

  #piece({ start, end, rows: total }: Block, rows: Rows, first: number): Piece {
    const { path, columnsOf } = this.#file;
    const [done, earlier] = [first + rows.count, this.#last ? [this.#last] : []];
    const releaseEarlier = (): void => void this.#spare.push(...earlier.splice(0));
    const meta = (record: number): Document => ({ path, offset: start, row: first + record });
    this.#last = rows.json;
    return {
      offset: start,
      next: { offset: start, row: done },
      count: rows.count,
      bytes: rows.bytes,
      storedOffset: start + Math.floor(((end - start) * done) / total),
      provisional: false,
      records: (id) => ({ ...rows.records(id, meta), columnsOf, releaseEarlier }),
    };
  }
}

export function containerFile(name: string, container: Container, path: string, shape?: Shape): RecordFile {
  const columns = shape ? shape.columns(container.columns) : container.columns;
  return {
    splittable: true,
    async *pieces(known, { from, to }, limits) {
      const pieces = new Pieces({ name, path, shape, columnsOf: () => columns }, limits);
      for await (const block of container.blocks(Math.max(known.offset, from), to, limits.heldBytes ?? HELD_BYTES)) {
        let done = block.start === known.offset ? (known.row ?? 0) : 0;
        if (done >= block.rows) continue;
        try {
          for await (const piece of pieces.of(block, done)) {
            done += piece.count;
            yield piece;
          }
        } catch (error) {
          if (!block.windows || !isBlamedOn("file", error)) throw error;
          // A page or a row may be larger than its window. If the file is really corrupt, this fails too.
          block.windows.free();
          for await (const whole of container.blocks(block.start, block.start + 1)) yield* pieces.of(whole, done);
        }
      }
    },
  };
}
