// Why a sync's pods make no progress: what Kubernetes says of them, or else what they say themselves.
import type { V1ContainerStateTerminated, V1ContainerStatus, V1Job, V1Pod } from "@kubernetes/client-node";
import { isIPv6 } from "node:net";
import { json } from "node:stream/consumers";
import { type Diagnosis, excerpt } from "../../../core/fault.ts";
import { send } from "../../../core/http.ts";
import { STATUS_PORT, type WorkerStatus } from "../../pod-contract.ts";
import type { KubeObject, Live } from "../kube.ts";
import { isListener, isLive, workerStatus } from "./containers.ts";

/** How long pods may take to appear, to answer or to go, before that counts as a fault. */
const STARTUP_MS = 60_000;

const ANSWER_MS = 5000;
/** Pulling the image may be slow. */
const CREATION_MS = 300_000;
/** The kubelet, too, forgets a container's crashes after this long. */
const LONGEST_PROBATION_MS = 600_000;
const SHORT_LIFE_MS = 30_000;

const KILLED = 137;
/** V8 aborts when its heap is full. A container's first process cannot signal itself, so libc then traps or faults. */
const ABORTED = new Set([133, 134, 139]);
const STARTING = new Set(["ContainerCreating", "PodInitializing"]);

const waiting = (reason: string, message: string): Diagnosis => ({ blame: "environment", reason, message });
const timeOf = (time: Date | string | undefined): number => new Date(time ?? NaN).getTime();
const isOlder = (time: Date | string | undefined, now: number, age = STARTUP_MS): boolean => now - timeOf(time) > age;

/** Under load, a container runtime misses some of the kernel's notices, and reports only the signal. */
function isOutOfMemory({ reason, exitCode }: V1ContainerStateTerminated, lastReason?: string): boolean {
  return reason === "OOMKilled" || ABORTED.has(exitCode) || (exitCode === KILLED && lastReason === "WorkerOutOfMemory");
}

/**
 * The failure that a container has not got over yet. One in a loop is running for much of the time, so its last death
 * stands until it has lived well past the age at which it died.
 */
function standingDeath(
  { state, lastState, restartCount }: V1ContainerStatus,
  now: number,
  lastReason?: string,
): V1ContainerStateTerminated | undefined {
  const death = state?.terminated ?? lastState?.terminated;
  if (!death || death.exitCode === 0) return undefined;
  if (!state?.running) return death;
  const life = timeOf(death.finishedAt) - timeOf(death.startedAt);
  const mayRecur = isOutOfMemory(death, lastReason) || (restartCount > 1 && life < SHORT_LIFE_MS);
  const probation = Math.min(LONGEST_PROBATION_MS, 2 * life + 15_000);
  return mayRecur && now - timeOf(state.running.startedAt) < probation ? death : undefined;
}

/** The name of an injected container that keeps the worker from starting, or a Service from sending to it. */
function failingSidecar(pod: V1Pod, now: number): string | undefined {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const worker = workerStatus(pod);
  const hasStarted = worker?.state?.waiting === undefined;
  const needed = [
    ...(isListener(pod) || !hasStarted ? initContainerStatuses : []),
    ...(isListener(pod) ? containerStatuses : []),
  ];
  return needed.find((each) => each !== worker && !each.ready && (isStuck(each) || standingDeath(each, now)))?.name;
}

function isStuck({ state }: V1ContainerStatus): boolean {
  return state?.waiting?.reason !== undefined && !STARTING.has(state.waiting.reason);
}

