import type { Target } from "../api/target.ts";
import { invalidSpec } from "../core/fault.ts";
import type { Change, Receipt, Rejection, Sink } from "../engine/ports.ts";
import { BulkBody } from "./bulk-body.ts";
import { sendBulk } from "./bulk.ts";
import type { SearchClient } from "./client.ts";
import { type BulkSample, ColumnMappings } from "./column-mappings.ts";
import { type IndicesByName, lineageOf } from "./lineage.ts";
import { findPartialSource } from "./partial-source.ts";
import { passesPipeline } from "./settings.ts";
import type { TargetIndices } from "./target-indices.ts";
import {
  createDocuments,
  type ReplayHooks,
  Rollovers,
  type UnversionedOptions,
  upsertDocuments,
} from "./unversioned.ts";
import { VectorMappings } from "./vector-mappings.ts";

const DEFAULT_BYTES = 2 * 2 ** 20;

/** Writes a sync's changes to its target, or to an output that is an index. */
export class IndexSink implements Sink {
  readonly sequential: boolean;
  readonly #client: SearchClient;
  readonly #target: Target;
  readonly #indices: TargetIndices;
  readonly #mappings: ColumnMappings;
  readonly #vectors?: VectorMappings;
  readonly #rollovers: Rollovers;
  readonly #haveWholeSource = new Set<string>();
  readonly #options: UnversionedOptions;
  /** Left to the garbage collector, bodies pile up to many times what is in flight. */
  readonly #spareBodies: BulkBody[] = [];

  /** `confirmClaim` runs before each request, so that a worker which lost its lease during a pause sends nothing. */
  constructor(
    client: SearchClient,
    target: Target,
    indices: TargetIndices,
    confirmClaim: () => Promise<void>,
    maxBytes = DEFAULT_BYTES,
    replay?: ReplayHooks,
  ) {
    this.sequential = target.action !== "Index";
    this.#client = client;
    this.#target = target;
    this.#indices = indices;
    this.#mappings = new ColumnMappings(client, target.pipeline);
    this.#vectors = target.embedded && new VectorMappings(client, target.embedded);
    this.#rollovers = new Rollovers(client);
    // If an EsIndex's alias is deleted, a write must not auto-create a plain index under its name.
    const query = { pipeline: target.pipeline, require_alias: target.indexRef ? true : undefined };
    this.#options = { query, beforeSend: confirmClaim, maxBytes, replay };
  }

  /** Under Index, a change goes straight into the request's bytes, unless the mapping check may yet reject it. */
  write(changes: Iterable<Change>): Promise<Receipt> {
    const sample = this.#mappings.startSample();
    const body = this.sequential ? undefined : (this.#spareBodies.pop() ?? new BulkBody());
    const held: Change[] = [];
    body?.clear();
    for (const change of changes) {
      this.#vectors?.note(change);
      if (sample.add(change) && body) this.#add(body, change);
      else held.push(change);
    }
    return this.#checkedWrite(body, held, sample);
  }

  #add(body: BulkBody, { index, id, routing, version: tag, source }: Change): void {
    const version = this.#options.replay?.versionOf(tag) ?? tag;
    body.add({ action: source === undefined ? "delete" : "index", index, id, routing, version, source }, tag);
  }

  /** Prepares the indices and their mappings, writes, and then checks that the indices are still the same. */
  async #checkedWrite(body: BulkBody | undefined, held: Change[], sample: BulkSample): Promise<Receipt> {
    await this.#indices.confirmAll();
    const prepared: IndicesByName = new Map();
    for (const name of new Set([...(body?.indices ?? []), ...held.map(({ index }) => index)])) {
      prepared.set(name, await this.#indices.prepare(name));
    }
    let rejections: Rejection[] = [];
    for (const [name, indices] of prepared) {
      const lineage = lineageOf(indices).join();
      if (this.#target.action === "Upsert") await this.#refusePartialSource(name, lineage);
      await this.#vectors?.ensure(name, lineage);
      rejections = rejections.concat(await this.#mappings.ensure(name, lineage, sample));
    }
    const rejected = new Set(rejections.map(({ version }) => version));
    const changes = held.filter(({ version }) => !rejected.has(version));
    const options = { ...this.#options, hasPipeline: passesPipeline(this.#target, [...prepared.values()].flat()) };
    const receipt = await (body
      ? this.#writeVersioned(body, changes, options)
      : this.#writeUnversioned(changes, prepared, options));
    for (const [name, indices] of prepared) await this.#indices.confirm(name, indices);
    return { ...receipt, rejections: rejections.concat(receipt.rejections) };
  }

  async #writeVersioned(body: BulkBody, held: Change[], options: UnversionedOptions): Promise<Receipt> {
    for (const change of held) this.#add(body, change);
    const { applied, conflicts, rejected } = await sendBulk(this.#client, body, options);
    this.#spareBodies.push(body);
    options.replay?.onSuperseded(conflicts);
    const rejections = rejected.map(({ tag, fault }) => ({ version: tag, fault }));
    return { written: applied, superseded: conflicts.length, rejections };
  }

  async #writeUnversioned(changes: Change[], prepared: IndicesByName, options: UnversionedOptions): Promise<Receipt> {
    const { action, replacesFields } = this.#target;
    if (action !== "Create") return upsertDocuments(this.#client, changes, { ...options, replacesFields });
    const stored = await this.#rollovers.findStored(changes, prepared);
    options.replay?.onSuperseded(Array.from(stored, ({ version }) => version));
    const fresh = changes.filter((change) => !stored.has(change));
    const receipt = await createDocuments(this.#client, fresh, options);
    return { ...receipt, superseded: receipt.superseded + stored.size };
  }

  /** A merge writes back what it read, and so would erase whatever `_source` leaves out. */
  async #refusePartialSource(name: string, lineage: string): Promise<void> {
    if (this.#haveWholeSource.has(lineage)) return;
    const partial = await findPartialSource(this.#client, name);
    if (!partial) return void this.#haveWholeSource.add(lineage);
    const problem = `Upsert would erase fields, since ${this.#client.subjectOf(partial.index)} does not give documents back whole: ${partial.why}.`;
    throw invalidSpec("spec.target.action", `${problem} Use Index, with whole records.`);
  }
}
