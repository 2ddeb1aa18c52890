import { z } from "zod";
import { byteSize, exactlyOne, hdfsPath, resourceName, withRules } from "../../api/fields.ts";
import { format, hiveColumn } from "../../api/format.ts";
import type { Kind, ResourceOf } from "../../api/resource.ts";
import { COUNTER_COLUMNS, counters, PERCENT_COLUMN, schedule, syncStatus } from "../../api/sync.ts";
import { replaceableTarget } from "../../api/target.ts";
import { hiveSource } from "../../tables/hive/schema.ts";
import { deltaSource, icebergSource } from "../../tables/schema.ts";
import { syncFieldsWithOutputs } from "../sync/schema.ts";

const source = z.strictObject({
  connection: resourceName.describe(
    "The Connection that holds the files: HDFS, S3 or Azure, or under `tributary run` a folder.",
  ),
  path: hdfsPath.optional().describe("A file, a folder or a glob. Folders are read with everything below them."),
  hive: hiveSource.optional().describe("A Hive table, in place of `path`, `format` and `partitionColumns`."),
  iceberg: icebergSource.optional().describe("An Iceberg table, whose current snapshot the index mirrors."),
  delta: deltaSource.optional().describe("A Delta table, whose current version the index mirrors."),
  format: format
    .prefault({})
    .describe("How files are read. By default Parquet, ORC and Avro are recognised, and the rest is JSON lines."),
  partitionColumns: z
    .array(hiveColumn)
    .max(64)
    .optional()
    .describe(
      "The `key=value` folders that become columns. By default all do, as text, for Parquet, ORC, Avro and Hive text, and none for other formats.",
    ),
  timeZone: z.string().max(64).optional().describe("The zone of timestamps that have none. The default is UTC."),
  waitForSuccess: z
    .boolean()
    .optional()
    .describe("Whether files are read only once their folder has a `_SUCCESS` file."),
  splitSize: byteSize.default("16Mi").describe("The size of the pieces in which large files are shared among pods."),
  onFileReplaced: z
    .enum(["Replace", "Keep"])
    .default("Replace")
    .describe(
      "Whether the documents of an overwritten file or a rewritten partition are deleted once its successor is loaded.",
    ),
});

const spec = z.strictObject({
  source: withRules(source, exactlyOne("path", "hive", "iceberg", "delta")).describe("The files or the table to read."),
  ...syncFieldsWithOutputs,
  target: replaceableTarget,
  approveLoad: z
    .string()
    .max(128)
    .optional()
    .describe(
      "Under `mode: Replace`, the `status.load.id` that may be swapped in although over 1% of it was rejected.",
    ),
  parallelism: z.int().min(1).max(256).default(1).describe("How many pods share a run."),
  schedule: schedule.optional().describe("When to look for new and changed files. Without it the sync runs once."),
});

const progress = z.object({
  filesDone: z.int().describe("Files read to their end."),
  filesTotal: z.int().describe("New and changed files in this run."),
  bytesDone: z.int().describe("Stored bytes read."),
  bytesTotal: z.int().describe("Stored bytes to read."),
  percent: z.int().describe("`bytesDone` as a share of `bytesTotal`."),
  recordsPerSecond: z.int().describe("The run's average rate."),
  estimatedFinishTime: z.string().optional().describe("When the run will end at that rate."),
});

const run = z.object({
  number: z.int().describe("Counts up from 1."),
  startTime: z.string().describe("When it began."),
  finishTime: z.string().optional().describe("When it ended."),
  counters: counters.describe("This run's share of the counters."),
});

const snapshot = z.object({
  id: z.string().optional().describe("Iceberg's snapshot id, or Delta's version. Absent before the first commit."),
  commitTime: z.string().optional().describe("When it was committed."),
});

const status = syncStatus.extend({
  progress: progress.optional().describe("How far the latest run is."),
  run: run.optional().describe("The latest run."),
  snapshot: snapshot
    .optional()
    .describe("The table's snapshot that the index equals, apart from `pendingSnapshot`'s changes."),
  pendingSnapshot: snapshot.optional().describe("The snapshot that is being loaded, or that could not be."),
  lastSuccessTime: z.string().optional().describe("When a run last ended with every file read."),
  nextRunTime: z.string().optional().describe("When the schedule next starts a run."),
});

export const hdfsToEsSyncKind: Kind<z.output<typeof spec>, z.output<typeof status>> = {
  kind: "HdfsToEsSync",
  plural: "hdfstoessyncs",
  shortNames: ["h2es"],
  description: "Loads files or a table into an index, once or on a schedule.",
  spec,
  status,
  columns: [
    PERCENT_COLUMN,
    ...COUNTER_COLUMNS,
    { name: "Rate", type: "integer", jsonPath: ".status.progress.recordsPerSecond", priority: 1 },
    { name: "Snapshot", type: "string", jsonPath: ".status.snapshot.id", priority: 1 },
    { name: "Next-Run", type: "string", jsonPath: ".status.nextRunTime", priority: 1 },
  ],
};

export type HdfsToEsSync = ResourceOf<typeof hdfsToEsSyncKind>;
export type HdfsToEsSyncStatus = z.output<typeof status>;
