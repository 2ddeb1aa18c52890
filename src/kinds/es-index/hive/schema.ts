import { z } from "zod";
import { httpUrl } from "../../../api/connection.ts";
import { fieldName } from "../../../api/fields.ts";
import { excerpt, invalidSpec } from "../../../core/fault.ts";
import { tableReference } from "../../../tables/hive/schema.ts";

export const liveTable = z
  .strictObject({
    ...tableReference,
    columnNames: z
      .record(z.string(), z.string().regex(/^[a-z][a-z0-9_]{0,119}$/, "must be lower-case letters, digits and _"))
      .optional()
      .describe("Hive's name for a field, or for `_id`. A field inside an object goes by the last part of its name."),
    arrayFields: z
      .array(fieldName)
      .max(1000)
      .optional()
      .describe("The fields that hold arrays, which a mapping does not tell."),
    urls: z
      .array(httpUrl)
      .min(1)
      .max(32)
      .optional()
      .describe("Where Hive reaches Elasticsearch, if not at the Connection's URLs."),
    properties: z
      .record(z.string(), z.string().max(4000))
      .optional()
      .describe("Further `es.` settings of ES-Hadoop, as table properties. Passwords are refused."),
  })
  .describe("Keeps a Hive table that reads and writes this index through Elastic's storage handler.");

export const liveTableStatus = z
  .object({
    connection: z.string().describe("The Hive Connection."),
    table: z.string().describe("The table, as `database.name`."),
    columns: z.int().describe("How many columns it has."),
    omitted: z.array(z.string()).optional().describe("The first 20 fields that have no column, each with the reason."),
  })
  .describe("The Hive table that this resource keeps.");

export type LiveTableSpec = z.output<typeof liveTable>;
export type LiveTableStatus = z.output<typeof liveTableStatus>;

/** Whoever can describe a table can read its properties. */
const HOLDS_SECRET = /\.pass(word)?$|\.header\.|api.?key|token|secret/i;
/** These decide which index is reached and how its fields become columns. */
const MANAGED =
  /^es\.(resource|nodes$|nodes\.path\.prefix|net\.ssl$|index\.auto\.create|(in|out)put\.json|mapping\.(names|id$|date\.rich|include|exclude)|read\.(metadata|source\.filter|unmapped|field\.(include|exclude|as\.array)))/;

export function checkLiveTable({ properties = {}, columnNames = {} }: LiveTableSpec, alias: string): void {
  if (/[{}]/.test(alias)) throw invalidSpec("spec.hive", `ES-Hadoop would take the name "${alias}" for a pattern.`);
  for (const [name, value] of Object.entries(properties)) {
    const path = `spec.hive.properties.${excerpt(name, 100)}`;
    if (!/^es(\.[-\w]+)+$/.test(name) || name.length > 256) {
      throw invalidSpec(path, "must be a setting such as es.batch.size.entries.");
    }
    if (HOLDS_SECRET.test(name) || /\/\/[^/\s]*@/.test(value)) {
      throw invalidSpec(
        path,
        "may hold a secret. SET it in the Hive session, or put it in the keystore of es.keystore.location.",
      );
    }
    if (MANAGED.test(name)) throw invalidSpec(path, "follows from the rest of the spec, and cannot be set.");
  }
  const names = Object.values(columnNames);
  if (new Set(names).size < names.length) throw invalidSpec("spec.hive.columnNames", "gives two fields one name.");
}
