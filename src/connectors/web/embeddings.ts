// Asks an OpenAI-compatible server for vectors. A server fails a whole request for one bad text, and some do so with
// the status of an outage. So a failed request is followed by one for a harmless text, which tells the two apart.
import type { EmbedSpec } from "../../api/embed.ts";
import { at, chunks } from "../../core/collections.ts";
import { type Diagnosis, Fault, isAccessDenied } from "../../core/fault.ts";
import { Semaphore } from "../../core/semaphore.ts";
import { backoff, sleep } from "../../core/time.ts";
import { hasDirection } from "../../core/vectors.ts";
import type { Reply, WebClient } from "./client.ts";
import { exceedsRateLimit, retryAfter, saysTooLong, vectorsIn } from "./embeddings-reply.ts";

const HARMLESS = "test";
const CONTENT_REFUSED = new Set([400, 413, 422]);
/** How a gateway's content filter may answer. */
const FILTERED = new Set([403, 406, 451]);
/** How often a text must fail alone to be blamed for it. An error that names no cause may be chance. */
const [REFUSALS_TO_BLAME, ERRORS_TO_BLAME] = [2, 4];
/** A shorter wait is how a server paces its clients, and no trouble to report. */
const REPORTED_WAIT_MS = 5000;
/** A reply that cannot be used is still paid for, so after several the next request waits this long. */
const LONGEST_PAUSE_MS = 300_000;
const WASTEFUL = new Set(["BadEmbeddings", "VectorSizeMismatch"]);

/** A text's vector, or why the server gives none. */
export type Outcome = Float32Array | string;

interface Failure {
  status: number;
  isTooLong: boolean;
}

export interface EmbeddingOptions {
  /** Where the step is in the spec. */
  path: string;
  /** Resolves once the rate limit lets this many texts through. */
  admit(texts: number): Promise<void>;
  report(fault: Diagnosis): void;
  signal: AbortSignal;
}

export class EmbeddingClient {
  readonly #web: WebClient;
  readonly #spec: EmbedSpec;
  readonly #options: EmbeddingOptions;
  readonly #permits: Semaphore;
  #batchSize: number;
  #asksForBase64 = true;
  /** No request is sent before this time. */
  #notBefore = 0;
  #wastedRounds = 0;

  constructor(web: WebClient, spec: EmbedSpec, options: EmbeddingOptions) {
    this.#web = web;
    this.#spec = spec;
    this.#options = options;
    this.#permits = new Semaphore(spec.concurrency);
    this.#batchSize = Math.min(spec.batchSize, spec.maxTextsPerSecond ?? Infinity);
  }

