// An import either makes the documents that the old tool made, or says what needs attention.
import { describe, expect, test } from "vitest";
import { transforms } from "../../src/api/transforms.ts";
import { importEsHadoop } from "../../src/cli/importers/es-hadoop.ts";
import { refuseNoOpSteps } from "../../src/transforms/columns.ts";
import { connect, imported, logstash } from "../support/imported.ts";

const jdbc = (statement, more = "") =>
  `jdbc { jdbc_connection_string => "jdbc:mysql://db/shop" schedule => "* * * * *" statement => "${statement}" ${more} }`;

describe("a statement", () => {
  test.for([
    ["SELECT * FROM t WHERE at > :sql_last_value ORDER BY at LIMIT 1000", "SELECT * FROM t ORDER BY at"],
    ["SELECT * FROM t WHERE at > :sql_last_value limit 1000;", "SELECT * FROM t"],
    ["SELECT * FROM t WHERE at > :sql_last_value FETCH FIRST 10 ROWS ONLY", "SELECT * FROM t"],
    ["SELECT * FROM t WHERE at > :sql_last_value LIMIT :size OFFSET :offset", "SELECT * FROM t"],
    ["SELECT * FROM t LIMIT :offset, :size", "SELECT * FROM t"],
    ["SELECT id::text, 'now() :x', (SELECT a FROM u LIMIT 1) FROM t", undefined],
  ])("%s gives every row", ([statement, query]) => {
    const { spec, left } = logstash({ input: jdbc(statement) });

    expect([spec.source.query, left]).toEqual([query ?? statement, []]);
  });

  test.for([
    [
      "SELECT *, UNIX_TIMESTAMP(at) AS secs FROM t WHERE (UNIX_TIMESTAMP(at) > :sql_last_value AND at < NOW()) ORDER BY at",
      "SELECT *, UNIX_TIMESTAMP(at) AS secs FROM t ORDER BY at",
      [["at"]],
    ],
    [
      "SELECT id FROM t WHERE n BETWEEN 1 AND 5 AND :sql_last_value < at -- new rows\n AND s <> 'a AND b'",
      "SELECT id FROM t WHERE n BETWEEN 1 AND 5 AND s <> 'a AND b'",
      [["sync_cursor", "SELECT id, at AS sync_cursor FROM t WHERE n BETWEEN 1 AND 5 AND s <> 'a AND b'"]],
    ],
    [
      "SELECT p.*, a.name FROM p JOIN a USING (a) WHERE p.at > :sql_last_value OR a.at >= :sql_last_value",
      "SELECT p.*, a.name FROM p JOIN a USING (a)",
      [["at"], ["sync_cursor", "SELECT p.*, a.name, a.at AS sync_cursor FROM p JOIN a USING (a)"]],
    ],
    ["SELECT id, count(*) FROM t WHERE at > :sql_last_value GROUP BY id", "SELECT id, count(*) FROM t GROUP BY id"],
  ])("%s is polled by its cursors, or else swept", ([statement, query, cursors]) => {
    const { spec, left } = logstash({ input: jdbc(statement) });

    expect([spec.source.query, left]).toEqual([query, []]);
    expect(spec.source.changes).toEqual(cursors?.map(([cursor, own = query]) => ({ query: own, key: ["id"], cursor })));
  });

  test.for([
    ["SELECT * FROM t WHERE modified > now() - interval '5 minutes'", "reads the clock"],
    ["SELECT * FROM t WHERE day = CURRENT_DATE", "reads the clock"],
    ["SELECT * FROM t WHERE at > UNIX_TIMESTAMP() - 60", "reads the clock"],
    ["SELECT * FROM t WHERE at > 'yesterday'", "reads the clock"],
    ["SELECT * FROM t ORDER BY id DESC LIMIT 100", "limits its rows"],
    ["SELECT * FROM (SELECT * FROM t LIMIT 500) s WHERE at > :sql_last_value", "limits its rows"],
    ["SELECT * FROM t WHERE shop = :shop", "has a parameter"],
    ["SELECT * FROM t WHERE at > :sql_last_value OR pinned", "uses :sql_last_value"],
  ])("%s needs attention", ([statement, problem]) => {
    expect(logstash({ input: jdbc(statement) }).left).toEqual([expect.stringContaining(problem)]);
  });
});

