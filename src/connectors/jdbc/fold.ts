// Turns the rows that share a key into one document.
import { at } from "../../core/collections.ts";
import { invalidRecord, invalidSpec } from "../../core/fault.ts";
import { blankDocuments, type Document, setOwn, type Value } from "../../core/json.ts";
import type { Column as SourceColumn } from "../../core/records.ts";
import type { Cell, Column, Row } from "./database.ts";
import type { FoldSpec, SqlSourceSpec } from "./schema.ts";
import { columnNamed } from "./sql.ts";
import { compareNumbers } from "./values.ts";

/** Takes one parent's rows as they arrive. Joins repeat the parent and each child in many rows, so it keeps few of them. */
export interface Accumulator<Result> {
  /** May change the row, and never throws. */
  add(row: Row): void;
  /** May throw a Fault that blames the record. */
  result(): Result;
}

export interface Folding {
  /** The fields of the documents. */
  fields: SourceColumn[];
  begin(first: Row): Accumulator<Document>;
}

interface Fold {
  field: SourceColumn;
  /** Every column that the fold reads. */
  uses: number[];
  begin(): Accumulator<Value[]>;
}

type FoldSource = Pick<SqlSourceSpec, "fold" | "maxChildren">;

/** One entry of an array. */
interface Child {
  id: Cell;
  row: Row;
  /** One for each fold within it. */
  arrays: Accumulator<Value[]>[];
}

const ascending = <T>(first: T, second: T): number => (first < second ? -1 : Number(first > second));

function valueAt(columns: Column[], row: Row, position: number): Value {
  const cell = row[position] ?? null;
  return cell === null ? null : (columns[position]?.decode(cell) ?? null);
}

/** Without its `Z`, a time with no fraction sorts before the same second with one. */
const sortableTime = (column: Column, cell: string): string =>
  (column.decode(cell) as string | null)?.slice(0, -1) ?? "";

/** By code unit and not by collation, so that the order is the same on every server. Nulls come last. */
export function compareCells(column: Column, first: Cell, second: Cell): number {
  if (first === second) return 0;
  if (first === null || second === null) return first === null ? 1 : -1;
  if (column.kind === "instant") return ascending(sortableTime(column, first), sortableTime(column, second));
  if (column.kind === "money") {
    return compareNumbers(JSON.stringify(column.decode(first)), JSON.stringify(column.decode(second)));
  }
  if (column.kind === "integer" && first[0] !== "-" && second[0] !== "-") {
    return first.length - second.length || ascending(first, second);
  }
  const isNumeric = column.kind === "integer" || column.kind === "number" || column.isFloat;
  // The text decides for NaN, and between 1.0 and 1.00.
  return (isNumeric ? compareNumbers(first, second) : 0) || ascending(first, second);
}

type Comparer = (first: Row, second: Row) => number;

function comparerOf(columns: Column[], positions: number[]): Comparer {
  const compared = positions.map((position) => ({ position, column: at(columns, position) }));
  return (first, second) => {
    for (const { position, column } of compared) {
      const difference = compareCells(column, first[position] ?? null, second[position] ?? null);
      if (difference !== 0) return difference;
    }
    return 0;
  };
}

/** What one fold does with its rows. */
interface ChildRules {
  foldName: string;
  maxChildren: number;
  /** The columns that are all null where a left join found no match. */
  present: number[];
  inner: Fold[];
  byIdentity: Comparer;
  byOrder?: Comparer;
  /** Absent if each row is a child of its own. */
  identityOf?: (row: Row) => Cell;
  valueOf: (child: Child) => Value;
}

/** Up to this many, a search through the children is quicker than a Map of them. */
const FEW_CHILDREN = 12;
const NO_ARRAYS: Accumulator<Value[]>[] = [];

const beginAll = (folds: Fold[]): Accumulator<Value[]>[] =>
  folds.length === 0 ? NO_ARRAYS : folds.map((fold) => fold.begin());

function isMatch(row: Row, present: number[]): boolean {
  for (const position of present) if (row[position] !== null) return true;
  return false;
}

/** Children mostly arrive in order, which is quicker to check than to sort. */
function sort(children: Child[], compare: Comparer): void {
  let previous: Row | undefined;
  for (const { row } of children) {
    if (previous && compare(previous, row) > 0) {
      return void children.sort((first, second) => compare(first.row, second.row));
    }
    previous = row;
  }
}

class Children implements Accumulator<Value[]> {
  readonly #rules: ChildRules;
  readonly #all: Child[] = [];
  #byId?: Map<Cell, Child>;

  constructor(rules: ChildRules) {
    this.#rules = rules;
  }

