// How each shape of query is followed. sql-rules-random.test.ts checks that the rules are sound.
import { describe, expect, onTestFinished, test } from "vitest";
import { polledTables, unwatchedTables } from "../../src/connectors/jdbc/rules/polled.ts";
import { cli } from "../support/cli.ts";
import { jdbcConnection } from "../support/database.ts";
import { resource } from "../support/manifests.ts";
import { RULE_DATABASES, ruleServers, touchedBy } from "../support/rules.ts";

const openRules = ruleServers();
const TABLES = [
  "CREATE TABLE brands (id int PRIMARY KEY, name varchar(20), note text)",
  "CREATE TABLE products (id int PRIMARY KEY, brand_id int, name varchar(20), views int, made TIME NULL)",
  "CREATE TABLE variants (id int PRIMARY KEY, product_id bigint, size int, made TIME NULL)",
  "CREATE TABLE prices (variant_id int NOT NULL, currency varchar(3), amount int, PRIMARY KEY (variant_id, currency))",
  "CREATE INDEX by_brand ON products (brand_id)",
  "INSERT INTO products (id, brand_id) VALUES (1, 1), (2, 1), (3, 2)",
  "INSERT INTO variants (id, product_id) VALUES (11, 1), (21, 2), (31, 3)",
];
const FULL = ["brands", "products", "variants"].map((table) => `ALTER TABLE ${table} REPLICA IDENTITY FULL`);
const open = (dialect, more = []) => openRules(dialect, [...TABLES, ...(dialect === "postgres" ? FULL : []), ...more]);

const CATALOGUE = `SELECT p.id, p.name, b.name AS brand, r.amount FROM products p JOIN brands b ON b.id = p.brand_id
  LEFT JOIN variants v ON v.product_id = p.id LEFT JOIN prices r ON r.variant_id = v.id`;

const byName = (tables) =>
  Object.fromEntries(
    tables.map(({ name, followedBy, message, advice = [] }) => [
      name.replace(/^\w+\./, ""),
      [followedBy, message, ...advice].join(" "),
    ]),
  );

/** Each case is a query that the server accepts, with a pattern for each table that is not simply followed by key. */
async function expectFollowing({ derive, sql }, cases) {
  for (const [query, exceptions = {}, key = ["id"]] of cases) {
    await sql(query);
    const tables = byName((await derive({ query, key })).tables);
    const patterns = { ...Object.fromEntries(Object.keys(tables).map((name) => [name, /^Key/])), ...exceptions };
    expect(Object.keys(tables), query).not.toEqual([]);
    expect
      .soft(tables, query)
      .toEqual(Object.fromEntries(Object.entries(patterns).map(([name, text]) => [name, expect.stringMatching(text)])));
  }
}

