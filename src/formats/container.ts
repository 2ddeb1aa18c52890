// What Parquet, ORC and Avro share: blocks of rows, each of which belongs to the split in which it starts.
import { setImmediate } from "node:timers/promises";
import { at, sum } from "../core/collections.ts";
import { type Fault, isBlamedOn } from "../core/fault.ts";
import { type Document, isDocument, parseExact, setOwn, type Value } from "../core/json.ts";
import { MAX_RECORD_BYTES, OVERSIZE_EXCERPT_BYTES } from "../core/limits.ts";
import { requireMemory } from "../core/memory-limit.ts";
import { type Column, type Records, recordTooLarge } from "../core/records.ts";
import { formatBytes } from "../core/units.ts";
import type { FromLocal } from "../core/zones.ts";
import type { HiveField } from "./hive/types.ts";
import { checkSize, corrupt, decoding, MAX_BLOCK_BYTES, MAX_GROUP_BYTES, pastLimit } from "./limits.ts";
import type { Piece, PieceLimits, RecordFile, Shape } from "./reader.ts";
import { readRange, type StoredFile } from "./stored-file.ts";
import type { StoredType, Wanted } from "./stored-schema.ts";

/** About what any value takes in memory, besides its text. */
const VALUE_BYTES = 16;
const SKIPPED_AT_ONCE = 10_000;

/** The size and the first fault of the row that is being decoded. */
export class RowState {
  bytes = 0;
  fault?: Fault;

  /** Adds to the row's size, and throws before it exhausts memory: a few bytes can declare a list of a billion nulls. */
  addSize(values: number, text = 0): void {
    if ((this.bytes += values * VALUE_BYTES + text) > MAX_BLOCK_BYTES) {
      throw pastLimit("One row expands", formatBytes(MAX_BLOCK_BYTES));
    }
  }

  /** A value that cannot be converted fails only its own row. `read` must have moved past it before it throws. */
  value(read: () => Value): Value {
    try {
      const value = read();
      this.addSize(1, typeof value === "string" ? value.length : 0);
      return value;
    } catch (error) {
      if (!isBlamedOn("record", error)) throw error;
      this.fault ??= error;
      return null;
    }
  }
}

/** Reads a struct of Parquet or ORC, whose fields each have a column of their own. */
export function structReader(row: RowState, fields: { name: string; read: () => Value }[]): () => Value {
  return () => {
    const document: Document = {};
    row.addSize(1);
    for (const { name, read } of fields) setOwn(document, name, read());
    return document;
  };
}

export function mapped<T>(next: () => T, convert: (stored: T) => Value): () => Value {
  return () => convert(next());
}

/** A converted value takes several times its stored size, and a large dictionary's values are seldom used twice. */
const MAX_CACHED = { values: 2048, bytes: 64 * 1024 };

/** Looks up a dictionary-encoded column's values. Only a small dictionary caches them once they are converted. */
export function dictionaryOf(count: number, bytes: number, convert: (index: number) => Value): Dictionary {
  const cache = count <= MAX_CACHED.values && bytes <= MAX_CACHED.bytes ? new Array<Value>(count) : undefined;
  return (index) => {
    if (!(index >= 0 && index < count)) throw new Error("a value is not in its dictionary");
    return cache ? (cache[index] ??= convert(index)) : convert(index);
  };
}

export type Dictionary = (index: number) => Value;

export interface Block {
  start: number;
  end: number;
  rows: number;
  /** Returns a function that reads the next row each time it is called. */
  open(row: RowState): () => Value;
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
  /** How many rows lie in the blocks that start before an offset. */
  rowsBefore(offset: number): Promise<number>;
  /** The blocks that start from `from` up to `to`, in order. Each is valid until the next is asked for. */
  blocks(from: number, to: number): AsyncIterable<Block>;
}

export interface Group extends Omit<Block, "open"> {
  open(bytes: Buffer, row: RowState): () => Value;
}

