// Most resyncs find nothing new. So the operator notes all that a pass looks at, and if the resource has settled, the
// next resync only checks that those things are as they were. Any difference or error leads to a whole pass.
import type { ReadSecret, SecretKeyRef } from "../../api/connection.ts";
import type { Kind } from "../../api/resource.ts";
import { sleep } from "../../core/time.ts";
import type { Answered, SearchTimeouts } from "../../elasticsearch/client.ts";
import { type Read, readsIn, stillTrue } from "../../elasticsearch/repeated-reads.ts";
import type { Host } from "../../kinds/host.ts";
import type { Namespace } from "../../kinds/sync/references.ts";
import type { LiveResource } from "./kube.ts";
import { intentOf } from "./watched.ts";

/** A namespace's resyncs fall due together, give or take this long. */
const GATHER_MS = 10;

/** Callers of `all` read only specs, and a running sync's status changes all the time. */
const specsIn = (namespace: Namespace): string => ((namespace.all?.() ?? []) as LiveResource[]).map(intentOf).join();

/** What one pass has looked at, apart from its own resource and pods. */
export class Inputs {
  /** The cache replaces an object whenever it changes. */
  readonly #found: { kind: Kind; name: string; resource: unknown }[] = [];
  readonly #secrets = new Map<string, { reference: SecretKeyRef; value: string | undefined }>();
  #specs?: string;
  #calls: Answered[] = [];
  #reads?: Read[];
  #dueAt = 0;

  /** Gives the same host, but one that notes here what it is asked. */
  noting({ namespace, timeouts, ...host }: Host): Host {
    const find: Namespace["find"] = (kind, name) => {
      const resource = namespace.find(kind, name);
      this.#found.push({ kind, name, resource });
      return resource;
    };
    const all: Namespace["all"] = () => {
      this.#specs ??= specsIn(namespace);
      return namespace.all?.() ?? [];
    };
    const readSecret: ReadSecret = async (reference) => {
      const key = `${reference.name}/${reference.key}`;
      const first = this.#secrets.get(key) ?? { reference, value: undefined };
      this.#secrets.set(key, first);
      const value = await namespace.readSecret(reference);
      first.value ??= value;
      return value;
    };
    const onAnswer = (call: Answered): void => void this.#calls.push(call);
    return { ...host, namespace: { ...namespace, find, all, readSecret }, timeouts: { ...timeouts, onAnswer } };
  }

  /** Called once the pass has found its resource settled. Gives false if it made a call that cannot be repeated. */
  settle(requeueAfter = Infinity): boolean {
    this.#reads = readsIn(this.#calls);
    this.#calls = [];
    this.#dueAt = Date.now() + requeueAfter;
    return this.#reads !== undefined;
  }

  /** Milliseconds until the clock calls for a pass. A schedule goes by the wall clock, which may be set meanwhile. */
  get timeLeft(): number {
    return Math.max(0, this.#dueAt - Date.now());
  }

  /** Whether a pass would find the same again. */
  async areUnchanged(namespace: Namespace, rounds: Rounds): Promise<boolean> {
    if (!this.#reads || this.timeLeft === 0) return false;
    if (this.#found.some(({ kind, name, resource }) => namespace.find(kind, name) !== resource)) return false;
    if (this.#specs !== undefined && this.#specs !== specsIn(namespace)) return false;
    for (const { reference, value } of this.#secrets.values()) {
      if (value === undefined || value !== (await namespace.readSecret(reference).catch(() => undefined))) return false;
    }
    return rounds.confirm(this.#reads);
  }
}

/** Repeats the reads of one namespace's resources together. Each is sent after it was asked for, so none is stale. */
export class Rounds {
  readonly #readSecret: ReadSecret;
  readonly #timeouts: SearchTimeouts;
  readonly #longest: number;
  #next?: { reads: Read[]; confirmed: Promise<Set<Read>> };

  /** A read that takes over `longest` milliseconds counts as changed. */
  constructor(readSecret: ReadSecret, timeouts: SearchTimeouts, longest: number) {
    this.#longest = longest;
    this.#readSecret = readSecret;
    this.#timeouts = timeouts;
  }

  async confirm(reads: Read[]): Promise<boolean> {
    const round = (this.#next ??= { reads: [], confirmed: this.#ask() });
    round.reads.push(...reads);
    const confirmed = await round.confirmed;
    return reads.every((read) => confirmed.has(read));
  }

  async #ask(): Promise<Set<Read>> {
    await sleep(GATHER_MS);
    const reads = this.#next?.reads ?? [];
    this.#next = undefined;
    return stillTrue(reads, this.#readSecret, { ...this.#timeouts, signal: AbortSignal.timeout(this.#longest) });
  }
}
