apiVersion: tributary.dev/v1alpha1
kind: EsIndex
metadata:
  name: idx-posts
spec:
  connection: search
  name: idx_posts
  settings:
    auto_expand_replicas: 0-1
  mappings:
    properties:
      id: { type: long }
      title: { type: text }
      body: { type: text }
      author: { type: keyword }
      text_comments: { type: text }
