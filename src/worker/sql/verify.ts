// The sweep's comparison with no writes, and a walk over the index for whatever the query does not account for.
import { hash } from "node:crypto";
import type { ReadSecret } from "../../api/connection.ts";
import { indicesOf } from "../../api/target.ts";
import { Fault } from "../../core/fault.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { refresh, scroll } from "../../elasticsearch/documents.ts";
import type { SqlPlan } from "../../plan/sql-plan.ts";
import { WrittenKeys } from "../../state/written-keys.ts";
import { WORKER_TIMEOUT_MS } from "../persist.ts";
import { compareWithIndex } from "./compare.ts";
import { changeOf } from "./drafts.ts";
import { openQuery } from "./open.ts";
import { observeSql } from "./outcome.ts";

export interface Finding {
  verdict: "missing" | "differing" | "extra";
  id: string;
  /** For an extra document: that this sync did not write it, so that no sweep will delete it. */
  foreign?: boolean;
  remark?: string;
}

/** Addresses as 48-bit digests, in buckets of plain numbers: eight bytes a document, and no limit on their number. */
class AddressSet {
  readonly #buckets = new Map<number, number[]>();

  add(address: string): void {
    const [bucket, mark] = this.#locate(address);
    bucket.push(mark);
  }

  has(address: string): boolean {
    const [bucket, mark] = this.#locate(address);
    return bucket.includes(mark);
  }

  #locate(address: string): [number[], number] {
    const bytes = hash("sha256", address, "buffer");
    const bucket = this.#buckets.get(bytes.readUInt16BE()) ?? [];
    this.#buckets.set(bytes.readUInt16BE(), bucket);
    return [bucket, bytes.readUIntBE(2, 6)];
  }
}

/** Yields each difference, and returns the number of documents that the query gives. */
export async function* verifySql(
  plan: SqlPlan,
  readSecret: ReadSecret,
  signal: AbortSignal,
): AsyncGenerator<Finding, number> {
  using search = new SearchClient(plan.search, readSecret, { timeout: WORKER_TIMEOUT_MS, signal });
  await using sql = await openQuery(plan, readSecret, signal);
  const { index } = plan.target;
  // A hit names the index behind an alias, and not the alias.
  const address = (inIndex: string, id: string, routing?: string): string =>
    JSON.stringify([index ?? inIndex, id, routing]);
  const expected = new AddressSet();
  let compared = 0;

  for (
    let page = await sql.query.page(undefined, sql.pageSize);
    ;
    page = await sql.query.page(page.next, sql.pageSize)
  ) {
    const drafts = page.items;
    const comparisons = await compareWithIndex(search, plan.target, drafts);
    for (const draft of drafts) {
      const [change, verdict = "same"] = [changeOf(draft), comparisons.get(draft)?.verdict];
      if (draft.result instanceof Fault) yield { verdict: "missing", id: draft.key.name, remark: draft.result.message };
      if (change?.source === undefined) continue;
      compared++;
      expected.add(address(change.index, change.id, change.routing));
      if (verdict !== "same") yield { verdict, id: change.id };
    }
    if (!page.next) break;
  }

  const indices = indicesOf(plan.target);
  const book = new WrittenKeys(search, plan.identity, (await observeSql(plan, search))?.position?.book ?? "");
  await refresh(search, indices);
  for await (const hits of scroll(search, indices, { _source: false })) {
    const extra = hits.filter(({ _index, _id, _routing }) => !expected.has(address(_index, _id, _routing)));
    const ours = new Set((await book.find(extra.map(({ _id }) => _id))).map(({ id }) => id));
    for (const { _id } of extra) yield { verdict: "extra", id: _id, foreign: !ours.has(_id) };
  }
  return compared;
}
