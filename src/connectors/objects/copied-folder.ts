// Staging for a store that cannot rename. Pods write into a hidden folder, and the publisher then:
//
//   1. stores a journal of every name that the target holds or is about to, which marks those files as the export's own;
//   2. deletes `_SUCCESS`, and copies the new files in beside the old;
//   3. replaces the manifest, in one conditional write. This is the switch;
//   4. deletes the old files, and writes `_SUCCESS`.
//
// So the manifest always names one whole run, and `_SUCCESS` is there only while the folder holds nothing else. A table's
// readers follow neither, so an export with a table gives each run a subfolder, and moves the table between steps 3 and 4.
import { posix } from "node:path";
import { z } from "zod";
import { excerpt, Fault } from "../../core/fault.ts";
import type { Body } from "../../core/http.ts";
import {
  foreignFolder,
  MANIFEST,
  manifestText,
  MAX_MANIFEST_BYTES,
  ownManifest,
  stagedFileDamaged,
  stagingPrefix,
  SUCCESS,
} from "../../files/export-folder.ts";
import type { ExportManifest, Register, StagedFolder } from "../../files/store.ts";
import type { Bucket, StoredObject } from "./bucket.ts";
import { prefixOf } from "./keys.ts";
import {
  copyObject,
  firstAt,
  forEachAtOnce,
  isNoFolder,
  pagesOf,
  readText,
  removeAll,
  writeObject,
} from "./objects.ts";

const JOURNAL = "journal.json";
const STAGED = /^(_tributary-\w+-)(\w+)\/(.*)/s;
const journal = z.array(z.string());

/** What the target folder holds. Names are relative to it. */
interface Content {
  /** Less the hidden folders of this export. */
  files: Map<string, StoredObject>;
  /** By snapshot, and then by name within its hidden folder. */
  staged: Map<string, Map<string, StoredObject>>;
  /** Of the manifest, if there is one. */
  text?: string;
  snapshot?: string;
  /** What the manifest names, with the manifest itself and the markers. */
  published: Set<string>;
}

const isMarker = (name: string): boolean => posix.basename(name) === SUCCESS;
const runFolder = (snapshot: string): string => `run-${snapshot}/`;

export class CopiedFolder implements StagedFolder {
  readonly #bucket: Bucket;
  readonly #path: string;
  readonly #owner: string;
  readonly #prefix: string;
  /** Inside the target, so that the export needs no right to any other prefix. Hadoop's readers skip it. */
  readonly #hidden: string;

  constructor(bucket: Bucket, path: string, owner: string) {
    this.#bucket = bucket;
    this.#path = path;
    this.#owner = owner;
    this.#prefix = prefixOf(path);
    this.#hidden = stagingPrefix(owner, path);
  }

