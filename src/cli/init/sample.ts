// Works out mappings from a sample of records, and the steps that give text its types.
import { range, sum } from "../../core/collections.ts";
import { type Fault, isBlamedOn } from "../../core/fault.ts";
import type { Document, Value } from "../../core/json.ts";
import type { Column, Records } from "../../core/records.ts";
import { plural } from "../../core/units.ts";
import { STRICT_LONG } from "../../elasticsearch/dynamic-templates.ts";
import { columnKinds, type FieldKind, kindOf, valuesIn } from "../../elasticsearch/field-kinds.ts";
import { ancestorsOf, type Mappings } from "../../elasticsearch/mapped-fields.ts";
import { type Draft, unique } from "./draft.ts";
import { defaultMapping, fieldNameOf, isMetadata, mappingsOf } from "./mappings.ts";

export const SAMPLE_RECORDS = 10_000;
export const SAMPLE_BYTES = 32 * 2 ** 20;
/** An index takes 1,000 fields, and a text field counts twice. */
const MAX_MAPPED_FIELDS = 450;
const MAX_SEEN_FIELDS = 10_000;

const DAY = String.raw`\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])`;
const SPACED_TIMES = "strict_date_optional_time||uuuu-MM-dd HH:mm[:ss][.SSSSSSSSS][.SSSSSS][.SSS][XXX][X]";

