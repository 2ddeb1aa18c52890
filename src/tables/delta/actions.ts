// The actions in a Delta table's commits and checkpoints, less all that a reader of its rows does not need.
import { unescape } from "node:querystring";
import { z } from "zod";
import { unreadableFile } from "../../core/fault.ts";
import { ByteWindow } from "../../formats/byte-reader.ts";
import { checkSize, corrupt, MAX_BLOCK_BYTES } from "../../formats/limits.ts";
import { checked, inFile, naming } from "../shared/faults.ts";
import { below, fetchedAhead, type TableFile, type TableFiles } from "../shared/files.ts";
import { readRows } from "../shared/rows.ts";
import type { TableField, TableType } from "../shared/types.ts";

const texts = z.record(z.string(), z.string().nullable());
const count = z.int().min(0);

const deletionVector = z.object({
  storageType: z.string(),
  pathOrInlineDv: z.string(),
  offset: count.nullish(),
  sizeInBytes: count,
  cardinality: count,
});

const ACTIONS = {
  protocol: z.object({ minReaderVersion: z.int(), readerFeatures: z.array(z.string()).nullish() }),
  metaData: z.object({
    id: z.string(),
    format: z.object({ provider: z.string() }),
    schemaString: z.string(),
    partitionColumns: z.array(z.string()).nullish(),
    configuration: texts.nullish(),
  }),
  add: z.object({
    path: z.string().min(1),
    partitionValues: texts.nullish(),
    size: count,
    modificationTime: z.int(),
    deletionVector: deletionVector.nullish(),
  }),
  remove: z.object({ path: z.string(), deletionVector: deletionVector.nullish() }),
  sidecar: z.object({ path: z.string() }),
  // Writers may put anything here.
  commitInfo: z.object({ inCommitTimestamp: z.unknown().optional(), timestamp: z.unknown().optional() }).catch({}),
};

type Kind = keyof typeof ACTIONS;
export type Actions = { [Each in Kind]?: z.output<(typeof ACTIONS)[Each]> | null };
export type Action<Each extends Kind> = NonNullable<Actions[Each]>;
export type VectorDescriptor = z.output<typeof deletionVector>;

/** The columns of a checkpoint that hold what a schema names. */
function typeOf(schema: z.core.$ZodType): TableType {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable) return typeOf(schema.unwrap());
  if (schema instanceof z.ZodArray) return { kind: "list", element: typeOf(schema.element) };
  if (schema instanceof z.ZodRecord) return { kind: "map", key: { kind: "text" }, value: { kind: "text" } };
  if (schema instanceof z.ZodObject) return { kind: "struct", fields: fieldsOf(schema.shape) };
  return { kind: schema instanceof z.ZodString ? "text" : "any" };
}

const fieldsOf = (shape: z.core.$ZodShape): TableField[] =>
  Object.entries(shape).map(([name, schema]) => ({ name, storedNames: [name], type: typeOf(schema) }));

/** It passes over lines that cannot hold one of the actions, and so parses few of a large commit's. */
async function* jsonRows(file: TableFile, kinds: Kind[]): AsyncGenerator<unknown[]> {
  if (file.length === 0) throw unreadableFile("It is empty. Restore it.");
  const marks = kinds.map((kind) => `"${kind}"`);
  await using window = new ByteWindow(file.read(0, file.length), 0);
  while (window.bytes.length > 0 || !window.ended) {
    await window.fill(checkSize("an action", 2 * window.bytes.length + 1, 2 * MAX_BLOCK_BYTES));
    const lines = window
      .take(window.ended ? window.bytes.length : window.bytes.lastIndexOf(0x0a) + 1)
      .toString()
      .split("\n");
    try {
      yield lines.flatMap((line) => {
        const isPassedOver =
          /^\s*$/.test(line) ||
          (line.startsWith('{"') && line.endsWith("}}") && !marks.some((mark) => line.includes(mark)));
        return isPassedOver ? [] : [JSON.parse(line) as unknown];
      });
    } catch (error) {
      // The parser's own message quotes the line, which holds values of the table's rows.
      throw error instanceof SyntaxError ? corrupt("JSON", "a line does not parse") : error;
    }
  }
}

/** The actions of those kinds in some files of the log, in order. */
export async function* readActions(files: TableFiles, paths: string[], kinds: Kind[]): AsyncGenerator<Actions[]> {
  const shape = Object.fromEntries(kinds.map((kind) => [kind, ACTIONS[kind].nullish()]));
  const row = z.object(shape) as z.ZodType<Actions>;
  for await (const [path, file] of fetchedAhead(paths, (each) => naming(each, () => files.open(each)))) {
    const rows = path.endsWith(".json")
      ? jsonRows(file, kinds)
      : readRows(file, { format: "parquet", fields: fieldsOf(shape) });
    try {
      for await (const some of rows) yield some.map((each) => checked(row, each, "An action"));
    } catch (error) {
      throw inFile(path, error);
    }
  }
}

/** An action's path is a URI, escaped once more than the file's name. A relative one is given from the folder. */
export function resolveUri(folder: string, uri: string): { path: string } | { location: string } {
  const name = unescape(uri);
  return /^([a-z][\w+.-]*:)?\//i.test(uri) ? { location: name } : { path: below(`${folder}/`, name) };
}

export async function locateUri(files: TableFiles, folder: string, uri: string): Promise<string> {
  const resolved = resolveUri(folder, uri);
  return "path" in resolved ? resolved.path : files.locate(resolved.location);
}
