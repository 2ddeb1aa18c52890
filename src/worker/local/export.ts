import { SUSPENDED } from "../../api/conditions.ts";
import type { EsToHdfsSync } from "../../api/es-to-hdfs-sync.ts";
import { resolveExportPlan } from "../../plan/export-plan.ts";
import { observeExport } from "../exports/observe.ts";
import { exportOutcome } from "../exports/outcome.ts";
import { runExportPod } from "../exports/pod.ts";
import type { LocalRun } from "./local-run.ts";
import { runLocally } from "./runs.ts";

export async function runExport(sync: EsToHdfsSync, local: LocalRun): Promise<void> {
  if (sync.spec.suspend) return local.show(SUSPENDED);
  const plan = await resolveExportPlan(sync, local.namespace);
  await runLocally(sync, plan, { observe: observeExport, outcome: exportOutcome, runPod: runExportPod }, local);
}
