// The official client turns typed calls into requests, and we send them. Its own transport knows nothing of OpenSearch,
// rotated Secrets or Faults, and its errors and debug output hold the request.
import type * as elastic from "@elastic/elasticsearch";
import { promisify } from "node:util";
import { constants, gzip } from "node:zlib";
import type { ReadSecret } from "../api/connection.ts";
import { basicAuthorization, readTls } from "../api/credentials.ts";
import { Fault } from "../core/fault.ts";
import { gunzipWithin, isGzipped } from "../core/http-body.ts";
import { parseExact } from "../core/json.ts";
import { type Access, below, type Call, type Query, Servers, type Timeouts } from "../core/servers.ts";
import { formatBytes } from "../core/units.ts";
import { BulkWindow } from "./bulk-window.ts";
import type { SearchEndpoint } from "./endpoint.ts";
import { isRefusal, requestRefusal, type ServerError } from "./errors.ts";
import { type Calls, officialCalls } from "./official-calls.ts";

/** A call's options, for a reply whose numbers must not be rounded or respelled. Those come as ExactNumber. */
export const EXACT_NUMBERS = { context: { decode: (reply: Buffer): unknown => parseExact(reply.toString()) } };
const AS_BYTES = { context: { decode: (reply: Buffer): unknown => reply } };
const AS_JSON = { context: { decode: (reply: Buffer): unknown => JSON.parse(reply.toString()) } };

/** The client would send these as GET, which a gateway may answer from its cache. */
const POSTED = new Set<string | undefined>(["indices.refresh", "indices.flush"]);

const MIN_COMPRESSED_BYTES = 4096;
const MAX_UNPACKED_BYTES = 256 * 2 ** 20;

async function compressed({ body, ...call }: Call & { body?: Buffer | string }): Promise<Call> {
  const headers = { ...call.headers, "accept-encoding": "gzip" };
  if (!body || body.length < MIN_COMPRESSED_BYTES) return { ...call, headers, body };
  const packed = await promisify(gzip)(body, { level: constants.Z_BEST_SPEED, chunkSize: 2 ** 18 });
  return { ...call, headers: { ...headers, "content-encoding": "gzip" }, body: packed };
}

function errorIn(text: string): ServerError | undefined {
  try {
    const { error } = JSON.parse(text) as { error?: ServerError | string };
    return typeof error === "string" ? { reason: error } : error;
  } catch {
    // A proxy's error page, which may echo the request's headers.
    return undefined;
  }
}

async function readAccess(endpoint: SearchEndpoint, readSecret: ReadSecret): Promise<Access> {
  const tls = await readTls(endpoint.tls, readSecret);
  if (!endpoint.apiKey) return { tls, headers: await basicAuthorization(endpoint, readSecret) };
  const key = (await readSecret(endpoint.apiKey.secretKeyRef)).replace(/\s/g, "");
  return { tls, headers: { authorization: `ApiKey ${key.includes(":") ? Buffer.from(key).toString("base64") : key}` } };
}

/** Undefined if the index does not exist. A gateway's own 404 proves no such thing, and throws. */
export async function unlessMissing<Reply>(call: Promise<Reply>): Promise<Reply | undefined> {
  try {
    return await call;
  } catch (error) {
    if (isRefusal(error, 404) && error.type === "index_not_found_exception") return undefined;
    throw error;
  }
}

/** What only some servers understand, with a pattern for the error that the others give. */
const FEATURES = { primaryPreference: /_primary/, excludeVectors: /exclude_vectors/ };
type Feature = keyof typeof FEATURES;

export interface Request {
  /** The official client's name for the call. */
  name?: string;
  method: string;
  path: string;
  query: Query;
  /** Bytes are newline-delimited JSON, and anything else is to be written as JSON. */
  body?: unknown;
}

export interface Answered {
  endpoint: SearchEndpoint;
  request: Request;
  /** Absent if the call failed. */
  reply?: Buffer;
}

export interface SearchTimeouts extends Timeouts {
  maxReplyBytes?: number;
  /** Told of every call once it has ended. */
  onAnswer?: (call: Answered) => void;
}

/** Elasticsearch or OpenSearch, through the core APIs that they share. Making one is cheap. */
export class SearchClient implements Disposable {
  readonly connection: string;
  readonly signal?: AbortSignal;
  readonly bulkWindow = new BulkWindow();
  /** Gives a client of another Connection of the same namespace. */
  readonly connectTo: (endpoint: SearchEndpoint) => SearchClient;
  readonly #endpoint: SearchEndpoint;
  readonly #onAnswer: SearchTimeouts["onAnswer"];
  readonly #servers: Servers;
  readonly #lacking = new Set<Feature>();
  readonly #compresses: boolean;
  readonly #maxUnpacked: number;
  #api?: Calls;

