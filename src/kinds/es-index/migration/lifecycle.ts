// A migration exists for as long as its target has a copy alias. Workers write through that alias, and the swap fails
// without it. Removing the alias therefore fences every worker, even one that is frozen or late.
import { sum } from "../../../core/collections.ts";
import { digest } from "../../../core/digest.ts";
import { Fault } from "../../../core/fault.ts";
import { formatBytes } from "../../../core/units.ts";
import { addAlias, changeAliases, takeAlias } from "../../../elasticsearch/aliases.ts";
import type { SearchClient } from "../../../elasticsearch/client.ts";
import { isRefusal } from "../../../elasticsearch/errors.ts";
import { incarnationOf } from "../../../elasticsearch/lineage.ts";
import { whySourceIsPartial } from "../../../elasticsearch/partial-source.ts";
import { flatSettings } from "../../../elasticsearch/settings.ts";
import { blameManifest, BreakingChange, isShardLimit, noRoom } from "../faults.ts";
import {
  deleteIfExists,
  discardedAlias,
  type Generation,
  type Generations,
  hasAlias,
  readGenerations,
} from "../generations.ts";
import { metaOf, type OwnedIndex, specHashOf } from "../owned-index.ts";
import { refuseResizedVectors } from "../resized-vectors.ts";
import type { EsIndex } from "../schema.ts";
import { copyMappings, successorSettings, withSuccessorSettings } from "../successor.ts";
import { copyAliasOf, type Migration } from "./plan.ts";
import { forgetProgress } from "./progress.ts";
import { liftBlocks } from "./write-block.ts";

/** It starts with a letter so that YAML never takes it for a number. */
export function migrationId(resource: EsIndex, source: OwnedIndex): string {
  return `m${digest([incarnationOf(source), specHashOf(resource)]).slice(0, 7)}`;
}

/** A copy that was restored in place lacks writes that its progress counts as done. */
const isCopyFor = (migration: Pick<Migration, "alias" | "id">, index: Generation): boolean =>
  hasAlias(index, copyAliasOf(migration)) && incarnationOf(index) === index.uuid;

export type Ends = Record<"source" | "target", Generation>;

/** Undefined once the migration is completed or cancelled, or either index has been restored from a snapshot. */
export function endsOf(migration: Migration, generations: Generations): Ends | undefined {
  const source = generations.serving.find((index) => incarnationOf(index) === migration.sourceIncarnation);
  const target = generations.all.find((index) => index.uuid === migration.targetUuid && isCopyFor(migration, index));
  return source && target && { source, target };
}

/** Leaves out the copies of an index that has since been lost, which may be all that is left of its data. */
export function unfinishedCopies({ all, serving }: Generations, source: OwnedIndex): Generation[] {
  const { owner, lineage } = source.meta;
  const related = all.filter(({ meta }) => meta?.owner === owner && meta.lineage === lineage);
  return related.filter((index) => index.isUnfinishedCopy && !serving.includes(index));
}

/** The migration towards this manifest, if it has begun. */
export function findMigration(
  resource: EsIndex,
  { alias, all }: Generations,
  source: OwnedIndex,
): Migration | undefined {
  const id = migrationId(resource, source);
  const target = all.find((index) => isCopyFor({ alias, id }, index));
  if (!target) return undefined;
  const settings = successorSettings(resource, source);
  return {
    id,
    owner: source.meta.owner,
    alias,
    source: source.name,
    sourceIncarnation: incarnationOf(source),
    target: target.name,
    targetUuid: target.uuid,
    shards: Number(source.settings["index.number_of_shards"]),
    window: Number(source.settings["index.max_result_window"] ?? 10_000),
    finalPipeline: settings["index.final_pipeline"]?.toString(),
    gcDeletes: settings["index.gc_deletes"] ?? null,
  };
}

/** The server blocks writes when less than this is free: a twentieth of a disk, or 100 GiB of a large one. */
const reserveOf = (diskBytes: number): number => Math.min(diskBytes / 20, 100 * 2 ** 30);
/** Merges need room of their own. */
const GROWTH = 1.2;

