import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { transforms as transformsSchema } from "../../src/api/transforms.ts";
import { compileChanges } from "../../src/engine/addressing.ts";
import { write } from "../stack/processes.ts";
import { cli } from "../support/cli.ts";
import { secretKey } from "../support/manifests.ts";

async function imported(file, text, ...args) {
  using folder = mkdtempDisposableSync(join(tmpdir(), "tributary-"));
  const { exitCode, stdout, stderr } = await cli(["import", "-f", write(join(folder.path, file), text), ...args]);
  expect(stdout + stderr).not.toContain("hunter2");
  expect(stderr).not.toContain("needs an edit");
  const manifests = parseAllDocuments(stdout).map((document) => document.toJS());
  const specs = Object.fromEntries(
    manifests.map(({ kind, metadata, spec }) => [kind === "Connection" ? metadata.name : kind, spec]),
  );
  const lines = stderr.replaceAll(`${folder.path}/${file}:`, "").split("\n");
  return { exitCode, specs, stdout, stderr, left: lines.filter((line) => /^\d+: (?!note|fill in)/.test(line)) };
}

test("a Kafka pipeline with filters gives the document that Logstash's would, and its password becomes a reference", async () => {
  const { exitCode, specs, stderr } = await imported(
    "web.conf",
    `\uFEFF# access logs\r
input { kafka { bootstrap_servers => "k1:9092, k2:9092" topics => ["web"] consumer_threads => 4 } }\r
filter {
  grok { match => { "message" => "%{IP:[client][ip]} \\[%{DATA:when}\\] %{NUMBER:status} %{GREEDYDATA:extra}" } }
  date { match => ["when", "dd/MMM/YYYY:HH:mm:ss Z"] remove_field => ["when"] }
  json { source => "extra" target => "[detail]" }
  mutate {
    add_field => { "label" => "%{code}-%{[detail][user]}" }
    lowercase => ["[detail][user]", "absent"]
    convert => ["code", "integer"]
    rename => { "status" => "code" }
    remove_field => ["message", "extra"]
  }
}
output { elasticsearch { hosts => ["https://etl%:hunter2@es:9243"] index => "web-%{+YYYY.MM.dd}" document_id => "%{label}" } }`,
  );
  const { source, transforms, target } = specs.StreamIngest;
  const message = '10.0.0.1 [31/Mar/2024:23:30:00 -0300] 404 {"user":"ANA"}';
  const record = { document: () => ({ message }), meta: () => ({ timestamp: "2020-01-01T00:00:00Z" }) };
  const change = compileChanges(transformsSchema.parse(transforms), target)(record, 0, 0);

  expect([change.index, change.id]).toEqual(["web-2024.04.01", "404-ana"]);
  expect(JSON.parse(change.source)).toEqual({
    "@timestamp": "2024-04-01T02:30:00Z",
    client: { ip: "10.0.0.1" },
    code: 404,
    detail: { user: "ana" },
    label: "404-ana",
  });
  expect(source.kafka).toMatchObject({ topics: ["web"], group: "logstash", startFrom: "latest", valueFormat: "text" });
  expect(specs["web-search"].elasticsearch).toEqual({
    url: "https://es:9243",
    username: "etl%",
    password: secretKey("web-search", "password"),
  });
  expect(stderr).toMatch(/:2: note: consumer_threads is not needed/);
  expect(exitCode).toBe(0);
});

