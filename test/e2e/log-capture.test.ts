import { expect, onTestFinished, test } from "vitest";
import { openClusterSync } from "../support/cluster-sync.ts";
import { createDatabase, jdbcConnection } from "../support/database.ts";
import { shopSource, withShopModel } from "../support/shop.ts";
import { inFullSuite } from "../support/suite.ts";

const FILL_LOG =
  "UPDATE brands SET name = 'renamed'; INSERT INTO unrelated SELECT n, md5(n::text) FROM generate_series(1, 20000) n";

async function openClusterShop(source) {
  const shop = withShopModel(await openClusterSync(shopSource("postgres"), "JdbcSync"));
  await shop.seed(20);
  await shop.deploy({ source: { keepSlot: false, ...source } });
  await shop.says("CaughtUp");
  return shop;
}

test("follows the log with a slot of its own, and drops it although its Connection and Secret are deleted first", async () => {
  const shop = await openClusterShop();
  await shop.sql("UPDATE brands SET name = 'renamed'");
  await shop.converges();
  // The operator looks at the slot only now and then, and a look may time out.
  const withSlot = { status: { log: { slot: expect.any(String) } } };
  const { log, tables } = await shop.reaches("JdbcSync", "CaughtUp", shop.name, withSlot);
  expect(await shop.slots()).toMatchObject([{ slot_name: log.slot, temporary: false }]);
  expect(tables).toHaveLength(3);
  await expect.poll(() => shop.kubectl("get", "jdbcsync")).toMatch(/ LAG +AGE\n.* 0 +\w+\n$/);

  await shop.kubectl("delete", "secret/db-user", "connections.tributary.dev/db", `jdbcsync/${shop.name}`);

  expect([await shop.slots(), await shop.published()]).toEqual([[], []]);
});

test.for(inFullSuite("a suspended sync"))(
  "drops the slot of %s past maxRetainedLog, and again after a return to polling",
  async () => {
    const shop = await openClusterShop({ maxRetainedLog: "200Mi" });
    await shop.edit({ suspend: true });
    await shop.says("Suspended");
    await expect.poll(shop.slots).toMatchObject([{ active: false }]);
    await shop.sql(FILL_LOG);

    await shop.edit({ source: { maxRetainedLog: "1Mi" } });
    await expect.poll(shop.slots).toEqual([]);
    await shop.edit({ suspend: false, source: { maxRetainedLog: "1Gi" } });
    await shop.converges();
    await expect.poll(() => shop.kubectl("get", "events")).toMatch(/(?=.*SlotDropped)(?=.*LogGap)/s);

    await shop.edit({ source: { capture: "Poll" } });
    await expect.poll(async () => (await shop.get("JdbcSync")).metadata.finalizers).toBeUndefined();
    expect([await shop.slots(), await shop.published(), (await shop.status()).log]).toEqual([[], [], undefined]);
  },
);

test.for(inFullSuite("its search cluster is down"))("says that it has dropped a slot while %s", async () => {
  const shop = await openClusterShop({ maxRetainedLog: "200Mi" });
  shop.proxy.cutOff();
  await shop.says("ReferenceNotReady");
  await shop.sql(FILL_LOG);

  await shop.edit({ source: { maxRetainedLog: "1Mi" } });

  await expect.poll(shop.events).toContainEqual(expect.objectContaining({ reason: "SlotDropped" }));
  await shop.kubectl("delete", `jdbcsync/${shop.name}`);
});

test.for(inFullSuite("another database"))("leaves nothing behind when it is pointed at %s", async () => {
  const shop = await openClusterShop();
  const other = await createDatabase("postgres", `${shop.name}x`);
  onTestFinished(other[Symbol.asyncDispose]);
  await other.sql("CREATE TABLE things (id int PRIMARY KEY)");
  await shop.apply(
    jdbcConnection("postgres", other.server, `${shop.name}x`, { connection: "new", username: "follower" }),
  );

  await shop.edit({ source: { connection: "new", query: "SELECT id, 'M' AS size FROM things" } });

  await expect.poll(async () => (await shop.status()).log.connection).toBe("new");
  await other.sql("INSERT INTO things VALUES (99)");
  await expect.poll(shop.indexed).toHaveProperty("99");
  expect([await shop.slots(), await shop.published()]).toEqual([[], []]);
  await shop.kubectl("delete", `jdbcsync/${shop.name}`);
  expect(await other.sql("SELECT FROM pg_replication_slots WHERE database = current_database()")).toEqual([]);
});
