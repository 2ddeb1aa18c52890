// Cuts a text at fixed delimiters, with the keys that Logstash's dissect filter has.
import type { SpecOf } from "../api/transforms.ts";
import { excerpt, invalidRecord, invalidSpec } from "../core/fault.ts";
import { type Extract, fieldOfKey, fieldWithin } from "./extraction.ts";
import type { Field } from "./field.ts";

interface Key {
  /** `+` appends, `?` and `*` keep the value out of the document, and `&` takes its name from such a value. */
  modifier: string;
  name: string;
  order: number;
  /** Whether repeats of the delimiter after it are skipped. */
  isPadded: boolean;
  before: string;
  after: string;
}

/** One field, from the values of these keys. `nameAt` is the key whose value names it. */
interface Output {
  keys: number[];
  field: Field;
  nameAt?: number;
}

function keysOf(pattern: string): Key[] {
  const pieces = pattern.split(/%\{([^}]*)\}/);
  return pieces.flatMap((piece, index) => {
    if (index % 2 === 0) return [];
    const [, modifier = "", name = "", order = "0"] =
      /^([+?&*]?)(.*?)(?:\/(\d+))?$/s.exec(piece.replace("->", "")) ?? [];
    const [before = "", after = ""] = [pieces[index - 1], pieces[index + 1]];
    return { modifier, name, order: Number(order), isPadded: piece.includes("->"), before, after };
  });
}

function outputsOf(keys: Key[], target: string | undefined): Output[] {
  const written = keys.flatMap((key, at) => (key.name === "" || /[?*]/.test(key.modifier) ? [] : { ...key, at }));
  const groups = Map.groupBy(written, ({ modifier, name }) => (modifier === "&" ? `&${name}` : name));
  return Array.from(groups, ([name, group]) => {
    const plain = group.findLast(({ modifier }) => modifier !== "+");
    const appended = group.filter(({ modifier }) => modifier === "+").sort((a, b) => a.order - b.order);
    const output = {
      keys: [...(plain ? [plain] : []), ...appended].map(({ at }) => at),
      field: fieldWithin(target, name),
    };
    if (!name.startsWith("&")) return output;
    return { ...output, nameAt: keys.findIndex((key) => key.modifier !== "&" && key.name === name.slice(1)) };
  });
}

/** The fields that a valid step sets, or undefined if the text names some. */
export function dissectedFields({ pattern, target }: SpecOf<"dissect">): string[] | undefined {
  const outputs = outputsOf(keysOf(pattern), target);
  return outputs.some(({ nameAt }) => nameAt !== undefined) ? undefined : outputs.map(({ field }) => field.name);
}

function valuesIn(text: string, keys: Key[]): string[] {
  const lacks = (delimiter: string): Error =>
    invalidRecord(`The delimiter ${JSON.stringify(delimiter)} is missing from ${JSON.stringify(excerpt(text, 120))}.`);
  const opening = keys[0]?.before ?? "";
  if (!text.startsWith(opening)) throw lacks(opening);
  let at = opening.length;
  return keys.map(({ after, isPadded }) => {
    const end = after === "" ? text.length : text.indexOf(after, at);
    if (end < 0) throw lacks(after);
    const value = text.slice(at, end);
    at = end + after.length;
    while (isPadded && after !== "" && text.startsWith(after, at)) at += after.length;
    return value;
  });
}

export function compileDissect({ pattern, target }: SpecOf<"dissect">, path: string): Extract {
  const keys = keysOf(pattern);
  const outputs = outputsOf(keys, target);
  const refuse = (problem: string): Error => invalidSpec(`${path}.pattern`, problem);
  if (keys.length === 0) throw refuse("has no key such as %{name}.");
  if (keys.slice(1).some(({ before }) => before === "")) throw refuse("has two keys with no delimiter between them.");
  if (outputs.some(({ nameAt }) => nameAt === -1)) throw refuse("has a key %{&name} with no %{?name} to name it.");
  const joints = keys.map(({ before }) => before || " ");
  const fieldNamed = fieldOfKey(target);

  return (text, emit) => {
    const values = valuesIn(text, keys);
    for (const { keys: own, field, nameAt } of outputs) {
      let value: string | undefined;
      // Each appended value comes with the delimiter that was before it.
      for (const at of own) value = (value === undefined ? "" : value + (joints[at] ?? "")) + (values[at] ?? "");
      const name = nameAt === undefined ? undefined : values[nameAt];
      if (name !== "") emit(name === undefined ? field : fieldNamed(name), value ?? "");
    }
  };
}
