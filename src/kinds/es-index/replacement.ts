// A generation that a sync fills from nothing, to take the place of the one that serves.
import { randomUUID } from "node:crypto";
import { Fault } from "../../core/fault.ts";
import { sleep } from "../../core/time.ts";
import { addAlias, changeAliases, takeAlias } from "../../elasticsearch/aliases.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { refresh } from "../../elasticsearch/documents.ts";
import { finishLeanLoad } from "../../elasticsearch/lean-load.ts";
import { TargetReplaced } from "../../elasticsearch/lineage.ts";
import { deleteIfExists, hasAlias, readGenerations, swapAlias } from "./generations.ts";
import { metaOf } from "./owned-index.ts";
import { aliasOf, type EsIndex } from "./schema.ts";
import { reloadMappings, withSuccessorSettings } from "./successor.ts";

/** What a worker needs of the EsIndex. */
export type Replaced = Pick<EsIndex, "apiVersion" | "kind" | "metadata" | "spec" | "holdsVectors">;

/** Pods that ask with the same `loadingFor` get the same index. */
export async function openReplacement(client: SearchClient, resource: Replaced, loadingFor: string): Promise<string> {
  const generations = await readGenerations(client, aliasOf(resource));
  const existing = generations.all.find(({ meta }) => meta?.loadingFor === loadingFor);
  if (existing) return existing.name;

  const [serving] = generations.serving;
  if (!serving?.meta) {
    const message = `${client.subjectOf(generations.alias)} does not exist. See its EsIndex.`;
    throw new Fault("environment", "TargetMissing", message);
  }
  // A new lineage, since whatever other syncs wrote is not in it.
  const meta = { ...metaOf(resource, serving.meta.owner, randomUUID()), since: serving.meta.since, loadingFor };
  const predecessor = { ...serving, meta: serving.meta };
  const mappings = reloadMappings(resource, predecessor, meta);
  await withSuccessorSettings(resource, predecessor, (settings) =>
    client.createIndex(generations.nextName, { settings, mappings }),
  );
  // Someone else may have taken that name first.
  return openReplacement(client, resource, loadingFor);
}

/** Waits for the index's replicas first. Does nothing if the index already serves, or has served. */
export async function promoteReplacement(client: SearchClient, alias: string, name: string): Promise<void> {
  while (!(await finishLeanLoad(client, name))) await sleep(100, client.signal);
  await refresh(client, name);
  const generations = await readGenerations(client, alias);
  const [serving] = generations.serving;
  const replacement = generations.all.find((index) => index.name === name);
  if (!serving || !replacement) throw new TargetReplaced(client.subjectOf(serving ? name : alias), "TargetReplaced");
  if (serving !== replacement && !replacement.isReplaced) {
    await swapAlias(client, alias, serving, name);
  }
}

/** Deletes a replacement that never served. */
export async function discardReplacement(client: SearchClient, alias: string, name: string): Promise<void> {
  const index = (await readGenerations(client, alias)).all.find((each) => each.name === name);
  const isUnused = Object.keys(index?.aliases ?? {}).every((each) => each === index?.leanLoad?.markerAlias);
  if (index?.meta?.loadingFor && isUnused) await deleteIfExists(client, name);
}

/**
 * For a sync that goes on writing after its load: an alias that is on its replacement from the start, and stays there
 * after the swap. It lacks the prefix of our other aliases, so that a migration moves it along.
 */
export const writerAlias = (alias: string): string => `${alias}-writer`;

/** Moves the writer's alias to a replacement, or with no `name` removes it. It deletes an unfinished one that it was on. */
export async function moveWriter(client: SearchClient, alias: string, name?: string): Promise<void> {
  const writer = writerAlias(alias);
  const earlier = (await readGenerations(client, alias)).all.filter(
    (index) => index.name !== name && hasAlias(index, writer),
  );
  const actions = [...earlier.map((index) => takeAlias(index.name, writer)), ...(name ? [addAlias(name, writer)] : [])];
  if (actions.length > 0) await changeAliases(client, actions);
  for (const index of earlier) await discardReplacement(client, alias, index.name);
}
