// Takes resources from the queue, and gives each pass what it may use and a time to end by.
import { Fault, messageOf } from "../../core/fault.ts";
import { SocketPool } from "../../core/http.ts";
import { log } from "../../core/log.ts";
import { within } from "../../core/time.ts";
import type { Host } from "../../kinds/host.ts";
import { Metrics } from "../metrics/registry.ts";
import type { LoadedKind } from "../pass.ts";
import { SpecChecks } from "./checks/spec-checks.ts";
import { hasStatus, type Kube, type LiveResource } from "./kube.ts";
import type { NamespaceDns } from "./namespace-dns.ts";
import { Pass } from "./pass.ts";
import { Queue, type Requeue } from "./queue.ts";
import { Secrets } from "./secrets.ts";
import { Watched } from "./watched.ts";
import type { WorkerImage } from "./workloads/worker-pod.ts";
import { KubernetesWorkers } from "./workloads/workers.ts";

/** Passes mostly wait on the network. One namespace can take half of these. */
const CONCURRENT_PASSES = 64;
/** A server that drips its reply is never silent for long enough to time out. */
const LONGEST_PASS_MS = 60_000;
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
  readonly #pools = new Map<string, SocketPool>();
  isLeading = false;

  constructor(kube: Kube, dns: NamespaceDns, kinds: LoadedKind[], options: ControllerOptions) {
    this.#kube = kube;
    this.#dns = dns;
    this.#options = options;
    this.queue = new Queue((key) => this.#handle(key), CONCURRENT_PASSES, options.resync);
    this.#watched = new Watched(kube, kinds, options.installation, {
      needsPass: ({ namespace, kind, name }, urgency) => this.queue.add(`${namespace}/${kind}/${name}`, urgency),
      gone: ({ metadata }) => {
        this.#checks.forget(metadata.uid);
        this.#pools.delete(metadata.namespace);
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

  /** Handshakes would be most of the operator's work. One name may be another server in another namespace. */
  #poolFor(namespace: string): SocketPool {
    const pool = this.#pools.get(namespace) ?? new SocketPool();
    this.#pools.set(namespace, pool);
    return pool;
  }

  #hostFor(resource: LiveResource, { reconciler }: LoadedKind, signal: AbortSignal, secretsSince: number): Host {
    const [{ installation, image }, { namespace }] = [this.#options, resource.metadata];
    return {
      namespace: {
        installation,
        find: ({ kind }, name) => this.#watched.kinds.get(kind)?.cache.get(namespace, name),
        all: () => [...this.#watched.kinds.values()].flatMap(({ cache }) => cache.within(namespace)),
        readSecret: this.#secrets.reader(namespace, secretsSince),
      },
      timeouts: { ...TIMEOUTS, signal, pool: reconciler.testsCredentials ? undefined : this.#poolFor(namespace) },
      workers: new KubernetesWorkers(resource, { ...this.#watched.workloads, kube: this.#kube, image, installation }),
      check: () => within({ timeout: LONGEST_PASS_MS, signal }, this.#checks.check(resource)),
    };
  }

  async #handle(key: string): Promise<Requeue> {
    const [namespace = "", kind = "", name = ""] = key.split("/");
    const watched = this.#watched.kinds.get(kind);
    if (!this.#watched.isListed(namespace)) return "backoff";
    const resource = watched?.cache.get(namespace, name);
    if (!watched || !resource || !this.isLeading) return "never";

    const ending = new AbortController();
    const deadline = setTimeout(() => ending.abort(passTimedOut()), LONGEST_PASS_MS);
    const observeDuration = this.metrics.passSeconds.startTimer({ kind });
    this.#passes.add(ending);
    try {
      const pass = new Pass(resource, watched, this.#kube, (since) =>
        this.#hostFor(resource, watched, ending.signal, since),
      );
      return await this.#dns.within(namespace, () => pass.run(this.#options.resync));
    } catch (error) {
      // A conflict only means that the resource changed during the pass.
      if (!hasStatus(error, 404, 409) && !ending.signal.aborted) {
        log.error({ kind, namespace, name, error: messageOf(error) }, "Cannot write status");
      }
      return "backoff";
    } finally {
      // Closes any request that the pass left open.
      ending.abort(PASS_ENDED);
      clearTimeout(deadline);
      observeDuration();
      this.#passes.delete(ending);
    }
  }
}
