// Kubernetes does not remove a pod, or does not replace one. Each case waits over a minute for that to count as a fault.
import { describe, expect, onTestFinished, test } from "vitest";
import { openClusterSync } from "../support/cluster-sync.ts";
import { api } from "../support/cluster.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSourceWith } from "../support/kafka-source.ts";
import { byNumber, jsonLines, numbered } from "../support/manifests.ts";
import { IS_FULL_SUITE } from "../support/suite.ts";

const pathOf = ({ metadata }) => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

/** Keeps the sync's first pod from being removed, as a lost node does, until `release` is called. */
async function holdPod(sync) {
  await expect.poll(sync.pods).not.toEqual([]);
  const [pod] = await sync.pods();
  const setFinalizers = (finalizers) => api("PATCH", pathOf(pod), { metadata: { finalizers } });
  await setFinalizers(["example.com/hold"]);
  onTestFinished(() => setFinalizers(null).catch(() => undefined));
  return { pod, release: () => setFinalizers(null) };
}

async function expectToBeHeldUp(sync, message) {
  await expect
    .poll(async () => (await sync.status()).conditions.find(({ type }) => type === "Ready"), { timeout: 180_000 })
    .toMatchObject({ status: "False", reason: "WorkerCannotStart", message: expect.stringContaining(message) });
}

describe.runIf(IS_FULL_SUITE)("when pods are stuck", () => {
  test("a scheduled sync is not Ready while a pod of its last run holds up the next", async () => {
    const sync = await openClusterSync(fileSource, "HdfsToEsSync");
    await sync.put("a.json", jsonLines(numbered(10)));
    await sync.deploy({ schedule: { cron: "0 2 1 1 *" } });
    await sync.says("WaitingForSchedule");
    await expect.poll(sync.jobs).toMatchObject([{ status: { succeeded: 1 } }]);
    const { pod, release } = await holdPod(sync);

    await sync.put("b.json", jsonLines(numbered(10, 10)));
    await sync.edit({ schedule: { cron: "*/5 * * * * *" } });
    await expectToBeHeldUp(sync, `"${pod.metadata.name}" is still being deleted`);

    await release();
    await expect.poll(async () => byNumber(await sync.documents())).toEqual(numbered(20));
  });

  test("a load says so when its pod has ended, and a quota refuses another", async () => {
    const sync = await openClusterSync(fileSource, "HdfsToEsSync");
    await sync.put("a.json", jsonLines(numbered(1000)));
    const letBulksPass = sync.holdBulksAfter(1);
    await sync.deploy();
    await sync.says("Running");
    const { pod } = await holdPod(sync);
    await sync.kubectl("create", "quota", "none", "--hard=pods=0");
    // The stack runs no quota controller to do this.
    await api("PATCH", `/api/v1/namespaces/${sync.name}/resourcequotas/none/status`, {
      status: { hard: { pods: "0" }, used: { pods: "0" } },
    });

    await api("DELETE", pathOf(pod), { gracePeriodSeconds: 0 });
    await expectToBeHeldUp(sync, "has no pods at work");
    letBulksPass();
  });

  test("a stream names the Deployment's old pod when that holds up a new one", async () => {
    const sync = await openClusterSync(kafkaSourceWith({}), "StreamIngest");
    await sync.deploy();
    await sync.says("Flowing");
    const { pod, release } = await holdPod(sync);

    await sync.kubectl("delete", "deployments", "--all", "--cascade=foreground", "--wait=false");
    await expectToBeHeldUp(sync, `"${pod.metadata.name}" is still being deleted`);

    await release();
    await sync.says("Flowing");
  });
});
