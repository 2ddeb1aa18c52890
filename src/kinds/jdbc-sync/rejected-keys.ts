// The dead letters of a sync's rows. Few keys have one, so this remembers which, and asks the server only about those.
import type { DeadLetterStore } from "../../state/dead-letter-store.ts";

/** The most that one search gives. With more, the server is asked about every key. */
const MAX_REMEMBERED = 10_000;

export class RejectedKeys {
  readonly #store: DeadLetterStore;
  /** Of the dead letters that may exist. Only the worker makes new ones: a replay amends and removes them. */
  readonly #ids = new Set<string>();
  #areTooMany = false;
  #listed?: Promise<void>;

  constructor(store: DeadLetterStore) {
    this.#store = store;
  }

  /** To be called before a key's dead letter is stored. */
  note(name: string): void {
    this.#areTooMany ||= this.#ids.size >= MAX_REMEMBERED;
    if (!this.#areTooMany) this.#ids.add(this.#store.idOf(name));
  }

  async find(names: string[]): ReturnType<DeadLetterStore["find"]> {
    return this.#store.find(await this.#candidates(names));
  }

  async withdraw(names: string[]): Promise<void> {
    const candidates = await this.#candidates(names);
    await this.#store.withdraw(candidates);
    for (const name of candidates) this.#ids.delete(this.#store.idOf(name));
  }

  async #candidates(names: string[]): Promise<string[]> {
    await (this.#listed ??= this.#list());
    if (this.#areTooMany) return names;
    return this.#ids.size === 0 ? [] : names.filter((name) => this.#ids.has(this.#store.idOf(name)));
  }

  async #list(): Promise<void> {
    const ids = await this.#store.ids(MAX_REMEMBERED);
    this.#areTooMany ||= !ids;
    for (const id of ids ?? []) this.#ids.add(id);
  }
}
