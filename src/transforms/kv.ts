// Finds pairs such as `user=ana` or `note="two words"` in a text, and skips whatever lies between them.
import type { SpecOf } from "../api/transforms.ts";
import { type Extract, fieldOfKey } from "./extraction.ts";
import { checkedPattern, groupOf, Regex } from "./regex/regex.ts";
import { trimmed } from "./text.ts";

const r = String.raw;
const QUOTES = ['""', "''"];
const BRACKETS = ["()", "[]", "<>"];

const escaped = (characters: string): string =>
  Array.from(characters, (each) => r`\x{${(each.codePointAt(0) ?? 0).toString(16)}}`).join("");

/** One or more characters that are not among these. A backslash takes the next character with it. */
const besides = (characters: string): string => r`(?:[^\\${escaped(characters)}]+|\\.?)+`;
const upTo = (pattern: string): string => r`(?:(?!${pattern})\\?.)+`;

function syntaxOf(spec: SpecOf<"kv">): string {
  const { fieldSplit, valueSplit, fieldSplitPattern, valueSplitPattern } = spec;
  const pairEnd = `(?:${fieldSplitPattern ?? `[${escaped(fieldSplit)}]`})`;
  const keyEnd = ` *(?:${valueSplitPattern ?? `[${escaped(valueSplit)}]`}) *`;
  const key =
    (fieldSplitPattern ?? valueSplitPattern) ? upTo(`${keyEnd}|${pairEnd}`) : besides(fieldSplit + valueSplit);
  const enclosed = [...QUOTES, ...(spec.brackets ? BRACKETS : [])].map(
    ([open = "", close = ""]) => `${escaped(open)}(?<value>${besides(close)})?${escaped(close)}`,
  );
  const bare = `(?<value>${fieldSplitPattern ? upTo(pairEnd) : besides(fieldSplit)})`;
  return `(?<key>${key})${keyEnd}(?:${[...enclosed, bare].join("|")})?(?:${pairEnd}|$)`;
}

export function compileKv(spec: SpecOf<"kv">, path: string): Extract {
  const { includeKeys, excludeKeys, prefix = "", trimKey = "", trimValue = "" } = spec;
  for (const name of ["fieldSplitPattern", "valueSplitPattern"] as const) {
    checkedPattern(`${path}.${name}`, () => new Regex(spec[name] ?? ""));
  }
  const regex = checkedPattern(path, () => new Regex(syntaxOf(spec), { flags: "m", onlyNamed: true }));
  const valueGroups = regex.names.flatMap((name, group) => (name === "value" ? group : []));
  const [included, excluded] = [includeKeys && new Set(includeKeys), new Set(excludeKeys)];
  const fieldNamed = fieldOfKey(spec.target);

  return (text, emit) => {
    const pairs = new Map<string, string[]>();
    regex.forEach(text, (_start, _end, match) => {
      const key = trimmed(groupOf(text, match, 1) ?? "", trimKey);
      const group = valueGroups.find((each) => match[2 * each] !== -1);
      if (group === undefined || key === "" || excluded.has(key) || included?.has(key) === false) return;
      const value = trimmed(groupOf(text, match, group) ?? "", trimValue);
      if (!pairs.get(key)?.push(value)) pairs.set(key, [value]);
    });
    for (const [key, values] of pairs) emit(fieldNamed(prefix + key), values.length > 1 ? values : (values[0] ?? ""));
  };
}
