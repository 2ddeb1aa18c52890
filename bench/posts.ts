// The database of the SQL benchmarks: posts, each with an author and five comments.
import { range } from "../src/core/collections.ts";
import { createDatabase, jdbcConnection } from "../test/support/database.ts";
import { syncInto } from "./loads.ts";
import { RECORDS } from "./measure.ts";

export const PARENTS = RECORDS / 5;
export const CHILDREN_EACH = 5;
export const INTERVAL_SECONDS = 1;
const WORDS = "river stone light paper garden window harbour engine winter market letter bridge forest signal".split(
  " ",
);

export const MAPPINGS = {
  // PGSync needs its `_meta` indexed only to follow changes.
  dynamic: false,
  properties: {
    id: { type: "long" },
    title: { type: "text" },
    author: { type: "keyword" },
    comments: { type: "text" },
  },
};
export const SOURCE = {
  connection: "db",
  query: `SELECT p.id, p.title, a.name AS author, c.id AS comment_id, c.body
    FROM posts p JOIN authors a ON a.id = p.author_id LEFT JOIN comments c ON c.post_id = p.id`,
  key: ["id"],
  fold: { comments: { column: "body", distinctBy: ["comment_id"] } },
  changes: [
    { table: "posts", key: ["id"], cursor: "modified_at" },
    { table: "comments", key: ["post_id"], cursor: "modified_at" },
  ],
  interval: `${INTERVAL_SECONDS}s`,
};

const sentence = (n, words) =>
  Array.from(
    { length: words },
    (_, word) => `${WORDS[(n * (word + 3)) % WORDS.length]}${(n * 31 + word * 17) % 503}`,
  ).join(" ");
const commentIds = (post) => Array.from({ length: CHILDREN_EACH }, (_, child) => post * CHILDREN_EACH + child);
export const documentOf = (id) => ({
  id,
  title: sentence(id, 6),
  author: `author ${id % 1000}`,
  comments: commentIds(id).map((n) => sentence(n, 10)),
});

export async function seeded(dialect, name, parents) {
  const database = await createDatabase(dialect, name);
  const ids = range(parents);
  const modified = "modified_at TIME DEFAULT '2020-01-01 00:00:00'";
  await database.sql(`CREATE TABLE authors (id int PRIMARY KEY, name text);
    CREATE TABLE posts (id int PRIMARY KEY, author_id int, title text, ${modified});
    CREATE TABLE comments (id int PRIMARY KEY, post_id int, body text, ${modified})`);
  await database.insert(
    "authors",
    ids.slice(0, 1000).map((id) => ({ id, name: `author ${id}` })),
  );
  await database.insert(
    "posts",
    ids.map((id) => ({ id, author_id: id % 1000, title: sentence(id, 6) })),
  );
  await database.insert(
    "comments",
    ids.flatMap((post_id) => commentIds(post_id).map((id) => ({ id, post_id, body: sentence(id, 10) }))),
  );
  await database.sql(`CREATE INDEX by_post ON comments (post_id); CREATE INDEX posts_by_time ON posts (modified_at);
    CREATE INDEX comments_by_time ON comments (modified_at)`);
  await database.sql(`ALTER TABLE posts ADD FOREIGN KEY (author_id) REFERENCES authors (id);
    ALTER TABLE comments ADD FOREIGN KEY (post_id) REFERENCES posts (id)`);
  await database.sql(dialect === "postgres" ? "VACUUM ANALYZE" : "ANALYZE TABLE authors, posts, comments");
  return { ...database, dialect, name };
}

export const loadFrom = ({ dialect, server, name }, front) =>
  syncInto(front, "JdbcSync", jdbcConnection(dialect, server, name), { source: SOURCE });
