// MySQL does not log the rows that a foreign key deletes or updates, so the change that set it off must stand for them.
import { type Cascade, type Catalog, columnOf, isUniqueBy, labelOf, type Relation } from "./catalog.ts";
import type { Lineage } from "./lineage.ts";
import { isCopyOf, type Route } from "./routes.ts";
import type { Watch } from "./watch.ts";

/** Whether the route leads through the very row that set the cascade off, whose own change then finds the same keys. */
function leadsThrough({ columns, steps }: Route, cascade: Cascade, parent: Relation): boolean {
  const followsKey = ({ relation, matched }: Route["steps"][number]): boolean =>
    relation === parent &&
    cascade.columns.every((name, place) =>
      columns.some((column, at) => column.name === name && matched[at]?.name === cascade.referenced[place]),
    );
  return (
    steps.length > 0 &&
    steps.every(followsKey) &&
    isUniqueBy(
      parent,
      cascade.referenced.map((name) => ({ name })),
    )
  );
}

/** The same route from the parent's row, if that holds all the values that it needs. */
function fromParent(route: Route, cascade: Cascade, parent: Relation): Route | undefined {
  const columns = route.columns.map((column) => {
    const source = columnOf(parent, cascade.referenced[cascade.columns.indexOf(column.name)] ?? "");
    return source && (route.key ? isCopyOf(source, column) : source.family === column.family) ? source : undefined;
  });
  return columns.every((column) => column !== undefined) ? { ...route, columns } : undefined;
}

function watchOn(
  parent: Relation,
  cascade: Cascade,
  { relation, columns, route, cascade: own }: Watch,
): Watch | undefined {
  const readsKey = cascade.columns.some((name) => columns?.has(name) ?? true);
  const onDelete = cascade.onDelete === "delete" ? (own?.onDelete ?? true) : cascade.onDelete === "update" && readsKey;
  const onUpdate = cascade.onUpdate && readsKey;
  if ((!onDelete && !onUpdate) || (typeof route !== "string" && leadsThrough(route, cascade, parent))) return undefined;
  const because = `a foreign key then changes rows of ${labelOf(relation)} that the binlog does not show`;
  return {
    relation: parent,
    columns: new Set(onUpdate ? cascade.referenced : []),
    route: (typeof route === "string" ? undefined : fromParent(route, cascade, parent)) ?? because,
    cascade: { onDelete },
  };
}

export function withCascades(catalog: Catalog, given: Watch[], unfollowed: Lineage["unfollowed"]): Watch[] {
  const watches = [...given];
  const seen = new Set<string>();
  const routeIds = new Map<unknown, number>();
  // The loop also visits what it adds, since a cascade can set off another.
  for (const child of watches) {
    for (const cascade of child.relation.cascades) {
      const parent = catalog.relation(cascade.parent.name, cascade.parent.schema);
      if (!parent) {
        const message = `Its changes cascade to ${labelOf(child.relation)}, but the catalog does not show it to this user. Grant SELECT on it.`;
        unfollowed.set(labelOf(cascade.parent), { message });
        continue;
      }
      const watch = watchOn(parent, cascade, child);
      if (!watch) continue;
      const { route } = watch;
      if (typeof route !== "string" && !routeIds.has(route.steps)) routeIds.set(route.steps, routeIds.size);
      const way =
        typeof route === "string" ? route : [routeIds.get(route.steps), route.columns.map(({ name }) => name)];
      const id = JSON.stringify([parent.quoted, watch.cascade, [...(watch.columns ?? [])], way]);
      if (!seen.has(id)) watches.push(watch);
      seen.add(id);
    }
  }
  return watches;
}
