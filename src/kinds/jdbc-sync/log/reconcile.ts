// What a pass adds for a sync that follows a log, or did so before its last edit.
import type { Outcome, ResourceEvent } from "../../../api/conditions.ts";
import { Fault } from "../../../core/fault.ts";
import type { Host } from "../../host.ts";
import type { JdbcSync, JdbcSyncStatus } from "../schema.ts";
import { GUARD_INTERVAL_MS, guardSlot, releaseSlot } from "./slot.ts";

type SyncOutcome = Outcome<JdbcSyncStatus>;

/** One segment of PostgreSQL's log. An exact figure would change the status on every look. */
const RETAINED_STEP = 16 * 2 ** 20;

async function afterReturnToPolling(sync: JdbcSync, host: Host, outcome: SyncOutcome): Promise<SyncOutcome> {
  // The worker of the earlier spec may still run, and would make its slot again.
  if (outcome.reason === "Starting" || (outcome.state === "suspended" && host.workers.scale?.replicas)) return outcome;
  const event = await releaseSlot(sync, host).catch(() => undefined);
  if (!event) return outcome;
  return { ...outcome, status: { ...outcome.status, log: undefined }, events: [...(outcome.events ?? []), event] };
}

export async function withSlot(
  sync: JdbcSync,
  host: Host,
  reconcile: () => Promise<SyncOutcome>,
): Promise<SyncOutcome> {
  const { connection, capture, maxRetainedLog } = sync.spec.source;
  const guarded = await guardSlot(sync, host);
  const seen = await reconcile();
  const outcome = { ...seen, requeueAfter: seen.requeueAfter ?? GUARD_INTERVAL_MS };
  if (capture === "Poll") return afterReturnToPolling(sync, host, outcome);

  const { slot, retainedBytes, advice, isDropped } = guarded ?? {};
  const stored = outcome.status?.log ?? { position: sync.status?.log?.position };
  const log = {
    ...stored,
    connection,
    slot,
    retainedBytes: retainedBytes === undefined ? undefined : retainedBytes - (retainedBytes % RETAINED_STEP),
    message: [outcome.status?.log?.message, advice].filter(Boolean).join(" ") || undefined,
  };
  const message = `Dropped the slot, which held back more than ${maxRetainedLog} of log. The sync makes a new one and sweeps.`;
  const dropped: ResourceEvent[] = isDropped ? [{ type: "Warning", reason: "SlotDropped", message }] : [];
  return { ...outcome, status: { ...outcome.status, log }, events: [...(outcome.events ?? []), ...dropped] };
}

/** The worker is stopped first, or it would make its slot again. */
export async function finalize(sync: JdbcSync, host: Host): Promise<ResourceEvent> {
  await host.workers.stopAll();
  if (host.workers.scale?.replicas) {
    throw new Fault("environment", "Stopping", "The slot is dropped once the worker has stopped.");
  }
  return releaseSlot(sync, host, Date.parse(sync.metadata.deletionTimestamp ?? ""));
}
