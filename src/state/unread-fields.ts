// Takes out of a record what its `remove` and `keep` steps drop before any step has read it.
// The transforms make the same document of what is left, so a replay loses nothing.
import type { ASTNode } from "@marcbachmann/cel-js";
import type { SpecOf, TransformSpec } from "../api/transforms.ts";
import { at } from "../core/collections.ts";
import { unlessRejected } from "../core/fault.ts";
import { type Document, isDocument, parseRecordJson, setOwn, type Value } from "../core/json.ts";
import { descendants, syntaxOf } from "../transforms/cel-environment.ts";
import { flowsOf, ROOT } from "../transforms/effects.ts";
import { isVariable, selection } from "../transforms/expression.ts";
import { POSITION, unescaped } from "../transforms/field.ts";
import { compileRehearsal } from "./rehearsal.ts";

/** A dotted name, in parts. */
type Name = string[];
/** One step towards a value: a list's element, or a part of a key, which may itself hold dots. */
type Link = { index: number; length: number } | { part: string; endsKey: boolean };

interface Step {
  /** The fields whose values it uses, and those whose presence alone it tests. */
  reads: Name[];
  tests: Name[];
  remove?: Name[];
  keep?: Name[];
  moves: { from: Name; to: Name }[];
  lowercases?: boolean;
  parse?: { field: Name; target: Name };
  dedot?: SpecOf<"dedot">;
  /** Whether its one move is a split, which moves each item of a list, and reads a text. */
  splits?: boolean;
}

const nameOf = (text: string): Name => unescaped(text).split(".");
const linksOfKey = (key: string): Link[] =>
  key.split(".").map((part, n, all) => ({ part, endsKey: n === all.length - 1 }));
const linksOfName = (name: Name): Link[] => name.flatMap(linksOfKey);
const hasPosition = (name: Name): boolean => name.some((part) => POSITION.test(part));

/** How many of a place's links a name spans, if it names that place or one around it. "inside" if it goes deeper. */
function match(name: Name, place: Link[]): number | "inside" | undefined {
  let matched = 0;
  for (const [depth, link] of place.entries()) {
    const part = name[matched];
    if (part === undefined) return depth;
    if ("part" in link) {
      if (part !== link.part || (++matched === name.length && !link.endsKey)) return undefined;
    } else if (POSITION.test(part)) {
      if (Number(part) !== link.index && Number(part) !== link.index - link.length) return undefined;
      matched++;
    }
  }
  return matched === name.length ? place.length : "inside";
}

function fieldOf(node: ASTNode): Name | undefined {
  if (isVariable(node, "doc")) return [];
  const pair = selection(node);
  return pair && fieldOf(pair[0])?.concat(nameOf(pair[1]));
}

function usesOf(source: string): Pick<Step, "reads" | "tests"> {
  const uses: Pick<Step, "reads" | "tests"> = { reads: [], tests: [] };
  const counted = new Set<ASTNode>();
  for (const node of descendants(syntaxOf(source))) {
    if (counted.has(node)) continue;
    let tested;
    if (node.op === "call" && node.args[0] === "has" && node.args[1][0]) tested = fieldOf(node.args[1][0]);
    if (node.op === "in" && node.args[0].op === "value" && typeof node.args[0].args === "string") {
      // Deeper down, the right side may be a list, whose values `in` reads.
      if (isVariable(node.args[1], "doc")) tested = nameOf(node.args[0].args);
    }
    const name = tested ?? fieldOf(node);
    if (!name) continue;
    (tested ? uses.tests : uses.reads).push(name);
    for (const part of descendants(node)) counted.add(part);
  }
  return uses;
}

const nameOrRoot = (text: string): Name => (text === ROOT ? [] : nameOf(text));

