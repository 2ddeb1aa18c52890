// Regular expressions for patterns that users write. Matching takes bounded time, whatever the pattern and the text.
import { excerpt, invalidSpec, messageOf } from "../../core/fault.ts";
import { compileProgram } from "./program.ts";
import { Search, splitsPair } from "./search.ts";
import { type Options, parseRegex, type Syntax } from "./syntax.ts";

/** Where each group starts and ends, with -1 for one that took no part. The pattern's next search overwrites it. */
export type Match = Int32Array;

export function groupOf(text: string, match: Match, group = 0): string | undefined {
  const start = match[2 * group] ?? -1;
  return start < 0 ? undefined : text.slice(start, match[2 * group + 1]);
}

/** Its methods throw a Fault that blames the record if a text takes too many steps. */
export class Regex {
  readonly names: Syntax["names"];
  readonly #search: Search;

  /** Throws an Error that says what is wrong with the pattern. */
  constructor(source: string, options: Options = {}) {
    const syntax = parseRegex(source, options);
    this.names = syntax.names;
    this.#search = new Search(compileProgram(syntax));
  }

  find(text: string): Match | undefined {
    const search = this.#search;
    search.begin(text);
    try {
      return search.find(0) ? search.slots : undefined;
    } finally {
      search.end();
    }
  }

  /** Calls `visit` for each match, from left to right. It must not use this pattern. */
  forEach(text: string, visit: (start: number, end: number, match: Match) => void): void {
    const search = this.#search;
    search.begin(text);
    try {
      for (let from = 0; from <= text.length && search.find(from);) {
        const [start = 0, end = 0] = search.slots;
        visit(start, end, search.slots);
        from = end > start ? end : end + (splitsPair(text, end + 1) ? 2 : 1);
      }
    } finally {
      search.end();
    }
  }

  replace(text: string, replacement: (match: Match) => string): string {
    let [result, done] = ["", 0];
    this.forEach(text, (start, end, match) => {
      result += text.slice(done, start) + replacement(match);
      done = end;
    });
    return result + text.slice(done);
  }

  split(text: string): string[] {
    const pieces = [];
    let done = 0;
    this.forEach(text, (start, end) => {
      if (end === 0 || start === text.length) return;
      pieces.push(text.slice(done, start));
      done = end;
    });
    pieces.push(text.slice(done));
    return pieces;
  }
}

/** Runs `compile`, and blames the spec at `path` for any error. */
export function checkedPattern<Result>(path: string, compile: () => Result): Result {
  try {
    return compile();
  } catch (error) {
    throw invalidSpec(path, `${excerpt(messageOf(error))}.`);
  }
}
