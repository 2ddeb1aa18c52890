// Reads the user's query by key, a page at a time. A parent is only ever read whole, by one statement.
import type { SqlSourceSpec } from "../../api/jdbc-sync.ts";
import { at, chunks } from "../../core/collections.ts";
import { type Fault, invalidRecord, invalidSpec } from "../../core/fault.ts";
import type { Document } from "../../core/json.ts";
import type { Column, Database, Row } from "./database.ts";
import { compileFolding } from "./fold.ts";
import { columnNamed, Keyset, type Sql, sql, subquery, where } from "./sql.ts";

const PATH = "spec.source.query";
/** Two one-to-many joins multiply, so this is well above the limit on children. */
const MAX_ROWS_PER_PARENT = 250_000;
const MAX_PAGE_ROWS = 50_000;
const FIRST_PAGE_ROWS = 64;
/** Keeps a list of keys within every server's limit on parameters. */
export const KEYS_PER_STATEMENT = 1000;

export interface Key {
  cells: string[];
  /** The document's default id. */
  name: string;
}

export interface Parent {
  key: Key;
  rows: Row[];
  /** Set if it cannot be read whole. */
  fault?: Fault;
}

export interface Page {
  parents: Parent[];
  /** The key to go on after. Absent on the last page. */
  next?: string[];
}

export interface PageSize {
  maxBytes: number;
  maxRecords: number;
}

export class ParentQuery {
  readonly fold: (rows: Row[]) => Document;
  readonly columns: Column[];
  readonly #database: Database;
  readonly #from: string;
  readonly #select: string;
  readonly #keyset: Keyset;
  readonly #keyPositions: number[];
  /** What the last page was like, from which the next one's number of rows is worked out. */
  #last = { rows: FIRST_PAGE_ROWS / 4, bytes: 0, parents: 0 };

  private constructor(database: Database, source: SqlSourceSpec, columns: Column[]) {
    const repeated = columns.find(({ name }, position) => columns.findIndex((other) => other.name === name) < position);
    if (repeated) throw invalidSpec(PATH, `two columns are called "${repeated.name}". Rename one with AS.`);
    const key = source.key.map((name, index) => {
      const column = columnNamed(columns, name, `spec.source.key[${index}]`);
      if (column.kind !== "unordered") return column;
      throw invalidSpec(
        `spec.source.key[${index}]`,
        `rows cannot be paged by the type of "${name}". Cast it to text or an integer in the query.`,
      );
    });
    this.columns = columns;
    this.fold = compileFolding(source, columns, key);
    this.#database = database;
    this.#from = subquery(source.query);
    this.#select = columns.map(({ name }) => `q.${database.identifier(name)}`).join(", ");
    this.#keyset = new Keyset(database, key);
    this.#keyPositions = key.map((column) => columns.indexOf(column));
  }

  static async open(database: Database, source: SqlSourceSpec): Promise<ParentQuery> {
    return new ParentQuery(
      database,
      source,
      await database.describe(sql`SELECT * FROM ${subquery(source.query)} LIMIT 0`, PATH),
    );
  }

