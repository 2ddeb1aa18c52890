import type { HiveColumn } from "../../api/format.ts";
import { Metastore, type MetastoreTable } from "../../connectors/hive/metastore.ts";
import { Fault, messageOf } from "../../core/fault.ts";
import { HIVE_TEXT, PARQUET } from "./serdes.ts";

const OWNER = "tributary.owner";

interface ExportedTable {
  name: string;
  owner: string;
  location: string;
  columns: HiveColumn[];
  isParquet: boolean;
}

/** Throws if the name is taken by a table that this resource did not make. Says whether it exists. */
export async function checkTableOwner(metastore: Metastore, name: string, owner: string): Promise<boolean> {
  const existing = await metastore.table(name);
  if (!existing || existing.parameters[OWNER] === owner) return existing !== undefined;
  const problem = `The Hive table "${name}" was not made by this export, and is left alone.`;
  throw new Fault("spec", "TableNotOwned", `${problem} Choose another name.`);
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
  if (!(await checkTableOwner(metastore, name, owner))) return metastore.createTable(name, table);
  try {
    // Even if nothing differs, since that clears the last export's statistics.
    await metastore.alterTable(name, table);
  } catch (error) {
    if (!messageOf(error).includes("incompatible")) throw error;
    await metastore.dropTable(name);
    await metastore.createTable(name, table);
  }
}
