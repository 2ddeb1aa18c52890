// Blocks writes, catches up once more, checks that the two indices are equal, and swaps the alias.
import { Fault, isBlamedOn, messageOf } from "../../../core/fault.ts";
import { addAlias, type AliasAction, takeAlias } from "../../../elasticsearch/aliases.ts";
import type { SearchClient } from "../../../elasticsearch/client.ts";
import { successionOf } from "../../../elasticsearch/lineage.ts";
import { generationName, previousAlias, readGenerations, swapAlias } from "../generations.ts";
import { writeMeta } from "../owned-index.ts";
import { surplusOf } from "./deletions.ts";
import { type Ends, endsOf } from "./lifecycle.ts";
import { setOnTarget } from "./mirror.ts";
import { copyAliasOf, type Migration } from "./plan.ts";
import type { ShardProgress } from "./progress.ts";
import type { Copier } from "./shard-copy.ts";
import { readSeqNos } from "./snapshot.ts";
import { type Block, imposeBlock, isWriteBlocked, liftBlock, planBlock } from "./write-block.ts";

interface Cutover {
  copier: Copier;
  shards: ShardProgress[];
  /** How long writes may be blocked. */
  limit: number;
  /** Is never aborted, so that a worker which is told to stop still lifts its block. */
  unabortable: SearchClient;
  /** Gives a client that gives up at a deadline. */
  clientUntil: (deadline: number) => SearchClient;
}

async function readEnds(client: SearchClient, migration: Migration): Promise<Ends> {
  const ends = endsOf(migration, await readGenerations(client, migration.alias));
  if (!ends) throw new Error(`"${migration.source}" or its copy has been replaced.`);
  return ends;
}

/** An index of the alias's own name must go for the alias to exist, so a clone of it becomes the previous generation. */
async function keepClone(client: SearchClient, { alias, owner }: Migration): Promise<AliasAction> {
  const clone = generationName(alias, 0);
  const stale = (await readGenerations(client, alias)).all.find(({ name }) => name === clone);
  if (stale?.meta?.owner === owner && Object.keys(stale.aliases).length === 0) {
    await client.api.indices.delete({ index: clone });
  }
  const reply = await client.api.indices.clone({ index: alias, target: clone });
  if (!reply.shards_acknowledged) throw new Error(`The clone "${clone}" has not started.`);
  return addAlias(clone, previousAlias(alias));
}

/** Tells syncs that the new index continues the old one, so that they need not load it again. */
async function recordSuccession(client: SearchClient, migration: Migration): Promise<void> {
  const { source, target } = await readEnds(client, migration);
  const meta = { ...target.meta, succession: successionOf(source, target) };
  await writeMeta(client, { ...target, name: copyAliasOf(migration) }, meta);
}

async function swapIfEqual(client: SearchClient, { copier, shards }: Cutover, block: Block): Promise<void> {
  const { migration } = copier;
  const { alias, source, target, finalPipeline } = migration;
  await copier.catchUp(client, shards, true);
  if ((await surplusOf(client, migration, shards)) !== 0) throw new Error("The two indices' counts differ.");
  if (finalPipeline) await setOnTarget(client, migration, { "index.final_pipeline": finalPipeline });
  const leaving = source === alias ? await keepClone(client, migration) : takeAlias(source, block.marker);

  for (const { shard, position } of shards) {
    if ((await readSeqNos(client, source, shard)).latest !== position.base?.upTo) {
      throw new Error("A write passed the block.");
    }
  }
  const { source: from } = await readEnds(client, migration);
  if (!isWriteBlocked(from)) throw new Error("Someone lifted the block.");
  await swapAlias(client, alias, from, target, [
    takeAlias(target, block.permit),
    takeAlias(target, copyAliasOf(migration)),
    leaving,
  ]);
}

export async function cutOver(cutover: Cutover): Promise<void> {
  const { unabortable, limit, copier } = cutover;
  const { alias, source, target } = copier.migration;
  await recordSuccession(unabortable, copier.migration);
  const block = planBlock(alias, (await readEnds(unabortable, copier.migration)).source, limit);
  try {
    await imposeBlock(unabortable, source, target, block);
    using client = cutover.clientUntil(block.deadline);
    await swapIfEqual(client, cutover, block);
  } catch (error) {
    const isLate = Date.now() >= block.deadline;
    await liftBlock(unabortable, alias, source, block);
    if (isBlamedOn("spec", error)) throw error;
    const cause = isLate
      ? "The last catch-up outlasted spec.migration.maxWriteBlock. Raise that if this goes on."
      : messageOf(error);
    throw new Fault("environment", "PromotionPostponed", `Writes go on, and the swap will be tried again. ${cause}`);
  }
}
