import { expect, onTestFinished, test } from "vitest";
import { OPERATOR_NAMESPACE } from "../stack/chart.ts";
import { clientCommand, kubectl } from "../stack/kubernetes.ts";
import { output } from "../stack/output.ts";
import { podsIn } from "../support/cluster.ts";
import { holdInMidRun, runsOf, SYNC_KINDS } from "../support/every-kind.ts";
import { ready } from "../support/manifests.ts";
import { useValues } from "./chart.ts";
import { NODE } from "./node.ts";
import { openEveryKindOnNode } from "./services.ts";

test("a drain leaves one replica of the operator at work, and every load goes on from where it was", async () => {
  const team = await openEveryKindOnNode(600);
  await useValues({ replicas: 2 });
  onTestFinished(() => kubectl(["uncordon", NODE]));
  const release = holdInMidRun(team);
  await team.deploy();
  await expect.poll(async () => (await team.statuses()).every((status) => status.counters?.read > 0)).toBe(true);
  const before = await runsOf(team);

  // With no --force or --delete-emptydir-data, since our pods must need neither.
  const drain = output(["sh", "-c", '"$@" 2>&1', "sh", ...clientCommand("kubectl", ["drain", NODE, "--timeout=5m"])]);

  // There is no other node, so the evicted replica's successor waits, and the budget keeps the other one running.
  const reasons = async () => (await team.statuses()).map((status) => ready({ status }).reason);
  await Promise.race([drain, expect.poll(reasons).toEqual(SYNC_KINDS.map(() => "WorkerUnschedulable"))]);
  const phases = async () => (await podsIn(OPERATOR_NAMESPACE)).map(({ status }) => status.phase).sort();
  await expect.poll(phases).toEqual(["Pending", "Running"]);

  release();
  await kubectl(["uncordon", NODE]);

  expect(await drain).toMatch(/would violate the pod's disruption budget.*drained/s);
  await team.expectDone();
  expect(await runsOf(team)).toEqual(before);
});
