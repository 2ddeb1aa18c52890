// The file system below one folder. Paths start at that folder, and neither `..` nor a symbolic link leads out of it.
import { type BigIntStats, constants } from "node:fs";
import * as fs from "node:fs/promises";
import { basename, dirname, isAbsolute, join, posix, relative, resolve, sep } from "node:path";
import { chunks } from "../../core/collections.ts";
import { Fault } from "../../core/fault.ts";
import type { Body } from "../../core/http.ts";
import type { StoreAddress } from "../../files/locations.ts";
import type { RenamingFileSystem } from "../../files/staging.ts";
import { type Entry, fileGone } from "../../files/store.ts";
import type { FolderEndpoint } from "./schema.ts";

const STATS_AT_ONCE = 64;
const MISSING = ["ENOENT", "ENOTDIR", "ELOOP"];
/** The backups, auto-saves and locks that Emacs, Vim and Office keep beside a file. */
const EDITOR_FILE = /~$|^#.*#$|^~\$/;

const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? "";

function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** Gives undefined for an error with one of these codes. */
async function unless<T>(codes: string[], result: Promise<T>): Promise<T | undefined> {
  try {
    return await result;
  } catch (error) {
    if (codes.includes(codeOf(error))) return undefined;
    throw error;
  }
}

/** A deleted file's inode is soon given to another, which the time of birth tells from it. That is 0 where it is not kept. */
export const idOf = ({ ino, birthtimeNs }: BigIntStats): string => `${ino}-${birthtimeNs}`;

function entryOf(name: string, stats: BigIntStats, isAlias: boolean): Entry {
  // `cp -p` and `rsync` set the time of modification back, but nobody can set the time of change.
  const modified = Math.max(Number(stats.mtimeNs / 1000n), Number(stats.ctimeNs / 1000n)) / 1000;
  const type = stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other";
  return { name, type, fileId: idOf(stats), length: Number(stats.size), modified, isAlias };
}

export class Disk implements RenamingFileSystem {
  readonly #name: string;
  readonly #subject: string;
  readonly #folder: string;

  constructor({ name, path }: FolderEndpoint) {
    this.#name = name;
    this.#subject = `Connection "${name}"`;
    this.#folder = resolve(path);
  }

  probe(): Promise<void> {
    return this.#within("/", (root) => fs.access(root, constants.R_OK | constants.X_OK));
  }

