// The brief block before a swap. A marker alias on the source says whose block it is and when it expires, and the swap
// needs a permit alias on the target. Anyone may lift a block: taking the permit first makes a late swap fail.
import { addAlias, changeAliases, takeAlias } from "../../../elasticsearch/aliases.ts";
import type { SearchClient } from "../../../elasticsearch/client.ts";
import { ignoreRefusal } from "../../../elasticsearch/errors.ts";
import { type Generation, type Generations, hasAlias, readGenerations } from "../generations.ts";

export interface Block {
  marker: string;
  permit: string;
  deadline: number;
  /** Someone else had blocked the index, so it stays blocked. */
  isKept: boolean;
}

const markerPrefix = (alias: string): string => `${alias}-tributary-blocked-`;

function blockOf(alias: string, deadline: number, isKept: boolean): Block {
  const marker = `${markerPrefix(alias)}${deadline}${isKept ? "-kept" : ""}`;
  return { marker, permit: `${alias}-tributary-permit-${deadline}`, deadline, isKept };
}

export function blocksOn(alias: string, { aliases }: Generation): Block[] {
  return Object.keys(aliases)
    .filter((name) => name.startsWith(markerPrefix(alias)))
    .map((name) => blockOf(alias, parseInt(name.slice(markerPrefix(alias).length)), name.endsWith("-kept")));
}

export const isWriteBlocked = ({ settings }: Generation): boolean => settings["index.blocks.write"] === "true";

export const planBlock = (alias: string, source: Generation, limit: number): Block =>
  blockOf(alias, Date.now() + limit, isWriteBlocked(source));

/** Resolves once every write in flight has finished. */
export async function imposeBlock(client: SearchClient, source: string, target: string, block: Block): Promise<void> {
  await changeAliases(client, [addAlias(source, block.marker), addAlias(target, block.permit)]);
  const { acknowledged, indices } = await client.api.indices.addBlock({ index: source, block: "write" });
  if (!block.isKept && !(acknowledged && indices.every(({ blocked }) => blocked))) {
    throw new Error(`${client.subjectOf(source)} could not be blocked on every shard.`);
  }
}

async function dropAlias(client: SearchClient, { all }: Generations, alias: string): Promise<void> {
  for (const { name } of all.filter((index) => hasAlias(index, alias))) {
    await changeAliases(client, [takeAlias(name, alias)]).catch(ignoreRefusal(404));
  }
}

/** Does nothing if the swap has happened, since the old generation stays blocked. */
export async function liftBlock(client: SearchClient, alias: string, source: string, block: Block): Promise<void> {
  await dropAlias(client, await readGenerations(client, alias), block.permit);
  const generations = await readGenerations(client, alias);
  const serving = generations.serving.find(({ name }) => name === source);
  if (serving && !block.isKept && blocksOn(alias, serving).every(({ marker }) => marker === block.marker)) {
    await client.api.indices.putSettings({ index: source, settings: { "index.blocks.write": null } });
  }
  await dropAlias(client, generations, block.marker);
}

/** Lifts the blocks that expire before a time, or all. Says whether there were any. */
export async function liftBlocks(client: SearchClient, generations: Generations, before = Infinity): Promise<boolean> {
  const { alias, serving } = generations;
  const blocks = serving.flatMap((index) => blocksOn(alias, index).map((block) => ({ index, block })));
  const due = blocks.filter(({ block }) => block.deadline < before);
  for (const { index, block } of due) await liftBlock(client, alias, index.name, block);
  return due.length > 0;
}
