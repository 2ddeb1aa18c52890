// ES-Hadoop's settings, from a properties file or from a Hive table that is stored by it.
import { LineCounter } from "yaml";
import { parseLocation } from "../../files/locations.ts";
import {
  addS3Connection,
  addSearchConnection,
  isUnresolved,
  secretOf,
  TLS_ADVICE,
  UNKNOWN_HOST,
} from "./connections.ts";
import { type Conversion, type Entry, listIn, Settings, UNKNOWN_ACTION } from "./conversion.ts";
import { unknownToken } from "./java-dates.ts";
import { readProperties } from "./properties.ts";
import { fieldExpression, formattedTime, indexTarget, partsOf } from "./templates.ts";

export type Direction = "load" | "export";

const NEEDLESS =
  /^es\.(nodes\.(wan\.only|discovery|client\.only|data\.only|resolve\.hostname)|batch\.write\..*|batch\.size\.bytes|http\.(timeout|retries)|scroll\.keepalive|read\.metadata\.field|input\.max\.docs\.per\.partition|input\.use\.sliced\.partitions|output\.json)$/;
const FILE_SETTINGS = {
  load: ["mapreduce.input.fileinputformat.inputdir", "mapred.input.dir"],
  export: ["mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir"],
};
const STRING = String.raw`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`;

interface Job {
  settings: Settings;
  table?: { name: string; columns: string[] };
  /** The table that an `INSERT ... SELECT *` copies into `table`. */
  from?: string;
}

const unquoted = (literal: string): string => literal.slice(1, -1).replace(/\\(.)/g, "$1");

function columnsIn(definition: string): string[] {
  let flat = definition.replace(new RegExp(STRING, "g"), "");
  for (let before; before !== flat;) [before, flat] = [flat, flat.replace(/<[^<>]*>|\([^()]*\)/g, "")];
  return listIn(flat).map((column) => /^`?([^\s`]+)/.exec(column)?.[1] ?? "");
}

function readHive(source: string, conversion: Conversion): Job {
  const text = source.replace(new RegExp(`(${STRING})|--.*`, "g"), "$1");
  const lines = new LineCounter();
  for (const { index } of text.matchAll(/(?<=^|\n)/g)) lines.addNewLine(index);
  let [job, from]: [Job | undefined, string | undefined] = [undefined, undefined];
  for (const { 0: statement, index } of text.matchAll(new RegExp(String.raw`(?=\S)(?:${STRING}|[^;'"])+`, "g"))) {
    const { line } = lines.linePos(index);
    const table =
      /^CREATE\s+EXTERNAL\s+TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?([\w.`]+)\s*\((.*)\)\s*(?:COMMENT|ROW|STORED).*EsStorageHandler/is.exec(
        statement,
      );
    const copy = /^INSERT\s+(?:OVERWRITE|INTO)\s+(?:TABLE\s+)?([\w.]+)\s+SELECT\s+\*\s+FROM\s+([\w.]+)\s*$/i.exec(
      statement,
    );
    if (table && !job) {
      const pairs = [...statement.matchAll(new RegExp(String.raw`(${STRING})\s*=\s*(${STRING})`, "g"))];
      const entries = pairs.map(({ 1: name = "", 2: value = "", index: at }): Entry => [
        unquoted(name),
        { value: unquoted(value), line: lines.linePos(index + at).line },
      ]);
      job = {
        settings: new Settings(entries, line, conversion),
        table: { name: table[1]?.replaceAll("`", "") ?? "", columns: columnsIn(table[2] ?? "") },
      };
    } else if (copy && !from && copy[1]?.toLowerCase() === job?.table?.name.toLowerCase()) from = copy[2];
    else if (/^(ADD\s+JAR|DROP\s+TABLE)/i.test(statement)) {
      conversion.report({ level: "needless", line, subject: "this statement", text: "is not needed." });
    } else conversion.warn(line, "this statement", "is not carried over.");
  }
  if (!job) throw new Error("it has no CREATE EXTERNAL TABLE that is stored by EsStorageHandler.");
  return { ...job, from };
}

/** Drops the mapping type from `index/type`. */
const indexIn = (resource: string): string => resource.replace(/\/[^/}]*$|\/\{[^}]*\}$/, "");

/** `es.mapping.names`: each Hive column with its field. */
function namesIn(settings: Settings): [string, string][] {
  return listIn(settings.take("es.mapping.names") ?? "").map((pair) => pair.split(/\s*:\s*/, 2) as [string, string]);
}

