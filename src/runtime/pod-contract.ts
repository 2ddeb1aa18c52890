// What the operator and a worker's pod agree on.
import type { SecretKeyRef } from "../api/connection.ts";
import type { BatchSpec, StepInputStatus } from "../api/sync.ts";
import type { IdentityProvider } from "../api/workload-identity.ts";
import type { Diagnosis } from "../core/fault.ts";
import { log } from "../core/log.ts";
import { usableMemory } from "../core/memory-limit.ts";
import type { Plan, Task, WorkerContext } from "../kinds/host.ts";
import { descriptorOf } from "../kinds/registry.ts";
import { fittedBatch } from "./batch-fitting.ts";

export const STATUS_PORT = 8080;
export const ASSIGNMENT_FILE = "assignment.json";
export const secretFile = ({ name, key }: SecretKeyRef): string => `secrets/${name}/${key}`;
export const tokenFile = (provider: IdentityProvider): string => `tokens/${provider}`;

/** A pod always runs the image of the operator that wrote this, so it needs no format version. */
export interface Assignment {
  plan: Plan;
  run?: number;
  /** Makes it the dead-letter job, which reads its requests from the state index. Other ids get another pod. */
  requests?: string[];
}

/** The reply of `/status`. */
export interface WorkerStatus {
  fault?: Diagnosis;
  stepInputs?: StepInputStatus[];
}

/** The worker does this and not the operator, since a LimitRange or an autoscaler may set the limit. */
function fittedToMemory(plan: Plan & { batch?: BatchSpec }): typeof plan {
  const batch = plan.batch && fittedBatch(plan.batch, usableMemory());
  if (batch !== plan.batch) log.info({ batch }, "Using smaller batches, to fit the memory limit");
  return { ...plan, ...(batch && { batch }) };
}

export async function runAssignment(
  { plan: given, run = 0, requests }: Assignment,
  place: Omit<Task<Plan>, "plan" | "run">,
  context: WorkerContext,
): Promise<void> {
  const kind = descriptorOf(given);
  const { withStepInputs } = await import("../kinds/sync/step-inputs.ts");
  await withStepInputs(fittedToMemory(given), context, Boolean(requests), (plan) =>
    requests ? kind.workOnDeadLetters?.(plan, context) : kind.work?.({ plan, run, ...place }, context),
  );
}
