import type { ConnectionType, OutputType, SourceType } from "../connector.ts";
import type { AmqpEndpoint, AmqpOutputSpec, AmqpSourceSpec } from "./schema.ts";
import { amqpConnection, amqpOutput, amqpSource } from "./schema.ts";

const connection: ConnectionType<"amqp", AmqpEndpoint> = {
  name: "amqp",
  schema: amqpConnection,
  async probe(...access) {
    const link = await (await import("./link.ts")).AmqpLink.open(...access);
    await link[Symbol.asyncDispose]();
  },
};

const source: SourceType<"amqp", AmqpSourceSpec, { amqp: AmqpEndpoint }> = {
  name: "amqp",
  schema: amqpSource,
  connections: ({ connection }) => ({ amqp: connection }),
  open: async (spec, { amqp }, context) => new (await import("./source.ts")).AmqpSource(spec, amqp, context),
  async openReader(spec) {
    const { decodeBodies } = await import("./messages.ts");
    return { decode: (message) => decodeBodies(spec, message) };
  },
  loadPreview: async () => (await import("./preview.ts")).preview,
  async backlog({ queue }, { amqp }, { readSecret, timeouts }) {
    await using link = await (await import("./link.ts")).AmqpLink.open(amqp, readSecret, timeouts);
    return await link.queueLength(queue);
  },
};

const output: OutputType<"amqp", AmqpOutputSpec, { amqp: AmqpEndpoint }> = {
  name: "amqp",
  schema: amqpOutput,
  connections: ({ connection }) => ({ amqp: connection }),
  loadCompiler: async () => (await import("../../engine/render-output.ts")).renderBody,
  open: async (spec, { amqp }, context) => (await import("./publisher.ts")).amqpWriter(spec, amqp, context),
};

export const amqp = { connection, source, output };
