# The other fields are mapped from the table's column types.
apiVersion: tributary.dev/v1alpha1
kind: EsIndex
metadata:
  name: shop-orders
spec:
  connection: search
  settings:
    auto_expand_replicas: 0-1
  mappings:
    properties:
      status: { type: keyword }
      currency: { type: keyword }
      lines:
        type: nested
        properties:
          sku: { type: keyword }
