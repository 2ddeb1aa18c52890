import { z } from "zod";
import { type Endpoint, secretValue, tls } from "../../api/connection.ts";
import { byteSize, duration, exactlyOne, fieldName, resourceName, withRules } from "../../api/fields.ts";

/** The operator copies a Connection's settings into pods, where no password may stand. */
const PASSWORD_IN_URL = "(password|pwd)[0-9]*=|//[^/?]*@|:[^/?]*/[^/?]*@";

export const jdbcConnection = withRules(
  z.strictObject({
    url: z.string().min(1).max(2048).describe("A jdbc:postgresql://, jdbc:mysql:// or jdbc:mariadb:// URL."),
    username: z.string().min(1).max(256).optional().describe("The user, unless the URL names one."),
    password: secretValue.optional().describe("That user's password."),
    tls: tls.optional(),
  }),
  {
    rule: `!self.url.lowerAscii().matches('${PASSWORD_IN_URL}')`,
    holds: ({ url }) => !new RegExp(PASSWORD_IN_URL).test(url.toLowerCase()),
    message: "take the login out of url, and set username and password",
  },
).describe("A PostgreSQL, MySQL or MariaDB database.");

export type JdbcEndpoint = Endpoint<typeof jdbcConnection>;

const column = z.string().min(1).max(256);
const columns = z.array(column).min(1).max(16);
const query = z.string().min(1).max(100_000);

const fold = withRules(
  z.strictObject({
    column: column.optional().describe("Gives an array of this column's values."),
    columns: z
      .record(fieldName, column)
      .optional()
      .describe("Gives an array of objects, with each field taken from its column."),
    distinctBy: columns
      .optional()
      .describe("The columns that identify one child. Required when there are several folds."),
    orderBy: columns
      .optional()
      .describe("The columns to sort the children by. Defaults to `distinctBy`, then the values."),
  }),
  exactlyOne("column", "columns"),
);

const change = withRules(
  z.strictObject({
    table: z.string().min(1).max(512).optional().describe("The table to watch, as `name` or `schema.name`."),
    query: query
      .optional()
      .describe("A query to poll, where no one table has both the key and the cursor; or one to `match` rows with."),
    key: columns.describe("The columns that hold the parent's key, in the order of `source.key`."),
    cursor: column
      .optional()
      .describe(
        "A timestamp or numeric column that rises whenever a row is written. Without it, the entry is a rule for `capture: Log`.",
      ),
    match: z
      .record(column, column)
      .meta({ minProperties: 1, maxProperties: 16 })
      .refine((pairs) => Object.keys(pairs).length > 0, "must name a column")
      .optional()
      .describe("For a rule with a `query`: each column of `table`, and the column of `query` that must equal it."),
  }),
  {
    rule: "!has(self.cursor) || has(self.table) != has(self.query)",
    holds: ({ cursor, table, query }) => cursor === undefined || (table === undefined) !== (query === undefined),
    message: "set exactly one of table, query",
  },
  {
    rule: "has(self.cursor) ? !has(self.match) : has(self.table) && has(self.query) == has(self.match)",
    holds: ({ cursor, table, query, match }) =>
      cursor === undefined ? table !== undefined && (query === undefined) === (match === undefined) : !match,
    message: "set cursor, or state a rule with table alone or with table, query and match",
  },
);

const sourceFields = z.strictObject({
  connection: resourceName.describe("The JDBC Connection."),
  query: query.describe("One SELECT that gives every row of every document."),
  key: columns.describe("The columns that identify a document, and make its default id."),
  fold: z
    .record(fieldName, fold)
    .meta({ maxProperties: 100 })
    .default({})
    .describe("Fields that gather a document's several rows into arrays."),
  maxChildren: z
    .int()
    .min(1)
    .max(100_000)
    .default(10_000)
    .describe("The longest array. A document past it is a dead letter."),
  capture: z
    .enum(["Poll", "Log"])
    .default("Poll")
    .describe(
      "How changes are found: by polling `changes`, or from the database's log of every table under the query.",
    ),
  maxRetainedLog: byteSize
    .default("5Gi")
    .describe(
      "The most log that a PostgreSQL slot may hold back. Past it the slot is dropped, and a sweep catches up.",
    ),
  keepSlot: z
    .boolean()
    .default(false)
    .describe(
      "Under `tributary run`, keep the PostgreSQL slot between runs. The server must have `max_slot_wal_keep_size`.",
    ),
  changes: z.array(change).max(32).default([]).describe("Where to learn which documents have changed."),
  interval: duration
    .default("1s")
    .describe(
      "How often `changes` are polled. Under `capture: Log`, the shortest pause between sweeps that changes start.",
    ),
  overlap: duration
    .optional()
    .describe("How late a commit may be: 60s by default, or 2s beyond the open transactions where they can be seen."),
  timeZone: z
    .string()
    .max(64)
    .optional()
    .describe("The zone of timestamps that have none. The default is the URL's, or else UTC."),
});

export const sqlSource = withRules(sourceFields, {
  rule: "self.capture == 'Log' || self.changes.all(each, has(each.cursor))",
  holds: ({ capture, changes }) => capture === "Log" || changes.every(({ cursor }) => cursor !== undefined),
  message: "give each entry of changes a cursor, or set capture to Log",
});

export const cursorStatus = z.object({
  name: z.string().describe("The table, or the entry's place in `changes`."),
  value: z.string().optional().describe("The newest cursor value delivered, as the database writes it."),
  settled: z.string().optional().describe("The value up to which no more rows are expected."),
  lagSeconds: z
    .int()
    .optional()
    .describe("The age of the last complete poll; 0 while polls keep up, and absent when unknown."),
  guarantee: z.enum(["OpenTransactions", "Overlap"]).optional().describe("How late commits are caught."),
  message: z.string().optional().describe("What that guarantee means here, and how to get a better one."),
});

export const tableStatus = z.object({
  name: z.string().describe("The table, as `schema.name`."),
  followedBy: z
    .enum(["Key", "Sweep", "None"])
    .describe("Key: a change names its documents. Sweep: it starts a sweep. None: it waits for the periodic sweep."),
  message: z.string().optional().describe("Why it is not followed by key, or what slows it."),
  advice: z.array(z.string()).optional().describe("Statements that would make it faster. Tributary runs none of them."),
});

export const logStatus = z.object({
  connection: z.string().describe("The Connection whose log it is."),
  sweepReason: z.string().optional().describe("Why a sweep is due or under way."),
  position: z.string().optional().describe("How far the log has been delivered: an LSN, or a binlog file and offset."),
  lagSeconds: z.int().optional().describe("How far behind the index is; 0 while it keeps up, and absent when unknown."),
  slot: z.string().optional().describe("The replication slot, and the publication of the same name."),
  retainedBytes: z.int().optional().describe("The log that the slot holds back, rounded down to 16 MiB."),
  message: z.string().optional().describe("What would make the server safer, or why the slot was dropped."),
});

export type TableStatus = z.output<typeof tableStatus>;
export type LogStatus = z.output<typeof logStatus>;
export type SqlSourceSpec = z.output<typeof sqlSource>;
export type FoldSpec = z.output<typeof fold>;
type ChangeSpec = z.output<typeof change>;
export type CursorStatus = z.output<typeof cursorStatus>;

export const cursorName = ({ table }: ChangeSpec, place: number): string => table ?? `changes[${place}]`;
