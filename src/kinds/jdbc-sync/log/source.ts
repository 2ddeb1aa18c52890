// Under `capture: Log`. Each turn of the loop delivers the changes that have arrived, and then does one step of the
// long work: a page of a fan-out, of the load or of a sweep. So none of those holds up a change for more than a page.
import { type ChangeLog, isLogGap, type LogChunk, type LogPosition } from "../../../connectors/jdbc/log/change-log.ts";
import type { Rules } from "../../../connectors/jdbc/rules/rules.ts";
import { type Key, KEYS_PER_STATEMENT } from "../../../connectors/jdbc/sql.ts";
import { chunks } from "../../../core/collections.ts";
import { digest } from "../../../core/digest.ts";
import { Fault, isBlamedOn } from "../../../core/fault.ts";
import { sleep } from "../../../core/time.ts";
import { amountOf } from "../../../core/units.ts";
import { isOfOutput, wasDeleted } from "../../../elasticsearch/target-indices.ts";
import { looksUp } from "../../../transforms/inputs.ts";
import type { ChangeSet } from "../change-detector.ts";
import type { SqlContext, Step } from "../context.ts";
import type { PendingChange } from "../pending-changes.ts";
import { type SqlBatch, SqlSource } from "../source.ts";
import { StaleDocuments } from "../stale.ts";
import type { LogState, SqlPosition } from "../state.ts";
import { mappingsNow } from "../sweep.ts";
import { HeldDeletions } from "./deletions.ts";
import { FanOuts } from "./fan-outs.ts";
import { InFlight } from "./in-flight.ts";
import type { PacedClaim } from "./paced-claim.ts";
import { LogWatch } from "./watch.ts";

/** With more than this many under way, a backlog in the log waits for them. With the most, a sweep takes them over. */
const [MANY_FAN_OUTS, MOST_FAN_OUTS] = [8, 50];
/** With more keys than this written ahead of a first load, its pages are looked up in the key index instead. */
const MAX_OVERTAKEN = 100_000;
/** A position that carries no change wakes nobody, so one that is waited for is looked for this often. */
const CATCH_UP_PAUSE_MS = 20;
/** A batch costs much the same whatever its size, so a steady trickle is gathered for this long. A lone change is not. */
const GATHER_MS = 15;
const CHECKPOINT_INTERVAL_MS = 250;

/** A place in the log, and a time such that every commit before it lies before that place. */
interface Progress {
  position: LogPosition;
  time: number;
}

interface OpenLog {
  log: ChangeLog;
  rules: Rules;
  derivedAt: number;
  /** Whether the load began in this attempt. */
  isNewLoad: boolean;
  claim: PacedClaim;
  failed: AbortSignal;
}

const startAgain = (why: string): Fault =>
  new Fault("environment", "Reassigning", `The sync goes on from its checkpoint, because ${why}.`);

export class LogSource extends SqlSource {
  readonly #log: ChangeLog;
  readonly #rules: Rules;
  readonly #claim: PacedClaim;
  readonly #watch: LogWatch;
  readonly #inFlight: InFlight;
  readonly #deletions: HeldDeletions;
  readonly #fanOuts = new FanOuts<Progress>();
  readonly #stopped: AbortSignal;
  readonly #openedAt = Date.now();
  #state: LogState;
  /** How far the log has been read. */
  #read: Progress;
  #last: Pick<LogChunk, "isFull" | "isPartial"> = { isFull: false, isPartial: false };
  /** How far it had been read before the first of the deletions that are held. */
  #heldSince?: Progress;
  /** The keys written ahead of a first load. Undefined if they are not known. */
  #overtaken?: Set<string>;
  #sweepBeganAt = Date.now();
  /** A sweep that a change calls for may begin from then on. */
  #restedAt = 0;
  /** When the log last gave a change, until a checkpoint has shown the index to be in sync since. */
  #changedAt = Date.now();
  /** When the last chunk with changes was read. */
  #readAt = 0;
  /** Until then, small batches go without a checkpoint. */
  #checkpointAt = 0;

