// A JdbcSync whose cursor is a date, so that all of today's rows can still change under the same value.
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../src/core/collections.ts";
import { createDatabase, DATABASES, jdbcConnection } from "../test/support/database.ts";
import { uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { syncManifests } from "./loads.ts";
import { interleave, medianOf, printTarget, RECORDS } from "./measure.ts";
import { running } from "./running.ts";

const SECONDS = 10;
const source = {
  connection: "db",
  query: "SELECT * FROM orders",
  key: ["id"],
  changes: [{ table: "orders", cursor: "day", key: ["id"] }],
};

/** After the load, each row is read when a poll first sees it, and again once it has been the same for two seconds. */
async function untilAtRest(sync) {
  const deadline = Date.now() + 60_000;
  while (Date.now() < deadline) {
    const { cpu, wall } = await sync.during(() => sleep(SECONDS * 1000));
    if (cpu / wall < 0.05) return;
  }
}

export async function dateCursor(stack, front) {
  const search = searchAdmin(stack.elasticsearch);
  for (const dialect of DATABASES) {
    let rows = RECORDS / 20;
    console.log(`## A date cursor over ${rows} rows of today, on ${dialect}\n`);
    const [name, day] = [uniqueName(), new Date().toISOString().slice(0, 10)];
    await using database = await createDatabase(dialect, name);
    await database.sql("CREATE TABLE orders (id int PRIMARY KEY, day date); CREATE INDEX by_day ON orders (day)");
    const insert = (ids) =>
      database.insert(
        "orders",
        ids.map((id) => ({ id, day })),
      );
    await insert(range(rows));

    async function Tributary(index) {
      const connections = jdbcConnection(dialect, database.server, name);
      await using sync = await running(syncManifests(front, "JdbcSync", connections, { source }, index), "CaughtUp");
      await untilAtRest(sync);
      const idle = await sync.during(() => sleep(2 * SECONDS * 1000));
      const busy = await sync.during(async () => {
        for (let second = 0; second < SECONDS; second++) await Promise.all([insert([rows++]), sleep(1000)]);
      });
      await sleep(2000);
      await search.call("POST", `/${index}/_refresh`);
      if ((await search.call("GET", `/${index}/_count`)).count !== rows) throw new Error(`${index} lacks documents.`);
      return { ...idle, idleShare: idle.cpu / idle.wall, busyShare: busy.cpu / busy.wall };
    }
    const results = await interleave({ Tributary }, 1, (contender) => contender(`${name}-${uniqueName()}`));
    for (const [label, runs] of Object.entries(results)) {
      printTarget(`${label}: per cent of a core while idle`, 100 * medianOf(runs, "idleShare"), 1);
      console.log(`${label}: with a new row each second: ${(100 * medianOf(runs, "busyShare")).toFixed(1)}\n`);
    }
    await search.deleteIndices(name);
  }
}
