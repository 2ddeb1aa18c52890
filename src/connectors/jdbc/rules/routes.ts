// Chooses, for each scan, a way from its rows to the keys of the documents that they can touch.
//
// The routes form a graph with no cycles, and a document depends only on the rows whose routes reach its key. If those
// rows differ between two reads, take the changed one nearest to the key: the rows beyond it on its route are the same
// as ever, so a look-up from its old or new values finds the key however late it runs. So several rows on one route may
// change at once, provided that each table's own changes are followed, by key or by a sweep.
import { sum } from "../../../core/collections.ts";
import { isUniqueBy, labelOf, type Relation, type TableColumn } from "./catalog.ts";
import { columnsIn, type Equality, type Lineage, type Scan, type Spelling, type Value } from "./lineage.ts";
import { BECAUSE } from "./reasons.ts";

/** One column of the key. Its parts are literal text, or places in the route's `columns`. */
export interface Term {
  parts: (string | number)[];
  /** The columns that its one value was matched with on the way to the key. A value that they cannot hold is no key. */
  matched: TableColumn[];
}

/** Finds the rows of `from` whose `matched` columns have the values at hand, and goes on by their own route. */
export interface Step {
  /** Absent for a query that the spec states. */
  relation?: Relation;
  from: string;
  path: string;
  matched: TableColumn[];
  route: Route;
}

/** From the values of some columns, either straight to the key or through each of some steps. */
export interface Route {
  columns: TableColumn[];
  key?: Term[];
  steps: Step[];
}

interface KeyColumn {
  spelling: Spelling;
  matched: TableColumn[];
  isMerged?: boolean;
}

interface Link {
  scan: Scan;
  columns: TableColumn[];
  parents: { scan: Scan; matched: TableColumn[] }[];
}

/** In look-ups. A route that must sweep for lack of old values is the last resort. */
const COST = { step: 1, unindexed: 2, manyToMany: 8, lacksOldValues: 100 };

export const lackingOldValues = ({ identity }: Relation, columns: TableColumn[]): TableColumn[] =>
  columns.filter(({ name }) => identity && !identity.columns.includes(name));

export const isIndexed = ({ indexed }: Relation, columns: TableColumn[]): boolean =>
  columns.some(({ name }) => indexed.includes(name));

export const isCopyOf = (first: TableColumn, second: TableColumn): boolean =>
  first.isExact && second.isExact && first.form === second.form;

function obstacleTo({ target: { column, blockedBecause }, origins }: Equality): string | undefined {
  const isComparable =
    column?.family &&
    !column.isArray &&
    origins.every(
      (origin) =>
        origin.column.family === column.family && Boolean(origin.column.isArray) === Boolean(origin.isElement),
    );
  return blockedBecause ?? (isComparable ? undefined : BECAUSE.comparison);
}

class Router {
  readonly routes = new Map<Scan, Route>();
  readonly #costs = new Map<Scan, number>();
  /** Why what would have tied a scan to the key does not. */
  readonly #obstacles = new Map<Scan, string>();
  readonly #lineage: Lineage;
  readonly #sound: Equality[];

