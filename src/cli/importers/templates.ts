// Writes CEL: fields, conditions, and text with fields in it such as logs-%{app}.
import { POSITION } from "../../transforms/field.ts";
import { type Dialect, writingPattern } from "./java-dates.ts";

/** A part of a template: literal text, or an expression. */
export type TemplatePart = string | { expression: string; isText?: boolean };

const RESERVED =
  /^(in|true|false|null|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)$/;

export const quoted = (value: unknown): string => JSON.stringify(value);

const isName = (key: string): boolean => /^[a-z_]\w*$/i.test(key) && !RESERVED.test(key);

/** A number after the first key is a position in a list. */
export function fieldExpression(path: string[], root = "doc"): string {
  return path.reduce((text, key, depth) => {
    if (depth > 0 && POSITION.test(key)) {
      return key.startsWith("-") ? `${text}[size(${text}) - ${key.slice(1)}]` : `${text}[${key}]`;
    }
    return isName(key) ? `${text}.${key}` : `${text}[${quoted(key)}]`;
  }, root);
}

/** The field as a CEL optional, which is empty where the field or one of its parents is missing. */
export function optionalField(path: string[]): string {
  return path.reduce((text, key, depth) => {
    if (depth > 0 && POSITION.test(key)) {
      return key.startsWith("-") ? `${text}[?size(toList(${text})) - ${key.slice(1)}]` : `${text}[?${key}]`;
    }
    return isName(key) ? `${text}.?${key}` : `${text}[?${quoted(key)}]`;
  }, "doc");
}

export const fieldOrNull = (path: string[]): string => `${optionalField(path)}.orValue(null)`;

export const hasField = (path: string[]): string =>
  path.length === 1 && path.every(isName) ? `has(${fieldExpression(path)})` : `${optionalField(path)}.hasValue()`;

export const hasValue = (path: string[]): string => `${fieldOrNull(path)} != null`;

/** A field as steps name it. */
export const stepName = (path: string[]): string => path.map((key) => key.replaceAll(".", "\\.")).join(".");

/** Joins conditions, none of which has a bare `||` or `?:`. The result has none either. */
export function allOf(...conditions: string[]): string {
  if (conditions.includes("false")) return "false";
  return [...new Set(conditions)].filter((condition) => condition !== "true").join(" && ") || "true";
}

export function anyOf(...conditions: string[]): string {
  if (conditions.includes("true")) return "true";
  const terms = [...new Set(conditions)].filter((condition) => condition !== "false");
  return terms.length > 1 ? `(${terms.join(" || ")})` : (terms[0] ?? "false");
}

const withoutStrings = (expression: string): string => expression.replace(/"(?:[^"\\]|\\.)*"/g, "_");

/** Whether the first character opens the parenthesis that the last one closes. */
function isEnclosed(expression: string): boolean {
  let depth = 0;
  const code = withoutStrings(expression);
  return (
    code.startsWith("(") &&
    Array.from(code.slice(0, -1)).every((each) => (depth += Number(each === "(") - Number(each === ")")) > 0)
  );
}

export function not(condition: string): string {
  if (condition === "true" || condition === "false") return String(condition === "false");
  const [, left, operator, right] = /^([^\s!(]\S*) ([=!]=) (\S+)$/.exec(condition) ?? [];
  // The operator may be part of a string, as in contains("a == b").
  if (left && right && withoutStrings(condition).includes(" ")) {
    return `${left} ${operator === "==" ? "!=" : "=="} ${right}`;
  }
  const isOneTerm = (text: string): boolean => !text.includes(" ") || isEnclosed(text);
  if (condition.startsWith("!") && isOneTerm(condition.slice(1))) return condition.slice(1);
  return isOneTerm(condition) ? `!${condition}` : `!(${condition})`;
}

export const formattedTime = (path: string[], pattern: string, dialect: Dialect): TemplatePart => ({
  expression: `timestamp(${fieldExpression(path)}).format(${JSON.stringify(writingPattern(pattern, dialect))})`,
  isText: true,
});

export const epochMilliseconds = (time: string): string =>
  `int(timestamp(${time})) * 1000 + timestamp(${time}).getMilliseconds()`;

/** `marker` has one group, for what stands inside it. */
export function partsOf(template: string, marker: RegExp, partFor: (inside: string) => TemplatePart): TemplatePart[] {
  return template
    .split(marker)
    .map((part, position) => (position % 2 === 1 ? partFor(part) : part))
    .filter((part) => part !== "");
}

export function textExpression(parts: TemplatePart[]): string {
  const terms = parts.map((part) =>
    typeof part === "string" ? quoted(part) : part.isText ? part.expression : `string(${part.expression})`,
  );
  return terms.join(" + ") || '""';
}

/** A target's `index`, or its `indexExpression` with the names that it can give. */
export function indexTarget(parts: TemplatePart[]): Record<string, unknown> {
  const pattern = parts.map((part) => (typeof part === "string" ? part : "*")).join("");
  return parts.every((part) => typeof part === "string")
    ? { index: pattern }
    : { indexExpression: textExpression(parts), allowedIndices: [pattern] };
}
