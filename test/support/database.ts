// A database of a test's own. `TIME` and `NOW` in a statement stand for each server's timestamp type and clock.
import { connectMysql, connectPostgres } from "../stack/databases.ts";
import { readStack } from "../stack/stack.ts";
import { resource, secret, secretKey } from "./manifests.ts";

export const DATABASES = ["postgres", "mysql"];

const DIALECTS = {
  postgres: {
    scheme: "postgresql",
    words: { TIME: "timestamptz", NOW: "now()" },
    drop: "WITH (FORCE)",
    // Not even FORCE drops a database whose slot is being read.
    beforeDrop: (name) => `ALTER DATABASE ${name} ALLOW_CONNECTIONS false;
      SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '${name}' AND backend_type = 'walsender'`,
    async connect(server, name) {
      const client = await connectPostgres(server, name);
      const numbered = (text, count = 0) => text.replaceAll("?", () => `$${++count}`);
      return {
        query: async (text, values) => (await client.query(values ? numbered(text) : text, values)).rows,
        end: () => client.end(),
      };
    },
  },
  mysql: {
    scheme: "mysql",
    words: { TIME: "timestamp(6)", NOW: "now(6)" },
    drop: "",
    async connect(server, name) {
      const connection = (await connectMysql(server, name)).on("error", () => undefined);
      return { query: async (text, values) => (await connection.query(text, values))[0], end: () => connection.end() };
    },
  },
};

export function jdbcConnection(
  dialect,
  { host, port, password },
  database,
  { connection = "db", username = "etl", parameters = "" } = {},
) {
  const url = `jdbc:${DIALECTS[dialect].scheme}://${host}:${port}/${database}${parameters}`;
  return [
    secret("db-user", { password }),
    resource("Connection", connection, { jdbc: { url, username, password: secretKey("db-user", "password") } }),
  ];
}

export async function createDatabase(dialect, name, server = readStack()[dialect]) {
  const { connect, words, drop, beforeDrop } = DIALECTS[dialect];
  const sessions = [];
  // Connects each time, since a test may restart the server.
  async function administer(statement) {
    const connection = await connect(server);
    await connection.query(statement).finally(connection.end);
  }
  const dropDatabase = () => administer(`DROP DATABASE IF EXISTS ${name} ${drop}`);
  await dropDatabase();
  await administer(`CREATE DATABASE ${name}`);

  /** A connection, as a function that runs a statement on it. */
  async function session() {
    const connection = await connect(server, name);
    sessions.push(connection);
    return (text, values) =>
      connection.query(
        text.replace(/\b(TIME|NOW)\b(?!\()/g, (word) => words[word]),
        values,
      );
  }
  const sql = await session();

  return {
    server,
    sql,
    session,
    async insert(table, rows) {
      for (let from = 0; from < rows.length; from += 2000) {
        const some = rows.slice(from, from + 2000).map(Object.values);
        const tuples = some.map((row) => `(${row.map(() => "?")})`);
        await sql(`INSERT INTO ${table} (${Object.keys(rows[0])}) VALUES ${tuples}`, some.flat());
      }
    },
    async [Symbol.asyncDispose]() {
      await Promise.allSettled(sessions.map((connection) => connection.end()));
      if (beforeDrop) await administer(beforeDrop(name)).catch(() => undefined);
      await dropDatabase();
    },
  };
}
