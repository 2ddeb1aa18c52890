import type { GetMessage } from "amqplib";
import { messagesIn, sampled, type SourcePreview } from "../streams/preview.ts";
import { AmqpLink } from "./link.ts";
import { decodeBodies, listed } from "./messages.ts";
import type { AmqpEndpoint, AmqpSourceSpec } from "./schema.ts";

export const preview: SourcePreview<AmqpSourceSpec, { amqp: AmqpEndpoint }> = {
  sample(spec, bytes) {
    const meta = { exchange: "", routingKey: spec.queue, messageId: null, headers: {} };
    return [decodeBodies(spec, sampled(messagesIn(bytes, spec.valueFormat === "json"), meta))];
  },

  // AMQP has no way to look at a message but to take it without acknowledging it.
  async *first(spec, { amqp }, { identity, readSecret, timeouts, limit, warn }) {
    const messages: GetMessage[] = [];
    {
      // Closing the link puts them back before anything is printed, so a slow reader holds none up.
      await using link = await AmqpLink.open(amqp, readSecret, timeouts);
      while (messages.length < limit) {
        const message = await link.call((channel) => channel.get(spec.queue));
        if (!message) break;
        messages.push(message);
      }
    }
    if (messages.length > 0) {
      warn(
        "The messages are back in the queue, marked as redelivered. A quorum queue counts that towards its delivery-limit.",
      );
    }
    yield decodeBodies(spec, listed(messages, identity));
  },
};
