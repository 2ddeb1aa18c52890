// Every contender reaches Elasticsearch through this. The peers need it, to be told a version that they know.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { pipeline } from "node:stream";
import { basicAuth } from "../test/stack/search.ts";

const HEADERS = { "content-type": "application/json", "x-elastic-product": "Elasticsearch" };
const ROOT = {
  cluster_name: "bench",
  cluster_uuid: "bench",
  version: { number: "8.19.21", build_flavor: "default" },
  tagline: "You Know, for Search",
};

export async function startFront(server) {
  const onwards = server.url.startsWith("https:") ? https : http;
  const agent = new onwards.Agent({ keepAlive: true });
  /** By index, the lines of the bulk requests that were only acknowledged. */
  const swallowed = new Map();

  /** Told of the body of each bulk request, once the server has answered it. */
  const listeners = new Set();

  async function swallow(request, index) {
    let lines = 0;
    for await (const chunk of request) {
      for (let at = 0; (at = chunk.indexOf(0x0a, at) + 1) > 0;) lines++;
    }
    swallowed.set(index, swallowed.get(index) + lines);
  }

  const front = http.createServer(async (request, response) => {
    if (request.url === "/") return response.writeHead(200, HEADERS).end(JSON.stringify(ROOT));
    const index = /^\/([^/]+)\/_bulk/.exec(request.url)?.[1];
    if (swallowed.has(index)) {
      await swallow(request, index);
      return response.writeHead(200, HEADERS).end('{"errors":false,"items":[]}');
    }
    const headers = { ...request.headers, ...basicAuth(server), connection: "keep-alive" };
    const options = { agent, method: request.method, headers };
    const onward = onwards.request(server.url + request.url, options, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    if (listeners.size > 0 && request.url.includes("/_bulk") && !request.url.startsWith("/tributary-")) {
      const chunks = [];
      request.on("data", (chunk) => chunks.push(chunk));
      response.on("finish", () => listeners.forEach((listener) => listener(Buffer.concat(chunks))));
    }
    onward.on("error", () => response.destroy());
    pipeline(request, onward, () => undefined);
  });
  await once(front.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${front.address().port}`,
    /** Has an index's bulk requests acknowledged and dropped, and gives a function that counts their documents. */
    swallow(index) {
      swallowed.set(index, 0);
      return () => swallowed.get(index) / 2;
    },
    onBulk(listener) {
      listeners.add(listener);
      return { [Symbol.dispose]: () => listeners.delete(listener) };
    },
    [Symbol.dispose]: () => front.close().closeAllConnections(),
  };
}
