// Sends one page of dead letters through the current transforms to the target and the outputs.
import { at, chunks } from "../../../core/collections.ts";
import { Fault, isBlamedOn } from "../../../core/fault.ts";
import type { Traceable } from "../../../core/records.ts";
import { NOTHING_COUNTED } from "../../../engine/counters.ts";
import { STALL_DEAD_LETTER } from "../../../engine/failure-policy.ts";
import { addressOf, type Change, type DeadLetter } from "../../../engine/ports.ts";
import { withoutQuotation } from "../../../state/dead-letter-content.ts";
import { DEAD_LETTER_FORMAT, type DeadLetterEntry, DeadLetterStore } from "../../../state/dead-letter-store.ts";
import { hidesValues, isOutdated, withoutLookedUp } from "../../../state/hidden-values.ts";
import { Tombstones } from "../../../state/tombstones.ts";
import { Destinations } from "../delivery.ts";
import type { OutputPlan } from "../outputs.ts";
import { left, SUPERSEDED, TRUNCATED, type Verdict } from "./decoder.ts";
import { heldAmong, recheck, type Replay, writeToTarget } from "./writer.ts";

/** A record, or a piece of one, that is to be written. It has a verdict once nothing more is to be done for it. */
interface Candidate {
  entry: DeadLetterEntry;
  records: Traceable;
  change: Change;
  verdict?: Verdict;
}

/** A dead letter shares the first of these fates that any of its pieces meets. */
const FATES: Verdict["fate"][] = ["failed", "left", "written", "superseded", "filtered"];
/** A record may be split into very many pieces. */
const CHANGES_AT_ONCE = 2000;
const FILTERED: Verdict = { fate: "filtered" };

const WITHHELD = left(
  "The dead letter lacks part of its record, which may hold what a remove, keep, hash or mask step keeps out. Read or send the record again from its source, and purge this.",
);
const STEPS_CHANGED = left(
  "It holds its record as it was after the last hash or mask step, and the steps up to that one have changed.",
);
const MAY_BE_DELETED = left(
  "An earlier release stored it, and did not note whether deleteWhen deleted its document later.",
);

const changesIn = (candidates: Candidate[]): Change[] => candidates.map(({ change }) => change);

/** Leaves out those whose documents were deleted after they were read. */
async function undeleted(candidates: Candidate[], replay: Replay): Promise<Candidate[]> {
  const { plan, search, decoder } = replay;
  if (decoder.rereadsSource) return candidates;
  const superseded = await new Tombstones(search, plan.identity).supersededAmong(changesIn(candidates));
  const predatesTombstones = ({ entry, change }: Candidate): boolean =>
    entry.format < DEAD_LETTER_FORMAT && decoder.target.deleteWhen !== undefined && change.source !== undefined;
  const held = await heldAmong(replay, changesIn(candidates.filter(predatesTombstones)));
  for (const candidate of candidates) {
    if (superseded.has(candidate.change)) candidate.verdict = SUPERSEDED;
    else if (predatesTombstones(candidate) && !held.has(candidate.change)) candidate.verdict = MAY_BE_DELETED;
  }
  return candidates.filter(({ verdict }) => !verdict);
}

/** A record that is read again has its values in the clear, and a step's fault may quote one. */
function withNothingHidden(fault: Fault, { decoder, plan }: Replay): Fault {
  const safe = withoutLookedUp(fault, plan.transforms);
  if (!decoder.rereadsSource || !plan.transforms.some(hidesValues)) return safe;
  return new Fault(fault.blame, fault.reason, withoutQuotation(safe.message), fault.where);
}

async function decodeAll(entries: DeadLetterEntry[], replay: Replay): Promise<(Candidate | Verdict)[][]> {
  function obstacleTo({ id, position }: DeadLetterEntry): Verdict | undefined {
    if (id === STALL_DEAD_LETTER) return left("The sync itself tries it again.");
    return !replay.decoder.rereadsSource && isOutdated(position, replay.plan.transforms) ? STEPS_CHANGED : undefined;
  }
  const decode = await replay.decoder.forPage(entries.filter((entry) => !obstacleTo(entry)));
  return Array.fromAsync(entries, async (entry): Promise<(Candidate | Verdict)[]> => {
    const obstacle = obstacleTo(entry);
    if (obstacle) return [obstacle];
    try {
      return [await decode(entry)].flat().map((decoded) => {
        if ("fault" in decoded) return { ...decoded, fault: withNothingHidden(decoded.fault, replay) };
        if ("fate" in decoded) return decoded === TRUNCATED && entry.withheld ? WITHHELD : decoded;
        return decoded.change ? { entry, records: decoded.records, change: decoded.change } : FILTERED;
      });
    } catch (fault) {
      if (!isBlamedOn("record", fault)) throw fault;
      return [{ fate: "failed", fault: withNothingHidden(fault, replay) }];
    }
  });
}

