import type { HiveColumn } from "../../api/format.ts";
import type { HiveEndpoint } from "../../connectors/hive/schema.ts";
import { digest } from "../../core/digest.ts";
import { invalidSpec } from "../../core/fault.ts";
import { checkGlob } from "../../files/listing.ts";
import type { FileStore } from "../../files/store.ts";
import { checkPartitionColumns } from "../../formats/hive/partitions.ts";
import { checkSourceTimeZone } from "../../formats/record-file.ts";
import { checkFormat } from "../../formats/text-file.ts";
import { compilePartitionFilter } from "../../tables/hive/table.ts";
import { catalogOf } from "../../tables/open.ts";
import type { VersionedTable } from "../../tables/table.ts";
import { withoutTuning } from "../../transforms/inputs.ts";
import type { Replaced } from "../es-index/replacement.ts";
import { resolveOneOf, resolveStore, type StoreEndpoint } from "../sync/endpoints.ts";
import { checkSync, resolveSyncPlan, type SyncPlan } from "../sync/plan.ts";
import { type Namespace, resolveEndpoint } from "../sync/references.ts";
import { checkReplace, replacedIndex } from "../sync/replacing.ts";
import { nextTick } from "../sync/schedule.ts";
import type { HdfsToEsSync } from "./schema.ts";

export interface FilePlan
  extends SyncPlan, Pick<HdfsToEsSync["spec"], "source" | "parallelism" | "schedule" | "approveLoad"> {
  kind: "HdfsToEsSync";
  store: StoreEndpoint;
  /** Literal folders to list in place of `source.path`. They may hold no file. */
  folders?: string[];
  hive?: HiveEndpoint;
  /** The catalog of an Iceberg or Delta table. */
  catalog?: StoreEndpoint;
  /** A Hive table's columns, which a worker fills in with its `folders`. */
  tableColumns?: HiveColumn[];
  /** The EsIndex, under `mode: Replace`. */
  replaces?: Replaced;
  /** Goes into default ids. It leaves out the installation, so that moving a sync to another doubles nothing. */
  scope: string;
  /** Changes when the same files would give other documents, which calls for a new load. */
  specHash: string;
  /** Changes when a new run is called for. */
  runHash: string;
}

/** A plan, with its store open. */
export interface Source {
  plan: FilePlan;
  store: FileStore;
  /** Set if the source is an Iceberg or Delta table. */
  table?: VersionedTable;
}

/** Refuses the settings that a table's own metadata takes the place of. */
function checkTableSource(source: FilePlan["source"]): void {
  const given = {
    format: Object.keys(source.format).length > 0,
    partitionColumns: source.partitionColumns,
    waitForSuccess: source.waitForSuccess,
    onFileReplaced: source.onFileReplaced === "Keep",
  };
  for (const [field, value] of Object.entries(given)) {
    if (!value) continue;
    const problem = "does not apply to an Iceberg or Delta table, whose snapshot says which rows there are.";
    throw invalidSpec(`spec.source.${field}`, `${problem} Remove it.`);
  }
}

/** Everything that can be found wrong with no server. */
export function checkFileSync({ spec }: HdfsToEsSync): void {
  const { path, hive, format, partitionColumns } = spec.source;
  if (path) checkGlob(path);
  if (hive) compilePartitionFilter(hive);
  if (spec.source.iceberg ?? spec.source.delta) checkTableSource(spec.source);
  if (hive && (Object.keys(format).length > 0 || partitionColumns)) {
    throw invalidSpec(
      "spec.source.hive",
      "takes its format and partition columns from the metastore. Remove them here.",
    );
  }
  checkReplace(spec.target);
  checkFormat(format);
  checkPartitionColumns(partitionColumns);
  checkSourceTimeZone(spec.source);
  checkSync(spec);
  if (spec.schedule) nextTick(spec.schedule, Date.now());
  if (!spec.target.idExpression && (spec.target.deleteWhen ?? spec.target.action === "Upsert")) {
    throw invalidSpec(
      "spec.target.idExpression",
      "is required with deleteWhen or Upsert, since a line's default id matches no other line.",
    );
  }
}

export async function resolveFilePlan(sync: HdfsToEsSync, namespace: Namespace): Promise<FilePlan> {
  const { source, parallelism, schedule, approveLoad, transforms, target } = sync.spec;
  const store = await resolveStore(namespace, source.connection, "spec.source.connection");
  const replaces = replacedIndex(sync, namespace);
  const catalog = catalogOf(source);
  const specHash = digest([
    source.connection,
    source.format,
    source.splitSize,
    withoutTuning(transforms),
    { ...target, createIndex: undefined, mode: replaces && target.mode },
    ...(source.partitionColumns ? [source.partitionColumns] : []),
    ...(source.timeZone ? [source.timeZone] : []),
  ]);
  return {
    ...(await resolveSyncPlan(sync, namespace)),
    kind: "HdfsToEsSync",
    // Default ids never repeat.
    notesDeletes: sync.spec.target.idExpression !== undefined,
    source,
    parallelism,
    schedule,
    approveLoad,
    store,
    hive:
      source.hive && (await resolveEndpoint(namespace, "hive", source.hive.connection, "spec.source.hive.connection")),
    catalog: catalog && (await resolveOneOf(catalog.types, namespace, catalog.name, `spec.source.${catalog.field}`)),
    replaces,
    specHash,
    scope: `${sync.metadata.namespace}/${sync.metadata.name}/${source.connection}`,
    runHash: digest([specHash, source.path ?? source.hive ?? source.iceberg ?? source.delta, parallelism]),
  };
}
