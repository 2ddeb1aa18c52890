// What a reconciler and its workers get from whoever runs them: the operator, or `tributary run`.
import type { ReadSecret, SecretKeyRef } from "../api/connection.ts";
import type { StepInputStatus, WorkerSpec } from "../api/sync.ts";
import type { IdentityProvider } from "../api/workload-identity.ts";
import type { Diagnosis } from "../core/fault.ts";
import type { Exchange } from "../core/http.ts";
import type { SearchTimeouts } from "../elasticsearch/client.ts";
import type { Namespace } from "./sync/references.ts";

/** Made anew for each pass over one resource. */
export interface Host {
  namespace: Namespace;
  /** HTTP clients hand all of it on to each request. */
  timeouts: SearchTimeouts & Pick<Exchange, "pool">;
  workers: Workers;
  /** Runs the kind's check, or recalls its result. The author of a spec decides its cost, so the host bounds it. */
  check(): Promise<void>;
}

/** A resource with its references resolved: all that a worker needs, as JSON. It names Secrets and holds none. */
export interface Plan {
  kind: string;
  identity: string;
}

export interface Workload {
  plan: Plan;
  /** The Secret keys that its pods may read. */
  secrets: SecretKeyRef[];
  /** The clouds for which its pods need a token of their own. */
  identities?: IdentityProvider[];
  /** The user's resources and placement. */
  worker?: WorkerSpec;
}

export interface Job extends Workload {
  /** Goes into the Job's name, since resources of several kinds often share theirs. */
  name: string;
  run: number;
  pods: number;
  /** Set if its pods may end with work left under `--once`. Any other Job that ends while it is wanted starts again. */
  mayEndEarly?: boolean;
}

export interface Deployment extends Workload {
  replicas: number;
  /** Where senders reach the pods, through a Service. */
  port?: number;
  /** Set if a pod counts as running only once it has reported progress. */
  waitsForProgress?: boolean;
}

export interface DeploymentState {
  /** Whether a pod with the wanted plan is at work. */
  isRunning: boolean;
  fault?: Diagnosis;
  /** How many pods the host aims at. */
  replicas: number;
  /** The host and port of the Service. */
  address?: string;
}

/**
 * The pods of one resource. A reconciler says on every pass what should run, and no call waits for the pods. A Job
 * counts as ended only if it had ended when the pass began, so the pass sees all that such a Job has stored.
 */
export interface Workers {
  /** Set until `tributary run` has finished its first Job: each invocation starts a run, whether or not one is due. */
  readonly wantsRun: boolean;
  /** The pods that exist, for the `scale` subresource. */
  readonly scale?: { replicas: number; selector: string };
  /** What running pods say of their data files and keys. It is complete once the pass has said what should run. */
  readonly stepInputs: StepInputStatus[];
  /** Makes this the one Job that runs. It gives the run that is under way, and whatever holds it up. */
  runJob(job: Job): Promise<{ run: number; fault?: Diagnosis }>;
  /** Stops the Jobs that are still running, but for that of the given run. Those that have ended keep their logs. */
  stopJobs(except?: number): Promise<void>;
  /** Removes every Job, with those that have ended. */
  removeJobs(): Promise<void>;
  /** Keeps pods running that never end by themselves. */
  runDeployment(deployment: Deployment): Promise<DeploymentState>;
  /** Called when what a Deployment wrote is lost. Only `tributary run --once` has one that may have ended by then. */
  runAgain?(): void;
  /** Keeps one pod at the given replay and purge requests, or none if there are none. It gives what holds the pod up. */
  runDeadLetterJob(workload: Workload, requests: string[]): Promise<Diagnosis | undefined>;
  /** Stops every pod, for a resource that is suspended. */
  stopAll(): Promise<void>;
}

/** What one pod is to do. */
export interface Task<OwnPlan extends Plan> {
  plan: OwnPlan;
  /** Its Job's run, and its own number within that Job. Both are 0 in a Deployment. */
  run: number;
  pod: number;
  /** Whether to stop when caught up. */
  once: boolean;
  /** The IP address to listen on. */
  address: string;
  /** A name that outlasts a restart of the pod's container. */
  instanceId: string;
  /** Set in a pod, to which a Service goes on sending for a while after the pod is told to stop. */
  isBehindService?: boolean;
}

/** Told of each fault, and given undefined whenever the work moves on. */
export type Report = (fault: Diagnosis | undefined) => void;

export interface WorkerContext {
  readSecret: ReadSecret;
  report: Report;
  /** Told of all the steps' data files and keys, after each attempt to refresh one. */
  reportInputs?: (inputs: StepInputStatus[]) => void;
  /** Aborts when the worker is told to stop. */
  signal: AbortSignal;
}
