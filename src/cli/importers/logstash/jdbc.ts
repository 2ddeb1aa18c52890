// The jdbc input, as the source of a JdbcSync.
import { DIALECTS } from "../../../connectors/jdbc/dialects.ts";
import { isUnresolved, secretOf, UNKNOWN_HOST, userName } from "../connections.ts";
import { unlessEmpty } from "../conversion.ts";
import { nameOf, referencesIn } from "./fields.ts";
import { fieldsRead, fieldsWritten, overlap, type Step, topOf } from "./known-fields.ts";
import type { Options } from "./options.ts";
import { problemsOf, readStatement, selecting } from "./statement.ts";

function intervalOf(options: Options): string | undefined {
  const schedule = options.text("schedule");
  const [, step = "1", rest = ""] =
    /^\*(?:\/(\d+))?((?: \*){4,5})$/.exec(schedule?.trim().replace(/\s+/g, " ") ?? "") ?? [];
  if (rest) return `${step}${rest.length === 10 ? "s" : "m"}`;
  const problem = schedule ? "is no fixed interval" : "is missing, so Logstash ran once";
  options.note("schedule", `${problem}. The sync runs all the time; to read once, use tributary run --once.`);
  return undefined;
}

export function addConnection(options: Options): string {
  const given = options.text("jdbc_connection_string") ?? "";
  const url = given
    .replace(/(?<=\/\/)[^/?]*@/, "")
    .replace(/(?<=[?&;])\w*(password|pwd)\d*=[^&;]*[&;]?/gi, "")
    .replace(/[?&;]$/, "");
  const dialect = DIALECTS.find(({ scheme }) => url.startsWith(`jdbc:${scheme}:`));
  if (!dialect && /^jdbc:\w+:/.test(url)) {
    options.warn("jdbc_connection_string", "is not PostgreSQL, MySQL or MariaDB.", "url");
  } else if (!dialect || isUnresolved(url)) options.blank("jdbc_connection_string", "is a variable.", "url");
  const username = userName(options, options.text("jdbc_user") ?? /\/\/([^/?:@]+)[^/?]*@/.exec(given)?.[1]);
  const hasPassword = options.take("jdbc_password", "jdbc_password_filepath") !== undefined || url !== given;
  return options.connect("database", (name) => ({
    jdbc: {
      url: dialect && !isUnresolved(url) ? url : `jdbc:${dialect?.scheme ?? "postgresql"}://${UNKNOWN_HOST}/database`,
      username,
      password: hasPassword ? secretOf(name) : undefined,
    },
  }));
}

/** The columns that a field of the finished document comes from. Undefined where the steps hide that. */
function columnsBehind(name: string, steps: Step[]): string[] | undefined {
  let names = [name];
  for (const step of steps.toReversed()) {
    if (step.lowercaseNames ?? step.remove ?? step.convert) continue;
    const renamed = new Map(Object.entries(step.rename ?? {}).map(([from, to]) => [to, from]));
    if (!step.rename && !step.set && overlap(fieldsWritten(step), names.map(topOf))) return undefined;
    names = names.flatMap((each) => {
      const expression = step.set?.[each];
      if (expression === undefined) return renamed.get(each) ?? each;
      const others = fieldsRead(expression)?.filter((read) => read !== topOf(each)) ?? [];
      return others.length > 0 ? others.toSorted() : each;
    });
  }
  return names.some((each) => /[.@]/.test(each)) ? undefined : names;
}

function keyOf(options: Options, id: string | undefined, steps: Step[], isIncremental: boolean): string[] {
  const traced = referencesIn(id ?? "").map((reference) => columnsBehind(nameOf(reference), steps));
  const columns = traced.includes(undefined) ? [] : [...new Set(traced.flatMap((each) => each ?? []))];
  const key = unlessEmpty(columns) ?? options.conversion.given.key;
  if (id === undefined && options.has("schedule") && !isIncremental) {
    options.warn(
      "document_id",
      "is not set, so each run added every row again. The sync keeps one document for each row.",
    );
  } else if (id === undefined) {
    options.note(
      "document_id",
      "is not set, so Logstash's ids were random. Load a new index, or each row will be there twice.",
    );
  }
  if (!key) {
    options.blank("the key", "is not in this file. Name the columns that identify a row, or pass --key.", "key");
  }
  return key ?? ["id"];
}

function statementOf(options: Options): string {
  const path = options.text("statement_filepath");
  const name = path?.endsWith(".sql") ? path.split(/[/\\]/).at(-1) : undefined;
  const statement = options.text("statement") ?? (name && options.conversion.given.readBeside?.(name));
  if (!statement) options.blank("the statement", "is not in this file, or in a .sql file beside it.", "query");
  return statement?.trim() || "SELECT 'fill in' AS id";
}

/** `id` is the output's document_id, and `steps` are all the sync's transforms. */
export function jdbcSource(options: Options, id: string | undefined, steps: Step[]): object {
  const connection = addConnection(options);
  const { query, cursors } = readStatement(statementOf(options));
  options.ignore(/^(codec\b|tracking_column$|use_column_value$)/);
  for (const problem of problemsOf(query)) options.warn("statement", problem, "query");
  options.note("the jdbc input", "never deleted a document. The sync deletes those whose rows are gone.");
  const key = keyOf(options, id, steps, cursors.length > 0);
  const polled = cursors.flatMap((cursor) => selecting(query, cursor) ?? []);
  if (polled.length < cursors.length) {
    options.note(
      "statement",
      "has a cursor that it cannot select, so sweeps find the changes. Set source.changes to find them sooner.",
    );
  }
  return {
    connection,
    query,
    key,
    changes:
      polled.length < cursors.length
        ? undefined
        : unlessEmpty(polled.map(({ query, cursor }) => ({ query, key, cursor }))),
    interval: intervalOf(options),
    timeZone: options.text("jdbc_default_timezone"),
  };
}
