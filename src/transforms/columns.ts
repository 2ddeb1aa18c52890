// Works out the schema after each transform: for the target's mapping, and to catch a step that misspells a column.
import { metaFieldOf } from "../api/embed.ts";
import type { Target } from "../api/target.ts";
import type { Conversion, SpecOf, TransformSpec } from "../api/transforms.ts";
import { excerpt, Fault } from "../core/fault.ts";
import type { Column, ColumnType } from "../core/records.ts";
import { type Columns, lookUp, similarNames, unionOf, withColumn, withoutColumn } from "./column-tree.ts";
import { type Extraction, extractionOf, ROOT } from "./effects.ts";
import { namesRead } from "./expression.ts";
import { matchColumns, targetsOf } from "./lookup.ts";
import { operationOf } from "./transforms.ts";

const CONVERTED: Record<Conversion, ColumnType> = {
  integer: "integer",
  float: "number",
  boolean: "boolean",
  string: "text",
  ip: "ip",
};

interface Step {
  path: string;
  operation: string;
  /** The fields that the operation reads. */
  names: string[];
  /** The fields that its `when` reads. */
  conditionNames: string[];
  /** Whether it has no `when` and would silently do nothing to a record that has none of `names`. */
  skipsSilently: boolean;
  /** Whether it can add fields of any name. */
  addsAny: boolean;
  apply: (columns: Columns) => Columns;
}

/** Where the step's input is missing, the target keeps the value that it had. */
const mayWrite = (columns: Columns, name: string, type?: ColumnType): Columns =>
  unionOf(columns, withColumn(columns, name, type));

function rewrite(columns: Columns, from: string, to: string, type?: ColumnType): Columns {
  if (from !== to) return mayWrite(columns, to, type);
  return lookUp(columns, from) ? withColumn(columns, to, type) : columns;
}

function renamed(columns: Columns, moves: Record<string, string>): Columns {
  return Object.entries(moves).reduce(
    (result, [from, to]) => {
      const found = lookUp(columns, from);
      return found ? mayWrite(result, to, found.type) : result;
    },
    Object.keys(moves).reduce(withoutColumn, columns),
  );
}

function kept(columns: Columns, names: string[]): Columns {
  return names.reduce<Columns>((result, name) => {
    const found = lookUp(columns, name);
    return found ? unionOf(result, found.only) : result;
  }, []);
}

const untyped = (columns: Columns): Columns => columns.map(({ name }) => ({ name }));

function extracted(columns: Columns, { field, target = ROOT, outputs, isOpen }: Extraction): Columns {
  const before = target === field ? withoutColumn(columns, field) : columns;
  const after = outputs.reduce((result, { name, type }) => mayWrite(result, name, type), before);
  return isOpen && outputs.length === 0 && target !== ROOT ? withColumn(after, target) : after;
}

function dedotted(columns: Columns, spec: SpecOf<"dedot">): Columns {
  if (spec.fields) {
    return spec.fields.reduce((result, name) => {
      const type = lookUp(result, name)?.type;
      return typeof type === "object"
        ? withColumn(result, name, dedotted(type, { ...spec, fields: undefined }))
        : result;
    }, columns);
  }
  return columns.reduce<Columns>((result, { name, type }) => {
    const inner = spec.recursive && typeof type === "object" ? dedotted(type, spec) : type;
    return unionOf(result, withColumn([], spec.nest ? name : name.split(".").join(spec.separator), inner));
  }, []);
}

/** Every value becomes text, except one in which a mask's pattern finds nothing. */
function hidden(columns: Columns, name: string, isAlwaysText: boolean): Columns {
  const asText = (type?: ColumnType): ColumnType | undefined => {
    if (typeof type === "object") return type.map((column) => ({ name: column.name, type: asText(column.type) }));
    return type && (isAlwaysText || type === "text") ? "text" : undefined;
  };
  return rewrite(columns, name, name, asText(lookUp(columns, name)?.type));
}

function joined(columns: Columns, spec: SpecOf<"lookup">): Columns {
  const match = matchColumns(spec);
  const typeOf = (name: string): ColumnType | undefined =>
    spec.target === ROOT ? lookUp(match ?? [], name)?.type : match;
  return targetsOf(spec).reduce((result, name) => withColumn(result, name, typeOf(name)), columns);
}

