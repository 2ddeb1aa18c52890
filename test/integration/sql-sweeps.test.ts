import { describe, expect, test } from "vitest";
import { BLOG, openBlog } from "../support/blog.ts";
import { inFullSuite } from "../support/suite.ts";

describe.each(["postgres", ...inFullSuite("mysql")])("from %s", (dialect) => {
  async function loaded(count = 40, spec = {}) {
    const blog = await openBlog(dialect, spec);
    await blog.seed(count);
    await blog.run();
    return blog;
  }

  /** Faults that no cursor shows. */
  async function damage(blog) {
    await blog.sql(
      "DELETE FROM posts WHERE id = 1; DELETE FROM comments WHERE post_id = 2; UPDATE comments SET post_id = 4 WHERE post_id = 3",
    );
    await blog.search.call("DELETE", `/${blog.name}/_doc/5`);
    await blog.search.call("PUT", `/${blog.name}/_doc/6`, { id: 6, title: "tampered" });
    await blog.search.call("PUT", `/${blog.name}/_doc/999`, { id: 999, title: "someone else's" });
  }

  test("repairs hard deletes, a moved child and a tampered index, and leaves another writer's document", async () => {
    const blog = await loaded();
    await damage(blog);

    const { lastSweep } = await blog.run();

    expect(await blog.indexed()).toEqual({ ...(await blog.expected()), 999: { id: 999, title: "someone else's" } });
    expect(lastSweep).toMatchObject({
      compared: 39,
      missing: 1,
      differing: 4,
      deleted: 1,
      finishTime: expect.any(String),
    });
    expect((await blog.run()).lastSweep).toMatchObject({ missing: 0, differing: 0, deleted: 0 });
  });

  test("reports a deleted index of an output, which no sweep fills again", async () => {
    const blog = await openBlog(dialect, {});
    const copy = `${blog.name}-copy`;
    const index = { connection: "search", indexExpression: `"${copy}"`, allowedIndices: [copy], action: "Create" };
    blog.spec.outputs = [{ name: "copy", index }];
    await blog.seed(5);
    await blog.run();
    await blog.search.call("DELETE", `/${copy}`);
    await blog.sql("UPDATE posts SET title = 'edited', modified_at = NOW WHERE id = 2");

    expect(await blog.run()).toMatchObject({ lastSweep: expect.anything(), deletedIndices: { count: 1 } });
  });

  test("`verify` lists the same faults, and writes nothing", async () => {
    const blog = await loaded();
    expect(await blog.command("verify")).toMatchObject({ exitCode: 0, stdout: "" });
    await damage(blog);
    blog.proxy.requests.length = 0;

    const { exitCode, stdout, stderr } = await blog.command("verify");

    const findings = [
      "differing 2 (in comments)",
      "differing 3 (in comments)",
      "differing 4 (in comments)",
      "differing 6 (in title, author, comments, tags)",
      "extra 1",
      "extra 999 (not written by this sync)",
      "missing 5",
    ];
    expect(stdout.trim().split("\n").sort()).toEqual(findings);
    expect({ exitCode, stderr }).toEqual({
      exitCode: 1,
      stderr: expect.stringContaining("39 documents; 1 missing, 2 extra, 4 differing"),
    });
    expect(blog.proxy.requests.filter(({ method, url }) => method === "PUT" || url.includes("_bulk"))).toEqual([]);

    await blog.run();
    expect((await blog.command("verify", "--ignore-foreign")).exitCode).toBe(0);
  });

  test.for([3, 40])(
    "stalls when the query suddenly gives none of %i documents, and recovers when the rows return",
    async (count) => {
      const blog = await loaded(count);
      const before = await blog.indexed();
      await blog.sql("UPDATE posts SET published = 0, modified_at = NOW");

      expect((await blog.runToFailure()).ready).toMatchObject({
        reason: "DeletionNeedsApproval",
        message: expect.stringContaining(`${count} of the ${count}`),
      });
      expect(await blog.indexed()).toEqual(before);

      await blog.sql("UPDATE posts SET published = 1");
      expect((await blog.run()).lastSweep.deleted).toBe(0);
    },
  );

  test("deletes past the share only with the token, which works once and for no more than was approved", async () => {
    const blog = await loaded(200);
    const tokenAsked = async () => /approveDeletes to "(.*?)"/.exec((await blog.runToFailure()).ready.message)[1];
    await blog.sql("DELETE FROM posts WHERE id <= 60");
    blog.spec.reconcile = { approveDeletes: await tokenAsked() };
    await blog.sql("DELETE FROM posts WHERE id <= 150");

    blog.spec.reconcile = { approveDeletes: await tokenAsked() };
    expect(await blog.documents()).toHaveLength(200);
    await blog.run();
    expect(await blog.documents()).toHaveLength(50);

    await blog.sql("DELETE FROM posts WHERE id <= 190");
    expect(await tokenAsked()).not.toBe(blog.spec.reconcile.approveDeletes);
    expect(await blog.documents()).toHaveLength(50);
  });

  test("resumes a sweep that was killed, rather than begin it again", async () => {
    const blog = await loaded(300, { batch: { maxRecords: 50 } });
    await blog.sql("UPDATE posts SET title = 'silently changed'; DELETE FROM posts WHERE id = 300");
    const doomed = blog.start();
    await blog.proxy.onNth(4, blog.isBulk, () => doomed.kill().then(() => undefined));

    const { lastSweep } = await blog.run();

    expect(await blog.indexed()).toEqual(await blog.expected());
    expect(lastSweep).toMatchObject({ compared: 299, differing: 299, deleted: 1 });
  });

  test("tries a rejected row again once the mappings have changed", async () => {
    const blog = await openBlog(dialect, { transforms: [{ set: { extra: "1" }, when: "doc.id == 3" }] });
    const properties = {
      id: { type: "long" },
      ...Object.fromEntries(["title", "author", "comments", "tags"].map((name) => [name, { type: "text" }])),
    };
    await blog.search.call("PUT", `/${blog.name}`, { mappings: { dynamic: "strict", properties } });
    await blog.seed(10);
    await blog.run();
    expect((await blog.run()).counters).toMatchObject({ written: 9, deadLettered: 1 });

    await blog.search.call("PUT", `/${blog.name}/_mapping`, { properties: { extra: { type: "long" } } });
    await blog.run();

    expect((await blog.indexed())[3].extra).toBe(1);
    expect(await blog.deadLetters()).toEqual([]);
  });

  test("keeps a table current by sweeps alone when there are no changes", async () => {
    const blog = await loaded(10, { source: { changes: [] }, reconcile: { interval: "500ms" } });
    await blog.follow();

    await blog.sql(
      "INSERT INTO posts (id, author_id) VALUES (11, 1); UPDATE posts SET title = 'x' WHERE id = 2; DELETE FROM posts WHERE id = 3",
    );

    await blog.converges();
  });

  test("deletes nothing of another sync that shares its index and its table", async () => {
    const half = (parity) => ({ source: { query: BLOG.query.replace("p.published = 1", `p.id % 2 = ${parity}`) } });
    const blog = await loaded(40, half(0));
    blog.spec = half(1);
    await blog.start(["--once", "--installation=other"]).succeeds();
    await blog.sql("UPDATE posts SET modified_at = NOW WHERE id <= 10");

    blog.spec = half(0);
    await blog.run();

    expect(await blog.indexed()).toEqual(await blog.expected());
  });

  test("follows a change of key without deleting the documents that keep their ids", async () => {
    const source = { query: "SELECT id, id AS same FROM posts", fold: {}, changes: [] };
    const blog = await loaded(20, { source, reconcile: { maxDeletePercent: 100 } });

    blog.spec.source = { ...source, key: ["same"] };
    await blog.run();

    expect(await blog.documents()).toHaveLength(20);
  });

  test("leaves the old index alone when the target changes", async () => {
    const blog = await loaded(20);
    blog.spec.target = { index: `${blog.name}-next` };

    await blog.run();

    expect(await blog.search.byId(`${blog.name}-next`)).toEqual(await blog.indexed());
    expect(await blog.documents()).toHaveLength(20);
  });
});