  /** A URI may name the folder as the Connection does, or by its real path. */
  async address(): Promise<StoreAddress> {
    const roots = [this.#folder, await this.#within("/", (root) => Promise.resolve(root))];
    return {
      connection: this.#name,
      fileSystem: `file://${this.#folder}`,
      schemes: /^file$/,
      pathOf({ authority, path }) {
        const root = /^(localhost)?$/.test(authority) && roots.find((each) => isWithin(each, path));
        return root ? `/${relative(root, path).replaceAll(sep, "/")}` : undefined;
      },
    };
  }

  status(path: string): Promise<Entry | undefined> {
    return this.#within(path, async (_, given) => {
      const real = await unless(MISSING, fs.realpath(given));
      const stats = real && (await unless(MISSING, fs.stat(real, { bigint: true })));
      return stats ? entryOf(posix.basename(path), stats, real !== given) : undefined;
    });
  }

  async *list(folder: string): AsyncGenerator<Entry> {
    const { real, isAlias, names } = await this.#within(folder, async (root, given) => {
      const real = await this.#follow(root, given);
      return { real, isAlias: real !== given, names: (await unless(MISSING, fs.readdir(real))) ?? [] };
    });
    const entryAt = async (root: string, given: string, name: string): Promise<Entry | undefined> => {
      const stats = await unless(MISSING, fs.lstat(join(real, name), { bigint: true }));
      if (!stats && name.includes("\uFFFD")) throw this.#denied(`a name in ${folder} is not UTF-8. Rename it.`);
      const isFollowed = stats?.isSymbolicLink() && !(await this.#leadsBack(root, join(given, name)));
      const entry =
        (isFollowed && (await this.status(posix.join(folder, name)))) || (stats && entryOf(name, stats, isAlias));
      return entry && EDITOR_FILE.test(name) && entry.type === "file" ? { ...entry, type: "other" } : entry;
    };
    for (const some of chunks(names.sort(), STATS_AT_ONCE)) {
      const entries = await this.#within(folder, (root, given) =>
        Promise.all(some.map((name) => entryAt(root, given, name))),
      );
      yield* entries.filter((entry) => entry !== undefined);
    }
  }

  /** Undefined if nothing is there. It does not wait for a writer, should a named pipe have taken the file's place. */
  open(path: string): Promise<fs.FileHandle | undefined> {
    return this.#within(path, async (root, given) =>
      unless(MISSING, fs.open(await this.#follow(root, given), constants.O_RDONLY | constants.O_NONBLOCK)),
    );
  }

  async *read(path: string, from: number, to: number): AsyncGenerator<Buffer> {
    await using handle = await this.open(path);
    if (!handle) throw fileGone(path);
    if (from < to) yield* handle.createReadStream({ start: from, end: to - 1, autoClose: false });
  }

  async create(path: string, body: Body): Promise<void> {
    await this.makeFolder(posix.dirname(path));
    await this.#within(path, async (root, given) =>
      fs.writeFile(await this.#follow(root, given), body, { flush: true }),
    );
  }

  async rename(path: string, destination: string): Promise<boolean> {
    const isFolder = (await this.status(destination))?.type === "folder";
    const to = isFolder ? posix.join(destination, posix.basename(path)) : destination;
    if (await this.status(to)) return false;
    const [source, target] = [await this.#unfollowed(path), await this.#unfollowed(to)];
    const renamed = (): Promise<boolean> => fs.rename(source, target).then(() => true);
    return (await this.#within(path, () => unless([...MISSING, "ENOTEMPTY", "EEXIST"], renamed()))) ?? false;
  }

  async makeFolder(path: string): Promise<void> {
    await this.#within(path, async (root, given) => fs.mkdir(await this.#follow(root, given), { recursive: true }));
  }

  remove(path: string): Promise<void> {
    return this.#within(path, async () => fs.rm(await this.#unfollowed(path), { recursive: true, force: true }));
  }

  /**
   * Runs a step with the real path of the Connection's folder and the path below it, and turns its errors into Faults. The
   * folder is looked up each time, so that one which has gone is never taken for an empty one.
   */
  async #within<T>(path: string, step: (root: string, given: string) => Promise<T>): Promise<T> {
    try {
      const root = await unless(MISSING, fs.realpath(this.#folder + sep));
      if (root) return await step(root, join(root, ...posix.resolve("/", path).split("/")));
    } catch (error) {
      if (!(error instanceof Error && "syscall" in error)) throw error;
      if (["EACCES", "EPERM", "EROFS"].includes(codeOf(error))) {
        throw this.#denied(`${error.message}. Grant access to the user who runs tributary.`);
      }
      throw new Fault("environment", "DiskError", `${this.#subject}: ${error.message}. Check the disk.`);
    }
    const problem = `${this.#subject}: there is no folder ${this.#folder}.`;
    throw new Fault("environment", "FolderNotFound", `${problem} Create it, or change spec.folder.path.`);
  }

  /** Resolves the links in a path whose end need not exist yet. */
  async #follow(root: string, given: string): Promise<string> {
    const real = await unless(MISSING, fs.realpath(given));
    if (!real) return join(await this.#follow(root, dirname(given)), basename(given));
    if (isWithin(root, real)) return real;
    const remedy = "Set spec.folder.path to a folder that holds both, or give a path that leaves the link out.";
    throw this.#denied(`${given} is reached through a symbolic link that leads out of the folder. ${remedy}`);
  }

  /** Where a name is itself, even if it is a link. */
  #unfollowed(path: string): Promise<string> {
    return this.#within(path, async (root, given) => join(await this.#follow(root, dirname(given)), basename(given)));
  }

  /** Whether a link leads to a folder that was passed on the way to it, so that a listing would never end. */
  async #leadsBack(root: string, link: string): Promise<boolean> {
    const target = await unless(MISSING, fs.realpath(link));
    for (let above = link; target && above !== root;) {
      above = dirname(above);
      if ((await unless(MISSING, fs.realpath(above))) === target) return true;
    }
    return false;
  }

  #denied(problem: string): Fault {
    return new Fault("environment", "AccessDenied", `${this.#subject}: ${problem}`);
  }
}
