"""A throwaway PostgreSQL cluster on loopback.

The test settings import this before pytest loads it as a plugin, hence PYTEST_DONT_REWRITE.
"""

import contextlib
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.programs import free_port, require_program


class Postgres:
    """Use as a context manager. `settings` go to the server: `Postgres(log_statement="all")`."""

    def __init__(self, **settings):
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        if other := os.environ.get("FOREWARN_TEST_POSTGRES_BIN"):  # another version's folder of programs
            installed = [other]
        self.bin = require_program("initdb", also_in=installed).resolve().parent
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="forewarn-pg-"))
        self.data = self.folder / "data"
        self.settings = {"fsync": "off", "listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        self._numbers = itertools.count(1)
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None

    def __enter__(self):
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-D", self.data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        with (self.data / "postgresql.conf").open("a") as conf:
            conf.writelines(f"{name} = '{value}'\n" for name, value in {**self.settings, "port": self.port}.items())
        self.start()
        return self

    def __exit__(self, *_):
        if (self.data / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-D", self.data, "-l", self.folder / "server.log")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-w", "-D", self.data, "-m", mode)

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def connect(self, database="postgres", user="postgres", **options):
        import psycopg

        return psycopg.connect(self.url(database, user), autocommit=True, **options)

    def create_database(self):
        name = f"scratch_{next(self._numbers)}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return name

    def _run(self, program, *arguments):
        command = [self.bin / program, *map(str, arguments)]
        done = subprocess.run(command, user=self._user, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, f"{program} failed: {done.stdout}{done.stderr}"


@pytest.fixture(scope="session")
def postgres():
    """One cluster for the whole run. A test takes its own database with `postgres.create_database()`."""
    with Postgres() as server:
        yield server


COUNTING = {"shared_preload_libraries": "pg_stat_statements", "log_statement": "none"}


@pytest.fixture(scope="session")
def counting_postgres():
    """A cluster with pg_stat_statements and no statement log. Tests that reset or fill it start their own."""
    with Postgres(**COUNTING) as server:
        yield server


class Watched:
    """A new database that meets every requirement. `url` logs in as `watcher`, which may read no table."""

    def __init__(self, server):
        self.server, self.name = server, server.create_database()
        self.run("CREATE EXTENSION pg_stat_statements")
        self.add_logins("watcher")
        self.run("GRANT pg_read_all_stats TO watcher")
        self.url = server.url(self.name, "watcher")

    def run(self, *statements, user="postgres"):
        """In one new session."""
        with self.server.connect(self.name, user) as connection:
            for statement in statements:
                connection.execute(statement)

    def drop(self):
        with self.server.connect() as connection:
            connection.execute(f"DROP DATABASE {self.name} WITH (FORCE)")

    def add_logins(self, *names, can_use_tables=False):
        """Roles belong to the cluster, so one may be there already."""
        from psycopg import errors, sql

        for name in map(sql.Identifier, names):
            with contextlib.suppress(errors.DuplicateObject):
                self.run(sql.SQL("CREATE ROLE {} LOGIN").format(name))
            if can_use_tables:
                self.run(sql.SQL("GRANT pg_read_all_data, pg_write_all_data TO {}").format(name))


@pytest.fixture
def watched(counting_postgres):
    """It is dropped at once, since deleting files that have reached the disk takes far longer."""
    found = Watched(counting_postgres)
    yield found
    found.drop()


def read_database(url, only=None):
    from governance.connectors import connector_for

    with connector_for(url) as connector:
        return connector.read_schema(only)
