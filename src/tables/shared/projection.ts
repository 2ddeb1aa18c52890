// Fits the rows of a file to the table's current schema, through every rename, reordering and widening since it was written.
import { excerpt, unreadableFile } from "../../core/fault.ts";
import { blankDocuments, type Document, getOwn, parseExact, setOwn, type Value } from "../../core/json.ts";
import type { FromLocal } from "../../core/zones.ts";
import { base64Of, dateOf, doubleOf, timeOfDay, utf8Of, uuidOf } from "../../formats/exact-values.ts";
import { named } from "../../formats/hive/table-rows.ts";
import { keyText } from "../../formats/map-keys.ts";
import type { StoredField, StoredType, Wanted } from "../../formats/stored-schema.ts";
import { variantOf } from "../../formats/variant.ts";
import { asText } from "../../transforms/convert.ts";
import { allFields, type TableField, type TableType } from "./types.ts";
import { inZone, rescaled } from "./values.ts";

/** It is never given a null. It may throw a Fault that blames the record. */
export type Convert = (value: Value) => Value;

export interface Projection {
  fields: TableField[];
  /** The file's partition values, for the columns that it need not hold. Timestamps with no zone are as if in UTC. */
  constants?: Map<TableField, Value>;
  /** Absent if timestamps with no zone are in UTC. */
  fromLocal?: FromLocal;
}

export interface RowProjection {
  convert: Convert;
  /** Set if all that `convert` does is to add these columns at the end. */
  appended?: Document;
}

/** Where a column of the table comes from. With no `from`, it is a constant. */
interface Source {
  name: string;
  from?: string;
  convert: Convert;
}

/** Stands for a conversion that changes nothing, so that most files' rows are passed on as they are decoded. */
export const same: Convert = (value) => value;

const orNull = (convert: Convert): Convert =>
  convert === same ? same : (value) => (value === null ? null : convert(value));
const bytesOf = (value: Value): Buffer => Buffer.from(value as string, "base64");
const numberIn = (value: Value): number => Number(asText(value));

/** By the table's type and the file's. A float is decoded as its shortest decimal, which is not the double that it equals. */
const CONVERSIONS: Partial<Record<`${TableType["kind"]} from ${StoredType["kind"]}`, Convert>> = {
  "double from float": (value) => doubleOf(Math.fround(numberIn(value))),
  "double from integer": (value) => doubleOf(numberIn(value)),
  "date from integer": (value) => dateOf(numberIn(value)),
  "timestamp from date": (value) => `${value as string}T00:00:00Z`,
  "instant from timestamp": same,
  "time from text": same,
  "time from integer": (value) => timeOfDay(BigInt(asText(value)), 6),
  "uuid from text": same,
  "uuid from binary": (value) => uuidOf(bytesOf(value)),
  "text from binary": (value) => utf8Of(bytesOf(value)),
  "binary from text": (value) => base64Of(Buffer.from(value as string)),
  "variant from struct": variantOf,
};

function leafConverter(stored: StoredType, type: TableType): Convert | undefined {
  if (type.kind === "void") return () => null;
  if (type.kind === "any" || stored.kind === "other") return same;
  if (type.kind !== "decimal") {
    return type.kind === stored.kind ? same : CONVERSIONS[`${type.kind} from ${stored.kind}`];
  }
  const scale = stored.kind === "decimal" ? stored.scale : stored.kind === "integer" ? 0 : Infinity;
  if (scale > type.scale) return undefined;
  return scale === type.scale ? same : (value) => rescaled(asText(value), type.scale) ?? value;
}

/** Map keys of these types are decoded as they are, and those of the others as their JSON. */
const TEXTUAL = new Set<StoredType["kind"]>(["text", "binary", "date", "timestamp", "float", "double"]);

class Projector {
  readonly #projection: Projection;

  constructor(projection: Projection) {
    this.#projection = projection;
  }

