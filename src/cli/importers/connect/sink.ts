// Confluent's Elasticsearch sink, and its forks for OpenSearch.
import { addKafkaConnection, addRegistryConnection, addSearchConnection, TLS_ADVICE } from "../connections.ts";
import { listIn, type Settings, unlessEmpty } from "../conversion.ts";
import { indexTarget, type TemplatePart } from "../templates.ts";
import { type Chain, hasKeyFromValue } from "./chain.ts";
import { applyTransforms, topicExpression } from "./transforms.ts";

const NEEDLESS =
  /^(name|type\.name|schema\.ignore|topic\.schema\.ignore|max\.(in\.flight\.requests|buffered\.records|retries|connection\.idle\.time\.ms)|retry\.backoff\.ms|(flush|read|connection)\.timeout\.ms|connection\.compression|flush\.synchronously|bulk\.size\.bytes|auto\.create\.indices\.at\.start|errors\.(log|deadletterqueue|retry)\..*|(key|value)\.converter\.(schemas?\.|basic\.auth|auto\.register|use\.latest).*|consumer\.(override\.)?(max\.|fetch\.|session\.|client\.id).*|header\.converter)$/;
/** The sink has no such settings, so Connect passes over them. */
const IGNORED = ["index", "index.name", "schemas.enable", "schema.registry.url"];

const FORMATS = new Map([
  ["Json", "json"],
  ["Avro", "avro"],
  ["String", "text"],
  ["Protobuf", "protobuf"],
  ["JsonSchema", "jsonSchema"],
]);

const needsRegistry = (format: string | undefined): boolean =>
  format !== undefined && !["json", "text"].includes(format);
const choice = (settings: Settings, name: string): string | undefined => settings.take(name)?.toLowerCase();
const count = (settings: Settings, name: string): number | undefined => Number(settings.take(name)) || undefined;
const ofConsumer = (settings: Settings, name: string): string | undefined => {
  const value = settings.take(`consumer.override.${name}`, `consumer.${name}`, name);
  settings.ignore(new RegExp(`^(consumer\\.)?${RegExp.escape(name)}$`));
  return value;
};

function formatOf(settings: Settings, part: "key" | "value"): string | undefined {
  const converter = settings.take(`${part}.converter`);
  const format = FORMATS.get(/\.(\w+)Converter$/.exec(converter ?? "")?.[1] ?? "");
  if (converter && !format) settings.warn(`${part}.converter`, "has no equivalent.", "kafka");
  return format;
}

export const topicsOf = (settings: Settings): string[] | undefined =>
  unlessEmpty(listIn(settings.take("topics") ?? ""));

export const sinkOf = (settings: Settings): Chain["sink"] => ({
  isKeyed: choice(settings, "key.ignore") !== "true",
  deletes: choice(settings, "behavior.on.null.values") === "delete",
});

/** Connect names each index after its topic, in lower case. */
export function indexOf(settings: Settings, chain: Chain): object {
  const mapping = listIn(settings.take("topic.to.external.resource.mapping", "topic.index.map") ?? "");
  const mapped = new Map(mapping.map((pair) => pair.split(/\s*:\s*/, 2) as [string, string]));
  if (!/^(index|alias_index|disabled)$/.test(choice(settings, "external.resource.usage") ?? "index")) {
    settings.warn("external.resource.usage", "names data streams. Set action: Create.", "target");
  }
  if (!chain.topics) {
    if (mapped.size > 0) {
      settings.warn("topics.regex", "is not carried over with a map of topics to indices.", "target");
    }
    return { indexExpression: "meta.topic.lowerAscii()", allowedIndices: ["*"] };
  }
  const named = ([first, ...rest]: TemplatePart[]): TemplatePart[] => {
    const start = typeof first === "string" && ((rest.length === 0 && mapped.get(first)) || first.replace(/^[-_]/, ""));
    return [start || (first ?? ""), ...rest].map((part) => (typeof part === "string" ? part.toLowerCase() : part));
  };
  const topics = new Map([...chain.topics].map(([topic, parts]) => [topic, named(parts)]));
  const targets = [...topics.values()].map(indexTarget);
  if (new Set(targets.map((target) => JSON.stringify(target))).size === 1) return { ...targets[0] };
  const names = targets.flatMap(({ index, allowedIndices }) => allowedIndices ?? index);
  return { indexExpression: topicExpression({ ...chain, topics }), allowedIndices: [...new Set(names)] };
}

