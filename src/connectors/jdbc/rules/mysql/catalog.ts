import { at } from "../../../../core/collections.ts";
import { diagnose } from "../../../../core/fault.ts";
import type { Database, Row, Sql } from "../../database.ts";
import { BYTES, integerBinding } from "../../mysql/types.ts";
import { bound, sql } from "../../sql.ts";
import {
  type Cascade,
  type CatalogEntries,
  type CatalogReader,
  integerRange,
  type Relation,
  type Routine,
  type TableColumn,
  textColumn,
} from "../catalog.ts";
import { HIDES_TABLES, VARIES } from "../reasons.ts";
import { respell } from "./respell.ts";
import { tokensOf } from "./tokens.ts";

const PATH = "spec.source.query";
const INTEGER_BITS = new Map([
  ["tinyint", 8],
  ["smallint", 16],
  ["mediumint", 24],
  ["int", 32],
  ["bigint", 64],
]);
/** Other engines keep their rows in another table or server, or lose them with no event. */
const LOGGED_ENGINES = /^(InnoDB|MyISAM|Aria|RocksDB|TokuDB|ndbcluster|Archive)$/i;
const SYSTEM_SCHEMAS = ["information_schema", "performance_schema", "sys"];
const VARYING = `now sysdate curdate curtime utc_date utc_time utc_timestamp unix_timestamp current_date current_time
  current_timestamp localtime localtimestamp rand random_bytes uuid uuid_short uuid_v4 uuid_v7 sys_guid connection_id
  last_insert_id found_rows row_count nextval lastval load_file`.split(/\s+/);

type ColumnType = Pick<TableColumn, "family" | "form" | "isExact" | "range" | "bindAs">;

function typeOf(type: string, declared: string, collation?: string | null): ColumnType {
  const [bits, isUnsigned] = [INTEGER_BITS.get(type), declared.includes("unsigned")];
  const form = bits && !declared.includes("zerofill") ? "integer" : declared;
  if (bits) {
    const bindAs = integerBinding(isUnsigned && bits === 64);
    return { family: "number", form, isExact: true, range: integerRange(bits, isUnsigned), bindAs };
  }
  if (type === "decimal") {
    return {
      family: "number",
      form,
      isExact: true,
      bindAs: `DECIMAL(65, ${Math.min(30, Number(/,(\d+)/.exec(declared)?.[1] ?? 0))})`,
    };
  }
  // Every other collation ignores at least trailing spaces.
  if (/char$|text$/.test(type)) {
    return { family: `text ${collation ?? ""}`, form: "text", isExact: /(0900|nopad)_bin$/.test(collation ?? "") };
  }
  if (type.endsWith("binary")) return { family: "binary", form: "binary", isExact: true, bindAs: BYTES };
  return { family: ["date", "datetime", "timestamp", "uuid"].includes(type) ? type : undefined, form, isExact: true };
}

function columnOf([, name, type, declared, collation, nullable, extra, privileges]: Row): TableColumn {
  return {
    ...textColumn(name ?? ""),
    ...typeOf(type ?? "", declared ?? "", collation),
    isNullable: nullable === "YES",
    isGenerated: /(VIRTUAL|STORED) GENERATED/.test(extra ?? ""),
    isDenied: !privileges?.includes("select"),
  };
}

/** From SHOW CREATE TABLE, since MariaDB's information_schema hides these from a user who may only SELECT. */
function cascadesIn(statement: string, schema: string): Cascade[] {
  const tokens = tokensOf(statement, { hasAnsiQuotes: true, skipsVersionedComments: true });
  const names: string[] = [];
  // With names numbered and strings left out, no pattern can match within either.
  const outline = tokens.map(({ kind, text }) =>
    kind === "name" ? names.push(text) - 1 : kind === "string" ? "" : text,
  );
  const namesIn = (part = ""): string[] => part.match(/\d+/g)?.map((place) => at(names, Number(place))) ?? [];
  const keys = outline.join(" ").matchAll(/FOREIGN KEY \((.*?)\) REFERENCES (.*?)\((.*?)\)([A-Z ]*)/g);
  return [...keys].flatMap(([, columns, table, referenced, actions = ""]): Cascade[] => {
    const [name = "", parentSchema = schema] = namesIn(table).reverse();
    const onDelete = actions.includes("DELETE CASCADE")
      ? "delete"
      : actions.includes("DELETE SET")
        ? "update"
        : undefined;
    const onUpdate = /UPDATE (CASCADE|SET)/.test(actions);
    const parent = { schema: parentSchema, name };
    return onDelete || onUpdate
      ? [{ columns: namesIn(columns), parent, referenced: namesIn(referenced), onDelete, onUpdate }]
      : [];
  });
}

const value = (text: string): Sql => bound(textColumn("name"), text);

