import { hdfsToEsSyncKind } from "../../api/hdfs-to-es-sync.ts";
import { resolveFilePlan } from "../../plan/file-plan.ts";
import { destinationsOf } from "../../plan/sync-plan.ts";
import { observeFiles } from "../../worker/files/observe.ts";
import { fileOutcome } from "../../worker/files/outcome.ts";
import type { ReconcilerOf } from "../runtime/reconciler.ts";
import { reconcileRuns } from "./in-runs.ts";

const LOADS = { observe: observeFiles, outcome: fileOutcome };

export const hdfsToEsSyncReconciler: ReconcilerOf<typeof hdfsToEsSyncKind> = {
  kind: hdfsToEsSyncKind,
  references: (spec) => [spec.source.connection, spec.source.hive?.connection, ...destinationsOf(spec)],
  reconcile: (sync, operator) => reconcileRuns(sync, operator, (namespace) => resolveFilePlan(sync, namespace), LOADS),
};
