// Which steps a document's address depends on, so that a delete asks no server for what it does not need.
import type { Target } from "../api/target.ts";
import type { TransformSpec } from "../api/transforms.ts";
import { flowsOf, overlaps, sourcesOf } from "./effects.ts";
import { waits } from "./inputs.ts";

/** Names are compared by their first part and in lower case, so that they match more fields and never fewer. */
const loose = (name: string): string => name.toLowerCase().replace(/(?<=.)[.\\].*/s, "");

/** The steps that a record goes through to get its address alone. None of them filters or splits it. */
export function addressSteps(transforms: TransformSpec[], target: Target): TransformSpec[] {
  const steps = transforms.filter(({ filter, split }) => filter === undefined && !split);
  if (!steps.some(waits)) return steps;
  const { idExpression, routingExpression, indexExpression, dated } = target;
  const needed = [...[idExpression, routingExpression, indexExpression].flatMap(sourcesOf), dated?.field ?? []].flat();
  const isNeeded = (name: string): boolean => needed.some((other) => overlaps(loose(name), loose(other)));
  const kept = steps.toReversed().filter((step) => {
    const flows = flowsOf(step);
    const marks = [step.tagOnFailure ? "tags" : [], step.failureField ?? []].flat();
    const feeding = marks.some(isNeeded) ? flows : flows.filter(({ to }) => isNeeded(to));
    const drops = [...(step.remove ?? []), ...Object.keys(step.rename ?? {})].some(isNeeded);
    if (feeding.length === 0 && !drops && !step.keep && !step.lowercaseNames) return false;
    needed.push(...flows.flatMap(({ from }) => from), ...sourcesOf(step.when));
    return true;
  });
  return kept.reverse();
}