async function checkRoom(client: SearchClient, index: string): Promise<void> {
  const { _all } = await client.api.indices.stats({ index, metric: "store" });
  const { nodes } = await client.api.nodes.stats({ metric: "fs" });
  const dataNodes = Object.values(nodes).filter(({ roles }) => roles?.some((role) => role.startsWith("data")));
  const free = sum(dataNodes, ({ fs }) =>
    Math.max(0, (fs?.total?.available_in_bytes ?? 0) - reserveOf(fs?.total?.total_in_bytes ?? 0)),
  );
  const needed = Math.ceil(GROWTH * (_all.total?.store?.size_in_bytes ?? 0));
  if (free < needed) {
    throw noRoom(`A copy of "${index}" needs ${formatBytes(needed)}, which the cluster's disks lack.`);
  }
}

/** Throws if there is a reason not to begin a migration. */
export async function checkMigratable(
  client: SearchClient,
  { spec }: EsIndex,
  index: OwnedIndex,
  cause: string,
): Promise<void> {
  if (spec.migration.strategy === "Block") {
    throw new BreakingChange(cause, "spec.migration.strategy is Block. Revert the change, or set it to Reindex.");
  }
  await refuseResizedVectors(client, spec.mappings ?? {}, index);
  const remedy = "Revert the change, or set another spec.name and load it from the origin.";
  for (const [subject, why] of [
    [`"${index.name}"`, whySourceIsPartial(index.mappings, index.settings)],
    ["The new mapping", whySourceIsPartial(spec.mappings ?? {}, flatSettings(spec.settings ?? {}))],
  ] as const) {
    if (!why) continue;
    const problem = `${subject} does not keep all of _source (${why}), so a copy would lose data.`;
    throw new Fault("spec", "SourceIncomplete", `${problem} ${remedy}`);
  }
  await checkRoom(client, index.name).catch((error: unknown) => {
    // A user who may not monitor the cluster goes ahead, and a full disk then makes the copy wait.
    if (isRefusal(error, 403)) return;
    if (!isRefusal(error, 410)) throw error;
    throw new BreakingChange(cause, `Serverless hides the shard statistics that a migration needs. ${remedy}`);
  });
}

export async function beginMigration(
  client: SearchClient,
  resource: EsIndex,
  generations: Generations,
  source: OwnedIndex,
): Promise<string> {
  const { owner, lineage, since } = source.meta;
  const index = generations.nextName;
  const aliases = { [copyAliasOf({ alias: generations.alias, id: migrationId(resource, source) })]: {} };
  const mappings = copyMappings(resource, source, { ...metaOf(resource, owner, lineage), since });
  await withSuccessorSettings(resource, source, (wanted) => {
    // The documents have been through the final pipeline once already.
    const settings = wanted["index.final_pipeline"] ? { ...wanted, "index.final_pipeline": "_none" } : wanted;
    return client.api.indices.create({ index, aliases, settings, mappings });
  }).catch((error: unknown) => {
    if (isRefusal(error, 400) && isShardLimit(error)) {
      throw noRoom(`The cluster is at its limit of shards (${error.detail}).`);
    }
    blameManifest("spec")(error);
  });
  return index;
}

/** Ends every migration of `source` but the wanted one, and names the copies that it deleted. */
export async function cancelMigrations(
  client: SearchClient,
  generations: Generations,
  source: OwnedIndex,
  wanted?: Migration,
): Promise<string[]> {
  const { alias } = generations;
  const copies = unfinishedCopies(generations, source).filter(({ name }) => name !== wanted?.target);
  for (const { name, uuid, copyAlias } of copies) {
    // Fails if the swap came first, and the next pass then starts from the new index.
    if (copyAlias) await changeAliases(client, [takeAlias(name, copyAlias), addAlias(name, discardedAlias(alias))]);
    await liftBlocks(client, await readGenerations(client, alias));
    await forgetProgress(client, source.meta.owner, uuid);
    await deleteIfExists(client, name);
  }
  return copies.map(({ name }) => name);
}
