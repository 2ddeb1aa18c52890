// What a PostgreSQL server must be like before its log can be read.
import { at } from "../../../core/collections.ts";
import { Fault, messageOf } from "../../../core/fault.ts";
import type { Database } from "../database.ts";
import type { ConnectOptions, Server } from "../dialect.ts";
import { logNotAvailable } from "../log/change-log.ts";
import type { TableName } from "../log/row-change.ts";
import { classify } from "./driver.ts";
import { publishableLeaves } from "./publication.ts";
import { ask, codeOf, openClient } from "./statements.ts";

const OLDEST_VERSION = 13;

export interface LogSettings {
  version: number;
  /** Quoted. */
  user: string;
  walLevel: string;
  mayReplicate: boolean;
  mayCreate: boolean;
  synchronousStandbys: string;
  hasSlotLimit: boolean;
  slots: number;
  maxSlots: number;
  senders: number;
  maxSenders: number;
}

/** Amazon RDS grants a role in place of the attribute. */
const SETTINGS = `SELECT json_build_object(
  'version', current_setting('server_version_num')::int / 10000, 'user', quote_ident(current_user),
  'walLevel', current_setting('wal_level'), 'synchronousStandbys', current_setting('synchronous_standby_names'),
  'mayReplicate', EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND (rolreplication OR rolsuper)
    OR rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')),
  'mayCreate', has_database_privilege(current_database(), 'CREATE'),
  'hasSlotLimit', current_setting('max_slot_wal_keep_size', true) <> '-1',
  'slots', (SELECT count(*) FROM pg_replication_slots), 'maxSlots', current_setting('max_replication_slots')::int,
  'senders', (SELECT count(*) FROM pg_stat_replication), 'maxSenders', current_setting('max_wal_senders')::int)`;

/** A reader that counted as a synchronous standby would hold up each commit, and then wait to see that commit. */
export function refuseAsStandby(synchronousStandbys: string): void {
  if (!/(^|[\s,("])(\*|tributary)($|[\s,)"])/i.test(synchronousStandbys)) return;
  throw logNotAvailable(
    "synchronous_standby_names would make the sync a synchronous standby, which every commit waits for",
    "Name the real standbys: ALTER SYSTEM SET synchronous_standby_names = 'ANY 1 (NAME, ...)'; SELECT pg_reload_conf();",
  );
}

/** Throws for the first that is unfit. */
export async function checkedSettings(database: Database): Promise<LogSettings> {
  const settings = JSON.parse(at(await ask(database, SETTINGS), 0)[0] ?? "") as LogSettings;
  const { version, walLevel, user } = settings;
  if (version < OLDEST_VERSION) {
    throw logNotAvailable(`the server is PostgreSQL ${version}`, `Upgrade to ${OLDEST_VERSION} or later.`);
  }
  if (walLevel !== "logical") {
    const remedy = "Run: ALTER SYSTEM SET wal_level = logical; and restart the server.";
    throw logNotAvailable(`wal_level is ${walLevel}`, remedy);
  }
  if (!settings.mayReplicate) {
    throw logNotAvailable(`the user ${user} may not read the log`, `Run: ALTER ROLE ${user} REPLICATION;`);
  }
  refuseAsStandby(settings.synchronousStandbys);
  return settings;
}

/** For an error of a replication connection. */
export function explained(error: unknown, options: ConnectOptions, { maxSlots, maxSenders }: LogSettings): unknown {
  if (error instanceof Fault) return error;
  const noneFree = (what: string, setting: string, count: number): Fault => {
    const remedy = `The sync waits for one. For more, run: ALTER SYSTEM SET ${setting} = ${count + 10}; and restart the server.`;
    return new Fault("environment", "NoFreeSlot", `All ${count} of the server's ${what} are taken. ${remedy}`);
  };
  if (codeOf(error) === "53400") return noneFree("replication slots", "max_replication_slots", maxSlots);
  if (messageOf(error).includes("max_wal_senders")) return noneFree("WAL senders", "max_wal_senders", maxSenders);
  if (!messageOf(error).includes("unsupported startup parameter")) return classify(error, options);
  return logNotAvailable("the URL names a pooler that cannot pass on the log", "Connect to PostgreSQL itself.");
}

export const isStandby = async (database: Database): Promise<boolean> =>
  at(await ask(database, "SELECT pg_is_in_recovery()"), 0)[0] === "t";

export async function checkHost(database: Database): Promise<void> {
  if (!(await isStandby(database))) return;
  const message = "capture: Log reads from the primary, and the server is a standby. Add the primary to the URL.";
  throw new Fault("environment", "NoPrimary", message);
}

export async function checkNewReader(database: Server, tables: TableName[], others: number): Promise<void> {
  if (await isStandby(database)) {
    throw logNotAvailable("the server is a standby", "Connect to the primary.");
  }
  const settings = await checkedSettings(database);
  const { user, mayCreate, slots, maxSlots, senders, maxSenders } = settings;
  if (2 * (slots + others) >= maxSlots || 2 * (senders + others) >= maxSenders) {
    const remedy = "Raise max_replication_slots and max_wal_senders, and restart the server.";
    throw logNotAvailable("half of the server's replication slots or senders are taken", remedy);
  }
  if (!mayCreate || (await publishableLeaves(database, tables)).some(({ isOwned }) => !isOwned)) {
    const remedy = "If you set it all the same, the sync's status gives the statement for a superuser to run.";
    throw logNotAvailable(`the user ${user} may not publish the tables`, remedy);
  }
  // Only asking for such a connection shows that no pooler is in the way.
  const options = database.newConnection();
  try {
    await (await openClient(options, { replication: "database" })).end();
  } catch (error) {
    throw explained(error, options, settings);
  }
}
