// A cursor that is a date leaves all of today's rows unsettled. Sweeps are off, so each change must come by a poll.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { connectTo } from "../../src/connectors/jdbc/connect.ts";
import { Cursor } from "../../src/connectors/jdbc/polling/cursor.ts";
import { range } from "../../src/core/collections.ts";
import { createDatabase, jdbcConnection } from "../support/database.ts";
import { uniqueName } from "../support/manifests.ts";
import { inFullSuite } from "../support/suite.ts";

const DAY = 86_400_000;
const [today, tomorrow] = ["2024-03-01", "2024-03-02"];
const NOON = Date.parse(`${today}T12:00:00Z`);

test.for(["postgres", ...inFullSuite("mysql")])(
  "a poll of %s fetches only the unsettled rows near a change",
  async (dialect) => {
    const name = uniqueName();
    await using tables = await createDatabase(dialect, name);
    await tables.sql("CREATE TABLE orders (shop varchar(9), id int, day date)");
    await tables.insert(
      "orders",
      range(5000).map((id) => ({ shop: "é", id, day: today })),
    );
    const [, { spec }] = jdbcConnection(dialect, tables.server, name);
    await using database = await connectTo({ ...spec.jdbc, name }, async () => tables.server.password, {
      timeout: 60_000,
    });
    let [fetched, state] = [0, {}];
    const counting = Object.assign(Object.create(database), {
      rows: (...statement) => database.rows(...statement).then((rows) => ((fetched += rows.length), rows)),
      describe: (...statement) => database.describe(...statement),
    });
    const cursor = await Cursor.open(
      counting,
      { changes: [{ table: "orders", key: ["shop", "id"], cursor: "day" }] },
      0,
    );
    async function poll(later = 0) {
      const [clock, ids] = [await database.clock(), []];
      fetched = 0;
      for await (const step of cursor.poll(state, { ...clock, now: NOON + later, transactions: new Map() })) {
        ids.push(...step.keys.map(([, id]) => Number(id)));
        state = step.state;
      }
      return ids.sort((first, second) => first - second);
    }
    for (const wait of [0, 0, 2100]) await sleep(wait).then(() => poll());

    expect([await poll(), state.value, state.settled]).toEqual([[], today, undefined]);
    expect(fetched).toBeLessThan(300);

    // The number of rows stays the same.
    await tables.sql(`DELETE FROM orders WHERE id = 1; INSERT INTO orders VALUES ('é', 7000, '${today}');
    UPDATE orders SET day = '${tomorrow}' WHERE id = 2`);
    expect([await poll(), state.value]).toEqual([[2, 7000], tomorrow]);
    expect(fetched).toBeLessThan(500);
    await tables.sql(`INSERT INTO orders VALUES ('é', 1, '${today}')`);
    expect(await poll()).toContain(1);

    // Once the day is over, each of its rows is read again, since it may have changed under the same date.
    expect(await poll(4 * DAY)).toEqual([...range(5000), 7000]);
    expect([state.settled, await poll(4 * DAY)]).toEqual([tomorrow, []]);
  },
);
