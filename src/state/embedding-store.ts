// Every vector that a namespace has paid for, under a digest of its model and text. It holds no text. It belongs to no
// sync and no index, so it outlasts whatever happens to those.
import { at } from "../core/collections.ts";
import { digest } from "../core/digest.ts";
import { embeddingIndexOf } from "../core/reserved.ts";
import { base64Of, floatsFromBase64 } from "../core/vectors.ts";
import type { Operation } from "../elasticsearch/bulk-body.ts";
import { applyOperations } from "../elasticsearch/bulk.ts";
import type { SearchClient } from "../elasticsearch/client.ts";
import { getDocuments, scroll } from "../elasticsearch/documents.ts";
import { ensureOwnIndex } from "./store.ts";

const FORMAT = 1;
const DAY_MS = 86_400_000;
/** An entry gets this share of its time on top, so that it is not written again at each use. */
const SLACK = 0.25;
const INDEX_CHECKED_MS = 5000;

interface Entry {
  format: number;
  model: string;
  /** In milliseconds. Absent if it is kept for good. */
  expiresAt?: number;
  /** An entry has one of these three. */
  vector?: string;
  refusal?: string;
  size?: number;
}

/** A key, with its vector or with why the server gives none. */
type Keyed = [key: string, outcome: Float32Array | string];

const refusalId = (key: string): string => `${key}.refused`;

/** One model's part of the index. */
export class EmbeddingStore {
  readonly index: string;
  readonly #client: SearchClient;
  readonly #model: string;
  readonly #keptMs: number;
  #checkedAt = 0;
  #writing: Promise<unknown> = Promise.resolve();
  #next?: { all: Keyed[]; stored: Promise<(Float32Array | string)[]> };

  constructor(client: SearchClient, identity: string, model: string, keptDays = Infinity) {
    this.index = embeddingIndexOf(identity);
    this.#client = client;
    this.#model = model;
    this.#keptMs = keptDays * DAY_MS;
  }

  /** With `renews`, those that are found are then kept for as long as this step asks. */
  async vectors(keys: string[], renews: boolean): Promise<(Float32Array | undefined)[]> {
    const entries = await this.#get(keys);
    const expiring = keys.flatMap((key, place) => {
      const { expiresAt = Infinity, vector } = entries[place] ?? {};
      return renews && expiresAt < Date.now() + this.#keptMs ? this.#operation("index", key, { vector }) : [];
    });
    if (expiring.length > 0) await applyOperations(this.#client, expiring);
    return entries.map((entry) => (entry?.vector === undefined ? undefined : floatsFromBase64(entry.vector)));
  }

  /** Only for `verify`, which cannot ask. A sync asks again, since the server's limits may have changed. */
  async refusals(keys: string[]): Promise<(string | undefined)[]> {
    return (await this.#get(keys.map(refusalId))).map((entry) => entry?.refusal);
  }

  /**
   * Stores vectors and refusals, and gives them as they are now stored. Two calls for one text differ in their last
   * digits, so if another pod was first, its vector is the one that every document gets.
   */
  async add(outcomes: Keyed[]): Promise<(Float32Array | string)[]> {
    // What arrives during one write goes into the next together.
    if (!this.#next) {
      const all: Keyed[] = [];
      const stored = this.#writing.then(() => {
        this.#next = undefined;
        return this.#write(all);
      });
      [this.#next, this.#writing] = [{ all, stored }, stored.catch(() => undefined)];
    }
    const { all, stored } = this.#next;
    const end = all.push(...outcomes);
    return (await stored).slice(end - outcomes.length, end);
  }

  async #write(outcomes: Keyed[]): Promise<(Float32Array | string)[]> {
    await this.#ensureIndex();
    const operations = outcomes.map(([key, outcome]) =>
      typeof outcome === "string"
        ? this.#operation("index", refusalId(key), { refusal: outcome })
        : this.#operation("create", key, { vector: base64Of(outcome) }),
    );
    const taken = (await applyOperations(this.#client, operations)).map((place) => at(outcomes, place)[0]);
    const theirs = await this.vectors(taken, true);
    return outcomes.map(([key, outcome]) => theirs[taken.indexOf(key)] ?? outcome);
  }

  /** How many numbers the model's vectors have, if it has made any. */
  async size(): Promise<number | undefined> {
    return (await this.#get([this.#sizeId]))[0]?.size;
  }

  /** Notes the size of the model's vectors unless one is known, and gives the one that holds. */
  async settleSize(size: number): Promise<number> {
    await this.#ensureIndex();
    await applyOperations(this.#client, [this.#operation("create", this.#sizeId, { size, expiresAt: undefined })]);
    return (await this.size()) ?? size;
  }

  /** Deletes the expired entries of every model. One that is renewed meanwhile stays. */
  async prune(): Promise<void> {
    const request = { query: { range: { expiresAt: { lt: Date.now() } } }, _source: false };
    for await (const hits of scroll(this.#client, this.index, request)) {
      const deletes = hits.map((hit): Operation => ({
        action: "delete",
        index: this.index,
        id: hit._id,
        revision: hit,
      }));
      await applyOperations(this.#client, deletes);
    }
  }

  get #sizeId(): string {
    return `${digest(this.#model)}.size`;
  }

  /** A write would make a deleted index again, with a mapping that indexes each vector as text. */
  async #ensureIndex(): Promise<void> {
    if (Date.now() < this.#checkedAt + INDEX_CHECKED_MS) return;
    await ensureOwnIndex(this.#client, this.index, { model: { type: "keyword" }, expiresAt: { type: "long" } });
    this.#checkedAt = Date.now();
  }

  async #get(ids: string[]): Promise<(Entry | undefined)[]> {
    const addresses = ids.map((id) => ({ index: this.index, id }));
    return (await getDocuments<Entry>(this.#client, addresses)).map((hit) => hit?._source);
  }

  #operation(action: Operation["action"], id: string, content: Partial<Entry>): Operation {
    const expiresAt = this.#keptMs === Infinity ? undefined : Date.now() + (1 + SLACK) * this.#keptMs;
    const entry: Entry = { format: FORMAT, model: this.#model, expiresAt, ...content };
    return { action, index: this.index, id, source: JSON.stringify(entry) };
  }
}
