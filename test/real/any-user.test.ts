import { expect, onTestFinished, test } from "vitest";
import { OPERATOR_NAMESPACE, restartOperator } from "../stack/chart.ts";
import { kubectl } from "../stack/kubernetes.ts";
import { mutatePods } from "./admission.ts";
import { openEveryKindOnNode } from "./services.ts";

const USER = 1_000_680_000;

/** OpenShift refuses a pod that names its own user, and runs the others as one that is not in /etc/passwd. */
function asOnOpenShift(spec) {
  const contexts = [spec, ...spec.containers].map(({ securityContext }) => securityContext ?? {});
  if (contexts.some(({ runAsUser, fsGroup }) => (runAsUser ?? fsGroup) !== undefined)) {
    throw new Error("The pod names a user or a group outside the namespace's range.");
  }
  spec.securityContext.fsGroup = USER;
  for (const { securityContext } of spec.containers) securityContext.runAsUser = USER;
}

test("the operator and every kind of sync run as a user that the cluster picks", async () => {
  onTestFinished(restartOperator);
  const team = await openEveryKindOnNode(200);
  await mutatePods([OPERATOR_NAMESPACE, team.name], asOnOpenShift);

  await restartOperator();
  await team.deploy();

  await team.expectDone();
  const userOf = (namespace, deployment) =>
    kubectl(["exec", "-n", namespace, `deployment/${deployment}`, "--", "id", "-u"]);
  expect(await userOf(OPERATOR_NAMESPACE, "tributary")).toBe(`${USER}\n`);
  expect(await userOf(team.name, `${team.name}-jdbcsync`)).toBe(`${USER}\n`);
});
