// CSV that is already in memory as text: a field's value, or a dictionary.
import type { SpecOf } from "../api/transforms.ts";
import { excerpt, invalidRecord } from "../core/fault.ts";
import { memoized } from "../core/memoized.ts";
import { type Extract, fieldWithin } from "./extraction.ts";

/** Null stands for a cell with nothing in it, not even quotes. */
type Cell = string | null;

function closingQuote(text: string, open: number, quote: string): number {
  let at = text.indexOf(quote, open + 1);
  while (at >= 0 && text[at + 1] === quote) at = text.indexOf(quote, at + 2);
  if (at < 0) throw invalidRecord(`The quote at ${JSON.stringify(excerpt(text.slice(open), 40))} is never closed.`);
  return at;
}

export function* rowsIn(text: string, separator: string, quote: string): Generator<Cell[], undefined> {
  const cellEnd = new RegExp(`${separator.replace(/[^\w ]/g, "\\$&")}|\\r\\n?|\\n|$`, "g");
  for (let at = 0, row: Cell[] = []; at < text.length || row.length > 0;) {
    const close = text[at] === quote ? closingQuote(text, at, quote) : undefined;
    cellEnd.lastIndex = close === undefined ? at : close + 1;
    const { index: end = text.length, 0: ending = "" } = cellEnd.exec(text) ?? {};
    if (close === undefined) row.push(text.slice(at, end) || null);
    else if (end === close + 1) row.push(text.slice(at + 1, close).replaceAll(quote + quote, () => quote));
    else throw invalidRecord(`Text follows the closing quote in ${JSON.stringify(excerpt(text.slice(at, end), 80))}.`);
    at = end + ending.length;
    if (ending === separator) continue;
    yield row;
    row = [];
  }
}

export function compileCsv({ columns = [], separator, quote, skipEmpty, target }: SpecOf<"csv">): Extract {
  const fieldAt = memoized((index: number) => fieldWithin(target, columns[index] ?? `column${index + 1}`), 10_000);
  return (text, emit) => {
    const rows = rowsIn(text, separator, quote);
    const cells = rows.next().value ?? [];
    if (rows.some((row) => row.some(Boolean))) {
      throw invalidRecord("It holds more than one row. Put a split step before this one.");
    }
    cells.forEach((cell, index) => {
      if (cell || !skipEmpty) emit(fieldAt(index), cell);
    });
  };
}
