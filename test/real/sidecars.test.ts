import { expect, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { byNumber, counters, numbered } from "../support/manifests.ts";
import { idleContainer, mutatePods } from "./admission.ts";
import { openTeam, throughServices } from "./services.ts";

/** Its name sorts before the worker's, as in a pod's status, and it comes first in the spec too. */
const addSidecar = (spec) => spec.containers.unshift(idleContainer("a-proxy"));

async function openWithSource(openSource) {
  const team = await openTeam();
  const source = await openSource(team.name);
  const manifests = await throughServices(
    team.name,
    source.manifests({ target: { connection: "search", index: team.name } }),
  );
  await source.produce(asJson(numbered(10)));
  return { ...team, produce: source.produce, deploy: () => team.apply(manifests) };
}

test("a healthy sidecar does not hide a crashing worker", async () => {
  const team = await openWithSource(kafkaSource);
  let isBroken = true;
  await mutatePods([team.name], (spec) => {
    if (isBroken) spec.containers[0].command = ["sh", "-c", "exit 3"];
    addSidecar(spec);
  });

  await team.deploy();

  const { ready } = await team.reaches("StreamIngest", "WorkerCrashed");
  expect(ready).toMatchObject({ status: "False", message: expect.stringContaining("status 3") });
  await expect
    .poll(async () => (await team.pods())[0].status.containerStatuses[0])
    .toMatchObject({ name: "a-proxy", ready: true, restartCount: 0 });
  expect((await team.get("StreamIngest")).status.conditions).toContainEqual(
    expect.objectContaining({ type: "Ready", reason: "WorkerCrashed" }),
  );

  isBroken = false;
  await team.kubectl("delete", "pods", "--all");
  await team.reaches("StreamIngest", "Flowing");
  await expect.poll(async () => byNumber(await team.search.sources(team.name))).toEqual(numbered(10));
});

test("a sidecar that never ends keeps neither a finished Job running nor the next from starting", async () => {
  const team = await openWithSource(fileSource);
  let injected = 0;
  await mutatePods([team.name], (spec) => (injected++, addSidecar(spec)));
  const running = async () =>
    (await team.pods()).filter(({ status }) => !["Succeeded", "Failed"].includes(status.phase));

  await team.deploy();

  await team.reaches("HdfsToEsSync", "Completed");
  await expect.poll(running).toEqual([]);
  expect(injected).toBe(1);

  await team.produce(asJson(numbered(10, 10)));
  await team.patch("HdfsToEsSync", { requests: { trigger: { token: "again" } } });
  await expect
    .poll(async () => (await team.get("HdfsToEsSync")).status.counters)
    .toEqual(counters({ read: 20, written: 20 }));
  await team.reaches("HdfsToEsSync", "Completed");
  await expect.poll(running).toEqual([]);
  expect(injected).toBe(2);
});
