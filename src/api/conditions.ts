import { type Diagnosis, excerpt } from "../core/fault.ts";
import { timestamp } from "../core/time.ts";
import type { CommonStatus, Condition, Resource } from "./resource.ts";

/** What one look at a resource found. */
export interface Outcome<Status = unknown> {
  /** working and waiting are both Reconciling, but only waiting is trouble. */
  state: "ready" | "working" | "waiting" | "stalled" | "suspended";
  reason: string;
  message: string;
  /** Fields to change in the status. The others keep their last known values. */
  status?: Partial<Status>;
  /** How the index differs from its source, although the sync goes on. If it is absent, the last word stands. */
  degraded?: Degradation | false;
  /** Things that happened, for Events. */
  events?: ResourceEvent[];
  /** Milliseconds until the next pass, for a change that no watch will tell of. */
  requeueAfter?: number;
  /** Set if more work will fall due, so that `tributary run` stays for it. */
  isScheduled?: boolean;
  /**
   * Set if, until `requeueAfter`, the outcome depends neither on the clock nor on any server but Elasticsearch. The
   * operator may then repeat the pass's reads in place of the pass.
   */
  isSettled?: boolean;
}

export type Degradation = Pick<Condition, "reason" | "message">;

export interface ResourceEvent {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
  /** Set if it comes from a comparison with the stored status, so that every pass gives it until status is written. */
  repeats?: boolean;
}

export function faultOutcome({ blame, reason, message }: Diagnosis): Outcome<never> {
  return { state: blame === "environment" ? "waiting" : "stalled", reason, message };
}

export function readyCondition({ status }: Resource<unknown, unknown>): Condition | undefined {
  return status?.conditions?.find(({ type }) => type === "Ready");
}

export function degradedCondition({ status }: { status?: CommonStatus }): Condition | undefined {
  return status?.conditions?.find(({ type }) => type === "Degraded");
}

/** `Reconciling` holds both during work and during trouble, so only the reason tells them apart. */
export const WORKING = new Set(["Starting", "Running", "Loading", "Migrating", "AwaitingApproval"]);

/** The state of the outcome that gave a status, which may be about an earlier spec. */
export function stateOf(resource: Resource<unknown, unknown>): Outcome["state"] | undefined {
  const ready = readyCondition(resource);
  if (!ready) return undefined;
  if (ready.status === "True") return "ready";
  if (ready.reason === SUSPENDED.reason) return "suspended";
  if (resource.status?.conditions?.some(({ type }) => type === "Stalled")) return "stalled";
  return WORKING.has(ready.reason) ? "working" : "waiting";
}

/** Whether the status is about the latest spec. */
export function isObserved({ metadata, status }: Resource<unknown, unknown>): boolean {
  return status?.observedGeneration === metadata.generation;
}

/** The status after an outcome. An unchanged outcome gives an equal status. */
export function nextStatus(resource: Resource<unknown, unknown>, outcome: Outcome, now: number): CommonStatus {
  const observedGeneration = resource.metadata.generation;
  const condition = (
    type: string,
    status: Condition["status"],
    { reason, message }: Degradation = outcome,
  ): Condition => {
    const unchanged = resource.status?.conditions?.find((old) => old.type === type && old.status === status);
    const lastTransitionTime = unchanged?.lastTransitionTime ?? timestamp(now);
    return { type, status, reason, message: excerpt(message, 2000), observedGeneration, lastTransitionTime };
  };
  const conditions = [condition("Ready", outcome.state === "ready" ? "True" : "False")];
  if (outcome.state === "stalled") conditions.push(condition("Stalled", "True"));
  if (outcome.state === "working" || outcome.state === "waiting") conditions.push(condition("Reconciling", "True"));
  const { degraded = degradedCondition(resource) } = outcome;
  if (degraded) conditions.push(condition("Degraded", "True", degraded));
  return { ...resource.status, ...outcome.status, observedGeneration, conditions };
}

export const SUSPENDED: Outcome<never> = {
  state: "suspended",
  reason: "Suspended",
  message: "Unset spec.suspend to go on from the checkpoint.",
};
