CREATE TABLE products (
  sku text PRIMARY KEY,
  name text NOT NULL,
  price numeric(10, 2) NOT NULL CHECK (price > 0),
  stock integer,
  available_from date
);

CREATE TABLE customers (
  id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
  name text NOT NULL UNIQUE
);

INSERT INTO customers (name) VALUES ('Harbour Plumbing'), ('North Yard'), ('Pipes & Co');

CREATE TYPE order_status AS ENUM ('open', 'shipped', 'cancelled');

CREATE TABLE orders (
  number integer PRIMARY KEY,
  customer_id integer NOT NULL REFERENCES customers,
  status order_status NOT NULL,
  total numeric(10, 2) CHECK (total >= 0),
  ordered_on date
);
