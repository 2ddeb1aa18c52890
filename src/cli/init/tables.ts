// Manifests for Iceberg and Delta tables, which are named in a catalog or found in a store.
import { posix } from "node:path";
import { isBlamedOn } from "../../core/fault.ts";
import type { Column } from "../../core/records.ts";
import { baseOf, foldersAbove } from "../../files/listing.ts";
import { tableIn } from "../../files/markers.ts";
import type { FileRef, FileStore } from "../../files/store.ts";
import { openTable } from "../../tables/open.ts";
import type { TableSource } from "../../tables/schema.ts";
import type { Snapshot, TableContext, VersionedTable } from "../../tables/table.ts";
import { parseAddress, takeParameter } from "./address.ts";
import type { Draft } from "./draft.ts";
import { sampleRecords } from "./file-format.ts";
import { type InitOptions, TIMEOUT_MS } from "./options.ts";
import { Sample } from "./sample.ts";

const ROLE = "catalog";
const METADATA_FILE = /\/metadata\/[^/]+\.metadata\.json(\.gz)?$/;
const RESERVED_IN_CEL =
  /^(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)$/;

/** What `--from` names. */
export interface Place {
  store: FileStore;
  connection: string;
  /** Within the store. */
  path: string;
  /** What the resources are named after. */
  subject: string;
  signal: AbortSignal;
}

interface FoundTable {
  subject: string;
  source: TableSource;
  table: VersionedTable;
  snapshot: Snapshot;
}

/** Opens the first of some ways to name a table that its format accepts. If none is, it gives the reasons. */
async function firstReadable(
  sources: [TableSource, ...TableSource[]],
  draft: Draft,
  { store, subject, signal }: Place,
  catalog?: TableContext["catalog"],
): Promise<FoundTable> {
  const context = { store, catalog, readSecret: draft.readSecret, timeouts: { timeout: TIMEOUT_MS, signal } };
  const refusals = [];
  for (const source of sources) {
    try {
      const table = await openTable(source, context);
      return { subject, source, table, snapshot: await table.current() };
    } catch (error) {
      if (!isBlamedOn("spec", error)) throw error;
      refusals.push(error);
    }
  }
  throw new Error([...new Set(refusals.map(({ message }) => message))].join(" "));
}

function addCatalog(draft: Draft, url: string): { type: string; endpoint: { name: string } } {
  const address = parseAddress(url, "--catalog", ["TRIBUTARY_CATALOG_SECRET"]);
  const { scheme, hosts, path, user, password } = address;
  if (scheme === "thrift") {
    const uris = hosts.map((host) => `thrift://${host}`);
    return { type: "hive", endpoint: draft.addConnection(ROLE, "hive", { uris, user }) };
  }
  const [warehouse, prefix] = [/^warehouse$/, /^prefix$/].map((name) => takeParameter(address, name));
  if (!/^https?$/.test(scheme) || address.parameters.size > 0) {
    throw new Error("--catalog takes a thrift:// URL, or an http(s):// one whose parameters are warehouse and prefix.");
  }
  const token = user ? undefined : process.env.TRIBUTARY_CATALOG_TOKEN;
  const endpoint = draft.addConnection(ROLE, "icebergRest", {
    url: `${scheme}://${hosts.join()}${path.replace(/\/+$/, "")}`,
    warehouse,
    prefix,
    token: token ? draft.secret(ROLE, "token", token) : undefined,
    oauth2: user ? { clientId: user, clientSecret: draft.secret(ROLE, "clientSecret", password) } : undefined,
  });
  return { type: "icebergRest", endpoint };
}

async function tableInFolder(draft: Draft, place: Place, path: string): Promise<FoundTable[]> {
  const format = await tableIn(place.store, path);
  const named = { ...place, subject: posix.basename(path) || place.subject };
  if (format === "delta") return [await firstReadable([{ delta: { path } }], draft, named)];
  if (format !== "iceberg") return [];
  return [await firstReadable([{ iceberg: { path } }, { iceberg: { path, guessVersion: true } }], draft, named)];
}

