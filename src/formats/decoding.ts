// Decodes the records of text files: their encodings, and the layouts of JSON and plain text.
import type { TextSpec } from "../api/format.ts";
import { invalidRecord, invalidSpec } from "../core/fault.ts";
import { type Document, isDocument, parseRecordJson, type Value } from "../core/json.ts";
import type { Column } from "../core/records.ts";
import { type Framing, lineFraming } from "./framing.ts";
import { isJsonObject } from "./json-syntax.ts";
import { isJsonLines, JSON_VALUES } from "./json-values.ts";
import { multilineFraming, withPlainLineBreaks } from "./multiline.ts";

export type DecodeText = (bytes: Buffer) => string;

/** How one text file's bytes become documents. It is chosen once, from the spec and the file's first bytes. */
export interface Layout {
  framing: Framing;
  /** Where the records begin, below any title and header. */
  dataStart: number;
  columns?: readonly Column[];
  document(bytes: Buffer): Document;
  /** Throws unless the bytes can go into a bulk request as they are. */
  checkJson?: (bytes: Buffer) => void;
}

export function canonicalEncoding(label: string, path: string): string {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    throw invalidSpec(path, `"${label}" is not an encoding such as utf-8, windows-1252 or utf-16le.`);
  }
}

export function notEncodedAs(encoding: string): string {
  return `The text is not valid ${encoding}. Declare the file's encoding in spec.source.format, such as windows-1252.`;
}

export function textDecoder(encoding: string): DecodeText {
  const decoder = new TextDecoder(encoding, { fatal: true });
  return (bytes) => {
    try {
      return decoder.decode(bytes);
    } catch {
      throw invalidRecord(notEncodedAs(encoding));
    }
  };
}

function asObject(value: Value): Document {
  if (isDocument(value)) return value;
  throw invalidRecord("The record is JSON but not an object.");
}

export function jsonLinesLayout(encoding: string, newline: number): Layout {
  const decode = textDecoder(encoding);
  const document = (bytes: Buffer): Document => asObject(parseRecordJson(decode(bytes)));
  const checkJson = (bytes: Buffer): void => {
    // The slow path runs only to throw a fault with a useful message.
    if (!isJsonObject(bytes)) document(bytes);
  };
  return { framing: lineFraming(newline), dataStart: 0, document, ...(encoding === "utf-8" && { checkJson }) };
}

export function jsonLayout(head: Buffer, encoding: string, newline: number): Layout {
  const lines = jsonLinesLayout(encoding, newline);
  // A bulk request cannot hold an indented record as it is.
  return isJsonLines(head) ? lines : { ...lines, framing: JSON_VALUES, checkJson: undefined };
}

export function textLayout({ field, multiline }: TextSpec, encoding: string, newline: number): Layout {
  const decodeLine = textDecoder(encoding);
  const decode: DecodeText = multiline ? (bytes) => withPlainLineBreaks(decodeLine(bytes)) : decodeLine;
  return {
    framing: multiline ? multilineFraming(multiline, encoding, newline) : lineFraming(newline),
    dataStart: 0,
    columns: [{ name: field, type: "text" }],
    document: (bytes) => ({ [field]: decode(bytes) }),
  };
}
