import type { Endpoint, ReadSecret } from "../api/connection.ts";
import type { FormatSpec, HiveColumn } from "../api/format.ts";
import type { Column } from "../core/records.ts";
import type { Timeouts } from "../core/servers.ts";
import type { RowSet } from "../files/row-set.ts";
import type { FileStore } from "../files/store.ts";
import type { RecordFile } from "../formats/reader.ts";

/** A table whose rows lie in the files of a store. It only says which files those are; the planner does the rest. */
export interface Table {
  /**
   * Called at the start of each attempt of a worker, and by `verify` and a replay, since partitions come and go. It throws
   * a Fault that blames the spec if the table cannot be read faithfully, or does not lie in this store.
   */
  snapshot(store: FileStore): Promise<TableSnapshot>;
}

export interface TableSnapshot {
  format: FormatSpec;
  /** Their values are read from the `key=value` folders in each file's path. */
  partitionColumns: HiveColumn[];
  /** Less the partition columns. Absent where the catalog leaves them to the files, as Hive may for Avro. */
  columns?: HiveColumn[];
  /** Every file below these belongs to the table. There is one for each wanted partition, or else only the root. */
  folders: string[];
}

/**
 * An Iceberg or Delta table: each commit makes a snapshot, which lists data files that never change and the rows that are
 * deleted from each. It only says what a snapshot holds. What changed, and what to do about it, is the sync's to find.
 *
 * A feature that cannot be read faithfully throws a Fault that blames the spec, with the reason TableUnsupported.
 */
export interface VersionedTable<State = unknown, Details = unknown> {
  /**
   * Called at least once in every run, so it reads no list of data files unless it must. It throws TableNotFound if there
   * is no table. One that has no commit yet has a snapshot with no files.
   */
  current(): Promise<Snapshot<State>>;
  /** Called by each pod, with a snapshot that another may have taken. It asks no catalog, and reads nothing until used. */
  reader(snapshot: Snapshot<State>): SnapshotReader<Details>;
}

/** Plain JSON of a few kilobytes, since it is stored with the run so that all its pods read the same one. */
export interface Snapshot<State = unknown> {
  /** The table's UUID, which tells it from a dropped one of the same name. */
  tableId: string;
  /** Iceberg's snapshot id or Delta's version, as status shows it. Absent before the first commit. */
  id?: string;
  /** In milliseconds since 1970. */
  committedAt?: number;
  /** With the partition columns, under today's names. */
  columns: Column[];
  /** A digest of all that decides how a data file's rows become records. When it changes, every file is read again. */
  schema: string;
  /** The dotted paths of the columns that the table declares as a row's key, if any. */
  identifierColumns: string[];
  /** Whatever else the format needs to read this snapshot again. */
  state: State;
}

/** Plain JSON of a few hundred bytes, since it is stored with each task and each file's state. */
export interface DataFile<Details = unknown> {
  /** Absolute within the store. */
  path: string;
  length: number;
  /** When it was written or committed, as far as the table still knows, in milliseconds since 1970. */
  modified: number;
  /** A digest of the deletes that apply to it, absent if none does. While it stays the same, so do its deleted rows. */
  deletes?: string;
  /** Whatever else the format needs to read it, such as its partition values and its deletion vector. */
  details: Details;
}

/**
 * Where a file of the snapshot is missing, damaged, not of its declared length or changed during a read, these throw a
 * Fault that blames the `file`. Its message names that file, unless it is the data file itself.
 */
export interface SnapshotReader<Details = unknown> {
  /**
   * Each live data file once, the earliest commits first as far as that is cheap to know, since the last of several rows
   * with one id wins. It is called twice in a run that finds a new snapshot, and must not hold the files in memory.
   */
  files(): AsyncIterable<DataFile<Details>>;
  /** The rows that position deletes, equality deletes or a deletion vector take out. Called only if `file.deletes` is set. */
  deletedRows(file: DataFile<Details>): Promise<RowSet>;
  /**
   * Every row of the file in order, the deleted ones too, with the snapshot's columns. It is read from its start, or from
   * a piece's `next`, with a span that covers the file. `file` may come from an earlier snapshot that also had it.
   */
  open(file: DataFile<Details>): Promise<RecordFile>;
}

export interface TableContext {
  store: FileStore;
  /** The Connection that `catalogOf` names. */
  catalog?: { type: string; endpoint: Endpoint };
  readSecret: ReadSecret;
  timeouts: Timeouts;
  /** The zone of timestamps that have none. The default is UTC. */
  timeZone?: string;
}
