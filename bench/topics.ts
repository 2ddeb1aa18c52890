import { setTimeout as sleep } from "node:timers/promises";
import { chunks, range } from "../src/core/collections.ts";
import { kafkaClient } from "../test/stack/kafka.ts";
import { uniqueName } from "../test/support/manifests.ts";

const messageOf = (value) => (value.key === undefined ? { value } : value);

/** A topic with the values, or keys and values, spread over its partitions in consecutive shares. */
export async function filledTopic({ kafka }, numPartitions, values) {
  const client = kafkaClient(kafka.plain);
  const byMessage = ({ message }) => message.partition ?? 0;
  const [admin, producer, topic] = [
    client.admin(),
    client.producer({ createPartitioner: () => byMessage }),
    uniqueName(),
  ];
  await Promise.all([admin.connect(), producer.connect()]);
  await admin.createTopics({ waitForLeaders: false, topics: [{ topic, numPartitions }] });
  while (!(await admin.fetchTopicOffsets(topic).catch(() => undefined))) await sleep(200);

  const share = Math.ceil(values.length / numPartitions);
  // A broker takes about a megabyte at once.
  const atOnce = Math.min(2000, Math.ceil(400_000 / messageOf(values[0] ?? "").value.length));
  for (const some of chunks(range(values.length), atOnce)) {
    await producer.send({
      topic,
      messages: some.map((n) => ({ ...messageOf(values[n]), partition: Math.floor(n / share) })),
    });
  }
  return {
    topic,
    share,
    send: (value) => producer.send({ topic, messages: [{ value }] }),
    async [Symbol.asyncDispose]() {
      await admin.deleteTopics({ topics: [topic] });
      await Promise.all([admin.disconnect(), producer.disconnect()]);
    },
  };
}
