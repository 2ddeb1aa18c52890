// The mutate filter. Its operations run in a fixed order, whatever their order in the file.
import { RE2JS } from "re2js";
import { chunks } from "../../../core/collections.ts";
import { allOf, not, quoted } from "../templates.ts";
import { applyCommonOptions, areFixed } from "./common.ts";
import { nameOf, optionalOf, rubyPattern, valueOf } from "./fields.ts";
import { type Options, textsOf } from "./options.ts";
import type { Guard, Steps } from "./steps.ts";

const CONVERSIONS = new Map([
  ["integer", "toInt"],
  ["float", "toDouble"],
  ["boolean", "toBool"],
]);
const TEXT_FUNCTIONS = { uppercase: "upper", capitalize: "capitalize", lowercase: "lower", strip: "trim" };

/** Calls a CEL method on a field's text, or on each text in its list. */
export function changeText(field: string, call: string, steps: Steps): void {
  steps.add({ set: { [nameOf(field)]: `${valueOf(field)}.${call}` } }, steps.isOfType(field, "string", "list"));
}

function assign(options: Options, steps: Steps): void {
  const set = (field: string, template: string, when?: string): void =>
    steps.add({ set: { [nameOf(field)]: steps.text(template) } }, when);
  for (const [field, text] of options.textPairs("coerce")) {
    set(field, text, allOf(steps.has(field), not(steps.hasValue(field))));
  }
  for (const [from, to] of options.textPairs("rename")) {
    if (areFixed(options, "rename", from, to)) steps.add({ rename: { [nameOf(from)]: nameOf(to) } });
  }
  for (const [field, text] of options.textPairs("update")) set(field, text, steps.has(field));
  for (const [field, value] of options.pairs("replace")) {
    if (textsOf(value).length > 1) options.warn("replace", "gives one field several values. Only the last is used.");
    set(field, textsOf(value).at(-1) ?? "");
  }
}

/** Ruby drops the empty pieces at the end, and takes a space to mean any run of white space. */
function pieces(text: string, separator: string): string {
  if (separator === " ") return `${text}.findAll(${quoted("\\S+")})`;
  if (separator === "") return `${text}.split("")`;
  const repeated = `(?:${RE2JS.quote(separator)})`;
  const trimmed = `${text}.replaceMatches(${quoted(`${repeated}+$`)}, "")`;
  return `${text}.matches(${quoted(`^${repeated}*$`)}) ? [] : ${trimmed}.split(${quoted(separator)})`;
}

function merge(into: string, from: string, steps: Steps): void {
  const [intoMap, fromMap] = [steps.isOfType(into, "map"), steps.isOfType(from, "map")];
  const set = (expression: string, when: string): void => steps.add({ set: { [nameOf(into)]: expression } }, when);
  set(`toList(${optionalOf(into)}) + toList(${optionalOf(from)})`, allOf(not(intoMap), not(fromMap)));
  set(`${valueOf(into)}.merge(${valueOf(from)})`, allOf(intoMap, fromMap));
}

function reshape(options: Options, steps: Steps): void {
  for (const [field = "", pattern = "", replacement = ""] of chunks(options.texts("gsub"), 3)) {
    if (pattern.includes("%{")) options.warn("gsub", "takes its pattern from a field, which is not carried over.");
    else changeText(field, `replaceMatches(${rubyPattern(pattern)}, ${steps.text(replacement)})`, steps);
  }
  for (const [option, call] of Object.entries(TEXT_FUNCTIONS)) {
    for (const field of options.texts(option)) changeText(field, `${call}()`, steps);
  }
  for (const [field, separator] of options.textPairs("split")) {
    steps.add({ set: { [nameOf(field)]: pieces(valueOf(field), separator) } }, steps.isOfType(field, "string"));
  }
  for (const [field, separator] of options.textPairs("join")) {
    steps.add(
      { set: { [nameOf(field)]: `${valueOf(field)}.join(${quoted(separator)})` } },
      steps.isOfType(field, "list"),
    );
  }
  for (const [into, others] of options.pairs("merge")) for (const from of textsOf(others)) merge(into, from, steps);
  for (const [from, to] of options.textPairs("copy")) {
    steps.add({ set: { [nameOf(to)]: valueOf(from) } }, steps.hasValue(from));
  }
}

export function mutate(options: Options, steps: Steps): void {
  assign(options, steps);
  const tags = options.texts("tag_on_failure", ["_mutate_error"]);
  // A number that cannot be read ends the whole filter, so each later step depends on the conversions before it.
  let guards: Guard[] = [];
  for (const [field, type] of options.textPairs("convert")) {
    const [name, call] = [nameOf(field), CONVERSIONS.get(type.replace(/_eu$/, ""))];
    guards = steps.shortened(guards);
    steps.within(guards, () => {
      const isScalar = allOf(steps.hasValue(field), not(steps.isOfType(field, "map")));
      if (type.endsWith("_eu")) {
        changeText(field, String.raw`replaceMatches("\\.", "").replaceMatches(",", ".")`, steps);
      }
      const step = { set: { [name]: `${call ?? ""}(${valueOf(field)})` } };
      if (type === "string") steps.add({ convert: { [name]: type } }, isScalar);
      else if (type === "boolean") steps.add(step, steps.hasValue(field));
      else if (call) guards.push(steps.attempt(step, tags, steps.hasValue(field)));
      else options.warn("convert", "names a type that Logstash does not have.");
    });
  }
  steps.within(guards, () => {
    reshape(options, steps);
    applyCommonOptions(options, steps);
  });
}