test("a JDBC pipeline loses its :sql_last_value, and whatever is not carried over is listed by line", async () => {
  const { exitCode, specs, stdout, left } = await imported(
    "blog.conf",
    `input {
  jdbc {
    jdbc_connection_string => "jdbc:postgresql://db/blog?password=hunter2&ssl=true"
    jdbc_user => etl
    schedule => "*/5 * * * * *"
    statement => "SELECT * FROM posts
      WHERE modified_at > :sql_last_value ORDER BY id"
    lowercase_column_names => false
  }
  rabbitmq { host => "mq" vhost => "a/b" queue => "q" user => "u" password => "hunter2" }
  beats { port => 5044 }
}
filter {
  aggregate { task_id => "%{id}" code => "map['a'] = '}'" }
  if [a] =~ /x{2}/ { mutate { remove_field => "a" } } else { drop {} }
}
output { elasticsearch { index => "posts" document_id => "%{id}" password => "hunter2" cacert => "/ca.pem" template => "/t.json" } }`,
  );

  const query = "SELECT * FROM posts ORDER BY id";
  expect(specs.JdbcSync.source).toMatchObject({
    query,
    key: ["id"],
    interval: "5s",
    changes: [{ query, cursor: "modified_at" }],
  });
  expect([specs["blog-database"].jdbc.url, specs["blog-queue"].amqp.url]).toEqual([
    "jdbc:postgresql://db/blog?ssl=true",
    "amqp://mq/a%2Fb",
  ]);
  expect(left.map((line) => line.replace(/ is not carried.*/, ""))).toEqual([
    "11: the beats input",
    "14: the aggregate filter",
    "17: template",
  ]);
  expect(specs["blog-search"].elasticsearch.tls).toEqual({ ca: secretKey("blog-search", "ca.crt") });
  expect(specs.JdbcSync.transforms.at(-2)).toHaveProperty("filter");
  expect(stdout).toMatch(/# TODO \(blog.conf:14\): the aggregate filter .*\n +- remove: \[a\]/);
  expect(stdout).toMatch(/# TODO \(blog.conf:17\): template .*(\n +#.*)*\n +target:/);
  expect(exitCode).toBe(2);
});

const SINK = {
  "connector.class": "io.confluent.connect.elasticsearch.ElasticsearchSinkConnector",
  "bootstrap.servers": "kafka:9092",
  topics: "Orders, refunds",
  "connection.url": "http://es:9200",
  "connection.username": "etl",
  "connection.password": "hunter2",
  "value.converter": "io.confluent.connect.avro.AvroConverter",
  "value.converter.schema.registry.url": "http://registry:8081",
  "behavior.on.null.values": "DELETE",
  "key.converter": "org.apache.kafka.connect.storage.StringConverter",
  "tasks.max": "3",
  "transforms.route.type": "com.example.Route",
  transforms: "route",
};

test.for([
  ["sink.json", JSON.stringify({ name: "shop", config: SINK }, null, 2), 15],
  [
    "sink.properties",
    `name = shop\r\n${Object.entries(SINK)
      .map((pair) => pair.join("=").replace(", ", ",\\\r\n  "))
      .join("\r\n")}`,
    14,
  ],
])("a Kafka Connect sink in %s takes over its group", async ([file, text, line]) => {
  const { specs, left } = await imported(file, text);

  expect(specs.StreamIngest).toMatchObject({
    source: {
      kafka: {
        topics: ["Orders", "refunds"],
        group: "connect-shop",
        valueFormat: "avro",
        schemaRegistry: "sink-registry",
        idFromKey: true,
      },
    },
    target: { allowedIndices: ["orders", "refunds"] },
    replicas: 3,
  });
  expect(left).toEqual([`${line}: transforms.route.type is not carried over. Write it as steps.`]);
});

const table = (properties) => `-- the index, as Hive sees it; with a ' in a comment
CREATE EXTERNAL TABLE logs (uid STRING COMMENT 'a, b', price DECIMAL(9,2), place STRUCT<a:INT,b:INT>)
STORED BY 'org.elasticsearch.hadoop.hive.EsStorageHandler'
TBLPROPERTIES ('es.nodes' = 'es1,es2:9201', 'es.net.http.auth.user' = 'u', 'es.net.http.auth.pass' = 'hunter2',
  ${properties});`;

test("an ES-Hadoop table that is written becomes a load, and one that is read an export", async () => {
  const written = "'es.resource' = 'logs-{place.a}/doc', 'es.mapping.id' = 'uid', 'es.mapping.names' = 'uid:user'";
  const load = await imported("logs.hql", `${table(written)}\nINSERT OVERWRITE TABLE logs SELECT * FROM raw.logs;`);
  const read =
    "'es.resource' = 'logs', 'es.query' = '?q=a:1', 'es.read.metadata' = 'true', 'es.mapping.names' = 'uid:_metadata._id'";
  const exported = await imported("logs.hql", table(read));

  expect(load.specs["logs-search"].elasticsearch.urls).toEqual(["http://es1:9200", "http://es2:9201"]);
  expect(load.specs.HdfsToEsSync).toMatchObject({
    source: { hive: { table: "raw.logs" } },
    transforms: [{ rename: { uid: "user" } }],
    target: { indexExpression: '"logs-" + string(doc.place.a)', allowedIndices: ["logs-*"], idExpression: "doc.user" },
  });
  expect(exported.specs.EsToHdfsSync).toMatchObject({
    source: { index: "logs", queryString: "a:1" },
    target: { columns: [{ name: "uid", from: "_id" }, { name: "price" }, { name: "place" }], hive: { table: "logs" } },
  });
});

test("each remark on a long script has its own line, and a value may be continued over many", async () => {
  const script = `${table("'es.resource.write' = 'logs', 'es.odd' = '1'")}\n${"SET a=b;\n".repeat(20_000)}`;
  const { left } = await imported("logs.hql", script);
  const properties = `es.resource.write=lo\\\n${"  \\\n".repeat(20_000)}  gs\nes.odd=1`;
  const continued = await imported("logs.properties", properties);

  expect(left).toHaveLength(20_001);
  expect(left.slice(0, 2)).toEqual(["5: es.odd is not carried over.", "6: this statement is not carried over."]);
  expect(left.at(-1)).toBe("20005: this statement is not carried over.");
  expect(continued.specs.HdfsToEsSync.target.index).toBe("logs");
  expect(continued.left).toEqual(["20003: es.odd is not carried over."]);
});

test("an address that the file cannot hold is a marked blank or a flag, and each remark names its own file", async () => {
  const sink = { ...SINK, "bootstrap.servers": undefined, transforms: undefined, "transforms.route.type": undefined };
  using folder = mkdtempDisposableSync(join(tmpdir(), "tributary-"));
  const worker = write(join(folder.path, "worker.properties"), "\nconsumer.interceptor.classes=a.B\n");
  const blank = await imported("sink.json", JSON.stringify(sink));
  const given = await imported("sink.json", JSON.stringify(sink), "--brokers", "k:9092", "-f", worker);

  expect(blank.stdout).toMatch(/# FILL IN \(sink.json:1\): Kafka's address .*\n +brokers:\n +- fill-in.invalid:9092/);
  expect(given.specs["sink-kafka"].kafka.brokers).toEqual(["k:9092"]);
  expect(given.stderr).toContain("worker.properties:2: consumer.interceptor.classes is not carried over");
  expect([blank.exitCode, given.exitCode]).toEqual([0, 2]);
});

test.for([
  ["es.resource=logs", "Pass --direction"],
  ['input { kafka { password => "hunter2 } }', "line 1: expected a value"],
  ["hunter2", "it is no Logstash pipeline"],
])("refuses %j and says why", async ([text, message]) => {
  expect(await imported("job", text)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(message) });
});
