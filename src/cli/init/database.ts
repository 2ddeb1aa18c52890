// Manifests for the tables of a PostgreSQL, MySQL or MariaDB database.
import { connectTo } from "../../connectors/jdbc/connect.ts";
import type { Server } from "../../connectors/jdbc/dialect.ts";
import { compileFolding } from "../../connectors/jdbc/fold.ts";
import { whyNoLog } from "../../connectors/jdbc/log/readiness.ts";
import { deriveRules } from "../../connectors/jdbc/rules/derive.ts";
import type { JdbcEndpoint, SqlSourceSpec } from "../../connectors/jdbc/schema.ts";
import { columnNamed, columnsOf, subquery } from "../../connectors/jdbc/sql.ts";
import { Fault } from "../../core/fault.ts";
import { columnKinds } from "../../elasticsearch/field-kinds.ts";
import type { Mappings } from "../../elasticsearch/mapped-fields.ts";
import { type Address, takeParameter } from "./address.ts";
import { type Catalog, PATH, readCatalog, type Table } from "./catalog.ts";
import type { Draft } from "./draft.ts";
import { followKeys, type Joined } from "./joins.ts";
import { defaultMapping, mappingsOf } from "./mappings.ts";
import { type InitOptions, SOURCE_PASSWORD, TIMEOUT_MS } from "./options.ts";
import { DocumentQuery, qualifiedName } from "./query.ts";

const MAX_KEY_COLUMNS = 16;
const NAMED_TABLES = 20;
/** Values that are looked up whole, and never searched for words. */
const KEYWORD_TYPE = /^(uuid|enum|inet6?|cidr|macaddr8?|time(tz)?|interval)$/;
/** A cursor with no index is polled less often, since each poll reads its whole table. */
const UNINDEXED_INTERVAL = "10s";

interface Context {
  draft: Draft;
  database: Server;
  connection: string;
  catalog: Catalog;
  isPostgres: boolean;
  options: InitOptions;
  /** How many of the syncs so far read the log. */
  logReaders: number;
}

interface Source extends Pick<SqlSourceSpec, "connection" | "query" | "key"> {
  fold?: SqlSourceSpec["fold"];
  capture?: "Log";
  changes?: object[];
  interval?: string;
}

function listOf(tables: Table[]): string {
  const labels = tables.slice(0, NAMED_TABLES).map(({ label }) => label);
  return labels.join(", ") + (tables.length > NAMED_TABLES ? ` and ${tables.length - NAMED_TABLES} more` : "");
}

/** An exact name comes before one in another letter case, and a table on the search path before one that is not. */
function tableNamed(wanted: string, { tables }: Catalog): Table {
  for (const fold of [(text: string) => text, (text: string) => text.toLowerCase()]) {
    for (const nameOf of [
      ({ label }: Table) => label,
      ({ schema, name }: Table) => `${schema}.${name}`,
      ({ name }: Table) => name,
    ]) {
      const found = tables.filter((table) => fold(nameOf(table)) === fold(wanted));
      if (found.length > 1) throw new Error(`--table ${wanted} could be any of ${listOf(found)}.`);
      if (found[0]) return found[0];
    }
  }
  throw new Error(`The user can read no table "${wanted}". It can read ${listOf(tables) || "none"}.`);
}

function keyOf(table: Table, { key }: InitOptions): string[] | undefined {
  if (key === undefined) return table.keys.find(({ length }) => length <= MAX_KEY_COLUMNS);
  return key.split(",").map((wanted) => {
    const names = table.columns.map(({ name }) => name);
    const found =
      names.find((name) => name === wanted) ?? names.find((name) => name.toLowerCase() === wanted.trim().toLowerCase());
    if (found === undefined) {
      throw new Error(`--key: ${table.label} has no column "${wanted}". It has ${names.join(", ")}.`);
    }
    return found;
  });
}

