// The database of the log benchmarks: products with a brand, variants and tags, in five tables.
import { range } from "../src/core/collections.ts";
import { createDatabase } from "../test/support/database.ts";
import { uniqueName } from "../test/support/manifests.ts";

const [PRODUCTS_PER_BRAND, PRODUCTS_PER_TAG] = [5, 5];

export const ONE_TABLE = { query: "SELECT id, brand_id, name FROM products", key: ["id"] };
export const FIVE_TABLES = {
  query: `SELECT p.id, p.name, b.name AS brand, v.id AS variant_id, v.name AS variant, t.id AS tag_id, t.name AS tag
    FROM products p JOIN brands b ON b.id = p.brand_id LEFT JOIN variants v ON v.product_id = p.id
    LEFT JOIN product_tags l ON l.product_id = p.id LEFT JOIN tags t ON t.id = l.tag_id`,
  key: ["id"],
  fold: {
    variants: { column: "variant", distinctBy: ["variant_id"] },
    tags: { column: "tag", distinctBy: ["tag_id"] },
  },
};

/** Each change writes its number into a row that no other touches, so that it can be found in a bulk request. */
export const productChange = (number) => `UPDATE products SET name = 'change-${number}' WHERE id = ${number}`;

/** Of ten changes, four are to products, four to variants, one to a brand and one to a tag. It needs as many products. */
export function mixedChange(number, products) {
  const table = ["brands", "tags", ...Array(4).fill(["products", "variants"]).flat()][number % 10];
  const id = number % 10 < 2 ? Math.floor(number / 10) : (number * 7919) % products;
  return `UPDATE ${table} SET name = 'change-${number}' WHERE id = ${id}`;
}

export async function catalogue(dialect, products, { isJoined = true } = {}) {
  const name = uniqueName();
  const database = await createDatabase(dialect, name);
  await database.sql(`CREATE TABLE brands (id int PRIMARY KEY, name text); CREATE TABLE tags (id int PRIMARY KEY, name text);
    CREATE TABLE products (id int PRIMARY KEY, brand_id int, name text, FOREIGN KEY (brand_id) REFERENCES brands (id));
    CREATE TABLE variants (id int PRIMARY KEY, product_id int, name text, FOREIGN KEY (product_id) REFERENCES products (id));
    CREATE TABLE product_tags (product_id int, tag_id int, PRIMARY KEY (product_id, tag_id),
      FOREIGN KEY (product_id) REFERENCES products (id), FOREIGN KEY (tag_id) REFERENCES tags (id));
    CREATE INDEX by_brand ON products (brand_id); CREATE INDEX by_product ON variants (product_id);
    CREATE INDEX by_tag ON product_tags (tag_id)`);
  const fill = (table, count, more) =>
    database.insert(
      table,
      range(count).map((id) => ({ id, name: `${table} ${id}`, ...more?.(id) })),
    );
  const [brands, tags] = [products / PRODUCTS_PER_BRAND, products / PRODUCTS_PER_TAG];
  await fill("brands", brands);
  await fill("products", products, (id) => ({ brand_id: id % brands }));
  if (isJoined) {
    await fill("tags", tags);
    await fill("variants", 2 * products, (id) => ({ product_id: id % products }));
    await database.insert(
      "product_tags",
      range(products).map((id) => ({ product_id: id, tag_id: Math.floor(id / PRODUCTS_PER_TAG) })),
    );
  }
  await database.sql(
    dialect === "postgres"
      ? "ALTER TABLE variants REPLICA IDENTITY FULL; ANALYZE"
      : "ANALYZE TABLE brands, tags, products, variants, product_tags",
  );
  return { ...database, dialect, name, products };
}
