// Manifests for files, in any store.
import { stat } from "node:fs/promises";
import { posix, resolve } from "node:path";
import { unescape } from "node:querystring";
import { FolderStore } from "../../connectors/folder/store.ts";
import { HdfsStore } from "../../connectors/hdfs/store.ts";
import { at } from "../../core/collections.ts";
import { isBlamedOn } from "../../core/fault.ts";
import { plural } from "../../core/units.ts";
import { baseOf, checkGlob, listFiles } from "../../files/listing.ts";
import type { FileRef } from "../../files/store.ts";
import { withCachedHead } from "../../formats/stored-file.ts";
import type { Address } from "./address.ts";
import type { Draft } from "./draft.ts";
import { type Format, recogniseFormat, sampleFile, withoutCompression } from "./file-format.ts";
import { type InitOptions, TIMEOUT_MS } from "./options.ts";
import { Sample } from "./sample.ts";
import { addTables, type Place, tablesAmong, tablesAt } from "./tables.ts";

const MAX_SAMPLED_FILES = 20;
const WEBHDFS_PORT = 9870;
const DATA_EXTENSION = /^\.([ctp]sv|(nd)?jsonl?|parquet|orc|avro)\b/i;
const OPTIONS_HINT = "(For `init`, see --format, --encoding, --delimiter and --no-header.)";

const stemOf = (path: string): string => posix.parse(withoutCompression(path)).name;
/** With that of its compression, if any. */
const extensionOf = ({ path }: FileRef): string => {
  const plain = withoutCompression(path);
  return (/\.[a-z]\w*$/i.exec(posix.basename(plain))?.[0] ?? "") + path.slice(plain.length);
};

/** A folder often holds a README, or these very manifests, beside its data. This narrows the path to the data. */
function dataFilesAmong(all: FileRef[], path: string): { files: FileRef[]; path: string; others: string[] } {
  const byExtension = Map.groupBy(all, (file) => withoutCompression(extensionOf(file)));
  const worth = ([extension, files]: [string, FileRef[]]): number =>
    (DATA_EXTENSION.test(extension) ? all.length : 0) + files.filter(({ length }) => length > 0).length;
  const [[chosen, files] = ["", []], ...rest] = [...byExtension].sort((first, second) => worth(second) - worth(first));
  if (rest.length === 0 || chosen === "" || baseOf(path) !== path) return { files: all, path, others: [] };
  const endings = [...new Set(files.map(extensionOf))];
  const pattern = endings.length > 1 ? `{${endings.join()}}` : at(endings, 0);
  return {
    files,
    path: posix.join(path, `**/*${pattern}`),
    others: rest.map(([extension]) => extension || "no extension"),
  };
}

async function sampleOf(
  { store }: Place,
  files: FileRef[],
  options: InitOptions,
): Promise<{ format: Format; sample: Sample }> {
  const stride = Math.ceil(files.length / MAX_SAMPLED_FILES);
  const chosen = files
    .toSorted((first, second) => second.modified - first.modified)
    .filter((_, index) => index % stride === 0);
  let found: { format: Format; sample: Sample } | undefined;
  for (const ref of chosen) {
    try {
      const file = await withCachedHead(store.access(false).open(ref));
      const format = found ? found.format : await recogniseFormat(file, options);
      found ??= { format, sample: new Sample(format?.delimited !== undefined) };
      await sampleFile(file, format, found.sample, chosen.length);
    } catch (error) {
      if (!isBlamedOn("file", error)) throw error;
      throw new Error(`${ref.path}: ${error.message} ${OPTIONS_HINT}`, { cause: error });
    }
  }
  const { firstFault, rejected = 0, records = 0 } = found?.sample ?? {};
  if (firstFault && (rejected > records || firstFault.message.includes("encoding"))) {
    const count = `${plural(rejected, "record")} of ${rejected + records}`;
    throw new Error(`${at(chosen, 0).path}: ${count} cannot be read. ${firstFault.message} ${OPTIONS_HINT}`);
  }
  return found ?? { format: undefined, sample: new Sample() };
}

/** Whether a few files are each a table of its own, as in an export of a database, rather than parts of one. */
async function areSeparateTables(place: Place, files: FileRef[], options: InitOptions): Promise<boolean> {
  if (files.length < 2 || files.length > 2 * MAX_SAMPLED_FILES) return false;
  const earlier: Set<string>[] = [];
  for (const file of files) {
    const { names } = (await sampleOf(place, [file], options)).sample;
    if (names.size === 0 || earlier.some((other) => 2 * names.intersection(other).size > names.union(other).size)) {
      return false;
    }
    earlier.push(names);
  }
  return true;
}

