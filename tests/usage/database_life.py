"""A made-up life for one table in a real PostgreSQL: dependents come and go, and a role reads it."""

import contextlib
import itertools
import random

import psycopg

COLUMNS = [f"c{number}" for number in range(56)]
ROW = "INSERT INTO sales.orders (id) VALUES (1); UPDATE sales.orders SET id = 2; DELETE FROM sales.orders"
_PLPGSQL = "CREATE FUNCTION bi.{n}() RETURNS int LANGUAGE plpgsql AS $$ %s $$"
_ON_ROWS = "CREATE FUNCTION bi.{n}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN %s; RETURN NEW; END $$;"
_TRIGGER = "CREATE TRIGGER {n} %s ON sales.orders FOR EACH ROW %s EXECUTE FUNCTION bi.{n}()"
_VIEW = ("DROP VIEW bi.{n} CASCADE", "SELECT * FROM bi.{n}")
_FUNCTION = ("DROP FUNCTION bi.{n}()", "SELECT bi.{n}()")
_DROP_TRIGGER = ("DROP TRIGGER {n} ON sales.orders", ROW)

# How to make each, with its name and a column; how to drop it; and how to run it.
OBJECTS = [
    ("CREATE VIEW bi.{n} AS SELECT {c} AS x FROM sales.orders", *_VIEW),
    ("CREATE VIEW bi.{n} AS SELECT o.id FROM sales.orders o JOIN hr.people p ON p.c1 = o.{c}", *_VIEW),
    ("CREATE VIEW bi.{n} AS WITH t AS (SELECT count(*) FROM sales.orders GROUP BY {c}) SELECT * FROM t", *_VIEW),
    ("CREATE VIEW bi.{n} AS SELECT {c} FROM sales.orders_all", *_VIEW),
    (
        "CREATE MATERIALIZED VIEW bi.{n} AS SELECT max({c}) FROM sales.orders",
        "DROP MATERIALIZED VIEW bi.{n}",
        "REFRESH MATERIALIZED VIEW bi.{n}",
    ),
    ("CREATE FUNCTION bi.{n}() RETURNS int LANGUAGE sql AS 'SELECT max({c}) FROM sales.orders'", *_FUNCTION),
    ("CREATE FUNCTION bi.{n}() RETURNS int BEGIN ATOMIC SELECT max({c}) FROM sales.orders; END", *_FUNCTION),
    (_PLPGSQL % "DECLARE x int; BEGIN SELECT {c} INTO x FROM sales.orders; RETURN x; END", *_FUNCTION),
    (_PLPGSQL % "BEGIN UPDATE sales.orders SET {c} = 1 WHERE id < 0; RETURN 1; END", *_FUNCTION),
    (_PLPGSQL % "DECLARE x sales.orders.{c}%TYPE; BEGIN RETURN x; END", *_FUNCTION),
    (_PLPGSQL % "BEGIN EXECUTE 'SELECT {c} FROM sales.orders LIMIT ' || 1; RETURN 1; END", *_FUNCTION),
    (_ON_ROWS % "NEW.{c} := 1" + _TRIGGER % ("BEFORE INSERT", ""), *_DROP_TRIGGER),
    (_ON_ROWS % "NULL" + _TRIGGER % ("AFTER UPDATE OF {c}", ""), *_DROP_TRIGGER),
    (_ON_ROWS % "NULL" + _TRIGGER % ("AFTER UPDATE", "WHEN (OLD.{c} <> NEW.{c})"), *_DROP_TRIGGER),
    ("CREATE POLICY {n} ON sales.orders USING ({c} > 0)", "DROP POLICY {n} ON sales.orders", ROW),
    (
        "CREATE POLICY {n} ON hr.people USING (EXISTS (SELECT FROM sales.orders o WHERE o.{c} = people.c2))",
        "DROP POLICY {n} ON hr.people",
        "SELECT 1",
    ),
    (
        "CREATE RULE {n} AS ON DELETE TO sales.orders DO ALSO INSERT INTO hr.people (c3) VALUES (OLD.{c})",
        "DROP RULE {n} ON sales.orders",
        ROW,
    ),
    (
        "CREATE PUBLICATION {n} FOR TABLE sales.orders_all (id, {c}) WITH (publish = 'insert')",
        "DROP PUBLICATION {n}",
        ROW,
    ),
]
QUERIES = [
    "SELECT {c} FROM sales.orders",
    "SELECT id FROM orders WHERE {c} > 0",  # The role has a search path of its own.
    "SELECT sum({c}) FROM sales.orders_all",
]


def dbt_run(name, column):
    return [
        f"drop view if exists bi.{name}__dbt_tmp cascade",
        "BEGIN",
        f"create view bi.{name}__dbt_tmp as (select {column} as x from sales.orders)",
        f"alter table if exists bi.{name} rename to {name}__dbt_backup",
        f"alter table bi.{name}__dbt_tmp rename to {name}",
        "COMMIT",
        f"drop view if exists bi.{name}__dbt_backup cascade",
    ]


class Life:
    """Each object and each query has a column to itself, so that a dependency that is missed cannot hide."""

    def __init__(self, server, seed):
        self.server, self.chance = server, random.Random(seed)
        self.free = self.chance.sample(COLUMNS, len(COLUMNS))
        self.names = (f"x{number}" for number in itertools.count())
        self.standing = {}  # how to drop each object, and how to run it
        self.queries = [query.format(c=self.free.pop()) for query in QUERIES]
        self.run(
            f"""CREATE SCHEMA sales; CREATE SCHEMA bi; CREATE SCHEMA hr;
            CREATE TABLE sales.orders (id int, {", ".join(f"{each} int" for each in COLUMNS)}) PARTITION BY LIST (id);
            CREATE TABLE sales.orders_all PARTITION OF sales.orders DEFAULT;
            CREATE TABLE hr.people ({", ".join(f"{each} int" for each in COLUMNS)});
            CREATE ROLE analyst LOGIN SUPERUSER; ALTER ROLE analyst SET search_path = sales"""
        )

    def run(self, *statements, user="postgres", may_fail=False):
        with self.server.connect(user=user) as connection:
            for statement in statements:
                with contextlib.suppress(*[psycopg.Error] * may_fail):
                    connection.execute(statement)

    def create(self, kind):
        name, column = next(self.names), self.free.pop()
        create, *rest = (each.format(n=name, c=column) for each in kind)
        self.run(create)
        self.standing[name] = rest

    def change_something(self):
        drop, _ = self.standing[name := self.chance.choice(list(self.standing))]
        match self.chance.randrange(4):
            case 0:
                self.run("BEGIN", drop, "ROLLBACK")
            case 1:
                self.run("BEGIN", drop, "SELECT 1 / 0", "COMMIT", may_fail=True)
            case 2:
                self.run(f"{drop}; SELECT 1 / 0", may_fail=True)
            case 3:
                self.run(drop)
                del self.standing[name]

    def read(self):
        self.run(*self.queries, "SELECT * FROM hr.people", "SELECT count(*) FROM pg_class", user="analyst")

    def survives_without(self, columns):
        """Whether PostgreSQL lets these go, and everything still runs. Nothing is changed."""
        with self.server.connect(user="analyst") as connection:
            try:
                with connection.transaction(force_rollback=True):
                    for column in columns:
                        connection.execute(f"ALTER TABLE sales.orders DROP COLUMN {column}")
                    for statement in {*self.queries, *(run for _, run in self.standing.values())}:
                        connection.execute(statement)
            except psycopg.Error:
                return False
        return True