/** What a sync of either kind takes from the sink: the target without its index, and how to write to it. */
export function deliveryOf(settings: Settings): { target: object; onError?: string } {
  const hasAuthority = settings.has("elastic.https.ssl.truststore.location");
  settings.ignore(/^(connection\.password|elastic\.security\.protocol|elastic\.https\.ssl\.truststore\..*)$/);
  const hosts = listIn(settings.take("connection.url") ?? "");
  const connection = addSearchConnection(settings, {
    hosts,
    username: settings.take("connection.username"),
    hasAuthority,
  });
  const tolerances = ["errors.tolerance", "behavior.on.malformed.documents", "drop.invalid.message"].map((name) =>
    choice(settings, name),
  );
  for (const name of IGNORED) {
    if (settings.take(name)) settings.note(name, "is no setting of this sink, so Connect did not use it.", "target");
  }
  return {
    target: { connection, action: choice(settings, "write.method") === "upsert" ? "Upsert" : undefined },
    onError: tolerances.some((value) => /^(all|warn|ignore|true)$/.test(value ?? "")) ? undefined : "Stall",
  };
}

export function reportRest(settings: Settings): void {
  settings.reportRest(NEEDLESS, [
    [/^transforms/, "Write it as steps."],
    TLS_ADVICE,
    [/sasl|security/, "Set sasl and tls in the Kafka Connection."],
  ]);
}

/** The id is the key as its converter reads it, so the wrong keyFormat would duplicate every document. */
function keyFormatOf(settings: Settings, chain: Chain, valueFormat: string): string | undefined {
  const format = formatOf(settings, "key");
  if (!chain.sink.isKeyed || hasKeyFromValue(chain)) return chain.hasEnvelope ? "text" : undefined;
  if (settings.has("key.converter")) return format;
  // A key with fields is no plain text, and a key that the format does not fit is a dead letter.
  if (chain.keyField !== undefined) return valueFormat;
  settings.warn(
    "key.converter",
    "is the worker's, and keys are taken to be text. Pass the worker's file with -f.",
    "kafka",
  );
  return undefined;
}

