// Every cache, and which change calls for a pass over which resource.
import type { V1Deployment, V1Job, V1Pod, V1Service } from "@kubernetes/client-node";
import { isObserved, readyCondition } from "../../api/conditions.ts";
import { API_VERSION } from "../../api/resource.ts";
import type { LoadedKind } from "../pass.ts";
import { Cache, type Scope } from "./cache.ts";
import { DEPLOYMENTS, JOBS, PODS, SERVICES, type Kube, type KubeObject, type Live, type LiveResource } from "./kube.ts";
import type { Urgency } from "./queue.ts";
import { ownerOf, workerSelector } from "./workloads/ownership.ts";
import type { WorkloadCaches } from "./workloads/workers.ts";

export interface WatchedKind extends LoadedKind {
  cache: Cache<LiveResource>;
}

export interface Listener {
  needsPass(resource: { namespace: string; kind: string; name: string }, urgency: Urgency): void;
  gone(resource: LiveResource): void;
}

/** Changes with the spec. */
export const intentOf = (resource?: LiveResource): string =>
  [resource?.metadata.uid, resource?.metadata.generation].join();

function readiness(resource?: LiveResource): string {
  const ready = resource && readyCondition(resource);
  return [intentOf(resource), ready?.observedGeneration, ready?.message].join();
}

export class Watched {
  readonly workloads: WorkloadCaches;
  readonly kinds: Map<string, WatchedKind>;
  readonly #listener: Listener;
  readonly #listed = new Set<Scope["namespace"]>();

  constructor(kube: Kube, kinds: LoadedKind[], installation: string, listener: Listener) {
    const selector = workerSelector(installation);
    this.workloads = {
      jobs: new Cache<Live<V1Job>>(kube, JOBS, selector),
      deployments: new Cache<Live<V1Deployment>>(kube, DEPLOYMENTS, selector),
      services: new Cache<Live<V1Service>>(kube, SERVICES, selector),
      pods: new Cache<Live<V1Pod>>(kube, PODS, selector),
    };
    this.kinds = new Map(
      kinds.map((loaded) => {
        const { kind, plural } = loaded.crd;
        return [kind, { ...loaded, cache: new Cache(kube, { apiVersion: API_VERSION, plural }) }];
      }),
    );
    this.#listener = listener;
  }

  /** Until then a pass would take what has not been listed yet for missing. */
  isListed(namespace: string): boolean {
    return this.#listed.has(undefined) || this.#listed.has(namespace);
  }

  /** Resolves once every cache holds the scope, and goes on watching it until the signal aborts. */
  async start(scope: Scope, signal: AbortSignal): Promise<void> {
    await Promise.all([
      ...Object.values({ ...this.workloads }).map((cache) =>
        cache.start(scope, (before?: KubeObject, after?: KubeObject) => this.#onWorkload(before, after), signal),
      ),
      ...this.kinds
        .entries()
        .map(([kind, { cache }]) =>
          cache.start(scope, (before, after) => this.#onResource(kind, before, after), signal),
        ),
    ]);
    if (!signal.aborted) this.#listed.add(scope.namespace);
  }

  #onWorkload(before?: KubeObject, after?: KubeObject): void {
    const workload = after ?? before;
    const owner = workload && ownerOf(workload);
    if (owner) this.#listener.needsPass(owner, "look");
  }

  #onResource(kind: string, before?: LiveResource, after?: LiveResource): void {
    const resource = after ?? before;
    if (!resource) return;
    const { name, namespace } = resource.metadata;
    if (before && before.metadata.uid !== after?.metadata.uid) this.#listener.gone(before);
    if (intentOf(before) !== intentOf(after)) {
      this.#listener.needsPass({ namespace, kind, name }, after && !isObserved(after) ? "edit" : "look");
    }
    // The first listing calls for a pass over everything anyway.
    if (readiness(before) === readiness(after) || !this.isListed(namespace)) return;
    // A sync that begins or ends a load changes what its EsIndex's status should say.
    const isSteady = [before, after].every((each) => each && readyCondition(each)?.status === "True");
    const referenced = isSteady ? [] : (this.kinds.get(kind)?.reconciler.references(resource.spec) ?? []);
    for (const [other, { reconciler, cache }] of this.kinds) {
      if (other === kind) continue;
      for (const used of reconciler.isChangedBySyncs ? referenced : []) {
        if (used && cache.get(namespace, used)) {
          this.#listener.needsPass({ namespace, kind: other, name: used }, "look");
        }
      }
      for (const dependent of cache.within(namespace)) {
        if (reconciler.references(dependent.spec).includes(name)) {
          this.#listener.needsPass({ namespace, kind: other, name: dependent.metadata.name }, "look");
        }
      }
    }
  }
}
