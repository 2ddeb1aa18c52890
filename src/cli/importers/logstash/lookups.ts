// The filters that look a value up or hash it.
import { posix } from "node:path";
import { secretOf, UNKNOWN_HOST } from "../connections.ts";
import { allOf, anyOf, fieldOrNull, not, quoted } from "../templates.ts";
import { applyCommonOptions, COMMON_OPTIONS, tagWhere } from "./common.ts";
import { nameOf, optionalOf, pathOf, rubyPattern, valueOf } from "./fields.ts";
import type { Options } from "./options.ts";
import { attemptWhere, targetOf } from "./parsers.ts";
import type { Steps } from "./steps.ts";
import type { Option } from "./syntax.ts";

/** The geoip fields whose ECS name is not `geo.` and their own. */
const ECS_PROPERTIES = new Map([
  ["ip", "ip"],
  ["country_code2", "geo.country_iso_code"],
  ["latitude", "geo.location.lat"],
  ["longitude", "geo.location.lon"],
  ["dma_code", "mmdb.dma_code"],
  ["autonomous_system_number", "as.number"],
  ["autonomous_system_organization", "as.organization.name"],
]);

/** Logstash read the file from its own disk, which no worker has. */
function dataFile(options: Options, path: string): object {
  const name = posix.basename(path.replaceAll("\\", "/"));
  options.blank("the server of data files", `is not in this file. Serve ${name} there, or use HDFS.`, "url");
  return { connection: options.connect("files", { http: { url: `http://${UNKNOWN_HOST}` } }), path: `/${name}` };
}

export function geoip(options: Options, steps: Steps): void {
  const [source = "", { usesEcs }] = [options.text("source"), options];
  const parent = usesEcs && source.endsWith("][ip]") ? nameOf(source.slice(0, -4)) : undefined;
  const target = targetOf(options) ?? parent;
  const properties = options.texts("fields").map((field) => field.toLowerCase());
  const type = options.text("default_database_type") ?? "City";
  // Under ECS, Logstash refuses to start without a target. So the pipeline was written for the old names.
  const isEcs = usesEcs && target !== undefined;
  const spec = {
    field: nameOf(source),
    database: dataFile(options, options.text("database") ?? `GeoLite2-${type}.mmdb`),
    target: target ?? "geoip",
    names: isEcs ? "ECS" : "Legacy",
    properties: options.has("fields")
      ? properties.map((field) => (isEcs ? (ECS_PROPERTIES.get(field) ?? `geo.${field}`) : field))
      : undefined,
  };
  const tags = options.texts("tag_on_failure", ["_geoip_lookup_failure"]);
  tagWhere(not(steps.hasValue(source)), tags, steps);
  attemptWhere(steps.hasValue(source), { geoip: spec }, tags, options, steps);
}

export function useragent(options: Options, steps: Steps): void {
  const [source = "", target, { usesEcs }] = [options.text("source"), targetOf(options), options];
  if (usesEcs) options.take("prefix");
  else options.accept({ prefix: "" });
  steps.where(not(`${fieldOrNull(pathOf(source))} in [null, ""]`), () => {
    // An object cannot be put where the text still is.
    const field = nameOf(target === nameOf(source) ? steps.temporary("agent") : source);
    if (field !== nameOf(source)) steps.add({ rename: { [nameOf(source)]: field } });
    const userAgent = { field, target: target ?? (usesEcs ? "user_agent" : "."), names: usesEcs ? "ECS" : "Legacy" };
    steps.within([steps.attempt({ userAgent }, [])], () => applyCommonOptions(options, steps));
  });
}

export function jsonOf(option: Option): unknown {
  if (Array.isArray(option)) return option.map(jsonOf);
  return option instanceof Map ? Object.fromEntries([...option].map(([key, value]) => [key, jsonOf(value)])) : option;
}

