// Create and Upsert depend on what the index holds, so they cannot carry a version.
import { at, chunks, sum } from "../core/collections.ts";
import { digest } from "../core/digest.ts";
import { Fault } from "../core/fault.ts";
import { type Document, merge } from "../core/json.ts";
import { type Address, addressOf, type Change, type Receipt } from "../engine/ports.ts";
import { Field } from "../transforms/field.ts";
import { BulkBody, type Operation } from "./bulk-body.ts";
import { type BulkOptions, sendBulk, sendOperations } from "./bulk.ts";
import type { SearchClient } from "./client.ts";
import { getDocuments, type Hit, refresh, scroll } from "./documents.ts";
import { fieldOf } from "./errors.ts";
import { documentOf } from "./field-kinds.ts";
import type { DescribedIndex, IndicesByName } from "./lineage.ts";

const MAX_CONFLICT_RETRIES = 20;
const [FIRST_READ, LARGEST_READ] = [16, 1000];

const addressFields = ({ index, id, routing }: Change): Address => ({ index, id, routing });

/** What a replay of dead letters needs of a write. It numbers its changes in `version`, since real versions can repeat. */
export interface ReplayHooks {
  /** Under Index: the version to store a change under. */
  versionOf(version: number): number;
  onSuperseded(versions: number[]): void;
  /**
   * Under Upsert: gives those of the changes that are not to be written over these documents. No other write can slip
   * past it, since each of the rest is written only if its document is still as given.
   */
  holdBack(changes: Change[], current: (Hit | undefined)[]): Promise<Set<Change>>;
}

export interface UnversionedOptions extends BulkOptions {
  replay?: ReplayHooks;
  /** About how much of the stored documents to hold at once. */
  maxBytes: number;
}

/** Stored documents can be far larger than the records, so each chunk is sized by the bytes that the last one gave. */
async function inChunks<Item>(
  items: Item[],
  maxBytes: number,
  handle: (chunk: Item[]) => Promise<number>,
): Promise<void> {
  for (let [start, count] = [0, FIRST_READ]; start < items.length;) {
    const chunk = items.slice(start, (start += count));
    const fitting = Math.floor((count * maxBytes) / Math.max(1, await handle(chunk)));
    count = Math.max(1, Math.min(fitting, 4 * count, LARGEST_READ));
  }
}

/** Finding the very same document means a replay, which must count as the first attempt would have. */
async function withoutReplayed(client: SearchClient, refused: Change[], maxBytes: number): Promise<Change[]> {
  const replayed = new Set<Change>();
  try {
    await inChunks(refused, maxBytes, async (some) => {
      const sources = (await getDocuments(client, some)).map((hit) => hit?._source);
      for (const [position, change] of some.entries()) {
        if (sources[position] && digest(sources[position]) === digest(documentOf(change))) replayed.add(change);
      }
      return JSON.stringify(sources).length;
    });
  } catch (error) {
    // A data stream cannot be read by id.
    if (!(error instanceof Fault && /data stream|more than one index/.test(error.message))) throw error;
  }
  return refused.filter((change) => !replayed.has(change));
}

export async function createDocuments(
  client: SearchClient,
  changes: Change[],
  options: UnversionedOptions,
): Promise<Receipt> {
  const operations = changes.map((change): Operation => ({
    ...addressFields(change),
    action: change.source === undefined ? "delete" : "create",
    source: change.source,
  }));
  const { applied, conflicts, rejected } = await sendOperations(client, operations, options);
  const refused = conflicts.map((position) => at(changes, position));
  const superseded = await withoutReplayed(client, refused, options.maxBytes);
  options.replay?.onSuperseded(superseded.map(({ version }) => version));
  return {
    written: applied + refused.length - superseded.length,
    superseded: superseded.length,
    rejections: rejected.map(({ tag, fault }) => ({ version: at(changes, tag).version, fault })),
  };
}

/** Replays come first in a worker's life. Later bulks are spared the search. */
const REPLAY_WINDOW_MS = 300_000;
const MOST_IDS = 10_000;

/** A data stream refuses a repeated id only within its newest index, so a replay across a rollover would be doubled. */
export class Rollovers {
  readonly #client: SearchClient;
  readonly #refreshed = new Map<string, string>();
  #searchUntil?: number;

  constructor(client: SearchClient) {
    this.#client = client;
  }

