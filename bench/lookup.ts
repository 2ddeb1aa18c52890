// What a lookup adds to a load's CPU, when its cache has every key and when it has none. The documents go into a sink
// that only acknowledges them.
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { range } from "../src/core/collections.ts";
import { createDatabase, jdbcConnection } from "../test/support/database.ts";
import { resource, uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { intoSink, syncInto } from "./loads.ts";
import { interleave, medianOf, printResults, printTarget, RECORDS } from "./measure.ts";
import { weblog } from "./weblogs.ts";

const COUNT = RECORDS / 2;
const CUSTOMERS = 1000;

export async function lookup(stack, front, rounds) {
  using folder = mkdtempDisposableSync(`${tmpdir()}/lookup-`);
  await using database = await createDatabase("postgres", "bench_lookup", stack.postgres);
  const lines = range(COUNT).map((n) => JSON.stringify({ n, customer_id: n % CUSTOMERS, ...weblog(n) }));
  writeFileSync(`${folder.path}/clicks.json`, lines.join("\n"));
  await database.sql(`
    CREATE TABLE customers AS SELECT id, 'c' || id AS code, 'gold' AS tier FROM generate_series(0, ${COUNT}) AS id;
    CREATE TABLE clicks AS SELECT n, n % ${CUSTOMERS} AS customer_id, now() AS at, '10.0.0.' || n % 250 AS clientip,
      'GET /images/' || n || '.gif HTTP/1.0' AS request, 200 AS status, n % 9000 AS size FROM generate_series(0, ${COUNT - 1}) AS n;
    CREATE UNIQUE INDEX ON customers (id); CREATE UNIQUE INDEX ON customers (code); ALTER TABLE clicks ADD PRIMARY KEY (n);
    ANALYZE`);
  const connections = [
    ...jdbcConnection("postgres", database.server, "bench_lookup"),
    resource("Connection", "files", { folder: { path: folder.path } }),
  ];
  const file = (...transforms) =>
    syncInto(front, "HdfsToEsSync", connections, { source: { connection: "files", path: "/" }, transforms });
  const source = { connection: "db", query: "SELECT * FROM clicks", key: ["n"] };
  const table = (...transforms) => syncInto(front, "JdbcSync", connections, { source, transforms });
  const by = (key) => ({
    lookup: {
      connection: "db",
      query: "SELECT * FROM customers",
      key,
      fields: ["tier"],
      target: "customer",
      onMiss: "DeadLetter",
    },
  });
  const [cached, rename] = [by({ id: "doc.customer_id" }), { rename: { size: "bytes" } }];
  const contenders = {
    "Tributary, a file with no steps": file(),
    "Tributary, a file with one step": file(rename),
    "Tributary, a file, cached": file(rename, cached),
    "Tributary, a file, uncached": file(rename, by({ id: "doc.n" })),
    "Tributary, a file, uncached text keys": file(rename, by({ code: '"c" + string(doc.n)' })),
    "Tributary, a table with no steps": table(),
    "Tributary, a table, cached": table(cached),
  };
  console.log(`${COUNT} records, of ${CUSTOMERS} customers or each of its own:`);

  const search = searchAdmin(stack.elasticsearch);
  const results = await interleave(contenders, rounds, async (contender) => {
    const index = uniqueName();
    await search.call("PUT", `/${index}`, {});
    return intoSink(front, index, contender, COUNT).finally(() => search.deleteIndices(index));
  });

  printResults(results, 2);
  const cpuOf = (name) => medianOf(results[`Tributary, ${name}`], "cpu");
  printTarget(
    "Client CPU, a file with a cached lookup over without",
    cpuOf("a file, cached") / cpuOf("a file with one step"),
    1.25,
  );
  printTarget(
    "Client CPU, a table with a cached lookup over without",
    cpuOf("a table, cached") / cpuOf("a table with no steps"),
    1.25,
  );
}
