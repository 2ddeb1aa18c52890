import { EventEmitter, once } from "node:events";
import { checkServerIdentity } from "node:tls";
import pg from "pg";
import { at } from "../../../core/collections.ts";
import { type Fault, invalidSpec, messageOf } from "../../../core/fault.ts";
import type { Clock, Row, Session, Sql } from "../database.ts";
import type { Connect, ConnectOptions } from "../dialect.ts";
import { splitRows } from "./data-rows.ts";
import { postgresType, TYPE_CATALOG } from "./types.ts";

type Result = Pick<pg.QueryArrayResult<Row>, "rows" | "fields">;

/**
 * The application name of our own transactions, which write nothing, so that no cursor waits for them. It is set for
 * each transaction, because a pooler would leave a session's name on the connection for the next client.
 */
const READER = "tributary (read-only)";

/** They decide the text of values, which must be the same in a query's rows and in the log. */
export const TEXT_SETTINGS = [
  "DateStyle = ISO",
  "IntervalStyle = iso_8601",
  "bytea_output = hex",
  "extra_float_digits = 3",
];

// Set for each transaction, which also works through a pooler. A merge join would scan the child table from its
// start for every page, and compiling a query costs more than running one page of it.
const BEGIN = `BEGIN READ ONLY; ${TEXT_SETTINGS.map((setting) => `SET LOCAL ${setting};`).join(" ")}
  SET LOCAL enable_mergejoin = off; SET LOCAL jit = off;
  SET LOCAL application_name = '${READER}'`;

const CLOCK = `
  SELECT extract(epoch FROM now()) * 1000,
    (SELECT min(extract(timezone FROM now() + shift)) * 1000 FROM unnest('{-24h,0h,2h}'::interval[]) AS shift),
    pg_is_in_recovery(),
    pg_has_role('pg_read_all_stats', 'USAGE') AND current_setting('track_activities')::bool,
    (SELECT json_object_agg(id, start) FROM (
      SELECT concat(pid, ' ', xact_start) AS id, extract(epoch FROM xact_start) * 1000 AS start FROM pg_stat_activity
      WHERE datname = current_database() AND xact_start IS NOT NULL AND pid <> pg_backend_pid()
        AND application_name <> '${READER}' AND backend_type <> 'autovacuum worker'
      UNION ALL -- When a prepared transaction began is not recorded.
      SELECT gid, 0 FROM pg_prepared_xacts WHERE database = current_database()) AS open)`;

export function classify(error: unknown, { fault }: ConnectOptions, path?: string): Fault {
  if (!(error instanceof pg.DatabaseError)) {
    return fault(/password must be/.test(messageOf(error)) ? "authentication" : "network", error);
  }
  const { code = "" } = error;
  if (code.startsWith("28")) return fault("authentication", error);
  if (code === "42501") return fault("denied", error);
  if (/^(53|57P)/.test(code)) return fault("unavailable", error);
  // A syntax error, an unknown name, a write, or a parameter of the user's own.
  if (path && /^(42|0A|3F|25006|08P01)/.test(code)) {
    return invalidSpec(path, `${error.message}. ${error.hint ?? ""}`.trim());
  }
  // A data exception quotes the value that it is about.
  return code.startsWith("22") ? fault("badValue", error.message.replace(/".*"/s, "a value")) : fault("refused", error);
}

function toQuery(statement: Sql): pg.QueryConfig {
  const values: string[] = [];
  const text = statement.map((piece) => (typeof piece === "string" ? piece : `$${values.push(piece.text)}`)).join("");
  return { text, values };
}

