// A real embeddings server behind a proxy, which counts the texts that it embeds and can spoil its replies.
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { startEmbeddings } from "../stack/embeddings.ts";
import { resource, secret, secretKey } from "./manifests.ts";
import { jsonReply, startProxy } from "./proxy.ts";
import { sqlSource } from "./sql-source.ts";
import { openSync } from "./sync.ts";

/** Call it at the top of a test file. The object is filled in before the first test. */
export function useEmbeddings() {
  const server = {};
  beforeAll(async () => void Object.assign(server, await startEmbeddings()), 300_000);
  afterAll(() => server[Symbol.asyncDispose]?.());
  return server;
}

const floatsOf = (embedding) =>
  Array.isArray(embedding) ? embedding : [...new Float32Array(new Uint8Array(Buffer.from(embedding, "base64")).buffer)];

/** Gives a reply whose items, with their vectors as lists of numbers, have been through `change`. */
export function rewritten(reply, change) {
  if (reply.status !== 200) return reply;
  const data = JSON.parse(reply.body).data.map((item) => ({ ...item, embedding: floatsOf(item.embedding) }));
  return jsonReply(200, { data: change(data) });
}

/** The model has one size. This stands in for one that can vary it, by cutting its vectors short. */
export const honouringDimensions = async ({ dimensions }, pass) =>
  rewritten(await pass(), (data) => data.map((item) => ({ ...item, embedding: item.embedding.slice(0, dimensions) })));

/** `intercept(body, pass, request)` can be replaced. `paid` has each text that the server has embedded. */
export async function openModels(server) {
  const proxy = await startProxy(server.url);
  onTestFinished(() => proxy[Symbol.dispose]());
  const models = {
    paid: [],
    bodies: [],
    key: server.key,
    settings: {},
    intercept: (_, pass) => pass(),
    /** The texts that were paid for since the last call, sorted. */
    takePaid: () => models.paid.splice(0).sort(),
    manifests: () => [
      secret("models", { key: models.key }),
      resource("Connection", "models", {
        http: { url: `${proxy.url}/v1`, token: secretKey("models", "key"), ...models.settings },
      }),
    ],
  };
  proxy.on(
    () => true,
    (request, pass) => {
      const body = JSON.parse(request.body);
      models.bodies.push(body);
      async function counted(changes) {
        const reply = await pass(changes);
        if (reply.status === 200) models.paid.push(...body.input);
        return reply;
      }
      return models.intercept(body, counted, request);
    },
  );
  return models;
}

/**
 * A sync whose one step embeds `description` into `vector`. Its model is named after it, so that it shares no stored
 * vector with another test. `sync.embed` is that step, and `sync.index`, if set, the spec of its EsIndex.
 */
export async function openEmbedding(server, openSource, ...searchServer) {
  const [sync, models] = [await openSync(openSource, ...searchServer), await openModels(server)];
  const embed = { connection: "models", model: sync.name, text: "doc.description", target: "vector" };
  const { manifests } = sync;
  return Object.assign(sync, {
    models,
    embed,
    spec: { transforms: [{ embed }] },
    manifests() {
      const all = manifests();
      if (!sync.index) return [...models.manifests(), ...all];
      const { target } = all.at(-1).spec;
      Object.assign(target, { connection: undefined, index: undefined, indexRef: sync.name });
      return [...models.manifests(), resource("EsIndex", sync.name, { connection: "search", ...sync.index }), ...all];
    },
    async mapping(index = sync.name) {
      return Object.values(await sync.search.call("GET", `/${index}/_mapping`)).at(-1).mappings.properties;
    },
    /** The best hit for a text. */
    async nearest(text, { field = "vector", path, size, index = sync.name } = {}) {
      const vector = (await server.embed([text]))[0].slice(0, size);
      const knn = searchServer[0]?.startsWith("opensearch")
        ? { [field]: { vector, k: 3 } }
        : { field, query_vector: vector, num_candidates: 20 };
      const query = path ? { nested: { path, query: { knn }, score_mode: "max" } } : { knn };
      await sync.search.call("POST", `/${index}/_refresh`);
      return (await sync.search.call("POST", `/${index}/_search`, { query, size: 1 }))?.hits.hits[0]?._source;
    },
    async verifies() {
      const { exitCode, stdout, stderr } = await sync.command("verify");
      expect(exitCode, stdout + stderr).toBe(0);
    },
  });
}

export const DESCRIPTIONS = ["A comfortable sofa", "A steel kettle", "Running shoes"];

/** Four products, of which two share a description. */
export const products = (capture) =>
  sqlSource(
    "postgres",
    `CREATE TABLE products (id int PRIMARY KEY, description text, price numeric);
     INSERT INTO products VALUES ${[...DESCRIPTIONS, DESCRIPTIONS[1]].map((text, n) => `(${n + 1}, '${text}', 9.90)`)}`,
    { query: "SELECT * FROM products", key: ["id"], ...(capture && { capture, keepSlot: true }) },
  );
