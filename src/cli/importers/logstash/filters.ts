// The filter section: its conditionals, the list of filters that convert, and the small ones among them.
import type { Conversion } from "../conversion.ts";
import { allOf, anyOf, not, quoted } from "../templates.ts";
import { applyCommonOptions, COMMON_OPTIONS, tagWhere } from "./common.ts";
import { conditionOf } from "./conditions.ts";
import { nameOf, optionalOf, rubyPattern, valueOf } from "./fields.ts";
import { elasticsearch, jdbcStatic, jdbcStreaming } from "./joins.ts";
import { fingerprint, geoip, translate, useragent } from "./lookups.ts";
import { changeText, mutate } from "./mutate.ts";
import { Options } from "./options.ts";
import { csv, date, dissect, grok, json, kv, targetOf } from "./parsers.ts";
import { type Guard, negated, type Steps } from "./steps.ts";
import type { Conditional, Statement } from "./syntax.ts";

const ADVICE = new Map([
  ["aggregate", " Use source.fold."],
  ["ruby", " Write it as steps with CEL."],
]);

function drop(options: Options, steps: Steps): void {
  options.accept({ percentage: "100" });
  steps.add({ filter: "false" });
}

function split(options: Options, steps: Steps): void {
  const [field = "message", separator = "\n"] = [options.text("field"), options.text("terminator")];
  tagWhere(not(steps.isOfType(field, "string", "list")), ["_split_type_failure"], steps);
  // Text with no separator in it passes unchanged.
  const hasSeparator = allOf(steps.isOfType(field, "string"), `${valueOf(field)}.contains(${quoted(separator)})`);
  steps.where(anyOf(steps.isOfType(field, "list"), hasSeparator), () => {
    // The step would take the list away, and Logstash keeps it beside the target.
    const target = targetOf(options) ?? nameOf(field);
    if (target !== nameOf(field)) steps.add({ set: { [target]: valueOf(field) } });
    steps.add({ split: { field: target, separator } });
    applyCommonOptions(options, steps);
  });
}

function urldecode(options: Options, steps: Steps): void {
  options.accept({ all_fields: "false", charset: "UTF-8" });
  options.take("tag_on_failure");
  changeText(options.text("field") ?? "message", "urlDecode()", steps);
  applyCommonOptions(options, steps);
}

function truncate(options: Options, steps: Steps): void {
  const [fields, length] = [options.texts("fields"), Number(options.text("length_bytes"))];
  if (fields.length === 0) options.warn("fields", "is not set, so Logstash cuts every field. List them.");
  const cut = (field: string): string => `${valueOf(field)}.truncateBytes(${length})`;
  const changes = steps.test(
    anyOf(...fields.map((field) => allOf(steps.isOfType(field, "string"), `${cut(field)} != ${valueOf(field)}`))),
  );
  for (const field of fields) {
    const items = `${valueOf(field)}.map(item, type(item) == string ? dyn(item.truncateBytes(${length})) : item)`;
    steps.add({ set: { [nameOf(field)]: cut(field) } }, steps.isOfType(field, "string"));
    steps.add({ set: { [nameOf(field)]: items } }, steps.isOfType(field, "list"));
  }
  steps.within([changes], () => applyCommonOptions(options, steps));
}

