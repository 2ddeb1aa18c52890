// Tells whether a query's cost depends on how many of its rows are asked for. With a window function, an aggregate or a
// computed key it often does not: the database works out the whole result before it gives the first row.
import type { Database, Row, Sql } from "./database.ts";

/** Below this, a statement's own cost is small beside that of the rows that it gives. */
const SLOW_START_MS = 20;
/** About the most rows that a database can go through in a millisecond. */
const ROWS_PER_MS = 10_000;

/** Counts only the time in which this process had nothing to do, so that its own work is not put down to the database. */
const idleTime = (): number => performance.eventLoopUtilization().idle;

/** Runs statements over one query, and times how long each takes to start. */
export class TimedStatements {
  readonly #database: Database;
  readonly #path: string;
  #waits: [number, number] = [0, 0];

  constructor(database: Database, path: string) {
    this.#database = database;
    this.#path = path;
  }

  /**
   * How many rows one statement should read to be worth its start, or 0 if statements start quickly. It grows with the
   * time that a start takes, and so with the table, which keeps the number of statements from growing.
   */
  get rowsWorthReading(): number {
    // One slow start may be chance.
    const wait = Math.min(this.#waits[0], this.#waits[1]);
    return wait < SLOW_START_MS ? 0 : Math.ceil(wait * ROWS_PER_MS);
  }

  async eachRow(select: Sql, onRow: (row: Row) => void): Promise<void> {
    const began = idleTime();
    let started: number | undefined;
    await this.#database.eachRow(select, this.#path, (row) => {
      started ??= idleTime();
      onRow(row);
    });
    this.#waits = [this.#waits[1], (started ?? idleTime()) - began];
  }
}
