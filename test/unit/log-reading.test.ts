import { expect, test } from "vitest";
import { LogQueue } from "../../src/connectors/jdbc/log/queue.ts";
import { tableChangedBy } from "../../src/connectors/jdbc/mysql/binlog-events.ts";
import { refuseAsStandby } from "../../src/connectors/jdbc/postgres/log-settings.ts";
import { visibleIn } from "../../src/connectors/jdbc/postgres/replication.ts";
import { slotNameOf } from "../../src/kinds/jdbc-sync/log/slot.ts";
import { seededRandom } from "../support/random.ts";

test.for([1, 2, 3, 4, 5])(
  "the queue gives each row once, none early, and no position ahead of its rows (seed %i)",
  async (seed) => {
    const { below } = seededRandom("queue", seed);
    let [isPaused, visibleBelow, sent, read, reached] = [false, 0, 0, 0, 0];
    const queue = new LogQueue({
      visibility: async () => (transaction) => transaction < visibleBelow,
      pause: () => (isPaused = true),
      resume: () => (isPaused = false),
    });
    const sizes = Array.from({ length: 200 }, () => (below(20) ? below(30) : below(5000)));
    function* messages() {
      for (const [transaction, size] of sizes.entries()) {
        for (let row = 0; row < size; row++) yield queue.add({ transaction, changes: [{ transaction, n: sent++ }] });
        yield queue.reach({ at: sent });
      }
    }
    const arriving = messages();

    for (let isOver = false; !isOver || reached < sent;) {
      for (let count = below(3000); count > 0 && !isPaused && !isOver; count--) isOver = arriving.next().done;
      visibleBelow += below(10);
      expect(sent - read).toBeLessThanOrEqual(2000);
      const { changes, position, isPartial } = await queue.read();
      expect(changes.filter(({ n, transaction }) => n !== read++ || transaction >= visibleBelow)).toEqual([]);
      reached = position?.at ?? reached;
      expect(reached).toBeLessThanOrEqual(read);
      expect(isPartial).toBe(reached < read);
    }
    expect(read).toBe(sent);
  },
);

test("a transaction is visible by a snapshot whose ids have wrapped around", () => {
  const [wrap, isVisible] = [2 ** 32, visibleIn(`${2 ** 32 - 5}:${2 ** 32 + 10}:${2 ** 32 - 5},${2 ** 32 + 4}`)];
  expect([wrap - 6, wrap - 5, wrap - 1, 3, 4, 9, 10, 11].filter(isVisible)).toEqual([wrap - 6, wrap - 1, 3, 9]);
});

test.for([
  ["shop", "TRUNCATE items", "items"],
  ["other", "/* app */ ALTER TABLE `shop`.`Items` DROP PARTITION old", "items"],
  ["shop", "RENAME TABLE next TO `preços 1`", "preços 1"],
  ["shop", "INSERT INTO with_a_trigger VALUES (1)", "items"],
  ["other", "TRUNCATE items", undefined],
  ["shop", "TRUNCATE items_old", undefined],
  ["shop", "ANALYZE TABLE items", undefined],
  ["shop", "TRUNCATE user", "user"],
  ["shop", "UPDATE user SET name = ''", "user"],
  ["shop", "CREATE USER items", undefined],
  ["shop", "DROP USER items", undefined],
])("in %s, the logged statement %s may change %s", ([schema, query, name]) => {
  const tables = ["items", "preços 1", "user"].map((each) => ({ schema: "shop", name: each }));
  expect(tableChangedBy({ schema, query }, tables)?.name).toBe(name);
});

test("refuses only those lists of standbys that would include the sync", () => {
  for (const names of ["*", "ANY 1 (*)", '2 (a,"*")', "a, Tributary"]) expect(() => refuseAsStandby(names)).toThrow();
  for (const names of ["", "ANY 1 (a, b)", "tributary_replica"]) refuseAsStandby(names);
});

test("names a slot within the server's rules, and never as the start of another sync's", () => {
  const [first, second] = ["a", "b"].map((end) =>
    slotNameOf(`default/team-1/JdbcSync/${"long.name-".repeat(20)}${end}`),
  );
  expect(first).toMatch(/^[a-z0-9_]{1,50}$/);
  expect(second.startsWith(first)).toBe(false);
});
