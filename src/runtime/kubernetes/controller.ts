// Takes resources from the queue, and gives each pass what it may use and a time to end by.
import { Fault, messageOf } from "../../core/fault.ts";
import { SocketPool } from "../../core/http.ts";
import { log } from "../../core/log.ts";
import { within } from "../../core/time.ts";
import type { Host } from "../../kinds/host.ts";
import type { Namespace } from "../../kinds/sync/references.ts";
import { Metrics } from "../metrics/registry.ts";
import type { LoadedKind } from "../pass.ts";
import { SpecChecks } from "./checks/spec-checks.ts";
import { hasStatus, type Kube, type LiveResource } from "./kube.ts";
import type { NamespaceDns } from "./namespace-dns.ts";
import { Pass } from "./pass.ts";
import { Queue, type Requeue } from "./queue.ts";
import { Secrets } from "./secrets.ts";
import { Inputs, Rounds } from "./settled.ts";
import { Watched, type WatchedKind } from "./watched.ts";
import type { WorkerImage } from "./workloads/worker-pod.ts";
import { KubernetesWorkers } from "./workloads/workers.ts";

/** Passes mostly wait on the network. One namespace can take half of these. */
const CONCURRENT_PASSES = 64;
/** A server that drips its reply is never silent for long enough to time out. */
const LONGEST_PASS_MS = 60_000;
/** Short, because the passes that follow must wait for a hung server again before status can name it. */
const LONGEST_ROUND_MS = 3000;
const TIMEOUTS = { timeout: 10_000, maxReplyBytes: 32 * 2 ** 20 };
/** Made once, since an error's stack is dear. */
const PASS_ENDED = new DOMException("The pass has ended.", "AbortError");

export interface ControllerOptions {
  installation: string;
  image: WorkerImage;
  resync: number;
  /** None means the whole cluster. */
  namespaces: string[];
}

function passTimedOut(): Fault {
  const problem = `The operator gave up after ${LONGEST_PASS_MS / 1000} seconds, and will look again.`;
  return new Fault("environment", "ReconcileTimedOut", `${problem} Check the servers that this resource uses.`);
}

/** What the passes of one namespace share. One name may be another server in another namespace. */
interface Shared {
  /** Handshakes would be most of the operator's work. */
  pool: SocketPool;
  rounds: Rounds;
}

export class Controller {
  readonly queue: Queue;
  readonly metrics: Metrics;
  readonly #kube: Kube;
  readonly #dns: NamespaceDns;
  readonly #options: ControllerOptions;
  readonly #watched: Watched;
  readonly #secrets: Secrets;
  readonly #checks = new SpecChecks();
  readonly #passes = new Set<AbortController>();
  readonly #shared = new Map<string, Shared>();
  /** By key, what the last pass looked at, for as long as no watch has called for another. */
  readonly #inputs = new Map<string, { resource: LiveResource; inputs: Inputs }>();
  isLeading = false;

