// The fields that every sync shares.
import { z } from "zod";
import { embeddingCounters } from "./embed.ts";
import { byteSize, openObject, resourceName } from "./fields.ts";
import { outputCounters } from "./outputs.ts";
import { requestResults, requests } from "./requests.ts";
import { type Column, commonStatus } from "./resource.ts";
import { target } from "./target.ts";
import { transforms } from "./transforms.ts";

const batch = z.strictObject({
  maxBytes: byteSize.default("2Mi").describe("Source bytes after which a batch is sent."),
  maxRecords: z.int().min(1).max(100_000).default(20_000).describe("Records after which a batch is sent."),
  concurrency: z.int().min(1).max(32).default(3).describe("Batches in flight per pod."),
});

const quantities = z.record(z.string(), z.union([z.string(), z.int()]));

const worker = z.strictObject({
  resources: z
    .strictObject({
      requests: quantities.optional().describe("What each pod reserves."),
      limits: quantities.optional().describe("What each pod may use."),
    })
    .optional()
    .describe(
      "CPU and memory. The default requests 100m and 256Mi. Without a memory limit, it is 1Gi or twice the request, whichever is more.",
    ),
  nodeSelector: z.record(z.string(), z.string()).optional().describe("As in a pod spec."),
  tolerations: z.array(openObject).max(50).optional().describe("As in a pod spec."),
  affinity: openObject.optional().describe("As in a pod spec."),
  priorityClassName: z.string().max(253).optional().describe("As in a pod spec."),
});

export const syncFields = {
  transforms,
  target,
  onError: z
    .enum(["DeadLetter", "Stall"])
    .default("DeadLetter")
    .describe("Whether a bad record is stored as a dead letter or stops the sync."),
  maxFailedPercent: z
    .int()
    .min(0)
    .max(100)
    .default(90)
    .describe(
      "The share of bad records past which the sync stalls rather than store more dead letters. It does not apply to HTTP and Fluentd.",
    ),
  batch: batch.prefault({}).describe("The size and number of bulk requests."),
  maxRecordsPerSecond: z
    .int()
    .min(1)
    .optional()
    .describe("The most records that all pods together read in a second. By default there is no limit."),
  requests,
  suspend: z.boolean().default(false).describe("Stops the pods. Their position is kept."),
  worker: worker.optional().describe("Resources and placement of the pods."),
};

export const stateField = z
  .strictObject({ connection: resourceName.describe("An Elasticsearch Connection.") })
  .optional();

export const counters = z.object({
  read: z.int().describe("Records read; the sum of the other four."),
  written: z.int().describe("Records indexed, merged or deleted."),
  superseded: z.int().describe("Records that lost to a newer or, under Create, an existing document."),
  filtered: z.int().describe("Records that a filter dropped."),
  deadLettered: z.int().describe("Records stored as dead letters."),
  outputs: z.record(z.string(), outputCounters).optional().describe("Each output's own counters, by its name."),
  embeddings: embeddingCounters.optional().describe("What the `embed` steps have paid for, and what they have not."),
});

const load = z.object({
  id: z.string().describe("Changes whenever the sync starts over."),
  cause: z
    .enum(["FirstLoad", "SpecChanged", "TargetReplaced", "TargetRestored", "StateLost", "FilesChanged", "Reset"])
    .describe("Why it began."),
  startTime: z.string().describe("When it began."),
});

const reasonCount = z.object({
  reason: z.string().describe("Why they were rejected."),
  count: z.int().describe("How many."),
  newestTime: z.string().describe("When the newest was read."),
});

const deadLetterCounts = z.object({
  count: z.int().describe("All of them."),
  reasons: z.array(reasonCount).describe("The twenty commonest reasons."),
  sync: z.string().describe("The `sync` field of these letters in their index."),
  basis: z.string().describe("A digest of the status that they were counted at."),
});

const recent = z.object({
  read: z.int().describe("How many records."),
  deadLettered: z.number().describe("About how many of them are dead letters."),
});

const deletedIndices = z.object({
  count: z.int().describe("How many."),
  recreated: z.array(z.string()).describe("The last ten of those that a late record has made again."),
});

const sample = z.object({
  read: z.int().describe("`counters.read` at that moment."),
  time: z.string().describe("The moment."),
});

export const throughput = z
  .object({
    recordsPerSecond: z.int().describe("Records read in a second, over the last few seconds."),
    sample: sample.optional().describe("What the next rate is measured from. Absent while idle."),
  })
  .describe("How fast records flow.");

const stepInput = z.object({
  step: z.string().describe("The step that uses it."),
  sha256: z
    .string()
    .optional()
    .describe("The SHA-256 of the version in use, as its Connection holds it. A key has none."),
  problem: z
    .string()
    .optional()
    .describe("Why the worker cannot tell that this version is the newest, or load a newer."),
});

export const stepInputs = z
  .array(stepInput)
  .optional()
  .describe("The data files and keys that running workers use. A step is listed again for each pod that differs.");

export const syncStatus = commonStatus.extend({
  counters: counters.optional().describe("Totals of the current load, as of the last checkpoint."),
  load: load.optional().describe("The current pass over the source from its beginning."),
  deadLetters: deadLetterCounts.optional().describe("The dead letters that are stored now, from any load."),
  recent: recent.optional().describe("About the last 10,000 records. Absent while none of them is a dead letter."),
  deletedIndices: deletedIndices
    .optional()
    .describe("Computed or dated indices that were deleted after this load wrote to them."),
  outdatedVectors: z.int().optional().describe("Documents whose vector is from another model than the spec names."),
  requests: requestResults,
  stepInputs,
});

export const PERCENT_COLUMN: Column = { name: "Percent", type: "integer", jsonPath: ".status.progress.percent" };

const counterColumn = (name: string, field: string): Column => ({
  name,
  type: "integer",
  jsonPath: `.status.${field}`,
});

export const EXPORT_COLUMNS = [
  counterColumn("Read", "counters.read"),
  counterColumn("Written", "counters.written"),
  counterColumn("Filtered", "counters.filtered"),
];

/** Read is the sum of the next four. Dead counts the dead letters that are stored now, as `tributary status` does. */
export const COUNTER_COLUMNS: Column[] = [
  ...EXPORT_COLUMNS,
  counterColumn("Superseded", "counters.superseded"),
  counterColumn("Rejected", "counters.deadLettered"),
  counterColumn("Dead", "deadLetters.count"),
  { name: "Degraded", type: "string", jsonPath: '.status.conditions[?(@.type=="Degraded")].reason' },
];

export type SyncSpec = z.output<z.ZodObject<typeof syncFields>>;
export type BatchSpec = z.output<typeof batch>;
export type WorkerSpec = z.output<typeof worker>;
export type Counters = z.output<typeof counters>;
export type StepInputStatus = z.output<typeof stepInput>;
export type Load = z.output<typeof load>;

export type DeadLetterCounts = z.output<typeof deadLetterCounts>;
export type Throughput = z.output<typeof throughput>;
export type SyncStatus = z.output<typeof syncStatus>;

export const schedule = z.strictObject({
  cron: z.string().min(1).max(128).describe("A cron expression, or a name such as @hourly."),
  timeZone: z.string().max(64).default("UTC").describe("The zone that it is read in."),
});

export type ScheduleSpec = z.output<typeof schedule>;
