import { posix } from "node:path";
import { identityOf } from "../../api/resource.ts";
import type { HiveEndpoint } from "../../connectors/hive/schema.ts";
import { digest } from "../../core/digest.ts";
import { invalidSpec } from "../../core/fault.ts";
import { isReservedIndex } from "../../core/reserved.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import type { SearchEndpoint } from "../../elasticsearch/endpoint.ts";
import type { FileStore, StagedFolder } from "../../files/store.ts";
import { declaredType, isPossible } from "../../formats/writing/columns.ts";
import { withoutTuning } from "../../transforms/inputs.ts";
import { compileTransforms } from "../../transforms/transforms.ts";
import type { Task, WorkerContext } from "../host.ts";
import { resolveStore, type StoreEndpoint } from "../sync/endpoints.ts";
import { type Namespace, resolveEndpoint } from "../sync/references.ts";
import { nextTick } from "../sync/schedule.ts";
import { resolveSteps, type StepsPlan } from "../sync/step-inputs.ts";
import type { ColumnSpec, EsToHdfsSync } from "./schema.ts";
import type { ExportState } from "./state.ts";

type Spec = EsToHdfsSync["spec"];

/** What decides the rows of an export. */
export interface ExportContent extends Pick<Spec, "source" | "transforms" | "target"> {
  /** Whether columns take their types from the mapping, and every value is held to them. */
  isTyped: boolean;
}

export interface ExportPlan
  extends ExportContent, StepsPlan, Pick<Spec, "parallelism" | "schedule" | "maxRecordsPerSecond"> {
  kind: "EsToHdfsSync";
  identity: string;
  /** Holds the state. */
  search: SearchEndpoint;
  /** Holds the documents. */
  cluster: SearchEndpoint;
  store: StoreEndpoint;
  hive?: HiveEndpoint;
  /** Changes when a new run is called for. */
  runHash: string;
}

/** What one pod of an export works with. */
export interface ExportWork extends Task<ExportPlan> {
  /** Holds the state. */
  search: SearchClient;
  /** Holds the documents. */
  cluster: SearchClient;
  store: FileStore;
  folder: StagedFolder;
  state: ExportState;
  context: WorkerContext;
}

const chosenColumns = ({ columns, format }: Spec["target"]): ColumnSpec[] | undefined =>
  columns ?? format.delimited?.columns?.map((name) => ({ name }));

function checkColumns(target: Spec["target"]): void {
  if (target.columns && target.format.delimited?.columns) {
    throw invalidSpec("spec.target.columns", "cannot be set together with format.delimited.columns.");
  }
  const columns = chosenColumns(target) ?? [];
  const repeated = [...Map.groupBy(columns, ({ name }) => name)].filter(([, same]) => same.length > 1);
  const impossible = new Set(columns.flatMap(({ type }) => (type && !isPossible(declaredType(type)) ? type : [])));
  const problems = [
    ...repeated.map(([name]) => `"${name}" is named twice.`),
    ...impossible.values().map((type) => `${type} needs a precision of at most 38, and a scale no larger.`),
  ];
  if (problems.length > 0) throw invalidSpec("spec.target.columns", problems.join(" "));
}

/** Everything that can be found wrong with no server. */
export function checkExport({ spec: { source, transforms, target, schedule } }: EsToHdfsSync): void {
  const reserved = source.index.split(",").find((name) => isReservedIndex(name) || /^\.\.?$/.test(name));
  if (reserved) throw invalidSpec("spec.source.index", `"${reserved}" is a reserved name, and cannot be exported.`);
  if (!/^(\/(?!\.\.?(\/|$))[^/:]+)+\/?$/.test(target.path)) {
    throw invalidSpec("spec.target.path", "must be a folder below /, with no colon and no empty, . or .. part.");
  }
  if (target.compression === "snappy" && !target.format.parquet) {
    throw invalidSpec("spec.target.compression", "snappy is only for Parquet. Use gzip or zstd.");
  }
  if (target.hive && !target.format.parquet && !target.format.hiveText) {
    throw invalidSpec("spec.target.format", "must be parquet or hiveText for a Hive table.");
  }
  checkColumns(target);
  compileTransforms(transforms);
  if (schedule) nextTick(schedule, Date.now());
}

export function contentOf({ spec: { source, transforms, target } }: EsToHdfsSync): ExportContent {
  return {
    source,
    transforms,
    target: { ...target, path: posix.resolve(target.path), columns: chosenColumns(target) },
    isTyped: Boolean(target.format.parquet ?? target.format.hiveText),
  };
}

export async function resolveExportPlan(sync: EsToHdfsSync, namespace: Namespace): Promise<ExportPlan> {
  const { state, parallelism, schedule, maxRecordsPerSecond } = sync.spec;
  const { source, transforms, target, isTyped } = contentOf(sync);
  const cluster = await resolveEndpoint(namespace, "elasticsearch", source.connection, "spec.source.connection");
  return {
    kind: "EsToHdfsSync",
    identity: identityOf(namespace.installation, sync),
    search: state
      ? await resolveEndpoint(namespace, "elasticsearch", state.connection, "spec.state.connection")
      : cluster,
    cluster,
    store: await resolveStore(namespace, target.connection, "spec.target.connection"),
    hive:
      target.hive && (await resolveEndpoint(namespace, "hive", target.hive.connection, "spec.target.hive.connection")),
    source,
    ...(await resolveSteps(transforms, namespace)),
    target,
    parallelism,
    schedule,
    maxRecordsPerSecond,
    isTyped,
    runHash: digest([source, withoutTuning(transforms), target, parallelism]),
  };
}
