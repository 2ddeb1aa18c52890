// Gets the vectors of an `embed` step: from memory, else from the namespace's store, and only then from the server.
import { LRUCache } from "lru-cache";
import { type EmbeddingCounters, type EmbedSpec, modelOf } from "../../../api/embed.ts";
import type { Counters } from "../../../api/sync.ts";
import { WebClient } from "../../../connectors/web/client.ts";
import { EmbeddingClient, type Outcome } from "../../../connectors/web/embeddings.ts";
import type { HttpEndpoint } from "../../../connectors/web/schema.ts";
import { at } from "../../../core/collections.ts";
import { diagnose, Fault } from "../../../core/fault.ts";
import { log } from "../../../core/log.ts";
import { within } from "../../../core/time.ts";
import { SearchClient } from "../../../elasticsearch/client.ts";
import { Throttle } from "../../../engine/throttle.ts";
import { shortestFloat } from "../../../formats/decimal-digits.ts";
import { EmbeddingStore } from "../../../state/embedding-store.ts";
import type { Embedding, Embeddings, Text } from "../../../transforms/embed.ts";
import type { Answer } from "../../../transforms/waiting.ts";
import { resolveEndpoint } from "../references.ts";
import type { ServiceType, StepContext } from "../services.ts";

const CACHE_BYTES = 2 ** 22;
const MAX_REPLY_BYTES = 2 ** 26;
/** Spares the server the repeats of a stalled sync and of frequent sweeps, and yet notices a raised limit soon. */
const REFUSAL_KEPT_MS = 60_000;
/** Only a read of the store renews an entry there. */
const VECTOR_KEPT_MS = 3_600_000;
const [PRUNED_EVERY_MS, PRUNING_AWAITED_MS] = [3_600_000, 5000];
/** The store is read for this many requests' worth of texts at once. */
const REQUESTS_PER_READ = 4;
const OVERHEAD_BYTES = 400;
const NO_FLOATS = new Float32Array();

/** It keeps the floats outside the heap. Lists of numbers that outlive a request would keep the collector busy. */
class Vector implements Embedding {
  readonly refusal?: string;
  isNew: boolean;
  readonly #floats: Float32Array;

  constructor(outcome: Outcome = NO_FLOATS, isNew = false) {
    [this.#floats, this.refusal] = typeof outcome === "string" ? [NO_FLOATS, outcome] : [outcome, undefined];
    this.isNew = isNew;
  }

  get bytes(): number {
    return OVERHEAD_BYTES + this.#floats.byteLength;
  }

  /** Written in full, each number would take twice the room. */
  numbers(): number[] {
    const floats = this.#floats;
    const numbers = new Array<number>(floats.length);
    for (let place = 0; place < floats.length; place++) numbers[place] = shortestFloat(floats[place] ?? NaN);
    return numbers;
  }
}

class EmbeddingService implements Embeddings {
  readonly batchSize: number;
  readonly concurrency: number;
  pods: number;
  readonly #spec: EmbedSpec;
  readonly #path: string;
  readonly #mode: StepContext["mode"];
  readonly #opened = new DisposableStack();
  readonly #web: WebClient;
  readonly #client: EmbeddingClient;
  readonly #recent = new LRUCache<string, Vector>({ maxSize: CACHE_BYTES, sizeCalculation: ({ bytes }) => bytes });
  /** What was paid for and is not stored yet. It outlasts an attempt that an outage of the store ends. */
  readonly #unstored = new Map<string, Outcome>();
  #store?: EmbeddingStore;
  /** As the store has it, which binds every later vector. */
  #size?: number;
  #askedSize?: number;
  #prunedAt = 0;
  #counted: EmbeddingCounters = { embedded: 0, reused: 0 };

