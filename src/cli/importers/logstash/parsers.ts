// The filters that take fields out of text. Each tags its failure, and applies the common options only on success.
import { readingPattern } from "../java-dates.ts";
import { allOf, not, quoted } from "../templates.ts";
import { adoptTimestamp, applyCommonOptions, COMMON_OPTIONS, tagWhere } from "./common.ts";
import { nameOf, optionalOf, referencesIn, valueOf } from "./fields.ts";
import type { Step } from "./known-fields.ts";
import { type Options, textsOf } from "./options.ts";
import type { Steps } from "./steps.ts";

/** The built-in patterns that name fields of their own, which differ between the two sets. */
const COMPOSITE = /%\{\w*(LOG|SYSLOG(BASE2?|LINE|PROG)|HTTPD_\w+|HAPROXY\w+|CISCOFW\w+)\}/;

export function targetOf(options: Options): string | undefined {
  const target = options.text("target");
  return target === undefined ? undefined : nameOf(target);
}

/** Runs a step on the records that meet a condition, and then what a filter does on success. */
export function attemptWhere(
  condition: string,
  step: Step,
  tags: string[],
  options: Options,
  steps: Steps,
  then?: () => void,
): void {
  const applies = steps.test(condition);
  // A step leaves a missing field alone by itself, so the condition matters only for what follows.
  const succeeded = steps.attempt(step, tags, steps.hasColumns ? condition : "true");
  steps.within([applies, succeeded], () => {
    then?.();
    applyCommonOptions(options, steps);
  });
}

export function date(options: Options, steps: Steps): void {
  const [field = "", ...formats] = options.texts("match");
  const patterns = formats.map((format) => (/^(ISO8601|UNIX(_MS)?)$/.test(format) ? format : readingPattern(format)));
  if (patterns.includes(undefined)) {
    options.warn("match", "has a date pattern with no exact equivalent. Check formats.");
  }
  const zone = options.text("timezone");
  const [zoneField] = referencesIn(zone ?? "");
  if (zoneField && zone !== `%{${zoneField}}`) options.warn("timezone", "is more than one field. Check timeZoneField.");
  const spec = {
    field: nameOf(field),
    formats: patterns.map((pattern, index) => pattern ?? formats[index]),
    ...(zoneField ? { timeZoneField: nameOf(zoneField) } : { timeZone: zone }),
    locale: options.text("locale")?.replace("_", "-"),
    target: targetOf(options) ?? "@timestamp",
  };
  const tags = options.texts("tag_on_failure", ["_dateparsefailure"]);
  attemptWhere(steps.hasValue(field), { date: spec }, tags, options, steps);
}

export function json(options: Options, steps: Steps): void {
  const [source = "", target] = [options.text("source"), targetOf(options)];
  const tags = options.texts("tag_on_failure", ["_jsonparsefailure"]);
  const parseJson = {
    field: nameOf(source),
    ...(target ? { target } : { target: ".", keepField: true, shallow: true }),
  };
  const isQuiet = options.flag("skip_on_invalid_json");
  const applies = steps.test(steps.hasValue(source));
  const succeeded = steps.attempt(
    { parseJson },
    isQuiet ? [] : tags,
    steps.hasColumns ? steps.hasValue(source) : "true",
  );
  if (!target) adoptTimestamp(steps);
  steps.within([applies, succeeded], () => applyCommonOptions(options, steps));
}

export function grok(options: Options, steps: Steps): void {
  const matches = Map.groupBy(options.pairs("match"), ([field]) => field);
  if (matches.size > 1) options.warn("match", "names several fields, and Logstash stops at the first that matches.");
  options.accept({ named_captures_only: "true" });
  const tags = options.texts("tag_on_failure", ["_grokparsefailure"]);
  const settings = {
    definitions: options.has("pattern_definitions")
      ? Object.fromEntries(options.textPairs("pattern_definitions"))
      : undefined,
    names: options.usesEcs ? "ECS" : "Legacy",
    target: targetOf(options),
    matchAll: options.flag("break_on_match") === false || undefined,
    keepEmpty: options.flag("keep_empty_captures"),
    append: true,
    overwrite: options.has("overwrite") ? options.texts("overwrite").map(nameOf) : undefined,
  };
  for (const [source, pairs] of matches) {
    const patterns = pairs
      .flatMap(([, each]) => textsOf(each))
      .map((pattern) => pattern.replace(/(?<=%\{\w+:)[^:}]+/g, nameOf));
    if (options.usesEcs && !options.has("ecs_compatibility") && patterns.some((pattern) => COMPOSITE.test(pattern))) {
      options.note(
        "match",
        "gives ECS's field names, as Logstash 8 does. For the old ones, pass --ecs-compatibility disabled.",
      );
    }
    // Logstash matches a missing field as empty text, which fails.
    tagWhere(not(steps.hasValue(source)), tags, steps);
    attemptWhere(
      steps.hasValue(source),
      { grok: { field: nameOf(source), patterns, ...settings } },
      tags,
      options,
      steps,
    );
  }
}

