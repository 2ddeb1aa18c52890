// Gathers what a source has received into batches. An entry stays until it is checkpointed, so after a failed
// attempt it is delivered again under the same ids.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { at, sum } from "../../core/collections.ts";
import type { Document } from "../../core/json.ts";
import { memoized } from "../../core/memoized.ts";
import type { Records, Traceable } from "../../core/records.ts";
import type { DeadLetter } from "../../engine/ports.ts";
import type { CheckpointDelta, StreamBatch, StreamContext } from "./ports.ts";

/** An idle worker checks this often that its state and its target are still there. */
const HEARTBEAT_MS = 5000;
const FIRST_HEARTBEAT_MS = 1000;
/** What a record and an entry take in memory besides their bytes. */
const [RECORD_OVERHEAD, ENTRY_OVERHEAD] = [32, 512];

export interface Entry {
  records?: Records;
  bytes?: number;
  delta?: CheckpointDelta;
  /** Called once it is checkpointed. */
  done?: (deadLetters: DeadLetter[]) => void;
  /** Whether its sender has given up, and so will send it again. */
  isWithdrawn?: () => boolean;
}

interface Queued extends Entry {
  bytes: number;
  sequence: number;
  arrivedAt: number;
}

interface Attempt {
  /** Entries up to this one were checkpointed by an earlier attempt. */
  sequence: number;
  failed: AbortSignal;
  /** Called once a batch is checkpointed. */
  onStored?: (delta: CheckpointDelta) => Promise<void>;
}

interface Filling extends Attempt {
  /** The source's own loop. It adds entries until its signal aborts; returning sooner means that it has caught up. */
  fill: (signal: AbortSignal) => Promise<void>;
  /** Ends the worker, once what was added is stored. */
  stopping: AbortSignal;
  /** Ends only this attempt, once what was added is stored. */
  interrupted?: AbortSignal;
}

const countOf = (entry: Entry): number => entry.records?.count ?? 0;
const weightOf = (entry: Queued): number => entry.bytes + RECORD_OVERHEAD * countOf(entry) + ENTRY_OVERHEAD;

export class Inbox {
  readonly #batch: StreamContext["batch"];
  readonly #capacity: number;
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #sent: Queued[] = [];
  #waiting: Queued[] = [];
  #waitingSize = { bytes: 0, count: 0 };
  #weight = 0;
  #sequence = 0;
  /** How many senders were waiting when a batch was last acknowledged. */
  #senders = 1;

  constructor(batch: StreamContext["batch"]) {
    this.#batch = batch;
    this.#capacity = (batch.concurrency + 1) * batch.maxBytes;
  }

  get isFull(): boolean {
    return this.#weight >= this.#capacity;
  }

