// Records that are not one to a line: several in one, which `split` takes apart, and one over several lines.
import { describe } from "vitest";
import { chunks } from "../../src/core/collections.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { IS_FULL_SUITE } from "../support/suite.ts";
import { sourceContract } from "./contract.ts";

const isObject = (text) => /^\{.*\}$/.test(text);

/** A source whose records are wrapped as they are produced, and unwrapped by a first transform. */
const wrapping = (openSource, wrap, step, settings) => async (name) => {
  const source = await openSource(name);
  return {
    ...source,
    produce: (records) => source.produce(wrap(records)),
    manifests: ({ transforms = [], ...spec }) =>
      source.manifests({ ...spec, ...settings?.(spec), transforms: [step, ...transforms] }),
  };
};

const inPairs = (records) =>
  [...chunks(records, 2)].flatMap((pair) => (pair.every(isObject) ? `{"items":[${pair.join(",")}]}` : pair));
// The contract counts on so many batches.
const halved = ({ batch }) => batch?.maxRecords && { batch: { ...batch, maxRecords: Math.ceil(batch.maxRecords / 2) } };
const split = (openSource) => wrapping(openSource, inPairs, { split: { field: "items", target: "." } }, halved);

const multiline = wrapping(
  fileSource,
  (records) => records.map((record) => (isObject(record) ? `{\n ${record.slice(1, -1)}\n }` : record)),
  { parseJson: { field: "message", target: "." } },
  ({ source }) => ({ source: { ...source, format: { text: { multiline: { pattern: "^ " } } } } }),
);

describe.runIf(IS_FULL_SUITE).each([
  ["split files", split(fileSource)],
  ["split messages", split(kafkaSource), { keepsPosition: true }],
  ["joined lines", multiline],
])("%s", (_, source, traits) => sourceContract(source, "elasticsearch", { withEngine: false, ...traits }));