function effectOf(spec: TransformSpec): [names: string[], apply: Step["apply"]] {
  const { filter = "true", set, rename, remove, keep, convert, parseJson, date, dictionary, dedot, split } = spec;
  const { lookup } = spec;
  if (set) {
    const names = Object.values(set).flatMap(namesRead);
    if (ROOT in set) return [names, () => []];
    return [names, (columns) => Object.keys(set).reduce((result, name) => withColumn(result, name), columns)];
  }
  if (rename) return [Object.keys(rename), (columns) => renamed(columns, rename)];
  if (spec.lowercaseNames) {
    return [[], (columns) => columns.map((column) => ({ ...column, name: column.name.toLowerCase() }))];
  }
  if (remove) return [remove, (columns) => remove.reduce(withoutColumn, columns)];
  if (keep) return [keep, (columns) => kept(columns, keep)];
  if (convert) {
    const converted = (columns: Columns, [name, type]: [string, Conversion]): Columns =>
      rewrite(columns, name, name, CONVERTED[type]);
    return [Object.keys(convert), (columns) => Object.entries(convert).reduce(converted, columns)];
  }
  if (parseJson) {
    const { field, target = field } = parseJson;
    if (target === ".") return [[field], untyped];
    return [[field], (columns) => rewrite(columns, field, target)];
  }
  if (date) return [[date.field], (columns) => rewrite(columns, date.field, date.target ?? date.field, "date")];
  if (dictionary) {
    const { field, target = field } = dictionary;
    return [[field], (columns) => rewrite(columns, field, target)];
  }
  if (split) {
    // A list's column already has the type of its items.
    const { field, target = field } = split;
    const merged = (columns: Columns): Columns => {
      const type = lookUp(columns, field)?.type;
      return unionOf(withoutColumn(columns, field), typeof type === "object" ? type : []);
    };
    return [[field], target === ROOT ? merged : (columns) => renamed(columns, { [field]: target })];
  }
  if (lookup) return [Object.values(lookup.key).flatMap(namesRead), (columns) => joined(columns, lookup)];
  if (spec.embed) {
    const { text, target } = spec.embed;
    const meta = metaFieldOf(spec.embed);
    return [namesRead(text), (columns) => withColumn(withColumn(columns, target), meta)];
  }
  if (dedot) return [dedot.fields ?? [], (columns) => dedotted(columns, dedot)];
  const { fields } = spec.hash ?? spec.mask ?? {};
  if (fields) {
    const isAlwaysText = spec.mask?.pattern === undefined;
    return [fields, (columns) => fields.reduce((result, name) => hidden(result, name, isAlwaysText), columns)];
  }
  const extraction = extractionOf(spec);
  if (extraction) return [[extraction.field], (columns) => extracted(columns, extraction)];
  return [namesRead(filter), (columns) => columns];
}

function stepOf(spec: TransformSpec, index: number): Step {
  const operation = operationOf(spec);
  const [names, apply] = effectOf(spec);
  const { isOpen = false, target = ROOT } = extractionOf(spec) ?? {};
  const isCertain = (spec.when ?? spec.tagOnFailure ?? spec.failureField) === undefined;
  const marks = [spec.tagOnFailure?.length ? "tags" : [], spec.failureField ?? []].flat();
  const unlessApplied = (columns: Columns): Columns => marks.reduce((result, name) => mayWrite(result, name), columns);
  return {
    path: `spec.transforms[${index}].${operation}`,
    operation,
    names,
    conditionNames: namesRead(spec.when ?? "true"),
    skipsSilently: names.length > 0 && (spec.when ?? spec.set ?? spec.filter) === undefined,
    addsAny:
      (spec.parseJson ?? spec.split)?.target === ROOT || spec.set?.[ROOT] !== undefined || (isOpen && target === ROOT),
    apply: isCertain ? apply : (columns) => unionOf(unlessApplied(columns), apply(columns)),
  };
}

/** The target reads the document after the last step. */
function targetSteps(target: Partial<Target>, path: string): Step[] {
  const reads = (["idExpression", "routingExpression", "indexExpression", "deleteWhen"] as const).map(
    (key): [string, string[]] => [key, namesRead(target[key] ?? "true")],
  );
  if (target.dated) reads.push(["dated.field", [target.dated.field]]);
  return reads.map(([key, names]) => ({
    ...stepOf({ filter: "true" }, 0),
    path: `${path}.${key}`,
    operation: key,
    names,
  }));
}

const quoted = (names: string[]): string => excerpt(names.map((name) => JSON.stringify(name)).join(", "), 600);

function unknownColumn(path: string, problem: string, columns: Columns, remedy: string): Fault {
  const there = quoted(columns.map(({ name }) => name)) || "none";
  return new Fault("spec", "UnknownColumn", `${path} ${problem}. The columns at that step are ${there}. ${remedy}`);
}

