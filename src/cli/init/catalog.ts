// Reads the tables that a user may select from, with their keys.
import type { Database, Row } from "../../connectors/jdbc/database.ts";
import type { TableName } from "../../connectors/jdbc/log/row-change.ts";
import { at } from "../../core/collections.ts";

export const PATH = "--from";

export interface TableColumn {
  name: string;
  /** The database's name for its type, or that of its elements. Every enum is "enum". */
  type: string;
  isNullable: boolean;
  /** Whether the database itself sets it to the time of each update. */
  isSetOnUpdate: boolean;
}

export interface ForeignKey {
  child: Table;
  columns: string[];
  parent: Table;
  referenced: string[];
}

export interface Table extends TableName {
  /** As a user would write it: with its schema only if the name alone would not find it. */
  label: string;
  isVisible: boolean;
  isView: boolean;
  estimatedRows: number;
  columns: TableColumn[];
  /** The primary key comes first. None of their columns can be null. */
  keys: string[][];
  /** The columns of every unique index, whether or not they can be null. */
  uniqueBy: string[][];
  /** The first column of each index. */
  indexed: Set<string>;
  parents: ForeignKey[];
  children: ForeignKey[];
}

export interface Catalog {
  tables: Table[];
  /** Quotes a name for a statement, if it needs that. */
  quote: (name: string) => string;
}

/** Each row begins with a table's schema and name. */
interface Statements {
  /** Then: whether it is visible, whether it is a view, and its estimated rows. */
  tables: string;
  /** Then, in the table's order: the name, the type, whether it is nullable, and whether it is set on update. */
  columns: string;
  /** Then, primary key first and each in its order: the index's name, whether it is unique, and a column or null. */
  indexes: string;
  /** Then, each in its order: the constraint's name, a column, and the schema, table and column that it refers to. */
  foreignKeys: string;
}

const POSTGRES_TABLES = `FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace`;
const POSTGRES: Statements = {
  tables: `SELECT nspname, relname, pg_table_is_visible(c.oid)::int, (relkind NOT IN ('r', 'p'))::int,
      coalesce((SELECT sum(greatest(part.reltuples, 0)) FROM pg_inherits JOIN pg_class part ON part.oid = inhrelid WHERE inhparent = c.oid), reltuples)
    ${POSTGRES_TABLES}
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
      AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
    ORDER BY 3 DESC, 1, 2`,
  columns: `SELECT nspname, relname, attname, CASE WHEN b.typtype = 'e' THEN 'enum' ELSE b.typname::text END, (NOT attnotnull)::int, 0
    ${POSTGRES_TABLES} JOIN pg_attribute ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid
      JOIN pg_type b ON b.oid = CASE WHEN t.typtype = 'd' THEN t.typbasetype WHEN t.typcategory = 'A' THEN t.typelem ELSE t.oid END
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
      AND attnum > 0 AND NOT attisdropped AND has_column_privilege(c.oid, attnum, 'SELECT')
    ORDER BY c.oid, attnum`,
  indexes: `SELECT nspname, relname, indexrelid, indisunique::int, attname
    ${POSTGRES_TABLES} JOIN pg_index ON indrelid = c.oid CROSS JOIN unnest(indkey) WITH ORDINALITY AS k(number, place)
      LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum = number
    WHERE indisvalid AND indpred IS NULL AND place <= indnkeyatts AND NOT relispartition AND nspname !~ '^pg_'
    ORDER BY indisprimary DESC, indexrelid, place`,
  foreignKeys: `SELECT n.nspname, c.relname, conname, a.attname, pn.nspname, p.relname, pa.attname
    ${POSTGRES_TABLES} JOIN pg_constraint ON conrelid = c.oid AND contype = 'f'
      JOIN pg_class p ON p.oid = confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
      CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS k(own, other, place)
      JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = own JOIN pg_attribute pa ON pa.attrelid = p.oid AND pa.attnum = other
    ORDER BY 1, 2, conkey, conname, place`,
};

