import { statSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { connectMysql, connectPostgres, removeServer, startMysql, startPostgres } from "../stack/databases.ts";
import { startCli } from "../support/cli.ts";
import { openInit, openInitDatabase } from "../support/init.ts";
import { inFullSuite } from "../support/suite.ts";

const SHOP = `
  CREATE TABLE brands (id int PRIMARY KEY, name varchar(40), modified_at timestamp(6) NULL, api_key varchar(40));
  CREATE TABLE categories (id int PRIMARY KEY, name varchar(40), parent_id int, FOREIGN KEY (parent_id) REFERENCES categories (id));
  CREATE TABLE products (id int PRIMARY KEY, name varchar(40), brand_id int, category_id int, best_variant_id int, updated_at timestamp(6) NULL,
    FOREIGN KEY (brand_id) REFERENCES brands (id), FOREIGN KEY (category_id) REFERENCES categories (id));
  CREATE TABLE variants (id int PRIMARY KEY, product_id int, sku varchar(9), FOREIGN KEY (product_id) REFERENCES products (id));
  CREATE TABLE prices (variant_id int, currency char(3), amount decimal(8, 2), updated_at timestamp(6) NULL,
    PRIMARY KEY (variant_id, currency), FOREIGN KEY (variant_id) REFERENCES variants (id));
  CREATE TABLE tags (id int PRIMARY KEY, label varchar(9));
  CREATE TABLE product_tags (product_id int, tag_id int, PRIMARY KEY (product_id, tag_id),
    FOREIGN KEY (product_id) REFERENCES products (id), FOREIGN KEY (tag_id) REFERENCES tags (id));
  CREATE TABLE sizes (product_id int PRIMARY KEY, grams int, FOREIGN KEY (product_id) REFERENCES products (id));
  CREATE TABLE visits (product_id int, day int, FOREIGN KEY (product_id) REFERENCES products (id));
  CREATE VIEW named AS SELECT id, name FROM products;
  CREATE INDEX by_time ON products (updated_at);
  INSERT INTO brands VALUES (1, 'Acme', NULL, 'key'); INSERT INTO categories VALUES (1, 'Home', NULL), (2, 'Lamps', 1);
  INSERT INTO products VALUES (1, 'Lamp', 1, 2, NULL, NULL), (2, 'Plain', NULL, NULL, NULL, NULL);
  INSERT INTO variants VALUES (1, 1, 'A'), (2, 1, 'B'); INSERT INTO prices VALUES (1, 'EUR', 9.5, NULL), (1, 'USD', 11, NULL);
  INSERT INTO tags VALUES (1, 'new'), (2, 'red'); INSERT INTO product_tags VALUES (1, 1), (1, 2); INSERT INTO sizes VALUES (1, 300)`;
const CYCLE = "ALTER TABLE products ADD FOREIGN KEY (best_variant_id) REFERENCES variants (id)";

const LAMP = {
  name: "Lamp",
  brand_name: "Acme",
  category_name: "Lamps",
  category_parent_name: "Home",
  sizes_grams: 300,
  product_tags: [
    { tag_id: 1, tag_label: "new" },
    { tag_id: 2, tag_label: "red" },
  ],
  variants: [
    {
      id: 1,
      sku: "A",
      prices: [
        { currency: "EUR", amount: 9.5 },
        { currency: "USD", amount: 11 },
      ],
    },
    { id: 2, sku: "B", prices: [] },
  ],
};

describe.each(["postgres", ...inFullSuite("mysql")])("from %s", (dialect) => {
  test("two commands give a table's documents, with its parents and children, and keep them fresh", async () => {
    const shop = await openInitDatabase(dialect, `${SHOP}; ${CYCLE}`, dialect === "postgres" ? "follower" : "etl");
    const { files, stdout, stderr, syncOf, mappingsOf } = await shop.init(shop.url, "--table", "PRODUCTS");

    expect(stdout + stderr).not.toContain(shop.server.password);
    expect(statSync(shop.secrets).mode & 0o777).toBe(0o600);
    expect(syncOf("products").source.capture).toBe("Log");
    expect(mappingsOf("products").variants.properties.prices.properties.amount.type).toBe("double");
    for (const note of [/categories \(parent_id\).*cycle/, /visits.*no key/, /brands.api_key is left out/]) {
      expect(stderr).toMatch(note);
    }

    const running = startCli(["run", ...files]);
    await running.says("CaughtUp");
    expect(await shop.documents("products")).toMatchObject({ 1: LAMP, 2: { brand_name: null, variants: [] } });
    expect((await shop.documents("products"))[1]).not.toHaveProperty("brand_api_key");
    await shop.sql("UPDATE tags SET label = 'blue' WHERE id = 2");
    await expect.poll(async () => (await shop.documents("products"))[1].product_tags[1].tag_label).toBe("blue");
  });

  test("under Poll, each table's cursor brings its changes", async () => {
    const shop = await openInitDatabase(dialect, SHOP);
    const { run, syncOf, stdout } = await shop.init(shop.url, "--table", "products", "--capture", "Poll");
    syncOf("products").reconcile = { enabled: false };
    await run();
    await shop.sql(
      "UPDATE prices SET amount = 1, updated_at = now() WHERE currency = 'EUR'; UPDATE products SET name = 'Bare', updated_at = now() WHERE id = 2",
    );

    await run();

    const { 1: lamp, 2: plain } = await shop.documents("products");
    expect([lamp.variants[0].prices[0].amount, plain.name]).toEqual([1, "Bare"]);
    expect(syncOf("products").source.changes).toHaveLength(3);
    expect(stdout.match(/CREATE\W+INDEX/g)).toHaveLength(2);
  });

  test("every table with a key gets an index, whatever its names, and the others are named", async () => {
    const odd = `CREATE TABLE "Order Lines" ("select" int, "a.b" varchar(9), a int, _id int, "?" int, " x" int, PRIMARY KEY ("select", "a.b"));
      CREATE TABLE order_lines (code varchar(9) NOT NULL UNIQUE, "${"long".repeat(15)}" int); CREATE TABLE "注文" (id int PRIMARY KEY);
      CREATE TABLE loose (n int); CREATE VIEW seen AS SELECT n FROM loose;
      INSERT INTO "Order Lines" VALUES (1, 'x:y', 2, 3, 4, 5); INSERT INTO order_lines VALUES ('c', 1); INSERT INTO "注文" VALUES (7)`;
    const shop = await openInitDatabase(dialect, dialect === "mysql" ? odd.replaceAll('"', "`") : odd);
    const { run, stderr, resources } = await shop.init(shop.url, "--capture", "Poll");
    await run();

    const indices = resources
      .filter(({ kind }) => kind === "EsIndex")
      .map(({ spec }) => spec.name.slice(shop.prefix.length));
    expect(indices.toSorted()).toEqual(["order_lines", "order_lines_2", "注文"]);
    expect(Object.assign(...(await Promise.all(indices.map(shop.documents))))).toEqual({
      "1:x\\:y": { select: 1, a_b: "x:y", a: 2, id_: 3, "?": 4, x: 5 },
      c: { code: "c", ["long".repeat(15)]: 1 },
      7: { id: 7 },
    });
    expect(stderr).toMatch(/Views .*: seen\.[^]*no primary key .*: loose\./);
  });
});

test("takes other schemas, partitions, a view with --key, and PostgreSQL's types", async () => {
  const shop = await openInitDatabase(
    "postgres",
    `CREATE SCHEMA sales; CREATE TYPE mood AS ENUM ('glad');
    CREATE TABLE orders (id uuid PRIMARY KEY, moods mood[], data jsonb, picture bytea, day date, paid bool);
    CREATE TABLE sales.orders (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE sales.early PARTITION OF sales.orders DEFAULT;
    CREATE VIEW sales.recent AS SELECT id FROM sales.orders; INSERT INTO sales.orders VALUES (1)`,
    "follower",
  );
  const all = await shop.init(shop.url.replace("postgres:", "jdbc:postgresql:"));
  const view = await shop.init(shop.url, "--table", "recent", "--key", "ID");
  await view.run();

  expect(all.resources.filter(({ kind }) => kind === "JdbcSync").map(({ metadata }) => metadata.name)).toEqual([
    `${shop.prefix}orders`,
    `${shop.prefix}sales-orders`,
  ]);
  expect(Object.entries(all.mappingsOf("orders")).map(([name, { type }]) => `${name} ${type}`)).toEqual([
    "id keyword",
    "moods keyword",
    "picture binary",
    "day date",
    "paid boolean",
  ]);
  expect(await shop.documents("recent")).toEqual({ 1: { id: 1 } });
});

test("polls for a user who may not read the log, and explains each mistake without the password", async () => {
  const shop = await openInitDatabase("postgres", SHOP);
  const { stderr, syncOf } = await shop.init(shop.url, "--table", "tags", "--depth", "0");
  expect(stderr).toMatch(/polled.*REPLICATION/);
  expect(syncOf("tags").source).toEqual({
    connection: `${shop.prefix}db`,
    query: "SELECT\n  t.id, t.label\nFROM tags t\n",
    key: ["id"],
  });

  const wrong = shop.url.replace(shop.server.password, "wr/o?ng@#word");
  for (const [given, message] of [
    [[wrong], /refuses the login.*TRIBUTARY_FROM_PASSWORD/],
    [[shop.url, "--table", "tag"], /no table "tag". It can read brands, categories/],
    [[shop.url, "--table", "named"], /named has no primary key.*--key/],
    [[shop.url, "--format", "csv"], /--format is for files/],
  ]) {
    const result = await shop.attempt(...given);
    expect(result).toEqual({ exitCode: 1, stdout: "", stderr: expect.stringMatching(message) });
    expect(result.stderr).not.toMatch(new RegExp(`${shop.server.password}|ng@|#word`));
  }
});

test.for(inFullSuite(4))("stops choosing Log once half of a server's %i slots would be taken", async (slots) => {
  const { name, init } = openInit();
  onTestFinished(() => removeServer(name));
  const server = await startPostgres(name, { settings: { max_replication_slots: slots } });
  const admin = await connectPostgres(server);
  await admin
    .query(["a", "b", "c"].map((table) => `CREATE TABLE ${table} (id int PRIMARY KEY)`).join(";"))
    .finally(() => admin.end());

  const { syncOf } = await init(`postgresql://admin:${server.password}@${server.host}:${server.port}/postgres`);

  expect(["a", "b", "c"].map((table) => syncOf(table).source.capture)).toEqual(["Log", "Log", undefined]);
});

test.for(inFullSuite("mariadb"))("from %s, for a user who may only select", async (flavor) => {
  const { name, init, documents } = openInit();
  onTestFinished(() => removeServer(name));
  const server = await startMysql(name, { flavor });
  const admin = await connectMysql(server);
  await admin
    .query(
      `CREATE DATABASE shop; USE shop; ${SHOP}; CREATE TABLE kinds (kind enum('b', 'a') PRIMARY KEY); INSERT INTO kinds VALUES ('a'), ('b');
      CREATE USER reader IDENTIFIED BY 'reads'; GRANT SELECT ON shop.* TO reader`,
    )
    .finally(() => admin.end());

  await (
    await init(`mariadb://reader:reads@${server.host}:${server.port}/shop`, "--table", "products", "--table", "kinds")
  ).run();

  expect((await documents("products"))[1]).toMatchObject(LAMP);
  expect(Object.keys(await documents("kinds")).sort()).toEqual(["a", "b"]);
});
