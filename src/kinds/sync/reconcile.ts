// The part of a pass that every sync shares: suspension, moving old state, requests and dead letters.
import { type Outcome, SUSPENDED } from "../../api/conditions.ts";
import { secretsIn } from "../../api/connection.ts";
import { type Action, DEAD_LETTER_ACTIONS, type Requests } from "../../api/requests.ts";
import { identityOf } from "../../api/resource.ts";
import type { SyncStatus } from "../../api/sync.ts";
import type { Target } from "../../api/target.ts";
import type { TransformSpec } from "../../api/transforms.ts";
import { identitiesIn } from "../../api/workload-identity.ts";
import { type Diagnosis, messageOf } from "../../core/fault.ts";
import { log } from "../../core/log.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import type { SearchEndpoint } from "../../elasticsearch/endpoint.ts";
import { moveState } from "../../state/move.ts";
import { RequestStore } from "../../state/request-store.ts";
import { hasEarlierWrites } from "../../state/shared-indices.ts";
import { looksUp } from "../../transforms/inputs.ts";
import type { Host, Plan, Workload } from "../host.ts";
import { deadLetterCounts } from "./dead-letters/counts.ts";
import { distinctInputs, withDifferences, withStaleInputs } from "./differences.ts";
import type { Namespace } from "./references.ts";
import {
  markAgain,
  type PendingRequests,
  type ProcessedRequests,
  processRequests,
  type Progress,
} from "./requests/handler.ts";
import type { Sync } from "./schema.ts";

type StatefulPlan = Plan & { search: SearchEndpoint; transforms: TransformSpec[] };

/** One pass over a sync that is not suspended. */
export interface SyncPass<OwnSync, OwnPlan> {
  sync: OwnSync;
  plan: OwnPlan;
  host: Host;
  /** The cluster that holds the state. */
  search: SearchClient;
  pending: PendingRequests;
  workload: Workload;
}

/** The steps in which the kinds of sync differ, in the order in which a pass takes them. */
export interface SyncSteps<OwnSync, OwnPlan, Status> {
  /** Called in place of all the steps below but the next, once the pods have been told to stop. */
  whileSuspended(sync: OwnSync, host: Host): Promise<Partial<Outcome<Status>>> | Partial<Outcome<Status>>;
  /** The cluster that holds the state, with no other reference resolved. */
  resolveStateCluster(sync: OwnSync, namespace: Namespace): Promise<SearchEndpoint>;
  resolve(sync: OwnSync, namespace: Namespace): Promise<OwnPlan>;
  /** Given by the kinds that write to an index, and so have dead letters. */
  targetOf?(plan: OwnPlan): Target;
  /** Every Connection in the plan. The rest of a plan is its author's text, which may name no Secret. */
  endpointsOf(plan: OwnPlan): unknown[];
  /** Called for each new or pending request. */
  describeRequest(sync: OwnSync, action: Action, request: Requests[Action]): string;
  readProgress(plan: OwnPlan, search: SearchClient): Promise<Progress>;
  /** Says which pods should run, reads the stored state, and concludes from both. */
  observe(pass: SyncPass<OwnSync, OwnPlan>): Promise<Outcome<Status>>;
  /** Gives something that changes whenever the sync may have withdrawn dead letters, so that they are counted again. */
  withdrawals?(status: Partial<Status>): unknown;
}

/** Without a status, as under `run` or on a rebuilt cluster, only the target can show that the sync is not new. */
function moveOldState(
  sync: Sync,
  identity: string,
  search: SearchClient,
  target?: Target,
): Promise<string | undefined> {
  const hasRunBefore = async (): Promise<boolean> =>
    sync.status?.counters !== undefined || (target !== undefined && (await hasEarlierWrites(search, identity, target)));
  return moveState({ resource: sync, identity, search, hasRunBefore });
}