  constructor(lineage: Lineage, key: Value[]) {
    this.#lineage = lineage;
    this.#sound = lineage.equalities.filter((each) => !obstacleTo(each));
    const keyColumns = key.map((value) => this.#spread(value));
    const direct = lineage.scans.flatMap((scan) => this.#direct(scan, keyColumns) ?? []);
    const links = this.#links();
    for (;;) {
      const candidates = [...direct, ...links.flatMap((link) => this.#through(link) ?? [])]
        .filter(({ scan }) => !this.routes.has(scan) && !scan.barredBecause)
        .map((each) => ({ ...each, cost: each.cost + this.#penalty(each.scan, each.route) }));
      const [best] = candidates.sort((first, second) => first.cost - second.cost);
      if (!best) return;
      this.routes.set(best.scan, best.route);
      this.#costs.set(best.scan, best.cost);
    }
  }

  /** For a scan with no route. */
  reasonFor(scan: Scan): string {
    const own = this.#lineage.equalities.filter(
      ({ target, origins }) => target.scan === scan && origins.every((each) => each.scan !== scan),
    );
    const nearest = own.find(({ origins }) => origins.every((each) => this.routes.has(each.scan)));
    const direct = scan.barredBecause ?? this.#obstacles.get(scan) ?? (nearest && obstacleTo(nearest)) ?? scan.hint;
    const parent = own.flatMap(({ origins }) => origins).find((each) => !this.routes.has(each.scan))?.scan;
    return (
      direct ??
      (parent
        ? `it is tied to the key only through ${labelOf(parent.relation)}, which has no rule there`
        : BECAUSE.unlinked)
    );
  }

  /** The scans whose rows spell one column of the key: those that the query takes it from, and those equal to them. */
  #spread({ targets }: Value): Map<Scan, KeyColumn> {
    const found = new Map<Scan, KeyColumn>();
    for (const { scan, spelling, isMerged, blockedBecause } of targets) {
      const because =
        blockedBecause ??
        (columnsIn(spelling).every((each) => each.family && !each.isArray) ? undefined : BECAUSE.keyType);
      if (because) this.#obstacles.set(scan, because);
      else found.set(scan, { spelling, matched: [], isMerged });
    }
    for (let size = -1; size < found.size;) {
      size = found.size;
      for (const {
        target: { scan, column },
        origins: [origin, ...others],
      } of this.#sound) {
        const known = origin && others.length === 0 && !origin.isElement ? found.get(origin.scan) : undefined;
        if (!origin || !known || !column || found.has(scan)) continue;
        const used = columnsIn(known.spelling);
        if (!used.every((each) => each === origin.column && isCopyOf(each, column))) continue;
        const spelling = known.spelling.map((part) => (typeof part === "string" ? part : column));
        found.set(scan, { spelling, matched: [...used, ...known.matched] });
      }
    }
    return found;
  }

  #direct(scan: Scan, keyColumns: Map<Scan, KeyColumn>[]): { scan: Scan; route: Route; cost: number } | undefined {
    const found = keyColumns.map((each) => each.get(scan));
    if (!found.every((each) => each !== undefined)) return undefined;
    const columns = [...new Set(found.flatMap(({ spelling }) => columnsIn(spelling)))];
    const mergesSpellings = found.some(
      ({ spelling, isMerged }) => isMerged && !columnsIn(spelling).every(({ isExact }) => isExact),
    );
    if (mergesSpellings && !isUniqueBy(scan.relation, columns)) {
      this.#obstacles.set(scan, BECAUSE.collation);
      return undefined;
    }
    const key = found.map(({ spelling, matched }) => ({
      parts: spelling.map((part) => (typeof part === "string" ? part : columns.indexOf(part))),
      matched,
    }));
    return { scan, route: { columns, key, steps: [] }, cost: 0 };
  }

  /** Equalities between the same scans make one link, on several columns. */
  #links(): Link[] {
    const { scans } = this.#lineage;
    const groups = Map.groupBy(this.#sound, ({ target, origins }, place) =>
      origins.some(({ isElement }) => isElement)
        ? place
        : [target, ...origins].map(({ scan }) => scans.indexOf(scan)).join(),
    );
    return [...groups.values()].flatMap((group) => {
      // Fewer columns make a sound link too, and a unique key among them finds no more rows.
      const logged = group.filter(
        ({ target }) => lackingOldValues(target.scan.relation, columnsIn(target.spelling)).length === 0,
      );
      return [group, logged].flatMap((some): Link[] => {
        const [first] = some;
        if (!first) return [];
        const columns = some.flatMap(({ target }) => target.column ?? []);
        if (some !== group && !isUniqueBy(first.target.scan.relation, columns)) return [];
        const parents = first.origins.map(({ scan }, place) => ({
          scan,
          matched: some.flatMap(({ origins }) => origins[place]?.column ?? []),
        }));
        return [{ scan: first.target.scan, columns, parents }];
      });
    });
  }

  #through({ scan, columns, parents }: Link): { scan: Scan; route: Route; cost: number } | undefined {
    const steps: Step[] = [];
    for (const { scan: parent, matched } of parents) {
      const [{ relation }, route] = [parent, this.routes.get(parent)];
      if (!route) return undefined;
      if ([...matched, ...route.columns].some(({ isDenied }) => isDenied) || relation.policies?.bindsUser) {
        this.#obstacles.set(scan, `its rows are looked up in ${labelOf(relation)}, on which the user needs SELECT`);
        return undefined;
      }
      steps.push({ relation, from: `${relation.quoted} AS q`, path: "spec.source.query", matched, route });
    }
    const cost = sum(parents, ({ scan: parent, matched }) => {
      const isSelective = isUniqueBy(parent.relation, matched) || isUniqueBy(scan.relation, columns);
      const beyond = (this.#costs.get(parent) ?? 0) % COST.lacksOldValues;
      return (
        beyond +
        COST.step +
        (isIndexed(parent.relation, matched) ? 0 : COST.unindexed) +
        (isSelective ? 0 : COST.manyToMany)
      );
    });
    return { scan, route: { columns, steps }, cost };
  }

  #penalty({ relation }: Scan, { columns }: Route): number {
    return lackingOldValues(relation, columns).length > 0 ? COST.lacksOldValues : 0;
  }
}

/** For each scan, its route or why it has none. `key` has the values of the key's columns. */
export function routesOf(lineage: Lineage, key: Value[]): Map<Scan, Route | string> {
  const router = new Router(lineage, key);
  return new Map(lineage.scans.map((scan) => [scan, router.routes.get(scan) ?? router.reasonFor(scan)]));
}
