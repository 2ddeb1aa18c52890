import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** The user's own feed, API or webhook. `answer` gives `{status, headers, body}`, and can be replaced. */
export async function startWebServer(answer = () => ({})) {
  const web = { answer, requests: [] };
  const server = createServer(async (incoming, outgoing) => {
    const { method, url, headers } = incoming;
    const request = {
      method,
      url,
      headers,
      query: Object.fromEntries(new URL(url, web.url).searchParams),
      body: await text(incoming),
    };
    const { status = 200, headers: replyHeaders, body } = await web.answer(request);
    web.requests.push({ ...request, status });
    outgoing.writeHead(status, replyHeaders).end(body);
  });
  // A request that met the closing of an idle connection would be sent twice, or fail.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(web, { url: `http://127.0.0.1:${server.address().port}` });
}
