// Random queries and transactions, with no log and no index: the keys that the rules give must include every document
// that changed. All look-ups run after all the changes, as they do when a sync lags.
import { describe, expect, test } from "vitest";
import { range } from "../../src/core/collections.ts";
import { differingIds, documentsOf, NAIVE, randomQuery, TUNED_VIEW } from "../support/random-sql/queries.ts";
import { RandomSchema } from "../support/random-sql/schema.ts";
import { seededRandom } from "../support/random.ts";
import { RULE_DATABASES, ruleServers, touchedBy } from "../support/rules.ts";
import { IS_FULL_SUITE } from "../support/suite.ts";

const openRules = ruleServers();
const FIRST_SEED = Number(process.env.RULES_SEED ?? 1);
const SCHEMAS = Number(process.env.RULES_SCHEMAS ?? (IS_FULL_SUITE ? 3 : 1));
const [QUERIES, ROUNDS, SIZE] = [30, 20, 16];

async function openWorld(dialect, seed) {
  const schema = new RandomSchema(seededRandom(dialect, seed), dialect, SIZE);
  const world = await openRules(dialect, [
    ...schema.setUp(),
    TUNED_VIEW,
    ...(schema.isPostgres ? ["SET jit = off", "ANALYZE t0, t1, t2, t3, t4, t5"] : []),
  ]);
  const snapshot = () =>
    world.sql(
      schema.tables.map(({ name }) => `SELECT '${name}' AS t, id, a, b, s, v, u FROM ${name}`).join(" UNION ALL "),
    );

  /** What the log would say of one statement. */
  function logged(named, before, after) {
    return schema.tables.flatMap((table) => {
      // MySQL logs nothing that a foreign key does.
      if (!schema.isPostgres && table !== named) return [];
      const [old, current] = [before, after].map(
        (rows) => new Map(rows.filter(({ t }) => t === table.name).map((row) => [row.id, row])),
      );
      const kept = (row) => (row && table.identity !== "FULL" ? { id: row.id } : row);
      const ids = [...new Set([...old.keys(), ...current.keys()])].filter(
        (id) => JSON.stringify(old.get(id)) !== JSON.stringify(current.get(id)),
      );
      const [gone, come] = [ids.filter((id) => !current.has(id)), ids.filter((id) => !old.has(id))];
      if (gone.length === 1 && come.length === 1) {
        return [world.change(table.name, kept(old.get(gone[0])), current.get(come[0]))];
      }
      return ids.map((id) => world.change(table.name, kept(old.get(id)), current.get(id)));
    });
  }

  async function mutate() {
    const { pick, below } = schema.random;
    const tables = range(1 + below(3)).map(() => pick(schema.tables));
    const [statements, changes] = [range(4).flatMap(() => schema.transaction(tables)), []];
    let before = await snapshot();
    for (const { table, text } of statements) {
      await world.sql(text).catch((error) => expect(error.sqlState ?? error.code, error.message).toMatch(/^23/));
      const after = await snapshot();
      changes.push(...logged(table, before, after));
      before = after;
    }
    return { changes, statements: statements.map(({ text }) => text) };
  }

  async function follow(queries) {
    const read = async ({ query, key }) => documentsOf(await world.sql(query), key);
    const followed = [];
    for (const { setUp, ...query } of queries) {
      for (const statement of setUp) await world.sql(statement);
      followed.push({ ...query, setUp, rules: await world.derive(query), documents: await read(query) });
    }
    const tally = { followed, misses: [], changed: 0, read: 0 };
    for (let round = 0; round < ROUNDS; round++) {
      const { changes, statements } = await mutate();
      for (const each of followed) {
        const { keys, sweep } = await touchedBy(each.rules, changes);
        const earlier = each.documents;
        each.documents = await read(each);
        if (sweep) continue;
        const changed = differingIds(earlier, each.documents);
        const missed = changed.filter((id) => !keys.includes(id));
        if (missed.length > 0) {
          tally.misses.push({
            seed,
            name: each.name,
            query: each.query,
            setUp: each.setUp,
            tables: each.rules.tables,
            statements,
            missed,
          });
        }
        tally.changed += changed.length;
        tally.read += keys.length;
      }
    }
    return tally;
  }
  return { schema, follow };
}

describe.each(RULE_DATABASES)("%s", (dialect) => {
  test.each(range(SCHEMAS).map((place) => FIRST_SEED + place))(
    "finds every changed document of random queries, with seed %i",
    async (seed) => {
      const { schema, follow } = await openWorld(dialect, seed);
      const queries = range(QUERIES).map((place) => randomQuery(schema, dialect, `q${place}`, place % 2 === 1));
      const { followed, misses, changed, read } = await follow(queries);
      expect(misses.slice(0, 1)).toEqual([]);

      // Rules that always swept, or gave every key, would miss nothing either.
      const needless = followed.flatMap(({ isWild, query, setUp, rules }) =>
        rules.tables
          .filter(
            ({ followedBy, message }) =>
              followedBy === "None" || (isWild ? /not understood/ : /Any change starts/).test(message),
          )
          .map((table) => ({ query, setUp, ...table })),
      );
      expect(needless.slice(0, 1)).toEqual([]);
      expect(changed).toBeGreaterThan(QUERIES);
      expect(read).toBeLessThan(changed * 10);
      if (process.env.RULES_SCHEMAS) console.log(`${dialect} ${seed}: ${changed} documents changed, ${read} read`);
    },
  );

  test("catches rules that are naive", async () => {
    const { misses } = await (await openWorld(dialect, 1)).follow(NAIVE);
    expect(new Set(misses.map(({ name }) => name))).toEqual(new Set(NAIVE.map(({ name }) => name)));
  });
});
