import type { V1Job } from "@kubernetes/client-node";
import { GROUP } from "../../api/resource.ts";
import { digest } from "../../core/digest.ts";
import type { Live } from "../runtime/reconciler.ts";
import { ownerReferences, shortName, workerMetadata } from "./ownership.ts";
import { type PodInputs, workerPod } from "./worker-pod.ts";

const RUN = `${GROUP}/run`;
const INPUTS = `${GROUP}/inputs`;

export function workerJob(inputs: PodInputs, pods: number): Live<V1Job> {
  const { owner, installation, assignment } = inputs;
  const { labels, annotations } = workerMetadata(owner, installation);
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: {
      name: `${shortName(owner)}-run-${assignment.run}`,
      namespace: owner.metadata.namespace,
      labels,
      annotations: {
        ...annotations,
        [RUN]: String(assignment.run),
        [INPUTS]: digest({ ...inputs, owner: owner.metadata.uid }),
      },
      ownerReferences: ownerReferences(owner),
    },
    spec: {
      completionMode: "Indexed",
      completions: pods,
      parallelism: pods,
      // A crashed worker resumes from its checkpoint, so there is never a reason to give up.
      backoffLimit: 2 ** 31 - 1,
      template: workerPod(inputs, "OnFailure"),
    },
  };
}

export const runOf = ({ metadata }: V1Job): number => Number(metadata?.annotations?.[RUN]);

export const isSameJob = (first: V1Job, second: V1Job): boolean =>
  first.metadata?.annotations?.[INPUTS] === second.metadata?.annotations?.[INPUTS];

export function hasEnded({ status }: V1Job): boolean {
  return (
    status?.conditions?.some(({ type, status: holds }) => holds === "True" && ["Complete", "Failed"].includes(type)) ??
    false
  );
}
