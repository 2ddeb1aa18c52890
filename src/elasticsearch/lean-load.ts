// A lean load fills an empty index with no replicas and few refreshes, so that the cluster indexes each document once
// and then copies the files. The translog stays synchronous, so a node that restarts loses nothing.
import { digest } from "../core/digest.ts";
import { Fault } from "../core/fault.ts";
import { sleep } from "../core/time.ts";
import { changeAliases, takeAlias } from "./aliases.ts";
import { type SearchClient, unlessMissing } from "./client.ts";
import { ignoreRefusal } from "./errors.ts";
import {
  addMarker,
  amendMarker,
  findLeanLoad,
  hasExpired,
  type LeanLoad,
  leanLoadOf,
  type Marker,
  markerIn,
  type Phase,
  readIndices,
  removeMarker,
  settingsToRestore,
} from "./lean-marker.ts";
import { type DescribedIndex, incarnationOf } from "./lineage.ts";
import { differingSettings, type FlatSettings } from "./settings.ts";
import { brieflyAwaitGreen, isRecovering, missingSince, readCopies, readPrimaries } from "./shard-copies.ts";

/** A load that has written nothing for this long is taken to have stopped. */
const LEASE_MS = 60_000;
/** How long another sync's write waits for the replicas, before its status says so. */
const PATIENCE_MS = 10_000;
/** Smaller loads take less time than their replicas would take to recover. */
const LARGE = { records: 10_000, bytes: 2 ** 20 };

const [REPLICAS, AUTO_EXPAND, REFRESH] = [
  "index.number_of_replicas",
  "index.auto_expand_replicas",
  "index.refresh_interval",
];

/** A refresh interval of 30 seconds or more. */
const SELDOM = /^(-1|[1-9]\d*[mhd]|([3-9]\d|\d{3,})s)$/;

const shardsOf = (settings: FlatSettings): number => Number(settings["index.number_of_shards"]);

function leanSettings(settings: FlatSettings, isServing: boolean): FlatSettings {
  // The documents of an index that can be searched still appear, in steps.
  const usual = String(settings[REFRESH]);
  const refresh = !isServing ? "-1" : SELDOM.test(usual) ? usual : "30s";
  const lean = { [REPLICAS]: "0", [REFRESH]: refresh, ...(AUTO_EXPAND in settings && { [AUTO_EXPAND]: "false" }) };
  return differingSettings(lean, settings);
}

export interface LeanRequest {
  /** The EsIndex's alias. */
  alias: string;
  /** The generation to fill, unless it is the one that serves. */
  index?: string;
  loader: string;
  when?: "Large" | "Always" | "Never";
  size: Partial<typeof LARGE>;
  hasLease: boolean;
}

function isWanted({ when = "Large", size: { records = 0, bytes = 0 } }: LeanRequest): boolean {
  if (when === "Never" || records + bytes === 0) return false;
  return when === "Always" || records >= LARGE.records || bytes >= LARGE.bytes;
}

/** Undefined if the index is not fit for a lean load. */
async function planLeanLoad(client: SearchClient, request: LeanRequest): Promise<LeanLoad | undefined> {
  const [index, described] = (await readIndices(client, request.index ?? request.alias))[0] ?? [];
  if (!index || !described || markerIn(described)) return undefined;
  const { settings } = described;
  // Its owner has asked that no write be acknowledged by one copy alone.
  if ((settings["index.write.wait_for_active_shards"] ?? "1") !== "1") return undefined;
  const lean = Object.entries(leanSettings(settings, request.index === undefined));
  const primaries = lean.length > 0 ? await readPrimaries(client, index, shardsOf(settings)) : undefined;
  if (!primaries || primaries.wasWritten) return undefined;
  // The end of the load needs this privilege.
  await readCopies(client, index);
  const marker: Marker = {
    loader: request.loader,
    deadline: request.hasLease ? Date.now() + LEASE_MS : undefined,
    changed: Object.fromEntries(lean.map(([name, value]) => [name, [String(value), settings[name] ?? null]])),
    incarnation: incarnationOf({ settings }),
    history: primaries.history,
  };
  const markerAlias = `${request.alias}-tributary-loading-${digest(index).slice(0, 4)}`;
  return { index, phase: "loading", markerAlias, marker, settings };
}

/**
 * Called before a load's first write. It does nothing to an index that has ever been written to, nor where the user
 * lacks a privilege or the server an API that it needs.
 */
export async function beginLeanLoad(client: SearchClient, request: LeanRequest): Promise<void> {
  const load = isWanted(request) && (await planLeanLoad(client, request).catch(ignoreRefusal(400, 403, 404, 410)));
  if (!load) return;
  const { index, markerAlias, marker } = load;
  try {
    await changeAliases(client, [addMarker(load)]);
  } catch (error) {
    return ignoreRefusal(400, 403, 404)(error);
  }
  // Another sync looks for the marker after it writes, so either it sees the marker or this sees its write.
  const isEmpty = (await readPrimaries(client, index, shardsOf(load.settings)))?.wasWritten === false;
  const settings = Object.fromEntries(Object.entries(marker.changed).map(([name, [lean]]) => [name, lean]));
  // A cluster may demand a copy in each zone.
  const applied =
    isEmpty && (await client.api.indices.putSettings({ index: markerAlias, settings }).catch(ignoreRefusal(400, 404)));
  if (!applied) await endLeanLoad(client, index);
}

