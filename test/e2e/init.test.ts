import { expect, test } from "vitest";
import { openNamespace } from "../support/cluster.ts";
import { openInitDatabase } from "../support/init.ts";

const SCHEMA = `CREATE TABLE posts (id int PRIMARY KEY, title text);
  CREATE TABLE post_notes (id int PRIMARY KEY, post_id int REFERENCES posts, body text);
  INSERT INTO posts VALUES (1, 'first')`;

test("`init` and `kubectl apply` give an index that stays fresh", async () => {
  const blog = await openInitDatabase("postgres", SCHEMA, "follower");
  const namespace = await openNamespace();
  const { files } = await blog.init(blog.url, "--table", "posts");

  await namespace.kubectl("apply", ...files);
  await namespace.reaches("JdbcSync", "CaughtUp", `${blog.prefix}posts`);
  await blog.sql("INSERT INTO post_notes VALUES (1, 1, 'later')");

  const post = { id: 1, title: "first", post_notes: [{ id: 1, body: "later" }] };
  await expect.poll(() => blog.documents("posts")).toEqual({ 1: post });
});
