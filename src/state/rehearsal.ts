// Runs a rejected record through every step, to learn what its dead letter may hold. A step that fails is skipped.
import type { TransformSpec } from "../api/transforms.ts";
import { digest } from "../core/digest.ts";
import { Fault, unlessRejected } from "../core/fault.ts";
import type { Document } from "../core/json.ts";
import { compileCondition } from "../transforms/expression.ts";
import { compileSplits } from "../transforms/split.ts";
import { compileTransforms, goesOnAfterFailure } from "../transforms/transforms.ts";

type Meta = () => Document;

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
function compileApply(spec: TransformSpec): (doc: Document, meta: Meta) => Document[] | undefined {
  if (!spec.split) {
    const step = compileTransforms([spec]);
    // A step changes the top level of its document in place.
    return (doc, meta) => {
      const result = unlessRejected(() => step({ ...doc }, meta));
      return result && [result];
    };
  }
  const split = compileSplits([spec]);
  return (doc, meta) => {
    const results = split(() => ({ ...doc }), meta)
      .map(({ result }) => result)
      .filter((result) => result !== undefined);
    return results.every((result): result is Document => !(result instanceof Fault)) ? results : undefined;
  };
}

function compileTurn(spec: TransformSpec): (documents: Document[], meta: Meta) => Turn {
  const condition = spec.when === undefined ? () => true : compileCondition(spec.when, "when");
  const apply = compileApply({ ...spec, when: undefined });
  const strict = goesOnAfterFailure(spec)
    ? compileApply({ ...spec, when: undefined, tagOnFailure: undefined, failureField: undefined })
    : undefined;

  return (documents, meta) => {
    const turn: Turn = { spec, taken: [], skipped: [], isGuess: false, hasFailed: false, after: [] };
    turn.after = documents.flatMap((doc) => {
      const holds = unlessRejected(() => condition(doc, meta));
      turn[holds === false ? "skipped" : "taken"].push(doc);
      if (holds === false) return [doc];
      const after = holds && apply(doc, meta);
      turn.isGuess ||= !holds;
      turn.hasFailed ||= !after || (strict !== undefined && !strict(doc, meta));
      return after ?? [doc];
    });
    return turn;
  };
}

export function compileRehearsal(specs: TransformSpec[]): (document: Document, meta: Meta) => Rehearsal {
  const steps = specs.map(compileTurn);
  return (document, meta) => {
    let documents = [document];
    const turns = steps.map((step) => {
      const turn = step(documents, meta);
      documents = turn.after;
      return turn;
    });
    return { turns, outcome: digest([documents, turns.map(({ hasFailed }) => hasFailed)]) };
  };
}