  /** Several columns are joined by colons, with any colon or backslash of their own escaped. */
  keyOf(cells: string[]): Key {
    const parts = this.#keyset.columns.map((column, index) => {
      // An instant's text depends on the session's zone.
      const decoded = column.kind === "instant" ? column.decode(at(cells, index)) : undefined;
      return typeof decoded === "string" ? decoded : at(cells, index);
    });
    return {
      cells,
      name: parts.length === 1 ? at(parts, 0) : parts.map((part) => part.replace(/[\\:]/g, "\\$&")).join(":"),
    };
  }

  estimateRows(): Promise<number> {
    return this.#database.estimateRows(sql`SELECT * FROM ${this.#from}`, PATH);
  }

  /** The last page also has one parent that stands for all the rows with a null key, if there are any. */
  async page(after: string[] | undefined, size: PageSize): Promise<Page> {
    const page = await this.#page(this.#keyset.present, after, size);
    if (page.next) return page;
    const rows = await this.#database.rows(
      sql`SELECT ${this.#select} FROM ${this.#from} ${where(this.#keyset.absent)} LIMIT 1`,
      PATH,
    );
    const fault = invalidRecord(
      "A row's key is null, so it can have no document. This letter stands for all such rows.",
    );
    return rows.length > 0 ? { parents: [...page.parents, { key: { cells: [], name: "\0null" }, rows, fault }] } : page;
  }

  /** At most KEYS_PER_STATEMENT keys. */
  async *withKeys(keys: Key[], size: PageSize): AsyncGenerator<Page> {
    const among = this.#keyset.among(keys.map(({ cells }) => cells));
    let page: Page | undefined;
    do yield (page = await this.#page(among, page?.next, size));
    while (page.next);
  }

  /** The names of those keys that the query still gives. */
  async existing(keys: Key[]): Promise<Set<string>> {
    const names = new Set<string>();
    for (const some of chunks(keys, KEYS_PER_STATEMENT)) {
      const among = this.#keyset.among(some.map(({ cells }) => cells));
      const rows = await this.#database.rows(
        sql`SELECT DISTINCT ${this.#keyset.list} FROM ${this.#from} ${where(among)}`,
        PATH,
      );
      for (const row of rows) names.add(this.keyOf(row as string[]).name);
    }
    return names;
  }

  async isEmpty(): Promise<boolean> {
    return (await this.#database.rows(sql`SELECT 1 FROM ${this.#from} LIMIT 1`, PATH)).length === 0;
  }

  async #page(condition: Sql, after: string[] | undefined, { maxBytes, maxRecords }: PageSize): Promise<Page> {
    const { rows: lastRows, bytes, parents: lastParents } = this.#last;
    const growth = Math.min(4, maxBytes / bytes, (maxRecords + 1) / lastParents);
    const limit = Math.min(MAX_PAGE_ROWS, Math.max(2, Math.ceil(lastRows * growth)));
    const rows = await this.#rows(where(condition, after && this.#keyset.after(after)), limit);
    const parents = this.#group(rows);
    const isFull = rows.length === limit;
    if (isFull) this.#last = { rows: limit, bytes: sizeOf(rows), parents: parents.length };
    if (!isFull && parents.length <= maxRecords) return { parents };

    // The last parent of a full page may have more rows.
    const whole =
      parents.length > 1
        ? parents.slice(0, Math.min(maxRecords, parents.length - 1))
        : await this.#alone(at(parents, 0).key);
    return { parents: whole, next: (whole.at(-1) ?? at(parents, 0)).key.cells };
  }

  async #alone(key: Key): Promise<Parent[]> {
    const condition = where(this.#keyset.among([key.cells]));
    const tooMany = await this.#database.rows(
      sql`SELECT ${this.#select} FROM ${this.#from} ${condition} LIMIT 1 OFFSET ${MAX_ROWS_PER_PARENT}`,
      PATH,
    );
    const rows = tooMany.length > 0 ? undefined : await this.#rows(condition, MAX_ROWS_PER_PARENT + 1);
    if (rows && rows.length <= MAX_ROWS_PER_PARENT) return this.#group(rows);
    const fault = invalidRecord(
      `More than ${MAX_ROWS_PER_PARENT} rows have this key. Aggregate one of the joins in the query.`,
    );
    return [{ key, rows: [], fault }];
  }

  #rows(condition: Sql, limit: number): Promise<Row[]> {
    return this.#database.rows(
      sql`SELECT ${this.#select} FROM ${this.#from} ${condition} ORDER BY ${this.#keyset.list} LIMIT ${limit}`,
      PATH,
    );
  }

  #group(rows: Row[]): Parent[] {
    const parents = new Map<string, Parent>();
    let current: Parent | undefined;
    for (const row of rows) {
      if (!current || this.#keyPositions.some((position, index) => row[position] !== current?.key.cells[index])) {
        const key = this.keyOf(this.#keyPositions.map((position) => row[position] ?? ""));
        // Keys that only the collation takes for equal can come interleaved.
        current = parents.get(key.name) ?? { key, rows: [] };
        parents.set(key.name, current);
      }
      current.rows.push(row);
    }
    return [...parents.values()];
  }
}

function sizeOf(rows: Row[]): number {
  let bytes = 0;
  for (const row of rows) for (const cell of row) bytes += 8 + (cell?.length ?? 0);
  return bytes;
}
