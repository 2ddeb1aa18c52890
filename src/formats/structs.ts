// The structs of Parquet and ORC, whose fields each have columns of their own.
import type { Fault } from "../core/fault.ts";
import { blankDocuments, setOwn, type Value } from "../core/json.ts";
import { CLOSE_OBJECT, JsonWriter } from "./json-writer.ts";
import { type ReadValue, type RowState, writerOf, type WriteValue } from "./row-values.ts";

/** With more fields than this, the state of their readers no longer stays in the CPU's nearest cache. */
const WIDE_ROW = 16;
/** How far a field of a wide row is decoded ahead. */
const AHEAD = { rows: 128, bytes: 2048 };
/** The last value of each field may be huge. Once all fields together hold this much, none decodes ahead. */
const MAX_HELD_BYTES = 16 * 2 ** 20;

/** Decodes one field of many rows at a time, which for a wide row takes half the time of going from column to column. */
class FieldAhead {
  readonly #json = new JsonWriter();
  /** Where each decoded value begins, and then where the last ends. */
  readonly #starts = new Int32Array(AHEAD.rows + 1);
  readonly #row: RowState;
  readonly #write: WriteValue;
  /** Shared by the fields of a row. */
  readonly #held: { bytes: number };
  #faults?: Map<number, Fault>;
  #rowsLeft: number;
  #next = 0;
  #count = 0;

  constructor(row: RowState, write: WriteValue, rows: number, held: { bytes: number }) {
    this.#held = held;
    this.#row = row;
    this.#write = write;
    this.#rowsLeft = rows;
  }

  write(json: JsonWriter): void {
    if (this.#next === this.#count) this.#decode();
    if (this.#faults) this.#row.fault ??= this.#faults.get(this.#next);
    const start = this.#starts[this.#next++] ?? 0;
    const end = this.#starts[this.#next] ?? 0;
    this.#row.addSize(0, end - start);
    json.copy(this.#json, start, end);
  }

  #decode(): void {
    const [row, json, starts] = [this.#row, this.#json, this.#starts];
    const { bytes, fault } = row;
    this.#held.bytes -= json.length;
    const most = this.#held.bytes < MAX_HELD_BYTES ? Math.min(AHEAD.rows, this.#rowsLeft) : 1;
    this.#faults = undefined;
    json.clear(4 * AHEAD.bytes);
    let count = 0;
    do {
      row.begin();
      this.#write(json);
      if (row.fault) (this.#faults ??= new Map()).set(count, row.fault);
      starts[++count] = json.length;
    } while (count < most && json.length < AHEAD.bytes);
    this.#held.bytes += json.length;
    this.#rowsLeft -= count;
    this.#count = count;
    this.#next = 0;
    row.bytes = bytes;
    row.fault = fault;
  }
}

/** False if a name is there twice, or is a number that an object would move to its front. */
export function keepsOrder(names: string[]): boolean {
  const keys = Object.keys(blankDocuments(names)());
  return names.every((name, position) => keys[position] === name);
}

interface Field {
  name: string;
  read: ReadValue;
}

function structWriter(row: RowState, fields: Field[], rows?: number): WriteValue {
  const [openings, held] = [new JsonWriter(), { bytes: 0 }];
  const members = fields.map(({ name, read }, position) => {
    const [start, write] = [openings.length, writerOf(read)];
    openings.raw(`${position === 0 ? "{" : ","}${JSON.stringify(name)}:`);
    const ahead = rows !== undefined && fields.length > WIDE_ROW ? new FieldAhead(row, write, rows, held) : undefined;
    return { start, end: openings.length, write, ahead };
  });
  return (json) => {
    row.addSize(1);
    for (const { start, end, write, ahead } of members) {
      json.copy(openings, start, end);
      if (ahead) ahead.write(json);
      else write(json);
    }
    json.byte(CLOSE_OBJECT);
  };
}

/** `rows` is given for the struct that is the whole row, and says how many times it will be read. */
export function structReader(row: RowState, fields: Field[], rows?: number): ReadValue {
  const names = fields.map(({ name }) => name);
  const blank = blankDocuments(names);
  const readStruct = (): Value => {
    const document = blank();
    row.addSize(1);
    for (const { name, read } of fields) setOwn(document, name, read());
    return document;
  };
  if (fields.length === 0 || !keepsOrder(names)) return readStruct;
  return Object.assign(readStruct, { write: structWriter(row, fields, rows), fields: names });
}