  add(row: Row): void {
    const { present, maxChildren, identityOf, byIdentity, inner } = this.#rules;
    if (!isMatch(row, present) || this.#all.length > maxChildren) return;
    const id = identityOf ? identityOf(row) : null;
    let child = identityOf && this.#find(id);
    if (!child) {
      this.#all.push((child = { id, row, arrays: beginAll(inner) }));
      this.#byId?.set(id, child);
    } else if (byIdentity(row, child.row) < 0) {
      child.row = row;
    }
    for (const array of child.arrays) array.add(row);
  }

  result(): Value[] {
    const { foldName, maxChildren, byIdentity, byOrder, valueOf } = this.#rules;
    if (this.#all.length > maxChildren) {
      throw invalidRecord(`"${foldName}" has more than ${maxChildren} children. Raise spec.source.maxChildren.`);
    }
    sort(this.#all, byIdentity);
    if (byOrder) sort(this.#all, byOrder);
    return this.#all.map(valueOf);
  }

  #find(id: Cell): Child | undefined {
    if (this.#all.length > FEW_CHILDREN) {
      return (this.#byId ??= new Map(this.#all.map((each) => [each.id, each]))).get(id);
    }
    for (const child of this.#all) if (child.id === id) return child;
    return undefined;
  }
}

/** Gives a function that makes an object of some of a row's columns, and then of the arrays of some folds. */
function objectMaker(
  columns: Column[],
  members: { name: string; position: number }[],
  folds: Fold[],
): (row: Row, arrays: Accumulator<Value[]>[]) => Document {
  const arrayNames = folds.map(({ field }) => field.name);
  const blank = blankDocuments([...members.map(({ name }) => name), ...arrayNames]);
  return (row, arrays) => {
    const object = blank();
    for (const { name, position } of members) setOwn(object, name, valueAt(columns, row, position));
    let index = 0;
    for (const name of arrayNames) setOwn(object, name, arrays[index++]?.result() ?? []);
    return object;
  };
}

/** `variants.prices` lies in the fold `variants`, if there is one. Otherwise a dot is part of the field's name. */
const outerFoldOf = (name: string, names: string[]): string | undefined =>
  names.findLast((outer) => name.startsWith(`${outer}.`));

/** The folds that lie directly in the objects of `outer`, or in the document. */
function compileFolds(source: FoldSource, columns: Column[], outer?: string): Fold[] {
  const names = Object.keys(source.fold).sort(ascending);
  return Object.entries(source.fold)
    .sort(([first], [second]) => ascending(first, second))
    .filter(([name]) => outerFoldOf(name, names) === outer)
    .map(([name, spec]) => compileFold(name, name.slice(outer ? outer.length + 1 : 0), spec, source, columns));
}

function compileFold(foldName: string, field: string, spec: FoldSpec, source: FoldSource, columns: Column[]): Fold {
  const { maxChildren } = source;
  const path = `spec.source.fold.${foldName}`;
  const positionsOf = (names: string[], place: string): number[] =>
    names.map((name) => columns.indexOf(columnNamed(columns, name, `${path}.${place}`)));
  // Sorted, because the API server sorts a map's keys and a file does not.
  const members = Object.entries(spec.columns ?? {}).sort(([first], [second]) => ascending(first, second));
  const memberColumns = members.map(([, name]) => name);
  const values = spec.column ? positionsOf([spec.column], "column") : positionsOf(memberColumns, "columns");
  const identity = positionsOf(spec.distinctBy ?? [], "distinctBy");
  const order = positionsOf(spec.orderBy ?? [], "orderBy");
  const present = [...identity, ...values];
  const [byIdentity, byOrder] = [comparerOf(columns, [...present, ...order]), comparerOf(columns, order)];
  const inner = compileFolds(source, columns, foldName);
  for (const name of inner.map((fold) => fold.field.name)) {
    if (spec.column) {
      throw invalidSpec(`${path}.${name}`, `needs objects to lie in. Give "${foldName}" columns, not column.`);
    }
    if (members.some(([member]) => member === name)) {
      throw invalidSpec(`${path}.${name}`, `is also among the columns of "${foldName}".`);
    }
  }

  const [only, named] = [values[0] ?? 0, members.map(([name], index) => ({ name, position: at(values, index) }))];
  const objectOf = objectMaker(columns, named, inner);
  const firstIdentity = identity[0] ?? 0;
  const identityOf = (row: Row): Cell =>
    identity.length === 1 ? (row[firstIdentity] ?? null) : JSON.stringify(identity.map((position) => row[position]));
  const rules: ChildRules = {
    foldName,
    maxChildren,
    present,
    inner,
    byIdentity,
    byOrder: order.length > 0 ? byOrder : undefined,
    identityOf: identity.length > 0 ? identityOf : undefined,
    valueOf: ({ row, arrays }) => (spec.column ? valueAt(columns, row, only) : objectOf(row, arrays)),
  };
  const begin = (): Accumulator<Value[]> => new Children(rules);
  const typeAt = (index: number): Column["type"] => at(columns, at(values, index)).type;
  const fields = [
    ...members.map(([name], index) => ({ name, type: typeAt(index) })),
    ...inner.map((fold) => fold.field),
  ];
  const uses = [...present, ...order, ...inner.flatMap((fold) => fold.uses)];
  return { field: { name: field, type: spec.column ? typeAt(0) : fields }, uses, begin };
}

/** The columns that no fold reads are the parent's own, as are those of its key. */
export function compileFolding(source: FoldSource, columns: Column[], key: Column[]): Folding {
  const folds = compileFolds(source, columns);
  const folded = new Set(folds.flatMap(({ uses }) => uses));
  const own = [...columns.entries()].filter(([position, column]) => !folded.has(position) || key.includes(column));
  const clash = folds.find(({ field }) => own.some(([, { name }]) => name === field.name));
  if (clash) {
    throw invalidSpec(`spec.source.fold.${clash.field.name}`, "is also the name of one of the query's columns.");
  }

  const members = own.map(([position, { name }]) => ({ name, position }));
  const objectOf = objectMaker(columns, members, folds);

  function begin(first: Row): Accumulator<Document> {
    const arrays = beginAll(folds);
    for (const array of arrays) array.add(first);
    let differing: string | undefined;
    return {
      add(row) {
        for (const { name, position } of members) {
          if (row[position] !== first[position]) differing ??= name;
          // A row that a fold keeps must not hold another copy of the parent.
          row[position] = first[position] ?? null;
        }
        for (const array of arrays) array.add(row);
      },
      result() {
        if (differing !== undefined) {
          throw invalidRecord(
            `Rows with this key differ in "${differing}". Fold that column, or add it to spec.source.key.`,
          );
        }
        return objectOf(first, arrays);
      },
    };
  }
  return { fields: [...own.map(([, { name, type }]) => ({ name, type })), ...folds.map(({ field }) => field)], begin };
}
