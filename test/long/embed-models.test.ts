// The mappings that embed makes on both search servers, and what a change of model or of size does.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startSearchCluster } from "../stack/search.ts";
import { cli } from "../support/cli.ts";
import { DESCRIPTIONS, honouringDimensions, openEmbedding, products, useEmbeddings } from "../support/embeddings.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { jsonReply } from "../support/proxy.ts";

const server = useEmbeddings();
const RECORDS = DESCRIPTIONS.map((description, n) =>
  JSON.stringify({ id: n + 1, description, "@timestamp": `2026-01-0${n + 1}T00:00:00Z` }),
);

async function openWith(source, ...searchServer) {
  const sync = await openEmbedding(server, source, ...searchServer);
  await sync.produce?.(RECORDS);
  sync.models.intercept = honouringDimensions;
  return sync;
}

const vectorOf = (dims) => ({ mappings: { properties: { vector: { type: "dense_vector", dims } } } });
const generationsOf = async ({ search, name }) => Object.keys(await search.call("GET", `/${name}-0*/_alias`)).sort();

describe("Elasticsearch", () => {
  test("maps the vector in each dated index and in an output's, under the name that a later step gives it", async () => {
    const sync = await openWith(fileSource);
    onTestFinished(() => sync.search.call("DELETE", `/_index_template/${sync.name}`));
    sync.index = { dated: {} };
    sync.spec.transforms.push({ rename: { vector: "ml.v" } });
    sync.spec.outputs = [{ name: "copy", index: { connection: "search", index: `${sync.name}_copy` } }];

    await sync.run();

    expect(await sync.nearest("sneakers", { field: "ml.v" })).toMatchObject({ id: 3 });
    expect(await sync.nearest("couch", { field: "ml.v", index: `${sync.name}_copy` })).toMatchObject({ id: 1 });
  });

  test.each([
    [vectorOf(128), "VectorSizeMismatch", /128 numbers in "vector", but .* gives 384/],
    [{ mappings: { properties: { vector: { type: "float" } } } }, "VectorFieldUnusable", /mapped as float/],
  ])(
    "stalls on a declared field that does not fit, and pays nothing more once it does",
    async (index, reason, message) => {
      const sync = await openWith(fileSource);
      sync.index = index;

      expect((await sync.runToFailure()).ready).toMatchObject({ reason, message: expect.stringMatching(message) });
      expect(await sync.deadLetters()).toEqual([]);

      sync.index = vectorOf(384);
      await sync.run();
      expect(await sync.nearest("couch")).toMatchObject({ id: 1 });
      expect(sync.models.takePaid()).toEqual(DESCRIPTIONS);
    },
  );

  test("a change of model is foretold by diff, and embeds each text again", async () => {
    const sync = await openWith(products());
    await sync.run();
    sync.models.takePaid();
    Object.assign(sync.embed, { revision: "2", maxTextsPerSecond: 50 });

    const { exitCode, stdout } = await sync.command("diff", "--exit-code");
    expect([exitCode, sync.models.takePaid()]).toEqual([2, []]);
    expect(stdout).toMatch(/: embed\n.*another model in 4 documents.*@2.*\n.*50 texts a second/);

    expect(await sync.run()).toMatchObject({ degraded: undefined, outdatedVectors: 0 });
    expect(sync.models.takePaid()).toEqual(DESCRIPTIONS);
    expect(await sync.command("diff", "--exit-code")).toMatchObject({ exitCode: 0 });
  });

  test("a stream says that it holds the vectors of two models, until it is reset", async () => {
    const sync = await openWith(kafkaSource);
    await sync.run();
    sync.embed.revision = "2";
    await sync.produce(['{"description":"A lamp"}']);

    expect(await sync.run()).toMatchObject({ outdatedVectors: 3, degraded: { reason: "MixedModels" } });

    sync.spec.requests = { reset: { token: "1" } };
    expect(await sync.run()).toMatchObject({ outdatedVectors: 0, degraded: undefined });
  });

  test.each([
    ["files", fileSource, () => ({})],
    ["a polled query", products(), () => ({})],
    ["a query that follows the log, into a declared field", products("Log"), vectorOf],
  ])("with another size, the old index of %s serves until the new one is whole", async (_, source, indexOf) => {
    const sync = await openWith(source);
    sync.index = indexOf(384);
    await sync.run();
    Object.assign(sync.embed, { dimensions: 128, batchSize: 1, concurrency: 1 });
    expect((await sync.command("diff")).stdout).toMatch(/384 dimensions, so the sync stalls since the model gives 128/);
    expect((await sync.runToFailure()).ready.reason).toBe("VectorSizeMismatch");

    Object.assign(sync, {
      index: indexOf(96),
      spec: { ...sync.spec, target: { mode: "Replace" }, batch: { maxRecords: 1 } },
    });
    sync.embed.dimensions = 96;
    const gate = Promise.withResolvers();
    sync.models.intercept = async (body, pass) => {
      if (body.input.includes(DESCRIPTIONS[2])) await gate.promise;
      return honouringDimensions(body, pass);
    };
    const running = sync.start();
    const isFilling = async () =>
      (await sync.search.hits(`${sync.name}-0*`)).some(({ _source }) => _source.vector.length === 96);
    await expect.poll(isFilling, { timeout: 60_000 }).toBe(true);
    expect(await sync.nearest("sneakers")).toMatchObject({ id: 3 });
    gate.resolve();
    await running.succeeds();

    expect(await sync.nearest("sneakers", { size: 96 })).toMatchObject({ id: 3 });
    await sync.sql?.("DELETE FROM products WHERE id = 4; UPDATE products SET price = 1");
    expect(await sync.run()).toMatchObject({ outdatedVectors: 0 });
    expect(await sync.documents()).toHaveLength(3);
    expect(await generationsOf(sync)).toHaveLength(2);
    await sync.verifies();
  });

  test("a query's new index waits for approval if rows were rejected, and is followed through a migration", async () => {
    const sync = await openWith(products());
    Object.assign(sync, { index: {}, spec: { ...sync.spec, target: { mode: "Replace" } } });
    await sync.run();
    sync.embed.dimensions = 96;
    sync.models.intercept = (body, pass) =>
      body.input.includes(DESCRIPTIONS[0]) ? jsonReply(413, {}) : honouringDimensions(body, pass);

    const { ready, load } = await sync.runToFailure();
    expect(ready).toMatchObject({ reason: "ReplacementNeedsApproval", message: expect.stringContaining(load.id) });
    expect(await sync.nearest("couch")).toMatchObject({ id: 1 });

    sync.spec.approveLoad = load.id;
    await sync.run();
    expect(await sync.documents()).toHaveLength(3);

    sync.index.settings = { number_of_shards: 2 };
    sync.models.intercept = honouringDimensions;
    await sync.sql("UPDATE products SET price = 1");
    expect((await sync.run()).load.id).toBe(load.id);
    expect((await sync.documents()).map(({ price }) => price)).toEqual([1, 1, 1, 1]);

    sync.spec.requests = { reset: { token: "1" } };
    expect((await sync.run()).load.cause).toBe("Reset");
    await sync.verifies();
  });
});

