apiVersion: tributary.dev/v1alpha1
kind: HdfsToEsSync
metadata:
  name: santos
spec:
  source:
    connection: lake
    path: /news/*.txt
    format:
      delimited:
        delimiter: "|"
        columns: [title, description, link, category]
        # The crawler does not quote a title that holds a |.
        overflowColumn: title
  transforms:
    - filter: doc.title.lowerAscii().contains("santos")
  target:
    indexRef: santos
    idExpression: doc.link
  parallelism: 2
