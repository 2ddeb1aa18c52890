// The expressions and conditions of one SELECT.
import type { A_Const, A_Expr, ColumnRef, FuncCall, Node, SelectStmt, SubLink, WindowDef } from "libpg-query";
import type { Catalog } from "./catalog.ts";
import { type Lineage, type Scan, UNKNOWN, type Value } from "./lineage.ts";
import { BECAUSE } from "./reasons.ts";
import { fieldNamed, readAll, resolve, type Result, type Scope } from "./scope.ts";
import { namesOf, selectIn, walk } from "./syntax.ts";
import { cast, concatenation, elementOf, literalValue, NULL } from "./values.ts";

export interface Analysis {
  catalog: Catalog;
  lineage: Lineage;
  select(statement: SelectStmt, outer?: Scope): Result;
}

/** Which scans a condition removes rows from. An outer join keeps the rows of its `preserved` side. */
export interface Reach {
  filtered: Scan[];
  preserved?: Scan[];
}

/** PostgreSQL refuses a plain column beside an aggregate, so only MySQL's need to be known. */
const AGGREGATE =
  /^(avg|bit_(and|or|xor)|count|group_concat|json_(array|object)agg|max|min|std(dev.*)?|sum|var(_.*|iance)|st_collect)$/;

const isOperator = ({ name }: A_Expr, symbol: string): boolean => namesOf(name).join() === symbol;
const partsOf = (node?: Node): (Node | undefined)[] => (node && "RowExpr" in node ? (node.RowExpr.args ?? []) : [node]);

function constantOf({ isnull, ival, sval }: A_Const): Value {
  if (isnull) return NULL;
  if (ival) return literalValue(String(ival.ival ?? 0), "integer");
  return sval ? literalValue(sval.sval ?? "", "text") : UNKNOWN;
}

export class Expressions {
  readonly windows: WindowDef[] = [];
  hasAggregate = false;
  /** The SELECT's own columns, once they are known. MySQL's GROUP BY, HAVING and ORDER BY can use them anywhere. */
  output?: Result;
  readonly #analysis: Analysis;
  readonly #scope: Scope;
  readonly #known = new Map<Node, Value>();

  constructor(analysis: Analysis, scope: Scope) {
    this.#analysis = analysis;
    this.#scope = scope;
  }

  /** Notes the columns that it reads, unless it is just a column. */
  valueOf(node?: Node): Value {
    if (!node) return UNKNOWN;
    const value = this.#known.get(node) ?? this.#evaluate(node);
    this.#known.set(node, value);
    return value;
  }

  read(node?: Node): Value {
    const value = this.valueOf(node);
    value.read();
    return value;
  }

  /** Notes the columns and subqueries in any piece of syntax. */
  readWithin(tree: unknown): void {
    walk(tree, (field, value) => {
      if (field === "over") this.windows.push(value as WindowDef);
      if (field === "SelectStmt") readAll(this.#analysis.select(value as SelectStmt, this.#scope));
      else if (["ColumnRef", "SubLink", "FuncCall"].includes(field)) this.read({ [field]: value } as Node);
      else return false;
      return true;
    });
  }

  /** Notes the equalities that a row must meet to pass a WHERE or an ON. */
  filter(node: Node | undefined, reach: Reach): void {
    if (!node) return;
    if ("BoolExpr" in node && node.BoolExpr.boolop === "AND_EXPR") {
      for (const part of node.BoolExpr.args ?? []) this.filter(part, reach);
    } else if ("SubLink" in node) {
      this.#subquery(node.SubLink, true);
    } else if ("A_Expr" in node && isOperator(node.A_Expr, "=") && /^AEXPR_OP(_ANY)?$/.test(node.A_Expr.kind ?? "")) {
      const [left = [], right = []] = [node.A_Expr.lexpr, node.A_Expr.rexpr].map((side) =>
        partsOf(side).map((part) => this.read(part)),
      );
      if (left.length !== right.length) return;
      for (const [place, value] of left.entries()) {
        const other = right[place] ?? UNKNOWN;
        this.equate(value, node.A_Expr.kind === "AEXPR_OP" ? other : elementOf(other), reach);
      }
    } else {
      this.read(node);
      if ("BoolExpr" in node && node.BoolExpr.boolop === "OR_EXPR") this.#noteAlternatives(node.BoolExpr.args);
    }
  }

  equate(first: Value, second: Value, reach: Reach): void {
    this.#restrict(first, second, reach);
    this.#restrict(second, first, reach);
  }

  #restrict({ targets }: Value, { origins }: Value, { filtered, preserved }: Reach, because?: string): void {
    if (!origins?.length) return;
    for (const target of targets) {
      const isPreserved = preserved?.includes(target.scan);
      if (!isPreserved && !filtered.includes(target.scan)) continue;
      const blockedBecause = target.blockedBecause ?? (isPreserved ? BECAUSE.outerJoin : because);
      this.#analysis.lineage.equalities.push({ target: { ...target, blockedBecause }, origins });
    }
  }

