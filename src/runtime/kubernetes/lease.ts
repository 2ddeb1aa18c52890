import { messageOf } from "../../core/fault.ts";
import { log } from "../../core/log.ts";
import { pause } from "../../core/time.ts";
import { hasStatus, type Kube, type KubeObject, pathOf } from "./kube.ts";

const LEASES = { apiVersion: "coordination.k8s.io/v1", plural: "leases" };
const DURATION_MS = 15_000;
/** Shorter than the lease, so that a leader stops before a rival may start. */
const RENEW_DEADLINE_MS = 10_000;
const RETRY_MS = 2000;

interface LeaseObject extends KubeObject {
  spec: { holderIdentity?: string; renewTime?: string; acquireTime?: string };
}

export class Lease {
  readonly #kube: Kube;
  readonly #where: { namespace: string; name: string };
  readonly #holder: string;
  /** Expiry is judged by our own clock, from when we first saw this version. */
  #seen = { version: "", at: 0 };

  constructor(kube: Kube, where: { namespace: string; name: string }, holder: string) {
    this.#kube = kube;
    this.#where = where;
    this.#holder = holder;
  }

  /** Resolves once the lease is ours, or the signal aborts. */
  async acquire(signal: AbortSignal): Promise<void> {
    while (!signal.aborted && !(await this.#tryToHold(this.#holder))) await pause(RETRY_MS, signal);
  }

  /** Resolves once the lease is lost, or the signal aborts. */
  async hold(signal: AbortSignal): Promise<void> {
    const lost = new AbortController();
    const deadline = setTimeout(() => lost.abort(), RENEW_DEADLINE_MS);
    const over = AbortSignal.any([signal, lost.signal]);
    for (await pause(RETRY_MS, over); !over.aborted; await pause(RETRY_MS, over)) {
      if (await this.#tryToHold(this.#holder, over)) deadline.refresh();
    }
    clearTimeout(deadline);
  }

  /** Lets a standby take over at once. */
  async release(): Promise<void> {
    await this.#tryToHold("");
  }

  async #tryToHold(holderIdentity: string, signal?: AbortSignal): Promise<boolean> {
    const path = pathOf(LEASES, this.#where);
    try {
      const lease = await this.#kube.find<LeaseObject>(path, { signal });
      if (lease && !this.#isAvailable(lease)) return false;
      const now = new Date().toISOString().replace("Z", "000Z");
      const acquireTime = lease?.spec.holderIdentity === holderIdentity ? lease.spec.acquireTime : now;
      const spec = { holderIdentity, acquireTime, renewTime: now, leaseDurationSeconds: DURATION_MS / 1000 };
      const body = { apiVersion: LEASES.apiVersion, kind: "Lease", metadata: lease?.metadata ?? this.#where, spec };
      await this.#kube.request(
        lease ? "PUT" : "POST",
        lease ? path : pathOf(LEASES, { namespace: this.#where.namespace }),
        { body, signal },
      );
      return true;
    } catch (error) {
      if (!hasStatus(error, 409) && !signal?.aborted) log.warn({ error: messageOf(error) }, "Cannot update the lease");
      return false;
    }
  }

  #isAvailable({ metadata: { resourceVersion = "" }, spec: { holderIdentity } }: LeaseObject): boolean {
    if (this.#seen.version !== resourceVersion) this.#seen = { version: resourceVersion, at: performance.now() };
    return !holderIdentity || holderIdentity === this.#holder || performance.now() - this.#seen.at > DURATION_MS;
  }
}
