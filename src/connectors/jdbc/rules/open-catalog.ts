import { loadModule } from "libpg-query";
import type { Database } from "../database.ts";
import type { SqlSourceSpec } from "../schema.ts";
import { Catalog } from "./catalog.ts";
import { mysqlCatalog } from "./mysql/catalog.ts";
import { postgresCatalog } from "./postgres/catalog.ts";

export type RuleSource = Pick<SqlSourceSpec, "query" | "key" | "changes">;

/** Loads the parser, and reads all that the source's query and `changes` may name. */
export async function openCatalog(database: Database, { query, changes }: RuleSource): Promise<Catalog> {
  await loadModule();
  // Only MySQL and MariaDB quote names with backticks.
  const reader = database.identifier("").startsWith("`") ? await mysqlCatalog(database) : postgresCatalog(database);
  const polled = changes.flatMap((change) => (change.cursor === undefined ? [] : (change.query ?? [])));
  return Catalog.load(
    reader,
    [query, ...polled],
    changes.flatMap(({ table }) => table?.split(".") ?? []),
  );
}
