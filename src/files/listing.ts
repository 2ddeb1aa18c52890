import { posix } from "node:path";
import { invalidSpec } from "../core/fault.ts";
import type { Entry, FileRef, FileStore, Lister } from "./store.ts";

export const MAX_FILES = 1_000_000;
/** Fewer folders than this are listed one by one, even by a store that could list them together. */
const MANY_FOLDERS = 4;
const PATH = "spec.source.path";

/** What a folder holds besides its data. */
export interface ListedFolder {
  /** Whether it holds no file or folder that could be read. */
  isEmpty: boolean;
  /** Those of `_SUCCESS`, `_delta_log`, `.hoodie` and `metadata` that it has. */
  special: string[];
  /** The newest of the folders in which a job keeps files that it has yet to commit. */
  staging?: { name: string; modified: number };
}

export type ListedFolders = Map<string, ListedFolder>;

const SPECIAL = new Set(["_SUCCESS", "_delta_log", ".hoodie", "metadata"]);
const STAGING = /^(_temporary$|__magic|\.spark-staging|\.hive-staging|_tmp\.|_task_tmp\.)/;

const isPattern = (segment: string): boolean => /[*?[{]/.test(segment);
const segmentsOf = (glob: string): string[] => glob.split("/").filter((segment) => segment !== "");
/** Hadoop's markers and checksums, and files that are still being written. */
export const isHidden = (name: string): boolean => /^[_.]|\._COPYING_$|\.tmp$/.test(name);
export const isStaging = (name: string): boolean => STAGING.test(name);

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

/** Every folder that one of the files lies in or below. */
export function foldersAbove(files: Pick<FileRef, "path">[]): Set<string> {
  const folders = new Set<string>();
  for (const { path } of files) {
    for (let folder = posix.dirname(path); !folders.has(folder); folder = posix.dirname(folder)) folders.add(folder);
  }
  return folders;
}

function describe(folder: ListedFolder, { name, type, modified }: Entry): void {
  folder.isEmpty &&= isHidden(name);
  if (SPECIAL.has(name)) folder.special.push(name);
  if (type === "folder" && isStaging(name) && modified > (folder.staging?.modified ?? -1)) {
    folder.staging = { name, modified };
  }
}

async function listTogether(lister: Lister, folders: string[]): Promise<Lister | undefined> {
  return folders.length < MANY_FOLDERS ? undefined : lister.listTrees?.(folders);
}

/** Every file that a glob matches or that lies below a folder which it matches. */
export function listFiles(store: FileStore, glob: string, seen?: ListedFolders): Promise<FileRef[]> {
  const base = baseOf(glob);
  return listFolders(store, [base], seen, segmentsOf(glob).slice(segmentsOf(base).length));
}

/** The files below some folders, whose own names are no patterns, in path order. `seen` gets each folder that is listed. */
export async function listFolders(
  store: FileStore,
  bases: string[],
  seen?: ListedFolders,
  patterns: string[] = [],
): Promise<FileRef[]> {
  // By id, so that a file which is renamed during the listing, or matched twice, is there once.
  const files = new Map<string, FileRef>();
  const aliases = new Set<string>();

  /** Where ids are ambiguous, two files can have one, and are then both at their paths. */
  async function isAnother(known: FileRef, path: string, { fileId, length, modified }: Entry): Promise<boolean> {
    if (known.path === path || aliases.has(known.path)) return false;
    const differs = known.length !== length || known.modified !== modified;
    return differs && (await store.status(known.path))?.fileId === fileId;
  }

  async function addFile(path: string, entry: Entry): Promise<void> {
    const { fileId, length, modified, isAlias } = entry;
    const known = files.get(fileId);
    if (known && isAlias) return;
    if (isAlias) aliases.add(path);
    const key = known && (await isAnother(known, path, entry)) ? `\0${path}` : fileId;
    files.set(key, { path, fileId, length, modified });
    if (files.size > MAX_FILES) {
      throw invalidSpec(PATH, `matches more than ${MAX_FILES} files. Divide them among several syncs.`);
    }
  }

  /** `from` is the store, or the trees that it has already listed. */
  async function visit(from: Lister, path: string, entry: Entry | undefined, segments: string[]): Promise<void> {
    const [segment = "*", ...rest] = segments;
    if (entry?.type === "file" && segments.every((each) => each === "**")) await addFile(path, entry);
    if (entry?.type !== "folder") return;
    if (!isPattern(segment)) {
      const below = posix.join(path, segment);
      // Trees leave out what is in a hidden folder, which a glob can only reach by name.
      const lister = isHidden(segment) ? store : from;
      return visit(lister, below, await lister.status(below), rest);
    }
    const lister = ((segments.length === 0 || segment === "**") && (await from.listTrees?.([path]))) || from;
    if (segment === "**") await visit(lister, path, entry, rest);
    if (segment === "**" && rest.length === 0) return;

    const folder: ListedFolder = { isEmpty: true, special: [] };
    seen?.set(path, folder);
    const [left, matched] = [segment === "**" ? segments : rest, new Map<string, Entry>()];
    for await (const child of lister.list(path)) {
      describe(folder, child);
      const { name, type } = child;
      if (name === "" || isHidden(name)) continue;
      if (!/^\*\*?$/.test(segment) && name !== segment && !posix.matchesGlob(name, segment)) continue;
      if (type === "folder" && lister.listTrees) matched.set(posix.join(path, name), child);
      else await visit(lister, posix.join(path, name), child, left);
    }
    const trees = await listTogether(lister, [...matched.keys()]);
    for (const [below, child] of matched) await visit(trees ?? lister, below, child, left);
  }

  const trees = await listTogether(store, bases);
  for (const base of bases) await visit(trees ?? store, base, await (trees ?? store).status(base), patterns);
  return [...files.values()].sort((first, second) => (first.path < second.path ? -1 : 1));
}