/** The tables that the options name, or that `--from` is the folder or a metadata file of. */
export async function tablesAt(draft: Draft, place: Place, options: InitOptions): Promise<FoundTable[]> {
  const { path } = place;
  if ((options.catalog === undefined) !== (options.table === undefined)) {
    throw new Error("An Iceberg or Delta table in a catalog takes both --catalog and --table.");
  }
  if (options.catalog !== undefined) {
    const catalog = addCatalog(draft, options.catalog);
    return Array.fromAsync(options.table ?? [], (table) => {
      const [spec, named] = [
        { catalog: catalog.endpoint.name, table },
        { ...place, subject: table.replace(/.*\./, "") },
      ];
      return firstReadable(
        [{ iceberg: spec }, ...(catalog.type === "hive" ? [{ delta: spec }] : [])],
        draft,
        named,
        catalog,
      );
    });
  }
  if (baseOf(path) !== path) return [];
  if ((await place.store.status(path))?.type !== "file") return tableInFolder(draft, place, path);
  if (!METADATA_FILE.test(path)) return [];
  const subject = posix.basename(posix.dirname(posix.dirname(path))) || place.subject;
  return [await firstReadable([{ iceberg: { path } }], draft, { ...place, subject })];
}

/** The tables that some listed files belong to. No sync could read those as plain files. */
export async function tablesAmong(draft: Draft, place: Place, files: FileRef[]): Promise<FoundTable[]> {
  const folders = [...foldersAbove(files)].sort();
  const tables = (await Array.fromAsync(folders, (folder) => tableInFolder(draft, place, folder))).flat();
  if (tables.length > 0) {
    draft.note(
      "--from matches files of Iceberg or Delta tables. Each is mirrored whole, and other files are left out.",
    );
  }
  return tables;
}

/** A dotted path is a column's own name, if there is such a column, and otherwise leads into structs. */
function columnAt(path: string, columns: readonly Column[]): { names: string[]; column: Column } | undefined {
  for (const column of columns) {
    const { name, type } = column;
    if (path === name) return { names: [name], column };
    const inner =
      typeof type === "object" && path.startsWith(`${name}.`) && columnAt(path.slice(name.length + 1), type);
    if (inner) return { ...inner, names: [name, ...inner.names] };
  }
  return undefined;
}

const selector = (name: string): string =>
  /^[a-z_]\w*$/i.test(name) && !RESERVED_IN_CEL.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;

function idExpressionOf(key: string[], { subject, snapshot }: FoundTable, sample: Sample): string | undefined {
  const parts = key.map((path) => {
    const { names: [top = "", ...rest] = [], column } = columnAt(path, snapshot.columns) ?? {};
    if (!column) throw new Error(`${subject} has no column "${path}".`);
    return { type: column.type, value: `doc${[sample.fieldOf(top), ...rest].map(selector).join("")}` };
  });
  const [only, second] = parts;
  if (!only) return undefined;
  if (!second) return only.type === "boolean" ? `toText(${only.value})` : only.value;
  // As JSON, so that no two keys give one id, whatever their texts hold.
  if (parts.filter(({ type }) => type === "text").length > 1) {
    return `toJson([${parts.map(({ value }) => value).join(", ")}])`;
  }
  return parts.map(({ value }) => `toText(${value})`).join(' + ":" + ');
}

async function addTable(draft: Draft, connection: string, found: FoundTable, key?: string[]): Promise<void> {
  const { subject, source, table, snapshot } = found;
  const [sample, reader] = [new Sample(), table.reader(snapshot)];
  sample.declare(snapshot.columns);
  // Values still tell what the schema cannot, such as the fields of a map.
  for await (const file of reader.files()) {
    await sampleRecords(await reader.open(file), sample);
    break;
  }
  const spec = sample.addSync(draft, "HdfsToEsSync", subject, { connection, ...source }) as { target: object };
  const idExpression = idExpressionOf(key ?? snapshot.identifierColumns, found, sample);
  Object.assign(spec.target, { idExpression });
  Object.assign(spec, { schedule: { cron: "*/5 * * * *" } });
  draft.comments.add(spec, "schedule", "Each run reads only what has been committed since the last.");
  if (!idExpression) {
    const problem = "the table declares no key, so a row gets a new id when it is updated or compacted";
    draft.note(`${subject}: ${problem}. Pass --key, or set idExpression.`, spec, "target");
  }
  if (source.iceberg?.guessVersion) {
    const problem = "a catalog manages this table, and its newest metadata may never have been committed";
    draft.note(`${subject}: ${problem}. Prefer --catalog and --table.`, spec, "source");
  }
}

export async function addTables(draft: Draft, place: Place, tables: FoundTable[], options: InitOptions): Promise<void> {
  const unused = (["format", "encoding", "delimiter", "header"] as const).find((name) => options[name] !== undefined);
  if (unused) throw new Error(`--${unused} is for plain files, and --from names a table.`);
  if (options.key !== undefined && tables.length > 1) throw new Error("--key is for one table.");
  const key = options.key?.split(",").map((name) => name.trim());
  for (const table of tables) await addTable(draft, place.connection, table, key);
}
