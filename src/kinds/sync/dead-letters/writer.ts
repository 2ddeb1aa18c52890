// Writes replayed records to the target, and never over anything newer.
import { indicesOf } from "../../../api/target.ts";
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

const WRITTEN: Verdict = { fate: "written" };
const MAY_BE_NEWER = "The document has other values, and under Upsert nothing tells which are newer.";

/** Whether merging a change would take away or alter anything that the document has. */
function conflicts({ source }: Change, current: Hit | undefined): boolean {
  if (!current || source === undefined) return current !== undefined;
  const patch = parseExact(source.toString()) as Document;
  return digest(merge(current._source, patch)) !== digest(merge(patch, current._source));
}

async function currentOf(search: SearchClient, change: Change): Promise<Hit | "unknown" | undefined> {
  try {
    return (await getDocuments(search, [change]))[0];
  } catch (error) {
    // An alias that rolls over cannot be read by id.
    if (messageOf(error).includes("more than one index")) return "unknown";
    throw error;
  }
}

async function send(replay: Replay, changes: Change[], beforeSend: () => Promise<void>): Promise<Verdict[]> {
  const { search, decoder, plan } = replay;
  const indices = new TargetIndices(search, decoder.target, { identity: plan.identity });
  const receipt = await new IndexSink(search, decoder.target, indices, beforeSend).write(changes);
  const faults = new Map(receipt.rejections.map(({ version, fault }) => [version, fault]));
  let { superseded } = receipt;
  return changes.map(({ version }) => {
    const fault = faults.get(version);
    if (fault) return { fate: "failed", fault };
    return superseded-- > 0 ? SUPERSEDED : WRITTEN;
  });
}

/** The check runs between the sink's own read and its conditional write, so no other write can slip past it. */
async function upsert(replay: Replay, change: Change): Promise<Verdict> {
  const conflict = new Error(MAY_BE_NEWER);
  try {
    const verdicts = await send(replay, [change], async () => {
      await replay.claim.confirm();
      const mayBeOlder = conflicts(change, (await getDocuments(replay.search, [change]))[0]);
      if (mayBeOlder && !(await replay.decoder.isCurrent?.(change))) throw conflict;
    });
    return at(verdicts, 0);
  } catch (error) {
    if (error !== conflict) throw error;
    return left(MAY_BE_NEWER);
  }
}

/** One verdict for each change. */
export async function writeToTarget(replay: Replay, changes: Change[]): Promise<Verdict[]> {
  const { decoder, plan, claim } = replay;
  if (!indicesOf(decoder.target)) return changes.map(() => WRITTEN);
  if (decoder.target.action === "Upsert") return Array.fromAsync(changes, (change) => upsert(replay, change));
  // A bulk reply only counts the superseded changes, and outputs must know which they are.
  const groups = chunks(changes, plan.outputs.length > 0 ? 1 : Infinity);
  return (await Array.fromAsync(groups, (group) => send(replay, group, () => claim.confirm()))).flat();
}

/** Whether the target is known to hold the change's document. */
export async function targetHolds({ search, decoder }: Replay, change: Change): Promise<boolean> {
  const current = indicesOf(decoder.target) ? await currentOf(search, change) : undefined;
  return current !== undefined && current !== "unknown";
}

/** For a record that the target took and an output rejected: whether it is still what the target holds. */
export async function recheck({ search, decoder: { target } }: Replay, change: Change): Promise<Verdict> {
  if (!indicesOf(target) || (target.action === "Create" && change.source !== undefined)) return WRITTEN;
  const current = await currentOf(search, change);
  if (current === "unknown") return WRITTEN;
  if (!current) return change.source === undefined ? WRITTEN : left("Its document is no longer in the index.");
  if (target.action === "Upsert") return conflicts(change, current) ? left(MAY_BE_NEWER) : WRITTEN;
  return target.action === "Create" || current._version > change.version ? SUPERSEDED : WRITTEN;
}
