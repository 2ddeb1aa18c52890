// Manifests for a Kafka topic. It is sampled outside any consumer group, so no offset moves.
import { NO_TARGET } from "../../api/target.ts";
import {
  type KafkaEndpoint,
  type KafkaEndpoints,
  kafkaSource,
  type KafkaSourceSpec,
} from "../../connectors/kafka/schema.ts";
import { TopicReader } from "../../connectors/kafka/topic-reader.ts";
import { range, sum } from "../../core/collections.ts";
import { unlessRejected } from "../../core/fault.ts";
import { isDocument, parseRecordJson, type Value } from "../../core/json.ts";
import type { Records } from "../../core/records.ts";
import { type Address, parseAddress, takeParameter } from "./address.ts";
import type { Draft } from "./draft.ts";
import { type InitOptions, TIMEOUT_MS } from "./options.ts";
import { Sample, SAMPLE_BYTES, SAMPLE_RECORDS } from "./sample.ts";

const KAFKA_PORT = 9092;
const FETCH_BYTES = 2 ** 19;
const MECHANISMS = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] as const;

type Reading = Partial<KafkaSourceSpec>;
type Read = (reading: Reading, onRecords: (records: Records) => void) => Promise<void>;

interface Message {
  value: Buffer;
  /** Undefined if it is no JSON. */
  json?: Value;
  hasKey: boolean;
  isTombstone: boolean;
}

function readerOf(draft: Draft, endpoints: KafkaEndpoints, topic: string, signal: AbortSignal): Read {
  const context = { identity: "init", readSecret: draft.readSecret, timeouts: { timeout: TIMEOUT_MS, signal } };
  return async (reading, onRecords) => {
    const spec = kafkaSource.parse({ connection: endpoints.kafka.name, topics: [topic], ...reading });
    // Ids play no part in a sample.
    const plan = { ...spec, group: "", scope: "", isKeyed: false, tombstonesDelete: false, isState: false };
    await using reader = new TopicReader(plan, endpoints, {
      ...context,
      target: NO_TARGET,
      toChange: () => undefined,
      maxBytes: FETCH_BYTES,
    });
    const { partitions } = await reader.scan(undefined);
    if (partitions.length === 0) throw new Error(`There is no topic "${topic}".`);
    let [count, bytes] = [0, 0];
    for (const partition of partitions) {
      const enough = count + SAMPLE_RECORDS / partitions.length;
      for await (const records of partition) {
        onRecords(records);
        bytes += sum(range(records.count), (record) => records.raw(record).length);
        if (bytes > SAMPLE_BYTES) return;
        if ((count += records.count) >= enough) break;
      }
    }
  };
}

async function rawMessages(read: Read): Promise<Message[]> {
  const messages: Message[] = [];
  await read({ valueFormat: "text" }, (records) => {
    for (const record of range(records.count)) {
      const [value, meta] = [Buffer.from(records.raw(record)), records.meta(record)];
      const json = unlessRejected(() => parseRecordJson(value.toString()));
      messages.push({ value, json, hasKey: meta.key !== null, isTombstone: meta.tombstone === true });
    }
  });
  return messages;
}

async function sampleWith(read: Read, reading: Reading): Promise<Sample> {
  const sample = new Sample();
  await read(reading, (records) => sample.add(records));
  return sample;
}

/** The formats that the values may have, of which the first that reads most of them is taken. */
function candidatesFor(messages: Message[], registry: string | undefined): Reading[] {
  const values = messages.filter(({ isTombstone }) => !isTombstone);
  const areMost = (test: (message: Message) => boolean): boolean => 2 * values.filter(test).length > values.length;
  if (areMost(({ value }) => value[0] === 0)) {
    if (!registry) {
      throw new Error("The topic's messages name their schemas in a registry. Give its URL with --registry.");
    }
    return (["avro", "protobuf", "jsonSchema"] as const).map((valueFormat) => ({
      valueFormat,
      schemaRegistry: registry,
    }));
  }
  if (areMost(({ json }) => isDocument(json) && "schema" in json && "payload" in json)) return [{ unwrapSchema: true }];
  return values.length === 0 || areMost(({ json }) => isDocument(json)) ? [{}] : [{ valueFormat: "text" }];
}

