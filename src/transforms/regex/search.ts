// Runs a compiled regular expression by backtracking, which is fast on the lines that a pattern was written for.
//
// Once a search has taken more steps than such a line needs, it notes each choice that it reaches at each position, and
// never tries one twice. That makes its time linear in the text's length. Look-around and atomic groups escape that
// argument, so the steps have a limit too. It counts steps and not time, so a record always has the same outcome.
import { type Fault, invalidRecord } from "../../core/fault.ts";
import { BEYOND_ASCII, END_OF_TEXT } from "./character-set.ts";
import { type Instruction, Kind, type Program, UNBOUNDED } from "./program.ts";
import type { Anchor } from "./syntax.ts";

const stepsBeforeNoting = (length: number): number => 1000 + 4 * length;
const mostSteps = (length: number): number => 2_000_000 + 500 * length;
const MAX_BYTES = 64 * 2 ** 20;
const STACK_SIZE = 4096;
const [NEWLINE, FAILED] = [0x0a, -1];

const tooCostly = (): Fault => invalidRecord("The pattern takes too many steps on this text.");

function grown(stack: Int32Array): Int32Array<ArrayBuffer> {
  if (2 * stack.byteLength > MAX_BYTES) throw tooCostly();
  const larger = new Int32Array(2 * stack.length);
  larger.set(stack);
  return larger;
}

// Searches never overlap, so they share their stacks.
/** The ways not yet tried, as four numbers each: an instruction, a position, a run's limit, and the trail's height. */
let choices = new Int32Array(STACK_SIZE);
/** Each slot that was written, and its value before. */
let trail = new Int32Array(STACK_SIZE);

function symbolAt(text: string, at: number): number {
  if (at >= text.length) return END_OF_TEXT;
  const code = text.charCodeAt(at);
  return code < BEYOND_ASCII ? code : BEYOND_ASCII;
}

/** Whether a position lies between the two halves of one character. */
export const splitsPair = (text: string, at: number): boolean =>
  at > 0 && at < text.length && text.charCodeAt(at) >> 10 === 0x37 && text.charCodeAt(at - 1) >> 10 === 0x36;

/** How many units the character at a position takes, or 0 if it is not in a run's set. */
function widthIn({ members, test }: Instruction, text: string, at: number): number {
  const symbol = symbolAt(text, at);
  if (members[symbol] === 0) return 0;
  if (symbol < BEYOND_ASCII) return 1;
  if (test) {
    test.lastIndex = at;
    if (!test.test(text)) return 0;
  }
  return splitsPair(text, at + 1) ? 2 : 1;
}

/** The end of up to `count` characters of a run's set. */
function endOfRun(run: Instruction, text: string, from: number, count: number): number {
  const { members } = run;
  let at = from;
  let limit = Math.min(text.length, from + count);
  while (at < limit) {
    const code = text.charCodeAt(at);
    if (code < BEYOND_ASCII) {
      if (members[code] === 0) break;
      at++;
    } else {
      const width = widthIn(run, text, at);
      if (width === 0) break;
      at += width;
      limit = Math.min(text.length, limit + width - 1);
    }
  }
  return at;
}

const WORD = Uint8Array.from({ length: END_OF_TEXT + 1 }, (_, code) => Number(/\w/.test(String.fromCharCode(code))));

function holds(anchor: Anchor, text: string, at: number): boolean {
  switch (anchor) {
    case "boundary":
    case "noBoundary":
      return ((at > 0 ? WORD[symbolAt(text, at - 1)] : 0) !== WORD[symbolAt(text, at)]) === (anchor === "boundary");
    case "lineStart":
      return at === 0 || text.charCodeAt(at - 1) === NEWLINE;
    case "lineEnd":
      return at === text.length || text.charCodeAt(at) === NEWLINE;
    case "textStart":
      return at === 0;
    case "textEnd":
      return at === text.length;
    case "lastLineEnd":
      return at === text.length || (at === text.length - 1 && text.charCodeAt(at) === NEWLINE);
  }
}

/* eslint-disable @typescript-eslint/no-non-null-assertion -- The stacks are read only below their heights. */

/** One program's search of one text at a time, from left to right. */
export class Search {
  /** Where each group of the last match starts and ends, or -1. */
  readonly slots: Int32Array;
  readonly #program: Program;
  #text = "";
  #stepsLeft = 0;
  #trailHeight = 0;
  /** For each instruction, a bit for each position at which it has been tried. Undefined until that is noted. */
  #tried: Map<number, Uint8Array> | undefined;

