// A Delta table's versions, as snapshots.
import { digest } from "../../core/digest.ts";
import { excerpt, invalidSpec, unreadableFile } from "../../core/fault.ts";
import { getOwn, type Value } from "../../core/json.ts";
import { type FromLocal, localTimesIn } from "../../core/zones.ts";
import { RowSet } from "../../files/row-set.ts";
import type { DeltaSourceSpec } from "../schema.ts";
import { TableFiles } from "../shared/files.ts";
import { openRecords } from "../shared/rows.ts";
import { columnsOf, type TableField } from "../shared/types.ts";
import { parseValue } from "../shared/values.ts";
import type { Snapshot, SnapshotReader, TableContext, VersionedTable } from "../table.ts";
import { type Action, locateUri, type VectorDescriptor } from "./actions.ts";
import { commitPath, latestSegment, type LogSegment } from "./log.ts";
import { commitTime, liveFiles, tableActions, vectorId } from "./replay.ts";
import { type DeltaSchema, schemaOf } from "./schema.ts";
import { readVector } from "./vectors.ts";

type State = LogSegment & DeltaSchema;

interface Details {
  /** As the log spells them, in the order of the table's partition columns. */
  partition?: (string | null)[];
  vector?: VectorDescriptor;
}

async function rootOf(
  { path, table = "" }: DeltaSourceSpec,
  files: TableFiles,
  context: TableContext,
): Promise<string> {
  if (path !== undefined) return path;
  const [field, { metastoreEntry }] = ["spec.source.delta.table", await import("../shared/metastore.ts")];
  const { parameters, serdeParameters, location } = await metastoreEntry(table, field, context);
  const marks = ["spark.sql.sources.provider", "table_type", "storage_handler"].map((key) => parameters[key]);
  if (!/\bdelta\b/i.test(marks.join(" "))) throw invalidSpec(field, `"${table}" is no Delta table.`);
  // Spark gives the metastore a placeholder for a location, and keeps the real one here.
  return files.locate(serdeParameters.path ?? location);
}

/** Spark writes the bytes as text. delta-rs spells out an escape for each. */
function binaryOf(text: string): string {
  const isEscaped = text.replace(/\\u00[\da-f]{2}/gi, "") === "";
  return (isEscaped ? Buffer.from(text.replaceAll("\\u00", ""), "hex") : Buffer.from(text)).toString("base64");
}

function partitionValue(text: string | null | undefined, { name, type }: TableField, fromLocal?: FromLocal): Value {
  if (!text) return null;
  const value = type.kind === "binary" ? binaryOf(text) : parseValue(text, type, fromLocal);
  if (value !== undefined) return value;
  throw unreadableFile(`The log gives it a value of "${excerpt(name, 100)}" that is no ${type.kind}.`);
}

function readerOf(
  { state, committedAt }: Snapshot<State>,
  files: TableFiles,
  timeZone?: string,
): SnapshotReader<Details> {
  const { root, fields, partitions } = state;
  const fromLocal = timeZone === undefined ? undefined : localTimesIn(timeZone);

  function partitionOf({ partitionValues }: Action<"add">): Details["partition"] {
    if (partitions.length === 0) return undefined;
    const values = partitionValues ?? {};
    const folded = (key: string): string =>
      Object.keys(values).find((each) => each.toLowerCase() === key.toLowerCase()) ?? key;
    return partitions.map(({ key }) => getOwn(values, Object.hasOwn(values, key) ? key : folded(key)) ?? null);
  }

  return {
    async *files() {
      for await (const add of liveFiles(files, state)) {
        const vector = add.deletionVector ?? undefined;
        yield {
          path: await locateUri(files, root, add.path),
          length: add.size,
          modified: add.modificationTime,
          deletes: vector && digest(vectorId(vector)),
          details: { partition: partitionOf(add), vector },
        };
      }
      // A table that is dropped and created again gives its commits the same names, and they have just been read.
      if ((await commitTime(files, state)) !== committedAt) {
        throw unreadableFile(`${commitPath(root, state.version)} was replaced or deleted while the table was read.`);
      }
    },
    deletedRows: async ({ details: { vector } }) => (vector ? readVector(files, root, vector) : new RowSet()),
    async open({ path, length, details }) {
      const constants = new Map<TableField, Value>();
      for (const field of fields) {
        const index = partitions.findIndex(({ name }) => name === field.name);
        if (index >= 0) constants.set(field, partitionValue(details.partition?.[index], field, fromLocal));
      }
      return openRecords(await files.open(path, length), { format: "parquet", fields, constants, fromLocal });
    },
  };
}

export function deltaTable(spec: DeltaSourceSpec, context: TableContext): VersionedTable<State, Details> {
  const files = new TableFiles(context.store, {
    subject: "The Delta table",
    fileSystem: spec.fileSystem,
    field: "spec.source.delta.fileSystem",
  });
  return {
    async current() {
      const segment = await latestSegment(files, (await rootOf(spec, files, context)).replace(/\/+$/, ""));
      const { protocol, metaData } = await tableActions(files, segment);
      const schema = schemaOf(protocol, metaData);
      return {
        tableId: metaData.id,
        id: String(segment.version),
        committedAt: await commitTime(files, segment),
        columns: columnsOf(schema.fields),
        schema: digest(schema),
        identifierColumns: [],
        state: { ...segment, ...schema },
      };
    },
    reader: (snapshot) => readerOf(snapshot, files, context.timeZone),
  };
}