describe("OpenSearch", () => {
  let cluster;
  beforeAll(async () => void (cluster = await startSearchCluster("opensearch-knn", [{}])), 600_000);
  afterAll(() => cluster?.stop());
  const open = (source = fileSource) => openWith(source, "opensearch", cluster.nodes[0]);

  test.each([
    ["a plain index", undefined],
    ["an EsIndex", {}],
    ["dated indices", { dated: {} }],
    ["a data stream", { dataStream: {} }],
  ])("finds a product by a synonym in %s", async (_, index) => {
    const sync = await open();
    if (index?.dataStream) onTestFinished(() => sync.search.call("DELETE", `/_data_stream/${sync.name}`));
    sync.index = index;

    await sync.run();

    expect((await sync.mapping()).vector).toMatchObject({
      type: "knn_vector",
      dimension: 384,
      method: { engine: "lucene" },
    });
    expect(await sync.nearest("couch")).toMatchObject({ id: 1 });
    await sync.verifies();
  });

  test.each([
    ["an index", {}],
    ["a data stream", { dataStream: {} }],
  ])("makes %s fit for vectors that was created just before its sync", async (_, index) => {
    const sync = await open();
    if (index.dataStream) onTestFinished(() => sync.search.call("DELETE", `/_data_stream/${sync.name}`));
    sync.index = index;
    expect(await cli(["run", "--once"], sync.manifests().slice(0, -1))).toMatchObject({ exitCode: 0 });

    await sync.run();

    expect(await sync.nearest("couch")).toMatchObject({ id: 1 });
  });

  test("keeps the digits of a decimal beside passages, and replaces an index that was not made for vectors", async () => {
    const sync = await open(products());
    const { transforms } = sync.spec;
    Object.assign(sync, { index: {}, spec: {} });
    await sync.run();
    Object.assign(sync.embed, { target: "passages", passages: {} });
    sync.spec = { transforms };
    expect((await sync.runToFailure()).ready).toMatchObject({
      reason: "VectorFieldUnusable",
      message: expect.stringContaining("index.knn: true"),
    });

    sync.spec.target = { mode: "Replace" };
    await sync.run();

    expect(await sync.nearest("couch", { field: "passages.vector", path: "passages" })).toMatchObject({ id: 1 });
    expect(await sync.search.text("GET", `/${sync.name}/_source/1`)).toContain('"price":9.90');
  });

  test("verify is content with vectors that the server rebuilds", async () => {
    const sync = await open();
    sync.index = { settings: { "index.knn": true, "index.knn.derived_source.enabled": true } };
    await sync.run();
    await sync.verifies();
  });

  test("without its k-NN plugin, the sync says so", async () => {
    const sync = await openWith(fileSource, "opensearch");
    expect((await sync.runToFailure()).ready.message).toContain("k-NN plugin");
  });
});
