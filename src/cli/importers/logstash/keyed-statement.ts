// Turns a statement that asks for one key's rows into a query for those of every key, which is what `lookup` takes.
import { COLUMN, LITERAL_OR_COMMENT, splitAt, topLevelOf } from "./statement.ts";

const PARAMETER = /(?<![:\w\]]):([a-z_]\w*)/gi;
const CLAUSES =
  /^(?<head>.*?\bSELECT\s+(?:DISTINCT\s+)?)(?<items>.*?)(?<from>\bFROM\b.*?)\bWHERE\b(?<where>.*?)(?:\bORDER\s+BY\b(?<order>.*?))?(?<one>\bLIMIT\s+1|\bFETCH\s+FIRST\s+(?:1\s+)?ROWS?\s+ONLY)?$/dis;
/** With any of these, the rows of one key would depend on those of the others. */
const ACROSS_ROWS = /\b(?:GROUP\s+BY|HAVING|UNION|EXCEPT|INTERSECT|LIMIT|OFFSET|FETCH|OVER|DISTINCT\s+ON)\b/i;
const AGGREGATE =
  /\b(?:count|sum|min|max|avg|every|group_concat|(?:bool|bit)_\w+|\w+agg|std\w*|var_\w+|variance)\s*\(/i;
const ALIAS = /(?:\sAS|(?<=[\w)"`']))\s+(["`]?)((?<=["`])[^"`]+|(?!END$)[a-z_]\w*)\1$/i;
/** An `=` that is no part of `<=`, `>=` or `!=`. */
const EQUALS = /(?<![<>!])=/g;
const MAX_LENGTH = 65_536;

export interface KeyedQuery {
  query: string;
  /** For each column of the key, the name of the parameter that it must equal. A `?` is named p0, p1 and so on. */
  key: Record<string, string>;
  /** The statement's own columns, if the query has more. */
  fields?: string[];
  orderBy?: string[];
  takesFirst: boolean;
}

const codeOf = (text: string): string => text.replace(LITERAL_OR_COMMENT, (literal) => "_".repeat(literal.length));
const hasParameter = (text: string): boolean => codeOf(text).search(PARAMETER) >= 0;
const columnOf = (expression: string): string | undefined => {
  const [, , quote, name] = COLUMN.exec(expression) ?? [];
  return quote || !name?.includes(" ") ? name : undefined;
};
const nameOfItem = (item: string): string | undefined => columnOf(item) ?? ALIAS.exec(item)?.[2];

/** The statement with no comments, and a name for each `?`. */
function normalized(statement: string): string {
  let count = 0;
  const pieces = new RegExp(`${LITERAL_OR_COMMENT.source}|\\?`, "g");
  const plain = statement.replace(pieces, (piece) =>
    piece === "?" ? `:p${count++}` : /^[-/]/.test(piece) ? " " : piece,
  );
  return plain.trim().replace(/;$/, "").trimEnd();
}

/** The other side of a term that says `… = :name`, with that name. */
function equalityIn(term: string): [string, string] | undefined {
  const sides = splitAt(EQUALS, /^\(_*\)$/.test(topLevelOf(term)) ? term.slice(1, -1) : term);
  const [parameter, other] = sides[0]?.startsWith(":") ? sides : sides.toReversed();
  const isPlain =
    sides.length === 2 && /^:\w+$/.test(parameter ?? "") && !/\b(NOT|OR|AND)\b/i.test(topLevelOf(other ?? ""));
  return isPlain && other && parameter ? [other, parameter.slice(1)] : undefined;
}

/** Undefined unless each parameter is compared with `=`, in a condition that only AND joins to the others. */
export function keyedQuery(statement: string): KeyedQuery | undefined {
  const text = normalized(statement);
  const top = topLevelOf(text);
  // The pattern backtracks, so it is tried only where it has a match.
  const spans =
    text.length <= MAX_LENGTH &&
    /\bSELECT\s/i.test(top) &&
    top
      .match(/\b(SELECT|FROM|WHERE)\b/gi)
      ?.join()
      .toUpperCase() === "SELECT,FROM,WHERE"
      ? CLAUSES.exec(top)?.indices?.groups
      : undefined;
  if (!spans) return undefined;
  const clause = (name: string): string => (spans[name] ? text.slice(...spans[name]).trim() : "");
  if (ACROSS_ROWS.test(top.slice(0, spans.one?.[0])) || AGGREGATE.test(codeOf(clause("items")))) return undefined;
  if (splitAt(/\bOR\b/gi, clause("where")).length > 1) return undefined;

  const items = splitAt(/,/g, clause("items"));
  const added: string[] = [];
  function selected(expression: string): string {
    const [column, table = ""] = [columnOf(expression), COLUMN.exec(expression)?.[1]];
    if (column && items.some((item) => [expression, "*", `${table}.*`].includes(item))) return column;
    added.push(`${expression} AS lookup_${added.length + 1}`);
    return `lookup_${added.length}`;
  }
  const key: KeyedQuery["key"] = {};
  const rest = splitAt(/\bAND\b/gi, clause("where")).filter((term) => {
    const [expression, parameter = ""] = equalityIn(term) ?? [];
    const name = expression && selected(expression);
    if (!name || name in key) return true;
    key[name] = parameter;
    return false;
  });
  const names = items.map(nameOfItem);
  const order = clause("order") ? splitAt(/,/g, clause("order")) : undefined;
  if (order?.some((term) => /\bNULLS\b/i.test(term))) return undefined;
  const orderBy = order?.map((term) => {
    const expression = term.replace(/\s(ASC|DESC)$/i, "").trim();
    const own = /^\d+$/.test(expression) ? names[Number(expression) - 1] : names.find((name) => name === expression);
    return `${own ?? selected(expression)}${/\sDESC$/i.test(term) ? " desc" : ""}`;
  });

  const where = rest.length > 0 ? ` WHERE ${rest.join(" AND ")}` : "";
  const query = `${clause("head")} ${[...items, ...added].join(", ")} ${clause("from")}${where}`;
  if (Object.keys(key).length === 0 || hasParameter(query)) return undefined;
  const fields = names.every((name) => name !== undefined) ? names : undefined;
  if (added.length > 0 && !fields) return undefined;
  return { query, key, fields: added.length > 0 ? fields : undefined, orderBy, takesFirst: spans.one !== undefined };
}
