-- SPDX-License-Identifier: MIT
-- Uses much of SQLite. The caller sets @rounds.
CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT UNIQUE COLLATE NOCASE);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer REFERENCES customers, price REAL, note TEXT);
CREATE TABLE changes(what TEXT);
CREATE INDEX by_customer ON orders(customer, price);
CREATE TRIGGER repriced AFTER UPDATE ON orders BEGIN
	INSERT INTO changes VALUES (printf('%d: %.2f', new.id, new.price - old.price));
END;
CREATE VIRTUAL TABLE notes USING fts5(note);

BEGIN;
INSERT INTO customers SELECT value, 'Customer ' || hex(value * 37) FROM generate_series(1, 10);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50 * @rounds)
INSERT INTO orders SELECT i, i % 10 + 1, i * 7 % 101 / 4.0, json_object('item', 'part' || (i % 9)) FROM n;
INSERT INTO notes SELECT note FROM orders;
COMMIT;

SAVEPOINT trial;
DELETE FROM orders WHERE price > 10;
ROLLBACK TO trial;
RELEASE trial;
UPDATE orders SET price = round(price * 1.1, 2) WHERE id % 7 = 0;

SELECT name, count(*), sum(price) FROM customers JOIN orders ON customer = customers.id
GROUP BY name ORDER BY 3 DESC;
SELECT id, rank() OVER (PARTITION BY customer ORDER BY price) FROM orders LIMIT 20;
SELECT json_extract(note, '$.item') AS item, group_concat(id) FROM orders GROUP BY item;
SELECT count(*) FROM notes WHERE notes MATCH 'part3';
SELECT what, date('2020-01-01', rowid || ' days') FROM changes WHERE what LIKE '%1%';
PRAGMA integrity_check;
