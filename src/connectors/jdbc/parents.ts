// Reads the user's query in key order, a page at a time. A parent is only ever read whole, by one statement.
import { at, sum } from "../../core/collections.ts";
import { digest } from "../../core/digest.ts";
import { invalidRecord, invalidSpec } from "../../core/fault.ts";
import { QuickHasher } from "../../core/quick-hash.ts";
import type { Column, Database, Row, Sql } from "./database.ts";
import { compileFolding, type Folding } from "./fold.ts";
import {
  gatherParents,
  MAX_ROWS_PER_PARENT,
  type Parent,
  ParentRows,
  type RowLayout,
  tooManyRows,
} from "./parent-rows.ts";
import { QueryKeys } from "./query-keys.ts";
import { type ConnectAgain, ReadAhead } from "./read-ahead.ts";
import type { SqlSourceSpec } from "./schema.ts";
import { columnNamed, columnsOf, type Key, Keyset, refuseRepeatedNames, sql, subquery, where } from "./sql.ts";
import { TimedStatements } from "./timed-statements.ts";

export type { Parent };

const PATH = "spec.source.query";
const MAX_PAGE_ROWS = 50_000;
const FIRST_PAGE_ROWS = 64;
/** Where rows suddenly grow, the rest of a page is dropped once it is this many times its intended size. */
const OVERRUN = 4;
/** The name of the one parent that stands for all the rows with a null key. */
export const NULL_KEY = "\0null";

/** What the caller makes of a parent as soon as its last row has arrived, so that a page holds no rows. */
export interface PageItem extends Pick<Parent, "key" | "rows"> {
  bytes: number;
}

type Maker<Made> = (parent: ParentRows) => Made;

interface Page<Item> {
  items: Item[];
  /** The key to go on after. Absent on the last page. */
  next?: string[];
}

export interface PageSize {
  maxBytes: number;
  maxRecords: number;
}

interface QueryOptions<Item> {
  /** Whatever else than the source decides what `toItem` makes of a parent. It goes into each `rowsDigest`. */
  salt?: unknown;
  /** Without it, nothing is read ahead. */
  connectAgain?: ConnectAgain;
  /** Does for a page's items what `toItem` cannot, since it must wait. It gives the first few, if no more fit a page. */
  finish?: (items: Item[]) => Promise<Item[]>;
}

/** One pass over the query, from page to page. */
interface Scan {
  /** The `next` of its last page. */
  after?: string[];
  ahead?: ReadAhead;
  /** Set once a read-ahead has given nothing, as when the database allows no second connection. */
  cannotReadAhead?: boolean;
}

function keyColumn(columns: Column[], name: string, path: string): Column {
  const column = columnNamed(columns, name, path);
  if (column.kind !== "unordered") return column;
  throw invalidSpec(path, `rows cannot be paged by the type of "${name}". Cast it to text or an integer in the query.`);
}

function refuseRepeatedKeys(items: PageItem[], { columns }: Keyset): void {
  if (columns.every(({ kind }) => kind === "integer")) return;
  if (new Set(items.map(({ key }) => key.name)).size === items.length) return;
  throw invalidSpec(
    "spec.source.key",
    "some keys differ only in ways that the database's collation ignores. Cast the key to a binary collation.",
  );
}

export class ParentQuery<Item extends PageItem> implements Disposable {
  readonly keyset: Keyset;
  readonly folding: Folding;
  readonly itemOf: Maker<Item>;
  readonly #layout: RowLayout;
  readonly #database: Database;
  readonly #statements: TimedStatements;
  readonly #connectAgain?: ConnectAgain;
  readonly #finish: QueryOptions<Item>["finish"];
  readonly #from: string;
  /** The size of the last full page, from which the next one's number of rows is worked out. */
  #last = { rows: FIRST_PAGE_ROWS / 4, bytes: 0, parents: 0 };
  #scan: Scan = {};
  #sweptKeys?: QueryKeys;

  private constructor(
    database: Database,
    source: SqlSourceSpec,
    columns: Column[],
    toItem: (parent: Parent) => Item,
    options: QueryOptions<Item>,
  ) {
    refuseRepeatedNames(columns, PATH);
    const key = source.key.map((name, index) => keyColumn(columns, name, `spec.source.key[${index}]`));
    const keyset = (this.keyset = new Keyset(database, key));
    const folding = (this.folding = compileFolding(source, columns, key));
    const hasher = new QuickHasher(parseInt(digest([columns, options.salt]).slice(0, 8), 16));
    this.itemOf = (parent) => toItem(parent.toParent());
    this.#layout = { columns, keyset, folding, hasher, keyPositions: key.map((column) => columns.indexOf(column)) };
    this.#database = database;
    this.#statements = new TimedStatements(database, PATH);
    this.#connectAgain = options.connectAgain;
    this.#finish = options.finish;
    this.#from = subquery(source.query);
  }