test("column names are in lower case before any filter, unless the input says otherwise", async () => {
  const filter = 'mutate { remove_field => ["card"] }';
  const lowered = logstash({ input: jdbc("SELECT * FROM t"), filter });
  const asTheyAre = logstash({ input: jdbc("SELECT * FROM t", "lowercase_column_names => false") });

  expect(await lowered.write({ ID: 1, Card: "4111", Name: "Ana" })).toEqual({
    index: "x",
    id: "1",
    doc: { id: 1, name: "Ana" },
  });
  expect((await asTheyAre.write({ id: 1, Name: "Ana" })).doc).toEqual({ id: 1, Name: "Ana" });
  expect([lowered.left, asTheyAre.left]).toEqual([[], []]);
});

test.for([
  ['mutate { rename => { "pk" => "id" } }', "%{id}", ["pk"]],
  ['mutate { copy => { "pk" => "[@metadata][_id]" } remove_field => "pk" }', "%{[@metadata][_id]}", ["pk"]],
  ['mutate { add_field => { "both" => "%{a}-%{b}" } }', "%{both}", ["a", "b"]],
  ['grok { match => { "a" => "%{INT:n}" } }', "%{n}", undefined],
])("after %s, the key is the columns behind %s", ([filter, id, key]) => {
  const { spec, left, blanks } = logstash({
    input: jdbc("SELECT * FROM t"),
    filter,
    output: `index => "x" document_id => "${id}"`,
  });

  expect([spec.source.key, left]).toEqual([key ?? ["id"], []]);
  expect(blanks).toEqual(key ? [] : [expect.stringContaining("--key")]);
});

test("removing Logstash's own fields is no mistake, though the query has no such columns", async () => {
  const { spec } = logstash({ input: jdbc("SELECT id FROM t"), filter: 'mutate { remove_field => ["@version"] }' });

  await expect(refuseNoOpSteps(transforms.parse(spec.transforms), [[{ name: "id" }]])).resolves.toBeUndefined();
});

test("[@metadata] addresses a document, and is not indexed", async () => {
  const { write, left } = logstash({
    filter: 'mutate { rename => { "key" => "[@metadata][id]" } }',
    output: 'index => "x-%{[@metadata][beat]}" document_id => "%{[@metadata][id]}"',
  });

  expect(await write({ key: 7, a: 1, "@metadata": { beat: "file" } })).toEqual({
    index: "x-file",
    id: "7",
    doc: { a: 1, "@timestamp": "2021-04-02T10:00:00Z" },
  });
  expect(left).toEqual([]);
});

test.for([
  ["", { "@metadata": { beat: "file" } }, {}],
  ['mutate { remove_field => ["[items][0][card]"] }', { items: [{ card: 1, n: 2 }] }, { items: [{ n: 2 }] }],
  ['mutate { add_field => { "a" => "%{[l][0]}%{[l][-1]}" } }', { l: [1, 2, 3] }, { l: [1, 2, 3], a: "13" }],
  ['mutate { uppercase => ["[l][0]", "[l][5]", "n"] }', { l: ["a", "b"], n: null }, { l: ["A", "b"], n: null }],
  ['mutate { add_field => { "a" => ["x", "%{id}"] } }', {}, { a: ["x", "1"] }],
  ['json { source => "m" }', { m: '{"a":1}' }, { m: '{"a":1}', a: 1 }],
  ['json { source => "m" remove_field => "m" }', { m: '{"a":1}' }, { a: 1 }],
  [
    'grok { match => { "m" => "%{INT:n}" } add_field => { "ok" => "y" } remove_field => "a" }',
    { a: 1 },
    { a: 1, tags: ["_grokparsefailure"] },
  ],
  [
    'date { match => ["d", "dd/MM/YYYY HH:mm ZZZ"] target => "d" }',
    { d: "2/4/2021 9:05 Asia/Tokyo" },
    { d: "2021-04-02T00:05:00Z" },
  ],
])("the filter %j makes Logstash's document", async ([filter, event, expected]) => {
  const { write, left } = logstash({ filter });

  expect((await write({ id: 1, ...event })).doc).toEqual({ id: 1, "@timestamp": "2021-04-02T10:00:00Z", ...expected });
  expect(left).toEqual([]);
});

