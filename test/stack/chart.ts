import { helm, kubectl } from "./kubernetes.ts";
import { root } from "./processes.ts";

export const OPERATOR_NAMESPACE = "tributary-system";

/** The API server itself then refuses any pod that is short of the restricted Pod Security standard. */
export function restrictedNamespace(name) {
  return {
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name, labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
  };
}

export function apply(objects, namespace = "default") {
  return kubectl(
    ["apply", "-n", namespace, "-f", "-"],
    JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }),
  );
}

export async function installChart(values = {}) {
  await apply([restrictedNamespace(OPERATOR_NAMESPACE)]);
  const sets = Object.entries(values).map(([name, value]) => `--set=${name}=${value}`);
  await helm([
    "upgrade",
    "--install",
    "tributary",
    `${root}/charts/tributary`,
    "-n",
    OPERATOR_NAMESPACE,
    "--wait",
    ...sets,
  ]);
}

/** On a stack that was left up, the running operator has loaded an earlier build. */
export async function restartOperator() {
  await kubectl(["delete", "pods", "--all", "-n", OPERATOR_NAMESPACE]);
  await kubectl(["rollout", "status", "deployment/tributary", "-n", OPERATOR_NAMESPACE]);
}
