// The publication says which tables' changes the server sends. Updates and deletes of a published table fail if it has
// no replica identity, so it lists only tables that have one. It never lists a partitioned table either, which would
// bring in each new partition, with or without one.
import pg from "pg";
import { at } from "../../../core/collections.ts";
import type { Database } from "../database.ts";
import { logNotAvailable } from "../log/change-log.ts";
import type { TableName } from "../log/row-change.ts";
import { ask, codeOf, NO_PRIVILEGE } from "./statements.ts";

/** Of the table `c`. From version 18, a generated column of the identity must be published, which a virtual one cannot be. */
const HAS_IDENTITY = `(
  c.relreplident = 'f' AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v')
  OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indimmediate
    AND CASE c.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END))`;
const QUOTED_NAME = "format('%s.%I', c.relnamespace::regnamespace, c.relname)";
const FIRST_USER_OID = 16_384;

/** A table that holds rows of a watched one: itself, a partition or a child. */
export interface Leaf<Table> {
  watched: Table;
  oid: number;
  quoted: string;
  isOwned: boolean;
}

export async function publishableLeaves<Table extends TableName>(
  database: Database,
  tables: Table[],
): Promise<Leaf<Table>[]> {
  const names = pg.escapeLiteral(JSON.stringify(tables.map(({ schema, name }) => [schema, name])));
  const rows = await ask(
    database,
    `WITH RECURSIVE tree(place, oid) AS (
      SELECT place - 1, c.oid FROM json_array_elements(${names}) WITH ORDINALITY AS asked(name, place)
        JOIN pg_namespace n ON n.nspname = name->>0 JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = name->>1
      UNION SELECT place, inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid)
    SELECT place, c.oid, ${QUOTED_NAME} AS name, pg_has_role(c.relowner, 'USAGE') FROM tree JOIN pg_class c USING (oid)
    WHERE c.relkind = 'r' AND c.relpersistence = 'p' AND c.oid >= ${FIRST_USER_OID} AND ${HAS_IDENTITY} ORDER BY name`,
  );
  return rows.map(([place, oid, quoted, isOwned]) => ({
    watched: at(tables, Number(place)),
    oid: Number(oid),
    quoted: quoted ?? "",
    isOwned: isOwned === "t",
  }));
}

interface Publication {
  isOwned: boolean;
  /** Whether it sends every change of its tables, under their own names. */
  isUnfiltered: boolean;
  /** Those that it lists. Someone else's publication may include more, with their parent or their schema. */
  tables: { quoted: string; hasIdentity: boolean; isOwned: boolean }[];
}

/** `to_jsonb` reads the columns that older versions lack. */
const IS_UNFILTERED = `pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT pubviaroot AND NOT EXISTS (
  SELECT FROM pg_publication_rel r
  WHERE prpubid = p.oid AND coalesce(to_jsonb(r)->>'prqual', to_jsonb(r)->>'prattrs') IS NOT NULL)`;

const named = (name: string): string => `FROM pg_publication p WHERE pubname = ${pg.escapeLiteral(name)}`;

/** It locks no table, so a long ALTER TABLE does not hold it up. */
export async function readPublication(database: Database, name: string): Promise<Publication | undefined> {
  const [row] = await ask(
    database,
    `SELECT json_build_object('isOwned', pg_has_role(pubowner, 'USAGE'), 'isUnfiltered', ${IS_UNFILTERED},
      'tables', (SELECT coalesce(json_agg(json_build_object('quoted', ${QUOTED_NAME}, 'hasIdentity', ${HAS_IDENTITY},
          'isOwned', pg_has_role(c.relowner, 'USAGE'))), '[]')
        FROM pg_publication_rel JOIN pg_class c ON c.oid = prrelid WHERE prpubid = p.oid AND c.relkind = 'r'))
    ${named(name)}`,
  );
  return row?.[0] ? (JSON.parse(row[0]) as Publication) : undefined;
}

/**
 * An expression that changes whenever the publication may have stopped sending some of the leaves' changes, even if a
 * table has since been put back. A row filter or a column list is set by adding the table anew.
 */
export const revisionOf = (name: string, leaves: Leaf<unknown>[]): string => `(
  SELECT concat_ws(' ', p.oid, pubinsert, pubupdate, pubdelete, pubtruncate, pubviaroot, (
    SELECT concat(count(*), ' ', max(r.oid)) FROM pg_publication_rel r JOIN pg_class c ON c.oid = prrelid
    WHERE prpubid = p.oid AND (c.relkind = 'p' OR prrelid = ANY ('{${leaves.map(({ oid }) => oid).join()}}'::oid[]))))
  ${named(name)})`;

/** Without ONLY, a table's children would be included. */
const tableList = (names: string[]): string => `TABLE ${names.map((name) => `ONLY ${name}`).join(", ")}`;

export const unpublishing = (name: string, tables: Publication["tables"]): string =>
  `ALTER PUBLICATION ${name} DROP ${tableList(tables.map(({ quoted }) => quoted))}`;

interface Login {
  /** Quoted. */
  user: string;
  version: number;
}

/**
 * Makes the publication list the tables. If the user may not, it throws the statement. `isShared` says that another run
 * of the same sync reads it too, perhaps with another query, whose tables must then stay.
 */
export async function publish(
  database: Database,
  client: pg.Client,
  { user, version }: Login,
  { name, leaves, isShared }: { name: string; leaves: Leaf<unknown>[]; isShared: boolean },
): Promise<void> {
  const wanted = new Set(leaves.map(({ quoted }) => quoted));
  const existing = await readPublication(database, name);
  async function run(statement: string, alsoForOthers = ""): Promise<void> {
    await client.query(statement).catch((error: unknown) => {
      if (codeOf(error) !== NO_PRIVILEGE) throw error;
      const remedy = `As a superuser, run: ${statement};${alsoForOthers}`;
      throw logNotAvailable(`the user ${user} may not publish the query's tables`, remedy);
    });
  }

  if (existing?.isUnfiltered) {
    const surplus = existing.tables.filter(
      ({ quoted, hasIdentity }) => !wanted.has(quoted) && !(isShared && hasIdentity),
    );
    const included = await ask(
      database,
      `SELECT ${QUOTED_NAME} FROM pg_get_publication_tables(${pg.escapeLiteral(name)}) t JOIN pg_class c ON c.oid = t.relid`,
    );
    const missing = [...wanted.difference(new Set(included.flat()))];
    if (surplus.length > 0 && existing.isOwned) await run(unpublishing(name, surplus));
    if (missing.length > 0) await run(`ALTER PUBLICATION ${name} ADD ${tableList(missing)}`);
  } else {
    const parts = [
      existing && `DROP PUBLICATION ${name};`,
      `CREATE PUBLICATION ${name}`,
      wanted.size > 0 && `FOR ${tableList([...wanted])}`,
      version >= 18 && "WITH (publish_generated_columns = stored)",
    ];
    // Its owner can take a table out of it, and drop it when the sync is deleted.
    await run(parts.filter(Boolean).join(" "), ` ALTER PUBLICATION ${name} OWNER TO ${user};`);
  }
}