  constructor(sql: SqlContext, position: SqlPosition, state: LogState, opened: OpenLog) {
    super(sql, position);
    [this.#log, this.#rules, this.#state] = [opened.log, opened.rules, state];
    this.#claim = opened.claim;
    this.#watch = new LogWatch(sql, opened.log, opened.rules, opened.derivedAt);
    this.#inFlight = new InFlight(opened.failed);
    this.#deletions = new HeldDeletions(sql);
    this.#stopped = AbortSignal.any([sql.signal, opened.failed]);
    this.#read = { position: opened.log.start, time: position.polledAt };
    this.#overtaken = opened.isNewLoad ? new Set() : undefined;
  }

  async *batches(): AsyncGenerator<SqlBatch> {
    try {
      if (yield* this.#loop()) return;
    } catch (error) {
      if (isLogGap(error)) {
        this.#setState({ position: undefined, lastGap: { time: Date.now(), why: error.message } });
        yield this.heartbeat();
        throw startAgain(error.message);
      }
      // DDL that has not been noticed yet can make a look-up invalid, although the query is not.
      if (!isBlamedOn("spec", error) || (await this.#watch.checkRules())) throw error;
    }
    this.#setState({ fingerprint: undefined });
    yield this.heartbeat();
    throw startAgain("a definition has changed");
  }

  /** Gives true once a single run has caught up, and false if the rules no longer hold. */
  async *#loop(): AsyncGenerator<SqlBatch, boolean> {
    const stale = new StaleDocuments(this.sql);
    const skipTo = this.#isSkipping() ? (await this.#log.end()).order : undefined;
    // The sweep is owed even if the definitions are changed back.
    if (skipTo !== undefined) this.#setState({ fingerprint: undefined });
    for (;;) {
      this.#stopped.throwIfAborted();
      if (Date.now() >= this.#watch.dueAt && !(await this.#watch.look())) return false;
      if (!this.#last.isFull || this.#fanOuts.size <= MANY_FAN_OUTS) yield* this.#follow(skipTo);
      if (this.#fanOuts.size > 0) yield* this.#fanOut();
      if (this.#heldSince && !this.#last.isPartial && this.#fanOuts.size === 0) yield* this.#releaseDeletions();
      this.#noteDeletedIndices();
      this.#advance();
      if (!this.position.loading.done) yield* this.#load();
      else if (Date.now() >= this.#sweepAt()) yield* this.#sweep();

      const isOver = this.sql.once && this.#isIdle() && this.position.polledAt >= this.#openedAt;
      if (this.position.loading.done) {
        const count = await stale.recount(this.position.stale, isOver);
        if (count !== this.position.stale) this.heartbeatAt = 0;
        this.move({ stale: count, mappings: this.position.mappings ?? (await mappingsNow(this.sql, this.position)) });
      }
      if (isOver || this.#isHeartbeatDue()) yield { ...this.heartbeat(), closing: isOver };
      if (isOver) return true;
      await this.#log.wait(this.#nextTurnAt() - Date.now(), this.#stopped);
      const gathering = Math.min(this.#readAt + GATHER_MS, this.#nextTurnAt()) - Date.now();
      if (gathering > 0 && !this.#last.isFull) await sleep(gathering);
    }
  }

  /** Whether nothing is left to do but follow the log. */
  #isIdle(): boolean {
    const { loading, sweep, sweptAt } = this.position;
    return loading.done && !sweep && sweptAt > 0 && !this.#state.sweepDue && !this.#isSkipping();
  }

  /** Rows that were logged under other definitions may not fit the rules. They are passed over, and a sweep follows. */
  #isSkipping(): boolean {
    return this.#state.fingerprint !== this.#rules.fingerprint;
  }

  /** A heartbeat waits for every batch before it, so it is put off while a slow one would make it hold up changes. */
  #isHeartbeatDue(): boolean {
    if (Date.now() < this.heartbeatAt) return false;
    if (!this.#inFlight.isEmpty) this.heartbeatAt = Date.now() + CATCH_UP_PAUSE_MS;
    return this.#inFlight.isEmpty;
  }

  #nextTurnAt(): number {
    if (this.#fanOuts.size > 0 || !this.position.loading.done) return 0;
    const catchUpAt = this.#isSkipping() || this.sql.once ? Date.now() + CATCH_UP_PAUSE_MS : Infinity;
    return Math.min(catchUpAt, this.#watch.dueAt, this.#sweepAt(), this.heartbeatAt);
  }

  async *#follow(skipTo: bigint | undefined): AsyncGenerator<SqlBatch> {
    const [before, chunk] = [this.#read, await this.#log.read()];
    const position = chunk.position ?? before.position;
    const order = this.#log.orderOf(position);
    this.#last = chunk;
    if (chunk.hasDdl) this.#watch.doubtRules(before.time);
    if (this.#isSkipping()) {
      if (skipTo !== undefined && order >= skipTo) {
        this.move({ sweep: undefined });
        this.#setState({ fingerprint: this.#rules.fingerprint, sweeping: undefined });
        this.#askForSweep("the definition or the storage of something that the query reads has changed");
      }
    } else {
      if (chunk.sweep) this.#askForSweep(chunk.sweep);
      if (chunk.changes.length > 0) yield* this.#deliver(chunk, before);
    }
    this.#read = { position, time: Math.max(before.time, this.#watch.passed(order) ?? 0) };
  }

  async *#deliver({ changes, isPartial }: LogChunk, before: Progress): AsyncGenerator<SqlBatch> {
    const { keys, lookups, sweep } = this.#rules.touched(changes);
    this.#changedAt = this.#readAt = Date.now();
    if (sweep) this.#askForSweep(sweep);
    if (this.position.heldBack && changes.some((change) => !change.before)) {
      this.#askForSweep("rows whose deletion was held back may have returned");
    }
    const fanOuts = this.#fanOuts.size;
    const found = await this.#fanOuts.begin(lookups, before);
    const isPartOfMore = isPartial || this.#fanOuts.size > fanOuts || (this.#heldSince !== undefined && fanOuts === 0);
    yield* this.#refreshGuarded(keys.concat(found), before, isPartOfMore);
    if (this.#fanOuts.size < MOST_FAN_OUTS) return;
    this.#fanOuts.clear();
    this.#askForSweep("many rows have changed that each touch many documents");
  }

  async *#fanOut(): AsyncGenerator<SqlBatch> {
    const since = this.#fanOuts.oldest ?? this.#read;
    yield* this.#refreshGuarded(await this.#fanOuts.next(), since, true);
    this.#changedAt = Date.now();
  }

  async *#refreshGuarded(cells: string[][], since: Progress, isPartOfMore: boolean): AsyncGenerator<SqlBatch> {
    const keys = new Map(cells.map((each) => this.sql.query.keyset.keyOf(each)).map((key) => [key.name, key]));
    const isOfSeveralPages = isPartOfMore || keys.size > KEYS_PER_STATEMENT;
    yield* this.#refresh(keys.values(), (gone) => this.#deletions.admit(gone, isOfSeveralPages));
    if (!this.#deletions.isEmpty) this.#heldSince = this.#earliest(since, this.#heldSince);
  }

  async *#releaseDeletions(): AsyncGenerator<SqlBatch> {
    const keys = await this.#deletions.release();
    if (keys) yield* this.#refresh(keys, (gone) => Promise.resolve(gone));
    else this.#askForSweep("many rows have been deleted at once");
    this.#heldSince = undefined;
  }

  /** Reads some parents again whole, and deletes those that the query no longer gives, as far as `admit` lets it. */
  async *#refresh(keys: Iterable<Key>, admit: (gone: Key[]) => Promise<Key[]>): AsyncGenerator<SqlBatch> {
    const { plan, query, changeDetector, pageSize } = this.sql;
    // Different keys can then have the same document.
    const isOrdered = plan.target.idExpression !== undefined;
    for (const some of chunks(keys, KEYS_PER_STATEMENT)) {
      const unseen = new Map(some.map((key) => [key.name, key]));
      for await (const { items, next } of query.withKeys(some, pageSize)) {
        const names = [...unseen.keys(), ...items.map(({ key }) => key.name)];
        for (const { key } of items) unseen.delete(key.name);
        await this.#inFlight.committed(isOrdered || (!next && unseen.size > 0) ? undefined : names);
        const changeSet = await changeDetector.writeChanged(
          items,
          next ? [] : await admit([...unseen.values()]),
          "poll",
        );
        this.#noteOvertaken(items);
        if (changeSet.changes.length === 0) await changeSet.settle?.();
        else if (changeSet.deleted === 0) yield this.#pipelined(this.#pacedBatch(changeSet), changeSet.changes);
        else {
          await this.#inFlight.committed();
          yield this.batch(changeSet);
        }
      }
      if (this.#isHeartbeatDue()) yield this.heartbeat();
    }
  }

  #noteOvertaken(items: PendingChange[]): void {
    if (this.position.loading.done || (this.#overtaken?.size ?? 0) > MAX_OVERTAKEN) this.#overtaken = undefined;
    for (const { key } of items) this.#overtaken?.add(key.name);
  }

  /** The log keeps a document that was written ahead of a first load up to date, so the load leaves it out. */
  async *#load(): AsyncGenerator<SqlBatch> {
    const overtaken = this.#overtaken;
    if (!overtaken || !this.position.loading.intoEmptyBook) await this.#inFlight.committed();
    let changes: PendingChange[] = [];
    const batch = await this.loadPage(
      (items) => overtaken && (changes = items.filter(({ key }) => !overtaken.delete(key.name))),
    );
    yield batch.alone ? batch : this.#pipelined(batch, changes);
  }

  /** A row that is looked up changes with no trace in this sync's log. */
  #isAllInLog(): boolean {
    return this.#state.isComplete && !looksUp(this.sql.plan.transforms);
  }

  #sweepAt(): number {
    if (this.#isSkipping()) return Infinity;
    const { enabled, interval = this.#isAllInLog() ? "6h" : "5m" } = this.sql.plan.reconcile;
    const askedAt = this.#state.sweepDue ? Math.max(this.stepAt, this.#restedAt) : Infinity;
    return Math.min(askedAt, this.sweepAt(enabled ? interval : undefined));
  }

  async *#sweep(): AsyncGenerator<SqlBatch> {
    await this.#inFlight.committed();
    const isBeginning = !this.position.sweep;
    if (isBeginning) this.#sweepBeganAt = Date.now();
    const step = await this.nextSweepStep();
    const { inSyncAt = 0, sweptAt } = this.position;
    if (isBeginning) {
      const asked = sweptAt === 0 ? "a start, a reload or a trigger calls for it" : undefined;
      this.#setState({ sweeping: this.#state.sweepDue ?? this.#state.sweeping ?? asked, sweepDue: undefined });
    }
    if (!step.delta?.sweep) {
      this.#setState({ sweeping: undefined });
      // So sweeps take at most half of the time, however often they are called for.
      this.#restedAt = Date.now() + Math.max(amountOf(this.sql.plan.source.interval), Date.now() - this.#sweepBeganAt);
      this.#changedAt = Date.now();
    }
    this.heartbeatAt = 0;
    yield* this.take({
      ...step,
      delta: { ...step.delta, inSyncAt: Math.max(inSyncAt, step.delta?.inSyncAt ?? 0) || undefined },
    });
  }

  /** An index whose name is computed starts no new load when it is deleted, and no row in the log would fill it. */
  #noteDeletedIndices(): void {
    const { plan, claim } = this.sql;
    if (plan.target.index !== undefined) return;
    const deleted = [...claim.targets].filter(([name, lineage]) => !isOfOutput(name) && wasDeleted(lineage));
    const deletedIndices = deleted.length > 0 ? digest(deleted) : undefined;
    if (deletedIndices === this.#state.deletedIndices) return;
    this.#setState({ deletedIndices });
    if (deletedIndices) this.#askForSweep("an index of the target has been deleted");
  }

  #askForSweep(why: string): void {
    if (this.#state.sweepDue) return;
    this.#setState({ sweepDue: why.replace(/\.$/, "") });
    this.heartbeatAt = 0;
  }

  /** Moves the position up to the first change that has not been handed to the engine. */
  #advance(): void {
    const { position, time } = this.#earliest(this.#read, this.#fanOuts.oldest, this.#heldSince);
    this.#setState({ position });
    this.move({ polledAt: time });
    const { loading, sweptAt, heldBack, inSyncAt = 0 } = this.position;
    const [{ sweepDue, sweeping }, isComplete] = [this.#state, this.#isAllInLog()];
    if (!loading.done || sweptAt === 0 || heldBack || sweepDue || sweeping || !isComplete || this.#isSkipping()) return;
    const provedAt = Math.max(inSyncAt, Math.min(time, this.#watch.rulesHeldUntil));
    this.move({ inSyncAt: provedAt });
    // Status has whole seconds. It shows soon that a burst has been delivered, rather than at the next heartbeat.
    if (provedAt > this.#changedAt + 1000) [this.#changedAt, this.heartbeatAt] = [Infinity, 0];
  }

  #earliest(first: Progress, ...others: (Progress | undefined)[]): Progress {
    const isBefore = (one: Progress, other: Progress): boolean =>
      this.#log.orderOf(one.position) < this.#log.orderOf(other.position) || one.time < other.time;
    return others.reduce<Progress>((earliest, other) => (other && isBefore(other, earliest) ? other : earliest), first);
  }

  #setState(changes: Partial<LogState>): void {
    this.#state = { ...this.#state, ...changes };
    this.move({ log: this.#state });
  }

  protected override batch(...contents: [Step["changeSet"]?, boolean?]): SqlBatch {
    const { position } = this.#state;
    this.#checkpointAt = Date.now() + CHECKPOINT_INTERVAL_MS;
    const acknowledge = (): Promise<void> => Promise.resolve(position && this.#log.acknowledge(position));
    return { ...super.batch(...contents), acknowledge };
  }

  #pacedBatch(changeSet: ChangeSet): SqlBatch {
    const dueAt = Math.min(this.#checkpointAt, this.heartbeatAt);
    if (Date.now() >= dueAt) return this.batch(changeSet);
    const batch = { ...super.batch(changeSet), resumeAt: this.#claim.withoutCheckpoint(this.position) };
    // Should no batch follow, a heartbeat makes up for the checkpoint.
    this.heartbeatAt = Math.min(this.heartbeatAt, dueAt + CHECKPOINT_INTERVAL_MS);
    return batch;
  }

  /** Lets the next read begin while this batch is written. */
  #pipelined(batch: SqlBatch, changes: PendingChange[]): SqlBatch {
    const land = this.#inFlight.add(changes);
    return {
      ...batch,
      alone: false,
      acknowledge: async (...given) => {
        await batch.acknowledge?.(...given);
        land();
      },
    };
  }
}
