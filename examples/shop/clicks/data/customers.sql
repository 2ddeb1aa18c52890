CREATE TABLE customers (
  id bigint PRIMARY KEY,
  tier text NOT NULL
);
INSERT INTO customers VALUES (1, 'gold'), (3, 'silver');
