// The embed step: its own CPU with a server that answers at once, and how busy it keeps a real one.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { chunks, range } from "../src/core/collections.ts";
import { DIMENSIONS, startEmbeddings } from "../test/stack/embeddings.ts";
import { createDatabase, jdbcConnection } from "../test/support/database.ts";
import { resource, secret, secretKey, uniqueName } from "../test/support/manifests.ts";
import { startProxy } from "../test/support/proxy.ts";
import { searchAdmin } from "../test/support/search.ts";
import { intoSink, syncInto } from "./loads.ts";
import { median, printTarget, RECORDS } from "./measure.ts";

const STORE = "tributary-state-default_embeddings";
/** The step's defaults. */
const [BATCH_SIZE, CONCURRENCY] = [32, 4];
const [KINDS, USES] = [
  ["tent", "stove", "jacket", "lamp", "kettle", "rope", "map"],
  ["camping", "the garden", "sailing"],
];

const description = (n) => `A light ${KINDS[n % KINDS.length]} for ${USES[n % USES.length]}, model ${n}.`;

/** A table of products, and a function that loads it into an index through a model of that name. */
async function openProducts(front, count, url, key) {
  const name = uniqueName();
  const database = await createDatabase("postgres", name);
  await database.sql("CREATE TABLE products (id int PRIMARY KEY, description text)");
  await database.insert(
    "products",
    range(count).map((id) => ({ id, description: description(id) })),
  );
  const connections = [
    ...jdbcConnection("postgres", database.server, name),
    secret("models", { key }),
    resource("Connection", "models", { http: { url: `${url}/v1`, token: secretKey("models", "key") } }),
  ];
  const load = (model) =>
    syncInto(front, "JdbcSync", connections, {
      source: { connection: "db", query: "SELECT * FROM products", key: ["id"] },
      transforms: [{ embed: { connection: "models", model, text: "doc.description", target: "vector" } }],
    });
  return { load, [Symbol.asyncDispose]: database[Symbol.asyncDispose] };
}

function assertCounted({ output }, wanted) {
  const { embeddings } = JSON.parse(output).at(-1).status.counters;
  if (JSON.stringify(embeddings) !== JSON.stringify(wanted)) {
    throw new Error(`It counted ${JSON.stringify(embeddings)}.`);
  }
}

/** Its vectors are unit vectors with all their digits, as a model's are. */
export async function startInstantServer() {
  const vectors = range(1009).map(() => {
    const values = range(DIMENSIONS).map(() => Math.random() - 0.5);
    const length = Math.hypot(...values);
    return Buffer.from(Float32Array.from(values, (value) => value / length).buffer).toString("base64");
  });
  let next = 0;
  const server = createServer(async (request, response) => {
    const data = (await json(request)).input.map((_, index) => ({
      index,
      embedding: vectors[next++ % vectors.length],
    }));
    response.end(JSON.stringify({ data }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}

export async function embedCpu(stack, front, rounds) {
  const [count, search] = [RECORDS / 20, searchAdmin(stack.elasticsearch)];
  using server = await startInstantServer();
  await using products = await openProducts(front, count, server.url, "any");
  console.log(
    `${count} rows into a sink that only acknowledges, with vectors of ${DIMENSIONS} numbers in the real store:`,
  );
  const runs = { embedded: [], reused: [] };
  for (let round = 0; round < rounds; round++) {
    const model = uniqueName();
    for (const [outcome, results] of Object.entries(runs)) {
      const index = uniqueName();
      results.push(await intoSink(front, index, products.load(model), count));
      assertCounted(results.at(-1), { embedded: 0, reused: 0, [outcome]: count });
      await search.deleteIndices(index);
    }
    await search.call("DELETE", `/${STORE}`);
  }
  console.log("\n| Texts | Vectors a CPU second, start-up included | Peak MB |\n|---|---|---|");
  for (const [outcome, results] of Object.entries(runs)) {
    const [cpu, megabytes] = ["cpu", "megabytes"].map((key) => median(results.map((result) => result[key])));
    console.log(`| ${outcome} | ${Math.round(count / cpu)} | ${Math.round(megabytes)} |`);
  }
  printTarget("CPU seconds for 5,000 new vectors", (5000 * median(runs.embedded.map(({ cpu }) => cpu))) / count, 1);
}

export async function embedRate(stack, front, rounds) {
  const [count, search] = [Math.ceil(RECORDS / 800), searchAdmin(stack.elasticsearch)];
  await using server = await startEmbeddings();
  using proxy = await startProxy(server.url);
  let span;
  proxy.on(
    () => true,
    (_, pass) => {
      span.first ??= performance.now();
      if (span.open++ === 0 && span.last) span.idle += performance.now() - span.last;
      return pass().finally(() => Object.assign(span, { open: span.open - 1, last: performance.now() }));
    },
  );
  /** Texts a second, from the first request to the last reply. */
  async function rateOf(work) {
    span = { open: 0, idle: 0 };
    await work();
    return (1000 * count) / (span.last - span.first);
  }
  async function sendBare(texts) {
    const batches = chunks(range(texts).map(description), BATCH_SIZE);
    const headers = { authorization: `Bearer ${server.key}` };
    const sendNext = async () => {
      for (const input of batches) {
        const body = JSON.stringify({ input, encoding_format: "base64" });
        const reply = await fetch(`${proxy.url}/v1/embeddings`, { method: "POST", headers, body });
        if ((await reply.json()).data.length !== input.length) throw new Error("The server left texts out.");
      }
    };
    await Promise.all(range(CONCURRENCY).map(sendNext));
  }

  await using products = await openProducts(front, count, proxy.url, server.key);
  console.log(`${count} rows through llama.cpp on one thread, into Elasticsearch:`);
  await rateOf(() => sendBare(CONCURRENCY * BATCH_SIZE));
  const ratios = [];
  for (let round = 1; round <= rounds; round++) {
    const index = uniqueName();
    const own = await rateOf(() => sendBare(count));
    const ours = await rateOf(async () =>
      assertCounted(await products.load(index)(index), { embedded: count, reused: 0 }),
    );
    await search.deleteIndices(index);
    console.log(
      `  round ${round}: ${own.toFixed(0)} texts a second to a bare client, and ${ours.toFixed(0)} to Tributary`,
    );
    console.log(
      `    It had no request of Tributary's for ${((100 * span.idle) / (span.last - span.first)).toFixed(1)}% of that time.`,
    );
    ratios.push(ours / own);
  }
  printTarget("Percent of the server's own rate that is lost", 100 * (1 - median(ratios)), 5);
}
