import { type CompletedPart, S3 } from "@aws-sdk/client-s3";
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
import { type AccessKey, keySourceOf } from "./credentials.ts";
import type { S3Endpoint } from "./schema.ts";
import { type SdkError, sdkSettings } from "./sdk.ts";

const MAX_COPY_BYTES = 5 * 2 ** 30;
const BAD_CREDENTIALS =
  /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken|TokenRefreshRequired|InvalidSecurity)$/;
const WRONG_REGION =
  /^(PermanentRedirect|TemporaryRedirect|AuthorizationHeaderMalformed|IllegalLocationConstraintException)$/;

interface ObjectName {
  Bucket: string;
  Key: string;
}

const isMissing = ({ status, code }: Refusal): boolean => status === 404 && /^(NoSuchKey|NoSuchUpload|)$/.test(code);
const isNotImplemented = ({ status, code }: Refusal): boolean => status === 501 || code === "NotImplemented";
/** S3 answers 409 to the loser of two conditional writes at once. */
const isUnexpected = ({ status, code }: Refusal): boolean => status === 412 || code === "ConditionalRequestConflict";

function addressOf({ name, bucket, endpoint }: S3Endpoint): StoreAddress {
  const isGoogle = endpoint !== undefined && new URL(endpoint).hostname === "storage.googleapis.com";
  return {
    connection: name,
    fileSystem: `${isGoogle ? "gs" : "s3a"}://${bucket}`,
    schemes: /^(s3[an]?|gs)$/,
    pathOf({ scheme, authority, path }, names) {
      // A bucket of Google's may have the name of one of Amazon's.
      const isOurs = names
        .map(parseLocation)
        .some((each) => each?.authority === authority && (each.scheme === "gs") === (scheme === "gs"));
      return isOurs ? path : undefined;
    },
  };
}

/** A listing is asked to encode its keys, since XML cannot hold every character. Not every store does. */
function decoder(encoding: string | undefined): (key?: string) => string {
  return (key = "") => (encoding === "url" ? decodeURIComponent(key.replaceAll("+", " ")) : key);
}

export class S3Bucket implements Bucket {
  readonly address: StoreAddress;
  readonly subject: string;
  readonly #endpoint: S3Endpoint;
  readonly #transport: Transport;
  readonly #faults: StoreFaults;
  readonly #keys?: CredentialSource<AccessKey>;
  readonly #s3: S3;
  #hasConditionalWrites = true;

  constructor(endpoint: S3Endpoint, readSecret: ReadSecret, timeouts: Timeouts) {
    this.#endpoint = endpoint;
    this.#transport = new Transport(endpoint, readSecret, timeouts);
    this.subject = this.#transport.subject;
    this.address = addressOf(endpoint);
    this.#faults = new StoreFaults(this.subject, "spec.s3");
    const keys = (this.#keys = keySourceOf(endpoint, readSecret, timeouts));
    this.#s3 = new S3({
      ...sdkSettings(this.#transport),
      region: endpoint.region,
      endpoint: endpoint.endpoint,
      forcePathStyle: endpoint.addressing ? endpoint.addressing === "Path" : endpoint.endpoint !== undefined,
      // Other stores refuse the checksums that the SDK adds by default. The signature covers each body's SHA-256 anyway.
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
      expectContinueHeader: false,
      cacheMiddleware: true,
      // The SDK asks again for credentials that have expired, and so never keeps a rotated key.
      credentials: async () => ({
        accessKeyId: "",
        secretAccessKey: "",
        ...(await keys?.credentials()),
        expiration: new Date(0),
      }),
      ...(!keys && { signer: { sign: (request) => Promise.resolve(request) } }),
    });
  }

  async head(key: string): Promise<StoredObject | undefined> {
    const found = await this.#call({ verb: "read", key }, (object) => this.#s3.headObject(object), isMissing);
    if (found && !found.ETag) return undefined;
    return (
      found && {
        key,
        etag: unquoted(found.ETag),
        length: found.ContentLength ?? 0,
        modified: found.LastModified?.getTime() ?? 0,
      }
    );
  }

