// Whole listings, exact reads and streamed writes, over a bucket's single requests.
import { buffer } from "node:stream/consumers";
import { chunks } from "../../core/collections.ts";
import { excerpt, Fault } from "../../core/fault.ts";
import type { Body } from "../../core/http.ts";
import { discard, handOver } from "../../core/memory.ts";
import type { Bucket, Expected, Listing, Page, StoredObject, Upload } from "./bucket.ts";
import { pathOf } from "./keys.ts";

/** S3 wants at least 5 MiB. Parts are of one size, which some stores insist on, until there are very many. */
const PART_BYTES = 8 * 2 ** 20;
const PARTS_BEFORE_GROWING = 4000;
const AT_ONCE = 16;

export async function* pagesOf(bucket: Bucket, listing: Listing): AsyncGenerator<Page, void> {
  let next: string | undefined;
  do {
    const page = await bucket.list({ ...listing, next });
    yield page;
    next = page.next;
  } while (next);
}

/** The first object whose key begins so. A page may be empty though more follow. */
export async function firstAt(bucket: Bucket, prefix: string): Promise<StoredObject | undefined> {
  for await (const { objects } of pagesOf(bucket, { prefix, limit: 1 })) if (objects[0]) return objects[0];
  return undefined;
}

export const isNoFolder = ({ key, isFolder }: StoredObject): boolean => !isFolder && !/(\/|_\$folder\$)$/.test(key);

/** Everything below a prefix but the markers of folders. */
export async function objectsBelow(bucket: Bucket, prefix: string): Promise<StoredObject[]> {
  const pages = await Array.fromAsync(pagesOf(bucket, { prefix }));
  return pages.flatMap(({ objects }) => objects.filter(isNoFolder));
}

/** Yields exactly the bytes asked for, all of one version of the object, or throws. */
export async function* readObject(
  bucket: Bucket,
  { key, etag }: Pick<StoredObject, "key" | "etag">,
  from: number,
  to: number,
): AsyncGenerator<Buffer, void> {
  if (from >= to) return;
  const path = excerpt(pathOf(key));
  const changed = (): Fault =>
    new Fault("environment", "FileNotFound", `${path} was replaced or deleted while it was read.`);
  const reply = await bucket.get(key, etag, from, to);
  if (!reply) throw changed();
  // A cache or a gateway may ignore If-Match, or Range.
  const isAsAsked = reply.etag === etag && (from === 0 || reply.contentRange?.startsWith(`bytes ${from}-`));
  let received = 0;
  for await (const chunk of reply.body) {
    if (!isAsAsked || (received += chunk.length) > to - from) break;
    yield handOver(chunk);
  }
  if (received === to - from) return;
  if (reply.etag && reply.etag !== etag) throw changed();
  const problem = `${bucket.subject}: the store sent other bytes of ${path} than were asked for.`;
  throw new Fault("environment", "ServerRefused", `${problem} Check what stands between, such as a cache.`);
}

export const readText = async (bucket: Bucket, object: StoredObject): Promise<string> =>
  (await buffer(readObject(bucket, object, 0, object.length))).toString();

/** A small body takes one request. A larger one goes in parts, of which one is in memory. False if it was not as expected. */
export async function writeObject(bucket: Bucket, key: string, body: Body, expected?: Expected): Promise<boolean> {
  if (typeof body === "string" || Buffer.isBuffer(body)) return bucket.put(key, Buffer.from(body), expected);
  let upload: Upload | undefined;
  let [part, filled, parts, isWritten] = [Buffer.allocUnsafeSlow(PART_BYTES), 0, 0, false];
  try {
    for await (const chunk of body) {
      for (let taken = 0; taken < chunk.length;) {
        if (filled === part.length) {
          await (upload ??= await bucket.beginUpload(key)).add(part);
          if (++parts === PARTS_BEFORE_GROWING) part = Buffer.allocUnsafeSlow(16 * PART_BYTES);
          filled = 0;
        }
        const copied = chunk.copy(part, filled, taken);
        [filled, taken] = [filled + copied, taken + copied];
      }
    }
    const rest = part.subarray(0, filled);
    await upload?.add(rest);
    isWritten = await (upload ? upload.complete(expected) : bucket.put(key, rest, expected));
    if (isWritten) discard(part);
    return isWritten;
  } finally {
    // If this fails too, the parts go when their folder is cleaned up.
    if (!isWritten) await upload?.abort().catch(() => undefined);
  }
}

export async function copyObject(bucket: Bucket, source: StoredObject, key: string): Promise<void> {
  if (await bucket.copy(source, key)) return;
  await bucket.abortUploads(key);
  await writeObject(bucket, key, readObject(bucket, source, 0, source.length));
}

/** Works on several items at once. When it throws, no request is still under way. */
export async function forEachAtOnce<Item>(
  items: Iterable<Item>,
  work: (item: Item) => Promise<unknown>,
): Promise<void> {
  for (const group of chunks(items, AT_ONCE)) {
    for (const result of await Promise.allSettled(group.map(work))) {
      if (result.status === "rejected") throw result.reason;
    }
  }
}

/** One by one, since Google's store cannot delete several with one request. */
export const removeAll = (bucket: Bucket, objects: { key: string }[]): Promise<void> =>
  forEachAtOnce(objects, ({ key }) => bucket.remove(key));
