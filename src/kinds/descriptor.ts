// What the runtime and the command line know of a kind. Every method loads its code on first use, so a process pays
// only for the kinds that it meets.
import type { Outcome, ResourceEvent } from "../api/conditions.ts";
import type { Action, Requests } from "../api/requests.ts";
import type { Kind, Resource } from "../api/resource.ts";
import type { TableStatus } from "../connectors/jdbc/schema.ts";
import type { Timeouts } from "../core/servers.ts";
import type { Host, Plan, Task, WorkerContext } from "./host.ts";
import type { Verification } from "./sync/audit.ts";
import type { Previewed, PreviewRequest } from "./sync/preview.ts";
import type { Namespace } from "./sync/references.ts";

export interface KindDescriptor<Spec = unknown, Status = unknown> {
  crd: Kind<Spec, Status>;
  /** `tributary run` starts a resource once those of every lower stage can be used, or under `--once` have finished. */
  stage: number;
  /** Gives a function that throws whatever is wrong and takes no server to find. Each spec is checked once. */
  loadCheck(): Promise<Check<Spec, Status>>;
  /** Called once by each host, before its first pass over a resource of this kind. */
  loadReconciler(): Promise<Reconciler<Spec, Status>>;
  /** The whole life of one pod that the reconciler asked for. It resolves when the pod's work is done. */
  work?(task: Task<Plan>, context: WorkerContext): Promise<void>;
  /** The whole life of the pod that replays or purges dead letters. A kind without it makes none. */
  workOnDeadLetters?(plan: Plan, context: WorkerContext): Promise<void>;
  /** Says in words what a one-off request would do, or throws a refusal. Every sync has it, and no other kind. */
  describeRequest?(resource: Resource<Spec, Status>, action: Action, request: Requests[Action]): string;
  /** For `tributary verify`. It gives undefined if there is no index, or the source cannot be read again. */
  verify?(
    resource: Resource<Spec, Status>,
    namespace: Namespace,
    signal: AbortSignal,
  ): Promise<Verification | undefined>;
  /** For `tributary diff`: what applying the resource would do. */
  diff?(resource: Resource<Spec, Status>, namespace: Namespace, timeouts: Timeouts): Promise<Forecast>;
  /** For `tributary explain`: how each table under the source is followed. */
  explain?(resource: Resource<Spec, Status>, namespace: Namespace, timeouts: Timeouts): Promise<TableStatus[]>;
  /** For `tributary preview`: what becomes of each record of a sample, or of the source. It writes nothing. */
  preview?(resource: Resource<Spec, Status>, request: PreviewRequest): AsyncIterable<Previewed>;
}

/** Declared as a method, so that the registry can hold the checks of all kinds under one type. */
type Check<Spec, Status> = { check(resource: Resource<Spec, Status>): void }["check"];

export interface Forecast {
  action: string;
  details: string[];
}

/** A reconciler is told which resource, never what happened to it. It keeps nothing between passes. */
export interface Reconciler<Spec = unknown, Status = unknown> {
  /** The names of the resources whose changes call for another pass. */
  references(spec: Spec): (string | undefined)[];
  /**
   * One pass. It is called after each change to the resource, to one that it refers to or to its pods, and again after
   * the outcome's `requeueAfter`. It returns what it found or throws a Fault; the runtime alone writes status.
   * Events that it adds to `done` are recorded if it throws. If it returns, only those of the outcome are.
   */
  reconcile(resource: Resource<Spec, Status>, host: Host, done: ResourceEvent[]): Promise<Outcome<Status>>;
  /** What to change in the status when `reconcile` throws. The rest keeps its last known values. */
  unobserved?(resource: Resource<Spec, Status>): Partial<Status>;
  /** Whether others can start on the resource while its passes go on. `tributary run` asks after each pass. */
  isUsable?(resource: Resource<Spec, Status>): boolean;
  /** Set if a pass tests credentials. It then gets Secrets that were just fetched, and no socket that is already open. */
  testsCredentials?: boolean;
  /** Set if syncs change what its status shows. `tributary run` then makes one more pass at the end. */
  isChangedBySyncs?: boolean;
  finalizer?: {
    /** Asked before each pass: whether deleting the resource must wait for `run`. */
    isNeeded(resource: Resource<Spec, Status>): boolean;
    /** Called in place of `reconcile` once the resource is being deleted, until it returns. */
    run(resource: Resource<Spec, Status>, host: Host): Promise<ResourceEvent>;
  };
}

export type DescriptorOf<K> = K extends Kind<infer Spec, infer Status> ? KindDescriptor<Spec, Status> : never;
export type ReconcilerOf<K> = K extends Kind<infer Spec, infer Status> ? Reconciler<Spec, Status> : never;
