CREATE EXTENSION IF NOT EXISTS vector;
CREATE TABLE IF NOT EXISTS prices (
  sku text PRIMARY KEY, name text NOT NULL, unit_price numeric(10,2) CHECK (unit_price > 0), valid_from date
);
CREATE TABLE IF NOT EXISTS orders (
  id int8 PRIMARY KEY, sku text NOT NULL, email text, quantity int NOT NULL DEFAULT 1,
  status text NOT NULL DEFAULT 'new', tags text[], details jsonb
);
CREATE TABLE IF NOT EXISTS embeddings (sku text PRIMARY KEY, embedding vector(64) NOT NULL);
CREATE TABLE IF NOT EXISTS suppliers (code text PRIMARY KEY, name text NOT NULL);
CREATE TABLE IF NOT EXISTS parts (sku text PRIMARY KEY, supplier_code text NOT NULL REFERENCES suppliers, name text NOT NULL);
CREATE TABLE IF NOT EXISTS stock (
  sku text REFERENCES parts, depot text, quantity int NOT NULL CHECK (quantity >= 0), PRIMARY KEY (sku, depot)
);
