// One random schema under `tributary run`, with several queries that follow its log and no periodic sweep. Transactions
// come in bursts, some with a fault or DDL in their midst. After each burst, every index must come to equal its query.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { range } from "../../../src/core/collections.ts";
import { readStack } from "../../stack/stack.ts";
import { startCli } from "../cli.ts";
import { jdbcConnection } from "../database.ts";
import { resource, searchConnection } from "../manifests.ts";
import { seededRandom } from "../random.ts";
import { searchAdmin } from "../search.ts";
import { differingIds, documentsOf, randomQuery, TUNED_VIEW } from "./queries.ts";
import { RandomSchema } from "./schema.ts";

/** Far more than a burst touches, so that a later change seldom repairs a document that was missed. */
const SIZE = 300;
const [LONGEST_PAUSE_MS, PATIENCE_MS] = [500, 120_000];
/** A constraint, or a deadlock between our sessions or with DDL. */
const isExpected = (error) => /^(23|40)/.test(error.sqlState ?? error.code);

export class RandomRun {
  tally = { transactions: 0, faults: {}, changed: 0, changedWithNoSweep: 0 };
  #documents = new Map();
  #sweptAt = new Map();
  #sessions = [];
  #process;

  /** `queries` take the place of random ones. */
  static async open(openRules, dialect, seed, { count = 6, queries } = {}) {
    const schema = new RandomSchema(seededRandom(dialect, seed), dialect, SIZE);
    queries ??= range(count).map((place) => randomQuery(schema, dialect, `q${place}`, place % 3 === 2));
    const analyze = `ANALYZE ${schema.isPostgres ? "" : "TABLE "}${schema.tables.map(({ name }) => name)}`;
    const world = await openRules(dialect, [
      ...schema.setUp(),
      TUNED_VIEW,
      ...queries.flatMap(({ setUp }) => setUp),
      analyze,
    ]);
    const run = Object.assign(new RandomRun(), {
      dialect,
      seed,
      schema,
      queries,
      world,
      search: searchAdmin(readStack().elasticsearch),
    });
    run.#sessions = [await world.session(), await world.session()];
    if (schema.isPostgres) {
      for (const sql of [world.sql, ...run.#sessions]) await sql("SET deadlock_timeout = '20ms'; SET jit = off");
    }
    onTestFinished(async () => {
      await run.#process?.kill();
      await run.search.deleteIndices(world.name);
    });
    run.#start();
    for (const { name } of queries) await run.#process.says(new RegExp(`/${name}\\b.*CaughtUp`));
    await run.#settle("the first load");
    Object.assign(run.tally, { changed: 0, changedWithNoSweep: 0 });
    return run;
  }

  #start() {
    const { name, server } = this.world;
    const syncs = this.queries.map(({ query, key, changes, ...own }) =>
      resource("JdbcSync", own.name, {
        source: {
          connection: "db",
          capture: "Log",
          keepSlot: true,
          interval: "200ms",
          query,
          key,
          changes,
          fold: { rows: { columns: { x: "x", y: "y" } } },
        },
        target: { connection: "search", index: `${name}-${own.name}` },
        reconcile: { enabled: false, maxDeletePercent: 100, maxDocumentsPerSecond: 100_000 },
      }),
    );
    const connections = [
      ...searchConnection(readStack().elasticsearch),
      ...jdbcConnection(
        this.schema.isPostgres ? "postgres" : "mysql",
        server,
        name,
        this.schema.isPostgres ? { username: "follower" } : {},
      ),
    ];
    this.#process = startCli(["run", "-n", name], [...connections, ...syncs]);
  }

  async #disconnect() {
    const { sql, name } = this.world;
    if (this.schema.isPostgres) {
      return sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND usename = 'follower'",
      );
    }
    const own = await sql(`SELECT id AS id FROM information_schema.PROCESSLIST WHERE db = '${name}' AND user = 'etl'`);
    for (const { id } of own) await sql(`KILL ${id}`).catch((error) => expect(error.code).toBe("ER_NO_SUCH_THREAD"));
  }

  /** Each may give what to do once more transactions have run. */
  #faults = {
    kill: () => this.#process.kill().then(() => () => this.#start()),
    restart: () => (this.#process.terminate(), this.#process.ended.then(() => () => this.#start())),
    freeze: () => (this.#process.signal("SIGSTOP"), () => this.#process.signal("SIGCONT")),
    disconnect: () => this.#disconnect().then(() => undefined),
    ddl: async () => {
      for (const statement of this.schema.alteration()) {
        // The sync's reads may deadlock with it.
        while (
          await this.world.sql(statement).then(
            () => false,
            (error) => (isExpected(error) ? /^40/.test(error.sqlState ?? error.code) : Promise.reject(error)),
          )
        );
      }
    },
    ddlWhileDown: async () => {
      const start = await this.#faults.kill();
      return () => this.#faults.ddl().then(start);
    },
  };

  async #transact(count, tables) {
    const goal = this.tally.transactions + count;
    const work = async (sql) => {
      while (this.tally.transactions < goal) {
        const ending = this.schema.chance(5) ? "ROLLBACK" : "COMMIT";
        const statements = this.schema.transaction(tables).map(({ text }) => text);
        try {
          await sql(["BEGIN", ...statements, ending].join("; "));
          if (ending === "COMMIT") this.tally.transactions++;
        } catch (error) {
          if (!isExpected(error)) throw error;
          await sql("ROLLBACK");
        }
      }
    };
    await Promise.all(this.#sessions.map(work));
  }

  /** It changes only some tables, since one that sweeps would hide what the others miss. */
  async burst(transactions, fault) {
    const { pick, below } = this.schema.random;
    const tables = range(2 + below(2)).map(() => pick(this.schema.tables));
    await this.#transact(transactions >> 1, tables);
    const mend = await this.#faults[fault]?.();
    if (fault) this.tally.faults[fault] = (this.tally.faults[fault] ?? 0) + 1;
    await this.#transact(transactions - (transactions >> 1), tables);
    await mend?.();
    await this.#settle(`a burst on ${tables.map(({ name }) => name)}${fault ? ` with ${fault}` : ""}`);
  }

  /** By query. */
  async #positions() {
    const hits = await this.search.hits(`tributary-state-${this.world.name}*`, { term: { type: "checkpoint" } });
    return new Map(
      hits.map(({ _source: { identity, data } }) => [identity.split("/").at(-1), JSON.parse(data).position]),
    );
  }

  /** The documents of each query, in one search. */
  async #indexed(queries) {
    const indexOf = ({ name }) => `${this.world.name}-${name}`;
    const hits = Map.groupBy(await this.search.hits(queries.map(indexOf).join()), ({ _index }) => _index);
    const rowsOf = ({ _source: { rows, ...parent } }) => rows.map((row) => ({ ...parent, ...row }));
    return queries.map((query) => documentsOf((hits.get(indexOf(query)) ?? []).flatMap(rowsOf), query.key));
  }

  /** A sync that says that it is in sync, and is not, has missed a change. */
  async #settle(after) {
    const since = Date.now();
    const expected = new Map();
    for (const { name, query, key } of this.queries) expected.set(name, documentsOf(await this.world.sql(query), key));
    for (
      let [waiting, pause] = [this.queries, 100];
      waiting.length > 0;
      pause = Math.min(LONGEST_PAUSE_MS, pause * 1.5)
    ) {
      await sleep(pause);
      // Read first, so that the index is at least as new as what they claim.
      const positions = pause < LONGEST_PAUSE_MS ? new Map() : await this.#positions();
      const indexed = await this.#indexed(waiting);
      waiting = waiting.filter(({ name, query, setUp }, place) => {
        const [position, ids] = [positions.get(name), differingIds(indexed[place], expected.get(name))];
        if (ids.length === 0) return false;
        const isMiss = position?.inSyncAt > since;
        if (!isMiss && Date.now() < since + PATIENCE_MS) return true;
        const details = {
          query,
          setUp,
          first: { indexed: indexed[place].get(ids[0]), expected: expected.get(name).get(ids[0]) },
          tables: position?.tables,
          log: position?.log,
          said: this.#process.output.stderr.slice(-2000),
        };
        const verdict = `${name} ${isMiss ? "missed" : "never delivered"} ${ids.slice(0, 10)}`;
        throw new Error(
          `${verdict} after ${after} (${this.dialect}, seed ${this.seed}): ${JSON.stringify(details, null, 2)}`,
        );
      });
    }

    this.positions = await this.#positions();
    for (const [name, documents] of expected) {
      const { sweptAt, sweep, log } = this.positions.get(name);
      const changed = differingIds(this.#documents.get(name) ?? new Map(), documents).length;
      this.tally.changed += changed;
      if (!sweep && !log.sweepDue && !log.sweeping && sweptAt === this.#sweptAt.get(name)) {
        this.tally.changedWithNoSweep += changed;
      }
      this.#documents.set(name, documents);
      this.#sweptAt.set(name, sweptAt);
    }
  }

  async stop() {
    await this.#process.kill();
  }
}
