// Under `mode: Replace` each load fills a fresh index, which is swapped in when the last row has been written. The sync
// reads and writes through an alias of its own, so nothing else in it can tell which of the two indices serves.
import { digest } from "../../core/digest.ts";
import { Fault } from "../../core/fault.ts";
import { plural } from "../../core/units.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { describeIndices, readLineage } from "../../elasticsearch/lineage.ts";
import type { Claim } from "../../engine/ports.ts";
import { openReplacement, promoteReplacement, writerAlias, writeToReplacement } from "../es-index/replacement.ts";
import { aliasOf } from "../es-index/schema.ts";
import { declarationOf, needsApproval } from "../sync/replacing.ts";
import type { SqlPlan } from "./plan.ts";
import type { SqlPosition } from "./state.ts";

/** Points the sync at a fresh index if a new load is due. Repeated after a crash, it finds the same one. */
export async function replaceIfDue(
  { replaces, identity, recipe }: SqlPlan,
  search: SearchClient,
  saved: SqlPosition | undefined,
  isReset: boolean,
): Promise<void> {
  if (!replaces) return;
  const [alias, declaration] = [aliasOf(replaces), declarationOf(replaces)];
  const goesOn = saved?.recipe === recipe && !isReset && (saved.loading.done || saved.declaration === declaration);
  if (goesOn && (await readLineage(search, writerAlias(alias))).length > 0) return;
  const load = digest([recipe, declaration, saved?.load.id ?? (await readLineage(search, alias))]);
  await writeToReplacement(search, alias, await openReplacement(search, replaces, `${identity} ${load}`));
}

/** Gives a claim that swaps the index in just before the checkpoint that ends its load. */
export function swappingIn(
  claim: Claim<SqlPosition>,
  { replaces, approveLoad }: SqlPlan,
  search: SearchClient,
  start: SqlPosition,
): Claim<SqlPosition> {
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
        if (needsApproval(counters) && approveLoad !== position.load.id) {
          const problem = `${plural(counters.deadLettered, "row")} of ${counters.read} went to the dead letters, so the new index does not serve yet.`;
          const remedy = `Fix the spec, or fix the rows and reset, or set spec.approveLoad to "${position.load.id}" to swap this load in without them.`;
          throw new Fault("spec", "ReplacementNeedsApproval", `${problem} ${remedy}`);
        }
        const [index = writerAlias(alias)] = Object.keys(await describeIndices(search, writerAlias(alias)));
        await promoteReplacement(search, alias, index);
        isServing = true;
      }
      await claim.save(progress);
    },
  };
}