/** It also proves that the database takes the query. */
async function mappingsFor({ database }: Context, query: DocumentQuery): Promise<Mappings | undefined> {
  const columns = await columnsOf(database, subquery(query.text), PATH);
  const key = query.key.map((name) => columnNamed(columns, name, PATH));
  const { fields } = compileFolding({ fold: query.fold, maxChildren: 1 }, columns, key);
  return mappingsOf(
    columnKinds(fields).map(([field, kind]) => {
      const type = query.types.get(field) ?? "";
      // The sync maps a vector by its values, as the server allows.
      if (/vec(tor)?$/.test(type) && kind === "number") return [field, undefined];
      if (kind === "binary") return [field, query.key.includes(field) ? { type: "keyword" } : { type: "binary" }];
      return [field, kind === "text" && KEYWORD_TYPE.test(type) ? { type: "keyword" } : defaultMapping(kind)];
    }),
  );
}

function pollIn(
  { draft, catalog: { quote } }: Context,
  source: Source,
  joined: Joined[],
  { cursors }: DocumentQuery,
): void {
  if (cursors.length === 0) {
    return draft.comments.add(
      source,
      "key",
      "No column holds the time of a row's last update, so changes are found by comparing every row, with a pause of 10 seconds.",
    );
  }
  source.changes = cursors.map(({ change }) => change);
  const unwatched = new Set(joined.map(({ table }) => table)).difference(new Set(cursors.map(({ table }) => table)));
  const others = unwatched.size > 0 ? `, and changes to ${listOf([...unwatched])},` : "";
  draft.comments.add(
    source,
    "changes",
    `Each cursor must be set whenever its row is written. Deleted rows${others} wait for the sweep, which runs every 5 minutes.`,
  );
  for (const { table, column, change } of cursors) {
    if (table.isView || table.indexed.has(column.name)) continue;
    const index = quote(`${table.name}_${column.name}`.slice(0, 60));
    source.interval = UNINDEXED_INTERVAL;
    const statement = `CREATE INDEX ${index} ON ${qualifiedName(table, quote)} (${quote(column.name)});`;
    draft.comments.add(
      change,
      undefined,
      `Each poll reads the whole table. To remove \`interval\` and poll each second, first run: ${statement}`,
    );
  }
}

async function chooseCapture(context: Context, source: Source, joined: Joined[], query: DocumentQuery): Promise<void> {
  const { draft, database, options } = context;
  if (options.capture === "Poll") return pollIn(context, source, joined, query);
  const { tables, watched } = await deriveRules(database, { query: query.text, key: query.key, changes: [] });
  const hindrances = tables
    .filter(({ followedBy }) => followedBy !== "Key")
    .map(({ name, message = "", advice }) => `${name}: ${message}${advice ? ` Run: ${advice.join(" ")}` : ""}`);
  const obstacle = watched.length > 0 ? await whyNoLog(database, watched, context.logReaders) : hindrances.join(" ");
  if (obstacle && options.capture !== "Log") {
    draft.note(`Changes are polled, and not read from the log. ${obstacle}`, source, "connection");
    return pollIn(context, source, joined, query);
  }
  source.capture = "Log";
  context.logReaders++;
  draft.comments.add(
    source,
    "capture",
    "`tributary explain` shows how each table is followed, and what would make that faster.",
  );
  for (const note of obstacle ? [obstacle] : hindrances) draft.note(note, source, "capture");
}