function sourceOf(settings: Settings, chain: Chain, declared: string | undefined): object {
  const { conversion } = settings;
  // A worker's two converters are seldom of different families.
  const valueFormat = declared ?? [formatOf(settings, "key")].find(needsRegistry) ?? "json";
  const hasAuthority = ofConsumer(settings, "ssl.truststore.location") !== undefined;
  settings.ignore(/^consumer\.(override\.)?ssl\.truststore\./);
  const connection = addKafkaConnection(settings, {
    brokers: ofConsumer(settings, "bootstrap.servers"),
    protocol: ofConsumer(settings, "security.protocol"),
    mechanism: ofConsumer(settings, "sasl.mechanism"),
    jaas: ofConsumer(settings, "sasl.jaas.config"),
    hasAuthority,
  });
  const keyFormat = keyFormatOf(settings, chain, valueFormat);
  const hasRegistry = [valueFormat, keyFormat].some(needsRegistry);
  const registry = (name: string): string | undefined =>
    settings.take(`value.converter.${name}`, `key.converter.${name}`);
  const schemaRegistry = hasRegistry
    ? addRegistryConnection(
        settings,
        registry("schema.registry.url"),
        registry("basic.auth.user.info")?.replace(/(?<!\$\{\w+):.*/s, ""),
      )
    : undefined;
  if (!settings.has("value.converter")) {
    settings.blank(
      "value.converter",
      "is the worker's, and this is a guess. Change it here, or pass the worker's file with -f.",
      "valueFormat",
    );
  }
  const hasSchemas = !chain.isText && !chain.isSchemaless;
  if (valueFormat === "text" && chain.textField === undefined) {
    settings.warn("value.converter", "gives text, which is no document.", "valueFormat");
  }
  if (valueFormat === "protobuf") {
    settings.note("a oneof", "gives its member as a plain field, where Connect made an object of it.", "valueFormat");
  }
  if (hasSchemas && choice(settings, "schema.ignore") === "true") {
    settings.note("a decimal", "is written as a number, where Connect wrote Base64.", "valueFormat");
  }
  return {
    connection,
    topics: topicsOf(settings),
    topicPattern: settings.take("topics.regex"),
    group: ofConsumer(settings, "group.id") ?? `connect-${settings.take("name") ?? conversion.name}`,
    startFrom: ofConsumer(settings, "auto.offset.reset"),
    valueFormat,
    keyFormat,
    textField: chain.textField,
    schemaRegistry,
    envelope: chain.hasEnvelope ? "Debezium" : undefined,
    unwrapSchema: (valueFormat === "json" && hasSchemas && !chain.hasEnvelope) || undefined,
    timeFormat: hasSchemas ? "Number" : undefined,
  };
}

function idOf(settings: Settings, chain: Chain): string | undefined {
  // Connect's own ids, so that what it wrote after its last commit is overwritten.
  if (!chain.sink.isKeyed) {
    return `(${topicExpression(chain)}) + "+" + string(meta.partition) + "+" + string(meta.offset)`.replace(
      "(meta.topic)",
      "meta.topic",
    );
  }
  if (chain.ignoresDeletes && !hasKeyFromValue(chain)) {
    // If the id came straight from the key, a record that is filtered out would delete its document.
    chain.steps.push({ set: { _id: chain.key } });
    return "doc._id";
  }
  if (typeof chain.key === "string") return chain.key === "meta.key" ? undefined : chain.key;
  settings.warn("the key", "is a structure, which Connect refuses as an id.", "target");
  return "doc._id";
}

export function addStream(settings: Settings): void {
  const [topics, valueFormat] = [topicsOf(settings), formatOf(settings, "value")];
  const chain: Chain = {
    steps: [],
    key: "meta.key",
    sink: sinkOf(settings),
    topics: topics && new Map(topics.map((topic) => [topic, [topic]])),
    isText: valueFormat === "text",
    isSchemaless: valueFormat === "json" && choice(settings, "value.converter.schemas.enable") === "false",
  };
  applyTransforms(settings, chain);
  const kafka = sourceOf(settings, chain, valueFormat);
  const [{ target, onError }, idExpression] = [deliveryOf(settings), idOf(settings, chain)];
  if (!chain.sink.isKeyed && hasKeyFromValue(chain)) chain.steps.push({ remove: ["_id"] });
  const keepsDeleted = chain.sink.isKeyed && !chain.sink.deletes && !chain.ignoresDeletes;
  const [maxRecords, linger] = [count(settings, "batch.size"), count(settings, "linger.ms")];
  const spec = {
    source: { kafka: { ...kafka, idFromKey: idExpression === undefined || undefined } },
    transforms: unlessEmpty([...(keepsDeleted ? [{ filter: "!meta.tombstone" }] : []), ...chain.steps]),
    target: { ...target, ...indexOf(settings, chain), idExpression },
    onError,
    replicas: count(settings, "tasks.max"),
    batch: (maxRecords ?? linger) && { maxRecords, maxWait: linger && `${linger}ms` },
  };
  reportRest(settings);
  settings.conversion.add("StreamIngest", "", settings.line, spec);
}
