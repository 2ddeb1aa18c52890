// A replication slot makes the server keep its log until the reader has acknowledged it.
import pg from "pg";
import { at } from "../../../core/collections.ts";
import { Fault } from "../../../core/fault.ts";
import { sleep, within } from "../../../core/time.ts";
import type { Database } from "../database.ts";
import { CONNECT_TIMEOUT_MS, type Server, type SlotReport } from "../dialect.ts";
import { classify } from "./driver.ts";
import { isStandby } from "./log-settings.ts";
import { readPublication, unpublishing } from "./publication.ts";
import { ask, codeOf, openClient } from "./statements.ts";

const EVICTION_TRIES = 50;
const EVICTION_PAUSE_MS = 100;
const LOCK_TIMEOUT_MS = 1000;
const LOCK_NOT_AVAILABLE = "55P03";

export const LIMIT_STATEMENT = "ALTER SYSTEM SET max_slot_wal_keep_size = '10GB'; SELECT pg_reload_conf();";

export interface Slot {
  name: string;
  isActive: boolean;
  /** False if the server has dropped log that it needs. */
  isUsable: boolean;
  /** The last position that was acknowledged. */
  confirmed: string | null;
  retainedBytes: number;
}

/** The sync's slot in this database, and its temporary ones, whose names go on from that. */
export async function readSlots(database: Database, name: string): Promise<Slot[]> {
  const literal = pg.escapeLiteral(name);
  const rows = await ask(
    database,
    `SELECT slot_name, active, wal_status <> 'lost', confirmed_flush_lsn,
      CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END - restart_lsn
    FROM pg_replication_slots WHERE database = current_database()
      AND (slot_name = ${literal} OR temporary AND starts_with(slot_name, ${literal}))`,
  );
  return rows.map(([slot, isActive, isUsable, confirmed = null, retained]) => ({
    name: slot ?? "",
    isActive: isActive === "t",
    isUsable: isUsable === "t",
    confirmed,
    retainedBytes: Number(retained),
  }));
}

const onSlot = (name: string): string => `FROM pg_replication_slots WHERE slot_name = ${pg.escapeLiteral(name)}`;

function slotInUse(problem: string): Fault {
  const remedy = "If two installations run this sync against one server, give them different names.";
  return new Fault("environment", "SlotInUse", `${problem} ${remedy}`);
}

/** All the databases of a server share the names of slots. The sync may have read another of them before an edit. */
export async function freeName(database: Database, name: string): Promise<void> {
  const elsewhere = `${onSlot(name)} AND database <> current_database()`;
  await ask(database, `SELECT pg_drop_replication_slot(slot_name) ${elsewhere} AND NOT active`);
  if ((await ask(database, `SELECT ${elsewhere}`)).length === 0) return;
  throw slotInUse(`The slot ${name} is being read in another database of the server.`);
}

/** Ends the connection that reads a slot, such as that of a worker which has been replaced. */
export async function evictReader(database: Database, name: string): Promise<void> {
  for (let tries = 0; tries < EVICTION_TRIES; tries++) {
    const readers = await ask(database, `SELECT pg_terminate_backend(active_pid) ${onSlot(name)} AND active`);
    if (readers.length === 0) return;
    await sleep(EVICTION_PAUSE_MS);
  }
  throw slotInUse(`Another connection keeps reading the slot ${name}.`);
}

export async function dropSlot(database: Database, name: string): Promise<void> {
  await evictReader(database, name);
  await ask(database, `SELECT pg_drop_replication_slot(slot_name) ${onSlot(name)}`);
}

/** The server goes on waiting for a lock after its client has left, so each further try would take up a connection. */
async function change(database: Server, statement: string): Promise<void> {
  const options = database.newConnection();
  try {
    const client = await openClient(options);
    await within(
      { timeout: CONNECT_TIMEOUT_MS },
      client.query(`SET LOCAL lock_timeout = ${LOCK_TIMEOUT_MS}; ${statement}`),
    );
    await client.end();
  } catch (error) {
    throw codeOf(error) === LOCK_NOT_AVAILABLE ? options.fault("unavailable", error) : classify(error, options);
  }
}

/**
 * A table that has lost its primary key can be neither updated nor deleted from until it leaves the publication. This
 * gives what someone else must run, if it cannot take the table out.
 */
async function unpublishKeyless(database: Server, name: string): Promise<string | undefined> {
  const harmed = (await readPublication(database, name))?.tables.filter(({ hasIdentity }) => !hasIdentity) ?? [];
  if (harmed.length === 0) return undefined;
  const statement = unpublishing(name, harmed);
  return change(database, statement).then(
    () => undefined,
    () => `Updates and deletes fail in a published table that has lost its key. Run: ${statement};`,
  );
}

export async function guardSlot(database: Server, name: string, maxBytes: number): Promise<SlotReport> {
  const slots = await readSlots(database, name);
  const large = slots.filter(({ retainedBytes }) => retainedBytes > maxBytes);
  for (const slot of large) await dropSlot(database, slot.name);

  const harm = await unpublishKeyless(database, name);
  const [limit] = at(await ask(database, "SELECT current_setting('max_slot_wal_keep_size')"), 0);
  const problem = "The server has no max_slot_wal_keep_size, which alone protects its disk while Tributary is down.";
  const kept = slots.filter((slot) => !large.includes(slot)).map(({ retainedBytes }) => retainedBytes);
  return {
    retainedBytes: kept.length > 0 ? Math.max(...kept) : undefined,
    isDropped: large.length > 0,
    advice: [harm, limit === "-1" && `${problem} Run: ${LIMIT_STATEMENT}`].filter(Boolean).join(" ") || undefined,
  };
}

export async function releaseSlot(database: Server, name: string): Promise<boolean> {
  for (const slot of await readSlots(database, name)) await dropSlot(database, slot.name);
  if (await isStandby(database)) return false;
  if (await readPublication(database, name)) await change(database, `DROP PUBLICATION IF EXISTS ${name}`);
  return true;
}

export async function cleanUpTemporarySlot(database: Server, name: string): Promise<void> {
  const publication = await readPublication(database, name);
  const [mayCreate] = at(await ask(database, "SELECT has_database_privilege(current_database(), 'CREATE')"), 0);
  if (!publication?.isOwned || mayCreate !== "t" || publication.tables.some(({ isOwned }) => !isOwned)) return;
  // The server takes a moment to drop the slot of a connection that has just closed. One that stays is another run's.
  for (let tries = 0; (await readSlots(database, name)).length > 0; tries++) {
    if (tries === EVICTION_TRIES) return;
    await sleep(EVICTION_PAUSE_MS);
  }
  await change(database, `DROP PUBLICATION IF EXISTS ${name}`);
}