  constructor(kube: Kube, dns: NamespaceDns, kinds: LoadedKind[], options: ControllerOptions) {
    this.#kube = kube;
    this.#dns = dns;
    this.#options = options;
    this.queue = new Queue((key) => this.#handle(key), CONCURRENT_PASSES, options.resync);
    this.#watched = new Watched(kube, kinds, options.installation, {
      needsPass: ({ namespace, kind, name }, urgency) => {
        const key = `${namespace}/${kind}/${name}`;
        this.#inputs.delete(key);
        this.queue.add(key, urgency);
      },
      gone: ({ metadata }) => {
        this.#checks.forget(metadata.uid);
        this.#shared.delete(metadata.namespace);
      },
    });
    // Each Connection's pass fetches its Secrets again, so they seldom get this old.
    this.#secrets = new Secrets(kube, 2 * options.resync);
    this.metrics = new Metrics(this);
    kube.onReply = (request) => this.metrics.apiRequests.inc(request);
  }

  resources(): LiveResource[] {
    return [...this.#watched.kinds.values()].flatMap(({ cache }) => cache.all());
  }

  /**
   * Resolves once there is a namespace to work on: one that has lost its Role must not hold up the others.
   * A standby does this too, so that it can take over at once.
   */
  async watch(signal: AbortSignal): Promise<void> {
    const listed = [...new Set(this.#options.namespaces)].map((namespace) => ({ namespace }));
    await Promise.any((listed.length > 0 ? listed : [{}]).map((scope) => this.#watched.start(scope, signal)));
  }

  start(): void {
    this.isLeading = true;
    this.queue.start();
  }

  async stop(): Promise<void> {
    this.isLeading = false;
    for (const pass of this.#passes) pass.abort();
    this.#checks[Symbol.dispose]();
    await this.queue.stop();
  }

  #sharedIn(namespace: string): Shared {
    let shared = this.#shared.get(namespace);
    if (!shared) {
      const pool = new SocketPool();
      const timeouts = { ...TIMEOUTS, pool };
      shared = { pool, rounds: new Rounds(this.#secrets.reader(namespace, 0), timeouts, LONGEST_ROUND_MS) };
      this.#shared.set(namespace, shared);
    }
    return shared;
  }

  #namespaceOf({ metadata: { namespace } }: LiveResource, secretsSince: number): Namespace {
    return {
      installation: this.#options.installation,
      find: ({ kind }, name) => this.#watched.kinds.get(kind)?.cache.get(namespace, name),
      all: () => [...this.#watched.kinds.values()].flatMap(({ cache }) => cache.within(namespace)),
      readSecret: this.#secrets.reader(namespace, secretsSince),
    };
  }

  #hostFor(resource: LiveResource, { reconciler }: LoadedKind, signal: AbortSignal, secretsSince: number): Host {
    const { installation, image } = this.#options;
    const pool = reconciler.testsCredentials ? undefined : this.#sharedIn(resource.metadata.namespace).pool;
    return {
      namespace: this.#namespaceOf(resource, secretsSince),
      timeouts: { ...TIMEOUTS, signal, pool },
      workers: new KubernetesWorkers(resource, { ...this.#watched.workloads, kube: this.#kube, image, installation }),
      check: () => within({ timeout: LONGEST_PASS_MS, signal }, this.#checks.check(resource)),
    };
  }

  async #handle(key: string): Promise<Requeue> {
    const [namespace = "", kind = "", name = ""] = key.split("/");
    const watched = this.#watched.kinds.get(kind);
    if (!watched) return "never";
    if (!this.#watched.isListed(namespace)) return "backoff";
    const current = (): LiveResource | undefined => (this.isLeading ? watched.cache.get(namespace, name) : undefined);
    if (!current()) return "never";

    const observeDuration = this.metrics.passSeconds.startTimer({ kind });
    return this.#dns
      .within(namespace, async () => {
        const last = this.#inputs.get(key);
        if (last && last.resource === current()) {
          const { rounds } = this.#sharedIn(namespace);
          if (await last.inputs.areUnchanged(this.#namespaceOf(last.resource, 0), rounds)) {
            this.metrics.unchanged.inc({ kind });
            return last.inputs.timeLeft;
          }
        }
        const resource = current();
        return resource ? this.#pass(key, resource, watched) : "never";
      })
      .finally(observeDuration);
  }

  async #pass(key: string, resource: LiveResource, watched: WatchedKind): Promise<Requeue> {
    const ending = new AbortController();
    const deadline = setTimeout(() => ending.abort(passTimedOut()), LONGEST_PASS_MS);
    this.#passes.add(ending);
    const inputs = new Inputs();
    // Stored first, so that a change during the pass takes them away too.
    this.#inputs.set(key, { resource, inputs });
    let isSettled = false;
    try {
      const hostFor = (since: number): Host => inputs.noting(this.#hostFor(resource, watched, ending.signal, since));
      const outcome = await new Pass(resource, watched, this.#kube, hostFor).run();
      if (!outcome) return "never";
      isSettled = outcome.isSettled === true && inputs.settle(outcome.requeueAfter);
      return outcome.requeueAfter ?? (outcome.state === "waiting" ? "backoff" : "resync");
    } catch (error) {
      // A conflict only means that the resource changed during the pass.
      if (!hasStatus(error, 404, 409) && !ending.signal.aborted) {
        const { namespace, name } = resource.metadata;
        log.error({ kind: watched.crd.kind, namespace, name, error: messageOf(error) }, "Cannot write status");
      }
      return "backoff";
    } finally {
      if (!isSettled) this.#inputs.delete(key);
      // Closes any request that the pass left open.
      ending.abort(PASS_ENDED);
      clearTimeout(deadline);
      this.#passes.delete(ending);
    }
  }
}
