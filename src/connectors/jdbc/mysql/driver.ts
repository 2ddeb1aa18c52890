// MySQL and MariaDB.
import mysql, { type Connection, type ConnectionOptions, type FieldPacket } from "mysql2";
import { once } from "node:events";
import { at } from "../../../core/collections.ts";
import { type Fault, invalidSpec, messageOf } from "../../../core/fault.ts";
import type { Column, Row, Session, Sql } from "../database.ts";
import type { Connect, ConnectOptions } from "../dialect.ts";
import { BYTES, cellOf, mysqlType } from "./types.ts";

const SESSION_SETTINGS = [
  "SET SESSION TRANSACTION READ ONLY",
  // Without autocommit, every poll would see the first one's snapshot. A zero date must be able to come back as a cursor.
  `SET autocommit = 1, time_zone = '+00:00', max_sort_length = 8192,
    sql_mode = REPLACE(REPLACE(@@sql_mode, 'NO_ZERO_DATE', ''), 'NO_ZERO_IN_DATE', '')`,
];

const offsetAt = (hours: number): string => {
  const time = `NOW() + INTERVAL ${hours} HOUR`;
  return `TIMESTAMPDIFF(SECOND, ${time}, CONVERT_TZ(${time}, '+00:00', @@global.time_zone))`;
};
const CLOCK = `SELECT UNIX_TIMESTAMP(NOW(3)) * 1000, LEAST(${[-24, 0, 2].map(offsetAt).join(", ")}) * 1000`;

export function classify(error: unknown, { fault }: ConnectOptions, path?: string): Fault {
  const { errno = 0, sqlState } = error as { errno?: number; sqlState?: string };
  if (errno < 1000) return fault("network", error);
  if ([1045, 1698, 1130, 1251, 3159].includes(errno)) return fault("authentication", error);
  if ([1044, 1142, 1143, 1227, 1370].includes(errno)) return fault("denied", error);
  if ([1040, 1053, 1927].includes(errno)) return fault("unavailable", error);
  // A syntax error, an unknown or ambiguous name, a write, or a parameter of the user's own.
  if (path && (/^(42|21|3D|25006)/.test(sqlState ?? "") || [1052, 1210, 1835].includes(errno))) {
    return invalidSpec(path, `${messageOf(error)}.`);
  }
  // A value that its type or character set cannot hold. The message may quote it.
  if (sqlState?.startsWith("22") === true || [1267, 1270, 1271, 1300, 1366, 1525, 3854, 3988].includes(errno)) {
    return fault("badValue", messageOf(error).replace(/(?<!operation )'.*'/s, "a value"));
  }
  return fault("refused", error);
}

const placeholder = ({ bindAs }: Column): string => (bindAs && bindAs !== BYTES ? `CAST(? AS ${bindAs})` : "?");

interface Result {
  rows: Row[];
  fields: FieldPacket[];
}

function sessionOn(connection: Connection, options: ConnectOptions): Session {
  let lost: Error | undefined;
  let rejectRunning: ((error: Error) => void) | undefined;
  // A statement that is read row by row is never told that its connection has died.
  connection.on("error", (error: Error) => {
    lost ??= error;
    rejectRunning?.(error);
  });

  async function run(statement: Sql, path?: string, onRow?: (row: Row) => void): Promise<Result> {
    const text = statement.map((piece) => (typeof piece === "string" ? piece : placeholder(piece.column))).join("");
    const values = statement
      .filter((piece) => typeof piece !== "string")
      .map(({ column, text: value }) => (column.bindAs === BYTES ? Buffer.from(value, "hex") : value));
    const result: Result = { rows: [], fields: [] };
    const take = onRow ?? ((row) => result.rows.push(row));
    try {
      if (lost) throw lost;
      await new Promise((resolve, reject) => {
        rejectRunning = reject;
        connection
          .execute(text, values)
          .on("fields", (fields: FieldPacket[]) => (result.fields = fields))
          .on("result", (row: unknown) => take((row as unknown[]).map(cellOf)))
          .on("error", reject)
          .on("end", resolve);
      });
      return result;
    } catch (error) {
      throw classify(error, options, path);
    }
  }

  return {
    identifier: (name) => mysql.escapeId(name, true),
    async describe(select, path) {
      const { fields } = await run(select, path);
      return fields.map((field) => ({ name: field.name, ...mysqlType(field, options) }));
    },
    async eachRow(select, path, onRow) {
      await run(select, path, onRow);
    },
    async estimateRows(select, path) {
      const { rows, fields } = await run(["EXPLAIN FORMAT = TRADITIONAL ", ...select], path);
      const count = fields.findIndex(({ name }) => name === "rows");
      // The outermost join multiplies its tables' rows.
      return rows.filter(([id]) => id === "1").reduce((product, row) => product * Number(row[count] ?? 1), 1);
    },
    async clock() {
      const [now, offset] = at((await run([CLOCK])).rows, 0);
      const transactions = { unseenBecause: "MySQL does not show open transactions reliably" };
      return { now: Number(now), offset: Number(offset), transactions };
    },
    close: () => connection.promise().end(),
  };
}

export function driverOptions({
  socket,
  host,
  port,
  database,
  user,
  password,
  tls,
}: ConnectOptions): ConnectionOptions {
  return {
    host,
    port,
    database,
    user,
    password,
    // The driver passes TLS no name for an IP address, and Node then checks the certificate against `_host`.
    stream: () => Object.assign(socket.connect(port, host), { _host: host }),
    ssl: tls && { ...tls, verifyIdentity: tls.verifiesHost },
    supportBigNumbers: true,
    bigNumberStrings: true,
    dateStrings: true,
    jsonStrings: true,
    maxPreparedStatements: 32,
    flags: ["-LOCAL_FILES"],
  };
}

export const connect: Connect = async (options) => {
  try {
    const connection = mysql.createConnection({ ...driverOptions(options), rowsAsArray: true });
    const session = sessionOn(connection, options);
    await once(connection, "connect");
    for (const statement of SESSION_SETTINGS) await connection.promise().query(statement);
    return session;
  } catch (error) {
    if ((error as { code?: string }).code === "HANDSHAKE_NO_SSL_SUPPORT") return undefined;
    throw classify(error, options);
  }
};
