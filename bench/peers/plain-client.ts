// The baseline: the script that one would write for delimited text, with the usual libraries and no checkpoints.
import { Client } from "@elastic/elasticsearch";
import { parse } from "csv-parse";
import { Readable } from "node:stream";

const [file, node, index, flushBytes] = process.argv.slice(2);

async function* documents() {
  const rows = Readable.fromWeb((await fetch(file)).body).pipe(parse({ columns: true }));
  for await (const { bytes, ...row } of rows) if (row.status !== "404") yield { ...row, size: bytes };
}

const { failed } = await new Client({ node }).helpers.bulk({
  datasource: documents(),
  onDocument: () => ({ index: { _index: index } }),
  ...(flushBytes && { flushBytes: Number(flushBytes), concurrency: 3 }),
});
process.exitCode = failed > 0 ? 1 : 0;
