// Under `mode: Replace` each load fills a fresh index, which is swapped in when the last row has been written. The sync
// reads and writes through an alias of its own, so nothing else in it can tell which of the two indices serves.
import type { Counters } from "../../api/sync.ts";
import { digest } from "../../core/digest.ts";
import { Fault } from "../../core/fault.ts";
import { plural } from "../../core/units.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { countDocuments, refresh } from "../../elasticsearch/documents.ts";
import { describeIndices, readLineage } from "../../elasticsearch/lineage.ts";
import type { Claim } from "../../engine/ports.ts";
import { moveWriter, openReplacement, promoteReplacement, writerAlias } from "../es-index/replacement.ts";
import { aliasOf } from "../es-index/schema.ts";
import { declarationOf, needsApproval } from "../sync/replacing.ts";
import { KeyIndex } from "./key-index.ts";
import { destinationOf, type SqlPlan } from "./plan.ts";
import type { SqlPosition } from "./state.ts";

/** Points the sync at a fresh index if a new load is due. Repeated after a crash, it finds the same one. */
export async function replaceIfDue(
  { replaces, identity, specHash }: SqlPlan,
  search: SearchClient,
  saved: SqlPosition | undefined,
  isReset: boolean,
): Promise<void> {
  if (!replaces) return;
  const [alias, declaration] = [aliasOf(replaces), declarationOf(replaces)];
  const goesOn = saved?.recipe === specHash && !isReset && (saved.loading.done || saved.declaration === declaration);
  if (goesOn && (await readLineage(search, writerAlias(alias))).length > 0) return;
  const load = digest([specHash, declaration, saved?.load.id ?? (await readLineage(search, alias))]);
  await moveWriter(search, alias, await openReplacement(search, replaces, `${identity} ${load}`));
}

/**
 * The key indices for a load that writes under another name or into another index than the `saved` one did. Within one
 * EsIndex the keys are carried over wherever their documents remain: in the outputs, and in the index that serves if the
 * mode is taken off. The load and the sweep after it then delete those that the query no longer gives.
 */
export async function carryKeysOver(
  plan: SqlPlan,
  search: SearchClient,
  saved: SqlPosition,
): Promise<Partial<Pick<SqlPosition, "book" | "servingBook">>> {
  const {
    replaces,
    outputs,
    target: { index = "" },
  } = plan;
  const alias = replaces ? aliasOf(replaces) : index;
  const wasReplacing = saved.destination === destinationOf(plan, writerAlias(alias));
  const isEntering = replaces !== undefined && saved.destination === destinationOf(plan, alias);
  if (!wasReplacing && !isEntering) return {};
  const serving = wasReplacing && !saved.loading.done ? saved.servingBook : saved.book;
  if (replaces && outputs.length === 0) return { servingBook: serving };

  // Repeated after a crash, it goes on with the same copy.
  const book = digest([saved.load.id, index]).slice(0, saved.book.length);
  const copy = new KeyIndex(search, plan, book);
  for (const id of new Set([saved.book, serving ?? saved.book])) {
    await copy.copyFrom(new KeyIndex(search, plan, id), index);
  }
  if (replaces) return { book, servingBook: serving };
  await moveWriter(search, alias);
  return { book };
}

/** Why a whole load must not serve without approval, if it must not. */
async function objectionTo(counters: Counters, search: SearchClient, alias: string): Promise<string | undefined> {
  const { read, filtered, deadLettered } = counters;
  if (needsApproval(counters)) return `${plural(deadLettered, "row")} of ${read} went to the dead letters`;
  if (read > filtered) return undefined;
  await refresh(search, alias);
  return (await countDocuments(search, alias)) > 0 ? "The query gave no document at all" : undefined;
}

/** Gives a claim that swaps the index in just before the checkpoint that ends its load. */
export function swappingIn(
  claim: Claim<SqlPosition>,
  plan: SqlPlan,
  search: SearchClient,
  start: SqlPosition,
): Claim<SqlPosition> {
  const { replaces, approveLoad } = plan;
  if (!replaces || start.loading.done) return claim;
  const alias = aliasOf(replaces);
  let isServing = false;
  return {
    get counters() {
      return claim.counters;
    },
    reserveVersions: (count) => claim.reserveVersions(count),
    async save(progress) {
      const { position, counters } = progress;
      if (position.loading.done && !isServing) {
        const objection = approveLoad === position.load.id ? undefined : await objectionTo(counters, search, alias);
        if (objection) {
          const problem = `${objection}, so the new index does not serve yet.`;
          const remedy = `Fix the spec, or fix the rows and reset, or set spec.approveLoad to "${position.load.id}" to swap this load in as it is.`;
          throw new Fault("spec", "ReplacementNeedsApproval", `${problem} ${remedy}`);
        }
        const [index = writerAlias(alias)] = Object.keys(await describeIndices(search, writerAlias(alias)));
        await promoteReplacement(search, alias, index);
        if (start.servingBook) await new KeyIndex(search, plan, start.servingBook).clear();
        isServing = true;
      }
      await claim.save(progress);
    },
  };
}