describe.each(RULE_DATABASES)("%s", (dialect) => {
  test("finds keys with old and new values, and ignores columns that the query does not read", async () => {
    const { derive, change } = await open(dialect);
    const rules = await derive({ query: CATALOGUE });
    const touched = (...changes) => touchedBy(rules, changes);
    const product = { id: 1, brand_id: 1, name: "a", views: 1 };

    expect(await touched(change("products", product, { ...product, views: 2 }))).toEqual({ keys: [], statements: 0 });
    expect(await touched(change("variants", { id: 11, product_id: 1 }, { id: 11, product_id: 3 }))).toEqual({
      keys: ["1", "3"],
      statements: 0,
    });
    expect(await touched(change("brands", { id: 1, name: "a" }, { id: 1, name: "b" }))).toEqual({
      keys: ["1", "2"],
      statements: 1,
    });
    const prices = [11, 31, 99].map((variant_id) => change("prices", undefined, { variant_id }));
    expect(await touched(...prices)).toEqual({ keys: ["1", "3"], statements: 1 });
    // No product can have this id, and asking for it would fail.
    expect((await touched(change("variants", undefined, { id: 5, product_id: 2 ** 40 }))).keys).toEqual([]);
    expect(await touched(change("variants", { id: 11 }, { id: 11, product_id: 2 }))).toMatchObject({
      keys: ["2"],
      sweep: expect.stringMatching(/lacks a value of product_id/),
    });
    expect(rules.watched.find(({ name }) => name === "brands").columns.sort()).toEqual(["id", "name"]);
  });

  test("pages through a row that touches many documents, and binds its values", async () => {
    const digits = "(SELECT 0 AS n UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4)";
    const count = [..."abcdef"];
    const { derive, change, sql } = await open(dialect, [
      `INSERT INTO products (id, name) SELECT 10 + ${count.map((each, place) => `${5 ** place} * ${each}.n`).join(" + ")}, 'x'') OR 1 -- '
       FROM ${count.map((each) => `${digits} ${each}`)}`,
    ]);
    const query = "SELECT p.id, b.note FROM products p JOIN brands b ON b.name = p.name";
    const rules = await derive({ query });
    const { keys, statements } = await touchedBy(rules, [change("brands", undefined, { id: 1, name: "x') OR 1 -- " })]);

    expect([keys.length, statements]).toEqual([5 ** 6, 3]);
    await sql(rules.tables.flatMap(({ advice = [] }) => advice)[0]);
    expect((await derive({ query })).tables.filter(({ advice }) => advice)).toEqual([]);
  });

  test("says why a shape has no rule", async () => {
    const top = "SELECT id, size FROM variants ORDER BY size LIMIT 3";
    await expectFollowing(await open(dialect), [
      ["SELECT id, rank() OVER (ORDER BY views) AS place FROM products", { products: /^Sweep.*window function/ }],
      [`SELECT p.id, t.size FROM products p JOIN (${top}) t ON t.id = p.id`, { variants: /^Sweep.*LIMIT/ }],
      [
        "SELECT p.id FROM products p JOIN brands b ON b.id = p.brand_id OR b.name = p.name",
        { brands: /^Sweep.*an OR/ },
      ],
      ["SELECT p.id FROM brands b LEFT JOIN products p ON p.brand_id = b.id", { brands: /^Sweep.*outer join/ }],
      ["SELECT id FROM products WHERE id NOT IN (SELECT product_id FROM variants)", { variants: /^Sweep.*NULL/ }],
      ["SELECT id FROM products WHERE id NOT IN (SELECT variant_id FROM prices)"],
      ["SELECT id, (SELECT max(size) FROM variants) AS most FROM products", { variants: /^Sweep.*no equality/ }],
      [
        "SELECT p.id FROM products p, variants v JOIN prices r ON r.variant_id = v.id WHERE v.size > p.views",
        { variants: /^Sweep/, prices: /^Sweep.*only through \w+.variants/ },
      ],
      [
        `WITH RECURSIVE up AS (SELECT id, id AS at FROM products UNION SELECT up.id, p.brand_id FROM up JOIN products p ON p.id = up.at)
         SELECT id, at FROM up`,
        { products: /^Sweep.*recursive/ },
      ],
      [
        `SELECT id, sum(size) OVER (PARTITION BY g) AS total
         FROM (SELECT id, id AS g, 1 AS size FROM products UNION ALL SELECT product_id, id, size FROM variants) u`,
        { products: /^Sweep.*window/, variants: /^Sweep.*window/ },
      ],
      ["SELECT id FROM products WHERE made < now()", { "now()": /^None.*when no row does/ }],
      ["SELECT 'p' AS kind, id FROM products UNION ALL SELECT 'b', id FROM brands", {}, ["kind", "id"]],
      ["SELECT p.id, v.id AS variant FROM products p JOIN variants v ON v.product_id = p.id", {}, ["id", "variant"]],
      [
        "SELECT p.id, r.amount FROM products p JOIN prices r ON r.variant_id = (SELECT id FROM variants WHERE product_id = p.id ORDER BY size LIMIT 1)",
      ],
      ["SELECT * FROM products NATURAL JOIN brands"],
    ]);
  });

  test("follows a rule that the spec states in place of a sweep, and refuses one that is wrong", async () => {
    const { derive, change } = await open(dialect);
    const query = "SELECT p.id, b.note FROM products p JOIN brands b ON b.id = p.brand_id + 1";
    const rule = {
      table: "brands",
      query: "SELECT id, brand_id + 1 AS brand FROM products",
      match: { id: "brand" },
      key: ["id"],
    };
    const rules = await derive({ query, changes: [rule] });

    expect(byName(rules.tables).brands).toMatch(/^Key.*as the spec states/);
    expect(await touchedBy(rules, [change("brands", { id: 2 })])).toEqual({ keys: ["1", "2"], statements: 1 });
    const edited = await derive({ query, changes: [{ ...rule, query: `${rule.query} WHERE id > 0` }] });
    expect(edited.fingerprint).not.toBe(rules.fingerprint);
    await expect(derive({ query, changes: [{ ...rule, table: "brand" }] })).rejects.toThrow(
      /changes\[0\].table: there is no table/,
    );
    await expect(derive({ query, changes: [{ ...rule, match: { id: "x" } }] })).rejects.toThrow(
      /changes\[0\].match: there is no column "x"/,
    );
  });

  test("has a fingerprint that moves with the query's tables and views, and with nothing else", async () => {
    const { derive, sql } = await open(dialect, ["CREATE VIEW shown AS SELECT id, name FROM products"]);
    const seen = new Set();
    async function isNewAfter(statement) {
      await sql(statement);
      return seen.size < seen.add((await derive({ query: "SELECT * FROM shown" })).fingerprint).size;
    }
    expect(await isNewAfter("SELECT 1")).toBe(true);
    expect(
      await isNewAfter(
        "INSERT INTO products (id) VALUES (9); CREATE TABLE name (id int); ALTER TABLE brands ADD x int",
      ),
    ).toBe(false);
    expect(await isNewAfter("ALTER TABLE products ADD x int DEFAULT 1")).toBe(true);
    expect(await isNewAfter("CREATE OR REPLACE VIEW shown AS SELECT id, name FROM products WHERE id > 1")).toBe(true);
  });

  test("names the tables that no cursor watches", async () => {
    const { database } = await open(dialect);
    const changes = [
      { table: "products", key: ["id"], cursor: "made" },
      {
        query:
          "SELECT p.id, v.made FROM products p JOIN variants v ON v.product_id = p.id JOIN brands b ON b.id = p.brand_id",
        key: ["id"],
        cursor: "made",
      },
    ];
    const source = { query: CATALOGUE, key: ["id"], changes };
    expect(Object.keys(byName(await unwatchedTables(database, source)))).toEqual(["brands", "prices"]);
    expect(byName(await polledTables(database, source)).variants).toMatch(/^Key spec.source.changes\[1\]/);
  });
});

