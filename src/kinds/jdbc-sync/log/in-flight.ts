// The batches that the engine has taken and not yet committed. A row is compared with the index before it is written,
// so its comparison must wait for any write of the same key, but need wait for no other.
import { namesOf, type PendingChange } from "../pending-changes.ts";

interface Flight {
  names: Set<string>;
  landed: PromiseWithResolvers<undefined>;
}

export class InFlight {
  readonly #flights = new Set<Flight>();
  readonly #failed: AbortSignal;

  constructor(failed: AbortSignal) {
    this.#failed = failed;
    failed.addEventListener("abort", () => this.#flights.forEach(({ landed }) => landed.resolve(undefined)));
  }

  get isEmpty(): boolean {
    return this.#flights.size === 0;
  }

  /** Gives the function to call once the batch is committed. */
  add(changes: PendingChange[]): () => void {
    const flight = { names: new Set(namesOf(changes)), landed: Promise.withResolvers<undefined>() };
    this.#flights.add(flight);
    return () => {
      this.#flights.delete(flight);
      flight.landed.resolve(undefined);
    };
  }

  /** Resolves once no batch with one of the keys is in flight. Without keys, it waits for every batch. */
  async committed(names?: string[]): Promise<void> {
    for (const flight of [...this.#flights]) {
      this.#failed.throwIfAborted();
      if (names?.some((name) => flight.names.has(name)) ?? true) await flight.landed.promise;
    }
    this.#failed.throwIfAborted();
  }
}
