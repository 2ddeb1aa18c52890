// Builds a sync's transforms from nested conditionals. A step has only its own `when`, which is evaluated just before it,
// whereas Logstash evaluates a condition once. So a result that later steps could change is kept in a temporary field.
import type { Conversion, Remark } from "../conversion.ts";
import { allOf, fieldOrNull, hasField, hasValue, not, optionalField, textExpression } from "../templates.ts";
import { interpolated, nameOf, pathOf } from "./fields.ts";
import { fieldsRead, fieldsWritten, type KnownFields, overlap, type Step } from "./known-fields.ts";

/** The object that holds the temporary fields. The last step removes it. */
export const TEMPORARY = "@temp";

/** Far more than a sync may have. It bounds the work on a pipeline that could never be used. */
const MAX_STEPS_AND_TESTS = 2000;

/** Up to this many branches each repeat the conditions before them. More would outgrow the length of an expression. */
export const SHORT_CHAIN = 10;

/** A condition, as it was at one place among the steps. */
export interface Test {
  condition: string;
  /** How many steps come before that place. */
  position: number;
  guards: Guard[];
  /** For the test of whether a step has failed: that step, which then has to record its failure. */
  ofFailure?: { step: Step; field: string };
}

export interface Guard {
  test: Test;
  holds: boolean;
}

interface Item {
  step: Step;
  guards: Guard[];
  when: string;
  remarks: Remark[];
}

export const negated = ({ test, holds }: Guard): Guard => ({ test, holds: !holds });

export const stated = ({ test, holds }: Guard, condition = test.condition): string =>
  holds ? condition : not(condition);

/** Whether two steps can be one, in which every value is read before any is written. */
function canMerge(first: Step, second: Step): boolean {
  const isPlain = [first, second].every((step) => Object.keys(step).length === 1);
  if (!isPlain || !((first.set && second.set) ?? (first.rename && second.rename) ?? (first.remove && second.remove))) {
    return false;
  }
  const reads = Object.values(second.set ?? {}).map(fieldsRead);
  return (
    first.remove !== undefined ||
    ![fieldsWritten(second), ...reads].some((names) => overlap(fieldsWritten(first), names))
  );
}

export class Steps {
  /** Gives the time of an event that has none, if the source has one. */
  readonly stamp?: string;
  /** Whether the source has columns, against which the names in steps are checked. */
  readonly hasColumns: boolean;
  readonly #conversion: Conversion;
  readonly #known: KnownFields;
  readonly #items: Item[] = [];
  #guards: Guard[] = [];
  /** No step is merged into one before this position. */
  #boundary = 0;
  #temporaries = 0;
  #size = 0;

  constructor(conversion: Conversion, known: KnownFields, source: { stamp?: string; hasColumns?: boolean }) {
    this.#conversion = conversion;
    this.#known = known;
    this.stamp = source.stamp;
    this.hasColumns = source.hasColumns ?? false;
  }

  get all(): Step[] {
    return this.#items.map(({ step }) => step);
  }

  has(reference: string): string {
    return this.#known.isText(pathOf(reference)) ? "true" : this.simplified(hasField(pathOf(reference)));
  }

  hasValue(reference: string): string {
    return this.#known.isText(pathOf(reference)) ? "true" : this.simplified(hasValue(pathOf(reference)));
  }

