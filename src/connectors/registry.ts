import type { Endpoint } from "../api/connection.ts";
import { amqp } from "./amqp/connector.ts";
import { azureBlob } from "./azure-blob/connector.ts";
import type { Connector } from "./connector.ts";
import { consoleOutput } from "./console/connector.ts";
import { elasticsearch } from "./elasticsearch/connector.ts";
import { feed } from "./feed/connector.ts";
import { fluentd } from "./fluentd/connector.ts";
import { folder } from "./folder/connector.ts";
import { hashKey } from "./hash-key/connector.ts";
import { hdfs } from "./hdfs/connector.ts";
import { hive } from "./hive/connector.ts";
import { icebergRest } from "./iceberg-rest/connector.ts";
import { jdbc } from "./jdbc/connector.ts";
import { kafka } from "./kafka/connector.ts";
import { listener } from "./listener/connector.ts";
import { mail } from "./mail/connector.ts";
import { s3 } from "./s3/connector.ts";
import { schemaRegistry } from "./schema-registry/connector.ts";
import { Variants } from "./variants.ts";
import { web } from "./web/connector.ts";

/** Every connector, in the order of their fields in the CRDs. */
const connectors = [
  elasticsearch,
  hdfs,
  s3,
  azureBlob,
  hive,
  icebergRest,
  jdbc,
  kafka,
  schemaRegistry,
  amqp,
  web,
  mail,
  listener,
  fluentd,
  feed,
  consoleOutput,
  folder,
  hashKey,
];

const holdsFiles = ({ connection }: Connector): number => Number(connection !== undefined && "store" in connection);

export const connectionTypes = new Variants("connection", connectors);
export const sourceTypes = new Variants("source", connectors);
// Among a sync's outputs, the CRDs list files last.
export const outputTypes = new Variants(
  "output",
  connectors.toSorted((first, second) => holdsFiles(first) - holdsFiles(second)),
);

type Offered<Slot extends keyof Connector> = Extract<(typeof connectors)[number], Record<Slot, unknown>>[Slot];
type UsedBy<Type> = Type extends { connections(spec: never): infer Names } ? keyof Names : never;
type UsedTypes = UsedBy<Offered<"source"> | Offered<"output">>;

/** The endpoint of a Connection, by the name of its type. */
export type Endpoints = { [Type in Offered<"connection"> as Type["name"]]: Endpoint<Type["schema"]> };

/** Connections' names, by type. It fails to compile if a source or an output uses a type that no connector has. */
export type NamesByType<Type extends keyof Endpoints = UsedTypes> = Partial<Record<Type, string>>;
