// What is certain about a record's top-level fields between two steps. It spares tests whose outcome is known.
import { transforms, type TransformSpec } from "../../../api/transforms.ts";
import type { Document } from "../../../core/json.ts";
import { flowsOf, ROOT } from "../../../transforms/effects.ts";
import { compileCondition, fieldsReadBy } from "../../../transforms/expression.ts";

/** A step, before its defaults are filled in. */
export type Step = { [Name in keyof TransformSpec]?: Loose<TransformSpec[Name]> };
type Loose<Spec> = Spec extends string | unknown[]
  ? Spec
  : string extends keyof Spec
    ? Spec
    : { [Key in keyof Spec]?: unknown };

export const topOf = (name: string): string => (/^(?:\\\.|[^.])*/.exec(name)?.[0] ?? "").replaceAll("\\.", ".");

/** Undefined for an expression that may read any field, or is not valid. */
export function fieldsRead(expression: string): string[] | undefined {
  try {
    return fieldsReadBy(expression, "doc");
  } catch {
    return undefined;
  }
}

function namesWritten(step: Step): string[] {
  try {
    const flows = transforms.parse([step]).flatMap(flowsOf);
    return [...flows.map(({ to }) => to), ...Object.keys(step.rename ?? {}), ...(step.remove ?? [])];
  } catch {
    // A step that is not valid is reported when the whole sync is checked.
    return [ROOT];
  }
}

/** The top-level fields that a step may set or remove. Undefined if it may change any. */
export function fieldsWritten(step: Step): string[] | undefined {
  const names = namesWritten(step);
  if (step.lowercaseNames ?? names.includes(ROOT)) return undefined;
  return [...names.map(topOf), ...(step.tagOnFailure?.length ? ["tags"] : [])];
}

export const overlap = (first: string[] | undefined, second: string[] | undefined): boolean =>
  first?.length !== 0 && second?.length !== 0 && (!first || !second || first.some((name) => second.includes(name)));

export class KnownFields {
  /** The only fields that a record can have. Undefined if it can have any. */
  #possible: Set<string> | undefined;
  readonly #texts: Set<string>;
  readonly #constants = new Map<string, Document[string]>();

  /** `texts` are all the fields that the source gives, if it gives only text. */
  constructor(texts?: string[]) {
    this.#possible = texts && new Set(texts);
    this.#texts = new Set(texts);
  }

  isMissing([top = ""]: string[]): boolean {
    return this.#possible?.has(top) === false;
  }

  isText([top = "", ...inner]: string[]): boolean {
    return inner.length === 0 && this.#texts.has(top);
  }

  /** `isCertain` says that the step applies to every record. */
  apply(step: Step, isCertain: boolean): void {
    const written = fieldsWritten(step);
    for (const name of written ?? [...this.#texts, ...this.#constants.keys()]) {
      this.#possible?.add(name);
      this.#constants.delete(name);
      this.#texts.delete(name);
    }
    if (!written) this.#possible = undefined;
    for (const [name, expression] of Object.entries((isCertain && step.set) || {})) {
      const isLiteral = /^\[?("[^"\\]*"(, )?)+\]?$/.test(expression) && !name.includes(".");
      if (isLiteral) this.#constants.set(name, JSON.parse(expression) as Document[string]);
    }
  }

  /** Gives "true" or "false" if that is the condition's value for every record, and otherwise the condition. */
  simplified(condition: string): string {
    const read = /\bmeta\./.test(condition) ? undefined : fieldsRead(condition);
    if (!read?.every((name) => this.#constants.has(name) || this.isMissing([name]))) return condition;
    try {
      return String(compileCondition(condition, "")(Object.fromEntries(this.#constants), () => ({})));
    } catch {
      return condition;
    }
  }
}
