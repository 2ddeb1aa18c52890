// The tables, joins, subqueries and functions of a FROM.
import type { Alias, JoinExpr, Node, RangeFunction, RangeVar } from "libpg-query";
import { type Analysis, Expressions } from "./expressions.ts";
import { blocked, type Scan, UNKNOWN, type Value } from "./lineage.ts";
import { BECAUSE } from "./reasons.ts";
import {
  beside,
  type Cte,
  type Field,
  fieldNamed,
  NO_SOURCE,
  outwards,
  readAll,
  renamed,
  type Result,
  type Scope,
  type Source,
  withValues,
} from "./scope.ts";
import { namesOf, selectIn } from "./syntax.ts";
import { either } from "./values.ts";

export interface FromAnalysis extends Analysis {
  /** A table or a view. */
  relation(name: RangeVar): Result;
}

const OPEN: Result = { fields: [], isOpen: true };

function sourceOf(result: Result, alias: Alias | undefined, name = "", schema?: string): Source {
  const table = {
    ...renamed(result, namesOf(alias?.colnames)),
    alias: alias?.aliasname ?? name,
    schema: alias ? undefined : schema,
  };
  return { fields: table.fields, isOpen: table.isOpen, tables: [table] };
}

function orNull(source: Source): Source {
  const nullable = (value: Value): Value => ({ ...value, isNullable: true });
  return { ...withValues(source, nullable), tables: source.tables.map((table) => withValues(table, nullable)) };
}

export class FromClause {
  readonly #analysis: FromAnalysis;
  /** Around the SELECT, with its CTEs. */
  readonly #outer: Scope;

  constructor(analysis: FromAnalysis, outer: Scope) {
    this.#analysis = analysis;
    this.#outer = outer;
  }

