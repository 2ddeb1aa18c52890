import { SUSPENDED } from "../../api/conditions.ts";
import type { HdfsToEsSync } from "../../api/hdfs-to-es-sync.ts";
import { resolveFilePlan } from "../../plan/file-plan.ts";
import { observeFiles } from "../files/observe.ts";
import { fileOutcome } from "../files/outcome.ts";
import { runFilePod } from "../files/pod.ts";
import type { LocalRun } from "./local-run.ts";
import { runLocally } from "./runs.ts";

export async function runFileSync(sync: HdfsToEsSync, local: LocalRun): Promise<void> {
  if (sync.spec.suspend) return local.show(SUSPENDED);
  const plan = await resolveFilePlan(sync, local.namespace);
  await runLocally(sync, plan, { observe: observeFiles, outcome: fileOutcome, runPod: runFilePod }, local);
}
