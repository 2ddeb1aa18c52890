// What the operator adds to a pass: fresh Secrets, the finalizer, status and Events. Nothing else writes status.
import { nextStatus, type Outcome, readyCondition, type ResourceEvent } from "../../api/conditions.ts";
import { API_VERSION, GROUP } from "../../api/resource.ts";
import { digest } from "../../core/digest.ts";
import { excerpt, messageOf } from "../../core/fault.ts";
import { log } from "../../core/log.ts";
import { timestamp } from "../../core/time.ts";
import type { Host } from "../../kinds/host.ts";
import { type PassResult, runPass } from "../pass.ts";
import { type Kube, type KubeObject, type LiveResource, MANAGER, pathOf } from "./kube.ts";
import type { WatchedKind } from "./watched.ts";

/** Logs an event and stores it as a Kubernetes Event. An Event that cannot be stored is not worth failing for. */
async function recordEvent(
  kube: Kube,
  { apiVersion, kind, metadata }: KubeObject,
  { type, reason, message }: ResourceEvent,
): Promise<void> {
  const { name, namespace, uid } = metadata;
  log[type === "Warning" ? "warn" : "info"]({ kind, namespace, name, reason }, message);
  const now = timestamp(Date.now());
  const body = {
    metadata: { generateName: `${name.slice(0, 200).replace(/[.-]+$/, "")}-` },
    involvedObject: { apiVersion, kind, name, namespace, uid },
    source: { component: MANAGER },
    type,
    reason,
    message: excerpt(message, 1000),
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  await kube
    .request("POST", pathOf({ apiVersion: "v1", plural: "events" }, { namespace }), { body })
    .catch((error: unknown) => {
      log.warn({ error: messageOf(error) }, "Cannot record an Event");
    });
}

const FINALIZER = `${GROUP}/delete-data`;

const MAY_BE_ROTATED = new Set(["SecretNotFound", "AuthenticationFailed", "AccessDenied", "TLSFailed"]);

/** Gives a host that reads no Secret from before a time, on the clock of `performance.now`. */
type HostFor = (secretsSince: number) => Host;

export class Pass {
  readonly #kind: WatchedKind;
  readonly #kube: Kube;
  readonly #hostFor: HostFor;
  readonly #path: string;
  #resource: LiveResource;

  constructor(resource: LiveResource, kind: WatchedKind, kube: Kube, hostFor: HostFor) {
    this.#resource = resource;
    this.#kind = kind;
    this.#kube = kube;
    this.#hostFor = hostFor;
    this.#path = pathOf({ apiVersion: API_VERSION, plural: kind.crd.plural }, resource.metadata);
  }

  /** Gives undefined once the resource may go. It has settled only if the pass found nothing new to say. */
  async run(): Promise<Outcome | undefined> {
    const before = this.#resource;
    const outcome = await this.#reconcile();
    if (!outcome) return undefined;
    await this.#publish(outcome);
    const isAsBefore = this.#resource === before && !outcome.events?.length;
    return { ...outcome, isSettled: outcome.isSettled && outcome.state === "ready" && isAsBefore };
  }

  /** Most passes reuse the Secrets that were fetched before, but none reports trouble that an old one may have caused. */
  async #reconcile(): Promise<PassResult | undefined> {
    const isAskedFor = this.#resource.metadata.deletionTimestamp !== undefined;
    const pass = (secretsSince: number): Promise<PassResult | undefined> =>
      runPass(this.#kind, this.#resource, this.#hostFor(secretsSince), {
        isAskedFor,
        isHeldBack: this.#hasFinalizer,
        holdBack: (isWanted) => this.#setFinalizer(isWanted),
        recordEvent: (event) => this.#recordEvent(event),
      });
    const wasRefused = MAY_BE_ROTATED.has(readyCondition(this.#resource)?.reason ?? "");
    if (!isAskedFor && !wasRefused && !this.#kind.reconciler.testsCredentials) {
      const result = await pass(0);
      if (!MAY_BE_ROTATED.has(result?.failure?.reason ?? "")) return result;
      for (const event of result?.events ?? []) await this.#recordEvent(event);
    }
    return pass(performance.now());
  }

  get #hasFinalizer(): boolean {
    return this.#resource.metadata.finalizers?.includes(FINALIZER) ?? false;
  }

  async #setFinalizer(wanted: boolean): Promise<void> {
    if (wanted === this.#hasFinalizer) return;
    const { resourceVersion, finalizers = [] } = this.#resource.metadata;
    const body = {
      metadata: {
        resourceVersion,
        finalizers: wanted ? [...finalizers, FINALIZER] : finalizers.filter((name) => name !== FINALIZER),
      },
    };
    this.#wrote(await this.#kube.request("PATCH", this.#path, { body, contentType: "application/merge-patch+json" }));
  }

  async #publish(outcome: Outcome): Promise<void> {
    const before = this.#resource;
    const {
      apiVersion,
      kind,
      metadata: { name, namespace, resourceVersion },
    } = before;
    const status = nextStatus(before, outcome, Date.now());
    const { state, reason, message, events = [] } = outcome;
    if (digest(status) !== digest(before.status ?? {})) {
      // The version keeps a status about an old spec, or from a deposed leader, from being stored.
      const body = { apiVersion, kind, metadata: { name, namespace, resourceVersion }, status };
      try {
        this.#wrote(await this.#kube.apply(`${this.#path}/status`, body));
      } catch (error) {
        // The next pass will compare with the same status, but will not know what this one did.
        for (const event of events) if (!event.repeats) await this.#recordEvent(event);
        throw error;
      }
    }

    for (const event of events) await this.#recordEvent(event);
    if (readyCondition(before)?.reason !== reason) {
      await this.#recordEvent({
        type: state === "waiting" || state === "stalled" ? "Warning" : "Normal",
        reason,
        message,
      });
    }
  }

  #wrote(reply: LiveResource): void {
    this.#kind.cache.wrote(this.#resource, reply);
    this.#resource = reply;
  }

  #recordEvent(event: ResourceEvent): Promise<void> {
    return recordEvent(this.#kube, this.#resource, event);
  }
}
