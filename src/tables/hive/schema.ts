import { z } from "zod";
import { expression, resourceName } from "../../api/fields.ts";

export const tableReference = {
  connection: resourceName.describe("The Hive Connection."),
  table: z
    .string()
    .max(257)
    .regex(/^(\w+\.)?\w+$/, "must be a name, or database.name")
    .describe("The table, as `name` or `database.name`."),
};

const fileSystem = z
  .string()
  .max(300)
  .regex(/^(hdfs|viewfs|s3[an]?|gs|abfss?|wasbs?):\/\/[^\s/]+$/, "must be such as hdfs://namenode:8020 or s3a://bucket")
  .optional();

export const hiveSource = z.strictObject({
  ...tableReference,
  partitionFilter: expression
    .optional()
    .describe("Reads only the partitions for which this is true; their columns are in `doc`."),
  fileSystem: fileSystem.describe("What Hive calls the Connection's cluster or bucket, if that goes by another name."),
});

export const hiveTarget = z.strictObject({
  ...tableReference,
  fileSystem: fileSystem.describe(
    "What Hive calls the cluster or bucket. By default, what the database's location does.",
  ),
});

export type HiveSourceSpec = z.output<typeof hiveSource>;

export type HiveTargetSpec = z.output<typeof hiveTarget>;
