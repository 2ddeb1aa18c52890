// Opens the log for one attempt, and decides whether it goes on from the checkpoint or a sweep must close a gap.
import type { ChangeLog, LogPosition } from "../../../connectors/jdbc/log/change-log.ts";
import { deriveRules } from "../../../connectors/jdbc/rules/derive.ts";
import { refused } from "../../../core/fault.ts";
import { log } from "../../../core/log.ts";
import type { Report } from "../../host.ts";
import type { OpenQuery, SqlContext } from "../context.ts";
import { NO_CURSOR_IN_LOG } from "../describe-request.ts";
import type { Capture } from "../source.ts";
import type { LogState } from "../state.ts";
import { PacedClaim } from "./paced-claim.ts";
import { slotNameOf } from "./slot.ts";
import { LogSource } from "./source.ts";

export async function openLogCapture(
  { plan, database }: OpenQuery,
  { once, signal, report }: Pick<SqlContext, "once" | "signal"> & { report: Report },
): Promise<Capture> {
  const [driver, derivedAt] = [await database.dialect.loadLog(), Date.now()];
  const rules = await deriveRules(database, plan.source);
  const { tables, isComplete, fingerprint } = rules;
  let changeLog: ChangeLog | undefined;
  let isNewLoad = false;

  async function open(stored?: LogPosition): Promise<ChangeLog> {
    const request = { name: slotNameOf(plan.identity), slot: plan.slot ?? "Temporary", tables: rules.watched } as const;
    return (changeLog = await driver.openLog(database, { ...request, stored, onWait: report, signal }));
  }

  return {
    async start() {
      isNewLoad = true;
      return { cursors: {}, tables, log: { position: (await open()).start, fingerprint, isComplete } };
    },

    async resume(saved) {
      const { start, gap } = await open(saved.log?.position);
      const state: LogState = { ...saved.log, position: start, isComplete };
      // Deletes that were held back may just have been approved.
      const sweptAt = (once && plan.reconcile.enabled) || saved.heldBack || saved.foundEmpty ? 0 : saved.sweptAt;
      const position = { ...saved, cursors: {}, rereading: undefined, tables, sweptAt, log: state };
      if (saved.log?.position && gap === undefined) return position;

      if (gap !== undefined && plan.slot !== "Temporary") {
        log.warn({ why: gap }, "The log has a gap, so a sweep follows");
      }
      const isExpected = plan.slot === "Temporary" && database.dialect.loadSlots !== undefined;
      const lastGap = gap === undefined || isExpected ? state.lastGap : { time: Date.now(), why: gap };
      const sweepDue = gap ?? (saved.log ? lastGap?.why : undefined) ?? "the sync has begun to follow the log";
      return { ...position, sweep: undefined, log: { ...state, fingerprint, lastGap, sweepDue, sweeping: undefined } };
    },

    rangesFor: () => Promise.reject(refused(NO_CURSOR_IN_LOG)),

    read(sql, position) {
      const state = position.log;
      if (!changeLog || !state) throw new Error("The log has not been opened.");
      const opened = { log: changeLog, rules, derivedAt, isNewLoad, claim: new PacedClaim(sql.claim) };
      return {
        claim: opened.claim,
        batches: (failed) => new LogSource(sql, position, state, { ...opened, failed }).batches(),
      };
    },

    [Symbol.dispose]: () => changeLog?.[Symbol.dispose](),
  };
}
