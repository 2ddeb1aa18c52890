import { EventTime, FluentClient } from "@fluent-org/logger";
import { decodeMultiStream, encode } from "@msgpack/msgpack";
import { request as requestSecurely } from "node:https";
import { connect } from "node:net";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { makeCertificates } from "../stack/certificates.ts";
import { bareListener, listenerConnection, TOKEN } from "../support/listener-source.ts";
import { byNumber, jsonLines, numbered, secretKey } from "../support/manifests.ts";
import { IS_FULL_SUITE } from "../support/suite.ts";
import { openSync } from "../support/sync.ts";

const isRefused = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(!socket.destroy())).on("error", () => resolve(true));
  });

describe("HTTP", () => {
  const open = () => openSync(bareListener("http"));
  const answer = async (reply) => [(await reply).status, await (await reply).json()];

  test("takes an object, an array, JSON lines and gzip, and has written what it acknowledges", async () => {
    const sync = await open();
    const running = await sync.follow();
    const [first, ...rest] = numbered(9);

    expect((await sync.post("{}\n".repeat(500_001))).status).toBe(413);

    expect(await answer(sync.post(JSON.stringify(first, null, 2)))).toEqual([200, { received: 1, deadLettered: 0 }]);
    await sync.post(JSON.stringify(rest.slice(0, 2), null, 2));
    await sync.post(`\uFEFF${asJson(rest.slice(2, 4)).join("\r\n\r\n")}`);
    await sync.post(gzipSync(jsonLines(rest.slice(4, 7))), {
      "content-encoding": "gzip",
      authorization: `Basic ${btoa(`any:${TOKEN}`)}`,
    });
    expect(await answer(sync.post(`{"broken\n${JSON.stringify(rest[7])}`))).toMatchObject([
      200,
      { received: 2, deadLettered: 1 },
    ]);
    expect(await answer(sync.post('[\n{"n": 100},\n{"n": 101}\n'))).toMatchObject([
      400,
      { received: 1, error: expect.stringContaining("Not valid JSON") },
    ]);
    await running.kill();

    expect(byNumber(await sync.documents())).toEqual(numbered(9));
    expect((await sync.deadLetters()).map(({ raw }) => raw)).toEqual(['{"broken', '[\n{"n": 100},\n{"n": 101}\n']);
  });

  test("refuses a wrong token, and a body past the limit however it comes", async () => {
    const sync = await open();
    sync.spec.listening = { maxRequestSize: "64Ki" };
    await sync.follow();
    const large = JSON.stringify({ text: "x".repeat(2_000_000) });
    const replies = [
      sync.post("{}", { authorization: "" }),
      sync.post("{}", { authorization: "Bearer other" }),
      sync.post(large),
      sync.post(new Blob([large]).stream()),
      sync.post(gzipSync(large), { "content-encoding": "gzip" }),
      sync.post("{}", { "content-encoding": "gzip" }),
      sync.post("{}", { "content-encoding": "br" }),
    ];

    expect((await Promise.all(replies)).map(({ status }) => status)).toEqual([401, 401, 413, 413, 413, 400, 415]);
    expect(await sync.documents()).toEqual([]);
  });

  test("answers 429 while it is full, and keeps what it had taken", async () => {
    const sync = await open();
    sync.spec.batch = { maxBytes: "1Ki", concurrency: 1 };
    await sync.follow();
    const [taken, held] = [Promise.withResolvers(), Promise.withResolvers()];
    sync.proxy.on(sync.isBulk, (_, pass) => (taken.resolve(), held.promise.then(() => pass())));

    const first = sync.post(jsonLines(numbered(200)));
    await taken.promise;
    const refused = await sync.post('{"n":200}');
    expect([refused.status, refused.headers.get("retry-after")]).toEqual([429, "1"]);
    held.resolve();

    expect((await first).status).toBe(200);
    expect(byNumber(await sync.documents())).toEqual(numbered(200));
  });

  test("needs a token unless told otherwise, and takes a client certificate in its place", async () => {
    const sync = await open();
    sync.access.connection = undefined;
    expect((await sync.command("validate")).stderr).toContain(
      "spec.source.http.connection: must name a listener Connection",
    );

    const { ca, server, client } = makeCertificates();
    const tls = Object.fromEntries(["ca", "cert", "key"].map((name) => [name, secretKey("senders", name)]));
    Object.assign(sync.access, { connection: "senders", manifests: listenerConnection({ tls }, { ca, ...server }) });
    await sync.follow();
    const post = (identity) =>
      new Promise((resolve) =>
        requestSecurely(
          { host: "127.0.0.1", port: sync.port, method: "POST", ca, agent: false, ...identity },
          (reply) => resolve(reply.resume().statusCode),
        )
          .on("error", () => resolve("refused"))
          .end('{"n":1}'),
      );

    expect([await post({}), await post(client)]).toEqual(["refused", 200]);
    expect(await sync.documents()).toEqual([{ n: 1 }]);
  });

  test("told to stop, it takes the request that is still arriving, and tells its sender to connect afresh", async () => {
    const sync = await open();
    const running = await sync.follow();
    const body = new PassThrough();
    const reply = sync.post(body);
    body.write('{"n":');
    await sync.post('{"n":0}');

    running.terminate();
    await expect.poll(() => isRefused(sync.port)).toBe(true);
    body.end("1}");

    expect([(await reply).status, (await reply).headers.get("connection")]).toEqual([200, "close"]);
    await running.ended;
    expect(byNumber(await sync.documents())).toEqual([{ n: 0 }, { n: 1 }]);
  });

  test.runIf(IS_FULL_SUITE)("told to stop, it reports its last status although the server is slow", async () => {
    const sync = await open();
    const running = await sync.follow();
    const answering = Promise.withResolvers();
    // A pass counts the dead letters once there is a new one. The worker never does.
    const isOfPass = ({ url }) => /dead-letters.*_search/.test(url);
    sync.proxy.on(isOfPass, (_, pass) => answering.promise.then(() => pass()));
    await sync.post('{"n":1}\nnot JSON');

    const stopped = running.stop();
    await sleep(7000).then(answering.resolve);

    expect(await stopped).toMatchObject({ counters: { written: 1 }, deadLetters: { count: 1 } });
  });

  test("says that a deleted target cannot be filled again, and goes on", async () => {
    const sync = await open();
    const running = await sync.follow();
    await sync.post('{"n":1}');
    await sync.search.call("DELETE", `/${sync.name}`);

    expect((await sync.post('{"n":2}')).status).toBe(200);
    await running.says("What was received before cannot be read again");
    expect(await sync.documents()).toEqual([{ n: 2 }]);
  });
});

