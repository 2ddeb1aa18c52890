// What a pod's status says of its worker, whatever sidecars an admission webhook has put beside it.
import type { V1ContainerStatus, V1Job, V1Pod } from "@kubernetes/client-node";
import { WORKER_CONTAINER } from "./worker-pod.ts";

/** How long the nodes take to route a Service's traffic to a pod that has become Ready. */
const ROUTING_MS = 2000;

export function workerStatus({ status }: V1Pod): V1ContainerStatus | undefined {
  return status?.containerStatuses?.find(({ name }) => name === WORKER_CONTAINER);
}

export const isListener = ({ spec }: V1Pod): boolean =>
  spec?.containers.some(({ ports }) => ports?.some(({ name }) => name === "ingest")) ?? false;

/** An evicted pod stays, as Failed, long after it was replaced. */
export const isLive = ({ metadata, status }: V1Pod): boolean =>
  !metadata?.deletionTimestamp && status?.phase !== "Failed";

/** A listener is at work only once senders can reach it, and its Service waits for every container. */
export function isAtWork(pod: V1Pod, now: number): boolean {
  if (!isListener(pod)) return workerStatus(pod)?.ready ?? false;
  const ready = pod.status?.conditions?.find(({ type, status }) => type === "Ready" && status === "True");
  return ready !== undefined && Math.abs(now - new Date(ready.lastTransitionTime ?? 0).getTime()) >= ROUTING_MS;
}

/** Whether every worker of a Job has finished, and only sidecars keep it running. They would never end by themselves. */
export function isHeldOpen({ metadata, spec, status }: V1Job, pods: V1Pod[]): boolean {
  const lingering = pods.filter(
    (pod) =>
      pod.metadata?.ownerReferences?.[0]?.uid === metadata?.uid &&
      isLive(pod) &&
      workerStatus(pod)?.state?.terminated?.exitCode === 0 &&
      pod.status?.containerStatuses?.some(({ state }) => state?.terminated?.exitCode !== 0),
  );
  return lingering.length > 0 && lingering.length + (status?.succeeded ?? 0) >= (spec?.completions ?? 1);
}
