// Reading documents back. A partial answer is never taken for a whole one.
import type { estypes } from "@elastic/elasticsearch";
import { chunks } from "../core/collections.ts";
import { Fault } from "../core/fault.ts";
import { type Document, isDocument } from "../core/json.ts";
import { isReservedIndex } from "../core/reserved.ts";
import { backoff, sleep } from "../core/time.ts";
import type { Address } from "../engine/ports.ts";
import type { Revision } from "./bulk-body.ts";
import { EXACT_NUMBERS, type SearchClient } from "./client.ts";
import { requestRefusal, type ServerError } from "./errors.ts";

/** The client's SearchHit leaves these optional. Every read here asks for them. */
export interface Hit<Source = Document> extends Revision {
  _index: string;
  _id: string;
  _routing?: string;
  _version: number;
  _source: Source;
}

export interface ShardReport {
  timed_out?: boolean;
  _shards?: Partial<estypes.ShardStatistics>;
}

export function assertWhole(client: SearchClient, index: string, { timed_out, _shards }: ShardReport): void {
  if (!timed_out && _shards?.failed === 0) return;
  const message = `${client.subjectOf(index)} answered from only some shards. Check the cluster's health.`;
  throw new Fault("environment", "ServerUnavailable", message);
}

type Page = estypes.SearchResponse;
type GetResult = Hit<unknown> & { found?: boolean; error?: ServerError };

/** Under OpenSearch's segment replication, a replica lags behind its primary even after a refresh. */
export function onPrimaries<T>(client: SearchClient, send: (query: { preference?: string }) => Promise<T>): Promise<T> {
  return client.ifSupported("primaryPreference", (isSupported) => send(isSupported ? { preference: "_primary" } : {}));
}

/** Elasticsearch 9.2 and later leave vectors out of `_source` unless asked. `send` gets a part of a search's body. */
export function withVectors<T>(client: SearchClient, send: (body: object) => Promise<T>): Promise<T> {
  return client.ifSupported("excludeVectors", (isSupported) =>
    send(isSupported ? { _source: { exclude_vectors: false } } : {}),
  );
}

/** Comes with the vectors where there is a `semantic_text` field, and is no part of the document as it was written. */
export const INFERENCE_FIELDS = "_inference_fields";

const docsOf = (wanted: Address[]): estypes.MgetOperation[] =>
  wanted.map(({ index, id, routing }) => ({ _index: index, _id: id, routing }));

/** Retries a few times while a shard is not available, as happens just after an index is created. */
async function multiGet(client: SearchClient, wanted: Address[]): Promise<GetResult[]> {
  const docs = docsOf(wanted);
  const mayHoldVectors = wanted.some(({ index }) => !isReservedIndex(index));
  const send = async (asksForVectors: boolean): Promise<GetResult[]> => {
    const querystring = asksForVectors ? { _source_exclude_vectors: false } : {};
    return (await client.api.mget({ docs }, { ...EXACT_NUMBERS, querystring })).docs as GetResult[];
  };
  for (let attempt = 1; ; attempt++) {
    const results = await (mayHoldVectors ? client.ifSupported("excludeVectors", send) : send(false));
    const isStarting = results.some(({ error }) => error?.type === "no_shard_available_action_exception");
    if (!isStarting || attempt > 4) return results;
    await sleep(backoff(attempt), client.signal);
  }
}

/**
 * Real-time reads with exact numbers, in the order asked. A missing document or index gives undefined. Under segment
 * replication the server sends them to primaries by itself.
 */
export async function getDocuments<Source = Document>(
  client: SearchClient,
  wanted: Address[],
): Promise<(Hit<Source> | undefined)[]> {
  const found: (Hit<Source> | undefined)[] = [];
  for (const chunk of chunks(wanted, 1000)) {
    for (const doc of await multiGet(client, chunk)) {
      if (doc.error && doc.error.type !== "index_not_found_exception") {
        const status = doc.error.type === "security_exception" ? 403 : 503;
        throw requestRefusal(client.subjectOf(doc._index), status, doc.error);
      }
      if (isDocument(doc._source)) Reflect.deleteProperty(doc._source, INFERENCE_FIELDS);
      found.push(doc.found ? (doc as Hit<Source>) : undefined);
    }
  }
  return found;
}

/**
 * Real-time reads of versions alone, which cost the client a small part of what `getDocuments` does. Undefined proves
 * nothing: the document may be missing, or its shard may have failed.
 */
export async function getVersions(client: SearchClient, wanted: Address[]): Promise<(number | undefined)[]> {
  const index = wanted[0]?.index;
  if (index === undefined) return [];
  const request = wanted.every((each) => each.index === index && each.routing === undefined)
    ? { index, ids: wanted.map(({ id }) => id) }
    : { docs: docsOf(wanted) };
  // Every result has `found` or `error`, so the filter leaves none out.
  const querystring = { _source: false, filter_path: "docs._version,docs.found,docs.error.type" };
  const { docs } = await client.api.mget(request, { querystring });
  return (docs as GetResult[]).map(({ _version }) => _version);
}

/** Makes every acknowledged write searchable. `indices` may be a list of patterns. */
export async function refresh(client: SearchClient, indices: string): Promise<void> {
  assertWhole(client, indices, await client.api.indices.refresh({ index: indices, ignore_unavailable: true }));
}

export async function countDocuments(client: SearchClient, index: string): Promise<number> {
  const reply = await onPrimaries(client, (preference) => client.api.count({ index, ...preference }));
  assertWhole(client, index, reply);
  return reply.count;
}

const ALL_SHARDS = { ignore_unavailable: true, allow_partial_search_results: false };

function firstPage(client: SearchClient, index: string, request: object, scroll?: string): Promise<Page> {
  const body = { version: true, seq_no_primary_term: true, ...request };
  return onPrimaries(client, (preference) => client.api.search({ index, ...ALL_SHARDS, scroll, ...preference, body }));
}

export async function search<Source = Document>(
  client: SearchClient,
  indices: string,
  request: object,
): Promise<Hit<Source>[]> {
  const page = await firstPage(client, indices, request);
  assertWhole(client, indices, page);
  return page.hits.hits as Hit<Source>[];
}

const SCROLL_KEEP_ALIVE = "5m";

/** Every hit of a search, from one snapshot, a page at a time. */
export async function* scroll<Source = Document>(
  client: SearchClient,
  indices: string,
  request: object,
  size = 2000,
): AsyncGenerator<Hit<Source>[]> {
  let page = await firstPage(client, indices, { size, sort: ["_doc"], ...request }, SCROLL_KEEP_ALIVE);
  try {
    for (;;) {
      assertWhole(client, indices, page);
      yield page.hits.hits as Hit<Source>[];
      if (page.hits.hits.length < size) return;
      page = await client.api.scroll({ scroll: SCROLL_KEEP_ALIVE, scroll_id: page._scroll_id ?? "" });
    }
  } finally {
    // It expires by itself if this fails.
    if (page._scroll_id) await client.api.clearScroll({ scroll_id: page._scroll_id }).catch(() => undefined);
  }
}
