// Keeps out of a dead letter what the `hash` and `mask` steps hide. It takes the first of three ways that works:
//
// 1. The record, with each such value replaced by its hidden form, if the steps make the same document of that.
// 2. The document as it is after the last of those steps, if the record gets that far. This serves where an earlier step
//    needs the value, as `geoip` does an address, but a replay then needs those steps to be unchanged.
// 3. The record without the fields that such values come from. It cannot be replayed.
import type { TransformSpec } from "../api/transforms.ts";
import { at } from "../core/collections.ts";
import { digest } from "../core/digest.ts";
import { Fault, unlessRejected } from "../core/fault.ts";
import { type Document, isDocument, setOwn, type Value } from "../core/json.ts";
import { asText } from "../transforms/convert.ts";
import { type Flow, flowsOf, isWithin, overlaps, ROOT, sourcesOf } from "../transforms/effects.ts";
import { FieldSet } from "../transforms/field-set.ts";
import { Field, POSITION, unescaped } from "../transforms/field.ts";
import { compileHide, type HiddenMarks, hiddenWithin, marksIn } from "../transforms/hiding.ts";
import { withoutTuning } from "../transforms/inputs.ts";
import { Regex } from "../transforms/regex/regex.ts";
import { goesOnAfterFailure } from "../transforms/transforms.ts";
import { compileRehearsal, type Rehearsal, type Turn } from "./rehearsal.ts";
import { compilePruning } from "./unread-fields.ts";

/** Looking for each of many values within longer texts would take quadratic time. */
const MAX_SUBSTRINGS = 100;

export interface Hidden {
  document: Document;
  way: "replaced" | "transformed" | "removed";
  marks?: HiddenMarks;
  /** The values that must appear nowhere. */
  secrets: string[];
}

export const hidesValues = ({ hash, mask }: TransformSpec): boolean => (hash ?? mask) !== undefined;

/** Names are compared with no list positions and in lower case, so that they match more fields and never fewer. */
const loose = (name: string): string =>
  unescaped(name)
    .toLowerCase()
    .split(".")
    .filter((part) => !POSITION.test(part))
    .join(".") || ROOT;

const looseFlows = (spec: TransformSpec): Flow[] =>
  flowsOf(spec).map(({ from, to }) => ({ from: from.map(loose), to: loose(to) }));

const touches = (names: string[], others: string[]): boolean =>
  names.some((name) => others.some((other) => overlaps(name, other)));

/** For each step, and then for the end, the fields before it whose values may reach a step that hides them. */
function sensitiveFields(specs: TransformSpec[]): string[][] {
  const before: string[][] = [[]];
  for (const spec of specs.toReversed()) {
    const after = at(before, 0);
    const sources = looseFlows(spec).flatMap(({ from, to }) => {
      if (hidesValues(spec)) return from;
      const reached = after.filter((name) => overlaps(name, to));
      // A move keeps the names within what it moves.
      const isMove = (spec.rename ?? spec.split) !== undefined;
      const tailOf = (name: string): string => (to === ROOT && name !== ROOT ? `.${name}` : name.slice(to.length));
      return reached.flatMap((name) => (isMove && isWithin(name, to) ? at(from, 0) + tailOf(name) : from));
    });
    before.unshift([...new Set([...after, ...sources])]);
  }
  return before;
}

/** A copy in which each value that is not an object or a list is changed, or left out where `change` gives undefined. */
function mapLeaves(document: Document, change: (leaf: Value, name: string) => Value | undefined): Document {
  function mapped(value: Value, name: string): Value | undefined {
    if (Array.isArray(value)) return value.map((item) => mapped(item, name) ?? null);
    if (!isDocument(value)) return value === null ? null : change(value, loose(name));
    const copy: Document = {};
    for (const [key, item] of Object.entries(value)) {
      const result = mapped(item, name === "" ? key : `${name}.${key}`);
      if (result !== undefined) setOwn(copy, key, result);
    }
    return copy;
  }
  return mapped(document, "") as Document;
}

function leavesOf(document: Document): { name: string; text: string }[] {
  const leaves: { name: string; text: string }[] = [];
  mapLeaves(document, (leaf, name) => void leaves.push({ name, text: asText(leaf) }));
  return leaves;
}

