import type { Counters } from "../api/sync.ts";
import { sum } from "../core/collections.ts";
import { isBlamedOn } from "../core/fault.ts";
import type { Records, Traceable } from "../core/records.ts";
import type { Prepare } from "./changes.ts";
import { addCounters, assertBalanced } from "./counters.ts";
import { type FailurePolicy, Stall } from "./failure-policy.ts";
import { Outputs, type Passed } from "./outputs.ts";
import { bySourceRecord } from "./pieces.ts";
import { bySize, writePortions } from "./portions.ts";
import type { Batch, Change, Claim, DeadLetter, Rejection, Sink } from "./ports.ts";

/** `split` and `prepare` are those of `ToChange`. */
export interface Growth<Part> {
  split?: (records: Part, signal?: AbortSignal) => Promise<Part>;
  prepare?: Prepare<Part>;
  /** Bounds what is written at once. */
  maxBytes: number;
  /** Aborts when the worker must stop writing. */
  signal?: AbortSignal;
}

/** Everything that `deliver` needs besides the source. */
export interface Delivery<Position, Part = Records> {
  /** Gives undefined for a record that is filtered out, and throws a Fault for a bad one. */
  toChange: (records: Part, record: number, version: number) => Change | undefined;
  /** Set if the transforms can make a batch grow. */
  growth?: Growth<Part>;
  sink: Sink;
  outputs: Outputs;
  /** Called before each checkpoint, even with none. It resolves once they are durable. */
  storeDeadLetters: (deadLetters: DeadLetter[]) => Promise<void>;
  /** Called when a batch passes the failure policy, to remove the dead letter that an earlier Stall stored. */
  clearStall?: () => Promise<void>;
  policy: FailurePolicy;
  claim: Claim<Position>;
  /** The most batches that may be written and not yet committed, or twice as many of those that `mayRunAhead`. */
  concurrency: number;
  /** Resolves once the rate limit lets this many records through. */
  admit: (records: number) => Promise<void>;
  /** What the steps have counted since the last call, such as the texts that they embedded. */
  takeStepCounts?: () => Counters[];
  /** Called last in each commit. */
  onCheckpoint: () => void;
}

interface Written {
  counters: Counters;
  deadLetters: DeadLetter[];
  /** The records to send to the outputs. Empty if the sync has none. */
  passed: Passed[];
  lastVersion?: number;
}

