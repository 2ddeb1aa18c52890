// Recognises a file's format, and samples its records.
import { posix } from "node:path";
import { format as formatSchema } from "../../api/format.ts";
import { range } from "../../core/collections.ts";
import { isBlamedOn } from "../../core/fault.ts";
import type { RecordFile } from "../../formats/reader.ts";
import { openRecordFile, takesFolderColumns } from "../../formats/record-file.ts";
import type { StoredFile } from "../../formats/stored-file.ts";
import { contentOf } from "../../formats/text-file.ts";
import type { InitOptions } from "./options.ts";
import { Sample, SAMPLE_BYTES, SAMPLE_RECORDS, shapeOf } from "./sample.ts";

/** As a manifest has it, without the defaults. Undefined for Parquet, ORC and Avro, which need none. */
export type Format = Partial<Record<"jsonLines" | "delimited" | "text", object>> | undefined;

const CUTS = { splitSize: Infinity, maxBytes: 2 ** 20, maxRecords: 500 };
const COMPRESSION = /\.(gz|bz2|zstd?|snappy|lz4|deflate)$/i;
/** Lines with commas in them are taken for a table only if this share of them fit the first. */
const REGULAR_SHARE = 0.98;

export const withoutCompression = (path: string): string => path.replace(COMPRESSION, "");

/** The file gives one of `shares` equal parts of the sample. */
export async function sampleFile(file: StoredFile, format: Format, sample: Sample, shares = 1): Promise<Sample> {
  return sampleRecords(await openRecordFile(file, { format: formatSchema.parse(format ?? {}) }), sample, shares);
}

/** Takes one of `shares` equal parts of the sample from an open file. */
export async function sampleRecords(opened: RecordFile, sample: Sample, shares = 1): Promise<Sample> {
  let [records, bytes] = [0, 0];
  for await (const piece of opened.pieces({ offset: 0 }, { from: 0, to: Infinity }, CUTS)) {
    sample.add(piece.records(() => ""));
    if ((records += piece.count) >= SAMPLE_RECORDS / shares || (bytes += piece.bytes) >= SAMPLE_BYTES / shares) break;
  }
  return sample;
}

/** Whether the first row is one more record: wherever the other rows hold numbers or dates, so does it. */
function lacksHeader(sample: Sample): boolean {
  const isWords = (shape: string): boolean => shape === "text" || shape === "missing";
  const typed = [...sample.names].filter(
    (name) => sample.classesOf(name).size > 0 && !sample.classesOf(name).values().some(isWords),
  );
  return typed.length > 0 && typed.every((name) => sample.classesOf(name).has(shapeOf(name)));
}

async function delimited(
  file: StoredFile,
  { encoding, delimiter, header }: InitOptions,
): Promise<{ format: Format; sample: Sample }> {
  const settings = { delimiter: delimiter?.replace(String.raw`\t`, "\t"), encoding };
  const headed = { delimited: { header: true, ...settings } };
  const sample = await sampleFile(file, headed, new Sample(true), 10);
  if (header ?? !lacksHeader(sample)) return { format: headed, sample };
  const columns = range(sample.names.size).map((column) => `column${column + 1}`);
  return { format: { delimited: { columns, ...settings } }, sample };
}

export async function recogniseFormat(file: StoredFile, options: InitOptions): Promise<Format> {
  // Only the formats that carry a schema take columns from their folders unasked.
  if (await takesFolderColumns(file, { format: {} })) return undefined;
  const { encoding, format } = options;
  const [json, text] = [{ jsonLines: { encoding } }, { text: { encoding } }];
  if (format === "json" || format === "text") return { json, text }[format];

  const { content } = await contentOf(file, formatSchema.parse(text));
  const start = (await content.head()).toString("utf8", 0, 4096).replace(/^\uFEFF/, "");
  const extension = posix.extname(withoutCompression(file.path ?? "")).toLowerCase();
  const isTable = Boolean(format ?? options.delimiter ?? options.header !== undefined) || /^\.[ctp]sv$/.test(extension);
  if (isTable) return (await delimited(file, options)).format;
  if (/^\s*(\[\s*)?\{\s*["}]/.test(start) || /^\.(nd)?jsonl?$/.test(extension)) return json;
  if (start.includes("\u0001")) {
    throw new Error(
      `${file.path} looks like Hive text, which does not name its columns. Use spec.source.hive, or format.hiveText.`,
    );
  }
  if (extension === ".log") return text;
  try {
    const { format: table, sample } = await delimited(file, options);
    const isRegular = sample.names.size > 1 && sample.records >= REGULAR_SHARE * (sample.records + sample.rejected);
    return isRegular && sample.records > 0 ? table : text;
  } catch (error) {
    if (!isBlamedOn("file", error)) throw error;
    return text;
  }
}
