// An Iceberg table's schemas and its name mapping.
import { z } from "zod";
import { excerpt, unreadableFile } from "../../core/fault.ts";
import type { Value } from "../../core/json.ts";
import { asText } from "../../transforms/convert.ts";
import { checked, parseMetadata, unsupported } from "../shared/faults.ts";
import { checkDepth, parseDecimalType, type Primitive, type TableField, type TableType } from "../shared/types.ts";
import { parseValue } from "../shared/values.ts";

const PRIMITIVES = new Map<string, Primitive>([
  ...(["boolean", "float", "double", "date", "time", "uuid", "variant"] as const).map((name) => [name, name] as const),
  // Shapes are in Well-Known Binary.
  ...["binary", "fixed", "geometry", "geography"].map((name) => [name, "binary"] as const),
  ["int", "integer"],
  ["long", "integer"],
  ["string", "text"],
  ["timestamp", "timestamp"],
  ["timestamp_ns", "timestamp"],
  ["timestamptz", "instant"],
  ["timestamptz_ns", "instant"],
  ["unknown", "void"],
]);

const field = z.object({ id: z.int(), name: z.string(), type: z.unknown(), "initial-default": z.unknown().optional() });
export const struct = z.object({ fields: z.array(field) });
const nested = z.discriminatedUnion("type", [
  struct.extend({ type: z.literal("struct") }),
  z.object({ type: z.literal("list"), element: z.unknown() }),
  z.object({ type: z.literal("map"), key: z.unknown(), value: z.unknown() }),
]);
const mappings = z.array(
  z.object({ "field-id": z.int().nullish(), names: z.array(z.string()), fields: z.unknown().optional() }),
);

/** By field id, the names that columns have in imported files, which have no ids. */
export type NameMapping = Map<number, string[]>;

export function parseNameMapping(text: string | undefined): NameMapping {
  const [what, byId] = ["The property schema.name-mapping.default", new Map<number, string[]>()];
  function add(json: unknown): void {
    for (const { "field-id": id, names, fields } of checked(mappings, json ?? [], what)) {
      if (typeof id === "number") byId.set(id, names);
      add(fields);
    }
  }
  const json = parseMetadata(text ?? "[]", what);
  checkDepth(json);
  add(json);
  return byId;
}

function typeOf(json: unknown, column: string, mapping: NameMapping): TableType {
  if (typeof json === "string") {
    const name = json.toLowerCase();
    const kind = PRIMITIVES.get(name.split(/[[(]/)[0]?.trim() ?? "");
    const type = kind ? { kind } : parseDecimalType(name);
    if (type) return type;
    throw unsupported(
      `The Iceberg table's column "${column}" is of the type "${excerpt(json, 60)}", which cannot be read.`,
    );
  }
  const type = checked(nested, json, `The type of the column "${column}"`);
  const inner = (each: unknown): TableType => typeOf(each, column, mapping);
  if (type.type === "list") return { kind: "list", element: inner(type.element) };
  if (type.type === "map") return { kind: "map", key: inner(type.key), value: inner(type.value) };
  return { kind: "struct", fields: convertFields(type.fields, `${column}.`, mapping) };
}

/** Undefined if it does not fit the type. A struct's default only says that it is not null; its fields have their own. */
function defaultOf(json: Value, type: TableType): Value | undefined {
  if (type.kind === "struct") return {};
  if (type.kind === "binary") return Buffer.from(asText(json), "hex").toString("base64");
  if (type.kind === "list" || type.kind === "map") {
    const isEmpty = /^(\[\]|\{("(keys|values)":\[\],?){2}\})$/.test(asText(json));
    return isEmpty ? (type.kind === "list" ? [] : {}) : undefined;
  }
  return parseValue(asText(json), type);
}

function convertFields(fields: z.output<typeof field>[], prefix: string, mapping: NameMapping): TableField[] {
  if (new Set(fields.map(({ name }) => name)).size < fields.length) throw unreadableFile("Two columns have one name.");
  return fields.map(({ id, name, type: json, "initial-default": given = null }) => {
    const column = excerpt(prefix + name, 100);
    const type = typeOf(json, column, mapping);
    const initial = given === null ? null : defaultOf(given as Value, type);
    if (initial === undefined) {
      throw unsupported(`The Iceberg table's column "${column}" has a default that cannot be read.`);
    }
    return {
      id,
      name,
      type,
      storedNames: mapping.get(id),
      initial: initial === null ? undefined : JSON.stringify(initial),
    };
  });
}

export function fieldsOf(schema: z.output<typeof struct>, mapping: NameMapping): TableField[] {
  checkDepth(schema);
  return convertFields(schema.fields, "", mapping);
}
