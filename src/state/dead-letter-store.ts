// A sync's dead letters, in its namespace's dead-letter index.
import type { estypes } from "@elastic/elasticsearch";
import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import type { DeadLetterSelection } from "../api/requests.ts";
import type { DeadLetterCounts } from "../api/sync.ts";
import { at, chunks } from "../core/collections.ts";
import { digest } from "../core/digest.ts";
import type { Document } from "../core/json.ts";
import { deadLetterIndexOf } from "../core/reserved.ts";
import { timestamp } from "../core/time.ts";
import type { Operation } from "../elasticsearch/bulk-body.ts";
import { applyOperations, sendOperations } from "../elasticsearch/bulk.ts";
import { type SearchClient, unlessMissing } from "../elasticsearch/client.ts";
import { assertWhole, getDocuments, onPrimaries, refresh, scroll, search } from "../elasticsearch/documents.ts";
import { STALL_DEAD_LETTER } from "../engine/failure-policy.ts";
import type { DeadLetter } from "../engine/ports.ts";
import { allInStage, orThrow } from "../engine/stage.ts";
import { DeadLetterContents, type PlanExpressions } from "./dead-letter-content.ts";
import { ensureOwnIndex } from "./store.ts";

/** Format 1 is laid out alike, but its writers stored no tombstones for the deletes that followed. */
export const DEAD_LETTER_FORMAT = 2;
const EXCERPT_BYTES = 4096;
const COUNTED_REASONS = 20;
/** Dead letters hold whole records, so few are read at once. */
const PAGE_SIZE = 200;

export function ensureDeadLetterIndex(client: SearchClient, identity: string): Promise<void> {
  const keyword = { type: "keyword", ignore_above: 8000 } as const;
  return ensureOwnIndex(client, deadLetterIndexOf(identity), {
    sync: keyword,
    reason: keyword,
    message: { type: "text" },
    time: { type: "date" },
    position: { properties: { path: keyword, key: keyword, offset: { type: "long" } } },
  });
}

interface DeadLetterDocument {
  format: number;
  sync: string;
  output?: string;
  reason: string;
  message: string;
  time: string;
  position: Document;
  /** Of a record that was split: the pieces that failed, by their `meta.item`. Absent if all did. */
  items?: string[];
  raw?: string;
  rawBase64?: string;
  /** The record as JSON, before any transform, where `raw` is something else. */
  decoded?: string;
  /** Whether what `remove` or `keep` drops was left out. There may then be only `decoded`, and no `raw`. */
  withheld?: boolean;
  /** Whether `decoded` is the old form of a record that was deleted. */
  isDelete?: boolean;
  checksum: string;
  truncated: boolean;
  /** Whether it was read as part of a load, which some outputs do not take. */
  isLoad?: boolean;
  /** The last replay that did not deliver it. */
  replay?: string;
  /** Why that replay skipped it. */
  note?: string;
}

export interface DeadLetterEntry extends DeadLetterDocument {
  /** Unique within its sync. */
  id: string;
  /** The version that its record was read under. */
  version: number;
}

interface StoredDeadLetter {
  version: number;
  reason: string;
  /** Whether the record is still the one that was rejected. The dead letter may hold only its beginning. Call it in the stage. */
  isAbout(raw: string): boolean;
}

export interface Amendment extends Pick<DeadLetterEntry, "id" | "version"> {
  /** Absent to remove the dead letter. */
  fields?: Partial<Pick<DeadLetterDocument, "reason" | "message" | "note" | "replay">>;
}

interface ReasonCounts {
  reasons: { buckets: { key: string; doc_count: number; newest: { value: number } }[] };
}

export const rawOf = ({ raw, rawBase64 = "" }: DeadLetterEntry): Buffer =>
  raw === undefined ? Buffer.from(rawBase64, "base64") : Buffer.from(raw);

const checksumOf = (raw: Buffer | string): string => hash("sha256", raw).slice(0, 20);

/** Derived from the record's position, so that reading the record again overwrites its dead letter. */
const entryIdOf = (recordId: string): string => (recordId.length > 100 ? digest(recordId) : recordId);

/** `key` is mapped as a keyword, and a Kafka key can be an object. */
function positionOf(meta: Document): Document {
  return typeof meta.key === "object" && meta.key !== null ? { ...meta, key: JSON.stringify(meta.key) } : meta;
}

