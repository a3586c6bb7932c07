# SPDX-License-Identifier: GPL-2.0
"""Two made-up applications of SQLite, a statement to a line. They share no table and no query."""

import random
from collections.abc import Iterator


def series(count: int) -> str:
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"


def shop() -> Iterator[str]:
    """Orders come in and are looked up one by one, and reports are made of them."""
    pick = random.Random(1).randrange
    yield "CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, town TEXT, credit REAL)"
    yield "CREATE TABLE product(id INTEGER PRIMARY KEY, title TEXT UNIQUE, price INTEGER, stock INTEGER)"
    yield "CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INTEGER, product INTEGER, amount INTEGER, day INTEGER)"
    yield "CREATE INDEX sale_by_customer ON sale(customer, day)"
    yield f"{series(8000)} INSERT INTO customer SELECT i, 'name ' || (i * 7919 % 8009), 'town ' || (i % 90), i FROM n"
    yield f"{series(3000)} INSERT INTO product SELECT i, printf('item %06d', i * 31 % 3001), i % 400 + 5, 900 FROM n"
    yield (f"{series(70000)} INSERT INTO sale SELECT i, i * 104729 % 8000 + 1, i * 7 % 3000 + 1, i % 9 + 1, i / 200 "
           "FROM n")
    yield "CREATE INDEX customer_by_name ON customer(name)"

    for _ in range(5000):
        customer, product = pick(8000) + 1, pick(3000) + 1
        yield "BEGIN"
        yield f"INSERT INTO sale VALUES (NULL, {customer}, {product}, {pick(9) + 1}, {pick(360)})"
        yield f"UPDATE product SET stock = stock - 1 WHERE id = {product}"
        yield "COMMIT"
        yield (f"SELECT title, amount * price FROM sale JOIN product ON product.id = sale.product "
               f"WHERE customer = {customer} AND day > {pick(300)} ORDER BY day DESC LIMIT 5")
        yield f"SELECT town, credit FROM customer WHERE name = 'name {pick(8009)}'"

    for month in range(4):
        yield (f"SELECT town, count(*), sum(amount * price) FROM sale JOIN customer ON customer.id = sale.customer "
               f"JOIN product ON product.id = sale.product WHERE day >= {month * 60} GROUP BY town ORDER BY 3")
        yield f"SELECT count(DISTINCT product), avg(amount), max(day) FROM sale WHERE amount > {month}"
        yield f"SELECT upper(name) FROM customer WHERE name LIKE '%{month}7%' ORDER BY credit DESC"
        yield f"SELECT count(*) FROM product WHERE id NOT IN (SELECT product FROM sale WHERE day = {month})"
        yield f"DELETE FROM sale WHERE day BETWEEN {month * 20} AND {month * 20 + 15}"
        yield f"UPDATE customer SET credit = credit * 1.5, town = town || 'x' WHERE id % 4 = {month}"


def forum() -> Iterator[str]:
    """Posts are written, tagged, searched and ranked."""
    pick = random.Random(2).randrange
    yield "CREATE TABLE post(number INTEGER PRIMARY KEY, author TEXT, thread INTEGER, body TEXT, votes INTEGER)"
    yield "CREATE TABLE tag(word TEXT, post INTEGER, PRIMARY KEY(word, post)) WITHOUT ROWID"
    yield "CREATE INDEX post_by_author ON post(author)"
    yield (f"{series(40000)} INSERT INTO post SELECT i, 'user' || (i * 613 % 1500), i * 37 % 2500, "
           "'about topic ' || (i * 17 % 997) || ' and ' || hex(i * 2654435761), i * 13 % 101 FROM n")
    yield "INSERT OR IGNORE INTO tag SELECT 'w' || (number * k % 700), number FROM post, (SELECT 3 k UNION SELECT 11)"
    yield "CREATE INDEX post_by_thread ON post(thread, votes)"

    for _ in range(4000):
        yield f"INSERT INTO post(author, thread, body, votes) VALUES ('user{pick(1500)}', {pick(2500)}, 'reply', 0)"
        yield f"UPDATE post SET votes = votes + {pick(3)} WHERE number = {pick(40000)}"
        yield f"SELECT author, substr(body, 1, 20) FROM post WHERE thread = {pick(2500)} AND votes > 40"
        yield f"SELECT count(*), total(votes) FROM post WHERE author = 'user{pick(1500)}'"
        yield f"DELETE FROM tag WHERE word = 'w{pick(700)}' AND post < {pick(2000)}"

    for least in range(0, 60, 20):
        yield f"SELECT author, sum(votes) s FROM post WHERE votes > {least} GROUP BY author HAVING s > 500 ORDER BY s"
        yield (f"SELECT word, min(votes), count(*) FROM tag, post WHERE number = tag.post AND length(body) > {least} "
               "GROUP BY word")
        yield f"SELECT number FROM post WHERE body LIKE '%topic {least + 3}%' ORDER BY author, votes LIMIT 200"
        yield (f"SELECT thread FROM post p WHERE votes = {least + 9} AND "
               "EXISTS (SELECT 1 FROM post q WHERE q.thread = p.thread AND q.votes > 95)")
        yield f"SELECT DISTINCT thread / 7, votes FROM post WHERE votes >= {least} ORDER BY 2, 1 LIMIT 50"
