// One SELECT, clause by clause: what it reads, and which filters on its result could be pushed down to its tables.
import type { Node, SelectStmt, WindowDef } from "libpg-query";
import { Expressions } from "./expressions.ts";
import { type FromAnalysis, FromClause } from "./from-clause.ts";
import { blocked, type Scan, UNKNOWN, type Value } from "./lineage.ts";
import { BECAUSE } from "./reasons.ts";
import {
  type Cte,
  type Field,
  fieldNamed,
  mayHaveMore,
  NO_SOURCE,
  readAll,
  type Result,
  type Scope,
  tablesNamed,
  withValues,
} from "./scope.ts";
import { namesOf } from "./syntax.ts";
import { either, type Grouping, targetsThrough } from "./values.ts";

function withCtes({ withClause }: SelectStmt, outer?: Scope): Scope {
  const ctes: Cte[] = [];
  const scope = { ...NO_SOURCE, outer, ctes };
  for (const node of withClause?.ctes ?? []) {
    const visible = withClause?.recursive ? scope : { ...scope, ctes: [...ctes] };
    if ("CommonTableExpr" in node) ctes.push({ definition: node.CommonTableExpr, scope: visible });
  }
  return scope;
}

/** The name that PostgreSQL gives a column with no AS. */
function impliedName(node?: Node): string | undefined {
  if (!node) return undefined;
  if ("ColumnRef" in node) return namesOf(node.ColumnRef.fields).at(-1);
  if ("FuncCall" in node) return namesOf(node.FuncCall.funcname).at(-1);
  return "TypeCast" in node ? impliedName(node.TypeCast.arg) : undefined;
}

function selectList(
  analysis: FromAnalysis,
  { targetList = [] }: SelectStmt,
  scope: Scope,
  expressions: Expressions,
): Result {
  const { catalog } = analysis;
  const parts = targetList.map((node): Result => {
    const { name, val } = "ResTarget" in node ? node.ResTarget : {};
    const path = val && "ColumnRef" in val ? namesOf(val.ColumnRef.fields) : undefined;
    if (path?.at(-1) === "*") {
      const table = path.length === 1 ? scope : tablesNamed(catalog, scope, path.slice(0, -1))[0];
      if (!table) throw new Error(`"${path.join(".")}" is not a known table`);
      return table;
    }
    const field = {
      name: name ?? (path || !catalog.reader.isMysql ? impliedName(val) : undefined),
      value: expressions.valueOf(val),
    };
    const isExpanded = val && "A_Indirection" in val && val.A_Indirection.indirection?.some((part) => "A_Star" in part);
    return isExpanded ? { fields: [], isOpen: true } : { fields: [field] };
  });
  return { fields: parts.flatMap(({ fields }) => fields), isOpen: parts.some(({ isOpen }) => isOpen) };
}

function partitionOf(window: WindowDef, { windowClause = [] }: SelectStmt): Node[] {
  const base = windowClause
    .map((node) => ("WindowDef" in node ? node.WindowDef : {}))
    .find((each) => {
      return each !== window && each.name?.toLowerCase() === (window.refname ?? window.name)?.toLowerCase();
    });
  if (window.partitionClause || !base) return window.partitionClause ?? [];
  return partitionOf(base, {
    windowClause: windowClause.filter((node) => !("WindowDef" in node && node.WindowDef === base)),
  });
}

