import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../stack/processes.ts";
import { openNamespace } from "../support/cluster.ts";
import { createDatabase, jdbcConnection } from "../support/database.ts";
import { openModels, useEmbeddings } from "../support/embeddings.ts";
import { searchConnection } from "../support/manifests.ts";

const INDEX = "shop-products";
const embeddings = useEmbeddings();
const price = (currency, amount) => ({ currency, amount });

test("examples/shop, applied unchanged, follows each of its eight tables by key", async () => {
  const database = await createDatabase("postgres", `shop_${process.pid}`);
  onTestFinished(database[Symbol.asyncDispose]);
  const namespace = await openNamespace();
  await database.sql(readFileSync(`${root}/examples/shop/data/postgres.sql`, "utf8"));
  await namespace.search.deleteIndices(INDEX);
  onTestFinished(() =>
    namespace.kubectl("delete", "tributary", "--all").then(() => namespace.search.deleteIndices(INDEX)),
  );

  const models = await openModels(embeddings);

  await namespace.kubectl("apply", "-f", `${root}/examples/shop`);
  await namespace.apply([
    ...models.manifests(),
    ...searchConnection(namespace.server),
    ...jdbcConnection("postgres", database.server, `shop_${process.pid}`, { connection: "shop", username: "follower" }),
  ]);
  const loaded = await namespace.reaches("JdbcSync", "CaughtUp", "products");
  expect(loaded.tables.map(({ followedBy, advice }) => [followedBy, advice])).toEqual(
    Array(8).fill(["Key", undefined]),
  );

  const products = () => namespace.search.byId(INDEX);
  const first = await products();
  expect(Object.keys(first)).toEqual(["1", "2", "3"]);
  expect(first[1]).toEqual({
    id: 1,
    name: "Ridge tent",
    description: "A light tent that pitches with two poles.",
    description_vector: expect.any(Array),
    description_vector_meta: { model: "models/all-MiniLM-L6-v2", digest: expect.any(String) },
    attributes: { seasons: 3, fabric: "ripstop nylon" },
    brand: "Fellside",
    categories: ["Outdoors", "Camping", "Tents"],
    tags: ["lightweight", "waterproof"],
    variants: [
      { sku: "RIDGE-1", label: "One person", stock: 6, prices: [price("EUR", 189), price("GBP", 165)] },
      { sku: "RIDGE-2", label: "Two people", stock: 1, prices: [price("EUR", 249)] },
    ],
  });

  const [query_vector] = await embeddings.embed(["waterproof coat"]);
  const knn = { field: "description_vector", query_vector, k: 1, num_candidates: 10 };
  expect((await namespace.search.call("POST", `/${INDEX}/_search`, { knn })).hits.hits).toMatchObject([{ _id: "2" }]);
  expect(models.takePaid()).toHaveLength(3);

  const steps = {
    "UPDATE brands SET name = 'Fell' WHERE id = 1": { 1: { brand: "Fell" }, 2: { brand: "Fell" } },
    "UPDATE categories SET name = 'Outside' WHERE id = 1": { 3: { categories: ["Outside", "Camping", "Cooking"] } },
    "UPDATE categories SET parent_id = 1 WHERE id = 5": { 2: { categories: ["Outside", "Clothing", "Jackets"] } },
    "UPDATE tags SET name = 'light' WHERE id = 2": { 3: { tags: ["light"] } },
    "DELETE FROM tags WHERE id = 1": { 1: { tags: ["light"] }, 2: { tags: [] } },
    "UPDATE products SET attributes = attributes || '{\"grams\": 85}' WHERE id = 3": {
      3: { attributes: { grams: 85 } },
    },
    "UPDATE prices SET amount = 29.90 WHERE variant_id = 31": { 3: { variants: [{ prices: [price("EUR", 29.9)] }] } },
    "DELETE FROM stock WHERE variant_id = 21": { 2: { variants: [{ stock: 0 }] } },
    "UPDATE variants SET deleted_at = now() WHERE id = 11": { 1: { variants: [{ sku: "RIDGE-2" }] } },
    "DELETE FROM variants WHERE id = 12": { 1: { variants: [] } },
    "UPDATE products SET deleted_at = NULL WHERE id = 4": { 4: { tags: ["sale"] } },
  };
  for (const [statement, result] of Object.entries(steps)) {
    await database.sql(statement);
    await expect.poll(products, { message: statement }).toMatchObject(result);
  }
  await database.sql("UPDATE products SET deleted_at = now() WHERE id = 1; DELETE FROM products WHERE id = 2");
  await expect.poll(async () => Object.keys(await products())).toEqual(["3", "4"]);

  expect(models.takePaid()).toEqual(["A kettle for the open fire."]);

  const { sweep, lastSweep } = await namespace.reaches("JdbcSync", "CaughtUp", "products");
  expect({ sweep, lastSweep }).toEqual({ sweep: undefined, lastSweep: loaded.lastSweep });
});
