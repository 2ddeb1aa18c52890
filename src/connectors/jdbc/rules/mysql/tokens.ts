// Splits MySQL's and MariaDB's SQL into tokens.

export interface Token {
  /** A name was quoted, and a word was not. The text of a name or a string has no quotes. */
  kind: "word" | "name" | "string" | "number" | "symbol";
  text: string;
}

/** The parts of `sql_mode` that change how text is read. */
export interface Mode {
  hasAnsiQuotes?: boolean;
  hasPlainBackslash?: boolean;
  pipesConcatenate?: boolean;
  /** A comment that begins `/*!` holds SQL that some versions run. It is refused unless this is set. */
  skipsVersionedComments?: boolean;
}

const WORD_CHARACTER = String.raw`[\w$\P{ASCII}]`;
const quotedBy = (quote: string, escapes: boolean): string =>
  escapes
    ? String.raw`${quote}(?:[^${quote}\\]|\\.|${quote}${quote})*${quote}`
    : `${quote}(?:[^${quote}]|${quote}${quote})*${quote}`;

function patternFor({ hasAnsiQuotes, hasPlainBackslash }: Mode): RegExp {
  const doubleQuoted = quotedBy('"', !hasAnsiQuotes && !hasPlainBackslash);
  const parts = {
    gap: String.raw`[ \t-\r]+|(?:#|--(?=[\0- ]|$))[^\n]*|/\*.*?\*/`,
    name: quotedBy("`", false) + (hasAnsiQuotes ? `|${doubleQuoted}` : ""),
    string: `${quotedBy("'", !hasPlainBackslash)}|${doubleQuoted}`,
    number: String.raw`(?:0x[\da-fA-F]+|0b[01]+|(?:\d+\.?\d*|(?<![\w$\x60])\.\d+)(?:[eE][-+]?\d+)?)(?!${WORD_CHARACTER})`,
    word: `${WORD_CHARACTER}+`,
    symbol: String.raw`<=>|->>?|<<|>>|[<>!:]=|<>|&&|\|\||.`,
  };
  return new RegExp(
    Object.entries(parts)
      .map(([kind, part]) => `(?<${kind}>${part})`)
      .join("|"),
    "gsuy",
  );
}

export function tokensOf(text: string, mode: Mode): Token[] {
  return [...text.matchAll(patternFor(mode))].flatMap(({ 0: whole, groups = {} }): Token[] => {
    const kind = (["word", "name", "string", "number", "symbol"] as const).find((each) => groups[each] !== undefined);
    if (!kind && /^\/\*M?!/.test(whole) && !mode.skipsVersionedComments) throw new Error("a comment holds SQL");
    if (kind !== "name" && kind !== "string") return kind ? [{ kind, text: whole }] : [];
    const quote = whole.charAt(0);
    return [{ kind, text: whole.slice(1, -1).replaceAll(quote + quote, quote) }];
  });
}
