import { getEventListeners, once } from "node:events";
import http from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { readParts, readWithin } from "../../src/core/http-body.ts";
import { send } from "../../src/core/http.ts";

async function serve(answer) {
  const server = http.createServer(answer);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return new URL(`http://127.0.0.1:${server.address().port}/a%20b?c=d`);
}

const timeout = 60_000;

test("a request carries its URL's path, query, host and login, and leaves no listener on its signal", async () => {
  const url = await serve(({ url, headers }, reply) => reply.end([url, headers.host, headers.authorization].join()));
  const { signal } = new AbortController();
  const echo = async () => String(await readWithin(await send(url, { timeout, signal }), 1000));

  expect(await echo()).toBe(`/a%20b?c=d,${url.host},`);
  url.username = "me";
  expect(await echo()).toBe(`/a%20b?c=d,${url.host},Basic ${btoa("me:")}`);
  await expect.poll(() => getEventListeners(signal, "abort"), { interval: 10 }).toEqual([]);
});

test("an abort ends a request before it is sent, while it waits, and amid its reply", async () => {
  const [waiting, reading] = [new AbortController(), new AbortController()];
  const url = await serve(({ method }, reply) => (method === "PUT" ? waiting.abort("why") : reply.write("part")));
  const aborted = { name: "AbortError", cause: "why" };

  await expect(send(url, { timeout, signal: AbortSignal.abort("why") })).rejects.toMatchObject(aborted);
  await expect(send(url, { timeout, method: "PUT", signal: waiting.signal })).rejects.toMatchObject(aborted);
  const parts = readParts(await send(url, { timeout, signal: reading.signal }));
  reading.abort();
  await expect(parts).rejects.toThrow("aborted");
});

test("a body that is cut short is an error, whether that happens before it is read or meanwhile", async () => {
  const url = await serve((_, reply) => reply.write("part", () => reply.destroy()));

  await expect(readParts(await send(url, { timeout }))).rejects.toThrow("aborted");
  const unread = await send(url, { timeout });
  await new Promise((resolve) => unread.on("close", resolve));
  await expect(readParts(unread)).rejects.toThrow("aborted");
});

test("a body of no declared length is given up once it passes its limit, or finds no room", async () => {
  const url = await serve((_, reply) => reply.write("12", () => reply.end("345")));
  const read = async (...limits) => (await readWithin(await send(url, { timeout }), ...limits))?.toString();

  expect([await read(5), await read(4), await read(5, () => false)]).toEqual(["12345", undefined, undefined]);
});
