# `tributary explain products` shows how each of the eight tables is followed.
apiVersion: tributary.dev/v1alpha1
kind: JdbcSync
metadata:
  name: products
spec:
  source:
    connection: shop
    capture: Log
    query: |
      SELECT p.id, p.name, p.description, p.attributes, b.name AS brand,
        ARRAY(
          WITH RECURSIVE path AS (
            SELECT name, parent_id, 0 AS height FROM categories WHERE id = p.category_id
            UNION ALL
            SELECT c.name, c.parent_id, height + 1 FROM path JOIN categories c ON c.id = path.parent_id WHERE height < 20
          )
          SELECT name FROM path ORDER BY height DESC
        ) AS categories,
        ARRAY(SELECT t.name FROM product_tags l JOIN tags t ON t.id = l.tag_id WHERE l.product_id = p.id ORDER BY 1) AS tags,
        v.id AS variant_id, v.sku, v.label, s.stock, r.currency, r.amount
      FROM products p
      JOIN brands b ON b.id = p.brand_id
      LEFT JOIN variants v ON v.product_id = p.id AND v.deleted_at IS NULL
      LEFT JOIN LATERAL (SELECT coalesce(sum(quantity), 0) AS stock FROM stock WHERE variant_id = v.id) s ON v.id IS NOT NULL
      LEFT JOIN prices r ON r.variant_id = v.id
      WHERE p.deleted_at IS NULL
    key: [id]
    fold:
      variants: { columns: { sku: sku, label: label, stock: stock }, distinctBy: [variant_id] }
      variants.prices: { columns: { currency: currency, amount: amount }, distinctBy: [currency] }
    changes:
      # No rule can be derived through recursion, so without this one a change to a category would start a sweep.
      - table: categories
        query: |
          WITH RECURSIVE above AS (
            SELECT id, id AS ancestor_id FROM categories
            UNION
            SELECT above.id, c.parent_id FROM above JOIN categories c ON c.id = above.ancestor_id
          )
          SELECT p.id, above.ancestor_id FROM above JOIN products p ON p.category_id = above.id
        match: { id: ancestor_id }
        key: [id]
  transforms:
    - embed: { connection: models, model: all-MiniLM-L6-v2, text: doc.description, target: description_vector }
  target:
    indexRef: shop-products
