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
  /** Changes whenever a table is added, even one that was there before. */
  revision: string;
  isOwned: boolean;
  /** Whether it sends every change of its tables, under their own names. */
  isUnfiltered: boolean;
  /** `isListed` is false for a table that someone else's publication includes with its parent or its schema. */
  tables: { quoted: string; hasIdentity: boolean; isListed: boolean; isOwned: boolean }[];
}

export async function readPublication(database: Database, name: string): Promise<Publication | undefined> {
  // `to_jsonb` reads the columns that older versions lack.
  const [row] = await ask(
    database,
    `SELECT json_build_object(
      'revision', concat(p.oid, ' ', (SELECT max(oid) FROM pg_publication_rel WHERE prpubid = p.oid)),
      'isOwned', pg_has_role(pubowner, 'USAGE'),
      'isUnfiltered', pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT pubviaroot AND NOT EXISTS (
        SELECT FROM pg_publication_rel r
        WHERE prpubid = p.oid AND coalesce(to_jsonb(r)->>'prqual', to_jsonb(r)->>'prattrs') IS NOT NULL),
      'tables', (SELECT coalesce(json_agg(json_build_object('quoted', ${QUOTED_NAME}, 'hasIdentity', ${HAS_IDENTITY},
          'isListed', EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid = c.oid),
          'isOwned', pg_has_role(c.relowner, 'USAGE'))), '[]')
        FROM pg_get_publication_tables(p.pubname::text) t JOIN pg_class c ON c.oid = t.relid))
    FROM pg_publication p WHERE pubname = ${pg.escapeLiteral(name)}`,
  );
  return row?.[0] ? (JSON.parse(row[0]) as Publication) : undefined;
}

/** Without ONLY, a table's children would be included. */
const tableList = (names: string[]): string => `TABLE ${names.map((name) => `ONLY ${name}`).join(", ")}`;

export const unpublishing = (name: string, tables: Publication["tables"]): string =>
  `ALTER PUBLICATION ${name} DROP ${tableList(tables.map(({ quoted }) => quoted))}`;

interface Login {
  /** Quoted. */
  user: string;
  version: number;
}

/** Makes the publication list the tables, and gives its revision. If the user may not, it throws the statement. */
export async function publish(
  database: Database,
  client: pg.Client,
  { user, version }: Login,
  name: string,
  leaves: Leaf<unknown>[],
): Promise<string> {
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
    const surplus = existing.tables.filter(({ quoted, isListed }) => isListed && !wanted.has(quoted));
    const missing = [...wanted.difference(new Set(existing.tables.map(({ quoted }) => quoted)))];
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
  return (await readPublication(database, name))?.revision ?? "";
}
