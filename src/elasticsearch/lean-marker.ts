// A lean load's marker alias says what to put back, and whoever finds it can do so. It is there before the settings
// change, and stays until the replicas are. Settings are changed through it, so a process that was frozen changes
// nothing late.
import { addAlias, type AliasAction, changeAliases, takeAlias } from "./aliases.ts";
import type { SearchClient } from "./client.ts";
import { ignoreRefusal } from "./errors.ts";
import { type DescribedIndex, getIndices } from "./lineage.ts";
import type { FlatSettings } from "./settings.ts";

export type Phase = "loading" | "replicating";
const MARKER = /-tributary-(loading|replicating)-[0-9a-f]{4}$/;

/** Kept as the one value of the marker's filter, which is all that an alias can hold. */
export interface Marker {
  /** The identity of the sync, or of the EsIndex that migrates. */
  loader: string;
  /** A migration has none, since it either goes on or has its copy deleted. */
  deadline?: number;
  /** By setting: its value during the load, and before it. Emptied once they are put back. */
  changed: Record<string, [lean: string, usual: FlatSettings[string]]>;
  incarnation: string;
  history: string;
}

export interface LeanLoad {
  index: string;
  phase: Phase;
  markerAlias: string;
  marker: Marker;
  /** As they are now. */
  settings: FlatSettings;
}

export const markerIn = ({ aliases = {} }: Pick<DescribedIndex, "aliases">): string | undefined =>
  // "loading" sorts first, in case a late worker has added it beside the other.
  Object.keys(aliases)
    .filter((name) => MARKER.test(name))
    .sort()[0];

export function leanLoadOf(index: string, described: DescribedIndex): LeanLoad | undefined {
  const markerAlias = markerIn(described);
  if (!markerAlias) return undefined;
  const { filter } = described.aliases?.[markerAlias] as { filter: { ids: { values: [string] } } };
  const [phase, marker] = [MARKER.exec(markerAlias)?.[1] as Phase, JSON.parse(filter.ids.values[0]) as Marker];
  return { index, phase, markerAlias, marker, settings: described.settings };
}

export const addMarker = ({ index, markerAlias, marker }: LeanLoad): AliasAction =>
  addAlias(index, markerAlias, { filter: { ids: { values: [JSON.stringify(marker)] } } });

/** Does nothing if the alias has gone meanwhile. */
export async function amendMarker(client: SearchClient, load: LeanLoad, changes: Partial<Marker>): Promise<void> {
  const amended = { ...load, marker: { ...load.marker, ...changes } };
  await changeAliases(client, [takeAlias(load.index, load.markerAlias), addMarker(amended)]).catch(ignoreRefusal(404));
}

export async function removeMarker(client: SearchClient, { index, markerAlias }: LeanLoad): Promise<void> {
  await changeAliases(client, [takeAlias(index, markerAlias)]).catch(ignoreRefusal(404));
}

export async function readIndices(client: SearchClient, name: string): Promise<[string, DescribedIndex][]> {
  return Object.entries(await getIndices(client, { index: name }, ["aliases", "settings"]));
}

/** `name` is an index or an alias. */
export async function findLeanLoad(client: SearchClient, name: string): Promise<LeanLoad | undefined> {
  return (await readIndices(client, name)).flatMap((found) => leanLoadOf(...found) ?? [])[0];
}

/** A setting that someone has changed since the load began is left as they set it. */
export function settingsToRestore({ marker, settings }: LeanLoad): FlatSettings {
  const untouched = Object.entries(marker.changed).filter(([name, [lean]]) => settings[name] === lean);
  return Object.fromEntries(untouched.map(([name, [, usual]]) => [name, usual]));
}

export function usualSettings(load: LeanLoad): FlatSettings {
  const all = Object.entries({ ...load.settings, ...settingsToRestore(load) });
  return Object.fromEntries(all.filter(([, value]) => value !== null));
}

export const hasExpired = ({ marker: { deadline = Infinity } }: LeanLoad): boolean => Date.now() > deadline;
