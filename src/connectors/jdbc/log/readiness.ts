import { isBlamedOn } from "../../../core/fault.ts";
import type { Server } from "../dialect.ts";
import type { TableName } from "./row-change.ts";

/**
 * Why a new sync of these tables had better not use `capture: Log`, if there is a reason. It only reads.
 * `planned` is how many other syncs are about to take a slot.
 */
export async function whyNoLog(database: Server, tables: TableName[], planned = 0): Promise<string | undefined> {
  try {
    await (await database.dialect.loadLog()).checkNewReader(database, tables, planned);
    return undefined;
  } catch (error) {
    if (!isBlamedOn("spec", error)) throw error;
    return error.message;
  }
}