const isOn = (value: string | undefined): boolean | undefined =>
  value === undefined ? undefined : /^(true|yes|on|1)$/i.test(value);

function addMetastore(settings: Settings): string {
  settings.blank("the metastore's address", "is not in this file.", "uris");
  return settings.connect("metastore", { hive: { uris: [`thrift://${UNKNOWN_HOST}:9083`] } });
}

interface Lake {
  connection: string;
  path?: string;
}

/** A job's properties may name its files. A bucket's address is then all there, where HDFS's WebHDFS address never is. */
function addLake(settings: Settings, isLoad: boolean): Lake {
  const setting = FILE_SETTINGS[isLoad ? "load" : "export"].find((name) => settings.has(name));
  const [uri = "", ...others] = setting ? (settings.take(setting) ?? "").split(/,(?![^{]*\})/) : [];
  if (setting && others.length > 0) settings.warn(setting, "lists several paths. Make a sync for each.", "path");
  const { scheme = "", authority = "", path } = (isUnresolved(uri) ? undefined : parseLocation(uri)) ?? {};
  if (/^s3[an]?$/.test(scheme)) {
    const access = {
      bucket: authority.replace(/^.*@/s, ""),
      region: settings.take("fs.s3a.endpoint.region"),
      endpoint: settings.take("fs.s3a.endpoint"),
      pathStyle: isOn(settings.take("fs.s3a.path.style.access")) ?? false,
      hasKey: settings.has("fs.s3a.access.key"),
      hasSessionToken: settings.has("fs.s3a.session.token"),
      roleArn: settings.take("fs.s3a.assumed.role.arn"),
    };
    settings.ignore(/^fs\.s3a\.(access\.key|secret\.key|session\.token|impl|aws\.credentials\.provider)$/);
    return { connection: addS3Connection(settings, access), path };
  }
  const [, container, account] = /^([^@]+)@(\w+)\.(dfs|blob)\.core\.windows\.net$/.exec(authority) ?? [];
  if (account) {
    settings.ignore(/^fs\.azure\.account\.key\b/);
    const spec = (name: string): object => ({ azureBlob: { account, container, accountKey: secretOf(name, "key") } });
    return { connection: settings.connect("lake", spec), path };
  }
  if (setting && !/^(hdfs|viewfs|s?webhdfs|)$/.test(scheme)) {
    settings.warn(setting, "is in a store that is taken for HDFS.", "path");
  }
  settings.blank("HDFS's address", "is not in this file.", "namenodes");
  return { connection: settings.connect("lake", { hdfs: { namenodes: [`http://${UNKNOWN_HOST}:9870`] } }), path };
}

/** `search` names the Connection to Elasticsearch. */
function loadSpec({ settings, table, from }: Job, search: string, lake: Lake): object {
  const isJson = isOn(settings.take("es.input.json"));
  const readsTable = table !== undefined && !isJson;
  // Hive's names are in lower case, however the statement spells them.
  const column = (name: string): string => (readsTable ? name.toLowerCase() : name);
  const renames = new Map(namesIn(settings).map(([name, field]) => [column(name), field]));
  const pathOf = (name: string): string[] =>
    (renames.get(column(name)) ?? (renames.values().some((field) => field === name) ? name : column(name))).split(".");
  const expressionOf = (setting: string): string | undefined => {
    const name = settings.take(setting);
    return name && (/^<.*>$/.test(name) ? JSON.stringify(name.slice(1, -1)) : fieldExpression(pathOf(name)));
  };
  const index = partsOf(indexIn(settings.take("es.resource.write", "es.resource") ?? ""), /\{([^}]+)\}/, (inside) => {
    const [name = "", pattern] = inside.split(/[|:](.*)/, 2);
    const token = pattern && unknownToken(pattern, "Java");
    if (token) {
      settings.warn(
        "es.resource",
        `formats a date with ${token}, which has no exact equivalent. Check target.`,
        "target",
      );
    }
    return pattern ? formattedTime(pathOf(name), pattern, "Java") : { expression: fieldExpression(pathOf(name)) };
  });
  const operation = settings.take("es.write.operation")?.toLowerCase() ?? "index";
  const action = { create: "Create", upsert: "Upsert" }[operation];
  if (!action && operation !== "index") {
    settings.warn("es.write.operation", UNKNOWN_ACTION, "target");
  }

  if (from && readsTable) {
    settings.note("the columns", `are taken by their names in ${from}, where Hive took them by position.`);
  } else if (readsTable || !lake.path) {
    settings.blank("the source", "is not in this file.", readsTable ? "table" : "path");
  }
  return {
    source: {
      connection: lake.connection,
      ...(readsTable
        ? { hive: { connection: addMetastore(settings), table: from ?? "fill_in" } }
        : { path: lake.path ?? "/fill-in" }),
    },
    transforms: renames.size > 0 ? [{ rename: Object.fromEntries(renames) }] : undefined,
    target: {
      connection: search,
      ...indexTarget(index),
      createIndex: isOn(settings.take("es.index.auto.create")),
      idExpression: expressionOf("es.mapping.id"),
      routingExpression: expressionOf("es.mapping.routing"),
      pipeline: settings.take("es.ingest.pipeline"),
      action,
    },
    batch: settings.has("es.batch.size.entries")
      ? { maxRecords: Number(settings.take("es.batch.size.entries")) }
      : undefined,
  };
}

