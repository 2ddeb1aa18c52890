// What a pass adds for a sync that follows a log, or did so before its last edit.
import type { Outcome, ResourceEvent } from "../../../api/conditions.ts";
import { Fault } from "../../../core/fault.ts";
import type { Host } from "../../host.ts";
import type { JdbcSync, JdbcSyncStatus } from "../schema.ts";
import { GUARD_INTERVAL_MS, SlotGuard } from "./slot.ts";

type SyncOutcome = Outcome<JdbcSyncStatus>;

/** One segment of PostgreSQL's log. An exact figure would change the status on every look. */
const RETAINED_STEP = 16 * 2 ** 20;

/** If so, it would make its slot again. */
const mayEarlierWorkerRun = ({ reason, state }: SyncOutcome, { workers }: Host): boolean =>
  reason === "Starting" || (state === "suspended" && Boolean(workers.scale?.replicas));

async function afterReturnToPolling(guard: SlotGuard, host: Host, outcome: SyncOutcome): Promise<SyncOutcome> {
  const event = mayEarlierWorkerRun(outcome, host) ? undefined : await guard.releaseAll(host).catch(() => undefined);
  if (!event) return outcome;
  return { ...outcome, status: { ...outcome.status, log: undefined }, events: [...(outcome.events ?? []), event] };
}

export async function withSlot(
  sync: JdbcSync,
  host: Host,
  done: ResourceEvent[],
  reconcile: () => Promise<SyncOutcome>,
): Promise<SyncOutcome> {
  const { connection, capture, maxRetainedLog } = sync.spec.source;
  const guard = await SlotGuard.of(sync, host);
  const guarded = await guard.check(sync, host);
  if (guarded?.isDropped) {
    const message = `Dropped the slot, which held back more than ${maxRetainedLog} of log. The sync makes a new one and sweeps.`;
    done.push({ type: "Warning", reason: "SlotDropped", message });
  }
  const seen = await reconcile();
  const events = [...(seen.events ?? []), ...done];
  const outcome = { ...seen, events, requeueAfter: seen.requeueAfter ?? GUARD_INTERVAL_MS };
  if (capture === "Poll") return afterReturnToPolling(guard, host, outcome);
  const released = mayEarlierWorkerRun(outcome, host) ? [] : await guard.releaseFormer(host);

  const { slot, retainedBytes, advice } = guarded ?? {};
  const stored = outcome.status?.log ?? { position: sync.status?.log?.position };
  const log = {
    ...stored,
    connection: guard.formerConnection ?? connection,
    slot,
    retainedBytes: retainedBytes === undefined ? undefined : retainedBytes - (retainedBytes % RETAINED_STEP),
    message: [outcome.status?.log?.message, advice].filter(Boolean).join(" ") || undefined,
  };
  return {
    ...outcome,
    status: { ...outcome.status, log },
    events: [...events, ...released],
  };
}

/** The worker is stopped first, or it would make its slot again. */
export async function finalize(sync: JdbcSync, host: Host): Promise<ResourceEvent> {
  await host.workers.stopAll();
  if (host.workers.scale?.replicas) {
    throw new Fault("environment", "Stopping", "The slot is dropped once the worker has stopped.");
  }
  return (await SlotGuard.of(sync, host)).releaseAll(host, Date.parse(sync.metadata.deletionTimestamp ?? ""));
}
