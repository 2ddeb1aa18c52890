import type { Agent, IncomingMessage } from "node:http";
import https from "node:https";
import { failOver } from "./failover.ts";
import { excerpt, Fault } from "./fault.ts";
import { readParts } from "./http-body.ts";
import type { Body } from "./http.ts";
import { http, networkFault, send } from "./http.ts";
import { absorb, handOver } from "./memory.ts";

export interface TlsMaterial {
  ca?: string;
  cert?: string;
  key?: string;
  rejectUnauthorized?: boolean;
}

/** What the Secrets of a Connection give each request. */
export interface Access {
  tls: TlsMaterial;
  headers?: Record<string, string>;
}

/** Handed on to each request. */
export interface Timeouts {
  /** How long a server may stay silent. */
  timeout: number;
  signal?: AbortSignal;
}

export interface Call {
  method: string;
  headers?: Record<string, string>;
  body?: Body;
}

/** How long a Secret is cached. It is short, so that a rotated one is in use before the old one is revoked. */
export const SECRET_KEPT_MS = 1000;
const SERVER_DOWN = new Set(["Unreachable", "TLSFailed", "ServerUnavailable", "NameNodeStandby"]);
const isServerDown = (error: unknown): boolean => error instanceof Fault && SERVER_DOWN.has(error.reason);

/** The equivalent URLs of one Connection. Calls stay with a server for as long as it works. */
export class Servers implements Disposable {
  readonly subject: string;
  readonly timeouts: Timeouts;
  readonly #urls: URL[];
  readonly #readAccess: () => Promise<Access>;
  readonly #agents: Record<string, Agent> = {
    "http:": new http.Agent({ keepAlive: true }),
    "https:": new https.Agent({ keepAlive: true }),
  };
  #access?: Access & { readAt: number };
  #current = 0;

  constructor(connection: string, urls: string[], readAccess: () => Promise<Access>, timeouts: Timeouts) {
    this.subject = `Connection "${connection}"`;
    this.timeouts = timeouts;
    this.#urls = urls.map((url) => new URL(url));
    this.#readAccess = readAccess;
  }

  /** Runs `attempt` against each server in turn until one is up. Every call that we make is safe to repeat. */
  failOver<T>(attempt: (base: URL) => Promise<T>): Promise<T> {
    const remembering = async (url: URL, index: number): Promise<T> => {
      try {
        const result = await attempt(url);
        this.#current = index;
        return result;
      } catch (error) {
        // The Secret may have been rotated.
        this.#access = undefined;
        throw error;
      }
    };
    return failOver(this.#urls, remembering, { first: this.#current, shouldTryNext: isServerDown });
  }

  async send(url: URL, { headers, ...call }: Call): Promise<IncomingMessage> {
    const { tls, headers: credentials } = await this.#currentAccess();
    const agent = this.#agents[url.protocol];
    const options = {
      ...call,
      ...tls,
      ...this.timeouts,
      agent,
      headers: { ...headers, ...credentials },
    };
    return send(url, options).catch((error: unknown) => this.rethrow(url, error));
  }

  async readBytes(url: URL, response: IncomingMessage): Promise<Buffer> {
    const parts = await readParts(response).catch((error: unknown) => this.rethrow(url, error));
    return absorb(parts.map(handOver));
  }

  async readText(url: URL, response: IncomingMessage): Promise<string> {
    return (await this.readBytes(url, response)).toString();
  }

  rethrow(url: URL, error: unknown): never {
    this.timeouts.signal?.throwIfAborted();
    throw error instanceof Fault ? error : networkFault(this.subject, url.origin, error);
  }

  async #currentAccess(): Promise<Access> {
    if (this.#access && Date.now() < this.#access.readAt + SECRET_KEPT_MS) return this.#access;
    this.#access = { ...(await this.#readAccess()), readAt: Date.now() };
    return this.#access;
  }

  [Symbol.dispose](): void {
    for (const agent of Object.values(this.#agents)) agent.destroy();
  }
}

export type Query = Record<string, string | number | boolean | undefined>;

export function withQuery(url: URL, query: Query): URL {
  for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, String(value));
  return url;
}

/** Appends to a base URL's own path, which a gateway may need. */
export function below(base: URL, path: string, query: Query): URL {
  // The Connection's credentials would go to whatever else its host serves.
  if (/\/(\.|%2e){1,2}(\/|$)/i.test(path)) {
    throw new Fault("spec", "InvalidSpec", `The path ${excerpt(path)} must hold no . or .. segment.`);
  }
  return withQuery(new URL(base.href.replace(/\/+$/, "") + path), query);
}

/** As a socket takes them: an IPv6 address has no brackets. */
export function hostAndPort({ hostname, port }: URL, defaultPort: number): { host: string; port: number } {
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || defaultPort) };
}