describe("Fluentd", () => {
  const open = () => openSync(bareListener("fluentd"));
  function clientFor({ port }, sharedKey, eventMode) {
    const socket = { host: "127.0.0.1", port };
    const client = new FluentClient("app", {
      eventMode,
      socket,
      ack: { ackTimeout: 60_000 },
      security: { clientHostname: "sender", sharedKey },
    });
    onTestFinished(() => client.shutdown());
    return client;
  }

  test("takes each mode of an independent client under a shared key, and has written what it acknowledges", async () => {
    const sync = await open();
    sync.spec.transforms = [{ set: { tag: "meta.tag", at: "meta.timestamp" } }];
    const running = await sync.follow();
    const stranger = clientFor(sync, "another-key");
    const refusal = new Promise((resolve) => stranger.socketOn("error", resolve));
    stranger.emit("web", { n: -1 }).catch(() => undefined);
    expect((await refusal).message).toContain("shared_key mismatch");

    for (const [position, mode] of ["Message", "Forward", "PackedForward", "CompressedPackedForward"].entries()) {
      const client = clientFor(sync, TOKEN, mode);
      await Promise.all(
        numbered(25, 25 * position).map((record) =>
          client.emit("web", record, new EventTime(1_711_848_600, 123_456_789)),
        ),
      );
    }
    await running.kill();

    expect(byNumber(await sync.documents())).toEqual(
      numbered(100).map((record) => ({ ...record, tag: "app.web", at: "2024-03-31T01:30:00.123456789Z" })),
    );
  });

  test("told to stop, it acknowledges what it has before it hangs up, and stores what was on its way", async () => {
    const sync = await open();
    sync.access.connection = undefined;
    sync.spec.listening = { allowAnonymous: true };
    const running = await sync.follow();
    const [taken, held] = [Promise.withResolvers(), Promise.withResolvers()];
    sync.proxy.on(sync.isBulk, (_, pass) => (taken.resolve(), held.promise.then(() => pass())));
    const socket = connect({ port: sync.port, host: "127.0.0.1", allowHalfOpen: true });
    const replies = Array.fromAsync(decodeMultiStream(socket.iterator({ destroyOnReturn: false })));
    socket.write(encode(["app", 0, { n: 0 }, { chunk: "c0" }]));
    await taken.promise;

    running.terminate();
    await expect.poll(() => isRefused(sync.port)).toBe(true);
    held.resolve();

    expect(await replies).toEqual([{ ack: "c0" }]);
    socket.end(encode(["app", 0, { n: 1 }]));
    await running.ended;
    expect(byNumber(await sync.documents())).toEqual([{ n: 0 }, { n: 1 }]);
  });

  test("bends no value, dead-letters a bad entry, takes a repeated chunk once, and refuses one past the limit", async () => {
    const sync = await open();
    sync.access.connection = undefined;
    sync.spec.listening = { allowAnonymous: true, maxRequestSize: "64Ki" };
    const running = await sync.follow();
    const exact = Object.defineProperty({ long: 2n ** 63n - 1n, text: Buffer.from("ação") }, "__proto__", {
      value: 1.5,
      enumerable: true,
    });
    const entries = [
      encode([1, exact], { useBigInt64: true }),
      encode([1, { text: Buffer.of(0xff) }]),
      encode([1, "text"]),
    ];
    const packed = Buffer.concat(entries);
    // As Fluentd writes it, typed as text.
    const chunk = Buffer.concat([
      Buffer.of(0x93),
      encode("app"),
      Buffer.of(0xdb, 0, 0, 0, packed.length),
      packed,
      encode({ chunk: "c1" }),
    ]);
    const socket = connect(sync.port, "127.0.0.1");
    const replies = decodeMultiStream(socket);

    socket.write(Buffer.concat([encode(null), chunk, chunk]));
    expect([(await replies.next()).value, (await replies.next()).value]).toEqual([{ ack: "c1" }, { ack: "c1" }]);
    socket.write(
      encode(["app", gzipSync(encode([1, { text: "x".repeat(100_000) }])), { chunk: "c2", compressed: "gzip" }]),
    );
    expect((await replies.next()).done).toBe(true);

    await running.says("A chunk is larger than 64.0KiB when decompressed. It was refused");
    const [{ _id }, ...others] = await sync.search.hits(sync.name);
    expect([await sync.search.text("GET", `/${sync.name}/_source/${_id}`), others]).toEqual([
      '{"long":9223372036854775807,"text":"ação","__proto__":1.5}',
      [],
    ]);
    expect(await sync.deadLetters()).toMatchObject([
      { rawBase64: Buffer.from(entries[1]).toString("base64") },
      { reason: "InvalidRecord" },
    ]);
  });
});
