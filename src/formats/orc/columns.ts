// Compiles a stripe's columns into a function that reads one row.
import { at } from "../../core/collections.ts";
import { unreadableFile } from "../../core/fault.ts";
import { type Document, setOwn, type Value } from "../../core/json.ts";
import type { FromLocal } from "../../core/zones.ts";
import { ByteReader } from "../byte-reader.ts";
import { base64Of, dateConverter, decimalOf, doubleOf, floatOf, utf8Of, wholeNumberOf } from "../exact-values.ts";
import { CLOSE_ARRAY, COMMA, OPEN_ARRAY } from "../json-writer.ts";
import { checkCount, checkSize, MAX_BLOCK_BYTES, MAX_GROUP_BYTES, type MemoryBudget } from "../limits.ts";
import {
  checkedIndex,
  dictionaryOf,
  mapped,
  type ReadValue,
  type RowState,
  withWriter,
  writerOf,
} from "../row-values.ts";
import { structReader } from "../structs.ts";
import { KINDS, type Message, type OrcType } from "./metadata.ts";
import { booleanRuns, byteRuns, type Integer, integerRuns, Stream, unzigzag, varint } from "./runs.ts";
import { type Calendar, timestampsIn } from "./times.ts";

export interface Stripe {
  /** Known to form a tree. */
  types: OrcType[];
  encodings: Message[];
  rows: number;
  zone: string;
  calendar: Calendar;
  fromLocal: FromLocal;
  budget: MemoryBudget;
  stream(column: number, kind: number): Stream | undefined;
}

const STREAMS = { present: 0, data: 1, length: 2, dictionary: 3, secondary: 5 };

class ColumnCompiler {
  readonly #stripe: Stripe;
  readonly #row: RowState;

  constructor(stripe: Stripe, row: RowState) {
    this.#stripe = stripe;
    this.#row = row;
  }

  column(id: number): ReadValue {
    const type = at(this.#stripe.types, id);
    const children = type.children.map((child) => this.column(child));
    const present = this.#nested(id, type, children) ?? this.#guarded(this.#primitive(id, type));
    const presence = this.#stripe.stream(id, STREAMS.present);
    if (!presence) return present;
    const isPresent = booleanRuns(presence);
    const write = writerOf(present);
    return withWriter(
      () => (isPresent() ? present() : null),
      (json) => (isPresent() ? write(json) : json.value(null)),
    );
  }

  #guarded(read: ReadValue): ReadValue {
    const write = writerOf(read);
    return withWriter(
      () => this.#row.value(read),
      (json) => this.#row.write(json, write),
    );
  }

