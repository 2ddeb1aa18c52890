// The pods of one resource, as tasks of this process.
import type { ReadSecret } from "../../api/connection.ts";
import type { StepInputStatus } from "../../api/sync.ts";
import { range } from "../../core/collections.ts";
import { digest } from "../../core/digest.ts";
import { type Diagnosis, diagnose } from "../../core/fault.ts";
import type { Deployment, DeploymentState, Job, Workers, Workload } from "../../kinds/host.ts";
import { type Assignment, type runAssignment } from "../pod-contract.ts";

/** The faults of workers that share one process. */
class WorkerFaults {
  readonly #giveUpAfter: number;
  readonly #working: Set<number>;
  readonly #faults = new Map<number, Diagnosis>();
  /** Those that have failed since anyone last moved on. One worker's progress can end another's stall. */
  readonly #stuck = new Set<number>();
  #stuckSince = 0;

  constructor(workers: number[], giveUpAfter: number) {
    this.#working = new Set(workers);
    this.#giveUpAfter = giveUpAfter;
  }

  report(worker: number, fault: Diagnosis | undefined): void {
    if (!fault) {
      this.#faults.delete(worker);
      this.#stuck.clear();
      return;
    }
    if (this.#stuck.size === 0) this.#stuckSince = Date.now();
    this.#faults.set(worker, fault);
    this.#stuck.add(worker);
  }

  finished(worker: number): void {
    this.#working.delete(worker);
  }

  get fault(): Diagnosis | undefined {
    return this.#faults.values().next().value;
  }

  get shouldGiveUp(): boolean {
    const { fault } = this;
    if (!fault || !this.#stuck.isSupersetOf(this.#working)) return false;
    // On a terminal, a path that matches nothing is a typing mistake and not a file on its way.
    return (
      fault.blame === "spec" || fault.reason === "NoFilesFound" || Date.now() - this.#stuckSince > this.#giveUpAfter
    );
  }
}

export interface LocalWorkerOptions {
  once: boolean;
  /** Where HTTP and Fluentd sources listen. */
  address: string;
  /** How long a fault of the environment may last before the workers are stopped. */
  giveUpAfter: number;
  readSecret: ReadSecret;
  runAssignment: typeof runAssignment;
  signal: AbortSignal;
}

/** The tasks that stand for one Job or Deployment. They end together, if one meets a fault that it cannot wait out. */
class TaskGroup {
  readonly assignment: Assignment;
  readonly faults: WorkerFaults;
  readonly ended: Promise<void>;
  /** By pod. */
  readonly stepInputs: StepInputStatus[][] = [];
  hasEnded = false;
  hasProgressed = false;
  readonly #stopping = new AbortController();

  constructor(assignment: Assignment, pods: number, options: LocalWorkerOptions) {
    this.assignment = assignment;
    this.faults = new WorkerFaults(range(pods), options.giveUpAfter);
    this.ended = Promise.all(range(pods).map((pod) => this.#run(pod, options))).then(() => {
      this.hasEnded = true;
    });
  }

  async #run(
    pod: number,
    { once, address, readSecret, runAssignment, signal: outer }: LocalWorkerOptions,
  ): Promise<void> {
    const signal = AbortSignal.any([outer, this.#stopping.signal]);
    const report = (fault: Diagnosis | undefined): void => {
      // A worker that is stopped for its fault may still close cleanly, which is no recovery.
      if (this.#stopping.signal.aborted) return;
      this.hasProgressed ||= !fault;
      this.faults.report(pod, fault);
    };
    try {
      await runAssignment(
        this.assignment,
        { pod, once, address, instanceId: "local" },
        { readSecret, report, reportInputs: (inputs) => (this.stepInputs[pod] = inputs), signal },
      );
      this.faults.finished(pod);
    } catch (error) {
      if (signal.aborted) return;
      report(diagnose(error));
      this.#stopping.abort();
    }
  }

  stop(): Promise<void> {
    this.#stopping.abort();
    return this.ended;
  }
}

/**
 * One group of tasks runs at a time, so dead letters are replayed before the sync starts. Manifests on disk are read
 * only once, so a group that has started is never replaced.
 */
export class LocalWorkers implements Workers {
  wantsRun = true;
  /** Whether a Deployment was asked for, which ends only when it is told to or has caught up. */
  isContinuous = false;
  readonly #options: LocalWorkerOptions;
  #running?: TaskGroup;
  #latest?: TaskGroup;
  #isWantedAgain = false;

  constructor(options: LocalWorkerOptions) {
    this.#options = options;
  }

  /** Resolves when the group that runs has ended. Undefined if none runs. */
  get busy(): Promise<void> | undefined {
    return this.#running?.ended;
  }

  get fault(): Diagnosis | undefined {
    return this.#latest?.faults.fault;
  }

  get stepInputs(): StepInputStatus[] {
    return this.#running?.stepInputs.flat() ?? [];
  }

  /** Called before each pass, so that no group ends in the middle of one. */
  async settle(): Promise<void> {
    const group = this.#running;
    if (group?.faults.shouldGiveUp) await group.stop();
    if (!group?.hasEnded) return;
    this.#running = undefined;
    if (group.assignment.run !== undefined && !this.fault) this.wantsRun = false;
  }

  runJob({ plan, run, pods, mayEndEarly }: Job): Promise<{ run: number; fault?: Diagnosis }> {
    if (!mayEndEarly || !this.#hasRun({ plan, run })) this.#start({ plan, run }, pods);
    return Promise.resolve({ run: this.#latest?.assignment.run ?? run, fault: this.fault });
  }

  runDeployment({ plan }: Deployment): Promise<DeploymentState> {
    if (this.#isWantedAgain && this.#start({ plan }, 1)) this.#isWantedAgain = false;
    this.isContinuous ||= this.#start({ plan }, 1);
    const isRunning = this.isContinuous && this.#latest?.hasProgressed === true;
    return Promise.resolve({ isRunning, fault: this.fault, replicas: 1 });
  }

  runAgain(): void {
    this.#isWantedAgain = true;
  }

  runDeadLetterJob({ plan }: Workload, requests: string[]): Promise<Diagnosis | undefined> {
    if (requests.length > 0 && !this.#hasRun({ plan, requests })) this.#start({ plan, requests }, 1);
    // Its fault is shown as that of the sync, which waits for it.
    return Promise.resolve(undefined);
  }

  /** A task ends by itself once its work is done, and a suspended resource has never started one. */
  stopJobs = (): Promise<void> => Promise.resolve();
  removeJobs = this.stopJobs;
  stopAll = this.stopJobs;

  #hasRun(assignment: Assignment): boolean {
    return this.#latest !== undefined && digest(this.#latest.assignment) === digest(assignment);
  }

  #start(assignment: Assignment, pods: number): boolean {
    if (this.#running ?? this.fault ?? this.#options.signal.aborted) return false;
    this.#running = this.#latest = new TaskGroup(assignment, pods, this.#options);
    return true;
  }
}
