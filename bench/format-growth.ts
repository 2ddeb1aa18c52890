// Files of each format at one size and at ten times that size, by a whole worker into a sink that only acknowledges.
import { statSync, writeFileSync } from "node:fs";
import { range } from "../src/core/collections.ts";
import { avroBlocks, avroHeader } from "../test/support/container-files.ts";
import { RECORDS } from "./measure.ts";
import { writeRows } from "./peers/duckdb.ts";
import { sinkRuns } from "./sink-runs.ts";

// The session does not compress, so a million rows fill a group of 128 MB.
const query = (count) =>
  `SELECT make_timestamp(n * 61700) AS time, 'GET /p' || n % 9973 AS request, n * 7919 % 50000 AS size,
    sha256(n::TEXT) || sha256('-' || n) AS session FROM range(${count}) AS numbers(n)`;
const trace = (n) => [
  `ERROR order ${n} failed`,
  ...range(4).map((frame) => `\tat shop.Orders.step${frame}(Orders.java)`),
];
const order = (n) =>
  JSON.stringify({ order: n, items: range(10).map((item) => ({ sku: `s${item}`, quantity: item })) });

/** Each writes a file that gives `count` documents, and gives the spec that reads it. */
const FORMATS = {
  parquet: async ({ pathOf }, name, count) => void (await writeRows(query(count), pathOf(name))),
  orc: async ({ pathOf }, name, count) => void (await writeRows(query(count), pathOf(name))),
  avro({ pathOf }, name, count) {
    const block = avroBlocks(
      range(1000).map((n) => ({ n, text: trace(n).join() })),
      1000,
      "deflate",
    );
    writeFileSync(pathOf(name), Buffer.concat([avroHeader(undefined, "deflate"), ...Array(count / 1000).fill(block)]));
  },
  multiline({ writeLines }, name, count) {
    writeLines(name, count, (n) => trace(n).join("\n"));
    return { format: { text: { multiline: { pattern: "^\\s" } } } };
  },
  split({ writeLines }, name, count) {
    writeLines(name, count / 10, order);
    return { format: { jsonLines: {} }, transforms: [{ split: { field: "items" } }] };
  },
};

export async function formatGrowth(stack, front) {
  console.log("| Input | Documents | MB | Client CPU s | Peak MB |\n|---|---|---|---|---|");
  for (const [format, write] of Object.entries(FORMATS)) {
    await using runs = sinkRuns(stack, front);
    for (const count of [1000, 10_000].map((unit) => unit * Math.ceil(RECORDS / 5000))) {
      const name = `${count}.${format}`;
      const { cpu, megabytes } = await runs.runFile(name, count, await write(runs, name, count));
      const size = statSync(runs.pathOf(name)).size / 1e6;
      console.log(`| ${format} | ${count} | ${size.toFixed(0)} | ${cpu.toFixed(1)} | ${megabytes.toFixed(0)} |`);
    }
  }
}
