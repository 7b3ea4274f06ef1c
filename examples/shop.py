# SPDX-License-Identifier: MIT
"""Shows the account pages of 50 customers, from the database that shop.sql makes."""

import sqlite3
import sys

QUERIES = [
    "SELECT name FROM customers WHERE id = ?",
    "SELECT sum(cents) FROM orders WHERE customer = ?",
    "SELECT cents FROM orders WHERE id > ? LIMIT 20",
]

database = sqlite3.connect(sys.argv[1])
for customer in range(1, 51):
    for query in QUERIES:
        database.execute(query, [customer]).fetchall()
