import type { FormatSpec } from "../api/format.ts";
import { at } from "../core/collections.ts";
import { invalidSpec } from "../core/fault.ts";
import { free } from "../core/memory.ts";
import { type Records, recordTooLarge } from "../core/records.ts";
import { codecOf } from "./compression/streams.ts";
import { Content } from "./content.ts";
import { canonicalEncoding, jsonLayout, type Layout, textLayout } from "./decoding.ts";
import { delimitedLayout, pastLines } from "./delimited/layout.ts";
import { CR, frames, type Frames, LF } from "./framing.ts";
import { hiveTextLayout, refuseOtherFieldDelimiter } from "./hive/layout.ts";
import type { ReadOptions, RecordFile, Shape } from "./reader.ts";
import { HEAD_BYTES, type StoredFile } from "./stored-file.ts";

const PATH = "spec.source.format";
/** Other encodings are converted to UTF-8 first, since in them an ASCII byte can be part of another character. */
const FRAMED_AS_STORED = /^(utf-8|iso-8859-.*|windows-.*|koi8-.*|ibm866|macintosh)$/;

function declaredEncoding(format: FormatSpec): string {
  const { encoding = "utf-8" } = format.jsonLines ?? format.text ?? format.delimited ?? {};
  return canonicalEncoding(encoding, `${PATH}.${Object.keys(format).join()}.encoding`);
}

export function checkFormat(format: FormatSpec): void {
  declaredEncoding(format);
  if (format.text) textLayout(format.text, "utf-8", LF);
  if (format.hiveText) hiveTextLayout(format.hiveText, "utf-8", 0);
  const { columns, overflowColumn, delimiter, quote } = format.delimited ?? {};
  if (columns && new Set(columns).size < columns.length) {
    throw invalidSpec(`${PATH}.delimited.columns`, "names a column twice.");
  }
  if (overflowColumn && columns && !columns.includes(overflowColumn)) {
    throw invalidSpec(`${PATH}.delimited.overflowColumn`, "is not one of the columns.");
  }
  if (quote && delimiter?.includes(quote)) {
    throw invalidSpec(`${PATH}.delimited.delimiter`, "holds the quote character.");
  }
  if (delimiter === String.raw`\t`) {
    throw invalidSpec(`${PATH}.delimited.delimiter`, String.raw`write a tab in double quotes: "\t".`);
  }
}

export async function contentOf(file: StoredFile, format: FormatSpec): Promise<{ content: Content; encoding: string }> {
  const declared = declaredEncoding(format);
  const hasAsciiDelimiter = /^\p{ASCII}*$/u.test(format.delimited?.delimiter ?? "");
  const asStored = declared === "utf-8" || (FRAMED_AS_STORED.test(declared) && hasAsciiDelimiter);
  const content = new Content(file, await codecOf(file), asStored ? undefined : declared);
  return { content, encoding: asStored ? declared : "utf-8" };
}

/** Excel for Mac ends lines with a lone CR, and may still put LF inside a quoted cell. */
function newlineOf(head: Buffer): number {
  return /^[^\r\n]*\r+[^\r\n]/.test(head.toString("latin1")) &&
    !head.includes("\r\n") &&
    head.lastIndexOf(CR) > head.lastIndexOf(LF)
    ? CR
    : LF;
}

function layoutOf({ format, timeZone }: ReadOptions, bytes: Buffer, encoding: string): Layout {
  const sample = { bytes, encoding, complete: bytes.length < HEAD_BYTES };
  const newline = newlineOf(bytes);
  if (format.hiveText) {
    const dataStart = pastLines(sample, 0, format.hiveText.skipLines, newline);
    refuseOtherFieldDelimiter(format.hiveText, sample, dataStart, newline);
    return hiveTextLayout(format.hiveText, encoding, dataStart, timeZone, newline);
  }
  if (format.text) return textLayout(format.text, encoding, newline);
  return format.delimited ? delimitedLayout(format.delimited, sample, newline) : jsonLayout(bytes, encoding, newline);
}

function shaped(layout: Layout, shape?: Shape): Layout {
  if (!shape) return layout;
  return {
    ...layout,
    checkJson: undefined,
    columns: shape.columns(layout.columns),
    document: (bytes) => shape.document(layout.document(bytes)),
  };
}

function recordsOf(cut: Frames, id: Records["id"], layout: Layout, path: string): Records {
  const { bytes, offset, starts, ends, oversize, freeable } = cut;
  const { checkJson } = layout;
  const raw = (record: number): Buffer => bytes.subarray(starts[record], ends[record]);
  const records = {
    count: starts.length,
    id,
    raw,
    columnsOf: layout.columns && (() => layout.columns),
    releaseEarlier: () => free(freeable),
    meta: (record: number) => ({ path, offset: offset + at(starts, record) }),
  };
  if (oversize) return { ...records, truncated: true, document: refuseOversize };
  const json = (record: number): Buffer => {
    const line = raw(record);
    checkJson?.(line);
    return line;
  };
  return { ...records, document: (record) => layout.document(raw(record)), ...(checkJson && { json }) };
}

function refuseOversize(): never {
  throw recordTooLarge();
}

/** Opens a file of JSON, or of plain, delimited or Hive text. */
export async function openTextFile(file: StoredFile, options: ReadOptions, shape?: Shape): Promise<RecordFile> {
  const { content, encoding } = await contentOf(file, options.format);
  const layout = shaped(layoutOf(options, await content.head(), encoding), shape);
  const { framing, dataStart } = layout;
  return {
    splittable: content.seekable,
    async *pieces(boundary, { from }, limits) {
      const known = Math.max(boundary.offset, dataStart);
      // If records can span lines, the only way to find the next one is to read on from a known boundary.
      const midLine = from > known && !framing.multiline;
      const offset = midLine ? from - 1 : known;
      const splitSize = content.seekable ? limits.splitSize : Infinity;
      for await (const cut of frames(content.read(offset), { offset, midLine }, framing, { ...limits, splitSize })) {
        yield {
          offset: cut.offset,
          next: { offset: cut.next },
          count: cut.starts.length,
          bytes: cut.next - cut.offset,
          storedOffset: content.seekable ? cut.next : content.storedOffset,
          provisional: cut.provisional,
          records: (id) => recordsOf(cut, id, layout, file.path ?? ""),
        };
      }
    },
  };
}
