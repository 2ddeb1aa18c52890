import type { BlobItem, BlobRequestConditions, BlockBlobClient, ContainerClient, RestError } from "@azure/storage-blob";
import { randomBytes } from "node:crypto";
import type { ReadSecret } from "../../api/connection.ts";
import type { Fault } from "../../core/fault.ts";
import type { Timeouts } from "../../core/servers.ts";
import { parseLocation, type StoreAddress } from "../../files/locations.ts";
import {
  type Bucket,
  type Expected,
  type Listing,
  type Page,
  type RangeReply,
  type StoredObject,
  unquoted,
  type Upload,
} from "../objects/bucket.ts";
import { type Operation, type Refusal, safeCode, StoreFaults } from "../objects/faults.ts";
import type { CredentialSource } from "../objects/identity.ts";
import { Transport } from "../objects/transport.ts";
import { type AzureCredentials, credentialSourceOf } from "./credentials.ts";
import { checkEndpoint } from "./endpoint.ts";
import { type AzureBlobEndpoint, serviceUrlOf } from "./schema.ts";
import { containerClient } from "./sdk.ts";

const MAX_SKEW_MS = 15 * 60_000;
const COPY_POLL_MS = 500;
const BAD_CREDENTIALS =
  /^(AuthenticationFailed|AuthorizationFailure|InvalidAuthenticationInfo|KeyBasedAuthenticationNotPermitted)$/;

interface BlobPage {
  containerName?: string;
  continuationToken?: string;
  segment: { blobItems: BlobItem[]; blobPrefixes?: { name: string }[] };
}

interface BlobDescription extends Pick<BlobItem, "name" | "metadata"> {
  properties: { etag?: string; contentLength?: number; lastModified?: Date };
}

const isMissing = ({ status, code }: Refusal): boolean => status === 404 && /^(BlobNotFound|)$/.test(code);
const isUnexpected = ({ status, code }: Refusal): boolean => status === 412 || code === "BlobAlreadyExists";

function conditionsFor(expected: Expected | undefined): BlobRequestConditions {
  if (expected === undefined) return {};
  return expected === null ? { ifNoneMatch: "*" } : { ifMatch: `"${expected}"` };
}

/** An account goes by `ACCOUNT.dfs.DOMAIN` for ABFS, and by `ACCOUNT.blob.DOMAIN` for WASB. */
function addressOf(endpoint: AzureBlobEndpoint): StoreAddress {
  const domain = /\.blob\.(core\..+)$/.exec(serviceUrlOf(endpoint).hostname)?.[1] ?? "core.windows.net";
  const placeOf = (authority = ""): string => authority.toLowerCase().replace(/\.(privatelink\.)?(blob|dfs)\./, ".");
  return {
    connection: endpoint.name,
    fileSystem: `abfss://${endpoint.container}@${endpoint.account}.dfs.${domain}`,
    schemes: /^(abfs|wasb)s?$/,
    pathOf: ({ authority, path }, names) =>
      names.some((name) => placeOf(parseLocation(name)?.authority) === placeOf(authority)) ? path : undefined,
  };
}

function objectOf({ name, properties, metadata }: BlobDescription): StoredObject {
  const { etag, contentLength = 0, lastModified } = properties;
  // How Data Lake Storage and Hadoop's WASB mark a folder.
  const isFolder = metadata?.hdi_isfolder === "true";
  return { key: name, etag: unquoted(etag), length: contentLength, modified: lastModified?.getTime() ?? 0, isFolder };
}

export class Container implements Bucket {
  readonly address: StoreAddress;
  readonly subject: string;
  readonly #endpoint: AzureBlobEndpoint;
  readonly #transport: Transport;
  readonly #faults: StoreFaults;
  readonly #source?: CredentialSource<AzureCredentials>;
  #current?: { credentials: string; client: ContainerClient };

  constructor(endpoint: AzureBlobEndpoint, readSecret: ReadSecret, timeouts: Timeouts) {
    checkEndpoint(endpoint);
    this.#endpoint = endpoint;
    this.#transport = new Transport(endpoint, readSecret, timeouts);
    this.subject = this.#transport.subject;
    this.address = addressOf(endpoint);
    this.#faults = new StoreFaults(this.subject, "spec.azureBlob");
    this.#source = credentialSourceOf(endpoint, readSecret, timeouts);
  }

  async head(key: string): Promise<StoredObject | undefined> {
    const properties = await this.#onBlob({ verb: "read", key }, (blob) => blob.getProperties(), isMissing);
    return properties?.etag ? objectOf({ name: key, properties, metadata: properties.metadata }) : undefined;
  }

  list(listing: Listing): Promise<Page> {
    return this.#page(listing, false);
  }

  async get(key: string, etag: string, from: number, to: number): Promise<RangeReply | undefined> {
    const reply = await this.#onBlob(
      { verb: "read", key },
      (blob) => blob.download(from, to - from, { conditions: conditionsFor(etag), maxRetryRequests: 0 }),
      (refusal) => isMissing(refusal) || refusal.status === 412 || refusal.status === 416,
    );
    const body = reply?.readableStreamBody as AsyncIterable<Buffer>;
    return (
      reply && { etag: unquoted(reply.etag), contentRange: reply.contentRange, body: this.#transport.guarded(body) }
    );
  }

