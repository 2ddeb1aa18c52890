// A file of any format, as records that can be read from any split and resumed at any piece.
import type { FormatSpec } from "../api/format.ts";
import { invalidSpec, unreadableFile } from "../core/fault.ts";
import { localTimesIn } from "../core/zones.ts";
import { checkTimeZone } from "../transforms/date.ts";
import { type Container, containerFile, type DecodeOptions } from "./container.ts";
import { folderShape } from "./hive/partitions.ts";
import { fieldsOf, jsonTableRows, typedTableRows } from "./hive/table-rows.ts";
import { combined, type ReadOptions, type RecordFile, type Shape } from "./reader.ts";
import { readRange, type StoredFile } from "./stored-file.ts";
import { openTextFile } from "./text-file.ts";

interface Reader {
  open: (file: StoredFile, options: DecodeOptions) => Promise<Container>;
}

export const CONTAINERS = {
  parquet: { name: "Parquet", magic: /^PAR[1E]/, load: (): Promise<Reader> => import("./parquet/file.ts") },
  orc: { name: "ORC", magic: /^ORC/, load: (): Promise<Reader> => import("./orc/file.ts") },
  avro: { name: "Avro", magic: /^Obj/, load: (): Promise<Reader> => import("./avro/file.ts") },
};
export type ContainerFormat = keyof typeof CONTAINERS;
const CONTAINER_FORMATS = Object.keys(CONTAINERS) as ContainerFormat[];

async function containerIn(file: StoredFile): Promise<ContainerFormat | undefined> {
  const head = await readRange(file, 0, Math.min(file.length, 256));
  // Text can begin with the same letters, but goes on with no control characters.
  const isText = head.length > 4 && head.every((byte) => byte >= 0x20 || (byte >= 0x09 && byte <= 0x0d));
  if (isText) return undefined;
  return CONTAINER_FORMATS.find((format) => CONTAINERS[format].magic.test(head.toString("latin1")));
}

async function formatOf(file: StoredFile, format: FormatSpec): Promise<ContainerFormat | undefined> {
  return Object.keys(format).length === 0 ? containerIn(file) : CONTAINER_FORMATS.find((name) => format[name]);
}

/** Whether `key=value` folders become columns. JSON, plain and delimited text need `partitionColumns` for that. */
export async function takesFolderColumns(
  file: StoredFile,
  { format, partitionColumns }: ReadOptions,
): Promise<boolean> {
  if (partitionColumns) return partitionColumns.length > 0;
  return format.hiveText !== undefined || (await formatOf(file, format)) !== undefined;
}

/** A table of Hive text or CSV has its columns in its format already. */
function tableShape({ format, tableColumns, timeZone }: ReadOptions): Shape | undefined {
  if (!tableColumns || format.hiveText || format.delimited) return undefined;
  const fields = fieldsOf(tableColumns);
  return format.jsonLines ? jsonTableRows(fields, localTimesIn(timeZone)) : typedTableRows(fields);
}

export function shapeOf(path: string, options: ReadOptions, hasFolderColumns: boolean): Shape | undefined {
  const { partitionColumns, timeZone } = options;
  return combined(tableShape(options), hasFolderColumns ? folderShape(path, partitionColumns, timeZone) : undefined);
}

/** Refuses a zone for untyped text, which has no timestamps, since it would silently do nothing. */
export function checkSourceTimeZone({ format, partitionColumns = [], timeZone }: ReadOptions): void {
  if (timeZone === undefined) return;
  checkTimeZone(timeZone, "spec.source.timeZone");
  const isUntyped = format.jsonLines ?? format.text ?? format.delimited;
  if (isUntyped && !partitionColumns.some(({ type }) => /timestamp/i.test(type))) {
    throw invalidSpec(
      "spec.source.timeZone",
      "this format has only text. Set timeZone on the date step that reads it.",
    );
  }
}

export async function openRecordFile(file: StoredFile, options: ReadOptions): Promise<RecordFile> {
  const { path = "" } = file;
  const shape = shapeOf(path, options, await takesFolderColumns(file, options));
  const format = await formatOf(file, options.format);
  // Hive leaves a file of no bytes for an empty bucket.
  if (!format || file.length === 0) return openTextFile(file, options, shape);

  const { name, load } = CONTAINERS[format];
  const found = await containerIn(file);
  if (found !== format) {
    const nature = found ? `${CONTAINERS[found].name}, not ${name}` : `not ${name}`;
    throw unreadableFile(`It is ${nature}. Narrow spec.source.path, or change spec.source.format.`);
  }
  const decodeOptions = {
    fromLocal: localTimesIn(options.timeZone),
    binaryAsString: options.format.parquet?.binaryAsString ?? false,
    table: options.tableColumns && fieldsOf(options.tableColumns),
  };
  return containerFile(name, await (await load()).open(file, decodeOptions), path, shape);
}
