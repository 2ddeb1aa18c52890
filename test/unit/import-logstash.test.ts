// The expected documents are worked out from the source of Logstash and its plugins.
import { describe, expect, test } from "vitest";
import { range } from "../../src/core/collections.ts";
import { logstash, READ_AT } from "../support/imported.ts";
import { seededRandom } from "../support/random.ts";

async function filtered(filter, event, given) {
  const { writeAll, left } = logstash({ filter, output: 'index => "x"', ...given });
  expect(left).toEqual([]);
  return (await writeAll(event)).map(({ doc: { "@timestamp": time, ...doc } }) =>
    time === READ_AT ? doc : { ...doc, time },
  );
}

const mark = (name) => `mutate { add_tag => "${name}" }`;

describe("a condition", () => {
  const event = { s: "a b\nc", n: 200, no: false, none: null, blank: "", list: ["x", 1], o: { k: "a" }, "a.b": 1 };

  test.for([
    ...["[s]", "[n]", "[list]", "[o][k]", "![no]", "![none]", "![blank]", "![absent]", "![s][k]", "[a.b] == 1"],
    ...[
      "[n] == 200",
      '[n] != "200"',
      '[absent] != "a"',
      "[absent] == [none]",
      "[n] >= 200 and [n] < 200.5",
      '[s] < "b"',
    ],
    ...["[s] =~ /^c$/", "[s] !~ /b.c/", "[s] =~ /(?m)b.c/", '[s] =~ "b\\s"', "[n] !~ /2/", "[absent] !~ /a/"],
    ...['"a b" in [s]', '"x" in [list]', "1 in [list]", '"y" not in [list]', '"x" not in [absent]', "[o][k] in [s]"],
    ...[
      '[n] in ["200", "404"]',
      "[n] in [200, 404]",
      '[o][k] in ["a", "b"]',
      '[absent] not in ["a", "b"]',
      '[o][k] in "abc"',
    ],
    ...['[list][0] == "x"', "[list][-1] == 1", "[n] or [no] and [no]", "!(([n] or [no]) and [no])"],
  ])("%s holds, and its opposite does not", async (condition) => {
    const [doc] = await filtered(`if ${condition} { ${mark("yes")} } if !(${condition}) { ${mark("no")} }`, event);

    expect(doc.tags).toEqual(["yes"]);
  });

  test("is evaluated once, however its branches change what it read", async () => {
    for (let seed = 1; seed <= 60; seed++) {
      const random = seededRandom(seed);
      const pick = (...items) => random.pick(items);
      const [field, value] = [() => pick("a", "b", "c"), () => pick("1", "2")];
      let marks = 0;
      const block = (depth) => Array.from({ length: pick(1, 2) }, () => statement(depth));
      function statement(depth) {
        if (depth === 0 || random.below(5) < 2) {
          return { set: field(), to: pick("1", "2", undefined), mark: `m${marks++}` };
        }
        const branches = Array.from({ length: pick(1, 2) }, () => ({
          field: field(),
          is: value(),
          body: block(depth - 1),
        }));
        return { branches: [...branches, ...pick([], [{ body: block(depth - 1) }])] };
      }
      const written = (statements) =>
        statements
          .map(({ set, to, mark, branches }) =>
            branches
              ? branches
                  .map(({ field, is, body }) => `${field ? `if [${field}] == "${is}"` : ""} { ${written(body)} }`)
                  .join(" else ")
              : `mutate { ${to ? `replace => { ${set} => "${to}" }` : `remove_field => ${set}`} add_tag => ${mark} }`,
          )
          .join("\n");
      function run(statements, doc) {
        for (const { set, to, mark, branches } of statements) {
          if (branches) run(branches.find(({ field, is }) => !field || doc[field] === is)?.body ?? [], doc);
          else Object.assign(doc, { [set]: to, tags: [...(doc.tags ?? []), mark] });
        }
        return doc;
      }

      const program = block(2);
      const { write } = logstash({ filter: written(program), output: 'index => "x"' });
      for (let n = 0; n < 8; n++) {
        const event = { a: value(), b: value(), c: value(), "@timestamp": READ_AT };
        expect((await write(event)).doc, `seed ${seed}`).toEqual(run(program, { ...event }));
      }
    }
  });
});

