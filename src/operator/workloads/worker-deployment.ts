import type { V1Deployment } from "@kubernetes/client-node";
import type { Live } from "../runtime/reconciler.ts";
import { shortName, workerMetadata } from "./ownership.ts";
import { type PodInputs, workerPod, workloadMetadata } from "./worker-pod.ts";

export function workerDeployment(inputs: PodInputs): Live<V1Deployment> {
  const { owner, installation } = inputs;
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: workloadMetadata(inputs, `${shortName(owner)}-${owner.kind.toLowerCase()}`),
    spec: {
      replicas: 1,
      // Two pods at once would only take the work from each other.
      strategy: { type: "Recreate" },
      revisionHistoryLimit: 0,
      selector: { matchLabels: workerMetadata(owner, installation).labels },
      template: workerPod(inputs, "Always"),
    },
  };
}
