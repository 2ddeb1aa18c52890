// Connect's single message transforms, as steps and as the expressions of a record's key and topic.
import { RE2JS } from "re2js";
import { listIn, type Settings } from "../conversion.ts";
import { unknownToken, writingPattern } from "../java-dates.ts";
import {
  epochMilliseconds,
  fieldExpression,
  fieldOrNull,
  not,
  partsOf,
  quoted,
  stepName,
  textExpression,
  type TemplatePart,
} from "../templates.ts";
import { hasKeyFromValue, Transform, type Chain } from "./chain.ts";
import { unwrap } from "./unwrap.ts";

const isOfType = (field: string, type: string): string => `type(${fieldOrNull([field])}) == ${type}`;

function extractKey(transform: Transform): void {
  const [{ chain }, field = ""] = [transform, transform.get("field")];
  chain.keyField = field;
  if (typeof chain.key === "string") chain.key = fieldExpression([field], chain.key);
  else chain.key = "doc._id";
}

function valueToKey(transform: Transform): void {
  const fields = transform.list("fields");
  transform.chain.key = fields;
  if (fields.length > 1) transform.warn("fields", "makes a key of several fields. Write target.idExpression.");
  // A document's `_id` is left out of it when it repeats its id.
  transform.set("_id", fieldExpression(fields.slice(0, 1)));
}

/** Keeps the id that ValueToKey has set aside. */
function replaceValue(transform: Transform, expression: string): void {
  const hasId = hasKeyFromValue(transform.chain);
  transform.add({ set: { ".": hasId ? `${expression}.merge({"_id": doc._id})` : expression } });
}

function hoist(transform: Transform): void {
  const [{ chain }, field = ""] = [transform, transform.get("field")];
  if (chain.isText && chain.textField === undefined) chain.textField = field;
  else replaceValue(transform, `{${quoted(field)}: doc.only(doc.filter(key, key != "_id"))}`);
}

function replaceField(transform: Transform): void {
  const names = (...settings: string[]): string[] => transform.list(...settings).map((name) => stepName([name]));
  const [excluded, included, renames] = [
    names("exclude", "blacklist"),
    names("include", "whitelist"),
    transform.pairs("renames"),
  ];
  if (excluded.length > 0) transform.add({ remove: excluded });
  if (included.length > 0) {
    transform.add({ keep: hasKeyFromValue(transform.chain) ? [...included, "_id"] : included });
  }
  if (renames.length > 0) {
    transform.add({
      rename: Object.fromEntries(renames.map((pair) => pair.map((name) => stepName([name])) as [string, string])),
    });
  }
}

function insertField(transform: Transform): void {
  const values = {
    topic: topicExpression(transform.chain),
    partition: "meta.partition",
    offset: "meta.offset",
    timestamp: epochMilliseconds("meta.timestamp"),
    static: quoted(transform.get("static.value") ?? ""),
  };
  for (const [what, expression] of Object.entries(values)) {
    const field = transform.get(`${what}.field`)?.replace(/[!?]$/, "");
    if (field) transform.set(field, expression);
  }
}

function maskField(transform: Transform): void {
  const replacement = transform.get("replacement");
  const number = /^-?\d+(\.\d+)?$/.test(replacement ?? "") ? replacement : undefined;
  const byType = replacement
    ? { string: quoted(replacement), int: number, double: number && `double(${number})` }
    : { string: '""', int: "0", double: "0.0", bool: "false", list: "[]", map: "{}" };
  const table = Object.entries(byType).filter(([, value]) => value !== undefined);
  for (const field of transform.list("fields")) {
    const value = fieldExpression([field]);
    const choices = table.map(([type, masked = ""]) => `type(${value}) == ${type} ? dyn(${masked}) : `);
    // Connect fails on any other type. Null hides the value too.
    transform.change(field, `${choices.join("")}null`);
  }
}