async function recognise(
  read: Read,
  messages: Message[],
  registry: string | undefined,
): Promise<{ reading: Reading; sample: Sample }> {
  const problems = new Set<string>();
  for (const candidate of candidatesFor(messages, registry)) {
    const sample = await sampleWith(read, candidate);
    if (sample.rejected > sample.records) {
      problems.add(sample.firstFault?.message ?? "");
    } else if (sample.names.isSupersetOf(new Set(["op", "source", "after"]))) {
      const reading = { ...candidate, unwrapSchema: undefined, envelope: "Debezium" } as const;
      return { reading, sample: await sampleWith(read, reading) };
    } else {
      // Tombstones delete by key, so such a topic holds the state of each key.
      const isKeyed = messages.some(({ isTombstone }) => isTombstone) && messages.every(({ hasKey }) => hasKey);
      return { reading: { ...candidate, idFromKey: isKeyed || undefined }, sample };
    }
  }
  throw new Error(`Most of the topic's messages cannot be read. ${[...problems].join(" ")}`);
}

async function addBrokers(draft: Draft, address: Address, { fromCa }: InitOptions): Promise<KafkaEndpoint> {
  const named = takeParameter(address, /^sasl$/i)?.toUpperCase() ?? "PLAIN";
  const mechanism = MECHANISMS.find((each) => each === named);
  const wantsTls = takeParameter(address, /^(tls|ssl)$/i) === "true";
  if (!mechanism || address.parameters.size > 0) {
    throw new Error(`A Kafka URL takes the parameters tls=true and sasl, which is one of ${MECHANISMS.join(", ")}.`);
  }
  const { username, password } = draft.login("kafka", address);
  return draft.addConnection("kafka", "kafka", {
    brokers: address.hosts.map((host) => (/:\d+$/.test(host) ? host : `${host}:${KAFKA_PORT}`)),
    sasl: username && password ? { mechanism, username, password } : undefined,
    tls: (await draft.tls("kafka", fromCa)) ?? (wantsTls ? {} : undefined),
  });
}

function addRegistry(draft: Draft, url: string): KafkaEndpoints["schemaRegistry"] {
  const address = parseAddress(url, "--registry", ["TRIBUTARY_REGISTRY_PASSWORD"]);
  const settings = {
    url: `${address.scheme}://${address.hosts.join()}${address.path}`,
    ...draft.login("registry", address),
  };
  return draft.addConnection("registry", "schemaRegistry", settings);
}

export async function initFromKafka(
  draft: Draft,
  address: Address,
  options: InitOptions,
  signal: AbortSignal,
): Promise<void> {
  const topic = /^\/([-.\w]{1,249})$/.exec(address.path)?.[1];
  if (!topic) throw new Error("Name the topic, as in kafka://broker:9092/topic.");
  const kafka = await addBrokers(draft, address, options);
  const schemaRegistry = options.registry === undefined ? undefined : addRegistry(draft, options.registry);
  const read = readerOf(draft, { kafka, schemaRegistry }, topic, signal);
  const messages = await rawMessages(read);
  const { reading, sample } = await recognise(read, messages, schemaRegistry?.name);

  const source = { kafka: { connection: kafka.name, topics: [topic], ...reading } };
  sample.addSync(draft, "StreamIngest", topic, source);
  if (messages.length === 0) {
    draft.note(`${topic}: its messages are taken to be JSON.`, source, "kafka");
  } else if (!reading.idFromKey && !reading.envelope && messages.every(({ hasKey }) => hasKey)) {
    draft.comments.add(
      source,
      "kafka",
      "Each message becomes a document. To keep only the latest of each key, set idFromKey: true.",
    );
  }
}
