import { isUtf8 } from "node:buffer";
import type { DelimitedSpec } from "../../api/format.ts";
import { invalidRecord, unreadableFile } from "../../core/fault.ts";
import { blankDocuments, type Document, setOwn } from "../../core/json.ts";
import { plural } from "../../core/units.ts";
import { type Layout, notEncodedAs, textDecoder } from "../decoding.ts";
import { type Dialect, fieldSplitter, rowFraming } from "./dialect.ts";
import {
  findHeader,
  type Header,
  paddingOf,
  recogniseDelimiter,
  regularity,
  type Row,
  type Sample,
  topRows,
  USUAL_DELIMITERS,
  wrongDelimiter,
} from "./top-rows.ts";

export function pastLines({ bytes, complete }: Sample, from: number, count: number, newline: number): number {
  let at = from;
  for (let line = 0; line < count; line++) {
    at = bytes.indexOf(newline, at) + 1;
    if (at > 0) continue;
    if (complete) return bytes.length;
    throw unreadableFile(`The lines above its records are longer than ${sampleSize(bytes)}.`);
  }
  return at;
}

const sampleSize = (bytes: Buffer): string => `${Math.floor(bytes.length / 1024)} KiB`;

function refuseOtherDelimiter(rowsWith: (delimiter: string) => Row[], declared: string): void {
  if (regularity(rowsWith(declared)) > 0.5 || rowsWith(declared)[0]?.fields.length !== 1) return;
  const other = USUAL_DELIMITERS.find((delimiter) => regularity(rowsWith(delimiter)) === 1);
  if (other) throw wrongDelimiter(other, declared, "Change or remove the delimiter in the spec.");
}

function checkHeader({ row, names }: Header, { bytes, complete, encoding }: Sample, spec: DelimitedSpec): void {
  if (spec.header && !row && !complete) throw unreadableFile(`It has no header row in its first ${sampleSize(bytes)}.`);
  if (row && encoding === "utf-8" && !isUtf8(bytes.subarray(row.start, row.end))) {
    throw unreadableFile(notEncodedAs(encoding));
  }
  const repeated = Map.groupBy(names.keys(), (column) => names[column])
    .entries()
    .find(([name, columns]) => name && columns.length > 1);
  if (repeated) {
    const [first = 0, second = 0] = repeated[1];
    throw unreadableFile(
      `Its columns ${first + 1} and ${second + 1} have the same name. Use skipLines and name the columns.`,
    );
  }
  if (row && spec.overflowColumn && !names.includes(spec.overflowColumn)) {
    throw unreadableFile(`Its header has no column "${spec.overflowColumn}", which overflowColumn names.`);
  }
}

function rowReader(names: Header["names"], dialect: Dialect, overflowColumn?: string): (row: string) => Document {
  const split = fieldSplitter(dialect);
  const overflow = overflowColumn ? names.indexOf(overflowColumn) : -1;
  const joint = dialect.padded ? `${dialect.delimiter} ` : dialect.delimiter;
  const kept = names.flatMap((name, column) => (name === undefined ? [] : { name, column }));
  const blank = blankDocuments(kept.map(({ name }) => name));
  return (row) => {
    const fields = split(row);
    const surplus = fields.length - names.length;
    if (surplus > 0 && overflow >= 0) {
      fields.splice(overflow, surplus + 1, fields.slice(overflow, overflow + surplus + 1).join(joint));
    } else if (surplus < 0 || (surplus > 0 && fields.slice(names.length).some((field) => field !== ""))) {
      const remedy = surplus > 0 ? " Quote values that hold the delimiter, or set overflowColumn." : "";
      const found = `${plural(fields.length, "field")} separated by ${JSON.stringify(dialect.delimiter)}`;
      throw invalidRecord(`The row has ${found}, but there are ${plural(names.length, "column")}.${remedy}`);
    }
    const document = blank();
    for (const { name, column } of kept) setOwn(document, name, fields[column] ?? "");
    return document;
  };
}

export function delimitedLayout(spec: DelimitedSpec, sample: Sample, newline: number): Layout {
  // Excel's own way to declare a delimiter.
  const announced = /^\uFEFF?sep=([^\r\n])[\r\n]/i.exec(sample.bytes.toString("utf8", 0, 16))?.[1];
  const top = pastLines(sample, 0, Math.max(spec.skipLines, announced ? 1 : 0), newline);
  const dialectWith = (delimiter: string): Dialect => ({
    delimiter,
    newline,
    quote: spec.quote,
    escape: spec.escape || spec.quote,
  });
  const rowsWith = (delimiter: string): Row[] => topRows(sample, top, dialectWith(delimiter));

  const declared = announced ?? spec.delimiter;
  if (declared !== undefined && spec.columns?.length !== 1) refuseOtherDelimiter(rowsWith, declared);
  const delimiter = declared ?? recogniseDelimiter(rowsWith, spec.header ? undefined : spec.columns?.length);
  const dialect = { ...dialectWith(delimiter), padded: spec.header ? paddingOf(rowsWith, delimiter) : undefined };
  const header = findHeader(topRows(sample, top, dialect), spec, declared !== undefined || delimiter === ",");
  checkHeader(header, sample, spec);

  const { row, names } = header;
  const framing = rowFraming(dialect);
  // Files that were concatenated repeat their header.
  const repeated = row && names.length > 1 ? sample.bytes.subarray(row.start, row.end) : undefined;
  const [decode, read] = [textDecoder(sample.encoding), rowReader(names, dialect, spec.overflowColumn)];
  return {
    framing: {
      ...framing,
      isIgnored: (bytes, start, end) =>
        framing.isIgnored(bytes, start, end) ||
        (end - start === repeated?.length && repeated.compare(bytes, start, end) === 0),
    },
    dataStart: row ? pastLines(sample, row.end, 1, newline) : top,
    columns: names.filter((name) => name !== undefined).map((name) => ({ name })),
    document: (bytes) => read(decode(bytes)),
  };
}
