import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.server import Server

DESCRIBE = """
from django.db import connection
with connection.cursor() as cursor:
    for table in connection.introspection.table_names():
        for column in connection.introspection.get_table_description(cursor, table):
            print(table, column.name, column.type_code, column.null_ok, column.default)
        for rule in connection.introspection.get_constraints(cursor, table).values():
            print(table, sorted(rule.items(), key=str))
"""


def clauses(sql):
    """A table's columns and constraints, in any order. An index is one clause."""
    return re.split(r', (?="|CONSTRAINT)', sql.partition("(")[2][:-1]) if sql.startswith("CREATE TABLE") else [sql]


def described(server):
    with closing(sqlite3.connect(server.folder / "data" / "forewarn.sqlite3")) as database:
        applied = set(database.execute("SELECT app, name FROM django_migrations"))
        statements = database.execute("SELECT tbl_name, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
    # Introspection leaves out the expressions of checks and of partial indexes.
    written = {(table, clause) for table, sql in statements for clause in clauses(sql)}
    return applied, written, set(server.manage("shell", "-c", DESCRIBE).splitlines())


def test_the_quick_way_to_a_new_database_gives_what_the_migrations_give(tmp_path):
    quick, migrated = Server(tmp_path / "quick"), Server(tmp_path / "migrated")
    quick.manage("shell", "-c", "from governance import schema; schema.migrate()")
    migrated.manage("migrate")
    assert described(quick) == described(migrated)


@pytest.mark.parametrize("may_add_extensions", [True, False])
def test_fields_are_indexed_for_search_where_postgresql_allows_it(tmp_path, postgres, may_add_extensions):
    name = postgres.create_database()
    with postgres.connect(name) as database:
        database.execute(f"CREATE ROLE {name} LOGIN; GRANT CREATE ON SCHEMA public TO {name}")
        if may_add_extensions:
            database.execute(f"GRANT CREATE ON DATABASE {name} TO {name}")
        Server(tmp_path, DATABASE_URL=postgres.url(name, user=name)).manage("migrate")
        indexes = database.execute("SELECT 1 FROM pg_indexes WHERE indexname = 'entries_by_text'").fetchall()
        applied = database.execute("SELECT 1 FROM django_migrations WHERE name = '0002_search_index'").fetchall()
    assert (bool(indexes), bool(applied)) == (may_add_extensions, True)
