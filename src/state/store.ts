import { hash } from "node:crypto";
import { chunks } from "../core/collections.ts";
import { digest } from "../core/digest.ts";
import { Fault } from "../core/fault.ts";
import { stateIndexOf } from "../core/reserved.ts";
import type { Operation, Revision } from "../elasticsearch/bulk-body.ts";
import { applyOperations } from "../elasticsearch/bulk.ts";
import { type SearchClient, unlessMissing } from "../elasticsearch/client.ts";
import { getDocuments, type Hit, refresh, scroll, search } from "../elasticsearch/documents.ts";
import { ignoreRefusal, isRefusal } from "../elasticsearch/errors.ts";
import { readLineage } from "../elasticsearch/lineage.ts";

/** Format 1 is laid out alike, in an index that all namespaces shared. A worker of that release stops at format 2. */
const FORMAT = 2;
/** Node keeps a reply of over a megabyte outside the heap, where many pile up before they are collected. */
const PAGE = 500;
const EVERY = { match_all: {} };

/** `data` is JSON text, so that the index works even if a write in flight re-created it with a dynamic mapping. */
interface StateDocument {
  format: number;
  sync: string;
  identity: string;
  type: string;
  name: string;
  data: string;
}

/** What a document can be searched by. */
interface SearchKeys {
  /** Lower-case words, such as `termOf` gives. */
  terms?: string[];
  rank?: number;
}

/** A text as one lower-case word, which a search matches under any mapping of the state index. */
export const termOf = (text: string): string =>
  /^[a-z0-9]{1,24}$/.test(text) ? text : hash("sha256", text).slice(0, 12);

export interface Stored<T> {
  name: string;
  value: T;
  revision: Revision;
}

export type Entry<T> = { name: string; value: T } & SearchKeys & Pick<Operation, "version" | "revision">;

function storedOf<T>({ _source: { format, name, data }, _seq_no, _primary_term }: Hit<StateDocument>): Stored<T> {
  if (format > FORMAT) {
    const message = `A later release wrote this sync's state, in format ${format}. Upgrade Tributary.`;
    throw new Fault("environment", "StateTooNew", message);
  }
  return { name, value: JSON.parse(data) as T, revision: { _seq_no, _primary_term } };
}

const settingsFor = (copies: number): object => ({ number_of_shards: 1, auto_expand_replicas: `0-${copies - 1}` });

/**
 * Creates one of our own indices, of one shard with one replica, or as near to that as the cluster allows. It looks
 * first, so that a user who may not create indices can have it made for them.
 */
export async function ensureOwnIndex(client: SearchClient, name: string, properties: object): Promise<void> {
  if ((await readLineage(client, name)).length > 0) return;
  const mappings = { dynamic: false, properties };
  try {
    await client.createIndex(name, { settings: settingsFor(2), mappings });
  } catch (error) {
    if (!isRefusal(error, 400)) throw error;
    // OpenSearch can demand a copy in each zone. Serverless decides shards and replicas itself.
    const zones = /multiple of total awareness attributes \[(\d+)\]/.exec(error.detail)?.[1];
    if (!zones && !error.detail.includes("serverless mode")) throw error;
    await client.createIndex(name, { settings: zones && settingsFor(Number(zones)), mappings });
  }
}

export function ensureStateIndex(client: SearchClient, identity: string): Promise<void> {
  const keyword = { type: "keyword" };
  return ensureOwnIndex(client, stateIndexOf(identity), {
    sync: keyword,
    identity: keyword,
    type: keyword,
    terms: { ...keyword, doc_values: false },
    rank: { type: "long" },
  });
}

/** One sync's documents of one type in the state index. */
export class StateTable<T> {
  readonly #client: SearchClient;
  readonly #index: string;
  readonly #key: Pick<StateDocument, "sync" | "identity" | "type">;

  /** `type` is one lower-case word. */
  constructor(client: SearchClient, identity: string, type: string) {
    this.#client = client;
    this.#index = stateIndexOf(identity);
    this.#key = { sync: digest(identity), identity, type };
  }