function stepOf(spec: TransformSpec): Step {
  const { when, filter, set = {}, rename = {}, parseJson, split, dedot } = spec;
  const uses = [when, filter, ...Object.values(set)].filter((source) => source !== undefined).map(usesOf);
  const isFollowed = Boolean(spec.set ?? spec.rename ?? parseJson ?? split ?? dedot ?? spec.hash ?? spec.mask);
  const fields = isFollowed ? [] : flowsOf(spec).flatMap(({ from }) => from);
  const moves = split ? { [split.field]: split.target ?? split.field } : rename;
  return {
    reads: [...uses.flatMap(({ reads }) => reads), ...[...new Set(fields)].map(nameOrRoot)],
    tests: uses.flatMap(({ tests }) => tests),
    lowercases: spec.lowercaseNames !== undefined,
    dedot,
    remove: spec.remove?.map(nameOf),
    keep: spec.keep?.map(nameOf),
    moves: Object.entries(moves).map(([from, to]) => ({ from: nameOf(from), to: nameOrRoot(to) })),
    splits: split !== undefined,
    parse: parseJson && { field: nameOf(parseJson.field), target: nameOrRoot(parseJson.target ?? parseJson.field) },
  };
}

/** A place once the dots in its keys are replaced. Nesting a key changes no name. */
function dedotted(place: Link[], { fields = [ROOT], separator, nest, recursive }: SpecOf<"dedot">): Link[] {
  const start = fields.map((name) => match(nameOrRoot(name), place)).find((span) => typeof span === "number");
  if (nest || start === undefined) return place;
  const links = place.slice(0, start);
  let [head, isDone] = ["", false];
  for (const link of place.slice(start)) {
    if (isDone || !("part" in link)) links.push(link);
    else if (!link.endsKey) head += link.part + separator;
    else {
      links.push({ ...link, part: head + link.part });
      [head, isDone] = ["", !recursive];
    }
  }
  return links;
}

/** Where a value goes that `from` names with the first `span` links. Undefined if it enters or leaves a list. */
function moved(place: Link[], span: number, from: Name, to: Name): Link[] | undefined {
  let shared = 0;
  while (shared < Math.min(from.length, to.length) - 1 && from[shared] === to[shared]) shared++;
  const start = span - (from.length - shared);
  if (hasPosition(to.slice(shared)) || place.slice(start, span).some((link) => "index" in link)) return undefined;
  return [...place.slice(0, start), ...linksOfName(to.slice(shared)), ...place.slice(span)];
}

export interface Pruned {
  document: Document;
  dropped: Value[];
  /** Whether something was dropped that the document may turn out to need. */
  isDoubtful: boolean;
}

/** What the steps do with one value of the record. */
interface Usage {
  isDropped: boolean;
  /** Whether some step names a field inside it. */
  isEntered: boolean;
  isTested: boolean;
  /** Where its text is parsed as JSON: the next step, and the place of the result. */
  parsed?: { next: number; place: Link[] };
}

/** Prunes one record. A place is the path of a value in the document, as some step sees it. */
class Pruning {
  readonly dropped: Value[] = [];
  isDoubtful = false;
  readonly #steps: Step[];

  /** Those of `steps` whose conditions do not hold must be left with only their `reads` and `tests`. */
  constructor(steps: Step[]) {
    this.#steps = steps;
  }

  /** Undefined if nothing is left of the value. `first` is the first step that sees it at this place. */
  prune(value: Value, place: Link[], first: number): Value | undefined {
    const { isDropped, isEntered, isTested, parsed } = this.#usageOf(place, first, typeof value === "string");
    if (parsed && typeof value === "string") return this.#pruneJson(value, parsed.place, parsed.next);
    if (isEntered && (isDocument(value) || Array.isArray(value))) return this.pruneInside(value, place, first);
    if (!isDropped) return value;
    this.dropped.push(value);
    return isTested ? null : undefined;
  }

  pruneInside<T extends Document | Value[]>(value: T, place: Link[], first: number): T {
    // An element that goes leaves a gap, so that the others keep their positions.
    if (Array.isArray(value)) {
      return value.map(
        (item, index, { length }) => this.prune(item, [...place, { index, length }], first) ?? null,
      ) as T;
    }
    const rest: Document = {};
    for (const [key, item] of Object.entries(value)) {
      const left = this.prune(item, [...place, ...linksOfKey(key)], first);
      if (left !== undefined) setOwn(rest, key, left);
    }
    return rest as T;
  }

