import type { Counters, SyncSpec } from "../api/sync.ts";
import { excerpt, Fault } from "../core/fault.ts";
import type { DeadLetter } from "./ports.ts";

/** The failure rate covers about this many good records. With no bound, a long healthy run would hide failures. */
const WINDOW = 10_000;
/** This many failures never stall a sync while more records are to come. */
const TOLERATED_FAILURES = 4;
const BEFORE_FILTERING = new Set(["InvalidRecord", "RecordTooLarge", "FilterFailed"]);

class FailureRate {
  #good: number;
  #failed = 0;

  constructor(good: number) {
    this.#good = Math.min(good, WINDOW);
  }

  /** Adds a batch, and gives the recent share of failures. */
  add(good: number, failed: number): { failed: number; percent: number } {
    const kept = Math.min(1, WINDOW / this.#good);
    this.#good = this.#good * kept + good;
    this.#failed = this.#failed * kept + failed;
    return { failed: this.#failed, percent: (100 * this.#failed) / (this.#failed + this.#good) };
  }
}

/** Only for a terminal, never for a log or a status: it may quote the record. */
export function describeDeadLetter({ records, record, fault }: DeadLetter): string {
  // Headers can hold a sender's credentials.
  const place = Object.entries(records.meta(record)).flatMap(([name, value]) =>
    ["headers", "hidden", "modified"].includes(name) || value === null || value === false
      ? []
      : `${name} ${excerpt(JSON.stringify(value))}`,
  );
  return `${place.join(", ")}: ${fault.message}`;
}

/** The id of the one dead letter that a stalled sync stores, to show what it stalls on. */
export const STALL_DEAD_LETTER = "_stall";
const POSITION_FIELDS = ["path", "line", "topic", "partition", "offset"];

/** Stops a sync at a bad record. Its message reaches status and logs, so only its dead letter has values. */
export class Stall extends Fault {
  readonly deadLetter: DeadLetter;

  constructor(reason: string, problem: string, remedy: string, deadLetter: DeadLetter) {
    const { records, record, fault, output } = deadLetter;
    const meta = records.meta(record);
    const place = POSITION_FIELDS.flatMap((name) =>
      meta[name] === undefined ? [] : `${name} ${JSON.stringify(meta[name])}`,
    );
    const cause = [output && `output "${output}"`, fault.where, ...place].filter(Boolean).join(", ");
    const example = `"tributary dead-letters show NAME ${STALL_DEAD_LETTER}" shows that record and why it fails.`;
    super("spec", reason, `${problem} ${fault.reason}${cause && ` (${cause})`}. ${example} ${remedy}`);
    this.deadLetter = { ...deadLetter, id: STALL_DEAD_LETTER };
  }
}

/** Decides whether a batch's bad records become dead letters or stall the sync. */
export class FailurePolicy {
  readonly #spec: Pick<SyncSpec, "onError" | "maxFailedPercent">;
  // One rate over all records read, and one over those that pass the filters. With a single rate, a filter that keeps
  // few records would either hide their failures or magnify a few unparsable lines.
  readonly #read: FailureRate;
  readonly #kept: FailureRate;

  constructor(spec: Pick<SyncSpec, "onError" | "maxFailedPercent">, history: Counters) {
    this.#spec = spec;
    this.#read = new FailureRate(history.read - history.deadLettered);
    this.#kept = new FailureRate(history.written + history.superseded);
  }

  check(counters: Counters, deadLetters: DeadLetter[], last: boolean): void {
    if (deadLetters[0] && this.#spec.onError === "Stall") {
      const remedy = "Fix the record or the spec, or set onError: DeadLetter.";
      throw new Stall("RecordRejected", "A record was rejected, with", remedy, deadLetters[0]);
    }
    const { early = [], late = [] } = Object.groupBy(deadLetters, ({ fault }) =>
      BEFORE_FILTERING.has(fault.reason) ? "early" : "late",
    );
    this.#checkRate(this.#read, counters.read - early.length, early, last);
    this.#checkRate(this.#kept, counters.written + counters.superseded, late, last);
  }

  #checkRate(rate: FailureRate, good: number, deadLetters: DeadLetter[], last: boolean): void {
    const { failed, percent } = rate.add(good, deadLetters.length);
    const { maxFailedPercent } = this.#spec;
    if (!deadLetters[0] || percent <= maxFailedPercent || (failed <= TOLERATED_FAILURES && !last)) return;
    const remedy = "Fix the spec, the mapping or the source, or raise maxFailedPercent.";
    throw new Stall(
      "TooManyFailures",
      `More than ${maxFailedPercent}% of records fail, one with`,
      remedy,
      deadLetters[0],
    );
  }
}