  read(items: Node[] = []): Source {
    return items.reduce((earlier: Source, item) => beside(earlier, this.#item(item, earlier)), NO_SOURCE);
  }

  /** `earlier` is what LATERAL lets it see. */
  #item(node: Node | undefined, earlier: Source): Source {
    const lateral = { ...earlier, outer: this.#outer };
    if (!node) return NO_SOURCE;
    if ("RangeVar" in node) return this.#table(node.RangeVar);
    if ("JoinExpr" in node) return this.#join(node.JoinExpr, earlier);
    if ("RangeFunction" in node) return this.#function(node.RangeFunction, lateral);
    if ("RangeSubselect" in node) {
      const { subquery, alias, lateral: isLateral } = node.RangeSubselect;
      return sourceOf(this.#analysis.select(selectIn(subquery), isLateral ? lateral : this.#outer), alias);
    }
    if ("RangeTableSample" in node) {
      const [source, scans] = this.#withScans(node.RangeTableSample.relation, earlier);
      for (const scan of scans) scan.barredBecause ??= BECAUSE.sample;
      this.#analysis.lineage.unfollowed.set("TABLESAMPLE", { message: "It can choose other rows each time." });
      return source;
    }
    const table = "JsonTable" in node ? node.JsonTable : "RangeTableFunc" in node ? node.RangeTableFunc : undefined;
    if (!table) throw new Error(`FROM holds a ${Object.keys(node).join()}`);
    new Expressions(this.#analysis, lateral).readWithin(table);
    return sourceOf(OPEN, table.alias);
  }

  #withScans(node: Node | undefined, earlier: Source): [Source, Scan[]] {
    const { scans } = this.#analysis.lineage;
    const first = scans.length;
    return [this.#item(node, earlier), scans.slice(first)];
  }

  #table(table: RangeVar): Source {
    const { relname = "", schemaname, alias } = table;
    const cte = outwards(schemaname ? undefined : this.#outer)
      .flatMap(({ ctes = [] }) => ctes)
      .find(({ definition }) => this.#analysis.catalog.sameTable(definition.ctename, relname));
    return sourceOf(cte ? this.#expand(cte) : this.#analysis.relation(table), alias, relname, schemaname);
  }

  /** Each use of a CTE is analysed by itself, as if it were written out there. */
  #expand(cte: Cte): Result {
    const { ctequery, aliascolnames, search_clause, cycle_clause } = cte.definition;
    if (cte.isExpanding) {
      cte.isRecursive = true;
      return renamed(OPEN, namesOf(aliascolnames));
    }
    const { scans } = this.#analysis.lineage;
    const first = scans.length;
    cte.isExpanding = true;
    const result = renamed(this.#analysis.select(selectIn(ctequery), cte.scope), namesOf(aliascolnames));
    cte.isExpanding = false;
    if (!cte.isRecursive) return result;
    readAll(result);
    for (const scan of scans.slice(first)) scan.hint = BECAUSE.recursion;
    return {
      ...withValues(result, (value) => blocked(value, BECAUSE.recursion)),
      isOpen: Boolean(search_clause ?? cycle_clause) || result.isOpen,
    };
  }

  #function({ functions = [], alias, ordinality }: RangeFunction, scope: Scope): Source {
    const expressions = new Expressions(this.#analysis, scope);
    const calls = functions.map((each) => ("List" in each ? each.List.items?.[0] : each));
    const [value, ...others] = calls.map((call) => expressions.read(call));
    const name = calls[0] && "FuncCall" in calls[0] ? namesOf(calls[0].FuncCall.funcname).at(-1) : undefined;
    const isScalar =
      others.length === 0 && value?.origins?.every(({ isElement, column }) => isElement && column.family);
    if (!value || !isScalar) return sourceOf(OPEN, alias, name);
    const fields = [
      { name: alias?.aliasname ?? name, value },
      ...(ordinality ? [{ name: "ordinality", value: UNKNOWN }] : []),
    ];
    return sourceOf({ fields }, alias, name);
  }

  #join(
    { jointype, larg, rarg, quals, isNatural, usingClause, alias, join_using_alias }: JoinExpr,
    earlier: Source,
  ): Source {
    const { catalog } = this.#analysis;
    const [left, leftScans] = this.#withScans(larg, earlier);
    const [right, rightScans] = this.#withScans(rarg, beside(earlier, left));
    const keepsLeft = jointype === "JOIN_LEFT" || jointype === "JOIN_FULL";
    const keepsRight = jointype === "JOIN_RIGHT" || jointype === "JOIN_FULL";
    const reach = {
      filtered: [...leftScans, ...rightScans],
      preserved: [...(keepsLeft ? leftScans : []), ...(keepsRight ? rightScans : [])],
    };
    const both = beside(left, right);
    const expressions = new Expressions(this.#analysis, { ...both, outer: this.#outer });
    expressions.filter(quals, reach);

    if (isNatural && (both.isOpen || both.fields.some(({ name }) => !name))) {
      throw new Error("a NATURAL JOIN's columns are not all known");
    }
    // MySQL lists the columns of a RIGHT JOIN with USING as if it were written as a LEFT JOIN.
    const isSwapped = catalog.reader.isMysql && keepsRight && Boolean(isNatural ?? usingClause);
    const firstNames = (isSwapped ? right : left).fields.flatMap(({ name }) => name ?? []);
    const shared = isNatural
      ? firstNames.filter((name) => fieldNamed(catalog, isSwapped ? left : right, name))
      : namesOf(usingClause);
    const placeOf = (name: string): number => firstNames.findIndex((each) => catalog.sameColumn(each, name));
    if (catalog.reader.isMysql) shared.sort((first, second) => placeOf(first) - placeOf(second));

    const merged = shared.map((name): Field => {
      const [first = UNKNOWN, second = UNKNOWN] = [left, right].map((side) => fieldNamed(catalog, side, name));
      first.read();
      second.read();
      expressions.equate(first, second, reach);
      if (keepsLeft && keepsRight) return { name, value: either([first, second], true) };
      return { name, value: first.type?.form !== second.type?.form ? UNKNOWN : keepsRight ? second : first };
    });
    const [ownLeft, ownRight] = [keepsRight ? orNull(left) : left, keepsLeft ? orNull(right) : right];
    const { fields, tables, isOpen } = isSwapped ? beside(ownRight, ownLeft) : beside(ownLeft, ownRight);
    const rest = fields.filter((field) => !shared.some((name) => catalog.sameColumn(field.name, name)));
    const result = { fields: [...merged, ...rest], isOpen };
    if (alias) return sourceOf(result, alias);
    return {
      ...result,
      tables: [...tables, ...(join_using_alias ? sourceOf({ fields: merged }, join_using_alias).tables : [])],
    };
  }
}
