// What a key matches in each database, whatever its type in the document.
import { expect, onTestFinished, test } from "vitest";
import { lookup as lookupSchema } from "../../src/api/lookup.ts";
import { QueryLookup } from "../../src/connectors/jdbc/lookup/query-lookup.ts";
import { openLookupDatabase } from "./lookup.ts";

const UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";

/** For a column's type: the literal of its one row, the keys that match it, and some that do not. */
const SHARED = [
  ["int", "7", ["7", "007", "7.0", "0.7e1", "+7"], ["7.4", "7x", "", "abc", "4294967303", "1e400", "7 OR 1=1"]],
  ["int", "0", ["0", "-0"], ["abc", "", "0.2", "18446744073709551616"]],
  ["bigint", "9223372036854775807", ["9223372036854775807"], ["9223372036854775806", "9223372036854775808"]],
  ["decimal(30,2)", "12345678901234567890.10", ["12345678901234567890.1"], ["12345678901234567890.104", "x", "1e99"]],
  ["varchar(5)", "'a''b'", ["a'b"], ["a'b' OR ''='", "a'bcdefgh", "a\0b", "a%"]],
  ["varchar(5)", "'abcde'", ["abcde"], ["abcdef", "0"]],
  ["char(5)", "'ab'", ["ab"], ["a"]],
  ["date", "'2024-03-01'", ["2024-03-01"], ["2024-02-30", "2024-03-01x", "soon", "2024-13-01", "2024-03-32"]],
  [
    "TIME",
    "'2024-03-01 10:00:00.123456'",
    ["2024-03-01T10:00:00.123456Z", "2024-03-01T12:00:00.123456000+02:00", "2024-03-01T12:00:00.123456+0200"],
    ["2024-03-01T10:00:00.123Z", "2024-03-01T10:00:00.1234561Z", "now"],
  ],
  ["boolean", "true", ["true"], ["false", "maybe"]],
];
const TYPES = {
  postgres: [
    ["uuid", `'${UUID}'`, [UUID, UUID.toUpperCase()], ["7", UUID.slice(1)]],
    ["text", "'Ana'", ["Ana"], ["ana", "Ana "]],
    ["citext", "'Ana'", ["Ana", "ANA"], ["Anna"]],
    ["inet", "'2001:db8::1'", ["2001:0DB8:0::1"], ["300.1.1.1"]],
    ["mood", "'glad'", ["glad"], ["sad", "other"]],
    ["bytea", "'\\x00ff'", ["AP8="], ["AP4=", "!"]],
    ["timestamp", "'2024-07-01 11:00:00'", ["2024-07-01T10:00:00Z", "2024-07-01T11:00:00"], ["2024-07-01T11:00:00Z"]],
  ],
  mysql: [
    ["bigint unsigned", "18446744073709551615", ["18446744073709551615"], ["-1", "18446744073709551616"]],
    ["varchar(9) COLLATE utf8mb4_unicode_ci", "'Ána'", ["Ána", "ana", "ANA"], ["Anna", "🌊"]],
    ["varchar(9) COLLATE utf8mb4_bin", "'Ana'", ["Ana"], ["ana"]],
    ["varchar(9) CHARACTER SET latin1", "'é?'", ["é?", "É?"], ["é🌊"]],
    ["enum('sad', 'glad')", "'glad'", ["glad"], ["sad", "other"]],
    ["varbinary(4)", "x'00ff'", ["AP8="], ["AP4=", "!"]],
    ["datetime", "'2024-07-01 11:00:00'", ["2024-07-01T10:00:00Z", "2024-07-01T11:00:00"], ["2024-07-01T11:00:00Z"]],
  ],
};
const SETUP = {
  postgres: "CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('sad', 'glad'); SET timezone = 'UTC'",
  mysql: "SET time_zone = '+00:00'",
};

