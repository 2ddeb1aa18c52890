// The parts of status that only `capture: Log` has.
import type { Degradation, ResourceEvent } from "../../../api/conditions.ts";
import type { LogStatus } from "../../../connectors/jdbc/schema.ts";
import { timestamp } from "../../../core/time.ts";
import type { SqlPlan } from "../plan.ts";
import type { JdbcSyncStatus } from "../schema.ts";
import type { LogState, SqlPosition } from "../state.ts";

/** While nothing is written, the operator moves the position and `inSyncAsOf` in status only this often. */
const QUIET_MS = 60_000;
const NAMED_TABLES = 5;

/** With no position or no rules, the worker is about to ask for one. */
export function sweepReasonOf({ sweeping, sweepDue, position, lastGap, fingerprint }: LogState): string | undefined {
  const owed = position ? (fingerprint ? undefined : "a definition has changed") : lastGap?.why;
  return sweeping ?? sweepDue ?? owed;
}

export function describeLog(
  { source }: SqlPlan,
  log: LogState,
  lag: number,
  previous: LogStatus | undefined,
): { log: LogStatus; events: ResourceEvent[] } {
  const { lastGap: gap } = log;
  const message =
    gap && `At ${timestamp(gap.time)} the log could not be read on, because ${gap.why}. A sweep closes the gap.`;
  const isNew = message !== undefined && !previous?.message?.includes(message);
  return {
    log: {
      connection: source.connection,
      position: log.position?.at,
      lagSeconds: lag,
      sweepReason: sweepReasonOf(log),
      message,
    },
    events: isNew ? [{ type: "Warning", reason: "LogGap", message, repeats: true }] : [],
  };
}

/** Keeps an idle sync on a busy database from writing its status at every heartbeat. */
export function steadied(
  { slot }: SqlPlan,
  status: JdbcSyncStatus,
  previous: Partial<JdbcSyncStatus> = {},
  now: number,
): JdbcSyncStatus {
  const { inSyncAsOf, counters, lastSweep, log } = previous;
  const isQuiet = counters?.read === status.counters?.read && lastSweep?.finishTime === status.lastSweep?.finishTime;
  if (slot !== "Supervised" || !isQuiet || !status.log || !status.inSyncAsOf) return status;
  if (!inSyncAsOf || now - Date.parse(inSyncAsOf) > QUIET_MS || previous.load?.id !== status.load?.id) return status;
  return { ...status, inSyncAsOf, log: { ...status.log, position: log?.position ?? status.log.position } };
}

function unfollowed({ tables = [] }: SqlPosition): string {
  const names = tables.filter(({ followedBy }) => followedBy === "None").map(({ name }) => name);
  return names.slice(0, NAMED_TABLES).join(", ") + (names.length > NAMED_TABLES ? " and others" : "");
}

export function unfollowedDegradation({ reconcile }: SqlPlan, position: SqlPosition): Degradation | undefined {
  if (reconcile.enabled || position.log?.isComplete !== false) return undefined;
  const problem = `The log does not show changes that come from ${unfollowed(position)}, and the periodic sweep is off.`;
  return { reason: "TablesNotFollowed", message: `${problem} See status.tables, or set spec.reconcile.enabled.` };
}

export function unfollowedMessage(position: SqlPosition): string {
  return position.log?.isComplete === false
    ? ` Changes from ${unfollowed(position)} wait for a sweep; see status.tables.`
    : "";
}
