// Compiles a parsed regular expression to a graph of instructions. Each choice gets a table of the characters that can
// begin each way, so that most choices are settled by the next character and leave nothing to go back to.
import { sum } from "../../core/collections.ts";
import { BEYOND_ASCII, type CharacterSet, characterSet, END_OF_TEXT, span, tableOf } from "./character-set.ts";
import type { Anchor, Node, Syntax } from "./syntax.ts";

const MAX_INSTRUCTIONS = 100_000;
const ANYTHING = (1n << BigInt(END_OF_TEXT + 1)) - 1n;

export const Kind = {
  text: 0,
  /** From `min` to `max` characters of a set, as many as can be. */
  greedy: 1,
  lazy: 2,
  /** Goes to `next`, and if that fails to `other`. */
  fork: 3,
  /** Writes the position to a slot. */
  save: 4,
  anchor: 5,
  /** Ends a turn of a loop. A turn that took no character leaves the loop, by `other`. */
  progress: 6,
  /** These three run `other` as a search of its own. */
  atomic: 7,
  ahead: 8,
  behind: 9,
  accept: 10,
} as const;

/** Every kind has every field, since V8 reads objects of one shape fastest. */
export class Instruction {
  readonly id: number;
  readonly kind: (typeof Kind)[keyof typeof Kind];
  next: Instruction = this;
  other: Instruction = this;
  /** The characters at which a match can go on from this instruction, as a mask and as a table. */
  first = ANYTHING;
  guard = tableOf(ANYTHING);
  text = "";
  members: Uint8Array = this.guard;
  test: RegExp | undefined = undefined;
  min = 0;
  max = 0;
  /** For a greedy run: whether giving back a character could let what follows match. */
  givesBack = true;
  takesAll = false;
  slot = 0;
  anchor: Anchor = "textStart";
  isNegative = false;

  constructor(id: number, kind: Instruction["kind"]) {
    this.id = id;
    this.kind = kind;
  }
}

export interface Program {
  instructions: Instruction[];
  start: Instruction;
  /** Two for each group, and then one for each loop that must make progress. */
  slots: number;
}

/** Stands for "any length" in counts, and is still a small integer to V8. */
export const UNBOUNDED = 2 ** 30 - 1;

/** The least and the most UTF-16 units that a node can take, and the characters that it can begin with. */
interface Extent {
  min: number;
  max: number;
  first: bigint;
}

const firstOfText = (text: string): bigint => 1n << BigInt(Math.min(text.charCodeAt(0), BEYOND_ASCII));
const hasBeyondAscii = ({ table }: CharacterSet): boolean => table[BEYOND_ASCII] === 1;

class Compiler {
  readonly instructions: Instruction[] = [];
  slots: number;
  #nodes = 0;
  readonly #extents = new Map<Node, Extent>();

  constructor(groups: number) {
    this.slots = 2 * groups;
  }

  add(kind: Instruction["kind"], first: bigint, fields: Partial<Instruction> = {}): Instruction {
    const instruction = Object.assign(new Instruction(this.instructions.length, kind), fields);
    instruction.first = first;
    instruction.guard = tableOf(first);
    this.instructions.push(instruction);
    return instruction;
  }

  /** Gives the instruction that matches `node` and goes on to `next`. */
  compile(node: Node, next: Instruction): Instruction {
    if (++this.#nodes > MAX_INSTRUCTIONS) {
      throw new Error(`it has more than ${MAX_INSTRUCTIONS} parts once written out`);
    }
    switch (node.kind) {
      case "text":
        return this.add(Kind.text, firstOfText(node.text), { text: node.text, next });
      case "set":
        return this.#run(node.set, { min: 1, max: 1, isLazy: false }, next);
      case "anchor":
        return this.add(Kind.anchor, next.first, { anchor: node.anchor, next });
      case "sequence":
        return node.parts.reduceRight((rest, part) => this.compile(part, rest), next);
      case "choice":
        return node.parts.map((part) => this.compile(part, next)).reduceRight((rest, way) => this.#fork(way, rest));
      case "repeat":
        return this.#repeat(node, next);
      case "group":
        return this.#save(2 * node.number, this.compile(node.body, this.#save(2 * node.number + 1, next)));
      case "atomic":
        return this.add(Kind.atomic, this.#firstBefore(node, next), { other: this.#alone(node.body), next });
      case "look": {
        const { min, max } = this.#extentOf(node.body);
        if (node.isBehind && max > 2000) throw new Error("a look-behind must have a bounded length");
        const lengths = node.isBehind ? { min, max } : {};
        const fields = { other: this.#alone(node.body), next, isNegative: node.isNegative, ...lengths };
        return this.add(node.isBehind ? Kind.behind : Kind.ahead, next.first, fields);
      }
    }
  }

  #alone(node: Node): Instruction {
    return this.compile(node, this.add(Kind.accept, ANYTHING));
  }

  #save(slot: number, next: Instruction): Instruction {
    return this.add(Kind.save, next.first, { slot, next });
  }

  #fork(next: Instruction, other: Instruction): Instruction {
    return this.add(Kind.fork, next.first | other.first, { next, other });
  }

