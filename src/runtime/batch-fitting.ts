import type { BatchSpec } from "../api/sync.ts";
import { amountOf } from "../core/units.ts";

/** A batch is in memory as source bytes, as objects and as a request, and as garbage until it is collected. */
const MEMORY_PER_BYTE = 16;
const MEMORY_PER_RECORD = 800;
/** Below these, checkpoints would cost more than the writes. */
const SMALLEST = { bytes: 256 * 1024, records: 1000 };

/** Shrinks batches until those in flight and the one being read fit the memory. If that is not enough, fewer fly. */
export function fittedBatch<Batch extends BatchSpec>(batch: Batch, memory: number): Batch {
  const costOf = (bytes: number, records: number): number => MEMORY_PER_BYTE * bytes + MEMORY_PER_RECORD * records;
  const wanted = amountOf(batch.maxBytes);
  const share = memory / ((batch.concurrency + 1) * costOf(wanted, batch.maxRecords));
  if (share >= 1) return batch;
  const shrunk = (size: number, least: number): number => Math.max(Math.min(size, least), Math.floor(size * share));
  const [bytes, maxRecords] = [shrunk(wanted, SMALLEST.bytes), shrunk(batch.maxRecords, SMALLEST.records)];
  const concurrency = Math.max(1, Math.min(batch.concurrency, Math.floor(memory / costOf(bytes, maxRecords)) - 1));
  return { ...batch, maxBytes: `${Math.floor(bytes / 1024)}Ki`, maxRecords, concurrency };
}