test("a text that holds an operator is not taken for a comparison", async () => {
  const filter = 'if "a == b" not in [message] { drop {} }';
  const { write } = logstash({ input: "kafka { }", filter, output: 'index => "x"' });

  expect(await write({ message: "a == b" })).toBeDefined();
  expect(await write({ message: "a != b" })).toBeUndefined();
});

describe("a long chain", () => {
  const chain = (count, body) =>
    range(count)
      .map((n) => `if [n] <= ${n} { ${body(n)} }`)
      .join(" else ");
  // Each branch makes the conditions of the later ones true.
  const marking = (count) => chain(count, (n) => `mutate { replace => { branch => "${n}" } copy => { zero => n } }`);

  test("of filters takes only the first branch that fits", async () => {
    const { write, left } = logstash({ filter: `${marking(25)} else { ${mark("none")} }`, output: 'index => "x"' });

    for (const n of range(26)) {
      const { branch, tags } = (await write({ n, zero: 0 })).doc;
      expect([branch, tags]).toEqual(n < 25 ? [String(n), undefined] : [undefined, ["none"]]);
    }
    expect(Object.keys((await write({ n: 24, zero: 0 })).doc)).not.toContain("@temp");
    expect(left).toEqual([]);
  });

  test("of filters grows in step with its length", () => {
    const sizeOf = (count) => JSON.stringify(logstash({ filter: chain(count, mark) }).spec).length;

    expect(sizeOf(120) / sizeOf(30)).toBeLessThan(5);
  });

  test("of outputs chooses each record's index, and leaves out the records that have none", async () => {
    const index = (name) => `elasticsearch { index => "i${name}" }`;
    const { write, left } = logstash({
      outputs: chain(40, (n) => (n === 3 ? "" : n === 5 ? `if [m] { ${index(n)} }` : index(n))),
    });

    for (const n of range(41)) expect((await write({ n }))?.index).toBe([3, 5, 40].includes(n) ? undefined : `i${n}`);
    expect([(await write({ n: 5, m: 1 })).index, left]).toEqual(["i5", []]);
  });

  test("of conversions ends at the first that fails", async () => {
    const names = range(120).map((n) => `c${n}`);
    const filter = `mutate { convert => { ${names.map((name) => `${name} => integer`).join(" ")} } add_tag => ok }`;
    const { write } = logstash({ filter, output: 'index => "x"' });
    const row = Object.fromEntries(names.map((name) => [name, "1"]));

    expect((await write(row)).doc).toMatchObject({ c119: 1, tags: ["ok"] });
    expect((await write({ ...row, c3: "x" })).doc).toMatchObject({
      c2: 1,
      c4: "1",
      c119: "1",
      tags: ["_mutate_error"],
    });
  });
});