async function addFileSync(draft: Draft, place: Place, files: FileRef[], options: InitOptions): Promise<void> {
  const { format, sample } = await sampleOf(place, files, options);
  const source = { connection: place.connection, path: place.path, format };
  const spec = sample.addSync(draft, "HdfsToEsSync", place.subject, source);
  draft.comments.add(
    spec,
    "source",
    'The files are read once. For new and changed ones, add a schedule, such as "*/5 * * * *".',
  );
  if (format?.delimited && "columns" in format.delimited) {
    draft.note(
      `${place.subject}: the first row is taken for a record, so the columns are numbered. Name them, or pass --header.`,
      source,
      "format",
    );
  }
  if (format?.text) {
    draft.note(
      `${place.subject}: each line becomes one "message". A \`grok\` step can cut it into fields.`,
      source,
      "format",
    );
  }
}

async function addFiles(draft: Draft, place: Place, options: InitOptions): Promise<void> {
  checkGlob(place.path);
  const named = await tablesAt(draft, place, options);
  const all = named.length > 0 ? [] : await listFiles(place.store, place.path);
  const tables = named.length > 0 ? named : await tablesAmong(draft, place, all);
  if (tables.length > 0) return addTables(draft, place, tables, options);
  if (options.key !== undefined) throw new Error("--key is for a database or a table, and --from names files.");

  const { files: listed, path, others } = dataFilesAmong(all, place.path);
  const files = listed.filter(({ length }) => length > 0);
  if (files.length === 0) {
    throw new Error("--from matches no file that has anything in it. Names that begin with _ or . are passed over.");
  }
  if (others.length > 0) {
    draft.note(`Only ${path} is read. Files of other types are left out: ${others.slice(0, 10).join(", ")}.`);
  }
  if (await areSeparateTables(place, files, options)) {
    for (const file of files) {
      await addFileSync(draft, { ...place, path: file.path, subject: stemOf(file.path) }, [file], options);
    }
  } else {
    await addFileSync(draft, { ...place, path }, files, options);
  }
}

export async function initFromFolder(draft: Draft, options: InitOptions, signal: AbortSignal): Promise<void> {
  const found = await stat(options.from).catch(() => undefined);
  const segments = options.from.split("/");
  const fixed = found
    ? segments.length - Number(found.isFile())
    : segments.findIndex((segment) => /[*?[{]/.test(segment));
  // The text is not quoted, in case it is a mistyped URL with a password.
  if (fixed < 0) throw new Error("--from is neither a URL nor a file or folder that exists.");
  const folder = segments.slice(0, fixed).join("/") || (fixed > 0 ? "/" : ".");
  const endpoint = draft.addConnection("files", "folder", { path: folder });
  draft.note("A local folder is read by `tributary run` only. On a cluster, put the files in HDFS or an object store.");
  using store = new FolderStore(endpoint);
  const subject = found?.isFile() ? stemOf(options.from) : posix.basename(resolve(folder));
  await addFiles(
    draft,
    { store, connection: endpoint.name, path: `/${segments.slice(fixed).join("/")}`, subject, signal },
    options,
  );
}

export async function initFromStore(draft: Draft, place: Omit<Place, "subject">, options: InitOptions): Promise<void> {
  const path = place.path.replace(/(?<=.)\/+$/, "") || "/";
  const base = baseOf(path);
  const subject = (await place.store.status(base))?.type === "file" ? stemOf(base) : posix.basename(base) || "files";
  await addFiles(draft, { ...place, path, subject }, options);
}

export async function initFromHdfs(
  draft: Draft,
  address: Address,
  options: InitOptions,
  signal: AbortSignal,
): Promise<void> {
  const { scheme, hosts, user, password } = address;
  if (scheme === "hdfs") {
    throw new Error(
      `HDFS is reached through WebHDFS. Write webhdfs://user@namenode:${WEBHDFS_PORT}/path, or swebhdfs:// for TLS.`,
    );
  }
  const isSecure = scheme === "swebhdfs";
  const port = WEBHDFS_PORT + Number(isSecure);
  const endpoint = draft.addConnection("hdfs", "hdfs", {
    namenodes: hosts.map((host) => `${isSecure ? "https" : "http"}://${/:\d+$/.test(host) ? host : `${host}:${port}`}`),
    ...(password === undefined ? { user } : draft.login("hdfs", address)),
    tls: await draft.tls("hdfs", options.fromCa),
  });
  using store = new HdfsStore(endpoint, draft.readSecret, { timeout: TIMEOUT_MS, signal });
  await initFromStore(draft, { store, connection: endpoint.name, path: unescape(address.path), signal }, options);
}