function deadLettersOf(rejections: Rejection[], parts: Traceable[], firstVersion: number): DeadLetter[] {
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

/**
 * A batch can wait for its answers longer than the server remembers a delete. So no later batch is sent before it,
 * though their requests may then overlap.
 */
interface Turn {
  /** Resolves once the sink has taken every change of the earlier batches. */
  begins: Promise<unknown>;
  end: () => void;
}

async function write<Position, Part extends Traceable>(
  parts: Part[],
  firstVersion: number,
  { toChange, growth, sink, outputs }: Delivery<Position, Part>,
  turn: Turn,
): Promise<Written> {
  const rejections: Rejection[] = [];
  const offered: Passed[] = [];
  const filteredDeletes: number[] = [];
  let filtered = 0;
  let [part, next, version] = [0, 0, firstVersion];
  /** The changes of the next records, for as long as those are ready. */
  function* changes(isReady?: () => boolean): Generator<Change> {
    for (let records = parts[part]; records; records = parts[++part], next = 0) {
      for (; next < records.count; next++, version++) {
        if (isReady?.() === false) return;
        let change;
        try {
          change = toChange(records, next, version);
        } catch (fault) {
          if (!isBlamedOn("record", fault)) throw fault;
          rejections.push({ version, fault });
          continue;
        }
        if (change && !outputs.isEmpty) offered.push({ change, records, record: next });
        if (change?.isFiltered) filteredDeletes.push(version);
        if (change) yield change;
        else filtered++;
      }
    }
    turn.end();
  }
  async function* portions({ prepare, ...limits }: Growth<Part>): AsyncGenerator<Iterable<Change>> {
    if (!prepare || parts.every(({ count }) => count === 0)) yield* bySize(changes(), limits.maxBytes);
    else {
      for await (const isReady of prepare(parts, limits)) {
        await turn.begins;
        yield changes(isReady);
      }
    }
  }

  const { written, superseded, ...receipt } = await (growth
    ? writePortions(sink, portions(growth))
    : sink.write(changes()));
  const deadLetters = deadLettersOf(rejections.concat(receipt.rejections), parts, firstVersion);
  const rejected = new Set(receipt.rejections.map(({ version }) => version));
  // The sink counts the delete that a filtered record makes as written or superseded. Count it as filtered instead.
  const moved = filteredDeletes.filter((version) => !rejected.has(version)).length;
  const counters = {
    read: sum(parts, ({ count }) => count),
    written: Math.max(0, written - moved),
    superseded: superseded + Math.min(0, written - moved),
    filtered: filtered + moved,
    deadLettered: deadLetters.length,
  };
  assertBalanced(counters);
  const passed = offered.filter(({ change }) => !rejected.has(change.version));
  const lastVersion = counters.read > 0 ? firstVersion + counters.read - 1 : undefined;
  return { counters, deadLetters, passed, lastVersion };
}

async function commit<Position, Part extends Traceable>(
  batch: Batch<Position, Part>,
  { counters, deadLetters, passed, lastVersion }: Written,
  delivery: Delivery<Position, Part>,
): Promise<void> {
  const { claim } = delivery;
  delivery.policy.check(counters, deadLetters, batch.last);
  const rejected = bySourceRecord(deadLetters);
  await delivery.storeDeadLetters(rejected);
  const sent = await delivery.outputs.send(passed, batch.closing ?? batch.done ?? false);
  await delivery.storeDeadLetters(bySourceRecord(sent.deadLetters));
  if (counters.read > 0 || batch.last) await delivery.clearStall?.();
  await batch.settle?.();
  await claim.save({
    position: batch.resumeAt,
    counters: addCounters(
      claim.counters,
      { ...counters, outputs: sent.counters },
      ...(delivery.takeStepCounts?.() ?? []),
    ),
    countedThrough: lastVersion,
    done: batch.done ?? false,
  });
  await batch.acknowledge?.(rejected);
  // Memory is freed early only if there are no outputs, since one may still hold the records' bytes.
  if (delivery.outputs.isEmpty) for (const records of batch.parts) records.releaseEarlier?.();
  delivery.onCheckpoint();
}

/**
 * Writes several batches at once and commits them in order, so a checkpoint covers a contiguous, durable prefix.
 * Any fault ends the delivery, with no write left in flight; the caller starts again from the checkpoint.
 * A source that waits for its next record must stop waiting once `failed` aborts.
 */
export async function deliver<Position, Part extends Traceable>(
  read: (failed: AbortSignal) => AsyncIterable<Batch<Position, Part>>,
  delivery: Delivery<Position, Part>,
): Promise<void> {
  const { claim, sink, growth } = delivery;
  const split = growth?.split;
  const maxInFlight = sink.sequential ? 1 : delivery.concurrency;
  const inFlight: { written: Promise<Written>; committed: Promise<void> }[] = [];
  const unanswered = new Set<Promise<unknown>>();
  // A batch that has grown, or that outputs have yet to get, holds much more than its source's bytes.
  const maxAhead = maxInFlight > 1 && !growth && delivery.outputs.isEmpty ? 2 * maxInFlight : maxInFlight;
  let committed = Promise.resolve();
  let taken = Promise.resolve();
  const failure = new AbortController();
  try {
    for await (const batch of read(failure.signal)) {
      const parts = split ? await Array.fromAsync(batch.parts, (part) => split(part, growth.signal)) : batch.parts;
      const records = sum(parts, ({ count }) => count);
      // Reading comes before this wait, so that the source's own round trips leave no gap between writes.
      while (inFlight.length >= (batch.mayRunAhead ? maxAhead : maxInFlight)) await inFlight.shift()?.committed;
      while (unanswered.size >= maxInFlight) await Promise.race(unanswered);
      await delivery.admit(records);
      failure.signal.throwIfAborted();
      const { promise: ended, resolve: end } = Promise.withResolvers<undefined>();
      const turn = { begins: taken, end: () => end(undefined) };
      const written = write(parts, await claim.reserveVersions(records), delivery, turn).finally(turn.end);
      taken = taken.then(() => ended);
      committed = committed.then(async () => commit(batch, await written, delivery));
      for (const step of [written, committed]) step.catch((error: unknown) => failure.abort(error));
      inFlight.push({ written, committed });
      const answered: Promise<unknown> = Promise.allSettled([written]).then(() => unanswered.delete(answered));
      unanswered.add(answered);
      if (batch.alone) await committed;
    }
  } finally {
    await Promise.allSettled(inFlight.map(({ written }) => written));
    await committed.catch(async (error: unknown) => {
      if (error instanceof Stall) await delivery.storeDeadLetters([error.deadLetter]);
      throw error;
    });
  }
}
