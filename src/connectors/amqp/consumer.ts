import type { ConsumeMessage, Message } from "amqplib";
import { Semaphore } from "../../core/semaphore.ts";
import type { AmqpLink } from "./link.ts";

interface Subscription {
  queue: string;
  /** How many unacknowledged messages the broker may send at first. It is doubled until it reaches `fullPrefetch`. */
  prefetch: number;
  fullPrefetch: number;
  onMessage: (message: ConsumeMessage) => void;
}

/** A queue's consumer on one link. A step that fails aborts `link.lost`. */
export class AmqpConsumer implements AsyncDisposable {
  readonly link: AmqpLink;
  readonly #subscription: Subscription;
  readonly #turns = new Semaphore(1);
  #consumerTag?: string;
  #prefetch: number;
  /** Delivery tags, which count up: the last that arrived, and the last that no longer counts towards the prefetch. */
  #delivered = 0;
  #settled = 0;

  constructor(link: AmqpLink, subscription: Subscription) {
    this.link = link;
    this.#subscription = subscription;
    this.#prefetch = subscription.prefetch;
  }

  start(): Promise<void> {
    return this.#turns.run(() => this.#consume());
  }

  stop(): Promise<void> {
    return this.#turns.run(() => this.#cancel());
  }

  /** Gives whether the acknowledgement was sent. */
  acknowledgeThrough(message: Message): Promise<boolean> {
    return this.#turns.run(() => this.#acknowledge(message));
  }

  async #acknowledge(message: Message): Promise<boolean> {
    const { fullPrefetch } = this.#subscription;
    // A prefetch holds only for a new subscription, and a quorum queue counts a return for each message that is on its
    // way to a cancelled one. None is on its way while the prefetch is used up.
    const isUsedUp = this.#delivered - this.#settled >= this.#prefetch;
    const raises = isUsedUp && this.#prefetch < fullPrefetch && this.#consumerTag !== undefined;
    if (raises) await this.#cancel().catch(() => undefined);
    if (this.link.lost.aborted) return false;
    this.link.acknowledgeThrough(message);
    this.#settled = raises ? this.#delivered : Math.max(this.#settled, message.fields.deliveryTag);
    if (raises) {
      this.#prefetch = Math.min(2 * this.#prefetch, fullPrefetch);
      await this.#consume().catch(() => undefined);
    }
    return true;
  }

  async #consume(): Promise<void> {
    const [{ link }, { queue, onMessage }] = [this, this.#subscription];
    const receive = (message: ConsumeMessage | null): void => {
      if (!message) return link.abandon(`The broker stopped delivering from "${queue}", which may have been deleted.`);
      this.#delivered = message.fields.deliveryTag;
      onMessage(message);
    };
    await link.call((channel) => channel.prefetch(this.#prefetch));
    this.#consumerTag = (await link.call((channel) => channel.consume(queue, receive))).consumerTag;
  }

  async #cancel(): Promise<void> {
    const tag = this.#consumerTag;
    this.#consumerTag = undefined;
    if (tag !== undefined) await this.link.call((channel) => channel.cancel(tag));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#turns.run(() => this.link[Symbol.asyncDispose]());
  }
}
