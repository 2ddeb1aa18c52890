// Spells a MySQL SELECT for PostgreSQL's parser, so that one analysis serves both. The result is never run. It keeps
// which columns are read, and how tables, subqueries, AND and `=` fit together; other details may be lost.
import { type Mode, type Token, tokensOf } from "./tokens.ts";

/** A token, or what stands between a pair of parentheses. */
type Part = Token | Part[];

const wordSet = (words: string): Set<string> => new Set(words.split(/\s+/));

/** Reserved in MySQL, and alike in PostgreSQL. Every other word is quoted, since the two reserve different ones. */
const KEYWORDS = wordSet(`ALL AND AS ASC BETWEEN BY CASE CROSS DESC DISTINCT ELSE EXCEPT EXISTS FALSE FROM GROUP HAVING
  IN INNER INTERSECT IS JOIN LATERAL LEFT LIKE LIMIT NATURAL NOT NULL ON OR ORDER OUTER OVER PARTITION RANGE RECURSIVE
  RIGHT ROWS SELECT THEN TRUE UNION USING WHEN WHERE WITH`);
/** Keywords only within a window's frame. */
const FRAME_WORDS = wordSet("UNBOUNDED PRECEDING FOLLOWING CURRENT ROW");
const SELECT_OPTIONS = wordSet(`HIGH_PRIORITY STRAIGHT_JOIN SQL_SMALL_RESULT SQL_BIG_RESULT SQL_BUFFER_RESULT SQL_CACHE
  SQL_NO_CACHE SQL_CALC_FOUND_ROWS`);
const NEED_NO_PARENTHESES =
  wordSet(`CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP UTC_DATE UTC_TIME
  UTC_TIMESTAMP CURRENT_USER`);
const ENDS_JOIN = wordSet("JOIN STRAIGHT_JOIN WHERE GROUP HAVING WINDOW ORDER LIMIT UNION EXCEPT INTERSECT , ON USING");
const UNIT = /^(MICROSECOND|SECOND|MINUTE|HOUR|DAY|WEEK|MONTH|QUARTER|YEAR)(_(MICROSECOND|SECOND|MINUTE|HOUR|MONTH))?$/;
/** Their first argument is a keyword. */
const TAKE_UNIT = wordSet("EXTRACT TIMESTAMPADD TIMESTAMPDIFF GET_FORMAT");
/** Their result depends on rows other than the one at hand. */
const READ_OTHER_ROWS = wordSet("MATCH ROWNUM");
/** Each stand-in binds as tightly as the original, compared with AND and `=`. */
const OPERATORS = new Map(
  Object.entries({
    ...{ "&&": "AND", "||": "OR", XOR: "OR", "!": "~", BINARY: "~", "<=>": "<>", DIV: "/", MOD: "%" },
    ...{ REGEXP: "LIKE", RLIKE: "LIKE", DISTINCTROW: "DISTINCT", ";": "" },
  }),
);
/** Stands for a literal whose text is not known. */
const SOME_VALUE = "0.5";
/** The schema given to a function that must be a stored one. */
export const STORED = "stored";

const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;
const isToken = (part: Part | undefined, ...kinds: Token["kind"][]): part is Token =>
  part !== undefined && !Array.isArray(part) && kinds.includes(part.kind);
const wordOf = (part?: Part): string => (isToken(part, "word", "symbol") ? part.text.toUpperCase() : "");
const COMMA: Token = { kind: "symbol", text: "," };

function nest(tokens: Token[]): Part[] {
  const open: Part[][] = [[]];
  for (const token of tokens) {
    if (wordOf(token) === "(") {
      open.push([]);
      continue;
    }
    const part = wordOf(token) === ")" ? open.pop() : token;
    if (part) open.at(-1)?.push(part);
  }
  const [whole, ...unclosed] = open;
  if (!whole || unclosed.length > 0) throw new Error("its parentheses do not match");
  return whole;
}

function before(parts: Part[], ...words: string[]): Part[] {
  const end = parts.findIndex((part) => words.includes(wordOf(part)));
  return end < 0 ? parts : parts.slice(0, end);
}

