// The first rows of a file, from which its delimiter is recognised.
import { at } from "../../core/collections.ts";
import { isBlamedOn, unreadableFile } from "../../core/fault.ts";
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
export function filled({ fields }: Row): number {
  return fields.findLastIndex((field) => field.trim() !== "") + 1;
}

/** The share of rows that have the expected number of fields, or else the commonest number above one. */
export function regularity(rows: Row[], expected?: number): number {
  const widths = rows.map(({ fields }) => fields.length).filter((width) => (expected ? width === expected : width > 1));
  const groups = Map.groupBy(widths, (width) => width).values();
  return Math.max(0, ...groups.map((group) => group.length / rows.length));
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
