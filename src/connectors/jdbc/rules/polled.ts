// Which of a query's tables `capture: Poll` watches.
import type { Database } from "../database.ts";
import type { SqlSourceSpec, TableStatus } from "../schema.ts";
import { QueryAnalysis } from "./analysis.ts";
import { type Catalog, labelOf, type Relation } from "./catalog.ts";
import { openCatalog, type RuleSource } from "./open-catalog.ts";
import { unfollowedStatuses } from "./report.ts";
import { fieldNamed } from "./scope.ts";
import { tableNamed } from "./stated.ts";

/** The tables that an entry's cursor is taken from. */
function tablesUnder(catalog: Catalog, { table, query, cursor = "" }: SqlSourceSpec["changes"][number]): Relation[] {
  const text = query ?? `SELECT * FROM ${tableNamed(catalog, table ?? "")?.quoted ?? ""}`;
  const analysis = new QueryAnalysis(catalog);
  const { fields = [] } = analysis.statement(text, "the entry") ?? {};
  const { scans } = analysis.lineage;
  const value = fieldNamed(catalog, { fields }, cursor) ?? fieldNamed(catalog, { fields }, cursor.toLowerCase());
  if (value?.origins) return value.origins.map(({ scan }) => scan.relation);
  // A computed cursor, such as GREATEST of two columns, is taken to come from every time that the entry reads.
  const readsTime = ({ relation, reads }: (typeof scans)[number]): boolean =>
    relation.columns.some(({ name, family = "" }) => /^(date|time)/.test(family) && (reads?.has(name) ?? true));
  return (scans.some(readsTime) ? scans.filter(readsTime) : scans).map(({ relation }) => relation);
}

/** Every table under the query, and whatever else can change its result. */
export async function polledTables(database: Database, source: RuleSource): Promise<TableStatus[]> {
  const catalog = await openCatalog(database, source);
  const analysis = new QueryAnalysis(catalog);
  analysis.statement(source.query, "the query");
  const entries = source.changes.map((change) => tablesUnder(catalog, change));
  const tables = [...new Set(analysis.lineage.scans.map(({ relation }) => relation))].map((relation): TableStatus => {
    const [name, place] = [labelOf(relation), entries.findIndex((relations) => relations.includes(relation))];
    if (place >= 0) {
      return {
        name,
        followedBy: "Key",
        message: `spec.source.changes[${place}] polls it. Its deletes wait for the sweep.`,
      };
    }
    const message =
      "No cursor watches it, so its changes wait for the sweep. Add it to spec.source.changes, or set capture: Log.";
    return { name, followedBy: "None", message };
  });
  return [...tables, ...unfollowedStatuses(analysis.lineage.unfollowed)];
}

export const unwatchedTables = async (database: Database, source: RuleSource): Promise<TableStatus[]> =>
  (await polledTables(database, source)).filter(({ followedBy }) => followedBy === "None");
