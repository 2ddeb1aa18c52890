import { posix } from "node:path";
import { invalidSpec } from "../../core/fault.ts";
import type { FileStatus, HdfsClient } from "./client.ts";

const MAX_FILES = 1_000_000;
const PATH = "spec.source.path";

export interface ListedFile {
  path: string;
  fileId: number;
  length: number;
  modified: number;
}

const isPattern = (segment: string): boolean => /[*?[{]/.test(segment);
const segmentsOf = (glob: string): string[] => glob.split("/").filter((segment) => segment !== "");
/** Hadoop's markers and checksums, and files that are still being written. */
const isHidden = (name: string): boolean => /^[_.]|\._COPYING_$|\.tmp$/.test(name);

export function checkFolder(folder: string, field: string): void {
  if (segmentsOf(folder).some((segment) => segment === "." || segment === "..")) {
    throw invalidSpec(field, "must hold no . or .. segment.");
  }
}

export function checkGlob(glob: string): void {
  checkFolder(glob, PATH);
  if (/\{[^}]*\//.test(glob)) throw invalidSpec(PATH, "a {a,b} choice cannot span folders.");
}

/** The part of a glob before its first pattern. */
export function baseOf(glob: string): string {
  const segments = segmentsOf(glob);
  return posix.join("/", ...segments.slice(0, [...segments, "*"].findIndex(isPattern)));
}

/** Every file that a glob matches or that lies below a folder which it matches, in path order. */
export function listFiles(hdfs: HdfsClient, glob: string): Promise<ListedFile[]> {
  const base = baseOf(glob);
  return listBelow(hdfs, [base], segmentsOf(glob).slice(segmentsOf(base).length));
}

/** Every file below some folders, whose names are no patterns, in path order. */
export function listFolders(hdfs: HdfsClient, folders: string[]): Promise<ListedFile[]> {
  return listBelow(hdfs, folders, []);
}

async function listBelow(hdfs: HdfsClient, bases: string[], patterns: string[]): Promise<ListedFile[]> {
  // By id, so that a file which is renamed during the listing, or matched twice, is there once.
  const files = new Map<number, ListedFile>();

  async function visit(path: string, status: FileStatus | undefined, segments: string[]): Promise<void> {
    const [segment = "*", ...rest] = segments;
    if (status?.type === "FILE" && segments.every((each) => each === "**")) {
      files.set(status.fileId, {
        path,
        fileId: status.fileId,
        length: status.length,
        modified: status.modificationTime,
      });
      if (files.size > MAX_FILES) {
        throw invalidSpec(PATH, `matches more than ${MAX_FILES} files. Divide them among several syncs.`);
      }
    }
    if (status?.type !== "DIRECTORY") return;
    if (!isPattern(segment)) {
      return visit(posix.join(path, segment), await hdfs.status(posix.join(path, segment)), rest);
    }
    if (segment === "**") await visit(path, status, rest);
    if (segment === "**" && rest.length === 0) return;

    for await (const entry of hdfs.list(path)) {
      const name = entry.pathSuffix;
      if (name === "" || isHidden(name)) continue;
      if (segment === "**") await visit(posix.join(path, name), entry, segments);
      else if (name === segment || posix.matchesGlob(name, segment)) await visit(posix.join(path, name), entry, rest);
    }
  }

  for (const base of bases) await visit(base, await hdfs.status(base), patterns);
  return [...files.values()].sort((first, second) => (first.path < second.path ? -1 : 1));
}