  constructor(program: Program) {
    this.#program = program;
    this.slots = new Int32Array(program.slots);
  }

  begin(text: string): void {
    this.#text = text;
    this.#stepsLeft = stepsBeforeNoting(text.length);
    this.#tried = undefined;
  }

  /** Lets go of the text, and of the memory that a long one took. */
  end(): void {
    this.begin("");
    if (choices.length > STACK_SIZE) choices = new Int32Array(STACK_SIZE);
    if (trail.length > STACK_SIZE) trail = new Int32Array(STACK_SIZE);
  }

  /** Finds the first match that starts at `from` or later. `from` must not be before the end of the last one. */
  find(from: number): boolean {
    const text = this.#text;
    const { start } = this.#program;
    const { slots } = this;
    const { guard } = start;
    const last = start.kind === Kind.anchor && start.anchor === "textStart" ? 0 : text.length;
    slots.fill(FAILED);
    this.#trailHeight = 0;
    // What the last match reached at its very end did not fail.
    if (this.#tried) for (const row of this.#tried.values()) row[from >> 3]! &= ~(1 << (from & 7));
    for (let at = from; at <= last; at++) {
      if (guard[symbolAt(text, at)] === 0 || splitsPair(text, at)) continue;
      const end = this.#match(start, at, 0, false, FAILED);
      if (end === FAILED) continue;
      slots[0] = at;
      slots[1] = end;
      return true;
    }
    return false;
  }

  #outOfSteps(): void {
    if (this.#tried) throw tooCostly();
    this.#tried = new Map();
    this.#stepsLeft = mostSteps(this.#text.length);
  }

  #rowOf(tried: Map<number, Uint8Array>, { id }: Instruction): Uint8Array {
    let row = tried.get(id);
    if (row) return row;
    const bytes = (this.#text.length >> 3) + 1;
    if (bytes * tried.size > MAX_BYTES) throw tooCostly();
    tried.set(id, (row = new Uint8Array(bytes)));
    return row;
  }

  #undoTo(height: number): void {
    const { slots } = this;
    for (let top = this.#trailHeight; top > height; top -= 2) slots[trail[top - 2]!] = trail[top - 1]!;
    this.#trailHeight = height;
  }

  /** The furthest end of a greedy run that has not been tried, or less than `from`. It notes those that it passes. */
  #endOfUntriedRun(run: Instruction, from: number, row: Uint8Array): number {
    for (let at = from, end = FAILED, width = 1; ; at += width) {
      if (width === 0 || isNoted(row, at)) return end;
      end = at;
      width = widthIn(run, this.#text, at);
    }
  }

  #looksBehind(look: Instruction, at: number, height: number): boolean {
    for (let from = at - look.min; from >= 0 && from >= at - look.max; from--) {
      if (look.other.guard[symbolAt(this.#text, from)] === 0 || splitsPair(this.#text, from)) this.#stepsLeft--;
      else if (this.#match(look.other, from, height, true, at) !== FAILED) return true;
    }
    return false;
  }

  /**
   * Where the first way through from `start` ends, which must be `goal` if there is one. `base` is the height of
   * `choices`. An inner search notes nothing, since what it reached did not fail if it matched.
   */
  #match(start: Instruction, from: number, base: number, isInner: boolean, goal: number): number {
    const text = this.#text;
    const { instructions } = this.#program;
    const { slots } = this;
    const trailBase = this.#trailHeight;
    let now = start;
    let at = from;
    let height = base;
    /** For a run that is being resumed: the least end of a greedy one, or how many more characters a lazy one may take. */
    let limit = FAILED;

    for (;;) {
      if (--this.#stepsLeft < 0) this.#outOfSteps();
      const tried = isInner ? undefined : this.#tried;
      // What to come back to, if `retryAt` gets set.
      let retry = now;
      let retryAt = FAILED;
      let next: Instruction | undefined = now.next;

      switch (now.kind) {
        case Kind.text: {
          const wanted = now.text;
          let count = 0;
          if (at + wanted.length <= text.length) {
            while (count < wanted.length && wanted.charCodeAt(count) === text.charCodeAt(at + count)) count++;
          }
          if (count < wanted.length) next = undefined;
          this.#stepsLeft -= count >> 3;
          at += count;
          break;
        }
        case Kind.save:
          if (this.#trailHeight === trail.length) trail = grown(trail);
          trail[this.#trailHeight++] = now.slot;
          trail[this.#trailHeight++] = slots[now.slot]!;
          slots[now.slot] = at;
          break;
        case Kind.fork: {
          const symbol = symbolAt(text, at);
          if (tried && isNoted(this.#rowOf(tried, now), at)) next = undefined;
          else if (next.guard[symbol] === 0) next = now.other.guard[symbol] === 0 ? undefined : now.other;
          else if (now.other.guard[symbol] === 1) {
            retry = now.other;
            retryAt = at;
          }
          break;
        }
        case Kind.greedy: {
          if (limit === FAILED) {
            limit = this.#afterLeast(now, at);
            if (limit === FAILED || now.max === now.min) at = limit;
            else at = this.#afterMost(now, limit, tried);
            if (at === FAILED) next = undefined;
            if (!now.givesBack) limit = at;
          }
          if (!next) break;
          const { guard } = next;
          const furthest = at;
          while (at >= limit && (guard[symbolAt(text, at)] === 0 || splitsPair(text, at))) at--;
          this.#stepsLeft -= furthest - at;
          if (at < limit) next = undefined;
          else if (at > limit) retryAt = at - 1;
          break;
        }
        case Kind.lazy: {
          const row = tried && this.#rowOf(tried, now);
          if (limit === FAILED) {
            at = this.#afterLeast(now, at);
            limit = now.max - now.min;
            if (at === FAILED || (row && now.max < UNBOUNDED && isNoted(row, at))) next = undefined;
          }
          const nearest = at;
          while (next) {
            const width = limit-- > 0 ? widthIn(now, text, at) : 0;
            if (row && now.max === UNBOUNDED && isNoted(row, at)) next = undefined;
            else if (next.guard[symbolAt(text, at)] === 1) {
              if (width > 0) retryAt = at + width;
              break;
            } else if (width === 0) next = undefined;
            at += width;
          }
          this.#stepsLeft -= at - nearest;
          break;
        }
        case Kind.anchor:
          if (!holds(now.anchor, text, at)) next = undefined;
          break;
        case Kind.progress:
          if (slots[now.slot] === at) next = now.other;
          break;
        case Kind.atomic:
          at =
            tried && isNoted(this.#rowOf(tried, now), at) ? FAILED : this.#match(now.other, at, height, true, FAILED);
          if (at === FAILED) next = undefined;
          break;
        case Kind.ahead:
          if ((this.#match(now.other, at, height, true, FAILED) !== FAILED) === now.isNegative) next = undefined;
          break;
        case Kind.behind:
          if (this.#looksBehind(now, at, height) === now.isNegative) next = undefined;
          break;
        case Kind.accept:
          if (goal === FAILED || at === goal) return at;
          next = undefined;
      }

      if (next) {
        if (retryAt !== FAILED) {
          if (height === choices.length) choices = grown(choices);
          choices[height++] = retry.id;
          choices[height++] = retryAt;
          choices[height++] = limit;
          choices[height++] = this.#trailHeight;
        }
        now = next;
        limit = FAILED;
      } else if (height > base) {
        this.#undoTo(choices[--height]!);
        limit = choices[--height]!;
        at = choices[--height]!;
        now = instructions[choices[--height]!]!;
      } else {
        this.#undoTo(trailBase);
        return FAILED;
      }
    }
  }

  /** The position after the characters that a run must have. */
  #afterLeast(run: Instruction, from: number): number {
    let at = from;
    for (let count = run.min; count > 0; count--) {
      const width = widthIn(run, this.#text, at);
      if (width === 0) return FAILED;
      at += width;
      this.#stepsLeft--;
    }
    return at;
  }

  /** The position after all the further characters that a greedy run may take. */
  #afterMost(run: Instruction, from: number, tried?: Map<number, Uint8Array>): number {
    const row = tried && this.#rowOf(tried, run);
    let end;
    if (row && run.max === UNBOUNDED) end = this.#endOfUntriedRun(run, from, row);
    else if (row && isNoted(row, from)) end = FAILED;
    else if (run.takesAll && run.max === UNBOUNDED) return this.#text.length;
    else end = endOfRun(run, this.#text, from, run.max - run.min);
    if (end > from) this.#stepsLeft -= end - from;
    return end;
  }
}

/** Whether a position was noted before. It is now. */
function isNoted(row: Uint8Array, at: number): boolean {
  const bit = 1 << (at & 7);
  const old = row[at >> 3]!;
  row[at >> 3] = old | bit;
  return (old & bit) !== 0;
}
