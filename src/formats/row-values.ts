// What the readers of Parquet, ORC and Avro put a row's values together with.
import { type Fault, isBlamedOn } from "../core/fault.ts";
import type { Value } from "../core/json.ts";
import { formatBytes } from "../core/units.ts";
import type { JsonWriter } from "./json-writer.ts";
import { MAX_BLOCK_BYTES, pastLimit } from "./limits.ts";
import { keyText } from "./map-keys.ts";

/** About what any value takes in memory, besides its text. */
const VALUE_BYTES = 16;

export type WriteValue = (json: JsonWriter) => void;

/** Gives a field's next value. */
export interface ReadValue {
  (): Value;
  /** Moves past the same value, and writes its JSON without building it. */
  write?: WriteValue;
  /** The names of a struct's fields. */
  fields?: string[];
}

export const withWriter = (read: () => Value, write: WriteValue): ReadValue => Object.assign(read, { write });
export const writerOf = (read: ReadValue): WriteValue => read.write ?? ((json) => json.value(read()));

/** The size and the first fault of the row that is being decoded. */
export class RowState {
  bytes = 0;
  fault?: Fault;

  begin(): void {
    this.bytes = 0;
    this.fault = undefined;
  }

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
      return this.#failed(error);
    }
  }

  /** A map's key as text. One that is refused fails only its own row. */
  keyText(key: Value): string {
    return typeof key === "string" ? key : ((this.value(() => keyText(key)) as string | null) ?? "");
  }

  /** Like `value`. If `write` throws, it must have written nothing. */
  write(json: JsonWriter, write: WriteValue): void {
    const start = json.length;
    try {
      write(json);
      // A number's digits are within VALUE_BYTES, or nearly.
      this.addSize(1, Math.max(0, json.length - start - 2 * VALUE_BYTES));
    } catch (error) {
      json.value(this.#failed(error));
    }
  }

  #failed(error: unknown): null {
    if (!isBlamedOn("record", error)) throw error;
    this.fault ??= error;
    return null;
  }
}

export function mapped<T>(next: () => T, convert: (stored: T) => Value): () => Value {
  return () => convert(next());
}

/** A converted value takes several times its stored size, and a large dictionary's values are seldom used twice. */
const MAX_CACHED = { values: 2048, bytes: 64 * 1024 };

export function checkedIndex(index: number, count: number): number {
  if (!(index >= 0 && index < count)) throw new Error("a value is not in its dictionary");
  return index;
}

export type Dictionary = (index: number) => Value;

/** Looks up a dictionary-encoded column's values. Only a small dictionary caches them once they are converted. */
export function dictionaryOf(count: number, bytes: number, convert: (index: number) => Value): Dictionary {
  const cache = count <= MAX_CACHED.values && bytes <= MAX_CACHED.bytes ? new Array<Value>(count) : undefined;
  return (index) => {
    checkedIndex(index, count);
    return cache ? (cache[index] ??= convert(index)) : convert(index);
  };
}
