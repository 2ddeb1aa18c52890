// SQL as pieces of text and values. A value is always bound, and never becomes text.
import { at } from "../../core/collections.ts";
import { invalidSpec } from "../../core/fault.ts";
import type { Column, Database } from "./database.ts";

export interface Bound {
  column: Column;
  text: string;
}

export type Sql = (string | Bound)[];

/** A string within the template is SQL itself: a quoted identifier, a number, or the user's own query. */
export function sql(parts: TemplateStringsArray, ...inserts: (string | number | Sql)[]): Sql {
  return parts.flatMap((part, index) => {
    const insert = inserts[index] ?? "";
    return [part, ...(Array.isArray(insert) ? insert : [String(insert)])];
  });
}

export const bound = (column: Column, text: string): Sql => [{ column, text }];

export function joined(pieces: Sql[], separator: string): Sql {
  return pieces.flatMap((piece, index) => (index === 0 ? piece : [separator, ...piece]));
}

export function where(...conditions: (Sql | undefined)[]): Sql {
  return sql`WHERE ${joined(
    conditions.filter((condition) => condition !== undefined).map((condition) => sql`(${condition})`),
    " AND ",
  )}`;
}

/** The newline ends a comment on the query's last line. */
export const subquery = (query: string): string => `(\n${query.replace(/;\s*(--.*\s*)*$/, "")}\n) AS q`;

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
  readonly #comparesRows: boolean;

  constructor(database: Database, columns: Column[]) {
    this.columns = columns;
    this.#names = columns.map(({ name }) => `q.${database.identifier(name)}`);
    this.#comparesRows = database.comparesRows;
    this.list = this.#names.join(", ");
    this.present = [this.#names.map((name) => `${name} IS NOT NULL`).join(" AND ")];
    this.absent = [this.#names.map((name) => `${name} IS NULL`).join(" OR ")];
  }

  after(cells: string[]): Sql {
    if (this.#comparesRows) return sql`(${this.list}) > (${this.#values(cells)})`;
    const from = (index: number): Sql => {
      const [name, value] = [at(this.#names, index), bound(at(this.columns, index), at(cells, index))];
      return index === cells.length - 1
        ? sql`${name} > ${value}`
        : sql`${name} >= ${value} AND (${name} > ${value} OR ${from(index + 1)})`;
    };
    return from(0);
  }

  among(keys: string[][]): Sql {
    return sql`(${this.list}) IN (${joined(
      keys.map((cells) => sql`(${this.#values(cells)})`),
      ", ",
    )})`;
  }

  #values(cells: string[]): Sql {
    return joined(
      cells.map((cell, index) => bound(at(this.columns, index), cell)),
      ", ",
    );
  }
}
