// One HTTP endpoint with its credentials, for feeds, webhooks, schema registries and embeddings.
import { once } from "node:events";
import type { IncomingHttpHeaders } from "node:http";
import { connect as connectPlainly, isIP } from "node:net";
import { connect as connectSecurely } from "node:tls";
import { type ReadSecret, secretsIn } from "../../api/connection.ts";
import { basicAuthorization, readTls } from "../../api/credentials.ts";
import { excerpt, Fault } from "../../core/fault.ts";
import { readBody } from "../../core/http-body.ts";
import { networkFault } from "../../core/http.ts";
import {
  type Access,
  type Call,
  hostAndPort,
  type Query,
  Servers,
  type Timeouts,
  withQuery,
} from "../../core/servers.ts";
import { formatBytes } from "../../core/units.ts";
import type { HttpEndpoint } from "./schema.ts";

const MAX_REPLY_BYTES = 32 * 2 ** 20;
const MAX_REDIRECTS = 5;

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export class WebClient implements Disposable {
  readonly subject: string;
  readonly #endpoint: HttpEndpoint;
  readonly #readSecret: ReadSecret;
  readonly #servers: Servers;
  readonly #maxBytes: number;

  constructor(endpoint: HttpEndpoint, readSecret: ReadSecret, timeouts: Timeouts, maxBytes = MAX_REPLY_BYTES) {
    this.#maxBytes = maxBytes;
    this.#endpoint = endpoint;
    this.#readSecret = readSecret;
    this.#servers = new Servers(endpoint.name, [endpoint.url], () => this.#readAccess(), timeouts);
    this.subject = this.#servers.subject;
  }

  /** Throws for the statuses that no record can cause, and gives the others. */
  async request(urlPath: string, call: Call, query: Query = {}): Promise<Reply> {
    const reply = await this.requestAnyway(urlPath, call, query);
    if (reply.status < 500 && reply.status !== 429) return reply;
    throw this.#fault("ServerUnavailable", `answers HTTP ${reply.status}. The sync waits for it.`);
  }

  /** Like `request`, but it also gives a 429 or a server's error, for a caller that must look into those. */
  requestAnyway(urlPath: string, call: Call, query: Query = {}): Promise<Reply> {
    return this.#servers.failOver(async (base) => {
      const { secretPath } = this.#endpoint;
      const hidden = secretPath ? (await this.#readSecret(secretPath.secretKeyRef)).trim() : "";
      let url = withQuery([hidden, urlPath].filter(Boolean).reduce(extended, new URL(base)), query);
      for (let redirects = 0; ; redirects++) {
        const reply = await this.#exchange(url, call);
        if (![301, 302, 303, 307, 308].includes(reply.status)) return this.#accepted(reply);
        const next = URL.parse(reply.headers.location ?? "", url.href);
        // Credentials go only to the Connection's own server, and a redirected POST would lose its body.
        const isSafe = next?.origin === url.origin || next?.origin === `https://${url.host}`;
        if (!next || !isSafe || call.method !== "GET" || redirects === MAX_REDIRECTS) {
          const problem = `redirects to ${excerpt(next?.origin ?? "nowhere")}. Put the final URL in the Connection.`;
          throw this.#fault("WrongServer", problem);
        }
        url = next;
      }
    });
  }

  /** The body is left out, since an error page may echo the request's credentials. */
  refusal({ status }: Reply): Fault {
    return this.#fault("ServerRefused", `answers HTTP ${status}. Check the URL and the path.`);
  }

  #fault(reason: string, problem: string): Fault {
    return new Fault("environment", reason, `${this.subject} ${problem}`);
  }

  #accepted(reply: Reply): Reply {
    const fault = (reason: string, remedy: string): Fault =>
      this.#fault(reason, `answers HTTP ${reply.status}. ${remedy}`);
    if (reply.status === 401) throw fault("AuthenticationFailed", "Check the credentials and the Secret.");
    if (reply.status === 403) throw fault("AccessDenied", "Check the credentials and what they may do.");
    return reply;
  }

  async #exchange(url: URL, call: Call): Promise<Reply> {
    const response = await this.#servers.send(url, {
      ...call,
      headers: { "user-agent": "tributary", ...call.headers },
    });
    const { statusCode: status = 0, headers } = response;
    const body = await readBody(response, this.#maxBytes).catch((error: unknown) => this.#servers.rethrow(url, error));
    if (body) return { status, headers, body };
    response.destroy();
    const problem = `sends a reply of more than ${formatBytes(this.#maxBytes)}. Ask for smaller pages.`;
    throw this.#fault("ReplyTooLarge", problem);
  }

  async #readAccess(): Promise<Access> {
    const { token, tokenHeader, tls } = this.#endpoint;
    const access = { tls: await readTls(tls, this.#readSecret) };
    if (!token) return { ...access, headers: await basicAuthorization(this.#endpoint, this.#readSecret) };
    const value = (await this.#readSecret(token.secretKeyRef)).trim();
    return { ...access, headers: tokenHeader ? { [tokenHeader]: value } : { authorization: `Bearer ${value}` } };
  }

  [Symbol.dispose](): void {
    this.#servers[Symbol.dispose]();
  }
}

function extended(base: URL, addition: string): URL {
  const [, rest = "", search = ""] = /^\/*([^?]*)\??(.*)$/s.exec(addition) ?? [];
  const url = new URL(base);
  if (rest) url.pathname = `${url.pathname.replace(/\/+$/, "")}/${rest}`;
  url.search = [url.search.slice(1), search].filter(Boolean).join("&");
  return url;
}

/** Only connects, because a request to a webhook or a metered API is not free. */
export async function probe(endpoint: HttpEndpoint, readSecret: ReadSecret, timeouts: Timeouts): Promise<string> {
  const { name, url, tls } = endpoint;
  const { timeout, signal } = timeouts;
  await Promise.all(secretsIn(endpoint).map(readSecret));
  const { protocol, hostname, origin } = new URL(url);
  const isSecure = protocol === "https:";
  const address = hostAndPort(new URL(url), isSecure ? 443 : 80);
  const servername = isIP(address.host) ? "" : hostname;
  const socket = isSecure
    ? connectSecurely({ ...address, ...(await readTls(tls, readSecret)), servername })
    : connectPlainly(address);
  socket.setTimeout(timeout, () => socket.destroy(new Error(`no reply within ${timeout / 1000} seconds`)));
  try {
    await once(socket, isSecure ? "secureConnect" : "connect", { signal });
    return "The server accepts connections. Credentials are tried only by a sync.";
  } catch (error) {
    throw networkFault(`Connection "${name}"`, origin, error);
  } finally {
    socket.destroy();
  }
}