  /**
   * Calls `keep` with each reply's outcomes as it arrives, so that a later fault loses none that was paid for. It
   * throws such a fault once no request is left in flight.
   */
  async embed<Item extends { text: string }>(
    items: Item[],
    keep: (outcomes: [Item, Outcome][]) => Promise<void>,
  ): Promise<void> {
    const errors: unknown[] = [];
    const work = [...chunks(items, this.#batchSize)].map(async (batch) => {
      const kept: Promise<unknown>[] = [];
      await this.#permits.run(async () => {
        if (errors.length > 0) return;
        // An error is noted before the permit is given back, so that the next batch is not sent.
        try {
          await this.#options.admit(batch.length);
          await this.#embedAll(batch, (outcomes) =>
            kept.push(keep(outcomes).catch((error: unknown) => errors.push(error))),
          );
        } catch (error) {
          errors.push(error);
        }
      });
      await Promise.all(kept);
    });
    await Promise.all(work);
    if (errors.some((error) => error instanceof Fault && WASTEFUL.has(error.reason))) {
      this.#holdBack(backoff(++this.#wastedRounds, LONGEST_PAUSE_MS));
    }
    if (errors.length > 0) throw errors[0];
    if (items.length > 0) this.#wastedRounds = 0;
  }

  /** Halves a batch that fails, down to the texts at fault. It gives whether there were any. */
  async #embedAll<Item extends { text: string }>(
    items: Item[],
    keep: (outcomes: [Item, Outcome][]) => void,
    isServerChecked = false,
  ): Promise<boolean> {
    const texts = items.map(({ text }) => text);
    const wasBase64 = this.#asksForBase64;
    const result = await this.#request(texts);
    if (Array.isArray(result)) {
      // A broken server gives no usable vector for any text, which is no fault of these.
      if (!result.every(hasDirection)) await this.#checkServer();
      const unusable = `${this.#web.subject} gives a vector of zeros or NaN for the text, which no search could find.`;
      keep(result.map((vector, place) => [at(items, place), hasDirection(vector) ? vector : unusable]));
      return false;
    }
    if (!result.isTooLong && !isServerChecked) await this.#checkServer();
    if (wasBase64 !== this.#asksForBase64) return this.#embedAll(items, keep);
    if (items.length === 1) {
      const outcome = await this.#judge(at(texts, 0), result);
      keep([[at(items, 0), outcome]]);
      return true;
    }
    const half = Math.ceil(items.length / 2);
    const atFault = await Array.fromAsync(chunks(items, half), (some) => this.#embedAll(some, keep, true));
    // The server takes each of these texts, but not so many at once.
    if (!atFault.includes(true) && CONTENT_REFUSED.has(result.status)) {
      this.#batchSize = Math.min(this.#batchSize, half);
    }
    return atFault.includes(true);
  }

  /** Decides on one text that has failed alone. */
  async #judge(text: string, first: Failure): Promise<Outcome> {
    const { subject } = this.#web;
    for (let [failure, failures] = [first, 1]; ; failures++) {
      const { status, isTooLong } = failure;
      const isBlamed = failures >= (isTooLong || CONTENT_REFUSED.has(status) ? REFUSALS_TO_BLAME : ERRORS_TO_BLAME);
      // The words of an outage can sound like those for a long text.
      if (!isTooLong || isBlamed) await this.#checkServer();
      if (isBlamed) {
        return isTooLong
          ? `${subject} refuses a text of ${text.length} characters as too long for the model. Set passages, or lower passages.size.`
          : `${subject} answers HTTP ${status} to this text, but embeds others.`;
      }
      const result = await this.#request([text]);
      if (!Array.isArray(result)) failure = result;
      else if (hasDirection(at(result, 0))) return at(result, 0);
      else throw this.#badReply("vectors of zeros or NaN");
    }
  }

  /** How many numbers the model's vectors have. It is a paid call. */
  vectorSize(): Promise<number> {
    return this.#checkServer();
  }

  /**
   * Throws unless the server embeds a harmless text, and gives the size of its vector. It stops asking for Base64 if
   * that is what the server refuses.
   */
  async #checkServer(): Promise<number> {
    const wasBase64 = this.#asksForBase64;
    let result = await this.#request([HARMLESS], wasBase64);
    const triesFloats = wasBase64 && !Array.isArray(result) && CONTENT_REFUSED.has(result.status);
    if (triesFloats) result = await this.#request([HARMLESS], false);
    if (!Array.isArray(result)) {
      throw CONTENT_REFUSED.has(result.status) ? this.#refusesModel(result.status) : this.#unavailable(result.status);
    }
    if (!result.every(hasDirection)) throw this.#badReply("vectors of zeros or NaN");
    if (triesFloats) this.#asksForBase64 = false;
    return at(result, 0).length;
  }

  /** Gives a Failure that a text may have caused, and throws for any other. */
  async #request(input: string[], asksForBase64 = this.#asksForBase64): Promise<Float32Array[] | Failure> {
    const { model, dimensions } = this.#spec;
    const encoding_format = asksForBase64 ? "base64" : undefined;
    const request = JSON.stringify({ model, input, dimensions, encoding_format });
    const { status, body } = await this.#post(request).catch((error: unknown) => {
      // Only a 403 for the harmless text shows that the credentials are at fault.
      if (!isAccessDenied(error) || input.every((text) => text === HARMLESS)) throw error;
      return { status: 403, body: Buffer.alloc(0) };
    });
    if (status === 500 || CONTENT_REFUSED.has(status) || FILTERED.has(status)) {
      return { status, isTooLong: status === 413 || saysTooLong(body) };
    }
    if (status === 404 || status === 405 || status === 501) throw this.#refusesModel(status);
    if (status >= 300) throw this.#unavailable(status);
    const vectors = vectorsIn(body, input.length);
    if (typeof vectors === "string") throw this.#badReply(vectors);
    const size = at(vectors, 0).length;
    if (dimensions === undefined || size === dimensions) return vectors;
    const problem = `${this.#web.subject} gives vectors of ${size} numbers, and not the ${dimensions} asked for`;
    const message = `${this.#options.path}.dimensions: ${problem}. Remove it, if the server or the model cannot vary the size.`;
    throw new Fault("spec", "VectorSizeMismatch", message);
  }

  /** Waits out a 429, and holds back the other requests meanwhile. One that asks for a smaller request becomes a 413. */
  async #post(body: string): Promise<Reply> {
    const { signal } = this.#options;
    const call = { method: "POST", body, headers: { "content-type": "application/json" } };
    for (let [refusals, began] = [1, Date.now()]; ; refusals++) {
      while (Date.now() < this.#notBefore) await sleep(this.#notBefore - Date.now(), signal);
      const reply = await this.#web.requestAnyway("embeddings", call);
      if (reply.status === 429 && exceedsRateLimit(reply.body)) return { ...reply, status: 413 };
      const asked = reply.status === 429 || reply.status === 503 ? retryAfter(reply.headers) : undefined;
      if (reply.status !== 429 && asked === undefined) return reply;
      this.#holdBack(asked || backoff(refusals));
      if (this.#notBefore - began < REPORTED_WAIT_MS) continue;
      const remedy = `The sync waits as long as it asks. If this lasts, check the account's quota, or set ${this.#options.path}.maxTextsPerSecond.`;
      const limited = new Fault("environment", "RateLimited", `${this.#web.subject} answers HTTP 429. ${remedy}`);
      this.#options.report(reply.status === 429 ? limited : this.#unavailable(reply.status));
    }
  }

  #holdBack(milliseconds: number): void {
    this.#notBefore = Math.max(this.#notBefore, Date.now() + milliseconds);
  }

  #unavailable(status: number): Fault {
    return new Fault(
      "environment",
      "ServerUnavailable",
      `${this.#web.subject} answers HTTP ${status}. The sync waits for it.`,
    );
  }

  #refusesModel(status: number): Fault {
    const { model, dimensions } = this.#spec;
    const problem = `${this.#web.subject} answers HTTP ${status} when asked to embed any text with the model "${model}"`;
    const remedy = `Check the model's name${dimensions ? ", that it takes dimensions" : ""}, that the server has embeddings turned on, and that the URL ends just before /embeddings.`;
    return new Fault("spec", "ModelRefused", `${this.#options.path}: ${problem}. ${remedy}`);
  }

  #badReply(problem: string): Fault {
    const message = `${this.#web.subject} answers with ${problem}, so nothing of its reply is indexed. Check the server and its model.`;
    return new Fault("environment", "BadEmbeddings", message);
  }
}
