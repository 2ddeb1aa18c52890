// Enters each batch's documents in the document index before they are written, and records those a rejection leaves stale.
import { indicesOf } from "../../api/target.ts";
import { isBlamedOn, unlessRejected } from "../../core/fault.ts";
import type { Records } from "../../core/records.ts";
import { refresh } from "../../elasticsearch/documents.ts";
import type { ToChange } from "../../engine/addressing.ts";
import type { Delivery } from "../../engine/deliver.ts";
import { addressOf, type Change } from "../../engine/ports.ts";
import type { FileWork } from "./context.ts";
import type { DocumentEntry } from "./document-index.ts";
import { documentsAt, entryOf, type OpenIndex, unlessOptional, type WrittenIndex } from "./indices.ts";
import { recordRejected } from "./stale.ts";

/** What a record's change to the target does in each index whose documents are tracked. */
export function entriesOf(
  indices: WrittenIndex[],
  change: Change,
  records: Records,
  record: number,
  unit?: string,
): DocumentEntry[] {
  const entries = [];
  for (const index of indices) {
    const own = index.tracksDocuments ? unlessRejected(() => index.render(change, records, record)) : undefined;
    if (own) entries.push(entryOf(index, own, records.id(record), unit));
  }
  return entries;
}

/** Create and Upsert may meet another writer's document, which must outlive our file. */
export async function markJoined(index: OpenIndex, entries: DocumentEntry[]): Promise<void> {
  const own = entries.filter(({ output, effect }) => output === index.output && effect === "makes");
  const existing = await unlessOptional(index, () => documentsAt(index, own));
  for (const entry of own) if (existing?.has(addressOf(entry)) !== false) entry.effect = "joins";
}

/** The same delivery, with its documents tracked. One that needs no tracking is given back as it is. */
export async function withTracking<Position>(
  delivery: Delivery<Position>,
  { plan, state }: FileWork,
  indices: OpenIndex[],
  { load, unit }: { load: string; unit: string },
): Promise<Delivery<Position>> {
  const [target] = indices;
  if (!target || !indices.some(({ tracksDocuments }) => tracksDocuments)) return delivery;
  const { toChange, sink } = delivery;
  const { intended } = toChange as ToChange;
  const unversioned = indices.filter((index) => index.tracksDocuments && index.target.action !== "Index");
  for (const index of unversioned) await unlessOptional(index, () => refresh(index.search, indicesOf(index.target)));
  // The engine makes a batch's changes only as the sink takes them, so these gather one batch at a time.
  let [entries, rejected] = [[] as DocumentEntry[], new Set<number>()];

  return {
    ...delivery,
    toChange(records, record, version) {
      try {
        const change = toChange(records, record, version);
        if (change) entries.push(...entriesOf(indices, change, records, record, unit));
        return change;
      } catch (fault) {
        const change = isBlamedOn("record", fault) && unlessRejected(() => intended?.(records, record, version));
        if (change) entries.push(...entriesOf(indices, change, records, record, unit));
        rejected.add(version);
        throw fault;
      }
    },
    sink: {
      sequential: sink.sequential,
      async write(changes) {
        [entries, rejected] = [[], new Set()];
        const [batch, failed] = [entries, rejected];
        // Making the changes fills `batch` and `failed`.
        const made = [...changes];
        for (const index of unversioned) await markJoined(index, batch);
        await state.documentIndex.add(batch, load);
        const receipt = await sink.write(made);
        for (const { version } of receipt.rejections) failed.add(version);
        if (failed.size > 0 && plan.target.idExpression) {
          const unwritten = batch.filter(({ output, version }) => output === "" && failed.has(version));
          await recordRejected(state, target, unwritten);
        }
        return receipt;
      },
    },
  };
}
