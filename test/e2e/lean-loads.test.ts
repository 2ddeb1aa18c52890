import { expect, test } from "vitest";
import { signalAll } from "../support/cluster.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { AS_DECLARED, heldClusterLoad, LEAN } from "../support/lean.ts";
import { IS_FULL_SUITE } from "../support/suite.ts";

test("a lean load is no drift, goes on after its pod is killed, and is as declared when it is Ready", async () => {
  const sync = await heldClusterLoad(kafkaSource, "StreamIngest");
  await sync.says("Loading");
  await signalAll(sync.name, "SIGKILL");
  await sync.becomes(LEAN);
  sync.release();
  await sync.expectLoaded("Flowing");
  expect((await sync.events()).map(({ reason }) => reason)).not.toContain("Updated");
});

test.runIf(IS_FULL_SUITE)("a sync that is suspended mid-load gives the replicas back at once", async () => {
  const sync = await heldClusterLoad(fileSource, "HdfsToEsSync");
  await sync.moveLease(3_600_000);
  await sync.edit({ suspend: true });
  await sync.becomes(AS_DECLARED);
  sync.release();
  await sync.edit({ suspend: false });
  await sync.expectLoaded("Completed");
});

test.runIf(IS_FULL_SUITE).each([
  ["its lease runs out", (sync) => sync.moveLease(-1)],
  ["its EsIndex is edited", (sync) => sync.patch("EsIndex", { mappings: { properties: { more: { type: "long" } } } })],
  ["its EsIndex is deleted", (sync) => sync.kubectl("delete", "esindex", sync.name)],
])("a load whose pod is frozen ends when %s", async (_, act) => {
  const sync = await heldClusterLoad(fileSource, "HdfsToEsSync");
  await signalAll(sync.name, "SIGSTOP");
  await sync.moveLease(3_600_000);
  await expect.poll(async () => (await sync.get("EsIndex")).metadata.finalizers).toHaveLength(1);
  await act(sync);
  await sync.becomes(AS_DECLARED);
  await signalAll(sync.name, "SIGKILL");
  sync.release();
});
