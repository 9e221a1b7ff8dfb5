import itertools
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date, datetime
from uuid import UUID

import pytest
from django.apps import apps

from tests.samples.__main__ import KEY
from tests.support.server import Server, environment


class Site(Server):
    """An installation, which runs only if a test enters it. It is on SQLite unless given a PostgreSQL cluster."""

    def __init__(self, folder, postgres=None, **settings):
        self.postgres, self.database = postgres, postgres and postgres.create_database()
        where = {"DATABASE_URL": postgres.url(self.database)} if postgres else {}
        super().__init__(folder, **{"FOREWARN_SECRET_KEY": KEY, **where, **settings})

    def python(self, *arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, **options)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def refusal(self, *arguments):
        done = self.run("manage", *arguments)
        assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
        return done.stderr

    def connect(self):
        if self.postgres:
            return self.postgres.connect(self.database)
        return closing(sqlite3.connect(self.folder / "data/forewarn.sqlite3", isolation_level=None, timeout=30))

    def sql(self, statement):
        with self.connect() as database:
            cursor = database.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def rows(self):
        """Every row of every table, read by the database's own driver and not by the code under test."""
        found = {}
        with self.connect() as database:
            for model in apps.get_app_config("governance").get_models(include_auto_created=True):
                fields, table = model._meta.local_concrete_fields, model._meta.db_table
                columns = ", ".join(f'"{field.column}"' for field in fields)
                rows = database.execute(f"SELECT {columns} FROM {table} ORDER BY {model._meta.pk.column}").fetchall()
                found[table] = rows if self.postgres else [tuple(map(_from_sqlite, fields, row)) for row in rows]
        return found


def _from_sqlite(field, value):
    readers = {
        "DateTimeField": lambda text: datetime.fromisoformat(f"{text}Z"),
        "DateField": date.fromisoformat,
        "JSONField": json.loads,
        "UUIDField": UUID,
    }
    read = readers.get(field.get_internal_type())
    return read(value) if read and value is not None else value


@pytest.fixture
def new_site(tmp_path, request):
    """`new_site("postgres")` or `new_site("sqlite")`: an installation with an empty database."""
    numbers = itertools.count()

    def make(kind="sqlite", **settings):
        postgres = request.getfixturevalue("postgres") if kind == "postgres" else None
        return Site(tmp_path / f"site-{next(numbers)}", postgres, **settings)

    return make


@pytest.fixture(scope="session")
def fresh_sample(tmp_path_factory):
    """The backup that `python -m tests.samples` would store today."""
    folder = tmp_path_factory.mktemp("sample")
    command = [sys.executable, "-m", "tests.samples", "--into", folder]
    done = subprocess.run(command, cwd=folder, env=environment(folder), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return next(folder.glob("*.backup"))
