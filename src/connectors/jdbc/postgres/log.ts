// Opens PostgreSQL's log: the publication, then the slot, which fails on a publication younger than itself.
import pg from "pg";
import { at } from "../../../core/collections.ts";
import { digest, randomId } from "../../../core/digest.ts";
import type { Database } from "../database.ts";
import type { ConnectOptions, Server } from "../dialect.ts";
import { type ChangeLog, logNotAvailable, type LogRequest } from "../log/change-log.ts";
import { reportingWait, untilEnded } from "../log/waiting.ts";
import { TEXT_SETTINGS } from "./driver.ts";
import { checkedSettings, explained, type LogSettings } from "./log-settings.ts";
import { PgoutputDecoder } from "./pgoutput.ts";
import { publish, publishableLeaves, revisionOf } from "./publication.ts";
import { parseLsn, ReplicationStream } from "./replication.ts";
import { dropSlot, evictReader, freeName, LIMIT_STATEMENT, readSlots, type Slot } from "./slots.ts";
import { ask, openClient } from "./statements.ts";

export { checkHost, checkNewReader } from "./log-settings.ts";

/** Timeouts that are meant for an application's sessions would end the making of a slot. */
const SESSION = [...TEXT_SETTINGS, "statement_timeout = 0", "lock_timeout = 0"];

const WRITERS = `SELECT backend_xid FROM pg_stat_activity
  WHERE datname = current_database() AND backend_xid IS NOT NULL AND backend_type <> 'autovacuum worker'`;

/** Why the log cannot be read on from the stored position, if there is a reason. */
function gapIn({ stored, slot: kind }: LogRequest, source: string, slot: Slot | undefined): string | undefined {
  if (!stored) return undefined;
  if (kind === "Temporary") return "a temporary slot ends with its connection";
  if (!slot) return "the slot is gone";
  if (!slot.isUsable) return "the server has dropped log that the slot needed";
  if (stored.source !== source) return "the server, or the tables that are published, have changed";
  const isAhead = slot.confirmed === null || parseLsn(slot.confirmed) > parseLsn(stored.at);
  return isAhead ? "the slot is ahead of the checkpoint" : undefined;
}

/** Gives the position at which it begins. The server first waits for the transactions that are open. */
async function createSlot(database: Database, client: pg.Client, name: string, request: LogRequest): Promise<string> {
  const temporary = request.slot === "Temporary" ? "TEMPORARY" : "";
  const command = `CREATE_REPLICATION_SLOT ${name} ${temporary} LOGICAL pgoutput NOEXPORT_SNAPSHOT`;
  const { rows } = await client.query<{ consistent_point: string }>(command);
  // A commit that lies before that position, and so will not be sent, may still be waiting for a standby.
  await untilEnded(async () => new Set((await ask(database, WRITERS)).flat() as string[]), request.signal);
  return at(rows, 0).consistent_point;
}

async function startStream(
  database: Server,
  options: ConnectOptions,
  settings: LogSettings,
  request: LogRequest,
): Promise<ChangeLog> {
  const { name, stored } = request;
  const client = await openClient(options, { replication: "database" });
  await client.query(SESSION.map((setting) => `SET ${setting}`).join("; "));
  const leaves = await publishableLeaves(database, request.tables);
  const slot = request.slot === "Temporary" ? `${name}_${randomId()}` : name;
  if (slot === name) await freeName(database, name);
  const slots = await readSlots(database, name);
  const isShared = slots.some((each) => each.isActive && each.name !== slot);
  await publish(database, client, settings, { name, leaves, isShared });
  const expression = revisionOf(name, leaves);
  const [revision] = at(await ask(database, `SELECT ${expression}`), 0);
  // A failover begins a new timeline, which may lack commits that the index already has.
  const { systemid, timeline } = at((await client.query<Record<string, unknown>>("IDENTIFY_SYSTEM")).rows, 0);
  const source = digest([systemid, String(timeline), revision]);

  const existing = slots.find((each) => each.name === name);
  const gap = gapIn(request, source, existing);
  let start = gap === undefined ? stored : undefined;
  if (start) await evictReader(database, slot);
  else if (existing && (slot === name || !existing.isActive)) await dropSlot(database, name);
  start ??= { source, at: await createSlot(database, client, slot, request) };

  const watched = new Map<number, LogRequest["tables"]>();
  for (const { oid, watched: table } of leaves) watched.set(oid, [...(watched.get(oid) ?? []), table]);
  const decoder = new PgoutputDecoder(watched);
  const publication = { name, isAsOpened: `${expression} IS NOT DISTINCT FROM ${pg.escapeLiteral(revision ?? "")}` };
  return new ReplicationStream({ database, client, options, decoder, slot, publication, start, gap });
}

export async function openLog(database: Server, request: LogRequest): Promise<ChangeLog> {
  const settings = await checkedSettings(database);
  if (request.slot === "Unsupervised" && !settings.hasSlotLimit) {
    const problem = "nothing would drop a slot that is kept between runs before it fills the server's disk";
    throw logNotAvailable(problem, `Unset spec.source.keepSlot, or run: ${LIMIT_STATEMENT}`);
  }
  const options = database.newConnection();
  try {
    return await reportingWait(request, startStream(database, options, settings, request));
  } catch (error) {
    options.socket.destroy();
    throw explained(error, options, settings);
  }
}
