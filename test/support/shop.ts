// Products with a brand and variants under `capture: Log`, and a model of their documents that is plain code.
import { beforeAll, expect } from "vitest";
import { removeServer, startMysql, startPostgres } from "../stack/databases.ts";
import { uniqueName } from "./manifests.ts";
import { sqlSource } from "./sql-source.ts";
import { openSync } from "./sync.ts";

const SCHEMA = `
  CREATE TABLE brands (id int PRIMARY KEY, name varchar(100));
  CREATE TABLE products (id int PRIMARY KEY, brand_id int, name text, visits int DEFAULT 0);
  CREATE TABLE variants (product_id int, size varchar(10), PRIMARY KEY (product_id, size));
  CREATE TABLE unrelated (id int, filler text);
  CREATE INDEX by_brand ON products (brand_id, id);
  INSERT INTO brands VALUES (1, 'first'), (2, 'second')`;

const SOURCE = {
  capture: "Log",
  keepSlot: true,
  query: `SELECT p.id, p.name, b.name AS brand, v.size
    FROM products p JOIN brands b ON b.id = p.brand_id LEFT JOIN variants v ON v.product_id = p.id`,
  key: ["id"],
  fold: { sizes: { column: "size" } },
};

export const shopSource = (dialect, server) => sqlSource(dialect, SCHEMA, SOURCE, server);

export function withShopModel(sync) {
  async function expected() {
    const [brands, products, variants] = await Array.fromAsync(
      ["brands", "products", "variants ORDER BY size"],
      (from) => sync.sql(`SELECT * FROM ${from}`),
    );
    const sizes = Map.groupBy(variants, (row) => row.product_id);
    const documents = products.flatMap(({ id, name, brand_id }) => {
      const brand = brands.find((each) => each.id === brand_id)?.name;
      return brand === undefined
        ? []
        : [[id, { id, name, brand, sizes: (sizes.get(id) ?? []).map(({ size }) => size) }]];
    });
    return Object.fromEntries(documents);
  }
  const indexed = () => sync.search.byId(sync.name);
  return Object.assign(sync, {
    expected,
    indexed,
    converges: async () => expect.poll(indexed).toEqual(await expected()),
    /** Every product but the first is of brand 2. */
    async seed(count) {
      const ids = Array.from({ length: count }, (_, index) => index + 1);
      await sync.insert(
        "products",
        ids.map((id) => ({ id, brand_id: Math.min(id, 2), name: `product ${id}` })),
      );
      await sync.insert(
        "variants",
        ids.slice(0, 20).map((product_id) => ({ product_id, size: "M" })),
      );
    },
    slots: () =>
      sync.sql(`SELECT *, pg_current_wal_lsn() - confirmed_flush_lsn AS behind FROM pg_replication_slots
        WHERE database = current_database()`),
    published: async () =>
      (await sync.sql("SELECT tablename FROM pg_publication_tables ORDER BY 1")).map((row) => row.tablename),
  });
}

/** With the periodic sweep off, so that only the log can bring a change. */
export async function openShop(dialect, count = 20, server = undefined) {
  const shop = withShopModel(await openSync(shopSource(dialect, server)));
  await shop.seed(count);
  return Object.assign(shop, { spec: { reconcile: { enabled: false } } });
}

/** A server for the tests of one `describe`. Its address is filled in before they run. */
export function ownServer(kind, settings) {
  const server = { name: `${kind}-${uniqueName()}` };
  beforeAll(async () => {
    const { name } = server;
    Object.assign(
      server,
      await (kind === "postgres"
        ? startPostgres(name, { settings })
        : startMysql(name, { flavor: kind, options: settings })),
    );
    return () => removeServer(name);
  });
  return server;
}
