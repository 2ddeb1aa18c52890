// A lookup's query on one connection. The database decides which rows match a key, so its collations and types hold.
import type { LookupSpec } from "../../../api/lookup.ts";
import { at, chunks } from "../../../core/collections.ts";
import { invalidSpec, isBlamedOn } from "../../../core/fault.ts";
import { type Document, setOwn } from "../../../core/json.ts";
import { matchesToRead, MAX_REPLY_BYTES, TOO_LARGE, unlessTooMany } from "../../../engine/matches.ts";
import { keyNames, type LookupKey, type Matches, orderOf } from "../../../transforms/lookup.ts";
import { BadValue, type Column, type Row, type Sql } from "../database.ts";
import type { Server } from "../dialect.ts";
import { compareCells } from "../fold.ts";
import { columnNamed, columnsOf, listOf, refuseRepeatedNames, sql, subquery } from "../sql.ts";
import { parameterFor, wholeNumber } from "./keys.ts";

/** PostgreSQL allows a function 100. */
const MAX_ARGUMENTS = 64;

/** A key that the database can be asked about, with its place in the request. */
interface Asked {
  place: number;
  parameters: Sql[];
}

const sizeOf = (rows: Row[]): number =>
  rows.reduce((bytes, row) => row.reduce((own, cell) => own + 16 + (cell?.length ?? 0), bytes), 0);

/** Keeps the first rows of each key as they arrive. If they take too much memory, it gives up the later keys. */
class Gathering {
  readonly rows: Row[][];
  /** Set if the first key's rows alone are too much. */
  isTooLarge = false;
  readonly #most: number;
  readonly #compare: (first: Row, second: Row) => number;
  #bytes = 0;

  constructor(keys: number, most: number, compare: (first: Row, second: Row) => number) {
    this.rows = Array.from({ length: keys }, () => []);
    this.#most = most;
    this.#compare = compare;
  }

  add(place: number, row: Row): void {
    const own = this.rows[place];
    if (!own || this.isTooLarge) return;
    const [best] = own;
    // Only under First does it matter which rows are kept: any other key with so many has failed.
    if (own.length < this.#most) own.push(row);
    else if (this.#most === 1 && best && this.#compare(row, best) < 0) this.#bytes -= sizeOf(own.splice(0, 1, row));
    else return;
    this.#bytes += sizeOf([row]);
    while (this.#bytes > MAX_REPLY_BYTES && this.rows.length > 1) {
      this.#bytes -= sizeOf(this.rows.splice(this.rows.length >> 1).flat());
    }
    this.isTooLarge = this.#bytes > MAX_REPLY_BYTES;
  }
}

export class LookupStatement {
  /** The fields of a match. */
  readonly columns: Column[];
  readonly #database: Server;
  readonly #spec: LookupSpec;
  readonly #path: string;
  readonly #timeZone: string;
  readonly #key: Column[];
  readonly #order: { column: Column; sign: number }[];

  private constructor(database: Server, spec: LookupSpec, path: string, timeZone: string, all: Column[]) {
    [this.#database, this.#spec, this.#path, this.#timeZone] = [database, spec, `${path}.query`, timeZone];
    refuseRepeatedNames(all, this.#path);
    this.#key = keyNames(spec).map((name) => {
      const column = columnNamed(all, name, `${path}.key`);
      if (column.kind !== "unordered" || column.type === "text") return column;
      throw invalidSpec(`${path}.key`, `the type of "${name}" cannot be matched exactly. Cast it in the query.`);
    });
    const chosen = spec.fields?.map((name) => ({ name, column: columnNamed(all, name, `${path}.fields`) }));
    const taken = chosen ?? all.map((column) => ({ name: column.name, column }));
    // The step finds a field for the document itself by its name in `fields`, which may be in another letter case.
    this.columns = taken.map(({ name, column }) => (spec.target === "." ? { ...column, name } : column));
    // A row holds the columns of `orderBy`, and then the fields. The fields break ties, so that every read agrees.
    const order = orderOf(spec).map(({ name, isDescending }) => ({
      column: columnNamed(all, name, `${path}.orderBy`),
      sign: isDescending ? -1 : 1,
    }));
    this.#order = [...order, ...taken.map(({ column }) => ({ column, sign: 1 }))];
  }

  static async describe(database: Server, spec: LookupSpec, path: string, timeZone: string): Promise<LookupStatement> {
    const columns = await columnsOf(database, subquery(spec.query ?? ""), `${path}.query`);
    return new LookupStatement(database, spec, path, timeZone, columns);
  }

  async find(keys: LookupKey[]): Promise<Matches[]> {
    const asked = keys.flatMap((key, place) => {
      const parameters = this.#key.map((column, part) =>
        parameterFor(at(key, part), column, this.#database, this.#timeZone),
      );
      return parameters.every((parameter) => parameter !== undefined) ? { place, parameters } : [];
    });
    const gathered = await this.#gather(keys, asked).catch(async (error: unknown) => {
      if (!(error instanceof BadValue)) throw error;
      // If it is a row that the query fails on, and no key, this fails again.
      return this.#gather(keys, await this.#accepted(asked));
    });
    return gathered.isTooLarge ? [TOO_LARGE] : gathered.rows.map((rows) => this.#matchesOf(rows));
  }

  /** Leaves out the keys that the column's type cannot hold. It finds them by statements that read no row. */
  async #accepted(asked: Asked[]): Promise<Asked[]> {
    try {
      await this.#database.rows(this.#database.limit(this.#select(asked), 0), this.#path);
      return asked;
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      if (asked.length === 1) return [];
      const half = asked.length >> 1;
      return [...(await this.#accepted(asked.slice(0, half))), ...(await this.#accepted(asked.slice(half)))];
    }
  }

  async #gather(keys: LookupKey[], asked: Asked[]): Promise<Gathering> {
    const gathering = new Gathering(keys.length, matchesToRead(this.#spec), this.#compare);
    if (asked.length === 0) return gathering;
    const spelled = ({ place }: Asked): string =>
      this.#key.map((column, part) => wholeNumber(at(at(keys, place), part), column)).join();
    const byNumbers = this.#isOfIntegers ? Map.groupBy(asked, spelled) : undefined;
    const width = this.#order.length;
    await this.#database.eachRow(this.#select(asked), this.#path, (row) => {
      const own = byNumbers
        ? byNumbers.get(row.slice(width).join())
        : row[width]?.match(/\d+/g)?.flatMap((n) => asked[Number(n)] ?? []);
      for (const { place } of own ?? []) gathering.add(place, row);
    });
    return gathering;
  }

  /** Integers have one spelling, so a row's own key tells whose it is. */
  get #isOfIntegers(): boolean {
    return this.#key.every(({ kind }) => kind === "integer");
  }

