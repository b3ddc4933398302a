CREATE TYPE contact_status AS ENUM ('lead', 'customer');

CREATE TABLE contacts (
  tenant text NOT NULL,
  email text NOT NULL CONSTRAINT email_has_at CHECK (email LIKE '%@%'),
  name text,
  status contact_status,
  PRIMARY KEY (tenant, email)
);
