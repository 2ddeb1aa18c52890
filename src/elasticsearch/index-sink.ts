import type { TargetSpec } from "../api/target.ts";
import type { Change, Receipt, Sink } from "../engine/ports.ts";
import { BulkBody } from "./bulk-body.ts";
import { type BulkOptions, sendBulk } from "./bulk.ts";
import type { SearchClient } from "./client.ts";
import type { Lineages } from "./lineage.ts";
import { createDocuments, upsertDocuments } from "./unversioned.ts";

function filled(body: BulkBody, changes: Iterable<Change>): BulkBody {
  body.clear();
  for (const { index, id, routing, version, source } of changes) {
    body.add({ action: source === undefined ? "delete" : "index", index, id, routing, version, source }, version);
  }
  return body;
}

export class IndexSink implements Sink {
  readonly sequential: boolean;
  readonly #client: SearchClient;
  readonly #action: TargetSpec["action"];
  readonly #lineages: Lineages;
  readonly #options: BulkOptions;
  /** Left to the garbage collector, bodies pile up to many times what is in flight. */
  readonly #spareBodies: BulkBody[] = [];

  /** `confirmClaim` runs before each request, so that a worker which slept through its replacement sends nothing. */
  constructor(client: SearchClient, target: TargetSpec, lineages: Lineages, confirmClaim: () => Promise<void>) {
    this.sequential = target.action !== "Index";
    this.#client = client;
    this.#action = target.action;
    this.#lineages = lineages;
    // An EsIndex's alias must never come back as a plain index.
    const query = { pipeline: target.pipeline, require_alias: target.indexRef ? true : undefined };
    this.#options = { query, beforeSend: confirmClaim };
  }

  write(changes: Iterable<Change>): Promise<Receipt> {
    if (this.#action === "Index") return this.#writeVersioned(changes);
    const all = [...changes];
    const write = this.#action === "Create" ? createDocuments : upsertDocuments;
    return this.#withinLineage(new Set(all.map(({ index }) => index)), () => write(this.#client, all, this.#options));
  }

  async #writeVersioned(changes: Iterable<Change>): Promise<Receipt> {
    const body = filled(this.#spareBodies.pop() ?? new BulkBody(), changes);
    const { applied, conflicts, rejected } = await this.#withinLineage(body.indices, () =>
      sendBulk(this.#client, body, this.#options),
    );
    this.#spareBodies.push(body);
    return {
      written: applied,
      superseded: conflicts.length,
      rejections: rejected.map(({ tag, fault }) => ({ version: tag, fault })),
    };
  }

  /** The second look catches an index that was deleted under the write, which the write itself may have re-created. */
  async #withinLineage<T>(indices: Set<string>, write: () => Promise<T>): Promise<T> {
    for (const index of indices) await this.#lineages.confirm(index);
    const result = await write();
    for (const index of indices) await this.#lineages.confirm(index);
    return result;
  }
}
