// The one-off requests that a sync has accepted: the latest of each action, and a mark for each earlier token, so that
// no token is acted on twice.
import type { Action, RequestResult, Requests } from "../api/requests.ts";
import { digest } from "../core/digest.ts";
import { isRefused } from "../core/fault.ts";
import type { SearchClient } from "../elasticsearch/client.ts";
import { StateTable, type Stored } from "./store.ts";

export interface Accepted<A extends Action = Action> extends Pick<RequestResult, "phase" | "message"> {
  /** The load that a reset begins takes this id, so one write both carries the reset out and records that it did. */
  id: string;
  request: Requests[A];
  acceptedAt: number;
  /** The latest run at the time, for a sync that has runs. */
  run?: number;
  /** For a purge: no dead letter that was stored at the time has a later version. */
  lettersUpTo?: number;
}

const markOf = (action: Action, token: string): string => `${action}/${digest(token)}`;

export class RequestStore {
  readonly #latest: StateTable<Accepted>;
  readonly #marks: StateTable<null>;

  constructor(client: SearchClient, identity: string) {
    this.#latest = new StateTable(client, identity, "request");
    this.#marks = new StateTable(client, identity, "token");
  }

  latest(action: Action): Promise<Stored<Accepted> | undefined> {
    return this.#latest.get(action);
  }

  latestOfEach(...actions: Action[]): Promise<(Stored<Accepted> | undefined)[]> {
    return this.#latest.getAll(actions);
  }

  /** One for each action, undefined where nothing is pending. */
  async pending<const A extends Action[]>(...actions: A): Promise<{ [N in keyof A]?: Stored<Accepted<A[N]>> }> {
    const latest = await this.latestOfEach(...actions);
    return latest.map((stored) => (stored?.value.phase === "Pending" ? stored : undefined)) as never;
  }

  /** The pending reset, unless it is the one that began the current `load`, in which case it is closed here. */
  async dueReset(load: string | undefined): Promise<Stored<Accepted<"reset">> | undefined> {
    const [reset] = await this.pending("reset");
    if (!reset || reset.value.id !== load) return reset;
    await this.close(reset);
    return undefined;
  }

  async isMarked(action: Action, token: string): Promise<boolean> {
    return (await this.#marks.get(markOf(action, token))) !== undefined;
  }

  mark(action: Action, token: string): Promise<void> {
    return this.#marks.putAll([{ name: markOf(action, token), value: null }]);
  }

  /** Consumes the token. It takes the place of the latest request, even of one that is pending. */
  async accept(action: Action, accepted: Accepted, latest: Stored<Accepted> | undefined): Promise<void> {
    if (latest) await this.mark(action, latest.value.request.token);
    await this.#latest.swap(action, accepted, latest?.revision);
  }

  /** Does nothing if someone else has closed or replaced it. */
  async close(
    { name, value, revision }: Stored<Accepted>,
    result: Partial<Pick<Accepted, "phase" | "message">> = {},
  ): Promise<void> {
    await this.#latest.swap(name, { ...value, phase: "Done", ...result }, revision);
  }

  /** Gives what `work` gives, or closes the request and gives undefined if `work` refuses it. */
  async unlessRefused<T>(request: Stored<Accepted>, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!isRefused(error)) throw error;
      await this.close(request, { phase: "Refused", message: error.message });
      return undefined;
    }
  }
}
