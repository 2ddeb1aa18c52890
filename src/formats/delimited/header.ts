// Finds the row that names the columns, below whatever title a spreadsheet put above it.
import type { DelimitedSpec } from "../../api/format.ts";
import { excerpt, unreadableFile } from "../../core/fault.ts";
import { filled, type Row } from "./top-rows.ts";

export interface Header {
  row?: Row;
  /** One per column; undefined for a column that is not taken. */
  names: (string | undefined)[];
}

const folded = (name: string): string => name.trim().normalize().toLowerCase();
const shown = (row: Row): string => JSON.stringify(excerpt(row.fields.join(", "), 120));

function headerWithNames(rows: Row[], columns: string[]): Header | undefined {
  const wanted = new Map(columns.map((name) => [folded(name), name]));
  const row = rows.find(({ fields }) => new Set(fields.map(folded)).isSupersetOf(wanted));
  return row && { row, names: row.fields.map((field) => wanted.get(folded(field))) };
}

function headerByShape(rows: Row[], spec: DelimitedSpec, skipsTitles: boolean): Header {
  const isNarrowerThanMost = (row: Row, index: number): boolean => {
    const below = rows.slice(index + 1);
    return !spec.overflowColumn && below.filter((other) => filled(other) > filled(row)).length > below.length / 2;
  };
  const isTitle = (row: Row, index: number): boolean =>
    filled(row) === 1 && (skipsTitles || row.fields.length > 1) && isNarrowerThanMost(row, index);

  const index = rows.findIndex((row, position) => !isTitle(row, position));
  const row = rows[index];
  if (!row) return { names: [] };
  if (row.fields.length === 0) throw unreadableFile("Its header row has unbalanced quotes.");
  if (isNarrowerThanMost(row, index)) {
    const remedy = "If it is a title, set skipLines or name the columns; otherwise set the delimiter.";
    throw unreadableFile(`Its first row, ${shown(row)}, has fewer fields than the rows below it. ${remedy}`);
  }
  return { row, names: row.fields.slice(0, filled(row)).map((field, column) => field.trim() || `column${column + 1}`) };
}

/** `skipsTitles` is false when the delimiter was guessed, since a lone cell may then be the only column's name. */
export function findHeader(rows: Row[], spec: DelimitedSpec, skipsTitles: boolean): Header {
  const { columns } = spec;
  if (!columns) return headerByShape(rows, spec, skipsTitles);
  // A header that was not announced is still no record.
  const named = headerWithNames(
    spec.header || columns.length > 1 ? rows.slice(0, spec.header ? undefined : 1) : [],
    columns,
  );
  if (named) return named;
  if (!spec.header || !rows[0]) return { names: columns };
  throw unreadableFile(`No row at its top names all of ${excerpt(columns.join(", "))}. It begins ${shown(rows[0])}.`);
}
