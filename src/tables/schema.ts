import { z } from "zod";
import { exactlyOne, hdfsPath, resourceName, together, withRules } from "../api/fields.ts";

const tableName = z
  .string()
  .max(1024)
  .regex(/^[^.]+(\.[^.]+)+$/, "must be namespace.name");

const fileSystem = z
  .string()
  .max(300)
  .regex(/^[a-z][a-z0-9]*:\/\/[^\s/]+$/, "must be such as hdfs://namenode:8020")
  .optional()
  .describe("What the table calls the source Connection's cluster, if its NameNode goes by another name.");

export const icebergSource = withRules(
  z.strictObject({
    catalog: resourceName.optional().describe("A Connection of the type `icebergRest` or `hive`."),
    table: tableName.optional().describe("The table in that catalog, as `namespace.name`. Namespaces may be nested."),
    path: hdfsPath.optional().describe("For a table with no catalog: its folder, or one of its metadata files."),
    guessVersion: z
      .boolean()
      .optional()
      .describe("With the `path` of a table that a catalog manages: reads its newest metadata, committed or not."),
    ref: z.string().min(1).max(256).optional().describe("A branch or a tag to follow, in place of `main`."),
    fileSystem,
  }),
  exactlyOne("table", "path"),
  together("catalog", "table"),
).describe("An Iceberg table, whose current snapshot the index mirrors.");

export const deltaSource = withRules(
  z.strictObject({
    catalog: resourceName.optional().describe("A Connection of the type `hive`."),
    table: tableName.optional().describe("The table in that metastore, as `database.name`."),
    path: hdfsPath.optional().describe("The table's folder, which holds `_delta_log`."),
    fileSystem,
  }),
  exactlyOne("table", "path"),
  together("catalog", "table"),
).describe("A Delta table, whose latest version the index mirrors.");

export type IcebergSourceSpec = z.output<typeof icebergSource>;
export type DeltaSourceSpec = z.output<typeof deltaSource>;

export interface TableSource {
  iceberg?: IcebergSourceSpec;
  delta?: DeltaSourceSpec;
}
