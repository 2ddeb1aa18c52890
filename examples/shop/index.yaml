apiVersion: tributary.dev/v1alpha1
kind: EsIndex
metadata:
  name: shop-products
spec:
  connection: search
  settings:
    auto_expand_replicas: 0-1
  mappings:
    properties:
      id: { type: long }
      name: { type: text }
      description: { type: text }
      brand: { type: keyword }
      categories: { type: keyword }
      tags: { type: keyword }
      attributes: { type: object }
      variants:
        type: nested
        properties:
          sku: { type: keyword }
          label: { type: keyword }
          stock: { type: integer }
          prices:
            type: nested
            properties:
              currency: { type: keyword }
              amount: { type: double }
