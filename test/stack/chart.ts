import { parseAllDocuments } from "yaml";
import { helm, kubectl } from "./kubernetes.ts";
import { root } from "./processes.ts";

export const OPERATOR_NAMESPACE = "tributary-system";
export const CHART = `${root}/charts/tributary`;
/** Where workers send their tokens in place of AWS's STS. A test listens there, below the ports of `freePort`. */
export const STS_PORT = 9917;
/** What the tests run the operator with. One that installs other values puts these back. */
export const USUAL_VALUES = {
  resync: "3s",
  replicas: 1,
  workloadIdentity: { stsEndpoint: `http://127.0.0.1:${STS_PORT}` },
};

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

function releaseArguments(values, chart) {
  const sets = Object.entries(values).map(([name, value]) => `--set-json=${name}=${JSON.stringify(value)}`);
  return ["tributary", chart, "-n", OPERATOR_NAMESPACE, ...sets];
}

export const objectsIn = (text) => parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);

/** The objects that the values give, but for the CRDs. It needs no cluster. */
export async function renderChart(values = {}) {
  return objectsIn(await helm(["template", ...releaseArguments({ "crds.install": false, ...values }, CHART)]));
}

export async function installChart(values = {}, chart = CHART) {
  await apply([restrictedNamespace(OPERATOR_NAMESPACE)]);
  await helm(["upgrade", "--install", "--wait", ...releaseArguments(values, chart)]);
  // This renews kubectl's list of kinds, which asking for a category such as `tributary` does not.
  await kubectl(["api-resources", "--api-group=tributary.dev"]);
}

/** On a stack that was left up, the running operator has loaded an earlier build. */
export async function restartOperator() {
  await kubectl(["delete", "pods", "--all", "-n", OPERATOR_NAMESPACE]);
  await kubectl(["rollout", "status", "deployment/tributary", "-n", OPERATOR_NAMESPACE]);
  // A busy controller may still count the deleted pod as available.
  await kubectl(["wait", "pods", "--all", "--for=condition=Ready", "--timeout=2m", "-n", OPERATOR_NAMESPACE]);
}
