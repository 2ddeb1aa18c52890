// The fields of a mapping as Elastic's storage handler reads them, and those that it cannot read.
import { isDocument } from "../../../core/json.ts";
import { type Mappings, typeOf } from "../../../elasticsearch/mapped-fields.ts";

/** The handler makes each value from the field's mapped type, so a column of any other type would fail on every row. */
const HIVE_TYPES = new Map(
  Object.entries({
    boolean: ["boolean"],
    tinyint: ["byte"],
    smallint: ["short"],
    int: ["integer"],
    bigint: ["long"],
    float: ["float", "half_float"],
    double: ["double", "scaled_float"],
    binary: ["binary"],
    string: [
      "keyword",
      "text",
      "ip",
      "wildcard",
      "constant_keyword",
      "match_only_text",
      "search_as_you_type",
      "version",
    ],
    timestamp: ["date", "date_nanos"],
  }).flatMap(([hive, types]) => types.map((type) => [type, hive])),
);
/** The formats whose values the handler parses rightly. It takes any number for milliseconds. */
const PARSED_FORMAT = /^((strict_)?date(_optional_time(_nanos)?|_time(_no_millis)?)?|iso8601|yyyy-MM-dd|epoch_millis)$/;
/** The handler's settings are lists with no escapes, in which Hadoop also expands `${…}`. */
const UNSPELLABLE = /[,:*.\p{Cc}]|\$\{|^\s|\s$|^_metadata$|^$/u;

export interface Field {
  name: string;
  /** As a query names it. */
  path: string;
  isArray: boolean;
  /** Hive's name for a primitive type, or an object's fields. */
  type: string | Field[];
  /** For a date: its type as `_source` holds it, and whether the handler can make a timestamp of that. */
  date?: { rawType: string; isParsed: boolean };
}

export interface Omission {
  path: string;
  why: string;
  isSpellable: boolean;
}

/** The fields of several mappings as one. A later mapping decides a field's type. */
export interface MergedField {
  definition: Mappings;
  children: Map<string, MergedField>;
}

function childOf({ children }: MergedField, name: string): MergedField {
  const child = children.get(name) ?? { definition: {}, children: new Map() };
  children.set(name, child);
  return child;
}

function mergeInto(merged: MergedField, definition: Mappings): void {
  merged.definition = definition;
  for (const [name, child] of Object.entries(isDocument(definition.properties) ? definition.properties : {})) {
    // The server reads a dotted name in a manifest as a path.
    const path = String(definition.subobjects) === "false" ? [name] : name.split(".");
    if (isDocument(child)) mergeInto(path.reduce(childOf, merged), child);
  }
}

export function mergeMappings(all: Mappings[]): MergedField {
  const root = { definition: {}, children: new Map() };
  for (const mappings of all) mergeInto(root, mappings);
  return root;
}

function dateOf({ type, format = "strict_date_optional_time" }: Mappings): Field["date"] {
  const formats = String(format).split("||");
  return {
    rawType: formats.every((each) => each.startsWith("epoch_")) ? "bigint" : "string",
    // Only later versions of the handler know date_nanos.
    isParsed: type === "date" && formats.every((each) => PARSED_FORMAT.test(each)),
  };
}

/** In the order of their names. */
export function readableFields(
  root: MergedField,
  arrayFields: string[] = [],
): { fields: Field[]; omitted: Omission[] } {
  const omitted: Omission[] = [];
  const arrays = new Set(arrayFields);

  function fieldOf(name: string, path: string, merged: MergedField): Field[] {
    const mapped = typeOf(merged.definition);
    const omit = (why: string, isSpellable = true): Field[] => (omitted.push({ path, why, isSpellable }), []);
    // It has no value of its own.
    if (mapped === "alias") return [];
    if (UNSPELLABLE.test(name)) return omit("the handler cannot spell its name", false);
    const field = { name, path, isArray: mapped === "nested" || arrays.has(path) };
    if (mapped === "object" || mapped === "nested") {
      const members = membersOf(merged, `${path}.`);
      return members.length > 0 ? [{ ...field, type: members }] : omit("it has no field that Hive can read");
    }
    const type = HIVE_TYPES.get(mapped);
    if (!type) return omit(`a ${mapped} has no Hive type`);
    return [{ ...field, type, date: type === "timestamp" ? dateOf(merged.definition) : undefined }];
  }

  function membersOf({ children }: MergedField, prefix: string): Field[] {
    return [...children]
      .sort(([first], [second]) => (first < second ? -1 : 1))
      .flatMap(([name, child]) => fieldOf(name, prefix + name, child));
  }

  return { fields: membersOf(root, ""), omitted };
}

/** Each field, and those inside it. */
export const flattened = (fields: Field[]): Field[] =>
  fields.flatMap((field) => [field, ...(typeof field.type === "string" ? [] : flattened(field.type))]);
