// Requests to whichever NameNode is active, as the Connection's user.
import type { IncomingMessage } from "node:http";
import type { ReadSecret } from "../../api/connection.ts";
import { basicAuthorization, readTls } from "../../api/credentials.ts";
import { Fault, excerpt } from "../../core/fault.ts";
import type { Body } from "../../core/http.ts";
import { Servers, below, type Call, type Query, type Timeouts } from "../../core/servers.ts";
import type { StoreAddress } from "../../files/locations.ts";
import { KerberosLogin } from "../kerberos/login.ts";
import { hdfsAddress } from "./address.ts";
import type { HdfsEndpoint } from "./schema.ts";

/** Well within a delegation token's usual day. */
const TOKEN_KEPT_MS = 3_600_000;

interface Exchanged {
  url: URL;
  response: IncomingMessage;
}

function remoteFault(subject: string, url: URL, status: number, text: string): Fault {
  const fault = (reason: string, message: string): Fault => new Fault("environment", reason, `${subject}: ${message}`);
  const exception = /"exception"\s*:\s*"(\w+)"/.exec(text)?.[1];
  if (exception === undefined) {
    // Hadoop answers 403 to a Kerberos ticket that it cannot use.
    if (status === 401 || status === 403) {
      const remedy = "Check spec.hdfs.user, spec.hdfs.kerberos, or the gateway's username and password.";
      return fault("AuthenticationFailed", `${url.origin} refuses the login. ${remedy}`);
    }
    if (status >= 500) {
      return fault("ServerUnavailable", `${url.origin} answers HTTP ${status}. Check that HDFS is up.`);
    }
    const remedy = "Use the NameNode's HTTP port, usually 9870.";
    return fault("WrongServer", `${url.origin} is not WebHDFS (HTTP ${status}). ${remedy}`);
  }
  const { RemoteException } = JSON.parse(text) as { RemoteException: { message?: string } };
  const detail = excerpt(RemoteException.message?.split("\n")[0] ?? exception);
  if (exception === "FileNotFoundException") return fault("FileNotFound", detail);
  if (exception === "StandbyException" || detail.includes("StandbyException")) {
    return fault("NameNodeStandby", "no NameNode is active. List every NameNode in spec.hdfs.namenodes.");
  }
  if (/SafeMode|Retriable/.test(exception)) {
    return fault("ServerUnavailable", "the NameNode is starting or in safe mode. The sync waits for it.");
  }
  if (/AccessControl|Security|InvalidToken|Authentication/.test(exception)) {
    return fault("AccessDenied", `${detail}. Grant access, or change spec.hdfs.user.`);
  }
  return fault("ServerRefused", `${exception}: ${detail}`);
}

export class NameNodes implements Disposable {
  readonly #endpoint: HdfsEndpoint;
  readonly #readSecret: ReadSecret;
  readonly #servers: Servers;
  readonly #kerberos?: KerberosLogin;
  #token?: { text: string; fetchedAt: number };

  constructor(endpoint: HdfsEndpoint, readSecret: ReadSecret, timeouts: Timeouts) {
    const { name, namenodes, tls, kerberos } = endpoint;
    this.#endpoint = endpoint;
    this.#readSecret = readSecret;
    this.#servers = new Servers(name, namenodes, async () => ({ tls: await readTls(tls, readSecret) }), timeouts);
    this.#kerberos = kerberos && new KerberosLogin(this.#servers.subject, kerberos, readSecret, timeouts);
  }

  /** For what the NameNode answers itself. */
  ask<Reply>(method: string, path: string, query: Query): Promise<Reply> {
    return this.#servers.failOver(async (base) => {
      const { url, response } = await this.#send(this.#urlOf(base, path, query), base, { method }, [200]);
      const text = await this.#servers.readText(url, response);
      if (!/^\{\s*"(FileStatus|DirectoryListing|boolean|Token)"/.test(text)) {
        throw remoteFault(this.#servers.subject, url, 200, "");
      }
      return JSON.parse(text) as Reply;
    });
  }

