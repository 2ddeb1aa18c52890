import { at } from "../../../../core/collections.ts";
import type { Database } from "../../database.ts";
import { bound, sql } from "../../sql.ts";
import {
  type CatalogReader,
  integerRange,
  labelOf,
  type Relation,
  type Routine,
  type TableColumn,
  textColumn,
} from "../catalog.ts";
import { HIDES_TABLES, VARIES } from "../reasons.ts";

/** The columns of the index `i`, less those that it only includes. An expression has no name. */
const INDEX_COLUMNS = `ARRAY(
  SELECT attname FROM unnest(i.indkey[0:i.indnkeyatts - 1]) WITH ORDINALITY AS k(attnum, place)
  LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum ORDER BY place)`;

/** A type is followed through its domains and arrays to the one that decides how it compares. */
const COLUMNS = `
  SELECT json_agg(json_build_object(
    'name', attname, 'place', attnum, 'type', base.typname, 'declared', format_type(atttypid, atttypmod),
    'isArray', base.is_array, 'isNullable', NOT attnotnull, 'isGenerated', attgenerated <> '',
    'isDenied', NOT (has_column_privilege(c.oid, attnum, 'SELECT') AND has_schema_privilege(c.relnamespace, 'USAGE')),
    'looseCollation', (SELECT collname FROM pg_collation WHERE oid = attcollation AND NOT collisdeterministic),
    'labels', (SELECT md5(string_agg(enumlabel, ',' ORDER BY enumsortorder)) FROM pg_enum WHERE enumtypid = base.oid)
  ) ORDER BY attnum)
  FROM pg_attribute, LATERAL (
    WITH RECURSIVE chain(oid, is_array, depth) AS (
      SELECT atttypid, false, 0
      UNION ALL SELECT CASE WHEN typbasetype <> 0 THEN typbasetype ELSE typelem END, is_array OR typbasetype = 0, depth + 1
      FROM chain JOIN pg_type USING (oid) WHERE typbasetype <> 0 OR typcategory = 'A')
    SELECT oid, typname, is_array FROM chain JOIN pg_type USING (oid) ORDER BY depth DESC LIMIT 1) AS base
  WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped`;

/** The tables that hold the rows: itself, its partitions and whatever inherits from it. */
const STORES = `
  WITH RECURSIVE family(oid) AS (SELECT c.oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = oid)
  SELECT json_agg(json_build_object(
    'quoted', format('%s.%I', s.relnamespace::regnamespace, s.relname), 'kind', s.relkind, 'file', s.relfilenode,
    'attachedBy', (SELECT max(xmin::text) FROM pg_inherits WHERE inhrelid = s.oid),
    'isLogged', s.relpersistence = 'p', 'isFull', s.relreplident = 'f',
    'identity', (SELECT ${INDEX_COLUMNS} FROM pg_index i WHERE indrelid = s.oid AND indisvalid AND indimmediate
      AND CASE s.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)
  ) ORDER BY s.oid)
  FROM family JOIN pg_class s USING (oid) WHERE s.relkind NOT IN ('p', 'v')`;

/** A transaction's id shows that something was redefined, even if it has since been put back as it was. */
const RELATIONS = `
  SELECT json_agg(json_build_object(
    'schema', nspname, 'name', relname, 'quoted', format('%I.%I', nspname, relname), 'kind', relkind,
    'isVisible', pg_table_is_visible(c.oid),
    'definition', CASE relkind WHEN 'v' THEN pg_get_viewdef(c.oid) END,
    'definedBy', (SELECT max(xmin::text) FROM pg_rewrite WHERE ev_class = c.oid),
    'policies', CASE WHEN relrowsecurity THEN (
      SELECT coalesce(string_agg(concat(pg_get_expr(polqual, polrelid), ' /* ', polroles, polpermissive, ' */'), ' AND ' ORDER BY oid), 'false')
      FROM pg_policy WHERE polrelid = c.oid AND polcmd IN ('r', '*') AND polqual IS NOT NULL) END,
    'bindsUser', row_security_active(c.oid),
    'indexes', (SELECT json_agg(json_build_object('columns', ${INDEX_COLUMNS}, 'isUnique', indisunique AND indpred IS NULL)
      ORDER BY indexrelid) FROM pg_index i WHERE indrelid = c.oid AND indisvalid),
    'columns', (${COLUMNS}), 'stores', (${STORES})
  ) ORDER BY c.oid)
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relname = ANY (ARRAY(TABLE words)) AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
    AND (pg_table_is_visible(c.oid) OR nspname IN (TABLE words))`;

