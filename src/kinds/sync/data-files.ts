// Fetches a step's data file from a file store or a web server, unless it is unchanged.
import { hash } from "node:crypto";
import type { ReadSecret } from "../../api/connection.ts";
import type { DataFileSpec } from "../../api/transforms.ts";
import { WebClient } from "../../connectors/web/client.ts";
import type { HttpEndpoint } from "../../connectors/web/schema.ts";
import { digest } from "../../core/digest.ts";
import { Fault } from "../../core/fault.ts";
import { gunzipWithin } from "../../core/http-body.ts";
import { requireMemory } from "../../core/memory-limit.ts";
import type { Timeouts } from "../../core/servers.ts";
import { amountOf } from "../../core/units.ts";
import type { Entry } from "../../files/store.ts";
import { readRange } from "../../formats/stored-file.ts";
import { openStore, type StoreEndpoint } from "./endpoints.ts";

/** What tells one content of a file from the next. */
export interface FileVersion {
  id: string;
  sha256: string;
  /** The headers that ask a web server for the file only if it has changed. */
  conditions?: Record<string, string>;
}

interface Fetched {
  bytes: Buffer;
  version: FileVersion;
}

export interface DataFile extends StoreEndpoint {
  file: DataFileSpec;
  readSecret: ReadSecret;
  timeouts: Timeouts;
}

/** A URL's query is left out, since it may hold a licence key. */
export function unusableFile({ file: { connection, path } }: DataFile, problem: string): Fault {
  const subject = `The data file ${path.replace(/\?.*/s, "")} of Connection "${connection}"`;
  return new Fault("environment", "DataFileUnusable", `${subject} cannot be used: ${problem}.`);
}

const tooLarge = (source: DataFile): Fault =>
  unusableFile(source, `it is larger than ${source.file.maxBytes}. Raise maxBytes, and the worker's memory with it`);

const idOf = (entry?: Entry): string => digest([entry?.fileId, entry?.length, entry?.modified]);

async function fromStore(source: DataFile, known?: FileVersion): Promise<Fetched | undefined> {
  const { file, readSecret, timeouts } = source;
  const path = `/${file.path.replace(/^\/+/, "")}`;
  using store = await openStore(source, readSecret, timeouts);
  const entry = await store.status(path);
  if (entry?.type !== "file") throw unusableFile(source, "there is no such file");
  if (idOf(entry) === known?.id) return undefined;
  if (entry.length > amountOf(file.maxBytes)) throw tooLarge(source);
  // The old content is in use until the new one is ready.
  requireMemory("A data file, held twice while it is replaced,", 2 * entry.length);
  // By path, since ids need not be unique behind a router.
  const bytes = await readRange(store.access(true).open({ ...entry, path }), 0, entry.length);
  if (idOf(await store.status(path)) !== idOf(entry)) throw unusableFile(source, "it changed while it was read");
  return { bytes, version: { id: idOf(entry), sha256: hash("sha256", bytes) } };
}

async function fromWeb(source: DataFile, known?: FileVersion): Promise<Fetched | undefined> {
  const { endpoint, file, readSecret, timeouts } = source;
  using client = new WebClient(endpoint as HttpEndpoint, readSecret, timeouts, amountOf(file.maxBytes));
  const { status, headers, body } = await client
    .request(file.path, { method: "GET", headers: known?.conditions })
    .catch((error: unknown) => {
      throw error instanceof Fault && error.reason === "ReplyTooLarge" ? tooLarge(source) : error;
    });
  if (status === 304 && known) return undefined;
  if (status !== 200) throw unusableFile(source, `the server answers HTTP ${status}`);
  const { etag, "last-modified": modified, date = "" } = headers;
  // A time in whole seconds cannot tell apart two versions from the same second.
  const since = modified && Date.parse(modified) < Date.parse(date) ? { "if-modified-since": modified } : undefined;
  const sha256 = hash("sha256", body);
  const version = { id: sha256, sha256, conditions: etag ? { "if-none-match": etag } : since };
  if (version.id !== known?.id) return { bytes: body, version };
  known.conditions = version.conditions;
  return undefined;
}

/** The file's content, unpacked if it is gzipped. Undefined if it is still the `known` version. */
export async function fetchDataFile(source: DataFile, known?: FileVersion): Promise<Fetched | undefined> {
  const fetched = await (source.type === "http" ? fromWeb : fromStore)(source, known);
  if (fetched?.bytes[0] !== 0x1f || fetched.bytes[1] !== 0x8b) return fetched;
  const bytes = await gunzipWithin(fetched.bytes, amountOf(source.file.maxBytes)).catch(() => {
    throw unusableFile(source, "its gzip data is damaged");
  });
  if (!bytes) throw tooLarge(source);
  return { ...fetched, bytes };
}
