// Which files a pass looks at.
import { posix } from "node:path";
import { Fault } from "../../core/fault.ts";
import { baseOf, foldersAbove, type ListedFolders, listFiles, listFolders } from "../../files/listing.ts";
import { refuseTableFormats, runningJobs, unmarkedFiles } from "../../files/markers.ts";
import type { Layout } from "../../files/rewrites.ts";
import type { FileRef } from "../../files/store.ts";
import type { Source } from "./plan.ts";
import type { RunState } from "./state.ts";

export interface Matches {
  listing: FileRef[];
  layout: Layout;
  /** Whether a file, as it was last read, waits for its marker. What is known of it must then be left alone. */
  isWithheld: (file: FileRef) => boolean;
}

/** A path that has never matched is probably mistyped. Only a schedule makes an empty folder worth watching. */
async function listed(
  { plan, store }: Source,
  runState: RunState | undefined,
  folders: ListedFolders,
): Promise<FileRef[]> {
  if (plan.folders) return listFolders(store, plan.folders, folders);
  const { path = "", connection } = plan.source;
  const listing = await listFiles(store, path, folders);
  const hasMatched = listing.length > 0 || runState?.trigger === plan.runHash;
  if (hasMatched || (plan.schedule && (await store.status(baseOf(path))))) return listing;
  const remedy =
    "Check spec.source.path; names that begin with _ or . are skipped. The sync starts once a file appears.";
  throw new Fault("environment", "NoFilesFound", `No file on Connection "${connection}" matches ${path}. ${remedy}`);
}

/** The files that must wait for a marker. Throws where the whole run must. */
async function withheldAmong({ plan, store }: Source, files: FileRef[], folders: ListedFolders): Promise<FileRef[]> {
  const { source, schedule, replaces } = plan;
  if (!source.waitForSuccess) return [];
  const bases = plan.folders ?? [baseOf(source.path ?? "")];
  const unmarked = await unmarkedFiles(store, files, bases, folders);
  // A replacement must have everything, so it also waits for a folder that has been emptied for its next files.
  const emptied = (replaces ? [...folders.keys(), ...(plan.folders ?? [])] : [])
    .filter((folder) => folders.get(folder)?.isEmpty !== false)
    .map((folder) => ({ path: posix.join(folder, "file") }));
  const first = unmarked[0] ?? (await unmarkedFiles(store, emptied, bases, folders))[0];
  // With a schedule, a later run takes them.
  if (!first || (schedule && !replaces)) return unmarked;
  const remedy = "The sync goes on once the job that writes there has finished, or waitForSuccess is unset.";
  const problem = `${posix.dirname(first.path)} has no _SUCCESS file.`;
  throw new Fault("environment", "WaitingForSuccessMarker", `${problem} ${remedy}`);
}

export async function matchingFiles(work: Source, runState: RunState | undefined): Promise<Matches> {
  const { plan, store } = work;
  const folders: ListedFolders = new Map();
  const all = await listed(work, runState, folders);
  await refuseTableFormats(store, all, folders);
  const withheld = await withheldAmong(work, all, folders);

  const jobs = runningJobs(folders, all);
  for (const [folder, name] of plan.replaces ? jobs : []) {
    const problem = `A job is writing ${folder}, and mode: Replace never swaps in a part of the source.`;
    const remedy = `The sync goes on once that job has finished. If it has died, run it again or delete its folder ${name}.`;
    throw new Fault("environment", "WaitingForJob", `${problem} ${remedy}`);
  }

  const paths = new Set(withheld.map(({ path }) => path));
  const listing = all.filter(({ path }) => !paths.has(path));
  const ids = new Set(withheld.map(({ fileId }) => fileId));
  // Where ids are ambiguous, a listed file can have the id of one that is withheld.
  for (const { fileId } of listing) ids.delete(fileId);
  const columns = plan.source.partitionColumns?.map(({ name }) => name) ?? [];
  return {
    listing,
    layout: {
      table: plan.folders && { columns, folders: plan.folders },
      isMarked: (folder) => folders.get(folder)?.special.includes("_SUCCESS") === true,
      isBusy: (folder) => jobs.size > 0 && !foldersAbove([{ path: `${folder}/file` }]).isDisjointFrom(jobs),
      withheld: new Set(withheld.map(({ path }) => posix.dirname(path))),
    },
    isWithheld: ({ fileId, path }) => ids.has(fileId) || paths.has(path),
  };
}
