// JSON lines from HDFS into an index: on one node, and on two.
import { range } from "../src/core/collections.ts";
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { lakeConnection } from "../test/support/manifests.ts";
import { LIMIT, limitOfFile } from "./limit.ts";
import { contest, syncInto } from "./loads.ts";
import { printPeak, printRatio, RECORDS } from "./measure.ts";
import { esHadoop, TUNED } from "./peers/es-hadoop.ts";
import { replicatedContest, twoNodes } from "./two-nodes.ts";
import { expectedOf, weblogLines } from "./weblogs.ts";

const FILE = "/bench/weblogs.json";

/** Writes the file, and gives its lines and each contender's way to load it. */
async function weblogFile({ hdfs }, front) {
  const lines = weblogLines(RECORDS);
  const content = Buffer.from(`${lines.join("\n")}\n`);
  await hdfsAdmin(hdfs).put(FILE, content);
  const job = esHadoop("load", front);
  const settings = {
    "es.input.json": true,
    "mapreduce.input.fileinputformat.split.maxsize": Math.ceil(content.length / 2),
  };
  console.log(`${RECORDS} JSON lines, ${(content.length / 1e6).toFixed(0)} MB, from HDFS:`);
  return {
    lines,
    sync: ["HdfsToEsSync", [lakeConnection(hdfs.url)], { source: { connection: "lake", path: FILE } }],
    peer: (tuning) => (index) => job(hdfs.rpc + FILE, { ...settings, ...tuning, "es.resource": index }),
  };
}

export async function hdfsLoad(stack, front, rounds) {
  const { lines, sync, peer } = await weblogFile(stack, front);
  const results = await contest({ stack, front, rounds }, expectedOf(range(RECORDS)), {
    [LIMIT]: limitOfFile(lines, front),
    Tributary: syncInto(front, ...sync),
    "ES-Hadoop": peer(),
    "ES-Hadoop, tuned": peer(TUNED),
  });

  printRatio(results, "wall", LIMIT, 1.15);
  printRatio(results, "wall", "ES-Hadoop", 1 / 2);
  printRatio(results, "cpu", "ES-Hadoop", 1 / 5);
  printPeak(results, 200);
  return results;
}

export async function replicatedJson(stack, _front, rounds) {
  const cluster = await twoNodes("elasticsearch");
  const { lines, sync, peer } = await weblogFile(stack, cluster.front);
  const contenders = { limit: limitOfFile(lines, cluster.front), sync, peer: ["ES-Hadoop, tuned", peer(TUNED)] };
  return replicatedContest(cluster, rounds, expectedOf(range(RECORDS)), contenders, 1 / 2);
}
