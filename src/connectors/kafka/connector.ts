import { refused } from "../../core/fault.ts";
import type { ConnectionType, OutputType, SourceType } from "../connector.ts";
import type { KafkaEndpoint, KafkaEndpoints, KafkaOutputSpec, KafkaPlan, KafkaSourceSpec } from "./schema.ts";
import { kafkaConnection, kafkaOutput, kafkaSource } from "./schema.ts";

const connection: ConnectionType<"kafka", KafkaEndpoint> = {
  name: "kafka",
  schema: kafkaConnection,
  async probe(...access) {
    await using brokers = new (await import("./brokers.ts")).Brokers(...access);
    await brokers.checkVersion();
  },
};

const source: SourceType<"kafka", KafkaSourceSpec, KafkaEndpoints, KafkaPlan> = {
  name: "kafka",
  schema: kafkaSource,
  connections: ({ connection, schemaRegistry }) => ({ kafka: connection, schemaRegistry }),
  canScan: true,
  loadPlanner: async () => (await import("./plan.ts")).planner,
  open: async (...given) => new (await import("./source.ts")).KafkaSource(...given),
  openReader: async (...given) => new (await import("./topic-reader.ts")).TopicReader(...given),
  loadPreview: async () => (await import("./preview.ts")).preview,
  lag: async (...given) => (await import("./positions.ts")).lagOf(...given),
  describeReset(_, { time, cursor, only }) {
    if (cursor !== undefined && !/^\d{1,15}$/.test(cursor)) throw refused("Kafka's cursor is an offset, such as 1200.");
    const from = time ?? (cursor === undefined ? "the oldest record that is left" : `offset ${cursor}`);
    return `Reads ${only?.join(", ") ?? "every partition"} again from ${from}. No record that is left is skipped.`;
  },
  stateLossDescription: "Going on from the group's offsets",
};

const output: OutputType<"kafka", KafkaOutputSpec, { kafka: KafkaEndpoint }> = {
  name: "kafka",
  schema: kafkaOutput,
  isKeyed: true,
  connections: ({ connection }) => ({ kafka: connection }),
  loadCompiler: async () => (await import("./render.ts")).renderMessage,
  open: async ({ topic }, { kafka }, context) => (await import("./producer.ts")).kafkaWriter(topic, kafka, context),
};

export const kafka = { connection, source, output };
