import type * as Http from "node:http";
import https from "node:https";
import { pipeline, Readable } from "node:stream";
import { urlToHttpOptions } from "node:url";
import { excerpt, Fault, messageOf } from "./fault.ts";
import { formatBytes } from "./units.ts";

/** An `import` of it would also load Node's WebSocket client, which takes 25 ms. */
export const http = process.getBuiltinModule("node:http");

const POOLED = { keepAlive: true, timeout: 45_000, maxFreeSockets: 32 };

export type Body = Buffer | string | AsyncIterable<Buffer>;

export interface Exchange extends https.RequestOptions {
  body?: Body;
  /** How long the socket may stay silent. */
  timeout: number;
  maxReplyBytes?: number;
  /** Takes the place of `agent`. Only for requests that are safe to repeat, with a body that is no stream. */
  pool?: SocketPool;
}

/** Keeps connections open between short-lived clients. Idle ones outlast a resync, but not the minute after which many gateways drop them. */
export class SocketPool {
  readonly #plain = new http.Agent(POOLED);
  readonly #secured = new https.Agent(POOLED);

  agentFor({ protocol }: URL): Http.Agent {
    return protocol === "https:" ? this.#secured : this.#plain;
  }
}

/** Counts at the socket, which leaves the reply unread for its consumer. */
function limitReply(response: Http.IncomingMessage, limit: number): void {
  const { socket } = response;
  const start = socket.bytesRead;
  const onData = (): void => {
    if (socket.bytesRead - start <= limit) return;
    const message = `A reply is longer than ${formatBytes(limit)}. Check the Connection's URL.`;
    response.destroy(new Fault("environment", "ReplyTooLarge", message));
  };
  socket.on("data", onData);
  response.once("close", () => socket.off("data", onData));
}

/** Node copies a request's options four times, so it is given none that it does not need, as it would take from a URL. */
function withAddress(url: URL, options: https.RequestOptions): https.RequestOptions {
  if (url.username || url.password) return { ...urlToHttpOptions(url), ...options };
  const { protocol, hostname, port, pathname, search } = url;
  const host = hostname.startsWith("[") ? hostname.slice(1, -1) : hostname;
  return { protocol, host, port, path: pathname + search, ...options };
}

/** Does what Node's `signal` option does, for a fraction of its cost. */
function abortOn(signal: AbortSignal, request: Http.ClientRequest): void {
  const abort = (): void => {
    const error = new Error("The operation was aborted", { cause: signal.reason });
    request.destroy(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
  };
  if (signal.aborted) return abort();
  signal.addEventListener("abort", abort);
  request.on("close", () => signal.removeEventListener("abort", abort));
}

/** Resolves at the reply's headers, whatever its status. It follows no redirect, and without a pool repeats nothing. */
export function send(url: URL, exchange: Exchange): Promise<Http.IncomingMessage> {
  const { body, maxReplyBytes, pool, signal, ...options } = exchange;
  if (pool) options.agent = pool.agentFor(url);
  return new Promise((resolve, reject) => {
    let isUnanswered = true;
    const request = (url.protocol === "https:" ? https : http).request(withAddress(url, options));
    if (signal) abortOn(signal, request);
    request.on("timeout", () => request.destroy(new Error(`no reply within ${options.timeout / 1000} seconds`)));
    request.on("error", (error: NodeJS.ErrnoException) => {
      // The server may close an idle connection just as it is taken up again.
      const wasIdle = pool && request.reusedSocket && isUnanswered && error.code === "ECONNRESET";
      if (wasIdle) resolve(send(url, exchange));
      else reject(error);
    });
    request.on("response", (response) => {
      isUnanswered = false;
      if (maxReplyBytes) limitReply(response, maxReplyBytes);
      resolve(response);
    });
    if (typeof body === "object" && !Buffer.isBuffer(body)) {
      // The body's own fault comes first, ahead of the hang-up that it causes.
      const source = Readable.from(body, { objectMode: false }).on("error", reject);
      pipeline(source, request, () => undefined);
      return;
    }
    // Node leaves the length out of a DELETE, whose body the server would then ignore.
    if (body !== undefined) request.setHeader("content-length", Buffer.byteLength(body));
    request.end(body);
  });
}

const TLS_ERROR = /CERT|SSL|TLS|EPROTO|SELF_SIGNED|UNABLE_TO_/;

/** Tells a failed TLS handshake from a host that cannot be reached. `subject` names the user's Connection. */
export function networkFault(subject: string, address: string, error: unknown): Fault {
  const { code = "", reason } = error as { code?: string; reason?: string };
  // OpenSSL prefixes its messages with a thread id, which would make every status differ.
  const cause = excerpt(reason ?? /SSL routines:[^:]*:([^:]+)/.exec(messageOf(error))?.[1] ?? messageOf(error));
  if (TLS_ERROR.test(code)) {
    const remedy = "Check the URL's scheme and host name, tls.ca, and the client certificate if the server wants one.";
    return new Fault("environment", "TLSFailed", `${subject}: TLS with ${address} failed (${cause}). ${remedy}`);
  }
  const remedy = "Check the URL and its scheme, the network, and that the server is up.";
  return new Fault("environment", "Unreachable", `${subject}: cannot reach ${address} (${cause || code}). ${remedy}`);
}

async function answer(response: Http.ServerResponse, route?: () => unknown): Promise<void> {
  const body = await route?.();
  const isRaw = body instanceof Blob;
  const status = route ? (body === undefined ? 503 : 200) : 404;
  response.writeHead(status, { "content-type": isRaw ? body.type : "application/json" });
  response.end(isRaw ? await body.bytes() : JSON.stringify(body ?? {}));
}

/** Serves what each route gives as JSON, or a Blob as it is. A route that gives undefined answers 503. */
export async function serveJson(
  host: string,
  port: number,
  routes: Record<string, () => unknown>,
): Promise<Disposable> {
  const server = http.createServer((request, response) => {
    const route = Object.entries(routes).find(([path]) => path === request.url)?.[1];
    answer(response, route).catch(() => response.destroy());
  });
  await new Promise<void>((resolve, reject) => server.on("error", reject).listen(port, host, resolve));
  return { [Symbol.dispose]: () => server.close().closeAllConnections() };
}