/** A near miss is allowed if `known`, the names that such steps read, also has the column as the source spells it. */
function refuseMisspelling(path: string, names: string[], known: string[], columns: Columns): void {
  for (const name of names) {
    if (lookUp(columns, name)) continue;
    const column = similarNames(columns, name).find(
      (similar) => !known.some((other) => `${other}.`.startsWith(`${similar}.`)),
    );
    if (column === undefined) continue;
    const remedy = "Spell it as the source does or, if its spelling varies, use rename or lowercaseNames first.";
    throw unknownColumn(path, `names ${quoted([name])}, but the column is called ${quoted([column])}`, columns, remedy);
  }
}

function* typedLeaves(columns: Columns, prefix = ""): Generator<Column> {
  for (const { name, type } of columns) {
    if (typeof type === "object") yield* typedLeaves(type, `${prefix}${name}.`);
    else if (type) yield { name: prefix + name, type };
  }
}

const hasOwnMapping = ({ type }: Column): boolean => type === "ip" || type === "geoPoint";

/** The fields whose types come from a lookup's columns, wherever later steps have put them. */
function columnsLookedUp(specs: TransformSpec[], steps: Step[]): Column[] {
  if (!specs.some(({ lookup }) => lookup)) return [];
  const leavesAfter = (some: Step[]): Column[] => [
    ...typedLeaves(some.reduce<Columns>((columns, { apply }) => apply(columns), [])),
  ];
  const others = new Set(leavesAfter(steps.filter(({ operation }) => operation !== "lookup")).map(({ name }) => name));
  return leavesAfter(steps).filter((column) => !others.has(column.name) && !hasOwnMapping(column));
}

/** The addresses and points that the steps make, whatever the source. No sample of JSON would show their types. */
function columnsMadeBy(specs: TransformSpec[], steps: Step[]): Column[] {
  const converted = specs.flatMap(({ convert = {} }) => Object.keys(convert).filter((name) => convert[name] === "ip"));
  const source = converted.reduce<Columns>((columns, name) => withColumn(columns, name), []);
  return [...typedLeaves(steps.reduce((columns, { apply }) => apply(columns), source))].filter(hasOwnMapping);
}

/**
 * Gives the columns of the documents that the steps make from records of one schema.
 * For records with no schema, it gives only the addresses, points and looked-up fields, or undefined.
 * It throws where a name differs from a column's only in letter case or spacing, since the step would miss that column.
 */
export function compileColumns(
  specs: TransformSpec[],
  target: Partial<Target> = {},
  targetPath = "spec.target",
): { (columns: Columns): Columns; (): Columns | undefined } {
  const steps = [...specs.map(stepOf), ...targetSteps(target, targetPath)];
  const made = columnsMadeBy(specs, steps);
  const follow = (source: Columns): Columns =>
    steps.reduce((columns, { path, operation, names, conditionNames, apply }) => {
      const known = steps.flatMap((step) => (step.operation === operation ? step.names : []));
      refuseMisspelling(path, conditionNames, [...known, ...conditionNames], columns);
      refuseMisspelling(path, names, known, columns);
      return apply(columns);
    }, source);
  function after(source: Columns): Columns;
  function after(): Columns | undefined;
  function after(source?: Columns): Columns | undefined {
    if (!source) {
      const known = [...made, ...columnsLookedUp(specs, steps)];
      return known.length > 0 ? known : undefined;
    }
    const columns = follow(source);
    return [...columns, ...made.filter(({ name, type }) => lookUp(columns, name)?.type !== type)];
  }
  return after;
}

/**
 * Throws for a step that names no column of any of a source's schemas; a column that only some have is optional.
 * It reads no more schemas than it needs. Undefined stands for records with no schema, which may hold any field.
 */
export async function refuseNoOpSteps(
  specs: TransformSpec[],
  schemas: AsyncIterable<Columns | undefined> | Iterable<Columns | undefined>,
): Promise<void> {
  const steps = specs.map(stepOf);
  const merge = steps.findIndex(({ addsAny }) => addsAny);
  const noOps = new Set(steps.slice(0, merge < 0 ? undefined : merge + 1).filter((step) => step.skipsSilently));
  if (noOps.size === 0) return;
  const seen = new Map<Step, Columns>();
  for await (const schema of schemas) {
    if (!schema) return;
    compileColumns(specs)(schema);
    steps.reduce((columns, step) => {
      if (step.names.some((name) => lookUp(columns, name))) noOps.delete(step);
      seen.set(step, unionOf(seen.get(step) ?? [], columns));
      return step.apply(columns);
    }, schema);
    if (noOps.size === 0) return;
  }
  for (const [step, columns] of seen) {
    if (!noOps.has(step)) continue;
    const remedy = "Correct the name or, if the column is optional, give the step a `when` such as has(doc.name).";
    throw unknownColumn(step.path, `names ${quoted(step.names)}, but there is no such column`, columns, remedy);
  }
}
