// Plain JSON over the API server's REST paths. The library's typed clients drop fields that they do not know.
import type { V1ObjectMeta } from "@kubernetes/client-node";
import type { IncomingMessage } from "node:http";
import type { RequestOptions } from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import type { Resource } from "../../api/resource.ts";
import { excerpt, Fault } from "../../core/fault.ts";
import { send, type SocketPool } from "../../core/http.ts";
import { below } from "../../core/servers.ts";
import { ownLookup } from "./namespace-dns.ts";

/** An object as the API server has it. */
export type Live<T> = T & KubeObject;
export type LiveResource = Live<Resource<unknown, unknown>>;

export const MANAGER = "tributary";
const WATCH_SECONDS = 240;

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: V1ObjectMeta & { name: string; namespace: string };
}

export interface Collection {
  apiVersion: string;
  plural: string;
}

export const JOBS = { apiVersion: "batch/v1", plural: "jobs" };
export const DEPLOYMENTS = { apiVersion: "apps/v1", plural: "deployments" };
export const SERVICES = { apiVersion: "v1", plural: "services" };
export const PODS = { apiVersion: "v1", plural: "pods" };

export function pathOf(
  { apiVersion, plural }: Collection,
  { namespace, name }: { namespace?: string; name?: string } = {},
): string {
  const group = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
  return `${group}${namespace ? `/namespaces/${namespace}` : ""}/${plural}${name ? `/${name}` : ""}`;
}

class KubeRefusal extends Fault {
  readonly status: number;

  constructor(status: number, reply: string) {
    const message = reply.startsWith("{") ? (JSON.parse(reply) as { message?: string }).message : undefined;
    super(
      "environment",
      "KubernetesRefused",
      `The Kubernetes API refused a request: ${excerpt(message ?? `HTTP ${status}`, 700)}`,
    );
    this.status = status;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is KubeRefusal {
  return error instanceof KubeRefusal && statuses.includes(error.status);
}

export interface KubeRequest {
  query?: Record<string, string | undefined>;
  body?: object;
  contentType?: string;
  timeout?: number;
  signal?: AbortSignal;
  /** For frequent reads. The Lease must not wait on a kept connection to a server that has died. */
  keepsConnection?: boolean;
}

export interface ApiServer {
  url: string;
  /** Adds TLS settings and credentials. It is called for each request, since tokens are rotated. */
  authorize(options: RequestOptions): Promise<void> | void;
  /** Absent if requests need an agent of their own, as for a proxy. */
  pool?: SocketPool;
}

export class Kube {
  readonly #server: ApiServer;
  onReply?: (request: { method: string; code: number }) => void;

  constructor(server: ApiServer) {
    this.#server = server;
  }

  async request<Reply>(method: string, path: string, request: KubeRequest = {}): Promise<Reply> {
    return JSON.parse(await text(await this.#send(method, path, request))) as Reply;
  }

  async find<Reply>(path: string, request?: KubeRequest): Promise<Reply | undefined> {
    try {
      return await this.request<Reply>("GET", path, request);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** Server-side apply. */
  apply<Reply>(path: string, body: object): Promise<Reply> {
    return this.request("PATCH", path, {
      body,
      query: { fieldManager: MANAGER, force: "true" },
      contentType: "application/apply-patch+yaml",
    });
  }

  /** The object stays until its pods are gone, so that whatever replaces it cannot overlap with them. */
  async remove(collection: Collection, { metadata }: KubeObject): Promise<void> {
    if (metadata.deletionTimestamp) return;
    const body = { propagationPolicy: "Foreground", preconditions: { uid: metadata.uid } };
    await this.request("DELETE", pathOf(collection, metadata), { body }).catch((error: unknown) => {
      if (!hasStatus(error, 404, 409)) throw error;
    });
  }

  async *watch<T>(
    path: string,
    query: KubeRequest["query"],
    signal: AbortSignal,
  ): AsyncGenerator<{ type: string; object: T }> {
    const watching = { ...query, watch: "true", allowWatchBookmarks: "true", timeoutSeconds: String(WATCH_SECONDS) };
    const response = await this.#send("GET", path, { query: watching, timeout: (WATCH_SECONDS + 30) * 1000, signal });
    try {
      for await (const line of createInterface({ input: response })) yield JSON.parse(line);
    } finally {
      response.destroy();
    }
  }

  async #send(method: string, path: string, request: KubeRequest): Promise<IncomingMessage> {
    const { query = {}, body, contentType = "application/json", timeout = 15_000, signal } = request;
    const url = below(new URL(this.#server.url), path, query);
    const options: RequestOptions = { method, signal, headers: { "content-type": contentType, "user-agent": MANAGER } };
    await this.#server.authorize(options);
    const pool = request.keepsConnection ? this.#server.pool : undefined;
    const response = await send(url, {
      ...options,
      timeout,
      pool,
      lookup: ownLookup,
      body: body && JSON.stringify(body),
    });
    const { statusCode: code = 0 } = response;
    this.onReply?.({ method, code });
    if (code >= 300) throw new KubeRefusal(code, await text(response));
    return response;
  }
}
