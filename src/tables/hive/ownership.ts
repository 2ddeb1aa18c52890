import type { Metastore, MetastoreTable } from "../../connectors/hive/metastore.ts";
import { Fault } from "../../core/fault.ts";

/** The table property that holds the identity of the resource that made it. */
export const OWNER = "tributary.owner";

/** Throws if the name is taken by a table that this resource did not make. */
export async function ownedTable(
  metastore: Metastore,
  name: string,
  owner: string,
): Promise<MetastoreTable | undefined> {
  const existing = await metastore.table(name);
  if (!existing || existing.parameters[OWNER] === owner) return existing;
  const problem = `The Hive table "${name}" was not made by this resource, and is left alone.`;
  throw new Fault("spec", "TableNotOwned", `${problem} Choose another name.`);
}
