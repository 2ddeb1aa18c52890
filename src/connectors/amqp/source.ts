import type { ConsumeMessage, Message } from "amqplib";
import { hash } from "node:crypto";
import { at, chunks, sum } from "../../core/collections.ts";
import { pause } from "../../core/time.ts";
import { Inbox } from "../streams/inbox.ts";
import type { PartitionLease, StreamBatch, StreamContext, StreamSource } from "../streams/ports.ts";
import { AmqpConsumer } from "./consumer.ts";
import { AmqpLink } from "./link.ts";
import { decodeBodies, listed } from "./messages.ts";
import type { AmqpEndpoint, AmqpSourceSpec } from "./schema.ts";

const BACKLOG_INTERVAL_MS = 2000;

/** Twice the largest prefetch. Past this many, most were redelivered to another pod and will never be seen here. */
const MAX_REMEMBERED = 2 ** 17;

/** How often a message was requeued. Only a quorum queue counts that. */
const returnsOf = ({ properties }: Message): number => Number(properties.headers?.["x-delivery-count"]) || 0;

const fingerprintOf = ({ fields, properties, content }: Message): string =>
  JSON.stringify([fields.exchange, fields.routingKey, properties.messageId, hash("sha256", content, "base64")]);

/**
 * Messages that were written after their connection was lost, and so will be delivered again. A quorum queue then takes
 * back every unacknowledged message, and drops one that it has taken back `delivery-limit` times. So a message that has
 * come back once is written even if it can no longer be acknowledged.
 */
class Unacknowledged {
  /** For each content, how often each message with it had been returned. */
  readonly #returns = new Map<string, number[]>();

  add(message: Message): void {
    if (this.#returns.size >= MAX_REMEMBERED) this.#returns.clear();
    const fingerprint = fingerprintOf(message);
    this.#returns.set(fingerprint, [...(this.#returns.get(fingerprint) ?? []), returnsOf(message)]);
  }

  /** Whether this is one of them, which is then forgotten. */
  take(message: Message): boolean {
    if (this.#returns.size === 0 || !message.fields.redelivered) return false;
    const fingerprint = fingerprintOf(message);
    const counts = this.#returns.get(fingerprint) ?? [];
    // One that the broker has dropped had the highest possible count, so no other message is taken for it.
    const place = counts.findIndex((count) => count < returnsOf(message));
    if (place < 0) return false;
    counts.splice(place, 1);
    if (counts.length === 0) this.#returns.delete(fingerprint);
    return true;
  }
}

/** Keeps its link across attempts, because a quorum queue drops a message that is requeued too often. */
export class AmqpSource implements StreamSource {
  readonly #spec: AmqpSourceSpec;
  readonly #endpoint: AmqpEndpoint;
  readonly #context: StreamContext;
  readonly #inbox: Inbox;
  readonly #unacknowledged = new Unacknowledged();
  #consumer?: AmqpConsumer;
  #hasLostLink = false;
  /** How many inbox entries hold redelivered messages, which must be written even if their link is lost. */
  #redeliveredEntries = 0;
  #arrived: ConsumeMessage[] = [];

  constructor(spec: AmqpSourceSpec, endpoint: AmqpEndpoint, context: StreamContext) {
    this.#spec = spec;
    this.#endpoint = endpoint;
    // A batch that waited for more than the broker may send would always wait to the end.
    const maxRecords = Math.min(context.batch.maxRecords, Math.ceil(spec.prefetch / context.batch.concurrency));
    this.#context = { ...context, batch: { ...context.batch, maxRecords } };
    this.#inbox = new Inbox(this.#context.batch);
  }

  async *read({ sequence }: PartitionLease, failed: AbortSignal): AsyncGenerator<StreamBatch> {
    const { once, stopping } = this.#context;
    if (this.#consumer?.link.lost.aborted) {
      this.#admit(this.#consumer);
      this.#hasLostLink = true;
      await this[Symbol.asyncDispose]();
    }
    // Writes those first, since each further lost connection would use up one more of their deliveries.
    if (!this.#consumer && this.#redeliveredEntries > 0) {
      const drain = { fill: () => Promise.resolve(), interrupted: AbortSignal.abort() };
      yield* this.#inbox.read({ ...drain, sequence, failed, stopping });
      return;
    }
    const consumer = (this.#consumer ??= await this.#subscribe());
    const { link } = consumer;

    const fill = async (signal: AbortSignal): Promise<void> => {
      for (let reported; !signal.aborted;) {
        const backlog = await link.queueLength(this.#spec.queue);
        if (backlog !== reported) this.#inbox.add({ delta: { backlog: (reported = backlog) } });
        if (once && backlog === 0) break;
        await pause(once ? 100 : BACKLOG_INTERVAL_MS, signal);
      }
      if (signal.aborted && !stopping.aborted) return;
      await consumer.stop();
      this.#admit(consumer);
    };
    yield* this.#inbox.read({ fill, sequence, failed: AbortSignal.any([failed, link.lost]), stopping });
  }

  /**
   * After a lost connection it takes one message at first. The broker counts a delivery for each that it sent, so a
   * link that keeps breaking would otherwise use up those of messages that never arrived.
   */
  async #subscribe(): Promise<AmqpConsumer> {
    const link = await AmqpLink.open(this.#endpoint, this.#context.readSecret, this.#context.timeouts);
    const { queue, prefetch } = this.#spec;
    const consumer = new AmqpConsumer(link, {
      queue,
      prefetch: this.#hasLostLink ? 1 : prefetch,
      fullPrefetch: prefetch,
      onMessage: (message) => {
        if (this.#arrived.push(message) === 1) setImmediate(() => this.#admit(consumer));
      },
    });
    this.#consumer = consumer;
    await consumer.start();
    return consumer;
  }

  #admit(consumer: AmqpConsumer): void {
    const { link } = consumer;
    for (const messages of chunks(this.#arrived.splice(0), this.#context.batch.maxRecords)) {
      const fresh = messages.filter((message) => !this.#unacknowledged.take(message));
      const isRedelivered = messages.some((message) => returnsOf(message) > 0);
      if (isRedelivered) this.#redeliveredEntries++;
      this.#inbox.add({
        records: fresh.length > 0 ? decodeBodies(this.#spec, listed(fresh, this.#context.identity)) : undefined,
        bytes: sum(fresh, ({ content }) => content.length),
        isWithdrawn: () => link.lost.aborted && !isRedelivered,
        done: () => {
          if (isRedelivered) this.#redeliveredEntries--;
          void consumer.acknowledgeThrough(at(messages, messages.length - 1)).then((isSent) => {
            if (!isSent) for (const message of messages) this.#unacknowledged.add(message);
          });
        },
      });
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#consumer?.[Symbol.asyncDispose]();
    [this.#consumer, this.#arrived] = [undefined, []];
  }
}
