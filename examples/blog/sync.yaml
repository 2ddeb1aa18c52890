apiVersion: tributary.dev/v1alpha1
kind: JdbcSync
metadata:
  name: posts
spec:
  source:
    connection: blog
    query: |
      SELECT p.id, p.title, p.body, a.name AS author, c.id AS comment_id, c.text AS comment
      FROM posts p
      JOIN authors a ON a.id = p.author_id
      LEFT JOIN comments c ON c.post_id = p.id
    key: [id]
    fold:
      text_comments: { column: comment, distinctBy: [comment_id] }
    changes:
      - { table: posts, key: [id], cursor: modified_at }
      - { table: comments, key: [post_id], cursor: modified_at }
      - query: SELECT p.id, a.modified_at FROM posts p JOIN authors a ON a.id = p.author_id
        key: [id]
        cursor: modified_at
    interval: 1s
  target:
    indexRef: idx-posts
