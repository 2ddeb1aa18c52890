import type { SpecOf } from "../api/transforms.ts";
import { invalidSpec } from "../core/fault.ts";
import type { Document, Value } from "../core/json.ts";
import { asText } from "./convert.ts";
import { type Entries, formatOf } from "./dictionary-file.ts";
import { currentInput } from "./inputs.ts";
import { checkedPattern, Regex } from "./regex/regex.ts";

/** Gives the value for a key, or undefined if it has none. A key that is not text is looked up by its JSON. */
export function compileDictionary(spec: SpecOf<"dictionary">, path: string): (key: Value) => Value | undefined {
  if (spec.patterns) {
    const rules = spec.patterns.map(({ pattern, value }, index) => ({
      regex: checkedPattern(`${path}.patterns[${index}].pattern`, () => new Regex(pattern)),
      value,
    }));
    return (key) => rules.find(({ regex }) => regex.find(asText(key)))?.value;
  }
  if (spec.file && !formatOf(spec)) {
    throw invalidSpec(`${path}.format`, "is needed, since the file's name does not end in .json, .yaml or .csv.");
  }
  const inline = spec.entries && new Map(Object.entries(spec.entries as Document));
  const entries = inline ? () => inline : currentInput<Entries>(spec, path);
  return (key) => entries().get(asText(key));
}
