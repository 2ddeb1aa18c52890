// PostgreSQL leaves a large value out of an update that did not change it. This puts the value back into the row,
// before any transform, from the row's previous event or else from its document.
import { indicesOf } from "../../../api/target.ts";
import { isUnavailable } from "../../../connectors/kafka/unavailable.ts";
import type { RowRecords, StreamBatch } from "../../../connectors/streams/ports.ts";
import { at, chunks } from "../../../core/collections.ts";
import { excerpt, Fault, unlessRejected } from "../../../core/fault.ts";
import { type Document, getOwn, setOwn, type Value } from "../../../core/json.ts";
import { deadLetterIndexOf } from "../../../core/reserved.ts";
import type { SearchClient } from "../../../elasticsearch/client.ts";
import { getDocuments, refresh, scroll } from "../../../elasticsearch/documents.ts";
import { compileChanges, type ToChange } from "../../../engine/addressing.ts";
import type { Change } from "../../../engine/ports.ts";
import { allInStage } from "../../../engine/stage.ts";
import { Field } from "../../../transforms/field.ts";
import type { SyncPlan } from "../../sync/plan.ts";
import { type Trace, traceColumn } from "./column-trace.ts";
import { RecentRows, type Row } from "./recent-rows.ts";

/** PostgreSQL stores a shorter array inline and never omits it, so a null that follows it is a real one. */
const LARGE_ARRAY = 64;
/** How much of the latest messages a worker keeps, to find the previous event of a row. */
const REMEMBERED_BYTES = 2 ** 22;

/** A row that lacks values. */
interface Gap extends Row {
  unavailable: string[];
  doubtful: string[];
  previous?: Row;
  stored?: Document;
}

function valueUnavailable({ records, record }: Row, column: string): Fault {
  const [table = "TABLE_NAME", where] = [records.tableOf?.(record)?.name, `column "${excerpt(column, 80)}"`];
  return new Fault(
    "record",
    "ValueUnavailable",
    `Debezium gives no value for the large ${where}, and the index cannot supply it. ` +
      `Run "ALTER TABLE ${excerpt(table)} REPLICA IDENTITY FULL", and then update the row again.`,
    where,
  );
}

function gapsIn(records: RowRecords): Gap[] {
  const gaps: Gap[] = [];
  for (let record = 0; records.unavailableOf && record < records.count; record++) {
    unlessRejected(() => {
      const [unavailable = [], doubtful = []] = [records.unavailableOf?.(record), records.doubtfulOf?.(record)];
      if (unavailable.length + doubtful.length === 0 || (records.kindOf?.(record) ?? "write") !== "write") return;
      gaps.push({ records, record, unavailable, doubtful });
    });
  }
  return gaps;
}

/** A message's key, spelled as in a dead letter's `position`. */
const keyIn = ({ key }: Document): string => (typeof key === "string" ? key : JSON.stringify(key ?? null));

/** For each message's `meta`, the version of the last earlier message with its key that became a dead letter. */
async function lastRejections(search: SearchClient, identity: string, messages: Document[]): Promise<number[]> {
  const index = deadLetterIndexOf(identity);
  const deadLetters = [];
  await refresh(search, index);
  for (const keys of chunks(new Set(messages.map(keyIn)), 1000)) {
    const filter = [{ term: { sync: identity } }, { terms: { "position.key": keys } }];
    const request = { query: { bool: { filter } }, _source: ["position", "output"] };
    for await (const hits of scroll<{ position: Document; output?: string }>(search, index, request)) {
      deadLetters.push(...hits.filter(({ _source }) => _source.output === undefined));
    }
  }
  const byKey = Map.groupBy(deadLetters, ({ _source }) => keyIn(_source.position));
  return messages.map((meta) =>
    (byKey.get(keyIn(meta)) ?? [])
      .filter(
        ({ _source: { position } }) => position.topic === meta.topic && Number(position.offset) < Number(meta.offset),
      )
      .reduce((last, { _version }) => Math.max(last, _version), 0),
  );
}

