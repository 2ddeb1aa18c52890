import type { GrokSpec } from "../api/transforms.ts";
import { excerpt, invalidRecord } from "../core/fault.ts";
import { getOwn, type Value } from "../core/json.ts";
import { convert, truncated } from "./convert.ts";
import { type Extract, fieldWithin } from "./extraction.ts";
import type { Field } from "./field.ts";
import { ANY_SCRIPT } from "./grok/basic.ts";
import { builtInPatterns } from "./grok/library.ts";
import { checkedPattern, type Match, Regex } from "./regex/regex.ts";

const MAX_EXPANSIONS = 5000;
const REFERENCE_OR_GROUP = /%\{(\w+)(?::([^:}]+))?(?::(\w+))?\}|(?<!\\)\(\?P?(?:<([^>=!][^>]*)>|'([^']+)')/g;
/** As in Logstash, a dot matches a line break, and ^ and $ match at each line. */
const OPTIONS = { flags: "ms", onlyNamed: true };
const NON_ASCII = /\P{ASCII}/u;
const NON_ASCII_LETTER = /(?!\p{ASCII})[\p{L}\p{M}\p{Nd}]/u;
const TYPES = new Map<string | undefined, Capture["type"]>([
  [undefined, "string"],
  ["int", "integer"],
  ["long", "integer"],
  ["float", "float"],
  ["double", "float"],
]);

interface Capture {
  field: Field;
  type: "string" | "integer" | "float";
  /** Whether it takes only IP addresses. */
  isAddress: boolean;
}

interface Expanded {
  source: string;
  /** The first is group 1. */
  captures: Capture[];
}

/** One way to read one of a step's patterns. */
interface Form extends Expanded {
  regex: Regex;
}

function expanded(pattern: string, spec: GrokSpec, overrides: Record<string, string> = {}): Expanded {
  const builtIn = builtInPatterns(spec.names);
  const captures: Capture[] = [];
  let expansions = 0;

  const openGroup = (name: string, typeName?: string, isAddress = false): string => {
    const type = TYPES.get(typeName);
    if (!type) throw new Error(`the type of "${name}" must be int or float`);
    return `(?<field${captures.push({ field: fieldWithin(spec.target, name), type, isAddress })}>`;
  };
  const expand = (text: string, within: string[]): string =>
    text.replace(REFERENCE_OR_GROUP, (_match, ...[name, field, type, angled, quoted]: (string | undefined)[]) => {
      if (name === undefined) {
        const [, group = "", groupType] = /^(.*?)(?::(int|float))?$/s.exec(angled ?? quoted ?? "") ?? [];
        return openGroup(group, groupType);
      }
      const definition = getOwn(spec.definitions ?? {}, name) ?? getOwn(overrides, name) ?? builtIn.get(name);
      if (definition === undefined) throw new Error(`no pattern is called ${name}; add it to definitions`);
      if (within.includes(name)) throw new Error(`${name} refers to itself`);
      if (++expansions > MAX_EXPANSIONS) throw new Error(`it expands to more than ${MAX_EXPANSIONS} patterns`);
      const opening = field ? openGroup(field, type, /^IP(V[46])?$/.test(name)) : "(?:";
      return `${opening}${expand(definition, [...within, name])})`;
    });

  return { source: expand(pattern, []), captures };
}

const compiled = (pattern: Expanded): Form => ({ ...pattern, regex: new Regex(pattern.source, OPTIONS) });

/** The fields that a valid step may set. */
export function capturesOf(spec: GrokSpec): Capture[] {
  return spec.patterns.flatMap((pattern) => expanded(pattern, spec).captures);
}

function valueOf(text: string, type: Capture["type"]): Value {
  return type === "string" ? text : convert(type === "integer" ? truncated(text) : text, type);
}

export function compileGrok(spec: GrokSpec, path: string): Extract {
  const { matchAll, keepEmpty } = spec;
  const plain = spec.patterns.map((pattern, index) => ({
    pattern,
    form: checkedPattern(`${path}.patterns[${index}]`, () => compiled(expanded(pattern, spec))),
  }));
  const inAscii = plain.map(({ form }) => [form]);
  let inAnyScript: Form[][] | undefined;

  /** For each pattern, its forms in the order to try them. */
  function formsFor(text: string): Form[][] {
    if (!NON_ASCII.test(text) || !NON_ASCII_LETTER.test(text)) return inAscii;
    return (inAnyScript ??= plain.map(({ pattern, form }, index) => {
      const wide = expanded(pattern, spec, ANY_SCRIPT);
      if (wide.source === form.source) return [form];
      // The plain form finds an ASCII word within a script that has no spaces.
      return [checkedPattern(`${path}.patterns[${index}]`, () => compiled(wide)), form];
    }));
  }

  function capture(text: string, match: Match, { captures }: Form, emit: Parameters<Extract>[1]): void {
    let slot = 0;
    for (const { field, type } of captures) {
      slot += 2;
      const start = match[slot] ?? -1;
      const end = match[slot + 1] ?? -1;
      if (end > start || (keepEmpty && start >= 0)) emit(field, valueOf(text.slice(start, end), type));
    }
  }

  return (text, emit) => {
    let isMatched = false;
    for (const forms of formsFor(text)) {
      for (const form of forms) {
        const match = form.regex.find(text);
        if (!match) continue;
        capture(text, match, form, emit);
        if (!matchAll) return;
        isMatched = true;
        break;
      }
    }
    if (!isMatched) throw invalidRecord(`No pattern matches ${JSON.stringify(excerpt(text, 120))}.`);
  };
}

/** Gives a function that says whether a pattern matches anywhere in a text. It throws on too costly a text. */
export function compileGrokTest(pattern: string, path: string): (text: string) => boolean {
  const spec = { field: "", patterns: [pattern] };
  const { regex } = checkedPattern(path, () => compiled(expanded(pattern, spec)));
  return (text) => regex.find(text) !== undefined;
}