function plainSelect(analysis: FromAnalysis, statement: SelectStmt, outer: Scope): Result {
  const { catalog, lineage } = analysis;
  const { groupClause, distinctClause, sortClause = [] } = statement;
  const first = lineage.scans.length;
  const scope = { ...new FromClause(analysis, outer).read(statement.fromClause), outer };
  const expressions = new Expressions(analysis, scope);
  expressions.filter(statement.whereClause, { filtered: lineage.scans.slice(first) });
  const output = selectList(analysis, statement, scope, expressions);
  expressions.output = output;

  /** An entry of GROUP BY, DISTINCT ON or ORDER BY can also be the number or the name of an output column. */
  function entry(node: Node | undefined, prefersOutput: boolean): Value {
    const place = node && "A_Const" in node ? node.A_Const.ival?.ival : undefined;
    if (place && output.isOpen) readAll(output);
    const path = node && "ColumnRef" in node ? namesOf(node.ColumnRef.fields) : [];
    const named = path.length === 1 ? fieldNamed(catalog, output, path.join()) : undefined;
    const isOutput = named && (prefersOutput || !fieldNamed(catalog, scope, path.join()));
    const value = place
      ? ((output.isOpen ? undefined : output.fields[place - 1]?.value) ?? UNKNOWN)
      : isOutput
        ? named
        : expressions.valueOf(node);
    value.read();
    // The server may have given an output column this very name.
    return prefersOutput && path.length === 1 && !named && mayHaveMore(output) ? UNKNOWN : value;
  }
  const groups = groupClause?.map((node) => entry(node, false));
  const distinctOn = distinctClause?.filter((node) => Object.keys(node).length > 0).map((node) => entry(node, true));
  for (const node of sortClause) entry("SortBy" in node ? node.SortBy.node : node, true);
  expressions.readWithin([statement.havingClause, statement.windowClause]);
  const partitions = expressions.windows.map((window) =>
    partitionOf(window, statement).map((node) => expressions.read(node)),
  );
  if (distinctOn?.length === 0) readAll(output);
  const hasSubtotals = groupClause?.some((node) => "GroupingSet" in node);
  const isAggregated = groups !== undefined || expressions.hasAggregate;
  const groupings: Grouping[] = [
    ...(isAggregated ? [{ by: hasSubtotals ? [] : (groups ?? []), because: BECAUSE.grouping }] : []),
    ...partitions.map((by) => ({ by, because: BECAUSE.window })),
  ];

  const scans = lineage.scans.slice(first);
  return withValues(output, (value) => {
    if (typeof value.literal === "string") return constantOver(value, value.literal, scans);
    const distinct = distinctOn
      ? [{ by: distinctOn.length > 0 ? distinctOn : [value], because: BECAUSE.distinctOn }]
      : [];
    // A filter on an outer query's column says nothing about that query's rows.
    const targets = targetsThrough(value, [...groupings, ...distinct]).filter(({ scan }) => scans.includes(scan));
    return { ...value, targets, isNullable: value.isNullable || Boolean(hasSubtotals) || (isAggregated && !groups) };
  });
}

/** Any other filter on a constant column leaves no rows, so that none of the SELECT's scans matter. */
const constantOver = (value: Value, literal: string, scans: Scan[]): Value => ({
  ...value,
  literal: undefined,
  targets: scans.map((scan) => ({ scan, spelling: [literal] })),
});

function setOperation(
  analysis: FromAnalysis,
  { op, all, larg = {}, rarg = {}, sortClause }: SelectStmt,
  scope: Scope,
): Result {
  const [left, right] = [analysis.select(larg, scope), analysis.select(rarg, scope)];
  const [merges, isOpen] = [op !== "SETOP_UNION" || !all, Boolean(left.isOpen) || right.isOpen];
  if (merges || isOpen || sortClause) [left, right].forEach(readAll);
  const fields = left.fields.map(({ name, value }, place): Field => {
    if (isOpen) return { name, value: UNKNOWN };
    const both = either([value, right.fields[place]?.value ?? UNKNOWN], merges);
    return { name, value: op === "SETOP_EXCEPT" && both.origins ? { ...both, origins: value.origins } : both };
  });
  const result = { fields, isOpen: left.isOpen };
  const named = sortClause?.filter((node) => !("SortBy" in node && node.SortBy.node && "A_Const" in node.SortBy.node));
  new Expressions(analysis, { ...result, tables: [], outer: scope }).readWithin(named);
  return result;
}

export function analyzeSelect(analysis: FromAnalysis, statement: SelectStmt, outer?: Scope): Result {
  const { op = "SETOP_NONE", valuesLists, limitCount, limitOffset } = statement;
  const scope = withCtes(statement, outer);
  new Expressions(analysis, scope).readWithin([valuesLists, limitCount, limitOffset]);
  if (valuesLists) return { fields: [], isOpen: true };
  const result =
    op === "SETOP_NONE" ? plainSelect(analysis, statement, scope) : setOperation(analysis, statement, scope);
  return (limitCount ?? limitOffset) ? withValues(result, (value) => blocked(value, BECAUSE.limit)) : result;
}
