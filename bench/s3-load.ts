// The same JSON lines from S3 and from HDFS: as one large file, and as many small ones in deep partitions.
import { chunks, range } from "../src/core/collections.ts";
import { sharedSeaweed } from "../test/stack/object-stores.ts";
import { s3Admin, s3Connection } from "../test/support/buckets.ts";
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { lakeConnection } from "../test/support/manifests.ts";
import { contest, syncInto } from "./loads.ts";
import { printPeak, printRatio, RECORDS } from "./measure.ts";
import { expectedOf, weblogLines } from "./weblogs.ts";

const FROM_HDFS = "Tributary, from HDFS";
const RECORDS_PER_SMALL_FILE = 500;

async function compare(stack, front, rounds, path, lines, files) {
  const server = await sharedSeaweed();
  const stores = [await s3Admin(server), hdfsAdmin(stack.hdfs)];
  for (const group of chunks(files, 8)) {
    const put = ([name, own]) => stores.map((store) => store.put(`${path}/${name}`, `${own.join("\n")}\n`));
    await Promise.all(group.flatMap(put));
  }
  console.log(`${lines.length} JSON lines in ${files.length} files, from S3 and from HDFS:`);

  const from = (connections) => syncInto(front, "HdfsToEsSync", connections, { source: { connection: "lake", path } });
  const results = await contest({ stack, front, rounds }, expectedOf(range(lines.length)), {
    Tributary: from(s3Connection(server)),
    [FROM_HDFS]: from([lakeConnection(stack.hdfs.url)]),
  });
  printRatio(results, "wall", FROM_HDFS, 1.1);
  printPeak(results, 200);
  await Promise.all(stores.map((store) => store.remove(path)));
}

export function s3Load(stack, front, rounds) {
  const lines = weblogLines(RECORDS);
  return compare(stack, front, rounds, "/bench/one-file", lines, [["weblogs.json", lines]]);
}

export function s3SmallFiles(stack, front, rounds) {
  const lines = weblogLines(RECORDS / 2);
  const files = [...chunks(lines, RECORDS_PER_SMALL_FILE)].map((own, n) => [
    `${[...String(n).padStart(3, "0")].join("/")}/part.json`,
    own,
  ]);
  return compare(stack, front, rounds, "/bench/small-files", lines, files);
}