  /** For what a DataNode does. Only a read is repeated elsewhere, since a body can be sent just once. */
  async transfer(method: string, path: string, query: Query, body?: Body): Promise<Exchanged> {
    const headers = body === undefined ? undefined : { "content-type": "application/octet-stream" };
    const begin = (delegation?: string): Promise<() => Promise<Exchanged>> =>
      this.#servers.failOver(async (base) => {
        const call = { method, body: body === undefined ? undefined : "" };
        const expected = body === undefined ? [200, 307] : [307];
        const first = await this.#send(this.#urlOf(base, path, { ...query, delegation }), base, call, expected);
        // HttpFS answers a read itself.
        if (first.response.statusCode === 200) return () => Promise.resolve(first);
        await this.#servers.readText(first.url, first.response);
        const next = new URL(first.response.headers.location ?? "", first.url);
        const finish = (): Promise<Exchanged> => this.#send(next, base, { method, body, headers }, [200, 201]);
        const read = body === undefined ? await finish() : undefined;
        return read ? () => Promise.resolve(read) : finish;
      });

    const kept = this.#token;
    const finish = await begin(await this.#delegation()).catch(async (error: unknown) => {
      // It may have expired, or been lost in a restart.
      if (!kept || !(error instanceof Fault) || !/^(AuthenticationFailed|AccessDenied)$/.test(error.reason)) {
        throw error;
      }
      this.#token = undefined;
      return begin(await this.#delegation());
    });
    return finish();
  }

  async address(): Promise<StoreAddress> {
    return hdfsAddress(this.#endpoint, await this.#rpcAddress());
  }

  /** The cluster's name service, or its `host:port`, which a NameNode puts in a redirect. HttpFS and gateways do not. */
  async #rpcAddress(): Promise<string | undefined> {
    try {
      return await this.#servers.failOver(async (base) => {
        const query = { op: "OPEN", delegation: await this.#delegation() };
        const { url, response } = await this.#send(this.#urlOf(base, "/", query), base, { method: "GET" }, [200, 307]);
        await this.#servers.readText(url, response);
        return new URL(response.headers.location ?? "", url).searchParams.get("namenoderpcaddress") ?? undefined;
      });
    } catch (error) {
      // A server that opens files itself refuses to open a folder.
      if (error instanceof Fault && /^(FileNotFound|AccessDenied|ServerRefused)$/.test(error.reason)) return undefined;
      throw error;
    }
  }

  rethrow(url: URL, error: unknown): never {
    return this.#servers.rethrow(url, error);
  }

  /** Without one, the NameNode would issue and keep a new token for every read. */
  async #delegation(): Promise<string | undefined> {
    if (this.#kerberos && (!this.#token || Date.now() > this.#token.fetchedAt + TOKEN_KEPT_MS)) {
      const query = { op: "GETDELEGATIONTOKEN" };
      const { Token } = await this.ask<{ Token: { urlString: string } | null }>("GET", "/", query);
      this.#token = Token ? { text: Token.urlString, fetchedAt: Date.now() } : undefined;
    }
    return this.#token?.text;
  }

  /** A login goes only to the Connection's own servers, and never to where they redirect. */
  async #send(url: URL, base: URL, call: Call, expected: number[]): Promise<Exchanged> {
    const needsLogin = url.origin === base.origin && !url.searchParams.has("delegation");
    const headers = { ...call.headers, ...(needsLogin && (await this.#login(url))) };
    const response = await this.#servers.send(url, { ...call, headers });
    const { statusCode = 0 } = response;
    if (expected.includes(statusCode)) return { url, response };
    const text = await this.#servers.readText(url, response);
    const fault = remoteFault(this.#servers.subject, url, statusCode, text);
    if (!this.#kerberos || !needsLogin || fault.reason !== "AuthenticationFailed") throw fault;
    // Hadoop's error page says why Java did not accept the ticket.
    const said = /Mechanism level: ([-\w ]+)/.exec(text)?.[1]?.trim() ?? `HTTP ${statusCode}`;
    throw this.#kerberos.refusedBy(url.hostname, "http", said);
  }

  async #login({ hostname }: URL): Promise<Record<string, string>> {
    if (this.#kerberos) return { authorization: await this.#kerberos.authorizationFor(hostname) };
    return basicAuthorization(this.#endpoint, this.#readSecret);
  }

  #urlOf(base: URL, path: string, query: Query): URL {
    const encoded = path.split("/").map(encodeURIComponent).join("/");
    // Users copy a gateway's URL with or without this ending.
    const root = new URL(base.href.replace(/\/webhdfs(\/v1)?\/*$/, ""));
    return below(root, `/webhdfs/v1${encoded}`, { ...query, "user.name": this.#endpoint.user });
  }

  [Symbol.dispose](): void {
    this.#servers[Symbol.dispose]();
  }
}