/** An aggregate, or an operator that is not built in, stands for the functions that it calls. */
const ROUTINES = `
  SELECT json_agg(json_build_object('name', called.name, 'volatility', provolatile, 'language', lanname,
    'definedBy', p.xmin::text,
    'isBuiltIn', pronamespace = 'pg_catalog'::regnamespace,
    'body', CASE WHEN lanname NOT IN ('c', 'internal') AND pronamespace <> 'pg_catalog'::regnamespace
      THEN CASE prosrc WHEN '' THEN pg_get_functiondef(p.oid) ELSE concat(prosrc, E'\\n-- ', proconfig) END END
  ) ORDER BY called.name, p.oid)
  FROM (
    SELECT proname, unnest(ARRAY[oid, aggtransfn::oid, aggfinalfn::oid]) FROM pg_proc LEFT JOIN pg_aggregate ON aggfnoid = oid
    WHERE proname = ANY (ARRAY(TABLE words))
      AND (pg_function_is_visible(oid) OR (SELECT nspname FROM pg_namespace n WHERE n.oid = pronamespace) IN (TABLE words))
    UNION SELECT oprname, oprcode::oid FROM pg_operator
    WHERE oprname = ANY (ARRAY(TABLE words)) AND oprnamespace <> 'pg_catalog'::regnamespace
  ) AS called(name, oid) JOIN pg_proc p USING (oid) JOIN pg_language l ON l.oid = prolang`;

interface ColumnFacts extends Pick<TableColumn, "name" | "isArray" | "isNullable" | "isGenerated" | "isDenied"> {
  type: string;
  declared: string;
  looseCollation?: string;
  labels?: string;
}

interface StoreFacts {
  quoted: string;
  kind: string;
  isLogged: boolean;
  isFull: boolean;
  identity?: string[];
}

interface RelationFacts extends Pick<Relation, "schema" | "name" | "quoted" | "isVisible" | "definition"> {
  kind: string;
  policies?: string;
  bindsUser: boolean;
  indexes?: { columns: (string | undefined)[]; isUnique: boolean }[];
  columns?: ColumnFacts[];
  stores?: StoreFacts[];
}

interface RoutineFacts extends Pick<Routine, "name" | "body"> {
  volatility: "i" | "s" | "v";
  language: string;
  isBuiltIn: boolean;
}

const INTEGER_BITS = new Map([
  ["int2", 16],
  ["int4", 32],
  ["int8", 64],
]);
const EXACT_TYPES = ["uuid", "date", "time", "timestamp", "timestamptz", "bool", "bytea", "inet", "macaddr"];
const INEXACT_TYPES = ["bpchar", "citext"];

function typeOf({
  type,
  declared,
  looseCollation,
  labels,
}: ColumnFacts): Pick<TableColumn, "family" | "form" | "isExact" | "range"> {
  const bits = INTEGER_BITS.get(type);
  if (bits) return { family: "number", form: "integer", isExact: true, range: integerRange(bits) };
  if (type === "numeric") return { family: "number", form: declared, isExact: declared.includes("(") };
  const form = type === "varchar" ? "text" : type;
  if (looseCollation) return { family: `${form} ${looseCollation}`, form, isExact: false };
  const isExact = form === "text" || EXACT_TYPES.includes(type) || labels !== undefined;
  return { family: isExact || INEXACT_TYPES.includes(type) ? form : undefined, form, isExact };
}

function columnOf(facts: ColumnFacts): TableColumn {
  const { name, isArray, isNullable, isGenerated, isDenied } = facts;
  const array = isArray && { isArray, form: facts.declared };
  return { ...textColumn(name), ...typeOf(facts), ...array, isNullable, isGenerated, isDenied };
}

const fullIdentity = ({ quoted }: StoreFacts): string => `ALTER TABLE ${quoted} REPLICA IDENTITY FULL;`;

