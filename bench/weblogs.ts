// The documents that most benchmarks move.
import { range, sum } from "../src/core/collections.ts";

const MAPPINGS = {
  properties: {
    "@timestamp": { type: "date", format: "epoch_second" },
    clientip: { type: "ip" },
    request: { type: "text" },
    status: { type: "integer" },
    size: { type: "integer" },
  },
};

export const weblog = (n) => ({
  "@timestamp": 893_964_617 + (n >> 4),
  clientip: `10.${n % 251}.${n % 241}.${n % 239}`,
  request: `GET /images/section${n % 97}/p${n % 9973}.gif HTTP/1.0`,
  status: n % 50 ? 200 : 404,
  size: (n * 7919) % 50_000,
});

export const weblogLines = (count) => range(count).map((n) => JSON.stringify(weblog(n)));

/** What an index must hold of the documents with these numbers. */
export const expectedOf = (numbers, documentOf = weblog, mappings = MAPPINGS) => ({
  mappings,
  count: numbers.length,
  sums: Object.fromEntries(["size", "status"].map((field) => [field, sum(numbers, (n) => weblog(n)[field])])),
  sample: documentOf(numbers.at(-1)),
});
