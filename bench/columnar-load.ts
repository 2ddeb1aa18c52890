// A million rows of Parquet and of ORC, which Spark wrote in groups of 128 MB, into a two-shard index.
import { hash } from "node:crypto";
import { range } from "../src/core/collections.ts";
import { sparkSql } from "../test/stack/spark.ts";
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { lakeConnection } from "../test/support/manifests.ts";
import { LIMIT, limitOfFile } from "./limit.ts";
import { contest, syncInto } from "./loads.ts";
import { printPeak, printRatio, RECORDS } from "./measure.ts";
import { spark, TUNED } from "./peers/es-hadoop.ts";
import { replicatedContest, twoNodes } from "./two-nodes.ts";
import { expectedOf, weblog } from "./weblogs.ts";

const FOLDER = "/bench/columnar";
const GROUP_BYTES = 128 * 2 ** 20;
const FORMATS = { Parquet: `parquet.block.size ${GROUP_BYTES}`, ORC: `orc.stripe.size ${GROUP_BYTES}` };
const MAPPINGS = {
  properties: {
    time: { type: "date" },
    clientip: { type: "ip" },
    request: { type: "text" },
    status: { type: "integer" },
    size: { type: "integer" },
    session: { type: "keyword", index: false, doc_values: false },
  },
};

// The session does not compress, which is what makes a million rows fill a group.
const queryOf = (files) => `SELECT
  timestamp_seconds(893964617 + id DIV 16) AS time,
  concat_ws('.', 10, id % 251, id % 241, id % 239) AS clientip,
  concat('GET /images/section', id % 97, '/p', id % 9973, '.gif HTTP/1.0') AS request,
  IF(id % 50 = 0, 404, 200) AS status,
  id * 7919 % 50000 AS size,
  sha2(CAST(id AS string), 512) AS session
FROM range(0, ${RECORDS}, 1, ${files})`;

function rowOf(n) {
  const { "@timestamp": seconds, ...rest } = weblog(n);
  return {
    time: new Date(1000 * seconds).toISOString().replace(".000", ""),
    ...rest,
    session: hash("sha512", String(n)),
  };
}

const limitFor = (front) =>
  limitOfFile(
    range(RECORDS)
      .values()
      .map((n) => JSON.stringify(rowOf(n))),
    front,
  );

/** In two files, so that Spark has a task for each core. */
export async function replicatedParquet({ hdfs }, _front, rounds) {
  const cluster = await twoNodes("elasticsearch");
  await sparkSql([`INSERT OVERWRITE DIRECTORY '${FOLDER}' USING Parquet OPTIONS (compression 'snappy') ${queryOf(2)}`]);
  console.log(`${RECORDS} rows of Parquet, from HDFS:`);
  const job = spark(cluster.front);
  const contenders = {
    limit: limitFor(cluster.front),
    sync: ["HdfsToEsSync", [lakeConnection(hdfs.url)], { source: { connection: "lake", path: FOLDER } }],
    peer: ["Spark with ES-Hadoop, tuned", (index) => job(hdfs.rpc + FOLDER, index, TUNED)],
  };
  const expected = expectedOf(range(RECORDS), rowOf, MAPPINGS);
  // Spark writes a time as milliseconds.
  delete expected.sample.time;
  return replicatedContest(cluster, rounds, expected, contenders, 1 / 2).finally(() => hdfsAdmin(hdfs).remove(FOLDER));
}

export async function columnarLoad(stack, front, rounds) {
  await sparkSql(
    Object.entries(FORMATS).map(
      ([format, option]) =>
        `INSERT OVERWRITE DIRECTORY '${FOLDER}/${format}' USING ${format} OPTIONS (compression 'snappy', ${option}) ${queryOf(1)}`,
    ),
  );
  const load = (format) =>
    syncInto(front, "HdfsToEsSync", [lakeConnection(stack.hdfs.url)], {
      source: { connection: "lake", path: `${FOLDER}/${format}` },
    });
  console.log(`${RECORDS} rows of Parquet, and then of ORC, from HDFS:`);

  const results = await contest({ stack, front, rounds }, expectedOf(range(RECORDS), rowOf, MAPPINGS), {
    [LIMIT]: limitFor(front),
    Tributary: load("Parquet"),
    "Tributary, from ORC": load("ORC"),
  });
  await hdfsAdmin(stack.hdfs).remove(FOLDER);

  for (const ours of ["Tributary", "Tributary, from ORC"]) {
    printRatio(results, "wall", LIMIT, 1.15, ours);
    printPeak(results, 512, ours);
  }
}
