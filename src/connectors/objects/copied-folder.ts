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
import { copyObject, forEachAtOnce, objectsBelow, readText, removeAll, writeObject } from "./objects.ts";

const JOURNAL = "journal.json";
const journal = z.array(z.string());

/** What the target folder holds. Names are relative to it. */
interface Content {
  /** Less the hidden folders of this export. */
  files: Map<string, StoredObject>;
  /** By snapshot, and then by name within its hidden folder. */
  staged: Map<string, Map<string, StoredObject>>;
  snapshot?: string;
  /** What the manifest names, with the manifest itself and the markers. */
  published: Set<string>;
}

const isMarker = (name: string): boolean => posix.basename(name) === SUCCESS;
const runFolder = (snapshot: string): string => `run-${snapshot}`;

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
    const below = register ? `${runFolder(snapshot)}/` : "";
    const content = await this.#ownContent();
    await confirm();
    if (content.snapshot !== snapshot) await this.#switchTo(manifest, below, content, confirm);
    await register?.(posix.join(this.#path, runFolder(snapshot)));
    await this.#settle(snapshot, await this.#content());
  }

  /** Goes back to the old files if the switch was not made, and on to the new ones if it was. */
  async discard(snapshot: string): Promise<void> {
    const content = await this.#content();
    const own = await this.#journalOf(content, snapshot);
    const isOfOtherRun = (name: string): boolean => content.files.has(name) && !content.published.has(name);
    // The table may not have been moved, and may still read the old files. The next run takes them over from this journal.
    const isTableUnsure = content.published.has(`${runFolder(content.snapshot ?? "")}/${SUCCESS}`);
    const mayBeRead = own
      .filter(isOfOtherRun)
      .filter((name) => !name.startsWith(runFolder(snapshot)) || content.snapshot === snapshot);
    const keepsJournal = isTableUnsure && mayBeRead.length > 0;
    if (own.length > 0) await this.#settle(snapshot, content, new Set(keepsJournal ? mayBeRead : []));

    await this.#bucket.abortUploads(this.#staging(snapshot));
    const staged = [...(content.staged.get(snapshot) ?? [])].filter(([name]) => !keepsJournal || name !== JOURNAL);
    await removeAll(
      this.#bucket,
      staged.map(([, object]) => object),
    );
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
    await writeObject(bucket, this.#staging(snapshot) + JOURNAL, JSON.stringify([...names, MANIFEST]));
    await removeAll(
      bucket,
      [...content.files].filter(([name]) => isMarker(name)).map(([, object]) => object),
    );
    await forEachAtOnce(
      copies.filter(({ source, name }) => content.files.get(name)?.length !== source.length),
      ({ source, name }) => copyObject(bucket, source, this.#prefix + name),
    );

    await confirm();
    const text = manifestText({
      ...manifest,
      files: manifest.files.map((file) => ({ ...file, name: below + file.name })),
    });
    if (await writeObject(bucket, this.#prefix + MANIFEST, text, content.files.get(MANIFEST)?.etag ?? null)) return;
    // A write that was repeated after its reply was lost finds its own result.
    if ((await this.#content()).snapshot === snapshot) return;
    throw new Fault(
      "environment",
      "ServerRefused",
      `${this.#path}/${MANIFEST} changed while the export was published.`,
    );
  }

  /** Deletes what a snapshot's journal names and the manifest does not, and marks the folder if nothing else is left. */
  async #settle(snapshot: string, content: Content, spared = new Set<string>()): Promise<void> {
    const own = new Set(await this.#journalOf(content, snapshot));
    const extra = [...content.files].filter(([name]) => !content.published.has(name));
    await removeAll(
      this.#bucket,
      extra.filter(([name]) => own.has(name) && !spared.has(name)).map(([, object]) => object),
    );

    // Listed again, since a later run may have begun its own switch by now.
    const { files, published } = await this.#content();
    if (files.keys().some((name) => !published.has(name))) return;
    if (published.values().some((name) => !isMarker(name) && !files.has(name))) return;
    for (const name of published) if (!files.has(name)) await writeObject(this.#bucket, this.#prefix + name, "");
  }

  async #content(): Promise<Content> {
    const content: Content = { files: new Map(), staged: new Map(), published: new Set() };
    for (const object of await objectsBelow(this.#bucket, this.#prefix)) {
      const name = object.key.slice(this.#prefix.length);
      const [, snapshot, rest = ""] =
        (name.startsWith(this.#hidden) && /^(\w+)\/(.*)/s.exec(name.slice(this.#hidden.length))) || [];
      if (snapshot)
        content.staged.set(
          snapshot,
          (content.staged.get(snapshot) ?? new Map<string, StoredObject>()).set(rest, object),
        );
      // What an earlier owner of the path left staged is nobody's data.
      else if (!name.startsWith("_tributary-")) content.files.set(name, object);
    }
    const file = content.files.get(MANIFEST);
    const text = file && file.length <= MAX_MANIFEST_BYTES ? await readText(this.#bucket, file) : "";
    const manifest = ownManifest(text, this.#path, this.#owner);
    if (!manifest) return content;
    const names = manifest.files.map(({ name }) => name);
    const markers = [...names.slice(0, 1), MANIFEST].map((name) => posix.join(posix.dirname(name), SUCCESS));
    return { ...content, snapshot: manifest.snapshot, published: new Set([MANIFEST, ...names, ...markers]) };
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
