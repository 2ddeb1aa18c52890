// What makes changes of records, and how it is called when a step may wait.
import { at, range } from "../core/collections.ts";
import { type Fault, isBlamedOn, unlessRejected } from "../core/fault.ts";
import type { Records } from "../core/records.ts";
import type { Split } from "./pieces.ts";
import type { Change } from "./ports.ts";
import { inStage, type Limits, orThrow } from "./stage.ts";

export type Addressed = Pick<
  Records,
  "id" | "meta" | "document" | "json" | "kindOf" | "columnsOf" | "isState" | "pieceOf"
>;

export interface ToChange {
  /** Gives undefined for a record that is filtered out, and throws a Fault for a bad one. */
  (records: Addressed, record: number, version: number): Change | undefined;
  /** Set if the transforms have a `split`. Changes can then be made only of the records that this gives. */
  split?: Split;
  /**
   * Set if a step waits. The function can then be called only within the stage, or once for each record that this has
   * prepared. It prepares the records in order, and yields the number in each portion.
   */
  prepare?: (parts: Records[], limits: Limits) => AsyncIterable<number>;
  /** The change that a rejected record was meant to make, as far as the steps that do not fail on it can tell. */
  intended?: (records: Addressed, record: number, version: number) => Change | undefined;
}

const sizeOf = (change: Change | undefined): number => change?.source?.length ?? 0;

/** A record that `prepare` found bad. */
class Rejected {
  readonly fault: Fault;
  readonly intended?: Change;

  constructor(fault: Fault, intended: Change | undefined) {
    this.fault = fault;
    this.intended = intended;
  }
}

/** The engine and what wraps its `toChange` cannot wait, so the stage makes the changes just before they are asked for. */
export function withPreparation(make: ToChange): ToChange {
  const prepared = new WeakMap<Addressed, (Change | Rejected | null | undefined)[]>();
  function outcomeOf(records: Records, record: number): Change | Rejected | null {
    try {
      return make(records, record, 0) ?? null;
    } catch (fault) {
      if (!isBlamedOn("record", fault)) throw fault;
      return new Rejected(
        fault,
        unlessRejected(() => make.intended?.(records, record, 0)),
      );
    }
  }

  const toChange: ToChange = (records, record, version) => {
    const outcomes = prepared.get(records);
    const outcome = outcomes?.[record];
    if (!outcomes || outcome === undefined) return make(records, record, version);
    if (outcome instanceof Rejected) throw outcome.fault;
    // The batch outlives its portions, so it must not keep their changes.
    outcomes[record] = undefined;
    if (outcome) outcome.version = version;
    return outcome ?? undefined;
  };
  toChange.split = make.split;
  toChange.intended = (records, record, version) => {
    const outcome = prepared.get(records)?.[record];
    if (!(outcome instanceof Rejected)) return make.intended?.(records, record, version);
    return outcome.intended && { ...outcome.intended, version };
  };
  toChange.prepare = async function* (parts, limits) {
    const [partOf, recordOf]: [Records[], number[]] = [[], []];
    for (const records of parts) {
      prepared.set(records, []);
      for (let record = 0; record < records.count; record++) {
        partOf.push(records);
        recordOf.push(record);
      }
    }
    const portions = inStage(partOf.length, (item) => outcomeOf(at(partOf, item), at(recordOf, item)), {
      ...limits,
      sizeOf: (outcome) => (outcome instanceof Rejected ? 0 : sizeOf(outcome ?? undefined)),
    });
    let item = 0;
    for await (const outcomes of portions) {
      const { length } = outcomes;
      for (const outcome of outcomes.splice(0)) prepared.get(at(partOf, item++))?.push(orThrow(outcome));
      yield length;
    }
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