function cast(transform: Transform): void {
  for (const [field, type = ""] of transform.pairs("spec") as [string, string?][]) {
    const value = fieldExpression([field]);
    const boolean = `type(${value}) == string ? ${value}.lower() == "true" : !(${value} in [false, 0, 0.0])`;
    const call = {
      int32: "toInt",
      int64: "toInt",
      int16: "toInt",
      int8: "toInt",
      float64: "toDouble",
      float32: "toDouble",
      string: "toText",
    }[type];
    if (call ?? type === "boolean") transform.change(field, call ? `${call}(${value})` : boolean);
    else transform.warn("spec", "casts the whole value, or to an unknown type.");
  }
}

/** A pattern of Java's SimpleDateFormat, for a time in UTC. */
function utcPattern(transform: Transform, name: string, pattern: string): string {
  const zoned = pattern.replace(/'[^']*'|X+|Z+/g, (token) =>
    token.startsWith("X") ? "'Z'" : token.startsWith("Z") ? "'+0000'" : token,
  );
  const token = unknownToken(zoned, "Java") ?? /^(?:[^'u]|'[^']*')*(u)/.exec(zoned)?.[1];
  if (token) transform.warn(name, `formats a date with ${token}, which has no exact equivalent.`);
  return writingPattern(zoned, "Java");
}

function convertTime(transform: Transform): void {
  const [field, type, pattern] = [transform.get("field"), transform.get("target.type"), transform.get("format")];
  const precision = transform.get("unix.precision") ?? "milliseconds";
  if (!field || !/^(string|unix|Timestamp)$/.test(type ?? "")) {
    return transform.warn("type", "is carried over only for a field, and to string, unix or Timestamp.");
  }
  const [name, value] = [stepName([field]), fieldExpression([field])];
  const perMillisecond = { microseconds: 1000, nanoseconds: 1_000_000 }[precision];
  const written = pattern && utcPattern(transform, "format", pattern);
  // Text comes first, since a number is text once it has been read.
  if (pattern) {
    const formats = [
      writingPattern(
        pattern.replace(/'[^']*'|X+/g, (token) => token.replace(/^X+/, "Z")),
        "Java",
      ),
    ];
    transform.add({ date: { field: name, formats } }, isOfType(field, "string"));
  }
  if (perMillisecond) transform.set(field, `${value} / ${perMillisecond}`, isOfType(field, "int"));
  transform.add(
    { date: { field: name, formats: [precision === "seconds" ? "UNIX" : "UNIX_MS"] } },
    isOfType(field, "int"),
  );
  const unix =
    precision === "seconds" ? `int(timestamp(${value}))` : `(${epochMilliseconds(value)}) * ${perMillisecond ?? 1}`;
  const result = { string: `timestamp(${value}).format(${quoted(written ?? "")})`, unix }[type ?? ""];
  transform.change(field, result ?? epochMilliseconds(value));
}

/** Gives each record's topic as the transforms so far have left it. */
export function topicExpression({ topics }: Chain): string {
  if (!topics) return "meta.topic";
  const names = [...topics].map(([topic, parts]) => [topic, textExpression(parts)]);
  if (names.every(([topic, name]) => name === quoted(topic))) return "meta.topic";
  return names
    .map(([topic, name = ""], place) => (place < names.length - 1 ? `meta.topic == ${quoted(topic)} ? ${name}` : name))
    .join(" : ");
}

function route(transform: Transform, rename: (parts: TemplatePart[]) => TemplatePart[]): void {
  const { topics } = transform.chain;
  if (!topics || transform.when !== "true") {
    transform.warn("type", "is carried over only for a list of topics, with no predicate.");
  }
  for (const [topic, parts] of topics ?? []) topics?.set(topic, rename(parts));
}

function routeByPattern(transform: Transform): void {
  const [regex = "", replacement = ""] = [transform.get("regex"), transform.get("replacement")];
  let pattern: RE2JS;
  try {
    pattern = RE2JS.compile(regex);
  } catch {
    transform.warn("regex", "uses more than RE2's syntax. Check the target's index.");
    return;
  }
  route(transform, (parts) => {
    if (!parts.every((part) => typeof part === "string")) {
      transform.warn("regex", "is not carried over after a TimestampRouter.");
    }
    const matcher = pattern.matcher(parts.filter((part) => typeof part === "string").join(""));
    return matcher.matches() ? [matcher.replaceFirst(replacement, true)] : parts;
  });
}

function routeByTime(transform: Transform): void {
  const pattern = utcPattern(transform, "timestamp.format", transform.get("timestamp.format") ?? "yyyyMMdd");
  const time = { expression: `timestamp(meta.timestamp).format(${quoted(pattern)})`, isText: true };
  const template = partsOf(
    transform.get("topic.format") ?? "${topic}-${timestamp}",
    /\$\{(topic|timestamp)\}/,
    (inside) => ({ expression: inside }),
  );
  route(transform, (parts) =>
    template.flatMap((part) => (typeof part === "string" ? part : part.expression === "topic" ? parts : time)),
  );
}

function filter(transform: Transform): void {
  // An unwrapped delete is a tombstone to Connect's predicate, but not to `meta`.
  if (transform.when === "meta.tombstone" && transform.chain.hasEnvelope && transform.chain.sink.deletes) {
    transform.warn("type", "drops Debezium's deletes, which the sync applies.");
  }
  transform.chain.steps.push({ filter: not(transform.when) });
}

const CHANGES_NOTHING = (): void => undefined;

const TRANSFORMS = new Map<string, (transform: Transform) => void>(
  Object.entries({
    ExtractNewRecordState: unwrap,
    UnwrapFromEnvelope: unwrap,
    ExtractField$Key: extractKey,
    ExtractField$Value: (transform: Transform) =>
      replaceValue(transform, fieldExpression([transform.get("field") ?? ""])),
    ValueToKey: valueToKey,
    HoistField$Value: hoist,
    Flatten$Value: (transform: Transform) =>
      transform.add({ set: { ".": `doc.flatten(${quoted(transform.get("delimiter") ?? ".")})` } }),
    ReplaceField$Value: replaceField,
    InsertField$Value: insertField,
    MaskField$Value: maskField,
    Cast$Value: cast,
    TimestampConverter$Value: convertTime,
    RegexRouter: routeByPattern,
    TimestampRouter: routeByTime,
    Filter: filter,
    SetSchemaMetadata$Value: CHANGES_NOTHING,
    SetSchemaMetadata$Key: CHANGES_NOTHING,
  }),
);

function predicateOf(settings: Settings, alias: string, chain: Chain): string {
  const get = (name: string): string => settings.take(`predicates.${alias}.${name}`) ?? "";
  const type = get("type").split(".").at(-1);
  if (type === "RecordIsTombstone") return "meta.tombstone";
  if (type === "HasHeaderKey") return `${quoted(get("name"))} in meta.headers`;
  if (type === "TopicNameMatches") return `(${topicExpression(chain)}).matches(${quoted(`^(?:${get("pattern")})$`)})`;
  settings.warn(`predicates.${alias}.type`, "is not carried over.", "transforms");
  return "true";
}

/** Continues the chain with a connector's transforms. */
export function applyTransforms(settings: Settings, chain: Chain): void {
  for (const alias of listIn(settings.take("transforms") ?? "")) {
    const transform = new Transform(settings, alias, chain);
    const type = /^(?:org\.apache\.kafka\.connect|io\.debezium)\.transforms\.([\w$]+)$/.exec(
      transform.get("type") ?? "",
    )?.[1];
    const [convert, predicate] = [TRANSFORMS.get(type ?? ""), transform.get("predicate")];
    if (predicate) transform.when = predicateOf(settings, predicate, chain);
    if (predicate && transform.get("negate") === "true") transform.when = not(transform.when);
    if (predicate && (convert === extractKey || convert === valueToKey)) {
      transform.warn("predicate", "is not carried over for a key.");
    }
    if (convert) convert(transform);
    else transform.warn("type", "is not carried over. Write it as steps.");
    if (!convert || convert === CHANGES_NOTHING) {
      settings.ignore(new RegExp(`^transforms\\.${RegExp.escape(alias)}\\.`));
    }
  }
  settings.ignore(/^predicates\b/);
}