test("PostgreSQL's own syntax, types and kinds of table", async () => {
  const world = await open("postgres", [
    `CREATE TABLE notes (id int PRIMARY KEY, product_id int); CREATE TABLE heap (product_id int);
     CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY); CREATE MATERIALIZED VIEW totals AS SELECT id FROM brands;
     CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER far FOREIGN DATA WRAPPER nothing; CREATE FOREIGN TABLE remote (id int) SERVER far;
     CREATE TABLE parts (id int) PARTITION BY LIST (id); CREATE TABLE part_1 PARTITION OF parts (PRIMARY KEY (id)) FOR VALUES IN (1);
     CREATE TABLE part_2 PARTITION OF parts FOR VALUES IN (2);
     CREATE TABLE guarded (id int PRIMARY KEY); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
     CREATE POLICY known ON guarded USING (id IN (SELECT id FROM brands));
     CREATE TABLE computed (id int PRIMARY KEY, n int, product_id int GENERATED ALWAYS AS (n + 1) STORED);
     CREATE DOMAIN code AS varchar(9); CREATE SCHEMA "Odd";
     CREATE TABLE "Odd"."A ""list""" (id uuid PRIMARY KEY, "Codes" code[], brand_ids int[], body jsonb);
     INSERT INTO "Odd"."A ""list""" VALUES ('00000000-0000-0000-0000-000000000001', '{"a\\"b"}', '{1,2}');
     CREATE VIEW named AS SELECT p.id, b.note FROM products p JOIN brands b USING (name);
     CREATE FUNCTION size_of(int) RETURNS int LANGUAGE sql STABLE RETURN (SELECT max(size) FROM variants WHERE id = $1);
     CREATE FUNCTION nested(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN size_of($1); END';
     CREATE OPERATOR @@@ (RIGHTARG = int, FUNCTION = size_of);
     CREATE FUNCTION twice(brands int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 2 * brands; END';
     CREATE FUNCTION dynamic() RETURNS int LANGUAGE plpgsql AS $$ DECLARE n int; BEGIN EXECUTE 'SELECT 1' INTO n; RETURN n; END $$`,
  ]);
  const list = '"Odd"."A ""list"""';
  const byArrays = `SELECT l.id, b.note, p.views FROM ${list} l LEFT JOIN brands b ON b.id = ANY (l.brand_ids), unnest(l."Codes") c JOIN products p ON p.name = c`;
  await expectFollowing(world, [
    ["SELECT * FROM named"],
    [byArrays],
    [`SELECT id, key, value FROM ${list}, jsonb_each(body)`],
    ["SELECT p.name AS id, json_agg(v.*) FROM products p JOIN variants v ON v.product_id = p.id GROUP BY p.id"],
    ["SELECT id, twice(id), age(made, made) FROM products"],
    ["SELECT id FROM products FULL JOIN brands USING (id)"],
    ["SELECT concat('p', id) AS id FROM products"],
    ["SELECT concat('p', brand_id) AS id FROM products", { products: /^Sweep/ }],
    [
      "SELECT DISTINCT ON (name) p.name AS id, (SELECT name FROM brands WHERE id = brand_id) FROM products p",
      { products: /^Sweep.*DISTINCT ON/, brands: /^Sweep/ },
    ],
    ["SELECT DISTINCT ON (brand_id) id FROM products", { products: /^Sweep.*DISTINCT ON/ }],
    [
      "SELECT p.id FROM products p JOIN notes n ON n.product_id = p.id",
      { notes: /^Sweep An update.*ALTER TABLE public.notes REPLICA IDENTITY FULL;/ },
    ],
    ["SELECT product_id AS id FROM heap", { heap: /^None It has no replica identity.*REPLICA IDENTITY FULL/ }],
    ["SELECT id FROM scratch", { scratch: /^None.*SET LOGGED/ }],
    ["SELECT id FROM totals", { totals: /^None.*materialized/ }],
    ["SELECT id FROM parts", { parts: /^None Its part public.part_2 has no replica identity/ }],
    ["SELECT id FROM guarded", { guarded: /^Sweep.*row-level security/, brands: /^Sweep.*policy/ }],
    ["SELECT product_id AS id FROM computed", { computed: /^Sweep.*generated/ }],
    ["SELECT id, nested(id) FROM products", { variants: /^Sweep.*function size_of/ }],
    ["SELECT id, @@@ id FROM products", { variants: /^Sweep/ }],
    [
      "SELECT id, dynamic(), random(), current_date, 'today'::date FROM products",
      { "dynamic()": /^None/, "random()": /^None/, current_date: /^None/, "'today'": /^None/ },
    ],
    ["SELECT id, xmin FROM products", { products: /^Sweep.*not understood/ }],
    ["SELECT id FROM products TABLESAMPLE SYSTEM (50)", { products: /^Sweep/, TABLESAMPLE: /^None/ }],
  ]);

  const { derive, change, connect, sql } = world;
  expect(await derive({ query: "SELECT id FROM remote" })).toMatchObject({
    isComplete: false,
    watched: [],
    tables: [{ message: expect.stringMatching(/foreign/) }],
  });
  const rules = await derive({ query: byArrays });
  for (const each of [change("brands", { id: 2 }), change("products", { name: 'a"b' })]) {
    expect((await touchedBy(rules, [each])).keys).toEqual(["00000000-0000-0000-0000-000000000001"]);
  }

  const doubling = Array.from({ length: 30 }, (_, n) => `c${n + 1} AS (SELECT id FROM c${n} JOIN c${n} x USING (id))`);
  const huge = await derive({ query: `WITH c0 AS (SELECT id FROM products), ${doubling} SELECT id FROM c30` });
  expect(byName(huge.tables).products).toMatch(/^Sweep.*unfolds into more than/);

  const username = `${world.name}_reader`;
  await sql(`CREATE USER ${username} PASSWORD '${world.server.password}'; GRANT SELECT ON named TO ${username}`);
  onTestFinished(() => sql(`DROP OWNED BY ${username}; DROP USER ${username}`));
  const { tables } = await derive({ query: "SELECT * FROM named" }, await connect({ username }));
  expect(byName(tables).brands).toMatch(/^Sweep.*public.products, on which the user needs SELECT/);
});

