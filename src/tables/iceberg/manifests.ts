// The manifest list and the manifests of one Iceberg snapshot. They are streamed, and most statistics are not decoded.
import { z } from "zod";
import { excerpt, unreadableFile } from "../../core/fault.ts";
import type { Document } from "../../core/json.ts";
import type { ContainerFormat } from "../../formats/record-file.ts";
import { checked, inFile, naming, unsupported } from "../shared/faults.ts";
import { below, fetchedAhead, type TableFile, type TableFiles } from "../shared/files.ts";
import { readRows } from "../shared/rows.ts";
import type { Primitive, TableField, TableType } from "../shared/types.ts";
import { encrypted, type IcebergState, type PartitionField, pathOf } from "./metadata.ts";

export const [DATA, POSITION_DELETES, EQUALITY_DELETES] = [0, 1, 2];
const [ADDED, DELETED] = [1, 2];

/** A column of Iceberg's own files, with the id that the specification gives it. */
export const column = (id: number, name: string, type: Primitive | TableType): TableField => ({
  id,
  name,
  storedNames: [name],
  type: typeof type === "string" ? { kind: type } : type,
});
const byColumn = (kind: Primitive): TableType => ({ kind: "map", key: { kind: "integer" }, value: { kind } });

const LIST_FIELDS = [
  column(500, "manifest_path", "text"),
  column(502, "partition_spec_id", "integer"),
  column(517, "content", "integer"),
  column(515, "sequence_number", "integer"),
  column(516, "min_sequence_number", "integer"),
  column(504, "added_files_count", "integer"),
  column(505, "existing_files_count", "integer"),
  column(519, "key_metadata", "binary"),
];
const FILE_FIELDS = [
  column(134, "content", "integer"),
  column(100, "file_path", "text"),
  column(101, "file_format", "text"),
  column(103, "record_count", "integer"),
  column(104, "file_size_in_bytes", "integer"),
  column(131, "key_metadata", "binary"),
];
const DELETE_FIELDS = [
  column(135, "equality_ids", { kind: "list", element: { kind: "integer" } }),
  column(143, "referenced_data_file", "text"),
  column(144, "content_offset", "integer"),
  column(145, "content_size_in_bytes", "integer"),
  column(110, "null_value_counts", byColumn("integer")),
];
const BOUND_FIELDS = [column(125, "lower_bounds", byColumn("binary")), column(128, "upper_bounds", byColumn("binary"))];

const count = z.int().min(0);
const manifestFile = z.object({
  manifest_path: z.string(),
  partition_spec_id: z.int(),
  content: z.int().min(0).max(1).nullish(),
  sequence_number: count.nullish(),
  min_sequence_number: z.int().nullish(),
  added_files_count: count.nullish(),
  existing_files_count: count.nullish(),
  key_metadata: z.string().nullish(),
});
/** By field id. The projection has checked their types. */
const statistics = <T>(): z.ZodType<Record<number, T | null | undefined> | null | undefined> =>
  z.custom<never>().optional();
const contentFile = z.object({
  content: z.int().nullish(),
  file_path: z.string(),
  file_format: z.string(),
  partition: z.custom<Document | null>().optional(),
  record_count: count,
  file_size_in_bytes: count,
  key_metadata: z.string().nullish(),
  equality_ids: z.array(z.int()).nullish(),
  referenced_data_file: z.string().nullish(),
  content_offset: count.nullish(),
  content_size_in_bytes: count.nullish(),
  null_value_counts: statistics<number>(),
  lower_bounds: statistics<string>(),
  upper_bounds: statistics<string>(),
});
const manifestEntry = z.object({
  status: z.int().min(0).max(DELETED),
  sequence_number: count.nullish(),
  data_file: contentFile,
});

type Manifest = z.output<typeof manifestFile>;
export type ContentFile = z.output<typeof contentFile>;

/** A live data file or delete file. */
export interface Entry {
  file: ContentFile;
  /** Its data sequence number, which says which deletes came after it. */
  sequence: number;
  /** The spec's id and then the partition's values, as JSON. It is equal for files of one partition. */
  partition: string;
  isPartitioned: boolean;
  /** When its manifest was written. */
  modified: number;
}

export function formatOf({ file_format: given }: ContentFile): ContainerFormat {
  const format = given.toLowerCase();
  if (format === "parquet" || format === "orc" || format === "avro") return format;
  throw unsupported(`The Iceberg table has files in the format "${excerpt(given, 40)}", which cannot be read.`);
}

export class Manifests {
  readonly #state: IcebergState;
  readonly #files: TableFiles;
  #list?: Manifest[];

  constructor(state: IcebergState, files: TableFiles) {
    this.#state = state;
    this.#files = files;
  }