/** Gives a function that lists the hidden form of each value that a step's turn changed. */
function compileWatcher(spec: TransformSpec): (turn: Turn, meta: Document) => [string, string][] {
  const hide = compileHide(spec, "");
  const fields = new FieldSet((spec.hash ?? spec.mask)?.fields.map((name) => new Field(name)) ?? []);
  return ({ taken }, meta) => {
    const pairs: [string, string][] = [];
    const watched = (text: string): string => {
      const hidden = hide?.(text) ?? text;
      if (hidden !== text) pairs.push([text, hidden]);
      return hidden;
    };
    for (const doc of hide ? taken : []) {
      unlessRejected(() => fields.changed(doc, (value) => hiddenWithin(value, watched, meta)));
    }
    return pairs;
  };
}

/** Whether a step moves or reshapes the field that it reads, and does not only copy from it. */
const consumes = (spec: TransformSpec): boolean => Boolean(spec.rename ?? spec.parseJson ?? spec.split ?? spec.dedot);

class Hiding {
  readonly #specs: TransformSpec[];
  /** How many steps there are up to the last that hides something. */
  readonly #count: number;
  readonly #sensitive: string[][];
  readonly #flows: Flow[][];
  readonly #hiddenNames: string[];
  readonly #rehearse: ReturnType<typeof compileRehearsal>;
  readonly #watchers: ReturnType<typeof compileWatcher>[];
  readonly #patterns: Regex[];
  readonly #pruneRest: ReturnType<typeof compilePruning>;

  constructor(specs: TransformSpec[], count: number) {
    this.#specs = specs.slice(0, count);
    this.#count = count;
    this.#sensitive = sensitiveFields(this.#specs);
    this.#flows = this.#specs.map(looseFlows);
    this.#hiddenNames = specs.filter(hidesValues).flatMap((spec) => looseFlows(spec).map(({ to }) => to));
    this.#rehearse = compileRehearsal(specs);
    this.#watchers = this.#specs.map(compileWatcher);
    this.#patterns = specs.flatMap(({ mask }) => (mask?.pattern ? new Regex(mask.pattern) : []));
    this.#pruneRest = compilePruning(specs.slice(count));
  }

  of(document: Document, meta: Document): Hidden | undefined {
    const rehearsal = this.#rehearse(document, () => meta);
    const forms = this.#formsIn(rehearsal, meta);
    const missed = this.#missedSteps(rehearsal);
    const isExposed = this.#exposure(rehearsal, missed);
    const exposed = leavesOf(document).filter(({ name, text }) => isExposed(name, text));
    if (exposed.length === 0 || (forms.size === 0 && missed.length === 0)) return undefined;

    const replaced = missed.length === 0 && this.#replaced(document, meta, rehearsal, forms, isExposed);
    if (replaced) return replaced;
    const secrets = [...this.#secretsIn(forms), ...exposed.map(({ text }) => text)];
    return (
      this.#transformed(rehearsal, meta, secrets) ?? {
        document: mapLeaves(document, (leaf, name) => (isExposed(name, asText(leaf)) ? undefined : leaf)),
        way: "removed",
        secrets,
      }
    );
  }

  #formsIn({ turns }: Rehearsal, meta: Document): Map<string, string> {
    const forms = new Map<string, string>();
    // From the last step back, so that a value which two steps hide gets its final form.
    for (const [n, watch] of [...this.#watchers.entries()].reverse()) {
      for (const [text, form] of watch(at(turns, n), meta)) forms.set(text, forms.get(form) ?? form);
    }
    return forms;
  }