export function lookupKeyTests(dialect, serverOf = () => undefined) {
  async function open(schema = SETUP[dialect]) {
    const database = await openLookupDatabase(schema, dialect, serverOf());
    const endpoint = { ...database.connection()[1].spec.jdbc, name: "crm" };
    const access = { readSecret: async () => database.server.password, timeouts: { timeout: 60_000 } };
    async function source(settings) {
      const spec = lookupSchema.parse({ connection: "crm", target: "t", ...settings });
      const lookup = await QueryLookup.open(spec, "lookup", endpoint, access);
      onTestFinished(() => lookup[Symbol.asyncDispose]());
      return lookup;
    }
    return { ...database, source };
  }

  test("a key matches as its column's type and collation say, and one that the type cannot hold misses", async () => {
    const { sql, source } = await open();
    for (const [n, [type, literal, hits, misses]] of [...SHARED, ...TYPES[dialect]].entries()) {
      await sql(`CREATE TABLE t${n} (k ${type}, v int); INSERT INTO t${n} VALUES (${literal}, 1), (NULL, 2)`);
      const lookup = await source({
        query: `SELECT * FROM t${n}`,
        key: { k: "1" },
        fields: ["v"],
        timeZone: "Europe/Lisbon",
      });
      const keys = [...misses, ...hits];

      const found = await lookup.find(keys.map((key) => [key]));

      expect
        .soft(
          keys.filter((_, place) => found[place].length > 0),
          type,
        )
        .toEqual(hits);
      await lookup[Symbol.asyncDispose]();
    }
  });

  test("a full batch of composite keys, with several matches in a stated order", async () => {
    const { insert, source } = await open(
      "CREATE TABLE prices (sku varchar(9), shop int, price decimal(9,2), since int)",
    );
    const keys = Array.from({ length: 1000 }, (_, n) => [String(n % 10), `s${Math.floor(n / 10)}`]);
    await insert(
      "prices",
      keys.slice(1).map(([shop, sku], n) => ({ sku, shop, price: n + 1.25, since: 9 })),
    );
    await insert(
      "prices",
      [10, null, 10].map((since, price) => ({ sku: "s0", shop: 1, price: 7.75 - price, since })),
    );
    const prices = { query: "SELECT * FROM prices", key: { sku: "1", shop: "1" }, fields: ["price"] };
    const find = async (settings) => (await source({ ...prices, ...settings })).find(keys);
    const priced = (...list) => list.map((price) => ({ price }));

    const one = await find();
    expect(one).toEqual([
      [],
      expect.stringContaining("several matches"),
      ...keys.slice(2).map((_, n) => priced(n + 2.25)),
    ]);
    expect((await find({ matches: "First", orderBy: ["since desc"] }))[1]).toEqual(priced(5.75));
    expect((await find({ matches: "All", orderBy: ["since"] }))[1]).toEqual(priced(1.25, 5.75, 7.75, 6.75));
    expect((await find({ matches: "All", maxMatches: 3 }))[1]).toMatch("more than 3 matches");
  });

  test("rows that are too large for one reply are left for the next", async () => {
    const { sql, source } = await open(
      "CREATE TABLE n (id int); INSERT INTO n VALUES (1), (2), (3), (4), (5), (6), (7), (8)",
    );
    await sql("INSERT INTO n VALUES (9), (9), (9), (9), (9), (9)");
    const lookup = await source({
      query: "SELECT id, repeat('x', 3000000) AS body FROM n",
      key: { id: "1" },
      matches: "All",
    });

    expect((await lookup.find([1, 2, 3, 4, 5, 6, 7, 8].map((id) => [String(id)]))).map(([{ id }]) => id)).toEqual([
      1, 2, 3, 4,
    ]);
    expect(await lookup.find([["9"], ["1"]])).toEqual([expect.stringContaining("more than 16.0MiB")]);
  });

  if (dialect !== "postgres") return;

  test("a row that the query fails on is no miss, and a connection that the server closed is opened again", async () => {
    const { sql, source, name } = await open(
      "CREATE TABLE t (k text, v text); INSERT INTO t VALUES ('a', 'private'), ('b', '2')",
    );
    const lookup = await source({ query: "SELECT k, v::int FROM t", key: { k: "1" } });

    await expect(lookup.find([["a"], ["b"]])).rejects.toThrow(
      /refused a request \(invalid input syntax for type integer: a value\)/,
    );
    await lookup.find([["b"]]);
    await sql(
      `SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '${name}' AND usename = 'etl'`,
    );
    expect(await lookup.find([["b"]])).toEqual([[{ k: "b", v: 2 }]]);
  });
}