  /** The store's path for a location in the table's metadata. */
  async locate(uri: string): Promise<string> {
    const { moved } = this.#state;
    return moved && uri.startsWith(moved.from)
      ? below(moved.to, uri.slice(moved.from.length))
      : this.#files.locate(uri);
  }

  /** The manifests with the oldest files come first. Delete files always have their bounds. */
  async *entries(content: "data" | "deletes", withBounds = true): AsyncGenerator<Entry[]> {
    const chosen = (await this.#manifests()).filter((each) => (each.content === 1) === (content === "deletes"));
    const fields = [
      ...FILE_FIELDS,
      ...(content === "deletes" ? DELETE_FIELDS : []),
      ...(withBounds ? BOUND_FIELDS : []),
    ];
    for await (const [manifest, file] of fetchedAhead(chosen, ({ manifest_path: uri }) => this.open(uri))) {
      try {
        yield* this.#entriesOf(manifest, file, fields);
      } catch (error) {
        throw inFile(file.path, error);
      }
    }
  }

  /** Its faults name the file. */
  async open(uri: string): Promise<TableFile> {
    const path = await this.locate(uri);
    return naming(path, () => this.#files.open(path));
  }

  async #manifests(): Promise<Manifest[]> {
    const { manifestList, manifests = [], hasFiles } = this.#state;
    if (!manifestList) return manifests.map((uri) => ({ manifest_path: uri, partition_spec_id: 0 }));
    if (this.#list) return this.#list;
    const [file, list] = [await this.open(manifestList), [] as Manifest[]];
    await naming(file.path, async () => {
      for await (const rows of readRows(file, { format: "avro", fields: LIST_FIELDS })) {
        for (const row of rows) list.push(checked(manifestFile, row, "An entry"));
      }
      if (hasFiles && list.length === 0) throw unreadableFile("It lists no manifest, though the snapshot has files.");
    });
    if (list.some(({ key_metadata: key }) => key)) throw encrypted();
    const age = ({ min_sequence_number: sequence }: Manifest): number => sequence ?? 0;
    // Writers put the newest first.
    return (this.#list = list.reverse().sort((first, second) => age(first) - age(second)));
  }

  async *#entriesOf(manifest: Manifest, file: TableFile, fileFields: TableField[]): AsyncGenerator<Entry[]> {
    const { partition_spec_id: specId, added_files_count: added, existing_files_count: existing } = manifest;
    const spec = this.#state.specs.find(({ id }) => id === specId)?.fields;
    if (!spec) throw unreadableFile(`Its partition spec ${specId} is not in the table's metadata.`);
    const partition = column(102, "partition", {
      kind: "struct",
      fields: spec.map((each) => this.#partitionColumn(each)),
    });
    const fields = [
      column(0, "status", "integer"),
      column(3, "sequence_number", "integer"),
      column(2, "data_file", { kind: "struct", fields: [...fileFields, partition] }),
    ];
    const isPartitioned = spec.some(({ transform }) => transform !== "void");
    let live = 0;
    for await (const rows of readRows(file, { format: "avro", fields })) {
      const entries = rows
        .map((row) => checked(manifestEntry, row, "An entry"))
        .filter(({ status }) => status !== DELETED);
      live += entries.length;
      yield entries.map((entry) => {
        if (entry.data_file.key_metadata) throw encrypted();
        const values = spec.map(({ id }) => entry.data_file.partition?.[id] ?? null);
        const [sequence, key] = [sequenceOf(entry, manifest), JSON.stringify([specId, ...values])];
        return { file: entry.data_file, sequence, partition: key, isPartitioned, modified: file.modified };
      });
    }
    // An Avro file that is cut between two blocks is still valid.
    const declared = (added ?? 0) + (existing ?? 0);
    if (live < declared) throw unreadableFile(`It lists ${live} files, but was written with ${declared}. Restore it.`);
  }

  /** With today's type, so that a partition's values are equal in manifests from before and after a promotion. */
  #partitionColumn({ id, name, transform, sourceId }: PartitionField): TableField {
    const source = /^(identity|truncate\[.*)$/.test(transform) ? pathOf(this.#state, sourceId)?.at(-1) : undefined;
    const type = source?.type ?? (transform === "day" ? "date" : "any");
    return { ...column(id, String(id), type), storedNames: [name] };
  }
}

function sequenceOf({ status, sequence_number: own }: z.output<typeof manifestEntry>, manifest: Manifest): number {
  if (typeof own === "number") return own;
  const inherited = manifest.sequence_number ?? 0;
  if (status === ADDED || inherited === 0) return inherited;
  throw unreadableFile("An entry that an earlier commit added lacks its sequence number.");
}
