import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { feedSource } from "../support/feed-source.ts";
import { counters, numbered, secretKey } from "../support/manifests.ts";
import { openSync } from "../support/sync.ts";
import { startWebServer } from "../support/web-server.ts";

const story = (n) =>
  `<item><title>Notícia ${n} | Santos</title><link>https://noticias.example/${n}</link><description><![CDATA[<p>Ação</p>]]></description><category>porto</category><pubDate>Sun, 31 Mar 2024 01:30:00 -0300</pubDate></item>`;
const rss = (...numbers) =>
  Buffer.from(
    `<?xml version="1.0" encoding="ISO-8859-1"?><rss version="2.0"><channel><title>t</title>${numbers.map(story).join("")}</channel></rss>`,
    "latin1",
  );

test("reads on past an empty page, and rests although each reply has a new cursor", async () => {
  const sync = await openSync(feedSource);
  const pages = [[{ n: 0 }], [], [{ n: 1 }]];
  sync.web.answer = ({ query: { after = 0 } }) => ({
    body: JSON.stringify({ next: Number(after) + 1, items: pages[after] ?? [] }),
  });
  sync.spec.feed = { json: { items: "items", cursor: { parameter: "after", fromReply: "next" } } };

  expect((await sync.run()).counters.written).toBe(2);

  expect(sync.web.requests).toHaveLength(pages.length + 100);

  sync.spec.feed.interval = "1h";
  sync.web.requests.length = 0;
  const running = await sync.follow();
  await expect.poll(() => sync.web.requests).toHaveLength(3);
  await running.stop();
  expect(sync.web.requests).toHaveLength(3);
});

test("asks conditionally, and delivers no item twice, even one that leaves the feed and returns", async () => {
  const sync = await openSync(feedSource);
  const publish = (...numbers) => {
    const etag = `"${numbers}"`;
    sync.web.answer = ({ headers }) =>
      headers["if-none-match"] === etag ? { status: 304 } : { headers: { etag }, body: rss(...numbers) };
  };
  publish(2, 1);
  await sync.run();
  await sync.run();
  expect(sync.web.requests.map(({ status }) => status)).toEqual([200, 304]);

  publish(3, 2);
  const running = await sync.follow();
  publish(4, 1, 3);
  await expect.poll(async () => (await sync.documents()).length).toBe(4);

  expect((await running.stop()).counters).toEqual(counters({ read: 4, written: 4 }));
  expect(await sync.documents()).toContainEqual({
    id: expect.any(String),
    title: "Notícia 1 | Santos",
    description: "<p>Ação</p>",
    link: "https://noticias.example/1",
    category: "porto",
    categories: ["porto"],
    published: "2024-03-31T04:30:00Z",
  });
});

test("reads gzipped Atom behind a redirect, follows none to another server, and names a page that is no feed", async () => {
  const sync = await openSync(feedSource);
  const other = await startWebServer();
  const atom = `<feed xmlns="http://www.w3.org/2005/Atom"><title>t</title><id>f</id><entry><id>urn:1</id><title>One</title><link href="https://a.example/1"/><summary>S</summary><updated>2024-01-01T00:00:00Z</updated><author><name>Desk</name></author></entry></feed>`;
  const pages = {
    "/old": { status: 301, headers: { location: "/atom" } },
    "/atom": { headers: { "content-encoding": "gzip" }, body: gzipSync(atom) },
    "/away": { status: 302, headers: { location: other.url } },
    "/page": { body: "<html><body>Hello</body></html>" },
  };
  sync.web.answer = ({ url }) => pages[url];
  const from = (path) => Object.assign(sync, { spec: { feed: { path } } });

  await from("old").run();
  expect(await sync.documents()).toMatchObject([
    { id: "urn:1", title: "One", link: "https://a.example/1", description: "S", author: "Desk" },
  ]);
  expect((await from("/away").runToFailure()).ready.reason).toBe("WrongServer");
  expect(other.requests).toEqual([]);
  expect((await from("/page").runToFailure()).ready.reason).toBe("FeedUnreadable");
  expect((await from("/a/%2E%2E/admin").command("validate")).stderr).toContain(
    "spec.source.feed.path: must be a path below",
  );
});

test("pages through a JSON API with a token and a cursor, and lets a changed item replace its document", async () => {
  const sync = await openSync(feedSource);
  const items = numbered(25).map(({ n }) => ({ key: `k${n}`, seq: n + 1 }));
  sync.web.answer = ({ headers, query }) =>
    headers["x-api-key"] === "api-token" && query.kind === "post"
      ? {
          body: JSON.stringify({ data: { items: items.filter(({ seq }) => seq >= Number(query.since)).slice(0, 10) } }),
        }
      : { status: 401 };
  sync.spec.feed = {
    path: "/v1/events?kind=post",
    json: { items: "data.items", id: "key", cursor: { parameter: "since", fromItems: "seq", initial: "0" } },
  };
  expect((await sync.runToFailure()).ready.reason).toBe("AuthenticationFailed");

  Object.assign(sync.access.http, { token: secretKey("api", "token"), tokenHeader: "X-Api-Key" });
  expect(await sync.run()).toMatchObject({ counters: { read: 25 }, cursors: [{ name: "feed", value: "25" }] });
  items.push({ key: "k0", seq: 26 }, { seq: 27 });

  expect((await sync.run()).counters).toEqual(counters({ read: 27, written: 26, deadLettered: 1 }));
  expect((await sync.documents()).map(({ seq }) => seq).sort((first, second) => first - second)).toEqual(
    numbered(25, 2).map(({ n }) => n),
  );
});
