// The part of Iceberg's REST API that a reader needs.
import { z } from "zod";
import type { ReadSecret } from "../../api/connection.ts";
import { Fault, isAccessDenied } from "../../core/fault.ts";
import type { Query, Timeouts } from "../../core/servers.ts";
import { type Reply, WebClient } from "../web/client.ts";
import { checkUrlPath } from "../web/schema.ts";
import { accessToken } from "./oauth2.ts";
import { parsedReply } from "./replies.ts";
import type { IcebergRestEndpoint } from "./schema.ts";

const EXPECTED = "an Iceberg REST catalog";
const MAX_REPLY_BYTES = 64 * 2 ** 20;
const TOKEN_EXPIRED = 419;

const properties = z.record(z.string(), z.unknown()).nullish();
const configuration = z.object({ defaults: properties, overrides: properties });
const loadedTable = z.object({
  metadata: z.record(z.string(), z.unknown()),
  config: properties,
  "read-restrictions": properties,
});

export type LoadedTable = z.output<typeof loadedTable>;

export class RestCatalog implements Disposable {
  readonly subject: string;
  readonly #endpoint: IcebergRestEndpoint;
  readonly #client: WebClient;
  readonly #token: (isRefused: boolean) => Promise<string | undefined>;

  constructor(endpoint: IcebergRestEndpoint, readSecret: ReadSecret, timeouts: Timeouts) {
    const { name, url, token, tls } = endpoint;
    this.#endpoint = endpoint;
    this.#client = new WebClient({ name, url, token, tls }, readSecret, timeouts, MAX_REPLY_BYTES);
    this.#token = (isRefused) => accessToken(endpoint, { readSecret, timeouts, isRefused });
    this.subject = this.#client.subject;
  }

  /** Some catalogs give their configuration to anyone, so this also lists namespaces, which a reader need not be allowed. */
  async probe(): Promise<void> {
    const { root } = await this.#routes();
    await this.#get(`${root}/namespaces`, { pageToken: "", pageSize: 1 }).catch((error: unknown) => {
      if (!isAccessDenied(error)) throw error;
    });
  }

  /** Undefined if there is no such table. Its metadata may lack the snapshots that no branch or tag points at. */
  async table(name: string): Promise<LoadedTable | undefined> {
    const { root, separator } = await this.#routes();
    const parts = name.split(".").map(encodeURIComponent);
    const path = `${root}/namespaces/${parts.slice(0, -1).join(separator)}/tables/${parts.at(-1) ?? ""}`;
    const reply = await this.#get(path, { snapshots: "refs" });
    return reply.status === 404 ? undefined : parsedReply(this.#client, reply, loadedTable, EXPECTED);
  }

  async #routes(): Promise<{ root: string; separator: string }> {
    const { warehouse, prefix } = this.#endpoint;
    const reply = await this.#get("/v1/config", { warehouse });
    if (reply.status === 400 || reply.status === 404) {
      const problem = `${this.subject} answers HTTP ${reply.status}. Check the URL, which ends before /v1, and warehouse.`;
      throw new Fault("environment", "ServerRefused", problem);
    }
    const { defaults, overrides } = parsedReply(this.#client, reply, configuration, EXPECTED);
    const settings: Record<string, unknown> = { ...defaults, ...(prefix && { prefix }), ...overrides };
    const setting = (key: string): string | undefined => z.string().min(1).safeParse(settings[key]).data;
    return {
      root: ["/v1", ...(setting("prefix")?.split("/") ?? [])].filter(Boolean).join("/"),
      separator: setting("namespace-separator") ?? "%1F",
    };
  }

  async #get(path: string, query: Query, isRetry = false): Promise<Reply> {
    checkUrlPath(path, `${this.subject}: prefix`);
    const token = await this.#token(isRetry);
    const headers = { accept: "application/json", ...(token && { authorization: `Bearer ${token}` }) };
    try {
      const reply = await this.#client.request(path, { method: "GET", headers }, query);
      if (reply.status !== TOKEN_EXPIRED) return reply;
      throw new Fault("environment", "AuthenticationFailed", `${this.subject} says that its token has expired.`);
    } catch (error) {
      if (!token || isRetry || !(error instanceof Fault && error.reason === "AuthenticationFailed")) throw error;
      return await this.#get(path, query, true);
    }
  }

  [Symbol.dispose](): void {
    this.#client[Symbol.dispose]();
  }
}
