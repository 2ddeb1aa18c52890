// Looks after the lean loads of an EsIndex's generations: ends those that have stopped, and replaces an index that has
// lost a shard. The EsIndex's own passes do so, and those of the sync that loads.
import type { Outcome, ResourceEvent } from "../../api/conditions.ts";
import { amountOf } from "../../core/units.ts";
import { addAlias, changeAliases, takeAlias } from "../../elasticsearch/aliases.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { abandonLeanLoad, advanceLeanLoad, restoreSettings } from "../../elasticsearch/lean-load.ts";
import { hasExpired, type LeanLoad } from "../../elasticsearch/lean-marker.ts";
import {
  deleteIfExists,
  discardedAlias,
  type Generation,
  type Generations,
  readGenerations,
  swapAlias,
} from "./generations.ts";
import { openReplacement, type Replaced } from "./replacement.ts";
import { aliasOf } from "./schema.ts";

export interface Tended {
  index: string;
  isServing: boolean;
  phase: "Loading" | "Replicating" | "Done" | "Lost";
  /** What status should say, unless the load is done. */
  outcome?: Pick<Outcome, "state" | "reason" | "message" | "requeueAfter">;
  events: ResourceEvent[];
}

/** Gives what became of the index. */
async function replaceLost(
  client: SearchClient,
  resource: Replaced,
  { alias, serving }: Generations,
  lost: Generation,
  load: LeanLoad,
): Promise<string> {
  const { name, uuid, copyAlias } = lost;
  if (!serving.includes(lost)) {
    // A migration's copy is deleted by the next step of the pass, together with its progress.
    if (copyAlias) await changeAliases(client, [takeAlias(name, copyAlias), addAlias(name, discardedAlias(alias))]);
    else await deleteIfExists(client, name);
    return "It is deleted, and filled again.";
  }
  // Other clients may have written to it, so it is kept, and gets its replicas if the node returns.
  await restoreSettings(client, load);
  const fresh = await openReplacement(client, resource, `the loss of ${uuid}`);
  await swapAlias(client, alias, lost, fresh);
  await abandonLeanLoad(client, load);
  return `"${fresh}" is loaded in its place. Delete "${name}" once you need nothing from it.`;
}

/** `isOver` ends the load although its lease has not run out. */
export async function tendLeanLoad(
  client: SearchClient,
  resource: Replaced,
  generations: Generations,
  { generation, load, isOver }: { generation: Generation; load: LeanLoad; isOver: boolean },
): Promise<Tended> {
  const [{ index }, { reloadAfter }] = [load, resource.spec.leanLoads];
  const base = { index, isServing: generations.serving.includes(generation), events: [] };
  if (generation.isReplaced && !base.isServing) {
    await abandonLeanLoad(client, load);
    return { ...base, phase: "Done" };
  }

  const isEnding = isOver || hasExpired(load) || load.phase === "replicating";
  const progress = await advanceLeanLoad(client, load, isEnding);
  if (progress.state === "done") return { ...base, phase: "Done" };
  // While replicas are awaited, the server holds each pass for up to a second.
  const [phase, requeueAfter] = isEnding ? (["Replicating", 0] as const) : (["Loading", undefined] as const);
  if (progress.state === "missing" && Date.now() < progress.since + amountOf(reloadAfter)) {
    const message = `A shard of "${index}" has lost its node before it had a replica. Unless the node is back within ${reloadAfter}, the index is loaded again.`;
    return { ...base, phase, outcome: { state: "waiting", reason: "IndexRed", message, requeueAfter } };
  }
  if (progress.state === "missing" || progress.state === "emptied") {
    // Another pass may have dealt with it meanwhile, and a new index may have its name by now.
    const current = await readGenerations(client, generations.alias);
    const lost = current.all.find(
      ({ uuid, leanLoad, isReplaced }) => uuid === generation.uuid && leanLoad && !isReplaced,
    );
    const result = lost ? await replaceLost(client, resource, current, lost, load) : "It is loaded again.";
    const message = `"${index}" lost a shard before it had a replica. ${result}`;
    const outcome = { state: "working", reason: "Loading", message, requeueAfter: 0 } as const;
    return { ...base, phase: "Lost", outcome, events: [{ type: "Warning", reason: "LeanLoadLost", message }] };
  }
  const message = isEnding
    ? `"${index}" has its declared settings again, and waits for its replicas.`
    : `"${index}" has no replicas, and is seldom refreshed, until it is loaded.`;
  return { ...base, phase, outcome: { state: "working", reason: "Loading", message, requeueAfter } };
}

/** Leaves out an index of another EsIndex whose name begins alike. */
export function leanLoadsIn({ alias, all }: Generations): { generation: Generation; load: LeanLoad }[] {
  return all.flatMap((generation) => {
    const load = generation.leanLoad;
    return load?.markerAlias.startsWith(`${alias}-tributary-`) ? [{ generation, load }] : [];
  });
}

/** Tends the load that one sync has begun, if there is one. */
export async function tendLoadOf(
  client: SearchClient,
  resource: Replaced,
  loader: string,
  isOver: boolean,
): Promise<Tended | undefined> {
  const generations = await readGenerations(client, aliasOf(resource));
  const own = leanLoadsIn(generations).find(({ load }) => load.marker.loader === loader);
  return own && tendLeanLoad(client, resource, generations, { ...own, isOver });
}
