// What the cluster says of an index's primaries and replicas.
import { digest } from "../core/digest.ts";
import type { SearchClient } from "./client.ts";
import { ignoreRefusal } from "./errors.ts";

/** An entry of the routing table, which the client leaves untyped. */
interface ShardCopy {
  shard: number;
  primary: boolean;
  state: "UNASSIGNED" | "INITIALIZING" | "STARTED" | "RELOCATING";
  unassigned_info?: { at: string };
}

interface ClusterState {
  routing_table?: { indices?: Record<string, { shards: Record<string, ShardCopy[]> }> };
}

export async function readCopies(client: SearchClient, index: string): Promise<ShardCopy[]> {
  const state = (await client.api.cluster.state({ metric: "routing_table", index })) as ClusterState;
  return Object.values(state.routing_table?.indices?.[index]?.shards ?? {}).flat();
}

/** Since when a primary has had no node. Undefined if each has one. */
export function missingSince(copies: ShardCopy[]): number | undefined {
  const missing = copies.filter(({ primary, state }) => primary && state === "UNASSIGNED");
  const times = missing.map(({ unassigned_info }) => Date.parse(unassigned_info?.at ?? ""));
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Whether a copy is on its way. A replica that no node may take, as on a cluster of one, is not waited for. */
export async function isRecovering(client: SearchClient, index: string, copies: ShardCopy[]): Promise<boolean> {
  if (copies.some(({ state }) => state === "INITIALIZING")) return true;
  for (const shard of new Set(copies.filter(({ state }) => state === "UNASSIGNED").map((copy) => copy.shard))) {
    const explained = await client.api.cluster.allocationExplain({ index, shard, primary: false });
    if (explained.can_allocate !== "no") return true;
  }
  return false;
}

/** The server answers as soon as the index is green, and otherwise after a second. */
export async function brieflyAwaitGreen(client: SearchClient, index: string): Promise<void> {
  await client.api.cluster.health({ index, wait_for_status: "green", timeout: "1s" }).catch(ignoreRefusal(408));
}

interface Primaries {
  /** Changes if a shard is started from an empty or a stale copy, but not if it moves or its node restarts. */
  history: string;
  wasWritten: boolean;
}

/** Undefined unless all of the index's `count` primaries answer. */
export async function readPrimaries(
  client: SearchClient,
  index: string,
  count: number,
): Promise<Primaries | undefined> {
  const fields = ["routing.primary", "seq_no.max_seq_no", "commit.user_data.history_uuid"];
  const filter_path = fields.map((field) => `indices.*.shards.*.${field}`);
  const { indices } = await client.api.indices.stats({ index, metric: "docs", level: "shards", filter_path });
  const primaries = Object.values(indices?.[index]?.shards ?? {}).flatMap(
    (copies) => copies.find(({ routing, commit }) => routing?.primary && commit) ?? [],
  );
  if (primaries.length !== count) return undefined;
  return {
    history: digest(primaries.map(({ commit }) => commit?.user_data.history_uuid)),
    wasWritten: primaries.some(({ seq_no }) => seq_no?.max_seq_no !== -1),
  };
}
