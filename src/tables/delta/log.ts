// Which files of `_delta_log` make up a table's latest version.
import { z } from "zod";
import { range } from "../../core/collections.ts";
import { isBlamedOn, unreadableFile } from "../../core/fault.ts";
import { tableNotFound } from "../shared/faults.ts";
import { readHeld, type TableFiles } from "../shared/files.ts";

export interface Checkpoint {
  version: number;
  /** The name of its one file, or the number of its parts. */
  files: string | number;
  /** How many data files it lists, if its writer said. */
  adds?: number;
}

/** A checkpoint, if there is one, and every commit after it up to `version`. */
export interface LogSegment {
  /** The table's folder, with no slash at its end. */
  root: string;
  version: number;
  checkpoint?: Checkpoint;
}

const COMMIT = /^(\d{20})\.json$/;
const CHECKPOINT = /^(\d{20})\.checkpoint\.(?:parquet|\d{10}\.(\d{10})\.parquet|[^.]+\.(?:json|parquet))$/;

const padded = (number: number, digits = 20): string => String(number).padStart(digits, "0");
export const logFolder = (root: string): string => `${root}/_delta_log`;
export const commitPath = (root: string, version: number): string => `${logFolder(root)}/${padded(version)}.json`;

/** Oldest first. */
export function commitPaths({ root, version, checkpoint }: LogSegment): string[] {
  const first = (checkpoint?.version ?? -1) + 1;
  return range(version + 1 - first).map((index) => commitPath(root, first + index));
}

export function checkpointPaths({ root, checkpoint }: LogSegment): string[] {
  if (!checkpoint) return [];
  const { version, files } = checkpoint;
  const partOf = (count: number) => (index: number) =>
    `${padded(version)}.checkpoint.${padded(index + 1, 10)}.${padded(count, 10)}.parquet`;
  return (typeof files === "string" ? [files] : range(files).map(partOf(files))).map(
    (name) => `${logFolder(root)}/${name}`,
  );
}

const lastCheckpoint = z.object({ version: z.int(), numOfAddFiles: z.int().nullish() });

/** It is only a hint, which a writer may be rewriting at this moment. */
async function readLastCheckpoint(
  files: TableFiles,
  root: string,
): Promise<z.output<typeof lastCheckpoint> | undefined> {
  try {
    const bytes = await readHeld(await files.open(`${logFolder(root)}/_last_checkpoint`));
    return lastCheckpoint.safeParse(JSON.parse(bytes.toString())).data;
  } catch (error) {
    if (error instanceof SyntaxError || isBlamedOn("file", error)) return undefined;
    throw error;
  }
}

async function listLog(
  files: TableFiles,
  root: string,
): Promise<{ version: number; commits: Set<number>; checkpoint?: Checkpoint }> {
  const [commits, partsSeen] = [new Set<number>(), new Map<string, number>()];
  let checkpoint: Checkpoint | undefined;
  let version = -1;
  for await (const { name, type, length } of files.store.list(logFolder(root))) {
    const [, digits, parts] = (type === "file" && (COMMIT.exec(name) ?? CHECKPOINT.exec(name))) || [];
    if (digits === undefined) continue;
    const own = Number(digits);
    version = Math.max(version, own);
    if (COMMIT.test(name)) {
      commits.add(own);
    } else if (length > 0) {
      // A writer that failed, or has not finished, leaves an empty file or too few parts.
      const key = `${digits}/${parts ?? name}`;
      const seen = (partsSeen.get(key) ?? 0) + 1;
      partsSeen.set(key, seen);
      const isWhole = seen === Number(parts ?? 1);
      if (isWhole && own > (checkpoint?.version ?? -1)) checkpoint = { version: own, files: parts ? seen : name };
    }
  }
  return { version, commits, checkpoint };
}

export async function latestSegment(files: TableFiles, root: string, isSecondLook = false): Promise<LogSegment> {
  // Read before the listing, which must then reach its version.
  const hint = await readLastCheckpoint(files, root);
  const listed = await listLog(files, root);
  const version = Math.max(listed.version, hint?.version ?? -1);
  if (version < 0) throw tableNotFound(`There is no Delta table at ${root || "/"}: it has no commit in _delta_log.`);

  const { commits, checkpoint } = listed;
  let next = (checkpoint?.version ?? -1) + 1;
  while (commits.has(next)) next++;
  if (next > version) {
    const adds = hint?.version === checkpoint?.version ? (hint?.numOfAddFiles ?? undefined) : undefined;
    return { root, version, checkpoint: checkpoint && { ...checkpoint, adds } };
  }
  // A listing may miss a file that is made or cleaned up while it runs.
  if (!isSecondLook) return latestSegment(files, root, true);
  throw unreadableFile(`${commitPath(root, next)} is missing, and no later checkpoint is whole. Restore the log.`);
}
