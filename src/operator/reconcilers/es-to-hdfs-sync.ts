import { esToHdfsSyncKind } from "../../api/es-to-hdfs-sync.ts";
import { resolveExportPlan } from "../../plan/export-plan.ts";
import { observeExport } from "../../worker/exports/observe.ts";
import { exportOutcome } from "../../worker/exports/outcome.ts";
import type { ReconcilerOf } from "../runtime/reconciler.ts";
import { reconcileRuns } from "./in-runs.ts";

const EXPORTS = { observe: observeExport, outcome: exportOutcome };

export const esToHdfsSyncReconciler: ReconcilerOf<typeof esToHdfsSyncKind> = {
  kind: esToHdfsSyncKind,
  references: ({ source, target, state }) => [
    source.connection,
    target.connection,
    target.hive?.connection,
    state?.connection,
  ],
  reconcile: (sync, operator) =>
    reconcileRuns(sync, operator, (namespace) => resolveExportPlan(sync, namespace), EXPORTS),
};
