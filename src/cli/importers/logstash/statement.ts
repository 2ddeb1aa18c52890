// Turns a jdbc input's statement, which asks for what is new, into a query for every row that belongs in the index.
const PAGING = /\sLIMIT\s+(?::size\s+OFFSET\s+:offset|:offset\s*,\s*:size)\s*;?$/i;
/** In a statement with :sql_last_value, this only limits the size of one poll. */
const BATCH = /\s(?:LIMIT\s+\d+|FETCH\s+(?:FIRST|NEXT)\s+\d+\s+ROWS?\s+ONLY)\s*;?$/i;

export const LITERAL_OR_COMMENT = /'(?:[^'\\]|\\[^])*'|"[^"]*"|`[^`]*`|--.*|\/\*[^]*?\*\//g;
const CLOCK =
  /\b(?:(?:now|sysdate|curdate|curtime|(?:clock|statement|transaction)_timestamp|timeofday)\s*\(|unix_timestamp\s*\(\s*\)|age\s*\([^,()]*\)|(?:current_|utc_|local)(?:date|time|timestamp)\b)|'(?:now|today|yesterday|tomorrow)'/i;
/** A limit on the query's rows. `LIMIT 1)`, in a subquery, is not one. */
const CAP = /\b(?:LIMIT\s+(?!1\s*\))|OFFSET\s+|FETCH\s+(?:FIRST|NEXT)\s+)[\d:(]/i;
const PARAMETER = /(?<![:\w\]]):(?!sql_last_value)[a-z_]/i;

