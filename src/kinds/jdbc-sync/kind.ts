import type { DescriptorOf } from "../descriptor.ts";
import type { Task } from "../host.ts";
import { describeRequest } from "./describe-request.ts";
import type { SqlPlan } from "./plan.ts";
import { jdbcSyncKind } from "./schema.ts";

export const jdbcSync: DescriptorOf<typeof jdbcSyncKind> = {
  crd: jdbcSyncKind,
  stage: 2,
  loadCheck: async () => (await import("./plan.ts")).checkSqlSync,
  loadReconciler: async () => (await import("./reconcile.ts")).reconciler,
  work: async (task: Task<SqlPlan>, context) => (await import("./worker.ts")).runSqlWorker(task, context),
  describeRequest,
  workOnDeadLetters: async (plan: SqlPlan, context) => (await import("./replay.ts")).workOnDeadLetters(plan, context),
  explain: async (...given) => (await import("./explain.ts")).explain(...given),
  verify: async (...given) => (await import("./verify.ts")).verify(...given),
  async *preview(...given) {
    yield* (await import("./preview.ts")).preview(...given);
  },
};
