import { connectTo } from "../../connectors/jdbc/connect.ts";
import { ParentQuery } from "../../connectors/jdbc/parents.ts";
import { deriveRules } from "../../connectors/jdbc/rules/derive.ts";
import { polledTables } from "../../connectors/jdbc/rules/polled.ts";
import type { TableStatus } from "../../connectors/jdbc/schema.ts";
import type { Timeouts } from "../../core/servers.ts";
import { type Namespace, resolveEndpoint } from "../sync/references.ts";
import type { JdbcSync } from "./schema.ts";

/** It needs only the database, so that a query can be tried before any index exists. */
export async function explain(
  { spec: { source } }: JdbcSync,
  namespace: Namespace,
  timeouts: Timeouts,
): Promise<TableStatus[]> {
  const endpoint = await resolveEndpoint(namespace, "jdbc", source.connection, "spec.source.connection");
  await using database = await connectTo(endpoint, namespace.readSecret, timeouts);
  // A mistake in the query or its key is reported as the sync would report it.
  await ParentQuery.open(database, source, ({ key, rows }) => ({ key, rows, bytes: 0 }));
  return source.capture === "Log" ? (await deriveRules(database, source)).tables : await polledTables(database, source);
}
