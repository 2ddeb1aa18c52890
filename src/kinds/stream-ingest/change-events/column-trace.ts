// Follows one column through a sync's transforms, to learn where a stored document still has its value.
import type { Target } from "../../../api/target.ts";
import type { TransformSpec } from "../../../api/transforms.ts";
import { flowsOf, isWithin, overlaps } from "../../../transforms/effects.ts";
import { fieldsReadBy } from "../../../transforms/expression.ts";

interface Place {
  field: string;
  /** Whether the column is JSON text, and the field what `parseJson` made of it. */
  isParsed: boolean;
}

export interface Trace {
  /** The fields that hold the column's value, unaltered. */
  places: Place[];
  /** Whether anything else in the document depends on the value. */
  isUsed: boolean;
  /** Whether a filter or `deleteWhen` may depend on it. */
  decides: boolean;
}

function reads(expression: string | undefined, { places }: Trace): boolean {
  if (expression === undefined) return false;
  const names = fieldsReadBy(expression, "doc");
  return places.some(({ field }) => names?.some((name) => overlaps(name, field)) ?? true);
}

/** Where a step leaves one place's value. Undefined if it alters the value or may move it. */
function follow(place: Place, step: TransformSpec, isUsed: boolean): Place[] | undefined {
  const { field } = place;
  const { when, rename = {}, remove = [], keep, parseJson } = step;
  const touches = (name: string): boolean => overlaps(name, field);

  const moved = Object.entries(rename).find(([from]) => touches(from));
  if (moved) return moved[0] === field && !when ? [{ ...place, field: moved[1] }] : undefined;
  if (parseJson && touches(parseJson.field)) {
    const { target = parseJson.field } = parseJson;
    // Parsed JSON does not give back the very text, which matters to whatever has read that.
    if (parseJson.field !== field || target === "." || when || isUsed || place.isParsed) return undefined;
    return [...(touches(target) ? [] : [place]), { field: target, isParsed: true }];
  }
  // After a step that applies only sometimes, the field is either intact or absent.
  const dropped = when ? [place] : [];
  if (remove.some((name) => isWithin(field, name))) return dropped;
  if (keep && !keep.some((name) => isWithin(field, name))) return keep.some(touches) ? undefined : dropped;
  return [...remove, ...flowsOf(step).map(({ to }) => to)].some(touches) ? undefined : [place];
}

export function traceColumn(column: string, transforms: TransformSpec[], target: Target): Trace {
  const trace: Trace = { places: [{ field: column, isParsed: false }], isUsed: false, decides: false };
  for (const step of transforms) {
    const { filter, when, set = {} } = step;
    // `follow` sees to the steps that move a value, or change it in place.
    const isFollowed = Boolean(step.set ?? step.rename ?? step.parseJson ?? step.convert);
    const inputs = isFollowed ? [] : flowsOf(step).flatMap(({ from }) => from);
    trace.isUsed ||=
      [filter, when, ...Object.values(set)].some((expression) => reads(expression, trace)) ||
      trace.places.some(({ field }) => inputs.some((name) => overlaps(name, field)));
    trace.decides ||= (filter !== undefined || step.lookup?.onMiss === "Filter") && trace.isUsed;
    const followed = trace.places.map((place) => follow(place, step, trace.isUsed));
    trace.isUsed ||= followed.includes(undefined);
    trace.places = followed.flatMap((places) => places ?? []);
  }
  trace.decides ||= target.deleteWhen !== undefined && (trace.isUsed || reads(target.deleteWhen, trace));
  return trace;
}