  /** The values that were hidden, and the parts of them that a mask's pattern matches. */
  #secretsIn(forms: Map<string, string>): string[] {
    const secrets = [...forms.keys()];
    for (const text of forms.keys()) {
      for (const regex of this.#patterns) {
        unlessRejected(() => regex.forEach(text, (start, end) => end > start && secrets.push(text.slice(start, end))));
      }
    }
    return secrets;
  }

  /** The steps that had a sensitive value to work on and failed, or may have been skipped only because another failed. */
  #missedSteps({ turns }: Rehearsal): TransformSpec[] {
    const firstFailure = turns.findIndex(({ hasFailed, spec }) => hasFailed && !goesOnAfterFailure(spec));
    return this.#specs.filter((spec, n) => {
      const { hasFailed, skipped } = at(turns, n);
      const [flows, before, after] = [at(this.#flows, n), at(this.#sensitive, n), at(this.#sensitive, n + 1)];
      if (hasFailed) {
        const read = [...flows.flatMap(({ from }) => from), ...[spec.when, spec.filter].flatMap(sourcesOf).map(loose)];
        return touches(read, before);
      }
      if (firstFailure < 0 || n < firstFailure) return false;
      const feeding = flows.flatMap(({ from, to }) => (hidesValues(spec) || touches([to], after) ? from : []));
      return skipped.flatMap(leavesOf).some(({ name }) => touches([name], feeding));
    });
  }

  /** A value that is copied before it is hidden, and itself reaches the index as it is, is no secret. */
  #exposure({ turns }: Rehearsal, missed: TransformSpec[]): (name: string, text: string) => boolean {
    // What a split fails on may be a text with the sensitive fields within it.
    const reaches = missed.some(({ split }) => split) ? overlaps : isWithin;
    const indexed = missed.some(consumes) ? [] : at(turns, turns.length - 1).after.flatMap(leavesOf);
    const survivors = new Set(indexed.map(({ name, text }) => `${name}\0${text}`));
    return (name, text) =>
      at(this.#sensitive, 0).some((other) => reaches(name, other)) &&
      (touches([name], this.#hiddenNames) || !survivors.has(`${name}\0${text}`));
  }

  #replaced(
    original: Document,
    meta: Document,
    { outcome }: Rehearsal,
    forms: Map<string, string>,
    isExposed: (name: string, text: string) => boolean,
  ): Hidden | undefined {
    const substrings = forms.size > MAX_SUBSTRINGS ? [] : [...forms].sort(([a], [b]) => b.length - a.length);
    const document = mapLeaves(original, (leaf, name) => {
      if (!isExposed(name, asText(leaf))) return leaf;
      const whole = forms.get(asText(leaf));
      if (whole !== undefined || typeof leaf !== "string") return whole ?? leaf;
      return substrings.reduce((text, [secret, form]) => (secret ? text.replaceAll(secret, () => form) : text), leaf);
    });
    const { values = [], steps = 0, stepsDigest = "" } = marksIn(meta) ?? {};
    const marks = { values: [...values, ...Array.from(forms.values(), digest)], steps, stepsDigest };
    const marked = { ...meta, hidden: marks };
    const again = this.#rehearse(document, () => marked);
    const isSound = again.outcome === outcome && this.#formsIn(again, marked).size === 0;
    return isSound ? { document, way: "replaced", marks, secrets: this.#secretsIn(forms) } : undefined;
  }

  #transformed({ turns }: Rehearsal, meta: Document, secrets: string[]): Hidden | undefined {
    const done = turns.slice(0, this.#count);
    const isBlocked = ({ spec, hasFailed, isGuess }: Turn): boolean =>
      (spec.split ?? spec.embed) !== undefined || isGuess || (hasFailed && !goesOnAfterFailure(spec));
    if (done.some(isBlocked)) return undefined;
    const after = at(at(done, this.#count - 1).after, 0);
    const { document = after, isDoubtful } = this.#pruneRest?.(after, () => meta) ?? {};
    // A later step may still need the text that a value was taken from.
    const [unwanted, indexed] = [new Set(secrets), at(turns, turns.length - 1).after.flatMap(leavesOf)];
    for (const { text } of indexed) unwanted.delete(text);
    if (isDoubtful === true || leavesOf(document).some(({ text }) => unwanted.has(text))) return undefined;
    const marks = { values: [], steps: this.#count, stepsDigest: digest(withoutTuning(this.#specs)) };
    return { document, way: "transformed", marks, secrets };
  }
}

/** Undefined if no step hides anything. The function that it gives returns undefined for a record with nothing to hide. */
export function compileHiding(
  specs: TransformSpec[],
): ((document: Document, meta: Document) => Hidden | undefined) | undefined {
  const count = specs.findLastIndex(hidesValues) + 1;
  if (count === 0) return undefined;
  const hiding = new Hiding(specs, count);
  return (document, meta) => hiding.of(document, meta);
}

/** Whether a dead letter's record has been through steps that the spec no longer begins with. */
export function isOutdated(position: Document, specs: TransformSpec[]): boolean {
  const { steps = 0, stepsDigest } = marksIn(position) ?? {};
  return steps > 0 && stepsDigest !== digest(withoutTuning(specs.slice(0, steps)));
}

/** A step between a lookup and a `hash` or `mask` may quote a value that is in no record, and so cannot be looked for. */
export function withoutLookedUp(fault: Fault, specs: TransformSpec[]): Fault {
  const { blame, reason, where = "" } = fault;
  const step = Number(/^spec\.transforms\[(\d+)\]/.exec(where)?.[1]);
  const first = specs.findIndex(({ lookup }) => lookup);
  if (!(first >= 0 && step > first && step <= specs.findLastIndex(hidesValues)) || reason === "LookupMissed") {
    return fault;
  }
  return new Fault(
    blame,
    reason,
    `${where}: the cause is left out, since it may quote a looked-up value that a later step hides.`,
    where,
  );
}
