import type { ReadSecret } from "../../api/connection.ts";
import { Fault } from "../../core/fault.ts";
import type { Body } from "../../core/http.ts";
import { handOver } from "../../core/memory.ts";
import type { Query, Timeouts } from "../../core/servers.ts";
import type { StoreAddress } from "../../files/locations.ts";
import type { RenamingFileSystem } from "../../files/staging.ts";
import { type Entry, ignoreNotFound } from "../../files/store.ts";
import { NameNodes } from "./name-nodes.ts";
import type { HdfsEndpoint } from "./schema.ts";

interface FileStatus {
  /** The name within the folder; empty when the path itself was asked about. */
  pathSuffix: string;
  type: "FILE" | "DIRECTORY" | "SYMLINK";
  fileId: number;
  length: number;
  modificationTime: number;
  owner: string;
}

interface Listing {
  DirectoryListing: { remainingEntries: number; partialListing: { FileStatuses: { FileStatus: FileStatus[] } } };
}

type OwnedEntry = Entry & { owner: string };

const TYPES = { FILE: "file", DIRECTORY: "folder", SYMLINK: "other" } as const;

function entryOf({ pathSuffix: name, type, fileId, length, modificationTime, owner }: FileStatus): OwnedEntry {
  // Files are told apart by their ids, so without them all would pass for one.
  if (type !== "FILE" || fileId > 0) {
    return { name, type: TYPES[type], fileId: String(fileId), length, modified: modificationTime, owner };
  }
  throw new Fault("environment", "WrongServer", "This server gives no file ids. Use the NameNodes, or a later HttpFS.");
}

/** WebHDFS. */
export class HdfsClient implements RenamingFileSystem, Disposable {
  readonly #nameNodes: NameNodes;

  constructor(endpoint: HdfsEndpoint, readSecret: ReadSecret, timeouts: Timeouts) {
    this.#nameNodes = new NameNodes(endpoint, readSecret, timeouts);
  }

  async status(path: string): Promise<OwnedEntry | undefined> {
    const status = (await this.#find<{ FileStatus: FileStatus }>(path, { op: "GETFILESTATUS" }))?.FileStatus;
    return status && entryOf(status);
  }

  address(): Promise<StoreAddress> {
    return this.#nameNodes.address();
  }

  /** Lists in pages, so that a huge folder holds no NameNode lock for long. A missing folder is empty. */
  async *list(folder: string): AsyncGenerator<Entry> {
    for (let page: Query | undefined = {}; page;) {
      const listing: Listing | undefined = await this.#find<Listing>(folder, { op: "LISTSTATUS_BATCH", ...page });
      const entries: FileStatus[] = listing?.DirectoryListing.partialListing.FileStatuses.FileStatus ?? [];
      yield* entries.map(entryOf);
      const last = entries.at(-1);
      page = last && listing?.DirectoryListing.remainingEntries ? { startAfter: last.pathSuffix } : undefined;
    }
  }

  /** Yields exactly the bytes asked for, or throws. */
  async *read(path: string, from: number, to: number): AsyncGenerator<Buffer, void> {
    if (from >= to) return;
    const query = { op: "OPEN", offset: from, length: to - from };
    const { url, response } = await this.#nameNodes.transfer("GET", path, query);
    let received = 0;
    try {
      for await (const chunk of response as AsyncIterable<Buffer>) {
        received += chunk.length;
        if (received > to - from) break;
        yield handOver(chunk);
      }
      // A DataNode that fails mid-body just closes the connection.
      if (received !== to - from) throw new Error("the reply was cut short");
    } catch (error) {
      this.#nameNodes.rethrow(url, error);
    }
  }

  create(path: string, body: Body): Promise<void> {
    return this.#upload("PUT", path, { op: "CREATE", overwrite: true }, body);
  }

  append(path: string, body: Buffer): Promise<void> {
    return this.#upload("POST", path, { op: "APPEND" }, body);
  }

  rename(path: string, destination: string): Promise<boolean> {
    return this.#change("PUT", path, { op: "RENAME", destination });
  }

  async makeFolder(path: string): Promise<void> {
    await this.#change("PUT", path, { op: "MKDIRS" });
  }

  async remove(path: string): Promise<void> {
    await this.#change("DELETE", path, { op: "DELETE", recursive: true });
  }

  async #change(method: string, path: string, query: Query): Promise<boolean> {
    return (await this.#nameNodes.ask<{ boolean: boolean }>(method, path, query)).boolean;
  }

  async #upload(method: string, path: string, query: Query, body: Body): Promise<void> {
    (await this.#nameNodes.transfer(method, path, query, body)).response.resume();
  }

  #find<Reply>(path: string, query: Query): Promise<Reply | undefined> {
    return this.#nameNodes.ask<Reply>("GET", path, query).catch(ignoreNotFound);
  }

  [Symbol.dispose](): void {
    this.#nameNodes[Symbol.dispose]();
  }
}
