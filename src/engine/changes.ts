// What makes changes of records, and how it is called when a step may wait.
import { at, range, sum } from "../core/collections.ts";
import { type Fault, isBlamedOn, unlessRejected } from "../core/fault.ts";
import type { Records } from "../core/records.ts";
import { Waiting } from "../transforms/waiting.ts";
import type { Split } from "./pieces.ts";
import { weightOf } from "./portions.ts";
import type { Change } from "./ports.ts";
import { attempt, inStage, orThrow } from "./stage.ts";

export type Addressed = Pick<
  Records,
  "id" | "meta" | "document" | "json" | "kindOf" | "columnsOf" | "isState" | "pieceOf"
>;

/**
 * Yields a function for each portion of a batch. Each call of that prepares the next record, whose change must be taken
 * at once, or else gives false to end the portion.
 */
export type Prepare<Part> = (
  parts: Part[],
  limits: { maxBytes: number; signal?: AbortSignal },
) => AsyncIterable<() => boolean>;

export interface ToChange {
  /** Gives undefined for a record that is filtered out, and throws a Fault for a bad one. */
  (records: Addressed, record: number, version: number): Change | undefined;
  /** Set if the transforms have a `split`. Changes can then be made only of the records that this gives. */
  split?: Split;
  /** Set if a step waits. The function can then be called only within the stage, or for a record that this has prepared. */
  prepare?: Prepare<Records>;
  /** Called just after a record is rejected. It gives the change that was meant, as far as the other steps can tell. */
  intended?: (records: Addressed, record: number, version: number) => Change | undefined;
}

/** Steps make most batches a little larger, which is no reason for a second bulk request. */
const OVERRUN = 2;

export const sizeOf = (outcome: Change | Fault | Rejected | undefined): number =>
  (outcome as Change | undefined)?.source?.length ?? 0;

const weightIn = (outcome: Parameters<typeof sizeOf>[0]): number => weightOf(sizeOf(outcome));

/** A record that `prepare` found bad. */
class Rejected {
  readonly fault: Fault;
  readonly intended?: Change;

  constructor(fault: Fault, intended: Change | undefined) {
    this.fault = fault;
    this.intended = intended;
  }
}

/** The engine and what wraps its `toChange` cannot wait, so each change is made just before it is asked for. */
export function withPreparation(make: ToChange): ToChange {
  /** For the record that was prepared last. */
  let prepared: Change | Rejected | undefined;
  let isPrepared = false;
  /** Whether the last batch found all its answers cached. */
  let isWarm = false;
  function outcomeOf(records: Records, record: number): typeof prepared {
    try {
      // A version is too large for a small integer, and V8 would have to lay each change out again to store it.
      return make(records, record, NaN);
    } catch (fault) {
      if (!isBlamedOn("record", fault)) throw fault;
      return new Rejected(
        fault,
        unlessRejected(() => make.intended?.(records, record, 0)),
      );
    }
  }
  function offer(outcome: typeof prepared | Fault): true {
    prepared = orThrow(outcome);
    return (isPrepared = true);
  }

  const toChange: ToChange = (records, record, version) => {
    if (!isPrepared) return make(records, record, version);
    isPrepared = false;
    if (prepared instanceof Rejected) throw prepared.fault;
    if (prepared) prepared.version = version;
    return prepared;
  };
  toChange.split = make.split;
  toChange.intended = (_records, _record, version) =>
    prepared instanceof Rejected ? prepared.intended && { ...prepared.intended, version } : undefined;
  toChange.prepare = async function* (parts, { signal, ...limits }) {
    const maxBytes = OVERRUN * limits.maxBytes;
    const count = sum(parts, (records) => records.count);
    let [part, start] = [0, 0];
    function work(item: number): typeof prepared {
      while (item < start) start -= at(parts, --part).count;
      while (item >= start + at(parts, part).count) start += at(parts, part++).count;
      return outcomeOf(at(parts, part), item - start);
    }

    // While no record waits, each change goes to the sink as it is made. Held, they would burden the garbage collector.
    let next = 0;
    while (isWarm && next < count) {
      let bytes = 0;
      yield () => {
        if (bytes >= maxBytes) return false;
        const outcome = attempt(work, next);
        if (outcome instanceof Waiting) return (isWarm = false);
        bytes += weightIn(outcome);
        next++;
        return offer(outcome);
      };
    }
    if (next === count) return;

    let hasWaited = false;
    const options = { maxBytes, signal, sizeOf: weightIn, onAnswers: () => (hasWaited = true) };
    for await (const outcomes of inStage(count - next, (item) => work(next + item), options)) {
      outcomes.reverse();
      yield () => outcomes.length > 0 && offer(outcomes.pop());
    }
    isWarm = !hasWaited;
  };
  return toChange;
}

export interface Outcome {
  /** The pieces, if the transforms have a `split`. */
  records: Records;
  record: number;
  /** It has the version 0. Undefined for a record that is filtered out. */
  change: Change | Fault | undefined;
}

/** For a reader that does not deliver: what becomes of each record that `isWanted`, in order and a portion at a time. */
export async function* outcomesOf(
  toChange: ToChange,
  read: Records,
  isWanted: (records: Records, record: number) => boolean = () => true,
): AsyncGenerator<Outcome[]> {
  const records = (await toChange.split?.(read)) ?? read;
  const wanted = range(records.count).filter((record) => isWanted(records, record));
  let next = 0;
  for await (const changes of inStage(wanted.length, (item) => toChange(records, at(wanted, item), 0), { sizeOf })) {
    yield changes.map((change) => ({ records, record: at(wanted, next++), change }));
  }
}
