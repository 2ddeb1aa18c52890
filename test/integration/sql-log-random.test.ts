// `make random-sql` runs this at length. RANDOM_SQL_SEED replays a failure's schemas and queries.
import { expect, test } from "vitest";
import { range, sum } from "../../src/core/collections.ts";
import { NAIVE } from "../support/random-sql/queries.ts";
import { RandomRun } from "../support/random-sql/run.ts";
import { RULE_DATABASES, ruleServers } from "../support/rules.ts";
import { IS_FULL_SUITE } from "../support/suite.ts";

const openRules = ruleServers();
const IS_LONG = Boolean(process.env.RANDOM_SQL_TRANSACTIONS);
/** On each database. */
const TRANSACTIONS = Number(process.env.RANDOM_SQL_TRANSACTIONS ?? (IS_FULL_SUITE ? 600 : 300));
const FIRST_SEED = Number(process.env.RANDOM_SQL_SEED ?? 1);
const PER_SCHEMA = 2500;
const BURST = IS_LONG ? 125 : 50;
const FAULTS = ["kill", "ddl", "freeze", "restart", "ddl", "disconnect", "ddlWhileDown"];

async function exercise(dialect) {
  const runs = [];
  for (let done = 0; done < TRANSACTIONS; done += PER_SCHEMA) {
    const run = await RandomRun.open(openRules, dialect, FIRST_SEED + runs.length, { count: IS_FULL_SUITE ? 6 : 3 });
    const tables = [...run.positions.values()].flatMap((position) => position.tables);
    for (const burst of range(Math.ceil(Math.min(PER_SCHEMA, TRANSACTIONS - done) / BURST))) {
      await run.burst(BURST, burst % 3 === 1 ? FAULTS[((burst - 1) / 3) % FAULTS.length] : undefined);
    }
    await run.stop();
    runs.push({
      ...run.tally,
      tables: tables.length,
      byKey: tables.filter(({ followedBy }) => followedBy === "Key").length,
    });
  }
  const total = (field) => sum(runs, (run) => run[field]);
  const faults = sum(runs, (run) => sum(Object.values(run.faults), Number));
  const summary =
    `${dialect}: ${total("transactions")} transactions and ${faults} faults changed ${total("changed")} documents, ` +
    `${total("changedWithNoSweep")} of them with no sweep. ${total("byKey")} of ${total("tables")} tables were followed by key.`;
  if (IS_LONG) console.log(summary);
  // A sweep repairs anything, so a run that mostly sweeps proves little.
  expect(total("byKey"), summary).toBeGreaterThan(total("tables") / 2);
  expect(total("changedWithNoSweep"), summary).toBeGreaterThan(total("changed") / 4);
}

test(
  "keeps random queries equal to their indices through random transactions, faults and DDL",
  { timeout: 240_000 + 100 * TRANSACTIONS },
  async () => {
    const results = await Promise.allSettled(RULE_DATABASES.map(exercise));
    expect(results.flatMap(({ reason }) => reason ?? [])).toEqual([]);
  },
);

test.runIf(IS_FULL_SUITE).each(NAIVE)("catches the naive rule for $query", async (query) => {
  const run = await RandomRun.open(openRules, "postgres", 1, { queries: [query] });
  await expect(Array.fromAsync(range(20), () => run.burst(BURST))).rejects.toThrow(`${query.name} missed`);
});
