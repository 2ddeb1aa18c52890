// Parses SQL, and finds the names in it.
import { type FuncCall, type Node, type ParseResult, parseSync, type RangeVar, type SelectStmt } from "libpg-query";
import { setFlagsFromString } from "node:v8";
import { type CatalogReader, wordsIn } from "./catalog.ts";

export const namesOf = (nodes: Node[] = []): string[] =>
  nodes.map((node) => ("String" in node ? (node.String.sval ?? "") : "*"));

export function selectIn(node?: Node): SelectStmt {
  if (node && "SelectStmt" in node) return node.SelectStmt;
  throw new Error("it is not a SELECT");
}

/**
 * The parser is WebAssembly, and V8 takes 100 MB to optimise its grammar, which is one huge function. Functions are
 * compiled when first called, so the flag keeps just the parser's from being optimised.
 */
function parse(text: string): ParseResult {
  setFlagsFromString("--wasm-tier-up-filter=0");
  try {
    return parseSync(text);
  } finally {
    setFlagsFromString("--wasm-tier-up-filter=-1");
  }
}

/** Throws if the text is not one SELECT. `isStored` says that the server printed it, as it does a view. */
export function parseSelect(reader: CatalogReader, text: string, isStored: boolean): SelectStmt {
  const [first, ...others] = parse(reader.respell(text, isStored)).stmts ?? [];
  return selectIn(others.length === 0 ? first?.stmt : undefined);
}

/** Calls `visit` with each field at any depth, and goes on into its value unless that returns true. */
export function walk(tree: unknown, visit: (field: string, value: unknown) => boolean): void {
  if (typeof tree !== "object" || tree === null) return;
  for (const [field, value] of Object.entries(tree)) if (!visit(field, value)) walk(value, visit);
}

export interface References {
  tables: string[];
  /** Functions and operators, each with its schema if it has one. */
  calls: string[][];
  /** Such as CURRENT_DATE, which is no function. */
  clocks: string[];
}

/** With more arguments than this, these do not read the clock. */
const CLOCK_ARGUMENTS = new Map([
  ["age", 1],
  ["unix_timestamp", 0],
]);
const CLOCK_WORD = /^(current_(date|time|timestamp)|localtime(stamp)?|utc_(date|time|timestamp))$/;
const CLOCK_LITERAL = /^\s*(now|today|tomorrow|yesterday)\s*$/i;

export function referencesIn(select: SelectStmt): References {
  const found: References = { tables: [], calls: [], clocks: [] };
  walk(select, (field, value) => {
    const node = { [field]: value } as Node;
    if (field === "RangeVar") found.tables.push((value as RangeVar).relname ?? "");
    if (field === "FuncCall") {
      const { funcname, args = [] } = value as FuncCall;
      const name = namesOf(funcname);
      if (args.length <= (CLOCK_ARGUMENTS.get(name.at(-1) ?? "") ?? Infinity)) found.calls.push(name);
    }
    if ("A_Expr" in node) found.calls.push(namesOf(node.A_Expr.name).slice(-1));
    if ("SQLValueFunction" in node) {
      const word = (node.SQLValueFunction.op ?? "").replace(/^SVFOP_|_N$/g, "").toLowerCase();
      if (CLOCK_WORD.test(word)) found.clocks.push(word);
    }
    if ("TypeCast" in node && /^(date|time)/.test(namesOf(node.TypeCast.typeName?.names).at(-1) ?? "")) {
      walk(node.TypeCast.arg, (inner, text) => {
        if (inner === "sval" && typeof text === "string" && CLOCK_LITERAL.test(text)) found.clocks.push(`'${text}'`);
        return inner === "ColumnRef";
      });
    }
    return false;
  });
  return found;
}

/** For text that cannot be parsed: whatever it might refer to. */
export function possibleReferencesIn(text: string): References {
  const words = [...new Set(wordsIn(text))];
  const beforeParentheses = text
    .split("(")
    .slice(0, -1)
    .map((part) => part.trimEnd().slice(-130));
  const called = new Set(
    beforeParentheses.flatMap((part) => wordsIn(/(["`])[^"`]+\1$|[\w$\P{ASCII}]+$/u.exec(part)?.[0] ?? "")),
  );
  return {
    tables: /\b(from|table)\b/i.test(text) ? words : [],
    calls: words.filter((word) => !/\w/.test(word) || called.has(word)).map((word) => [word]),
    clocks: words.filter((word) => CLOCK_WORD.test(word)),
  };
}
