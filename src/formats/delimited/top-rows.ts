// The first rows of a file, from which its delimiter and its header are recognised.
// A fault here reaches status, so it quotes no row: what is taken for a header may be a record.
import type { DelimitedSpec } from "../../api/format.ts";
import { at } from "../../core/collections.ts";
import { excerpt, type Fault, isBlamedOn, unreadableFile } from "../../core/fault.ts";
import { cutFrames } from "../framing.ts";
import { type Dialect, fieldSplitter, rowFraming } from "./dialect.ts";

export const USUAL_DELIMITERS = [",", ";", "\t", "|"];
const ROWS = { maxRecords: 50, maxBytes: Infinity, splitSize: Infinity };

export interface Sample {
  bytes: Buffer;
  /** Whether this is the whole file. */
  complete: boolean;
  encoding: string;
}

export interface Row {
  fields: string[];
  start: number;
  end: number;
}

export function topRows({ bytes, complete, encoding }: Sample, from: number, dialect: Dialect): Row[] {
  const { starts, ends } = cutFrames(bytes.subarray(from), 0, rowFraming(dialect), ROWS, complete);
  const [split, decoder] = [fieldSplitter(dialect), new TextDecoder(encoding)];
  return starts.map((offset, row) => {
    const [start, end] = [from + offset, from + at(ends, row)];
    try {
      return { start, end, fields: split(decoder.decode(bytes.subarray(start, end))) };
    } catch (error) {
      if (isBlamedOn("record", error)) return { start, end, fields: [] };
      throw error;
    }
  });
}

/** The number of fields, less the empty ones that pad a row. */
function filled({ fields }: Row): number {
  return fields.findLastIndex((field) => field.trim() !== "") + 1;
}

/** The share of rows that have the expected number of fields, or else the commonest number above one. */
export function regularity(rows: Row[], expected?: number): number {
  const widths = rows.map(({ fields }) => fields.length).filter((width) => (expected ? width === expected : width > 1));
  const groups = Map.groupBy(widths, (width) => width).values();
  return Math.max(0, ...groups.map((group) => group.length / rows.length));
}

export function wrongDelimiter(found: string, declared: string, remedy: string): Fault {
  return unreadableFile(
    `Its fields are separated by ${JSON.stringify(found)}, not ${JSON.stringify(declared)}. ${remedy}`,
  );
}

export function recogniseDelimiter(rowsWith: (delimiter: string) => Row[], width?: number): string {
  const scores = USUAL_DELIMITERS.map((delimiter) => {
    const rows = rowsWith(delimiter);
    // With a header, a delimiter that only some values hold is not the file's.
    const isPlausible =
      width !== undefined || at([...rows, { fields: [] }], 0).fields.length > 1 || regularity(rows) > 0.5;
    return isPlausible ? regularity(rows, width) : 0;
  });
  const best = USUAL_DELIMITERS.filter((_, index) => scores[index] === Math.max(...scores));
  if (best.length === 1 || width === 1 || Math.max(...scores) === 0) return at(best, 0);
  const choices = best.map((delimiter) => JSON.stringify(delimiter)).join(" or ");
  throw unreadableFile(`Its delimiter could be ${choices}. Set spec.source.format.delimited.delimiter.`);
}

/** People who type a table put a space after each comma of its header, and after most in its rows. */
export function paddingOf(rowsWith: (delimiter: string) => Row[], delimiter: string): Dialect["padded"] {
  const header = rowsWith(delimiter).find(({ fields }) => fields.length > 1);
  const spaced = rowsWith(`${delimiter} `).find(({ start }) => start === header?.start);
  const columns = header ? filled(header) : 0;
  return spaced && columns > 1 && filled(spaced) === columns ? { columns } : undefined;
}

export interface Header {
  row?: Row;
  /** One per column; undefined for a column that is not taken. */
  names: (string | undefined)[];
}

const folded = (name: string): string => name.trim().normalize().toLowerCase();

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
    throw unreadableFile(`Its first row has fewer fields than the rows below it. ${remedy}`);
  }
  return { row, names: row.fields.slice(0, filled(row)).map((field, column) => field.trim() || `column${column + 1}`) };
}

/**
 * Finds the row that names the columns, below any title that a spreadsheet put above it.
 * `skipsTitles` is false when the delimiter was guessed, since a lone cell may then be the only column's name.
 */
export function findHeader(rows: Row[], spec: DelimitedSpec, skipsTitles: boolean): Header {
  const { columns } = spec;
  if (!columns) return headerByShape(rows, spec, skipsTitles);
  // Even without `header: true`, a first row that names the columns is not a record.
  const named = headerWithNames(
    spec.header || columns.length > 1 ? rows.slice(0, spec.header ? undefined : 1) : [],
    columns,
  );
  if (named) return named;
  if (!spec.header || !rows[0]) return { names: columns };
  const found = new Set(rows[0].fields.map(folded));
  const lacking = columns.filter((name) => !found.has(folded(name)));
  throw unreadableFile(
    `No row at its top names all of ${excerpt(columns.join(", "))}. The first lacks ${excerpt(lacking.join(", "))}.`,
  );
}
