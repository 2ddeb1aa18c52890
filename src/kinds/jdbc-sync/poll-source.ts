// Under `capture: Poll`: the load, then polls and steps of a sweep in turn.
import type { ChangeCapture } from "../../connectors/jdbc/change-capture.ts";
import { openPolling } from "../../connectors/jdbc/polling/capture.ts";
import { digest } from "../../core/digest.ts";
import { sleep } from "../../core/time.ts";
import { amountOf } from "../../core/units.ts";
import type { OpenQuery, SqlContext, Step } from "./context.ts";
import { type Capture, type SqlBatch, SqlSource } from "./source.ts";
import { StaleDocuments } from "./stale.ts";
import type { CapturePosition, CaptureRange, SqlPosition } from "./state.ts";
import { mappingsNow } from "./sweep.ts";

type Polling = ChangeCapture<CapturePosition, CaptureRange>;

/** Reads some parents again whole, and deletes those that the query no longer gives. */
async function* refresh(sql: SqlContext, keys: string[][], position: SqlPosition): AsyncGenerator<Step> {
  const { query, changeDetector, pageSize } = sql;
  const unseen = new Map(keys.map((cells) => query.keyset.keyOf(cells)).map((key) => [key.name, key]));
  const asked = unseen.size;
  for await (const { items, next } of query.withKeys([...unseen.values()], pageSize)) {
    for (const { key } of items) unseen.delete(key.name);
    // A query that suddenly gives nothing at all is left to the sweep, which asks before it deletes.
    const isEmpty = asked > 1 && unseen.size === asked && (await query.isEmpty());
    const gone = next || isEmpty ? [] : [...unseen.values()];
    const needsSweep =
      isEmpty &&
      !position.foundEmpty &&
      !position.heldBack &&
      (await changeDetector.keyIndex.find([...unseen.keys()])).length > 0;
    const delta = needsSweep ? { foundEmpty: true, sweep: undefined, sweptAt: 0 } : {};
    yield { changeSet: await changeDetector.writeChanged(items, gone, "poll"), delta };
  }
}

/** Everything that has changed since the position. */
async function* poll(sql: SqlContext, capture: Polling, position: SqlPosition): AsyncGenerator<Step> {
  const polledAt = Date.now();
  for await (const { keys, position: cursors } of capture.changes(position.cursors)) {
    yield* refresh(sql, keys, position);
    yield { delta: { cursors } };
  }
  yield { delta: { polledAt } };
}

/** One page of what a reset to a time or a cursor value has yet to read again. */
async function* reread(sql: SqlContext, capture: Polling, { rereading = [] }: SqlPosition): AsyncGenerator<Step> {
  const { query, changeDetector, pageSize } = sql;
  const [first, ...others] = rereading;
  const page = first && (await capture.keysIn(first));
  for await (const { items } of query.withKeys(page?.keys.map((cells) => query.keyset.keyOf(cells)) ?? [], pageSize)) {
    yield { changeSet: await changeDetector.writeAgain(items), isLoad: true };
  }
  const remaining = page?.rest ? [page.rest, ...others] : others;
  yield { delta: { rereading: remaining.length > 0 ? remaining : undefined } };
}

const progressIn = (position: SqlPosition): string => digest({ ...position, polledAt: 0 });

class PollSource extends SqlSource {
  #savedProgress = "";

  async *batches(capture: Polling): AsyncGenerator<SqlBatch> {
    const { plan, once, signal } = this.sql;
    const stale = new StaleDocuments(this.sql);
    while (!this.position.loading.done) yield await this.loadPage();
    if (!this.position.mappings) this.move({ mappings: await mappingsNow(this.sql, this.position) });

    for (let pollAt = 0; ;) {
      if (Date.now() >= pollAt) {
        pollAt = Date.now() + amountOf(plan.source.interval);
        for await (const step of poll(this.sql, capture, this.position)) yield* this.take(step);
      }
      if (this.position.rereading) {
        for await (const step of reread(this.sql, capture, this.position)) yield* this.take(step);
        continue;
      }
      if (Date.now() >= this.#sweepAt()) yield* this.take(await this.nextSweepStep());
      const isOver = once && !this.position.sweep;
      this.move({ stale: await stale.recount(this.position.stale, isOver) });
      if (isOver || progressIn(this.position) !== this.#savedProgress || Date.now() >= this.heartbeatAt) {
        yield { ...this.heartbeat(), closing: isOver };
      }
      if (isOver) return;
      await sleep(Math.min(pollAt, this.#sweepAt(), this.heartbeatAt) - Date.now(), signal);
    }
  }

  protected override batch(...contents: [Step["changeSet"]?, boolean?]): SqlBatch {
    this.#savedProgress = progressIn(this.position);
    return super.batch(...contents);
  }

  #sweepAt(): number {
    const { reconcile, source } = this.sql.plan;
    const { owesSweep, heldBack } = this.position;
    if (owesSweep) return heldBack ? this.sweepAt(undefined) : this.stepAt;
    return reconcile.enabled
      ? this.sweepAt(reconcile.interval ?? (source.changes.length > 0 ? "5m" : "10s"))
      : Infinity;
  }
}

/** Only status needs them, so a catalog that cannot be read stops nothing. With no `changes` they would be all. */
async function tablesWithNoCursor({ plan: { source }, database }: OpenQuery): Promise<SqlPosition["tables"]> {
  if (source.changes.length === 0) return undefined;
  const { unwatchedTables } = await import("../../connectors/jdbc/rules/polled.ts");
  const tables = await unwatchedTables(database, source).catch(() => []);
  return tables.length > 0 ? tables : undefined;
}

export async function openPollCapture(opened: OpenQuery, once: boolean): Promise<Capture> {
  const { plan, database } = opened;
  const polling = await openPolling(database, plan.source);
  const tables = once ? undefined : await tablesWithNoCursor(opened);
  return {
    start: async () => ({ cursors: (await polling.start()).position, tables }),
    async resume(saved) {
      const { position: cursors, hasGap } = await polling.start(saved.cursors);
      const position = { ...saved, cursors, log: undefined, tables };
      if (saved.log || (saved.owesSweep && hasGap)) {
        return { ...position, sweep: undefined, sweptAt: 0, owesSweep: true };
      }
      if (saved.owesSweep) return { ...position, sweptAt: 0 };
      if (!plan.reconcile.enabled) {
        return {
          ...position,
          sweep: undefined,
          heldBack: undefined,
          foundEmpty: saved.heldBack ? true : saved.foundEmpty,
        };
      }
      if (hasGap) return { ...position, sweep: undefined, sweptAt: 0 };
      // Deletes that were held back may just have been approved.
      return once || saved.heldBack || saved.foundEmpty ? { ...position, sweptAt: 0 } : position;
    },
    rangesFor: (reset) => polling.rangesFor(reset),
    read: (sql, position) => ({ batches: () => new PollSource(sql, position).batches(polling), claim: sql.claim }),
    [Symbol.dispose]: () => undefined,
  };
}
