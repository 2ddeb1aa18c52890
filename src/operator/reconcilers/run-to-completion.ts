// Keeps exactly one Job for a sync that runs to completion, so that runs never overlap.
import type { V1Job } from "@kubernetes/client-node";
import type { Diagnosis } from "../../core/fault.ts";
import { JOBS, type KubeObject } from "../runtime/kube.ts";
import type { Live, Operator } from "../runtime/reconciler.ts";
import { belongsTo } from "../workloads/ownership.ts";
import { podlessTrouble, podTrouble } from "../workloads/pod-trouble.ts";
import { hasEnded } from "../workloads/worker-job.ts";
import { hasSameInputs } from "../workloads/worker-pod.ts";
import { applyWorkload } from "./apply-workload.ts";

export function jobsOf(sync: KubeObject, operator: Operator): Live<V1Job>[] {
  return operator.jobs.within(sync.metadata.namespace).filter(belongsTo(sync));
}

export async function removeJobs(jobs: Live<V1Job>[], operator: Operator): Promise<void> {
  for (const job of jobs) await operator.kube.remove(JOBS, job);
}

/**
 * Makes `wanted` the one Job that runs, and gives whatever holds it up. A Job that ended while its run is still
 * wanted is made again: the run started over after some of its pods had finished.
 */
export async function keepRunning(
  sync: KubeObject,
  wanted: Live<V1Job>,
  jobs: Live<V1Job>[],
  operator: Operator,
): Promise<Diagnosis | undefined> {
  const current = jobs.find((job) => hasSameInputs(job, wanted) && !hasEnded(job) && !job.metadata.deletionTimestamp);
  await removeJobs(
    jobs.filter((job) => job !== current),
    operator,
  );
  if (current) {
    const pods = operator.pods.within(sync.metadata.namespace).filter(belongsTo(sync));
    return pods.length > 0 ? podTrouble(pods, Date.now()) : podlessTrouble(current, Date.now());
  }
  if (jobs.length === 0) operator.jobs.wrote(undefined, await applyWorkload(operator.kube, JOBS, wanted));
  return undefined;
}
