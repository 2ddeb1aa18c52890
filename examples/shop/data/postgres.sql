-- No table needs a time column: every change is read from the log.
CREATE TABLE brands (
  id int PRIMARY KEY,
  name text NOT NULL
);
CREATE TABLE categories (
  id int PRIMARY KEY,
  parent_id int REFERENCES categories,
  name text NOT NULL
);
CREATE TABLE products (
  id bigint PRIMARY KEY,
  brand_id int NOT NULL REFERENCES brands,
  category_id int NOT NULL REFERENCES categories,
  name text NOT NULL,
  description text NOT NULL,
  attributes jsonb NOT NULL DEFAULT '{}',
  -- The query does not read this, so an update of it writes no document.
  views bigint NOT NULL DEFAULT 0,
  deleted_at timestamptz
);
CREATE TABLE tags (
  id int PRIMARY KEY,
  name text NOT NULL
);
CREATE TABLE product_tags (
  product_id bigint REFERENCES products ON DELETE CASCADE,
  tag_id int REFERENCES tags ON DELETE CASCADE,
  PRIMARY KEY (product_id, tag_id)
);
CREATE TABLE variants (
  id bigint PRIMARY KEY,
  product_id bigint NOT NULL REFERENCES products ON DELETE CASCADE,
  sku text NOT NULL UNIQUE,
  label text NOT NULL,
  deleted_at timestamptz
);
CREATE TABLE prices (
  variant_id bigint REFERENCES variants ON DELETE CASCADE,
  currency text,
  amount numeric(10, 2) NOT NULL,
  PRIMARY KEY (variant_id, currency)
);
CREATE TABLE stock (
  variant_id bigint REFERENCES variants ON DELETE CASCADE,
  warehouse text,
  quantity int NOT NULL,
  PRIMARY KEY (variant_id, warehouse)
);

-- The log gives the old values of a row's primary key only. A variant that is deleted or moved must name its product.
ALTER TABLE variants REPLICA IDENTITY FULL;

-- These lead from a changed brand, category or tag to its products, and from a product to its variants.
CREATE INDEX ON products (brand_id);
CREATE INDEX ON products (category_id);
CREATE INDEX ON product_tags (tag_id);
CREATE INDEX ON variants (product_id);

INSERT INTO brands VALUES (1, 'Fellside'), (2, 'Ember & Tin');
INSERT INTO categories VALUES
  (1, NULL, 'Outdoors'), (2, 1, 'Camping'), (3, 2, 'Tents'), (4, 2, 'Cooking'), (5, NULL, 'Clothing'), (6, 5, 'Jackets');
INSERT INTO products (id, brand_id, category_id, name, description, attributes, deleted_at) VALUES
  (1, 1, 3, 'Ridge tent', 'A light tent that pitches with two poles.', '{"seasons": 3, "fabric": "ripstop nylon"}', NULL),
  (2, 1, 6, 'Squall jacket', 'A rain jacket with taped seams and a wired hood.', '{"fabric": "polyester", "hood": true}', NULL),
  (3, 2, 4, 'Pocket stove', 'A gas stove that folds into its own mug.', '{"fuel": "butane"}', NULL),
  (4, 2, 4, 'Enamel kettle', 'A kettle for the open fire.', '{}', '2025-11-03 09:00+00');
INSERT INTO tags VALUES (1, 'waterproof'), (2, 'lightweight'), (3, 'sale');
INSERT INTO product_tags VALUES (1, 1), (1, 2), (2, 1), (3, 2), (4, 3);
INSERT INTO variants VALUES
  (11, 1, 'RIDGE-1', 'One person', NULL),
  (12, 1, 'RIDGE-2', 'Two people', NULL),
  (21, 2, 'SQUALL-M', 'Medium', NULL),
  (22, 2, 'SQUALL-XS', 'Extra small', '2025-09-15 12:00+00'),
  (31, 3, 'STOVE', 'Standard', NULL),
  (41, 4, 'KETTLE', 'One litre', NULL);
INSERT INTO prices VALUES
  (11, 'EUR', 189.00), (11, 'GBP', 165.00), (12, 'EUR', 249.00), (21, 'EUR', 119.50), (22, 'EUR', 119.50),
  (31, 'EUR', 34.90), (41, 'EUR', 22.00);
INSERT INTO stock VALUES (11, 'north', 4), (11, 'south', 2), (12, 'north', 1), (21, 'south', 9), (22, 'south', 3);