export async function mysqlCatalog(database: Database): Promise<CatalogReader> {
  const rows = (select: Sql): Promise<Row[]> => database.rows(select, PATH);
  const [current, folding, mode, account] = at(
    await rows(["SELECT DATABASE(), @@lower_case_table_names, @@sql_mode, CURRENT_USER()"]),
    0,
  );
  const foldsTableNames = folding !== "0";
  const user = (account ?? "")
    .split(/@(?=[^@]*$)/)
    .map(database.identifier)
    .join("@");
  const schemas = (await rows(["SELECT SCHEMA_NAME FROM information_schema.SCHEMATA"])).map(([name]) => name ?? "");

  async function cascadesOf(quoted: string, schema: string): Promise<Cascade[] | undefined> {
    try {
      return cascadesIn(at(await rows([`SHOW CREATE TABLE ${quoted}`]), 0)[1] ?? "", schema);
    } catch (error) {
      if (diagnose(error).reason === "AccessDenied") return undefined;
      throw error;
    }
  }

  async function readRelations(schema: string, names: string[]): Promise<Relation[]> {
    const among = names.flatMap((name, place) => sql`${place > 0 ? ", " : ""}${value(name)}`);
    const select = (fields: string, table: string, order = "1"): Promise<Row[]> =>
      rows(sql`SELECT TABLE_NAME, ${fields} FROM information_schema.${table}
        WHERE TABLE_SCHEMA = ${value(schema)} AND TABLE_NAME IN (${among}) ORDER BY ${order}`);
    const tables = await select("TABLE_TYPE, ENGINE", "TABLES");
    const allColumns = await select(
      "COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE, EXTRA, PRIVILEGES",
      "COLUMNS",
      "ORDINAL_POSITION",
    );
    const allIndexes = await select("INDEX_NAME, NON_UNIQUE, COLUMN_NAME", "STATISTICS", "INDEX_NAME, SEQ_IN_INDEX");
    const views = tables.some(([, type]) => type === "VIEW") ? await select("VIEW_DEFINITION", "VIEWS") : [];

    const relations: Relation[] = [];
    for (const [table, type, engine] of tables) {
      const name = table ?? "";
      const own = (all: Row[]): Row[] => all.filter(([each]) => each === name);
      const quoted = `${database.identifier(schema)}.${database.identifier(name)}`;
      const definition = own(views)[0]?.[1] ?? "";
      const isLogged = LOGGED_ENGINES.test(engine ?? "") && type !== "SEQUENCE" && !SYSTEM_SCHEMAS.includes(schema);
      const cascades = isLogged ? await cascadesOf(quoted, schema) : [];
      const indexes = [...Map.groupBy(own(allIndexes), ([, index]) => index).values()];
      const unlogged = (): Relation["unlogged"] => {
        const grant = (privilege: string): string[] => [`GRANT ${privilege} ON ${quoted} TO ${user};`];
        if (definition) return undefined;
        if (type === "VIEW") {
          return {
            message: "The user may not read this view's definition.",
            advice: grant("SHOW VIEW"),
            isWhole: true,
          };
        }
        if (!isLogged) {
          return { message: `The binlog does not show how this ${engine ?? ""} table changes.`, isWhole: true };
        }
        return cascades
          ? undefined
          : {
              message: "The user may not see its foreign keys, which may cascade.",
              advice: grant("SELECT"),
              isWhole: false,
            };
      };
      relations.push({
        ...{ schema, name, quoted, isVisible: schema === current, cascades: cascades ?? [], unlogged: unlogged() },
        definition: definition || undefined,
        // `*` leaves out an invisible column, which would shift the rest. A query that names one is not understood.
        columns: own(allColumns)
          .filter((row) => !row[6]?.includes("INVISIBLE"))
          .map(columnOf),
        uniqueKeys: indexes.filter((parts) => parts[0]?.[2] === "0").map((parts) => parts.map((part) => part[3] ?? "")),
        indexed: indexes.flatMap((parts) => parts[0]?.[3] ?? []),
        hasHiddenColumns: type === "SYSTEM VERSIONED",
        facts: [type, engine, definition, own(allColumns), indexes, cascades],
      });
    }
    return relations;
  }

  async function readSchema(
    schema: string,
    isNamed: (name: string, folds: boolean) => boolean,
  ): Promise<CatalogEntries> {
    const tables = await rows(
      sql`SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = ${value(schema)}`,
    );
    const names = tables.map(([name]) => name ?? "").filter((name) => isNamed(name, foldsTableNames));
    const functions = await rows(sql`SELECT ROUTINE_NAME, ROUTINE_DEFINITION, SQL_DATA_ACCESS, IS_DETERMINISTIC
      FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = ${value(schema)} ORDER BY 1`);
    const routines = functions.flatMap(([name, body, access, deterministic]): Routine[] => {
      if (!name || !isNamed(name, true)) return [];
      // Its own schema is searched for the tables that it names.
      if (body) return [{ name, body: `${body}\n-- ${database.identifier(schema)}` }];
      return [{ name, obstacle: access === "NO SQL" && deterministic === "YES" ? undefined : HIDES_TABLES }];
    });
    return { relations: names.length > 0 ? await readRelations(schema, names) : [], routines };
  }

  const modes = (mode ?? "").split(",");
  const queryMode = {
    hasAnsiQuotes: modes.includes("ANSI_QUOTES"),
    hasPlainBackslash: modes.includes("NO_BACKSLASH_ESCAPES"),
    pipesConcatenate: modes.includes("PIPES_AS_CONCAT"),
  };
  return {
    isMysql: true,
    foldsTableNames,
    respell: (text, isStored) => respell(text, isStored ? {} : queryMode),
    async read(words) {
      const isNamed = (name: string, folds: boolean): boolean =>
        words.has(name) || (folds && words.has(name.toLowerCase()));
      const entries: CatalogEntries = { relations: [], routines: VARYING.map((name) => ({ name, obstacle: VARIES })) };
      for (const schema of schemas.filter((each) => each === current || isNamed(each, foldsTableNames))) {
        const { relations, routines } = await readSchema(schema, isNamed);
        entries.relations.push(...relations);
        entries.routines.push(...routines);
      }
      return entries;
    },
  };
}
