import { once } from "node:events";
import { connect, createServer } from "node:net";

/** Passes bytes on, but cuts the first few connections once the server has sent so many. */
export async function startTcpProxy({ host, port }, { cutAfterBytes, times, how }) {
  let cuts = 0;
  const server = createServer((client) => {
    const upstream = connect(port, host);
    let passed = 0;
    for (const socket of [client, upstream]) socket.on("error", () => undefined);
    client.on("close", () => upstream.destroy()).pipe(upstream);
    upstream.on("end", () => client.end());
    upstream.on("data", (chunk) => {
      if (cuts === times || (passed += chunk.length) < cutAfterBytes) return client.write(chunk);
      cuts++;
      upstream.destroy();
      return how === "resets" ? client.resetAndDestroy() : client.end(chunk.subarray(0, chunk.length >> 1));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: server.address().port, cuts: () => cuts, [Symbol.dispose]: () => server.close() };
}
