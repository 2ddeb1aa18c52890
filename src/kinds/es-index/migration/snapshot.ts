// A snapshot is a point in time on one shard of the source, read up to one `_seq_no`.
import type { estypes } from "@elastic/elasticsearch";
import { Fault } from "../../../core/fault.ts";
import type { SearchClient } from "../../../elasticsearch/client.ts";
import { assertWhole, refresh } from "../../../elasticsearch/documents.ts";
import { isRefusal } from "../../../elasticsearch/errors.ts";
import type { RawHit } from "../../../elasticsearch/hit-page.ts";
import { splitHits } from "../../../elasticsearch/hit-page.ts";
import { openPit, type PointInTime } from "../../../elasticsearch/point-in-time.ts";

/** Long enough to outlast a pod's restart. */
const KEEP_ALIVE = "30m";

export interface Snapshot {
  pit: PointInTime;
  /** Later documents are not part of it, since there may be gaps among them. */
  upTo: number;
  documents: number;
}

/** As the shard's primary reports them. */
interface SeqNos {
  node: string;
  /** The global checkpoint: every operation up to it is on every copy of the shard. */
  settled: number;
  latest: number;
}

export async function readSeqNos(client: SearchClient, index: string, shard: number): Promise<SeqNos> {
  const filter_path = `indices.*.shards.${shard}.routing,indices.*.shards.${shard}.seq_no`;
  const { indices } = await client.api.indices.stats({ index, metric: "docs", level: "shards", filter_path });
  const primary = indices?.[index]?.shards?.[String(shard)]?.find(({ routing }) => routing?.primary);
  if (!primary?.routing || !primary.seq_no) {
    const message = `${client.subjectOf(index)} has no primary for shard ${shard}. Check the cluster's health.`;
    throw new Fault("environment", "ServerUnavailable", message);
  }
  return { node: primary.routing.node, settled: primary.seq_no.global_checkpoint, latest: primary.seq_no.max_seq_no };
}

/** `upTo` must have been read before this is called. */
export async function openSnapshot(
  client: SearchClient,
  index: string,
  { shard, node, upTo }: { shard: number; node: string; upTo: number },
): Promise<Snapshot> {
  await refresh(client, index);
  const preference = `_shards:${shard}|_only_nodes:${node}`;
  const { pit } = await openPit(client, index, { keep_alive: KEEP_ALIVE, preference });
  const snapshot = { pit, upTo, documents: 0 };
  const { total } = await searchSnapshot(client, snapshot, [], { size: 0, track_total_hits: true });
  return { ...snapshot, documents: total };
}

export interface Address {
  _id: string;
  _routing?: string;
}

export interface ShardHit extends Address {
  /** The number that the search sorted by. */
  rank: number;
  version: number | bigint;
  source?: Buffer;
}

// Parsing each hit's fields as JSON would take a third of a copy's CPU. No string can pass for one of these keys, since
// the quotes within it are escaped.
const ID = /"_id":"([^"\\]*(?:\\.[^"\\]*)*)"/s;
const ROUTING = /"_routing":"([^"\\]*(?:\\.[^"\\]*)*)"/s;
const VERSION = /"_version":(\d+)/;
const SORT = /"sort":\[(\d+)/;

function textIn(fields: string, pattern: RegExp): string | undefined {
  const text = pattern.exec(fields)?.[1];
  return text?.includes("\\") ? (JSON.parse(`"${text}"`) as string) : text;
}

/** Reads the metadata of a hit that is to be copied, leaving its `_source` as bytes. */
export function parseHit({ before, after, source }: RawHit): ShardHit {
  const [_id, version = "0"] = [textIn(before, ID), textIn(before, VERSION)];
  if (_id === undefined) throw new Error("A search reply holds a hit with no id.");
  return {
    _id,
    _routing: textIn(before, ROUTING) ?? textIn(after, ROUTING),
    version: Number.isSafeInteger(Number(version)) ? Number(version) : BigInt(version),
    rank: Number(textIn(after || before, SORT)),
    source,
  };
}

export const keyOf = ({ _id, _routing }: Address): string => JSON.stringify([_id, _routing]);

export const isSnapshotLost = (error: unknown): boolean => error instanceof Fault && error.reason === "SnapshotLost";

interface Found<Hit> {
  hits: Hit[];
  total: number;
  aggregations?: unknown;
}

/** Gives the hits as places in the reply. */
export async function searchUnparsed(
  client: SearchClient,
  { pit, upTo }: Snapshot,
  filters: object[],
  request: object,
): Promise<Found<RawHit> & { reply: Buffer }> {
  const body = {
    pit: { id: pit.id, keep_alive: KEEP_ALIVE },
    query: { bool: { filter: [{ range: { _seq_no: { lte: upTo } } }, ...filters] } },
    track_total_hits: false,
    ...request,
  };
  // No filter_path, with which the server would write each `_source` anew.
  const reply = await client.searchBytes({ allow_partial_search_results: false, body }).catch((error: unknown) => {
    const isGone =
      [404, 500, 503].some((status) => isRefusal(error, status)) ||
      (isRefusal(error, 400) && /node/i.test(error.detail));
    throw isGone
      ? new Fault("environment", "SnapshotLost", `A snapshot of the index was lost. ${(error as Fault).message}`)
      : error;
  });
  const { envelope, hits } = splitHits(reply);
  const page = JSON.parse(envelope) as estypes.SearchResponse;
  assertWhole(client, pit.indices, page);
  const total = (page.hits.total as estypes.SearchTotalHits | undefined)?.value ?? 0;
  return { reply, hits, total, aggregations: page.aggregations };
}

export async function searchSnapshot(...search: Parameters<typeof searchUnparsed>): Promise<Found<ShardHit>> {
  const { hits, total, aggregations } = await searchUnparsed(...search);
  return { hits: hits.map(parseHit), total, aggregations };
}
