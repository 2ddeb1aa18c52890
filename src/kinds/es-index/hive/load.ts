import type { Timeouts } from "../../../core/servers.ts";
import type { Namespace } from "../../sync/references.ts";
import type { EsIndex } from "../schema.ts";
import type { LiveTable } from "./live-table.ts";

/** Undefined for an index that neither has a table nor had one, so that it pays for none of the code. */
export async function liveTableOf(
  index: EsIndex,
  namespace: Namespace,
  timeouts: Timeouts,
): Promise<LiveTable | undefined> {
  if (!index.spec.hive && !index.status?.hive) return undefined;
  return new (await import("./live-table.ts")).LiveTable(index, namespace, timeouts);
}
