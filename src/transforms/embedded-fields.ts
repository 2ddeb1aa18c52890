// Follows what `embed` sets through the steps after it, to the fields that the index must map as vectors.
import { type EmbeddedField, metaFieldOf, modelOf } from "../api/embed.ts";
import type { TransformSpec } from "../api/transforms.ts";
import { invalidSpec } from "../core/fault.ts";
import { isWithin, overlaps } from "./effects.ts";
import { unescaped } from "./field.ts";

/** A field's name after a step, or undefined if the step drops it from every record. */
function nameAfter(name: string | undefined, step: TransformSpec): string | undefined {
  if (name === undefined || step.when !== undefined) return name;
  const { rename = {}, remove = [], keep, lowercaseNames } = step;
  if (remove.some((removed) => isWithin(name, removed))) return undefined;
  if (keep && !keep.some((kept) => overlaps(name, kept))) return undefined;
  if (lowercaseNames) return name.replace(/^[^.]*/, (top) => top.toLowerCase());
  const move = Object.entries(rename).find(([from]) => isWithin(name, from));
  return move ? move[1] + name.slice(move[0].length) : name;
}

/** Undefined if no vector reaches the index, so that the plan of a sync with none stays as it is. */
export function embeddedFields(steps: TransformSpec[]): EmbeddedField[] | undefined {
  const fields = new Map<string, EmbeddedField>();
  for (const [position, { embed }] of steps.entries()) {
    if (!embed) continue;
    const [step, later] = [`spec.transforms[${position}].embed`, steps.slice(position + 1)];
    const [name, meta] = [embed.target, metaFieldOf(embed)].map((first) => later.reduce(nameAfter, first));
    if (name === undefined) continue;
    if (meta === undefined) {
      const problem = `a later step keeps the vector but drops "${metaFieldOf(embed)}", which says what model made it`;
      throw invalidSpec(step, `${problem}. Keep both.`);
    }
    const models = [...new Set([...(fields.get(name)?.models ?? []), modelOf(embed)])];
    fields.set(name, {
      name: unescaped(name),
      hasPassages: Boolean(embed.passages),
      meta: unescaped(meta),
      models,
      step,
    });
  }
  return fields.size > 0 ? [...fields.values()] : undefined;
}
