// A table's Parquet, ORC or Avro file, read with the table's columns.
import { setImmediate } from "node:timers/promises";
import { isBlamedOn, unreadableFile } from "../../core/fault.ts";
import type { Document, Value } from "../../core/json.ts";
import { localTimesIn } from "../../core/zones.ts";
import { type Block, type Container, containerFile } from "../../formats/container.ts";
import { decoding } from "../../formats/limits.ts";
import type { RecordFile, Shape } from "../../formats/reader.ts";
import { type ContainerFormat, CONTAINERS } from "../../formats/record-file.ts";
import { RowState } from "../../formats/row-values.ts";
import type { StoredFile } from "../../formats/stored-file.ts";
import { type Convert, type Projection, projector, type RowProjection, same, wantedBy } from "./projection.ts";
import { columnsOf } from "./types.ts";

const ROWS_AT_ONCE = 1000;

export interface ReadAs extends Projection {
  format: ContainerFormat;
  /** Set if days are counted by the Gregorian calendar, whatever the file says. */
  isProleptic?: boolean;
}

function converted(block: Block, convert: Convert): Block {
  function open(row: RowState): () => Value {
    const read = block.open(row);
    return () => {
      const stored = read();
      try {
        return convert(stored);
      } catch (error) {
        if (!isBlamedOn("record", error)) throw error;
        row.fault ??= error;
        return stored;
      }
    };
  }
  return { ...block, open };
}

async function openStored(file: StoredFile, options: ReadAs): Promise<RowProjection & { container: Container }> {
  const { fields, format, isProleptic } = options;
  const [{ name, load }, isWanted] = [CONTAINERS[format], wantedBy(fields)];
  const seen = new Set<number | undefined>();
  const reader = await load();
  const container = await reader.open(file, {
    // The table's types say which timestamps have no zone, and files do not always agree.
    fromLocal: localTimesIn(undefined),
    binaryAsString: false,
    isProleptic,
    wanted: (path, id) => (seen.add(id), isWanted(path, id)),
  });
  const stored = decoding(name, () => container.storedType());
  if (stored.kind === "struct") for (const { id } of stored.fields) seen.add(id);
  seen.delete(undefined);
  if (seen.size === 0 && fields.every(({ storedNames }) => !storedNames)) {
    throw unreadableFile("It has no field ids, and the table maps no names to them. Rewrite the file.");
  }
  return { container, ...projector(stored, options) };
}

function projected({ container, convert }: RowProjection & { container: Container }): Container {
  if (convert === same) return container;
  return {
    ...container,
    async *blocks(...span) {
      for await (const block of container.blocks(...span)) yield converted(block, convert);
    },
  };
}

export async function openRecords(file: StoredFile, options: ReadAs): Promise<RecordFile> {
  const [opened, columns] = [await openStored(file, options), columnsOf(options.fields)];
  const { container, convert, appended } = opened;
  // Rows that only gain partition values or new columns go straight from their columns to JSON, which is far quicker.
  const shape: Shape = {
    document: (own) => (appended ? (convert(own) as Document) : own),
    columns: () => columns,
    appends: () => appended ?? {},
  };
  return containerFile(
    CONTAINERS[options.format].name,
    appended ? container : projected(opened),
    file.path ?? "",
    shape,
  );
}

/**
 * Every row in order, some at a time. A row that has a value which cannot be decoded makes the file unreadable, unless
 * `isLenient` is set: it is then undefined.
 */
export function readRows(file: StoredFile, options: ReadAs): AsyncGenerator<Document[]>;
export function readRows(file: StoredFile, options: ReadAs, isLenient: true): AsyncGenerator<(Document | undefined)[]>;
export async function* readRows(file: StoredFile, options: ReadAs, isLenient = false): AsyncGenerator<unknown[]> {
  const [{ name }, container] = [CONTAINERS[options.format], projected(await openStored(file, options))];
  for await (const block of container.blocks(0, file.length)) {
    const row = new RowState();
    const read = decoding(name, () => block.open(row));
    const next = (): Value | undefined => {
      row.begin();
      const value = read();
      if (value !== null && !row.fault) return value;
      if (!isLenient) throw new Error("a value cannot be decoded");
      return undefined;
    };
    for (let left = block.rows; left > 0; left -= ROWS_AT_ONCE) {
      yield decoding(name, () => Array.from({ length: Math.min(left, ROWS_AT_ONCE) }, next));
      await setImmediate();
    }
  }
}
