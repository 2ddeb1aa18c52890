import { crc32 } from "node:zlib";
import { sum } from "../../core/collections.ts";
import { backoff } from "../../core/time.ts";

/** When to requeue a key: after so many milliseconds, at the next resync, after a growing backoff, or never. */
export type Requeue = number | "resync" | "backoff" | "never";

/** Most urgent first: a spec that nobody has seen yet, and any other cause for a pass. */
export const URGENCIES = ["edit", "look"] as const;
export type Urgency = (typeof URGENCIES)[number];

/** Each namespace's keys, with the time since when they wait. Both are in the order of their turns. */
type Line = Map<string, Map<string, number>>;

const TICK_MS = 1000;
/** A timer may fire a little early, and its key must not then fall due again at once. */
const EARLY_MS = 5;

/** Brings a longer delay forward to a whole tick. Passes that run together cost far less than each waking the process. */
function toTick(delay: number): number {
  return delay < 2 * TICK_MS ? delay : delay - ((performance.now() + delay) % TICK_MS);
}

/** A namespace's resyncs fall due together, so that they can share requests. Those of others fall on other ticks. */
function toResync(namespace: string, period: number): number {
  const phase = crc32(namespace) * TICK_MS;
  return period + EARLY_MS - ((performance.now() + EARLY_MS + phase) % period);
}

const namespaceOf = (key: string): string => key.split("/", 1).join();

/**
 * Keys begin with their namespace and a slash. Repeated keys merge, and a key is processed by one pass at a time.
 * Namespaces take turns, and none gets another slot once it uses as many as are free. A namespace whose passes hang
 * therefore leaves room for the others.
 */
export class Queue {
  readonly #handle: (key: string) => Promise<Requeue>;
  readonly #slots: number;
  /** It is also the longest backoff. */
  readonly #resync: number;
  readonly #lines: Record<Urgency, Line> = { edit: new Map(), look: new Map() };
  readonly #held = new Map<string, Promise<void>>();
  readonly #heldBy = new Map<string, number>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  #open = false;

  constructor(handle: (key: string) => Promise<Requeue>, slots: number, resync: number) {
    this.#handle = handle;
    this.#slots = slots;
    this.#resync = resync;
  }

  get running(): number {
    return this.#held.size;
  }

  backlog(urgency: Urgency): { keys: number; longestWait: number } {
    const now = performance.now();
    const namespaces = [...this.#lines[urgency].values()];
    const firsts = namespaces.map((keys) => keys.values().next().value ?? now);
    return { keys: sum(namespaces, ({ size }) => size), longestWait: now - Math.min(now, ...firsts) };
  }

  add(key: string, urgency: Urgency = "look"): void {
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    if (this.#waits(key, "edit") || this.#waits(key, urgency)) return;
    this.#leave(this.#lines.look, key);
    const [line, namespace] = [this.#lines[urgency], namespaceOf(key)];
    line.set(namespace, (line.get(namespace) ?? new Map<string, number>()).set(key, performance.now()));
    this.#dispatch();
  }

  start(): void {
    this.#open = true;
    this.#dispatch();
  }

  /** Resolves once every pass has ended. */
  async stop(): Promise<void> {
    this.#open = false;
    await Promise.all(this.#held.values());
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }

  #waits(key: string, urgency: Urgency): boolean {
    return this.#lines[urgency].get(namespaceOf(key))?.has(key) ?? false;
  }

  /** The key's namespace goes to the back of the line. */
  #leave(line: Line, key: string): void {
    const namespace = namespaceOf(key);
    const keys = line.get(namespace);
    if (!keys?.delete(key)) return;
    line.delete(namespace);
    if (keys.size > 0) line.set(namespace, keys);
  }

  #next(urgency: Urgency): string | undefined {
    // An edit has one slot more, so in a namespace that holds none it never waits.
    const share = Math.max(0, this.#slots - this.#held.size) + (urgency === "edit" ? 1 : 0);
    for (const [namespace, keys] of this.#lines[urgency]) {
      if ((this.#heldBy.get(namespace) ?? 0) >= share) continue;
      const key = keys.keys().find((waiting) => !this.#held.has(waiting));
      if (key !== undefined) return key;
    }
    return undefined;
  }

  #dispatch(): void {
    if (!this.#open) return;
    for (const urgency of URGENCIES) {
      for (let key = this.#next(urgency); key !== undefined; key = this.#next(urgency)) {
        this.#leave(this.#lines[urgency], key);
        this.#hold(key);
      }
    }
  }

  #hold(key: string): void {
    const handled = Promise.resolve(key)
      .then(this.#handle)
      .catch((): Requeue => "backoff");
    this.#held.set(
      key,
      handled.then((requeue) => this.#release(key, requeue)),
    );
    this.#count(namespaceOf(key), 1);
  }

  #count(namespace: string, change: number): void {
    const count = (this.#heldBy.get(namespace) ?? 0) + change;
    if (count > 0) this.#heldBy.set(namespace, count);
    else this.#heldBy.delete(namespace);
  }

  #delayOf(key: string, requeue: Exclude<Requeue, "never">, failures: number): number {
    if (requeue === "backoff") return backoff(failures, this.#resync);
    if (requeue === "resync" || requeue > this.#resync) return toResync(namespaceOf(key), this.#resync);
    // A scheduled time may come during the pass, and Node prints a warning for a negative delay.
    return toTick(Math.max(0, requeue));
  }

  #release(key: string, requeue: Requeue): void {
    this.#held.delete(key);
    this.#count(namespaceOf(key), -1);
    const failures = (this.#failures.get(key) ?? 0) + 1;
    if (requeue === "backoff") this.#failures.set(key, failures);
    else this.#failures.delete(key);
    if (requeue !== "never" && !URGENCIES.some((urgency) => this.#waits(key, urgency))) {
      const delay = this.#delayOf(key, requeue, failures);
      this.#timers.set(
        key,
        setTimeout(() => this.add(key), delay),
      );
    }
    this.#dispatch();
  }
}
