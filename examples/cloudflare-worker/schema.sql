CREATE TABLE contacts (tenant text, email text, name text, PRIMARY KEY (tenant, email));
