import { expect, onTestFinished, test } from "vitest";
import { connectPostgres, startPgBouncer } from "../stack/databases.ts";
import { stopServer } from "../stack/processes.ts";
import { BLOG, openBlog, outlastMargin } from "../support/blog.ts";
import { sqlSource } from "../support/sql-source.ts";
import { openSync } from "../support/sync.ts";

test("delivers a late commit by a writer that shares a pool with the sync", async () => {
  const blog = await openBlog("postgres");
  blog.spec.source = { changes: BLOG.changes.slice(0, 1) };
  await blog.seed(10);
  onTestFinished(() => stopServer(blog.name));
  blog.access.server = await startPgBouncer(blog.name, blog.access.server, 2);
  await blog.run();

  // It gets the pool's one connection, which the sync has just used.
  const slow = await connectPostgres(blog.access.server, blog.name, "etl");
  onTestFinished(() => slow.end());
  await slow.query("BEGIN; UPDATE posts SET title = 'late', modified_at = now() WHERE id = 1");
  await outlastMargin();
  await blog.sql("UPDATE posts SET title = 'prompt', modified_at = now() WHERE id = 2");
  await outlastMargin();
  expect((await blog.run()).cursors).toMatchObject([{ guarantee: "OpenTransactions" }]);
  await slow.query("COMMIT");

  await blog.run();

  expect((await blog.indexed())[1].title).toBe("late");
});

test("follows through a pool of one connection, and neither leaves settings on it nor trusts those that others left", async () => {
  const source = {
    query: "SELECT * FROM notes",
    key: ["id"],
    changes: [{ table: "notes", key: ["id"], cursor: "at" }],
  };
  const schema =
    "CREATE TABLE notes (id int PRIMARY KEY, scan bytea, span interval, ratio float8, at TIME DEFAULT NOW)";
  const sync = await openSync(sqlSource("postgres", schema, source));
  onTestFinished(() => stopServer(sync.name));
  sync.access.server = await startPgBouncer(sync.name, sync.access.server, 1);
  sync.spec = { reconcile: { enabled: false } };
  const running = await sync.follow();

  // In session mode this would wait for as long as the sync runs.
  const other = await connectPostgres(sync.access.server, sync.name, "etl");
  onTestFinished(() => other.end());
  await other.query("SET bytea_output = escape; SET IntervalStyle = postgres_verbose; SET extra_float_digits = -10");
  await other.query("INSERT INTO notes VALUES (1, '\\x00ff', '36 hours', 0.30000000000000004)");

  await expect.poll(sync.documents).toMatchObject([{ scan: "AP8=", span: "PT36H", ratio: 0.30000000000000004 }]);
  const settings = ["bytea_output", "jit", "transaction_read_only"].map((name) => `current_setting('${name}')`);
  const { rows } = await other.query({ text: `SELECT ${settings}`, rowMode: "array" });
  expect(rows).toEqual([["escape", "on", "off"]]);
  await running.stop();
});
