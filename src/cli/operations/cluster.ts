// A cluster's syncs, with the user's own rights.
import { type Kind, API_VERSION } from "../../api/resource.ts";
import { Fault, messageOf } from "../../core/fault.ts";
import { pause, sleep } from "../../core/time.ts";
import { descriptorOf, REFERENCED_KINDS } from "../../kinds/registry.ts";
import type { Namespace } from "../../kinds/sync/references.ts";
import type { Sync } from "../../kinds/sync/schema.ts";
import {
  type Collection,
  type KubeRequest,
  type Live,
  hasStatus,
  Kube,
  pathOf,
} from "../../runtime/kubernetes/kube.ts";
import { serverInKubeconfig } from "../../runtime/kubernetes/kubeconfig.ts";
import { Secrets } from "../../runtime/kubernetes/secrets.ts";
import type { AnyResource } from "../manifests.ts";
import { type SyncName, checkedName, parseSyncName, theOne } from "./naming.ts";

const POLL_INTERVAL_MS = 300;

export interface ClusterOptions {
  namespace?: string;
  context?: string;
  kubeconfig?: string;
  allNamespaces?: boolean;
}

export type LiveSync = Live<Sync>;

interface Listed<T> {
  items: T[];
  metadata: { resourceVersion: string };
}

const collectionOf = ({ plural }: Kind): Collection => ({ apiVersion: API_VERSION, plural });
const queryFor = (name?: string): KubeRequest["query"] => ({ fieldSelector: name && `metadata.name=${name}` });

export class Cluster {
  readonly #kube: Kube;
  /** Undefined for all. */
  readonly #namespace?: string;

  constructor({ namespace, context, kubeconfig, allNamespaces }: ClusterOptions) {
    if (kubeconfig !== undefined) process.env.KUBECONFIG = kubeconfig;
    let server;
    try {
      server = serverInKubeconfig(context);
    } catch (error) {
      throw new Error(`Cannot use the kubeconfig. ${messageOf(error)}`, { cause: error });
    }
    this.#kube = new Kube(server);
    this.#namespace = allNamespaces ? undefined : checkedName(namespace ?? server.namespace);
  }

  get place(): string {
    return this.#namespace ? `the namespace "${this.#namespace}"` : "any namespace";
  }

  async syncs({ kinds, name }: SyncName): Promise<LiveSync[]> {
    const lists = await Promise.all(kinds.map((kind) => this.#list<LiveSync>(kind, name)));
    return lists.flatMap(({ items }) => items);
  }

  async sync(text: string): Promise<LiveSync> {
    return theOne(await this.syncs(parseSyncName(text)), text, this.place);
  }

  /** Tells of one kind's syncs at first and after each change, until the signal aborts. */
  async follow(
    kind: Kind,
    name: string | undefined,
    onChange: (syncs: LiveSync[]) => void,
    signal: AbortSignal,
  ): Promise<never> {
    for (; ; await sleep(1000, signal)) {
      const { items, metadata } = await this.#list<LiveSync>(kind, name);
      const known = new Map(items.map((sync) => [sync.metadata.uid, sync]));
      onChange(items);
      const query = { ...queryFor(name), resourceVersion: metadata.resourceVersion };
      for await (const { type, object } of this.#kube.watch<LiveSync>(this.#pathOf(kind), query, signal)) {
        if (type === "ERROR") break;
        if (type === "DELETED") known.delete(object.metadata.uid);
        else if (type !== "BOOKMARK") known.set(object.metadata.uid, object);
        onChange([...known.values()]);
      }
    }
  }

  /** The uid keeps it from changing another resource that has since taken the name. */
  patch(sync: LiveSync, spec: object): Promise<LiveSync> {
    return this.#kube.request("PATCH", this.#pathTo(sync), {
      body: { metadata: { uid: sync.metadata.uid }, spec },
      query: { fieldManager: "tributary-cli", fieldValidation: "Strict" },
      contentType: "application/merge-patch+json",
    });
  }

  /** Gives the first thing that `look` finds in the sync, or undefined once the signal aborts. */
  async waitFor<T>(
    sync: LiveSync,
    look: (sync: LiveSync) => T | undefined,
    signal: AbortSignal,
  ): Promise<T | undefined> {
    for (; !signal.aborted; await pause(POLL_INTERVAL_MS, signal)) {
      const found = look(await this.#kube.request("GET", this.#pathTo(sync)));
      if (found !== undefined) return found;
    }
    return undefined;
  }

  /** What a sync refers to. A Secret is asked for only when it is used. `installation` serves where status does not say. */
  async namespaceOf({ metadata: { namespace }, status }: LiveSync, installation: string): Promise<Namespace> {
    const lists = await Promise.all(REFERENCED_KINDS.map((kind) => this.#list<AnyResource>(kind)));
    const resources = lists.flatMap(({ items }) => items);
    return {
      installation: status?.deadLetters?.sync.split("/")[0] ?? installation,
      find: ({ kind }, name) => resources.find((each) => each.kind === kind && each.metadata.name === name),
      readSecret: new Secrets(this.#kube, 0).reader(namespace, 0),
    };
  }

  async #list<T>(kind: Kind, name?: string): Promise<Listed<T>> {
    try {
      return await this.#kube.request("GET", this.#pathOf(kind), { query: queryFor(name) });
    } catch (error) {
      if (hasStatus(error, 404)) throw new Error("Tributary is not installed in this cluster.", { cause: error });
      if (error instanceof Fault) throw error;
      throw new Error(`Cannot reach the cluster (${messageOf(error)}). Check the kubeconfig and its context.`, {
        cause: error,
      });
    }
  }

  #pathOf(kind: Kind): string {
    return pathOf(collectionOf(kind), { namespace: this.#namespace });
  }

  #pathTo(sync: LiveSync): string {
    return pathOf(collectionOf(descriptorOf(sync).crd), sync.metadata);
  }
}
