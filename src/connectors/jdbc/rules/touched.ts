// Applies the rules to changed rows.
import { at, chunks } from "../../../core/collections.ts";
import type { Cell, Database, Sql } from "../database.ts";
import type { RowChange, RowImage } from "../log/row-change.ts";
import { bound, KEYS_PER_STATEMENT, Keyset, sql, where } from "../sql.ts";
import { labelOf, type TableColumn } from "./catalog.ts";
import type { Route, Step } from "./routes.ts";
import type { Found, Lookup, Touched } from "./rules.ts";
import type { Watch } from "./watch.ts";

/** Large, because the database may have to sort all that a look-up finds for each page. */
const PAGE_ROWS = 10_000;

/** The value as the column would hold it. One that it cannot hold equals none of its rows, and would fail a statement. */
function fitted({ range }: TableColumn, text: string): string | undefined {
  if (!range) return text;
  const digits = /^(-?\d+)(\.0*)?$/.exec(text)?.[1];
  return digits !== undefined && BigInt(digits) >= range[0] && BigInt(digits) <= range[1] ? digits : undefined;
}

function matching(database: Database, { matched }: Step, tuples: string[][]): Sql {
  const [keyset, first] = [new Keyset(database, matched), at(matched, 0)];
  if (!first.isArray) return keyset.among(tuples.map((cells) => ({ cells, name: "" })));
  const elements = tuples.map((cells) => `"${at(cells, 0).replace(/["\\]/g, "\\$&")}"`);
  return sql`${keyset.list} && ${bound(first, `{${elements.join()}}`)}`;
}

/** Gathers keys and the values to look up, each once. */
class Findings {
  readonly #database: Database;
  readonly #keys = new Map<string, string[]>();
  readonly #pending: { step: Step; tuples: Map<string, string[]> }[] = [];

  constructor(database: Database) {
    this.#database = database;
  }

  add({ key, steps }: Route, cells: string[]): void {
    const textOf = (part: string | number): string => (typeof part === "string" ? part : at(cells, part));
    const isKey = key?.every(({ parts, matched }) =>
      parts.every(
        (part) => typeof part === "string" || matched.every((column) => fitted(column, textOf(part)) !== undefined),
      ),
    );
    if (key && isKey) {
      const spelt = key.map(({ parts }) => parts.map(textOf).join(""));
      this.#keys.set(spelt.join("\0"), spelt);
    }
    for (const step of steps) {
      const tuple = step.matched.map((column, place) => fitted(column, at(cells, place)));
      if (tuple.every((cell) => cell !== undefined)) this.#tuplesFor(step).set(tuple.join("\0"), tuple);
    }
  }

  result(): Found {
    const lookups = this.#pending.flatMap(({ step, tuples }) =>
      [...chunks(tuples.values(), KEYS_PER_STATEMENT)].map((some) => lookup(this.#database, step, some)),
    );
    return { keys: [...this.#keys.values()], lookups };
  }

  /** Tables with the same parent share its look-up. */
  #tuplesFor(step: Step): Map<string, string[]> {
    const isSame = ({ route, matched }: Step): boolean =>
      route === step.route &&
      matched.length === step.matched.length &&
      matched.every((column, place) => column === step.matched[place]);
    let entry = this.#pending.find((each) => isSame(each.step));
    if (!entry) this.#pending.push((entry = { step, tuples: new Map() }));
    return entry.tuples;
  }
}

/**
 * The first statement has no ORDER BY, which could tempt the planner to walk the wrong index. If that fills a page,
 * the look-up begins again in order, and `after` is then empty or the last row so far.
 */
function lookup(database: Database, step: Step, tuples: string[][], after?: string[]): Lookup {
  return async () => {
    const findings = new Findings(database);
    const wanted = new Keyset(database, [...new Set(step.route.columns)]);
    const isConstant = wanted.columns.length === 0;
    const condition = where(
      matching(database, step, tuples),
      isConstant ? undefined : wanted.present,
      after?.length ? wanted.after(after) : undefined,
    );
    const list = after ? `DISTINCT ${wanted.list}` : wanted.list;
    const select = sql`SELECT ${isConstant ? "1" : list} FROM ${step.from} ${condition}${after ? ` ORDER BY ${wanted.list}` : ""}`;
    const rows = (await database.rows(database.limit(select, isConstant ? 1 : PAGE_ROWS), step.path)) as string[][];
    const isFull = rows.length === PAGE_ROWS;
    if (isFull && !after) return { keys: [], lookups: [lookup(database, step, tuples, [])] };
    const places = step.route.columns.map((column) => wanted.columns.indexOf(column));
    for (const row of rows) {
      findings.add(
        step.route,
        places.map((place) => at(row, place)),
      );
    }
    const { keys, lookups } = findings.result();
    // The rest comes first, so that a stack runs it last.
    return { keys, lookups: isFull ? [lookup(database, step, tuples, rows.at(-1)), ...lookups] : lookups };
  };
}

function matters({ columns, cascade }: Watch, { before, after }: RowChange): boolean {
  if (!before || !after) return !cascade || (cascade.onDelete && !after);
  for (const name of columns ?? after.keys()) if (after.has(name) && after.get(name) !== before.get(name)) return true;
  return false;
}

/** A column that an update's new row lacks is unchanged, unless it is generated. */
const cellIn = (image: RowImage, { name, isGenerated }: TableColumn, before?: RowImage): Cell | undefined =>
  image.has(name) || isGenerated ? image.get(name) : before?.get(name);

export function compileTouched(database: Database, watches: Watch[]): (changes: Iterable<RowChange>) => Touched {
  const byTable = Map.groupBy(watches, ({ relation }) => `${relation.schema}\0${relation.name}`);
  return (changes) => {
    const findings = new Findings(database);
    let sweep: string | undefined;
    for (const change of changes) {
      const { table, before, after } = change;
      for (const watch of byTable.get(`${table.schema}\0${table.name}`) ?? []) {
        const { route } = watch;
        if (!matters(watch, change)) continue;
        if (typeof route === "string") {
          sweep ??= `${labelOf(table)} changed, and ${route}.`;
          continue;
        }
        for (const image of [before, after]) {
          if (!image) continue;
          const cells = route.columns.map((column) => cellIn(image, column, before));
          if (cells.every((cell) => typeof cell === "string")) findings.add(route, cells);
          // A null equals nothing, so that row is in no document whatever its other values.
          else if (!cells.includes(null)) {
            sweep ??= `${labelOf(table)} changed, and the log lacks a value of ${at(route.columns, cells.indexOf(undefined)).name}.`;
          }
        }
      }
    }
    return { ...findings.result(), sweep };
  };
}
