// Looks after a sync's replication slot from outside its worker, which may be stopped, stuck or gone. None of this
// needs the search cluster, since its outage is the likeliest reason for a slot to grow.
import type { ResourceEvent } from "../../../api/conditions.ts";
import { type ReadSecret, secretsIn } from "../../../api/connection.ts";
import { identityOf } from "../../../api/resource.ts";
import { connectTo } from "../../../connectors/jdbc/connect.ts";
import type { Server, SlotDriver, SlotReport } from "../../../connectors/jdbc/dialect.ts";
import type { JdbcEndpoint } from "../../../connectors/jdbc/schema.ts";
import { parseJdbcUrl } from "../../../connectors/jdbc/url.ts";
import { digest } from "../../../core/digest.ts";
import { diagnose, Fault, messageOf } from "../../../core/fault.ts";
import { log } from "../../../core/log.ts";
import type { Timeouts } from "../../../core/servers.ts";
import { amountOf } from "../../../core/units.ts";
import type { Host } from "../../host.ts";
import { resolveEndpoint } from "../../sync/references.ts";
import type { SqlPlan } from "../plan.ts";
import type { JdbcSync } from "../schema.ts";

export const GUARD_INTERVAL_MS = 10_000;
/** A database that does not answer holds up the whole pass. */
const PAUSE_AFTER_FAILURE_MS = 30_000;
const CLEAN_UP_MS = 3000;
/** How long the deletion of a sync waits for a database that cannot be reached, which may have been deleted too. */
const FINALIZER_PATIENCE_MS = 300_000;
const MAY_PASS = new Set(["Unreachable", "ServerUnavailable", "SlotInUse"]);

/** A slot's name has at most 63 characters, and a temporary one's goes on for 13 more. */
export function slotNameOf(identity: string): string {
  const [, namespace = "", , name = ""] = identity.split("/");
  return `tributary_${`${namespace}_${name}`.replace(/[^a-z0-9]/g, "_").slice(0, 29)}_${digest(identity).slice(0, 10)}`;
}

interface Access {
  endpoint: JdbcEndpoint;
  readSecret: ReadSecret;
}

export interface Guarded extends SlotReport {
  /** Undefined where the database has no slots. */
  slot?: string;
}

/**
 * By each sync's identity. `kubectl delete -f` removes a Connection and its Secret before the sync that uses them, so
 * the last login is kept for dropping the slot. The last report spares the database a connection on each pass.
 */
const known = new Map<string, { access?: Access; report?: Guarded; generation?: number; dueAt: number }>();

async function accessTo(connection: string, { namespace }: Host): Promise<Access> {
  const endpoint = await resolveEndpoint(namespace, "jdbc", connection, "spec.source.connection");
  const secrets = new Map<string, string>();
  for (const reference of secretsIn(endpoint)) secrets.set(digest(reference), await namespace.readSecret(reference));
  return { endpoint, readSecret: (reference) => Promise.resolve(secrets.get(digest(reference)) ?? "") };
}

async function lastAccessTo(connection: string, host: Host, identity: string): Promise<Access> {
  try {
    return await accessTo(connection, host);
  } catch (error) {
    const access = known.get(identity)?.access;
    if (access?.endpoint.name === connection) return access;
    throw error;
  }
}

/** Acts on each of the URL's hosts that answers, since a former primary may still have a slot. */
async function onEachHost<Result>(
  { endpoint, readSecret }: Access,
  timeouts: Timeouts,
  act: (driver: SlotDriver, database: Server) => Promise<Result>,
): Promise<Result[]> {
  const { dialect, hosts } = parseJdbcUrl(endpoint);
  const driver = await dialect.loadSlots?.();
  if (!driver) return [];
  const outcomes = await Promise.allSettled(
    hosts.map(async (host) => {
      await using database = await connectTo(endpoint, readSecret, timeouts, { hosts: [host] });
      return await act(driver, database);
    }),
  );
  const results = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
  if (results.length > 0) return results;
  throw (outcomes[0] as PromiseRejectedResult).reason;
}

const release = (access: Access, { timeouts }: Host, slot: string): Promise<unknown[]> =>
  onEachHost(access, timeouts, (driver, database) => driver.releaseSlot(database, slot));