function whyUnlogged(store: StoreFacts): { problem: string; advice?: string } | undefined {
  if (store.kind === "m") return { problem: "is a materialized view, whose rows are not in the log" };
  if (store.kind === "f") return { problem: "is a foreign table, whose changes are not in this server's log" };
  if (store.kind === "S") return { problem: "is a sequence, whose changes are not in the log" };
  if (store.quoted.startsWith("pg_catalog.")) return { problem: "is a system table, which cannot be published" };
  if (!store.isLogged) return { problem: "is unlogged", advice: `ALTER TABLE ${store.quoted} SET LOGGED;` };
  if (store.isFull || store.identity) return undefined;
  const problem = "has no replica identity, so publishing it would make its updates and deletes fail";
  return { problem, advice: fullIdentity(store) };
}

function loggingOf({ quoted, stores = [] }: RelationFacts): Pick<Relation, "unlogged" | "identity"> {
  const unlogged = stores.flatMap((store) => {
    const why = whyUnlogged(store);
    return why ? [{ ...why, subject: store.quoted === quoted ? "It" : `Its part ${store.quoted}` }] : [];
  });
  const partial = stores.filter((store) => !store.isFull && !whyUnlogged(store));
  const isAlwaysKept = (name: string): boolean => partial.every(({ identity }) => identity?.includes(name));
  const [first] = unlogged;
  return {
    unlogged: first && {
      message: `${first.subject} ${first.problem}.`,
      advice: unlogged.flatMap(({ advice }) => advice ?? []),
      isWhole: unlogged.length === stores.length,
    },
    identity: partial[0] && {
      columns: partial[0].identity?.filter(isAlwaysKept) ?? [],
      advice: partial.map(fullIdentity),
    },
  };
}

function relationOf(facts: RelationFacts): Relation {
  const { schema, name, quoted, isVisible, definition, policies, bindsUser, indexes = [], stores = [] } = facts;
  // A table's constraints do not bind those that inherit from it.
  const hasHeirs = facts.kind === "r" && stores.length > 1;
  const columns = (facts.columns ?? []).map(columnOf).map((each) => (hasHeirs ? { ...each, isNullable: true } : each));
  const isKey = (names: (string | undefined)[]): names is string[] => !hasHeirs && !names.includes(undefined);
  const isStatistics = definition !== undefined && ["pg_catalog", "information_schema"].includes(schema);
  return {
    ...{ schema, name, quoted, isVisible, columns, facts, cascades: [] },
    ...(isStatistics
      ? { unlogged: { message: `${labelOf(facts)} describes the server, and is not in the log.`, isWhole: true } }
      : { definition, ...loggingOf(facts) }),
    uniqueKeys: indexes
      .filter(({ isUnique }) => isUnique)
      .map((index) => [...index.columns])
      .filter(isKey),
    isPartitioned: facts.kind === "p",
    indexed: indexes.flatMap((index) => index.columns[0] ?? []),
    policies: policies === undefined ? undefined : { text: `SELECT ${policies}`, bindsUser },
  };
}

/** These are declared stable, which promises one result only within a statement. */
const READS_CLOCK = ["now", "age", "statement_timestamp", "transaction_timestamp"];
const READS_TABLES = /^((table|schema|database|query|cursor)_to_xml|crosstab|connectby)/;

function routineOf(facts: RoutineFacts): Routine {
  const { name, body, volatility, language, isBuiltIn } = facts;
  if (body === undefined) {
    if (READS_TABLES.test(name)) return { name, obstacle: HIDES_TABLES };
    return { name, obstacle: volatility === "v" || (isBuiltIn && READS_CLOCK.includes(name)) ? VARIES : undefined };
  }
  const isOpen = language === "sql" || (language === "plpgsql" && !/\bexecute\b/i.test(body));
  return {
    name,
    body,
    facts,
    obstacle: isOpen || (volatility === "i" && language !== "plpgsql") ? undefined : HIDES_TABLES,
  };
}

const parsed = <Facts>(text?: string | null): Facts[] =>
  JSON.parse(text ?? "[]", (_, value: unknown) => value ?? undefined) as Facts[];

export const postgresCatalog = (database: Database): CatalogReader => ({
  isMysql: false,
  foldsTableNames: false,
  respell: (text) => text,
  async read(words) {
    const list = bound(textColumn("words"), JSON.stringify([...words]));
    const select = sql`WITH words AS (SELECT json_array_elements_text(${list})::name) SELECT (${RELATIONS}), (${ROUTINES})`;
    const [relations, routines] = at(await database.rows(select, "spec.source.query"), 0);
    return {
      relations: parsed<RelationFacts>(relations).map(relationOf),
      routines: parsed<RoutineFacts>(routines).map(routineOf),
    };
  },
});