async function addTable(context: Context, table: Table, key: string[], subject: string): Promise<void> {
  const { draft, catalog, connection, isPostgres, options } = context;
  const { joined, leftOut } = followKeys(table, options.depth ?? (options.table ? Infinity : 0));
  const query = new DocumentQuery(joined, key, catalog, isPostgres);
  const fold = Object.keys(query.fold).length > 0 ? query.fold : undefined;
  const source: Source = { connection, query: query.text, key: query.key, fold };
  const mappings = await mappingsFor(context, query);
  await chooseCapture(context, source, joined, query);
  draft.addSync("JdbcSync", subject, mappings, { source });
  for (const text of leftOut) draft.note(`${table.label}: ${text}.`, source, "query");
  for (const column of query.withheld) {
    draft.note(`${column} is left out, since it looks like a credential.`, source, "query");
  }
  if (fold) {
    draft.comments.add(
      source,
      "fold",
      "To match several fields of one entry together, map its array with `type: nested`.",
    );
  }
}

/** Without `--table`: those that have a key. MySQL's other databases are no part of the one that the URL names. */
function everyTable({ draft, catalog, isPostgres, options }: Context): Table[] {
  const all = catalog.tables.filter(({ isVisible }) => isPostgres || isVisible);
  const keyless = all.filter((table) => !keyOf(table, options));
  const remedy = "For one of them, pass --table with --key.";
  const [views, tables] = [keyless.filter(({ isView }) => isView), keyless.filter(({ isView }) => !isView)];
  if (views.length > 0) draft.note(`Views have no key, and are left out: ${listOf(views)}. ${remedy}`);
  if (tables.length > 0) draft.note(`Tables with no primary key are left out: ${listOf(tables)}. ${remedy}`);
  if (all.length > keyless.length) return all.filter((table) => !keyless.includes(table));
  throw new Error(
    all.length > 0
      ? `None of ${listOf(all)} has a primary key. ${remedy}`
      : "The user can read no table in this database. Check its name, and grant SELECT.",
  );
}

async function addConnection(draft: Draft, address: Address, { fromCa }: InitOptions): Promise<JdbcEndpoint> {
  const { scheme, hosts, path, parameters, user, password } = address;
  if (path.length < 2) throw new Error(`Name the database, as in ${scheme}://user@host/database.`);
  const ca = takeParameter(address, /^(sslrootcert|ssl-ca)$/i);
  return draft.addConnection("db", "jdbc", {
    url: `jdbc:${scheme}://${hosts.join()}${path}${parameters.size > 0 ? `?${parameters.toString()}` : ""}`,
    username: user,
    password: password === undefined ? undefined : draft.secret("db", "password", password),
    tls: await draft.tls("db", fromCa ?? ca),
  });
}

export async function initFromDatabase(
  draft: Draft,
  address: Address,
  options: InitOptions,
  signal: AbortSignal,
): Promise<void> {
  if (options.key !== undefined && options.table?.length !== 1) throw new Error("--key goes with one --table.");
  const isPostgres = address.scheme.startsWith("postgres");
  const endpoint = await addConnection(draft, isPostgres ? { ...address, scheme: "postgresql" } : address, options);
  await using database = await connectTo(endpoint, draft.readSecret, { timeout: TIMEOUT_MS, signal }).catch(
    (error: unknown) => {
      if (!(error instanceof Fault) || error.reason !== "AuthenticationFailed") throw error;
      const remedy = `Give the user in the URL, and the password there or in ${SOURCE_PASSWORD}.`;
      throw new Error(`${error.message.replace(/Check the username.*/, "")}${remedy}`, { cause: error });
    },
  );
  const catalog = await readCatalog(database, isPostgres);
  const context = { draft, database, connection: endpoint.name, catalog, isPostgres, options, logReaders: 0 };
  const tables = options.table
    ? [...new Set(options.table.map((name) => tableNamed(name, catalog)))]
    : everyTable(context);
  const byName = Map.groupBy(tables, ({ name }) => name.toLowerCase());
  for (const table of tables) {
    const key = keyOf(table, options);
    if (!key) throw new Error(`${table.label} has no primary key. Name the columns that identify a row with --key.`);
    const isAmbiguous = byName.get(table.name.toLowerCase())?.length !== 1;
    await addTable(context, table, key, isAmbiguous ? table.label : table.name);
  }
}
