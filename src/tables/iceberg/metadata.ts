// An Iceberg table's metadata, boiled down to what reading one snapshot takes.
import { z } from "zod";
import { digest } from "../../core/digest.ts";
import { excerpt, Fault, isBlamedOn, unreadableFile } from "../../core/fault.ts";
import { ExactNumber, getOwn } from "../../core/json.ts";
import { asText } from "../../transforms/convert.ts";
import { checked, unsupported } from "../shared/faults.ts";
import { allFields, columnsOf, pathsIn, type TableField } from "../shared/types.ts";
import type { Snapshot } from "../table.ts";
import { fieldsOf, type NameMapping, parseNameMapping, struct } from "./schema.ts";

const MAX_VERSION = 3;
const FIRST_PARTITION_FIELD_ID = 1000;
const WHAT = "The table's metadata";

/** As text, since it has 64 bits. */
const snapshotId = z.union([z.number(), z.instanceof(ExactNumber)]).transform(asText);
const schema = struct.extend({ "schema-id": z.int().optional(), "identifier-field-ids": z.array(z.int()).nullish() });
const partitionFields = z.array(
  z.object({
    "source-id": z.int().optional(),
    "field-id": z.int().optional(),
    name: z.string(),
    transform: z.string(),
  }),
);

// The fields in the singular are those of version 1.
const tableMetadata = z.object({
  "table-uuid": z.string().nullish(),
  location: z.string(),
  schema: schema.nullish(),
  schemas: z.array(schema).nullish(),
  "current-schema-id": z.int().nullish(),
  "partition-spec": partitionFields.nullish(),
  "partition-specs": z.array(z.object({ "spec-id": z.int(), fields: partitionFields })).nullish(),
  properties: z.record(z.string(), z.string()).nullish(),
  "current-snapshot-id": snapshotId.nullish(),
  snapshots: z
    .array(
      z.object({
        "snapshot-id": snapshotId,
        "timestamp-ms": z.int(),
        "manifest-list": z.string().nullish(),
        manifests: z.array(z.string()).nullish(),
        "schema-id": z.int().nullish(),
        "key-id": z.string().nullish(),
        summary: z.object({ "total-data-files": z.coerce.number().catch(0) }).nullish(),
      }),
    )
    .nullish(),
  refs: z.record(z.string(), z.object({ "snapshot-id": snapshotId, type: z.string() })).nullish(),
});

export type Metadata = z.output<typeof tableMetadata>;

export interface PartitionField {
  id: number;
  name: string;
  transform: string;
  sourceId?: number;
}

export interface IcebergState {
  fields: TableField[];
  /**
   * Columns that have been dropped, each within the structs that led to it. Partitions and equality deletes that were
   * written before may still go by them.
   */
  dropped: TableField[][];
  specs: { id: number; fields: PartitionField[] }[];
  manifestList?: string;
  /** In place of a manifest list, in the earliest tables. */
  manifests?: string[];
  /** Set if the snapshot's summary says that it has some. */
  hasFiles?: boolean;
  /** For a table that was copied or moved: what its files' locations begin with, and the folder that it is in now. */
  moved?: { from: string; to: string };
}

export function parseMetadataJson(json: unknown): Metadata {
  const { "format-version": version } = checked(z.object({ "format-version": z.int().min(1) }), json, WHAT);
  if (version > MAX_VERSION) {
    throw unsupported(`The Iceberg table is of format version ${version}, and only 1 to ${MAX_VERSION} can be read.`);
  }
  return checked(tableMetadata, json, WHAT);
}

export const encrypted = (): Fault =>
  unsupported("The Iceberg table uses encryption, which cannot be read. Copy it to a table without.");

/** Undefined before the first commit. */
function chosenSnapshot(metadata: Metadata, name: string): NonNullable<Metadata["snapshots"]>[number] | undefined {
  const ref = getOwn(metadata.refs ?? {}, name);
  if (!ref && name !== "main") {
    const problem = `The Iceberg table has no branch or tag "${name}". The sync starts once it exists.`;
    throw new Fault("environment", "TableNotFound", problem);
  }
  const id = ref?.["snapshot-id"] ?? metadata["current-snapshot-id"] ?? "-1";
  if (id === "-1") return undefined;
  const snapshot = metadata.snapshots?.find((each) => each["snapshot-id"] === id);
  if (snapshot?.["manifest-list"] ?? snapshot?.manifests) return snapshot;
  throw unreadableFile(`${WHAT} lacks its snapshot ${excerpt(id, 30)}, or that snapshot's manifests.`);
}

