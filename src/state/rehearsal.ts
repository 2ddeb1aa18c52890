// Runs a rejected record through every step, to learn what its dead letter may hold. A step that fails is skipped.
import type { TransformSpec } from "../api/transforms.ts";
import { digest } from "../core/digest.ts";
import { Fault, unlessRejected } from "../core/fault.ts";
import type { Document } from "../core/json.ts";
import { withoutEmbedding } from "../transforms/embed.ts";
import { compileCondition } from "../transforms/expression.ts";
import { compileSplits, withItem } from "../transforms/split.ts";
import { compileTransforms, goesOnAfterFailure } from "../transforms/transforms.ts";
import { mapWaiting } from "../transforms/waiting.ts";

type Meta = () => Document;

/** A document, and its `meta.item` once it is a piece of a split record. */
interface Subject {
  doc: Document;
  item?: string;
}

/** What one step did. After a split there are several documents, and each flag says that it is so for some. */
export interface Turn {
  spec: TransformSpec;
  /** The documents that its `when` let in, and those that it kept out. */
  taken: Document[];
  skipped: Document[];
  /** Whether its `when` threw, which counts as letting the document in. */
  isGuess: boolean;
  /** Whether it or its `when` threw, even if the step then went on, or it filtered the document out. */
  hasFailed: boolean;
  after: Document[];
}

export interface Rehearsal {
  turns: Turn[];
  /** The same for two records that give the same documents, and fail as often. */
  outcome: string;
}

/** Gives undefined if the step fails, or filters the document out. */
function compileApply(spec: TransformSpec): (subject: Subject, meta: Meta) => Subject[] | undefined {
  if (!spec.split) {
    const step = compileTransforms([withoutEmbedding(spec)]);
    // A step changes the top level of its document in place.
    return ({ doc, item }, meta) => {
      const result = unlessRejected(() => step({ ...doc }, meta));
      return result && [{ doc: result, item }];
    };
  }
  const split = compileSplits([spec]);
  return ({ doc, item }, meta) => {
    const pieces = split(() => ({ ...doc }), meta, item);
    if (pieces.some(({ result }) => result instanceof Fault)) return undefined;
    return pieces.flatMap(({ result, item: own }) => (result ? { doc: result as Document, item: own } : []));
  };
}

function compileTurn(spec: TransformSpec): (subjects: Subject[], meta: Meta) => [Turn, Subject[]] {
  const condition = spec.when === undefined ? () => true : compileCondition(spec.when, "when");
  const apply = compileApply({ ...spec, when: undefined });
  const strict = goesOnAfterFailure(spec)
    ? compileApply({ ...spec, when: undefined, tagOnFailure: undefined, failureField: undefined })
    : undefined;

  return (subjects, recordMeta) => {
    const turn: Turn = { spec, taken: [], skipped: [], isGuess: false, hasFailed: false, after: [] };
    const next = mapWaiting(subjects, (subject) => {
      const meta: Meta = () => withItem(recordMeta(), subject.item);
      const holds = unlessRejected(() => condition(subject.doc, meta));
      turn[holds === false ? "skipped" : "taken"].push(subject.doc);
      if (holds === false) return subject;
      const after = holds && apply(subject, meta);
      turn.isGuess ||= !holds;
      turn.hasFailed ||= !after || (strict !== undefined && !strict(subject, meta));
      return after ?? subject;
    }).flat();
    return [{ ...turn, after: next.map(({ doc }) => doc) }, next];
  };
}

export function compileRehearsal(specs: TransformSpec[]): (document: Document, meta: Meta) => Rehearsal {
  const steps = specs.map(compileTurn);
  return (doc, meta) => {
    let subjects: Subject[] = [{ doc }];
    const turns = steps.map((step) => {
      const [turn, next] = step(subjects, meta);
      subjects = next;
      return turn;
    });
    return { turns, outcome: digest([subjects, turns.map(({ hasFailed }) => hasFailed)]) };
  };
}
