// The steps that hide values: `hash` and `mask`. state/hidden-values.ts makes them hold in dead letters.
import { createHmac, type KeyObject } from "node:crypto";
import type { SpecOf, TransformSpec } from "../api/transforms.ts";
import { digest } from "../core/digest.ts";
import { type Document, isDocument, setOwn, type Value } from "../core/json.ts";
import { asText } from "./convert.ts";
import { currentInput } from "./inputs.ts";
import { checkedPattern, groupOf, Regex } from "./regex/regex.ts";

/** What a dead letter says of itself in `meta.hidden`, so that a replay hides nothing twice. */
export interface HiddenMarks extends Document {
  /** Digests of the values in it that are hidden already. */
  values: string[];
  /** How many of the first steps its record has been through, and a digest of those steps. */
  steps: number;
  stepsDigest: string;
}

export const marksIn = (meta: Document): HiddenMarks | undefined => meta.hidden as HiddenMarks | undefined;

/** A record may have thousands of hidden values, and each is looked for among them all. */
const markedSets = new WeakMap<string[], Set<string>>();

function isMarked(text: string, meta: Document): boolean {
  const values = marksIn(meta)?.values;
  if (!values) return false;
  const marked = markedSets.get(values) ?? new Set(values);
  markedSets.set(values, marked);
  return marked.has(digest(text));
}

export type Hide = (text: string) => string;

export function compileHash(spec: SpecOf<"hash">, path: string): Hide {
  const key = currentInput<KeyObject>(spec, path);
  return (text) => createHmac(spec.algorithm, key()).update(text).digest(spec.encoding);
}

export function compileMask({ pattern, keepFirst, keepLast, replacement }: SpecOf<"mask">, path: string): Hide {
  function masked(text: string): string {
    const all = Array.from(text);
    // A value that is too short to keep both ends keeps neither.
    const [start, end] = all.length > keepFirst + keepLast ? [keepFirst, all.length - keepLast] : [0, all.length];
    const middle = text === "" ? "" : (replacement ?? "*".repeat(end - start));
    return all.slice(0, start).join("") + middle + all.slice(end).join("");
  }
  if (pattern === undefined) return masked;
  const regex = checkedPattern(`${path}.pattern`, () => new Regex(pattern));
  return (text) => regex.replace(text, (match) => masked(groupOf(text, match) ?? ""));
}

/** Undefined for a step that hides nothing. `path` is the operation's. */
export function compileHide({ hash, mask }: Pick<TransformSpec, "hash" | "mask">, path: string): Hide | undefined {
  return hash ? compileHash(hash, path) : mask && compileMask(mask, path);
}

/** Hides every value within a value, but none that `meta` marks as hidden. One that `hide` leaves alone keeps its type. */
export function hiddenWithin(value: Value, hide: Hide, meta: Document): Value {
  if (value === null) return null;
  if (Array.isArray(value)) return value.map((item) => hiddenWithin(item, hide, meta));
  if (isDocument(value)) {
    const copy: Document = {};
    for (const [key, item] of Object.entries(value)) setOwn(copy, key, hiddenWithin(item, hide, meta));
    return copy;
  }
  const text = asText(value);
  if (isMarked(text, meta)) return value;
  const hidden = hide(text);
  return hidden === text ? value : hidden;
}

const POSITION = Symbol("position");

/** For a replay: copies of the steps that each skip a record which has been through them. */
export const resuming = (steps: TransformSpec[]): TransformSpec[] =>
  steps.map((step, index) => ({ ...step, [POSITION]: index }));

/** Undefined unless the step came from `resuming`. */
export function compileIsDone(step: TransformSpec): ((meta: Document) => boolean) | undefined {
  const position = (step as { [POSITION]?: number })[POSITION];
  return position === undefined ? undefined : (meta) => position < (marksIn(meta)?.steps ?? 0);
}
