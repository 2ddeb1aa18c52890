// A Debezium source with its sink, as one JdbcSync for each table. Kafka is then no longer needed.
import { isUnresolved, secretOf, UNKNOWN_HOST, userName } from "../connections.ts";
import { listIn, type Settings, unlessEmpty } from "../conversion.ts";
import { quoted, textExpression } from "../templates.ts";
import type { Chain } from "./chain.ts";
import { deliveryOf, indexOf, reportRest, sinkOf, topicsOf } from "./sink.ts";
import { applyTransforms } from "./transforms.ts";

const NEEDLESS =
  /^(name|tasks\.max|plugin\.name|slot\..*|publication\..*|database\.(server\.id|history\..*|(include\.list|whitelist)|allowPublicKeyRetrieval)|schema\.(history\..*|include\.list|whitelist)|include\.schema\.changes|heartbeat\..*|topic\.creation\..*|snapshot\.(mode|locking\..*|fetch\.size)|(key|value)\.converter.*|bootstrap\.servers|consumer\..*|(max|poll)\..*|errors\..*|(decimal|time\.precision|interval|binary)\.(handling\.)?mode)$/;
const OF_KAFKA = /^((key|value)\.converter|bootstrap\.servers|consumer\.|tasks\.max|batch\.size|linger\.ms)/;

const SCHEMES = new Map([
  ["Postgres", "postgresql"],
  ["MySql", "mysql"],
  ["MariaDb", "mariadb"],
]);

/** The scheme of the database's URL, if a JdbcSync can follow its log. */
export const schemeOf = (connectorClass: string): string | undefined =>
  SCHEMES.get(/^io\.debezium\.connector\.\w+\.(\w+)Connector$/.exec(connectorClass)?.[1] ?? "");

function addConnection(source: Settings, scheme: string, database: string): string {
  const [host = "${host}", port, sslMode] = [
    source.take("database.hostname"),
    source.take("database.port"),
    source.take("database.sslmode", "database.ssl.mode"),
  ];
  const address = `${host}${port ? `:${port}` : ""}/${database}${sslMode ? `?sslmode=${sslMode}` : ""}`;
  if (isUnresolved(address)) source.blank("the database's address", "is a variable, or is not in this file.", "url");
  const [username, hasPassword] = [
    userName(source, source.take("database.user")),
    source.take("database.password") !== undefined,
  ];
  return source.connect("database", (name) => ({
    jdbc: {
      url: `jdbc:${scheme}://${isUnresolved(address) ? `${UNKNOWN_HOST}/database` : address}`,
      username,
      password: hasPassword ? secretOf(name) : undefined,
    },
  }));
}

/** As `schema.table`: those that the source lists by name, or else those whose topics the sink reads. */
function tablesOf(source: Settings, sink: Settings, prefix: string): string[] {
  const listed = listIn(source.take("table.include.list", "table.whitelist") ?? "").map((name) =>
    name.replaceAll("\\.", "."),
  );
  if (listed.length > 0 && listed.every((name) => /^[\w-]+\.[\w-]+$/.test(name))) return listed;
  return (topicsOf(sink) ?? []).flatMap((topic) =>
    topic.startsWith(`${prefix}.`) ? topic.slice(prefix.length + 1) : [],
  );
}

function keyOf(source: Settings, table: string, { keyField }: Chain): string[] {
  const declared = (source.take("message.key.columns") ?? "")
    .split(";")
    .find((entry) => entry.trim().startsWith(`${table}:`));
  const key = keyField
    ? [keyField]
    : (unlessEmpty(listIn(declared?.split(":")[1] ?? "")) ?? source.conversion.given.key);
  if (!key) source.blank("the table's key", "is not in these files. Name its columns, or pass --key.", "key");
  return key ?? ["id"];
}

/** Undefined if the sink does not read the table's topic. */
function chainOf(source: Settings, sink: Settings, topic: string): Chain | undefined {
  const chain: Chain = {
    steps: [],
    key: "meta.key",
    sink: sinkOf(sink),
    isOfRows: true,
    topics: new Map([[topic, [topic]]]),
  };
  applyTransforms(source, chain);
  const routed = textExpression(chain.topics?.get(topic) ?? []);
  if (topicsOf(sink)?.some((name) => quoted(name) === routed) === false) return undefined;
  applyTransforms(sink, chain);
  if (source.take("tombstones.on.delete") === "false") {
    source.warn(
      "tombstones.on.delete",
      "is off, so deleted rows may have kept their documents. The sync deletes them.",
      "source",
    );
  }
  return chain;
}

export function addLogSyncs(source: Settings, sink: Settings, scheme: string): void {
  const prefix = source.take("topic.prefix", "database.server.name") ?? "";
  const quote = scheme === "postgresql" ? '"' : "`";
  const tables = tablesOf(source, sink, prefix).flatMap((table) => {
    const chain = chainOf(source, sink, `${prefix}.${table}`);
    return chain ? { table, chain } : [];
  });
  if (tables.length === 0) {
    throw new Error("the sink names no topic of a table that the source captures. Import the sink alone.");
  }
  if (sink.take("topics.regex")) {
    sink.warn("topics.regex", "is not matched against the tables. Delete the syncs that you do not want.");
  }
  sink.ignore(OF_KAFKA);

  for (const { table, chain } of tables) {
    const [schema = "", name = ""] = table.split(".");
    const connection = addConnection(source, scheme, source.take("database.dbname") ?? schema);
    const { target, onError } = deliveryOf(sink);
    const index = indexOf(sink, chain);
    if (!chain.hasEnvelope || !chain.sink.isKeyed) {
      sink.warn(
        "the sink",
        "indexed each change event. The sync keeps one document for each row; to keep events, import the sink alone.",
        "target",
      );
    }
    if (quoted([chain.steps, index]).includes("meta.")) {
      sink.warn("a transform", "reads what only a Kafka record has.", "transforms");
    }
    sink.note(
      "dates, times, decimals and JSON",
      "are written as the database holds them, not in Debezium's encodings. Load a new index if the table has any.",
      "target",
    );
    const from = [schema, name].map((part) => quote + part.replaceAll(quote, quote + quote) + quote).join(".");
    const spec = {
      source: { connection, query: `SELECT * FROM ${from}`, key: keyOf(source, table, chain), capture: "Log" },
      transforms: unlessEmpty(chain.steps),
      target: { ...target, ...index, idExpression: chain.key === "doc._id" ? chain.key : undefined },
      onError,
    };
    source.reportRest(NEEDLESS, [[/^column\./, "Choose the columns in source.query."]], "source");
    reportRest(sink);
    sink.conversion.add(
      "JdbcSync",
      tables.length > 1
        ? name
            .toLowerCase()
            .replace(/[^a-z\d]+/g, "-")
            .slice(0, 16)
            .replace(/-$/, "")
        : "",
      sink.line,
      spec,
    );
  }
}
