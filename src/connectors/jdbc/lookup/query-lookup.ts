// The connections of a lookup in a SQL query. Each is opened when it is first needed, and kept.
import type { ReadSecret } from "../../../api/connection.ts";
import type { LookupSpec } from "../../../api/lookup.ts";
import { isBlamedOn } from "../../../core/fault.ts";
import type { Timeouts } from "../../../core/servers.ts";
import type { MatchSource } from "../../../engine/matches.ts";
import type { LookupKey, Matches } from "../../../transforms/lookup.ts";
import { connectTo } from "../connect.ts";
import type { Server } from "../dialect.ts";
import type { JdbcEndpoint } from "../schema.ts";
import { zoneInUrl } from "../time-zone.ts";
import { LookupStatement } from "./statement.ts";

/** How long the query's columns are taken to stay as they are. */
const DESCRIPTION_MS = 60_000;

interface Link {
  database: Server;
  statement?: LookupStatement;
  describedAt: number;
}

interface Access {
  readSecret: ReadSecret;
  timeouts: Timeouts;
}

export class QueryLookup implements MatchSource {
  columns: MatchSource["columns"];
  readonly #connect: () => Promise<Server>;
  readonly #describe: (database: Server) => Promise<LookupStatement>;
  readonly #idle: Link[] = [];

  private constructor(spec: LookupSpec, path: string, endpoint: JdbcEndpoint, { readSecret, timeouts }: Access) {
    const urlZone = zoneInUrl(endpoint, `${path}.connection`);
    const timeZone = spec.timeZone ?? urlZone ?? "UTC";
    this.#connect = () => connectTo(endpoint, readSecret, timeouts, { timeZone });
    this.#describe = (database) => LookupStatement.describe(database, spec, path, timeZone);
  }

  /** Connects, and checks the query against the step. */
  static async open(spec: LookupSpec, path: string, endpoint: JdbcEndpoint, access: Access): Promise<QueryLookup> {
    const lookup = new QueryLookup(spec, path, endpoint, access);
    await lookup.find([]);
    return lookup;
  }

  async find(keys: LookupKey[]): Promise<Matches[]> {
    const link = this.#idle.pop();
    try {
      if (link) return await this.#findOn(link, keys);
    } catch (error) {
      // The server may have closed a connection that was idle, or a column may be gone. Neither stops a new one.
      if (!isBlamedOn("environment", error) && !isBlamedOn("spec", error)) throw error;
    }
    return this.#findOn({ database: await this.#connect(), describedAt: 0 }, keys);
  }

  forget(): void {
    for (const link of this.#idle) link.statement = undefined;
  }

  async #findOn(link: Link, keys: LookupKey[]): Promise<Matches[]> {
    await using onFailure = new AsyncDisposableStack();
    onFailure.use(link.database);
    if (!link.statement || Date.now() - link.describedAt > DESCRIPTION_MS) {
      [link.statement, link.describedAt] = [await this.#describe(link.database), Date.now()];
      this.columns = link.statement.columns;
    }
    const found = await link.statement.find(keys);
    onFailure.move();
    this.#idle.push(link);
    return found;
  }

  /** A connection that is still at work closes when the signal of its timeouts aborts. */
  async [Symbol.asyncDispose](): Promise<void> {
    for (const { database } of this.#idle.splice(0)) await database[Symbol.asyncDispose]();
  }
}