/** A suspended sync's state moves out of an earlier release's indices too, so that those can then be deleted. */
async function suspend<OwnSync extends Sync, Status>(
  steps: SyncSteps<OwnSync, never, Status>,
  sync: OwnSync,
  host: Host,
): Promise<Outcome<Status>> {
  await host.workers.stopAll();
  const own = await steps.whileSuspended(sync, host);
  const outcome = { ...SUSPENDED, ...own, status: Object.assign({}, own.status, { stepInputs: undefined }) };
  if (!sync.status?.counters || sync.status.stateIndex) return outcome;
  try {
    const namespace = { ...host.namespace, onlyReads: true };
    using search = new SearchClient(
      await steps.resolveStateCluster(sync, namespace),
      namespace.readSecret,
      host.timeouts,
    );
    const stateIndex = await moveOldState(sync, identityOf(namespace.installation, sync), search);
    return { ...outcome, status: Object.assign({}, outcome.status, { stateIndex }) };
  } catch (error) {
    // It stays suspended. Once it is resumed, it waits and says what it lacks.
    const { namespace, name } = sync.metadata;
    log.warn({ kind: sync.kind, namespace, name, error: messageOf(error) }, "Cannot move a suspended sync's state");
    return outcome;
  }
}

/** A fault of the dead-letter job holds up its requests, and not the sync. */
function heldUp(results: ProcessedRequests["results"], fault: Diagnosis | undefined): ProcessedRequests["results"] {
  const requests = { ...results };
  for (const action of DEAD_LETTER_ACTIONS) {
    const result = requests[action];
    if (fault && result?.phase === "Pending") {
      requests[action] = { ...result, message: `${result.message} It is held up: ${fault.message}` };
    }
  }
  return requests;
}

export async function reconcileSync<OwnSync extends Sync, OwnPlan extends StatefulPlan, Status>(
  steps: SyncSteps<OwnSync, OwnPlan, Status>,
  sync: OwnSync,
  host: Host,
): Promise<Outcome<Status>> {
  if (sync.spec.suspend) return suspend(steps as SyncSteps<OwnSync, never, Status>, sync, host);

  await host.check();
  const plan = await steps.resolve(sync, host.namespace);
  const [{ identity }, target, previous] = [plan, steps.targetOf?.(plan), sync.status ?? {}];
  using search = new SearchClient(plan.search, host.namespace.readSecret, host.timeouts);
  // Both come before anything else reads the state, and before any worker starts.
  const stateIndex = await moveOldState(sync, identity, search, target);
  const { results, pending, events, failure } = await processRequests({
    sync,
    identity,
    search,
    describe: (action, request) => steps.describeRequest(sync, action, request),
    readProgress: () => steps.readProgress(plan, search),
  });

  const endpoints = steps.endpointsOf(plan);
  const workload = {
    plan,
    secrets: secretsIn(endpoints),
    identities: identitiesIn(endpoints),
    worker: sync.spec.worker,
  };
  const deadLetterRequests = DEAD_LETTER_ACTIONS.flatMap((action) => pending[action]?.id ?? []);
  const requests = failure
    ? results
    : heldUp(results, await host.workers.runDeadLetterJob(workload, deadLetterRequests));
  const pass = { sync, plan, host, search, pending, workload };
  const observed = await steps.observe(pass);
  // Only now, so that a stream can be scaled while the cluster is down.
  if (failure) throw failure;
  const outcome = target?.indexRef
    ? await (await import("./lean-status.ts")).withLeanLoad(observed, pass, target)
    : observed;

  const status: Partial<SyncStatus> = {
    ...outcome.status,
    ...(Object.keys(requests).length > 0 && { requests }),
    stateIndex,
    stepInputs: distinctInputs(host.workers.stepInputs),
  };
  if (previous.load && status.load && status.load.id !== previous.load.id) {
    await markAgain(new RequestStore(search, identity), requests);
  }
  if (target && status.counters) {
    const withdrawals = steps.withdrawals?.(outcome.status ?? {});
    status.deadLetters = await deadLetterCounts(identity, search, { ...status, withdrawals }, previous.deadLetters);
    const models = target.embedded && (await import("./embedding/models.ts"));
    status.outdatedVectors = await models?.countOutdated(search, target, outcome.state === "ready");
  }
  // A sync that sweeps looks its records up again, and has `inSyncAsOf` to say when.
  const keepsMatches = outcome.state === "ready" && !("inSyncAsOf" in status) && looksUp(plan.transforms);
  const message = outcome.message + (keepsMatches ? " Looked-up values are as of when each record was read." : "");
  // The clock says when a move of the state is over.
  const isSettled = outcome.isSettled && stateIndex !== undefined;
  const whole = { ...outcome, message, status, isSettled, events: [...(outcome.events ?? []), ...events] };
  return (target ? withDifferences : withStaleInputs)(whole, previous) as Outcome<Status>;
}