/** Puts the settings back. It gives the load as it then is, or undefined if someone else has moved it on. */
export async function restoreSettings(client: SearchClient, given: LeanLoad): Promise<LeanLoad | undefined> {
  let load: LeanLoad | undefined = given;
  if (load.phase === "loading") {
    const markerAlias = load.markerAlias.replace(/loading(?=-\w+$)/, "replicating");
    const actions = [takeAlias(load.index, load.markerAlias), addMarker({ ...load, markerAlias })];
    await changeAliases(client, actions).catch(ignoreRefusal(404));
    load = await findLeanLoad(client, load.index);
  }
  if (load?.phase !== "replicating") return undefined;
  const [index, settings] = [load.markerAlias, settingsToRestore(load)];
  if (Object.keys(settings).length === 0) return load;
  // Replicas copy what is flushed, and index the rest again. A flush that fails or is slow must not keep them away.
  await client.api.indices.flush({ index }).catch(() => undefined);
  await unlessMissing(client.api.indices.putSettings({ index, settings }));
  // From here on a lean value is someone's choice, such as no replicas, and must not be undone at each step.
  await amendMarker(client, load, { changed: {} });
  return load;
}

/** Puts back the settings of the index behind a name, if a load has changed them. It waits for no replica. */
export async function endLeanLoad(client: SearchClient, name: string, loader?: string): Promise<void> {
  const load = await findLeanLoad(client, name);
  if (load && (loader ?? load.marker.loader) === load.marker.loader) await restoreSettings(client, load);
}

/** Ends a load with no proof and no wait, for an index that nothing looks after any more. */
export async function abandonLeanLoad(client: SearchClient, given: LeanLoad): Promise<void> {
  const load = await restoreSettings(client, given);
  if (load) await removeMarker(client, load);
}

export type LeanProgress =
  | { state: Phase | "done" }
  /** A primary has no node. Its documents are there again if the node comes back. */
  | { state: "missing"; since: number }
  /** A shard was started without the documents that it had. */
  | { state: "emptied" };

/**
 * Takes a load one step on, which for one that `isOver` is towards its end. That comes once the settings are back, each
 * shard is proved to have kept its history, and the replicas have started. It waits for them for a second at most.
 */
export async function advanceLeanLoad(client: SearchClient, given: LeanLoad, isOver: boolean): Promise<LeanProgress> {
  const load = isOver || given.phase === "replicating" ? await restoreSettings(client, given) : given;
  if (!load) return { state: "replicating" };
  const { index, phase, marker, settings } = load;
  let copies = await readCopies(client, index);
  const isPending = async (): Promise<boolean> =>
    missingSince(copies) !== undefined || (await isRecovering(client, index, copies));
  let isWaiting = phase === "replicating" && (await isPending());
  if (isWaiting) {
    await brieflyAwaitGreen(client, index);
    copies = await readCopies(client, index);
    isWaiting = await isPending();
  }
  const since = missingSince(copies);
  if (since !== undefined) return { state: "missing", since };
  if (phase === "loading") return { state: phase };

  const primaries = await readPrimaries(client, index, shardsOf(settings));
  // After a restore from a snapshot, syncs start over by themselves.
  const isRestored = incarnationOf({ settings }) !== marker.incarnation;
  if (primaries && primaries.history !== marker.history && !isRestored) return { state: "emptied" };
  if (isWaiting || !primaries) return { state: phase };
  await client.api.indices.refresh({ index });
  await removeMarker(client, load);
  return { state: "done" };
}

/** One step towards the end of whatever load an index has. It says whether none is left. */
export async function finishLeanLoad(client: SearchClient, name: string): Promise<boolean> {
  const load = await findLeanLoad(client, name);
  return !load || (await advanceLeanLoad(client, load, true)).state === "done";
}

async function renewLease(client: SearchClient, markerAlias: string): Promise<void> {
  const load = await findLeanLoad(client, markerAlias);
  if (load) await amendMarker(client, { ...load, markerAlias }, { deadline: Date.now() + LEASE_MS });
}

async function awaitReplicas(client: SearchClient, name: string): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; !(await finishLeanLoad(client, name));) {
    if (Date.now() > deadline) {
      const message = `${client.subjectOf(name)} is getting its replicas back after another sync's first load. This sync then resumes by itself.`;
      throw new Fault("environment", "AwaitingReplicas", message);
    }
    await sleep(100, client.signal);
  }
}

/** For a sync that reads an index, to which another's load would look like missing documents. */
export async function assertLoaded(client: SearchClient, name: string, reader: string): Promise<void> {
  const load = await findLeanLoad(client, name);
  // A migration's copy does not serve, and a load that has stopped may never go on.
  if (load?.marker.deadline === undefined || hasExpired(load) || load.marker.loader === reader) return;
  const message = `${client.subjectOf(load.index)} is being loaded by another sync. This one then resumes by itself.`;
  throw new Fault("environment", "ReferenceNotReady", message);
}

/**
 * Called after each write of a sync, with the index as it was described after that write. The loader's write renews its
 * lease. Any other ends the load and waits for the replicas, since its source may not be there to read again.
 * It says whether it has waited.
 */
export async function noteWrite(
  client: SearchClient,
  name: string,
  index: DescribedIndex,
  writer: string,
): Promise<boolean> {
  const load = leanLoadOf(name, index);
  if (!load) return false;
  const { loader, deadline = Infinity } = load.marker;
  // A sync whose user may not manage the index can only write as any outside client does.
  if (loader !== writer) await awaitReplicas(client, name).catch(ignoreRefusal(403));
  else if (load.phase === "loading" && deadline - Date.now() < 0.75 * LEASE_MS) {
    await renewLease(client, load.markerAlias);
  }
  return loader !== writer;
}
