"""A throwaway MariaDB on loopback, or the MySQL whose folder of programs FOREWARN_TEST_MYSQL names."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.programs import free_port, require_program, wait_until

_SMALL = {"innodb_buffer_pool_size": "32M", "innodb_flush_log_at_trx_commit": "0", "skip_log_bin": None}


class MySql:
    """Use as a context manager. `settings` go to the server's option file."""

    def __init__(self, **settings):
        self._other = os.environ.get("FOREWARN_TEST_MYSQL")
        self.is_mariadb = not self._other
        self.program = (
            Path(self._other, "mysqld") if self._other else require_program("mariadbd", also_in=["/usr/sbin"])
        )
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="forewarn-mysql-"))
        self.settings, self.more_options = settings, ""
        self._numbers = itertools.count(1)
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self._process = None

    def __enter__(self):
        if self._user:
            shutil.chown(self.folder, self._user)
        # A server that starts deletes the temporary tables that it finds, which in /tmp may be another's.
        folders = [f"--datadir={self.folder / 'data'}", f"--tmpdir={self.folder}"]
        if self.is_mariadb:
            options = ["--auth-root-authentication-method=normal", "--skip-test-db", "--innodb-log-file-size=8M"]
            command = [require_program("mariadb-install-db"), "--no-defaults", *folders, *options]
        else:
            command = [self.program, "--no-defaults", "--initialize-insecure", *folders]
        done = subprocess.run(command, user=self._user, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        place = {"datadir": self.folder / "data", "socket": self.folder / "socket", "port": self.port}
        own = {"innodb_log_file_size": "8M"} if self.is_mariadb else {"mysqlx": "OFF"}
        settings = {**_SMALL, **own, **place, "tmpdir": self.folder, "bind_address": "127.0.0.1", **self.settings}
        lines = [name if value is None else f"{name} = {value}" for name, value in settings.items()]
        (self.folder / "my.cnf").write_text("\n".join(["[mysqld]", *lines, self.more_options, ""]))
        command = [self.program, f"--defaults-file={self.folder / 'my.cnf'}"]
        with (self.folder / "server.log").open("a") as log:
            self._process = subprocess.Popen(command, user=self._user, cwd=self.folder, stdout=log, stderr=log)
        wait_until(self._answers, "the database server")

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _answers(self):
        import pymysql

        assert self._process.poll() is None, (self.folder / "server.log").read_text()
        try:
            self.connect().close()
        except pymysql.OperationalError:
            return False
        return True

    def url(self, database, user="root", password=""):
        return f"mysql://{user}{':' * bool(password)}{password}@127.0.0.1:{self.port}/{database}"

    def connect(self, database=None, user="root"):
        import pymysql

        place = {"host": "127.0.0.1", "port": self.port, "database": database}
        return pymysql.connect(user=user, autocommit=True, ssl_disabled=True, **place)

    def run(self, *statements, database=None, user="root"):
        """In one new session. Gives the last statement's rows."""
        with self.connect(database, user) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall()

    def create_database(self):
        name = f"scratch_{next(self._numbers)}"
        self.run(f"CREATE DATABASE {name}")
        return name
