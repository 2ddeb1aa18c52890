// Resolves the names of columns.
import type { CommonTableExpr } from "libpg-query";
import type { Catalog } from "./catalog.ts";
import { UNKNOWN, type Value } from "./lineage.ts";

export interface Field {
  /** Absent where the server makes one up. */
  name?: string;
  value: Value;
}

/** The columns of a table, a join or a subquery. */
export interface Result {
  fields: Field[];
  /** Set if it has more columns, at unknown places, as a function in FROM has. */
  isOpen?: boolean;
}

export interface Named extends Result {
  alias: string;
  /** Of a table that has no alias. */
  schema?: string;
}

/** What a part of FROM offers: columns by their names alone, and tables to qualify them by. */
export interface Source extends Result {
  tables: Named[];
}

export interface Cte {
  definition: CommonTableExpr;
  scope: Scope;
  isExpanding?: boolean;
  isRecursive?: boolean;
}

export interface Scope extends Source {
  outer?: Scope;
  ctes?: Cte[];
}

export const NO_SOURCE: Source = { fields: [], tables: [] };

export const beside = (first: Source, second: Source): Source => ({
  fields: [...first.fields, ...second.fields],
  tables: [...first.tables, ...second.tables],
  isOpen: Boolean(first.isOpen) || second.isOpen,
});

export const withValues = <Some extends Result>(result: Some, change: (value: Value) => Value): Some => ({
  ...result,
  fields: result.fields.map(({ name, value }) => ({ name, value: change(value) })),
});

export function readAll({ fields }: Result): void {
  for (const { value } of fields) value.read();
}

/** Gives the first columns new names. */
export function renamed(result: Result, names: string[]): Result {
  if (names.length === 0) return result;
  if (!result.isOpen) {
    return { fields: result.fields.map(({ name, value }, place) => ({ name: names[place] ?? name, value })) };
  }
  readAll(result);
  return { fields: names.map((name) => ({ name, value: UNKNOWN })), isOpen: true };
}

export function* outwards(scope?: Scope): Generator<Scope> {
  for (let level = scope; level; level = level.outer) yield level;
}

export const mayHaveMore = ({ fields, isOpen }: Result): boolean =>
  Boolean(isOpen) || fields.some(({ name }) => name === undefined);

export const fieldNamed = (catalog: Catalog, { fields }: Result, name: string): Value | undefined =>
  fields.find((field) => catalog.sameColumn(field.name, name))?.value;

/** The tables that a qualifier may mean, the nearest first. */
export function tablesNamed(catalog: Catalog, scope: Scope, qualifier: string[]): Named[] {
  const [alias = "", schema] = qualifier.toReversed();
  const isMeant = (table: Named): boolean =>
    catalog.sameTable(table.alias, alias) && (!schema || !table.schema || catalog.sameTable(table.schema, schema));
  return [...outwards(scope)].flatMap(({ tables }) => tables.filter(isMeant));
}

/** Undefined if no table has such a column. */
export function resolve(catalog: Catalog, scope: Scope, path: string[]): Value | undefined {
  const [name = "", qualifier] = [path.at(-1), path.slice(0, -1)];
  const wholeRow = (table?: Result): Value | undefined => table && { ...UNKNOWN, read: () => readAll(table) };
  const candidates = qualifier.length > 0 ? tablesNamed(catalog, scope, qualifier) : [...outwards(scope)];
  if (name === "*") return wholeRow(candidates[0]);

  let isInDoubt = false;
  for (const candidate of candidates) {
    const value = fieldNamed(catalog, candidate, name);
    // A nearer table whose columns are not all known may have one of this name too.
    if (value) return isInDoubt ? { ...UNKNOWN, read: () => value.read() } : value;
    isInDoubt ||= mayHaveMore(candidate);
  }
  return (
    wholeRow(qualifier.length === 0 ? tablesNamed(catalog, scope, path)[0] : undefined) ??
    (isInDoubt ? UNKNOWN : undefined)
  );
}
