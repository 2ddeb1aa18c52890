// Keeps exactly one Job for a sync that runs to completion, so that runs never overlap.
import type { V1Job } from "@kubernetes/client-node";
import { type Diagnosis, invalidSpec } from "../../core/fault.ts";
import { hasStatus, JOBS, type KubeObject, pathOf } from "../runtime/kube.ts";
import type { Live, Operator } from "../runtime/reconciler.ts";
import { belongsTo } from "../workloads/ownership.ts";
import { podTrouble } from "../workloads/pod-trouble.ts";
import { hasEnded, isSameJob } from "../workloads/worker-job.ts";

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
  const current = jobs.find((job) => isSameJob(job, wanted) && !hasEnded(job) && !job.metadata.deletionTimestamp);
  await removeJobs(
    jobs.filter((job) => job !== current),
    operator,
  );
  if (current) {
    const pods = operator.pods.within(sync.metadata.namespace).filter(belongsTo(sync));
    return podTrouble(current, pods, Date.now());
  }
  if (jobs.length > 0) return undefined;
  try {
    operator.jobs.wrote(undefined, await operator.kube.apply(pathOf(JOBS, wanted.metadata), wanted));
  } catch (error) {
    throw hasStatus(error, 400, 422) || /typed patch object/.test(String(error))
      ? invalidSpec("spec.worker", (error as Error).message)
      : error;
  }
  return undefined;
}