  /** Each row ends with its key, or else with the positions in `asked` of the keys that it matches. */
  #select(asked: Asked[]): Sql {
    const nameOf = ({ name }: Column): string => `q.${this.#database.identifier(name)}`;
    const [from, key] = [subquery(this.#spec.query ?? ""), this.#key.map(nameOf)];
    const columns = this.#order.map(({ column }) => nameOf(column)).join(", ");
    // The MySQL driver keeps a prepared statement for each length of list, so the lengths are few.
    const padded = Array.from({ length: 2 ** Math.ceil(Math.log2(asked.length)) }, (_, n) =>
      at(asked, Math.min(n, asked.length - 1)),
    );
    const tuples = padded.map(({ parameters }) =>
      key.length === 1 ? at(parameters, 0) : sql`(${listOf(parameters)})`,
    );
    const among = sql`(${key.join(", ")}) IN (${listOf(tuples)})`;
    if (this.#isOfIntegers) return sql`SELECT ${columns}, ${key.join(", ")} FROM ${from} WHERE ${among}`;

    // A join with a table of the keys would give them a collation of their own.
    const tests = padded.map(
      ({ parameters }, n) => sql`CASE WHEN (${key.join(", ")}) = (${listOf(parameters)}) THEN ${n} END`,
    );
    const joined = (parts: Sql[]): Sql => sql`CONCAT_WS(' ', ${listOf(parts)})`;
    return sql`SELECT ${columns}, ${joined([...chunks(tests, MAX_ARGUMENTS)].map(joined))} FROM ${from} WHERE ${among}`;
  }

  readonly #compare = (first: Row, second: Row): number => {
    for (const [position, { column, sign }] of this.#order.entries()) {
      const [one, other] = [first[position] ?? null, second[position] ?? null];
      const difference = compareCells(column, one, other);
      // Nulls come last either way.
      if (difference !== 0) return one === null || other === null ? difference : sign * difference;
    }
    return 0;
  };

  #matchesOf(rows: Row[]): Matches {
    const first = this.#order.length - this.columns.length;
    const documentOf = (row: Row): Document => {
      const document: Document = {};
      for (const [position, column] of this.columns.entries()) {
        const cell = row[first + position] ?? null;
        setOwn(document, column.name, cell === null ? null : column.decode(cell));
      }
      return document;
    };
    try {
      return unlessTooMany(this.#spec, rows.sort(this.#compare).map(documentOf));
    } catch (error) {
      if (!isBlamedOn("record", error)) throw error;
      return "A match has a JSON column that is not valid, or is nested too deeply.";
    }
  }
}
