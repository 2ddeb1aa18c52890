// What the code that S3 and Azure share needs from either. Azure calls a bucket a container, and an object a blob.
import type { StoreAddress } from "../../files/locations.ts";

export interface StoredObject {
  key: string;
  /** Without its quotes. */
  etag: string;
  length: number;
  /** In milliseconds since 1970. */
  modified: number;
  /** Set for an empty object whose metadata says that it stands for a folder. */
  isFolder?: boolean;
}

export interface Page {
  objects: StoredObject[];
  /** With `oneLevel`: the prefixes of deeper keys, each ending in `/`. */
  prefixes: string[];
  /** What gives the next page, if there is one. */
  next?: string;
}

export interface Listing {
  prefix: string;
  oneLevel?: boolean;
  limit?: number;
  next?: string;
}

export interface RangeReply {
  etag: string;
  contentRange?: string;
  body: AsyncIterable<Buffer>;
}

/** A write takes place only if the object has this ETag, or if it is null, only if there is no object. */
export type Expected = string | null;

/** One object that is sent in parts. Nobody sees it until it is completed. */
export interface Upload {
  add(part: Buffer): Promise<void>;
  /** False if the object was not as expected. */
  complete(expected?: Expected): Promise<boolean>;
  abort(): Promise<void>;
}

/** Every method throws a Fault if the store cannot be reached or refuses, once waiting has not helped. */
export interface Bucket extends Disposable {
  /** Its `pathOf` gives a key with `/` before it. */
  readonly address: StoreAddress;
  /** Begins a message, and names the Connection. */
  readonly subject: string;
  /** Undefined if there is no such object. Its faults may be vague, since the reply to a HEAD has no body. */
  head(key: string): Promise<StoredObject | undefined>;
  list(listing: Listing): Promise<Page>;
  /** Undefined if there is no such object, or it has another ETag. The caller checks what it is sent. */
  get(key: string, etag: string, from: number, to: number): Promise<RangeReply | undefined>;
  /** False if the object was not as expected. */
  put(key: string, body: Buffer, expected?: Expected): Promise<boolean>;
  beginUpload(key: string): Promise<Upload>;
  /** Copies inside the store. False if the store cannot copy this object, which the caller then reads and writes. */
  copy(source: StoredObject, key: string): Promise<boolean>;
  /** Does nothing if there is no such object. */
  remove(key: string): Promise<void>;
  /** Drops the parts of the uploads below a prefix that were never completed, which are otherwise paid for. */
  abortUploads(prefix: string): Promise<void>;
}

export const unquoted = (etag = ""): string => etag.replace(/^(W\/)?"|"$/g, "");
