// A sweep compares every row with the index, counts the written keys whose rows are gone, and then deletes those.
import { indicesOf } from "../../api/target.ts";
import { digest, randomId } from "../../core/digest.ts";
import { timestamp } from "../../core/time.ts";
import { forgetAnswers } from "../../transforms/inputs.ts";
import type { Repairs } from "./change-detector.ts";
import type { SqlContext, Step } from "./context.ts";
import type { KeyEntry } from "./key-page.ts";
import type { ReconcileSpec, SweepReport } from "./schema.ts";
import { approvalToken, type SqlPosition, type SweepPhase } from "./state.ts";

/** Changes wait while a step runs. Polls come each second, but a change from the log is expected within milliseconds. */
const STEP_DOCUMENTS = { Poll: 5000, Log: 1000 };
/** In a small table any delete is a large share. */
const ALWAYS_ALLOWED = 10;
const NAMED_FIELDS = 10;

interface SweepStep extends Step {
  /** For the throttle. */
  examined: number;
}

function allowedWithoutApproval({ maxDeletePercent }: ReconcileSpec, written: number): number {
  return maxDeletePercent === 0
    ? 0
    : Math.max(Math.floor((written * maxDeletePercent) / 100), Math.min(ALWAYS_ALLOWED, written - 1));
}

function approved({ approveDeletes = "" }: ReconcileSpec, position: SqlPosition): number {
  const count = parseInt(approveDeletes);
  return approveDeletes === approvalToken(count, position) ? count : 0;
}

async function goneAmong({ query, changeDetector }: SqlContext, entries: KeyEntry[]): Promise<KeyEntry[]> {
  const isCurrent = ({ keyedBy }: KeyEntry): boolean => keyedBy === changeDetector.keyIndex.keyedBy;
  return [...entries.filter((entry) => !isCurrent(entry)), ...(await query.goneAmong(entries.filter(isCurrent)))];
}

function withRepairs(report: SweepReport, { missing = 0, differing = 0, deleted }: Repairs): SweepReport {
  return {
    ...report,
    missing: report.missing + missing,
    differing: report.differing + differing,
    deleted: report.deleted + deleted,
  };
}

function finished(report: SweepReport, heldBack?: SqlPosition["heldBack"]): Step["delta"] {
  return {
    sweep: undefined,
    sweptAt: Date.now(),
    lastSweep: { ...report, finishTime: timestamp(Date.now()) },
    heldBack,
    foundEmpty: undefined,
    ...(!heldBack && { inSyncAt: Date.parse(report.startTime), owesSweep: undefined }),
  };
}

/** Status may hold no record's values. Field names that most documents share come from the query, and so are safe. */
function withAlwaysDiffering(report: SweepReport, fields: string[] = []): SweepReport {
  const isMost = report.differing > Math.max(1, report.compared / 2);
  return isMost && fields.length > 0 ? { ...report, alwaysDiffering: fields.slice(0, NAMED_FIELDS) } : report;
}

const COMPARING: SweepPhase = { name: "rows" };
const COUNTING: SweepPhase = { name: "count", rank: -1, written: 0, gone: 0 };

function afterCounting(
  spec: ReconcileSpec,
  position: SqlPosition,
  report: SweepReport,
  { gone, written }: { gone: number; written: number },
): Step["delta"] {
  if (gone === 0) return finished(report);
  const unasked = allowedWithoutApproval(spec, written);
  // Rows that were deleted since the approval was asked for fall under the usual share.
  const allowed = unasked + approved(spec, position);
  if (gone > allowed) return finished(report, { gone, written });
  return {
    sweep: { report, phase: { name: "delete", rank: -1, allowed } },
    heldBack: undefined,
    approvalCode: randomId(),
  };
}

export async function mappingsNow(sql: SqlContext, { mappings }: SqlPosition): Promise<SqlPosition["mappings"]> {
  const index = indicesOf(sql.plan.target);
  const current = digest(await sql.search.api.indices.getMapping({ index, ignore_unavailable: true }));
  return mappings?.digest === current ? mappings : { digest: current, since: mappings ? Date.now() : 0 };
}

/** A step never writes an older form of a row than a poll has, because the query's pages hold none. */
export async function sweepStep(sql: SqlContext, position: SqlPosition): Promise<SweepStep> {
  const { query, changeDetector, plan } = sql;
  const documents = Math.min(STEP_DOCUMENTS[plan.source.capture], plan.reconcile.maxDocumentsPerSecond);
  const started = { startTime: timestamp(Date.now()), compared: 0, missing: 0, differing: 0, deleted: 0 };
  const { phase, report } = position.sweep ?? { phase: COMPARING, report: started };

  if (phase.name === "rows") {
    if (!phase.after) {
      changeDetector.keyIndex.forgetWholePages();
      // The index is then as new as the sweep's start, in what it has looked up too.
      forgetAnswers(plan.transforms);
    }
    const maxRecords = Math.min(sql.pageSize.maxRecords, documents);
    const page = await query.sweepPage(phase.after, { ...sql.pageSize, maxRecords });
    const mappings = position.sweep ? position.mappings : await mappingsNow(sql, position);
    const unproven = (await changeDetector.withoutUnchanged(page.items, query.noteSwept)).map(query.itemOf);
    const { items: inDoubt, next } = await query.finished({ items: unproven, next: page.next });
    const examined = next === page.next ? page.items.length : page.items.findIndex(({ key }) => key.cells === next) + 1;
    const changeSet = await changeDetector.writeChanged(inDoubt, [], "sweep", mappings?.since);
    const compared = { ...withRepairs(report, changeSet), compared: report.compared + examined };
    const differingIn =
      phase.differingIn?.filter((field) => changeSet.differingIn?.includes(field) ?? true) ?? changeSet.differingIn;
    const sweep: SqlPosition["sweep"] = next
      ? { report: compared, phase: { name: "rows", after: next, differingIn } }
      : { report: withAlwaysDiffering(compared, differingIn), phase: COUNTING };
    return { changeSet, examined, delta: { mappings, sweep } };
  }

  const { entries, examined, next: rank } = await changeDetector.keyIndex.after(phase.rank, documents);
  if (rank === undefined) {
    const delta = phase.name === "count" ? afterCounting(plan.reconcile, position, report, phase) : finished(report);
    if (!delta?.sweep) query.endSweep();
    return { examined: 0, delta };
  }
  const gone = await goneAmong(sql, entries);
  const stepTo = (next: SweepPhase, changeSet?: Repairs): SweepStep => ({
    changeSet,
    examined,
    delta: { sweep: { phase: next, report: changeSet ? withRepairs(report, changeSet) : report } },
  });

  if (phase.name === "count") {
    return stepTo({ ...phase, rank, written: phase.written + examined, gone: phase.gone + gone.length });
  }
  // More rows have gone since they were counted.
  if (gone.length > phase.allowed) return stepTo(COUNTING);
  return stepTo({ ...phase, rank, allowed: phase.allowed - gone.length }, await changeDetector.erase(gone));
}