describe.each(RULE_DATABASES.filter((dialect) => dialect !== "postgres"))("%s's own", (dialect) => {
  test("syntax is understood, in a query and as the server prints it in a view", async () => {
    const world = await open(dialect, [
      "CREATE TABLE `user` (`only` int PRIMARY KEY, end int, `a``b` int, date date, body json)",
    ]);
    const joined = "FROM products p JOIN variants v ON v.product_id = p.id";
    const queries = [
      "SELECT only AS id, end, `a``b`, DATE, CASE WHEN end > 1 THEN end END AS c FROM user # a comment",
      "SELECT SQL_BIG_RESULT DISTINCT STRAIGHT_JOIN p.ID, \"it's\" AS 'a b', 'x\\'y' z FROM products AS p FORCE INDEX (by_brand) STRAIGHT_JOIN brands b ON b.id = p.brand_id",
      "SELECT p.id FROM products p JOIN brands b INNER JOIN variants v CROSS JOIN prices r ON r.variant_id = v.id WHERE b.id = p.brand_id && v.product_id = p.id",
      `SELECT p.id, GROUP_CONCAT(DISTINCT v.size ORDER BY v.size DESC SEPARATOR ', ') AS sizes, COUNT(*) n ${joined} GROUP BY p.id HAVING n > 1`,
      `SELECT p.id, IF(v.size DIV 2 MOD 3, 0x1F, 1e3) a, MOD(v.size, 2) b, LEFT(p.name, 1) c, !v.size d, p.name REGEXP '^a' e, BINARY p.name f ${joined}`,
      `SELECT p.id, p.made + INTERVAL v.size + 1 DAY a, DATE_SUB(p.made, INTERVAL '1:2' HOUR_MINUTE) b, EXTRACT(YEAR FROM p.made) c,
        TIMESTAMPDIFF(DAY, p.made, v.made) d, DATE '2020-01-01' e, UNIX_TIMESTAMP(p.made) f ${joined}`,
      `SELECT p.id, CAST(v.size AS DECIMAL(9, 2)) a, CONVERT(p.name USING latin1) b, TRIM(LEADING 'x' FROM p.name) c, SUBSTRING(p.name FROM 1 FOR 2) d,
        POSITION('a' IN p.name) e, _utf8mb4'a' COLLATE utf8mb4_bin f, p.name LIKE 'a|%' ESCAPE '|' g, v.size <=> 1 h ${joined}`,
      "SELECT p.id, (SELECT JSON_OBJECT('size', size) FROM variants WHERE product_id = p.id ORDER BY size LIMIT 1, 1) AS second FROM products p",
      "SELECT u.only AS id, j.n FROM user u, JSON_TABLE(u.body, '$[*]' COLUMNS (n int PATH '$.n')) AS j",
      "SELECT product_id AS id, SUM(size) OVER (PARTITION BY product_id ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) s FROM variants",
      "WITH `sized` (id, most) AS (SELECT product_id, MAX(size) FROM variants GROUP BY 1) SELECT id, most, (SELECT 1 FROM DUAL) one FROM products JOIN sized USING (id)",
      ...(dialect === "mysql" ? ["SELECT only AS id, body->>'$.a' AS a, 1 MEMBER OF (body) AS b FROM user"] : []),
    ];
    for (const [place, query] of queries.entries()) await world.sql(`CREATE VIEW v${place} AS ${query}`);
    await expectFollowing(world, [
      ...queries.flatMap((query, place) => [[query], [`SELECT * FROM v${place}`]]),
      ["SELECT p.id FROM products p JOIN brands b ON b.id = p.brand_id AND b.id > 1 XOR p.views", { brands: /^Sweep/ }],
      [
        "SELECT p.id FROM products p JOIN brands b ON b.id = p.brand_id /*! OR true */",
        { products: /not understood/, brands: /not understood/ },
      ],
      ["SELECT id, @n := @n + 1 AS n FROM products", { products: /not understood/, "@variable": /^None/ }],
      ["SELECT id FROM products WHERE made < CURRENT_TIMESTAMP", { "current_timestamp()": /^None/ }],
    ]);
  });

  test("collations, engines and cascades are allowed for, by a user who may only SELECT", async () => {
    const world = await open(dialect, [
      "CREATE TABLE codes (code varchar(20) COLLATE utf8mb4_bin PRIMARY KEY); CREATE TABLE cache (id int PRIMARY KEY) ENGINE MEMORY",
      "CREATE TABLE shops (id int PRIMARY KEY); CREATE TABLE tags (id int PRIMARY KEY)",
      "CREATE TABLE items (id int PRIMARY KEY, shop_id int, FOREIGN KEY (shop_id) REFERENCES shops (id) ON DELETE CASCADE)",
      "CREATE TABLE kinds (id int PRIMARY KEY, product_id int, FOREIGN KEY (product_id) REFERENCES products (id) ON DELETE CASCADE ON UPDATE CASCADE)",
      "CREATE TABLE costs (kind_id int PRIMARY KEY, FOREIGN KEY (kind_id) REFERENCES kinds (id) ON DELETE CASCADE)",
      "CREATE VIEW shown AS SELECT id FROM products",
      "CREATE FUNCTION most() RETURNS int READS SQL DATA RETURN (SELECT MAX(size) FROM variants)",
    ]);
    const { name, sql, server, connect, derive, change } = world;
    await sql(`CREATE USER ${name} IDENTIFIED BY '${server.password}'; GRANT SELECT, EXECUTE ON ${name}.* TO ${name}`);
    onTestFinished(() => sql(`DROP USER ${name}`));
    const reader = await connect({ username: name });
    await expectFollowing({ sql, derive: (source) => derive(source, reader) }, [
      ["SELECT p.id FROM products p JOIN codes c ON c.code = p.name", { codes: /^Sweep.*collation/ }],
      ["SELECT p.id FROM products p JOIN brands b ON b.name = p.brand_id", { brands: /^Sweep.*differ in type/ }],
      ["SELECT name AS id, COUNT(*) n FROM products GROUP BY name", { products: /^Sweep.*collation ignores/ }],
      ["SELECT id FROM cache", { cache: /^None.*MEMORY/ }],
      ["SELECT id FROM items", { shops: /^Sweep A delete starts a sweep.*items/ }],
      ["SELECT p.id FROM products p JOIN kinds k ON k.product_id = p.id JOIN costs c ON c.kind_id = k.id"],
      ["SELECT id FROM shown", { shown: /^None.*GRANT SHOW VIEW/ }],
      ["SELECT id, most() m FROM products", { "most()": /^None/ }],
    ]);
    const rules = await derive({ query: "SELECT shop_id AS id, COUNT(*) n FROM items GROUP BY shop_id" });
    expect(await touchedBy(rules, [change("shops", { id: 7 }), change("shops", undefined, { id: 8 })])).toEqual({
      keys: ["7"],
      statements: 0,
    });
  });
});

test("explain prints how each table is followed, with no search server", async () => {
  const { name, server } = await open("postgres", ["ALTER TABLE variants REPLICA IDENTITY DEFAULT"]);
  const explain = (source, ...args) =>
    cli(
      ["explain", ...args],
      [
        ...jdbcConnection("postgres", server, name),
        resource("JdbcSync", "shop", {
          source: { connection: "db", query: CATALOGUE, key: ["id"], ...source },
          target: { indexRef: "absent" },
        }),
      ],
    );

  const { exitCode, stdout } = await explain({ capture: "Log" }, "--exit-code");
  expect(exitCode).toBe(2);
  expect(stdout).toMatch(/public.brands +Key +Keys are found by id, looked up in public.products \(brand_id\)/);
  expect(stdout).toContain("These would help:\n    ALTER TABLE public.variants REPLICA IDENTITY FULL;");
  const polled = await explain({}, "-o", "json");
  expect(polled.exitCode).toBe(0);
  expect(JSON.parse(polled.stdout)[0].tables.map(({ followedBy }) => followedBy)).toEqual(Array(4).fill("None"));
  expect(await explain({ key: ["sku"] })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('there is no column "sku"'),
  });
});