  #nested(id: number, { kind, names }: OrcType, children: ReadValue[]): ReadValue | undefined {
    switch (KINDS[kind]) {
      case "struct": {
        const fields = children.map((read, index) => ({ name: at(names, index), read }));
        const isEveryRow = id === 0 && !this.#stripe.stream(id, STREAMS.present);
        return structReader(this.#row, fields, isEveryRow ? this.#stripe.rows : undefined);
      }
      case "list":
        return listReader(this.#counts(id), at(children, 0));
      case "map": {
        const [count, key, value] = [this.#counts(id), at(children, 0), at(children, 1)];
        return () => {
          const map: Document = {};
          for (let left = count(); left > 0; left--) setOwn(map, this.#row.keyText(key()), value());
          return map;
        };
      }
      case "union": {
        const tag = byteRuns(this.#stream(id, "data"));
        return () => at(children, tag())();
      }
      default:
        return undefined;
    }
  }

  #primitive(id: number, { kind, scale: declared }: OrcType): ReadValue {
    const { calendar, zone, fromLocal } = this.#stripe;
    const data = this.#stream(id, "data");
    switch (KINDS[kind]) {
      case "boolean":
        return booleanRuns(data);
      case "byte":
        return mapped(byteRuns(data), (byte) => (byte << 24) >> 24);
      case "short":
      case "int":
      case "long":
        return mapped(this.#integers(id, "data", true), wholeNumberOf);
      case "float":
        return () => floatOf(data.float(4));
      case "double":
        return () => doubleOf(data.float(8));
      case "string":
      case "varchar":
      case "char":
        return this.#texts(id, utf8Of);
      case "binary":
        return this.#texts(id, base64Of);
      case "date":
        return mapped(this.#integers(id, "data", true), dateConverter(calendar.isJulian));
      case "decimal": {
        const scale = this.#integers(id, "secondary", true);
        return () => padded(unzigzag(varint(data)), Number(scale()), declared);
      }
      case "timestamp":
      case "instant": {
        const format =
          KINDS[kind] === "instant" ? timestampsIn("UTC", calendar) : timestampsIn(zone, calendar, fromLocal);
        const [seconds, nanoseconds] = [this.#integers(id, "data", true), this.#integers(id, "secondary", false)];
        return () => format(seconds(), nanoseconds());
      }
      default:
        throw unreadableFile(
          `It has a column of ORC type ${kind}, which cannot be read. Write it without that column.`,
        );
    }
  }

  #texts(id: number, convert: (bytes: Buffer) => Value): ReadValue {
    const { encodings, budget } = this.#stripe;
    const encoding = at(encodings, id);
    const isDirect = encoding.number(1) % 2 === 0;
    const [bytes, length] = [this.#stream(id, isDirect ? "data" : "dictionary"), this.#integers(id, "length", false)];
    const isText = convert === utf8Of;
    if (isDirect) {
      const read = (): Value => convert(bytes.take(Number(length())));
      return isText ? withWriter(read, (json) => bytes.writeText(Number(length()), json)) : read;
    }
    const count = checkCount("a dictionary", encoding.number(2));
    budget.take(4 * count);
    const starts = new Uint32Array(count + 1);
    let total = 0;
    for (let index = 1; index <= count; index++) {
      starts[index] = total += checkSize("a value", Number(length()), MAX_BLOCK_BYTES);
    }
    budget.take(total);
    const entries = bytes.take(total, MAX_GROUP_BYTES);
    const dictionary = dictionaryOf(count, total, (index) =>
      convert(entries.subarray(starts[index], starts[index + 1])),
    );
    const nextIndex = this.#integers(id, "data", false);
    const read = (): Value => dictionary(Number(nextIndex()));
    if (!isText) return read;
    return withWriter(read, (json) => {
      const index = checkedIndex(Number(nextIndex()), count);
      json.utf8(entries, starts[index] ?? 0, starts[index + 1] ?? 0);
    });
  }

  #counts(id: number): () => number {
    const next = this.#integers(id, "length", false);
    return () => {
      const count = Number(next());
      if (count < 0) throw new Error("a list has a negative length");
      this.#row.addSize(count + 1);
      return count;
    };
  }

  #integers(id: number, kind: keyof typeof STREAMS, isSigned: boolean): () => Integer {
    return integerRuns(this.#stream(id, kind), at(this.#stripe.encodings, id).number(1) < 2 ? 1 : 2, isSigned);
  }

  /** A stream with nothing in it may be left out. */
  #stream(id: number, kind: keyof typeof STREAMS): Stream {
    return this.#stripe.stream(id, STREAMS[kind]) ?? new Stream(new ByteReader(Buffer.alloc(0)), undefined);
  }
}

function listReader(count: () => number, read: ReadValue): ReadValue {
  const write = writerOf(read);
  const readList = (): Value => {
    const items = [];
    for (let left = count(); left > 0; left--) items.push(read());
    return items;
  };
  return withWriter(readList, (json) => {
    json.byte(OPEN_ARRAY);
    for (let left = count(); left > 0; left--) {
      write(json);
      if (left > 1) json.byte(COMMA);
    }
    json.byte(CLOSE_ARRAY);
  });
}

/** Some writers drop a decimal's last zeros, and a dynamic mapping would take 5.00 for an integer. */
function padded(unscaled: Integer, scale: number, declared: number): Value {
  const zeros = declared - scale;
  return zeros > 0 && zeros <= 38
    ? decimalOf(BigInt(unscaled) * 10n ** BigInt(zeros), declared)
    : decimalOf(unscaled, scale);
}

export const rowReader = (stripe: Stripe, row: RowState): ReadValue => new ColumnCompiler(stripe, row).column(0);