/** For Parquet and ORC, whose footers list their row groups or stripes. One is held at a time, compressed. */
export function listedGroups(name: string, file: StoredFile, groups: Group[]): Omit<Container, "storedType"> {
  const filled = groups.filter(({ rows }) => rows !== 0).sort((first, second) => first.start - second.start);
  filled.forEach(({ start, end, rows }, index) => {
    checkSize("a group of rows", end - start, MAX_GROUP_BYTES);
    const isSound = rows > 0 && start > (filled[index - 1]?.start ?? 0) && end <= file.length;
    if (!isSound) throw corrupt(name, "its footer lists rows that are not in the file");
  });
  return {
    rowsBefore: (offset) => Promise.resolve(sum(filled, ({ start, rows }) => (start < offset ? rows : 0))),
    async *blocks(from, to) {
      for (const group of filled.filter(({ start }) => start >= from && start < to)) {
        requireMemory(`In ${file.path ?? "a file"}, a group of rows`, group.end - group.start);
        const bytes = await readRange(file, group.start, group.end);
        yield { ...group, open: (row) => group.open(bytes, row) };
        // Frees it now. The collector would wait until several were held.
        bytes.buffer.transfer(0);
      }
    },
  };
}

/** Rows wait as JSON text, which is smaller than objects and is what a bulk request needs. */
class Rows {
  readonly texts: string[] = [];
  readonly #faults = new Map<number, Fault>();
  bytes = 0;
  #isCut = false;

  add(document: Document, fault: Fault | undefined): void {
    const text = JSON.stringify(document);
    const isOversize = 3 * text.length > MAX_RECORD_BYTES && Buffer.byteLength(text) > MAX_RECORD_BYTES;
    const problem = isOversize ? recordTooLarge() : fault;
    if (problem) this.#faults.set(this.texts.length, problem);
    this.#isCut ||= isOversize;
    this.texts.push(isOversize ? text.slice(0, OVERSIZE_EXCERPT_BYTES) : text);
    this.bytes += text.length;
  }

  records(id: Records["id"], meta: Records["meta"]): Records {
    const json = (record: number): string => {
      const fault = this.#faults.get(record);
      if (fault) throw fault;
      return at(this.texts, record);
    };
    return {
      count: this.texts.length,
      truncated: this.#isCut,
      id,
      meta,
      json,
      document: (record) => parseExact(json(record)) as Document,
      raw: (record) => Buffer.from(at(this.texts, record)),
    };
  }
}

/** Yields undefined now and then while it skips rows, so that a long resume does not block the event loop. */
function* piecesOf(
  block: Block,
  skipped: number,
  limits: PieceLimits,
  { path, shape, columnsOf }: { path: string; shape?: Shape; columnsOf: Records["columnsOf"] },
): Generator<Piece | undefined> {
  const { start, end, rows: total } = block;
  const row = new RowState();
  const read = block.open(row);
  const nextRow = (): Value => {
    row.bytes = 0;
    row.fault = undefined;
    return read();
  };
  let done = 0;
  while (done < skipped) {
    nextRow();
    if (++done % SKIPPED_AT_ONCE === 0) yield;
  }
  while (done < total) {
    const [rows, first] = [new Rows(), done];
    for (; done < total && done - first < limits.maxRecords && rows.bytes < limits.maxBytes; done++) {
      const value = nextRow();
      const document = isDocument(value) ? value : { value };
      rows.add(shape?.document(document) ?? document, row.fault);
    }
    yield {
      offset: start,
      next: { offset: start, row: done },
      count: done - first,
      bytes: rows.bytes,
      storedOffset: start + Math.floor(((end - start) * done) / total),
      provisional: false,
      records: (id) => ({ ...rows.records(id, (record) => ({ path, offset: start, row: first + record })), columnsOf }),
    };
  }
}

export function containerFile(name: string, container: Container, path: string, shape?: Shape): RecordFile {
  const columns = shape ? shape.columns(container.columns) : container.columns;
  return {
    splittable: true,
    async *pieces(known, { from, to }, limits) {
      for await (const block of container.blocks(Math.max(known.offset, from), to)) {
        const skipped = block.start === known.offset ? (known.row ?? 0) : 0;
        if (skipped >= block.rows) continue;
        const pieces = piecesOf(block, skipped, limits, { path, shape, columnsOf: () => columns });
        for (let next; !(next = decoding(name, () => pieces.next())).done;) {
          if (next.value) yield next.value;
          else await setImmediate();
        }
      }
    },
  };
}