function queryIn(settings: Settings): object {
  const text = settings.take("es.query");
  if (text === undefined) return {};
  const parameters = new URLSearchParams(text);
  if (text.startsWith("?") && parameters.size === 1 && parameters.has("q")) return { queryString: parameters.get("q") };
  try {
    const body = JSON.parse(text) as { query?: object };
    if (Object.keys(body).length === 1) return { query: body.query ?? body };
  } catch {
    // Not JSON, so it names a file. That is reported below.
  }
  settings.warn("es.query", "is more than a query, or names a file. Write it as source.query.", "source");
  return {};
}

function exportSpec({ settings, table }: Job, search: string, lake: Lake): object {
  const fields = new Map(
    namesIn(settings).map(([column, field]) => [column.toLowerCase(), field.replace(/^_metadata\./, "")]),
  );
  const hasMetadata = isOn(settings.take("es.read.metadata"));
  const arrays = settings.take("es.read.field.as.array.include");
  if (!lake.path) {
    settings.blank(
      "the destination",
      `is not in this file.${table ? " Also drop or rename the old table." : ""}`,
      "path",
    );
  }
  return {
    source: {
      connection: search,
      index: indexIn(settings.take("es.resource.read", "es.resource") ?? ""),
      ...queryIn(settings),
      missingIndex: isOn(settings.take("es.index.read.missing.as.empty")) ? "Empty" : undefined,
      metadata: hasMetadata && !table ? ["_id", "_index"] : undefined,
      arrayFields: arrays && listIn(arrays).map((field) => field.replace(/:\d+$/, "")),
      pageSize: Number(settings.take("es.scroll.size")) || undefined,
    },
    target: {
      connection: lake.connection,
      path: lake.path ?? `/fill-in/${settings.conversion.name}`,
      ...(table && {
        format: { parquet: {} },
        columns: table.columns.map((name) => ({ name, from: fields.get(name.toLowerCase()) })),
        hive: { connection: addMetastore(settings), table: table.name },
      }),
    },
  };
}

function directionOf({ settings, from }: Job): Direction {
  const loads =
    from !== undefined ||
    settings.has("es.resource.write", "es.mapping.id", "es.input.json", "es.write.operation", "es.index.auto.create");
  const exports = settings.has("es.resource.read", "es.query", "es.read.metadata", "es.index.read.missing.as.empty");
  if (loads === exports) {
    throw new Error("it does not tell whether the job reads or writes the index. Pass --direction load or export.");
  }
  return loads ? "load" : "export";
}

export function importEsHadoop(text: string, conversion: Conversion, direction?: Direction): void {
  const job = /EsStorageHandler/.test(text)
    ? readHive(text, conversion)
    : { settings: new Settings(readProperties(text), 1, conversion) };
  const { settings } = job;
  const isLoad = (direction ?? directionOf(job)) === "load";
  settings.take("es.net.http.auth.pass");
  const search = addSearchConnection(settings, {
    hosts: listIn(settings.take("es.nodes") ?? "localhost"),
    port: settings.take("es.port"),
    isSecure: isOn(settings.take("es.net.ssl")),
    username: settings.take("es.net.http.auth.user"),
    pathPrefix: settings.take("es.nodes.path.prefix"),
  });
  const lake = addLake(settings, isLoad);
  const spec = (isLoad ? loadSpec : exportSpec)(job, search, lake);
  settings.reportRest(NEEDLESS, [TLS_ADVICE]);
  conversion.add(isLoad ? "HdfsToEsSync" : "EsToHdfsSync", "", settings.line, spec);
}
