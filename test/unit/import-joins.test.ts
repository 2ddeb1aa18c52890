import { expect, test } from "vitest";
import { keyedQuery } from "../../src/cli/importers/logstash/keyed-statement.ts";
import { logstash } from "../support/imported.ts";

test.for([
  ["select * from WORLD.COUNTRY WHERE Code = :code;", { query: "select * from WORLD.COUNTRY", key: { Code: "code" } }],
  [
    "SELECT c.name, upper(r.x) AS region FROM c JOIN r ON r.id = c.r -- :no\nWHERE (? = c.id) AND c.note <> ':a ?' AND lower(mail) = ?",
    {
      query:
        "SELECT c.name, upper(r.x) AS region, c.id AS lookup_1, lower(mail) AS lookup_2 FROM c JOIN r ON r.id = c.r WHERE c.note <> ':a ?'",
      key: { lookup_1: "p0", lookup_2: "p1" },
      fields: ["name", "region"],
    },
  ],
  [
    'SELECT id, "Big Price" p FROM t WHERE id = :id AND a::text BETWEEN 1 AND 2 ORDER BY since DESC, 2 LIMIT 1',
    {
      query: 'SELECT id, "Big Price" p, since AS lookup_1 FROM t WHERE a::text BETWEEN 1 AND 2',
      key: { id: "id" },
      fields: ["id", "p"],
      orderBy: ["lookup_1 desc", "p"],
      takesFirst: true,
    },
  ],
])("a statement for one key becomes a query for all: %s", ([statement, expected]) => {
  expect(keyedQuery(statement)).toEqual({ takesFirst: false, ...expected });
});

test.for([
  "SELECT a FROM t",
  "SELECT a FROM t WHERE id >= :id",
  "SELECT a FROM t WHERE id = :id OR b = 1",
  "SELECT a FROM t WHERE NOT id = :id",
  "SELECT a FROM t WHERE id = :id AND at < :time",
  "SELECT a FROM t WHERE id = :id LIMIT 10",
  "SELECT count(*) AS n FROM t WHERE id = :id",
  "SELECT a, rank() OVER (ORDER BY a) AS r FROM t WHERE id = :id",
  "SELECT a FROM t WHERE id = :id GROUP BY a",
  "SELECT a FROM t WHERE id = :id UNION SELECT a FROM u",
  "SELECT * FROM t WHERE lower(mail) = :mail",
  "SELECT a FROM (SELECT a FROM t WHERE id = :id) s WHERE a = :id",
])("leaves to its author a statement whose meaning would change: %s", (statement) => {
  expect(keyedQuery(statement)).toBeUndefined();
});

test.for([
  ['query => "a:%{x} OR b:1"', "query is not only terms"],
  ['query => "a:%{x}*"', "query is not only terms"],
  ['query => "a:%{x}" result_size => 5', "result_size is not carried over"],
  ['query => "a:%{x}" index => "i-%{y}"', "index names a field"],
  ['query => "a:%{x}" docinfo_fields => { "_id" => "id" }', "docinfo_fields is not carried over"],
])("says what it cannot carry over of an elasticsearch filter: %s", ([options, remark]) => {
  expect(logstash({ filter: `elasticsearch { ${options} }` }).left).toEqual([expect.stringContaining(remark)]);
});
