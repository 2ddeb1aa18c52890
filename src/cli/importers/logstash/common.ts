// The options that every input or filter has.
import { anyOf, hasField, not, quoted } from "../templates.ts";
import { nameOf, optionalOf, pathOf } from "./fields.ts";
import { type Options, textsOf } from "./options.ts";
import { negated, type Steps } from "./steps.ts";

/** Logstash gives every event these, so pipelines remove them, but a query has no such columns. */
const LOGSTASH_FIELDS = /^(@version|@timestamp|@metadata|tags|type|host|path|message|event|log)\b/;

export const COMMON_OPTIONS = ["add_field", "remove_field", "add_tag", "remove_tag"];

/** Reports a name such as `%{kind}_count`, and says whether the names can be used. */
export function areFixed(options: Options, option: string, ...references: string[]): boolean {
  if (!references.some((reference) => reference.includes("%{"))) return true;
  options.warn(option, "names a field by another's value, which is not carried over.");
  return false;
}

/** A field that has a value becomes a list, with the new value last. */
function addFields(options: Options, steps: Steps): void {
  for (const [field, templates] of options.pairs("add_field")) {
    for (const template of areFixed(options, "add_field", field) ? textsOf(templates) : []) {
      const text = steps.text(template);
      steps.add({
        set: { [nameOf(field)]: steps.has(field) === "false" ? text : `appended(${optionalOf(field)}, ${text})` },
      });
    }
  }
}

const listOf = (templates: string[], steps: Steps): string => `[${templates.map((tag) => steps.text(tag)).join(", ")}]`;

function addTags(templates: string[], steps: Steps): void {
  if (templates.length === 0) return;
  steps.add({
    set: { tags: `${steps.has("tags") === "false" ? "" : "toList(doc.?tags) + "}${listOf(templates, steps)}` },
  });
}

/** As a failing plugin does, this adds each tag only once. */
export function tagWhere(condition: string, tags: string[], steps: Steps): void {
  if (tags.length === 0) return;
  const fresh = `[${tags.map(quoted).join(", ")}].filter(tag, !(tag in toList(doc.?tags)))`;
  steps.add({ set: { tags: `toList(doc.?tags) + ${fresh}` } }, condition);
}

function removeFields(options: Options, steps: Steps): void {
  const references = options
    .texts("remove_field")
    .filter((field) => areFixed(options, "remove_field", field) && steps.has(field) !== "false");
  if (references.length === 0) return;
  const names = references.map(nameOf);
  // A step that names no column is refused, unless it has a condition.
  const mayMiss = steps.hasColumns && names.every((name) => LOGSTASH_FIELDS.test(name));
  steps.add({ remove: names }, mayMiss ? anyOf(...references.map((field) => hasField(pathOf(field)))) : "true");
}

/** What a filter does once it has succeeded. */
export function applyCommonOptions(options: Options, steps: Steps): void {
  addFields(options, steps);
  removeFields(options, steps);
  addTags(options.texts("add_tag"), steps);
  const removed = options.texts("remove_tag");
  if (removed.length === 0) return;
  steps.add(
    { set: { tags: `toList(doc.tags).filter(tag, !(tag in ${listOf(removed, steps)}))` } },
    steps.hasValue("tags"),
  );
}

/** What an input adds to each event. */
export function decorate(options: Options, steps: Steps): void {
  const type = options.text("type");
  if (type !== undefined) steps.add({ set: { type: quoted(type) } }, not(steps.has("type")));
  addFields(options, steps);
  addTags(options.texts("tags"), steps);
}

/** Makes a time that came with some JSON the event's own. If it cannot be read, Logstash keeps it as `_@timestamp`. */
export function adoptTimestamp(steps: Steps): void {
  const parsed = steps.attempt(
    { date: { field: "@timestamp" } },
    ["_timestampparsefailure"],
    steps.hasColumns ? steps.has("@timestamp") : "true",
  );
  steps.within([negated(parsed)], () => steps.add({ rename: { "@timestamp": "_@timestamp" } }));
  if (steps.stamp) steps.add({ set: { "@timestamp": steps.stamp } }, not(steps.hasValue("@timestamp")));
}