  async put(key: string, body: Buffer, expected?: Expected): Promise<boolean> {
    const upload = (blob: BlockBlobClient) => blob.upload(body, body.length, { conditions: conditionsFor(expected) });
    return (await this.#onBlob({ verb: "write", key }, upload, isUnexpected)) !== undefined;
  }

  beginUpload(key: string): Promise<Upload> {
    const [writing, blocks]: [Operation, string[]] = [{ verb: "write", key }, []];
    return Promise.resolve({
      add: async (part) => {
        // Random, since two writers of one blob share its uncommitted blocks.
        const id = randomBytes(18).toString("base64");
        await this.#onBlob(writing, (blob) => blob.stageBlock(id, part, part.length));
        blocks.push(id);
      },
      complete: async (expected) => {
        const commit = (blob: BlockBlobClient) => blob.commitBlockList(blocks, { conditions: conditionsFor(expected) });
        return (await this.#onBlob(writing, commit, isUnexpected)) !== undefined;
      },
      // Blocks go only with their blob, which another writer may just have committed. The next commit drops them too.
      abort: () => Promise.resolve(),
    });
  }

  async copy(source: StoredObject, key: string): Promise<boolean> {
    const copied = await this.#call(
      { verb: "write", key },
      async (client) => {
        const from = client.getBlobClient(source.key).url;
        const copying = await client.getBlobClient(key).beginCopyFromURL(from, { intervalInMs: COPY_POLL_MS });
        return copying.pollUntilDone();
      },
      ({ code }) => code === "CannotVerifyCopySource",
    );
    return copied !== undefined;
  }

  async remove(key: string): Promise<void> {
    await this.#onBlob({ verb: "delete", key }, (blob) => blob.delete({ deleteSnapshots: "include" }), isMissing);
  }

  /** A blob that has only uncommitted blocks is listed as empty, and a HEAD does not find it. */
  async abortUploads(prefix: string): Promise<void> {
    let next: string | undefined;
    do {
      const page = await this.#page({ prefix, next }, true);
      for (const { key, length } of page.objects) if (length === 0 && !(await this.head(key))) await this.remove(key);
      next = page.next;
    } while (next);
  }

  async #page({ prefix, oneLevel, limit, next }: Listing, includeUncommitedBlobs: boolean): Promise<Page> {
    const options = { prefix: prefix || undefined, includeMetadata: true, includeUncommitedBlobs };
    const paging = { continuationToken: next, maxPageSize: limit };
    const page = await this.#call({ verb: "list", key: prefix }, async (client) => {
      const blobs = oneLevel ? client.listBlobsByHierarchy("/", options) : client.listBlobsFlat(options);
      const { value } = (await blobs.byPage(paging).next()) as { value: BlobPage };
      return value;
    });
    if (!page?.containerName) throw this.#faults.wrongServer(200);
    return {
      objects: page.segment.blobItems.map(objectOf),
      prefixes: page.segment.blobPrefixes?.map(({ name }) => name) ?? [],
      next: page.continuationToken || undefined,
    };
  }

  #onBlob<Reply>(
    operation: Operation,
    request: (blob: BlockBlobClient) => Promise<Reply>,
    isExpected?: (refusal: Refusal) => boolean,
  ): Promise<Reply | undefined> {
    return this.#call(operation, (client) => request(client.getBlockBlobClient(operation.key)), isExpected);
  }

  /** Gives undefined for a refusal that `isExpected` accepts. */
  #call<Reply>(
    operation: Operation,
    request: (client: ContainerClient) => Promise<Reply>,
    isExpected?: (refusal: Refusal) => boolean,
  ): Promise<Reply | undefined> {
    return this.#transport.call(
      async () => request(await this.#client()),
      (error) => {
        // With no status, the SDK could make nothing of a reply of 200. Its message may quote that.
        const { statusCode: status = 200, response } = error as RestError;
        const refusal = { ...operation, status, code: safeCode(response?.headers.get("x-ms-error-code")) };
        if (!isExpected?.(refusal)) throw this.#faultOf(refusal, Date.parse(response?.headers.get("date") ?? ""));
        return undefined;
      },
    );
  }

  async #client(): Promise<ContainerClient> {
    const given = (await this.#source?.credentials()) ?? {};
    const credentials = JSON.stringify(given);
    if (this.#current?.credentials !== credentials) {
      this.#current = { credentials, client: containerClient(this.#endpoint, given, this.#transport) };
    }
    return this.#current.client;
  }

  #faultOf(refusal: Refusal, serverTime: number): Fault {
    const [{ code, status }, faults] = [refusal, this.#faults];
    if (code === "ContainerNotFound") return faults.missing("container", this.#endpoint.container);
    if (/^Blob(Archived|BeingRehydrated)$/.test(code)) return faults.archived(refusal);
    if (code === "AuthenticationFailed" && Math.abs(serverTime - Date.now()) > MAX_SKEW_MS) return faults.clockSkew();
    if (this.#source && (BAD_CREDENTIALS.test(code) || status === 401)) {
      this.#source.forget?.();
      return faults.credentials(code || `HTTP ${status}`);
    }
    // Azure does not let a stranger learn that a private container exists.
    const isHidden = !this.#source && /^(ResourceNotFound|PublicAccessNotPermitted)$/.test(code);
    return faults.byStatus(isHidden ? { ...refusal, status: 403 } : refusal, !this.#source);
  }

  [Symbol.dispose](): void {
    this.#transport[Symbol.dispose]();
  }
}
