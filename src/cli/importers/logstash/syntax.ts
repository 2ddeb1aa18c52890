// Logstash's configuration language.
import { MAX_NESTING } from "../../../core/limits.ts";
import type { Entry } from "../conversion.ts";

/** A codec is its name; its own settings are reported as the setting `codec.NAME`. */
export type Option = string | number | Option[] | Map<string, Option>;

export interface Plugin {
  name: string;
  line: number;
  options: Entry<Option>[];
}

export type Operand = { field: string } | { pattern: string } | { value: Option };

export type Condition =
  | { operator: "and" | "or"; terms: Condition[] }
  | { operator: "!"; term: Condition }
  | { operator: "is"; operand: Operand }
  | { operator: "==" | "!=" | "<" | "<=" | ">" | ">=" | "=~" | "in"; left: Operand; right: Operand };

/** An `if` with its `else if`s, and last perhaps an `else`, which has no condition. */
export interface Conditional {
  branches: { line: number; condition?: Condition; body: Statement[] }[];
}

export type Statement = Plugin | Conditional;

export interface Pipeline {
  input: Plugin[];
  filter: Statement[];
  output: Statement[];
}

const MAX_TERMS = 1000;

const SPACE = /(?:\s+|#.*)*/y;
const QUOTED = /"(?:\\"|[^"])*"|'(?:\\'|[^'])*'/y;
const WORD = /[-\w.@]+/y;
const PATTERN = /\/(?:\\\/|[^/])*\//y;
/** A list of one quoted item is no field, although Logstash takes it for one. */
const FIELD = /(?:\[(?!\s*["'])[^\][,]+\])+/y;
const COMPARISON = /[=!<>]=|[<>]|[=!]~|(?:not\s+)?in\b/y;

/** What Logstash makes of a setting that is given twice. */
function merged(first: Option, second: Option): Option {
  if (first instanceof Map && second instanceof Map) {
    for (const [key, value] of second) first.set(key, merged(first.get(key) ?? value, value));
    return first;
  }
  if (first === second) return first;
  const items = Array.isArray(first) ? first : [first];
  for (const item of Array.isArray(second) ? second : [second]) items.push(item);
  return items;
}

class Parser {
  readonly pipeline: Pipeline = { input: [], filter: [], output: [] };
  readonly #text: string;
  #position = 0;
  #line = 1;

  constructor(text: string) {
    this.#text = text;
    while (this.#skipSpace() < text.length) {
      const section = this.#expect(/(input|filter|output)\b/y, "input, filter or output") as keyof Pipeline;
      for (const statement of this.#block(0)) {
        if (section !== "input") this.pipeline[section].push(statement);
        else this.pipeline.input.push("name" in statement ? statement : this.#refuse("no conditional among inputs"));
      }
    }
  }

  #block(depth: number): Statement[] {
    const statements: Statement[] = [];
    this.#expect(/\{/y, "{");
    this.#limit(depth);
    while (!this.#accept(/\}/y)) {
      const [name, line] = [this.#expect(WORD, "a plugin or }"), this.#line];
      statements.push(name === "if" ? this.#conditional(depth + 1) : { name, line, options: this.#options(0) });
    }
    return statements;
  }

  #conditional(depth: number): Conditional {
    const branches: Conditional["branches"] = [];
    do {
      const isLast = branches.length > 0 && !this.#accept(/if\b/y);
      const [line, condition] = [this.#line, isLast ? undefined : this.#joined("or", depth)];
      branches.push({ line, condition, body: this.#block(depth) });
      if (isLast) break;
    } while (this.#accept(/else\b/y));
    return { branches };
  }

  #joined(operator: "and" | "or", depth: number): Condition {
    const term = (): Condition => (operator === "or" ? this.#joined("and", depth) : this.#term(depth));
    const [first, others] = [term(), [] as Condition[]];
    while (this.#accept(operator === "or" ? /or\b/y : /and\b/y)) others.push(term());
    if (others.length >= MAX_TERMS) this.#refuse(`a condition of at most ${MAX_TERMS} terms`);
    return others.length > 0 ? { operator, terms: [first, ...others] } : first;
  }

  #term(depth: number): Condition {
    this.#limit(depth);
    if (this.#accept(/!/y)) return { operator: "!", term: this.#term(depth + 1) };
    if (this.#accept(/\(/y)) {
      const inner = this.#joined("or", depth + 1);
      this.#expect(/\)/y, ")");
      return inner;
    }
    const [left, operator] = [this.#operand(depth), this.#accept(COMPARISON)];
    if (operator === undefined) return { operator: "is", operand: left };
    const right = this.#operand(depth);
    if (operator === "!~") return { operator: "!", term: { operator: "=~", left, right } };
    if (operator.startsWith("not")) return { operator: "!", term: { operator: "in", left, right } };
    return { operator: operator as "==", left, right };
  }

  #operand(depth: number): Operand {
    const field = this.#accept(FIELD);
    if (field) return { field };
    const pattern = this.#accept(PATTERN);
    return pattern ? { pattern: pattern.slice(1, -1) } : { value: this.#value(depth) };
  }

  #options(depth: number): Plugin["options"] {
    const options = new Map<string, Entry<Option>[1]>();
    this.#expect(/\{/y, "{");
    while (!this.#accept(/\}/y)) {
      const [name, line] = [String(this.#scalar()), this.#line];
      this.#expect(/=>/y, "=>");
      const [value, earlier] = [this.#value(depth + 1), options.get(name)];
      options.set(name, earlier ? { ...earlier, value: merged(earlier.value, value) } : { value, line });
      if (typeof value === "string" && this.#text[this.#skipSpace()] === "{") {
        for (const [inner, setting] of this.#options(depth + 1)) options.set(`${name}.${inner}`, setting);
      }
      this.#accept(/,/y);
    }
    return [...options];
  }

  #value(depth: number): Option {
    this.#limit(depth);
    if (this.#text[this.#skipSpace()] === "{") {
      return new Map(this.#options(depth).map(([name, { value }]) => [name, value]));
    }
    if (!this.#accept(/\[/y)) return this.#scalar();
    const items = [];
    for (; !this.#accept(/\]/y); this.#accept(/,/y)) items.push(this.#value(depth + 1));
    return items;
  }

  /** Logstash keeps a string's backslashes, unless config.support_escapes is set. */
  #scalar(): string | number {
    const text = this.#accept(QUOTED)?.slice(1, -1);
    if (text !== undefined) return text;
    const word = this.#expect(WORD, "a value");
    return /^-?\d{1,15}(\.\d*)?$/.test(word) ? Number(word) : word;
  }

  #skipSpace(): number {
    this.#match(SPACE);
    return this.#position;
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#position;
    const [found] = pattern.exec(this.#text) ?? [];
    this.#position += found?.length ?? 0;
    this.#line += found?.match(/\n/g)?.length ?? 0;
    return found;
  }

  #accept(pattern: RegExp): string | undefined {
    this.#skipSpace();
    return this.#match(pattern);
  }

  #expect(pattern: RegExp, what: string): string {
    return this.#accept(pattern) ?? this.#refuse(what);
  }

  #limit(depth: number): void {
    if (depth > MAX_NESTING) this.#refuse("less nesting");
  }

  #refuse(what: string): never {
    throw new Error(`line ${this.#line}: expected ${what}.`);
  }
}

export const parsePipeline = (text: string): Pipeline => new Parser(text).pipeline;
