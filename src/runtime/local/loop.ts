// Passes over one resource with no cluster, until it has nothing left to do.
import { faultOutcome, nextStatus, type Outcome, readyCondition } from "../../api/conditions.ts";
import type { Resource } from "../../api/resource.ts";
import type { Diagnosis } from "../../core/fault.ts";
import { SocketPool } from "../../core/http.ts";
import { backoff, pause } from "../../core/time.ts";
import { checkResource } from "../../kinds/registry.ts";
import type { Namespace } from "../../kinds/sync/references.ts";
import { type LoadedKind, type PassResult, runPass } from "../pass.ts";
import { type LocalWorkerOptions, LocalWorkers } from "./workers.ts";

const SERVER_TIMEOUT_MS = 15_000;
const PROGRESS_INTERVAL_MS = 500;
/** A machine that sleeps also stops its timers. */
const LONGEST_WAIT_MS = 60_000;

/** These come from the manifests on disk, which are read only once. */
const PERMANENT = new Set(["SecretNotFound", "ReferenceNotFound", "ReferenceNotReady"]);
const canPass = ({ blame, reason }: Diagnosis): boolean => blame === "environment" && !PERMANENT.has(reason);

const INTERRUPTED = {
  state: "working",
  reason: "Interrupted",
  message: "Run again to go on from the checkpoint.",
} as const;

export interface LoopOptions extends Omit<LocalWorkerOptions, "readSecret"> {
  namespace: Namespace;
  /** Called after each change to the resource's `status`. */
  onStatus: (outcome: Outcome) => void;
}

export class LocalLoop {
  readonly #kind: LoadedKind;
  readonly #resource: Resource<unknown, unknown>;
  readonly #options: LoopOptions;
  readonly #workers: LocalWorkers;
  readonly #pool?: SocketPool;
  #checked?: Promise<void>;
  #changedAt = Date.now();

  constructor(kind: LoadedKind, resource: Resource<unknown, unknown>, options: LoopOptions) {
    this.#kind = kind;
    this.#resource = resource;
    this.#options = options;
    this.#workers = new LocalWorkers({ ...options, readSecret: options.namespace.readSecret });
    this.#pool = kind.reconciler.testsCredentials ? undefined : new SocketPool();
  }

  async run(): Promise<void> {
    const { once, giveUpAfter, signal } = this.#options;
    let [failures, deadline] = [0, Date.now() + giveUpAfter];
    try {
      for (;;) {
        const { failure, requeueAfter, isScheduled } = await this.pass(signal);
        if (this.#workers.busy) await this.#awaitWorkers(requeueAfter);
        else if (this.#workers.fault) return;
        else if (failure) {
          if (!canPass(failure) || Date.now() >= deadline) return;
          await pause(Math.min(backoff(++failures), deadline - Date.now()), signal);
          signal.throwIfAborted();
          continue;
        } else if (isScheduled && !once) {
          await pause(Math.min(requeueAfter ?? Infinity, LONGEST_WAIT_MS), signal);
          if (signal.aborted) return;
        } else if (requeueAfter !== 0) return;
        signal.throwIfAborted();
        [failures, deadline] = [0, Date.now() + giveUpAfter];
      }
    } catch (error) {
      if (!signal.aborted) throw error;
      await this.#stop();
    }
  }

  async pass(signal: AbortSignal): Promise<PassResult> {
    const [workers, resource] = [this.#workers, this.#resource];
    await workers.settle();
    const result = (await runPass(this.#kind, resource, {
      namespace: this.#options.namespace,
      timeouts: { timeout: SERVER_TIMEOUT_MS, signal, pool: this.#pool },
      workers,
      check: () => (this.#checked ??= checkResource(resource).then(() => undefined)),
    })) as PassResult;
    // Workers wait longer for a server than a pass does, so while they run it is theirs to say what is wrong.
    if (result.failure && workers.fault) this.#show(faultOutcome(workers.fault));
    else if (!result.failure || !(workers.busy ?? this.#options.signal.aborted)) this.#show(result);
    return result;
  }

  /** The longer the reason has stayed the same, the nearer the wait comes to what the reconciler asked for. */
  async #awaitWorkers(requeueAfter = 0): Promise<void> {
    const interval = Math.max(PROGRESS_INTERVAL_MS, Math.min(requeueAfter, (Date.now() - this.#changedAt) / 2));
    const waited = new AbortController();
    await Promise.race([this.#workers.busy, pause(interval, waited.signal)]);
    waited.abort();
  }

  async #stop(): Promise<void> {
    await this.#workers.busy;
    if (this.#options.once || !this.#workers.isContinuous) return this.#show(INTERRUPTED);
    // Being told to stop is how a continuous run ends. If its last pass fails, the status before it stands.
    await this.pass(AbortSignal.timeout(SERVER_TIMEOUT_MS)).catch(() => undefined);
  }

  #show(outcome: Outcome): void {
    if (outcome.reason !== readyCondition(this.#resource)?.reason) this.#changedAt = Date.now();
    this.#resource.status = nextStatus(this.#resource, outcome, Date.now());
    this.#options.onStatus(outcome);
  }
}
