// Takes the new tokens of a spec into the state index, where workers find them, and tells status what came of them.
import { type ResourceEvent, isObserved, stateOf } from "../../../api/conditions.ts";
import { type Action, type RequestResult, type Requests, ACTIONS } from "../../../api/requests.ts";
import { randomId } from "../../../core/digest.ts";
import { isRefused } from "../../../core/fault.ts";
import { timestamp } from "../../../core/time.ts";
import { SearchClient } from "../../../elasticsearch/client.ts";
import { DeadLetterStore } from "../../../state/dead-letter-store.ts";
import { type Accepted, RequestStore } from "../../../state/request-store.ts";
import { type Stored, ensureStateIndex } from "../../../state/store.ts";
import type { Sync } from "../schema.ts";

/** How far a sync has come. Kinds that work in runs also give their latest run and load. */
export type Progress = { run?: number; load?: string } | undefined;

/** What the handler needs to know of one sync. */
export interface RequestContext {
  sync: Sync;
  identity: string;
  search: SearchClient;
  describe: (action: Action, request: Requests[Action]) => string;
  /** Undefined until a worker has stored something. */
  readProgress: () => Promise<Progress>;
}

export type PendingRequests = Partial<Record<Action, Accepted>>;

export interface ProcessedRequests {
  results: Record<string, RequestResult>;
  pending: PendingRequests;
  events: ResourceEvent[];
  /** Set if the stored requests could not be read, so that more may be pending. */
  failure?: Error;
}

type Result = Pick<Accepted, "phase" | "message">;

const EVENTS = {
  Done: { type: "Normal", reason: "RequestDone" },
  Skipped: { type: "Normal", reason: "RequestSkipped" },
  Refused: { type: "Warning", reason: "RequestRefused" },
} as const;

const NOT_STARTED = "The token was there before the sync first started, so there was nothing to do.";

function judged({ describe }: RequestContext, action: Action, request: Requests[Action]): Result {
  try {
    return { phase: "Pending", message: describe(action, request) };
  } catch (error) {
    if (!isRefused(error)) throw error;
    return { phase: "Refused", message: error.message };
  }
}

class RequestHandler {
  readonly #context: RequestContext;
  readonly #store: RequestStore;

  constructor(context: RequestContext) {
    this.#context = context;
    this.#store = new RequestStore(context.search, context.identity);
  }

  /** Gives the action's latest request, and whether that was taken in just now. */
  async process(action: Action, asked: Requests[Action] | undefined): Promise<{ latest?: Accepted; isNew: boolean }> {
    const stored = await this.#store.latest(action);
    const isNew =
      asked !== undefined &&
      asked.token !== stored?.value.request.token &&
      !(await this.#store.isMarked(action, asked.token));
    if (isNew) await this.#accept(action, asked, stored);
    else if (stored?.value.phase !== "Pending" || !(await this.#closeIfOver(action, stored))) {
      return { latest: stored?.value, isNew };
    }
    const latest = (await this.#store.latest(action))?.value;
    // The write lost to a worker that was closing the previous request.
    return isNew && latest?.id === stored?.value.id ? this.process(action, asked) : { latest, isNew };
  }

  async #accept(action: Action, request: Requests[Action], latest: Stored<Accepted> | undefined): Promise<void> {
    const { search, identity, readProgress } = this.#context;
    await ensureStateIndex(search, identity);
    const progress = await readProgress();
    const verdict = judged(this.#context, action, request);
    const skipped = verdict.phase === "Pending" && !progress && ({ phase: "Skipped", message: NOT_STARTED } as const);
    const accepted = { id: randomId(), request, acceptedAt: Date.now(), run: progress?.run, ...verdict, ...skipped };
    const lettersUpTo = action === "purge" ? await new DeadLetterStore(search, identity).versionBound() : undefined;
    await this.#store.accept(action, { ...accepted, lettersUpTo }, latest);
  }

  /** A run's pods may be gone before they can close a request, and an edit can leave one with no meaning. */
  async #closeIfOver(action: Action, stored: Stored<Accepted>): Promise<boolean> {
    const result = await this.#resultOf(action, stored.value);
    if (result) await this.#store.close(stored, result);
    return result !== undefined;
  }

  async #resultOf(action: Action, { id, request, run, message }: Accepted): Promise<Result | undefined> {
    const verdict = judged(this.#context, action, request);
    if (verdict.phase === "Refused") return verdict;
    const now = run === undefined ? undefined : await this.#context.readProgress();
    if (now?.load === id) return { phase: "Done", message };
    if (action !== "trigger" || now?.run === undefined || now.run === run) return undefined;
    return { phase: "Done", message: `Started run ${now.run}.` };
  }

  /**
   * An edit can keep a pass from storing its status, and take away the token that it has just consumed. By the time
   * that another pass succeeds, a worker may have carried the request out.
   */
  async unreported(): Promise<Action[]> {
    const { sync } = this.#context;
    const { metadata, status } = sync;
    const hasFailed = stateOf(sync) === "waiting" || stateOf(sync) === "stalled";
    if (!status?.counters || (isObserved(sync) && !hasFailed)) return [];
    const latest = await this.#store.latestOfEach(...ACTIONS);
    return ACTIONS.filter((action, place) => {
      const accepted = latest[place]?.value;
      if (!accepted || accepted.request.token === status.requests?.[action]?.token) return false;
      return accepted.phase === "Pending" || accepted.acceptedAt >= Date.parse(metadata.creationTimestamp ?? "");
    });
  }
}

/**
 * It must come before any worker is started, to recognise a token that was there before the sync first ran. It asks the
 * server nothing while the sync is well, its spec is unchanged and its status shows its tokens as dealt with.
 */
export async function processRequests(context: RequestContext): Promise<ProcessedRequests> {
  const { sync } = context;
  const requests: Partial<Requests> = sync.spec.requests ?? {};
  const processed: ProcessedRequests = { results: { ...sync.status?.requests }, pending: {}, events: [] };
  const handler = new RequestHandler(context);
  const unreported = await handler.unreported().catch((error: unknown): Action[] => {
    processed.failure = error as Error;
    return [];
  });
  for (const action of ACTIONS) {
    const [asked, previous] = [requests[action], processed.results[action]];
    const wasPending = previous?.phase === "Pending" || unreported.includes(action);
    if (!wasPending && (!asked || asked.token === previous?.token || asked.token === previous?.observedToken)) continue;

    const { latest, isNew } = await handler.process(action, asked);
    if (!latest) {
      if (previous) {
        processed.results[action] = { ...previous, phase: "Skipped", message: "The sync's state was lost." };
      }
      continue;
    }
    const { request, phase, message, acceptedAt } = latest;
    const observedToken = asked?.token === request.token ? undefined : asked?.token;
    processed.results[action] = { token: request.token, phase, message, time: timestamp(acceptedAt), observedToken };
    if (phase === "Pending") processed.pending[action] = latest;
    else if (isNew || wasPending) {
      processed.events.push({ ...EVENTS[phase], message: `${action}: ${message}` });
    }
  }
  return processed;
}

/** After a lost or moved state index, only the status still knows that these tokens were consumed. */
export async function markAgain(store: RequestStore, results: ProcessedRequests["results"]): Promise<void> {
  for (const action of ACTIONS) {
    const { token, observedToken } = results[action] ?? {};
    for (const each of [token, observedToken]) if (each !== undefined) await store.mark(action, each);
  }
}