  /** The changes whose ids a data stream holds already. */
  async findStored(changes: Change[], prepared: IndicesByName): Promise<Set<Change>> {
    const stored = new Set<Change>();
    this.#searchUntil ??= Date.now() + REPLAY_WINDOW_MS;
    if (Date.now() > this.#searchUntil) return stored;
    for (const [name, own] of Map.groupBy(changes, ({ index }) => index)) {
      const indices = prepared.get(name) ?? [];
      if (indices.length < 2 || !indices.some(({ data_stream }) => data_stream)) continue;
      const ids = await this.#idsIn(name, indices, own);
      for (const change of own) if (ids.has(change.id)) stored.add(change);
    }
    if (stored.size > 0) this.#searchUntil = Date.now() + REPLAY_WINDOW_MS;
    return stored;
  }

  async #idsIn(name: string, indices: DescribedIndex[], changes: Change[]): Promise<Set<string>> {
    const uuids = indices.map(({ settings }) => settings["index.uuid"]).join();
    // Once for each rollover, since only the newest index is written to, and that one refuses a repeat by itself.
    if (this.#refreshed.get(name) !== uuids) await refresh(this.#client, name);
    this.#refreshed.set(name, uuids);
    const found = new Set<string>();
    for (const some of chunks(changes, MOST_IDS)) {
      const request = { query: { ids: { values: some.map(({ id }) => id) } }, _source: false };
      for await (const hits of scroll(this.#client, name, request)) for (const { _id } of hits) found.add(_id);
    }
    return found;
  }
}

/** Consecutive changes of one document, which are merged into one write. */
interface Run {
  changes: Change[];
  /** Set on a part of a run that was refused. */
  isNarrowed?: boolean;
}

/** What is still to be written to one document, and how many times in a row another writer came first. */
interface Queue {
  runs: Run[];
  conflicts: number;
}

/** One write that does all of an id's changes, provided that nobody has touched the document since it was read. */
function mergedOperation(changes: Change[], current: Hit | undefined, replacesFields = false): Operation {
  const combine = replacesFields ? (base: Document, patch: Document): Document => ({ ...base, ...patch }) : merge;
  const result = changes.reduce<Document | undefined>(
    (document, change) => (change.source === undefined ? undefined : combine(document ?? {}, documentOf(change))),
    current?._source,
  );
  const action = result ? (current ? "index" : "create") : "delete";
  return { ...addressFields(at(changes, 0)), action, revision: current, source: result && JSON.stringify(result) };
}

/**
 * Cuts one document's changes, whose merge was refused, into runs to try in turn. The likeliest cause is the last change
 * of the field that the server names. Where that guess has been wrong before, the changes are halved.
 */
function narrowed({ changes, isNarrowed }: Run, fault: Fault): Run[] {
  const field = isNarrowed ? undefined : fieldOf(fault);
  const setsField = (change: Change): boolean =>
    field !== undefined && change.source !== undefined && new Field(field).get(documentOf(change)) !== undefined;
  const suspect = changes.findLastIndex(setsField);
  const cuts = suspect < 0 ? [changes.length >> 1] : [suspect, suspect + 1];
  return [0, ...cuts]
    .map((from, place) => ({ changes: changes.slice(from, cuts[place]), isNarrowed: true }))
    .filter((run) => run.changes.length > 0);
}

/** Merges here rather than by the update API, which rounds every decimal in the document to a double. */
export async function upsertDocuments(
  client: SearchClient,
  changes: Change[],
  options: UnversionedOptions & { replacesFields?: boolean },
): Promise<Receipt> {
  const receipt: Receipt = { written: 0, superseded: 0, rejections: [] };

  /** Tries the first run of each document, and leaves in its queue what remains to do. Gives the documents' size. */
  async function writeFirstRuns(queues: Queue[]): Promise<number> {
    const runs = queues.map(({ runs }) => at(runs, 0).changes);
    const firsts = runs.map((run) => at(run, 0));
    const current = await getDocuments(client, firsts);
    const heldBack = await options.replay?.holdBack(firsts, current);
    const operations = runs.map((run, place) => mergedOperation(run, current[place], options.replacesFields));
    const body = new BulkBody();
    for (const [tag, operation] of operations.entries()) if (!heldBack?.has(at(firsts, tag))) body.add(operation, tag);
    const { conflicts, rejected } = await sendBulk(client, body, options);
    const [contended, faults] = [new Set(conflicts), new Map(rejected.map(({ tag, fault }) => [tag, fault]))];
    for (const [tag, queue] of queues.entries()) {
      queue.conflicts = contended.has(tag) ? queue.conflicts + 1 : 0;
      if (queue.conflicts === MAX_CONFLICT_RETRIES) {
        const message = `${client.subjectOf(at(changes, 0).index)}: other writers keep changing the same documents.`;
        throw new Fault("environment", "TargetOverloaded", message);
      }
      const [run, fault] = [contended.has(tag) ? undefined : queue.runs.shift(), faults.get(tag)];
      if (!run || heldBack?.has(at(firsts, tag))) continue;
      if (!fault) receipt.written += run.changes.length;
      else if (run.changes.length > 1) queue.runs.unshift(...narrowed(run, fault));
      else receipt.rejections.push({ version: at(run.changes, 0).version, fault });
    }
    return sum(
      operations.entries(),
      ([tag, { source }]) => (source ?? JSON.stringify(current[tag]?._source ?? {})).length,
    );
  }

  let queues = [...Map.groupBy(changes, addressOf).values()].map((own): Queue => ({
    // A replay judges each change by what the one before it left.
    runs: options.replay ? own.map((change) => ({ changes: [change] })) : [{ changes: own }],
    conflicts: 0,
  }));
  for (; queues.length > 0; queues = queues.filter(({ runs }) => runs.length > 0)) {
    await inChunks(queues, options.maxBytes, writeFirstRuns);
  }
  return receipt;
}
