// The generations of an EsIndex: the numbered indices that its alias has pointed at, points at or will point at.
import type { estypes } from "@elastic/elasticsearch";
import { addAlias, type AliasAction, changeAliases, takeAlias } from "../../elasticsearch/aliases.ts";
import { type SearchClient, unlessMissing } from "../../elasticsearch/client.ts";
import { type LeanLoad, leanLoadOf, usualSettings } from "../../elasticsearch/lean-marker.ts";
import type { Succession } from "../../elasticsearch/lineage.ts";
import type { Mappings } from "../../elasticsearch/mapped-fields.ts";
import type { FlatSettings } from "../../elasticsearch/settings.ts";

/** Stored as `_meta.tributary` in the mappings of an index, or in a template, that an EsIndex owns. */
export interface IndexMeta {
  format: number;
  owner: string;
  /** Shared by the generations that were migrated from one another. */
  lineage: string;
  succession?: Succession;
  /** The spec hash of the mappings and settings last applied. */
  applied: string;
  /** The settings last declared, so that one which leaves the manifest can be reset. */
  settings: string[];
  /** Other namespaces that may use it. It is no part of `applied`, so that an edit of it leaves a migration alone. */
  allowedNamespaces?: string[];
  /** Set if the serving index was lost and created anew. Generations from before this time are never pruned. */
  since?: number;
  /** In a template: the indices that were created by this time hold documents that an edit did not reach. */
  outdated?: {
    createdBy: number;
    cause: string;
    /** False if the indices refused the change, so that reverting the edit ends the problem. */
    isLasting: boolean;
  };
  /** The sync that is filling this generation, which is left alone until the alias points at it. */
  loadingFor?: string;
}

export interface Generation {
  name: string;
  uuid: string;
  /** With their filters and routing. */
  aliases: Record<string, object>;
  mappings: Mappings;
  /** During a lean load, as they will be after it, so that its settings are neither drift nor inherited. */
  settings: FlatSettings;
  leanLoad?: LeanLoad;
  meta?: IndexMeta;
  dataStream?: string;
  createdAt: number;
  /** The number in its name, if it is named as a generation. */
  ordinal?: number;
  /** Whether it has served, and another has taken its place. */
  isReplaced: boolean;
  /** A migration's target has one until it is swapped in, or until cancelling exchanges it for the discarded alias. */
  copyAlias?: string;
  isUnfinishedCopy: boolean;
}

export interface Generations {
  alias: string;
  /** Every index that matches the name, whoever owns it. */
  all: Generation[];
  /** What a search for the alias reaches. */
  serving: Generation[];
  nextName: string;
}

export const generationName = (alias: string, number: number): string => `${alias}-${String(number).padStart(6, "0")}`;

/** Marks the generations that have been replaced, which alone may be pruned. */
export const previousAlias = (alias: string): string => `${alias}-tributary-previous`;

export const copyPrefix = (alias: string): string => `${alias}-tributary-copy-`;
export const discardedAlias = (alias: string): string => `${alias}-tributary-discarded`;

export const hasAlias = ({ aliases }: Generation, alias: string): boolean => Object.hasOwn(aliases, alias);

function generationOf(alias: string, name: string, index: estypes.IndicesIndexState): Generation {
  const { aliases = {}, mappings, settings, data_stream } = index;
  const number = Number(name.slice(alias.length + 1));
  const copyAlias = Object.keys(aliases).find((each) => each.startsWith(copyPrefix(alias)));
  const leanLoad = leanLoadOf(name, { aliases, settings: settings as FlatSettings });
  return {
    name,
    uuid: String(settings?.["index.uuid"]),
    aliases,
    mappings: mappings as Mappings,
    settings: leanLoad ? usualSettings(leanLoad) : (settings as FlatSettings),
    leanLoad,
    meta: mappings?._meta?.tributary as IndexMeta | undefined,
    dataStream: data_stream,
    createdAt: Number(settings?.["index.creation_date"]),
    ordinal: name === generationName(alias, number) ? number : undefined,
    isReplaced: Object.hasOwn(aliases, previousAlias(alias)),
    copyAlias,
    isUnfinishedCopy: copyAlias !== undefined || Object.hasOwn(aliases, discardedAlias(alias)),
  };
}

/** One request, so that a swap is seen whole or not at all. */
export async function readGenerations(client: SearchClient, alias: string): Promise<Generations> {
  const index = [alias, previousAlias(alias), `${alias}-0*`];
  const found = await unlessMissing(
    client.api.indices.get({ index, flat_settings: true, ignore_unavailable: true, expand_wildcards: "all" }),
  );
  const all = Object.entries(found ?? {}).map(([name, state]) => generationOf(alias, name, state));
  const serving = all.filter((each) => each.name === alias || each.dataStream === alias || hasAlias(each, alias));
  const nextName = generationName(alias, 1 + Math.max(0, ...all.map(({ ordinal }) => ordinal ?? 0)));
  return { alias, all, serving, nextName };
}

export async function deleteIfExists(client: SearchClient, index: string): Promise<void> {
  await unlessMissing(client.api.indices.delete({ index }));
}

/**
 * Moves the alias, and any other that people gave `from`, in one step with `more`. It fails with a 404 if `from`
 * no longer serves. An index that has the alias's own name is deleted, so the caller must have kept a copy.
 */
export function swapAlias(
  client: SearchClient,
  alias: string,
  from: Generation,
  to: string,
  more: AliasAction[] = [],
): Promise<void> {
  const moving = Object.entries(from.aliases).filter(
    ([name]) => name !== alias && !name.startsWith(`${alias}-tributary-`),
  );
  const leaving =
    from.name === alias
      ? [{ remove_index: { index: alias } }]
      : [alias, ...moving.map(([name]) => name)].map((name) => takeAlias(from.name, name));
  return changeAliases(client, [
    ...more,
    ...leaving,
    ...(from.name === alias ? [] : [addAlias(from.name, previousAlias(alias))]),
    addAlias(to, alias, { ...(hasAlias(from, alias) && from.aliases[alias]), is_write_index: true }),
    ...moving.map(([name, options]) => addAlias(to, name, options)),
  ]);
}

/** Deletes all but the newest `keep` of an owner's replaced generations, and names them. */
export async function pruneGenerations(
  client: SearchClient,
  { all, serving }: Generations,
  owner: string,
  keep: number,
): Promise<string[]> {
  if (serving.length === 0) return [];
  const surplus = all
    .filter(({ meta, isReplaced }) => meta?.owner === owner && isReplaced)
    // If the index was lost and made again, the earlier ones hold the only copy of their data.
    .filter((index) => !serving.includes(index) && !serving.some(({ meta }) => index.createdAt < (meta?.since ?? 0)))
    .sort((first, second) => second.createdAt - first.createdAt)
    .slice(keep);
  for (const { name } of surplus) await deleteIfExists(client, name);
  return surplus.map(({ name }) => name);
}
