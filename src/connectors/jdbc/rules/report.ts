// Says how each table is followed, and what would improve that.
import type { Database } from "../database.ts";
import type { TableStatus } from "../schema.ts";
import { type CatalogReader, labelOf, type Obstacle, type Relation, type TableColumn } from "./catalog.ts";
import type { Lineage } from "./lineage.ts";
import { isIndexed, lackingOldValues, type Route, type Step } from "./routes.ts";
import type { Watch } from "./watch.ts";

type Server = Pick<Database, "identifier"> & Pick<CatalogReader, "isMysql">;

/** A table may have thousands of partitions, and status must stay small. */
const MAX_ADVICE = 10;

const listOf = (columns: TableColumn[]): string => columns.map(({ name }) => name).join(", ");
const distinct = <T>(items: T[]): T[] => [...new Set(items)];
const stepsOf = ({ steps }: Route): Step[] => distinct(steps.flatMap((step) => [step, ...stepsOf(step.route)]));

function describe({ columns, steps }: Route): string {
  const places = distinct(
    stepsOf({ columns, steps }).map(
      ({ relation, path, matched }) => `${relation ? labelOf(relation) : path} (${listOf(matched)})`,
    ),
  );
  if (places.length > 0) return `by ${listOf(columns)}, looked up in ${places.join(", then ")}`;
  return columns.length > 0 ? `from its own ${listOf(columns)}` : "as a constant";
}

function sweepOf({ relation, route, cascade, columns }: Watch, { isMysql }: Server): Obstacle | undefined {
  if (typeof route === "string") {
    const events = [
      cascade?.onDelete && "a delete",
      cascade && columns?.size && `an update of ${[...columns].join(", ")}`,
    ]
      .filter(Boolean)
      .join(" or ");
    return { message: `${events ? events.replace(/^a/, "A") : "Any change"} starts a sweep, because ${route}.` };
  }
  const generated = route.columns.filter(({ isGenerated }) => isGenerated && !isMysql);
  if (generated.length > 0) {
    return { message: `Any change starts a sweep, because the log lacks the generated column ${listOf(generated)}.` };
  }
  const lacking = lackingOldValues(relation, route.columns);
  if (lacking.length === 0) return undefined;
  const message = `An update or a delete starts a sweep, because its replica identity lacks the old value of ${listOf(lacking)}.`;
  return { message, advice: relation.identity?.advice };
}

function indexAdvice({ identifier, isMysql }: Server, { relation, matched }: Step): string[] {
  if (!relation || isIndexed(relation, matched)) return [];
  const columns = distinct(matched)
    .map(({ name }) => identifier(name))
    .join(", ");
  if (isMysql) return [`ALTER TABLE ${relation.quoted} ADD INDEX (${columns});`];
  // CONCURRENTLY lets writes go on, but a partitioned table refuses it.
  const create = relation.isPartitioned ? "CREATE INDEX" : "CREATE INDEX CONCURRENTLY";
  return [`${create} ON ${relation.quoted} ${matched[0]?.isArray ? "USING gin " : ""}(${columns});`];
}

function statusOf(name: string, followedBy: TableStatus["followedBy"], findings: Obstacle[]): TableStatus {
  const advice = distinct(findings.flatMap((each) => each.advice ?? [])).slice(0, MAX_ADVICE);
  return {
    name,
    followedBy,
    message: distinct(findings.map(({ message }) => message))
      .join(" ")
      .trim(),
    ...(advice.length > 0 && { advice }),
  };
}

function tableStatus(server: Server, relation: Relation, watches: Watch[]): TableStatus {
  if (relation.unlogged) return statusOf(labelOf(relation), "None", [relation.unlogged]);
  const sweeps = watches.flatMap((watch) => sweepOf(watch, server) ?? []);
  const ways = watches.flatMap(({ route, isStated, cascade }): Obstacle[] => {
    if (typeof route === "string") return [];
    const message = `${cascade ? "Its cascades' keys" : "Keys"} are found ${describe(route)}${isStated ? ", as the spec states" : ""}.`;
    return [{ message, advice: stepsOf(route).flatMap((step) => indexAdvice(server, step)) }];
  });
  return statusOf(labelOf(relation), sweeps.length > 0 ? "Sweep" : "Key", [...sweeps, ...ways]);
}

export const unfollowedStatuses = (unfollowed: Lineage["unfollowed"]): TableStatus[] =>
  [...unfollowed].map(([name, obstacle]) => statusOf(name, "None", [obstacle]));

export const tableStatuses = (server: Server, watches: Watch[]): TableStatus[] =>
  [...Map.groupBy(watches, ({ relation }) => relation)].map(([relation, own]) => tableStatus(server, relation, own));
