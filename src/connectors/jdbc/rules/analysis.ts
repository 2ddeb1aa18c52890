// Follows a query into its views and functions. Text that is not understood gives scans that no rule may use.
import type { RangeVar, SelectStmt } from "libpg-query";
import { excerpt, messageOf } from "../../../core/fault.ts";
import { type Catalog, labelOf, type Relation } from "./catalog.ts";
import type { FromAnalysis } from "./from-clause.ts";
import { type Lineage, type Scan, UNKNOWN } from "./lineage.ts";
import { STORED } from "./mysql/respell.ts";
import { BECAUSE, HIDES_TABLES, VARIES } from "./reasons.ts";
import { renamed, type Result, type Scope } from "./scope.ts";
import { analyzeSelect } from "./select.ts";
import { parseSelect, possibleReferencesIn, type References, referencesIn } from "./syntax.ts";
import { columnValue } from "./values.ts";

/** CTEs and views that each use the last twice double the work at every step. */
const MAX_STEPS = 2000;

export class QueryAnalysis implements FromAnalysis {
  readonly catalog: Catalog;
  readonly lineage: Lineage = { scans: [], equalities: [], unfollowed: new Map(), consulted: new Set() };
  /** What has been taken as read in full. */
  readonly #barred = new Set<unknown>();
  #steps = 0;
  #viewDepth = 0;

  constructor(catalog: Catalog) {
    this.catalog = catalog;
  }

  /** Undefined if the text is not understood. `subject` names it in a message. */
  statement(text: string, subject: string): Result | undefined {
    const { scans, equalities } = this.lineage;
    const lengths = [scans.length, equalities.length] as const;
    const barred = new Set(this.#barred);
    try {
      const select = parseSelect(this.catalog.reader, text, this.#viewDepth > 0);
      const result = this.select(select);
      this.#noteCalls(referencesIn(select));
      return result;
    } catch (error) {
      [scans.length, equalities.length] = lengths;
      for (const each of this.#barred.difference(barred)) this.#barred.delete(each);
      // A parser's message quotes the text, which may hold a literal.
      const problem = excerpt(messageOf(error).replace(/ at or near .*/s, ""), 100);
      this.#barAllIn(text, `${subject} is not understood (${problem})`);
      if (/@\w/.test(text) && this.catalog.reader.isMysql) this.lineage.unfollowed.set("@variable", VARIES);
      return undefined;
    }
  }

  select(statement: SelectStmt, outer?: Scope): Result {
    this.#step();
    return analyzeSelect(this, statement, outer);
  }

  relation({ relname = "", schemaname }: RangeVar): Result {
    this.#step();
    const relation = this.catalog.relation(relname, schemaname);
    if (!relation) {
      const message = "The catalog does not show it to this user. Grant SELECT on it.";
      this.lineage.unfollowed.set(schemaname ? `${schemaname}.${relname}` : relname, { message });
      return { fields: [], isOpen: true };
    }
    if (relation.definition !== undefined) return this.#view(relation, relation.definition);
    const scan: Scan = { relation, reads: relation.hasHiddenColumns ? undefined : new Set() };
    this.lineage.scans.push(scan);
    // A view reads its tables as its owner, whom a policy may bind though it does not bind the user.
    if (relation.policies && (relation.policies.bindsUser || this.#viewDepth > 0)) {
      Object.assign(scan, { barredBecause: BECAUSE.security, reads: undefined });
      this.#barPolicies(relation);
    }
    return { fields: relation.columns.map((column) => ({ name: column.name, value: columnValue(scan, column) })) };
  }

  #step(): void {
    if (++this.#steps > MAX_STEPS) throw new Error(`it unfolds into more than ${MAX_STEPS} tables and subqueries`);
  }

  #view(view: Relation, definition: string): Result {
    const names = view.columns.map(({ name }) => name);
    this.lineage.consulted.add(view);
    this.#viewDepth++;
    const result = this.statement(definition, `the view ${labelOf(view)}`);
    this.#viewDepth--;
    if (!result) return { fields: names.map((name) => ({ name, value: UNKNOWN })) };
    return { fields: renamed(result, names).fields };
  }

  #noteCalls({ calls, clocks }: References): void {
    const { unfollowed, consulted } = this.lineage;
    for (const clock of clocks) unfollowed.set(clock, VARIES);
    for (const path of calls) {
      const name = path.at(-1) ?? "";
      const routines = this.catalog.routinesCalled(name);
      if (routines.length === 0 && path[0] === STORED && this.catalog.reader.isMysql) {
        unfollowed.set(`${name}()`, HIDES_TABLES);
      }
      for (const routine of routines) {
        consulted.add(routine);
        if (routine.obstacle) unfollowed.set(`${routine.name}()`, routine.obstacle);
        if (routine.body !== undefined && this.#isNewlyBarred(routine)) {
          this.#barAllIn(routine.body, `the function ${routine.name}() may read it`);
        }
      }
    }
  }

  #barAllIn(text: string, because: string): void {
    let references;
    try {
      references = referencesIn(parseSelect(this.catalog.reader, text, true));
    } catch {
      references = possibleReferencesIn(text);
    }
    this.#noteCalls(references);
    for (const relation of references.tables.flatMap((name) => this.catalog.relationsCalled(name))) {
      if (!this.#isNewlyBarred(relation)) continue;
      this.lineage.consulted.add(relation);
      if (relation.definition === undefined) this.lineage.scans.push({ relation, barredBecause: because });
      else this.#barAllIn(relation.definition, because);
      this.#barPolicies(relation);
    }
  }

  #barPolicies(relation: Relation): void {
    const { policies } = relation;
    if (policies && this.#isNewlyBarred(policies)) {
      this.#barAllIn(policies.text, `a security policy of ${labelOf(relation)} reads it`);
    }
  }

  #isNewlyBarred(thing: unknown): boolean {
    return this.#barred.size < this.#barred.add(thing).size;
  }
}
