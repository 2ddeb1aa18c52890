// What the HTTP and Fluentd sources share: a port, a token, and an inbox that outlasts each attempt.
import { hash, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import type { Server, Socket } from "node:net";
import { Server as TlsServer, type TlsOptions } from "node:tls";
import { isDeepStrictEqual } from "node:util";
import { readTls } from "../../api/credentials.ts";
import { Fault, messageOf } from "../../core/fault.ts";
import { usableMemory } from "../../core/memory-limit.ts";
import { Semaphore } from "../../core/semaphore.ts";
import { SECRET_KEPT_MS, type TlsMaterial } from "../../core/servers.ts";
import { sleep, within } from "../../core/time.ts";
import { amountOf } from "../../core/units.ts";
import { Inbox } from "../streams/inbox.ts";
import type { PartitionLease, StreamBatch, StreamContext, StreamSource } from "../streams/ports.ts";
import type { ListenerEndpoint, ListeningSpec } from "./schema.ts";

const MAX_CONNECTIONS = 2000;
/** A request is in memory as it came and unpacked, and as garbage until it is collected. */
const MEMORY_PER_REQUEST_BYTE = 8;
const MAX_PERMITS = 16;
/** A Service has stopped sending to a pod once no connection has come for this long. */
const QUIET_MS = 5000;
/** With no other pod Ready, as during the eviction of the only one, a Service goes on sending to one that is stopping. */
const LONGEST_LINGER_MS = 20_000;
/** For senders to finish what they have begun, once the port is closed. */
const CLOSING_MS = 5000;

export interface ListenerContext {
  inbox: Inbox;
  maxBytes: number;
  /** Held while a request of up to `maxBytes` is unpacked, so that many senders at once cannot exhaust memory. */
  permits: Semaphore;
  /** Undefined where senders need none. */
  token: () => Promise<string | undefined>;
  context: StreamContext;
  /** Aborts when the worker is told to stop. Senders are still served, but should connect afresh. */
  draining: AbortSignal;
  /** Aborts when the port is closed. Each connection should end once it has had its replies. */
  closing: AbortSignal;
}

export type CreateServer = (listener: ListenerContext, tls?: TlsOptions) => Server;

export function isSameSecret(given: string, expected: string): boolean {
  return expected !== "" && timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", expected, "buffer"));
}

export class Listener implements StreamSource {
  readonly #spec: ListeningSpec;
  readonly #endpoint?: ListenerEndpoint;
  readonly #shared: ListenerContext;
  readonly #createServer: CreateServer;
  readonly #sockets = new Set<Socket>();
  readonly #draining = new AbortController();
  readonly #closing = new AbortController();
  #server?: Server;
  #lastConnectionAt = 0;
  #tls?: TlsMaterial;
  #token = { value: "", readAt: 0 };

  constructor(
    spec: ListeningSpec,
    endpoint: ListenerEndpoint | undefined,
    context: StreamContext,
    createServer: CreateServer,
  ) {
    this.#spec = spec;
    this.#endpoint = endpoint;
    this.#createServer = createServer;
    const maxBytes = amountOf(spec.maxRequestSize);
    const fitting = Math.floor(usableMemory() / (MEMORY_PER_REQUEST_BYTE * maxBytes));
    this.#shared = {
      inbox: new Inbox(context.batch),
      maxBytes,
      permits: new Semaphore(Math.max(1, Math.min(MAX_PERMITS, fitting))),
      token: () => this.#readToken(),
      context,
      draining: this.#draining.signal,
      closing: this.#closing.signal,
    };
  }

  async *read({ sequence }: PartitionLease, failed: AbortSignal): AsyncGenerator<StreamBatch> {
    const { inbox, context } = this.#shared;
    this.#server ??= await this.#listen();
    const fill = async (signal: AbortSignal): Promise<void> => {
      while (!context.once) await sleep(SECRET_KEPT_MS, signal).then(() => this.#renewCertificate());
    };
    yield* inbox.read({ fill, sequence, failed, stopping: context.stopping });
  }

  async drain(): Promise<void> {
    const [server, since] = [this.#server, Date.now()];
    if (!server) return;
    this.#draining.abort();
    const closeAt = (): number =>
      Math.min(Math.max(since, this.#lastConnectionAt) + QUIET_MS, since + LONGEST_LINGER_MS);
    while (this.#shared.context.isBehindService && Date.now() < closeAt()) await sleep(closeAt() - Date.now());
    const closed = new Promise((resolve) => server.close(resolve));
    this.#closing.abort();
    await within({ timeout: CLOSING_MS }, closed).catch(() => undefined);
  }

  async #listen(): Promise<Server> {
    const { address } = this.#shared.context;
    const tls = (this.#tls = await this.#readTls());
    const server = this.#createServer(this.#shared, tls && { ...tls, requestCert: tls.ca !== undefined });
    server.maxConnections = MAX_CONNECTIONS;
    server.on("connection", (socket) => {
      this.#lastConnectionAt = Date.now();
      this.#sockets.add(socket.on("close", () => this.#sockets.delete(socket)));
    });
    try {
      await once(server.listen(this.#spec.port, address), "listening");
    } catch (error) {
      throw new Fault("environment", "CannotListen", `Cannot listen (${messageOf(error)}). Choose another port.`);
    }
    return server;
  }

  async #readTls(): Promise<TlsMaterial | undefined> {
    return this.#endpoint?.tls && readTls(this.#endpoint.tls, this.#shared.context.readSecret);
  }

  async #renewCertificate(): Promise<void> {
    const tls = await this.#readTls();
    if (!tls || isDeepStrictEqual(tls, this.#tls) || !(this.#server instanceof TlsServer)) return;
    this.#server.setSecureContext((this.#tls = tls));
  }

  async #readToken(): Promise<string | undefined> {
    const reference = this.#endpoint?.token?.secretKeyRef;
    if (!reference) return undefined;
    if (Date.now() > this.#token.readAt + SECRET_KEPT_MS) {
      this.#token = { value: await this.#shared.context.readSecret(reference), readAt: Date.now() };
    }
    return this.#token.value;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#server?.close();
    // The last acknowledgements are on their way out.
    await sleep(50);
    for (const socket of this.#sockets) socket.destroy();
  }
}