  struct(stored: StoredField[], fields: TableField[], prefix: string): RowProjection {
    const byId = new Map(stored.flatMap((field) => (field.id === undefined ? [] : [[field.id, field]])));
    const sources = fields.map((field): Source => {
      const [{ name }, from, column] = [field, this.#sourceOf(field, stored, byId), prefix + field.name];
      if (from) return { name, from: from.name, convert: this.#converter(from.type, field.type, column) };
      if (field.isNeeded) throw unreadableFile(`It lacks the column "${excerpt(column, 100)}".`);
      const value = this.#absent(field);
      return { name, convert: () => value };
    });
    const blank = blankDocuments(fields.map(({ name }) => name));
    const convert: Convert = (value) => {
      const document = blank();
      // Each field is already the document's own, so that even `__proto__` can be assigned.
      for (const { name, from, convert } of sources) {
        document[name] = convert(from === undefined ? null : (getOwn(value as Document, from) ?? null));
      }
      return document;
    };

    const isKept = ({ name }: StoredField, index: number): boolean =>
      sources[index]?.name === name && sources[index].from === name && sources[index].convert === same;
    if (!stored.every(isKept)) return { convert };
    const rest = sources.slice(stored.length);
    if (rest.some(({ from }) => from !== undefined)) return { convert };
    const appended = Object.fromEntries(rest.map((each) => [each.name, each.convert(null)]));
    return { convert: rest.length === 0 ? same : convert, appended };
  }

  /** A column that has an id is never found by its name, which a dropped column may have had. */
  #sourceOf(field: TableField, stored: StoredField[], byId: Map<number, StoredField>): StoredField | undefined {
    const { id, storedNames = [] } = field;
    if (id !== undefined && byId.has(id)) return byId.get(id);
    if (this.#projection.constants?.has(field) || storedNames.length === 0) return undefined;
    const candidates = id === undefined ? stored : stored.filter((each) => each.id === undefined);
    const exact = candidates.find(({ name }) => storedNames.includes(name));
    // Delta matches names in any case, and Iceberg does not.
    return exact ?? (id === undefined ? named(candidates, storedNames[0] ?? "") : undefined);
  }

  #absent(field: TableField): Value {
    const { type, initial = "null" } = field;
    const constant = this.#projection.constants?.get(field);
    const value = constant === undefined ? parseExact(initial) : constant;
    if (value === null) return null;
    return type.kind === "struct" ? this.struct([], type.fields, "").convert({}) : this.#zoned(same, type)(value);
  }

  #converter(stored: StoredType, type: TableType, column: string): Convert {
    const convert = this.#nested(stored, type, column) ?? leafConverter(stored, type);
    if (convert) return orNull(this.#zoned(convert, type));
    const types = `is of the type ${stored.kind}, which cannot be read as the table's ${type.kind}`;
    throw unreadableFile(`Its column "${excerpt(column, 100)}" ${types}. Rewrite the file.`);
  }

  #zoned(convert: Convert, type: TableType): Convert {
    const { fromLocal } = this.#projection;
    return fromLocal && type.kind === "timestamp" ? (value) => inZone(convert(value) as string, fromLocal) : convert;
  }

  #nested(stored: StoredType, type: TableType, column: string): Convert | undefined {
    if (type.kind === "struct" && stored.kind === "struct") {
      return this.struct(stored.fields, type.fields, `${column}.`).convert;
    }
    if (type.kind === "list" && stored.kind === "list") {
      const convert = this.#converter(stored.element, type.element, column);
      return convert === same ? same : (value) => (value as Value[]).map(convert);
    }
    if (type.kind !== "map") return undefined;
    if (stored.kind === "map") {
      const [key, value] = [
        this.#converter(stored.key, type.key, column),
        this.#converter(stored.value, type.value, column),
      ];
      if (key === same && value === same) return same;
      const keyOf =
        key === same || TEXTUAL.has(stored.key.kind) ? key : (text: Value) => key(parseExact(text as string));
      return (map) => mapOf(Object.entries(map as Document), keyOf, value);
    }
    // Avro's own maps have only text for keys, so Iceberg writes the others as lists of pairs.
    const [key, value] = stored.kind === "list" && stored.element.kind === "struct" ? stored.element.fields : [];
    if (!key || !value) return undefined;
    const [keyOf, valueOf] = [
      this.#converter(key.type, type.key, column),
      this.#converter(value.type, type.value, column),
    ];
    const entryOf = (pair: Document | null): [Value, Value] => [pair?.[key.name] ?? null, pair?.[value.name] ?? null];
    return (pairs) => mapOf((pairs as Document[]).map(entryOf), keyOf, valueOf);
  }
}

function mapOf(entries: [Value, Value][], keyOf: Convert, valueOf: Convert): Document {
  const map: Document = {};
  for (const [key, value] of entries) setOwn(map, keyText(keyOf(key)), valueOf(value));
  return map;
}

/** Throws a Fault that blames the file if a column cannot be read as the table's type. */
export function projector(stored: StoredType, projection: Projection): RowProjection {
  if (stored.kind !== "struct") throw unreadableFile("Its rows have no columns.");
  const { convert, appended } = new Projector(projection).struct(stored.fields, projection.fields, "");
  return { convert: orNull(convert), appended };
}

/** The members of a map's entries and of a variant, which the table's schema does not list. */
const UNLISTED = new Set(["key", "value", "metadata", "typed_value"]);

/** Passes over dropped columns and statistics. It errs towards decoding a column, which only costs time. */
export function wantedBy(fields: TableField[]): Wanted {
  const all = allFields(fields);
  const ids = new Set(all.flatMap(({ id }) => id ?? []));
  const names = new Set(all.flatMap(({ storedNames = [] }) => storedNames.map((name) => name.toLowerCase())));
  return (path, id) =>
    path.some((name, depth) => depth > 0 && UNLISTED.has(name)) ||
    (id !== undefined && ids.size > 0 ? ids.has(id) : names.has(path.at(-1)?.toLowerCase() ?? ""));
}
