// What both ways of capturing changes share: the position, the load, and the batches that carry them to the engine.
// All reads of an attempt are one sequence, so a later read has a later version.
import type { Reset } from "../../api/requests.ts";
import { sum } from "../../core/collections.ts";
import { amountOf } from "../../core/units.ts";
import { TargetIndices } from "../../elasticsearch/target-indices.ts";
import type { Batch, Claim } from "../../engine/ports.ts";
import type { SqlContext, Step } from "./context.ts";
import { type PendingChange, PendingRecords } from "./pending-changes.ts";
import { type CaptureRange, HEARTBEAT_MS, type SqlPosition } from "./state.ts";
import { sweepStep } from "./sweep.ts";

/** Deletions that are held back are counted again soon, since the rows may have returned. */
const HELD_BACK_PAUSE_MS = 60_000;

export type SqlBatch = Batch<SqlPosition, PendingRecords>;

export interface Reading {
  batches: (failed: AbortSignal) => AsyncIterable<SqlBatch>;
  /** What the engine saves their checkpoints with. */
  claim: Claim<SqlPosition>;
}

/** One attempt's way of learning what has changed. Either `start` or `resume` is called, and then `read`. */
export interface Capture extends Disposable {
  /** Called before a load reads its first row, so that whatever changes during the load is found. */
  start(): Promise<Pick<SqlPosition, "cursors" | "log" | "tables">>;
  /** Gives the position to go on from, which asks for a sweep if some changes since `saved` cannot be found. */
  resume(saved: SqlPosition): Promise<SqlPosition>;
  /** Called for a reset to a time or a cursor value. It gives what to read again, or throws a refusal. */
  rangesFor(reset: Reset): Promise<CaptureRange[]>;
  read(sql: SqlContext, position: SqlPosition): Reading;
}

export abstract class SqlSource {
  protected readonly sql: SqlContext;
  protected position: SqlPosition;
  /** When the next checkpoint is due although nothing has been written. */
  protected heartbeatAt = 0;
  /** The sweep's throttle allows its next step from then on. */
  protected stepAt = 0;
  readonly #indices: TargetIndices;

  constructor(sql: SqlContext, position: SqlPosition) {
    this.sql = sql;
    this.position = position;
    this.#indices = new TargetIndices(sql.search, sql.plan.target, { known: sql.claim.targets });
  }

  /** `unwritten` gives those of a first load's items that must still be written, or undefined if any may be there. */
  protected async loadPage(
    unwritten: (items: PendingChange[]) => PendingChange[] | undefined = (items) => items,
  ): Promise<SqlBatch> {
    const { query, changeDetector, pageSize } = this.sql;
    const { loading, load } = this.position;
    const { items, next } = await query.page(loading.after, pageSize);
    const changes = loading.intoEmptyBook ? unwritten(items) : undefined;
    const changeSet = changes ? { changes } : await changeDetector.writeAgain(items);
    const rows = loading.rows + sum(items, (item) => item.rows);
    // A reload leaves the documents of keys that the new query does not give, so a sweep follows it.
    const sweptAt = loading.intoEmptyBook ? Date.now() : 0;
    const inSyncAt = loading.intoEmptyBook && !next ? Date.parse(load.startTime) : undefined;
    this.move({ sweptAt, inSyncAt, loading: { ...loading, rows, after: next, done: !next } });
    return { ...this.batch(changeSet, true), last: !next, alone: !next || !changes };
  }

  /** When the next sweep, or the next step of the one under way, is due. */
  protected sweepAt(interval: string | undefined): number {
    const { sweep, sweptAt, heldBack } = this.position;
    const pause = Math.min(
      interval === undefined ? Infinity : amountOf(interval),
      heldBack ? HELD_BACK_PAUSE_MS : Infinity,
    );
    return Math.max(this.stepAt, sweep || sweptAt === 0 ? 0 : sweptAt + pause);
  }

  protected async nextSweepStep(): Promise<Step> {
    const began = Date.now();
    const step = await sweepStep(this.sql, this.position);
    this.stepAt = began + (1000 * step.examined) / this.sql.plan.reconcile.maxDocumentsPerSecond;
    return step;
  }

  /** A step with nothing to write moves the position in memory, and is saved with the next batch. */
  protected async *take({ changeSet, isLoad, delta }: Step): AsyncGenerator<SqlBatch> {
    this.move(delta);
    if (changeSet?.changes.length) yield this.batch(changeSet, isLoad);
    else await changeSet?.settle?.();
    if (Date.now() >= this.heartbeatAt) yield this.heartbeat();
  }

  protected move(delta: Step["delta"]): void {
    this.position = { ...this.position, ...delta };
  }

  protected heartbeat(): SqlBatch {
    const { index } = this.sql.plan.target;
    const confirmTarget = async (): Promise<void> => {
      if (index) await this.#indices.prepare(index);
    };
    return { ...this.batch(), settle: confirmTarget };
  }

  /** It is `alone`, because what follows is compared with the index and must find this batch there. */
  protected batch(changeSet?: Step["changeSet"], isLoad = false): SqlBatch {
    this.heartbeatAt = Date.now() + HEARTBEAT_MS;
    return {
      parts: changeSet ? [new PendingRecords(changeSet.changes, isLoad)] : [],
      settle: changeSet?.settle,
      resumeAt: this.position,
      last: false,
      alone: true,
    };
  }
}
