import { Partitioners } from "kafkajs";
import { expect, onTestFinished } from "vitest";
import { kafkaClient } from "../stack/kafka.ts";
import { readStack } from "../stack/stack.ts";
import { resource, uniqueName } from "./manifests.ts";
export const kafkaConnection = (kafka = { brokers: [readStack().kafka.plain] }) =>
  resource("Connection", "events", { kafka });

/** In place of kafkajs's own limits, which a busy broker can miss: one second to connect, and five to change a topic. */
const timeout = 60_000;

/** A topic of a test's own, through a client that shares no code with the product's. */
export async function openTopic(topic, settings = {}) {
  const client = kafkaClient(readStack().kafka.plain, { connectionTimeout: timeout, requestTimeout: 2 * timeout });
  const [admin, producer] = [client.admin(), client.producer({ createPartitioner: Partitioners.DefaultPartitioner })];
  await Promise.all([admin.connect(), producer.connect()]);
  onTestFinished(async () => {
    const own = (await admin.listTopics()).filter((name) => name.startsWith(topic));
    await admin.deleteTopics({ topics: own, timeout });
    await Promise.all([admin.disconnect(), producer.disconnect()]);
  });

  async function createTopic(name, { config = {}, ...layout } = {}) {
    const configEntries = Object.entries(config).map(([key, value]) => ({ name: key, value }));
    await admin.createTopics({ waitForLeaders: false, timeout, topics: [{ topic: name, configEntries, ...layout }] });
    await expect.poll(() => admin.fetchTopicOffsets(name).catch(() => undefined)).toBeDefined();
  }

  /** Every message of a topic that has no gaps. */
  async function messagesIn(name = topic) {
    const count = (await admin.fetchTopicOffsets(name)).reduce((total, { high }) => total + Number(high), 0);
    const [consumer, messages] = [client.consumer({ groupId: uniqueName(), maxWaitTimeInMs: 100 }), []];
    await consumer.subscribe({ topic: name, fromBeginning: true });
    await consumer.run({ eachMessage: async ({ message }) => void messages.push(message) });
    await expect.poll(() => messages.length).toBe(count);
    await consumer.disconnect();
    return messages.map(({ key, value }) => [key?.toString(), value?.toString() ?? null]);
  }

  await createTopic(topic, settings);
  const send = (messages, to = topic) => producer.send({ topic: to, messages });
  return { client, admin, createTopic, send, messagesIn };
}

export const kafkaSourceWith = (settings) => async (name) => {
  const topic = await openTopic(name, settings);
  const access = { manifests: [kafkaConnection()] };
  return {
    ...topic,
    access,
    produce: (records) => topic.send(records.map((value) => ({ value }))),
    committed: async () => (await topic.admin.fetchOffsets({ groupId: name, topics: [name] }))[0].partitions,
    manifests: ({ kafka, ...spec }) => [
      ...access.manifests,
      resource("StreamIngest", name, {
        ...spec,
        source: {
          kafka: { connection: "events", group: name, ...(!kafka?.topicPattern && { topics: [name] }), ...kafka },
        },
      }),
    ],
  };
};

export const kafkaSource = kafkaSourceWith({});
