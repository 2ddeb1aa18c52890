import { z } from "zod";
import { duration, exactlyOne, withRules } from "../../api/fields.ts";
import type { Kind, ResourceOf } from "../../api/resource.ts";
import { COUNTER_COLUMNS, stateField, syncFields, syncStatus, throughput } from "../../api/sync.ts";
import { sourceTypes } from "../../connectors/registry.ts";
import { syncFieldsWithOutputs } from "../sync/schema.ts";

const spec = withRules(
  z.strictObject({
    source: sourceTypes.oneOf({}).describe("The stream to read."),
    ...syncFieldsWithOutputs,
    target: syncFields.target.optional(),
    state: stateField.describe("Where to keep the position when there is no `target`."),
    batch: syncFields.batch
      .unwrap()
      .extend({
        maxWait: duration
          .optional()
          .describe("How long a record may wait for others: 250ms, or up to 10ms where its sender waits too."),
      })
      .prefault({})
      .describe("The size and number of bulk requests."),
    replicas: z.int().min(0).max(64).default(1).describe("How many pods share the stream. A feed has at most one."),
  }),
  exactlyOne("target", "state"),
);

const cursor = z.object({
  name: z.string().describe("A topic and partition, or `feed`."),
  value: z.string().optional().describe("The next offset to read, or an API's cursor."),
  lag: z.int().optional().describe("Offsets between that and the end."),
});

const status = syncStatus.extend({
  lag: z.int().optional().describe("Kafka offsets, or queued messages, not yet read. Absent when unknown."),
  throughput: throughput.optional(),
  partitions: z.int().optional().describe("How many partitions are read."),
  cursors: z.array(cursor).optional().describe("The ten partitions that lag most, or a feed's cursor."),
  note: z.string().optional().describe("The last thing that happened to the source, such as a reset of its offsets."),
  address: z.string().optional().describe("Where senders reach the Service."),
  replicas: z.int().optional().describe("The pods that exist."),
  selector: z.string().optional().describe("Their labels, for an autoscaler."),
});

export const streamIngestKind: Kind<z.output<typeof spec>, z.output<typeof status>> = {
  kind: "StreamIngest",
  plural: "streamingests",
  shortNames: ["ingest"],
  description: "Reads Kafka, RabbitMQ, HTTP, Fluentd or a feed into an index.",
  spec,
  status,
  scalable: true,
  columns: [...COUNTER_COLUMNS, { name: "Lag", type: "integer", jsonPath: ".status.lag" }],
};

export type StreamIngest = ResourceOf<typeof streamIngestKind>;
export type StreamIngestStatus = z.output<typeof status>;