/** Serves one attempt, and must be given all their records, in order. */
export class UnchangedColumns {
  readonly #search: SearchClient;
  readonly #plan: SyncPlan;
  readonly #toChange: ToChange;
  readonly #recent: RecentRows;
  readonly #traces = new Map<string, Trace>();
  /** By record: the values that were found for it. */
  readonly #found = new WeakMap<RowRecords, Map<number, Document>>();

  /** `rememberedBytes` is how much of the messages before a batch is kept to look into. */
  constructor(search: SearchClient, plan: SyncPlan, rememberedBytes: number) {
    this.#search = search;
    this.#plan = plan;
    this.#toChange = compileChanges(plan.transforms, plan.target);
    this.#recent = new RecentRows(rememberedBytes);
  }

  /** A row that cannot be completed throws when it is read. `earlierWrites` waits for the batches in flight. */
  async complete(parts: RowRecords[], earlierWrites?: () => Promise<void>): Promise<RowRecords[]> {
    this.#recent.trim();
    const gapsByPart = parts.map((records) => {
      const gaps = gapsIn(records);
      const previous = this.#recent.add(records, new Set(gaps.map(({ record }) => record)));
      for (const gap of gaps) gap.previous = previous.get(gap.record);
      return gaps;
    });
    const first = gapsByPart.flat().filter(({ previous }) => !previous);
    if (first.length > 0) {
      await earlierWrites?.();
      await this.#readStored(first);
    }
    return Array.fromAsync(parts, async (records, part) => ({
      ...(await this.#completed(records, gapsByPart[part] ?? [])),
      releaseEarlier: this.#recent.releaseOf(records),
    }));
  }

  /** Undefined for a delete, or a message that cannot be read. */
  #valuesOf({ records, record }: Row): Document | undefined {
    return unlessRejected(() =>
      (records.kindOf?.(record) ?? "write") === "write"
        ? { ...records.document(record), ...this.#found.get(records)?.get(record) }
        : undefined,
    );
  }

  /** What each row would do with null for each value that it lacks. Of a document, only its presence is kept. */
  #changesWithout(gaps: Gap[], kind: "write" | "delete"): Promise<(Change | Fault | undefined)[]> {
    const changeWithout = (gap: Gap): Change | undefined => {
      const document = (): Document =>
        Object.fromEntries(
          Object.entries(this.#valuesOf(gap) ?? {}).map(([name, value]) => [name, isUnavailable(value) ? null : value]),
        );
      const change = this.#toChange({ ...gap.records, document, json: undefined, kindOf: () => kind }, gap.record, 0);
      return change?.source === undefined ? change : { ...change, source: "" };
    };
    return allInStage(gaps, changeWithout, this.#search.signal);
  }

  async #readStored(gaps: Gap[]): Promise<void> {
    // An ingest pipeline may have altered the stored value.
    if (!indicesOf(this.#plan.target) || this.#plan.target.pipeline !== undefined) return;
    const outcomes = await this.#changesWithout(gaps, "delete");
    const addressed = gaps.flatMap((gap, place) => {
      const outcome = outcomes[place];
      const address = !(outcome instanceof Fault) && outcome;
      return address ? { gap, address } : [];
    });
    const addresses = addressed.map(({ address }) => address);
    const hits = await getDocuments(this.#search, addresses);
    const stored = addressed.flatMap(({ gap }, place) => (hits[place] ? { gap, hit: hits[place] } : []));
    if (stored.length === 0) return;
    const messages = stored.map(({ gap }) => gap.records.meta(gap.record));
    const rejections = await lastRejections(this.#search, this.#plan.identity, messages);
    for (const [place, { gap, hit }] of stored.entries()) {
      // The document is outdated if a later event was rejected. Under Upsert its version is a small count, so any is later.
      if (hit._version > at(rejections, place)) gap.stored = hit._source;
    }
  }

  #trace(column: string): Trace {
    const trace = this.#traces.get(column) ?? traceColumn(column, this.#plan.transforms, this.#plan.target);
    this.#traces.set(column, trace);
    return trace;
  }

  #earlierValue({ previous, stored }: Gap, column: string): Value | undefined {
    if (previous) {
      const value = getOwn(this.#valuesOf(previous) ?? {}, column);
      return isUnavailable(value) ? undefined : value;
    }
    for (const { field, isParsed } of this.#trace(column).places) {
      const value = (stored && new Field(field).get(stored)) ?? null;
      // An earlier release may have stored the placeholder itself.
      if (value !== null && !isUnavailable(value)) return isParsed ? JSON.stringify(value) : value;
    }
    return undefined;
  }

  /** Stores the values that it finds, and gives the columns whose lack would show in the document. */
  #fill(gap: Gap, values: Document): string[] {
    const lacking = gap.unavailable.filter((column) => {
      const value = this.#earlierValue(gap, column);
      if (value !== undefined) setOwn(values, column, value);
      return value === undefined;
    });
    const ambiguous = gap.doubtful.filter((column) => {
      const value = this.#earlierValue(gap, column);
      const isLarge = Array.isArray(value) && value.length >= LARGE_ARRAY;
      // The row's next event is then just as ambiguous.
      if (isLarge) setOwn(values, column, value);
      return isLarge;
    });
    return [...lacking, ...ambiguous].filter((column) => {
      const { places, isUsed } = this.#trace(column);
      return places.length > 0 || isUsed;
    });
  }

  async #completed(records: RowRecords, gaps: Gap[]): Promise<RowRecords> {
    if (gaps.length === 0) return records;
    const [found, faults] = [new Map<number, Document>(), new Map<number, Fault>()];
    const withdrawals = new Map<number, Document>();
    this.#found.set(records, found);
    const incomplete = gaps.flatMap((gap) => {
      const values = {};
      found.set(gap.record, values);
      const lacking = this.#fill(gap, values);
      if (lacking[0] === undefined) return [];
      faults.set(gap.record, valueUnavailable(gap, lacking[0]));
      return lacking.some((column) => this.#trace(column).decides) ? [] : { ...gap, lacking };
    });
    // A row that is filtered out or deleted whatever the value is has no need of it.
    const outcomes = await this.#changesWithout(incomplete, "write");
    for (const [place, { record, lacking }] of incomplete.entries()) {
      const outcome = outcomes[place];
      if (outcome instanceof Fault || outcome?.source !== undefined) continue;
      faults.delete(record);
      withdrawals.set(record, Object.fromEntries(lacking.map((column) => [column, null])));
    }
    function document(record: number): Document {
      const fault = faults.get(record);
      if (fault) throw fault;
      return { ...records.document(record), ...found.get(record), ...withdrawals.get(record) };
    }
    const { json } = records;
    return {
      ...records,
      document,
      json: json && ((record) => (found.has(record) ? JSON.stringify(document(record)) : json(record))),
    };
  }
}

/** Puts unchanged columns back into each batch. One that must read the index waits for those in flight before it. */
export async function* completedBatches(
  batches: AsyncIterable<StreamBatch>,
  search: SearchClient,
  plan: SyncPlan,
  failed: AbortSignal,
): AsyncGenerator<StreamBatch> {
  const unchanged = new UnchangedColumns(search, plan, REMEMBERED_BYTES);
  let earlier = Promise.resolve();
  let wake = (): void => undefined;
  failed.addEventListener("abort", () => wake());
  for await (const batch of batches) {
    const parts = await unchanged.complete(batch.parts, async () => {
      if (!failed.aborted) await earlier;
      failed.throwIfAborted();
    });
    const written = Promise.withResolvers<undefined>();
    [earlier, wake] = [written.promise, () => written.resolve(undefined)];
    const settle = async (): Promise<void> => {
      await batch.settle?.();
      written.resolve(undefined);
    };
    yield { ...batch, parts, settle };
  }
}
