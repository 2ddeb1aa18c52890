// Staging for a store that can rename a folder. Each snapshot has a hidden folder beside the target. Pods write into its
// `parts`, and only files that a checkpoint names move on to `next`, so a replaced worker can add nothing to an export.
//
// A rename to a folder that exists moves into it. Every rename here names that folder as its destination, and so
// fails if the name is taken, where naming the target itself would put one export inside another.
import { posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { randomId } from "../core/digest.ts";
import { Fault } from "../core/fault.ts";
import type { Body } from "../core/http.ts";
import {
  foreignFolder,
  MANIFEST,
  manifestText,
  MAX_MANIFEST_BYTES,
  ownManifest,
  stagedFileDamaged,
  stagingPrefix,
  SUCCESS,
} from "./export-folder.ts";
import type { ExportManifest, FileStore, Register, StagedFolder } from "./store.ts";

export interface RenamingFileSystem extends Pick<FileStore, "status" | "list"> {
  read(path: string, from: number, to: number): AsyncIterable<Buffer>;
  /** Makes the folders above it too, and replaces any file that is there. */
  create(path: string, body: Body): Promise<void>;
  /** Moves into a folder that exists. False if the source is missing, the name is taken, or its folder is missing. */
  rename(path: string, destination: string): Promise<boolean>;
  makeFolder(path: string): Promise<void>;
  /** With everything below it. */
  remove(path: string): Promise<void>;
}

export function renameRefused(from: string, to: string): Fault {
  return new Fault("environment", "ServerRefused", `${from} cannot be renamed to ${to}. Check what is there.`);
}

export class RenamedFolder implements StagedFolder {
  readonly #files: RenamingFileSystem;
  readonly #owner: string;
  readonly #path: string;
  readonly #parent: string;
  readonly #name: string;
  readonly #prefix: string;

  constructor(files: RenamingFileSystem, path: string, owner: string) {
    this.#files = files;
    this.#owner = owner;
    this.#path = path;
    this.#parent = posix.dirname(path);
    this.#name = posix.basename(path);
    this.#prefix = stagingPrefix(owner, path);
  }

  async inspect(): Promise<{ snapshot?: string } | undefined> {
    const [files, path] = [this.#files, this.#path];
    const folder = await files.status(path);
    if (!folder) return undefined;
    if (folder.type !== "folder") throw foreignFolder(path, "is a file");

    const file = await files.status(`${path}/${MANIFEST}`);
    const isReadable = file?.type === "file" && file.length <= MAX_MANIFEST_BYTES;
    const text = isReadable ? (await buffer(files.read(`${path}/${MANIFEST}`, 0, file.length))).toString() : "";
    const manifest = ownManifest(text, path, this.#owner);
    const own = new Set(manifest && [MANIFEST, SUCCESS, ...manifest.files.map(({ name }) => name)]);
    for await (const { name, type } of files.list(path)) {
      if (type !== "file" || !own.has(name)) throw foreignFolder(path, `holds "${name}"`);
    }
    return { snapshot: manifest?.snapshot };
  }

  write(snapshot: string, name: string, body: Body): Promise<void> {
    return this.#files.create(this.#staged(snapshot, "parts", name), body);
  }

  async stagedSnapshots(): Promise<string[]> {
    const snapshots = [];
    for await (const { name } of this.#files.list(this.#parent)) {
      if (name.startsWith(this.#prefix)) snapshots.push(name.slice(this.#prefix.length));
    }
    return snapshots;
  }

  async publish(manifest: ExportManifest, confirm: () => Promise<void>, register?: Register): Promise<void> {
    await this.#switchTo(manifest, confirm);
    await register?.(this.#path);
  }

  async #switchTo(manifest: ExportManifest, confirm: () => Promise<void>): Promise<void> {
    const { snapshot } = manifest;
    if ((await this.inspect())?.snapshot === snapshot) return;
    const [next, previous] = [this.#staged(snapshot, "next", this.#name), this.#staged(snapshot, "previous")];
    await this.#assemble(manifest, next);
    await this.#files.makeFolder(previous);

    const occupant = await this.inspect();
    await confirm();
    if (occupant?.snapshot === snapshot) return;
    // Someone made the folder anew after a crash between the two renames.
    if (occupant && !occupant.snapshot) await this.#files.rename(this.#path, this.#staged(snapshot, randomId()));
    else if (occupant) await this.#move(this.#path, previous);
    await this.#move(next, this.#parent);
  }

  /** Puts back an export that the snapshot had set aside and never replaced. */
  async discard(snapshot: string): Promise<void> {
    const previous = this.#staged(snapshot, "previous", this.#name);
    if ((await this.#files.status(previous)) && !(await this.#files.rename(previous, this.#parent))) {
      if (!(await this.inspect())?.snapshot) return;
    }
    await this.#files.remove(this.#staged(snapshot));
  }

  async #assemble(manifest: ExportManifest, next: string): Promise<void> {
    const { snapshot, files } = manifest;
    await this.#files.makeFolder(next);
    for (const { name } of files) await this.#files.rename(this.#staged(snapshot, "parts", name), next);
    const lengths = new Map(await Array.fromAsync(this.#files.list(next), (file) => [file.name, file.length] as const));
    if (files.some(({ name, bytes }) => lengths.get(name) !== bytes)) throw stagedFileDamaged(this.#path);

    const markers = { [MANIFEST]: manifestText(manifest), [SUCCESS]: "" };
    for (const [name, content] of Object.entries(markers)) {
      if (lengths.has(name)) continue;
      const temporary = this.#staged(snapshot, "parts", randomId());
      await this.#files.create(temporary, content);
      await this.#move(temporary, posix.join(next, name));
    }
  }

  async #move(from: string, to: string): Promise<void> {
    if (!(await this.#files.rename(from, to))) throw renameRefused(from, to);
  }

  #staged(snapshot: string, ...below: string[]): string {
    return posix.join(this.#parent, this.#prefix + snapshot, ...below);
  }
}
