import { setTimeout as sleep } from "node:timers/promises";
import { chunks, range } from "../src/core/collections.ts";
import { kafkaClient } from "../test/stack/kafka.ts";
import { uniqueName } from "../test/support/manifests.ts";

/** A topic with the values spread over its partitions in consecutive shares. */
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
  for (const some of chunks(range(values.length), 2000)) {
    await producer.send({ topic, messages: some.map((n) => ({ value: values[n], partition: Math.floor(n / share) })) });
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