export function dissect(options: Options, steps: Steps): void {
  const tags = options.texts("tag_on_failure", ["_dissectfailure"]);
  for (const [source, mapping] of options.textPairs("mapping")) {
    const pattern = mapping.replace(/(?<=%\{[+?&*]?)(\[[^\]]+\])+/g, nameOf);
    attemptWhere(steps.hasValue(source), { dissect: { field: nameOf(source), pattern } }, tags, options, steps);
  }
  for (const [field, type] of options.textPairs("convert_datatype")) {
    tagWhere(not(steps.hasValue(field)), [`_dataconversionnullvalue_${field}_${type}`], steps);
    const converted = { set: { [nameOf(field)]: `${type === "int" ? "toInt" : "toDouble"}(${valueOf(field)})` } };
    steps.attempt(converted, [`_dataconversionuncoercible_${field}_${type}`], steps.hasValue(field));
  }
}

const ESCAPES: Record<string, string> = { t: "\t", n: "\n", r: "\r", s: " \t\r\n\f\v" };

/** Logstash puts these options between square brackets in a regular expression. */
function characters(options: Options, name: string): string | undefined {
  const text = options.text(name);
  const plain = text?.replace(/\\[tnrs\W]/g, "_");
  if (plain && /\\|.-.|^\^/s.test(plain)) options.warn(name, "has a range or a class. List its characters.");
  return text?.replace(/\\(.)/gs, (_, character: string) => ESCAPES[character] ?? character);
}

export function kv(options: Options, steps: Steps): void {
  const source = options.text("source") ?? "message";
  options.accept({
    recursive: "false",
    allow_duplicate_values: "true",
    allow_empty_values: "false",
    whitespace: "lenient",
  });
  const spec = {
    field: nameOf(source),
    target: targetOf(options),
    fieldSplit: characters(options, "field_split"),
    valueSplit: characters(options, "value_split"),
    fieldSplitPattern: options.text("field_split_pattern"),
    valueSplitPattern: options.text("value_split_pattern"),
    includeKeys: options.has("include_keys") ? options.texts("include_keys") : undefined,
    excludeKeys: options.has("exclude_keys") ? options.texts("exclude_keys") : undefined,
    prefix: options.text("prefix") || undefined,
    trimKey: characters(options, "trim_key"),
    trimValue: characters(options, "trim_value"),
    brackets: options.flag("include_brackets"),
  };
  if (quoted([spec.prefix, spec.includeKeys, spec.excludeKeys]).includes("%{")) {
    options.warn("a key or prefix", "is taken from a field, which is not carried over.");
  }
  const tags = options.texts("tag_on_failure", ["_kv_filter_error"]);
  const replacesTarget =
    spec.target !== undefined && spec.target !== spec.field && steps.has(options.text("target") ?? "") !== "false";
  if (!options.has(...COMMON_OPTIONS) && !replacesTarget) {
    steps.attempt({ kv: spec }, tags, steps.hasColumns ? steps.hasValue(source) : "true");
    return;
  }
  // The filter succeeds, and replaces its target, only if it finds a pair. That shows in an object of its own.
  const found = steps.temporary("pairs");
  steps.attempt({ kv: { ...spec, target: nameOf(found) } }, tags, steps.hasColumns ? steps.hasValue(source) : "true");
  steps.where(`size(${optionalOf(found)}.orValue({})) > 0`, () => {
    steps.add({ set: spec.target ? { [spec.target]: valueOf(found) } : { ".": `doc.merge(${valueOf(found)})` } });
    applyCommonOptions(options, steps);
  });
}

export function csv(options: Options, steps: Steps): void {
  const [source, columns] = [options.text("source") ?? "message", options.texts("columns")];
  const [separator, target] = [options.text("separator"), options.text("target")];
  options.accept({ autodetect_column_names: "false", autogenerate_column_names: "true", skip_empty_rows: "false" });
  const within = (column: string): string =>
    [target ?? [], column]
      .flat()
      .map((part) => part.replace(/^[^[].*/s, "[$&]"))
      .join("");
  const spec = {
    field: nameOf(source),
    columns: columns.length > 0 ? columns.map(nameOf) : undefined,
    separator,
    quote: options.text("quote_char")?.replace("\\x00", ""),
    skipEmpty: options.flag("skip_empty_columns"),
    target: targetOf(options),
  };
  const [skipsHeader, conversions] = [options.flag("skip_header"), options.textPairs("convert")];
  if (conversions.some(([, type]) => !/^(integer|float|boolean)$/.test(type))) {
    options.warn("convert", "names a date. Add a date step.");
  }
  attemptWhere(steps.hasValue(source), { csv: spec }, ["_csvparsefailure"], options, steps, () => {
    const isHeader = columns.map((column) => `${optionalOf(within(column))}.orValue(null) == ${quoted(column)}`);
    if (skipsHeader && columns.length > 0) steps.add({ filter: not(allOf(...isHeader)) });
    for (const [column, type] of conversions) {
      // A cell that is not of the type stays text.
      const form = {
        integer: String.raw`[-+]?\d+`,
        float: String.raw`[-+]?\d*\.?\d+(e[-+]?\d+)?`,
        boolean: "true|false",
      }[type];
      const fits = `${valueOf(within(column))}.matches(${quoted(String.raw`(?i)^\s*(${form ?? ""})\s*$`)})`;
      const call = { integer: "toInt", float: "toDouble", boolean: "toBool" }[type];
      if (call) {
        steps.add(
          { set: { [nameOf(within(column))]: `${call}(${valueOf(within(column))}.trim())` } },
          allOf(steps.isOfType(within(column), "string"), fits),
        );
      }
    }
  });
}
