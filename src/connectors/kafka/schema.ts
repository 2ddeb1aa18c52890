import { z } from "zod";
import { type Endpoint, login, secretValue, tls } from "../../api/connection.ts";
import { exactlyOne, expression, resourceName, withRules } from "../../api/fields.ts";
import { bodyExpression, textField } from "../fields.ts";
import type { SchemaRegistryEndpoint } from "../schema-registry/connector.ts";

export const kafkaConnection = z
  .strictObject({
    brokers: z
      .array(
        z
          .string()
          .max(300)
          .regex(/^(\[[0-9a-fA-F:.]+\]|[^\s:/,@]+):[0-9]{1,5}$/, "must be one host:port, with no scheme"),
      )
      .min(1)
      .max(32)
      .describe("Brokers to discover the cluster from, as `host:port`."),
    sasl: z
      .strictObject({
        mechanism: z.enum(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]).describe("How to log in."),
        username: login.username.unwrap().describe("The user to log in as."),
        password: secretValue.describe("That user's password."),
      })
      .optional()
      .describe("The login, if the brokers want one."),
    tls: tls.optional().describe("Turns TLS on. Leave it empty, as `{}`, to trust the system's certificates."),
  })
  .describe("A Kafka cluster.");

const topicName = z.string().regex(/^[-._a-zA-Z0-9]{1,249}$/, "must be a Kafka topic name");

export const kafkaOutput = z
  .strictObject({
    connection: resourceName.describe("The Kafka Connection."),
    topic: topicName.describe("The topic, which must exist."),
    keyExpression: expression.optional().describe("Gives the key. The default is the document's id."),
    bodyExpression,
  })
  .describe("A Kafka topic.");

const REGISTERED_FORMATS = ["avro", "protobuf", "jsonSchema"] as const;
const messageFormat = z.enum(["json", "text", ...REGISTERED_FORMATS]);

/** A format whose messages name their schema in a registry. */
export type RegisteredFormat = (typeof REGISTERED_FORMATS)[number];
export const isRegistered = (format: string): format is RegisteredFormat =>
  REGISTERED_FORMATS.some((each) => each === format);

export const kafkaSource = withRules(
  z.strictObject({
    connection: resourceName.describe("The Kafka Connection."),
    topics: z.array(topicName).min(1).max(1000).optional().describe("The topics to read."),
    topicPattern: z.string().min(1).max(1024).optional().describe("An RE2 pattern that whole topic names must match."),
    group: z
      .string()
      .min(1)
      .max(255)
      .optional()
      .describe("The consumer group. The default is `tributary.INSTALLATION.NAMESPACE.NAME`."),
    startFrom: z
      .string()
      .max(64)
      .default("earliest")
      .describe(
        "Where to begin if the group has no offsets: `earliest`, `latest`, or a time such as 2026-01-31T00:00:00Z.",
      ),
    valueFormat: messageFormat.default("json").describe("How values are decoded."),
    keyFormat: messageFormat.optional().describe("How keys are decoded: as text, or as values are under `envelope`."),
    textField,
    unwrapSchema: z
      .boolean()
      .optional()
      .describe("Takes JSON values out of Kafka Connect's `{schema, payload}`, as `envelope` always does."),
    timeFormat: z
      .enum(["ISO8601", "Number"])
      .optional()
      .describe("How a schema's dates and times are indexed: as text, the default, or as Kafka Connect's counts."),
    schemaRegistry: resourceName
      .optional()
      .describe("The schema registry's Connection, for Avro, Protobuf and JSON Schema."),
    envelope: z.enum(["Debezium"]).optional().describe("Unwraps change events, and applies their deletes."),
    idFromKey: z
      .boolean()
      .optional()
      .describe("Takes the document's id from the key. It is the default under `envelope`."),
  }),
  exactlyOne("topics", "topicPattern"),
).describe("Kafka topics.");

export type KafkaEndpoint = Endpoint<typeof kafkaConnection>;
export type KafkaOutputSpec = z.output<typeof kafkaOutput>;
export type KafkaSourceSpec = z.output<typeof kafkaSource>;

export type TimeFormat = KafkaSourceSpec["timeFormat"];

export interface KafkaEndpoints {
  kafka: KafkaEndpoint;
  schemaRegistry?: SchemaRegistryEndpoint;
}

/** A source's spec, with what follows from the sync's name and target. */
export interface KafkaPlan extends KafkaSourceSpec {
  group: string;
  /** Whether a message's key names its document. */
  isKeyed: boolean;
  /** Whether a tombstone deletes that document, which Create cannot. */
  tombstonesDelete: boolean;
  /** Whether each message is the whole of its key's latest state. */
  isState: boolean;
  /** Keeps apart the default ids of two syncs that read one topic into one index. */
  scope: string;
}
