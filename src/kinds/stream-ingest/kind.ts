import type { DescriptorOf } from "../descriptor.ts";
import type { Task } from "../host.ts";
import { describeRequest } from "./describe-request.ts";
import type { StreamPlan } from "./plan.ts";
import { streamIngestKind } from "./schema.ts";

export const streamIngest: DescriptorOf<typeof streamIngestKind> = {
  crd: streamIngestKind,
  stage: 2,
  loadCheck: async () => (await import("./plan.ts")).checkStream,
  loadReconciler: async () => (await import("./reconcile.ts")).reconciler,
  work: async (task: Task<StreamPlan>, context) => (await import("./worker.ts")).runStreamWorker(task, context),
  describeRequest,
  workOnDeadLetters: async (plan: StreamPlan, context) =>
    (await import("./replay.ts")).workOnDeadLetters(plan, context),
  verify: async (...given) => (await import("./verify.ts")).verify(...given),
  async *preview(...given) {
    yield* (await import("./preview.ts")).preview(...given);
  },
};