function placeOf({ endpoint }: Access): string {
  const { hosts, database } = parseJdbcUrl(endpoint);
  return digest([hosts, database]);
}

const warn = (identity: string, error: unknown): void =>
  log.warn({ sync: identity, error: messageOf(error) }, "Cannot look after a replication slot");

/** Drops the slot if it holds back too much log. It never throws, and gives undefined if nothing is known. */
export async function guardSlot(sync: JdbcSync, host: Host): Promise<Guarded | undefined> {
  const [identity, { source }, { generation }] = [
    identityOf(host.namespace.installation, sync),
    sync.spec,
    sync.metadata,
  ];
  const [slot, last] = [slotNameOf(identity), known.get(identity)];
  if (last && last.generation === generation && Date.now() < last.dueAt) {
    return last.report && { ...last.report, isDropped: false };
  }
  let { access, report } = last ?? {};
  let pause = GUARD_INTERVAL_MS;
  try {
    const former = sync.status?.log?.connection;
    const before = access ?? (former === undefined ? undefined : await accessTo(former, host).catch(() => undefined));
    access = await lastAccessTo(source.connection, host, identity);
    // The sync has been pointed at another database. If it is the same one after all, this costs a sweep.
    if (before && placeOf(before) !== placeOf(access)) {
      await release(before, host, slot).catch((error: unknown) => warn(identity, error));
    }
    const maxBytes = amountOf(source.maxRetainedLog);
    const reports = await onEachHost(access, host.timeouts, (driver, database) =>
      driver.guardSlot(database, slot, maxBytes),
    );
    const telling =
      reports.find(({ isDropped, retainedBytes }) => isDropped || retainedBytes !== undefined) ?? reports[0];
    report = telling ? { ...telling, slot } : { isDropped: false };
    if (report.isDropped) log.warn({ sync: identity, slot }, "Dropped a slot that held back more than maxRetainedLog");
  } catch (error) {
    report = report && { ...report, retainedBytes: undefined, isDropped: false };
    if (report?.slot) warn(identity, error);
    pause = PAUSE_AFTER_FAILURE_MS;
  }
  known.set(identity, { access, report, generation, dueAt: Date.now() + pause });
  return report;
}

/** Drops the slot and the publication. It throws while that may yet succeed, and then says what is left to do. */
export async function releaseSlot(sync: JdbcSync, host: Host, since = Date.now()): Promise<ResourceEvent> {
  const identity = identityOf(host.namespace.installation, sync);
  const [slot, connection] = [slotNameOf(identity), sync.status?.log?.connection ?? sync.spec.source.connection];
  let event: ResourceEvent;
  try {
    const isDropped = (await release(await lastAccessTo(connection, host, identity), host, slot)).length > 0;
    const message = isDropped
      ? `Dropped the slot and the publication ${slot}.`
      : "The database keeps nothing for the sync.";
    event = { type: "Normal", reason: "SlotReleased", message };
  } catch (error) {
    const { reason, message } = diagnose(error);
    if (!(error instanceof Fault) || (MAY_PASS.has(reason) && Date.now() < since + FINALIZER_PATIENCE_MS)) throw error;
    const remedy = `If the database is PostgreSQL, run: SELECT pg_drop_replication_slot('${slot}'); DROP PUBLICATION ${slot};`;
    event = {
      type: "Warning",
      reason: "SlotKept",
      message: `The sync's slot could not be dropped. ${remedy} ${message}`,
    };
  }
  known.delete(identity);
  return event;
}

/** Called as `tributary run` ends, so under a time limit of its own. */
export async function cleanUpTemporarySlot({ jdbc, identity }: SqlPlan, readSecret: ReadSecret): Promise<void> {
  const timeouts = { timeout: CLEAN_UP_MS, signal: AbortSignal.timeout(CLEAN_UP_MS) };
  await onEachHost({ endpoint: jdbc, readSecret }, timeouts, (driver, database) =>
    driver.cleanUpTemporarySlot(database, slotNameOf(identity)),
  ).catch((error: unknown) => warn(identity, error));
}
