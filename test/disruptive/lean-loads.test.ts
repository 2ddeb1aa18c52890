import { test } from "vitest";
import { OPERATOR_NAMESPACE } from "../stack/chart.ts";
import { signalAll } from "../support/cluster.ts";
import { fileSource } from "../support/file-source.ts";
import { heldClusterLoad, STEPS } from "../support/lean.ts";
import { HANG_UP } from "../support/proxy.ts";

test("a worker gives the replicas back while there is no operator", async () => {
  const sync = await heldClusterLoad(fileSource, "HdfsToEsSync");
  await signalAll(OPERATOR_NAMESPACE, "SIGSTOP");
  try {
    sync.release();
    await sync.becomes({ replicas: "1", refresh: "2s" });
  } finally {
    await signalAll(OPERATOR_NAMESPACE, "SIGKILL");
  }
  await sync.expectLoaded("Completed");
});

test("a lean load ends as declared although the worker and the operator are killed while it loads, and as it ends", async () => {
  const sync = await heldClusterLoad(fileSource, "HdfsToEsSync");
  const killBoth = () => Promise.all([sync.name, OPERATOR_NAMESPACE].map((each) => signalAll(each, "SIGKILL")));
  const ending = sync.proxy.onNth(1, STEPS.flushing, () => killBoth().then(() => HANG_UP));
  await killBoth();
  sync.release();
  await ending;
  await sync.expectLoaded("Completed");
});
