// Sets of characters. Each is spelled as a class of JavaScript's, which is asked about one character at a time.
import { memoized } from "../../core/memoized.ts";

/** A table has an entry for each ASCII character, one for all others, and one for the end of the text. */
export const [BEYOND_ASCII, END_OF_TEXT] = [128, 129];

/** What can stand within the brackets of a JavaScript class under the flag `v`. */
export interface Members {
  source: string;
  /** Whether it has every character beyond ASCII, or none of them. Undefined if it may have some. */
  beyondAscii?: boolean;
}

export interface CharacterSet {
  /** A bit for each entry of a table that may be in the set. */
  mask: bigint;
  table: Uint8Array;
  /** A sticky test of one character beyond ASCII, if the table does not settle it. */
  test?: RegExp;
}

export const tableOf = memoized(
  (mask: bigint) => Uint8Array.from(mask.toString(2).padStart(END_OF_TEXT + 1, "0"), Number).reverse(),
  10_000,
);

const escaped = (code: number): string => `\\u{${code.toString(16)}}`;

export function span(first: number, last = first): Members {
  const beyondAscii = last < BEYOND_ASCII ? false : undefined;
  return { source: first === last ? escaped(first) : `${escaped(first)}-${escaped(last)}`, beyondAscii };
}

export function union(parts: Members[]): Members {
  const hasNone = parts.every(({ beyondAscii }) => beyondAscii === false) ? false : undefined;
  return {
    source: parts.map(({ source }) => source).join(""),
    beyondAscii: parts.some(({ beyondAscii }) => beyondAscii) || hasNone,
  };
}

export function complement({ source, beyondAscii }: Members): Members {
  return { source: `[^${source}]`, beyondAscii: beyondAscii === undefined ? undefined : !beyondAscii };
}

export const intersection = (first: Members, second: Members): Members => ({
  source: `[[${first.source}]&&[${second.source}]]`,
});

const ascii = (source: string): Members => ({ source, beyondAscii: false });

export const POSIX_CLASSES = new Map(
  Object.entries({
    alnum: ascii("0-9A-Za-z"),
    alpha: ascii("A-Za-z"),
    ascii: span(0, 0x7f),
    blank: ascii("\\t "),
    cntrl: ascii("\\x00-\\x1f\\x7f"),
    digit: ascii("0-9"),
    graph: span(0x21, 0x7e),
    lower: ascii("a-z"),
    print: span(0x20, 0x7e),
    punct: union([span(0x21, 0x2f), span(0x3a, 0x40), span(0x5b, 0x60), span(0x7b, 0x7e)]),
    space: ascii("\\t-\\r "),
    upper: ascii("A-Z"),
    word: ascii("0-9A-Za-z_"),
    xdigit: ascii("0-9A-Fa-f"),
  }),
);

/** Ruby's names that Unicode spells otherwise. */
const PROPERTIES = new Map([
  ["Alnum", "\\p{Alphabetic}\\p{Nd}"],
  ["Blank", "\\p{Zs}\\t"],
  ["Cntrl", "\\p{Cc}"],
  ["Digit", "\\p{Nd}"],
  ["Punct", "\\p{P}"],
  ["Space", "\\p{White_Space}"],
  ["Word", "\\p{L}\\p{M}\\p{Nd}\\p{Pc}"],
  ["XDigit", "\\p{AHex}"],
]);

function compiles(source: string): boolean {
  try {
    // The flag `u` refuses properties of whole strings, such as RGI_Emoji.
    return Boolean(new RegExp(`[${source}]`, "u"));
  } catch {
    return false;
  }
}

/** A Unicode category, property or script. */
export const property = memoized((name: string): Members | undefined => {
  if (!/^\w+$/.test(name)) return undefined;
  const source = PROPERTIES.get(name) ?? [`\\p{${name}}`, `\\p{Script=${name}}`].find(compiles);
  return source === undefined ? undefined : { source };
}, 1000);

const sets = [false, true].map((ignoresCase) =>
  memoized((source: string) => {
    const test = new RegExp(`[${source}]`, ignoresCase ? "viy" : "vy");
    let mask = 0n;
    for (let code = 0; code < BEYOND_ASCII; code++) {
      test.lastIndex = 0;
      if (test.test(String.fromCharCode(code))) mask |= 1n << BigInt(code);
    }
    return { mask, test };
  }, 1000),
);

export function characterSet({ source, beyondAscii }: Members, ignoresCase: boolean): CharacterSet {
  const { mask: inAscii = 0n, test } = sets[Number(ignoresCase)]?.(source) ?? {};
  const mask = beyondAscii === false ? inAscii : inAscii | (1n << BigInt(BEYOND_ASCII));
  return { mask, table: tableOf(mask), test: beyondAscii === undefined ? test : undefined };
}
