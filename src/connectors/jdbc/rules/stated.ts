// The entries of `source.changes` that have no cursor, each of which states a rule.
import { invalidSpec } from "../../../core/fault.ts";
import type { Column, Database } from "../database.ts";
import type { SqlSourceSpec } from "../schema.ts";
import { columnNamed, columnsOf, subquery } from "../sql.ts";
import { type Catalog, integerRange, type Relation, type TableColumn } from "./catalog.ts";
import type { Route } from "./routes.ts";
import type { Watch } from "./watch.ts";

export function tableNamed(catalog: Catalog, table: string): Relation | undefined {
  const [name = "", schema] = table.split(".").reverse();
  return catalog.relation(name, schema);
}

const asKey = (columns: TableColumn[]): Route => ({
  columns,
  key: columns.map((_, place) => ({ parts: [place], matched: [] })),
  steps: [],
});

function queryColumn(column: Column): TableColumn {
  const range = column.kind === "integer" ? integerRange(64, column.type === "unsigned") : undefined;
  return { ...column, range, form: column.kind, isExact: false, isNullable: true, isGenerated: false };
}

export async function statedWatches(
  database: Database,
  catalog: Catalog,
  changes: SqlSourceSpec["changes"],
): Promise<Watch[]> {
  const watches: Watch[] = [];
  for (const [place, { table = "", query, match = {}, key, cursor }] of changes.entries()) {
    if (cursor !== undefined) continue;
    const path = `spec.source.changes[${place}]`;
    const relation = tableNamed(catalog, table);
    if (!relation) throw invalidSpec(`${path}.table`, `there is no table "${table}" that the user may see.`);
    if (relation.definition !== undefined) {
      throw invalidSpec(`${path}.table`, `"${table}" is a view. Name a table under it.`);
    }
    const pick = (columns: TableColumn[], names: string[], field: string): TableColumn[] =>
      names.map((name) => columnNamed(columns, name, `${path}.${field}`) as TableColumn);
    if (query === undefined) {
      watches.push({ relation, route: asKey(pick(relation.columns, key, "key")), isStated: true });
      continue;
    }
    const from = subquery(query);
    const given = (await columnsOf(database, from, `${path}.query`)).map(queryColumn);
    const step = {
      from,
      path: `${path}.query`,
      matched: pick(given, Object.values(match), "match"),
      route: asKey(pick(given, key, "key")),
    };
    watches.push({
      relation,
      route: { columns: pick(relation.columns, Object.keys(match), "match"), steps: [step] },
      isStated: true,
    });
  }
  return watches;
}
