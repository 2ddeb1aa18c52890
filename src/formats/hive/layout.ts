// Hive's default text format, LazySimpleSerDe: one separator for each level of nesting, and no quotes.
import type { HiveTextSpec } from "../../api/format.ts";
import { at } from "../../core/collections.ts";
import { invalidRecord, invalidSpec } from "../../core/fault.ts";
import { type Document, setOwn, type Value } from "../../core/json.ts";
import { plural } from "../../core/units.ts";
import { type FromLocal, localTimesIn } from "../../core/zones.ts";
import { type DecodeText, type Layout, textDecoder } from "../decoding.ts";
import { regularity, type Sample, topRows, USUAL_DELIMITERS, wrongDelimiter } from "../delimited/top-rows.ts";
import { utf8Of } from "../exact-values.ts";
import { LF, lineFraming } from "../framing.ts";
import { keyText } from "../map-keys.ts";
import { columnsOf, type HiveField, type HiveType, isPrimitive, parseHiveType } from "./types.ts";
import { primitiveReader } from "./values.ts";

type Read = (text: string) => Value;

const PATH = "spec.source.format.hiveText";
/** Hive's separators from the fourth level of nesting on: control characters other than tab, LF, FF, CR and ESC. */
const DEEPER_SEPARATORS = [4, 5, 6, 7, 8, 11, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 28, 29, 30, 31];
const ESCAPED: Record<string, string> = { n: "\n", r: "\r" };

class RowSyntax {
  readonly #spec: HiveTextSpec;
  readonly #separators: string[];
  readonly #fromLocal: FromLocal;
  readonly #decodeValue?: (bytes: string) => string;

  /** `decodeValue` is for rows that are split before they are decoded. */
  constructor(spec: HiveTextSpec, fromLocal: FromLocal, decodeValue?: (bytes: string) => string) {
    this.#decodeValue = decodeValue;
    this.#fromLocal = fromLocal;
    this.#spec = spec;
    const declared = [spec.fieldDelimiter, spec.collectionDelimiter, spec.mapKeyDelimiter];
    this.#separators = [...declared, ...DEEPER_SEPARATORS.map((code) => String.fromCharCode(code))];
  }