  async list({ prefix, oneLevel, limit, next }: Listing): Promise<Page> {
    const query = { Prefix: prefix, Delimiter: oneLevel ? "/" : undefined, MaxKeys: limit, ContinuationToken: next };
    const page = await this.#call({ verb: "list", key: prefix }, ({ Bucket }) =>
      this.#s3.listObjectsV2({ Bucket, ...query, EncodingType: "url" }),
    );
    // Any web page parses as a listing with nothing in it, and so would pass for an emptied bucket.
    if (page?.IsTruncated === undefined || (page.IsTruncated && !page.NextContinuationToken)) {
      throw this.#faults.wrongServer(200);
    }
    const decoded = decoder(page.EncodingType);
    return {
      objects: (page.Contents ?? []).map(({ Key, ETag, Size = 0, LastModified }) => ({
        key: decoded(Key),
        etag: unquoted(ETag),
        length: Size,
        // A listing may have milliseconds, which a HEAD never has.
        modified: Math.floor((LastModified?.getTime() ?? 0) / 1000) * 1000,
      })),
      prefixes: (page.CommonPrefixes ?? []).map(({ Prefix }) => decoded(Prefix)),
      next: page.IsTruncated ? page.NextContinuationToken : undefined,
    };
  }

  async get(key: string, etag: string, from: number, to: number): Promise<RangeReply | undefined> {
    const reply = await this.#call(
      { verb: "read", key },
      (object) => this.#s3.getObject({ ...object, Range: `bytes=${from}-${to - 1}`, IfMatch: `"${etag}"` }),
      (refusal) => isMissing(refusal) || refusal.status === 412 || refusal.status === 416,
    );
    const body = reply?.Body as AsyncIterable<Buffer>;
    return (
      reply && { etag: unquoted(reply.ETag), contentRange: reply.ContentRange, body: this.#transport.guarded(body) }
    );
  }

  put(key: string, body: Buffer, expected?: Expected): Promise<boolean> {
    return this.#writeIf(key, expected, (object) => this.#s3.putObject({ ...object, Body: body }));
  }

  async beginUpload(key: string): Promise<Upload> {
    const writing: Operation = { verb: "write", key };
    const UploadId = (await this.#call(writing, (object) => this.#s3.createMultipartUpload(object)))?.UploadId;
    const Parts: CompletedPart[] = [];
    return {
      add: async (Body) => {
        const PartNumber = Parts.length + 1;
        const part = await this.#call(writing, (object) =>
          this.#s3.uploadPart({ ...object, UploadId, PartNumber, Body }),
        );
        Parts.push({ PartNumber, ETag: part?.ETag });
      },
      complete: (expected) =>
        this.#writeIf(key, expected, (object) =>
          this.#s3.completeMultipartUpload({ ...object, UploadId, MultipartUpload: { Parts } }),
        ),
      abort: () => this.#abort(key, UploadId),
    };
  }

  async copy({ key: source, length }: StoredObject, key: string): Promise<boolean> {
    if (length > MAX_COPY_BYTES) return false;
    const CopySource = [this.#endpoint.bucket, ...source.split("/")].map(encodeURIComponent).join("/");
    const copied = await this.#call(
      { verb: "write", key },
      (object) => this.#s3.copyObject({ ...object, CopySource }),
      isNotImplemented,
    );
    return copied !== undefined;
  }

  async remove(key: string): Promise<void> {
    await this.#call({ verb: "delete", key }, (object) => this.#s3.deleteObject(object), isMissing);
  }

  async abortUploads(prefix: string): Promise<void> {
    for (let after: object | undefined = {}; after;) {
      const query: object = { Prefix: prefix, ...after };
      const page = await this.#call({ verb: "list", key: prefix }, ({ Bucket }) =>
        this.#s3.listMultipartUploads({ Bucket, ...query }),
      );
      for (const { Key = "", UploadId } of page?.Uploads ?? []) {
        if (Key.startsWith(prefix)) await this.#abort(Key, UploadId);
      }
      after = page?.IsTruncated
        ? { KeyMarker: page.NextKeyMarker, UploadIdMarker: page.NextUploadIdMarker }
        : undefined;
    }
  }

  async #abort(key: string, UploadId: string | undefined): Promise<void> {
    await this.#call(
      { verb: "delete", key },
      (object) => this.#s3.abortMultipartUpload({ ...object, UploadId }),
      isMissing,
    );
  }

  /** A store that has no conditional writes says so, and the object is then looked at just before the write. */
  async #writeIf(
    key: string,
    expected: Expected | undefined,
    write: (object: ObjectName) => Promise<object>,
  ): Promise<boolean> {
    const writing: Operation = { verb: "write", key };
    if (expected !== undefined && this.#hasConditionalWrites) {
      const condition = expected === null ? { IfNoneMatch: "*" } : { IfMatch: `"${expected}"` };
      const written = await this.#call(
        writing,
        (object) => write({ ...object, ...condition }),
        (refusal) => {
          if (isNotImplemented(refusal)) this.#hasConditionalWrites = false;
          return isNotImplemented(refusal) || isUnexpected(refusal) || refusal.code === "NoSuchKey";
        },
      );
      if (written) return true;
      if (this.#hasConditionalWrites as boolean) return false;
    }
    if (expected !== undefined && ((await this.head(key))?.etag ?? null) !== expected) return false;
    await this.#call(writing, write);
    return true;
  }

  /** Gives undefined for a refusal that `isExpected` accepts. */
  #call<Reply>(
    operation: Operation,
    request: (object: ObjectName) => Promise<Reply>,
    isExpected?: (refusal: Refusal) => boolean,
  ): Promise<Reply | undefined> {
    return this.#transport.call(
      () => request({ Bucket: this.#endpoint.bucket, Key: operation.key }),
      (error) => {
        const { $metadata, $response, Code } = error as SdkError;
        const status = $metadata?.httpStatusCode ?? $response?.statusCode;
        if (status === undefined) throw error;
        const refusal = { ...operation, status, code: safeCode(Code) };
        if (!isExpected?.(refusal)) throw this.#faultOf(refusal, error as SdkError);
        return undefined;
      },
    );
  }

  #faultOf(refusal: Refusal, { Region, $response }: SdkError): Fault {
    const [{ code, status }, faults] = [refusal, this.#faults];
    const { bucket, region } = this.#endpoint;
    if (code === "NoSuchBucket") return faults.missing("bucket", bucket);
    if (code === "RequestTimeTooSkewed") return faults.clockSkew();
    if (code === "InvalidObjectState") return faults.archived(refusal);
    if (BAD_CREDENTIALS.test(code)) {
      this.#keys?.forget?.();
      return faults.credentials(code);
    }

    const actual = /^[a-z0-9-]{1,40}$/i.exec($response?.headers["x-amz-bucket-region"] ?? Region ?? "")?.[0];
    if (WRONG_REGION.test(code) || (actual && actual !== region && (status === 301 || status === 400))) {
      return faults.wrongRegion(bucket, region, actual);
    }
    return faults.byStatus(refusal, !this.#keys);
  }

  [Symbol.dispose](): void {
    this.#transport[Symbol.dispose]();
  }
}