// Each row is a filter, an event, and the fields that change. Undefined is a field that goes.
test.for([
  ['mutate { add_field => { a => "1" } } mutate { add_field => { a => "2" } }', {}, { a: ["1", "2"] }],
  ['mutate { add_field => { a => "1" } add_field => { b => 2 } }', { a: 0 }, { a: [0, "1"], b: "2" }],
  [
    'mutate { add_field => { a => "%{absent} %{l} %{o}" "x.y" => "z" } }',
    { l: [1, 2], o: { k: 1 } },
    { a: '%{absent} 1,2 {"k":1}', "x.y": "z" },
  ],
  ['mutate { add_tag => ["a", "t%{n}"] remove_tag => "old" }', { n: 1, tags: "old" }, { tags: ["a", "t1"] }],
  ["mutate { rename => { a => b  b => c } }", { a: 1 }, { a: undefined, c: 1 }],
  ['mutate { coerce => { a => "x" b => "x" } update => { c => "y" d => "y" } }', { a: null, c: 1 }, { a: "x", c: "y" }],
  [
    "mutate { convert => { a => integer b => float c => boolean d => string e => float_eu } }",
    { a: ["1,000", 2.9], b: "3", c: "Yes", d: 4, e: "1.000,5" },
    { a: [1000, 2], b: 3, c: true, d: "4", e: 1000.5 },
  ],
  [
    "mutate { convert => { a => integer b => integer } add_tag => ok }",
    { a: "x", b: "1" },
    { tags: ["_mutate_error"] },
  ],
  ['mutate { gsub => ["a", "^(\\d+)", "<\\1>", "n", "1", "2"] }', { a: ["1 2\n3", 4], n: 1 }, { a: ["<1> 2\n<3>", 4] }],
  [
    'mutate { split => { a => "," b => " " c => "," } join => { d => "-" } }',
    { a: ",1,,2,,", b: " x  y ", c: "", d: [1, "b"] },
    { a: ["", "1", "", "2"], b: ["x", "y"], c: [], d: "1-b" },
  ],
  [
    "mutate { merge => { a => b c => d e => d } }",
    { a: 1, b: [2], c: { x: 1 }, d: { y: 2 }, e: 1 },
    { a: [1, 2], c: { x: 1, y: 2 } },
  ],
  ['grok { match => { m => "%{WORD:a} %{GREEDYDATA:m}" } }', { m: "x y" }, { a: "x", m: ["x y", "y"] }],
  [
    'grok { match => { m => "%{WORD:a} %{GREEDYDATA:m}" } overwrite => m add_tag => ok }',
    { m: "x y" },
    { a: "x", m: "y", tags: ["ok"] },
  ],
  ['grok { match => { m => "%{INT:a}" } add_tag => ok }', { m: "x" }, { tags: ["_grokparsefailure"] }],
  [
    'grok { match => { m => "%{INT:a}" } remove_field => m }',
    { m: "1", tags: ["_grokparsefailure"] },
    { a: "1", m: undefined },
  ],
  ['grok { match => ["m", "^%{INT:a}"] match => ["m", "%{WORD:[b][c]}"] }', { m: "x" }, { b: { c: "x" } }],
  [
    'grok { match => { m => "%{INT:a}" } } if "_grokparsefailure" in [tags] { mutate { remove_field => m } }',
    { m: "x" },
    { m: undefined, tags: ["_grokparsefailure"] },
  ],
  ['date { match => ["t", "UNIX"] remove_field => t }', { t: "60" }, { t: undefined, time: "1970-01-01T00:01:00Z" }],
  ['date { match => ["t", "UNIX"] remove_field => t }', { t: "x" }, { tags: ["_dateparsefailure"] }],
  ['date { match => ["t", "UNIX"] add_tag => ok }', {}, {}],
  [
    'date { match => ["t", "yyyy-MM-dd HH:mm"] timezone => "%{z}" }',
    { t: "2021-01-01 09:00", z: "Asia/Tokyo" },
    { time: "2021-01-01T00:00:00Z" },
  ],
  ["", { "@timestamp": "soon" }, { "@timestamp": undefined, "_@timestamp": "soon", tags: ["_timestampparsefailure"] }],
  ["json { source => m }", { m: '{"o":{"b":2}}', o: { a: 1 } }, { o: { b: 2 } }],
  ["json { source => m remove_field => m }", { m: "{" }, { tags: ["_jsonparsefailure"] }],
  ["json { source => m skip_on_invalid_json => true add_tag => ok }", { m: "{" }, {}],
  [
    'kv { source => m field_split => "&?" target => q remove_field => m }',
    { m: "?a=1&b=2" },
    { m: undefined, q: { a: "1", b: "2" } },
  ],
  ["kv { source => m add_tag => ok }", { m: "a=1" }, { a: "1", tags: ["ok"] }],
  ["kv { source => m add_tag => ok }", { m: "nothing" }, {}],
  [
    'dissect { mapping => { m => "%{a} %{+a} %{[b][c]}" } convert_datatype => { "[b][c]" => int } }',
    { m: "x y 3" },
    { a: "x y", b: { c: 3 } },
  ],
  [
    "csv { source => m columns => [a, b] convert => { a => integer b => integer } }",
    { m: '1,"x,y",z' },
    { a: 1, b: "x,y", column3: "z" },
  ],
  ["urldecode { field => u }", { u: "a%20b+c" }, { u: "a b+c" }],
  ["truncate { fields => a length_bytes => 2 add_tag => cut }", { a: "aéb" }, { a: "a", tags: ["cut"] }],
  ["de_dot { }", { "a.b": { "c.d": 1 } }, { "a.b": undefined, a_b: { "c.d": 1 } }],
  ['de_dot { fields => ["a.b"] nested => true }', { "a.b": 1 }, { "a.b": undefined, a: { b: 1 } }],
  ['prune { whitelist_names => ["^a", "stamp"] }', { ab: 1, ba: 2 }, { ba: undefined }],
  [
    'cidr { address => ["%{absent}", "%{ip}"] network => ["10.0.0.0/8"] add_tag => lan }',
    { ip: "10.1.1.1" },
    { tags: ["lan"] },
  ],
  [
    'translate { source => c target => t dictionary => { "1" => one } add_tag => ok }',
    { c: 1 },
    { t: "one", tags: ["ok"] },
  ],
  ['translate { source => c target => t dictionary => { "1" => one } add_tag => ok }', { c: 2 }, {}],
  ['translate { source => c target => t dictionary => { "1" => one } }', { c: 1, t: "kept" }, {}],
  [
    'translate { field => c regex => true dictionary => ["^2", "ok"] fallback => "no %{c}" }',
    { c: 404 },
    { translation: "no 404" },
  ],
  ["fingerprint { source => a }", { a: "abc" }, { event: { hash: "a9993e364706816aba3e25717850c26c9cd0d89d" } }],
  [
    "fingerprint { source => [b, a] concatenate_sources => true method => MD5 target => f }",
    { a: 1, b: "x" },
    { f: "2445fa1f79d3e892167cf80961e837bb" },
  ],
])("the filter %s, given %j", async ([filter, event, changed]) => {
  expect(await filtered(filter, event)).toEqual([{ ...event, ...changed }]);
});

