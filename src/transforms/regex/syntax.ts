// Parses regular expressions: all of RE2's syntax, and what Logstash's users add to it from Ruby's.
import {
  type CharacterSet,
  characterSet,
  complement,
  intersection,
  type Members,
  POSIX_CLASSES,
  property,
  span,
  union,
} from "./character-set.ts";

export type Anchor = "textStart" | "textEnd" | "lastLineEnd" | "lineStart" | "lineEnd" | "boundary" | "noBoundary";

export type Node =
  | { kind: "text"; text: string }
  | { kind: "set"; set: CharacterSet }
  | { kind: "anchor"; anchor: Anchor }
  | { kind: "sequence" | "choice"; parts: Node[] }
  | { kind: "repeat"; body: Node; min: number; max: number; isLazy: boolean }
  | { kind: "group"; body: Node; number: number }
  | { kind: "atomic"; body: Node }
  | { kind: "look"; body: Node; isBehind: boolean; isNegative: boolean };

export interface Syntax {
  root: Node;
  /** Each group's name, by its number. Group 0 is the whole match. */
  names: (string | undefined)[];
}

export interface Options {
  /** The flags that hold at the start, such as `ms`. */
  flags?: string;
  /** Whether only named groups capture. */
  onlyNamed?: boolean;
}

const MAX_DEPTH = 500;
const MAX_COUNT = 1000;
const NEWLINE = span(0x0a);
const ANY = complement(union([]));
const CONTROLS: Record<string, number> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13, e: 27 };
const SHORTHANDS: Record<string, string> = { d: "digit", h: "xdigit", s: "space", w: "word" };
const ANCHORS: Record<string, Anchor> = {
  A: "textStart",
  z: "textEnd",
  Z: "lastLineEnd",
  b: "boundary",
  B: "noBoundary",
};
const REPEATS: Record<string, [number, number]> = { "*": [0, Infinity], "+": [1, Infinity], "?": [0, 1] };

class Parser {
  readonly names: Syntax["names"] = [undefined];
  readonly #source: string;
  readonly #onlyNamed: boolean;
  #flags: string;
  #at = 0;
  #depth = 0;

  constructor(source: string, { flags = "", onlyNamed = false }: Options) {
    this.#source = source;
    this.#flags = flags;
    this.#onlyNamed = onlyNamed;
  }

  parse(): Node {
    const root = this.#choice();
    if (this.#at < this.#source.length) throw this.#error("a ) closes no group");
    return root;
  }

  #error(problem: string): Error {
    const near = this.#source.slice(Math.max(0, this.#at - 20), this.#at + 10).toWellFormed();
    return new Error(`${problem}, near ${JSON.stringify(near)}`);
  }

