apiVersion: tributary.dev/v1alpha1
kind: EsIndex
metadata:
  name: santos
spec:
  connection: search
  settings:
    auto_expand_replicas: 0-1
    analysis:
      filter:
        stem_pt: { type: stemmer, language: minimal_portuguese }
      analyzer:
        description:
          char_filter: [html_strip]
          tokenizer: whitespace
          filter: [lowercase, asciifolding, stem_pt]
  mappings:
    properties:
      title: { type: text }
      description: { type: text, analyzer: description }
      link: { type: keyword }
      category: { type: keyword }
