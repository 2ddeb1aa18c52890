// Finds an Iceberg table's current metadata: through a REST catalog, a Hive metastore, or the table's folder.
import { posix } from "node:path";
import type { IcebergRestEndpoint } from "../../connectors/iceberg-rest/schema.ts";
import { invalidSpec, isBlamedOn, unreadableFile } from "../../core/fault.ts";
import { gunzipWithin } from "../../core/http-body.ts";
import { requireMemory } from "../../core/memory-limit.ts";
import { formatBytes } from "../../core/units.ts";
import { corrupt, pastLimit } from "../../formats/limits.ts";
import type { IcebergSourceSpec } from "../schema.ts";
import { naming, parseMetadata, tableNotFound, unsupported } from "../shared/faults.ts";
import { MAX_HELD_BYTES, readHeld, type TableFiles } from "../shared/files.ts";
import type { TableContext } from "../table.ts";
import { type IcebergState, type Metadata, parseMetadataJson } from "./metadata.ts";

const FIELD = "spec.source.iceberg";
/** A table with no catalog names its versions `v3`, and a catalog names them `00003-UUID`. */
const METADATA_FILE = /^(?:v(\d+)|(\d+)-[^.]+)(?:\.gz)?\.metadata\.json(?:\.gz)?$/;
const ENDINGS = [".metadata.json", ".gz.metadata.json", ".metadata.json.gz"];
/** About how much more memory JSON takes once it is parsed. */
const PARSED_RATIO = 5;

export interface Found extends Pick<IcebergState, "moved"> {
  metadata: Metadata;
}

async function inflated(bytes: Buffer): Promise<Buffer> {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  const text = await gunzipWithin(bytes, MAX_HELD_BYTES).catch(() =>
    Promise.reject(corrupt("gzip", "it does not inflate")),
  );
  if (!text) throw pastLimit("It expands", formatBytes(MAX_HELD_BYTES));
  return text;
}

const readMetadata = (files: TableFiles, path: string): Promise<Metadata> =>
  naming(path, async () => {
    const bytes = await inflated(await readHeld(await files.open(path)));
    requireMemory(`In ${path}, parsed metadata`, PARSED_RATIO * bytes.length);
    return parseMetadataJson(parseMetadata(bytes.toString(), "It"));
  });

async function fromRestCatalog(name: string, { catalog, readSecret, timeouts }: TableContext): Promise<Metadata> {
  const { RestCatalog } = await import("../../connectors/iceberg-rest/catalog.ts");
  using client = new RestCatalog(catalog?.endpoint as IcebergRestEndpoint, readSecret, timeouts);
  const table = await client.table(name);
  if (!table) throw tableNotFound(`${client.subject} has no table "${name}".`);
  if (table.config?.["scan-planning-mode"] === "server") {
    throw unsupported(`${client.subject} wants scans of "${name}" planned on the server, which cannot be done.`);
  }
  // The catalog trusts a reader to filter rows and mask columns itself.
  if (
    Object.values(table["read-restrictions"] ?? {})
      .flat()
      .some((each) => each !== null && each !== true)
  ) {
    const problem = `${client.subject} sets read-restrictions on "${name}", which cannot be applied.`;
    throw unsupported(`${problem} Log in as a user who may read every row and column.`);
  }
  return parseMetadataJson(table.metadata);
}

async function fromMetastore(name: string, files: TableFiles, context: TableContext): Promise<Metadata> {
  const { metastoreEntry } = await import("../shared/metastore.ts");
  const { table_type: type, metadata_location: uri } = (await metastoreEntry(name, `${FIELD}.table`, context))
    .parameters;
  if (!uri || type?.toLowerCase() !== "iceberg") throw invalidSpec(`${FIELD}.table`, `"${name}" is no Iceberg table.`);
  return readMetadata(files, await files.locate(uri));
}

async function withEnding(files: TableFiles, stem: string): Promise<string | undefined> {
  for (const ending of ENDINGS) if (await files.status(stem + ending)) return stem + ending;
  return undefined;
}

/** The hint is written after each commit, and so may lag, be missing or be half written. */
async function hintedFile(files: TableFiles, folder: string): Promise<string | undefined> {
  const hint = await files
    .open(`${folder}/version-hint.text`)
    .then(async (file) => (await readHeld(file)).toString().trim())
    .catch((error: unknown) => (isBlamedOn("file", error) ? "" : Promise.reject(error as Error)));
  if (!/^\d{1,15}$/.test(hint)) {
    const stem = hint.replace(/(\.gz)?\.metadata\.json(\.gz)?$/, "");
    return /^\d+-[\w-]+$/.test(stem) ? withEnding(files, `${folder}/${stem}`) : undefined;
  }
  let newest;
  for (let version = Number(hint), path; (path = await withEnding(files, `${folder}/v${version}`)); version++) {
    newest = path;
  }
  return newest;
}

async function listedFile(files: TableFiles, root: string, mayGuess: boolean): Promise<string> {
  const found = [];
  for await (const { name, modified } of files.store.list(`${root}/metadata`)) {
    const [, own, managed] = METADATA_FILE.exec(name) ?? [];
    if (own ?? managed) {
      found.push({ path: `${root}/metadata/${name}`, version: Number(own ?? managed), isManaged: !own, modified });
    }
  }
  const [newest, next] = found.sort((first, second) => second.version - first.version);
  if (!newest) throw tableNotFound(`There is no Iceberg table at ${root || "/"}: it has no metadata file.`);
  if (!found.some(({ isManaged }) => isManaged)) return newest.path;

  const remedy = "Set catalog and table, or give the path of a metadata file";
  if (!mayGuess) {
    const problem = "a catalog manages this table, and only it knows which metadata was committed.";
    throw invalidSpec(`${FIELD}.path`, `${problem} ${remedy}, or set guessVersion.`);
  }
  // A commit that lost a race leaves a file of the same number, and a dropped table may leave files of higher ones.
  const latest = found.reduce((most, each) => (each.modified > most.modified ? each : most));
  const idOf = async (path: string): Promise<unknown> => (await readMetadata(files, path))["table-uuid"];
  if (
    next?.version === newest.version ||
    (latest !== newest && (await idOf(latest.path)) !== (await idOf(newest.path)))
  ) {
    throw unreadableFile(`${newest.path}: It has a rival for the table's current metadata. ${remedy}.`);
  }
  return newest.path;
}

async function fromPath({ path = "", guessVersion = false }: IcebergSourceSpec, files: TableFiles): Promise<Found> {
  const isFile = ENDINGS.some((ending) => path.endsWith(ending));
  if (isFile && !(await files.status(path))) throw tableNotFound(`There is no metadata file ${path}.`);
  const root = (isFile ? posix.dirname(posix.dirname(path)) : path).replace(/\/+$/, "");
  const file = isFile
    ? path
    : ((await hintedFile(files, `${root}/metadata`)) ?? (await listedFile(files, root, guessVersion)));
  const metadata = await readMetadata(files, file);
  // A metadata file may be kept apart from its table, so its place says nothing unless the table's is out of reach.
  if (isFile && (await files.find(metadata.location)) !== undefined) return { metadata };
  return { metadata, moved: { from: `${metadata.location.replace(/\/+$/, "")}/`, to: `${root}/` } };
}

export async function findMetadata(spec: IcebergSourceSpec, files: TableFiles, context: TableContext): Promise<Found> {
  if (spec.table === undefined) return fromPath(spec, files);
  const isHive = context.catalog?.type === "hive";
  return {
    metadata: await (isHive ? fromMetastore(spec.table, files, context) : fromRestCatalog(spec.table, context)),
  };
}