  static async open<Item extends PageItem>(
    database: Database,
    source: SqlSourceSpec,
    toItem: (parent: Parent) => Item,
    options: QueryOptions<Item> = {},
  ): Promise<ParentQuery<Item>> {
    const columns = await columnsOf(database, subquery(source.query), PATH);
    return new ParentQuery(database, source, columns, toItem, options);
  }

  estimateRows(): Promise<number> {
    return this.#database.estimateRows(sql`SELECT * FROM ${this.#from}`, PATH);
  }

  /**
   * The last page ends with the parent NULL_KEY, if any row has a null key. A page may have been read some time ago. It
   * then lacks the parents that `withKeys` has since found otherwise, so it never holds an older form than that gave.
   */
  async page(after: string[] | undefined, size: PageSize): Promise<Page<Item>> {
    return this.finished(await this.#scanPage(after, size, this.itemOf));
  }

  /** Applies `finish` to items that `itemOf` has made. The page then ends with the last that it gave. */
  async finished(page: Page<Item>): Promise<Page<Item>> {
    const items = (await this.#finish?.(page.items)) ?? page.items;
    return items.length < page.items.length ? { items, next: items.at(-1)?.key.cells } : page;
  }

  /** Like `page`, but it leaves `itemOf` and `finished` to the caller. */
  sweepPage(after: string[] | undefined, size: PageSize): Promise<Page<ParentRows>> {
    if (!after) this.endSweep();
    return this.#scanPage(after, size, (parent) => parent);
  }

  /** Takes a key of `sweepPage`, so that `goneAmong` need not ask about it. */
  readonly noteSwept = (key: Key): void => this.#keys.note(key);

  /** Those of the keys that the query has not given since the sweep began. */
  goneAmong<Each extends Key>(keys: Each[]): Promise<Each[]> {
    return this.#keys.goneAmong(keys);
  }

  endSweep(): void {
    this.#sweptKeys = undefined;
  }

  /** Reads them afresh. It takes at most KEYS_PER_STATEMENT keys, and with none it yields no page. */
  async *withKeys(keys: Key[], size: PageSize): AsyncGenerator<Page<Item>> {
    if (keys.length === 0) return;
    const among = this.keyset.among(keys);
    for (const { name } of keys) this.#scan.ahead?.noteRead(name);
    const make = (parent: ParentRows): Item => {
      this.#scan.ahead?.noteRead(parent.key.name, parent.rowsDigest);
      this.#sweptKeys?.note(parent.key);
      return this.itemOf(parent);
    };
    let page: Page<Item> | undefined;
    do yield (page = await this.finished(await this.#page(among, page?.next, size, make)));
    while (page.next);
  }

  async isEmpty(): Promise<boolean> {
    return !(await this.#rowAt(0, sql`SELECT 1 FROM ${this.#from}`));
  }

  [Symbol.dispose](): void {
    this.#scan.ahead?.[Symbol.dispose]();
    this.#scan = {};
  }

  get #keys(): QueryKeys {
    return (this.#sweptKeys ??= new QueryKeys({
      database: this.#database,
      statements: this.#statements,
      from: this.#from,
      keyset: this.keyset,
      path: PATH,
    }));
  }

  async #scanPage<Made extends PageItem>(
    after: string[] | undefined,
    size: PageSize,
    make: Maker<Made>,
  ): Promise<Page<Made>> {
    if (JSON.stringify(after) !== JSON.stringify(this.#scan.after)) this[Symbol.dispose]();
    const scan = this.#scan;
    const page = (await this.#pageAhead(size, make)) ?? (await this.#pageNow(after, size, make));
    scan.after = page.next;
    if (page.next) return page;

    this[Symbol.dispose]();
    const row = await this.#rowAt(0, this.#select(where(this.keyset.absent)));
    const problem = "A row's key is null, so it can have no document. This dead letter stands for all such rows.";
    const rejected = { key: { cells: [], name: NULL_KEY }, fault: invalidRecord(problem) };
    return row ? { items: [...page.items, make(new ParentRows(this.#layout, row, rejected))] } : page;
  }

  /** Reads one page by its own statement. If such statements are slow to start, it has the next pages read ahead. */
  async #pageNow<Made extends PageItem>(
    after: string[] | undefined,
    size: PageSize,
    make: Maker<Made>,
  ): Promise<Page<Made>> {
    const { present } = this.keyset;
    const page = await this.#page(present, after, size, make, this.#statements);
    const limit = this.#statements.rowsWorthReading;
    if (page.next && limit > 0 && this.#connectAgain && !this.#scan.cannotReadAhead) {
      const select = this.#database.limit(this.#ordered(where(present, this.keyset.after(page.next))), limit);
      this.#scan.ahead = new ReadAhead(this.#connectAgain, this.#layout, select, limit, PATH);
      // It is cleared by the first parent that comes.
      this.#scan.cannotReadAhead = true;
    }
    return page;
  }

  /** Undefined if nothing that was read ahead is left. */
  async #pageAhead<Made extends PageItem>(
    { maxBytes, maxRecords }: PageSize,
    make: Maker<Made>,
  ): Promise<Page<Made> | undefined> {
    const { ahead } = this.#scan;
    if (!ahead) return undefined;
    const items: Made[] = [];
    let next: string[] | undefined;
    let bytes = 0;
    const hasMore = await ahead.read((parent) => {
      next = parent.key.cells;
      if (ahead.isOutdated(parent)) return true;
      const item = make(parent);
      bytes += item.bytes;
      return items.push(item) < maxRecords && bytes < maxBytes;
    });
    refuseRepeatedKeys(items, this.keyset);
    if (!hasMore && ahead.isComplete) return { items };
    if (next) this.#scan.cannotReadAhead = false;
    if (!hasMore) {
      ahead[Symbol.dispose]();
      this.#scan.ahead = undefined;
    }
    return next && { items, next };
  }

  async #page<Made extends PageItem>(
    condition: Sql,
    after: string[] | undefined,
    { maxBytes, maxRecords }: PageSize,
    make: Maker<Made>,
    timed?: TimedStatements,
  ): Promise<Page<Made>> {
    const last = this.#last;
    const growth = Math.min(4, maxBytes / last.bytes, (maxRecords + 1) / last.parents);
    const limit = Math.min(MAX_PAGE_ROWS, Math.max(2, Math.ceil(last.rows * growth)));
    const select = this.#ordered(where(condition, after && this.keyset.after(after)));
    const items = await this.#read(this.#database.limit(select, limit), make, OVERRUN * maxBytes, timed);
    const [rows, bytes] = [sum(items, (item) => item.rows), sum(items, (item) => item.bytes)];
    const isFull = rows === limit || bytes > OVERRUN * maxBytes;
    if (isFull) this.#last = { rows, bytes, parents: items.length };
    if (!isFull && items.length <= maxRecords) return { items };

    // The last parent of a full page may have more rows.
    const { key } = at(items, 0);
    const whole =
      items.length > 1 ? items.slice(0, Math.min(maxRecords, items.length - 1)) : await this.#readOne(key, make);
    return { items: whole, next: (whole.at(-1)?.key ?? key).cells };
  }

  async #readOne<Made extends PageItem>(key: Key, make: Maker<Made>): Promise<Made[]> {
    const condition = where(this.keyset.among([key]));
    const surplus = await this.#rowAt(MAX_ROWS_PER_PARENT, this.#select(condition));
    if (!surplus) return this.#read(this.#ordered(condition), make);
    return [make(new ParentRows(this.#layout, surplus, { key, fault: tooManyRows() }))];
  }

  /** Gathers rows into parents as they arrive, and drops the parents that follow once `room` bytes have been kept. */
  async #read<Made extends PageItem>(
    select: Sql,
    make: Maker<Made>,
    room = Infinity,
    timed?: TimedStatements,
  ): Promise<Made[]> {
    const items: Made[] = [];
    const errors: unknown[] = [];
    const { add, end } = gatherParents(this.#layout, (parent) => {
      if (room < 0) return;
      try {
        const item = make(parent);
        items.push(item);
        room -= item.bytes;
      } catch (error) {
        // This runs inside the driver's socket handler, where nothing may be thrown.
        errors.push(error);
      }
    });
    await (timed ? timed.eachRow(select, add) : this.#database.eachRow(select, PATH, add));
    end();
    if (errors.length > 0) throw errors[0];
    refuseRepeatedKeys(items, this.keyset);
    return items;
  }

  async #rowAt(offset: number, select: Sql): Promise<Row | undefined> {
    return (await this.#database.rows(this.#database.limit(select, 1, offset), PATH))[0];
  }

  #ordered(condition: Sql): Sql {
    return sql`${this.#select(condition)} ORDER BY ${this.keyset.list}`;
  }

  #select(condition: Sql): Sql {
    const names = this.#layout.columns.map(({ name }) => `q.${this.#database.identifier(name)}`);
    return sql`SELECT ${names.join(", ")} FROM ${this.#from} ${condition}`;
  }
}
