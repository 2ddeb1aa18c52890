// The cost of an idle poll, and the delay of a change.
import { setTimeout as sleep } from "node:timers/promises";
import { DATABASES, jdbcConnection } from "../test/support/database.ts";
import { uniqueName } from "../test/support/manifests.ts";
import { startProxy } from "../test/support/proxy.ts";
import { searchAdmin } from "../test/support/search.ts";
import { idlePollTimes } from "./idle-poll.ts";
import { syncManifests, TWO_SHARDS } from "./loads.ts";
import { median, printTarget } from "./measure.ts";
import { CHILDREN_EACH, INTERVAL_SECONDS, loadFrom, MAPPINGS, PARENTS, seeded, SOURCE } from "./posts.ts";
import { running } from "./running.ts";

const CHANGES = 600;

/** From each commit to the server's reply to the first bulk that holds it, at about twenty changes a second. */
async function changeDelay(database, search, front) {
  const index = uniqueName();
  await search.call("PUT", `/${index}`, { settings: TWO_SHARDS, mappings: MAPPINGS });
  await loadFrom(database, front)(index);
  const [committed, acknowledged] = [new Map(), new Map()];
  using proxy = await startProxy(front.url);
  proxy.on(
    ({ url }) => url.startsWith(`/${index}/_bulk`),
    async ({ body }, pass) => {
      const reply = await pass();
      for (const [mark] of body.toString().matchAll(/change-\d+/g)) {
        if (!acknowledged.has(mark)) acknowledged.set(mark, performance.now());
      }
      return reply;
    },
  );
  const connections = jdbcConnection(database.dialect, database.server, database.name);
  const manifests = syncManifests(proxy, "JdbcSync", connections, { source: SOURCE }, index);
  await using opened = new AsyncDisposableStack();
  opened.use(await running(manifests, "CaughtUp"));

  for (let change = 0; change < CHANGES; change++) {
    await database.sql(
      `UPDATE comments SET body = 'change-${change}', modified_at = NOW WHERE id = ${(change * 7919) % (PARENTS * CHILDREN_EACH)}`,
    );
    committed.set(`change-${change}`, performance.now());
    await sleep(50);
  }
  for (let waited = 0; waited < 300 && acknowledged.size < CHANGES; waited++) await sleep(100);
  const delays = [...committed]
    .map(([mark, time]) => ((acknowledged.get(mark) ?? Infinity) - time) / 1000)
    .sort((first, second) => first - second);
  console.log(`${database.dialect}: commit to acknowledged write, median: ${median(delays).toFixed(2)} s`);
  printTarget(
    `${database.dialect}: commit to acknowledged write, 99th percentile`,
    delays[Math.floor(CHANGES * 0.99)],
    INTERVAL_SECONDS + 1,
  );
}

export async function sqlChanges(stack, front) {
  const search = searchAdmin(stack.elasticsearch);
  for (const dialect of DATABASES) {
    await using large = await seeded(dialect, "bench", PARENTS);
    await using small = await seeded(dialect, "bench_small", PARENTS / 100);
    const [smallMs, largeMs] = await idlePollTimes([small, large], SOURCE);
    console.log(
      `${dialect}: an idle poll takes ${smallMs.toFixed(1)} ms, and ${largeMs.toFixed(1)} ms with a hundred times the rows`,
    );
    printTarget(`${dialect}: the one over the other`, largeMs / smallMs, 1.5);
    await changeDelay(large, search, front);
  }
}
