// Keeps the Deployment of a sync that never ends.
import type { V1Deployment } from "@kubernetes/client-node";
import type { Diagnosis } from "../../core/fault.ts";
import { DEPLOYMENTS, type KubeObject } from "../runtime/kube.ts";
import type { Live, Operator } from "../runtime/reconciler.ts";
import { belongsTo } from "../workloads/ownership.ts";
import { podTrouble } from "../workloads/pod-trouble.ts";
import { hasSameInputs } from "../workloads/worker-pod.ts";
import { applyWorkload } from "./apply-workload.ts";

function deploymentOf(sync: KubeObject, operator: Operator): Live<V1Deployment> | undefined {
  return operator.deployments.within(sync.metadata.namespace).find(belongsTo(sync));
}

export async function stopWorkers(sync: KubeObject, operator: Operator): Promise<void> {
  const deployment = deploymentOf(sync, operator);
  if (deployment) await operator.kube.remove(DEPLOYMENTS, deployment);
}

export async function keepDeployed(
  sync: KubeObject,
  wanted: Live<V1Deployment>,
  operator: Operator,
): Promise<{ isRunning: boolean; fault?: Diagnosis }> {
  const live = deploymentOf(sync, operator);
  // One that is being deleted, or is a predecessor's, goes first.
  if (live && (live.metadata.deletionTimestamp ?? live.metadata.ownerReferences?.[0]?.uid !== sync.metadata.uid)) {
    await stopWorkers(sync, operator);
    return { isRunning: false };
  }
  if (!live || !hasSameInputs(live, wanted) || live.spec?.replicas !== wanted.spec?.replicas) {
    operator.deployments.wrote(live, await applyWorkload(operator.kube, DEPLOYMENTS, wanted));
    return { isRunning: false };
  }

  const pods = operator.pods
    .within(sync.metadata.namespace)
    .filter((pod) => belongsTo(sync)(pod) && hasSameInputs(pod, wanted));
  const isRunning = pods.some(
    ({ metadata, status }) => !metadata.deletionTimestamp && status?.containerStatuses?.[0]?.state?.running,
  );
  const couldNotCreate = live.status?.conditions?.find(
    ({ type, status }) => type === "ReplicaFailure" && status === "True",
  );
  const message = `"${live.metadata.name}" cannot create its pod: ${couldNotCreate?.message ?? ""}`;
  return {
    isRunning,
    fault: couldNotCreate
      ? { blame: "environment", reason: "WorkerCannotStart", message }
      : await podTrouble(pods, Date.now()),
  };
}
