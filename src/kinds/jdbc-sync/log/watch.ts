// What is looked at regularly beside the log: where it ends, which shows how far behind the sync is, and the catalog,
// since PostgreSQL's log shows no DDL and some DDL changes documents with no row in any log.
import type { ChangeLog } from "../../../connectors/jdbc/log/change-log.ts";
import { deriveRules } from "../../../connectors/jdbc/rules/derive.ts";
import type { Rules } from "../../../connectors/jdbc/rules/rules.ts";
import { amountOf } from "../../../core/units.ts";
import type { SqlContext } from "../context.ts";
import { HEARTBEAT_MS } from "../state.ts";

/** The pause between two looks at the catalog is this many times as long as one takes, within a limit. */
const PAUSE_FACTOR = 50;
const LONGEST_PAUSE_MS = 10_000;
/** While the sync is far behind, later marks take each other's place. */
const MAX_MARKS = 1000;

export class LogWatch {
  /** When `look` is next due. */
  dueAt = 0;
  readonly #sql: SqlContext;
  readonly #log: ChangeLog;
  readonly #rules: Rules;
  readonly #interval: number;
  readonly #marks: { order: bigint; time: number }[] = [];
  /** `doubtedSince` is undefined while the log would have shown any change. */
  #catalog: { doubtedSince?: number; dueAt: number };

  constructor(sql: SqlContext, log: ChangeLog, rules: Rules, derivedAt: number) {
    this.#sql = sql;
    this.#log = log;
    this.#rules = rules;
    this.#interval = Math.min(HEARTBEAT_MS, amountOf(sql.plan.source.interval));
    // The rules were derived before the log was opened, so the first look checks them.
    this.#catalog = { doubtedSince: derivedAt, dueAt: 0 };
  }

  /** The rules are known to have held until then. */
  get rulesHeldUntil(): number {
    return this.#catalog.doubtedSince ?? Infinity;
  }

  /** Called when the log shows DDL that came after the given time. */
  doubtRules(since: number): void {
    this.#catalog.doubtedSince ??= since;
  }

  /** Gives false if the rules no longer hold. */
  async look(): Promise<boolean> {
    const mark = await this.#log.end();
    this.#marks[Math.min(this.#marks.length, MAX_MARKS)] = mark;
    this.dueAt = Date.now() + this.#interval;
    return this.#catalog.doubtedSince === undefined || Date.now() < this.#catalog.dueAt || this.checkRules();
  }

  async checkRules(): Promise<boolean> {
    const began = Date.now();
    const { fingerprint } = await deriveRules(this.#sql.database, this.#sql.plan.source);
    const dueAt = Date.now() + Math.min(LONGEST_PAUSE_MS, PAUSE_FACTOR * (Date.now() - began));
    this.#catalog = { doubtedSince: this.#log.showsDdl ? undefined : began, dueAt };
    return fingerprint === this.#rules.fingerprint;
  }

  /** The latest time at which the log was seen to end at or before the given place, unless that was given before. */
  passed(order: bigint): number | undefined {
    const count = this.#marks.findLastIndex((mark) => mark.order <= order) + 1;
    return this.#marks.splice(0, count).at(-1)?.time;
  }
}