  #run(set: CharacterSet, count: { min: number; max: number; isLazy: boolean }, next: Instruction): Instruction {
    const { min, max, isLazy } = count;
    const { mask, table, test } = set;
    return this.add(isLazy && max > min ? Kind.lazy : Kind.greedy, min > 0 ? mask : mask | next.first, {
      members: table,
      test,
      min,
      max: Math.min(max, UNBOUNDED),
      next,
      givesBack: (mask & next.first) !== 0n,
      takesAll: !test && mask === ANYTHING >> 1n,
    });
  }

  #repeat(node: Extract<Node, { kind: "repeat" }>, next: Instruction): Instruction {
    const { body, min, max, isLazy } = node;
    if (body.kind === "set") return this.#run(body.set, node, next);
    if (body.kind === "text" && body.text.length === 1) {
      return this.#run(characterSet(span(body.text.charCodeAt(0)), false), node, next);
    }
    const ways = (again: Instruction): [Instruction, Instruction] => (isLazy ? [next, again] : [again, next]);
    let rest = next;
    if (max === Infinity) {
      const loop = this.add(Kind.fork, this.#extentOf(body).first | next.first);
      [loop.next, loop.other] = ways(this.#turn(body, loop, next));
      rest = loop;
    } else {
      for (let count = min; count < max; count++) rest = this.#fork(...ways(this.compile(body, rest)));
    }
    for (let count = 0; count < min; count++) rest = this.compile(body, rest);
    return rest;
  }

  #turn(body: Node, loop: Instruction, exit: Instruction): Instruction {
    if (this.#extentOf(body).min > 0) return this.compile(body, loop);
    const slot = this.slots++;
    return this.#save(slot, this.compile(body, this.add(Kind.progress, loop.first, { slot, next: loop, other: exit })));
  }

  #firstBefore(node: Node, next: Instruction): bigint {
    const { min, first } = this.#extentOf(node);
    return min > 0 ? first : first | next.first;
  }

  #extentOf(node: Node): Extent {
    const extent = this.#extents.get(node) ?? this.#measure(node);
    this.#extents.set(node, extent);
    return extent;
  }

  #measure(node: Node): Extent {
    switch (node.kind) {
      case "text":
        return { min: node.text.length, max: node.text.length, first: firstOfText(node.text) };
      case "set":
        return { min: 1, max: hasBeyondAscii(node.set) ? 2 : 1, first: node.set.mask };
      case "anchor":
      case "look":
        return { min: 0, max: 0, first: 0n };
      case "group":
      case "atomic":
        return this.#extentOf(node.body);
      case "repeat": {
        const { min, max, first } = this.#extentOf(node.body);
        return { min: min * node.min, max: max && node.max && max * node.max, first };
      }
      case "sequence": {
        const parts = node.parts.map((part) => this.#extentOf(part));
        const first = parts.reduceRight((rest, part) => (part.min > 0 ? part.first : part.first | rest), 0n);
        return { min: sum(parts, ({ min }) => min), max: sum(parts, ({ max }) => max), first };
      }
      case "choice":
        return node.parts
          .map((part) => this.#extentOf(part))
          .reduce((a, b) => ({ min: Math.min(a.min, b.min), max: Math.max(a.max, b.max), first: a.first | b.first }));
    }
  }
}

export function compileProgram({ root, names }: Syntax): Program {
  const compiler = new Compiler(names.length);
  const start = compiler.compile(root, compiler.add(Kind.accept, ANYTHING));
  return { instructions: compiler.instructions, start, slots: compiler.slots };
}
