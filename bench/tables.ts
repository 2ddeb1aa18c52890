// Iceberg and Delta tables: what a small change costs beside the first load, and the memory that many files take.
import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { local } from "../test/stack/processes.ts";
import { startSparkWriter } from "../test/stack/table-writers.ts";
import { folderConnection } from "../test/support/folder-source.ts";
import { uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { intoSink, syncInto, syncManifests, tributary, TWO_SHARDS } from "./loads.ts";
import { measureProcess, printTarget, RECORDS } from "./measure.ts";

const ROWS = 3 * RECORDS;
const PARTITIONS = 100;

const scratch = () => mkdtempDisposableSync(`${tmpdir()}/tributary-`);

function printRuns(runs) {
  console.log(
    "\n| Run | Rows read | Wall s | Client CPU s | Search server CPU s | Peak MB |\n|---|---|---|---|---|---|",
  );
  for (const [name, { output, wall, cpu, server, megabytes }] of Object.entries(runs)) {
    const { read } = JSON.parse(output).at(-1).status.run.counters;
    const seconds = [wall, cpu, server].map((value) => value.toFixed(1));
    console.log(`| ${[name, read, ...seconds, megabytes.toFixed(0)].join(" | ")} |`);
  }
  console.log();
}

const orders = (filter, quantity) => `
  SELECT id, int(id % ${PARTITIONS}) AS shop, md5(string(id)) AS customer, ${quantity} AS quantity,
    CAST(id % 9973 / 7 AS DECIMAL(10,2)) AS amount, timestamp_seconds(1700000000 + id) AS placed_at,
    concat('Deliver to door ', id % 500, ' of street ', id % 7919) AS note
  FROM range(${ROWS}) WHERE ${filter}`;

/** Every figure includes the start of the process. */
async function tableChange(stack, front, format, idExpression) {
  const search = searchAdmin(stack.elasticsearch);
  using warehouse = scratch();
  await using spark = startSparkWriter({ warehouse: warehouse.path });
  const table = format === "iceberg" ? "lake.db.iceberg" : `delta.\`${warehouse.path}/db/delta\``;
  await spark.sql(`CREATE TABLE ${table} USING ${format} PARTITIONED BY (shop) AS ${orders("true", 1)}`);
  const [index, source] = [uniqueName(), { connection: "files", [format]: { path: `/db/${format}` } }];
  const manifests = syncManifests(front, "HdfsToEsSync", [folderConnection(warehouse.path)], { source }, index);
  manifests.at(-1).spec.target.idExpression = idExpression;
  await search.call("PUT", `/${index}`, { settings: TWO_SHARDS });

  const first = await tributary(manifests);
  // So that the next run is not charged for the server's merges of the first.
  await search.call("POST", `/${index}/_flush`);
  await search.call("POST", `/${index}/_forcemerge`);
  await spark.sql(`INSERT INTO ${table} REPLACE WHERE shop = 7 ${orders(`id % ${PARTITIONS} = 7`, 2)}`);
  const changed = await tributary(manifests);
  const unchanged = await tributary(manifests);

  await search.call("POST", `/${index}/_refresh`);
  const aggs = { quantity: { sum: { field: "quantity" } } };
  const { aggregations } = await search.call("POST", `/${index}/_search`, { size: 0, aggs });
  if (aggregations.quantity.value !== ROWS + ROWS / PARTITIONS) throw new Error(`${index} differs from the table.`);
  await search.deleteIndices(index);

  console.log(`\n${format}, with ${idExpression ? "idExpression" : "default ids"}`);
  printRuns({ First: first, "One partition overwritten": changed, Unchanged: unchanged });
  const cost = ({ cpu, server }) => cpu + server;
  printTarget("CPU of client and server, as a percentage of the first run's", (100 * cost(changed)) / cost(first), 5);
  printTarget("Wall time, as a percentage of the first run's", (100 * changed.wall) / first.wall, 5);
}

/** The run plans twice: with no stored state, and then against that of every file. */
async function manyFiles(stack, front, format) {
  using root = scratch();
  const [index, files] = [uniqueName(), RECORDS / 10];
  await measureProcess([
    local("table-writers/bin/python"),
    `${import.meta.dirname}/many_files.py`,
    format,
    root.path,
    files,
  ]);
  const source = {
    connection: "files",
    [format]: { path: "/db/many", ...(format === "iceberg" && { guessVersion: true }) },
  };
  const sync = syncInto(front, "HdfsToEsSync", [folderConnection(root.path)], { source });
  const first = await intoSink(front, index, sync, files);
  printRuns({ [`${files} files of ${format}`]: first, Unchanged: await sync(index) });
  printTarget("Peak MB", first.megabytes, 300);
  await searchAdmin(stack.elasticsearch).deleteIndices(index);
}

export const TABLE_BENCHMARKS = {
  "iceberg-change": (stack, front) => tableChange(stack, front, "iceberg"),
  "delta-change": (stack, front) => tableChange(stack, front, "delta", "string(doc.id)"),
  "iceberg-files": (stack, front) => manyFiles(stack, front, "iceberg"),
  "delta-files": (stack, front) => manyFiles(stack, front, "delta"),
};
