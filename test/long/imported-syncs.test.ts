// What `import` prints is run as it is, with only its Secret added.
import { expect, onTestFinished, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { write } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { cli, startCli } from "../support/cli.ts";
import { createDatabase } from "../support/database.ts";
import { chainOf } from "../support/imported.ts";
import { secret, uniqueName } from "../support/manifests.ts";
import { scratchFolder } from "../support/scratch.ts";
import { searchAdmin } from "../support/search.ts";

function openJob() {
  const [name, folder, { opensearch, postgres }] = [uniqueName(), scratchFolder(), readStack()];
  const search = searchAdmin(opensearch);
  onTestFinished(() => search.deleteIndices(name));
  return {
    name,
    folder,
    postgres,
    url: opensearch.url,
    documents: () => search.sources(name).catch(() => []),
    async database(schema) {
      const database = await createDatabase("postgres", name);
      onTestFinished(database[Symbol.asyncDispose]);
      await database.sql(schema);
      return database.sql;
    },
    async start(...texts) {
      const files = texts.flatMap((text, n) => ["-f", write(`${folder}/config-${n}`, text)]);
      const { exitCode, stdout, stderr } = await cli(["import", "--name", name, ...files]);
      expect([exitCode, stdout.includes("FILL IN")], stderr).toEqual([0, false]);
      const manifests = parseAllDocuments(stdout).map((document) => document.toJS());
      return startCli(["run"], [secret(`${name}-database`, { password: postgres.password }), ...manifests]);
    },
  };
}

test("a jdbc input follows two cursors that its query does not select", async () => {
  const job = openJob();
  const sql = await job.database(`CREATE TABLE a (id int PRIMARY KEY, name text, at TIME DEFAULT NOW);
    CREATE TABLE p (pk int PRIMARY KEY, a int, "Title" text, at TIME DEFAULT NOW);
    INSERT INTO a VALUES (1, 'Ana'); INSERT INTO p VALUES (7, 1, 'One')`);
  await job.start(`input { jdbc {
      jdbc_connection_string => "jdbc:postgresql://${job.postgres.host}:${job.postgres.port}/${job.name}"
      jdbc_user => etl jdbc_password => "x" schedule => "* * * * * *" type => post
      statement => 'SELECT pk, "Title", name FROM p JOIN a ON a.id = p.a WHERE p.at > :sql_last_value OR a.at > :sql_last_value;'
    } }
    filter { mutate { copy => { pk => "[@metadata][_id]" } remove_field => [pk, "@version"] } if [name] == "Bo" { mutate { add_tag => bo } } }
    output { elasticsearch { hosts => "${job.url}" index => "${job.name}" document_id => "%{[@metadata][_id]}" } }`);

  await expect.poll(job.documents).toEqual([{ title: "One", name: "Ana", type: "post" }]);
  await sql("UPDATE a SET name = 'Bo', at = NOW");
  await expect.poll(job.documents).toEqual([{ title: "One", name: "Bo", type: "post", tags: ["bo"] }]);
});

test("a Debezium source and its sink follow the log with no Kafka", async () => {
  const job = openJob();
  const sql = await job.database(`CREATE TABLE items (sku int PRIMARY KEY, name text, cost int);
    INSERT INTO items VALUES (1, 'a', 5)`);
  const source = {
    "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
    "database.hostname": job.postgres.host,
    "database.port": job.postgres.port,
    "database.user": "follower",
    "database.password": "x",
    "database.dbname": job.name,
    "topic.prefix": "db",
  };
  const sink = {
    "connector.class": "io.confluent.connect.elasticsearch.ElasticsearchSinkConnector",
    "connection.url": job.url,
    topics: "db.public.items",
    "behavior.on.null.values": "delete",
    ...chainOf(
      ["io.debezium.transforms.ExtractNewRecordState"],
      ["ExtractField$Key", { field: "sku" }],
      ["ReplaceField$Value", { exclude: "cost" }],
      ["RegexRouter", { regex: ".*", replacement: job.name }],
    ),
  };
  await job.start(JSON.stringify(source), JSON.stringify(sink));

  await expect.poll(job.documents).toEqual([{ sku: 1, name: "a" }]);
  await sql("DELETE FROM items; INSERT INTO items VALUES (2, 'b', 6)");
  await expect.poll(job.documents).toEqual([{ sku: 2, name: "b" }]);
});

test("a file's stack trace is one document", async () => {
  const job = openJob();
  const path = write(`${job.folder}/logs/app.log`, "2026-03-01 09:00:00 ERROR boom\n\tat a.B\n");
  await job.start(String.raw`input { file { path => "${job.folder}/logs/*.log" start_position => beginning
      codec => multiline { pattern => "^%{TIMESTAMP_ISO8601} " negate => true what => previous } } }
    filter {
      grok { match => { message => "%{TIMESTAMP_ISO8601:time} %{LOGLEVEL:level} %{GREEDYDATA:message}" } overwrite => message }
      date { match => [time, "yyyy-MM-dd HH:mm:ss"] remove_field => time }
    }
    output { elasticsearch { hosts => "${job.url}" index => "${job.name}" } }`);

  await expect.poll(job.documents).toEqual([
    {
      "@timestamp": "2026-03-01T09:00:00Z",
      level: "ERROR",
      message: "boom\n\tat a.B",
      tags: ["multiline"],
      log: { file: { path } },
    },
  ]);
});
