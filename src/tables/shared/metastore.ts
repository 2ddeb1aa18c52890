import { Metastore, type MetastoreTable } from "../../connectors/hive/metastore.ts";
import type { HiveEndpoint } from "../../connectors/hive/schema.ts";
import { invalidSpec } from "../../core/fault.ts";
import type { TableContext } from "../table.ts";
import { tableNotFound } from "./faults.ts";

/** What a Hive metastore says of an Iceberg or Delta table, which is little more than where it lies. */
export async function metastoreEntry(name: string, field: string, context: TableContext): Promise<MetastoreTable> {
  if (name.split(".").length > 2) {
    throw invalidSpec(field, "must be database.name, since a metastore nests no databases.");
  }
  using metastore = await Metastore.open(
    context.catalog?.endpoint as HiveEndpoint,
    context.readSecret,
    context.timeouts,
  );
  const table = await metastore.table(name);
  if (!table) throw tableNotFound(`${metastore.subject} has no table "${name}".`);
  return table;
}
