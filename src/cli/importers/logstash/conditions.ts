// The conditions of `if`, as CEL. Only `<` and its relatives can fail, as in Logstash, where the field is missing.
import type { Conversion } from "../conversion.ts";
import { allOf, anyOf, fieldOrNull, not, quoted } from "../templates.ts";
import { optionalOf, pathOf, rubyPattern, valueOf } from "./fields.ts";
import { textsOf, unknownVariable, withVariables } from "./options.ts";
import type { Condition, Operand, Option } from "./syntax.ts";

export interface Translator {
  conversion: Conversion;
  line: number;
  /** Gives the condition that a field holds text, which may be known to be "true". */
  isText(reference: string): string;
}

function filledIn(text: string, { conversion, line }: Translator): string {
  const filled = withVariables(text, conversion);
  const problem = unknownVariable(filled);
  if (problem) conversion.warn(line, "this condition", problem);
  return filled;
}

function literal(value: Option, translator: Translator): string {
  if (typeof value === "object") return `[${[...value.values()].map((item) => literal(item, translator)).join(", ")}]`;
  return quoted(typeof value === "string" ? filledIn(value, translator) : value);
}

function operandOf(operand: Operand, translator: Translator): string {
  if ("field" in operand) return fieldOrNull(pathOf(operand.field));
  return literal("value" in operand ? operand.value : operand.pattern, translator);
}

function inList(field: string, items: Option[], translator: Translator): string {
  const texts = textsOf(items).map((text) => filledIn(text, translator));
  if (texts.length === 1) {
    const problem = "has a list of one item, which Logstash takes for a field's name, and so never finds anything in.";
    translator.conversion.warn(translator.line, "this condition", `${problem} Here it is a list.`);
  }
  const list = `[${texts.map(quoted).join(", ")}]`;
  // Logstash compares them as text, so the number 200 is in ["200"].
  const hasScalar = texts.some((text) => /^(-?[\d.]+|true|false)$/.test(text));
  return hasScalar ? `toText(${fieldOrNull(pathOf(field))}) in ${list}` : `${fieldOrNull(pathOf(field))} in ${list}`;
}

/** Text within text, or an item within a list. */
function contained(left: Operand, right: Operand, translator: Translator): string {
  const [item, whole] = [operandOf(left, translator), operandOf(right, translator)];
  if ("value" in right && Array.isArray(right.value)) {
    return "field" in left ? inList(left.field, right.value, translator) : `${item} in ${whole}`;
  }
  const isText = (operand: Operand): string =>
    "field" in operand
      ? translator.isText(operand.field)
      : String("value" in operand && typeof operand.value === "string");
  const inText = allOf(
    isText(left),
    isText(right),
    `${"field" in right ? valueOf(right.field) : whole}.contains(${item})`,
  );
  if (!("field" in right) || isText(right) === "true") return inText;
  const inItems = `${item} in toList(${optionalOf(right.field)})`;
  if ("field" in left) return anyOf(inText, allOf(`${item} != null`, inItems));
  return right.field === "[tags]" ? inItems : anyOf(inText, inItems);
}

export function conditionOf(condition: Condition, translator: Translator): string {
  switch (condition.operator) {
    case "and":
    case "or":
      return (condition.operator === "and" ? allOf : anyOf)(
        ...condition.terms.map((term) => conditionOf(term, translator)),
      );
    case "!":
      return not(conditionOf(condition.term, translator));
    case "is":
      return not(`${operandOf(condition.operand, translator)} in [null, false, "false", ""]`);
    case "in":
      return contained(condition.left, condition.right, translator);
    case "=~": {
      const { left, right } = condition;
      const pattern = "pattern" in right ? right.pattern : "value" in right ? (textsOf(right.value)[0] ?? "") : "";
      const matches = `matches(${rubyPattern(filledIn(pattern, translator))})`;
      if (!("field" in left)) return `${operandOf(left, translator)}.${matches}`;
      return allOf(translator.isText(left.field), `${valueOf(left.field)}.${matches}`);
    }
    default:
      return `${operandOf(condition.left, translator)} ${condition.operator} ${operandOf(condition.right, translator)}`;
  }
}
