// Delimited text from HDFS into an index, with a filter and a rename.
import { range } from "../src/core/collections.ts";
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { lakeConnection } from "../test/support/manifests.ts";
import { LIMIT, limitOfFile } from "./limit.ts";
import { contest, syncInto } from "./loads.ts";
import { measureProcess, printRatio, RECORDS } from "./measure.ts";
import { expectedOf, weblog } from "./weblogs.ts";

const FILE = "/bench/weblogs.csv";
const asText = (n) => Object.fromEntries(Object.entries(weblog(n)).map(([name, value]) => [name, String(value)]));

export async function delimitedLoad(stack, front, rounds) {
  const rows = range(RECORDS).map((n) => `${Object.values(weblog(n))}\n`);
  await hdfsAdmin(stack.hdfs).put(FILE, `@timestamp,clientip,request,status,bytes\n${rows.join("")}`);
  const kept = range(RECORDS).filter((n) => weblog(n).status !== 404);
  const script = [process.execPath, `${import.meta.dirname}/peers/plain-client.ts`];
  const baseline =
    (...tuning) =>
    (index) =>
      measureProcess([
        ...script,
        `${stack.hdfs.url}/webhdfs/v1${FILE}?op=OPEN&user.name=etl`,
        front.url,
        index,
        ...tuning,
      ]);
  console.log(`${RECORDS} delimited rows from HDFS:`);

  const results = await contest({ stack, front, rounds }, expectedOf(kept, asText), {
    [LIMIT]: limitOfFile(
      kept.map((n) => JSON.stringify(asText(n))),
      front,
    ),
    Tributary: syncInto(front, "HdfsToEsSync", [lakeConnection(stack.hdfs.url)], {
      source: { connection: "lake", path: FILE, format: { delimited: { header: true } } },
      transforms: [{ filter: 'doc.status != "404"' }, { rename: { bytes: "size" } }],
    }),
    Baseline: baseline(),
    "Baseline, tuned": baseline("2500000"),
  });

  printRatio(results, "wall", LIMIT, 1.2);
  printRatio(results, "cpu", "Baseline", 1 / 3);
  return results;
}
