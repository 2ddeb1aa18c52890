// Every record waits for a real embeddings server between two steps.
import { describe } from "vitest";
import { DIMENSIONS } from "../stack/embeddings.ts";
import { openModels, useEmbeddings } from "../support/embeddings.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { recordSource } from "../support/sql-source.ts";
import { IS_FULL_SUITE } from "../support/suite.ts";
import { sourceContract } from "./contract.ts";

const N = "doc.?n.orValue(0)";
/** The model is slow, so fifty records in a row share a text. */
const TEXT = `type(${N}) == int ? "group " + string(${N} / 50 % 20) : "other"`;

describe.runIf(IS_FULL_SUITE)("embed", () => {
  const server = useEmbeddings();

  const embedding = (openSource) => async (name) => {
    const [source, models] = [await openSource(name), await openModels(server)];
    const steps = [
      { embed: { connection: "models", model: name, text: TEXT, target: "embedding" } },
      // A record that got no vector goes missing. The suite's documents have none, so it is then taken out.
      { filter: `size(doc.embedding) == ${DIMENSIONS}` },
      { remove: ["embedding", "embedding_meta"] },
    ];
    return {
      ...source,
      // A kill turns an embedded text into a reused one.
      statusOf: (status) => status?.counters && { ...status, counters: { ...status.counters, embeddings: undefined } },
      manifests: ({ transforms = [], ...spec }) => [
        ...models.manifests(),
        ...source.manifests({ ...spec, transforms: [...transforms, ...steps] }),
      ],
    };
  };

  describe.each([
    ["files", fileSource, { withEngine: true }],
    ["messages", kafkaSource, { keepsPosition: true }],
    ["rows", recordSource("postgres")],
  ])("%s", (_, source, traits) => sourceContract(embedding(source), "elasticsearch", { withEngine: false, ...traits }));
});