const CLAUSE_END = /[;)]|\b(?:(?:GROUP|ORDER)\s+BY|HAVING|LIMIT|OFFSET|FETCH|UNION|EXCEPT|INTERSECT|WINDOW)\b/gi;
export const COLUMN = /^(?:([\w"`]+)\.)?(["`]?)([\w ]+)\2$/;
/** The usual guard against rows of the second that is not over yet. */
const BEFORE_NOW = /^(.+?)\s*<=?\s*(?:now\(\)|current_timestamp(?:\(\))?)$/is;
/** Conditions that nest deeper are left as they are. */
const MAX_DEPTH = 16;

/** The text with its literals and comments, and all that is within parentheses, blanked out. Offsets stay the same. */
export function topLevelOf(text: string): string {
  let depth = 0;
  return text
    .replace(LITERAL_OR_COMMENT, (literal) => (/^[-/]/.test(literal) ? " " : "_").repeat(literal.length))
    .replace(/[()]|[^()]+/g, (piece) => {
      if (piece === "(") return depth++ === 0 ? piece : "_";
      if (piece === ")") return --depth <= 0 ? piece : "_";
      return depth > 0 ? "_".repeat(piece.length) : piece;
    });
}

export function splitAt(separator: RegExp, text: string): string[] {
  const top = topLevelOf(text).replace(/(?<=\bBETWEEN\s+\S+\s+)AND\b/gi, "___");
  let start = 0;
  const ends = [...top.matchAll(separator)].map(({ 0: found, index }) =>
    text.slice(start, (start = index + found.length) - found.length),
  );
  return [...ends, text.slice(start)].map((part) => part.trim());
}

/** Takes out each term for which `isDropped` holds. An OR goes only as a whole. Undefined if nothing is left. */
function without(condition: string, isDropped: (term: string) => boolean, depth = 0): string | undefined {
  if (depth > MAX_DEPTH) return condition;
  const inner = (part: string): string | undefined => without(part, isDropped, depth + 1);
  const alternatives = splitAt(/\bOR\b/gi, condition);
  if (alternatives.length > 1) {
    return alternatives.map(inner).every((rest) => rest === undefined) ? undefined : condition;
  }
  const terms = splitAt(/\bAND\b/gi, condition);
  if (terms.length > 1) return terms.flatMap((term) => inner(term) ?? []).join(" AND ") || undefined;
  if (!/^\((?!\s*SELECT\b)/i.test(condition) || !/^\(_*\)$/.test(topLevelOf(condition))) {
    return isDropped(condition) ? undefined : condition;
  }
  const rest = inner(condition.slice(1, -1).trim());
  return rest && `(${rest})`;
}

/** What a term such as `UNIX_TIMESTAMP(p.modified) > :sql_last_value` says has risen. */
function cursorIn(term: string): string | undefined {
  const [[greater = "", lower], [smaller = "", higher]] = [splitAt(/(?<![<-])>=?/g, term), splitAt(/<=?(?!>)/g, term)];
  const isLastValue = (side: string | undefined): boolean =>
    /:sql_last_value/.test(side ?? "") && !/\bSELECT\b/i.test(side ?? "");
  const cursor = isLastValue(lower) ? greater : isLastValue(smaller) ? higher : undefined;
  return cursor?.replace(/^(?:UNIX_TIMESTAMP\(|EXTRACT\(\s*EPOCH\s+FROM\s)([^()]+)\)$/i, "$1").trim();
}

export interface Statement {
  query: string;
  /** The expressions that it compared with :sql_last_value. */
  cursors: string[];
}

export function readStatement(statement: string): Statement {
  const unpaged = statement.replace(PAGING, "");
  if (!statement.includes(":sql_last_value")) return { query: unpaged.trimEnd(), cursors: [] };
  // Joining the terms again would put the later ones behind a line's comment.
  const whole = unpaged
    .replace(BATCH, "")
    .replace(LITERAL_OR_COMMENT, (text) => (text.startsWith("--") ? "" : text))
    .trimEnd();
  const top = topLevelOf(whole);
  const where = /\bWHERE\b/i.exec(top)?.index;
  if (where === undefined) return { query: whole, cursors: [] };
  const start = where + "WHERE".length;
  const length = top
    .slice(start)
    .replace(/\(_*\)/g, (group) => "_".repeat(group.length))
    .search(CLAUSE_END);
  const end = length < 0 ? whole.length : start + length;

  const cursors = new Set<string>();
  const settled = without(whole.slice(start, end).trim(), (term) => {
    const cursor = cursorIn(term);
    if (cursor) cursors.add(cursor);
    return cursor !== undefined;
  });
  const rest = settled && without(settled, (term) => cursors.has(BEFORE_NOW.exec(term)?.[1] ?? ""));
  const parts = [whole.slice(0, where), rest && `WHERE ${rest}`, whole.slice(end).replace(/^;$/, "")];
  return { query: parts.flatMap((part) => part?.trim() || []).join(" "), cursors: [...cursors] };
}

/** A query that gives a cursor as a column, with that column's name. Undefined if the cursor cannot be added to it. */
export function selecting(query: string, cursor: string): { query: string; cursor: string } | undefined {
  const top = topLevelOf(query);
  const [select, from] = [/\bSELECT\b(\s+DISTINCT\b)?/i.exec(top), /\bFROM\b/i.exec(top)];
  if (!select || !from || /\b(UNION|EXCEPT|INTERSECT)\b/i.test(top)) return undefined;
  const items = splitAt(/,/g, query.slice(select.index + select[0].length, from.index));
  const [, table, , column] = COLUMN.exec(cursor) ?? [];
  if (column && items.some((item) => [cursor, "*", `${table ?? ""}.*`].includes(item))) {
    return { query, cursor: column };
  }
  if (/\bGROUP\s+BY\b/i.test(top)) return undefined;
  const added = `${query.slice(0, from.index).trimEnd()}, ${cursor} AS sync_cursor ${query.slice(from.index)}`;
  return { query: added, cursor: "sync_cursor" };
}

/** The ways in which a sync of this query would not hold what Logstash's index does. */
export function problemsOf(query: string): string[] {
  const code = query.replace(LITERAL_OR_COMMENT, (text) =>
    /^'(now|today|yesterday|tomorrow)'$/i.test(text) ? text : " ",
  );
  const problems: [RegExp, string][] = [
    [
      CLOCK,
      "reads the clock. A sync deletes the documents of rows that its query no longer gives, which Logstash never " +
        "does. Take the time out of source.query, and name the column that it tests as a cursor in source.changes.",
    ],
    [CAP, "limits its rows, and the index would hold only those. Take the limit out of source.query."],
    [/:sql_last_value/, "uses :sql_last_value in a way that is not carried over. Take it out of source.query."],
    [PARAMETER, "has a parameter. Write its value in source.query."],
  ];
  return problems.filter(([pattern]) => pattern.test(code)).map(([, problem]) => problem);
}