  /** Resolves once it is not full. */
  async room(signal: AbortSignal): Promise<void> {
    while (this.isFull) await once(this.#changes, "room", { signal });
  }

  add(entry: Entry): void {
    const queued = { ...entry, bytes: entry.bytes ?? 0, sequence: ++this.#sequence, arrivedAt: Date.now() };
    this.#waiting.push(queued);
    this.#resize(queued, 1);
    this.#weight += weightOf(queued);
    if (this.#waiting.length === 1 || this.#isBatchDue) this.#changes.emit("due");
  }

  /** Adds one sender's records in entries that fit a batch, and resolves once all are checkpointed. */
  async addAll(
    messages: Buffer[],
    recordsOf: (some: Buffer[], first: number) => Records,
    isWithdrawn: () => boolean,
  ): Promise<DeadLetter[]> {
    const checkpoints: Promise<DeadLetter[]>[] = [];
    for (let first = 0, next = 0; first < messages.length; first = next) {
      let bytes = 0;
      while (next < messages.length && next - first < this.#batch.maxRecords && bytes < this.#batch.maxBytes) {
        bytes += at(messages, next++).length;
      }
      const records = recordsOf(messages.slice(first, next), first);
      checkpoints.push(new Promise((done) => this.add({ records, bytes, done, isWithdrawn })));
    }
    return (await Promise.all(checkpoints)).flat();
  }

  /** One attempt: runs `fill` beside the delivery of the batches, and ends each when the other ends. */
  async *read({ fill, stopping, interrupted, failed, ...attempt }: Filling): AsyncGenerator<StreamBatch> {
    const [over, broken, ended] = [new AbortController(), new AbortController(), new AbortController()];
    const signal = AbortSignal.any([over.signal, stopping, ...(interrupted ? [interrupted] : [])]);
    const filling = fill(signal)
      .catch((error: unknown) => {
        if (!signal.aborted) broken.abort(error);
      })
      .then(() => ended.abort(interrupted?.aborted && !stopping.aborted ? "interrupted" : "closing"));
    try {
      yield* this.batches({ ...attempt, failed: AbortSignal.any([failed, broken.signal]), ended: ended.signal });
    } finally {
      over.abort();
      await filling;
    }
  }

  /** `ended` aborts when nothing more will be added. Its reason is "closing" if the worker then ends. */
  async *batches({ sequence, failed, ended, onStored }: Attempt & { ended: AbortSignal }): AsyncGenerator<StreamBatch> {
    this.#rewind(sequence);
    const interrupted = AbortSignal.any([failed, ended]);
    for (let heartbeatAt = Date.now() + FIRST_HEARTBEAT_MS; ; heartbeatAt = Date.now() + HEARTBEAT_MS) {
      await this.#untilDue(heartbeatAt, interrupted);
      failed.throwIfAborted();
      const entries = this.#takeBatch();
      const last = ended.aborted && this.#waiting.length === 0;
      const closing = last && ended.reason === "closing";
      const delta = { ...mergedDeltas(entries), release: last };
      const acknowledge = async (deadLetters: DeadLetter[]): Promise<void> => {
        if (entries.length > 0) this.#senders = this.#sent.length + this.#waiting.length;
        this.#finish(this.#sent.splice(0, entries.length), deadLetters);
        await onStored?.(delta);
      };
      yield {
        parts: entries.flatMap(({ records }) => records ?? []),
        resumeAt: delta,
        last: closing,
        closing,
        acknowledge,
      };
      if (last) return;
    }
  }

  get #isBatchDue(): boolean {
    const { bytes, count } = this.#waitingSize;
    // A sender that waits for its reply sends no more meanwhile, so once all are back there is nobody to wait for.
    if (this.#batch.countsSenders && this.#waiting.length >= this.#senders) return true;
    return bytes >= this.#batch.maxBytes || count >= this.#batch.maxRecords || (this.isFull && this.#sent.length === 0);
  }

  async #untilDue(heartbeatAt: number, interrupted: AbortSignal): Promise<void> {
    while (!interrupted.aborted && !this.#isBatchDue) {
      const dueAt = this.#waiting[0] ? this.#waiting[0].arrivedAt + this.#batch.maxWait : heartbeatAt;
      if (Date.now() >= dueAt) return;
      const timer = setTimeout(() => this.#changes.emit("due"), dueAt - Date.now());
      await once(this.#changes, "due", { signal: interrupted }).catch(() => undefined);
      clearTimeout(timer);
    }
  }

  #takeBatch(): Queued[] {
    let [taken, bytes, count] = [0, 0, 0];
    for (const entry of this.#waiting) {
      if (taken > 0 && (bytes >= this.#batch.maxBytes || count + countOf(entry) > this.#batch.maxRecords)) break;
      [taken, bytes, count] = [taken + 1, bytes + entry.bytes, count + countOf(entry)];
      this.#resize(entry, -1);
    }
    const entries = this.#waiting.splice(0, taken);
    this.#sent = this.#sent.concat(entries);
    return entries;
  }

  /** Starts an attempt: finishes the entries that the last one checkpointed, and queues the others again. */
  #rewind(checkpointed: number): void {
    const {
      stored = [],
      withdrawn = [],
      again = [],
    } = Object.groupBy([...this.#sent, ...this.#waiting], (entry) =>
      entry.sequence <= checkpointed ? "stored" : entry.isWithdrawn?.() ? "withdrawn" : "again",
    );
    [this.#sent, this.#waiting] = [[], again];
    this.#waitingSize = { bytes: sum(again, ({ bytes }) => bytes), count: sum(again, countOf) };
    this.#weight -= sum(withdrawn, weightOf);
    this.#finish(stored, []);
  }

  #finish(entries: Queued[], deadLetters: DeadLetter[]): void {
    const byRecords = Map.groupBy(deadLetters, ({ records }) => records);
    for (const { records, done } of entries) done?.((records && byRecords.get(records)) ?? []);
    this.#weight -= sum(entries, weightOf);
    this.#changes.emit("room");
    this.#changes.emit("due");
  }

  #resize(entry: Queued, sign: 1 | -1): void {
    this.#waitingSize.bytes += sign * entry.bytes;
    this.#waitingSize.count += sign * countOf(entry);
  }
}

function mergedDeltas(entries: Queued[]): CheckpointDelta {
  const cursors = {};
  const merged: CheckpointDelta = {};
  for (const { delta } of entries) {
    Object.assign(cursors, delta?.cursors);
    Object.assign(merged, delta);
  }
  return { ...merged, cursors, sequence: entries.at(-1)?.sequence };
}

const timeInId = memoized((now: number) => now.toString(36).padStart(9, "0"), 16);

/** Unique, and rising with time, since Elasticsearch indexes such ids faster. A UUID is the cheapest random text. */
export function arrivalId(): string {
  const random = randomUUID();
  return timeInId(Date.now()) + random.slice(0, 8) + random.slice(-8);
}

/** Messages whose ids are their places within one request or chunk. `meta` gets that place. */
export function numberedMessages(
  messages: Buffer[],
  prefix: string,
  first: number,
  meta: (place: number) => Document,
): Traceable {
  return {
    count: messages.length,
    id: (record) => `${prefix}-${first + record}`,
    raw: (record) => at(messages, record),
    meta: (record) => ({ ...meta(first + record), offset: first + record }),
  };
}