const NOT_SYSTEM = "table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')";
const MYSQL: Statements = {
  tables: `SELECT table_schema, table_name, coalesce(table_schema = database(), 0), table_type = 'VIEW', table_rows
    FROM information_schema.tables WHERE ${NOT_SYSTEM} AND table_type <> 'SEQUENCE' ORDER BY 3 DESC, 1, 2`,
  columns: `SELECT table_schema, table_name, column_name, CAST(data_type AS char), is_nullable = 'YES', lower(extra) LIKE '%on update%'
    FROM information_schema.columns WHERE ${NOT_SYSTEM} AND privileges LIKE '%select%' ORDER BY ordinal_position`,
  indexes: `SELECT table_schema, table_name, index_name, non_unique = 0, column_name
    FROM information_schema.statistics WHERE ${NOT_SYSTEM} ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index`,
  foreignKeys: `SELECT table_schema, table_name, constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name
    FROM information_schema.key_column_usage WHERE ${NOT_SYSTEM} AND referenced_table_name IS NOT NULL
    ORDER BY 1, 2, 3, ordinal_position`,
};

const textAt = (row: Row, position: number): string => row[position] ?? "";
const idOf = (...names: Row): string => JSON.stringify(names);
/** The rows of each index or constraint. */
const grouped = (rows: Row[]): Row[][] => [...Map.groupBy(rows, (row) => idOf(...row.slice(0, 3))).values()];

function tableOf(row: Row): Table {
  const [schema, name, isVisible] = [textAt(row, 0), textAt(row, 1), row[2] === "1"];
  return {
    schema,
    name,
    label: isVisible ? name : `${schema}.${name}`,
    isVisible,
    isView: row[3] === "1",
    estimatedRows: Math.max(0, Number(row[4])),
    columns: [],
    keys: [],
    uniqueBy: [],
    indexed: new Set(),
    parents: [],
    children: [],
  };
}

/** Undefined if the user may not read them all. */
function columnsIn(table: Table | undefined, rows: Row[], position: number): TableColumn[] | undefined {
  const columns = rows.flatMap((row) => table?.columns.find(({ name }) => name === row[position]) ?? []);
  return columns.length === rows.length ? columns : undefined;
}

const namesOf = (columns: TableColumn[]): string[] => columns.map(({ name }) => name);

async function postgresQuoting(database: Database): Promise<Catalog["quote"]> {
  const reserved = new Set(
    (await database.rows(["SELECT word FROM pg_get_keywords() WHERE catcode <> 'U'"], PATH)).flat(),
  );
  return (name) => (/^[a-z_][a-z_\d]*$/.test(name) && !reserved.has(name) ? name : database.identifier(name));
}

export async function readCatalog(database: Database, isPostgres: boolean): Promise<Catalog> {
  const read = (part: keyof Statements): Promise<Row[]> => database.rows([(isPostgres ? POSTGRES : MYSQL)[part]], PATH);
  const tables = new Map((await read("tables")).map((row) => [idOf(...row.slice(0, 2)), tableOf(row)]));
  const tableAt = (row: Row, position = 0): Table | undefined => tables.get(idOf(...row.slice(position, position + 2)));

  for (const row of await read("columns")) {
    tableAt(row)?.columns.push({
      name: textAt(row, 2),
      type: textAt(row, 3),
      isNullable: row[4] === "1",
      isSetOnUpdate: row[5] === "1",
    });
  }
  for (const rows of grouped(await read("indexes"))) {
    const [first, table] = [at(rows, 0), tableAt(at(rows, 0))];
    table?.indexed.add(textAt(first, 4));
    const columns = first[3] === "1" ? columnsIn(table, rows, 4) : undefined;
    if (columns) table?.uniqueBy.push(namesOf(columns));
    if (columns?.every(({ isNullable }) => !isNullable)) table?.keys.push(namesOf(columns));
  }
  for (const rows of grouped(await read("foreignKeys"))) {
    const [child, parent] = [tableAt(at(rows, 0)), tableAt(at(rows, 0), 4)];
    const [columns, referenced] = [columnsIn(child, rows, 3), columnsIn(parent, rows, 6)];
    if (!child || !parent || !columns || !referenced) continue;
    const key = { child, parent, columns: namesOf(columns), referenced: namesOf(referenced) };
    child.parents.push(key);
    parent.children.push(key);
  }
  return {
    tables: [...tables.values()].filter(({ columns }) => columns.length > 0),
    quote: isPostgres ? await postgresQuoting(database) : database.identifier,
  };
}
