// The filters that ask a database or an index. Each becomes a `lookup`, and the steps that give its result Logstash's shape.
import { unlessEmpty } from "../conversion.ts";
import { allOf, fieldOrNull, not, quoted } from "../templates.ts";
import { applyCommonOptions, areFixed, tagWhere } from "./common.ts";
import { nameOf, optionalOf, pathOf, valueOf } from "./fields.ts";
import { addConnection } from "./jdbc.ts";
import { keyedQuery } from "./keyed-statement.ts";
import { jsonOf } from "./lookups.ts";
import { type Options, textOf, textsOf } from "./options.ts";
import { searchConnection } from "./outputs.ts";
import { negated, type Steps } from "./steps.ts";
import type { Option } from "./syntax.ts";

/** Logstash has no limit. */
const MAX_MATCHES = 9999;
const NO_KEY =
  "does not only compare columns with its parameters, or it groups or limits its rows. Write the lookup step by hand.";
const WAITS = "The sync waits for a server that fails, where Logstash tagged the event and went on.";

/** A template that is one reference stands for that field, so that a missing field is a miss. */
function fromTemplate(template: string, steps: Steps): string {
  const reference = /^%\{([^{}+]+)\}$/.exec(template)?.[1];
  return reference ? valueOf(reference) : steps.text(template);
}

const fromParameter = (value: string, steps: Steps): string =>
  value.includes("%{") ? fromTemplate(value, steps) : valueOf(value);
const positional = (expressions: string[]): Map<string, string> =>
  new Map(expressions.map((each, n) => [`p${n}`, each]));

interface SqlJoin {
  statement: string;
  /** The expression of each parameter. */
  parameters: Map<string, string>;
  target: string;
  /** The row that stands in where there is none, and the tags that say so. */
  fallback?: { row: unknown; tags: string[] };
  ttl?: string;
}

/** Logstash gives a list of rows. False if the statement cannot be converted. */
function joinRows(
  { statement, parameters, target, fallback, ttl }: SqlJoin,
  connection: string,
  steps: Steps,
): boolean {
  const keyed = keyedQuery(statement);
  if (!keyed || Object.values(keyed.key).some((name) => !parameters.has(name))) return false;
  const { query, fields, orderBy, takesFirst } = keyed;
  const key = Object.fromEntries(Object.entries(keyed.key).map(([column, name]) => [column, parameters.get(name)]));
  const taking = takesFirst ? { matches: "First" } : { matches: "All", maxMatches: MAX_MATCHES };
  const cache = ttl && { ttl };
  steps.add({ lookup: { connection, query, key, fields, target: nameOf(target), ...taking, orderBy, cache } });
  if (takesFirst) steps.add({ set: { [nameOf(target)]: `toList(${optionalOf(target)})` } });
  if (!fallback) return true;
  steps.where(`size(${valueOf(target)}) == 0`, () => {
    tagWhere("true", fallback.tags, steps);
    steps.add({ set: { [nameOf(target)]: `[${literalOf(fallback.row)}]` } });
  });
  return true;
}

