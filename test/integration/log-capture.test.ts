import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { BLOG, openBlog } from "../support/blog.ts";
import { followsTheLog } from "../support/log-capture.ts";
import { runWith } from "../support/requests.ts";
import { openShop } from "../support/shop.ts";
import { IS_FULL_SUITE } from "../support/suite.ts";

describe.each(["postgres", "mysql"])("from the log of %s", (dialect) => {
  followsTheLog((count) => openShop(dialect, count));
});

test("under `tributary run` leaves nothing in the database, and sweeps at its next start", async () => {
  const shop = await openShop("postgres");
  shop.spec.source = { keepSlot: false };
  const running = await shop.follow();
  expect(await shop.slots()).toMatchObject([{ temporary: true }]);
  expect(await shop.published()).toEqual(["brands", "products", "variants"]);

  await running.stop();
  expect([await shop.slots(), await shop.published()]).toEqual([[], []]);
  await shop.sql("DELETE FROM products WHERE id = 1; UPDATE brands SET name = 'renamed'");
  await shop.follow();

  expect(await shop.indexed()).toEqual(await shop.expected());
});

test.runIf(IS_FULL_SUITE)("drops its publication although the server is slow to drop its slot", async () => {
  const shop = await openShop("postgres");
  shop.spec.source = { keepSlot: false };
  const running = await shop.follow();
  const lingering = (await shop.slots())[0].slot_name.replace(/.{4}$/, "slow");
  await shop.sql("SELECT pg_create_logical_replication_slot(?, 'pgoutput', true)", [lingering]);

  const stopped = running.stop();
  await expect.poll(shop.slots).toMatchObject([{ slot_name: lingering }]);
  await sleep(1500);
  await shop.sql("SELECT pg_drop_replication_slot(?)", [lingering]);
  await stopped;

  expect(await shop.published()).toEqual([]);
});

test("refuses a reset to a time, and misses nothing when it goes from the log to polling and back", async () => {
  const shop = await openShop("mysql");
  await shop.run();
  expect((await runWith(shop, "reset", { time: "2020-01-01T00:00:00Z" })).result.message).toContain(
    "there is no cursor",
  );

  for (const capture of ["Poll", "Log"]) {
    shop.spec = { source: { capture, keepSlot: undefined } };
    await shop.sql(`UPDATE brands SET name = '${capture}'`);
    const running = await shop.follow();
    await shop.converges();
    const { load, log } = await running.stop();
    expect([load.cause, log !== undefined]).toEqual(["FirstLoad", capture === "Log"]);
  }
});

test("under polling, status names the tables that no cursor watches", async () => {
  const blog = await openBlog("postgres", { source: { changes: BLOG.changes.slice(0, 2) } });
  const { tables } = await (await blog.follow()).stop();
  expect(tables.map(({ name }) => name).sort()).toEqual(["public.authors", "public.tags"]);
});