  #skip(text: string): boolean {
    const isThere = this.#source.startsWith(text, this.#at);
    if (isThere) this.#at += text.length;
    return isThere;
  }

  /** `token` must be sticky. */
  #take(token: RegExp): (string | undefined)[] | undefined {
    token.lastIndex = this.#at;
    const match = token.exec(this.#source);
    if (match) this.#at = token.lastIndex;
    return match ?? undefined;
  }

  #character(): number {
    const code = this.#source.codePointAt(this.#at);
    if (code === undefined) throw this.#error("the pattern ends too soon");
    this.#at += code > 0xffff ? 2 : 1;
    return code;
  }

  #deeper(): void {
    if (++this.#depth > MAX_DEPTH) throw this.#error(`it is nested more than ${MAX_DEPTH} levels deep`);
  }

  #choice(): Node {
    const parts = [this.#sequence()];
    while (this.#skip("|")) parts.push(this.#sequence());
    return parts.length === 1 && parts[0] ? parts[0] : { kind: "choice", parts };
  }

  #sequence(): Node {
    const parts: Node[] = [];
    for (this.#skipComments(); !"|)".includes(this.#source[this.#at] ?? ")"); this.#skipComments()) {
      const quoted = this.#take(/\\Q(.*?)(?:\\E|$)/sy)?.[1];
      const atoms = quoted === undefined ? this.#atom() : Array.from(quoted, (each) => this.#literal(each));
      const last = atoms.pop();
      for (const part of last ? [...atoms, this.#repeated(last)] : []) {
        const previous = parts.at(-1);
        if (previous?.kind === "text" && part.kind === "text") previous.text += part.text;
        else parts.push(part);
      }
    }
    return parts.length === 1 && parts[0] ? parts[0] : { kind: "sequence", parts };
  }

  #skipComments(): void {
    this.#take(this.#flags.includes("x") ? /(?:\s|#.*|\(\?#[^)]*\))*/y : /(?:\(\?#[^)]*\))*/y);
  }

  #repeated(atom: Node): Node {
    const depth = this.#depth;
    let node = atom;
    for (;;) {
      this.#skipComments();
      const [, sign, from, comma, to] = this.#take(/([*+?])|\{(?=,?\d)(\d*)(,?)(\d*)\}/y) ?? [];
      if (sign === undefined && from === undefined) break;
      this.#deeper();
      const [min, max] = REPEATS[sign ?? ""] ?? [Number(from), to ? Number(to) : comma ? Infinity : Number(from)];
      if (min > max || (max === Infinity ? min : max) > MAX_COUNT) {
        throw this.#error(`a count must rise, and be at most ${MAX_COUNT}`);
      }
      if (sign && this.#skip("+")) {
        node = { kind: "atomic", body: { kind: "repeat", body: node, min, max, isLazy: false } };
      } else node = { kind: "repeat", body: node, min, max, isLazy: this.#skip("?") !== this.#flags.includes("U") };
    }
    this.#depth = depth;
    return node;
  }

  #set(members: Members): Node {
    return { kind: "set", set: characterSet(members, this.#flags.includes("i")) };
  }

  #literal(text: string): Node {
    const hasCase = this.#flags.includes("i") && text.toLowerCase() !== text.toUpperCase();
    return hasCase ? this.#set(span(text.codePointAt(0) ?? 0)) : { kind: "text", text };
  }

  /** Empty for a group that only sets flags. */
  #atom(): Node[] {
    const byLine = this.#flags.includes("m");
    if (this.#skip("(")) return this.#group();
    if (this.#skip("[")) return [this.#set(this.#class())];
    if (this.#skip(".")) return [this.#set(this.#flags.includes("s") ? ANY : complement(NEWLINE))];
    if (this.#skip("^")) return [{ kind: "anchor", anchor: byLine ? "lineStart" : "textStart" }];
    if (this.#skip("$")) return [{ kind: "anchor", anchor: byLine ? "lineEnd" : "textEnd" }];
    if (this.#take(/[*+?]/y)) throw this.#error("there is nothing to repeat");
    const anchor = ANCHORS[this.#take(/\\([AzZbB])/y)?.[1] ?? ""];
    if (anchor) return [{ kind: "anchor", anchor }];
    const item = this.#item();
    return [typeof item === "number" ? this.#literal(String.fromCodePoint(item)) : this.#set(item)];
  }

  #group(): Node[] {
    const outer = this.#flags;
    const [, on = "", off = "", end] = this.#take(/\?([imsxU]*)(?:-([imsxU]+))?([:)])/y) ?? [];
    this.#flags = Array.from(new Set(outer + on), (flag) => (off.includes(flag) ? "" : flag)).join("");
    if (end === ")") return [];
    const [, special, angled, quoted] = (end ? [] : this.#take(/\?(?:(<?[=!]|>)|P?<([^>]+)>|'([^']+)')/y)) ?? [];
    const name = angled ?? quoted;
    const captures = name !== undefined || (!end && !special && !this.#onlyNamed);
    const number = captures ? this.names.push(name) - 1 : 0;
    if (this.#skip("?")) throw this.#error("this kind of group is not supported");

    this.#deeper();
    const body = this.#choice();
    if (!this.#skip(")")) throw this.#error("a group has no )");
    this.#depth--;
    this.#flags = outer;
    if (special === ">") return [{ kind: "atomic", body }];
    if (special) return [{ kind: "look", body, isBehind: special.startsWith("<"), isNegative: special.endsWith("!") }];
    return [captures ? { kind: "group", body, number } : body];
  }

  /** As in RE2, a [ within a class stands for itself. It opens a class only after && or before a POSIX class. */
  #class(): Members {
    this.#deeper();
    const isNegative = this.#skip("^");
    let parts: Members[] = [];
    while (parts.length === 0 || !this.#skip("]")) {
      if (this.#at === this.#source.length) throw this.#error("a class has no ]");
      if (parts.length > 0 && this.#skip("&&[")) parts = [intersection(union(parts), this.#class())];
      else parts.push(this.#take(/\[(?=\^?\[:\^?\w+:\])/y) ? this.#class() : this.#classMember());
    }
    this.#depth--;
    return isNegative ? complement(union(parts)) : union(parts);
  }

  #classMember(): Members {
    const [, not, name] = this.#take(/\[:(\^?)(\w+):\]/y) ?? [];
    if (name !== undefined) return this.#named(POSIX_CLASSES.get(name), name, not === "^");
    const first = this.#item();
    if (typeof first !== "number") return first;
    if (!this.#take(/-(?=[^\]])/y)) return span(first);
    const last = this.#item();
    if (typeof last !== "number") return union([span(first), span(0x2d), last]);
    if (last < first) throw this.#error("a range runs backwards");
    return span(first, last);
  }

  #named(members: Members | undefined, name: string, isNegative: boolean): Members {
    if (!members) throw this.#error(`no class is called ${name}`);
    return isNegative ? complement(members) : members;
  }

  /** One character, or an escape that stands for many. */
  #item(): number | Members {
    if (!this.#skip("\\")) return this.#character();
    const [, p, letter, not, name = letter] = this.#take(/([pP])(?:([A-Z])|\{(\^?)([^}]*)\})/y) ?? [];
    if (name !== undefined) return this.#named(property(name), name, (p === "P") !== (not === "^"));
    const hex = this.#take(/[xu]\{[\da-fA-F]{1,6}\}|x[\da-fA-F]{2}|u[\da-fA-F]{4}/y)?.[0];
    if (hex) {
      const code = parseInt(hex.replace(/[xu{}]/g, ""), 16);
      if (code > 0x10ffff) throw this.#error("there is no such character");
      return code;
    }
    const octal = this.#take(/0[0-7]{0,2}|[1-7][0-7]{1,2}/y)?.[0];
    if (octal) return parseInt(octal, 8);
    if (this.#take(/[1-9]|[kg][<']/y)) throw this.#error("a back-reference cannot be matched in bounded time");

    const code = this.#character();
    const escape = String.fromCodePoint(code);
    const shorthand = SHORTHANDS[escape.toLowerCase()];
    if (shorthand) return this.#named(POSIX_CLASSES.get(shorthand), escape, escape < "a");
    if (/[A-Za-z]/.test(escape) && !CONTROLS[escape]) throw this.#error(`\\${escape} is not supported`);
    return CONTROLS[escape] ?? code;
  }
}

/** Throws an Error that says what is wrong, and where. */
export function parseRegex(source: string, options: Options): Syntax {
  const parser = new Parser(source, options);
  return { root: parser.parse(), names: parser.names };
}