  struct(fields: HiveField[], level: number, column?: string): (text: string) => Document {
    const split = this.#splitter(level);
    const readers = fields.map(({ name, type }) => ({ name, read: this.#value(type, level + 1, column ?? name) }));
    return (text) => {
      const parts = split(text);
      if (parts.length > fields.length && parts.slice(fields.length).some((part) => part !== "")) {
        const subject = column === undefined ? "The row" : `A struct in column "${column}"`;
        throw invalidRecord(`${subject} has ${plural(parts.length, "field")}, but its type has ${fields.length}.`);
      }
      const document: Document = {};
      readers.forEach(({ name, read }, index) => {
        // Files that are older than a column lack it.
        setOwn(document, name, index < parts.length ? read(at(parts, index)) : null);
      });
      return document;
    };
  }

  #value(type: HiveType, level: number, column: string): Read {
    const [read, { nullValue }] = [this.#present(type, level, column), this.#spec];
    return (text) => (text === nullValue ? null : read(text));
  }

  #present(type: HiveType, level: number, column: string): Read {
    if (isPrimitive(type)) {
      const [read, decode] = [primitiveReader(type.kind, column, this.#fromLocal), this.#decodeValue];
      return this.#unescaping(decode ? (bytes) => read(decode(bytes)) : read);
    }
    if (type.kind === "struct") return this.struct(type.fields, level, column);
    if (type.kind === "uniontype") {
      const options = type.options.map((option) => this.#value(option, level + 1, column));
      const cut = this.#splitter(level, 2);
      return (text) => {
        const [tag, value] = cut(text);
        const read = options[Number(tag)];
        if (!read || value === undefined) throw invalidRecord(`A union in column "${column}" has no valid tag.`);
        return read(value);
      };
    }
    const split = this.#splitter(level);
    const items = (text: string): string[] => (text === "" ? [] : split(text));
    if (type.kind === "array") {
      const read = this.#value(type.element, level + 1, column);
      return (text) => items(text).map(read);
    }
    const cut = this.#splitter(level + 1, 2);
    const [readKey, read] = [this.#value(type.key, level + 2, column), this.#value(type.value, level + 2, column)];
    return (text) => {
      const map: Document = {};
      for (const [key = "", value] of items(text).map(cut)) {
        const name = keyText(readKey(key));
        if (!Object.hasOwn(map, name)) setOwn(map, name, value === undefined ? null : read(value));
      }
      return map;
    };
  }

  /** Escapes stay in the parts, since deeper levels need them too. */
  #splitter(level: number, maxParts = Infinity): (text: string) => string[] {
    const [separator, { escape }] = [this.#separators[level], this.#spec];
    if (separator === undefined) throw invalidSpec(`${PATH}.columns`, "a type is nested too deeply for text.");
    return (text) => {
      if (maxParts === Infinity && !(escape && text.includes(escape))) return text.split(separator);
      const parts = [];
      let start = 0;
      for (let index = 0; index < text.length && parts.length + 1 < maxParts; index++) {
        if (text[index] === escape) {
          index++;
        } else if (text[index] === separator) {
          parts.push(text.slice(start, index));
          start = index + 1;
        }
      }
      return [...parts, text.slice(start)];
    };
  }

  #unescaping(read: Read): Read {
    const { escape } = this.#spec;
    if (!escape) return read;
    const pattern = new RegExp(`\\u{${escape.charCodeAt(0).toString(16)}}(.)`, "gsu");
    return (text) => read(text.replace(pattern, (_, next: string) => ESCAPED[next] ?? next));
  }
}

const DELIMITERS = ["fieldDelimiter", "collectionDelimiter", "mapKeyDelimiter", "escape"] as const;
const isByte = (delimiter = ""): boolean => /^-\d/.test(delimiter);

/** A byte above 127 is not UTF-8, so rows that it delimits are split as Latin-1, and each value is then decoded. */
function rowReader(
  spec: HiveTextSpec,
  columns: HiveField[],
  decode: DecodeText,
  fromLocal: FromLocal,
): Layout["document"] {
  if (!DELIMITERS.some((name) => isByte(spec[name]))) {
    const read = new RowSyntax(spec, fromLocal).struct(columns, 0);
    return (bytes) => read(decode(bytes));
  }
  const inBytes = { ...spec, nullValue: Buffer.from(spec.nullValue).toString("latin1") };
  for (const name of DELIMITERS) {
    if (isByte(spec[name])) inBytes[name] = String.fromCharCode(256 + Number(spec[name]));
    else if (/\P{ASCII}/u.test(spec[name] ?? "")) {
      throw invalidSpec(`${PATH}.${name}`, "must be ASCII or a byte, since another delimiter is a byte.");
    }
  }
  const read = new RowSyntax(inBytes, fromLocal, (bytes) => utf8Of(Buffer.from(bytes, "latin1"))).struct(columns, 0);
  return (bytes) => read(bytes.toString("latin1"));
}

/** A row may lack its last columns, so with the wrong delimiter a whole line would go into the first column. */
export function refuseOtherFieldDelimiter(spec: HiveTextSpec, sample: Sample, from: number, newline: number): void {
  const { fieldDelimiter: declared, columns } = spec;
  if (columns.length < 2 || sample.bytes.includes(isByte(declared) ? 256 + Number(declared) : declared, from)) return;
  const other = [...USUAL_DELIMITERS, "\u0001"].find((delimiter) => {
    const rows = topRows(sample, from, { delimiter, newline, quote: "", escape: "" });
    return rows.length > 1 && regularity(rows, columns.length) === 1;
  });
  if (other) throw wrongDelimiter(other, declared, "Change fieldDelimiter, or the table's field.delim.");
}

/** Throws for whatever is wrong with the spec. */
export function hiveTextLayout(
  spec: HiveTextSpec,
  encoding: string,
  dataStart: number,
  timeZone?: string,
  newline = LF,
): Layout {
  const columns = spec.columns.map(({ name, type }, index) => ({
    name,
    type: parseHiveType(type, `${PATH}.columns[${index}].type`),
  }));
  if (new Set(columns.map(({ name }) => name)).size < columns.length) {
    throw invalidSpec(`${PATH}.columns`, "names a column twice.");
  }
  return {
    // Spaces and tabs are values here, and so is an empty line in a table of one column.
    framing: { ...lineFraming(newline), isIgnored: (_, start, end) => start === end && columns.length > 1 },
    dataStart,
    columns: columnsOf(columns),
    document: rowReader(spec, columns, textDecoder(encoding), localTimesIn(timeZone)),
  };
}
