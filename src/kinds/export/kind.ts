import type { DescriptorOf } from "../descriptor.ts";
import type { Task } from "../host.ts";
import type { ExportPlan } from "./plan.ts";
import { describeRequest, esToHdfsSyncKind } from "./schema.ts";

export const fileExport: DescriptorOf<typeof esToHdfsSyncKind> = {
  crd: esToHdfsSyncKind,
  stage: 3,
  loadCheck: async () => (await import("./plan.ts")).checkExport,
  loadReconciler: async () => (await import("./reconcile.ts")).reconciler,
  work: async (task: Task<ExportPlan>, context) => (await import("./worker.ts")).runExportWorker(task, context),
  describeRequest,
  async *preview(...given) {
    yield* (await import("./preview.ts")).preview(...given);
  },
};
