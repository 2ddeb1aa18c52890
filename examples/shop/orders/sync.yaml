# Each night the index is brought up to the table's current snapshot. `tributary trigger orders` does that at once.
apiVersion: tributary.dev/v1alpha1
kind: HdfsToEsSync
metadata:
  name: orders
spec:
  source:
    connection: warehouse
    iceberg: { catalog: catalog, table: sales.orders }
  transforms:
    - remove: [email]
  target:
    indexRef: shop-orders
    idExpression: doc.order_id
  parallelism: 2
  schedule: { cron: "30 2 * * *", timeZone: Europe/Lisbon }
