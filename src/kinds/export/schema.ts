import { z } from "zod";
import {
  atMostOne,
  byteSize,
  duration,
  fieldName,
  hdfsPath,
  openObject,
  resourceName,
  withRules,
} from "../../api/fields.ts";
import { exportedFormat } from "../../api/format.ts";
import type { Action } from "../../api/requests.ts";
import { requestResults, triggerRequest } from "../../api/requests.ts";
import { commonStatus, type Kind, type ResourceOf } from "../../api/resource.ts";
import { EXPORT_COLUMNS, PERCENT_COLUMN, schedule, stateField, stepInputs, syncFields } from "../../api/sync.ts";
import { refused } from "../../core/fault.ts";
import { hiveTarget } from "../../tables/hive/schema.ts";
import { STARTS_A_RUN } from "../sync/requests/describe.ts";

export const METADATA_FIELDS = ["_id", "_index", "_routing", "_version"] as const;

const PATTERN = String.raw`[^A-Z\\/?"<>|,#:\s_+-][^A-Z\\/?"<>|,#:\s]*`;
const SCALAR = String.raw`(string|boolean|int|bigint|double|timestamp|decimal\([1-9][0-9]?,[0-9]{1,2}\))`;

const source = withRules(
  z.strictObject({
    connection: resourceName.describe("The Elasticsearch Connection."),
    index: z
      .string()
      .max(1024)
      .regex(new RegExp(`^${PATTERN}(,${PATTERN})*$`), "must be lower-case names or patterns with *, between commas")
      .describe("An index, alias, data stream or pattern, or several between commas."),
    query: openObject.optional().describe("Query DSL. By default every document is exported."),
    queryString: z.string().min(1).max(16_384).optional().describe("A query such as `status:500 AND host:web*`."),
    missingIndex: z
      .enum(["Wait", "Empty"])
      .default("Wait")
      .describe("Whether a name that matches no index holds the run up, or counts as an empty index."),
    metadata: z.array(z.enum(METADATA_FIELDS)).max(4).default([]).describe("Metadata to add to each document."),
    arrayFields: z
      .array(fieldName)
      .max(1000)
      .default([])
      .describe("The fields that hold arrays, which a mapping does not tell. For Parquet and Hive text."),
    allowPartialSource: z
      .boolean()
      .optional()
      .describe("Exports an index whose `_source` is filtered, synthetic or derived, as the server gives it."),
    pageSize: z.int().min(1).max(10_000).default(10_000).describe("The most hits that one request asks for."),
    keepAlive: duration.default("10m").describe("How long the point in time outlives its last use."),
  }),
  atMostOne("query", "queryString"),
);

const column = z.strictObject({
  name: fieldName.describe("The column's name."),
  from: fieldName.optional().describe("A dotted field name, or metadata such as `_id`. Defaults to `name`."),
  type: z
    .string()
    .max(32)
    .regex(
      new RegExp(`^(${SCALAR}|array<${SCALAR}>)$`),
      "must be string, boolean, int, bigint, double, timestamp, decimal(38,9) or an array<> of one",
    )
    .optional()
    .describe("A Hive type, in place of the mapping's. `string` takes any value, and an object or array as JSON."),
});

const target = z.strictObject({
  connection: resourceName.describe("An HDFS, S3 or Azure Connection, or under `tributary run` a folder Connection."),
  path: hdfsPath.describe("The folder that each run replaces."),
  format: exportedFormat.prefault({}).describe("How files are written; JSON lines by default."),
  columns: z.array(column).min(1).max(10_000).optional().describe("What to write, in order. By default, every field."),
  compression: z
    .enum(["none", "gzip", "zstd", "snappy"])
    .optional()
    .describe("The codec. Only Parquet takes snappy, which is its default; the others default to none."),
  hive: hiveTarget.optional().describe("Registers the folder as an external Hive table."),
  maxFileSize: byteSize.default("128Mi").describe("The size at which a file is completed."),
});

const spec = z.strictObject({
  source: source.describe("The documents to export."),
  transforms: syncFields.transforms,
  target: target.describe("The files to write."),
  state: stateField.describe("Where the state is kept, if not on the source's cluster."),
  parallelism: z.int().min(1).max(256).default(1).describe("How many pods share a run, with one slice each."),
  schedule: schedule.optional().describe("When to export again. Without it the sync runs once."),
  maxRecordsPerSecond: syncFields.maxRecordsPerSecond,
  requests: triggerRequest,
  suspend: syncFields.suspend,
  worker: syncFields.worker,
});

const counters = z.object({
  read: z.int().describe("Hits read; the sum of the other four."),
  written: z.int().describe("Records written."),
  superseded: z.int().describe("Always 0."),
  filtered: z.int().describe("Hits that a filter dropped."),
  deadLettered: z.int().describe("Always 0, since a bad record fails the run."),
});

const progress = z.object({
  hitsDone: z.int().describe("Hits read, those of unfinished files included."),
  hitsTotal: z.int().describe("Hits in the point in time."),
  percent: z.int().describe("`hitsDone` as a share of `hitsTotal`."),
  recordsPerSecond: z.int().describe("The run's average rate."),
});

const run = z.object({
  number: z.int().describe("Counts up from 1."),
  startTime: z.string().describe("When it began."),
  finishTime: z.string().optional().describe("When it ended."),
});

const published = z.object({
  path: z.string().describe("Its folder."),
  snapshotTime: z.string().describe("The moment that it shows."),
  records: z.int().describe("Records in it."),
  files: z.int().describe("Data files in it."),
  bytes: z.int().describe("Their stored size."),
});

const status = commonStatus.extend({
  counters: counters.optional().describe("Totals of the latest run, as of its last completed files."),
  progress: progress.optional().describe("How far the latest run is."),
  run: run.optional().describe("The latest run."),
  published: published.optional().describe("The latest complete export."),
  requests: requestResults,
  stepInputs,
  nextRunTime: z.string().optional().describe("When the next run starts."),
});

export const esToHdfsSyncKind: Kind<z.output<typeof spec>, z.output<typeof status>> = {
  kind: "EsToHdfsSync",
  plural: "estohdfssyncs",
  shortNames: ["es2h"],
  description: "Exports a query's hits to files on HDFS, once or on a schedule.",
  spec,
  status,
  columns: [
    PERCENT_COLUMN,
    ...EXPORT_COLUMNS,
    { name: "Rate", type: "integer", jsonPath: ".status.progress.recordsPerSecond", priority: 1 },
    { name: "Next-Run", type: "string", jsonPath: ".status.nextRunTime", priority: 1 },
  ],
};

export type EsToHdfsSync = ResourceOf<typeof esToHdfsSyncKind>;
export type EsToHdfsSyncStatus = z.output<typeof status>;
export type ColumnSpec = z.output<typeof column>;
export type Published = z.output<typeof published>;

/** What a one-off request would do, in words. */
export function describeRequest(_sync: unknown, action: Action): string {
  if (action === "trigger") return STARTS_A_RUN;
  throw refused("An export keeps no position and no dead letters. Trigger it to export everything again.");
}
