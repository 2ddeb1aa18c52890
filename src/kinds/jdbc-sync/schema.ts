import { z } from "zod";
import { duration } from "../../api/fields.ts";
import type { Kind, ResourceOf } from "../../api/resource.ts";
import { COUNTER_COLUMNS, PERCENT_COLUMN, syncStatus, throughput } from "../../api/sync.ts";
import { replaceableTarget } from "../../api/target.ts";
import { cursorStatus, logStatus, sqlSource, tableStatus } from "../../connectors/jdbc/schema.ts";
import { syncFieldsWithOutputs } from "../sync/schema.ts";

const reconcile = z.strictObject({
  enabled: z
    .boolean()
    .default(true)
    .describe("Whether sweeps run. Under `capture: Log`, those that a change calls for always do."),
  interval: duration
    .optional()
    .describe(
      "The pause between sweeps: 5m by default, 10s when there are no `changes`, and 6h when the log shows every change.",
    ),
  maxDocumentsPerSecond: z.int().min(1).default(5000).describe("How fast a sweep may go."),
  maxDeletePercent: z
    .int()
    .min(0)
    .max(100)
    .default(25)
    .describe("The share of documents that a sweep, or one transaction, may delete without approval."),
  approveDeletes: z
    .string()
    .max(64)
    .optional()
    .describe("The token that status gives when a sweep wants to delete more."),
});

const spec = z.strictObject({
  source: sqlSource.describe("The rows to read."),
  ...syncFieldsWithOutputs,
  target: replaceableTarget,
  approveLoad: z
    .string()
    .max(64)
    .optional()
    .describe(
      "Under `mode: Replace`, the `status.load.id` that may be swapped in although over 1% of its rows were rejected.",
    ),
  reconcile: reconcile.prefault({}).describe("The sweep that compares the index with the database, and repairs it."),
});

const sweep = z.object({
  startTime: z.string().describe("When it began."),
  finishTime: z.string().optional().describe("When it ended."),
  compared: z.int().describe("Documents that the query gave."),
  missing: z.int().describe("Those that the index lacked, and were written."),
  differing: z.int().describe("Those that the index held with other content, and were written."),
  deleted: z.int().describe("Documents that the query no longer gives, and were deleted."),
  alwaysDiffering: z
    .array(z.string())
    .optional()
    .describe("Where most documents differed: the fields in which all of those did."),
});

const progress = z.object({
  rowsDone: z.int().describe("Rows read."),
  rowsEstimated: z.int().describe("The database's estimate of the query's rows."),
  percent: z.int().describe("The one as a share of the other; 100 only once the load is complete."),
});

const status = syncStatus.extend({
  progress: progress.optional().describe("How far the load is."),
  throughput: throughput.optional(),
  cursors: z.array(cursorStatus).optional().describe("One per entry of `changes`."),
  log: logStatus.optional().describe("Under `capture: Log`, how the log is followed."),
  tables: z
    .array(tableStatus)
    .optional()
    .describe("How each table under the query is followed. Under `capture: Poll`, only those that no cursor watches."),
  inSyncAsOf: z
    .string()
    .optional()
    .describe("Every change made before this time is in the index or is a dead letter, hard deletes included."),
  staleDocuments: z
    .int()
    .optional()
    .describe("Documents that stay as they were, because the latest form of their rows was rejected."),
  sweep: sweep.optional().describe("The sweep that is under way."),
  lastSweep: sweep.optional().describe("The last complete sweep, and what it repaired."),
});

export const jdbcSyncKind: Kind<z.output<typeof spec>, z.output<typeof status>> = {
  kind: "JdbcSync",
  plural: "jdbcsyncs",
  shortNames: ["jdbc"],
  description: "Keeps an index in step with a SQL query, folding joined rows into documents.",
  spec,
  status,
  columns: [
    PERCENT_COLUMN,
    ...COUNTER_COLUMNS,
    // The log's, or else the first cursor's.
    { name: "Lag", type: "integer", jsonPath: ".status..lagSeconds" },
  ],
};

export type JdbcSync = ResourceOf<typeof jdbcSyncKind>;
export type JdbcSyncStatus = z.output<typeof status>;
export type ReconcileSpec = z.output<typeof reconcile>;
export type SweepReport = z.output<typeof sweep>;
