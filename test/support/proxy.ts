// Stands between the product and a real server, to inject faults.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { readStack } from "../stack/stack.ts";

/** What an interceptor returns to close the connection with no reply. */
export const HANG_UP = undefined;

export const jsonReply = (status, body) => ({
  status,
  headers: { "content-type": "application/json" },
  body: Buffer.from(JSON.stringify(body)),
});

const isSecured = (target) => target.startsWith("https:");
/** A handshake for each request would cost the server more than the request does. */
const securedAgent = new https.Agent({ keepAlive: true });

async function forward(target, { method, url, headers, body }) {
  const [client, agent, connection] = isSecured(target) ? [https, securedAgent, "keep-alive"] : [http, false, "close"];
  const options = { method, agent, headers: { ...headers, "content-length": body.length, connection } };
  const response = await new Promise((resolve, reject) =>
    client
      .request(target + url, options, resolve)
      .on("error", reject)
      .end(body),
  );
  // An object store says much in its headers.
  const isStore = "x-amz-request-id" in response.headers || "x-ms-request-id" in response.headers;
  const kept = Object.entries(response.headers).filter(([name]) =>
    isStore
      ? !["connection", "transfer-encoding"].includes(name)
      : ["content-type", "content-encoding", "location", "x-elastic-product"].includes(name),
  );
  return { status: response.statusCode, headers: Object.fromEntries(kept), body: await buffer(response) };
}

/** In front of Elasticsearch, it speaks TLS with that server's own certificate. */
export async function startProxy(target, tls = isSecured(target) && readStack().elasticsearch.certificate) {
  const rules = new Set();
  const requests = [];
  async function answer(incoming, outgoing) {
    const request = {
      method: incoming.method,
      url: incoming.url,
      headers: incoming.headers,
      body: await buffer(incoming),
    };
    requests.push({ method: request.method, url: request.url });
    const pass = (changes) => forward(target, { ...request, ...changes });
    const rule = rules.values().find(({ matches }) => matches(request));
    const reply = await (rule ? rule.intercept(request, pass) : pass());
    if (reply === HANG_UP) incoming.socket.destroy();
    else outgoing.writeHead(reply.status, reply.headers).end(reply.body);
  }
  const listener = (incoming, outgoing) => answer(incoming, outgoing).catch(() => incoming.socket.destroy());
  const server = (tls ? https.createServer(tls, listener) : http.createServer(listener)).listen(0, "127.0.0.1");
  // After a stall, the timer that closes an idle connection would fire before the request that waits on it is read.
  server.keepAliveTimeout = 0;
  await once(server, "listening");

  /** Intercepts every matching request, until the function that it returns is called. */
  function on(matches, intercept) {
    const rule = { matches, intercept };
    rules.add(rule);
    return () => rules.delete(rule);
  }

  /** Intercepts the nth matching request, and resolves once that is over. */
  function onNth(n, matches, intercept) {
    const { promise, resolve, reject } = Promise.withResolvers();
    let seen = 0;
    on(
      (request) => matches(request) && ++seen === n,
      (...exchange) => {
        const reply = Promise.try(intercept, ...exchange);
        reply.then(resolve, reject);
        return reply;
      },
    );
    return promise;
  }

  /** Hangs up on every request, until the function that it returns is called. */
  const cutOff = () =>
    on(
      () => true,
      () => HANG_UP,
    );

  const url = `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`;
  return { url, requests, on, onNth, cutOff, [Symbol.dispose]: () => server.close().closeAllConnections() };
}
