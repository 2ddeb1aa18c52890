// The server's side of a `lookup` step: a database or an index, behind a cache.
import { LRUCache } from "lru-cache";
import type { LookupSpec } from "../../api/lookup.ts";
import type { TransformSpec } from "../../api/transforms.ts";
import type { JdbcEndpoint } from "../../connectors/jdbc/schema.ts";
import { at } from "../../core/collections.ts";
import { amountOf } from "../../core/units.ts";
import type { MatchSource } from "../../engine/matches.ts";
import { cacheKeyOf, type LookupKey, type LookupService, type Matches } from "../../transforms/lookup.ts";
import type { Answer } from "../../transforms/waiting.ts";
import { resolveEndpoint } from "./references.ts";
import type { ServiceType } from "./services.ts";

/** What an entry takes in memory besides its text, and how much objects take for each character of their JSON. */
const [ENTRY_BYTES, BYTES_PER_CHARACTER] = [250, 3];

export class CachedLookup implements LookupService {
  readonly concurrency: number;
  /** It shrinks when a reply does not fit, and grows back. */
  batchSize: number;
  readonly #maxBatchSize: number;
  readonly #source: MatchSource;
  readonly #cache: LRUCache<string, Matches>;

  constructor({ cache, batchSize, concurrency }: LookupSpec, source: MatchSource) {
    this.concurrency = concurrency;
    this.batchSize = this.#maxBatchSize = batchSize;
    this.#source = source;
    this.#cache = new LRUCache({ maxSize: amountOf(cache.maxBytes), ttl: amountOf(cache.ttl) });
  }

  get columns(): LookupService["columns"] {
    return this.#source.columns;
  }

  cached(key: string): Matches | undefined {
    return this.#cache.get(key);
  }

  async ask(keys: LookupKey[]): Promise<Answer<Matches>[]> {
    // A result is as old as its request, however long the reply takes.
    const start = performance.now();
    const found = await this.#source.find(keys.slice(0, this.batchSize));
    const wasCut = found.length < Math.min(keys.length, this.batchSize);
    this.batchSize = wasCut ? found.length : Math.min(this.#maxBatchSize, Math.ceil(1.25 * this.batchSize));
    return found.map((result, place) => {
      const key = cacheKeyOf(at(keys, place));
      const bytes = ENTRY_BYTES + BYTES_PER_CHARACTER * (key.length + JSON.stringify(result).length);
      // A key may be a slice of a whole line, which it would keep in memory.
      this.#cache.set(Buffer.from(key).toString(), result, { size: bytes, start });
      return { result, bytes };
    });
  }

  forget(): void {
    this.#cache.clear();
    this.#source.forget?.();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#source[Symbol.asyncDispose]();
  }
}

const specOf = ({ lookup }: TransformSpec): LookupSpec => lookup as LookupSpec;

export const lookupService: ServiceType = {
  async resolve(step, path, namespace) {
    const { query, connection } = specOf(step);
    const type = query === undefined ? "elasticsearch" : "jdbc";
    return { type, endpoint: await resolveEndpoint(namespace, type, connection, `${path}.connection`) };
  },
  async open(step, path, { endpoint }, context) {
    const spec = specOf(step);
    const source = await (spec.query === undefined
      ? (await import("../../elasticsearch/index-lookup.ts")).IndexLookup.open(spec, path, endpoint, context)
      : (await import("../../connectors/jdbc/lookup/query-lookup.ts")).QueryLookup.open(
          spec,
          path,
          endpoint as JdbcEndpoint,
          context,
        ));
    return new CachedLookup(spec, source);
  },
};