test.for([
  ["%{+xxxx.ww}", "2021-04-02T10:00:00Z", "2021.13"],
  ["%{+xxxx.ww}", "2021-01-01T10:00:00Z", "2020.53"],
  ["%{+YYYY.DDD.e}", "2021-04-02T10:00:00Z", "2021.092.5"],
  ["%{{uuuu.MM}}", "2021-04-02T10:00:00Z", "2021.04"],
  ["%{+%s}", "1970-01-01T00:01:00Z", "60"],
])("the index x-%s at %s", async ([template, time, expected]) => {
  const { write, left } = logstash({ output: `index => "x-${template}"` });

  expect([(await write({ "@timestamp": time })).index, left]).toEqual([`x-${expected}`, []]);
});

test.for([
  [{ output: 'index => "x-%{{YYYY.ww}}"' }, "formats a date with YYYY"],
  [{ output: 'index => "x-%{[@metadata][kafka][topic]}"' }, "metadata that Logstash's input adds"],
  [{ output: 'index => "x" pipeline => "%{p}"' }, "must be one name"],
  [{ output: 'index => "x" } elasticsearch { index => "y-%{[@metadata][a]}"' }, "gone by then"],
  [{ filter: 'mutate { add_field => { "env" => "${ENV}" } }' }, "holds a variable"],
  [{ filter: 'mutate { rename => { "a" => "%{b}" } }' }, "another's value"],
  [{ filter: 'grok { match => { "a" => "%{WORD:x}" "b" => "%{WORD:x}" } }' }, "stops at the first"],
  [{ filter: 'date { match => ["a", "yyyy-MM-dd kk:mm"] }' }, "no exact equivalent"],
  [{ input: jdbc("SELECT count(*) AS n FROM t"), output: 'index => "x"' }, "added every row again"],
  [{ filter: 'if [a] in ["one"] { drop {} }' }, "list of one item"],
  [{ filter: 'if [a] == "${ENV}" { drop {} }' }, "--var ENV=VALUE"],
  [{ filter: "jdbc_streaming {}" }, "statement does not only compare columns with its parameters"],
])("%j needs attention", ([parts, problem]) => {
  expect(logstash(parts).left).toEqual([expect.stringContaining(problem)]);
});

test.for([
  [{ "key.converter": undefined }, "key.converter is the worker's"],
  [{ topics: "${file:/etc/es:topics}" }, "holds a variable"],
  [{ "value.converter": "org.apache.kafka.connect.storage.StringConverter" }, "is no document"],
  [{ transforms: "a", "transforms.a.type": "com.example.Mine", "transforms.a.b": "c" }, "Write it as steps"],
])("a Kafka Connect sink with %j needs attention", ([settings, problem]) => {
  expect(connect(settings).left).toEqual([expect.stringContaining(problem)]);
});

test("ES-Hadoop's names of Hive columns are in lower case, and a week in an index's name needs attention", async () => {
  const { write, left } = imported(
    importEsHadoop,
    `CREATE EXTERNAL TABLE t (userId STRING, orderId STRING, at TIMESTAMP) STORED BY 'EsStorageHandler' TBLPROPERTIES (
      'es.resource' = 'x-{at|yyyy.ww}', 'es.mapping.id' = 'orderId', 'es.mapping.names' = 'userId:userId');`,
  );
  const at = "2021-04-02T10:00:00Z";

  expect(await write({ userid: "u", orderid: "o", at })).toMatchObject({ id: "o", doc: { userId: "u" } });
  expect(left).toContainEqual(expect.stringContaining("formats a date with ww"));
});
