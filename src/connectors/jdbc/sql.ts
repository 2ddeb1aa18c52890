// Builds statements, and pages through rows by their keys.
import { at } from "../../core/collections.ts";
import { invalidSpec } from "../../core/fault.ts";
import { joinedKey } from "../../core/records.ts";
import type { Column, Database, Sql } from "./database.ts";

/** Keeps a list of keys within every server's limit on parameters. */
export const KEYS_PER_STATEMENT = 1000;

export interface Key {
  cells: string[];
  /** The document's default id. */
  name: string;
}

/** A string within the template is SQL itself: a quoted identifier, a number, or the user's own query. */
export function sql(parts: TemplateStringsArray, ...inserts: (string | number | Sql)[]): Sql {
  return parts.flatMap((part, index) => {
    const insert = inserts[index] ?? "";
    return [part, ...(Array.isArray(insert) ? insert : [String(insert)])];
  });
}

export const bound = (column: Column, text: string): Sql => [{ column, text }];

export const listOf = (pieces: Sql[], separator = ", "): Sql =>
  pieces.flatMap((piece, index) => (index === 0 ? piece : [separator, ...piece]));

export function where(...conditions: (Sql | undefined)[]): Sql {
  const given = conditions.filter((condition) => condition !== undefined).map((condition) => sql`(${condition})`);
  return sql`WHERE ${listOf(given, " AND ")}`;
}

const QUOTED_OR_FINAL_SEMICOLON = /'[^']*'|"[^"]*"|;(?=\s*(--|$))/g;

/** Only comments may follow it. One pattern over the whole text would backtrack through each comment in the middle. */
function withoutFinalSemicolon(query: string): string {
  const lines = query.split(/(?<=[\n\r])/);
  const last = lines.findLastIndex((line) => !/^\s*(--|$)/.test(line));
  const semicolon = lines[last]?.matchAll(QUOTED_OR_FINAL_SEMICOLON).find(([text]) => text === ";")?.index;
  return semicolon === undefined ? query : lines.slice(0, last).join("") + at(lines, last).slice(0, semicolon);
}

/** The newline ends a comment on the query's last line. */
export const subquery = (query: string): string => `(\n${withoutFinalSemicolon(query)}\n) AS q`;

/** The columns of a table or a `subquery`. It reads no row. */
export const columnsOf = (database: Database, from: string, path: string): Promise<Column[]> =>
  database.describe(database.limit(sql`SELECT * FROM ${from}`, 0), path);

export function refuseRepeatedNames(columns: Column[], path: string): void {
  const repeated = columns.find(({ name }, position) => columns.findIndex((other) => other.name === name) < position);
  if (repeated) throw invalidSpec(path, `two columns are called "${repeated.name}". Rename one with AS.`);
}

/** An exact name first, then one in another letter case. */
export function columnNamed(columns: Column[], name: string, path: string): Column {
  const column =
    columns.find((each) => each.name === name) ??
    columns.find((each) => each.name.toLowerCase() === name.toLowerCase());
  if (column) return column;
  throw invalidSpec(path, `there is no column "${name}" among ${columns.map((each) => each.name).join(", ")}.`);
}

/** Columns that rows are ordered and paged by. */
export class Keyset {
  readonly columns: Column[];
  /** For SELECT, GROUP BY and ORDER BY. */
  readonly list: string;
  readonly present: Sql;
  readonly absent: Sql;
  readonly #names: string[];
  readonly #database: Database;

  constructor(database: Database, columns: Column[]) {
    this.columns = columns;
    this.#names = columns.map(({ name }) => `q.${database.identifier(name)}`);
    this.#database = database;
    this.list = this.#names.join(", ");
    this.present = [this.#names.map((name) => `${name} IS NOT NULL`).join(" AND ")];
    this.absent = [this.#names.map((name) => `${name} IS NULL`).join(" OR ")];
  }

  get hash(): string {
    return this.#database.hash(this.#names);
  }

  /** Several columns are joined by colons, with any colon or backslash of their own escaped. */
  keyOf(cells: string[]): Key {
    if (cells.length === 1 && this.columns[0]?.kind !== "instant") return { cells, name: at(cells, 0) };
    const parts = this.columns.map((column, index) => {
      // An instant's text depends on the session's zone.
      const decoded = column.kind === "instant" ? column.decode(at(cells, index)) : undefined;
      return typeof decoded === "string" ? decoded : at(cells, index);
    });
    return { cells, name: parts.length === 1 ? at(parts, 0) : joinedKey(parts) };
  }

  /** The reverse of `keyOf`. */
  keyNamed(name: string): Key {
    const escaped = [...`${name}:`.matchAll(/((?:\\.|[^\\:])*):/gs)].map((match) => at(match, 1));
    const parts = this.columns.length === 1 ? [name] : escaped.map((part) => part.replace(/\\(.)/gs, "$1"));
    const cells = parts.map((part, index) => {
      if (this.columns[index]?.kind !== "instant" || Number.isNaN(Date.parse(part))) return part;
      // `timeText` keeps only milliseconds, so the name's own fraction is put back.
      return this.#database.timeText(Date.parse(part)).replace(/\.\d+/, /\.\d+/.exec(part)?.[0] ?? "");
    });
    return { cells, name };
  }

  after(cells: string[]): Sql {
    if (this.#database.comparesRows) return sql`(${this.list}) > (${this.#values(cells)})`;
    const from = (index: number): Sql => {
      const [name, value] = [at(this.#names, index), bound(at(this.columns, index), at(cells, index))];
      return index === cells.length - 1
        ? sql`${name} > ${value}`
        : sql`${name} >= ${value} AND (${name} > ${value} OR ${from(index + 1)})`;
    };
    return from(0);
  }

  among(keys: Key[]): Sql {
    return sql`(${this.list}) IN (${listOf(keys.map(({ cells }) => sql`(${this.#values(cells)})`))})`;
  }

  #values(cells: string[]): Sql {
    return listOf(cells.map((cell, index) => bound(at(this.columns, index), cell)));
  }
}
