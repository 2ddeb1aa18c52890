// Sweeps are off here, so each change must come by a poll.
import { describe, expect, onTestFinished, test } from "vitest";
import { startPostgresReplica } from "../stack/databases.ts";
import { stopServer } from "../stack/processes.ts";
import { BLOG, LONG_AGO, openBlog, outlastMargin } from "../support/blog.ts";
import { counters } from "../support/manifests.ts";
import { inFullSuite } from "../support/suite.ts";

const retitle = (id, title, time = "NOW") =>
  `UPDATE posts SET title = '${title}', modified_at = ${time} WHERE id = ${id}`;
const stopped = (running) => (running.signal("SIGINT"), running.succeeds());

async function seeded(dialect, source, count = 10) {
  const blog = await openBlog(dialect);
  blog.spec.source = source;
  await blog.seed(count);
  return blog;
}

describe.each(["postgres", ...inFullSuite("mysql")])("from %s", (dialect) => {
  test("follows an insert, an edit to any of the tables, and a parent that leaves the query", async () => {
    const blog = await seeded(dialect);
    await blog.follow();

    for (const change of [
      "INSERT INTO posts (id, author_id, title) VALUES (11, 1, 'new')",
      retitle(1, "once"),
      "UPDATE comments SET body = 'edited', modified_at = NOW WHERE id = 5",
      "INSERT INTO tags (post_id, tag) VALUES (3, 'x'), (3, 'y')",
      "UPDATE authors SET name = 'renamed', modified_at = NOW WHERE id = 2",
      "UPDATE posts SET published = 0, modified_at = NOW WHERE id = 4",
      "UPDATE posts SET published = 1, modified_at = NOW WHERE id = 4",
    ]) {
      await blog.sql(change);
      await blog.converges();
    }
  });

  test("writes a changed document once, however often the overlap is read again", async () => {
    const blog = await seeded(dialect, { overlap: "3s" });
    const running = await blog.follow();
    await blog.sql(`${retitle(1, "changed")}; ${retitle(2, "post 2")}`);
    await blog.converges();
    await outlastMargin();
    await stopped(running);

    const result = await blog.run();

    expect(result.counters).toEqual(counters({ read: 11, written: 11 }));
    expect(result.cursors[0]).toMatchObject({
      name: "posts",
      lagSeconds: 0,
      value: expect.stringMatching(/^20\d\d-.* \d\d:\d\d:\d\d\.\d+/),
      settled: result.cursors[0].value,
    });
  });

  test.for(["stays up", "is restarted"])(
    "delivers a transaction that commits after later rows were read, when the worker %s",
    async (fate) => {
      const blog = await seeded(dialect);
      const running = await blog.follow();
      const slow = await blog.session();
      await slow(`BEGIN; ${retitle(1, "late")}`);
      await outlastMargin();
      await blog.sql(retitle(2, "prompt"));
      await blog.converges();
      await outlastMargin();
      if (fate === "is restarted") await running.kill().then(blog.follow);

      await slow("COMMIT");

      await expect.poll(async () => (await blog.indexed())[1].title).toBe("late");
    },
  );

  test("counts a change once when killed between its write and its checkpoint", async () => {
    const blog = await seeded(dialect);
    const running = await blog.follow();
    const killed = blog.proxy.onNth(1, blog.isBulk, (_, pass) =>
      pass()
        .then(() => running.kill())
        .then(() => undefined),
    );
    await blog.sql(retitle(1, "changed"));
    await killed;

    expect((await blog.run()).counters).toEqual(counters({ read: 11, written: 11 }));
  });

  test("skips none of more rows with one cursor value than fit a page, and does not read them again", async () => {
    const blog = await openBlog(dialect);
    await blog.seed(21_000, () => 0);
    await blog.run();
    await blog.sql("UPDATE posts SET title = 'all', modified_at = '2021-01-01 00:00:00.000001'");

    expect((await blog.run()).counters.written).toBe(42_000);
    expect(await blog.indexed()).toEqual(await blog.expected());

    blog.proxy.requests.length = 0;
    await blog.sql(retitle(1, "a microsecond later", "'2021-01-01 00:00:00.000002'"));
    expect((await blog.run()).counters.written).toBe(42_001);
    expect(blog.proxy.requests.filter(({ url }) => url === "/_mget").length).toBeLessThan(20);
  });

  test("delivers rows whose cursor is null or in the future, and those after them", async () => {
    const blog = await seeded(dialect);
    await blog.follow();

    await blog.sql(
      `INSERT INTO posts VALUES (11, 1, 'no cursor', 1, NULL); ${retitle(1, "future", "'2037-01-01 00:00:00'")}`,
    );
    await blog.converges();
    await outlastMargin();
    await blog.sql(retitle(2, "present"));
    await blog.converges();
  });

  test("delivers a row that is written again with the same cursor value", async () => {
    const blog = await seeded(dialect, { overlap: "5s" });
    await blog.follow();
    // On a slow machine the second write misses the overlap. PostgreSQL then still shows that its transaction was open.
    const slow = await blog.session();
    await slow("BEGIN");
    await blog.sql(retitle(1, "first"));
    await blog.converges();
    await outlastMargin();

    await slow(`${retitle(1, "second", "modified_at")}; COMMIT`);

    await blog.converges();
  });

  test("follows an integer cursor, catching a late commit within the overlap", async () => {
    const blog = await seeded(dialect, { changes: [{ table: "comments", key: ["post_id"], cursor: "id" }] });
    const running = await blog.follow();
    const slow = await blog.session();
    await slow("BEGIN; INSERT INTO comments (id, post_id, body) VALUES (100, 1, 'late')");
    await blog.sql("INSERT INTO comments (id, post_id, body) VALUES (101, 2, 'prompt')");
    await blog.converges();
    await slow("COMMIT");
    await blog.converges();
    await stopped(running);

    blog.spec.source.overlap = "1ms";
    await blog.run();
    expect((await blog.run()).cursors).toMatchObject([{ value: "101", settled: "101", guarantee: "Overlap" }]);
  });

  test("follows a cursor in local time, west of UTC", async () => {
    const blog = await seeded(dialect, {
      timeZone: "America/Sao_Paulo",
      changes: [{ table: "posts", key: ["id"], cursor: "local_at" }],
    });
    const localNow = () => `'${new Date(Date.now() - 3 * 3_600_000).toISOString().slice(0, -1).replace("T", " ")}'`;
    await blog.sql(
      `ALTER TABLE posts ADD local_at ${dialect === "postgres" ? "timestamp" : "datetime(6)"} DEFAULT '${LONG_AGO}'`,
    );
    await blog.follow();
    const slow = await blog.session();
    await slow("BEGIN");
    await slow(`UPDATE posts SET title = 'late', local_at = ${localNow()} WHERE id = 1`);
    await blog.sql(`UPDATE posts SET title = 'prompt', local_at = ${localNow()} WHERE id = 2`);
    await blog.converges();

    await slow("COMMIT");

    await blog.converges();
  });

  test("moves a document whose id or routing changes, and deletes it by the address that it was written to", async () => {
    const blog = await seeded(dialect, {}, 3);
    blog.spec.target = { idExpression: "doc.title", routingExpression: "doc.author" };
    await blog.search.call("PUT", `/${blog.name}`, { settings: { number_of_shards: 5 } });
    await blog.run();
    await blog.sql(`${retitle(1, "moved")}; ${retitle(2, "post 3")}; UPDATE posts SET author_id = 2 WHERE id = 2;
      UPDATE posts SET published = 0, modified_at = NOW WHERE id = 3`);

    await blog.run();

    expect(await blog.search.hits(blog.name)).toMatchObject([
      { _id: "moved", _source: { id: 1 } },
      { _id: "post 3", _routing: "second", _source: { id: 2 } },
    ]);
  });

  test("dead-letters a bad row once, keeps its last good document, and withdraws the dead letter when it is mended", async () => {
    const blog = await seeded(dialect);
    blog.spec = { transforms: [{ set: { words: 'doc.title.split(" ")[1]' } }] };
    await blog.run();
    await blog.sql(retitle(1, "oneword"));
    await blog.run();

    expect((await blog.run()).counters).toEqual(counters({ read: 11, written: 10, deadLettered: 1 }));
    expect((await blog.indexed())[1].title).toBe("post 1");

    await blog.sql(retitle(1, "two words"));
    await blog.run();
    expect((await blog.indexed())[1].words).toBe("words");
    expect(await blog.deadLetters()).toEqual([]);
  });
});