  async getAll(names: string[]): Promise<(Stored<T> | undefined)[]> {
    const addresses = names.map((name) => this.#address(name));
    return (await getDocuments<StateDocument>(this.#client, addresses)).map((hit) => hit && storedOf<T>(hit));
  }

  async get(name: string): Promise<Stored<T> | undefined> {
    return (await this.getAll([name]))[0];
  }

  async *all(): AsyncGenerator<Stored<T>> {
    await this.refresh();
    yield* this.matching(EVERY);
  }

  async removeNamed(isUnwanted: (name: string) => boolean): Promise<void> {
    await this.refresh();
    for await (const entries of this.#names(EVERY)) {
      await this.removeAll(entries.filter(({ name }) => isUnwanted(name)));
    }
  }

  async removeMatching(filter: object): Promise<void> {
    for await (const entries of this.#names(filter)) await this.removeAll(entries.map(({ name }) => ({ name })));
  }

  /** `matching` and `ranked` see only what was written before this. */
  refresh(): Promise<void> {
    return refresh(this.#client, this.#index);
  }

  async *matching(filter: object): AsyncGenerator<Stored<T>> {
    for await (const hits of scroll<StateDocument>(this.#client, this.#index, this.#search(filter), PAGE)) {
      yield* hits.map(storedOf<T>);
    }
  }

  /** The first few documents with a rank above the given one. Unlike `matching`, it takes a single request. */
  async ranked(above: number, size: number, filter: object = EVERY): Promise<Stored<T>[]> {
    const sort = [{ rank: { unmapped_type: "long" } }];
    const request = { ...this.#search(filter, { range: { rank: { gt: above } } }), size, sort };
    return (await search<StateDocument>(this.#client, this.#index, request)).map(storedOf<T>);
  }

  /** Writes only over the given revision, or where there is no document. Undefined means that someone else wrote first. */
  async swap(name: string, value: T, revision: Revision | undefined): Promise<Revision | undefined> {
    const condition = revision
      ? { if_seq_no: revision._seq_no, if_primary_term: revision._primary_term }
      : { op_type: "create" as const };
    const request = { ...this.#address(name), ...condition, document: this.#document(name, value) };
    return (await unlessMissing(this.#client.api.index(request)).catch(ignoreRefusal(409))) as Revision | undefined;
  }

  /** An entry that its version or revision shows to be outdated is dropped. */
  putAll(entries: Entry<T>[]): Promise<void> {
    return this.#apply(entries, ({ name, value, version, revision, terms, rank }) => {
      const source = JSON.stringify({ ...this.#document(name, value), terms, rank });
      return { action: "index", ...this.#address(name), version, revision, source };
    });
  }

  removeAll(entries: Iterable<{ name: string; revision?: Revision }>): Promise<void> {
    return this.#apply(entries, ({ name, revision }) => ({ action: "delete", ...this.#address(name), revision }));
  }

  async #apply<Item>(items: Iterable<Item>, operation: (item: Item) => Operation): Promise<void> {
    for (const chunk of chunks(items, 1000)) await applyOperations(this.#client, chunk.map(operation));
  }

  /** Fetches no values, which may be large. */
  async *#names(filter: object): AsyncGenerator<Omit<Stored<T>, "value">[]> {
    const request = { ...this.#search(filter), _source: ["name"] };
    for await (const hits of scroll<{ name: string }>(this.#client, this.#index, request)) {
      yield hits.map((hit) => ({ name: hit._source.name, revision: hit }));
    }
  }

  #search(...filters: object[]): object {
    const { sync, type } = this.#key;
    return {
      query: { bool: { filter: [{ term: { sync } }, { term: { type } }, ...filters] } },
      _source: ["format", "name", "data"],
    };
  }

  #address(name: string): { index: string; id: string } {
    return { index: this.#index, id: `${this.#key.sync}/${this.#key.type}/${name}` };
  }

  #document(name: string, value: T): StateDocument {
    return { format: FORMAT, ...this.#key, name, data: JSON.stringify(value) };
  }
}
