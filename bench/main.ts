// `make bench` runs every benchmark; `make bench ARGS="hdfs-load --rounds 5"` runs some.
// `--against COMMIT` also runs that commit's build, and `--no-peers` runs nothing but Tributary.
import { writeFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { openStack } from "../test/stack/stack.ts";
import { buildOf } from "../test/support/builds.ts";
import { chartOf } from "./chart.ts";
import { columnarLoad, replicatedParquet } from "./columnar-load.ts";
import { dateCursor } from "./date-cursor.ts";
import { delimitedLoad } from "./delimited-load.ts";
import { embedCpu, embedRate } from "./embed.ts";
import { exportIndex } from "./export.ts";
import { features } from "./features.ts";
import { formatGrowth } from "./format-growth.ts";
import { grok } from "./grok.ts";
import { growth } from "./growth.ts";
import { hdfsLoad, replicatedJson } from "./hdfs-load.ts";
import { kafkaLoad, replicatedKafka } from "./kafka-load.ts";
import { logBacklog, logDebezium, logLatency, logPgsync, logTransaction } from "./log-capture.ts";
import { lookup } from "./lookup.ts";
import { builds, settings } from "./measure.ts";
import { migration, replicatedMigration } from "./migration.ts";
import { oddInputs } from "./odd-inputs.ts";
import { operatorScale } from "./operator-scale.ts";
import { s3Load, s3SmallFiles } from "./s3-load.ts";
import { startFront } from "./search-front.ts";
import { slowLink } from "./slow-link.ts";
import { slowPaths } from "./slow-paths.ts";
import { httpSenders, webhook } from "./small-requests.ts";
import { sqlChanges } from "./sql-changes.ts";
import { replicatedSql, sqlFold } from "./sql-fold.ts";
import { sqlShapes, sqlSweep } from "./sql-sweeps.ts";
import { startUp } from "./start-up.ts";
import { steps } from "./steps.ts";
import { TABLE_BENCHMARKS } from "./tables.ts";
import { stopTwoNodes } from "./two-nodes.ts";
import { verify } from "./verify.ts";

const BENCHMARKS = {
  "hdfs-load": hdfsLoad,
  "s3-load": s3Load,
  "s3-small-files": s3SmallFiles,
  "delimited-load": delimitedLoad,
  "sql-fold": sqlFold,
  "sql-changes": sqlChanges,
  "log-latency": logLatency,
  "log-debezium": logDebezium,
  "log-pgsync": logPgsync,
  "log-backlog": logBacklog,
  "log-transaction": logTransaction,
  "sql-shapes": sqlShapes,
  "sql-sweep": sqlSweep,
  "kafka-load": kafkaLoad,
  "columnar-load": columnarLoad,
  export: exportIndex,
  migration,
  "replicated-json": replicatedJson,
  "replicated-parquet": replicatedParquet,
  "replicated-kafka": replicatedKafka,
  "replicated-sql": replicatedSql,
  "replicated-migration": replicatedMigration,
  "http-senders": httpSenders,
  webhook,
  "start-up": startUp,
  "slow-link": slowLink,
  verify,
  "date-cursor": dateCursor,
  "operator-scale": operatorScale,
  ...TABLE_BENCHMARKS,
  growth,
  features,
  "slow-paths": slowPaths,
  "odd-inputs": oddInputs,
  "format-growth": formatGrowth,
  "embed-cpu": embedCpu,
  "embed-rate": embedRate,
  grok,
  steps,
  lookup,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  allowNegative: true,
  options: {
    rounds: { type: "string", default: "3" },
    chart: { type: "string" },
    against: { type: "string" },
    peers: { type: "boolean", default: true },
  },
});
const unknown = positionals.find((name) => !(name in BENCHMARKS));
if (unknown) throw new Error(`No benchmark is called ${unknown}. Choose from ${Object.keys(BENCHMARKS).join(", ")}.`);

settings.hasPeers = values.peers;
if (values.against) builds.other = { commit: values.against, build: buildOf(values.against) };

await using stack = await openStack();
using front = await startFront(stack.elasticsearch);
console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, shared by clients and servers; Node ${process.version}\n`,
);
await using cleanUp = new AsyncDisposableStack();
cleanUp.defer(stopTwoNodes);
const contests = {};
for (const name of positionals.length > 0 ? positionals : Object.keys(BENCHMARKS)) {
  if (!name.startsWith("replicated-")) await stopTwoNodes();
  const results = await BENCHMARKS[name](stack, front, Number(values.rounds));
  if (results) contests[name] = results;
  if (values.chart) writeFileSync(values.chart, chartOf(contests));
}
