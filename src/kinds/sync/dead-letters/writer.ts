// Writes replayed records to the target, and never over anything newer.
import { indicesOf, type Target } from "../../../api/target.ts";
import { at, chunks } from "../../../core/collections.ts";
import { digest } from "../../../core/digest.ts";
import { messageOf } from "../../../core/fault.ts";
import { type Document, merge, parseExact } from "../../../core/json.ts";
import type { SearchClient } from "../../../elasticsearch/client.ts";
import { getDocuments, type Hit } from "../../../elasticsearch/documents.ts";
import { IndexSink } from "../../../elasticsearch/index-sink.ts";
import { TargetIndices } from "../../../elasticsearch/target-indices.ts";
import type { Change } from "../../../engine/ports.ts";
import type { UnitClaim } from "../../../state/claim.ts";
import type { WorkerContext } from "../../host.ts";
import type { SyncPlan } from "../plan.ts";
import { type DeadLetterDecoder, left, SUPERSEDED, type Verdict } from "./decoder.ts";

export interface Replay {
  plan: SyncPlan;
  search: SearchClient;
  context: WorkerContext;
  decoder: DeadLetterDecoder;
  claim: UnitClaim<unknown>;
}

/** Stored documents can be far larger than their records. */
const DOCUMENTS_AT_ONCE = 50;
const WRITTEN: Verdict = { fate: "written" };
const MAY_BE_NEWER = "The document has other values, and under Upsert nothing tells which are newer.";

/** Whether merging a change would take away or alter anything that the document has. */
function conflicts({ source }: Change, current: Hit | undefined): boolean {
  if (!current || source === undefined) return current !== undefined;
  const patch = parseExact(source.toString()) as Document;
  return digest(merge(current._source, patch)) !== digest(merge(patch, current._source));
}

/** The documents of the changes, or undefined where there is none. It leaves out those of which the target cannot say. */
async function* currentOf({ search, decoder }: Replay, changes: Change[]): AsyncGenerator<[Change, Hit | undefined]> {
  if (!indicesOf(decoder.target)) return;
  for (const own of Map.groupBy(changes, ({ index }) => index).values()) {
    for (const some of chunks(own, DOCUMENTS_AT_ONCE)) {
      const hits = await getDocuments(search, some).catch((error: unknown) => {
        // An alias that rolls over cannot be read by id.
        if (messageOf(error).includes("more than one index")) return [];
        throw error;
      });
      for (const [place, hit] of hits.entries()) yield [at(some, place), hit];
    }
  }
}

/** One verdict for each change. */
export async function writeToTarget({ search, decoder, plan, claim }: Replay, changes: Change[]): Promise<Verdict[]> {
  const [{ target }, verdicts] = [decoder, changes.map(() => WRITTEN)];
  if (!indicesOf(target) || changes.length === 0) return verdicts;
  const original = ({ version }: Change): Change => at(changes, version);

  async function holdBack(some: Change[], current: (Hit | undefined)[]): Promise<Set<Change>> {
    const doubtful = some.filter((change, place) => conflicts(change, current[place]));
    const confirmed = await decoder.currentAmong?.(doubtful.map(original));
    const mayBeOlder = doubtful.filter((change) => !confirmed?.has(original(change)));
    for (const { version } of mayBeOlder) verdicts[version] = left(MAY_BE_NEWER);
    // Their deletes could have no condition, and so might take a document that has just been written.
    const absent = some.filter(({ source }, place) => source === undefined && !current[place]);
    return new Set([...mayBeOlder, ...absent]);
  }

  const indices = new TargetIndices(search, target, { identity: plan.identity });
  const sink = new IndexSink(search, target, indices, () => claim.confirm(), undefined, {
    versionOf: (place) => at(changes, place).version,
    onSuperseded: (places) => places.forEach((place) => (verdicts[place] = SUPERSEDED)),
    holdBack,
  });
  const { rejections } = await sink.write(changes.map((change, place) => ({ ...change, version: place })));
  for (const { version, fault } of rejections) verdicts[version] = { fate: "failed", fault };
  return verdicts;
}

/** Those of the changes whose documents the target is known to hold. */
export async function heldAmong(replay: Replay, changes: Change[]): Promise<Set<Change>> {
  const held = new Set<Change>();
  for await (const [change, current] of currentOf(replay, changes)) if (current) held.add(change);
  return held;
}

/** For records that the target took and an output rejected: whether each is still what the target holds. */
export async function recheck(replay: Replay, changes: Change[]): Promise<Verdict[]> {
  const { target } = replay.decoder;
  const doubtful = changes.filter(({ source }) => target.action !== "Create" || source === undefined);
  const verdicts = new Map<Change, Verdict>();
  for await (const [change, current] of currentOf(replay, doubtful)) {
    verdicts.set(change, verdictOn(change, current, target));
  }
  return changes.map((change) => verdicts.get(change) ?? WRITTEN);
}

function verdictOn(change: Change, current: Hit | undefined, { action }: Target): Verdict {
  if (!current) return change.source === undefined ? WRITTEN : left("Its document is no longer in the index.");
  if (action === "Upsert") return conflicts(change, current) ? left(MAY_BE_NEWER) : WRITTEN;
  return action === "Create" || current._version > change.version ? SUPERSEDED : WRITTEN;
}
