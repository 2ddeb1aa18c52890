// Compares a source's changes with an index, and writes nothing.
import { indicesOf, type Target } from "../../api/target.ts";
import { at, chunks } from "../../core/collections.ts";
import { Fault } from "../../core/fault.ts";
import type { Records } from "../../core/records.ts";
import { OUTSIDE_RESERVED } from "../../core/reserved.ts";
import { TextSet } from "../../core/text-set.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { refresh, scroll } from "../../elasticsearch/documents.ts";
import { describeIndices } from "../../elasticsearch/lineage.ts";
import { findPartialSource } from "../../elasticsearch/partial-source.ts";
import { passesPipeline } from "../../elasticsearch/settings.ts";
import { outcomesOf, type ToChange } from "../../engine/changes.ts";
import { describeDeadLetter } from "../../engine/failure-policy.ts";
import { type Address, addressOf, type Change } from "../../engine/ports.ts";
import { compareChanges, type ComparedTarget, type Comparison, describeDifference } from "./compare.ts";
import { type IndexScan, scanIndices } from "./index-scan.ts";

export interface Finding {
  verdict: Exclude<Comparison["verdict"], "same">;
  id: string;
  /** For an extra document: that the sync will never delete it. */
  foreign?: boolean;
  detail?: string;
}

/** Yields each difference, and returns what was compared, in words. */
export type Verification = AsyncGenerator<Finding, string>;

const SAME: Comparison = { verdict: "same" };

/**
 * A source is a number of sequences, such as files or partitions, each of which is read in order. Where an id repeats,
 * its document must be what the last record of some sequence makes it, since sequences have no order among them.
 */
export class Audit {
  /** How many records gave a change. */
  compared = 0;
  readonly #search: SearchClient;
  readonly #target: ComparedTarget;
  readonly #matched = new TextSet();
  readonly #mismatches = new Map<string, Finding>();
  #matchedInSequence = new TextSet(this.#matched);
  #scan?: IndexScan;

  private constructor(search: SearchClient, target: ComparedTarget) {
    this.#search = search;
    this.#target = target;
  }

  static async begin(search: SearchClient, target: Target): Promise<Audit> {
    await refresh(search, indicesOf(target));
    const indices = Object.values(await describeIndices(search, indicesOf(target)));
    const altersDocuments =
      passesPipeline(target, indices) || Boolean(await findPartialSource(search, indicesOf(target)));
    const audit = new Audit(search, { ...target, altersDocuments });
    // Elsewhere, what is stored is seldom what was sent, or is not compared.
    if (target.action === "Index" && !altersDocuments) {
      audit.#scan = await scanIndices(search, indicesOf(target), (address) => audit.#keyOf(address));
    }
    return audit;
  }

  /** Yields only the bad records. What differs is known once all sequences have ended. */
  async *readSequence(sequence: AsyncIterable<Records>, toChange: ToChange): AsyncGenerator<Finding> {
    for await (const read of sequence) {
      for await (const outcomes of outcomesOf(toChange, read)) {
        const changes = [];
        for (const { records, record, change } of outcomes) {
          if (change instanceof Fault) {
            const id = records.place?.(record) ?? records.id(record);
            yield {
              verdict: "missing",
              id,
              detail: describeDeadLetter({ records, record, fault: change, version: 0 }),
            };
          } else if (change) changes.push(change);
        }
        await this.compare(changes);
      }
    }
    this.endSequence();
  }

  async compare(changes: Change[]): Promise<void> {
    const keys = changes.map((change) => this.#keyOf(change));
    const doubtful = changes.filter((change, position) => !this.#scan?.take(at(keys, position), change));
    const found = await (this.#target.action === "Create"
      ? this.#lookUp(doubtful)
      : compareChanges(this.#search, this.#target, doubtful));
    const comparisons = new Map(doubtful.map((change, position) => [change, at(found, position)]));
    for (let position = 0; position < changes.length; position++) {
      const change = at(changes, position);
      const address = at(keys, position);
      const { verdict, hit } = comparisons.get(change) ?? SAME;
      if (verdict === "same") {
        this.#matchedInSequence.add(address);
        if (this.#mismatches.size > 0) this.#mismatches.delete(address);
      } else {
        this.#matchedInSequence.delete(address);
        const detail = hit && change.source && describeDifference(hit, change.source, this.#target);
        this.#mismatches.set(address, { verdict, id: change.id, detail });
      }
    }
    this.compared += changes.length;
  }

  endSequence(): void {
    this.#matched.addAll(this.#matchedInSequence);
    this.#matchedInSequence = new TextSet(this.#matched);
  }

  *differences(): Generator<Finding> {
    for (const [address, finding] of this.#mismatches) if (!this.#matched.has(address)) yield finding;
  }

  /** The ids of the documents that no record writes or deletes, a page at a time. */
  async *extraIds(): AsyncGenerator<string[]> {
    if (this.#scan?.isUsedUp()) return;
    for await (const addresses of this.#matching(OUTSIDE_RESERVED)) {
      yield addresses.filter(({ key }) => !this.#matched.has(key) && !this.#mismatches.has(key)).map(({ id }) => id);
    }
  }

  /** Create promises only that a document exists. This searches, since a data stream cannot be read by id. */
  async #lookUp(changes: Change[]): Promise<Comparison[]> {
    const found = new Set<string>();
    for (const some of chunks(changes, 1000)) {
      for await (const addresses of this.#matching({ ids: { values: some.map(({ id }) => id) } })) {
        for (const { key } of addresses) found.add(key);
      }
    }
    return changes.map((change) => ({ verdict: found.has(this.#keyOf(change)) ? "same" : "missing" }));
  }

  async *#matching(query: object): AsyncGenerator<{ id: string; key: string }[]> {
    for await (const hits of scroll(this.#search, indicesOf(this.#target), { query, _source: false })) {
      yield hits.map(({ _index: index, _id: id, _routing: routing }) => ({
        id,
        key: this.#keyOf({ index, id, routing }),
      }));
    }
  }

  /** A hit names the index behind an alias, and not the alias. */
  #keyOf({ index, id, routing }: Address): string {
    index = this.#target.index ?? index;
    return routing === undefined ? `${index} ${id}` : addressOf({ index, id, routing });
  }
}