/** In CEL, the values of a map must be of one type, which `dyn` gives them. */
function literalOf(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map((item) => `dyn(${literalOf(item)})`).join(", ")}]`;
  if (typeof value !== "object" || value === null) return quoted(value);
  return `{${Object.entries(value)
    .map(([key, item]) => `${quoted(key)}: dyn(${literalOf(item)})`)
    .join(", ")}}`;
}

export function jdbcStreaming(options: Options, steps: Steps): void {
  const isPrepared = options.flag("use_prepared_statements");
  const named = options.textPairs("parameters").map(([name, value]) => [name, fromParameter(value, steps)] as const);
  // Among these, a name without brackets is a constant.
  const bound = options
    .texts("prepared_statement_bind_values")
    .map((value) => (/%\{|^\[.*\]$/s.test(value) ? fromParameter(value, steps) : quoted(value)));
  const seconds = Number(options.text("cache_expiration") ?? 5);
  const milliseconds = options.flag("use_cache") === false ? 0 : 1000 * seconds;
  const join = {
    statement: options.text("statement") ?? "",
    parameters: isPrepared ? positional(bound) : new Map(named),
    target: options.text("target") ?? "",
    fallback: {
      row: jsonOf(new Map(options.pairs("default_hash"))),
      tags: options.texts("tag_on_default_use", ["_jdbcstreamingdefaultsused"]),
    },
    ttl: milliseconds >= 1000 ? `${Math.floor(seconds)}s` : `${Math.max(1, Math.floor(milliseconds))}ms`,
  };
  options.ignore(/^(prepared_statement_|tag_on_failure$)/);
  if (!joinRows(join, addConnection(options), steps)) return options.warn("statement", NO_KEY);
  options.note("the jdbc_streaming filter", `asks for many keys at once. ${WAITS}`);
  applyCommonOptions(options, steps);
}

const hashesIn = (option: Option | undefined): Map<string, Option>[] =>
  [option ?? []].flat().filter((each) => each instanceof Map);

/** Each loader's query under the name and the columns of its local table, which takes the columns by their order. */
function localTables(options: Options): Map<string, string> {
  const objects = hashesIn(options.take("local_db_objects"));
  const tables = hashesIn(options.take("loaders")).map((loader): [string, string] => {
    const name = textOf(loader.get("local_table")) ?? "";
    const columns = [objects.find((object) => object.get("name") === name)?.get("columns") ?? []].flat().map(textOf);
    if (loader.has("jdbc_connection_string")) {
      options.warn("loaders", "has a database of its own. Give its lookup that Connection.");
    }
    const query = (textOf(loader.get("query")) ?? "").trim().replace(/;$/, "");
    return [
      name,
      `${name}${columns.length > 0 ? ` (${columns.join(", ")})` : ""} AS (${query}${query.includes("--") ? "\n" : ""})`,
    ];
  });
  return new Map(tables);
}

export function jdbcStatic(options: Options, steps: Steps): void {
  const [tables, connection] = [localTables(options), addConnection(options)];
  const failureTags = options.texts("tag_on_failure", ["_jdbcstaticfailure"]);
  const defaultTags = options.texts("tag_on_default_use", ["_jdbcstaticdefaultsused"]);
  options.ignore(/^(loader_schedule|staging_directory)$/);
  options.note(
    "the jdbc_static filter",
    `becomes a query of the database itself, whose collation then decides what matches. ${WAITS}`,
  );
  const succeeded = hashesIn(options.take("local_lookups")).map((lookup, n) => {
    const own = (name: string, fallback: string[]): string[] =>
      lookup.has(name) ? textsOf(lookup.get(name)) : fallback;
    const [query = "", row] = [textOf(lookup.get("query")), lookup.get("default_hash")];
    const words = new Set(query.toLowerCase().split(/\W+/));
    const used = [...tables].flatMap(([name, definition]) => (words.has(name.toLowerCase()) ? definition : []));
    const given = lookup.get("parameters");
    const values =
      given instanceof Map
        ? [...given]
        : own("prepared_parameters", []).map((value, place) => [`p${place}`, value] as const);
    const texts = values.map(([name, value]) => [name, textOf(value) ?? ""] as const);
    // A template counts as given once any of its fields is.
    const isGiven = (text: string): string =>
      text.includes("%{")
        ? `${steps.text(text)} != ${quoted(text)}`
        : not(`type(${fieldOrNull(pathOf(text))}) in [null_type, map, list]`);
    const isValid = steps.test(allOf(...texts.map(([, text]) => isGiven(text))));
    const join = {
      statement: used.length > 0 ? `WITH ${used.join(", ")} ${query}` : query,
      parameters: new Map(texts.map(([name, text]) => [name, fromParameter(text, steps)])),
      target: textOf(lookup.get("target") ?? lookup.get("id")) ?? `lookup-${n + 1}`,
      fallback:
        row instanceof Map && row.size > 0
          ? { row: jsonOf(row), tags: own("tag_on_default_use", defaultTags) }
          : undefined,
    };
    steps.within([isValid], () => {
      if (!joinRows(join, connection, steps)) options.warn("local_lookups", `has a query that ${NO_KEY}`);
    });
    steps.within([negated(isValid)], () => tagWhere("true", own("tag_on_failure", failureTags), steps));
    return isValid;
  });
  steps.within(succeeded, () => applyCommonOptions(options, steps));
}

/** A field, and a value that has no operator, range or wildcard in it. */
const TERM = /^([\w.@-]+):(?:"([^"\\]*)"|(?!-)((?:%\{[^{}]+\}|[\w.@-])+))$/;

/** Undefined unless the query is such terms, joined by AND. */
function keyOfQuery(query: string, steps: Steps): Record<string, string> | undefined {
  const terms = query
    .trim()
    .split(/\s(?:AND|&&)\s/)
    .map((term) => TERM.exec(term.trim()));
  const key = new Map(
    terms.flatMap((term) =>
      term?.[1] && term[1] !== "_exists_" ? [[term[1], fromTemplate(term[2] ?? term[3] ?? "", steps)] as const] : [],
    ),
  );
  return key.size === terms.length ? Object.fromEntries(key) : undefined;
}

export function elasticsearch(options: Options, steps: Steps): void {
  const [index, prefix] = [options.text("index") || "*", options.text("target")];
  const [key, copies] = [keyOfQuery(options.text("query") ?? "", steps), options.textPairs("fields")];
  const [sort = "@timestamp:desc", sorts = true] = [options.text("sort"), options.flag("enable_sort")];
  const connection = searchConnection(options);
  options.accept({ result_size: "1", query_type: "dsl" });
  options.take("tag_on_failure");
  if (!areFixed(options, "index", index)) return;
  if (!key) {
    return options.warn(
      "query",
      "is not only terms such as field:%{value}, joined by AND. Write the lookup step by hand.",
    );
  }
  options.note(
    "the elasticsearch filter",
    `matches whole values, so name a text field's keyword. [@metadata][total_hits] is at most 1. ${WAITS}`,
  );

  const hit = steps.temporary("hit");
  const orderBy = sorts ? sort.split(",").map((term) => term.trim().replace(/:(asc|desc)$/, " $1")) : undefined;
  const fields = unlessEmpty(copies.map(([from]) => nameOf(from)));
  steps.add({ lookup: { connection, index, key, fields, target: nameOf(hit), matches: "First", orderBy } });
  steps.add({ set: { "@metadata.total_hits": `${valueOf(hit)} == null ? 0 : 1` } });
  steps.where(steps.hasValue(hit), () => {
    for (const [from, to] of copies) {
      const name = prefix === undefined ? nameOf(to) : `${nameOf(prefix)}.${nameOf(to)}`;
      steps.add({ set: { [name]: fieldOrNull([...pathOf(hit), ...pathOf(from)]) } });
    }
    applyCommonOptions(options, steps);
  });
}
