// Brokers that are old or keep dropping the connection, senders of bad records, and a sync that is suspended.
import { encode } from "@msgpack/msgpack";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { readStack } from "../stack/stack.ts";
import { amqpSource } from "../support/amqp-source.ts";
import { kafkaConnection, kafkaSource } from "../support/kafka-source.ts";
import { bareListener } from "../support/listener-source.ts";
import { byNumber, numbered } from "../support/manifests.ts";
import { openSync } from "../support/sync.ts";
import { startTcpProxy } from "../support/tcp-proxy.ts";

function eachFrame(socket, handle) {
  let rest = Buffer.alloc(0);
  socket.on("data", (chunk) => {
    for (rest = Buffer.concat([rest, chunk]); rest.length >= 4 && rest.length >= 4 + rest.readInt32BE();) {
      const frame = rest.subarray(0, 4 + rest.readInt32BE());
      rest = rest.subarray(frame.length);
      handle(frame);
    }
  });
}

/** Makes the real broker offer only versions up to `newest`, by API key, and hang up on a newer one. */
async function startOlderBroker(newest) {
  const [host, port] = readStack().kafka.plain.split(":");
  const addressOf = (number) => Buffer.concat([Buffer.from(host), Buffer.of(0, 0, number >> 8, number & 255)]);
  const server = createServer((client) => {
    const [upstream, keys] = [connect(Number(port), host), []];
    for (const socket of [client, upstream]) socket.on("error", () => undefined);
    client.on("close", () => upstream.destroy());
    eachFrame(client, (frame) => {
      keys.push(frame.readInt16BE(4));
      if (frame.readInt16BE(6) > newest[keys.at(-1)]) client.destroy();
      else upstream.write(frame);
    });
    eachFrame(upstream, (frame) => {
      // An ApiVersions reply lists each key with its oldest and its newest version.
      for (let left = keys.shift() === 18 ? frame.readInt32BE(10) : 0, at = 14; left > 0; left--, at += 6) {
        frame.writeInt16BE(newest[frame.readInt16BE(at)] ?? frame.readInt16BE(at + 4), at + 4);
      }
      const advertised = frame.indexOf(addressOf(Number(port)));
      if (advertised >= 0) addressOf(server.address().port).copy(frame, advertised);
      client.write(frame);
    });
  });
  await once(server.listen(0, host), "listening");
  onTestFinished(() => void server.close());
  return `${host}:${server.address().port}`;
}

test("reads from a broker that has only older versions of each request, and shows the lag while suspended", async () => {
  const sync = await openSync(kafkaSource);
  const newest = { 2: 2, 3: 10, 8: 7, 9: 5, 10: 2, 11: 5, 12: 3, 13: 3, 14: 3, 69: -1 };
  sync.access.manifests = [kafkaConnection({ brokers: [await startOlderBroker(newest)] })];
  await sync.produce(asJson(numbered(10)));

  await sync.run();

  expect(byNumber(await sync.documents())).toEqual(numbered(10));
  expect(await sync.committed()).toMatchObject([{ offset: "10" }]);

  await sync.produce(asJson(numbered(7)));
  sync.spec.suspend = true;
  expect(await sync.start().result()).toMatchObject({ lag: 7, ready: { reason: "Suspended" } });
});

/** A sync from a quorum queue, whose first few connections break once they have carried some messages. */
async function openQuorumQueue({ deliveryLimit, cuts }) {
  const sync = await openSync(amqpSource);
  const settings = { "x-queue-type": "quorum", "x-delivery-limit": deliveryLimit };
  await sync.channel.deleteQueue(sync.name);
  await sync.channel.assertQueue(sync.name, { arguments: settings });
  const { hostname: host, port } = new URL(sync.access.server.url);
  const link = await startTcpProxy({ host, port }, { cutAfterBytes: 3000, times: cuts, how: "resets" });
  onTestFinished(() => void link[Symbol.dispose]());
  sync.access.server.url = `amqp://127.0.0.1:${link.port}`;
  return Object.assign(sync, { cuts: link.cuts });
}

test("loses nothing to a quorum queue's delivery limit while the connection keeps breaking", async () => {
  const sync = await openQuorumQueue({ deliveryLimit: 2, cuts: 4 });
  sync.spec.batch = { maxWait: "10ms" };
  await sync.produce(asJson(numbered(100)));

  const running = sync.start([]);

  await expect.poll(async () => byNumber(await sync.documents())).toEqual(numbered(100));
  // Messages that were written, but whose acknowledgement was lost, may still wait in the queue.
  await expect.poll(sync.queued).toBe(0);
  await running.stop();
  expect(sync.cuts()).toBe(4);

  await sync.produce(["{}", "{}"]);
  await expect.poll(sync.queued).toBe(2);
  sync.spec.suspend = true;
  expect((await sync.start().result()).lag).toBe(2);
});

test("uses up no delivery of a quorum queue while it raises its prefetch again", async () => {
  const sync = await openQuorumQueue({ deliveryLimit: 1, cuts: 1 });
  sync.spec.batch = { maxWait: "10ms", maxRecords: 20 };
  await sync.produce(asJson(numbered(1000)));

  const running = sync.start([]);

  await expect.poll(() => sync.documents()).toHaveLength(1000);
  await running.stop();
  expect(sync.cuts()).toBe(1);
});

test("answers bad requests with 400, and goes on for other senders", async () => {
  const sync = await openSync(bareListener("http"));
  await sync.search.call("PUT", `/${sync.name}`, { mappings: { properties: { n: { type: "long" } } } });
  await sync.follow();

  for (const body of [...Array(5).fill("not json"), ...Array(5).fill('{"n":"many"}')]) {
    expect((await sync.post(body)).status).toBe(400);
  }

  expect((await sync.post('{"n":1}')).status).toBe(200);
  expect(await sync.documents()).toEqual([{ n: 1 }]);
  expect(await sync.deadLetters()).toHaveLength(10);
});

test("goes on after a Fluentd chunk of bad entries", async () => {
  const sync = await openSync(bareListener("fluentd"));
  sync.access.connection = undefined;
  sync.spec.listening = { allowAnonymous: true };
  await sync.follow();
  const socket = connect(sync.port, "127.0.0.1");
  onTestFinished(() => void socket.destroy());

  for (const entries of [Array(10).fill([0, "no record"]), [[0, { n: 1 }]]]) {
    socket.write(encode(["app", entries, { chunk: `of-${entries.length}` }]));
    await once(socket, "data");
  }

  expect(await sync.documents()).toEqual([{ n: 1 }]);
  expect(await sync.deadLetters()).toHaveLength(10);
});
