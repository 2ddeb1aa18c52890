// What a MySQL or MariaDB server must be like before its binlog can be read, and where that log stands.
import { at } from "../../../core/collections.ts";
import { Fault, isAccessDenied } from "../../../core/fault.ts";
import type { Database, Row } from "../database.ts";
import { logNotAvailable } from "../log/change-log.ts";
import type { TableName } from "../log/row-change.ts";

/** The value that each must have. Those after the third are only MySQL's. */
const REQUIRED = {
  binlog_format: "ROW",
  binlog_row_image: "FULL",
  // Without it, rows from before an ALTER TABLE would be read with the columns from after it.
  binlog_row_metadata: "FULL",
  binlog_transaction_compression: "OFF",
  binlog_row_value_options: "",
};
const OTHERS = ["version", "log_bin", "server_id", "server_uuid", "gtid_mode", "read_only", "log_slave_updates"];

export interface BinlogServer {
  isMariadb: boolean;
  hasGtids: boolean;
  isReplica: boolean;
  /** Tells it from the other servers of its cluster. */
  id: string;
  /** Quoted, for a GRANT. */
  account: string;
  statusStatement: string;
}

export const ask = (database: Database, text: string): Promise<Row[]> => database.rows([text], "");

export async function askByName(database: Database, show: string): Promise<Record<string, string | undefined>> {
  const rows = await ask(database, show);
  return Object.fromEntries(rows.map(([name, value]) => [String(name).toLowerCase(), value ?? ""]));
}

export function missingPrivileges({ account }: BinlogServer): Fault {
  const remedy = `Run: GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ${account};`;
  return logNotAvailable("the user may not read the binlog", remedy);
}

/** The file and offset at which the log ends, and the lists of databases that are and are not logged. */
export async function logStatus(database: Database, server: BinlogServer): Promise<string[]> {
  try {
    return at(await ask(database, server.statusStatement), 0).map((cell) => cell ?? "");
  } catch (error) {
    throw isAccessDenied(error) ? missingPrivileges(server) : error;
  }
}

function checkVariables(variables: Record<string, string | undefined>, isMariadb: boolean): void {
  if (variables.log_bin !== "ON") {
    const remedy = "Start it with --log-bin --server-id=1 --binlog-format=ROW --binlog-row-metadata=FULL.";
    throw logNotAvailable("the server keeps no binlog", remedy);
  }
  if (variables.binlog_row_metadata === undefined) {
    throw logNotAvailable("the server has no binlog_row_metadata", "Upgrade to MySQL 8.0 or MariaDB 10.5, or later.");
  }
  const wrong = Object.entries(REQUIRED).filter(([name, value]) => (variables[name] ?? value) !== value);
  if (wrong.length === 0) return;
  const statements = wrong.map(([name, value]) => `SET ${isMariadb ? "GLOBAL" : "PERSIST"} ${name} = '${value}';`);
  throw logNotAvailable(
    wrong.map(([name]) => `${name} is ${variables[name] ?? ""}`).join(" and "),
    `Run: ${statements.join(" ")}${isMariadb ? " Put the same in the server's option file." : ""}`,
  );
}

/** Throws for the first thing that is unfit. */
export async function checkedServer(database: Database, tables: TableName[]): Promise<BinlogServer> {
  const names = [...Object.keys(REQUIRED), ...OTHERS].map((name) => `'${name}'`);
  const variables = await askByName(database, `SHOW GLOBAL VARIABLES WHERE Variable_name IN (${names.join()})`);
  const { version = "", server_uuid: uuid = "", server_id: id = "" } = variables;
  const isMariadb = version.includes("MariaDB");
  checkVariables(variables, isMariadb);

  const { slaves_running: sources = "0" } = await askByName(database, "SHOW GLOBAL STATUS LIKE 'Slaves_running'");
  const isReplica = variables.read_only === "ON" || sources !== "0";
  if (isReplica && variables.log_slave_updates === "OFF") {
    const remedy = "Start it with --log-slave-updates, or connect to the primary.";
    throw logNotAvailable("the server is a replica that leaves what it replicates out of its binlog", remedy);
  }
  const [, user = "", host = ""] =
    /^(.*)@(.*)$/s.exec(at(await ask(database, "SELECT CURRENT_USER()"), 0)[0] ?? "") ?? [];
  const hasNewWords = !isMariadb && version.localeCompare("8.2", "en", { numeric: true }) >= 0;
  const server = {
    isMariadb,
    isReplica,
    hasGtids: variables.gtid_mode === "ON",
    id: uuid || id,
    account: `${database.identifier(user)}@${database.identifier(host)}`,
    statusStatement: hasNewWords ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS",
  };

  const [, , logged = "", ignored = ""] = await logStatus(database, server);
  const isLogged = (schema: string): boolean =>
    logged ? logged.split(",").includes(schema) : !ignored.split(",").includes(schema);
  const unlogged = tables.find(({ schema }) => !isLogged(schema));
  if (unlogged) {
    const remedy = "Change binlog-do-db or binlog-ignore-db, and restart the server.";
    throw logNotAvailable(`the binlog leaves out the database ${unlogged.schema}`, remedy);
  }
  if (!isMariadb && !server.hasGtids) {
    // The process list hides other users' sessions without a word. This table needs the same privilege, and refuses.
    await ask(database, "SELECT 1 FROM information_schema.INNODB_TRX LIMIT 1").catch((error: unknown) => {
      const remedy = `Run: GRANT PROCESS ON *.* TO ${server.account}; or set gtid_mode = ON.`;
      throw isAccessDenied(error) ? logNotAvailable("the user cannot see when a commit has ended", remedy) : error;
    });
  }
  return server;
}