  /** `types` are CEL's. */
  isOfType(reference: string, ...types: string[]): string {
    if (this.#known.isText(pathOf(reference))) return String(types.includes("string"));
    const test = types.length === 1 ? `== ${types.join()}` : `in [${types.join(", ")}]`;
    return this.simplified(`type(${fieldOrNull(pathOf(reference))}) ${test}`);
  }

  /** A reference to a new temporary field. */
  temporary(purpose: string): string {
    return `[${TEMPORARY}][${purpose}${++this.#temporaries}]`;
  }

  text(template: string): string {
    return textExpression(interpolated(template));
  }

  simplified(condition: string): string {
    return condition === "true" || condition === "false" ? condition : this.#known.simplified(condition);
  }

  /** Adds a step for the records that pass the current guards and `when`. */
  add(step: Step, when = "true"): void {
    this.#grow();
    const condition = this.simplified(when);
    if (condition === "false") return;
    const last = this.#items.length > this.#boundary ? this.#items.at(-1) : undefined;
    if (last?.guards === this.#guards && last.when === "true" && condition === "true" && canMerge(last.step, step)) {
      if (step.remove) last.step.remove = [...(last.step.remove ?? []), ...step.remove];
      else Object.assign(last.step.set ?? last.step.rename ?? {}, step.set ?? step.rename);
    } else this.#items.push({ step, guards: this.#guards, when: condition, remarks: [] });
    this.#known.apply(step, this.#guards.length === 0 && condition === "true");
  }

  /** Adds a step that tags its failure and goes on. The guard holds for the records on which it did not fail. */
  attempt(step: Step, tags: string[], when = "true"): Guard {
    const [own, name] = [{ ...step, tagOnFailure: tags }, this.temporary("failed")];
    this.add(own, when);
    const test = this.test(hasField(pathOf(name)), false).test;
    test.ofFailure = { step: own, field: nameOf(name) };
    return { test, holds: false };
  }

  /** The guard holds for the records that meet the condition now, whatever later steps do to them. */
  test(condition: string, simplify = true): Guard {
    this.#grow();
    this.#boundary = this.#items.length;
    const test = {
      condition: simplify ? this.simplified(condition) : condition,
      position: this.#boundary,
      guards: this.#guards,
    };
    return { test, holds: true };
  }

  /** The steps that `build` adds apply only where the guards hold. It is not called if they never do. */
  within(guards: Guard[], build: () => void): void {
    if (guards.some((guard) => stated(guard) === "false")) return;
    const [outer, open] = [this.#guards, guards.filter((guard) => stated(guard) !== "true")];
    if (open.length > 0) this.#guards = [...outer, ...open];
    build();
    this.#guards = outer;
  }

  /** Guards that hold where these do. If there are many, a step keeps their result in a temporary field. */
  shortened(guards: Guard[]): Guard[] {
    const open = guards.filter((guard) => stated(guard) !== "true");
    if (open.length <= SHORT_CHAIN || open.some((guard) => stated(guard) === "false")) return open;
    const flag = this.temporary("reached");
    this.within(open, () => this.add({ set: { [nameOf(flag)]: "true" } }));
    return [this.test(hasField(pathOf(flag)))];
  }

  where(condition: string, build: () => void): void {
    this.within([this.test(condition)], build);
  }

  /** Builds one plugin's steps, and puts the remarks so far above the first. With no step, they wait for the next. */
  group(build: () => void): void {
    const start = (this.#boundary = this.#items.length);
    build();
    const first = this.#items[start];
    for (const remark of first ? this.#conversion.takeUnplaced() : []) {
      if (remark.field === undefined) first?.remarks.push(remark);
      else this.#conversion.report(remark);
    }
    this.#boundary = this.#items.length;
  }

  #grow(): void {
    if (++this.#size > MAX_STEPS_AND_TESTS) {
      throw new Error(`it has more than ${MAX_STEPS_AND_TESTS} steps and conditions.`);
    }
  }

  /** The tests whose results must be kept, each with its temporary field. */
  #keptTests(): Map<Test, string> {
    const uses = new Map<Test, number[]>();
    for (const [position, { guards }] of this.#items.entries()) {
      for (const { test } of guards) {
        if (!uses.has(test)) uses.set(test, []);
        uses.get(test)?.push(position);
      }
    }
    const written = this.all.map(fieldsWritten);
    const kept = new Map<Test, string>();
    for (const [test, positions] of uses) {
      if (test.ofFailure) {
        test.ofFailure.step.failureField = test.ofFailure.field;
        continue;
      }
      const read = fieldsRead(test.condition);
      const mayChange = written.slice(test.position, positions.at(-1)).some((names) => overlap(names, read));
      const isCostly = positions.length > 1 && test.condition.length > 80;
      if (mayChange || isCostly) kept.set(test, `if${kept.size + 1}`);
    }
    return kept;
  }

  finish(): Step[] {
    const kept = this.#keptTests();
    const conditionsOf = (guards: Guard[]): string[] =>
      guards.map((guard) => {
        const name = kept.get(guard.test);
        return stated(guard, name && `${optionalField([TEMPORARY, name])}.orValue(false)`);
      });
    const guarded = (step: Step, conditions: string[]): Step => {
      const when = allOf(...conditions);
      return when === "true" ? step : { ...step, when };
    };
    const keptAt = Map.groupBy(kept, ([test]) => test.position);
    return this.#items.flatMap(({ step, guards, when, remarks }, position) => {
      const keeping = (keptAt.get(position) ?? []).map(([test, name]) =>
        guarded({ set: { [`${TEMPORARY}.${name}`]: test.condition } }, conditionsOf(test.guards)),
      );
      const conditions = [...conditionsOf(guards), when];
      const own = step.filter === "false" ? { filter: not(allOf(...conditions)) } : guarded(step, conditions);
      this.#conversion.comment(remarks, own);
      return [...keeping, own];
    });
  }
}
