import type { Counters } from "../api/sync.ts";
import { sum } from "../core/collections.ts";
import { isBlamedOn } from "../core/fault.ts";
import type { Records } from "../core/records.ts";
import type { ToChange } from "./addressing.ts";
import { addCounters, assertBalanced } from "./counters.ts";
import type { FailurePolicy } from "./failure-policy.ts";
import type { Batch, Change, Claim, DeadLetter, Rejection, Sink } from "./ports.ts";

export interface Delivery<Position> {
  toChange: ToChange;
  sink: Sink;
  storeDeadLetters: (letters: DeadLetter[]) => Promise<void>;
  policy: FailurePolicy;
  claim: Claim<Position>;
  concurrency: number;
  onCheckpoint: () => void;
}

interface Written {
  counters: Counters;
  letters: DeadLetter[];
}

function deadLettersOf(rejections: Rejection[], parts: Records[], firstVersion: number): DeadLetter[] {
  return rejections
    .sort((first, second) => first.version - second.version)
    .map((rejection) => {
      let record = rejection.version - firstVersion;
      for (const records of parts) {
        if (record < records.count) return { ...rejection, records, record };
        record -= records.count;
      }
      throw new RangeError("The sink rejected a record that is not in the batch.");
    });
}

async function write(parts: Records[], firstVersion: number, toChange: ToChange, sink: Sink): Promise<Written> {
  const rejections: Rejection[] = [];
  let filtered = 0;
  function* changes(): Generator<Change> {
    let version = firstVersion;
    for (const records of parts) {
      for (let record = 0; record < records.count; record++, version++) {
        let change;
        try {
          change = toChange(records, record, version);
        } catch (fault) {
          if (!isBlamedOn("record", fault)) throw fault;
          rejections.push({ version, fault });
          continue;
        }
        if (change) yield change;
        else filtered++;
      }
    }
  }

  const { written, superseded, ...receipt } = await sink.write(changes());
  const letters = deadLettersOf(rejections.concat(receipt.rejections), parts, firstVersion);
  const counters = {
    read: sum(parts, ({ count }) => count),
    written,
    superseded,
    filtered,
    deadLettered: letters.length,
  };
  assertBalanced(counters);
  return { counters, letters };
}

async function commit<Position>(
  batch: Batch<Position>,
  { counters, letters }: Written,
  delivery: Delivery<Position>,
): Promise<void> {
  const { claim } = delivery;
  delivery.policy.check(counters, letters, batch.last);
  await delivery.storeDeadLetters(letters);
  await batch.settle?.();
  await claim.save(batch.resumeAt, addCounters(claim.counters, counters), batch.last);
  delivery.onCheckpoint();
}

/**
 * Writes several batches at once and commits them in order, so a checkpoint covers a contiguous, durable prefix.
 * Any fault ends the delivery, with no write left in flight; the caller starts again from the checkpoint.
 */
export async function deliver<Position>(
  batches: AsyncIterable<Batch<Position>>,
  delivery: Delivery<Position>,
): Promise<void> {
  const { claim, toChange, sink } = delivery;
  const room = sink.sequential ? 1 : delivery.concurrency;
  const inFlight: { written: Promise<Written>; committed: Promise<void> }[] = [];
  let committed = Promise.resolve();
  const failure = new AbortController();
  try {
    for await (const batch of batches) {
      failure.signal.throwIfAborted();
      const written = write(batch.parts, await claim.stamp(sum(batch.parts, ({ count }) => count)), toChange, sink);
      committed = committed.then(async () => commit(batch, await written, delivery));
      for (const step of [written, committed]) step.catch((error: unknown) => failure.abort(error));
      inFlight.push({ written, committed });
      if (inFlight.length >= room) await inFlight.shift()?.committed;
    }
  } finally {
    await Promise.allSettled(inFlight.map(({ written }) => written));
    await committed;
  }
}