/**
 * An output's receipt names a record by its version, which dead letters from different pods, or a record's pieces, can
 * share. So those go in separate rounds. The changes of one document keep their order.
 */
function withDistinctVersions(candidates: Candidate[]): Candidate[][] {
  const rounds: Candidate[][] = [];
  const [nextOfVersion, lastOfAddress] = [new Map<number, number>(), new Map<string, number>()];
  for (const candidate of candidates) {
    const [{ version }, address] = [candidate.change, addressOf(candidate.change)];
    const round = Math.max(nextOfVersion.get(version) ?? 0, lastOfAddress.get(address) ?? 0);
    nextOfVersion.set(version, round + 1);
    lastOfAddress.set(address, round);
    (rounds[round] ??= []).push(candidate);
  }
  return rounds;
}

/** Gives the dead letters of what the outputs reject. */
async function sendToOutputs(candidates: Candidate[], outputs: OutputPlan[], replay: Replay): Promise<DeadLetter[]> {
  if (candidates.length === 0 || outputs.length === 0) return [];
  const { search, context, claim } = replay;
  // These records have failed once, so another failure is no reason to stall.
  const plan = { ...replay.plan, outputs, onError: "DeadLetter", maxFailedPercent: 100 } as const;
  await using destinations = await Destinations.open(plan, search, context);
  const delivery = destinations.deliveryFor(claim, {
    history: NOTHING_COUNTED,
    toChange: () => undefined,
    onCheckpoint: () => undefined,
  });
  const rounds = withDistinctVersions(candidates);
  const sent = await Array.fromAsync(rounds, (round) => {
    const passed = round.map(({ records, change }) => ({ records, change, record: 0 }));
    return delivery.outputs.send(passed, round === rounds.at(-1));
  });
  return sent.flatMap(({ deadLetters }) => deadLetters);
}

/** For the target's dead letters. An output that then rejects the record makes a dead letter of its own. */
async function toTarget(candidates: Candidate[], replay: Replay): Promise<void> {
  const { plan, search } = replay;
  const found = await writeToTarget(replay, changesIn(candidates));
  candidates.forEach((candidate, place) => (candidate.verdict = at(found, place)));
  const written = candidates.filter(({ verdict }) => verdict?.fate === "written");
  const deletes = changesIn(written).filter(({ source }) => source === undefined);
  if (!replay.decoder.rereadsSource) await new Tombstones(search, plan.identity).record(deletes);
  const versions = new Map(written.map(({ records, entry }) => [records, entry.version]));
  // It names no piece, since it may replace an earlier dead letter that named others.
  const rejected = (await sendToOutputs(written, plan.outputs, replay)).map((deadLetter) => ({
    ...deadLetter,
    records: deadLetter.records.pieceOf?.(0).records ?? deadLetter.records,
    version: versions.get(deadLetter.records) ?? deadLetter.version,
  }));
  await new DeadLetterStore(search, plan.identity, plan).store(rejected);
}

/** The dead letters of one output go to it alone, since everything else has had their records. */
async function toOutput(candidates: Candidate[], output: OutputPlan, replay: Replay): Promise<void> {
  const found = await recheck(replay, changesIn(candidates));
  candidates.forEach((candidate, place) => (candidate.verdict = at(found, place)));
  const current = candidates.filter(({ verdict }) => verdict?.fate === "written");
  // As a required output that takes loads, so that it says what became of each record.
  const rejected = await sendToOutputs(current, [{ ...output, required: true, includeLoads: true }], replay);
  const faults = new Map(rejected.map(({ records, fault }) => [records, fault]));
  for (const candidate of current) {
    const fault = faults.get(candidate.records);
    if (fault) candidate.verdict = { fate: "failed", fault };
  }
}

function verdictOn(pieces: (Candidate | Verdict)[]): Verdict {
  const verdicts = pieces.map((piece) => ("fate" in piece ? piece : piece.verdict));
  return FATES.map((fate) => verdicts.find((verdict) => verdict?.fate === fate)).find(Boolean) ?? FILTERED;
}

export async function replayPage(entries: DeadLetterEntry[], replay: Replay): Promise<Map<DeadLetterEntry, Verdict>> {
  const verdicts = new Map<DeadLetterEntry, Verdict>();
  for (const [name, own] of Map.groupBy(entries, (entry) => entry.output)) {
    const output = replay.plan.outputs.find((each) => each.name === name);
    if (name !== undefined && !output) {
      for (const entry of own) verdicts.set(entry, left("Its output is no longer in the spec."));
      continue;
    }
    const decoded = await decodeAll(own, replay);
    const pieces = decoded.flat().filter((piece) => "change" in piece);
    for (const some of chunks(pieces, CHANGES_AT_ONCE)) {
      const candidates = await undeleted(some, replay);
      await (output ? toOutput(candidates, output, replay) : toTarget(candidates, replay));
    }
    own.forEach((entry, place) => verdicts.set(entry, verdictOn(at(decoded, place))));
  }
  return verdicts;
}
