import type { DescriptorOf } from "../descriptor.ts";
import type { Task } from "../host.ts";
import { liveTableOf } from "./hive/load.ts";
import { checkLiveTable } from "./hive/schema.ts";
import type { MigrationPlan } from "./migration/plan.ts";
import { aliasOf, esIndexKind } from "./schema.ts";

export const esIndex: DescriptorOf<typeof esIndexKind> = {
  crd: esIndexKind,
  stage: 1,
  async loadCheck() {
    const { checkIndex } = await import("./faults.ts");
    return (index) => {
      checkIndex(index);
      if (index.spec.hive) checkLiveTable(index.spec.hive, aliasOf(index));
    };
  },
  loadReconciler: async () => (await import("./reconcile.ts")).reconciler,
  work: async (task: Task<MigrationPlan>, context) =>
    (await import("./migration/worker.ts")).runMigrationWorker(task, context),
  async diff(index, namespace, timeouts) {
    const [{ onOwnCluster }, { forecast }] = await Promise.all([import("./reconcile.ts"), import("./forecast.ts")]);
    const found = await onOwnCluster(index, namespace, timeouts, forecast);
    return (await liveTableOf(index, namespace, timeouts))?.forecast(found) ?? found;
  },
};