  #noteAlternatives(alternatives: Node[] = []): void {
    walk(alternatives, (field, value) => {
      if (field !== "A_Expr") return field === "SubLink";
      const { lexpr, rexpr } = value as A_Expr;
      if (!lexpr || !rexpr || !("ColumnRef" in lexpr) || !("ColumnRef" in rexpr)) return true;
      for (const { scan } of [lexpr, rexpr].flatMap((side) => this.valueOf(side).targets)) scan.hint ??= BECAUSE.or;
      return true;
    });
  }

  #evaluate(node: Node): Value {
    if ("ColumnRef" in node) return this.#column(node.ColumnRef);
    if ("A_Const" in node) return constantOf(node.A_Const);
    if ("SubLink" in node) return this.#subquery(node.SubLink, false);
    if ("FuncCall" in node) return this.#call(node.FuncCall);
    if ("TypeCast" in node) {
      const { arg, typeName: { names, typmods, arrayBounds } = {} } = node.TypeCast;
      const value = this.read(arg);
      return typmods || arrayBounds ? UNKNOWN : cast(value, namesOf(names).at(-1) ?? "");
    }
    if ("A_Expr" in node && node.A_Expr.kind === "AEXPR_OP" && isOperator(node.A_Expr, "||")) {
      return concatenation([this.read(node.A_Expr.lexpr), this.read(node.A_Expr.rexpr)]);
    }
    this.readWithin(node);
    return UNKNOWN;
  }

  #column({ fields }: ColumnRef): Value {
    const [{ catalog }, path] = [this.#analysis, namesOf(fields)];
    const own = path.length === 1 && this.output ? fieldNamed(catalog, this.output, path.join()) : undefined;
    own?.read();
    const value = resolve(catalog, this.#scope, path) ?? own;
    if (!value) throw new Error(`"${path.join(".")}" is not a known column`);
    return value;
  }

  #call({ funcname, args = [], ...rest }: FuncCall): Value {
    const [name, values] = [namesOf(funcname).join("."), args.map((argument) => this.read(argument))];
    const { isMysql } = this.#analysis.catalog.reader;
    this.readWithin(rest);
    this.hasAggregate ||= !rest.over && AGGREGATE.test(name);
    // PostgreSQL's concat skips a null, and so gives a key even where an outer join found no row.
    if (name === "concat" && (isMysql || values.every(({ isNullable }) => !isNullable))) return concatenation(values);
    return name === "unnest" && values.length === 1 ? elementOf(values[0] ?? UNKNOWN) : UNKNOWN;
  }

  /** `isFilter` says that NULL and false have the same effect. */
  #subquery({ subLinkType, testexpr, operName, subselect }: SubLink, isFilter: boolean): Value {
    const tested = partsOf(testexpr).map((part) => this.read(part));
    const result = this.#analysis.select(selectIn(subselect), this.#scope);
    if (subLinkType === "EXISTS_SUBLINK") return UNKNOWN;
    readAll(result);
    if (result.isOpen) return UNKNOWN;
    const operator = operName ? namesOf(operName).join() : "=";
    const isIn = subLinkType === "ANY_SUBLINK" && operator === "=";
    if ((isIn || (subLinkType === "ALL_SUBLINK" && operator === "<>")) && tested.length === result.fields.length) {
      const hasNulls = [...tested, ...result.fields.map(({ value }) => value)].some(({ isNullable }) => isNullable);
      const because = hasNulls && !(isIn && isFilter) ? BECAUSE.nullable : undefined;
      for (const [place, { value }] of result.fields.entries()) {
        this.#restrict(value, tested[place] ?? UNKNOWN, { filtered: value.targets.map(({ scan }) => scan) }, because);
      }
    }
    const only = subLinkType === "EXPR_SUBLINK" && result.fields.length === 1 ? result.fields[0]?.value : undefined;
    return { ...UNKNOWN, origins: only?.origins, type: only?.type };
  }
}
