// OpenSearch with its k-NN plugin, which by default keeps vectors out of the stored `_source` and rebuilds them.
import { afterAll, beforeAll, expect, test } from "vitest";
import { startSearchCluster } from "../stack/search.ts";
import { openExport } from "../support/export.ts";
import { afterWith, BEFORE, openIndex } from "../support/migration.ts";
import { sqlSource } from "../support/sql-source.ts";
import { openSync } from "../support/sync.ts";

let cluster, server;
beforeAll(async () => {
  cluster = await startSearchCluster("opensearch-knn", [{}]);
  [server] = cluster.nodes;
}, 600_000);
afterAll(() => cluster?.stop());

// The default engine needs native libraries, which the plugin from Maven lacks.
const embedding = { type: "knn_vector", dimension: 2, method: { name: "hnsw", engine: "lucene" } };
const WITH_VECTORS = {
  settings: { number_of_replicas: 0, "index.knn": true },
  mappings: { properties: { embedding } },
};

test("turning index.knn on migrates the index, and vectors survive a further migration and an export", async () => {
  const index = await openIndex("opensearch", server);
  const documents = { 1: { embedding: [0.1, 1] }, 2: { embedding: [-1, 0.5] } };
  await index.run({ ...BEFORE, mappings: { properties: { embedding: { type: "float" } } } });
  for (const [id, document] of Object.entries(documents)) {
    await index.search.call("PUT", `/${index.name}/_doc/${id}`, document);
  }

  const spec = { ...afterWith({}), ...WITH_VECTORS };
  expect(await index.run(spec)).toMatchObject({ reason: "InSync", index: `${index.name}-000002` });
  const resharded = { ...spec, settings: { ...spec.settings, number_of_shards: 3 } };
  for (let time = 0; time < 2; time++) {
    expect(await index.run(resharded)).toMatchObject({ reason: "InSync", index: `${index.name}-000003` });
  }

  expect(await index.search.byId(index.name)).toEqual(documents);
  const query = { knn: { embedding: { vector: [-1, 0.4], k: 1 } } };
  expect((await index.search.call("POST", `/${index.name}/_search`, { query, size: 1 })).hits.hits).toMatchObject([
    { _id: "2" },
  ]);
  const exported = await openExport("opensearch", server);
  await exported.run({ source: { index: index.name } });
  expect(await exported.folder.documents()).toEqual(expect.arrayContaining(Object.values(documents)));
});

test("without derived source, a decimal beside a vector keeps its digits", async () => {
  const schema = `CREATE TABLE items (id int PRIMARY KEY, price numeric, embedding real[]);
    INSERT INTO items VALUES (1, 12345678901234567890.10, '{0.1,1}')`;
  const sync = await openSync(
    sqlSource("postgres", schema, { query: "SELECT * FROM items", key: ["id"] }),
    "opensearch",
    server,
  );
  const settings = { ...WITH_VECTORS.settings, "index.knn.derived_source.enabled": false };
  await sync.search.call("PUT", `/${sync.name}`, { ...WITH_VECTORS, settings });

  await sync.run();

  expect(await sync.search.text("GET", `/${sync.name}/_source/1`)).toContain('"price":12345678901234567890.10');
  expect(await sync.command("verify")).toMatchObject({ exitCode: 0 });
});
