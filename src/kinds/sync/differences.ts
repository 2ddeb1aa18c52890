// Says in status how an index differs from its source while its sync goes on.
import { type Degradation, degradedCondition, type Outcome, type ResourceEvent } from "../../api/conditions.ts";
import type { Counters, StepInputStatus, SyncStatus } from "../../api/sync.ts";
import { plural } from "../../core/units.ts";
import type { Lineage } from "../../elasticsearch/lineage.ts";
import { wasDeleted, wasRecreated } from "../../elasticsearch/target-indices.ts";
import { NOTHING_COUNTED } from "../../engine/counters.ts";
import { deadLettersCounted } from "./loads.ts";

type Status = Partial<SyncStatus>;

const RECENT_RECORDS = 10_000;
const TOLERATED_SHARE = 0.01;
const SHOWN_INDICES = 10;

export function deletedAmong(known: Iterable<[string, Lineage]>): SyncStatus["deletedIndices"] {
  const deleted = [...known].filter(([, lineage]) => wasDeleted(lineage));
  const recreated = deleted.filter(([, lineage]) => wasRecreated(lineage)).map(([name]) => name);
  return deleted.length > 0 ? { count: deleted.length, recreated: recreated.sort().slice(-SHOWN_INDICES) } : undefined;
}

/** Estimates the dead letters among the last RECENT_RECORDS records, as a moving average kept in status. */
function recentOf(counters: Counters, previous: Status): SyncStatus["recent"] {
  const before = previous.counters ?? NOTHING_COUNTED;
  const added = Math.max(0, counters.read - before.read);
  if (added === 0) return previous.recent;
  const old = previous.recent ?? { read: Math.min(before.read, RECENT_RECORDS), deadLettered: 0 };
  const kept = Math.min(old.read, Math.max(0, RECENT_RECORDS - added));
  // Rounding each step would keep a few failures for ever, or lose them at once.
  const faded = kept === old.read ? old.deadLettered : Math.round((1000 * old.deadLettered * kept) / old.read) / 1000;
  const deadLettered = faded + Math.max(0, deadLettersCounted(counters) - deadLettersCounted(before));
  return deadLettered >= 1 ? { read: kept + added, deadLettered } : undefined;
}

/** Dead letters that have been replayed, purged or corrected at the source no longer count. */
function manyDeadLetters({ counters, recent, deadLetters }: Status): Degradation | undefined {
  if (!counters) return undefined;
  const stored = deadLetters?.count ?? Infinity;
  const tallies = [{ read: counters.read, deadLettered: deadLettersCounted(counters) }, recent ?? []].flat();
  if (!tallies.some(({ read, deadLettered }) => Math.min(stored, deadLettered) > TOLERATED_SHARE * read)) {
    return undefined;
  }
  const message =
    'Over 1% of records are dead letters. See why with "tributary dead-letters show NAME", then replay or purge them.';
  return { reason: "ManyDeadLetters", message };
}

function describeGaps({ load, deletedIndices }: Status): string {
  const restored =
    load?.cause === "TargetRestored" &&
    ` The index was restored from a snapshot before ${load.startTime}, and the source was read again. What the source no longer holds is as the snapshot had it.`;
  const deleted =
    deletedIndices &&
    ` ${plural(deletedIndices.count, "index", "indices")} that it wrote to went missing; only a reset reads those records again.`;
  return [restored, deleted].filter(Boolean).join("");
}

function recreationEvents({ deletedIndices }: Status, previous: Status): ResourceEvent[] {
  return (deletedIndices?.recreated ?? [])
    .filter((name) => !previous.deletedIndices?.recreated.includes(name))
    .map((name) => ({
      type: "Warning",
      reason: "IndexRecreated",
      message: `"${name}" had been deleted, and a late record has made it again. Its earlier records were not read again.`,
      repeats: true,
    }));
}

/** A worker that cannot refresh a data file or a key goes on with the one that it has. */
function staleInputs({ stepInputs = [] }: Status): Degradation | undefined {
  const stale = stepInputs.find(({ problem }) => problem !== undefined);
  const message = `${stale?.step ?? ""} goes on with what it loaded last. ${stale?.problem ?? ""}`;
  return stale && { reason: "StaleStepInput", message };
}

/** While a load is replacing them, the sync is not Ready in any case. */
function mixedModels({ outdatedVectors }: Status, { state }: Outcome<Status>): Degradation | undefined {
  if (!outdatedVectors || state !== "ready") return undefined;
  const problem = `The vectors of ${plural(outdatedVectors, "document")} are from another model than the spec names, so a search ranks those wrongly.`;
  return { reason: "MixedModels", message: `${problem} Have their records read again, as by a reset, or delete them.` };
}

/** Joins all that is found into one condition, which has the first's reason, and an Event if that reason is new. */
function degradedBy(outcome: Outcome<Status>, previous: Status, others: (Degradation | undefined)[]): Outcome<Status> {
  const found = [outcome.degraded, ...others].filter((each) => !!each);
  if (!found[0]) return { ...outcome, degraded: false };
  const degraded = { reason: found[0].reason, message: found.map(({ message }) => message).join(" ") };
  const isNew = degraded.reason !== degradedCondition({ status: previous })?.reason;
  const warnings: ResourceEvent[] = isNew ? [{ type: "Warning", ...degraded, repeats: true }] : [];
  return { ...outcome, degraded, events: [...(outcome.events ?? []), ...warnings] };
}

/** What all pods say, once each, and in an order that does not depend on which answered first. */
export function distinctInputs(inputs: StepInputStatus[]): Status["stepInputs"] {
  const texts = new Set(inputs.map((input) => JSON.stringify(input)));
  return texts.size > 0 ? [...texts].sort().map((text) => JSON.parse(text) as StepInputStatus) : undefined;
}

/** For a sync that writes to no index. */
export const withStaleInputs = (outcome: Outcome<Status>, previous: Status): Outcome<Status> =>
  degradedBy(outcome, previous, [staleInputs(outcome.status ?? {})]);

/** `outcome.status` has this pass's counters and dead letters. */
export function withDifferences(outcome: Outcome<Status>, previous: Status): Outcome<Status> {
  if (!outcome.status?.counters) return outcome;
  const ofSameLoad = previous.load?.id === outcome.status.load?.id ? previous : {};
  const status = { ...outcome.status, recent: recentOf(outcome.status.counters, ofSameLoad) };
  const events = [...(outcome.events ?? []), ...recreationEvents(status, ofSameLoad)];
  const message = outcome.message + (outcome.state === "ready" ? describeGaps(status) : "");
  return degradedBy({ ...outcome, message, status, events }, previous, [
    mixedModels(status, outcome),
    manyDeadLetters(status),
    staleInputs(status),
  ]);
}
