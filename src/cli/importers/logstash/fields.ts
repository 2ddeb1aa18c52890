// Logstash's field references, templates and regular expressions, as CEL.
import { type Dialect, unknownToken } from "../java-dates.ts";
import {
  fieldExpression,
  formattedTime,
  optionalField,
  partsOf,
  quoted,
  stepName,
  type TemplatePart,
} from "../templates.ts";

/** `[a][b]`, or a plain name. */
export const pathOf = (reference: string): string[] =>
  reference.startsWith("[") ? reference.slice(1, -1).split("][") : [reference];

export const nameOf = (reference: string): string => stepName(pathOf(reference));
export const valueOf = (reference: string): string => fieldExpression(pathOf(reference));
export const optionalOf = (reference: string): string => optionalField(pathOf(reference));

const REFERENCE = /%\{(\{[^{}]*\}|[^{}]+)\}/g;

/** `%{+pattern}` is Joda's, and `%{{pattern}}` is Java's. */
function datePatternIn(inside: string): [string, Dialect] | undefined {
  if (inside.startsWith("+")) return [inside.slice(1), "Joda"];
  return inside.startsWith("{") ? [inside.slice(1, -1), "Java"] : undefined;
}

/** The fields that a template names. */
export const referencesIn = (template: string): string[] =>
  [...template.matchAll(REFERENCE)].flatMap(([, inside = ""]) => (datePatternIn(inside) ? [] : inside));

/**
 * Text with `%{field}` and `%{+date pattern}` in it. As in Logstash, a reference to a missing field stays as it is
 * written, unless `isStrict` makes that an error.
 */
export function interpolated(template: string, isStrict = false): TemplatePart[] {
  return partsOf(template, REFERENCE, (inside) => {
    if (inside === "+%s") return { expression: 'int(timestamp(doc["@timestamp"]))' };
    const date = datePatternIn(inside);
    if (date) return formattedTime(["@timestamp"], ...date);
    if (isStrict) return { expression: valueOf(inside) };
    return { expression: `toText(${optionalOf(inside)}, ${quoted(`%{${inside}}`)})`, isText: true };
  });
}

/** Why a template cannot be carried over as it is. */
export function problemIn(template: string): string | undefined {
  for (const [, inside = ""] of template.matchAll(REFERENCE)) {
    const date = inside === "+%s" ? undefined : datePatternIn(inside);
    const token = date && unknownToken(...date);
    if (token) return `formats a date with ${token}, which has no exact equivalent. Check its expression.`;
  }
  return undefined;
}

/** In Ruby, `^` and `$` match at every line, and the flag `m` lets a dot match a line break. */
export function rubyPattern(pattern: string): string {
  const tokens = /\\.|\[\^|[$^]|\(\?[imx-]+(?=[:)])/gs;
  const hasAnchor = pattern.match(tokens)?.some((token) => token.length === 1);
  const translated = pattern.replace(tokens, (token) => (token.startsWith("(") ? token.replace("m", "s") : token));
  return quoted(hasAnchor ? `(?m)${translated}` : translated);
}
