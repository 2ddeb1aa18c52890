// The network between the product and one server. It passes bytes, so TLS goes through it untouched.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";

export async function startLink({ hostname, port }, listenOn = { host: "127.0.0.1", port: 0 }) {
  const sockets = new Set();
  const link = {
    isSevered: false,
    slowUntil: 0,
    /** Requests still arrive, but no reply does. */
    deafUntil: 0,
    cut() {
      for (const socket of sockets) socket.destroy();
    },
  };

  async function pass(from, to, isReply) {
    for await (const chunk of from.iterator({ destroyOnReturn: false })) {
      if (Date.now() < link.slowUntil) await sleep(150);
      if (isReply && Date.now() < link.deafUntil) throw new Error("The reply is lost.");
      if (!to.write(chunk)) await once(to, "drain");
    }
    to.end();
  }

  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    if (link.isSevered) return void client.destroy();
    const upstream = connect({ port, host: hostname, allowHalfOpen: true, noDelay: true });
    const end = () => [client, upstream].forEach((socket) => socket.destroy());
    for (const socket of [client, upstream]) {
      sockets.add(socket.on("error", end).on("close", () => sockets.delete(socket)));
    }
    Promise.all([pass(client, upstream, false), pass(upstream, client, true)]).catch(end);
  });
  await once(server.listen(listenOn), "listening");
  onTestFinished(() => (server.close(), link.cut()));
  return Object.assign(link, { port: server.address().port });
}