describe("the guarantee", () => {
  const guaranteeOf = async (blog) =>
    (await blog.run()).cursors.map(({ guarantee, message }) => `${guarantee}: ${message}`);
  const POSTS_ONLY = { changes: BLOG.changes.slice(0, 1) };

  test("on PostgreSQL is that no cursor settles past an open or a prepared transaction", async () => {
    const blog = await seeded("postgres", POSTS_ONLY);
    await blog.run();
    const slow = await blog.session();
    await slow(`BEGIN; ${retitle(1, "late")}`);
    await blog.sql(retitle(2, "prompt"));
    await outlastMargin();

    for (const step of [`PREPARE TRANSACTION '${blog.name}'`, `COMMIT PREPARED '${blog.name}'`]) {
      const [{ value, settled, guarantee }] = (await blog.run()).cursors;
      expect({ guarantee, settled: settled.slice(0, 19), isAhead: value > settled }).toEqual({
        guarantee: "OpenTransactions",
        settled: LONG_AGO,
        isAhead: true,
      });
      await slow(step);
    }

    const [cursor] = (await blog.run()).cursors;
    expect(cursor.settled).toBe(cursor.value);
    expect(await blog.indexed()).toEqual(await blog.expected());
  });

  test("is an overlap on MySQL", async () => {
    expect(await guaranteeOf(await seeded("mysql", POSTS_ONLY))).toEqual([
      expect.stringMatching(/^Overlap: .*60s.*MySQL/),
    ]);
  });

  test("is an overlap for a PostgreSQL user who cannot see other sessions", async () => {
    const blog = await seeded("postgres", POSTS_ONLY);
    blog.access.options.username = "blind";

    expect(await guaranteeOf(blog)).toEqual([expect.stringMatching(/^Overlap: .*pg_read_all_stats/)]);
  });

  test("is an overlap on a PostgreSQL replica, which catches a late commit", async () => {
    const blog = await seeded("postgres", POSTS_ONLY);
    onTestFinished(() => stopServer(blog.name));
    blog.access.server = await startPostgresReplica(blog.name, blog.access.server);
    const slow = await blog.session();
    await slow(`BEGIN; ${retitle(1, "late")}`);
    await blog.sql(retitle(2, "prompt"));
    await outlastMargin();
    expect(await guaranteeOf(blog)).toEqual([expect.stringMatching(/^Overlap: .*replica/)]);

    await slow("COMMIT");

    await blog.follow();
    await blog.converges();
  });
});