  constructor(endpoint: SearchEndpoint, readSecret: ReadSecret, timeouts: SearchTimeouts) {
    this.#endpoint = endpoint;
    this.#onAnswer = timeouts.onAnswer;
    this.connection = endpoint.name;
    this.signal = timeouts.signal;
    this.#compresses = endpoint.compression === "Gzip";
    this.#maxUnpacked = timeouts.maxReplyBytes ?? MAX_UNPACKED_BYTES;
    this.connectTo = (other) => new SearchClient(other, readSecret, timeouts);
    const urls = endpoint.urls ?? [endpoint.url ?? ""];
    this.#servers = new Servers(endpoint.name, urls, () => readAccess(endpoint, readSecret), timeouts);
  }

  /**
   * The official client's typed calls. They fail over between the Connection's URLs, and throw Faults. The client puts
   * a key that it does not know into the query string, so pass a user's mappings, settings or query under `body`.
   */
  get api(): Calls {
    return (this.#api ??= officialCalls((call, options) => this.#send(call, options)));
  }

  subjectOf(index: string): string {
    return `Index "${index}" on ${this.#servers.subject}`;
  }

  /** The reply as the server wrote it, for a caller that splits it without parsing. */
  searchBytes(request: Parameters<elastic.Client["search"]>[0]): Promise<Buffer> {
    return this.api.search(request, AS_BYTES) as Promise<unknown> as Promise<Buffer>;
  }

  /** Sends newline-delimited JSON as it is, and gives the reply unparsed. */
  bulkBytes(request: Omit<elastic.estypes.BulkRequest, "operations">, lines: Buffer): Promise<Buffer> {
    return this.api.bulk({ ...request, operations: lines as never }, AS_BYTES) as Promise<unknown> as Promise<Buffer>;
  }

  /** Sends a request with a feature and, from the first time that the server refuses that, without. */
  async ifSupported<T>(feature: Feature, send: (isSupported: boolean) => Promise<T>): Promise<T> {
    if (this.#lacking.has(feature)) return send(false);
    try {
      return await send(true);
    } catch (error) {
      if (!isRefusal(error, 400) || !FEATURES[feature].test(error.detail)) throw error;
      this.#lacking.add(feature);
      return send(false);
    }
  }

  /** Does nothing if the index exists. */
  async createIndex(name: string, body: object = {}): Promise<void> {
    try {
      await this.api.indices.create({ index: name, body });
    } catch (error) {
      if (!isRefusal(error, 400) || error.type !== "resource_already_exists_exception") throw error;
    }
  }

  /** Of the options, only `querystring` and those above count. HEAD cannot work: every reply must hold a JSON object. */
  async #send(call: elastic.TransportRequestParams, options: elastic.TransportRequestOptions = {}): Promise<unknown> {
    const { decode } = (options.context ?? AS_JSON.context) as typeof AS_JSON.context;
    const name = call.meta?.name;
    const request = {
      name,
      method: POSTED.has(name) ? "POST" : call.method,
      path: call.path,
      query: { ...(call.querystring as Query), ...options.querystring },
      body: call.bulkBody ?? call.body,
    };
    let reply;
    try {
      reply = await this.exchange(request);
      return decode(reply);
    } finally {
      this.#onAnswer?.({ endpoint: this.#endpoint, request, reply });
    }
  }

  /** Sends a request that the official client has made up, and gives the reply unparsed. */
  async exchange({ method, path, query, body }: Request): Promise<Buffer> {
    const isLines = Buffer.isBuffer(body);
    const plain = {
      method,
      headers: { accept: "application/json", "content-type": `application/${isLines ? "x-ndjson" : "json"}` },
      body: isLines ? body : body ? JSON.stringify(body) : undefined,
    };
    const [servers, request] = [this.#servers, this.#compresses ? await compressed(plain) : plain];
    return servers.failOver(async (base) => {
      const url = below(base, path, query);
      const response = await servers.send(url, request);
      const sent = await servers.readBytes(url, response);
      const reply = isGzipped(response) ? await this.#unpacked(url, sent) : sent;
      const { statusCode = 0 } = response;
      if (response.headers["x-elastic-product"]) this.#lacking.add("primaryPreference");
      if (statusCode < 300 && reply.toString("latin1", 0, 1) === "{") return reply;
      const error = errorIn(reply.toString());
      if (statusCode >= 400 && (statusCode !== 404 || error)) throw requestRefusal(servers.subject, statusCode, error);
      const message = `${servers.subject}: ${url.origin} is not Elasticsearch. Check the URL.`;
      throw new Fault("environment", "WrongServer", message);
    });
  }

  async #unpacked(url: URL, reply: Buffer): Promise<Buffer> {
    const bytes = await gunzipWithin(reply, this.#maxUnpacked).catch((error: unknown) =>
      this.#servers.rethrow(url, error),
    );
    if (bytes) return bytes;
    const message = `${this.#servers.subject} sends a reply of more than ${formatBytes(this.#maxUnpacked)}.`;
    throw new Fault("environment", "ReplyTooLarge", message);
  }

  [Symbol.dispose](): void {
    this.#servers[Symbol.dispose]();
  }
}