test("drop and split change how many documents there are", async () => {
  const filter = 'split { field => l target => item add_tag => piece } if [item] == "b" { drop {} }';
  const l = ["a", "b", "c"];

  expect(await filtered(filter, { l })).toEqual(["a", "c"].map((item) => ({ l, item, tags: ["piece"] })));
  expect(await filtered(filter, { l: "a" })).toEqual([{ l: "a" }]);
  expect(await filtered(filter, { l: 1 })).toEqual([{ l: 1, tags: ["_split_type_failure"] }]);
  expect(await filtered("csv { columns => [a, b] skip_header => true }", { message: "a,b" })).toEqual([]);
});

test("the built-in patterns and the user agent have ECS's names, unless that is turned off", async () => {
  const filter = 'grok { match => { message => "%{COMBINEDAPACHELOG}" } } useragent { source => ua target => ua }';
  const ua = "Mozilla/5.0 (X11; Linux x86_64; rv:109.0) Gecko/20100101 Firefox/115.0";
  const event = { ua, message: '10.0.0.1 - - [02/Apr/2021:10:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "x"' };

  expect(await filtered(filter, event)).toMatchObject([
    { source: { address: "10.0.0.1" }, ua: { name: "Firefox", os: { name: "Linux" } } },
  ]);
  expect(await filtered(filter, event, { ecsCompatibility: "disabled" })).toMatchObject([
    { clientip: "10.0.0.1", ua: { name: "Firefox", os: "Linux" } },
  ]);
});

test("a variable has its given value or its default, and one in an address is a blank", async () => {
  const { write, left, blanks, connections } = logstash({
    input: 'kafka { bootstrap_servers => "${BROKERS}" codec => json }',
    filter: 'if "${ENV:dev}" == "prod" { mutate { add_field => { zone => "${ZONE:eu}" } } }',
    output: 'index => "x-${ENV:dev}" user => "${WHO:etl}" password => "${SECRET:hunter2}"',
    variables: new Map([["ENV", "prod"]]),
  });

  expect([await write({}), left]).toMatchObject([{ index: "x-prod", doc: { zone: "eu" } }, []]);
  expect(blanks).toEqual([expect.stringContaining("--brokers")]);
  expect(connections["job-search"].elasticsearch.username).toBe("etl");
  expect(JSON.stringify(connections)).not.toContain("hunter2");
});

