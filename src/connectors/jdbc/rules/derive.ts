// From a query to the rules that map a changed row to the keys of the documents that it touches.
import { digest } from "../../../core/digest.ts";
import type { Database } from "../database.ts";
import { QueryAnalysis } from "./analysis.ts";
import { withCascades } from "./cascades.ts";
import type { Relation } from "./catalog.ts";
import { UNKNOWN, type Value } from "./lineage.ts";
import { openCatalog, type RuleSource } from "./open-catalog.ts";
import { tableStatuses, unfollowedStatuses } from "./report.ts";
import { routesOf } from "./routes.ts";
import type { Rules, WatchedTable } from "./rules.ts";
import { type Field, readAll } from "./scope.ts";
import { statedWatches } from "./stated.ts";
import { compileTouched } from "./touched.ts";
import type { Watch } from "./watch.ts";

/** As `columnNamed` finds it. */
const keyValue = (fields: Field[], name: string): Value =>
  (fields.find((each) => each.name === name) ?? fields.find((each) => each.name?.toLowerCase() === name.toLowerCase()))
    ?.value ?? UNKNOWN;

function watchedTable({ schema, name }: Relation, watches: Watch[]): WatchedTable {
  if (watches.some(({ columns }) => !columns)) return { schema, name };
  const names = watches.flatMap(({ columns = [], route }) => [
    ...columns,
    ...(typeof route === "string" ? [] : route.columns.map((each) => each.name)),
  ]);
  return { schema, name, columns: [...new Set(names)] };
}

/** A query that is not understood gives rules that sweep. Only a fault of the connection or of `changes` is thrown. */
export async function deriveRules(database: Database, source: RuleSource): Promise<Rules> {
  const catalog = await openCatalog(database, source);
  const analysis = new QueryAnalysis(catalog);
  const result = analysis.statement(source.query, "the query") ?? { fields: [] };
  readAll(result);
  const { lineage } = analysis;
  const routes = routesOf(
    lineage,
    source.key.map((name) => keyValue(result.fields, name)),
  );
  const derived = [...routes].map(([{ relation, reads }, route]): Watch => ({ relation, columns: reads, route }));

  // A stated rule takes the place of a table's sweeps. Its derived routes stay, since other tables' routes rely on them.
  const stated = await statedWatches(database, catalog, source.changes);
  const kept = derived.filter(
    ({ relation, route }) => typeof route !== "string" || !stated.some((each) => each.relation === relation),
  );
  const watches = withCascades(catalog, [...kept, ...stated], lineage.unfollowed);

  const byTable = Map.groupBy(watches, ({ relation }) => relation);
  const server = { identifier: database.identifier, isMysql: catalog.reader.isMysql };
  const tables = [...tableStatuses(server, watches), ...unfollowedStatuses(lineage.unfollowed)];
  return {
    tables,
    watched: [...byTable].flatMap(([relation, own]) => (relation.unlogged?.isWhole ? [] : watchedTable(relation, own))),
    isComplete: tables.every(({ followedBy }) => followedBy !== "None"),
    fingerprint: digest([
      tables,
      source.changes,
      [...byTable.keys(), ...lineage.consulted].map((each) => each.facts ?? each),
    ]),
    touched: compileTouched(database, watches),
  };
}
