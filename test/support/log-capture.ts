// What must hold of `capture: Log` on every database.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { counters } from "./manifests.ts";
import { inFullSuite, IS_FULL_SUITE } from "./suite.ts";

const fullTest = IS_FULL_SUITE ? test : () => undefined;

/** As of when the stored checkpoint says that the index was whole. */
async function inSyncAt({ search, name }) {
  const stored = await search.hits("tributary-state-default", { wildcard: { identity: `*/${name}` } });
  return JSON.parse(stored.find(({ _source }) => _source.type === "checkpoint")._source.data).position.inSyncAt;
}

/** `open(count)` gives a shop with that many products. */
export function followsTheLog(open) {
  test("brings inserts, updates, moves and deletes of every table with no sweep, across a kill", async () => {
    const shop = await open();
    const doomed = await shop.follow();

    await shop.sql(`UPDATE brands SET name = 'renamed' WHERE id = 1; INSERT INTO products (id, brand_id, name) VALUES (21, 1, 'né');
      INSERT INTO variants VALUES (21, 'S'), (2, 'L'); DELETE FROM variants WHERE product_id = 3; DELETE FROM products WHERE id = 4`);
    await shop.converges();
    await doomed.kill();
    await shop.sql("UPDATE variants SET product_id = 3 WHERE product_id = 5; UPDATE products SET id = 30 WHERE id = 6");
    const changedAt = Math.floor(Date.now() / 1000) * 1000;
    const running = await shop.follow();
    await shop.converges();
    await sleep(2500);
    await expect.poll(() => inSyncAt(shop)).toBeGreaterThanOrEqual(changedAt);

    const { lastSweep, tables, log, inSyncAsOf, cursors } = await running.stop();
    expect([lastSweep, cursors]).toEqual([undefined, undefined]);
    expect(tables.map(({ name, followedBy }) => [name.split(".")[1], followedBy]).sort()).toEqual(
      ["brands", "products", "variants"].map((name) => [name, "Key"]),
    );
    expect(log).toMatchObject({ position: expect.stringMatching(/^\w+\/\w+$|^binlog\.\d+:\d+$/), lagSeconds: 0 });
    expect(Date.parse(inSyncAsOf)).toBeGreaterThanOrEqual(changedAt);
  });

  test("holds a TRUNCATE for approval while other changes flow, and then deletes", async () => {
    const shop = await open();
    const first = await shop.follow();
    await shop.sql("TRUNCATE variants");
    await shop.converges();

    await shop.sql("TRUNCATE products");
    await first.says("DeletionNeedsApproval");
    await shop.sql("INSERT INTO products (id, brand_id, name) VALUES (99, 1, 'new')");
    await expect.poll(async () => Object.keys(await shop.indexed())).toHaveLength(21);
    first.terminate();
    const [, token] = /approveDeletes to "(.+?)"/.exec((await first.result()).ready.message);
    shop.spec.reconcile.approveDeletes = token;
    await shop.run();

    expect(await shop.indexed()).toEqual(await shop.expected());
  });

  fullTest("deletes a share of the rows at once, and none of a transaction that deletes most", async () => {
    const shop = await open(3000);
    const running = await shop.follow();

    await shop.sql("DELETE FROM products WHERE id > 2500");
    await shop.converges();
    expect(running.output.stderr).not.toContain("Sweeping");
    await shop.sql("DELETE FROM products WHERE id > 495");

    await running.says("no longer gives 2005 of the 2500");
    expect(Object.keys(await shop.indexed())).toHaveLength(2500);
  });

  fullTest("follows DDL that sends no rows", async () => {
    const shop = await open();
    await shop.sql("CREATE VIEW listed AS SELECT * FROM products WHERE id < 15");
    shop.spec.source = {
      query:
        "SELECT l.id, l.name, b.* FROM (SELECT id, name, brand_id FROM listed) l JOIN extras b ON b.brand = l.brand_id",
      fold: {},
    };
    shop.spec.reconcile.maxDeletePercent = 100;
    await shop.sql("CREATE TABLE extras (brand int PRIMARY KEY); INSERT INTO extras VALUES (1), (2)");
    await shop.follow();

    await shop.sql("ALTER TABLE extras ADD COLUMN stars int DEFAULT 3");
    await expect.poll(async () => (await shop.indexed())[2]).toEqual({ id: 2, name: "product 2", brand: 2, stars: 3 });
    await shop.sql("CREATE OR REPLACE VIEW listed AS SELECT * FROM products WHERE id < 5");
    await expect.poll(async () => Object.keys(await shop.indexed())).toEqual(["1", "2", "3", "4"]);
    await shop.sql("UPDATE extras SET stars = 5 WHERE brand = 1");
    await expect.poll(async () => (await shop.indexed())[1].stars).toBe(5);
  });

  for (const load of inFullSuite("a first load", "a reload")) {
    test(`lets changes flow during ${load}, on both sides of it`, async () => {
      const shop = await open(400);
      if (load === "a reload") await shop.run();
      Object.assign(shop.spec, {
        batch: { maxRecords: 10 },
        maxRecordsPerSecond: 40,
        transforms: [{ filter: "true" }],
      });
      const running = shop.start([]);
      await shop.proxy.onNth(2, shop.isBulk, (_, pass) => pass());

      await shop.sql(
        "UPDATE products SET name = 'changed' WHERE id IN (1, 398, 399); DELETE FROM products WHERE id = 2",
      );
      await expect.poll(shop.indexed).toMatchObject({ 1: { name: "changed" }, 399: { name: "changed" } });
      await shop.sql("DELETE FROM products WHERE id = 398");
      expect(running.output.stderr).not.toContain("CaughtUp");

      await running.says("CaughtUp");
      await shop.converges();
    });
  }

  fullTest("lets a change pass a row that touches very many documents, and repeats that row after a kill", async () => {
    const shop = await open(6000);
    const doomed = await shop.follow();
    const renamed = async () => Object.values(await shop.indexed()).filter(({ brand }) => brand === "renamed").length;
    const changed = shop.proxy.onNth(1, shop.isBulk, async (_, pass) => {
      await shop.sql("UPDATE products SET name = 'urgent' WHERE id = 1");
      await sleep(300);
      return pass();
    });
    let bulksSince = 0;
    const isAfterUrgent = (request) =>
      shop.isBulk(request) && (bulksSince > 0 || request.body.includes("urgent")) && ++bulksSince > 1;
    const killed = shop.proxy.onNth(1, isAfterUrgent, () =>
      sleep(1000)
        .then(doomed.kill)
        .then(() => undefined),
    );

    await shop.sql("UPDATE brands SET name = 'renamed' WHERE id = 2");
    await Promise.all([changed, killed]);
    expect((await shop.indexed())[1].name).toBe("urgent");
    expect(await renamed()).toBeLessThan(5999);

    const running = await shop.follow();
    await expect.poll(renamed, { interval: 1000 }).toBe(5999);
    expect((await running.stop()).lastSweep).toBeUndefined();
  });

  fullTest("ends with the last of several values of a row whose first write is slow", async () => {
    const shop = await open();
    const running = await shop.follow();
    const slow = shop.proxy.onNth(1, shop.isBulk, async (_, pass) => {
      // Long enough for a heartbeat to fall due.
      await sleep(1500);
      await shop.sql("UPDATE products SET name = 'other' WHERE id = 2");
      await shop.sql("UPDATE products SET name = 'product 1' WHERE id = 1");
      await sleep(500);
      return pass();
    });

    await shop.sql("UPDATE products SET visits = 1; UPDATE products SET name = 'passing' WHERE id = 1");
    await slow;

    await shop.converges();
    await sleep(2000);
    expect((await running.stop()).counters).toEqual(counters({ read: 23, written: 23 }));
  });

  fullTest("sweeps for a table with no sound rule, at a bounded rate, although the periodic sweep is off", async () => {
    const shop = await open();
    shop.spec.source = {
      query: "SELECT id, CAST(rank() OVER (ORDER BY visits DESC, id) AS char(2)) AS place FROM products",
      fold: {},
      interval: "2s",
    };
    const running = await shop.follow();
    const before = shop.proxy.requests.filter(shop.isBulk).length;

    const began = Date.now();
    for (let id = 1; id <= 20; id++) {
      await shop.sql(`UPDATE products SET visits = ${id} WHERE id = ${id}`).then(() => sleep(100));
    }
    await expect
      .poll(async () => Object.values(await shop.indexed()).map(({ place }) => Number(place)))
      .toEqual(Array.from({ length: 20 }, (_, index) => 20 - index));

    const sweeps = shop.proxy.requests.filter(shop.isBulk).length - before;
    expect(sweeps).toBeLessThanOrEqual(1 + (Date.now() - began) / 2000);
    expect((await running.stop()).tables).toMatchObject([{ followedBy: "Sweep" }]);
  });
}