  constructor(spec: EmbedSpec, path: string, endpoint: HttpEndpoint, context: StepContext) {
    const { readSecret, timeouts, report } = context;
    [this.#spec, this.#path, this.#mode, this.pods] = [spec, path, context.mode, context.pods];
    this.batchSize = REQUESTS_PER_READ * Math.min(spec.batchSize, spec.maxTextsPerSecond ?? Infinity);
    // One more than is needed to keep the server busy, for the time that the store takes.
    this.concurrency = Math.ceil(spec.concurrency / REQUESTS_PER_READ) + 2;
    const throttle = new Throttle(spec.maxTextsPerSecond, timeouts.signal);
    const admit = (texts: number): Promise<void> => throttle.admit(texts, this.pods);
    this.#web = this.#opened.use(new WebClient(endpoint, readSecret, timeouts, MAX_REPLY_BYTES));
    this.#client = new EmbeddingClient(this.#web, spec, { path, admit, report, signal: timeouts.signal });
  }

  /** A preview of a sample needs no search server, so it does without the store if it must. */
  async openStore(context: StepContext): Promise<void> {
    try {
      const search = this.#opened.use(
        new SearchClient(await context.stateCluster(), context.readSecret, context.timeouts),
      );
      const store = new EmbeddingStore(search, context.identity, modelOf(this.#spec), this.#spec.forgetAfterDays);
      [this.#size, this.#store] = [await store.size(), store];
    } catch (error) {
      if (this.#mode === "preview" && error instanceof Fault) {
        return log.warn(`No stored vector is used. ${error.message}`);
      }
      this.#opened.dispose();
      throw error;
    }
    // A short run would end before the pruning does.
    if (this.#mode === "write") {
      await within({ timeout: PRUNING_AWAITED_MS }, this.#pruneIfDue()).catch(() => undefined);
    }
  }

  cached(key: string): Embedding | undefined {
    return this.#recent.get(key);
  }

  async ask(texts: Text[]): Promise<Answer<Embedding>[]> {
    const found = new Map<string, Vector>();
    const learn = (key: string, embedding: Vector): void => {
      found.set(key, embedding);
      this.#recent.set(key, embedding, { ttl: embedding.refusal ? REFUSAL_KEPT_MS : VECTOR_KEPT_MS });
    };
    const keep = async (outcomes: [Text, Outcome][]): Promise<void> => {
      const stored = await this.#keep(outcomes.map(([{ key }, outcome]) => [key, outcome]));
      outcomes.forEach(([{ key }], place) => learn(key, new Vector(at(stored, place), true)));
    };
    const missing = (): Text[] => texts.filter(({ key }) => !found.has(key));

    const leftOver = texts.flatMap((text): [Text, Outcome][] => {
      const outcome = this.#unstored.get(text.key);
      return outcome ? [[text, outcome]] : [];
    });
    if (leftOver.length > 0) await keep(leftOver);
    const keys = missing().map(({ key }) => key);
    for (const [place, vector] of (await this.#store?.vectors(keys, this.#mode === "write"))?.entries() ?? []) {
      if (vector) learn(at(keys, place), new Vector(vector));
    }
    if (this.#mode === "verify") {
      const unknown = missing().map(({ key }) => key);
      const refusals = await this.#store?.refusals(unknown);
      unknown.forEach((key, place) => learn(key, new Vector(refusals?.[place])));
    }
    await this.#client.embed(missing(), keep);
    return texts.map(({ key }) => found.get(key) as Vector).map((result) => ({ result, bytes: result.bytes }));
  }

  countUses(embeddings: Embedding[]): void {
    for (const embedding of embeddings) {
      if (!embedding.isNew) this.#counted.reused++;
      embedding.isNew = false;
    }
  }

  async vectorSize(): Promise<number> {
    return this.#spec.dimensions ?? this.#size ?? (this.#askedSize ??= await this.#client.vectorSize());
  }

  takeCounts(): Partial<Counters> {
    // Even an idle sync makes checkpoints.
    void this.#pruneIfDue();
    const embeddings = this.#counted;
    this.#counted = { embedded: 0, reused: 0 };
    return { embeddings };
  }

  /** Checks the size of what the server has just given, and stores it. */
  async #keep(outcomes: [string, Outcome][]): Promise<Outcome[]> {
    const store = this.#mode === "write" ? this.#store : undefined;
    if (!store) return outcomes.map(([, outcome]) => outcome);
    const sizes = outcomes.flatMap(([, outcome]) => (typeof outcome === "string" ? [] : outcome.length));
    for (const [key, outcome] of outcomes) this.#unstored.set(key, outcome);
    if (sizes.length > 0) this.#size ??= await store.settleSize(at(sizes, 0));
    const other = sizes.find((size) => size !== this.#size);
    const stored = other === undefined ? await store.add(outcomes) : undefined;
    for (const [key] of outcomes) this.#unstored.delete(key);
    if (!stored) throw await this.#sizeChanged(store, other);
    this.#counted.embedded += sizes.length;
    return stored;
  }

  async #sizeChanged(store: EmbeddingStore, size = 0): Promise<Fault> {
    const problem = `${this.#web.subject} gives vectors of ${size} numbers, but "${this.#spec.model}" gave ${this.#size ?? 0} before, so they are not indexed`;
    const remedy = `Put the server right or, if the name now means another model, change ${this.#path}.revision.`;
    // Someone may have deleted the model's vectors, to start afresh.
    this.#size = await store.size();
    return new Fault("environment", "BadEmbeddings", `${problem}. ${remedy}`);
  }

  /** It runs beside the sync, and whatever it leaves is pruned the next time. */
  async #pruneIfDue(): Promise<void> {
    if (Date.now() < this.#prunedAt + PRUNED_EVERY_MS) return;
    this.#prunedAt = Date.now();
    await this.#store?.prune().catch((error: unknown) => {
      if (!this.#opened.disposed) log.warn(diagnose(error), "Cannot delete the vectors that have expired");
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return Promise.resolve(this.#opened.dispose());
  }
}

export const embedding: ServiceType = {
  async resolve({ embed }, path, namespace) {
    // An outage of the server need not hold up the records whose vectors are stored.
    const lenient = { ...namespace, mayBeDown: true };
    return {
      type: "http",
      endpoint: await resolveEndpoint(lenient, "http", embed?.connection ?? "", `${path}.connection`),
    };
  },
  async open({ embed }, path, { endpoint }, context) {
    const service = new EmbeddingService(embed as EmbedSpec, path, endpoint as HttpEndpoint, context);
    await service.openStore(context);
    return service;
  },
};
