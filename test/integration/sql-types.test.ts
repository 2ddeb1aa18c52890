import { expect, test } from "vitest";
import { sqlSource } from "../support/sql-source.ts";
import { openSync } from "../support/sync.ts";

// Each is a column's type, a literal, and the JSON that must reach `_source`. The sync's zone is São Paulo, at UTC-3.
const SHARED = [
  ["bigint", "9223372036854775807", "9223372036854775807"],
  ["bigint", "-9223372036854775807", "-9223372036854775807"],
  ["decimal(38, 9)", "12345678901234567890.123456789", "12345678901234567890.123456789"],
  ["decimal(5, 2)", "1.5", "1.50"],
  ["double precision", "0.1", "0.1"],
  ["float(24)", "1.1", "1.1"],
  ["boolean", "true", "true"],
  ["boolean", "false", "false"],
  ["date", "'2024-02-29'", '"2024-02-29"'],
  ["time(6)", "'01:30:00.123456'", '"01:30:00.123456"'],
  ["text", "'🌊 \"ação\"'", '"🌊 \\"ação\\""'],
  ["int", "NULL", "null"],
  ["json", `'{"n": 9223372036854775807}'`, '{"n":9223372036854775807}'],
  ["json", `'{"__proto__": [1]}'`, '{"__proto__":[1]}'],
];

const TYPES = {
  postgres: [
    ["timestamptz", "'2024-03-31 01:30:00.123456+01'", '"2024-03-31T00:30:00.123456Z"'],
    ["timestamptz", "'1900-01-01 00:00:00Z'", '"1900-01-01T00:00:00Z"'],
    ["timestamptz", "'infinity'", '"infinity"'],
    ["timestamp", "'2024-03-31 01:30:00.000001'", '"2024-03-31T04:30:00.000001Z"'],
    ["timestamp", "'2018-01-15 12:00:00'", '"2018-01-15T14:00:00Z"'],
    ["timestamp", "'2018-02-17 23:30:00'", '"2018-02-18T01:30:00Z"'],
    ["timestamp", "'2018-02-18 00:30:00'", '"2018-02-18T03:30:00Z"'],
    ["numeric", "'NaN'", '"NaN"'],
    ["jsonb", `'[0.10000000000000000001]'`, "[0.10000000000000000001]"],
    [
      "numeric[]",
      "'{{1.10,NULL},{12345678901234567890.123456789,2}}'",
      "[[1.10,null],[12345678901234567890.123456789,2]]",
    ],
    ["text[]", `ARRAY['a,b', 'NULL', NULL, '"', '']`, '["a,b","NULL",null,"\\"",""]'],
    ["timestamptz[]", "'{2024-01-01 00:00:00.5Z}'", '["2024-01-01T00:00:00.5Z"]'],
    ["mood[]", "'{calm}'", '["calm"]'],
    ["amount[]", "'{7}'", "[7]"],
    ["int[]", "'{}'", "[]"],
    ["bytea", "'\\x00ff10'", '"AP8Q"'],
    ["uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", '"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"'],
    ["money", "1234.5", "1234.50"],
    ["money", "'-92233720368547758.08'", "-92233720368547758.08"],
    ["price[]", "'{0.05,NULL,-1000}'", "[0.05,null,-1000.00]"],
    ["hstore", String.raw`'a=>"x\"=>\\", b=>NULL, c=>"NULL"'`, String.raw`{"a":"x\"=>\\","b":null,"c":"NULL"}`],
    ["hstore[]", `ARRAY['a=>1', '']::hstore[]`, '[{"a":"1"},{}]'],
    ["place", "'(-9.14,38.7)'", '{"lon":-9.14,"lat":38.7}'],
    ["point[]", "ARRAY[point(1, 2)]", '[{"lon":1,"lat":2}]'],
    ["interval", "'1 day 2 hours'", '"P1DT2H"'],
  ],
  mysql: [
    ["bigint unsigned", "18446744073709551615", "18446744073709551615"],
    ["decimal(6, 2) zerofill", "1.5", "1.50"],
    ["timestamp(6) NULL", "'2024-03-31 01:30:00.123456'", '"2024-03-31T01:30:00.123456Z"'],
    ["datetime(6)", "'2024-03-31 01:30:00.000001'", '"2024-03-31T04:30:00.000001Z"'],
    ["datetime", "'2024-03-31 00:00:00'", '"2024-03-31T03:00:00Z"'],
    ["datetime", "'0000-00-00 00:00:00'", "null"],
    ["date", "'0000-00-00'", "null"],
    ["tinyint", "1", "1"],
    ["bit(1)", "b'1'", "true"],
    ["bit(12)", "b'100000000001'", "2049"],
    ["point", "POINT(-9.14, 38.7)", '{"lon":-9.14,"lat":38.7}'],
    ["multipoint", "ST_GeomFromText('MULTIPOINT(1 2, 3 4)')", '[{"lon":1,"lat":2},{"lon":3,"lat":4}]'],
    ["year", "2024", "2024"],
    ["enum('a', 'b')", "'b'", '"b"'],
    ["varbinary(9)", "x'00ff10'", '"AP8Q"'],
    ["blob", "x'00ff10'", '"AP8Q"'],
  ],
};

const PREAMBLE = {
  postgres: `CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN amount AS bigint; CREATE DOMAIN price AS money;
    CREATE DOMAIN place AS point; CREATE EXTENSION hstore;`,
  mysql: "SET sql_mode = '';",
};

test.for(Object.keys(TYPES))(
  "every type of %s reaches _source exactly, and compares equal afterwards",
  async (dialect) => {
    const cases = [...SHARED, ...TYPES[dialect]];
    const schema = `${PREAMBLE[dialect]} CREATE TABLE t (id int, ${cases.map(([type], index) => `c${index} ${type}`)}); INSERT INTO t VALUES (1, ${cases.map(([, literal]) => literal)})`;
    const sync = await openSync(
      sqlSource(dialect, schema, { query: "SELECT * FROM t", key: ["id"], timeZone: "America/Sao_Paulo" }),
    );
    await sync.search.call("PUT", `/${sync.name}`, { mappings: { enabled: false } });
    // Settings that change how the server writes values must make no difference.
    const unusual = ["DateStyle = German", "TimeZone = 'Asia/Kathmandu'", "bytea_output = escape"];
    if (dialect === "postgres") {
      for (const setting of unusual) await sync.sql(`ALTER DATABASE ${sync.name} SET ${setting}`);
    }

    await sync.run();

    const fields = (await sync.search.text("GET", `/${sync.name}/_source/1`))
      .slice(0, -1)
      .split(/,"c\d+":/)
      .slice(1);
    expect(cases.map(([type], index) => [type, fields[index]])).toEqual(cases.map(([type, , json]) => [type, json]));
    expect((await sync.run()).lastSweep).toMatchObject({ compared: 1, differing: 0 });
  },
);

test.for(Object.keys(TYPES))("a fold orders the single-precision floats of %s as numbers", async (dialect) => {
  const schema = "CREATE TABLE t (id int, price float(24)); INSERT INTO t VALUES (1, 10), (1, -1), (1, 9.5), (1, -2)";
  const source = { query: "SELECT * FROM t", key: ["id"], fold: { prices: { column: "price" } } };
  const sync = await openSync(sqlSource(dialect, schema, source));

  await sync.run();

  expect((await sync.search.call("GET", `/${sync.name}/_source/1`)).prices).toEqual([-2, -1, 9.5, 10]);
});
