// Reads a User-Agent header by the rules of the ua-parser project, which Logstash and Elasticsearch use too.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type * as Yaml from "yaml";
import type { SpecOf } from "../api/transforms.ts";
import { memoized } from "../core/memoized.ts";
import { type Extract, fieldWithin } from "./extraction.ts";
import type { Field } from "./field.ts";

/** The rules run on V8's own engine, so the length of a header is what bounds their time. */
const MAX_LENGTH = 1024;
const CACHED_HEADERS = 10_000;

type Rule = { regex: string; regex_flag?: string } & Partial<Record<string, string>>;
/** A name, and then the parts of a version. */
type Parts = (string | undefined)[];

interface Agent {
  browser: Parts;
  system: Parts;
  device: Parts;
}

/** `replacements` are the keys by which a rule overrides groups 1, 2 and so on. */
function firstMatch(rules: Rule[], replacements: string[]): (header: string) => Parts {
  const compiled = rules.map((rule) => ({ rule, regex: new RegExp(rule.regex, rule.regex_flag) }));
  return (header) => {
    const { rule, regex } = compiled.find((each) => each.regex.test(header)) ?? {};
    const match = regex?.exec(header);
    if (!rule || !match) return ["Other"];
    return replacements.map((key, index) => {
      const replaced = rule[`${key}_replacement`]?.replace(/\$(\d)/g, (_, group: string) => match[Number(group)] ?? "");
      const part = (replaced ?? match[index + 1])?.trim();
      return part === "" ? undefined : part;
    });
  };
}

function loadParser(): (header: string) => Agent {
  const require = createRequire(import.meta.url);
  const text = readFileSync(require.resolve("uap-core/regexes.yaml"), "utf8");
  const rules = (require("yaml") as typeof Yaml).parse(text, { schema: "failsafe" }) as Record<string, Rule[]>;
  const browser = firstMatch(rules.user_agent_parsers ?? [], ["family", "v1", "v2", "v3", "v4"]);
  const system = firstMatch(rules.os_parsers ?? [], ["os", "os_v1", "os_v2", "os_v3", "os_v4"]);
  const device = firstMatch(rules.device_parsers ?? [], ["device"]);
  return (header) => {
    const agent = { browser: browser(header), system: system(header), device: device(header) };
    // Some rules stop at three parts of a version that has four.
    const version = versionOf(agent.browser) ?? "";
    if (agent.browser[3] && header.includes(version)) {
      agent.browser[4] ??= /^\.(\d+) /.exec(header.slice(header.indexOf(version) + version.length))?.[1];
    }
    return agent;
  };
}

let parse: ReturnType<typeof loadParser> | undefined;

function versionOf([, ...parts]: Parts): string | undefined {
  const end = parts.indexOf(undefined);
  const version = parts.slice(0, end < 0 ? undefined : end).join(".");
  // A version that begins with a word, as in "XP SP3", has a space after it.
  return version.replace(/^(\D[^.]*)\./, "$1 ") || undefined;
}

/** Each property's ECS name, which may be empty, and its legacy name. */
const PROPERTIES: [ecs: string, legacy: string, read: (agent: Agent) => string | undefined][] = [
  ["name", "name", ({ browser }) => browser[0]],
  ["version", "version", ({ browser }) => versionOf(browser)],
  ["", "major", ({ browser }) => browser[1]],
  ["", "minor", ({ browser }) => browser[2]],
  ["", "patch", ({ browser }) => browser[3]],
  ["", "os", ({ system }) => system[0]],
  ["os.name", "os_name", ({ system }) => system[0]],
  ["os.version", "os_version", ({ system }) => versionOf(system)],
  ["os.full", "os_full", ({ system }) => [system[0], versionOf(system)].filter(Boolean).join(" ")],
  ["", "os_major", ({ system }) => system[1]],
  ["", "os_minor", ({ system }) => system[2]],
  ["", "os_patch", ({ system }) => system[3]],
  ["device.name", "device", ({ device }) => device[0]],
];

/** The fields that a step may set. */
export function agentFields(spec: SpecOf<"userAgent">): { field: Field; read: (agent: Agent) => string | undefined }[] {
  return PROPERTIES.flatMap(([ecs, legacy, read]) => {
    const name = spec.names === "ECS" ? ecs : legacy;
    return name === "" ? [] : { field: fieldWithin(spec.target, name), read };
  });
}

export function compileUserAgent(spec: SpecOf<"userAgent">): Extract {
  const fields = agentFields(spec);
  const valuesOf = memoized((header: string) => {
    const agent = (parse ??= loadParser())(structuredClone(header));
    return fields.map(({ read }) => read(agent));
  }, CACHED_HEADERS);

  return (text, emit) => {
    if (text === "") return;
    const values = valuesOf(text.slice(0, MAX_LENGTH));
    fields.forEach(({ field }, index) => {
      const value = values[index];
      if (value !== undefined) emit(field, value);
    });
  };
}
