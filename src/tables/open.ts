// Picks the reader for a table's format, and loads it on first use.
import type { TableSource } from "./schema.ts";
import type { TableContext, VersionedTable } from "./table.ts";

export type CatalogType = "icebergRest" | "hive";

/** The Connection that knows where the table is, with the types that it may have and the field that names it. */
export function catalogOf({
  iceberg,
  delta,
}: TableSource): { name: string; types: CatalogType[]; field: string } | undefined {
  if (iceberg?.catalog) return { name: iceberg.catalog, types: ["icebergRest", "hive"], field: "iceberg.catalog" };
  return delta?.catalog ? { name: delta.catalog, types: ["hive"], field: "delta.catalog" } : undefined;
}

/** It makes no request until the table is used. */
export async function openTable({ iceberg, delta }: TableSource, context: TableContext): Promise<VersionedTable> {
  if (iceberg) return (await import("./iceberg/table.ts")).icebergTable(iceberg, context);
  if (delta) return (await import("./delta/table.ts")).deltaTable(delta, context);
  throw new Error("The source names no table.");
}
