// A Delta table's protocol and schema, and what of them can be read.
import { z } from "zod";
import { excerpt, unreadableFile } from "../../core/fault.ts";
import { named } from "../../formats/hive/table-rows.ts";
import { checked, parseMetadata, unsupported } from "../shared/faults.ts";
import { checkDepth, parseDecimalType, type Primitive, type TableField, type TableType } from "../shared/types.ts";
import type { Action } from "./actions.ts";

const MAX_READER_VERSION = 3;
const FEATURES = new Set([
  "columnMapping",
  "deletionVectors",
  "timestampNtz",
  "v2Checkpoint",
  "vacuumProtocolCheck",
  ...["typeWidening", "variantType", "variantShredding"].flatMap((feature) => [feature, `${feature}-preview`]),
]);

const PRIMITIVES = new Map<string, Primitive>([
  ...["byte", "short", "integer", "long"].map((name) => [name, "integer"] as const),
  ...(["boolean", "float", "double", "date", "binary", "variant", "void"] as const).map(
    (name) => [name, name] as const,
  ),
  ["string", "text"],
  ["timestamp", "instant"],
  ["timestamp_ntz", "timestamp"],
]);

/** By kind. Changes within a kind, such as from a byte to a long, need no entry. */
const WIDENINGS = /^(float>double|integer>(double|decimal)|date>timestamp|void>.*)$/;

const field = z.object({
  name: z.string(),
  type: z.unknown(),
  metadata: z
    .object({
      "delta.columnMapping.id": z.int().optional(),
      "delta.columnMapping.physicalName": z.string().optional(),
      "delta.typeChanges": z.array(z.object({ fromType: z.string(), toType: z.string() })).optional(),
    })
    .nullish(),
});
const struct = z.object({ fields: z.array(field) });
const nested = z.discriminatedUnion("type", [
  struct.extend({ type: z.literal("struct") }),
  z.object({ type: z.literal("array"), elementType: z.unknown() }),
  z.object({ type: z.literal("map"), keyType: z.unknown(), valueType: z.unknown() }),
  z.object({ type: z.literal("udt"), sqlType: z.unknown() }),
]);

export interface DeltaSchema {
  fields: TableField[];
  /** Each partition column's name, and the key of its values in an `add` action. */
  partitions: { name: string; key: string }[];
}

function checkProtocol({ minReaderVersion, readerFeatures }: Action<"protocol">): void {
  if (minReaderVersion > MAX_READER_VERSION) {
    throw unsupported(
      `The Delta table needs reader version ${minReaderVersion}, and only 1 to ${MAX_READER_VERSION} can be read.`,
    );
  }
  const unknown = (readerFeatures ?? []).filter((feature) => !FEATURES.has(feature));
  if (unknown.length === 0) return;
  const names = excerpt(unknown.map((feature) => `"${feature}"`).join(" and "));
  throw unsupported(`The Delta table needs the feature ${names}, which cannot be read. Drop it, or copy the table.`);
}

function primitiveOf(name: string, column: string): TableType {
  const kind = /^(var)?char\(\d+\)$/.test(name) ? "text" : PRIMITIVES.get(name);
  const type = kind ? { kind } : parseDecimalType(name);
  if (type) return type;
  throw unsupported(
    `The Delta table's column "${column}" is of the type "${excerpt(name, 60)}", which cannot be read.`,
  );
}

function typeOf(json: unknown, column: string, mode: string): TableType {
  if (typeof json === "string") return primitiveOf(json, column);
  const type = checked(nested, json, `The type of the column "${column}"`);
  const inner = (each: unknown): TableType => typeOf(each, column, mode);
  if (type.type === "array") return { kind: "list", element: inner(type.elementType) };
  if (type.type === "map") return { kind: "map", key: inner(type.keyType), value: inner(type.valueType) };
  if (type.type === "udt") return inner(type.sqlType);
  return { kind: "struct", fields: type.fields.map((each) => fieldOf(each, `${column}.`, mode)) };
}

function storedNameOf({ name, metadata }: z.output<typeof field>, mode: string): string {
  const stored = mode === "none" ? name : metadata?.["delta.columnMapping.physicalName"];
  if (stored === undefined) throw unreadableFile(`The column "${excerpt(name, 100)}" lacks its physical name.`);
  return stored;
}

function fieldOf(json: z.output<typeof field>, prefix: string, mode: string): TableField {
  const [{ name, metadata }, column] = [json, excerpt(prefix + json.name, 100)];
  for (const { fromType, toType } of metadata?.["delta.typeChanges"] ?? []) {
    const [from, to] = [primitiveOf(fromType, column).kind, primitiveOf(toType, column).kind];
    if (from === to || WIDENINGS.test(`${from}>${to}`)) continue;
    const change = `was changed from ${fromType} to ${toType}, which cannot be read`;
    throw unsupported(`The Delta table's column "${column}" ${change}. Drop the feature typeWidening.`);
  }
  const [type, id] = [typeOf(json.type, column, mode), metadata?.["delta.columnMapping.id"]];
  if (mode !== "id") return { name, type, storedNames: [storedNameOf(json, mode)] };
  if (id === undefined) throw unreadableFile(`The column "${column}" lacks its id.`);
  return { name, type, id };
}

export function schemaOf(protocol: Action<"protocol">, metaData: Action<"metaData">): DeltaSchema {
  const { format, schemaString, partitionColumns, configuration } = metaData;
  checkProtocol(protocol);
  if (format.provider.toLowerCase() !== "parquet") {
    throw unsupported(
      `The Delta table's files are in the format "${excerpt(format.provider, 60)}", which cannot be read.`,
    );
  }
  const mayMap = protocol.minReaderVersion === 2 || protocol.readerFeatures?.includes("columnMapping");
  const mode = (mayMap ? configuration?.["delta.columnMapping.mode"]?.toLowerCase() : undefined) ?? "none";
  if (!["none", "name", "id"].includes(mode)) {
    throw unsupported(`The Delta table maps its columns by "${excerpt(mode, 60)}", which cannot be read.`);
  }
  const json = parseMetadata(schemaString, "The table's schema");
  checkDepth(json);
  const { fields } = checked(struct, json, "The table's schema");
  const partitions = (partitionColumns ?? []).map((name) => {
    const column = named(fields, name);
    if (!column) throw unreadableFile(`The table's schema lacks its partition column "${excerpt(name, 100)}".`);
    return { name: column.name, key: storedNameOf(column, mode) };
  });
  // Partition columns go last, where they can be appended to a file's rows as those are.
  const rank = ({ name }: { name: string }): number => Number(partitions.some((each) => each.name === name));
  const ordered = fields.toSorted((first, second) => rank(first) - rank(second));
  return { fields: ordered.map((each) => fieldOf(each, "", mode)), partitions };
}