/** What a text looks like. The first that matches decides. */
const SHAPES = {
  blank: /^\s*$/,
  // A number would lose leading zeros, or the last of so many digits.
  code: /^\s*([+-]?0\d+|\d{19,})\s*$/,
  integer: /^\s*[+\-\u2212]?\d{1,18}\s*$/,
  // One and a bit in London, and over a thousand in Lisbon.
  grouped: /^\s*[+\-\u2212]?[1-9]\d{0,2}\.\d{3}\s*$/,
  float: /^\s*[+\-\u2212]?(\d*\.\d+|\d+(\.\d*)?e[+-]?\d{1,3})\s*$/i,
  boolean: /^\s*(true|false)\s*$/i,
  date: new RegExp(String.raw`^${DAY}(T\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:?\d\d)?)?$`),
  spacedTime: new RegExp(String.raw`^${DAY} \d\d:\d\d(:\d\d(\.(\d{3}){1,3})?)?(Z|[+-]\d\d(:?\d\d)?)?$`),
  localDate:
    /^\s*(\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d{4}[-/.]\d{1,2}[-/.]\d|\d{1,2}[- ]\p{L}{3,9}\.?[- ]\d{2,4}|\p{L}{3,9}\.? \d{1,2}, \d{4})([ T,].{0,24})?$/u,
  // Digits of any script, with separators, a currency, a percent sign or a short unit.
  localNumber: /^[\s(+\-\u2212\p{Sc}]{0,4}\p{Nd}[\p{Nd}.,．'’\s]{0,30}([\p{Sc}%)-]|\s\p{L}{1,3})?[\s)]{0,2}$/u,
  missing: /^\s*(#?n\/?a|null|none|nan|\\N|-+)\s*$/i,
};
type Shape = keyof typeof SHAPES | "text";

export function shapeOf(text: string): Shape {
  if (text.length > 64) return "text";
  return (Object.keys(SHAPES) as (keyof typeof SHAPES)[]).find((shape) => SHAPES[shape].test(text)) ?? "text";
}

interface Guess {
  mapping?: Mappings;
  conversion?: "integer" | "float" | "boolean";
  /** Why the field is not what its values suggest. */
  doubt?: string;
}

/** How many of a field's values there are of each kind or, for texts, of each shape. */
type Counts = Map<string, number>;

const areAmong = (seen: Counts, ...allowed: string[]): boolean => seen.keys().every((each) => allowed.includes(each));
const WIDEST_FIRST: FieldKind[] = ["number", "unsigned", "id", "whole"];

/** Whether at least half of a field's values are of some classes. */
const areMostly = (counts: Counts, ...wanted: string[]): boolean =>
  2 * sum(wanted, (each) => counts.get(each) ?? 0) >= sum(counts.values(), Number) - (counts.get("missing") ?? 0) &&
  wanted.some((each) => counts.has(each));

function guessText(shapes: Counts, isUntyped: boolean): Guess {
  const asText = (doubt?: string): Guess => ({ mapping: defaultMapping("text"), doubt });
  if (shapes.size === 0) return asText();
  if (areAmong(shapes, "date", "spacedTime")) {
    return { mapping: { ...defaultMapping("date"), ...(shapes.has("spacedTime") && { format: SPACED_TIMES }) } };
  }
  if (areMostly(shapes, "date", "spacedTime", "localDate")) {
    return asText("holds dates, but not only in ISO 8601, and so stays text. Add a `date` step with their format");
  }
  if (!isUntyped) return asText();
  if (areAmong(shapes, "boolean")) return { mapping: defaultMapping("boolean"), conversion: "boolean" };
  if (areAmong(shapes, "integer")) return { mapping: STRICT_LONG, conversion: "integer" };
  if (areAmong(shapes, "integer", "grouped", "float") && shapes.has("float")) {
    return { mapping: defaultMapping("number"), conversion: "float" };
  }
  if (shapes.has("code") || !areMostly(shapes, "integer", "grouped", "float", "localNumber")) return asText();
  return asText(
    "holds numbers, but also words, units or separators that can be read in two ways, and so stays text. Clean it with a `set` step, and `convert` it",
  );
}

function guess(seen: Counts, isUntyped: boolean): Guess {
  if (seen.has("object")) {
    const doubt = "is an object in some records and a value in others, so it is stored and not indexed";
    return seen.size === 1 ? {} : { mapping: { type: "object", enabled: false }, doubt };
  }
  if (seen.has("vector")) return {};
  if (seen.size > 0 && areAmong(seen, "truth")) return { mapping: defaultMapping("boolean") };
  const widest = WIDEST_FIRST.find((kind) => seen.has(kind));
  if (widest && areAmong(seen, ...WIDEST_FIRST)) {
    return { mapping: widest === "whole" ? STRICT_LONG : defaultMapping(widest) };
  }
  return guessText(seen, isUntyped);
}

function classOf(value: Value): string {
  if (typeof value === "string") return shapeOf(value);
  return typeof value === "boolean" ? "truth" : kindOf(value);
}

export class Sample {
  records = 0;
  rejected = 0;
  firstFault?: Fault;
  /** The top-level names, which the records' schema or header may have given. */
  readonly names = new Set<string>();
  readonly #seen = new Map<string, Counts>();
  readonly #declared = new Map<string, FieldKind>();
  readonly #schemas = new WeakSet<readonly Column[]>();
  /** Whether every value is text, as in CSV. */
  readonly #isUntyped: boolean;

  constructor(isUntyped = false) {
    this.#isUntyped = isUntyped;
  }

  add(records: Records): void {
    for (const record of range(records.count)) {
      try {
        if ((records.kindOf?.(record) ?? "write") !== "write") continue;
        this.#addDocument(records.document(record), records.columnsOf?.(record));
        this.records++;
      } catch (fault) {
        if (!isBlamedOn("record", fault)) throw fault;
        this.rejected++;
        this.firstFault ??= fault;
      }
    }
  }

  /** A schema's types count for more than any value. */
  declare(columns: readonly Column[]): void {
    if (this.#schemas.has(columns)) return;
    this.#schemas.add(columns);
    for (const { name } of columns) if (this.names.size < MAX_SEEN_FIELDS) this.names.add(name);
    for (const [name, kind] of columnKinds(columns)) this.#declared.set(name, kind);
  }

  /** A top-level column's name after the sync's steps. */
  fieldOf(column: string): string {
    return this.#renames().get(column) ?? column;
  }

  /** The shapes of a field's texts, and the kinds of its other values. */
  classesOf(field: string): ReadonlySet<string> {
    return new Set(this.#seen.get(field)?.keys());
  }

  /** Adds an EsIndex that maps the sample's fields, and a sync of the source. */
  addSync(draft: Draft, kind: string, subject: string, source: object): object {
    const renames = this.#renames();
    const fields: [string, Mappings | undefined][] = [];
    const [conversions, doubts, unindexed] = [new Map<string, string>(), [] as string[], new Set<string>()];
    for (const name of new Set([...this.#seen.keys(), ...this.#declared.keys()])) {
      const [top = name] = [name, ...ancestorsOf(name)].filter((each) => renames.has(each));
      const field = (renames.get(top) ?? top) + name.slice(top.length);
      if (
        ancestorsOf(field).some((ancestor) => unindexed.has(ancestor)) ||
        field.split(".").some((part) => !part.trim())
      ) {
        continue;
      }
      const declared = this.#declared.get(name);
      const seen = this.#seen.get(name) ?? new Map<string, number>();
      const { mapping, conversion, doubt }: Guess =
        declared && !seen.has("vector") ? { mapping: defaultMapping(declared) } : guess(seen, this.#isUntyped);
      if (mapping?.enabled === false) unindexed.add(field);
      if (mapping) fields.push([field, mapping]);
      if (conversion) conversions.set(field, conversion);
      if (doubt) doubts.push(`${subject}: "${field}" ${doubt}.`);
    }

    const steps = [
      ...(renames.size > 0 ? [{ rename: Object.fromEntries(renames) }] : []),
      ...(conversions.size > 0 ? [{ convert: Object.fromEntries(conversions) }] : []),
    ];
    const spec = { source, transforms: steps.length > 0 ? steps : undefined };
    const mappings = mappingsOf(fields.slice(0, MAX_MAPPED_FIELDS));
    const sync = draft.addSync(kind, subject, mappings, spec);
    const origin = this.records > 0 ? `a sample of ${plural(this.records, "record")}` : "the schema";
    if (mappings) draft.comments.add(mappings, "properties", `From ${origin}.`);
    if (fields.length > MAX_MAPPED_FIELDS) {
      doubts.push(
        `${subject}: only ${MAX_MAPPED_FIELDS} of its ${fields.length} fields are mapped. Remove those that you do not need, or raise index.mapping.total_fields.limit.`,
      );
    }
    if (this.records + this.#declared.size === 0) {
      doubts.push(`${subject}: there is no record to sample, so no field is mapped.`);
    }
    if (this.firstFault) {
      doubts.push(
        `${subject}: ${plural(this.rejected, "record")} of the sample could not be read (${this.firstFault.reason}), and will be dead letters.`,
      );
    }
    for (const doubt of doubts) draft.note(doubt, sync, "spec");
    return spec;
  }

  #addDocument(document: Document, columns: readonly Column[] | undefined): void {
    if (columns) this.declare(columns);
    for (const name of Object.keys(document)) if (this.names.size < MAX_SEEN_FIELDS) this.names.add(name);
    for (const [name, value] of valuesIn(document)) {
      const seen = this.#seen.get(name) ?? new Map<string, number>();
      if (this.#seen.size < MAX_SEEN_FIELDS) this.#seen.set(name, seen);
      const found = classOf(value);
      if (found !== "blank") seen.set(found, (seen.get(found) ?? 0) + 1);
    }
  }

  /** For the top-level names that an index would refuse. In JSON, a dotted name is usually meant as a path. */
  #renames(): Map<string, string> {
    const isRefused = (name: string): boolean =>
      isMetadata(name) ||
      (name.includes(".") &&
        (this.#isUntyped ||
          name.split(".").includes("") ||
          ancestorsOf(name).some((outer) => this.names.has(outer) && !this.classesOf(outer).has("object"))));
    const taken = new Set([...this.names].map((name) => name.toLowerCase()));
    return new Map([...this.names].filter(isRefused).map((name) => [name, unique(fieldNameOf(name), taken)]));
  }
}
