// The rules of a query, derived on a real database, and applied to changes that a test states.
import { existsSync } from "node:fs";
import { onTestFinished } from "vitest";
import { connectTo } from "../../src/connectors/jdbc/connect.ts";
import { deriveRules } from "../../src/connectors/jdbc/rules/derive.ts";
import { local } from "../stack/processes.ts";
import { createDatabase, jdbcConnection } from "./database.ts";
import { uniqueName } from "./manifests.ts";
import { ownServer } from "./shop.ts";
import { inFullSuite } from "./suite.ts";

/** Where the machine has Debian's MariaDB, the stack runs that in place of MySQL. */
const STACK_MYSQL = existsSync(local("mysql/bin/mariadbd")) ? "mariadb" : "mysql";
export const RULE_DATABASES = [...new Set(["postgres", STACK_MYSQL, ...inFullSuite("mariadb")])];

/** Called by a test file, it starts any server that the stack lacks, and gives a function that opens a database. */
export function ruleServers() {
  const needsOwn = STACK_MYSQL !== "mariadb" && RULE_DATABASES.includes("mariadb");
  const mariadb = needsOwn ? ownServer("mariadb", ["--innodb-buffer-pool-size=64M"]) : undefined;
  return (flavor, ...given) =>
    openRules(flavor === "postgres" ? flavor : "mysql", flavor === "mariadb" ? mariadb : undefined, ...given);
}

async function openRules(dialect, where, statements) {
  const name = uniqueName();
  const { sql, session, server, ...own } = await createDatabase(dialect, name, where);
  onTestFinished(own[Symbol.asyncDispose]);
  for (const statement of statements) await sql(statement);
  async function connect(given) {
    const [, { spec }] = jdbcConnection(dialect, server, name, given);
    const timeouts = { timeout: 60_000, signal: new AbortController().signal };
    const database = await connectTo({ name: "db", ...spec.jdbc }, async () => server.password, timeouts);
    onTestFinished(() => database[Symbol.asyncDispose]());
    return database;
  }
  const database = await connect();
  const schema = dialect === "postgres" ? "public" : name;
  const image = (row) =>
    row && new Map(Object.entries(row).map(([column, cell]) => [column, cell === null ? null : String(cell)]));
  return {
    ...{ name, sql, session, server, schema, database, connect },
    derive: (source, through = database) => deriveRules(through, { key: ["id"], changes: [], ...source }),
    change: (table, before, after) => ({ table: { schema, name: table }, before: image(before), after: image(after) }),
  };
}

/** Runs every look-up. Keys of several columns are joined by colons. */
export async function touchedBy(rules, changes) {
  const { keys, lookups, sweep } = rules.touched(changes);
  let statements = 0;
  for (let lookup; (lookup = lookups.pop()); statements++) {
    const found = await lookup();
    keys.push(...found.keys);
    lookups.push(...found.lookups);
  }
  return { keys: [...new Set(keys.map((key) => key.join(":")))].sort(), sweep, statements };
}
