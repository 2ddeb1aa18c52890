import type { HiveColumn } from "../../api/format.ts";
import { Metastore, type MetastoreTable } from "../../connectors/hive/metastore.ts";
import { messageOf } from "../../core/fault.ts";
import { ownedTable, OWNER } from "./ownership.ts";
import { HIVE_TEXT, PARQUET } from "./serdes.ts";

interface ExportedTable {
  name: string;
  owner: string;
  location: string;
  columns: HiveColumn[];
  isParquet: boolean;
}

/** External, so that dropping the table deletes no file. */
export async function registerTable(
  metastore: Metastore,
  { name, owner, location, columns, isParquet }: ExportedTable,
): Promise<void> {
  const table: MetastoreTable = {
    ...(isParquet ? PARQUET : HIVE_TEXT),
    serdeParameters: {
      "serialization.format": "1",
      ...(!isParquet && { "escape.delim": "\\", "serialization.escape.crlf": "true" }),
    },
    type: "EXTERNAL_TABLE",
    parameters: { EXTERNAL: "TRUE", [OWNER]: owner },
    partitionColumns: [],
    location,
    columns,
  };
  if (!(await ownedTable(metastore, name, owner))) return metastore.createTable(name, table);
  try {
    // Even if nothing differs, since that clears the last export's statistics.
    await metastore.alterTable(name, table);
  } catch (error) {
    if (!messageOf(error).includes("incompatible")) throw error;
    await metastore.dropTable(name);
    await metastore.createTable(name, table);
  }
}
