// Every record waits for a database between two steps.
import { describe } from "vitest";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { openLookupDatabase } from "../support/lookup.ts";
import { recordSource } from "../support/sql-source.ts";
import { IS_FULL_SUITE } from "../support/suite.ts";
import { sourceContract } from "./contract.ts";

const N = "doc.?n.orValue(0)";
const STEPS = [
  { lookup: { connection: "crm", query: "SELECT * FROM numbers", key: { id: N }, target: "match", batchSize: 40 } },
  // A record that got no row, or another's, goes missing.
  { filter: `type(${N}) != int || ${N} >= 10000 || ${N} < 0 || doc.match != null && doc.match.twice == 2 * ${N}` },
  { remove: ["match"] },
];

const lookingUp = (openSource) => async (name) => {
  const source = await openSource(name);
  const database = await openLookupDatabase(
    "CREATE TABLE numbers AS SELECT id, 2 * id AS twice FROM generate_series(0, 9999) AS id",
  );
  return {
    ...source,
    manifests: ({ transforms = [], ...spec }) => [
      ...database.connection(),
      ...source.manifests({ ...spec, transforms: [...transforms, ...STEPS] }),
    ],
  };
};

describe.runIf(IS_FULL_SUITE).each([
  ["files", fileSource],
  ["messages", kafkaSource, { keepsPosition: true }],
  ["rows", recordSource("postgres")],
])("%s", (_, source, traits) => sourceContract(lookingUp(source), "elasticsearch", { withEngine: false, ...traits }));
