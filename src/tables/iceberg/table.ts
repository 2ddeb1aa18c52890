// An Iceberg table's snapshots.
import { unreadableFile } from "../../core/fault.ts";
import { parseExact, type Value } from "../../core/json.ts";
import { localTimesIn } from "../../core/zones.ts";
import type { ContainerFormat } from "../../formats/record-file.ts";
import type { IcebergSourceSpec } from "../schema.ts";
import { TableFiles } from "../shared/files.ts";
import { openRecords, type ReadAs, readRows } from "../shared/rows.ts";
import { allFields, type TableField } from "../shared/types.ts";
import type { SnapshotReader, TableContext, VersionedTable } from "../table.ts";
import { findMetadata } from "./catalogs.ts";
import { DeleteIndex } from "./delete-index.ts";
import { DeleteReader, type ReadColumns } from "./deletes.ts";
import { DATA, type Entry, formatOf, Manifests } from "./manifests.ts";
import { type IcebergState, snapshotOf } from "./metadata.ts";

interface Details extends Pick<Entry, "sequence" | "partition"> {
  format: ContainerFormat;
  /** As its manifest spells it, which is how deletes name it. Only a file that has deletes needs it. */
  uri?: string;
}

/** A file that was imported from a Hive table lacks the columns by which it is partitioned. */
function readAs({ specs }: IcebergState, { format, partition }: Details, fields: TableField[]): ReadAs {
  const [specId, ...values] = parseExact(partition) as Value[];
  const [all, constants] = [allFields(fields), new Map<TableField, Value>()];
  specs
    .find(({ id }) => id === specId)
    ?.fields.forEach(({ transform, sourceId }, index) => {
      const field = transform === "identity" ? all.find(({ id }) => id === sourceId) : undefined;
      if (field) constants.set(field, values[index] ?? null);
    });
  return { format, fields, constants, isProleptic: true };
}

function readerOf(state: IcebergState, files: TableFiles, timeZone?: string): SnapshotReader<Details> {
  const manifests = new Manifests(state, files);
  const deleteReader = new DeleteReader(state, manifests);
  const fromLocal = timeZone === undefined ? undefined : localTimesIn(timeZone);
  let loaded: DeleteIndex | undefined;
  const deleteIndex = async (): Promise<DeleteIndex> => (loaded ??= await DeleteIndex.load(state, manifests));

  return {
    async *files() {
      const index = await deleteIndex();
      for await (const entries of manifests.entries("data", index.usesBounds)) {
        for (const entry of entries) {
          const [{ file, sequence, partition, modified }, deletes] = [entry, index.digestOf(entry)];
          const path = await manifests.locate(file.file_path);
          if ((file.content ?? DATA) !== DATA) {
            throw unreadableFile(`${path}: It is a delete file in a manifest of data files.`);
          }
          const details = { format: formatOf(file), sequence, partition, uri: deletes && file.file_path };
          yield { path, length: file.file_size_in_bytes, modified, deletes, details };
        }
      }
    },
    async deletedRows({ path, length, details }) {
      const target = { ...details, uri: details.uri ?? "" };
      const read: ReadColumns = async function* (fields) {
        yield* readRows(await files.open(path, length), readAs(state, details, fields), true);
      };
      return deleteReader.deletedRows((await deleteIndex()).applying(target), { ...target, read });
    },
    async open({ path, length, details }) {
      return openRecords(await files.open(path, length), { ...readAs(state, details, state.fields), fromLocal });
    },
  };
}

export function icebergTable(spec: IcebergSourceSpec, context: TableContext): VersionedTable<IcebergState, Details> {
  const files = new TableFiles(context.store, {
    subject: "The Iceberg table",
    fileSystem: spec.fileSystem,
    field: "spec.source.iceberg.fileSystem",
  });
  return {
    async current() {
      const { metadata, moved } = await findMetadata(spec, files, context);
      const snapshot = snapshotOf(metadata, spec.ref);
      return { ...snapshot, state: { ...snapshot.state, moved } };
    },
    reader: ({ state }) => readerOf(state, files, context.timeZone),
  };
}
