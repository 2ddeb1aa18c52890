import type { Counters } from "../api/sync.ts";
import type { SearchClient } from "../elasticsearch/client.ts";
import { IndexSink } from "../elasticsearch/index-sink.ts";
import { Lineages } from "../elasticsearch/lineage.ts";
import type { Delivery } from "../engine/deliver.ts";
import { FailurePolicy } from "../engine/failure-policy.ts";
import type { SyncPlan } from "../plan/sync-plan.ts";
import type { UnitClaim } from "../state/claim.ts";
import { DeadLetters } from "../state/dead-letters.ts";

/** The engine's parts for one claim. `history` is what the whole load has counted so far. */
export function deliveryFor<Position, Part>(
  plan: SyncPlan,
  search: SearchClient,
  claim: UnitClaim<Position>,
  { history, ...given }: { history: Counters } & Pick<Delivery<Position, Part>, "toChange" | "onCheckpoint">,
): Delivery<Position, Part> {
  const deadLetters = new DeadLetters(search, plan.identity);
  const lineages = new Lineages(search, plan.target.createIndex, claim.targets);
  return {
    ...given,
    sink: new IndexSink(search, plan.target, lineages, () => claim.confirm()),
    storeDeadLetters: (letters) => deadLetters.store(letters),
    policy: new FailurePolicy(plan, history),
    concurrency: plan.batch.concurrency,
    claim,
  };
}
