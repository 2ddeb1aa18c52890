// The pods of one resource, as Jobs and a Deployment.
import type { V1Deployment, V1Job, V1Pod, V1Service } from "@kubernetes/client-node";
import { readyCondition } from "../../../api/conditions.ts";
import type { StepInputStatus } from "../../../api/sync.ts";
import { type Diagnosis, Fault, invalidSpec } from "../../../core/fault.ts";
import type { Deployment, DeploymentState, Job, Workers, Workload } from "../../../kinds/host.ts";
import type { Cache } from "../cache.ts";
import {
  type Collection,
  DEPLOYMENTS,
  hasStatus,
  JOBS,
  type Kube,
  type KubeObject,
  type Live,
  type LiveResource,
  pathOf,
  SERVICES,
} from "../kube.ts";
import { isAtWork, isHeldOpen, isLive } from "./containers.ts";
import { deadLetterJob, hasEnded, runOf, workerDeployment, workerJob, workerService } from "./manifests.ts";
import { belongsTo, isDeadLetterJobOf, podSelector } from "./ownership.ts";
import { deletionFault, noPodsFault, podFault } from "./pod-faults.ts";
import { podIdentity } from "./pod-identity.ts";
import { hasSameInputs, type PodInputs, type WorkerImage } from "./worker-pod.ts";

export interface WorkloadCaches {
  jobs: Cache<Live<V1Job>>;
  deployments: Cache<Live<V1Deployment>>;
  services: Cache<Live<V1Service>>;
  pods: Cache<Live<V1Pod>>;
}

export interface Cluster extends WorkloadCaches {
  kube: Kube;
  image: WorkerImage;
  installation: string;
}

/** `spec.worker` is the only part of a workload that a user writes, so it takes the blame for an invalid one. */
async function applyWorkload<Workload extends KubeObject>(
  kube: Kube,
  collection: Collection,
  workload: Workload,
): Promise<Workload> {
  try {
    return await kube.apply<Workload>(pathOf(collection, workload.metadata), workload);
  } catch (error) {
    // The API server answers 500 to a field that it does not know, or of the wrong type.
    const isInvalid =
      hasStatus(error, 400, 422) ||
      (hasStatus(error, 500) && /typed patch object|quantities must match/.test(error.message));
    throw isInvalid ? invalidSpec("spec.worker", error.message) : error;
  }
}

export class KubernetesWorkers implements Workers {
  readonly wantsRun = false;
  readonly stepInputs: StepInputStatus[] = [];
  readonly #owner: LiveResource;
  readonly #cluster: Cluster;
  /** As they were when the pass began. */
  readonly #jobs: Live<V1Job>[];
  readonly #podsAtStart: Live<V1Pod>[];

  constructor(owner: LiveResource, cluster: Cluster) {
    this.#owner = owner;
    this.#cluster = cluster;
    this.#jobs = this.#own(cluster.jobs);
    this.#podsAtStart = this.#own(cluster.pods, (pod) => belongsTo(owner)(pod) || isDeadLetterJobOf(owner)(pod));
  }

