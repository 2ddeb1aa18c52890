// What other systems leave among their files to say how those may be read: the `_SUCCESS` that a Hadoop job writes once all
// its files are there, the staging folders of running jobs, and the metadata of table formats.
import { posix } from "node:path";
import { Fault, isAccessDenied } from "../core/fault.ts";
import { foldersAbove, type ListedFolder, type ListedFolders } from "./listing.ts";
import type { FileRef, FileStore } from "./store.ts";

const ABANDONED_AFTER_MS = 24 * 3600 * 1000;
const TRANSACTION = /^((delete_)?delta_\d{7,}_\d{7,}(_\d+)?|base_\d{7,})(_v\d+)?$/;
const ICEBERG_METADATA = /\.metadata\.json(\.gz)?$|^version-hint\.text$/;

/**
 * The folders that a job is writing, each with the name of its staging folder. Dead jobs leave those behind, so an old one
 * does not count, unless its job also left the folder with no files.
 */
export function runningJobs(folders: ListedFolders, files: FileRef[]): Map<string, string> {
  const jobs = new Map<string, string>();
  let filled: Set<string> | undefined;
  for (const [folder, { staging }] of folders) {
    if (!staging) continue;
    const isRecent = Date.now() - staging.modified < ABANDONED_AFTER_MS;
    if (isRecent || !(filled ??= foldersAbove(files)).has(folder)) jobs.set(folder, staging.name);
  }
  return jobs;
}

/** The files with no marker beside or above them. The search ends at one of `bases`, or at the table that it is a partition of. */
export async function unmarkedFiles<File extends { path: string }>(
  store: FileStore,
  files: File[],
  bases: string[],
  listed?: ListedFolders,
): Promise<File[]> {
  const tops = new Set(bases.map((base) => posix.resolve(base)));
  const known = new Map<string, boolean>();

  async function isMarked(folder: string, wasAtTop: boolean): Promise<boolean> {
    const hasMarker =
      known.get(folder) ??
      listed?.get(folder)?.special.includes("_SUCCESS") ??
      (await store.status(posix.join(folder, "_SUCCESS"))) !== undefined;
    known.set(folder, hasMarker);
    const isAtTop = wasAtTop || tops.has(folder);
    if (hasMarker || folder === "/" || (isAtTop && !posix.basename(folder).includes("="))) return hasMarker;
    return isMarked(posix.dirname(folder), isAtTop);
  }

  const unmarked = [];
  for (const file of files) if (!(await isMarked(posix.dirname(file.path), tops.has(file.path)))) unmarked.push(file);
  return unmarked;
}

async function holdsIcebergMetadata(store: FileStore, folder: string): Promise<boolean> {
  try {
    for await (const { name } of store.list(folder)) if (ICEBERG_METADATA.test(name)) return true;
  } catch (error) {
    // A folder of that name beside the path may be anyone's.
    if (!isAccessDenied(error)) throw error;
  }
  return false;
}

/** A bucket's policy may allow nothing above the sync's own prefix. */
async function isVisible(store: FileStore, path: string): Promise<boolean> {
  try {
    return (await store.status(path)) !== undefined;
  } catch (error) {
    if (isAccessDenied(error)) return false;
    throw error;
  }
}

const TABLE_NAMES = { hive: "a transactional Hive", hudi: "a Hudi", delta: "a Delta", iceberg: "an Iceberg" };

/** The format of the table that a folder is the top of, if any. `listed` saves asking the store what the folder holds. */
export async function tableIn(
  store: FileStore,
  folder: string,
  listed?: ListedFolder,
): Promise<keyof typeof TABLE_NAMES | undefined> {
  if (TRANSACTION.test(posix.basename(folder))) return "hive";
  // A partition is never the top of a table.
  if (!listed && posix.basename(folder).includes("=")) return undefined;
  const has = async (name: string): Promise<boolean> =>
    listed ? listed.special.includes(name) : isVisible(store, posix.join(folder, name));
  const [isDelta, isHudi, hasMetadata] = await Promise.all(["_delta_log", ".hoodie", "metadata"].map(has));
  if (isDelta) return "delta";
  if (isHudi) return "hudi";
  return hasMetadata && (await holdsIcebergMetadata(store, posix.join(folder, "metadata"))) ? "iceberg" : undefined;
}

/** The folder of a Delta, Iceberg, Hudi or transactional Hive table also holds files that the table has removed. */
export async function refuseTableFormats(store: FileStore, files: FileRef[], listed: ListedFolders): Promise<void> {
  for (const folder of foldersAbove(files)) {
    const table = await tableIn(store, folder, listed.get(folder));
    if (!table) continue;
    const problem = `${folder} belongs to ${TABLE_NAMES[table]} table, whose files include rows that the table has since removed.`;
    const remedy =
      table === "delta" || table === "iceberg"
        ? `To mirror the table, write "${table}: {path: ${folder}}" in spec.source, in place of path or hive.`
        : "Copy the table to plain Parquet files and read those, or give a source that leaves it out.";
    throw new Fault("spec", "TableUnsupported", `${problem} ${remedy}`);
  }
}