test("an input's type, tags and metadata are set as Logstash sets them", async () => {
  const { write } = logstash({
    input: 'kafka { codec => json type => web tags => [k] decorate_events => basic add_field => { by => "k" } }',
    output: 'index => "%{[@metadata][kafka][topic]}-%{type}"',
  });
  const meta = { topic: "t", partition: 0, offset: 1 };

  expect(await write({}, meta)).toMatchObject({ index: "t-web", doc: { type: "web", tags: ["k"], by: "k" } });
  expect(await write({ type: "own", tags: ["a"] }, meta)).toEqual({
    index: "t-own",
    id: "id",
    doc: { "@timestamp": READ_AT, type: "own", tags: ["a", "k"], by: "k" },
  });
});

describe("the outputs", () => {
  const index = (name, more = "") => `elasticsearch { index => "${name}" ${more} }`;

  test("of each input are those that its type can reach", async () => {
    const { syncs, writeAll } = logstash({
      input:
        'file { path => "/logs/*.log" type => app codec => multiline { pattern => "^\\s" what => previous } } kafka { type => k }',
      outputs: `if [type] == "app" { ${index("apps")} stdout {} } else { ${index("rest")} }`,
    });

    expect(syncs.map(({ spec }) => [spec.target.index, spec.outputs?.length])).toEqual([
      ["apps", 1],
      ["rest", undefined],
    ]);
    expect(syncs[0].spec.source).toMatchObject({
      path: "/*.log",
      format: { text: { multiline: { pattern: "^\\s", what: "Previous" } } },
    });
    expect((await writeAll({ message: "a\n b" }, { path: "/a.log" }, syncs[0]))[0].doc).toEqual({
      "@timestamp": READ_AT,
      message: "a\n b",
      log: { file: { path: "/logs/a.log" } },
      tags: ["multiline"],
      type: "app",
    });
  });

  test.for([
    [
      `if [n] == "1" { ${index("a")} } else if [m] { ${index("b-%{+YYYY}")} } else { ${index("c")} }`,
      ["a", "b-2021", "c"],
    ],
    [`if [n] == "1" { ${index("a")} } if [n] == "2" { ${index("b")} }`, ["a", "b", undefined]],
  ])("%s choose each record's index", async ([outputs, indices]) => {
    const { write, left, spec } = logstash({ outputs });

    expect(
      await Array.fromAsync([{ n: "1", m: 1 }, { n: "2", m: 1 }, {}], async (event) => (await write(event))?.index),
    ).toEqual(indices);
    expect([left, spec.outputs]).toEqual([[], undefined]);
  });

  test("need no target where a record can reach a topic and no index", () => {
    const { spec, left } = logstash({ outputs: `if [a] { ${index("a")} } kafka { topic_id => t codec => json }` });

    expect(left).toEqual([]);
    expect(spec).toMatchObject({
      state: { connection: "job-search" },
      outputs: [{ when: expect.stringContaining("doc.?a"), index: { index: "a" } }, { kafka: { topic: "t" } }],
    });
  });

  test("keep their secrets out of the manifests", () => {
    const { spec, left, connections } = logstash({
      outputs: `${index("a", 'api_key => "id:hunter2"')}
        http { url => "https://chat.example/hooks/hunter2hunter2hunter2" http_method => post }
        rabbitmq { host => mq exchange => e exchange_type => topic user => u password => hunter2 }
        email { to => "a@example.com" from => "b@example.com" username => u password => hunter2 subject => Hi }
        webhdfs { host => nn user => etl path => "/logs/dt=%{+YYYY}/a.log" codec => json }`,
    });

    expect(left).toEqual([]);
    expect(spec.outputs).toMatchObject([
      { webhook: { bodyExpression: "doc" } },
      { amqp: { exchange: "e", routingKey: "logstash" } },
      { mail: { to: ["a@example.com"] } },
      { hdfs: { path: "/logs" } },
    ]);
    expect(JSON.stringify(connections)).not.toContain("hunter2");
  });
});