class Speller {
  readonly #parts: Part[];
  readonly #mode: Mode;
  #place = 0;
  /** The CASEs and INTERVALs that have yet to end. */
  readonly #open: string[] = [];
  #isInFrame = false;

  constructor(parts: Part[], mode: Mode) {
    this.#parts = parts;
    this.#mode = mode;
  }

  spell(): string {
    const pieces = [];
    for (let part; (part = this.#parts[this.#place++]);) pieces.push(this.#piece(part));
    return pieces.join(" ");
  }

  #piece(part: Part): string {
    if (Array.isArray(part)) return `(${this.#inner(part)})`;
    const [previous, next] = [wordOf(this.#peek(-2)), this.#peek()];
    if (part.kind === "number") return /^(0|[1-9]\d*)$/.test(part.text) ? part.text : SOME_VALUE;
    if (part.kind === "string") {
      if (previous === "AS") return quoted(part.text);
      return part.text.includes("\\") ? SOME_VALUE : `'${part.text.replaceAll("'", "''")}'`;
    }
    if (part.kind === "symbol") return this.#symbol(part.text);
    if (part.kind === "name" || previous === "." || wordOf(next) === ".") {
      const isCall = Array.isArray(next) && previous !== "." && !this.#namesColumns();
      return isCall ? `${STORED}.${quoted(part.text)}` : quoted(part.text);
    }
    return this.#clauseWord(wordOf(part), previous) ?? this.#valueWord(part, previous);
  }

  #symbol(text: string): string {
    if (text === "@") throw new Error("it uses a variable");
    if (text === "||" && this.#mode.pipesConcatenate) return "+";
    return OPERATORS.get(text) ?? text;
  }

  /** Whether the parentheses that come next list the columns of a CTE or a derived table. */
  #namesColumns(): boolean {
    const isCte = wordOf(this.#peek(1)) === "AS" && Array.isArray(this.#peek(2));
    return isCte || wordOf(this.#peek(-2)) === "AS" || Array.isArray(this.#peek(-2));
  }

  #clauseWord(word: string, previous: string): string | undefined {
    const [next, following] = [wordOf(this.#peek()), wordOf(this.#peek(1))];
    const isOption = ["SELECT", "ALL", "DISTINCT"].includes(previous) || SELECT_OPTIONS.has(previous);
    if (isOption && SELECT_OPTIONS.has(word)) return "";
    if (word === "CROSS" || word === "INNER") return "";
    if (word === "JOIN" || word === "STRAIGHT_JOIN") return this.#join(previous);
    if (word === "FROM" && next === "DUAL") return this.#skip(1);
    if (word === "WITH" && next === "ROLLUP") return this.#skip(1, ", ROLLUP (NULL)");
    if (word === "LIMIT" && (following === "," || following === "OFFSET")) return this.#skip(3, "LIMIT 1");
    if (word === "WINDOW" && following === "AS") return word;
    if (word === "PARTITION" && Array.isArray(this.#peek())) return this.#skip(1);
    if (["USE", "FORCE", "IGNORE"].includes(word) && ["INDEX", "KEY"].includes(next)) {
      return this.#skip(this.#parts.slice(this.#place).findIndex(Array.isArray) + 1);
    }
    if (word === "ROWS" || word === "RANGE") this.#isInFrame = true;
    return this.#isInFrame && FRAME_WORDS.has(word) ? word : undefined;
  }

  /** MySQL's inner joins may or may not have a condition, however they are spelt. */
  #join(previous: string): string {
    const isNatural = previous === "NATURAL" || wordOf(this.#peek(-3)) === "NATURAL";
    if (isNatural || ["LEFT", "RIGHT", "OUTER"].includes(previous)) return "JOIN";
    const end = this.#parts.slice(this.#place).find((part) => ENDS_JOIN.has(wordOf(part)));
    return ["ON", "USING"].includes(wordOf(end)) ? "JOIN" : "CROSS JOIN";
  }

  #valueWord({ text }: Token, previous: string): string {
    const [word, next] = [text.toUpperCase(), this.#peek()];
    if (word === "CASE" || (word === "INTERVAL" && !(Array.isArray(next) && before(next, ",") !== next))) {
      this.#open.push(word);
      return word === "CASE" ? word : "~";
    }
    const isOperand =
      ["INTERVAL", "WHEN", "THEN", "ELSE", "CASE"].includes(previous) || isToken(this.#peek(-2), "symbol");
    if (!isOperand && (this.#open.at(-1) === "CASE" ? word === "END" : this.#open.length > 0 && UNIT.test(word))) {
      return this.#open.pop() === "CASE" ? "END" : "";
    }
    if (word === "COLLATE" || (word === "ESCAPE" && isToken(next, "string"))) return this.#skip(1, `+ ${SOME_VALUE}`);
    if (isToken(next, "string") && /^(_(?!BINARY)[A-Z\d]+|N)$/.test(word)) return "";
    if (isToken(next, "string") && /^(X|B|_BINARY|DATE|TIME|TIMESTAMP)$/.test(word)) return this.#skip(1, SOME_VALUE);
    if (word === "MEMBER" && wordOf(next) === "OF") return this.#skip(1, "LIKE");
    if (word === "SOUNDS" && wordOf(next) === "LIKE") return "";
    if (
      word === "UNKNOWN" &&
      ["IS", "NOT"].includes(previous) &&
      wordOf(this.#peek(previous === "IS" ? -2 : -3)) === "IS"
    ) {
      return word;
    }
    const isKeyword = KEYWORDS.has(word) && word !== "LEFT" && word !== "RIGHT";
    const operator =
      word === "MOD" && Array.isArray(next) && before(next, ",") !== next ? undefined : OPERATORS.get(word);
    if (operator !== undefined) return operator;
    if (!Array.isArray(next) || isKeyword) {
      if (NEED_NO_PARENTHESES.has(word)) return `${quoted(word.toLowerCase())}()`;
      return KEYWORDS.has(word) ? word : quoted(text);
    }
    if (word === "ANY" || word === "SOME") return word;
    return this.#namesColumns() ? quoted(text) : this.#skip(1, this.#call(word, next));
  }

  #call(name: string, given: Part[]): string {
    if (READ_OTHER_ROWS.has(name)) throw new Error(`${name} depends on other rows`);
    const call = (parts: Part[], as = name): string => `${quoted(as.toLowerCase())}(${this.#inner(parts)})`;
    const withCommas = (parts: Part[], ...words: string[]): Part[] =>
      parts.map((part) => (words.includes(wordOf(part)) ? COMMA : part));
    if (TAKE_UNIT.has(name)) return call(given.slice(2));
    switch (name) {
      case "CAST":
      case "CONVERT": {
        const value = before(given, "AS", "USING", ",");
        const [type, length] = given.slice(value.length + 1);
        // CONCAT of one value is that value as text.
        return call(value, wordOf(type) === "CHAR" && !Array.isArray(length) ? "concat" : name);
      }
      case "GROUP_CONCAT":
      case "JSON_ARRAYAGG":
        return call(before(given, "SEPARATOR", "LIMIT"));
      case "JSON_TABLE":
        return call(before(given, ","));
      case "JSON_VALUE":
      case "CHAR":
        return call(before(given, "RETURNING", "USING"));
      case "TRIM": {
        const parts = withCommas(given, "FROM").filter(
          (part) => !["LEADING", "TRAILING", "BOTH"].includes(wordOf(part)),
        );
        return call(parts[0] === COMMA ? parts.slice(1) : parts);
      }
      case "SUBSTRING":
      case "SUBSTR":
      case "MID":
      case "POSITION":
        return call(withCommas(given, "FROM", "FOR", ...(name === "POSITION" ? ["IN"] : [])));
      default:
        return name === "ROW" ? `ROW(${this.#inner(given)})` : call(given);
    }
  }

  #inner(parts: Part[]): string {
    return new Speller(parts, this.#mode).spell();
  }

  #peek(ahead = 0): Part | undefined {
    return this.#parts[this.#place + ahead];
  }

  #skip(count: number, text = ""): string {
    this.#place += count;
    return text;
  }
}

export const respell = (text: string, mode: Mode): string => new Speller(nest(tokensOf(text, mode)), mode).spell();