  #pruneJson(text: string, place: Link[], next: number): string | undefined {
    const [value, before] = [unlessRejected(() => parseRecordJson(text)), this.dropped.length];
    if (value === undefined || (place.length === 0 && !isDocument(value))) {
      if (!this.#mayDropInside(place, next)) return text;
      this.dropped.push(text);
      this.isDoubtful = true;
      return undefined;
    }
    const rest =
      isDocument(value) && place.length === 0 ? this.pruneInside(value, [], next) : this.prune(value, place, next);
    return this.dropped.length === before ? text : JSON.stringify(rest ?? null);
  }

  #mayDropInside(place: Link[], first: number): boolean {
    const later = this.#steps.slice(first);
    const mayMove = later.some(
      ({ moves, parse, lowercases, dedot }) => moves.length > 0 || (parse ?? dedot) !== undefined || lowercases,
    );
    return later.some(
      ({ keep, remove }) => keep ?? remove?.some((name) => mayMove || match(name, place) !== undefined),
    );
  }

  #usageOf(start: Link[], first: number, isText: boolean): Usage {
    const usage: Usage = { isDropped: false, isEntered: false, isTested: false };
    let place = start;
    let isShifted = false;
    const spanOf = (name: Name): number | undefined => {
      const span = match(name, place);
      if (span === "inside") usage.isEntered = true;
      return span === "inside" ? undefined : span;
    };
    const covers = (names: Name[]): boolean => names.map(spanOf).some((span) => span !== undefined);

    for (const [offset, step] of this.#steps.slice(first).entries()) {
      const { reads, tests, remove, keep, moves, parse, lowercases, dedot, splits } = step;
      if (covers(reads)) return usage;
      usage.isTested ||= tests.some((name) => spanOf(name) === place.length || match(name, place) === "inside");
      if (lowercases) {
        const end = place.findIndex((link) => "part" in link && link.endsKey);
        place = place.map((link, n) =>
          "part" in link && n <= end ? { ...link, part: link.part.toLowerCase() } : link,
        );
      }
      if (dedot) place = dedotted(place, dedot);
      const dropping = remove ?? keep;
      if (dropping?.some(hasPosition) && place.some((link) => "index" in link)) {
        // An earlier step may have changed what a position means.
        if (isShifted) return usage;
        isShifted = true;
      }
      if (dropping && covers(dropping) === (remove !== undefined)) return { ...usage, isDropped: true };

      for (const { from, to } of parse ? [{ from: parse.field, to: parse.target }] : moves) {
        const span = spanOf(from);
        if (span === undefined) continue;
        const item = splits ? place[span] : undefined;
        if (splits && !(item && "index" in item)) return { ...usage, isEntered: true };
        const next = moved(item ? place.toSpliced(span, 1) : place, span, from, to);
        if (!next) return usage;
        if (parse && !(isText && span === place.length)) return usage;
        if (parse) return { ...usage, parsed: { next: first + offset + 1, place: next } };
        place = next;
        break;
      }
    }
    return usage;
  }
}

/** Undefined if the steps drop nothing of any record. */
export function compilePruning(
  specs: TransformSpec[],
): ((document: Document, meta: () => Document) => Pruned) | undefined {
  const count = specs.findLastIndex(({ remove, keep }) => remove ?? keep) + 1;
  if (count === 0) return undefined;
  const steps = specs.slice(0, count).map(stepOf);
  const rehearse = compileRehearsal(specs.slice(0, count));
  const dropsOrMoves = ({ remove, keep, parse, moves }: Step): boolean => Boolean(remove ?? keep ?? parse ?? moves[0]);

  return (document, meta) => {
    const { turns, outcome } = rehearse(document, meta);
    const taken = steps.map((step, n) =>
      at(turns, n).taken.length > 0 ? step : { reads: step.reads, tests: step.tests, moves: [] },
    );
    const pruning = new Pruning(taken);
    const rest = pruning.pruneInside(document, [], 0);
    const { dropped } = pruning;
    const isGuess = steps.some((step, n) => at(turns, n).isGuess && dropsOrMoves(step));
    // A dropped value can still shape the document, as one does that a rename writes over another field.
    const matters = (): boolean => isGuess || rehearse(rest, meta).outcome !== outcome;
    return { document: rest, dropped, isDoubtful: pruning.isDoubtful || (dropped.length > 0 && matters()) };
  };
}