  get scale(): Workers["scale"] {
    return { replicas: this.#pods().length, selector: podSelector(this.#owner, this.#cluster.installation) };
  }

  async runJob(job: Job): Promise<{ run: number; fault?: Diagnosis }> {
    // If the state was lost under a running Job, its pods start over under their own number.
    const run = Math.max(job.run, ...this.#jobs.filter((each) => this.#isRunning(each)).map(runOf));
    const wanted = workerJob(this.#inputs(job, { run }), job);
    return { run, fault: await this.#keepOneJob(wanted, this.#jobs, belongsTo(this.#owner)) };
  }

  stopJobs(except?: number): Promise<void> {
    const isKept = (job: Live<V1Job>): boolean => hasEnded(job) || (runOf(job) === except && this.#isRunning(job));
    return this.#remove(this.#jobs.filter((job) => !isKept(job)));
  }

  removeJobs(): Promise<void> {
    return this.#remove(this.#jobs);
  }

  async runDeadLetterJob(workload: Workload, requests: string[]): Promise<Diagnosis | undefined> {
    const isOwn = isDeadLetterJobOf(this.#owner);
    const jobs = this.#own(this.#cluster.jobs, isOwn);
    if (requests.length === 0) return this.#remove(jobs).then(() => undefined);
    return this.#keepOneJob(deadLetterJob(this.#inputs(workload, { requests })), jobs, isOwn);
  }

  async runDeployment(deployment: Deployment): Promise<DeploymentState> {
    const { replicas, port, waitsForProgress } = deployment;
    const service = port === undefined ? undefined : workerService(this.#owner, this.#cluster.installation, port);
    await this.#keepService(service);
    const wanted = workerDeployment({ ...this.#inputs(deployment), port, waitsForProgress }, replicas);
    const address = service && `${service.metadata.name}.${service.metadata.namespace}.svc:${port ?? 0}`;
    return { ...(await this.#keepDeployment(wanted)), replicas, address };
  }

  async stopAll(): Promise<void> {
    await this.stopJobs();
    await this.#remove(this.#own(this.#cluster.deployments), DEPLOYMENTS);
    await this.#remove(this.#own(this.#cluster.jobs, isDeadLetterJobOf(this.#owner)));
  }

  #inputs(
    { plan, secrets, identities, worker }: Workload,
    assignment: Omit<PodInputs["assignment"], "plan"> = {},
  ): PodInputs {
    const { installation, image } = this.#cluster;
    const identity = podIdentity(identities);
    return { owner: this.#owner, installation, image, assignment: { plan, ...assignment }, secrets, identity, worker };
  }

  #own<T extends KubeObject>(cache: Cache<T>, isOwn = belongsTo(this.#owner)): T[] {
    return cache.within(this.#owner.metadata.namespace).filter(isOwn);
  }

  #pods(): Live<V1Pod>[] {
    return this.#own(this.#cluster.pods).filter(isLive);
  }

  #isRunning(job: Live<V1Job>): boolean {
    return !hasEnded(job) && !isHeldOpen(job, this.#podsAtStart);
  }

  #faultOf(pods: V1Pod[]): Promise<Diagnosis | undefined> {
    return podFault(pods, Date.now(), readyCondition(this.#owner)?.reason, ({ stepInputs = [] }) =>
      this.stepInputs.push(...stepInputs),
    );
  }

  async #remove(objects: KubeObject[], collection = JOBS): Promise<void> {
    for (const object of objects) await this.#cluster.kube.remove(collection, object);
  }

  /** A Job that ended while it is still wanted is made again: its run started over after some pods had finished. */
  async #keepOneJob(
    wanted: Live<V1Job>,
    jobs: Live<V1Job>[],
    isOwnPod: (pod: KubeObject) => boolean,
  ): Promise<Diagnosis | undefined> {
    const current = jobs.find(
      (job) => hasSameInputs(job, wanted) && this.#isRunning(job) && !job.metadata.deletionTimestamp,
    );
    await this.#remove(jobs.filter((job) => job !== current));
    const pods = this.#own(this.#cluster.pods, isOwnPod);
    if (current) {
      const hasWorkLeft = pods.some((pod) => isLive(pod) && pod.status?.phase !== "Succeeded");
      return hasWorkLeft ? this.#faultOf(pods) : noPodsFault(current, pods, Date.now());
    }
    if (jobs.length > 0) return deletionFault([...pods, ...jobs], Date.now());
    this.#cluster.jobs.wrote(undefined, await applyWorkload(this.#cluster.kube, JOBS, wanted));
    return undefined;
  }

  async #keepDeployment(wanted: Live<V1Deployment>): Promise<Pick<DeploymentState, "isRunning" | "fault">> {
    const { kube, deployments } = this.#cluster;
    const [live] = this.#own(deployments);
    const ownPods = this.#own(this.#cluster.pods);
    // One that is being deleted, is a predecessor's, or has a strategy that cannot be patched into the new one, goes first.
    const isOurs = live?.metadata.ownerReferences?.[0]?.uid === this.#owner.metadata.uid;
    if (
      live &&
      (live.metadata.deletionTimestamp ?? (!isOurs || live.spec?.strategy?.type !== wanted.spec?.strategy?.type))
    ) {
      await kube.remove(DEPLOYMENTS, live);
      return { isRunning: false, fault: deletionFault([...ownPods, live], Date.now()) };
    }
    if (!live || !hasSameInputs(live, wanted) || live.spec?.replicas !== wanted.spec?.replicas) {
      deployments.wrote(live, await applyWorkload(kube, DEPLOYMENTS, wanted));
    }
    if (!live) return { isRunning: false };

    const pods = this.#pods().filter((pod) => hasSameInputs(pod, wanted));
    const isRunning = pods.some((pod) => isAtWork(pod, Date.now()));
    const refusal = live.status?.conditions?.find(({ type, status }) => type === "ReplicaFailure" && status === "True");
    if (!refusal) {
      const lacksPods = pods.length === 0 && wanted.spec?.replicas !== 0;
      return { isRunning, fault: lacksPods ? deletionFault(ownPods, Date.now()) : await this.#faultOf(pods) };
    }
    const message = `"${live.metadata.name}" cannot create its pod: ${refusal.message ?? ""}`;
    return { isRunning, fault: { blame: "environment", reason: "WorkerCannotStart", message } };
  }

  async #keepService(wanted: Live<V1Service> | undefined): Promise<void> {
    const { kube, services } = this.#cluster;
    const [live] = this.#own(services);
    if (live && !wanted) await kube.remove(SERVICES, live);
    if (!wanted || (live && hasSameInputs(live, wanted))) return;
    const path = pathOf(SERVICES, wanted.metadata);
    // Applying over someone else's Service would take its traffic.
    const existing = live ? undefined : await kube.find<KubeObject>(path);
    if (existing && !belongsTo(this.#owner)(existing)) {
      const message = `The Service "${wanted.metadata.name}" is someone else's. Rename it or this ${this.#owner.kind}.`;
      throw new Fault("environment", "NameTaken", message);
    }
    services.wrote(live, await kube.apply(path, wanted));
  }
}