/** A column that cannot be read does not matter once it has been dropped. */
function readableFields({ fields }: z.output<typeof schema>, mapping: NameMapping): TableField[] {
  return fields.flatMap((field) => {
    try {
      return fieldsOf({ fields: [field] }, mapping);
    } catch (error) {
      if (isBlamedOn("spec", error)) return [];
      throw error;
    }
  });
}

/** Only primitives outside lists and maps can partition a table or match a delete. */
function droppedColumns(
  schemas: z.output<typeof schema>[],
  current: TableField[],
  mapping: NameMapping,
): TableField[][] {
  const [known, dropped] = [new Set(allFields(current).map(({ id }) => id)), [] as TableField[][]];
  for (const each of schemas.toReversed()) {
    for (const path of pathsIn(readableFields(each, mapping))) {
      const [leaf, outer] = [path.at(-1), path.slice(0, -1)];
      if (!leaf || known.has(leaf.id) || /^(struct|list|map)$/.test(leaf.type.kind)) continue;
      if (outer.some(({ type }) => type.kind !== "struct")) continue;
      known.add(leaf.id);
      dropped.push([...outer.map((field): TableField => ({ ...field, type: { kind: "struct", fields: [] } })), leaf]);
    }
  }
  return dropped;
}

function specsOf(metadata: Metadata): IcebergState["specs"] {
  const specs = metadata["partition-specs"] ?? [{ "spec-id": 0, fields: metadata["partition-spec"] ?? [] }];
  return specs.map(({ "spec-id": id, fields }) => ({
    id,
    fields: fields.map(({ "field-id": own, "source-id": sourceId, name, transform }, index) => ({
      id: own ?? FIRST_PARTITION_FIELD_ID + index,
      name,
      transform: transform.toLowerCase(),
      sourceId,
    })),
  }));
}

export function snapshotOf(metadata: Metadata, ref = "main"): Snapshot<IcebergState> {
  const snapshot = chosenSnapshot(metadata, ref);
  if (snapshot?.["key-id"]) throw encrypted();

  // As in Spark, a branch has the table's schema, and a tag the one that its snapshot had.
  const isTag = getOwn(metadata.refs ?? {}, ref)?.type === "tag";
  const schemaId = (isTag ? snapshot?.["schema-id"] : undefined) ?? metadata["current-schema-id"];
  const current = metadata.schemas
    ? metadata.schemas.find((each) => (each["schema-id"] ?? 0) === schemaId)
    : metadata.schema;
  if (!current) throw unreadableFile(`${WHAT} lacks its current schema.`);
  const mapping = parseNameMapping(metadata.properties?.["schema.name-mapping.default"]);
  const fields = fieldsOf(current, mapping);
  const keys = pathsIn(fields).filter((path) => current["identifier-field-ids"]?.includes(path.at(-1)?.id ?? -1));

  return {
    tableId: metadata["table-uuid"] ?? metadata.location,
    id: snapshot?.["snapshot-id"],
    committedAt: snapshot?.["timestamp-ms"],
    columns: columnsOf(fields),
    schema: digest(fields),
    identifierColumns: keys.map((path) => path.map(({ name }) => name).join(".")),
    state: {
      fields,
      dropped: droppedColumns(metadata.schemas ?? [], fields, mapping),
      specs: specsOf(metadata),
      manifestList: snapshot?.["manifest-list"] ?? undefined,
      manifests: snapshot?.manifests ?? undefined,
      hasFiles: (snapshot?.summary?.["total-data-files"] ?? 0) > 0,
    },
  };
}

/** The fields that lead to a column, whether or not the table still has it. */
export function pathOf({ fields, dropped }: IcebergState, id: number | undefined): TableField[] | undefined {
  return [...pathsIn(fields), ...dropped].find((path) => path.at(-1)?.id === id);
}
