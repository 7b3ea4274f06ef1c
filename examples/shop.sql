-- SPDX-License-Identifier: MIT
-- A toy shop whose orders have no index by customer. Usage: sqlite3 shop.db < shop.sql
CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, cents INTEGER);

INSERT INTO customers SELECT value, 'Customer ' || value FROM generate_series(1, 1000);
INSERT INTO orders SELECT value, value % 1000 + 1, value * 37 % 9000 FROM generate_series(1, 100000);
