// Looks after a sync's replication slot from outside its worker, which may be stopped, stuck or gone. None of this
// needs the search cluster, since its outage is the likeliest reason for a slot to grow.
import type { ResourceEvent } from "../../../api/conditions.ts";
import type { ReadSecret } from "../../../api/connection.ts";
import { identityOf } from "../../../api/resource.ts";
import type { SlotReport } from "../../../connectors/jdbc/dialect.ts";
import { at } from "../../../core/collections.ts";
import { digest } from "../../../core/digest.ts";
import { diagnose, Fault, messageOf } from "../../../core/fault.ts";
import { log } from "../../../core/log.ts";
import type { Timeouts } from "../../../core/servers.ts";
import { amountOf } from "../../../core/units.ts";
import type { Host } from "../../host.ts";
import { CLEAN_UP_MS } from "../../sync/retry.ts";
import type { SqlPlan } from "../plan.ts";
import type { JdbcSync } from "../schema.ts";
import { onEachHost, type SlotDatabase, SlotDatabases } from "./slot-databases.ts";

export const GUARD_INTERVAL_MS = 10_000;
/** A database that does not answer holds up the whole pass. */
const PAUSE_AFTER_FAILURE_MS = 30_000;
/** How long to wait for a database that the sync has left and that cannot be reached, since it may be gone for good. */
const PATIENCE_MS = 300_000;
const MAY_PASS = new Set(["Unreachable", "ServerUnavailable", "SlotInUse"]);

/** A slot's name has at most 63 characters, and a temporary one's goes on for 13 more. */
export function slotNameOf(identity: string): string {
  const [, namespace = "", , name = ""] = identity.split("/");
  return `tributary_${`${namespace}_${name}`.replace(/[^a-z0-9]/g, "_").slice(0, 29)}_${digest(identity).slice(0, 10)}`;
}

export interface Guarded extends SlotReport {
  /** Undefined where the database has no slots. */
  slot?: string;
}

const warn = (identity: string, error: unknown): void =>
  log.warn({ sync: identity, error: messageOf(error) }, "Cannot look after a replication slot");

function slotKept(slot: string, error: unknown): ResourceEvent {
  const dropSlot = `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '${slot}';`;
  const remedy = `If the database is PostgreSQL, run: ${dropSlot} DROP PUBLICATION IF EXISTS ${slot};`;
  const message = `The sync's slot or publication could not be dropped. ${remedy} ${diagnose(error).message}`;
  return { type: "Warning", reason: "SlotKept", message };
}

/** By each sync's identity. */
const guards = new Map<string, SlotGuard>();

export class SlotGuard {
  readonly #identity: string;
  readonly #slot: string;
  readonly #databases = new SlotDatabases();
  /** It spares the database a connection on each pass. */
  #last: { report?: Guarded; generation?: number; dueAt: number } = { dueAt: 0 };
  #releaseAt = 0;

  private constructor(identity: string) {
    [this.#identity, this.#slot] = [identity, slotNameOf(identity)];
  }

  /** Called first in each pass. */
  static async of(sync: JdbcSync, { namespace }: Host): Promise<SlotGuard> {
    const identity = identityOf(namespace.installation, sync);
    const guard = guards.get(identity) ?? new SlotGuard(identity);
    guards.set(identity, guard);
    if (guard.#last.generation !== sync.metadata.generation) guard.#last.dueAt = 0;
    await guard.#databases.update(sync, namespace, Date.now() >= guard.#last.dueAt);
    return guard;
  }

  /** The Connection of a database that the sync no longer reads, while that may have a slot. */
  get formerConnection(): string | undefined {
    return this.#databases.former[0]?.endpoint.name;
  }

  /** Drops a slot that holds back too much log. It never throws, and gives undefined if nothing is known. */
  async check({ spec, metadata: { generation } }: JdbcSync, { timeouts }: Host): Promise<Guarded | undefined> {
    const [slot, maxBytes, { own, all }] = [this.#slot, amountOf(spec.source.maxRetainedLog), this.#databases];
    let report = this.#last.report && { ...this.#last.report, isDropped: false };
    if (Date.now() < this.#last.dueAt) return report;
    let pause = GUARD_INTERVAL_MS;
    report &&= { ...report, retainedBytes: undefined };
    for (const database of all) {
      const { results, errors } = await onEachHost(database, timeouts, (driver, server) =>
        driver.guardSlot(server, slot, maxBytes),
      );
      const telling = results.find((each) => each.isDropped || each.retainedBytes !== undefined) ?? results[0];
      if (telling?.isDropped) {
        log.warn({ sync: this.#identity, slot }, "Dropped a slot that held back more than maxRetainedLog");
      }
      if (telling ?? errors.length === 0) {
        if (database === own) report = telling ? { ...telling, slot } : { isDropped: false };
      } else {
        if (report?.slot) warn(this.#identity, errors[0]);
        if (database === own) pause = PAUSE_AFTER_FAILURE_MS;
      }
    }
    this.#last = { report, generation, dueAt: Date.now() + pause };
    return report;
  }

  /**
   * Drops the slot and the publication from the databases that the sync no longer reads. No worker may still be
   * following one, or it would make them again. It never throws, and tries again in a later pass.
   */
  async releaseFormer({ timeouts }: Host): Promise<ResourceEvent[]> {
    const events = [];
    for (const database of Date.now() < this.#releaseAt ? [] : this.#databases.former) {
      try {
        events.push(await this.#release(database, timeouts, (database.leftAt ??= Date.now())));
      } catch {
        this.#releaseAt = Date.now() + PAUSE_AFTER_FAILURE_MS;
      }
    }
    return events;
  }

  /** Does so in every database, and forgets the sync. It throws while that may yet succeed. */
  async releaseAll({ timeouts }: Host, since = Date.now()): Promise<ResourceEvent> {
    const { all, own, problem } = this.#databases;
    const events = own ? [] : [slotKept(this.#slot, problem)];
    for (const database of all) {
      events.push(await this.#release(database, timeouts, database === own ? since : (database.leftAt ??= Date.now())));
    }
    guards.delete(this.#identity);
    return events.find(({ type }) => type === "Warning") ?? at(events, 0);
  }

  async #release(database: SlotDatabase, timeouts: Timeouts, since: number): Promise<ResourceEvent> {
    const slot = this.#slot;
    const { results, errors } = await onEachHost(database, timeouts, (driver, server) =>
      driver.releaseSlot(server, slot),
    );
    // A standby that answers says nothing of the primary's slot.
    const isKept = errors.length > 0 && !results.includes(true);
    const [error] = errors;
    const mayPass = !(error instanceof Fault) || MAY_PASS.has(error.reason);
    if (isKept && mayPass && Date.now() < since + PATIENCE_MS) throw error;
    this.#databases.forget(database);
    if (isKept) return slotKept(slot, error);
    const message =
      results.length > 0 ? `Dropped the slot and the publication ${slot}.` : "The database keeps nothing for the sync.";
    return { type: "Normal", reason: "SlotReleased", message };
  }
}

/** Called as `tributary run` ends, so under a time limit of its own. */
export async function cleanUpTemporarySlot({ jdbc, identity }: SqlPlan, readSecret: ReadSecret): Promise<void> {
  const timeouts = { timeout: CLEAN_UP_MS, signal: AbortSignal.timeout(CLEAN_UP_MS) };
  const { results, errors } = await onEachHost({ endpoint: jdbc, readSecret }, timeouts, (driver, database) =>
    driver.cleanUpTemporarySlot(database, slotNameOf(identity)),
  );
  if (results.length === 0 && errors.length > 0) warn(identity, errors[0]);
}