/** `lastReason` is that of the resource's Ready condition. */
export function kubernetesFault(given: V1Pod, now: number, lastReason?: string): Diagnosis | undefined {
  const { metadata, spec, status } = given;
  const pod = `Pod "${metadata?.name ?? ""}"`;
  const unscheduled = status?.conditions?.find(
    ({ type, status: holds }) => type === "PodScheduled" && holds === "False",
  );
  if (unscheduled) {
    return waiting(
      "WorkerUnschedulable",
      `${pod} cannot be scheduled: ${excerpt(unscheduled.message ?? "")} Check spec.worker.`,
    );
  }

  const worker = workerStatus(given);
  const death = worker && standingDeath(worker, now, lastReason);
  if (death && isOutOfMemory(death, lastReason)) {
    const limit = spec?.containers.find(({ name }) => name === worker.name)?.resources?.limits?.memory;
    const remedy = "Raise resources.limits.memory in the worker block, or lower spec.batch.";
    return waiting("WorkerOutOfMemory", `${pod} ran out of memory${limit ? ` at ${limit}` : ""}. ${remedy}`);
  }
  if (death) {
    return waiting(
      "WorkerCrashed",
      `${pod} exited with status ${death.exitCode}, and is being restarted. See its log.`,
    );
  }
  const { reason = "", message = "" } = worker?.state?.waiting ?? {};
  if (worker && isStuck(worker)) {
    return waiting("WorkerCannotStart", `${pod} cannot start (${reason}). ${excerpt(message)}`);
  }
  const sidecar = failingSidecar(given, now);
  if (sidecar) return waiting("WorkerCannotStart", `${pod} waits for its container "${sidecar}", which is failing.`);
  return STARTING.has(reason) && isOlder(status?.startTime, now, CREATION_MS)
    ? waiting("WorkerCannotStart", `${pod} is stuck in ${reason}. Its Events say why.`)
    : undefined;
}

/** Told what each worker that answers says of itself. */
type OnStatus = (status: WorkerStatus) => void;

async function reportedFault(pod: V1Pod, now: number, onStatus?: OnStatus): Promise<Diagnosis | undefined> {
  const { metadata, status } = pod;
  const running = workerStatus(pod)?.state?.running;
  if (!running || !status?.podIP) return undefined;
  const url = new URL(`http://${isIPv6(status.podIP) ? `[${status.podIP}]` : status.podIP}:${STATUS_PORT}/status`);
  try {
    const reply = await send(url, { timeout: ANSWER_MS, signal: AbortSignal.timeout(ANSWER_MS), agent: false });
    const reported = (await json(reply)) as WorkerStatus;
    onStatus?.(reported);
    return reported.fault;
  } catch (error) {
    // A refusal comes from a worker that is starting or has just finished.
    if ((error as { code?: string }).code?.startsWith("ECONN") || !isOlder(running.startedAt, now)) return undefined;
    const remedy = `Check that it is not frozen, and that network policies let the operator reach port ${STATUS_PORT}.`;
    return waiting("WorkerUnreachable", `Pod "${metadata?.name ?? ""}" does not answer. ${remedy}`);
  }
}

/** A Job does not say in its status why it cannot create pods. */
export function noPodsFault({ metadata, spec }: Live<V1Job>, endedPods: V1Pod[], now: number): Diagnosis | undefined {
  const { name, creationTimestamp } = metadata;
  const ends = endedPods.map(
    (pod) => pod.metadata?.deletionTimestamp ?? workerStatus(pod)?.state?.terminated?.finishedAt,
  );
  if (![creationTimestamp, ...ends].every((time) => !time || isOlder(time, now))) return undefined;
  const account = spec?.template.spec?.serviceAccountName;
  const needs = account ? ` For workload identity, the namespace needs the service account ${account}.` : "";
  const message = `"${name}" has no pods at work. Its Events say why; a quota or an admission policy is the usual cause.${needs}`;
  return waiting("WorkerCannotStart", message);
}

/** New pods start only once the pods, Jobs or Deployment that they replace are gone. */
export function deletionFault(replaced: KubeObject[], now: number): Diagnosis | undefined {
  const name = replaced.find(({ metadata }) => isOlder(metadata.deletionTimestamp, now))?.metadata.name;
  if (name === undefined) return undefined;
  const cause = "A pod on a lost node or a finalizer is the usual cause.";
  return waiting("WorkerCannotStart", `"${name}" is still being deleted, and new pods wait for that. ${cause}`);
}

export async function podFault(
  pods: V1Pod[],
  now: number,
  lastReason?: string,
  onStatus?: OnStatus,
): Promise<Diagnosis | undefined> {
  const faults = await Promise.all(
    pods.filter(isLive).map(async (pod) => kubernetesFault(pod, now, lastReason) ?? reportedFault(pod, now, onStatus)),
  );
  // A pod that keeps dying makes passing trouble for the others, such as a rebalance.
  return faults.find((fault) => fault?.reason === "WorkerOutOfMemory") ?? faults.find((fault) => fault !== undefined);
}