  async inspect(): Promise<{ snapshot?: string } | undefined> {
    const { files, snapshot } = await this.#ownContent();
    const object = await this.#bucket.head(this.#prefix.slice(0, -1)).catch(() => undefined);
    if (object?.length) throw foreignFolder(this.#path, "is a file");
    return files.size > 0 ? { snapshot } : undefined;
  }

  async stagedSnapshots(): Promise<string[]> {
    return [...(await this.#content()).staged.keys()];
  }

  async write(snapshot: string, name: string, body: Body): Promise<void> {
    // An unfinished upload is in no listing. With this beside it, a later run finds its snapshot, and aborts it.
    await writeObject(this.#bucket, `${this.#staging(snapshot)}begun`, "");
    await writeObject(this.#bucket, this.#staging(snapshot) + name, body);
  }

  async publish(manifest: ExportManifest, confirm: () => Promise<void>, register?: Register): Promise<void> {
    const { snapshot } = manifest;
    const content = await this.#ownContent();
    await confirm();
    try {
      if (content.snapshot !== snapshot) {
        await this.#switchTo(manifest, register ? runFolder(snapshot) : "", content, confirm);
      }
    } catch (error) {
      await this.#restoreMarkers(snapshot).catch(() => undefined);
      throw error;
    }
    if (register) await confirm().then(() => register(posix.join(this.#path, runFolder(snapshot).slice(0, -1))));
    const switched = await this.#content();
    await this.#remove(await this.#unpublished(switched, snapshot));
    await this.#mark(await this.#content());
  }

  /** Goes back to the old files if the switch was not made, and on to the new ones if it was. */
  async discard(snapshot: string): Promise<void> {
    const content = await this.#fenced(snapshot);
    const staged = content.staged.get(snapshot) ?? new Map<string, StoredObject>();
    if (staged.has(JOURNAL)) {
      const unpublished = await this.#unpublished(content, snapshot);
      // The table may not have been moved, and so may still read an earlier run. The next run deletes those files.
      const hasTable = content.published.has(runFolder(content.snapshot ?? "") + SUCCESS);
      const unread = unpublished.filter((name) => !hasTable || name.startsWith(runFolder(snapshot)));
      await this.#remove(unread);
      await this.#mark(await this.#content());
      if (unread.length < unpublished.length) staged.delete(JOURNAL);
    }
    await this.#bucket.abortUploads(this.#staging(snapshot));
    await removeAll(this.#bucket, [...staged.values()]);
  }

  async #switchTo(
    manifest: ExportManifest,
    below: string,
    content: Content,
    confirm: () => Promise<void>,
  ): Promise<void> {
    const [bucket, { snapshot }] = [this.#bucket, manifest];
    const copies = manifest.files.map(({ name, bytes }) => {
      const source = content.staged.get(snapshot)?.get(name);
      if (source?.length !== bytes) throw stagedFileDamaged(this.#path);
      return { source, name: below + name };
    });
    const names = new Set([...content.files.keys(), ...copies.map(({ name }) => name)]);
    await writeObject(bucket, this.#staging(snapshot) + JOURNAL, JSON.stringify([...names]));
    await this.#remove([...content.files.keys()].filter(isMarker));
    await forEachAtOnce(copies, ({ source, name }) => copyObject(bucket, source, this.#prefix + name));

    await confirm();
    const files = manifest.files.map((file) => ({ ...file, name: below + file.name }));
    if (await this.#replaceManifest(manifestText({ ...manifest, files }), content)) return;
    // A write that was repeated after its reply was lost finds its own result.
    if ((await this.#content()).snapshot === snapshot) return;
    throw new Fault(
      "environment",
      "ServerRefused",
      `${this.#path}/${MANIFEST} changed while the export was published.`,
    );
  }

  #replaceManifest(text: string, { files }: Content): Promise<boolean> {
    return writeObject(this.#bucket, this.#prefix + MANIFEST, text, files.get(MANIFEST)?.etag ?? null);
  }

  /**
   * The folder's content, once the snapshot's publisher can no longer make the switch. It may only be frozen, and would then
   * name files that are about to be deleted. One more newline gives the manifest an ETag that its write does not expect.
   */
  async #fenced(snapshot: string): Promise<Content> {
    const content = await this.#content();
    const isSwitching = content.staged.get(snapshot)?.has(JOURNAL) && content.snapshot !== snapshot;
    if (!isSwitching || content.text === undefined) return content;
    return (await this.#replaceManifest(`${content.text}\n`, content)) ? content : this.#fenced(snapshot);
  }

  /** The files that a snapshot's journal names and the manifest does not. */
  async #unpublished(content: Content, snapshot: string): Promise<string[]> {
    const names = await this.#journalOf(content, snapshot);
    return names.filter((name) => content.files.has(name) && !content.published.has(name));
  }

  /** Writes `_SUCCESS` if the folder holds all that the manifest names, and nothing else. */
  async #mark({ files, published }: Content): Promise<void> {
    const missing = [...published.difference(files)];
    if (files.keys().some((name) => !published.has(name)) || !missing.every(isMarker)) return;
    for (const name of missing) await writeObject(this.#bucket, this.#prefix + name, "");
  }

  /** A publisher that was frozen may have deleted a later run's marker. It puts that back, unless a switch is under way. */
  async #restoreMarkers(snapshot: string): Promise<void> {
    const content = await this.#content();
    const isSwitching = content.staged.entries().some(([other, names]) => other !== snapshot && names.has(JOURNAL));
    if (!isSwitching) await this.#mark(content);
  }

  #remove(names: string[]): Promise<void> {
    return forEachAtOnce(names, (name) => this.#bucket.remove(this.#prefix + name));
  }

  /** A mistaken path may hold millions of objects. If the export has none there, one page of them is enough to refuse it. */
  async *#objects(): AsyncGenerator<StoredObject> {
    const has = async (name: string): Promise<boolean> =>
      (await firstAt(this.#bucket, this.#prefix + name)) !== undefined;
    let isInUse = false;
    for await (const { objects, next } of pagesOf(this.#bucket, { prefix: this.#prefix })) {
      const files = objects.filter(isNoFolder);
      yield* files;
      if (!next || isInUse || files.every(({ key }) => STAGED.test(key.slice(this.#prefix.length)))) continue;
      isInUse = (await has(this.#hidden)) || (await has(MANIFEST));
      if (!isInUse) return;
    }
  }

  async #content(): Promise<Content> {
    const content: Content = { files: new Map(), staged: new Map(), published: new Set() };
    for await (const object of this.#objects()) {
      const name = object.key.slice(this.#prefix.length);
      const [, owner, snapshot = "", rest = ""] = STAGED.exec(name) ?? [];
      // What an earlier owner of the path left staged is nobody's data.
      if (owner === undefined) content.files.set(name, object);
      else if (owner === this.#hidden) {
        const staged = content.staged.get(snapshot) ?? new Map<string, StoredObject>();
        content.staged.set(snapshot, staged.set(rest, object));
      }
    }
    const file = content.files.get(MANIFEST);
    const text = file && file.length <= MAX_MANIFEST_BYTES ? await readText(this.#bucket, file) : "";
    const manifest = ownManifest(text, this.#path, this.#owner);
    if (!manifest) return content;
    const names = manifest.files.map(({ name }) => name);
    const markers = [...names.slice(0, 1), MANIFEST].map((name) => posix.join(posix.dirname(name), SUCCESS));
    return { ...content, text, snapshot: manifest.snapshot, published: new Set([MANIFEST, ...names, ...markers]) };
  }

  /** Throws if the folder holds a file that neither the manifest nor a journal names. */
  async #ownContent(): Promise<Content> {
    const content = await this.#content();
    const unknown = new Set(content.files.keys()).difference(content.published);
    for (const snapshot of unknown.size > 0 ? content.staged.keys() : []) {
      for (const name of await this.#journalOf(content, snapshot)) unknown.delete(name);
    }
    const [foreign] = unknown;
    if (foreign !== undefined) throw foreignFolder(this.#path, `holds "${excerpt(foreign)}"`);
    return content;
  }

  async #journalOf({ staged }: Content, snapshot: string): Promise<string[]> {
    const object = staged.get(snapshot)?.get(JOURNAL);
    return object ? journal.parse(JSON.parse(await readText(this.#bucket, object))) : [];
  }

  #staging(snapshot: string): string {
    return `${this.#prefix}${this.#hidden}${snapshot}/`;
  }
}
