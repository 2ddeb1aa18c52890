// Logstash's filters that ask a server, converted and run. The right values come from those plugins' source.
import { expect, onTestFinished, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { write } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { cli, startCli } from "../support/cli.ts";
import { DATABASES } from "../support/database.ts";
import { indexAll } from "../support/export.ts";
import { CUSTOMERS, openLookupDatabase } from "../support/lookup.ts";
import { byNumber, secret } from "../support/manifests.ts";
import { scratchFolder } from "../support/scratch.ts";
import { searchAdmin } from "../support/search.ts";

async function documentsAfter(dialect, filterWith) {
  const schema = `${CUSTOMERS}; CREATE TABLE clicks (n int PRIMARY KEY, who int); INSERT INTO clicks VALUES (0, 1), (1, 3), (2, NULL)`;
  const [{ name, server, connection }, { opensearch }] = [await openLookupDatabase(schema, dialect), readStack()];
  const search = searchAdmin(opensearch);
  onTestFinished(() => search.deleteIndices(name));
  const login = `jdbc_connection_string => "${connection()[1].spec.jdbc.url}" jdbc_user => etl jdbc_password => "x"`;
  const pipeline = `input { jdbc { ${login} statement => "SELECT * FROM clicks" } }
    filter { ${await filterWith({ login, name, search, opensearch })} mutate { remove_field => who } }
    output { elasticsearch { hosts => "${opensearch.url}" index => "${name}" document_id => "%{n}" } }`;
  const imported = await cli(["import", "--name", name, "-f", write(`${scratchFolder()}/pipeline.conf`, pipeline)]);
  expect([imported.exitCode, /FILL IN|TODO/.test(imported.stdout)], imported.stderr).toEqual([0, false]);
  const manifests = parseAllDocuments(imported.stdout).map((document) => document.toJS());
  const run = await startCli(
    ["run", "--once", "--give-up-after=5s"],
    [secret(`${name}-database`, { password: server.password }), ...manifests],
  ).ended;
  expect(run.exitCode, run.stderr + imported.stdout).toBe(0);
  return byNumber(await search.sources(name));
}

test.for(DATABASES)("jdbc_streaming gives a list of rows, or the default and a tag, from %s", async (dialect) => {
  const filter = ({ login }) => `
    jdbc_streaming { ${login} statement => "SELECT tier FROM customers WHERE id = :id" parameters => { id => who }
      target => "[crm][rows]" default_hash => { tier => none rank => 0 } add_tag => joined }
    jdbc_streaming { ${login} statement => "SELECT id, tier FROM customers WHERE id = ? AND mail = ? ORDER BY tier LIMIT 1"
      use_prepared_statements => true prepared_statement_name => p prepared_statement_bind_values => ["[who]", "ana@example.com"]
      target => ana tag_on_default_use => [] }`;

  const missed = {
    crm: { rows: [{ tier: "none", rank: 0 }] },
    ana: [{}],
    tags: ["_jdbcstreamingdefaultsused", "joined"],
  };
  expect(await documentsAfter(dialect, filter)).toEqual([
    { n: 0, crm: { rows: [{ tier: "gold" }] }, ana: [{ id: 1, tier: "gold" }], tags: ["joined"] },
    { n: 1, ...missed },
    { n: 2, ...missed },
  ]);
});

test.for(DATABASES)("jdbc_static reads its loaders' queries under their local names, from %s", async (dialect) => {
  const filter = ({ login }) => `jdbc_static { ${login} loader_schedule => "*/5 * * * *" add_tag => joined
    loaders => [{ id => all query => "select id, upper(tier) from customers order by id" local_table => customers }]
    local_db_objects => [{ name => customers index_columns => [nr] columns => [[nr, "int"], [grade, "varchar(9)"]] }]
    local_lookups => [
      { id => crm query => "select grade as level from customers where nr = :nr" parameters => { nr => "[who]" } },
      { query => "select nr, grade from customers where nr = ?" prepared_parameters => ["%{n}"] default_hash => { grade => none } }
    ] }`;

  expect(await documentsAfter(dialect, filter)).toEqual([
    { n: 0, crm: [{ level: "GOLD" }], "lookup-2": [{ grade: "none" }], tags: ["_jdbcstaticdefaultsused", "joined"] },
    { n: 1, crm: [], "lookup-2": [{ nr: 1, grade: "GOLD" }], tags: ["joined"] },
    { n: 2, "lookup-2": [{ nr: 2, grade: "SILVER" }], tags: ["_jdbcstaticfailure"] },
  ]);
});

test("elasticsearch copies fields of the latest hit, and leaves an event with none alone", async () => {
  async function filter({ name, search, opensearch }) {
    const index = `${name}-visits`;
    await search.call("PUT", `/${index}`, { mappings: { properties: { type: { type: "keyword" } } } });
    const visit = (type, day, page) => ({ type, user: { id: 1 }, "@timestamp": `2024-01-0${day}`, at: { page } });
    await indexAll(opensearch, index, [visit("start", 1, "a"), visit("start", 2, "b"), visit("end", 3, "c")]);
    await search.call("POST", `/${index}/_refresh`);
    return `elasticsearch { hosts => ["${opensearch.url}"] index => "${index}" query => "type:start AND user.id:%{[who]}"
        fields => { "@timestamp" => started "[at][page]" => "[last][page]" other => other } add_tag => seen }
      if [@metadata][total_hits] == 0 { mutate { add_tag => new } }`;
  }

  expect(await documentsAfter("postgres", filter)).toEqual([
    { n: 0, started: "2024-01-02", last: { page: "b" }, other: null, tags: ["seen"] },
    { n: 1, tags: ["new"] },
    { n: 2, tags: ["new"] },
  ]);
});
