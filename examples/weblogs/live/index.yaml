# Step 4: the index of step 1 as a live Hive table. Apply this after load.yaml; queries.sql uses the table.
apiVersion: tributary.dev/v1alpha1
kind: EsIndex
metadata:
  name: weblogs
spec:
  connection: search
  settings:
    auto_expand_replicas: 0-1
  mappings:
    properties:
      "@timestamp": { type: date, format: epoch_second }
      clientip: { type: ip }
      request: { type: text }
      status: { type: integer }
      size: { type: long }
  hive:
    connection: metastore
    table: weblogs_live
    columnNames:
      _id: uid
      "@timestamp": seconds
