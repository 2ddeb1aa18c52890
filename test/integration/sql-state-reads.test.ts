// How much a JdbcSync asks of the search server.
import { expect, test } from "vitest";
import { sqlSource } from "../support/sql-source.ts";
import { openSync } from "../support/sync.ts";

const SCHEMA = `CREATE TABLE t (id int PRIMARY KEY, title text, unused text, modified_at TIME DEFAULT '2020-01-01');
  INSERT INTO t (id, title) SELECT n, 'title ' || n FROM generate_series(1, 4000) AS n`;
const SOURCE = {
  query: "SELECT id, title FROM t",
  key: ["id"],
  changes: [{ table: "t", key: ["id"], cursor: "modified_at" }],
};

async function loaded(spec) {
  const sync = Object.assign(await openSync(sqlSource("postgres", SCHEMA, SOURCE)), { spec });
  await sync.run();
  const replies = [];
  sync.proxy.on(
    ({ url }) => /_search|_mget/.test(url),
    async ({ url }, pass) => {
      const reply = await pass();
      replies.push({ url, text: reply.body.toString() });
      return reply;
    },
  );
  const documentsRead = () => replies.splice(0).flatMap(({ text }) => text.match(/"title":/g) ?? []).length;
  return Object.assign(sync, { replies, documentsRead });
}

test.for(["Index", "Create"])(
  "under %s, a sweep reads only the documents of rows that have changed since the last",
  async (action) => {
    const sync = await loaded({ target: { action } });
    await sync.sql("UPDATE t SET title = 'unseen' WHERE id IN (7, 3000)");
    expect((await sync.run()).lastSweep).toMatchObject({ compared: 4000, differing: action === "Index" ? 2 : 0 });
    expect(sync.documentsRead()).toBe(2);
    await sync.run();
    sync.documentsRead();

    await sync.search.call("DELETE", `/${sync.name}/_doc/9`);
    expect((await sync.run()).lastSweep).toMatchObject({ compared: 4000, missing: 1, differing: 0 });
    expect(sync.documentsRead()).toBe(0);
  },
);

test("a scattered update reads under 3 kB of state, and not its document", async () => {
  const sync = await loaded({ reconcile: { enabled: false } });
  await sync.run();
  sync.replies.length = 0;
  await sync.sql("UPDATE t SET title = 'edited', modified_at = NOW WHERE id % 200 = 0");

  expect((await sync.run()).counters.written).toBe(4020);

  const pages = sync.replies.filter(({ url }) => url.includes("tributary-state") && url.includes("_search"));
  expect(pages.map(({ text }) => text).join("").length / 20).toBeLessThan(3000);
  expect(sync.documentsRead()).toBe(0);
});

test("a row that has just come is found in the key index with no refresh, and so deleted when it goes", async () => {
  const source = { query: "SELECT id, title FROM t WHERE title <> 'gone'" };
  const sync = await loaded({ source, reconcile: { enabled: false } });
  await sync.follow();
  const titleOf = async (id) => (await sync.search.byId(sync.name))[id]?.title;
  await sync.sql("UPDATE t SET title = 'edited', modified_at = NOW WHERE id = 1");
  await expect.poll(() => titleOf(1)).toBe("edited");
  sync.proxy.requests.length = 0;

  await sync.sql("INSERT INTO t VALUES (5000, 'new', '', NOW)");
  await expect.poll(() => titleOf(5000)).toBe("new");
  await sync.sql("UPDATE t SET title = 'gone', modified_at = NOW WHERE id = 5000");
  await expect.poll(() => titleOf(5000)).toBeUndefined();

  expect(sync.proxy.requests.filter(({ url }) => url.includes("tributary-state") && url.includes("_refresh"))).toEqual(
    [],
  );
});
