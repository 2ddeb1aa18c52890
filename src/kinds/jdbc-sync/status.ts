// From the stored checkpoint to status. While polls keep up, nothing in it changes with the clock.
import { faultOutcome, type Outcome } from "../../api/conditions.ts";
import { describeCursors } from "../../connectors/jdbc/polling/capture.ts";
import type { Diagnosis } from "../../core/fault.ts";
import { timestamp } from "../../core/time.ts";
import { amountOf, plural } from "../../core/units.ts";
import { isOfOutput } from "../../elasticsearch/target-indices.ts";
import { looksUp, waits } from "../../transforms/inputs.ts";
import { deletedAmong } from "../sync/differences.ts";
import { describeLoad, lossMessage, startOverMessage } from "../sync/loads.ts";
import { describeLog, steadied, sweepReasonOf, unfollowedDegradation, unfollowedMessage } from "./log/status.ts";
import { revisionOf, type SqlPlan } from "./plan.ts";
import type { JdbcSyncStatus } from "./schema.ts";
import { approvalToken, HEARTBEAT_MS, type SqlCheckpoint, type SqlPosition } from "./state.ts";

/** A worker that reports no fault, but has saved no checkpoint for this long, is waiting for a statement. */
const SILENCE_MS = 60_000;

function lagOf({ source }: SqlPlan, { polledAt }: SqlPosition, now: number): number {
  // An idle poll is saved only with the next heartbeat.
  return now - polledAt > amountOf(source.interval) + 2 * HEARTBEAT_MS ? Math.floor((now - polledAt) / 1000) : 0;
}

function awaitingApproval(position: SqlPosition, { gone, written }: { gone: number; written: number }): Outcome<never> {
  const problem = `The query no longer gives ${gone} of the ${written} documents that this sync wrote, and none of them has been deleted.`;
  const remedy = `If that is right, set spec.reconcile.approveDeletes to "${approvalToken(gone, position)}". Other changes still flow.`;
  return { state: "stalled", reason: "DeletionNeedsApproval", message: `${problem} ${remedy}` };
}

function degradationOf({ reconcile }: SqlPlan, { heldBack, foundEmpty, stale, log }: SqlPosition): Outcome["degraded"] {
  if (heldBack ?? foundEmpty) {
    const remedy =
      reconcile.enabled || log
        ? "A sweep counts them, and asks for approval."
        : "Set spec.reconcile.enabled, so that a sweep can count them and ask for approval.";
    const message = heldBack
      ? `The index keeps ${plural(heldBack.gone, "document")} that the query no longer gives, until deletion is approved.`
      : `The query suddenly gave no rows at all, so their documents have not been deleted. ${remedy}`;
    return { reason: "DeletesHeld", message };
  }
  if (!stale) return undefined;
  const problem = `The index keeps an earlier form of ${plural(stale, "document")}, because the latest was rejected.`;
  return { reason: "StaleDocuments", message: `${problem} The dead letters say why.` };
}

function sweepMessage({ reconcile }: SqlPlan, { lastSweep, log }: SqlPosition): string {
  if (!reconcile.enabled && !log) return " Sweeps are off, so hard deletes made since status.inSyncAsOf may be missed.";
  const fields = lastSweep?.alwaysDiffering?.map((field) => `"${field}"`).join(", ");
  if (!fields) return "";
  return ` The last sweep wrote most documents again, and all of those differed in ${fields}. A value such as now() makes every sweep write and announce every row; take it out of the query.`;
}

function lookupMessage({ transforms, reconcile }: SqlPlan): string {
  if (!looksUp(transforms)) return "";
  return reconcile.enabled
    ? " Changes to what it looks up wait for a sweep."
    : " Changes made since status.inSyncAsOf to what it looks up may be missed.";
}

function whySweeping({ log, owesSweep, sweptAt }: SqlPosition): string | undefined {
  if (!log) return owesSweep ? "the sync has stopped following the log" : undefined;
  return sweepReasonOf(log) ?? (sweptAt === 0 ? "it was asked for" : undefined);
}

interface StatusInput {
  fault: Diagnosis | undefined;
  /** Whether a worker with this plan is known to be running. */
  isRunning: boolean;
  previous: Partial<JdbcSyncStatus> | undefined;
  now: number;
}

export function sqlOutcome(
  plan: SqlPlan,
  checkpoint: SqlCheckpoint | undefined,
  { fault, isRunning, previous, now }: StatusInput,
): Outcome<JdbcSyncStatus> {
  const starting = { state: "working", reason: "Starting", message: "Connecting to the database." } as const;
  if (!checkpoint?.position) return fault ? faultOutcome(fault) : starting;

  const { position, counters, savedAt } = checkpoint;
  const { rows, estimatedRows, done } = position.loading;
  const { load, events } = describeLoad(position.load, previous?.load);
  const lag = lagOf(plan, position, now);
  const isLogged = plan.source.capture === "Log";
  const logged = isLogged && position.log ? describeLog(plan, position.log, lag, previous?.log) : undefined;
  const isSwept = (plan.reconcile.enabled || isLogged) && position.lastSweep !== undefined;
  const status: JdbcSyncStatus = {
    counters,
    load,
    progress: {
      rowsDone: rows,
      rowsEstimated: estimatedRows,
      percent: done ? 100 : Math.min(99, Math.floor((100 * rows) / Math.max(1, estimatedRows))),
    },
    cursors: isLogged ? undefined : describeCursors(plan.source, position.cursors, lag),
    ...(logged && { log: logged.log }),
    tables: position.tables,
    inSyncAsOf: position.inSyncAt === undefined ? undefined : timestamp(position.inSyncAt),
    // Sweeps write again whatever a deleted index of the target held.
    deletedIndices: deletedAmong(checkpoint.targets.filter(([name]) => !isSwept || isOfOutput(name))),
    staleDocuments: position.stale ?? 0,
    sweep: position.sweep?.report,
    lastSweep: position.lastSweep,
  };

  const conclude = (): Outcome<never> => {
    if (fault) return faultOutcome(fault);
    if (!isRunning || position.revision !== revisionOf(plan)) return starting;
    if (!done) return { state: "working", reason: "Loading", message: `Reading every row.${startOverMessage(load)}` };
    if (position.heldBack) return awaitingApproval(position, position.heldBack);
    if (now - savedAt > SILENCE_MS) {
      const steps = plan.transforms.some(waits) ? " Or a step is waiting for its server, or for its rate limit." : "";
      const message = `A statement has run for over a minute. Check for locks, and index the key and cursor columns.${steps}`;
      return { state: "waiting", reason: "SlowQuery", message };
    }
    if (position.rereading) {
      return { state: "ready", reason: "CatchingUp", message: "Reading rows again, after a reset." };
    }
    const sweepReason = whySweeping(position);
    if (sweepReason) return { state: "ready", reason: "CatchingUp", message: `Sweeping, because ${sweepReason}.` };
    if (lag > 0) return { state: "ready", reason: "CatchingUp", message: "Delivering a backlog of changes." };
    const message = `Following the database.${unfollowedMessage(position)}${sweepMessage(plan, position)}${lookupMessage(plan)}${lossMessage(counters)}`;
    return { state: "ready", reason: "CaughtUp", message };
  };
  return {
    ...conclude(),
    status: steadied(plan, status, previous, now),
    events: [...events, ...(logged?.events ?? [])],
    degraded: degradationOf(plan, position) ?? unfollowedDegradation(plan, position),
  };
}
