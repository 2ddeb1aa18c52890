// Writes to the target of a migration, keeping each document's id, routing and version.
import { at } from "../../../core/collections.ts";
import { excerpt, Fault } from "../../../core/fault.ts";
import { discard } from "../../../core/memory.ts";
import { BulkBody, type Operation } from "../../../elasticsearch/bulk-body.ts";
import { sendBulk, sendOperations } from "../../../elasticsearch/bulk.ts";
import type { SearchClient } from "../../../elasticsearch/client.ts";
import { getDocuments, type Hit } from "../../../elasticsearch/documents.ts";
import { type RawHit, splitHits } from "../../../elasticsearch/hit-page.ts";
import { copyAliasOf, type Migration } from "./plan.ts";
import { type Address, parseHit, type ShardHit } from "./snapshot.ts";

const HIGHEST_VERSION = 2n ** 63n - 1n;

const AS_THEY_ARE = { query: { require_alias: true, pipeline: "_none" } };

const placeOf = (index: string, { _id, _routing }: Address): Pick<Operation, "index" | "id" | "routing"> => ({
  index,
  id: _id,
  routing: _routing,
});

/** `_version` is an ExactNumber where a double would round it. */
const versionOf = ({ _version }: Hit): bigint => BigInt(JSON.stringify(_version));

function lookUp(client: SearchClient, index: string, addresses: Address[]): Promise<(Hit | undefined)[]> {
  const places = addresses.map((address) => placeOf(index, address));
  return getDocuments(client, places);
}

export async function setOnTarget(client: SearchClient, migration: Migration, settings: object): Promise<void> {
  await client.api.indices.putSettings({ index: copyAliasOf(migration), settings });
}

/** The hits that the source still holds unchanged. One that has changed since is left to a later round. */
async function unchangedAmong(client: SearchClient, { source }: Migration, hits: ShardHit[]): Promise<ShardHit[]> {
  const latest = await lookUp(client, source, hits);
  return hits.filter(({ version }, position) => latest[position] && versionOf(latest[position]) === BigInt(version));
}

function addCopy(body: BulkBody, index: string, { _id: id, _routing: routing, version, source }: ShardHit): void {
  body.add({ action: "index", index, id, routing, version, source });
}

/**
 * One reply's hits, as the bulk request that copies them. Nothing is kept for each hit while that is under way, since
 * collecting such objects would take a third of a copy's CPU.
 */
export class Page {
  readonly body: BulkBody;
  readonly count: number;
  /** The last hit's `rank`. */
  readonly endsAt: number = -1;
  readonly sourceBytes: number = 0;
  readonly #reply: Buffer;
  #hits?: RawHit[];

  constructor(migration: Migration, reply: Buffer, hits: RawHit[], body: BulkBody) {
    [this.#reply, this.count, this.body] = [reply, hits.length, body];
    const index = copyAliasOf(migration);
    body.clear();
    for (const raw of hits) {
      const hit = parseHit(raw);
      if (hit.source === undefined) throw new Error(`"${migration.source}" gives no _source.`);
      addCopy(body, index, hit);
      this.endsAt = hit.rank;
      this.sourceBytes += hit.source.length;
    }
  }

  hitAt(position: number): ShardHit {
    return parseHit(at((this.#hits ??= splitHits(this.#reply).hits), position));
  }

  [Symbol.dispose](): void {
    discard(this.#reply);
  }
}

/** Gives the hits for which the target has a higher version. */
async function write(
  client: SearchClient,
  migration: Migration,
  body: BulkBody,
  hitAt: (position: number) => ShardHit,
): Promise<ShardHit[]> {
  const { conflicts, rejected } = await sendBulk(client, body, AS_THEY_ARE);
  const faults = new Map(rejected.map(({ tag, fault }) => [hitAt(tag), fault]));
  const [first] = await unchangedAmong(client, migration, [...faults.keys()]);
  if (first) {
    const id = JSON.stringify(excerpt(first._id));
    // The server's own words quote the value, which must not reach status.
    const where = faults.get(first)?.where;
    const place = where ? `, at ${where}` : "";
    const remedy = `"${migration.source}" keeps serving. Correct or delete the document, or change the manifest.`;
    throw new Fault("spec", "DocumentRejected", `The new mapping rejects the document ${id}${place}. ${remedy}`);
  }
  return conflicts.map(hitAt);
}

/** A document that was deleted and later made again starts from version 1, which its earlier copy would refuse. */
async function overwrite(client: SearchClient, migration: Migration, hits: ShardHit[]): Promise<void> {
  const deletes = hits.map((hit): Operation => ({ action: "delete", ...placeOf(copyAliasOf(migration), hit) }));
  await setOnTarget(client, migration, { "index.gc_deletes": "-1" });
  await sendOperations(client, deletes, AS_THEY_ARE);
  const body = new BulkBody();
  for (const hit of hits) addCopy(body, copyAliasOf(migration), hit);
  const refused = await write(client, migration, body, (position) => at(hits, position));
  await setOnTarget(client, migration, { "index.gc_deletes": migration.gcDeletes });
  if (refused.length > 0) throw new Fault("environment", "ClaimLost", "Another worker is copying the same documents.");
}

export async function copyDocuments(client: SearchClient, migration: Migration, page: Page): Promise<void> {
  const conflicts = await write(client, migration, page.body, (position) => page.hitAt(position));
  const refused = await unchangedAmong(client, migration, conflicts);
  if (refused.length > 0) await overwrite(client, migration, refused);
}

/** Each leaves a tombstone above the document's version, so that a late replay of its last write is refused. */
export async function removeDocuments(client: SearchClient, migration: Migration, addresses: Address[]): Promise<void> {
  const index = copyAliasOf(migration);
  const copies = await lookUp(client, index, addresses);
  const deletes = addresses.flatMap((address, position): Operation[] => {
    const copy = copies[position];
    // With another routing, it is a document that came from another shard.
    if (!copy || copy._routing !== address._routing) return [];
    const version = versionOf(copy);
    const above = version < HIGHEST_VERSION ? version + 1n : version;
    return [{ action: "delete", ...placeOf(index, address), version: above }];
  });
  await sendOperations(client, deletes, AS_THEY_ARE);
}