function sessionOn(client: pg.Client, options: ConnectOptions): Session {
  const schemas = options.parameters.get("currentschema");
  const begin = schemas ? `${BEGIN}; SELECT set_config('search_path', ${pg.escapeLiteral(schemas)}, true)` : BEGIN;

  let hasBegunBefore = false;

  /** The result has no rows if `onRow` takes them. */
  async function run(config: pg.QueryConfig, path?: string, onRow?: (row: Row) => void): Promise<Result> {
    // The extended protocol takes one statement only, so no query can end the read-only transaction and go on.
    const query = { ...config, queryMode: "extended" } as const;
    try {
      const begun = client.query(begin);
      // Sent behind a BEGIN that the server cannot parse, the query would run outside the read-only transaction.
      if (!client.pipeline || !hasBegunBefore) await begun;
      hasBegunBefore = true;
      const rows: Row[] = [];
      const take = onRow ?? ((row: Row) => rows.push(row));
      // The client calls this with each row, which then stays an array of the server's text.
      const handleDataRow = ({ fields }: { fields: Row }): unknown => take(fields);
      const running = client.query(Object.assign(new pg.Query<Row>(query), { handleDataRow }));
      const ended = once(running, "end") as Promise<[Result]>;
      if (!client.pipeline) await ended;
      const [[{ fields }]] = await Promise.all([ended, begun, client.query("ROLLBACK")]);
      return { rows, fields };
    } catch (error) {
      // Until its failed transaction ends, the connection would refuse every statement.
      if (error instanceof pg.DatabaseError && !client.pipeline) await client.query("ROLLBACK").catch(() => undefined);
      throw classify(error, options, path);
    }
  }

  return {
    identifier: pg.escapeIdentifier,
    async describe(select, path) {
      const { fields } = await run(toQuery(select), path);
      const { rows: catalog } = await run({ text: TYPE_CATALOG, values: [fields.map((each) => each.dataTypeID)] });
      return fields.map(({ name, dataTypeID, dataTypeModifier }) => ({
        name,
        ...postgresType(String(dataTypeID), dataTypeModifier, catalog, options.timeZone),
      }));
    },
    async eachRow(select, path, onRow) {
      await run(toQuery(select), path, onRow);
    },
    async estimateRows(select, path) {
      const [top] = (await run(toQuery(["EXPLAIN ", ...select]), path)).rows;
      return Number(/ rows=(\d+)/.exec(top?.[0] ?? "")?.[1] ?? 0);
    },
    async clock() {
      const [now, offset, isReplica, seesAll, open] = at((await run({ text: CLOCK, values: [] })).rows, 0);
      const times = { now: Number(now), offset: Number(offset) };
      const unseen = (unseenBecause: string): Clock => ({ ...times, transactions: { unseenBecause } });
      if (isReplica === "t") return unseen("a replica does not show the primary's transactions");
      if (seesAll !== "t") return unseen("the user cannot see open transactions; grant it pg_read_all_stats");
      return { ...times, transactions: new Map(Object.entries(JSON.parse(open ?? "{}") as Record<string, number>)) };
    },
    close: () => client.end(),
  };
}

/** Not yet connected. */
export function newClient(options: ConnectOptions, more?: { replication?: "database"; pipeline?: boolean }): pg.Client {
  const { socket, host, port, database, user, password, tls } = options;
  const checkHost: typeof checkServerIdentity = (_, certificate) =>
    tls?.verifiesHost ? checkServerIdentity(host, certificate) : undefined;
  const client = new pg.Client({
    host,
    port,
    database,
    user,
    application_name: "tributary",
    // A function, or the driver would look for a password in the environment and in ~/.pgpass.
    password: () => password ?? "",
    stream: () => socket,
    ssl: tls ? { ...tls, checkServerIdentity: checkHost } : false,
    ...more,
  });
  // The next query reports a lost connection.
  return client.on("error", () => undefined);
}

function decodeRowsOf({ connection }: pg.Client): void {
  const parsing = connection as unknown as { attachListeners: (stream: EventEmitter) => void };
  const [attach, others] = [parsing.attachListeners.bind(connection), new EventEmitter()];
  const onRow = (fields: Row): unknown => connection.emit("dataRow", { fields });
  // The connection calls this with the socket that it will read, which is another once TLS has begun.
  parsing.attachListeners = (stream) => {
    attach(others);
    stream.on(
      "data",
      splitRows(onRow, (message) => others.emit("data", message)),
    );
  };
}

export const connect: Connect = async (options) => {
  const client = newClient(options, { pipeline: options.isDirect });
  decodeRowsOf(client);
  try {
    await client.connect();
  } catch (error) {
    if (messageOf(error).includes("does not support SSL")) return undefined;
    throw classify(error, options);
  }
  return sessionOn(client, options);
};