export class DeadLetterStore {
  readonly index: string;
  readonly #client: SearchClient;
  readonly #identity: string;
  readonly #prefix: string;
  readonly #contents: DeadLetterContents;

  /** `plan` says what to leave out of a record. Only `store` and `find` need it. */
  constructor(client: SearchClient, identity: string, plan?: PlanExpressions) {
    this.index = deadLetterIndexOf(identity);
    this.#client = client;
    this.#identity = identity;
    this.#prefix = `${digest(identity)}-`;
    this.#contents = new DeadLetterContents(plan);
  }

  /** The `_id` of a record's dead letter. */
  idOf(recordId: string): string {
    return this.#prefix + entryIdOf(recordId);
  }

  async store(deadLetters: DeadLetter[]): Promise<void> {
    if (deadLetters.length === 0) return;
    await ensureDeadLetterIndex(this.#client, this.#identity);
    // To learn what must be left out of a record, it goes through the steps again.
    const operations = async (some: DeadLetter[], maxBytes: number): Promise<Operation[]> =>
      (await allInStage(some, (each) => this.#operation(each, maxBytes), this.#client.signal)).map(orThrow);
    const whole = await operations(deadLetters, Infinity);
    const { rejected } = await sendOperations(this.#client, whole);
    // A record that was too large for the target is too large here too. Its position still finds it in the source.
    const tooLarge = new Set(rejected.map(({ tag }) => tag));
    const excerpted = deadLetters.filter((_, tag) => tooLarge.has(tag));
    await applyOperations(this.#client, await operations(excerpted, EXCERPT_BYTES));
  }

  /** The dead letters that exist, by their records' ids. */
  async find(recordIds: string[]): Promise<Map<string, StoredDeadLetter>> {
    const recordIdOf = new Map(recordIds.map((id) => [entryIdOf(id), id]));
    const found = new Map<string, StoredDeadLetter>();
    for (const { id, version, reason, withheld, position, checksum } of await this.#read([...recordIdOf.keys()])) {
      found.set(recordIdOf.get(id) ?? id, {
        version,
        reason,
        isAbout: (raw) => checksumOf(withheld ? this.#contents.rawOf(raw, position) : raw) === checksum,
      });
    }
    return found;
  }

  /** Looks first, because deleting what is not there would still be a write. */
  async withdraw(recordIds: string[]): Promise<void> {
    const existing = await this.#read(recordIds.map(entryIdOf));
    const deletes = existing.map(({ id }): Operation => ({ action: "delete", ...this.#address(id) }));
    await applyOperations(this.#client, deletes);
  }

  /** The `_id` of each dead letter, or undefined if there are `limit` or more. */
  async ids(limit: number): Promise<string[] | undefined> {
    await refresh(this.#client, this.index);
    const hits = await search(this.#client, this.index, { query: this.#query({}), size: limit, _source: false });
    return hits.length < limit ? hits.map(({ _id }) => _id) : undefined;
  }

  async counts(selection: DeadLetterSelection = {}): Promise<Pick<DeadLetterCounts, "count" | "reasons">> {
    await refresh(this.#client, this.index);
    const reasons = { terms: { field: "reason", size: COUNTED_REASONS }, aggs: { newest: { max: { field: "time" } } } };
    const request = { index: this.index, size: 0, track_total_hits: true, query: this.#query(selection) };
    // With `ignore_unavailable`, an index that the user may not read would pass for an empty one.
    const reply = await onPrimaries(this.#client, (preference) =>
      unlessMissing(this.#client.api.search<never, ReasonCounts>({ ...request, ...preference, aggs: { reasons } })),
    );
    if (!reply) return { count: 0, reasons: [] };
    assertWhole(this.#client, this.index, reply);
    return {
      count: (reply.hits.total as estypes.SearchTotalHits).value,
      reasons: (reply.aggregations?.reasons.buckets ?? []).map(({ key, doc_count, newest }) => ({
        reason: key,
        count: doc_count,
        newestTime: timestamp(newest.value),
      })),
    };
  }

  async newest(selection: DeadLetterSelection, size: number): Promise<DeadLetterEntry[]> {
    return this.#read(
      this.#idsOf(await search(this.#client, this.index, { ...this.#byTime("desc", selection), size })),
    );
  }

  /** No dead letter has a later version. Versions can be ahead of the clock, as they are just after a reset. */
  async versionBound(): Promise<number> {
    await refresh(this.#client, this.index);
    const [newest] = await this.newest({}, 1);
    // The sort is by the millisecond, and versions count microseconds.
    return newest ? newest.version + 1000 : 0;
  }

  /** Infinity if there is no dead letter. */
  async oldestVersion(): Promise<number> {
    await refresh(this.#client, this.index);
    return (await search(this.#client, this.index, { ...this.#byTime("asc"), size: 1 }))[0]?._version ?? Infinity;
  }

  /** Oldest first. The ids come from one snapshot, and each page's content is read when it is asked for. */
  async *pages(selection: DeadLetterSelection): AsyncGenerator<DeadLetterEntry[]> {
    await refresh(this.#client, this.index);
    for await (const hits of scroll(this.#client, this.index, this.#byTime("asc", selection))) {
      for (const ids of chunks(this.#idsOf(hits), PAGE_SIZE)) {
        yield (await this.#read(ids)).sort((first, second) => first.version - second.version);
      }
    }
  }

  /** It can be repeated, and leaves alone a dead letter whose record has been read and rejected again since. */
  async amend(amendments: Amendment[]): Promise<void> {
    const amended = await this.#read(amendments.filter(({ fields }) => fields).map(({ id }) => id));
    const current = new Map(amended.map(({ id, version, ...document }) => [`${version}/${id}`, document]));
    const operations = amendments.flatMap(({ id, version, fields }): Operation[] => {
      const address = { ...this.#address(id), version };
      if (!fields) return [{ action: "delete", ...address }];
      const document = current.get(`${version}/${id}`);
      const source = JSON.stringify({ ...document, note: undefined, ...fields });
      return document ? [{ action: "index", ...address, source }] : [];
    });
    await applyOperations(this.#client, operations);
  }

  #address(id: string): { index: string; id: string } {
    return { index: this.index, id: this.#prefix + id };
  }

  /** By id, since a search's reply is parsed with its long numbers rounded. */
  async #read(ids: string[]): Promise<DeadLetterEntry[]> {
    const addresses = ids.map((id) => this.#address(id));
    const hits = await getDocuments<DeadLetterDocument>(this.#client, addresses);
    return hits.flatMap((hit, place) => (hit ? { ...hit._source, id: at(ids, place), version: hit._version } : []));
  }

  #idsOf(hits: { _id: string }[]): string[] {
    return hits.map(({ _id }) => _id.slice(this.#prefix.length));
  }

  #byTime(order: "asc" | "desc", selection: DeadLetterSelection = {}): estypes.SearchRequest {
    return { query: this.#query(selection), sort: [{ time: { order, unmapped_type: "date" } }], _source: false };
  }

  #query({ reason, ids }: DeadLetterSelection): estypes.QueryDslQueryContainer {
    const filter: estypes.QueryDslQueryContainer[] = [{ term: { sync: this.#identity } }];
    if (reason) filter.push({ term: { reason } });
    if (ids) filter.push({ ids: { values: ids.map((id) => this.#prefix + id) } });
    // The record that a sync stalls on is still to be delivered, so it is found only by its id.
    const must_not = ids ? [] : [{ ids: { values: [this.#prefix + STALL_DEAD_LETTER] } }];
    return { bool: { filter, must_not } };
  }

  #operation(deadLetter: DeadLetter, maxBytes: number): Operation {
    const { records, record, version, fault, output, id, items } = deadLetter;
    const { raw: whole, decoded, position, isWhole, ...content } = this.#contents.of(deadLetter);
    const raw = whole?.subarray(0, maxBytes);
    const source = JSON.stringify({
      format: DEAD_LETTER_FORMAT,
      sync: this.#identity,
      output,
      reason: fault.reason,
      ...content,
      time: new Date(version / 1000).toISOString(),
      position: positionOf(position),
      items: items?.length ? items : undefined,
      ...(raw && (isUtf8(raw) ? { raw: raw.toString() } : { rawBase64: raw.toString("base64") })),
      decoded: maxBytes === Infinity ? decoded : undefined,
      // Covers only what is kept, since a short value that was left out could be guessed from a checksum of the whole.
      checksum: checksumOf(whole ?? decoded ?? ""),
      truncated: !isWhole || (whole ? whole.length > maxBytes : maxBytes < Infinity),
      isLoad: records.isLoad,
    } satisfies DeadLetterDocument);
    const place = records.place?.(record) ?? records.id(record);
    const address = this.#address(entryIdOf(id ?? (output ? `${output}/${place}` : place)));
    return { action: "index", ...address, version, source };
  }
}