function dedot(options: Options, steps: Steps): void {
  const [separator, nest, recursive] = [options.text("separator"), options.flag("nested"), options.flag("recursive")];
  options.take("tag_on_failure");
  if (!options.has("fields")) steps.add({ dedot: { separator, nest, recursive: recursive ?? false } });
  for (const field of options.texts("fields")) {
    const renamed = field.replace(/^[^[].*/s, "[$&]").replaceAll(".", nest ? "][" : (separator ?? "_"));
    // While the key `a.b` is there, a step that writes to a.b would write to it.
    const moved = nameOf(steps.temporary("moved"));
    if (field.includes(".")) {
      steps.add({ rename: { [nameOf(field)]: moved } });
      steps.add({ rename: { [moved]: nameOf(renamed) } });
    }
    if (recursive) steps.add({ dedot: { fields: [nameOf(renamed)], separator, nest } });
  }
  applyCommonOptions(options, steps);
}

function prune(options: Options, steps: Steps): void {
  options.accept({ interpolate: "false" });
  const matchesAny = (patterns: string[]): string =>
    anyOf(...patterns.map((pattern) => `key.matches(${rubyPattern(pattern)})`));
  const [allowed, denied] = [
    options.texts("whitelist_names"),
    options.texts("blacklist_names", [String.raw`%\{[^}]+\}`]),
  ];
  const stays = allOf(allowed.length > 0 ? matchesAny(allowed) : "true", not(matchesAny(denied)));
  steps.add({ set: { ".": `doc.only(doc.filter(key, key in ["@metadata", "@temp"] || ${stays}))` } });
  applyCommonOptions(options, steps);
}

function cidr(options: Options, steps: Steps): void {
  const field = options.text("address_field");
  const addresses = field
    ? `toList(${optionalOf(field)})`
    : `[${options
        .texts("address")
        .map((each) => steps.text(each))
        .join(", ")}]`;
  const networks = options.texts("network").flatMap((each) => each.split(","));
  if (networks.some((network) => network.includes("%{"))) {
    options.warn("network", "is taken from a field, which is not carried over.");
  }
  const isInside = anyOf(...networks.map((network) => `toText(address).inCidr(${quoted(network.trim())})`));
  if (options.has(...COMMON_OPTIONS)) {
    steps.where(`${addresses}.exists(address, ${isInside})`, () => applyCommonOptions(options, steps));
  }
}

const FILTERS = new Map<string, (options: Options, steps: Steps) => void>(
  Object.entries({
    cidr,
    csv,
    date,
    de_dot: dedot,
    dissect,
    drop,
    elasticsearch,
    fingerprint,
    geoip,
    grok,
    jdbc_static: jdbcStatic,
    jdbc_streaming: jdbcStreaming,
    json,
    kv,
    mutate,
    prune,
    split,
    translate,
    truncate,
    urldecode,
    useragent,
  }),
);

/**
 * Calls `visit` for each branch that some record can take, with the guards of that branch alone. `shortened` may replace
 * the guards that say that no earlier branch was taken.
 */
export function eachBranch(
  { branches }: Conditional,
  steps: Steps,
  conversion: Conversion,
  visit: (body: Statement[], guards: Guard[]) => void,
  shortened = (passed: Guard[]): Guard[] => passed,
): void {
  let passed: Guard[] = [];
  for (const { line, condition, body } of branches) {
    passed = shortened(passed);
    steps.within([...passed], () => {
      const isText = (reference: string): string => steps.isOfType(reference, "string");
      const guard = steps.test(condition ? conditionOf(condition, { conversion, line, isText }) : "true");
      steps.within([guard], () => visit(body, [...passed, guard]));
      passed.push(negated(guard));
    });
  }
}

export function addFilters(statements: Statement[], steps: Steps, conversion: Conversion): void {
  for (const statement of statements) {
    if ("branches" in statement) {
      const addBody = (body: Statement[]): void => addFilters(body, steps, conversion);
      eachBranch(statement, steps, conversion, addBody, (passed) => steps.shortened(passed));
      continue;
    }
    const { name, line } = statement;
    const convert = FILTERS.get(name);
    if (!convert) {
      conversion.warn(line, `the ${name} filter`, `is not carried over.${ADVICE.get(name) ?? ""}`);
      continue;
    }
    steps.group(() => {
      const options = new Options(statement, conversion);
      convert(options, steps);
      // They go unread where the filter can never succeed.
      for (const option of COMMON_OPTIONS) options.take(option);
      options.finish();
    });
  }
}
