import { backoff } from "../../core/time.ts";

/** When to look at a key again: after so many milliseconds, after a growing backoff, or never. */
export type Again = number | "backoff" | "never";

/** Repeated keys merge, and a key has one holder at a time. */
export class Queue {
  readonly #handle: (key: string) => Promise<Again>;
  readonly #concurrency: number;
  readonly #longestBackoff: number;
  readonly #waiting = new Set<string>();
  readonly #held = new Map<string, Promise<void>>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  #open = false;

  constructor(handle: (key: string) => Promise<Again>, concurrency: number, longestBackoff: number) {
    this.#handle = handle;
    this.#concurrency = concurrency;
    this.#longestBackoff = longestBackoff;
  }

  add(key: string): void {
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    this.#waiting.add(key);
    this.#dispatch();
  }

  start(): void {
    this.#open = true;
    this.#dispatch();
  }

  /** Resolves once every key that is held has been let go. */
  async stop(): Promise<void> {
    this.#open = false;
    await Promise.all(this.#held.values());
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }

  #dispatch(): void {
    for (const key of this.#waiting) {
      if (!this.#open || this.#held.size >= this.#concurrency) return;
      if (this.#held.has(key)) continue;
      this.#waiting.delete(key);
      const handled = Promise.resolve(key)
        .then(this.#handle)
        .catch((): Again => "backoff");
      this.#held.set(
        key,
        handled.then((again) => this.#release(key, again)),
      );
    }
  }

  #release(key: string, again: Again): void {
    this.#held.delete(key);
    const failures = (this.#failures.get(key) ?? 0) + 1;
    if (again === "backoff") this.#failures.set(key, failures);
    else this.#failures.delete(key);
    if (again !== "never" && !this.#waiting.has(key)) {
      const delay = again === "backoff" ? backoff(failures, this.#longestBackoff) : again;
      this.#timers.set(
        key,
        setTimeout(() => this.add(key), delay),
      );
    }
    this.#dispatch();
  }
}