export function translate(options: Options, steps: Steps): void {
  const source = options.text("source", "field") ?? "";
  // Only pipelines from before ECS use the old option names.
  const usesEcs = options.usesEcs && !options.has("field");
  const target = options.text("target", "destination") ?? (usesEcs ? source : "translation");
  const [pairs, path, fallback] = [
    options.pairs("dictionary"),
    options.text("dictionary_path"),
    options.text("fallback"),
  ];
  const isRegex = options.flag("regex");
  options.accept({ exact: "true" });
  options.ignore(/^(refresh_(interval|behaviour)|yaml_\w+)$/);
  if (path && isRegex) options.warn("regex", "is not carried over for a file. List its patterns in the step.");
  const patterns = pairs.map(([key, value]) => ({
    pattern: JSON.parse(rubyPattern(key)) as string,
    value: String(jsonOf(value)),
  }));
  const table = path ? { file: dataFile(options, path) } : isRegex ? { patterns } : { entries: jsonOf(new Map(pairs)) };
  const isInPlace = nameOf(source) === nameOf(target);
  const overrides = options.flag("override") ?? isInPlace;
  steps.where(allOf(steps.has(source), overrides ? "true" : not(steps.has(target))), () => {
    const lookUp = (into: string): void =>
      steps.add({
        dictionary: {
          field: nameOf(source),
          target: nameOf(into),
          ...table,
          default: fallback === undefined ? undefined : steps.text(fallback),
        },
      });
    if (isInPlace || fallback !== undefined || !options.has(...COMMON_OPTIONS)) {
      lookUp(target);
      applyCommonOptions(options, steps);
      return;
    }
    const found = steps.temporary("found");
    lookUp(found);
    steps.where(`${optionalOf(found)}.hasValue()`, () => {
      steps.add({ set: { [nameOf(target)]: valueOf(found) } });
      applyCommonOptions(options, steps);
    });
  });
}

const keysSeen = new WeakMap<object, (string | undefined)[]>();

/** Filters with the same key share a Connection, and so a Secret. */
function keyConnection(options: Options): string {
  const keys = [...new Set([...(keysSeen.get(options.conversion) ?? []), options.text("key")])];
  keysSeen.set(options.conversion, keys);
  const number = keys.indexOf(options.text("key")) + 1;
  return options.connect(number > 1 ? `key-${number}` : "key", (name) => ({ hashKey: { key: secretOf(name, "key") } }));
}

export function fingerprint(options: Options, steps: Steps): void {
  const [sources, method = "SHA1"] = [options.texts("source", ["message"]), options.text("method")];
  const target = nameOf(options.text("target") ?? (options.usesEcs ? "[event][hash]" : "fingerprint"));
  const [isKeyed, isBase64] = [options.take("key") !== undefined, options.flag("base64encode")];
  const algorithm = method.toLowerCase();
  options.accept({ concatenate_all_fields: "false" });
  if (!/^(sha(1|256|384|512)|md5|murmur3)$/.test(algorithm)) return options.warn("method", "has no equivalent.");
  if (isBase64 && !isKeyed) options.warn("base64encode", "is not carried over without a key.");
  if (algorithm === "murmur3") options.note("method", "gives Logstash's result for text, but not for a number.");
  const isHmac = isKeyed && algorithm !== "murmur3";
  const connection = isHmac ? keyConnection(options) : "";
  const hash = { fields: [target], connection, algorithm, encoding: isBase64 ? "base64" : undefined };

  if (options.flag("concatenate_sources")) {
    const terms = sources.toSorted().map((field) => `${quoted(`|${field}|`)} + toList(${optionalOf(field)}).join("|")`);
    const text = `${terms.join(" + ")} + "|"`;
    steps.add({ set: { [target]: isHmac ? text : `(${text}).${algorithm}()` } });
    if (isHmac) steps.add({ hash });
  } else if (isHmac && sources.length === 1 && nameOf(sources.join()) === target) steps.add({ hash });
  else {
    steps.where(anyOf(...sources.map((field) => steps.hasValue(field))), () => {
      for (const field of sources) {
        const value = valueOf(field);
        const each = `dyn(${value}.map(item, toText(item).${algorithm}()))`;
        const digest = `type(${value}) == list ? ${each} : toText(${value}).${algorithm}()`;
        const isOne = steps.isOfType(field, "list") === "false";
        const expression = isHmac ? value : isOne ? `${value}.${algorithm}()` : digest;
        steps.add({ set: { [target]: expression } }, sources.length > 1 ? steps.hasValue(field) : "true");
      }
      if (isHmac) steps.add({ hash });
    });
  }
  applyCommonOptions(options, steps);
}
