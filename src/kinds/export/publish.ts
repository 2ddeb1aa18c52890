// Ends a run: with its files in the target folder, or with a failure and the folder as it was.
import type { HiveColumn } from "../../api/format.ts";
import { Metastore } from "../../connectors/hive/metastore.ts";
import { sum } from "../../core/collections.ts";
import { type Diagnosis, Fault } from "../../core/fault.ts";
import { log } from "../../core/log.ts";
import { timestamp } from "../../core/time.ts";
import { closePointInTime } from "../../elasticsearch/point-in-time.ts";
import { type ExportManifest, MANIFEST_FORMAT } from "../../files/store.ts";
import { hiveColumns } from "../../formats/writing/columns.ts";
import { codecOf } from "../../formats/writing/encoder.ts";
import type { Stored } from "../../state/store.ts";
import { registeredFileSystem, sharedAddressOf } from "../../tables/hive/cluster.ts";
import { ownedTable } from "../../tables/hive/ownership.ts";
import { registerTable } from "../../tables/hive/register.ts";
import { WORKER_TIMEOUT_MS } from "../sync/retry.ts";
import type { ExportWork } from "./plan.ts";
import type { RunState, Slice, Snapshot } from "./state.ts";

async function withMetastore(
  { plan: { hive, target }, store, context: { readSecret, signal } }: ExportWork,
  use: (metastore: Metastore, table: string, fileSystem: string) => Promise<unknown>,
): Promise<void> {
  if (!hive || !target.hive) return;
  const address = await sharedAddressOf(store, "spec.target.hive");
  using metastore = await Metastore.open(hive, readSecret, { timeout: WORKER_TIMEOUT_MS, signal });
  const { table } = target.hive;
  await use(metastore, table, registeredFileSystem(target.hive, await metastore.databaseLocation(table), address));
}

/** Throws if the Hive table is someone else's. It is called before any file is written. */
export function checkTable(work: ExportWork): Promise<void> {
  return withMetastore(work, (metastore, table) => ownedTable(metastore, table, work.plan.identity));
}

/** An export of a missing index may know no columns, and then leaves the table as it is. */
async function publishTable(work: ExportWork, folder: string, columns: HiveColumn[] = []): Promise<void> {
  const { identity: owner, target } = work.plan;
  const table = { owner, columns, isParquet: target.format.parquet !== undefined };
  if (columns.length > 0) {
    await withMetastore(work, (metastore, name, fileSystem) =>
      registerTable(metastore, { ...table, name, location: fileSystem + folder }),
    );
  }
}

function manifestOf({ plan }: ExportWork, snapshot: Snapshot, slices: Slice[]): ExportManifest {
  const read = sum(slices, ({ counters }) => counters.read);
  if (read !== snapshot.hits) {
    const problem = `The query has ${snapshot.hits} hits, but the slices read ${read}.`;
    const remedy = 'Give it fixed times in place of "now", and no randomness.';
    throw new Fault("environment", "ExportIncomplete", `${problem} ${remedy}`);
  }
  const files = slices.flatMap((slice) => slice.files);
  return {
    format: MANIFEST_FORMAT,
    owner: plan.identity,
    snapshot: snapshot.id,
    snapshotTime: timestamp(snapshot.takenAt),
    index: plan.source.index,
    hits: snapshot.hits,
    records: sum(files, ({ records }) => records),
    fileFormat: Object.keys(plan.target.format).length > 0 ? plan.target.format : { jsonLines: {} },
    compression: codecOf(plan.target),
    columns: hiveColumns(snapshot.columns),
    files,
  };
}

/** Every step can be repeated, as it is after any fault or crash until the run is recorded as finished. */
export async function publish(work: ExportWork, { value, revision }: Stored<RunState>, slices: Slice[]): Promise<void> {
  const { plan, cluster, folder, state } = work;
  const { snapshot } = value;
  const manifest = manifestOf(work, snapshot, slices);
  const { snapshotTime, records, files, columns } = manifest;
  await closePointInTime(cluster, snapshot.pit);
  const register = plan.target.hive && ((path: string) => publishTable(work, path, columns));
  await folder.publish(manifest, () => state.confirm(snapshot), register);
  await folder.discard(snapshot.id);
  log.info({ path: snapshot.path, records }, "Published");

  const bytes = sum(files, (file) => file.bytes);
  const published = { path: snapshot.path, snapshotTime, records, files: files.length, bytes };
  await state.swapRunState({ ...value, finishedAt: Date.now(), failures: 0, published, isCurrent: true }, revision);
}

export async function failRun(
  work: ExportWork,
  { value, revision }: Stored<RunState>,
  failure: Diagnosis,
): Promise<void> {
  const failed = { ...value, finishedAt: Date.now(), failure, failures: value.failures + 1, isCurrent: false };
  if (!(await work.state.swapRunState(failed, revision))) return;
  log.warn(failure, "The run failed");
  await closePointInTime(work.cluster, value.snapshot.pit);
  await work.folder.discard(value.snapshot.id);
}
