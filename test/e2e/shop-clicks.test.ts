import { expect, test } from "vitest";
import { openClicks, read } from "../support/clicks.ts";
import { openNamespace } from "../support/cluster.ts";

test("examples/shop/clicks gives each click its customer's tier, and waits while its table is gone", async () => {
  const { name, search, ...namespace } = await openNamespace();
  const { manifests, topic, database } = await openClicks(name);
  const clicks = read("data/clicks.json").trim().split("\n");
  const tiers = async () => (await search.sources(`${name}-2026.03`)).map(({ tier }) => tier);
  await topic.send(clicks.map((value) => ({ value })));

  await namespace.apply(manifests);
  await expect.poll(tiers).toEqual(["gold", "gold", "unknown", undefined]);

  await database.sql("ALTER TABLE customers RENAME TO moved");
  await topic.send([{ value: JSON.stringify({ ...JSON.parse(clicks[0]), click_id: "c7", customer_id: 3 }) }]);
  await namespace.reaches("StreamIngest", "InvalidSpec");
  await database.sql("ALTER TABLE moved RENAME TO customers");
  await expect.poll(tiers).toEqual(["gold", "gold", "unknown", undefined, "silver"]);
});
